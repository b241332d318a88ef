# Fits every case that trees.py wrote, and writes R's answers beside them.
arguments <- commandArgs(TRUE)
model <- arguments[1]
folder <- arguments[2]
suppressPackageStartupMessages(library(model, character.only = TRUE))

read_rows <- function(case, part) {
  frame <- read.csv(file.path(folder, paste0(case$seed, part, ".csv")))
  for (name in intersect(names(case$levels), names(frame))) {
    frame[[name]] <- factor(frame[[name]], case$levels[[name]], ordered = name == "grade")
  }
  frame
}

# R's own xerror is wrong with an asymmetric loss or with rows that stop early; xpred.rpart is not.
xpred_error <- function(fit, folds, weights) {
  if (is.null(weights)) weights <- rep(1, length(fit$y))
  held_out <- xpred.rpart(fit, folds)
  losses <- if (fit$method == "anova") (held_out - fit$y)^2 else {
    boost <- fit$parms$prior * sum(weights) / tapply(weights, fit$y, sum)
    apply(held_out, 2, function(label) fit$parms$loss[cbind(fit$y, label)] * boost[fit$y])
  }
  unname(colSums(losses * weights) / fit$frame$dev[1])
}

answers <- list(
  rpart = function(train, new, settings, folds) {
    fit <- do.call(rpart, c(list(y ~ ., train, xval = folds), settings))
    frame <- fit$frame
    counts <- ifelse(frame$var == "<leaf>", 0, 1 + frame$ncompete + frame$nsurrogate)
    roles <- lapply(which(counts > 0), function(i) {
      rep(c("primary", "competitor", "surrogate"), c(1, frame$ncompete[i], frame$nsurrogate[i]))
    })
    list(
      node = as.numeric(rownames(frame)), var = as.character(frame$var), dev = frame$dev,
      where = fit$where, cptable = fit$cptable, predicted = predict(fit, new),
      xpred = if (length(folds) > 1 && nrow(frame) > 1) xpred_error(fit, folds, settings$weights),
      residuals = residuals(fit, "deviance"),
      splits = if (any(counts > 0)) data.frame(
        node = rep(as.numeric(rownames(frame)), counts), role = unlist(roles),
        var = rownames(fit$splits), improve = unname(fit$splits[, "improve"]),
        index = unname(fit$splits[, "index"])
      )
    )
  },
  tree = function(train, new, settings, folds) {
    fit <- do.call(tree, c(list(y ~ ., train, model = TRUE), settings))
    frame <- fit$frame
    is_split <- nrow(frame) > 1
    list(
      node = as.numeric(rownames(frame)), var = as.character(frame$var), dev = frame$dev,
      where = fit$where, predicted = if (is_split) predict(fit, new),
      sequence = if (is_split) prune.tree(fit)$dev,
      cv = if (is_split && length(folds) > 1) tryCatch(cv.tree(fit, folds)$dev, error = function(e) NULL)
    )
  },
  gbm = function(train, new, settings, folds) {
    fit <- do.call(gbm, c(list(y ~ ., data = train), settings))
    trees <- lapply(seq_len(fit$n.trees), function(i) pretty.gbm.tree(fit, i))
    list(
      start = fit$initF, train_error = fit$train.error, valid_error = fit$valid.error, fit = fit$fit,
      predicted = predict(fit, new, fit$n.trees),
      gains = lapply(trees, function(nodes) nodes$ErrorReduction[nodes$SplitVar >= 0]),
      variables = lapply(trees, function(nodes) nodes$SplitVar[nodes$SplitVar >= 0])
    )
  }
)

for (line in readLines(file.path(folder, "cases.jsonl"))) {
  case <- jsonlite::fromJSON(line)
  train <- read_rows(case, "train")
  new <- read_rows(case, "new")
  set.seed(case$seed)
  attempt <- function(...) {
    tryCatch(suppressWarnings(answers[[model]](...)), error = function(e) list(error = conditionMessage(e)))
  }
  answer <- attempt(train, new, case$settings, case$folds)
  if (model == "rpart" && length(case$settings$parms)) {
    answer$unpruned <- attempt(train, new, modifyList(case$settings, list(cp = 1e-9)), 0)
  }
  # Each fold's own tree shows where a cross-validated score parts from ours.
  answer$folds <- lapply(sort(unique(unlist(case$folds))), function(fold) {
    settings <- case$settings
    settings$weights <- settings$weights[case$folds != fold]
    if (length(case$priors)) settings$parms$prior <- case$priors[fold, ]
    if (model == "rpart") settings$cp <- 1e-9 else settings[c("mindev", "mincut", "minsize")] <- NULL
    rows <- train[case$folds != fold, ]
    own <- attempt(rows, new, settings, 0)
    # A negative cp keeps even a split that saves nothing, which shows what R's search found.
    if (model == "rpart" && length(settings$parms)) {
      own$unpruned <- attempt(rows, new, modifyList(settings, list(cp = -1)), 0)
    }
    own
  })
  cat(jsonlite::toJSON(answer, digits = I(15), na = "null", null = "null"), "\n", sep = "")
}
