# Records the answers of R's glm and lm, run to convergence, in glm.json. Run it in this folder.
suppressMessages(library(MASS))
shipped <- function(name) read.csv(sprintf("../../data/%s.csv", name), stringsAsFactors = TRUE)
set.seed(3)
n <- 120
sim <- data.frame(a = round(rnorm(n), 3), b = round(rnorm(n), 3), u = round(runif(n), 3),
                  f = factor(sample(c("p", "q", "r"), n, TRUE)), w = sample(1:4, n, TRUE),
                  time = round(runif(n, 1, 5), 2), trials = sample(0:12, n, TRUE))
sim <- within(sim, {
  y <- round(2 * a - b + rnorm(n), 3)
  hit <- rbinom(n, 1, plogis(a - b / 2))
  rare <- rbinom(n, 1, exp(-2 + u))
  won <- rbinom(n, trials, plogis(a + rnorm(n) / 2))
  count <- rpois(n, time * exp(0.5 + a / 2 + rnorm(n) / 3))
  flat <- rpois(n, 5 + 4 * u)
  size <- round(exp(2 + a / 3) + rnorm(n), 3)
  some <- w * (seq_len(n) %% 7 != 0)
  v <- w / 3
})
sets <- list(sim = sim, Smarket = shipped("Smarket"), Carseats = shipped("Carseats"),
             Hitters = shipped("Hitters"), credit = shipped("credit"), fgl = fgl)
sets$credit <- within(sets$credit, {
  history <- factor(history, c("good", "poor", "terrible"))
  purpose <- factor(purpose, c("newcar", "usedcar", "goods/repair", "edu", "biz"))
})

case <- function(data, formula, family = NULL, link = NULL, smaller = NULL, ...) {
  list(data = data, formula = formula, family = family, link = link, smaller = smaller,
       args = list(...))
}
cases <- list(
  lm_carseats = case("Carseats", "Sales ~ . + Income:Advertising", smaller = "Sales ~ Price"),
  lm_missing = case("Hitters", "log(Salary) ~ ."),
  lm_collinear = case("fgl", "RI ~ (Na + Mg + Al + Si + K + Ca)^2"),
  lm_aliased = case("sim", "y ~ a + I(2 * a) + b + I(a - b) + f", smaller = "y ~ a"),
  lm_weighted = case("sim", "y ~ a * f", smaller = "y ~ a", weights = "v", subset = "b > -1"),
  lm_zero_weights = case("sim", "y ~ a + b", weights = "some"),
  lm_no_intercept = case("sim", "y ~ f + a - 1"),
  lm_only_intercept = case("sim", "y ~ 1"),
  lm_polynomial = case("sim", "y ~ poly(a, 3) + b", smaller = "y ~ a"),
  gaussian = case("sim", "y ~ a + f", "gaussian", smaller = "y ~ a", weights = "v", offset = "b"),
  gaussian_log = case("sim", "size ~ a + b", "gaussian", "log"),
  smarket = case("Smarket", "Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume", "binomial",
                 smaller = "Direction ~ Lag1"),
  smarket_training = case("Smarket", "Direction ~ Lag1 + Lag2", "binomial", subset = "Year < 2005"),
  credit = case("credit", "Default ~ duration + amount + age + history + purpose + rent", "binomial"),
  probit = case("credit", "Default ~ duration + amount + history", "binomial", "probit",
                smaller = "Default ~ duration"),
  cloglog = case("sim", "hit ~ a + b", "binomial", "cloglog", weights = "w"),
  relative_risk = case("sim", "rare ~ u", "binomial", "log"),
  logit_aliased = case("sim", "hit ~ a + b + I(a + b) + f", "binomial", weights = "some"),
  logit_no_intercept = case("sim", "hit ~ a + offset(b / 2) - 1", "binomial"),
  two_columns = case("sim", "cbind(won, trials - won) ~ a + f", "binomial"),
  two_columns_weighted = case("sim", "cbind(won, trials - won) ~ a", "binomial", "probit", weights = "w"),
  proportions = case("Hitters", "Hits / AtBat ~ Years + League", "binomial", weights = "AtBat"),
  quasibinomial = case("sim", "cbind(won, trials - won) ~ a + b", "quasibinomial",
                       smaller = "cbind(won, trials - won) ~ a"),
  poisson = case("Hitters", "HmRun ~ Hits + Walks + Division", "poisson", smaller = "HmRun ~ Hits"),
  poisson_offset_term = case("sim", "count ~ a + f + offset(log(time))", "poisson", weights = "w"),
  poisson_offset = case("sim", "count ~ a + b", "poisson", offset = "log(time)"),
  poisson_identity = case("sim", "flat ~ u + a", "poisson", "identity"),
  poisson_sqrt = case("sim", "flat ~ u + a", "poisson", "sqrt"),
  quasipoisson = case("sim", "count ~ a + f", "quasipoisson", smaller = "count ~ a", offset = "log(time)")
)

