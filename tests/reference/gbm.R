# Records the answers of R's gbm package in gbm.json. Run it in this folder.
library(gbm)
source("tree_data.R")

record <- function(data, formula, ..., weighted = FALSE, shown = NULL) {
  frame <- load_data(data)
  frame <- frame[!is.na(frame[[1]]), ]
  # On one core, R's main fit goes on from the last fold's random numbers instead of the caller's.
  call <- list(as.formula(formula), data = frame, n.cores = 2, ...)
  if (weighted) call$weights <- case_weights(frame)
  set.seed(1)
  fit <- do.call(gbm, call)
  case <- list(
    data = data, formula = formula, args = list(...), weighted = weighted, next_uniform = runif(1),
    initF = fit$initF, fit = head(fit$fit, 50), train_error = fit$train.error,
    valid_error = fit$valid.error, oobag_improve = fit$oobag.improve,
    influence = summary(fit, plotit = FALSE, order = FALSE)$rel.inf,
    link = suppressWarnings(unname(predict(fit, new_rows(frame), n.trees = c(3, fit$n.trees)))),
    response = suppressWarnings(predict(fit, new_rows(frame), n.trees = fit$n.trees, type = "response"))
  )
  case$cv_error <- fit$cv.error
  if (fit$bag.fraction < 1 || fit$cv.folds > 1 || fit$train.fraction < 1) {
    case$best <- as.numeric(suppressMessages(gbm.perf(fit, plot.it = FALSE)))
  }
  if (!is.null(shown)) {
    case$shown <- I(shown)
    case$dependence <- plot(fit, shown, continuous.resolution = 9, return.grid = TRUE)$y
  }
  case
}
whole <- function(...) record(..., bag.fraction = 1, n.trees = 40)

# With weights, R's cv.error is not the error of its folds' own fits. This is.
weighted_folds <- function() {
  frame <- load_data("carseats")
  frame$w <- case_weights(frame)
  set.seed(1)
  folds <- sample(rep(1:5, length.out = 400))
  rowMeans(sapply(1:5, function(fold) {
    fit <- gbm(Sales ~ . - w, "gaussian", frame[folds != fold, ], weights = w, bag.fraction = 1, n.trees = 20)
    held_out <- frame[folds == fold, ]
    apply((predict(fit, held_out, n.trees = 1:20) - held_out$Sales)^2, 2, weighted.mean, held_out$w)
  }))
}

save_reference(list(weighted_folds = unname(weighted_folds()), fits = list(
  carseats = whole("carseats", "Sales ~ .", distribution = "gaussian", interaction.depth = 4, shown = c("Price", "ShelveLoc")),
  carseats_holes = whole("carseats_holes", "Sales ~ .", distribution = "gaussian", interaction.depth = 5, shown = "Price"),
  carseats_weighted = whole("carseats_holes", "Sales ~ .", distribution = "gaussian", interaction.depth = 3, weighted = TRUE, shown = "Age"),
  levels = whole("levels_holes", "Sales ~ .", distribution = "gaussian", interaction.depth = 3, shown = "Education"),
  monotone = whole("carseats", "Sales ~ Price + Age + Population", distribution = "gaussian", interaction.depth = 2, var.monotone = c(-1, 0, 1)),
  hitters = whole("hitters", "log(Salary) ~ .", distribution = "gaussian", interaction.depth = 2, train.fraction = 0.7),
  air = whole("air", "Ozone ~ .", distribution = "gaussian", interaction.depth = 3, n.minobsinnode = 4),
  air_poisson = whole("air", "Ozone ~ .", distribution = "poisson", interaction.depth = 3, shown = "Temp"),
  air_offset = whole("air", "Ozone ~ Wind + Solar.R + offset(log(Temp))", distribution = "poisson"),
  credit = whole("credit", "Default ~ .", distribution = "bernoulli", interaction.depth = 3),
  credit_holes = whole("credit_holes", "Default ~ .", distribution = "bernoulli", interaction.depth = 4, weighted = TRUE),
  credit_adaboost = whole("credit_holes", "Default ~ .", distribution = "adaboost", interaction.depth = 4),
  credit_folds = whole("credit", "Default ~ .", distribution = "bernoulli", cv.folds = 4, class.stratify.cv = TRUE),
  bagged = record("carseats_holes", "Sales ~ .", distribution = "gaussian", interaction.depth = 3, n.trees = 200),
  bagged_folds = record("hitters", "log(Salary) ~ .", distribution = "gaussian", cv.folds = 5, train.fraction = 0.9),
  bagged_bernoulli = record("credit", "Default ~ .", distribution = "bernoulli", interaction.depth = 2, cv.folds = 3),
  bagged_adaboost = record("credit", "Default ~ .", distribution = "adaboost"),
  bagged_poisson = record("air", "Ozone ~ .", distribution = "poisson", bag.fraction = 0.7)
)), "gbm", "gbm")
