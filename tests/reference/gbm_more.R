# Records the answers of R's gbm.more in gbm_more.json. Run it in this folder.
library(gbm)
source("tree_data.R")

record <- function(data, formula, ..., weighted = FALSE) {
  frame <- load_data(data)
  frame <- frame[!is.na(frame[[1]]), ]
  call <- list(as.formula(formula), data = frame, n.cores = 2, n.trees = 10, ...)
  if (weighted) call$weights <- case_weights(frame)
  set.seed(1)
  fit <- do.call(gbm, call)
  set.seed(2)
  fit <- gbm.more(fit, 15)
  list(
    data = data, formula = formula, args = list(...), weighted = weighted, next_uniform = runif(1),
    fit = head(fit$fit, 20), train_error = fit$train.error, valid_error = fit$valid.error,
    oobag_improve = fit$oobag.improve, influence = summary(fit, plotit = FALSE, order = FALSE)$rel.inf,
    link = head(predict(fit, new_rows(frame), n.trees = 25), 20)
  )
}

save_reference(list(
  holes = record("carseats_holes", "Sales ~ .", distribution = "gaussian", interaction.depth = 3, weighted = TRUE),
  folds = record("hitters", "log(Salary) ~ .", distribution = "gaussian", cv.folds = 3, train.fraction = 0.8),
  monotone = record("carseats", "Sales ~ Price + Age", distribution = "gaussian", var.monotone = c(-1, 1)),
  bernoulli = record("credit", "Default ~ .", distribution = "bernoulli", interaction.depth = 2),
  poisson = record("air", "Ozone ~ Wind + Temp", distribution = "poisson")
), "gbm_more", "gbm")
