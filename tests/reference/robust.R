# Records robust covariances, diagnostics and ivreg fits in robust.json. Run it in this folder.
suppressMessages({library(AER); library(MASS)})
shipped <- function(name) read.csv(sprintf("../../data/%s.csv", name), stringsAsFactors = TRUE)
set.seed(5)
n <- 90
sim <- data.frame(a = round(rnorm(n), 3), b = round(rnorm(n), 3), z = round(rnorm(n), 3),
                  v = round(rnorm(n), 3), f = factor(sample(c("p", "q", "r"), n, TRUE)),
                  firm = sample(letters[1:12], n, TRUE), year = sample(7, n, TRUE),
                  w = sample(1:4, n, TRUE), o = round(runif(n), 2), trials = sample(1:9, n, TRUE))
sim <- within(sim, {
  u <- round(rnorm(n), 3)
  d <- round(z + v / 2 + a + u + rnorm(n), 3)
  e <- round(v - z + (f == "q") + u + rnorm(n), 3)
  y <- round(d + 2 * a - b + u * exp(a / 2), 3)
  hit <- rbinom(n, 1, plogis(a - b / 2))
  won <- rbinom(n, trials, plogis(a + u / 2))
  count <- rpois(n, exp(0.5 + o + a / 2 + u))
  size <- round(rgamma(n, 3) * exp(a / 3), 3)
  some <- w * (seq_len(n) %% 7 != 0)
  holes <- replace(b, c(2, 11, 40), NA)
  gaps <- replace(v, c(3, 11, 57), NA)
})
sets <- list(sim = sim, Auto = na.omit(shipped("Auto")), Hitters = shipped("Hitters"))
ways <- list(sim = c("firm", "year"), Auto = c("year", "cylinders"), Hitters = c("Years", "Errors"))

case <- function(model, data, formula, ...) list(model = model, data = data, formula = formula, args = list(...))
cases <- list(
  auto = case("lm", "Auto", "mpg ~ horsepower + poly(weight, 2) + factor(origin)"),
  hitters = case("lm", "Hitters", "log(Salary) ~ Hits + Walks + League"),
  aliased = case("lm", "sim", "y ~ a + I(2 * a) + holes + f"),
  weighted = case("lm", "sim", "y ~ a * f", weights = "w", offset = "o", subset = "b > -1"),
  zero_weights = case("lm", "sim", "y ~ a + holes", weights = "some"),
  no_intercept = case("lm", "sim", "y ~ a + b - 1"),
  logit = case("glm", "sim", "hit ~ a + holes + f", family = "binomial", weights = "some"),
  probit = case("glm", "sim", "cbind(won, trials - won) ~ a + b", family = "binomial", link = "probit"),
  poisson = case("glm", "sim", "count ~ a + I(-a) + f + offset(o)", family = "poisson", weights = "w"),
  quasipoisson = case("glm", "sim", "count ~ a + b", family = "quasipoisson", offset = "o"),
  gamma = case("glm", "sim", "size ~ a + f", family = "Gamma", link = "log", weights = "w"),
  inverse_gaussian = case("glm", "sim", "size ~ a + b", family = "inverse.gaussian", link = "log"),
  negative_binomial = case("glm.nb", "sim", "count ~ a + holes + offset(o)"),
  iv_auto = case("ivreg", "Auto", "mpg ~ horsepower + year | displacement + cylinders + year"),
  iv_exact = case("ivreg", "sim", "y ~ d + a | z + a"),
  iv_missing = case("ivreg", "sim", "y ~ d + e + holes | z + gaps + f + holes"),
  iv_weighted = case("ivreg", "sim", "y ~ d + a + f | . - d + z + v", weights = "some"),
  iv_offset = case("ivreg", "sim", "y ~ d + a | z + v + a", offset = "o", subset = "b > -1"),
  iv_no_intercept = case("ivreg", "sim", "y ~ d + a - 1 | z + v + a - 1")
)

