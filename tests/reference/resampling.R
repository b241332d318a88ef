# Records boot, boot.ci, cv.glm, tune and createDataPartition. Run it from this folder.
library(boot)
shipped <- function(name) read.csv(sprintf("../../data/%s.csv", name), stringsAsFactors = TRUE)
Auto <- na.omit(shipped("Auto"))
fgl <- shipped("fgl")
set.seed(7)
d <- data.frame(x = round(rnorm(41), 2), w = sample(3, 41, TRUE), g = sample(c("b", "C", "a"), 41, TRUE))
d$y <- round(d$x + rexp(41), 2)
d$count <- rpois(41, d$w * exp(d$x / 2))
d$two <- rbinom(41, 1, plogis(d$x))
d$lone <- replace(d$g, 9, "alone")

# A result, and the next random number, which shows that the same draws were made.
seeded <- function(result) {
  set.seed(1)
  c(suppressWarnings(result), after = runif(1))
}
printed <- function(x) capture.output(suppressWarnings(print(x)))
mean_and_variance <- function(d, i) c(mean(d$y[i]), var(d$y[i]) / length(i))
booted <- function(b, ...) {
  ci <- boot.ci(b, conf = c(0.9, 0.95), ...)
  list(t0 = b$t0, t = head(b$t, 3), sd = apply(b$t, 2, sd), ci = ci[-(1:3)], printout = printed(b), ci_printout = printed(ci))
}
boots <- list(
  plain = seeded(booted(boot(d, mean_and_variance, 999))),
  few = seeded(booted(boot(d, mean_and_variance, 60))),
  strata = seeded(booted(boot(d, mean_and_variance, 250, strata = factor(d$lone)))),
  log = seeded(booted(boot(d, mean_and_variance, 250), h = log, hdot = function(t) 1 / t, hinv = exp)),
  median = seeded(booted(boot(d$y, function(y, i, p) unname(quantile(y[i], p)), 250, p = 0.5))),
  holed = seeded(booted(boot(d$y, function(y, i) if (i[1] > 38) NA else mean(y[i]), 250))),
  frequencies = seeded(booted(boot(d$y, function(y, f) sum(y * f), 250, stype = "f"))),
  weights = seeded(booted(boot(d$y, function(y, w) sum(y * w)^2, 250, stype = "w"))),
  parametric = seeded(booted(
    boot(d$y, function(y) sd(y), 250, sim = "parametric", ran.gen = function(y, p) rnorm(length(y), 0, p), mle = sd(d$y)),
    type = c("norm", "basic", "perc")
  ))
)
jackknifed <- seeded(list(bca = {
  b <- boot(d, mean_and_variance, 30)
  boot.ci(b, 0.5, "bca", L = empinf(b, type = "jack"))$bca
}))

crossed <- function(fit, ...) seeded(cv.glm(d, fit, ...)[c("K", "delta")])
wrong <- function(y, p) mean(abs(y - p) > 0.5)
cv <- list(
  linear = crossed(glm(y ~ x + g, data = d)),
  weighted = crossed(glm(y ~ x + I(2 * x) + offset(w), data = d, weights = w)),
  absolute = crossed(glm(y ~ poly(x, 2), data = d), function(y, p) mean(abs(y - p))),
  spline = crossed(glm(y ~ splines::ns(x, 3), data = d)),
  logit = crossed(glm(two ~ x, binomial, d)),
  wrong = crossed(glm(two ~ x + g, binomial, d), wrong, 5),
  trials = crossed(glm(cbind(count, w) ~ x, binomial, d), K = 4),
  rates = crossed(glm(count ~ x, poisson, d, offset = log(w)), K = 10),
  moved = crossed(glm(y ~ x, data = d), K = 17)
)

tuned <- function(...) {
  seeded({
    result <- e1071::tune(...)
    list(table = result$performances, best = result$best.parameters, printout = printed(summary(result)))
  })
}
tunes <- list(
  rpart = tuned(rpart::rpart, mpg ~ horsepower + weight, data = Auto, xval = 0, ranges = list(cp = c(0.1, 0.01, 0.002), minsplit = c(10, 60))),
  lda = tuned(MASS::lda, type ~ RI + Na + Mg + Al, data = fgl, ranges = list(tol = 1e-4),
    predict.func = function(...) predict(...)$class, tunecontrol = e1071::tune.control(cross = 7))
)

parted <- function(...) seeded(list(rows = unname(caret::createDataPartition(...))))
invisible(loadNamespace("caret"))
partitions <- list(
  classes = parted(factor(d$lone), times = 2, p = 0.7), numbers = parted(d$y, p = 0.8),
  groups = parted(d$y, groups = 3), tied = parted(d$count, p = 0.6)
)

# The lab of ISLR's chapter 5. Its Portfolio data is not shipped, so returns are simulated.
set.seed(1)
train <- sample(392, 196)
validation <- sapply(1:3, function(i) mean((Auto$mpg - predict(lm(mpg ~ poly(horsepower, i), Auto, subset = train), Auto))[-train]^2))
loo <- sapply(1:5, function(i) cv.glm(Auto, glm(mpg ~ poly(horsepower, i), data = Auto))$delta)
set.seed(17)
tenfold <- sapply(1:10, function(i) cv.glm(Auto, glm(mpg ~ poly(horsepower, i), data = Auto), K = 10)$delta[1])
set.seed(7)
Portfolio <- data.frame(X = rnorm(100), Y = rnorm(100, sd = 1.2))
alpha.fn <- function(data, index) {
  X <- data$X[index]
  Y <- data$Y[index]
  (var(Y) - cov(X, Y)) / (var(X) + var(Y) - 2 * cov(X, Y))
}
alpha <- c(alpha.fn(Portfolio, sample(100, 100, replace = TRUE)), sd(boot(Portfolio, alpha.fn, R = 1000)$t))
boot.fn <- function(data, index) coef(lm(mpg ~ horsepower, data = data, subset = index))
set.seed(1)
twice <- replicate(2, boot.fn(Auto, sample(392, 392, replace = TRUE)))
line <- printed(boot(Auto, boot.fn, 1000))
set.seed(1)
curve <- boot(Auto, function(data, index) coef(lm(mpg ~ horsepower + I(horsepower^2), data = data, subset = index)), 100)

packages <- c("boot", "e1071", "caret", "rpart", "MASS")
jsonlite::write_json(list(
  versions = c(R.version.string, paste(packages, sapply(packages, function(p) format(packageVersion(p))))),
  data = as.list(d), boots = boots, jackknifed = jackknifed, cv = cv, tunes = tunes, partitions = partitions,
  islr = list(validation = validation, loo = t(loo), tenfold = tenfold, alpha = alpha, twice = t(twice), line = line, curve = apply(curve$t, 2, sd))
), "resampling.json", auto_unbox = TRUE, digits = I(12), na = "null")
