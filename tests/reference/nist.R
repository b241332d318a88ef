# Rscript tests/reference/nist.R: R's lm on NIST's linear cases, and on ones made like them.
# Wampler 1 to 5 and NoInt follow the definitions in NIST's Statistical Reference Datasets, and
# Longley is R's copy in NIST's units. Numbers are written in hexadecimal, so that none is rounded.
set.seed(1)
powers <- function(x, degree) outer(x, seq_len(degree), "^")
case <- function(x, y, intercept = TRUE, tol = 1e-7) {
  x <- unname(as.matrix(x))
  fit <- if (intercept) lm(y ~ x, tol = tol) else lm(y ~ x - 1, tol = tol)
  found <- suppressWarnings(summary(fit))
  hex <- function(values) I(sprintf("%a", as.double(values)))
  copies <- rep(seq_along(y), 300000 %/% length(y))
  many <- lm.wfit(cbind(if (intercept) 1, x)[copies, , drop = FALSE], y[copies],
                  (seq_along(copies) - 1) %/% length(y) %% 3, tol = tol)
  list(x = hex(t(x)), y = hex(y), intercept = intercept, coef = hex(coef(fit)),
       many = hex(coef(many)),
       errors = hex(coef(found)[, 2]), sigma = hex(found$sigma), r_squared = hex(found$r.squared))
}
fifth <- powers(0:20, 5)
exact <- 1 + rowSums(fifth)
# Orthogonal to every polynomial of degree 5, so the coefficients stay at 1.
noise <- c(759, -2048, 2048, -2048, 2523, -2048, 2048, -2048, 1838, -2048, 2048,
           -2048, 1838, -2048, 2048, -2048, 2523, -2048, 2048, -2048, 759)
stopifnot(crossprod(cbind(1, fifth), noise) == 0)
units <- round(sweep(as.matrix(longley), 2, c(10, 1000, 10, 10, 1000, 1, 1000), "*"))
units[, 1] <- units[, 1] / 10
load <- rep(150000 * 1:20, 2)
angle <- round(runif(82, -8.8, -3.1), 9)
ozone <- round(runif(36, 0, 1000), 1)
cases <- list(
  Wampler1 = case(fifth, exact),
  Wampler2 = case(fifth, round(1 + drop(fifth %*% 10^-(1:5)), 5)),
  Wampler3 = case(fifth, exact + noise),
  Wampler4 = case(fifth, exact + 100 * noise),
  Wampler5 = case(fifth, exact + 10000 * noise),
  Longley = case(units[, 1:6], units[, 7]),
  NoInt1 = case(60:70, 130:140, FALSE),
  NoInt2 = case(4:6, c(3, 4, 4), FALSE),
  like_Norris = case(ozone, round(-0.26 + 1.002 * ozone + rnorm(36, 0, 0.9), 1)),
  like_Pontius = case(powers(load, 2),
                      round(6.7e-4 + 7.3e-7 * load - 3.2e-15 * load^2 + rnorm(40, 0, 2e-4), 5)),
  like_Filip = case(powers(angle, 10),
                    round(0.85 + 0.07 * tanh(2 * (angle + 6)) + rnorm(82, 0, 0.003), 4), tol = 1e-12)
)
jsonlite::write_json(list(R = R.version.string, cases = cases), "tests/reference/nist.json",
                     auto_unbox = TRUE)
