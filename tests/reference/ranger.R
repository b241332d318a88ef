# Records in ranger.json the mean and spread, over 20 seeds, of R's ranger. Run it in this folder.
library(ranger)
source("tree_data.R")

record <- function(data, formula, ..., weighted = FALSE) {
  frame <- na.omit(load_data(data))
  weights <- if (weighted) case_weights(frame)
  runs <- lapply(1:20, function(seed) {
    set.seed(seed)  # Small values of the argument `seed` give forests that share trees.
    fit <- ranger(as.formula(formula), frame, num.trees = 60, case.weights = weights, ...)
    predicted <- predict(fit, frame[1:5, ])$predictions
    Filter(length, list(
      error = fit$prediction.error, r_squared = fit$r.squared, importance = fit$variable.importance,
      local = if (!is.null(fit$variable.importance.local)) colMeans(fit$variable.importance.local),
      predicted = if (is.matrix(predicted)) predicted[, 1] else if (is.numeric(predicted)) predicted
    ))
  })
  measures <- sapply(names(runs[[1]]), simplify = FALSE, function(measure) {
    values <- do.call(rbind, lapply(runs, `[[`, measure))
    list(mean = I(signif(unname(colMeans(values)), 6)), sd = I(signif(unname(apply(values, 2, sd)), 3)))
  })
  list(data = data, formula = formula, args = list(...), weighted = weighted, measures = measures)
}

printed <- function(data, formula, ...) {
  frame <- load_data(data)
  fit <- ranger(as.formula(formula), frame, num.trees = 20, ...)
  list(data = data, formula = formula, args = list(...), weighted = FALSE,
       fit = capture.output(fit), prediction = capture.output(predict(fit, frame)))
}

set.seed(1)
save_reference(list(printed = list(
  printed("glass", "type ~ .", importance = "impurity"),
  printed("glass", "type ~ .", probability = TRUE),
  printed("carseats", "Sales ~ .", importance = "permutation")
), fits = list(
  votes = record("glass", "type ~ .", importance = "impurity"),
  votes_shuffled = record("high", "High ~ .", importance = "permutation", min.node.size = 20, scale.permutation.importance = TRUE),
  shares = record("high", "High ~ .", importance = "impurity", probability = TRUE, sample.fraction = c(0.2, 0.4)),
  shares_shuffled = record("glass", "type ~ .", importance = "permutation", probability = TRUE, local.importance = TRUE),
  means = record("carseats", "Sales ~ .", importance = "impurity"),
  means_shuffled = record("hitters", "log(Salary) ~ .", importance = "permutation", replace = FALSE, max.depth = 3),
  weighted = record("hitters", "log(Salary) ~ .", importance = "impurity", sample.fraction = 0.5, mtry = 4, weighted = TRUE),
  ordered = record("levels", "Sales ~ .", importance = "impurity", respect.unordered.factors = "order"),
  ordered_classes = record("levels", "Education ~ .", importance = "impurity", respect.unordered.factors = "order"),
  subsets = record("credit", "Default ~ .", importance = "impurity", classification = TRUE, respect.unordered.factors = "partition")
)), "ranger", "ranger")
