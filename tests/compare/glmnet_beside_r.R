# Fits the cases that glmnet_beside_r.py wrote: Rscript glmnet_beside_r.R CASES ANSWERS
suppressMessages(library(glmnet))
files <- commandArgs(TRUE)

answer <- function(case) {
  arguments <- case$arguments
  x <- if (case$sparse) Matrix::Matrix(case$x, sparse = TRUE) else case$x
  call <- c(list(x = x, y = case$y, thresh = 1e-15, maxit = 1e6), arguments)
  set.seed(case$seed)
  cv <- if (!is.null(arguments$nfolds)) do.call(cv.glmnet, c(call, keep = TRUE))
  fit <- if (is.null(cv)) do.call(glmnet, call) else cv$glmnet.fit
  tables <- if (is.list(coef(fit))) coef(fit) else list(coef(fit))
  list(
    lambda = I(fit$lambda), df = I(fit$df), nulldev = fit$nulldev, dev_ratio = I(fit$dev.ratio),
    coef = unname(lapply(tables, function(b) unname(as.matrix(b)))),
    cv = if (!is.null(cv)) lapply(cv[c("fit.preval", "cvm", "cvsd", "nzero", "lambda.min", "lambda.1se")], function(v) I(unname(v)))
  )
}

with_messages <- function(case) {
  warnings <- character()
  result <- tryCatch(
    withCallingHandlers(answer(case), warning = function(w) {
      warnings <<- c(warnings, conditionMessage(w))
      invokeRestart("muffleWarning")
    }),
    error = function(e) list(error = conditionMessage(e))
  )
  c(result, list(warnings = I(warnings)))
}

answers <- lapply(readLines(files[1]), function(line) with_messages(jsonlite::fromJSON(line)))
jsonlite::write_json(answers, files[2], auto_unbox = TRUE, digits = NA, null = "null", na = "null")
