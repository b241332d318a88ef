# Records pROC's, caret's and glm's answers in assess.json. Run it in this folder: Rscript assess.R
suppressMessages({ library(pROC); library(caret) })
set.seed(3)
simulate <- function(n, digits) {
  signal <- rnorm(n)
  list(
    y = rbinom(n, 1, plogis(1.5 * signal - 0.7)),
    p = round(plogis(signal - 0.5 + rnorm(n, sd = 0.5)), digits),
    q = round(plogis(signal + rnorm(n)), digits)
  )
}
# One decimal gives many ties, and probabilities on the edges of the bins.
sets <- list(smooth = simulate(200, 8), tied = simulate(300, 1))
curve <- function(y, p) roc(y, p, levels = c(0, 1), direction = "<")
test_fields <- function(test) {
  list(statistic = unname(test$statistic), p_value = test$p.value, df = unname(test$parameter),
       conf_int = as.numeric(test$conf.int))
}
confusion <- function(predicted, truth, ...) {
  result <- confusionMatrix(predicted, truth, ...)
  by_class <- if (is.matrix(result$byClass)) as.data.frame(result$byClass) else result$byClass
  list(table = unclass(result$table), overall = as.list(result$overall), byClass = as.list(by_class))
}

record <- function(set) with(set, {
  first <- curve(y, p)
  bins <- calibration(factor(y, 1:0) ~ p, cuts = (0:10) / 10)$data
  alternatives <- c(two.sided = "two.sided", less = "less", greater = "greater")
  c(set, list(
    auc = as.numeric(first$auc), var = var(first),
    ci_90 = as.numeric(ci.auc(first, conf.level = 0.9)),
    thresholds = first$thresholds[is.finite(first$thresholds)],
    sensitivities = first$sensitivities, specificities = first$specificities,
    precision = coords(first, "all", ret = "precision", transpose = FALSE)$precision,
    at = coords(first, c(0.25, 0.55), input = "threshold", transpose = FALSE,
                ret = c("tp", "fp", "fn", "tn", "ppv", "npv", "fpr", "fnr", "fdr", "accuracy")),
    paired = lapply(alternatives, function(a) test_fields(roc.test(first, curve(y, q), alternative = a))),
    positive_1 = confusion(factor(+(p > 0.3)), factor(y), positive = "1"),
    positive_0 = confusion(factor(+(p > 0.3)), factor(y), positive = "0"),
    bins = as.list(bins[c("Count", "Percent", "Lower", "Upper")]),
    quantile_counts = as.vector(table(cut(p, unique(quantile(p, (0:5) / 5)), include.lowest = TRUE))),
    recalibrated = unname(coef(glm(y ~ p, family = binomial, epsilon = 1e-14)))
  ))
})

glass <- MASS::fgl
posterior <- predict(MASS::lda(type ~ RI + Mg + Al, glass))$posterior
guess <- factor(levels(glass$type)[max.col(posterior, "first")], levels(glass$type))
deviance_r2 <- function(formula, data, family) {
  fit <- glm(formula, family, data)
  list(y = unname(fit$y), pred = unname(fitted(fit)), R2 = 1 - fit$deviance / fit$null.deviance)
}

result <- list(
  versions = list(R = R.version.string, pROC = format(packageVersion("pROC")),
                  caret = format(packageVersion("caret"))),
  sets = lapply(sets, record),
  unpaired = test_fields(roc.test(with(sets$smooth, curve(y, p)), with(sets$tied, curve(y, q)))),
  # No errors one way round, as many errors each way, and no predicted positives.
  edges = lapply(list(c(5, 0, 3, 4), c(5, 2, 2, 4), c(5, 0, 3, 0), c(5, 0, 0, 4)), function(n) {
    confusion(factor(rep(c(0, 1, 0, 1), n), 0:1), factor(rep(c(0, 0, 1, 1), n)), positive = "1")
  }),
  three = confusion(factor(pmin(sets$tied$q * 10, 8) %/% 3), factor(pmin(sets$tied$p * 10, 8) %/% 3)),
  glass = c(confusion(guess, glass$type), list(
    posterior = unname(posterior),
    auc = sapply(levels(glass$type), function(k) as.numeric(curve(+(glass$type == k), posterior[, k])$auc)),
    log_loss = unname(mnLogLoss(data.frame(obs = glass$type, pred = guess, posterior), levels(glass$type)))
  )),
  R2 = list(gaussian = deviance_r2(mpg ~ wt, mtcars, gaussian),
            binomial = deviance_r2(am ~ wt, mtcars, binomial),
            poisson = deviance_r2(count ~ spray, InsectSprays, poisson))
)
jsonlite::write_json(result, "assess.json", auto_unbox = TRUE, digits = I(17), na = "null")