fit_case <- function(spec) {
  data <- sets[[spec$data]]
  args <- spec$args
  if (!is.null(args$subset)) data <- data[eval(str2lang(args$subset), data), ]
  # sandwich counts rows of weight 0 in the meat but not in the bread, so they are left out here.
  if (!is.null(args$weights)) data <- data[data[[args$weights]] > 0, ]
  if (spec$model == "ivreg" && !is.null(args$offset)) {
    # ivreg leaves an offset in its residuals, so it is subtracted here.
    data$y <- data$y - data[[args$offset]]
    args$offset <- NULL
  }
  call <- c(list(as.formula(spec$formula), data = data), lapply(args[intersect(names(args), c("weights", "offset"))], as.name))
  if (!is.null(args$family)) call$family <- do.call(args$family, as.list(args$link))
  if (spec$model == "glm.nb") call$control <- glm.control(1e-14, 100)
  fit <- do.call(spec$model, call)
  # Starting again from the answer brings the working weights up to date.
  if (spec$model == "glm") for (i in 1:20) fit <- do.call("glm", c(call, list(etastart = predict(fit)[rownames(data)])))
  list(fit = fit, data = data)
}
first <- function(x) unname(head(as.matrix(x), 6))
printed <- function(x) capture.output(print(x))
record <- function(spec) {
  made <- fit_case(spec)
  fit <- made$fit
  two <- made$data[ways[[spec$data]]]
  is_iv <- spec$model == "ivreg"
  hc <- c("HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5")
  options <- list(list(ways = 1), list(ways = 2), list(ways = 1, type = "HC0", cadjust = FALSE),
                  list(ways = 2, type = "HC1", multi0 = TRUE), list(ways = 2, fix = TRUE), list(ways = 0))
  if (!is_iv) options <- c(options, list(list(ways = 1, type = "HC2"), list(ways = 2, type = "HC3"),
                                         list(ways = 1, type = "HC3", cadjust = FALSE), list(ways = 0, type = "HC2")))
  # The variances and one row stand for the matrix.
  brief <- function(v) unname(c(diag(v), v[1, -1]))
  out <- list(
    names = rownames(vcovHC(fit)), hc = sapply(hc, function(type) brief(vcovHC(fit, type)), simplify = FALSE),
    cl = lapply(options, function(o) list(options = o, value = brief(do.call(
      vcovCL, c(list(fit, if (o$ways) two[seq_len(o$ways)]), o[-1]))))),
    tests = unname(unclass(coeftest(fit))[, ]), robust_tests = unname(unclass(coeftest(fit, vcovHC))[, ]),
    printout = printed(coeftest(fit, vcovHC)), intervals = unname(coefci(fit, level = 0.9, vcov. = vcovHC, df = if (spec$model != "lm") Inf)),
    hatvalues = first(hatvalues(fit)), resid = first(resid(fit)), df_residual = df.residual(fit))
  if (is_iv) {
    parts <- function(s) list(coefficients = unname(s$coefficients[, ]), sigma = s$sigma, r_squared = s$r.squared,
                              adj_r_squared = s$adj.r.squared, waldtest = s$waldtest,
                              diagnostics = unname(s$diagnostics), rows = rownames(s$diagnostics))
    return(c(out, list(summary = parts(summary(fit, diagnostics = TRUE)),
                       robust_summary = parts(summary(fit, vcov. = sandwich, df = Inf, diagnostics = TRUE)),
                       summary_printout = if (!length(spec$args)) tail(printed(summary(fit, diagnostics = TRUE)), -3),
                       predict = first(predict(fit, sets[[spec$data]][1:6, ])), confint = unname(confint(fit)))))
  }
  terms <- predict(fit, sets[[spec$data]][1:6, ], type = "terms", se.fit = TRUE)
  c(out, list(rstandard = first(rstandard(fit)), rstudent = first(rstudent(fit)),
              cooks_distance = first(cooks.distance(fit)), sigma = sigma(fit),
              predictive = if (spec$model == "lm") first(rstandard(fit, type = "predictive")),
              vif = if (!anyNA(coef(fit))) unname(as.matrix(vif(fit))),
              terms = list(names = colnames(terms$fit), fit = first(terms$fit), se_fit = first(terms$se.fit),
                           constant = attr(terms$fit, "constant"), own = first(predict(fit, type = "terms")))))
}
answers <- suppressMessages(suppressWarnings(lapply(cases, function(spec) c(spec, list(expect = record(spec))))))
packages <- c("sandwich", "lmtest", "AER", "car", "MASS")
versions <- c(list(R = as.character(getRversion())), sapply(packages, function(p) as.character(packageVersion(p)), simplify = FALSE))
jsonlite::write_json(list(versions = versions, sim = as.list(sim), ways = ways, cases = answers),
                     "robust.json", auto_unbox = TRUE, digits = I(12), na = "null", null = "null")
