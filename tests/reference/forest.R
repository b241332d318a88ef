# Records in forest.json the mean and spread, over 20 seeds, of R's randomForest. Run it in this folder.
library(randomForest)
source("tree_data.R")

record <- function(data, formula, ...) {
  frame <- na.omit(load_data(data))
  runs <- lapply(1:20, function(seed) {
    set.seed(seed)
    fit <- randomForest(as.formula(formula), frame, importance = TRUE, ...)
    error <- if (fit$type == "regression") tail(fit$mse, 1) else tail(fit$err.rate[, 1], 1)
    list(error = unname(error), shuffled = importance(fit, type = 1)[, 1], purity = importance(fit, type = 2)[, 1],
         unscaled = importance(fit, type = 1, scale = FALSE)[, 1], first_column = importance(fit)[, 1])
  })
  measures <- sapply(names(runs[[1]]), simplify = FALSE, function(measure) {
    values <- do.call(rbind, lapply(runs, `[[`, measure))
    list(mean = I(unname(colMeans(values))), sd = I(unname(apply(values, 2, sd))))
  })
  list(data = data, formula = formula, args = list(...), weighted = FALSE, measures = measures)
}

views <- function() {
  glass <- load_data("glass")
  set.seed(1)
  fit <- randomForest(type ~ ., glass, ntree = 4000, proximity = TRUE)
  seats <- load_data("carseats")
  numeric_fit <- randomForest(Sales ~ ., seats, ntree = 1000, localImp = TRUE)
  list(
    proximity = unname(fit$proximity[1:20, 1:20]), local = unname(numeric_fit$localImportance[, 1:30]),
    magnesium = partialPlot(fit, glass, "Mg", "WinNF", plot = FALSE, n.pt = 9),
    price = partialPlot(numeric_fit, seats, "Price", plot = FALSE, n.pt = 9)
  )
}

save_reference(list(views = views(), fits = list(
  glass = record("glass", "type ~ .", ntree = 150),
  spam = record("spam", "type ~ .", ntree = 40),
  hitters = record("hitters", "log(Salary) ~ .", ntree = 150),
  bagging = record("hitters", "log(Salary) ~ .", ntree = 50, mtry = 8, nodesize = 12, replace = FALSE),
  small = record("high", "High ~ .", ntree = 100, maxnodes = 7, sampsize = c(60, 90)),
  weighted = record("high", "High ~ .", ntree = 50, nodesize = 20, classwt = c(0.3, 0.7), cutoff = c(0.4, 0.6))
)), "forest", "randomForest")
