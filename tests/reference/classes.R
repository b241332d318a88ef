# Records in classes.json R's answers from multinom and naiveBayes, and ISLR's lab on
# classification. Run it in this folder.
library(MASS); library(nnet); library(e1071); library(class)
set.seed(16)
n <- 80
made <- data.frame(a = round(rnorm(n), 2), b = round(rnorm(n), 2), f = sample(c("p", "q", "r"), n, TRUE),
                   w = sample(1:3, n, TRUE), t = round(runif(n), 2), flag = runif(n) < 0.4)
odds <- exp(cbind(0, made$a, made$a / 2 - made$b + (made$f == "q")))
made$y <- apply(odds, 1, function(p) sample(c("A", "B", "C"), 1, prob = p))
made$two <- ifelse(made$y == "B", "yes", "no")
made[c("n1", "n2", "n3")] <- t(apply(odds, 1, function(p) rmultinom(1, sample(2:6, 1), p)))
made$steady <- ifelse(made$y == "A", 1, round(1 + made$a / 100, 3))
made$rare <- ifelse(made$y == "C" & made$a > 0, "seen", "unseen")
made$b[c(3, 17)] <- NA
made$f[c(3, 5)] <- NA
made$flag[2] <- NA
shipped <- function(name) read.csv(paste0("../../data/", name, ".csv"), stringsAsFactors = TRUE)
sets <- list(made = as.data.frame(unclass(made), stringsAsFactors = TRUE), Carseats = shipped("Carseats"), Hitters = shipped("Hitters"))

# With an offset, R's Hessian fails.
converged <- function(formula, set = "made", weighted = FALSE) {
  arguments <- list(as.formula(formula), sets[[set]], trace = FALSE, Hess = !grepl("offset", formula), reltol = 0, abstol = 0, maxit = 10000)
  if (weighted) arguments$weights <- quote(w)
  do.call(multinom, arguments)
}
first <- function(values) unname(head(drop(values), 6))
logit <- function(formula, set = "made", weighted = FALSE) {
  fit <- converged(formula, set, weighted)
  found <- list(formula = formula, set = set, weighted = weighted, coef = unname(coef(fit)), deviance = deviance(fit),
                AIC = AIC(fit), BIC = BIC(fit), fitted = first(fitted(fit)), residuals = first(residuals(fit)))
  if (is.null(fit$Hessian)) return(found)
  ends <- confint(fit)
  c(found, list(names = rownames(vcov(fit)), errors = unname(summary(fit)$standard.errors), vcov = unname(vcov(fit)),
                lower = unname(c(if (is.matrix(ends)) ends[, 1] else ends[, 1, ]))))
}
M <- with(made, cbind(t, a, -t))
logits <- list(logit("y ~ a + b + f"), logit("y ~ a * b", weighted = TRUE), logit("y ~ 0 + f"), logit("y ~ 1"),
               logit("two ~ a + f"), logit("two ~ a + f + offset(t)", weighted = TRUE), logit("y ~ b + offset(M)"),
               logit("cbind(n1, n2, n3) ~ a + b", weighted = TRUE), logit("cbind(n1, more = n2 + 1) ~ a"),
               logit("ShelveLoc ~ scale(Sales) + scale(Price) + US", "Carseats"))
aliased <- converged("y ~ a + I(2 * a) + t")
between <- anova(converged("y ~ a + t"), converged("y ~ 1"), converged("y ~ a"))

bayes <- function(formula, set = "made", laplace = 0, ...) {
  fit <- naiveBayes(as.formula(formula), sets[[set]], laplace = laplace)
  list(formula = formula, set = set, laplace = laplace, options = list(...), apriori = c(unname(fit$apriori)),
       tables = lapply(fit$tables, function(table) unname(unclass(table))),
       raw = unname(predict(fit, head(sets[[set]], 20), type = "raw", ...)), class = predict(fit, head(sets[[set]], 20), ...))
}
naive <- list(bayes("y ~ a + b + f + flag + rare"), bayes("y ~ b + f + flag + rare", laplace = 1.5),
              bayes("y ~ a + steady + rare", threshold = 0.01), bayes("y ~ a + f + rare", threshold = 0.02, eps = 0.2),
              bayes("League ~ Salary + Hits + Division", "Hitters"))

Smarket <- shipped("Smarket")
train <- Smarket$Year < 2005
later <- Smarket[!train, ]
counts <- function(guess, truth = later$Direction) unname(unclass(table(guess, truth)))
every <- Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume
probs <- predict(glm(every, binomial, Smarket), type = "response")
held_out <- predict(glm(every, binomial, Smarket[train, ]), later, type = "response")
lda_pred <- predict(lda(Direction ~ Lag1 + Lag2, Smarket[train, ]), later)
nb <- naiveBayes(Direction ~ Lag1 + Lag2, Smarket[train, ])
lags <- cbind(Smarket$Lag1, Smarket$Lag2)
set.seed(1)
lab <- list(cor = unname(cor(Smarket[, -9])), probs = unname(probs[1:10]), fitted = counts(probs > 0.5, Smarket$Direction),
            held_out = counts(held_out > 0.5), lda = counts(lda_pred$class), down = unname(lda_pred$posterior[1:20, 1]),
            qda = counts(predict(qda(Direction ~ Lag1 + Lag2, Smarket[train, ]), later)$class),
            nb_lag1 = unname(nb$tables$Lag1), nb = counts(predict(nb, later)), nb_raw = unname(predict(nb, later, type = "raw")[1:5, ]),
            knn = lapply(c(1, 3), function(k) counts(knn(lags[train, ], lags[!train, ], Smarket$Direction[train], k = k))))

jsonlite::write_json(list(
  versions = c(list(R = R.version.string), sapply(c("MASS", "nnet", "e1071", "class"), function(p) as.character(packageVersion(p)), simplify = FALSE)),
  made = made, multinom = logits, naiveBayes = naive, lab = lab,
  aliased = list(edf = aliased$edf, AIC = AIC(aliased), fitted = first(fitted(aliased))),
  between = list(names = trimws(names(between)), model = between$Model, numbers = unname(as.matrix(between[c(2, 3, 5:7)])))
), "classes.json", digits = 12, auto_unbox = TRUE, na = "null", dataframe = "columns")
