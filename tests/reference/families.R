# Records in families.json R's fits of the Gamma, inverse Gaussian and negative binomial families.
# Run it in this folder.
library(MASS)
set.seed(16)
n <- 60
made <- data.frame(a = round(runif(n, 0, 2), 3), b = round(rnorm(n), 3), f = sample(c("p", "q", "r"), n, TRUE),
                   w = sample(1:3, n, TRUE), t = round(runif(n, 0, 0.1), 3))
mu <- exp(0.5 + made$a / 2 + (made$f == "q") / 3)
made$amount <- round(rgamma(n, 8, 8 / mu), 3)
made$count <- rnbinom(n, size = 2.5, mu = 2 * mu)
made$b[c(3, 17)] <- NA
sets <- list(made = made, Auto = na.omit(read.csv("../../data/Auto.csv", na.strings = c("?", "", "NA"))), Hitters = read.csv("../../data/Hitters.csv"))

# R stops early, and keeps the weights from before its last step. So start again until still.
settled <- function(arguments) {
  fit <- do.call(glm, arguments)
  for (round in 1:40) fit <- do.call(glm, c(arguments, list(start = replace(coef(fit), is.na(coef(fit)), 0))))
  fit
}

# R's confint interpolates. These are the exact ends for the first slope, from refits.
profile_ends <- function(fit, dispersion) {
  x <- model.matrix(fit)[, !is.na(coef(fit))]
  known <- if (is.null(fit$offset)) 0 else fit$offset
  excess <- function(slope) glm.fit(x[, -2], fit$y, fit$prior.weights, mustart = fitted(fit), offset = known + slope * x[, 2],
    family = fit$family, intercept = FALSE, control = list(epsilon = 1e-14, maxit = 200))$deviance - deviance(fit) - dispersion * qchisq(0.95, 1)
  error <- sqrt(vcov(fit)[2, 2])
  sapply(c(-1, 1), function(side) uniroot(excess, coef(fit)[2] + side * error * c(1, 3), tol = 1e-10 * error)$root)
}

described <- function(fit) {
  types <- c("deviance", "pearson", "working", "response")
  list(coef = unname(coef(fit)), table = unname(coef(summary(fit))), dispersion = summary(fit)$dispersion,
       deviance = deviance(fit), null_deviance = fit$null.deviance, logLik = c(logLik(fit)), AIC = AIC(fit), BIC = BIC(fit),
       residuals = sapply(types, function(type) unname(residuals(fit, type)[1:4]), simplify = FALSE),
       se_fit = unname(predict(fit, type = "response", se.fit = TRUE)$se.fit[1:4]),
       confint = profile_ends(fit, summary(fit)$dispersion))
}

amounts <- function(family, link, set, formula, weighted) {
  arguments <- list(as.formula(formula), get(family)(link), sets[[set]])
  if (weighted) arguments$weights <- quote(w)
  fit <- settled(arguments)
  c(list(family = family, link = link, set = set, formula = formula, weighted = weighted,
         anova = unname(as.matrix(anova(fit, test = "F")))), described(fit))
}
links <- list(Gamma = c("inverse", "identity", "log"), inverse.gaussian = c("1/mu^2", "inverse", "identity", "log"))
glms <- list()
for (family in names(links)) for (link in links[[family]]) glms <- c(glms, list(
  amounts(family, link, "made", paste("amount ~ a + b + I(2 * b) + f", if (link != "1/mu^2") "+ offset(t)"), TRUE),
  amounts(family, link, "Auto", "mpg ~ weight + year", FALSE)))

tight <- glm.control(epsilon = 1e-11, maxit = 200)
counts <- function(link, set, formula, weighted) {
  arguments <- list(as.formula(formula), sets[[set]], link = link, control = tight)
  if (weighted) arguments$weights <- quote(w)
  fit <- do.call(glm.nb, arguments)
  for (round in 1:10) fit <- do.call(glm.nb, c(arguments, list(start = replace(coef(fit), is.na(coef(fit)), 0), init.theta = fit$theta)))
  c(list(link = link, set = set, formula = formula, weighted = weighted, theta = fit$theta, SE_theta = fit$SE.theta,
         twologlik = fit$twologlik, anova = unname(as.matrix(suppressWarnings(anova(fit))))), described(fit))
}
negbins <- c(lapply(c("log", "sqrt", "identity"), counts, "made", "count ~ a + b + f + offset(t)", TRUE),
             list(counts("log", "made", "count ~ a + I(2 * a) + f", FALSE), counts("log", "Hitters", "HmRun ~ Hits + League + log(Salary)", FALSE)))
small <- glm.nb(count ~ a, made, control = tight)
large <- glm.nb(count ~ a + f, made, control = tight)
between <- anova(large, small)

recounted <- settled(list(mpg ~ weight, Gamma, quote(sets$Auto)))
recounted$iter <- glm(mpg ~ weight, Gamma, sets$Auto)$iter

jsonlite::write_json(list(
  versions = list(R = R.version.string, MASS = as.character(packageVersion("MASS"))), made = made, glm = glms, glm_nb = negbins,
  between = list(names = names(between), model = between$Model, numbers = unname(as.matrix(between[c(2:4, 6:8)]))),
  printed = list(Gamma = capture.output(summary(recounted)), glm_nb = capture.output(summary(large)))
), "families.json", digits = 12, auto_unbox = TRUE, na = "null", dataframe = "columns")
