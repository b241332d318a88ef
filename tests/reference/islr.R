# Records in islr.json R's answers to analyses in the style of ISLR's labs. Run it in this folder.
# The tree package is in islr_tree.R.
library(MASS); library(class); library(randomForest); library(gbm)

Smarket <- read.csv("../../data/Smarket.csv", stringsAsFactors = TRUE)
train <- Smarket$Year < 2005
later <- Smarket[!train, ]
counts <- function(guess) unclass(table(guess, later$Direction))

full <- glm(Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume, data = Smarket, family = binomial)
small <- glm(Direction ~ Lag1 + Lag2, data = Smarket, family = binomial, subset = train)
probs <- predict(small, later, type = "response")
# By default, R's standard errors use the weights from before its last step.
converged <- update(full, start = coef(full))
logistic <- list(table = coef(summary(converged)), coef = unname(coef(full)), aic = AIC(full), probs = unname(probs),
                 counts = counts(ifelse(probs > 0.5, "Up", "Down")),
                 new = unname(predict(small, data.frame(Lag1 = c(1.2, 1.5), Lag2 = c(1.1, -0.8)), type = "response")))

discriminant <- function(model) {
  fit <- model(Direction ~ Lag1 + Lag2, data = Smarket[train, ])
  pred <- predict(fit, later)
  list(prior = unname(fit$prior), means = fit$means, scaling = c(fit$scaling),
       down = unname(pred$posterior[, 1]), counts = counts(pred$class))
}

lags <- cbind(Smarket$Lag1, Smarket$Lag2)
set.seed(1)
neighbours <- lapply(c(1, 3), function(k) as.character(knn(lags[train, ], lags[!train, ], Smarket$Direction[train], k = k)))

Carseats <- read.csv("../../data/Carseats.csv", stringsAsFactors = TRUE)
set.seed(1)
rows <- sample(1:nrow(Carseats), 200)
over_seeds <- function(predictions) {
  errors <- sapply(1:20, function(seed) { set.seed(seed); mean((predictions() - Carseats$Sales[-rows])^2) })
  list(mean = mean(errors), sd = sd(errors))
}
forest <- function(mtry) over_seeds(function()
  predict(randomForest(Sales ~ ., data = Carseats, subset = rows, mtry = mtry), newdata = Carseats[-rows, ]))
boosting <- over_seeds(function()
  predict(gbm(Sales ~ ., data = Carseats[rows, ], distribution = "gaussian", n.trees = 1000,
              interaction.depth = 4, shrinkage = 0.02), newdata = Carseats[-rows, ], n.trees = 1000))

versions <- sapply(c("base", "MASS", "class", "randomForest", "gbm"), function(p) format(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, glm = logistic, lda = discriminant(lda), qda = discriminant(qda),
                          knn = neighbours, bagging = forest(10), forest = forest(3), boosting = boosting),
                     "islr.json", digits = 12, auto_unbox = TRUE)
