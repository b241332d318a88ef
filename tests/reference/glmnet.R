# Records converged answers from glmnet, cv.glmnet and nnet::multinom. Run it from this folder.
suppressMessages(library(glmnet))
tall <- read.csv("tall.csv")
wide <- read.csv("wide.csv")
hitters <- na.omit(read.csv("../../data/Hitters.csv"))
credit <- read.csv("../../data/credit.csv")
classes <- c("ca", "cb", "cc", "cd")
tall$class <- factor(classes[max.col(tall[classes], "first")])
# R does not converge on larger multinomial offsets.
tall[paste0("o", 1:4)] <- 0.2 * tall[c("shift", "w", "x1", "x2")]
data(fgl, package = "MASS")
xs <- function(frame) grep("^x[0-9]+$", names(frame), value = TRUE)
sets <- list(
  tall = list(tall, xs(tall)), wide = list(wide, xs(wide)),
  Hitters = list(hitters, c("AtBat", "Hits", "HmRun", "Walks", "Years", "CRBI", "PutOuts", "Errors")),
  credit = list(credit, c("duration", "amount", "installment", "age"))
)
cases <- list()

# `columns` names arguments that come from the data; `cv` holds cv.glmnet's own arguments.
add <- function(name, set, y, args = list(), columns = list(), cv = NULL) {
  frame <- sets[[set]][[1]]
  x <- as.matrix(frame[sets[[set]][[2]]])
  pick <- function(names) if (length(names) > 1) as.matrix(frame[names]) else frame[[names]]
  call <- c(list(x = x, y = pick(y), thresh = 1e-18, maxit = 1e7), args, lapply(columns, pick))
  if (is.null(cv)) {
    fit <- do.call(glmnet, call)
    s <- fit$lambda[ceiling(length(fit$lambda) * 0.6)] * 1.03
    flat <- function(b) if (is.list(b)) unname(sapply(b, as.numeric)) else as.numeric(b)
    offset <- if (is.matrix(call$offset)) call$offset[1:4, ] else call$offset[1:4]
    expect <- list(
      lambda = I(fit$lambda), dev_ratio = I(fit$dev.ratio), df = I(fit$df), nulldev = fit$nulldev, s = s,
      coef_at_s = flat(coef(fit, s = s)), coef_last = flat(coef(fit, s = min(fit$lambda))),
      response = unname(drop(predict(fit, x[1:4, ], s = s, type = "response", newoffset = offset)))
    )
  } else {
    set.seed(5)
    fit <- suppressWarnings(do.call(cv.glmnet, c(call, modifyList(cv, list(keep = TRUE)))))
    held_out <- if (isTRUE(cv$keep)) list(preval = as.numeric(apply(fit$fit.preval, seq_along(dim(fit$fit.preval))[-1], head, 2)))
    expect <- c(held_out, fit[c("lambda", "cvm", "cvsd", "lambda.min", "lambda.1se")], list(nzero = unname(fit$nzero), folds = head(fit$foldid, 20)))
  }
  cases[[name]] <<- list(set = set, x = colnames(x), y = y, args = c(args, cv), columns = columns, cv = !is.null(cv), expect = expect)
}

