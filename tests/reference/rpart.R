# Records the answers of R's rpart package in rpart.json. Run it in this folder.
library(rpart)
source("tree_data.R")
frame <- NULL  # The fits look their data up by name, in the global environment.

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
    splits = list(var = head(rownames(fit$splits), 3000), values = unname(head(fit$splits, 3000))),
    pruned = as.numeric(rownames(pruned$frame)), pruned_cp = I(unname(pruned$cptable[, "CP"]))
  )
  if (summarised) {
    case$summary <- capture.output(summary(fit, cp = 0.05))
    case$printcp <- capture.output(printcp(fit))
  }
  case
}

loss3 <- matrix(c(0, 1, 4, 2, 0, 1, 1, 3, 0), 3)
save_reference(list(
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
), "rpart", "rpart")
