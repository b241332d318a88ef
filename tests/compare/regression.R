# R's side of regression.py: Rscript regression.R cases.json results.json
suppressMessages({library(jsonlite); library(MASS)})
paths <- commandArgs(TRUE)

# R's rule stops early, with the weights from before its last step. So start again until still.
# Where R finds no start of its own, it gets our answer, which it should then keep.
settled_glm <- function(model, family, frame, ours) {
  from <- function(start) do.call(glm, list(model, family, frame, weights = quote(w), start = start))
  fit <- tryCatch(from(NULL), error = function(problem) from(ours))
  for (round in 1:20) {
    before <- fit$linear.predictors
    fit <- from(replace(coef(fit), is.na(coef(fit)), 0))
    fit$unsettled <- max(abs(fit$linear.predictors - before)) > 1e-9
    if (!fit$unsettled) break
  }
  fit
}

regression <- function(case, frame) {
  model <- as.formula(case$formula)
  fit <- if (case$model == "lm") lm(model, frame, weights = w) else
    settled_glm(model, get(chartr("_", ".", case$family))(case$link), frame, case$start)
  counted <- weights(fit) > 0
  list(coef = coef(fit), errors = coef(summary(fit))[, 2], p = coef(summary(fit))[, 4],
       deviance = deviance(fit), null_deviance = fit$null.deviance, df = fit$df.residual,
       aic = AIC(fit), fitted = fitted(fit)[counted], hat = hatvalues(fit),
       rstandard = rstandard(fit), cook = cooks.distance(fit),
       sequential = tryCatch(anova(fit)[[2]], error = function(problem) NULL),
       unsettled = fit$unsettled)
}

discriminant <- function(case, frame) {
  arguments <- list(as.formula(case$formula), frame, method = case$method)
  arguments$prior <- case$prior
  fit <- do.call(case$model, arguments)
  list(posterior = t(predict(fit)$posterior), means = t(fit$means), svd = fit$svd, ldet = fit$ldet,
       left_out = t(do.call(case$model, c(arguments, CV = TRUE))$posterior))
}

results <- lapply(read_json(paths[1], simplifyVector = TRUE, simplifyDataFrame = FALSE), function(case) {
  frame <- as.data.frame(case$data)
  run <- if (case$model %in% c("lm", "glm")) regression else discriminant
  tryCatch(lapply(Filter(length, suppressWarnings(run(case, frame))), function(x) I(as.vector(x))),
           error = function(problem) list(error = conditionMessage(problem)))
})
write_json(results, paths[2], digits = NA, na = "string", auto_unbox = TRUE)
