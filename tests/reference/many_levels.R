# Records fits with many-level factors in many_levels.json. Run it in this folder.
# tests/models/test_many_levels.py draws the same data from the same seed.
suppressMessages(library(sandwich))
set.seed(3)
n <- 4000
store <- floor(runif(n) * 150)
week <- floor(runif(n) * 14)
a <- rnorm(n)
noise <- rnorm(n)
sim <- data.frame(
  store = factor(store), week = factor(week), region = factor(store %% 12),
  shelf = factor((store * week) %% 17), size = sqrt(store %% 40), a = a, w = seq_len(n) %% 4,
  y = a + sin(store) + noise, hit = as.numeric(a / 2 + sin(store) / 3 + noise > 0),
  count = floor(exp(1 + noise / 2 + a / 4))
)
cases <- list(
  list(formula = "y ~ a + store + week"),
  list(formula = "y ~ a + region + store + week", weights = "w"),
  list(formula = "y ~ store + size + region + a"),
  list(formula = "y ~ size + a + store - 1"),
  list(formula = "y ~ a + week * shelf"),
  list(formula = "hit ~ size + a + week + store", family = "binomial"),
  list(formula = "count ~ region + store + a:week", family = "poisson")
)
some <- function(values) unname(values[round(seq(1, length(values), length.out = 8))])
record <- function(case) {
  sim$prior <- if (is.null(case$weights)) 1 else sim[[case$weights]]
  model <- as.formula(case$formula)
  # At a finer epsilon R's glm takes rounding for a new column, so the aliased ones go first.
  x <- model.matrix(model, sim)
  fit <- lm(model, sim, weights = prior)
  aliased <- names(which(is.na(coef(fit))))
  if (!is.null(case$family)) {
    x <- x[, !colnames(x) %in% aliased]
    y <- sim[[all.vars(model)[1]]]
    fit <- glm(y ~ x - 1, case$family, epsilon = 1e-14)
    fit <- glm(y ~ x - 1, case$family, start = coef(fit))
  }
  table <- coef(summary(fit))
  expect <- list(
    aliased = I(aliased), deviance = deviance(fit), coef = some(table[, 1]), se = some(table[, 2]),
    se_fit = some(predict(fit, se.fit = TRUE)$se.fit)
  )
  if (is.null(case$family)) expect$squares <- anova(fit)[["Sum Sq"]]
  if (is.null(case$weights)) {
    expect$hat <- some(hatvalues(fit))
    expect$hc <- some(diag(vcovHC(fit, "HC1")))
    expect$cl <- some(diag(vcovCL(fit, sim$region)))
  }
  c(case, list(expect = expect))
}
versions <- list(R = R.version.string, sandwich = as.character(packageVersion("sandwich")))
jsonlite::write_json(list(versions = versions, cases = lapply(cases, record)), "many_levels.json",
                     auto_unbox = TRUE, digits = 12)
