# Records R's splines, polynomials and contrasts. Run it from this folder.
library(splines)
set.seed(3)
n <- 30
d <- data.frame(
  y = round(rnorm(n), 2), x = round(runif(n, 0, 10), 2), z = round(rnorm(n), 2),
  tied = c(rep(0, 18), 1:12), f = factor(sample(rep(c("a", "b", "c", "d"), length.out = n))),
  g = factor(sample(c("u", "v", "w"), n, TRUE)), l = runif(n) > 0.5, k = rep(1:3, 10)
)
d$m <- replace(d$x, c(2, 9), NA)
new <- transform(d[1:5, ], x = c(-3, 0.5, 5, 9.99, 14), m = c(-1, NA, 5, 2, 12), tied = c(-2, 0, 3, 12, 15))

record <- function(text, contrasts = NULL) {
  chosen <- if (!is.null(contrasts)) eval(parse(text = contrasts))
  suppressWarnings({
    fit <- lm(as.formula(text), d, contrasts = chosen)
    frame <- model.frame(delete.response(terms(fit)), new, xlev = fit$xlevels, na.action = na.pass)
    replayed <- model.matrix(delete.response(terms(fit)), frame, contrasts.arg = fit$contrasts)
  })
  x <- model.matrix(fit)
  list(
    formula = text, contrasts = contrasts, columns = colnames(x),
    digest = c(sin(seq_len(nrow(x))) %*% x), new = unname(replayed[, -1, drop = FALSE])
  )
}
terms <- c(
  "bs(x)", "bs(x, df=6)", "bs(x, 5, degree=2)", "bs(x, knots=c(7, 2.5))", "bs(x, knots=4, degree=1)",
  "bs(x, df=6, intercept=TRUE)", "bs(x, df=5, Boundary.knots=c(2, 8))", "bs(m, df=5)", "bs(tied, df=6)",
  "bs(x, knots=c(5, 5, 5))", "bs(x, knots=c(-1, 5))", "bs(x, df=2)", "bs(x, df=NULL, knots=median(x)):g",
  "ns(x)", "ns(x, 2)", "ns(x, df=4)", "ns(x, df=9)", "ns(x, knots=c(7, 2.5))", "ns(x, df=4, intercept=TRUE)",
  "ns(x, df=2, intercept=TRUE)", "ns(x, df=3, Boundary.knots=c(2, 8))", "ns(m, df=3) * l",
  "ns(tied, df=3)", "ns(tied, df=4)", "ns(x, knots=c(-1, 5))", "ns(log(x + 4), 3)",
  "C(f)", "C(f, sum)", "C(f, helmert) * g", "C(f, poly)", "C(f, treatment)", "C(f, contr.treatment)",
  "C(f, 'contr.sum')", "C(f, contr.SAS)", "C(f, sum, 2)", "C(f, poly, how.many=1)", "C(f, base=2)",
  "C(f, contr.treatment, base=3)", "C(f, contr.sum(4))", "C(f, contr.treatment(4, base=2))",
  "C(f, c(1, 2, 0, 5))", "C(f, cbind(p=c(1, -1, 0, 0), q=c(3, 1, 1, -2)), 2)", "C(factor(k), sum)",
  "C(f, contr.poly, scores=c(1, 2, 5, 9))", "x + C(f, sum):x"
)
chosen <- list(
  names = c("y ~ f * g", "list(f = 'contr.sum', g = 'contr.helmert')"),
  functions = c("y ~ f + g", "list(f = contr.treatment, g = contr.poly)"),
  narrow = c("y ~ f + x", "list(f = contr.sum(4)[, 1:2])"),
  baseline = c("y ~ f:x + f", "list(f = contr.treatment(levels(d$f), base = 3))"),
  logical = c("y ~ l + factor(k)", "list(l = 'contr.sum', `factor(k)` = 'contr.sum')"),
  every_level = c("y ~ g", "list(g = contrasts(d$g, contrasts = FALSE))")
)
basis <- function(b, at) suppressWarnings(list(x = unname(b[, ]), knots = I(as.numeric(attr(b, "knots"))), new = unname(predict(b, at)[, ])))

renamed <- d
contrasts(renamed$f) <- contr.sum(4)
levels(renamed$f) <- c("d", "c", "B", "A")

jsonlite::write_json(list(
  versions = R.version.string, data = d, new = new,
  formulas = lapply(paste("y ~", terms), record),
  chosen = lapply(chosen, function(case) record(case[1], case[2])),
  bs = basis(bs(d$m, df = 4), new$m), ns = basis(ns(d$m, df = 3), new$m), poly = basis(poly(d$x, 3), new$x),
  raw = basis(poly(d$x, 2, raw = TRUE), new$x), two = basis(poly(d$x, d$z, degree = 2), cbind(new$x, new$z)),
  top_tied = basis(bs(-d$tied, df = 5), c(-13, -4, -0.5)), past_top = basis(bs(d$x, knots = c(5, 11)), c(-1, 4, 8)),
  renamed = as.list(coef(lm(y ~ f, renamed)))
), "bases.json", auto_unbox = TRUE, digits = I(12), na = "null", null = "null", dataframe = "columns")
