# Records in islr_selection.json R's answers to an analysis in the style of ISLR's lab on subset
# selection, ridge regression and the lasso. Run it in this folder.
library(leaps); library(glmnet)
Hitters <- na.omit(read.csv("../../data/Hitters.csv", stringsAsFactors = TRUE))
out <- list()

regfit.full <- regsubsets(Salary ~ ., data = Hitters, nvmax = 19)
reg.summary <- summary(regfit.full)
out$rsq <- reg.summary$rsq
out$chosen <- c(which.max(reg.summary$adjr2), which.min(reg.summary$cp), which.min(reg.summary$bic))
regfit.fwd <- regsubsets(Salary ~ ., data = Hitters, nvmax = 19, method = "forward")
regfit.bwd <- regsubsets(Salary ~ ., data = Hitters, nvmax = 19, method = "backward")
out$seven <- lapply(list(regfit.full, regfit.fwd, regfit.bwd), function(fit) as.list(coef(fit, 7)))

set.seed(1)
train <- sample(c(TRUE, FALSE), nrow(Hitters), replace = TRUE)
test <- !train
regfit.best <- regsubsets(Salary ~ ., data = Hitters[train, ], nvmax = 19)
predicted <- function(fit, rows, id) {
  coefi <- coef(fit, id = id)
  model.matrix(Salary ~ ., rows)[, names(coefi)] %*% coefi
}
out$val.errors <- sapply(1:19, function(i) mean((Hitters$Salary[test] - predicted(regfit.best, Hitters[test, ], i))^2))

k <- 10
n <- nrow(Hitters)
set.seed(1)
folds <- sample(rep(1:k, length = n))
cv.errors <- matrix(NA, k, 19)
for (j in 1:k) {
  best.fit <- regsubsets(Salary ~ ., data = Hitters[folds != j, ], nvmax = 19)
  for (i in 1:19) cv.errors[j, i] <- mean((Hitters$Salary[folds == j] - predicted(best.fit, Hitters[folds == j, ], i))^2)
}
out$cv.errors <- apply(cv.errors, 2, mean)

# glmnet's default threshold stops short of the solution, so this one is tighter.
x <- model.matrix(Salary ~ ., Hitters)[, -1]
y <- Hitters$Salary
grid <- 10^seq(10, -2, length = 100)
tight <- 1e-22
ridge.mod <- glmnet(x, y, alpha = 0, lambda = grid, thresh = tight, maxit = 1e8)
out$ridge <- unname(coef(ridge.mod)[, 50])
out$ridge.at.50 <- unname(predict(ridge.mod, s = 50, type = "coefficients")[1:20, ])
set.seed(1)
train <- sample(1:nrow(x), nrow(x) / 2)
test <- -train
for (alpha in 0:1) {
  mod <- glmnet(x[train, ], y[train], alpha = alpha, lambda = grid, thresh = tight, maxit = 1e8)
  set.seed(1)
  bestlam <- cv.glmnet(x[train, ], y[train], alpha = alpha, thresh = tight, maxit = 1e8)$lambda.min
  whole <- glmnet(x, y, alpha = alpha, lambda = grid, thresh = tight, maxit = 1e8)
  out$tuned[[alpha + 1]] <- list(bestlam = bestlam, error = mean((predict(mod, s = bestlam, newx = x[test, ]) - y[test])^2),
                                 coef = unname(predict(whole, type = "coefficients", s = bestlam)[1:20, ]))
}

out$versions <- sapply(c("base", "leaps", "glmnet"), function(p) format(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(out, "islr_selection.json", digits = I(12), auto_unbox = TRUE)
