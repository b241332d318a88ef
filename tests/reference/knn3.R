# Records caret::knn3's answers in knn3.json. Run it in this folder: Rscript knn3.R
library(caret)
glass <- MASS::fgl
# A factor among the predictors, and a class that never occurs.
glass$rich <- cut(glass$Ca, c(0, 8.3, 9, 20), c("low", "mid", "high"))
glass$type <- factor(glass$type, c(levels(glass$type), "none"))
train <- glass[-seq(1, 214, 5), ]
test <- glass[seq(1, 214, 5), ]

record <- function(formula, k) {
  fit <- if (formula == "") knn3(train[1:9], train$type, k) else knn3(as.formula(formula), train, k = k)
  new <- if (formula == "") test[1:9] else test
  set.seed(k)
  prob <- predict(fit, new)
  class <- predict(fit, new, type = "class")
  list(formula = formula, k = k, columns = colnames(prob), prob = unname(prob),
       class = as.character(class), next_uniform = runif(1))
}

cases <- list(record("", 1), record("", 4), record("type ~ .", 5), record("type ~ .", 2),
              record("type ~ scale(RI) + log(Al) * rich", 6), record("type ~ round(Mg) + rich", 3))
jsonlite::write_json(
  list(versions = list(R = as.character(getRversion()), caret = as.character(packageVersion("caret"))),
       printout = capture.output(knn3(type ~ ., train)), cases = cases),
  "knn3.json", auto_unbox = TRUE, digits = 10
)
