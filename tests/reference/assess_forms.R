# Records pROC's formula and caret's table in assess_forms.json. Run it in this folder.
suppressMessages({ library(pROC); library(caret) })
set.seed(4)
d <- data.frame(a = round(rnorm(40), 1), b = round(rexp(40) + 0.1, 1))
d$y <- ifelse(d$a + d$b + rnorm(40) > 1, "yes", "no")
d$grade <- cut(d$a, c(-Inf, -0.5, 0.5, Inf), c("low", "mid", "high"), ordered_result = TRUE)
d$b[c(3, 9)] <- NA
curve <- function(formula) {
  found <- suppressWarnings(roc(formula, d, direction = "<", quiet = TRUE))
  list(auc = as.numeric(found$auc), sensitivities = found$sensitivities,
       thresholds = found$thresholds[is.finite(found$thresholds)])
}
counts <- function(cells, classes, ...) {
  table <- as.table(matrix(cells, length(classes), dimnames = list(classes, classes)))
  found <- confusionMatrix(table, ...)
  list(table = unclass(table), classes = classes, overall = as.list(found$overall),
       sensitivity = unname(rbind(found$byClass)[, "Sensitivity"]),
       ppv = unname(rbind(found$byClass)[, "Pos Pred Value"]))
}
result <- list(
  versions = sapply(c("base", "pROC", "caret"), \(p) format(packageVersion(p)), simplify = FALSE),
  data = as.list(d),
  roc = list(a = curve(y ~ a), `log(b)` = curve(y ~ log(b)), grade = curve(y ~ grade)),
  two = counts(c(54, 32, 27, 231), c("no", "yes"), "yes"),
  three = counts(c(20, 3, 1, 5, 14, 6, 2, 4, 30), c("a", "b", "c"))
)
jsonlite::write_json(result, "assess_forms.json", auto_unbox = TRUE, digits = I(15), na = "null")
