# Records the answers of R's rpart package in rpart.json. Run it in this folder.
library(rpart)
source("tree_data.R")
frame <- NULL  # The fits look their data up by name, in the global environment.

class_losses <- function(fit, predicted) {
  weights <- if (is.null(fit$call$weights)) rep(1, length(fit$y)) else fit$call$weights
  boost <- fit$parms$prior * sum(weights) / tapply(weights, fit$y, sum)
  apply(predicted, 2, function(label) fit$parms$loss[cbind(fit$y, label)] * boost[fit$y])
}

record <- function(data, formula, ..., weighted = FALSE, summarised = FALSE) {
  frame <<- load_data(data)
  call <- list(as.formula(formula), data = quote(frame), ...)
  if (weighted) call$weights <- case_weights(frame)
  set.seed(1)
  fit <- do.call("rpart", call, envir = globalenv())
  pruned <- prune(fit, cp = 0.031)
  case <- list(
    data = data, formula = formula, args = list(...), weighted = weighted,
    node = as.numeric(rownames(fit$frame)), var = as.character(fit$frame$var), n = fit$frame$n,
    dev = fit$frame$dev, complexity = fit$frame$complexity, where = unname(fit$where),
    predicted = unname(predict(fit, new_rows(frame))), printed = capture.output(print(fit)),
    cptable = unname(fit$cptable), importance = as.list(fit$variable.importance),
    splits = list(var = head(rownames(fit$splits), 24), values = unname(head(fit$splits, 24))),
    pruned = I(as.numeric(rownames(pruned$frame))), pruned_cp = I(unname(pruned$cptable[, "CP"]))
  )
  # R's own xerror is wrong with an asymmetric loss or with rows that stop early; xpred.rpart is not.
  set.seed(1)
  folds <- sample(rep(seq_len(fit$control$xval), length.out = length(fit$where)))
  held_out <- xpred.rpart(fit, folds)
  losses <- if (fit$method == "anova") (held_out - fit$y)^2 else class_losses(fit, held_out)
  case$xpred_error <- I(unname(colSums(losses * if (weighted) call$weights else 1) / fit$frame$dev[1]))
  if (summarised) {
    case$summary <- capture.output(summary(fit, cp = 0.05))
    case$printcp <- capture.output(printcp(fit))
  }
  case
}

# The splits on each training set, for showing that where a fold's tree differs, two splits tie.
fold_splits <- function(data, formula, ...) {
  frame <- load_data(data)
  set.seed(1)
  folds <- sample(rep(1:10, length.out = nrow(frame)))
  list(data = data, formula = formula, args = list(...), weighted = FALSE, trees = lapply(1:10, function(fold) {
    fit <- rpart(as.formula(formula), frame[folds != fold, ], xval = 0, cp = 0.005, maxcompete = 0, ...)
    inner <- fit$frame[fit$frame$var != "<leaf>", ]
    primary <- fit$splits[cumsum(c(1, head(1 + inner$nsurrogate, -1))), ]
    list(node = as.numeric(rownames(inner)), var = inner$var, n = inner$n, improve = unname(primary[, "improve"]), cut = unname(primary[, "index"]))
  }))
}

loss3 <- matrix(c(0, 1, 4, 2, 0, 1, 1, 3, 0), 3)
save_reference(list(folds = list(
  high_holes = fold_splits("high_holes", "High ~ ."),
  credit_prior = fold_splits("credit", "Default ~ .", method = "class", parms = list(prior = c(0.4, 0.6)))
), fits = list(
  carseats = record("carseats", "Sales ~ .", summarised = TRUE),
  carseats_weighted = record("carseats_holes", "Sales ~ .", weighted = TRUE),
  carseats_holes = record("carseats_holes", "Sales ~ ."),
  carseats_stops = record("carseats_holes", "Sales ~ .", usesurrogate = 0),
  carseats_one_surrogate = record("carseats_holes", "Sales ~ .", usesurrogate = 1, maxsurrogate = 1),
  carseats_cost = record("carseats", "Sales ~ .", cost = c(1, 2, 1, 1, 3, 2, 1, 1, 1, 1), maxdepth = 4),
  high = record("high", "High ~ ."),
  high_holes = record("high_holes", "High ~ .", summarised = TRUE),
  high_weighted = record("high_holes", "High ~ .", weighted = TRUE),
  high_information = record("high", "High ~ .", parms = list(split = "information")),
  hitters = record("hitters", "log(Salary) ~ .", cp = 0.002, minsplit = 30),
  air = record("air", "Ozone ~ .", summarised = TRUE),
  glass = record("glass", "type ~ ."),
  glass_holes = record("glass_holes", "type ~ .", minbucket = 10, xval = 5),
  credit = record("credit", "Default ~ .", method = "class", cp = 0.005),
  credit_prior = record("credit", "Default ~ .", method = "class", parms = list(prior = c(0.4, 0.6))),
  credit_loss = record("credit_holes", "Default ~ .", method = "class", parms = list(loss = matrix(c(0, 4, 1, 0), 2))),
  history = record("credit", "history ~ .", parms = list(prior = c(0.3, 0.3, 0.4), loss = loss3)),
  purpose = record("credit", "purpose ~ .", cp = 0.004),
  levels = record("levels_holes", "Sales ~ .")
)), "rpart", "rpart")