factors <- c(0, 2, rep(1, 9), 0.5)
for (family in c("gaussian", "binomial", "poisson", "multinomial")) {
  y <- if (family == "multinomial") "class" else family
  case <- function(name, args = list(), ...) add(paste(family, name), "tall", y, c(family = family, args), ...)
  short <- list(nlambda = 25, lambda.min.ratio = 0.01)
  case("default")
  case("elastic", c(short, alpha = 0.4))
  case("ridge", list(alpha = 0, nlambda = 25))
  case("weights", short, list(weights = "w"))
  case("offset", short, list(offset = if (y == "class") paste0("o", 1:4) else "shift"))
  case("given", list(lambda = c(0.01, 0.2, 0.05, 0.001), alpha = 0.7))
  case("factors", c(short, list(penalty.factor = factors)))
  case("unstandardized", c(short, standardize = FALSE))
  case("no intercept", c(short, intercept = FALSE))
  case("limits", c(short, lower.limits = -0.1, upper.limits = 0.25))
  measures <- switch(family, binomial = c("class", "auc"), multinomial = "class")
  for (measure in c("deviance", "mse", "mae", measures)) case(paste("cv", measure), short, cv = list(type.measure = measure, nfolds = 5))
  case("cv weights", short, list(weights = "w"), cv = list(nfolds = 4))
  if (y != "class") add(paste(family, "wide"), "wide", y, list(family = family, nlambda = 20, lambda.min.ratio = 0.1))
}
add("poisson cv offset", "tall", "poisson", list(family = "poisson", nlambda = 20), list(offset = "shift"), cv = list())
add("binomial cv weighted auc", "tall", "binomial", list(family = "binomial", nlambda = 20), list(weights = "w"), cv = list(type.measure = "auc"))
add("multinomial grouped", "tall", "class", list(family = "multinomial", type.multinomial = "grouped"))
add("multinomial grouped elastic", "tall", "class", list(family = "multinomial", type.multinomial = "grouped", alpha = 0.5, nlambda = 25))
counted <- rowSums(tall[classes]) > 0 & tall$ca + tall$cb > 0
sets$counted <- list(tall[counted, ], xs(tall))
add("multinomial counts", "counted", classes, list(family = "multinomial", nlambda = 25))
add("multinomial cv counts", "counted", classes, list(family = "multinomial", nlambda = 20), cv = list(nfolds = 5))
add("binomial counts", "counted", c("ca", "cb"), list(family = "binomial", nlambda = 25))
add("Hitters", "Hitters", "Salary")
add("Hitters ridge", "Hitters", "Salary", list(alpha = 0))
add("Hitters cv", "Hitters", "Salary", cv = list())
add("Hitters leave one out", "Hitters", "Salary", list(nlambda = 15), cv = list(nfolds = 263))
add("credit", "credit", "Default", list(family = "binomial"))
add("credit cv", "credit", "Default", list(family = "binomial"), cv = list())
add("binomial ridge with a free column", "tall", "binomial", list(family = "binomial", alpha = 0, nlambda = 8, penalty.factor = factors))
add("dfmax", "wide", "gaussian", list(dfmax = 10))
add("dfmax before the fifth segment", "tall", "binomial", list(family = "binomial", dfmax = 0))
add("dfmax with given lambda", "tall", "gaussian", list(dfmax = 1, lambda = c(0.5, 0.3, 0.2, 0.1, 0.05, 0.01)))
add("dfmax multinomial", "tall", "class", list(family = "multinomial", dfmax = 6))
add("pmax", "wide", "gaussian", list(pmax = 10))
add("pmax multinomial", "tall", "class", list(family = "multinomial", pmax = 7))
add("dfmax cv", "wide", "gaussian", list(dfmax = 6), cv = list(nfolds = 5))
add("keep", "tall", "poisson", list(family = "poisson", nlambda = 8), list(offset = "shift"), cv = list(keep = TRUE))
add("keep multinomial", "tall", "class", list(family = "multinomial", nlambda = 6), cv = list(keep = TRUE))

xfgl <- model.matrix(type ~ . * RI, fgl)[, -1]
glass <- suppressWarnings(glmnet(xfgl, fgl$type, family = "multinomial", thresh = 1e-14, maxit = 3e6))
scales <- apply(xfgl, 2, sd) * sqrt(213 / 214)
penalty <- Reduce(`+`, lapply(glass$beta, function(b) colSums(abs(as.matrix(b)) * scales)))
unpenalised <- nnet::multinom(class ~ x1 + x2 + x3, tall, reltol = 1e-16, maxit = 1000, trace = FALSE)

jsonlite::write_json(list(
  versions = c(R.version.string, paste("glmnet", packageVersion("glmnet")), paste("nnet", packageVersion("nnet"))),
  cases = cases, multinom = unname(fitted(unpenalised)[1:10, ]),
  glass = list(
    lambda = glass$lambda, objective = unname(deviance(glass) / 428 + glass$lambda * penalty),
    probabilities = lapply(c(10, 22, 40), function(t) unname(predict(glass, xfgl[seq(1, 214, 20), ], s = glass$lambda[t], type = "response")[, , 1]))
  )
), "glmnet.json", auto_unbox = TRUE, digits = I(11))
