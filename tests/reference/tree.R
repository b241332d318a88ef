# Records the answers of R's tree package in tree.json. Run it in this folder.
# There is no weighted case: with weights, R picks other splits than with the rows repeated.
library(tree)
source("tree_data.R")
frame <- NULL  # The fits look their data up by name, in the global environment.

record <- function(data, formula, ...) {
  frame <<- load_data(data)
  call <- list(as.formula(formula, env = globalenv()), data = quote(frame), ...)
  fit <- do.call("tree", call, envir = globalenv())
  sequence <- function(pruned) unclass(pruned)[c("size", "dev", "k")]
  case <- list(
    data = data, formula = formula, args = list(...), weighted = FALSE,
    node = as.numeric(rownames(fit$frame)), var = as.character(fit$frame$var), n = fit$frame$n,
    dev = fit$frame$dev, yval = fit$frame$yval, where = unname(fit$where),
    predicted = unname(predict(fit, new_rows(frame))), printed = capture.output(print(fit)),
    summary = capture.output(print(summary(fit))), sequence = sequence(prune.tree(fit)),
    best4 = as.numeric(rownames(prune.tree(fit, best = 4)$frame))
  )
  set.seed(1)
  case$cv <- cv.tree(fit)$dev
  if (is.factor(fit$y)) {
    case$misclass <- sequence(prune.misclass(fit))
    set.seed(1)
    case$cv_misclass <- cv.tree(fit, FUN = prune.misclass, K = 5)$dev
  }
  case
}

# Lab 8.3.1 of An Introduction to Statistical Learning (second edition).
lab <- function() {
  seats <<- load_data("high")
  set.seed(2)
  train <<- sample(1:nrow(seats), 200)
  fit <- tree(High ~ ., seats, subset = train)
  set.seed(7)
  cv <- cv.tree(fit, FUN = prune.misclass)
  loss <- matrix(c(0, 3, 1, 0), 2)
  list(
    size = cv$size, dev = cv$dev, k = cv$k,
    pruned = unname(predict(prune.misclass(fit, best = 9), seats[-train, ])),
    test_deviance = prune.tree(fit, newdata = seats[-train, ])$dev,
    test_errors = prune.misclass(fit, newdata = seats[-train, ])$dev,
    with_loss = unclass(prune.misclass(tree(High ~ ., seats), loss = loss))[c("size", "dev", "k")]
  )
}

save_reference(list(lab = lab(), fits = list(
  carseats = record("carseats", "Sales ~ ."),
  carseats_holes = record("carseats_holes", "Sales ~ ."),
  high = record("high", "High ~ ."),
  hitters = record("hitters", "log(Salary) ~ ."),
  hitters_deep = record("hitters", "log(Salary) ~ .", mindev = 0.002, mincut = 8),
  air = record("air", "Ozone ~ ."),
  glass = record("glass", "type ~ ."),
  credit = record("credit", "factor(Default) ~ .", mindev = 0.004),
  purpose = record("credit", "purpose ~ .", mindev = 0.003),
  levels = record("levels", "Sales ~ Price + CompPrice + Age + Education"),
  shelves = record("levels", "ShelveLoc ~ Sales + Price + Education + US")
)), "tree", "tree")