fit_case <- function(spec, formula = spec$formula, converge = TRUE) {
  args <- c(list(as.formula(formula), data = sets[[spec$data]]), lapply(spec$args, str2lang))
  if (is.null(spec$family)) return(do.call("lm", args))
  args$family <- do.call(spec$family, as.list(spec$link))
  fit <- do.call("glm", args)
  # R's standard errors use the weights from before its last step, so restart until they settle.
  for (again in seq_len(30 * converge)) {
    args$start <- ifelse(is.na(coef(fit)), 0, coef(fit))
    fit <- do.call("glm", args)
  }
  fit
}
first <- function(values) I(unname(head(values, 6)))
columns <- function(table) lapply(as.data.frame(table), I)
printed <- function(spec) {
  fit <- fit_case(spec)
  fit$iter <- fit_case(spec, converge = FALSE)$iter
  fit$call <- NULL
  capture.output(print(summary(fit)))
}

record <- function(spec) {
  fit <- fit_case(spec)
  is_lm <- is.null(spec$family)
  about <- summary(fit)
  new <- head(sets[[spec$data]], 6)
  test <- if (is_lm || !spec$family %in% c("binomial", "poisson")) "F" else "Chisq"
  types <- c("deviance", "pearson", "working", "response")
  # glm's test for aliasing tightens with epsilon, and fails at 1e-14.
  fit$control <- glm.control(if (anyNA(coef(fit))) 1e-10 else 1e-14, 100)
  by_term <- if (is_lm) anova(fit) else anova(fit, test = test)
  out <- list(
    names = I(names(coef(fit))), coef = I(unname(coef(fit))), table = columns(coef(about)),
    vcov_first = I(unname(vcov(fit)[, 1])), deviance = deviance(fit), df_residual = df.residual(fit),
    logLik = c(logLik(fit)), AIC = AIC(fit), BIC = BIC(fit), nobs = nobs(fit),
    fitted = first(fitted(fit)), hat = first(hatvalues(fit)), cook = first(cooks.distance(fit)),
    residuals = sapply(types, function(type) first(residuals(fit, type)), simplify = FALSE),
    confint = unname(matrix(suppressMessages(confint(fit, level = 0.9)), ncol = 2)),
    response = lapply(predict(fit, new, type = "response", se.fit = TRUE)[1:2], first),
    terms = I(rownames(by_term)), anova = columns(by_term)
  )
  if (!is.null(spec$smaller)) out$nested <- columns(anova(fit_case(spec, spec$smaller), fit, test = test))
  if (is_lm) {
    c(out, list(sigma = about$sigma, r_squared = about$r.squared, adj_r_squared = about$adj.r.squared,
                fstatistic = unname(about$fstatistic),
                confidence = unname(predict(fit, new, interval = "confidence", level = 0.9)),
                prediction = unname(predict(fit, new, interval = "prediction", weights = 2))))
  } else {
    c(out, list(null_deviance = fit$null.deviance, df_null = fit$df.null, dispersion = about$dispersion,
                iter = fit_case(spec, converge = FALSE)$iter,
                link = lapply(predict(fit, new, se.fit = TRUE)[1:2], first)))
  }
}
answers <- suppressWarnings(lapply(cases, function(spec) c(spec, list(expect = record(spec)))))
printouts <- lapply(cases[c("lm_carseats", "lm_missing", "lm_aliased", "smarket", "credit", "quasipoisson")],
                    printed)
jsonlite::write_json(
  list(versions = list(R = as.character(getRversion()), MASS = as.character(packageVersion("MASS"))),
       sim = as.list(sim), cases = answers, printouts = printouts),
  "glm.json", auto_unbox = TRUE, digits = 13, na = "null", null = "null"
)
