# Records broom's answers in reporting.json. Run it in this folder.
packages <- c("broom", "MASS", "nnet", "AER", "glmnet", "leaps", "boot", "caret", "pROC")
suppressMessages(for (package in packages) library(package, character.only = TRUE))
set.seed(3)
n <- 40
d <- data.frame(a = round(rnorm(n), 2), b = round(rnorm(n), 2), z = round(rnorm(n), 2),
                f = sample(c("p", "q", "r"), n, TRUE), w = sample(3, n, TRUE))
d <- within(d, {
  y <- round(a - b + rnorm(n), 2)
  e <- round(z + rnorm(n) / 2, 2)
  hit <- rbinom(n, 1, plogis(a))
  count <- rnbinom(n, 1, mu = exp(1 + a / 2))
  holes <- replace(b, c(2, 11), NA)
  twice <- 2 * a
  some <- w * (seq_len(n) %% 9 != 0)
})
new <- d[1:4, ]
x <- as.matrix(d[c("a", "b", "z")])
tight <- glm.control(1e-14, 100)
linear <- lm(y ~ a + twice + holes + f, d, weights = w)
logit <- glm(hit ~ a + holes, binomial, d, weights = w, control = tight)
small <- lm(y ~ a, d)
large <- lm(y ~ a + b + f, d)
counts <- glm(count ~ a + f, poisson, d, control = tight)
lambdas <- c(0.5, 0.1, 0.02)
clusters <- kmeans(x, x[1:3, ])
components <- prcomp(x, scale. = TRUE)
fits <- list(
  lm = linear,
  zero_weights = lm(y ~ a + b, d, weights = some),
  mean = lm(y ~ 1, d),
  origin = lm(y ~ a + b - 1, d),
  logit = logit,
  quasi = glm(count ~ a + f, quasipoisson, d, control = tight),
  negbin = glm.nb(count ~ a + holes, d, control = glm.control(1e-12, 100)),
  multinom = multinom(f ~ a + holes, d, weights = w, trace = FALSE, reltol = 1e-15, Hess = TRUE),
  two_classes = multinom(factor(hit) ~ a, data = d, trace = FALSE, reltol = 1e-15, Hess = TRUE),
  ivreg = ivreg(y ~ e + holes | z + holes, data = d, weights = w),
  coeftest = coeftest(large, vcov = vcovHC),
  summary = summary(large)
)
tables <- list()
for (name in names(fits)) {
  tables[[paste("tidy", name)]] <- tidy(fits[[name]], conf.int = TRUE, conf.level = 0.9)
  tables[[paste("glance", name)]] <- glance(fits[[name]])
}
tables[["glance coeftest"]]$logLik <- as.numeric(tables[["glance coeftest"]]$logLik)  # It is text.
for (name in c("lm", "origin", "logit", "quasi", "negbin", "ivreg"))
  tables[[paste("augment", name)]] <- head(augment(fits[[name]]), 6)
path <- glmnet(x, d$y, weights = d$w, lambda = lambdas, thresh = 1e-14)
cv <- cv.glmnet(x, d$y, lambda = lambdas, foldid = rep(1:4, 10), thresh = 1e-14)
set.seed(1)
booted <- boot(d, function(d, i) c(a = mean(d$a[i]), y = sd(d$y[i])), 199)
curve <- roc(d$hit, d$a, direction = "<", quiet = TRUE)
excluded <- lm(y ~ holes, d, na.action = na.exclude)
tables <- c(tables, list(
  aliased = tidy(glm(hit ~ a + twice + b, binomial, d, control = glm.control(1e-11))),
  odds = tidy(logit, conf.int = TRUE, exponentiate = TRUE),
  robust = tidy(coeftest(counts, vcov = vcovHC, type = "HC1"), conf.int = TRUE),
  new_lm = augment(large, newdata = new, se_fit = TRUE, interval = "prediction"),
  new_glm = augment(counts, newdata = new, se_fit = TRUE, type.predict = "response"),
  pearson = head(augment(counts, data = d, type.residuals = "pearson"), 4),
  # broom makes up a leverage and a sigma for the excluded rows, which rstyle leaves missing.
  excluded = subset(head(augment(excluded, data = d), 4), select = -c(.hat, .sigma)),
  path = tidy(path), zeros = tidy(path, return_zeros = TRUE), glance_path = glance(path),
  classes = tidy(glmnet(x, d$f, family = "multinomial", lambda = lambdas[-1], thresh = 1e-14)),
  cv = tidy(cv), glance_cv = glance(cv),
  subsets = tidy(regsubsets(y ~ a + b + f, d, weights = d$w)),
  kmeans = tidy(clusters), glance_kmeans = glance(clusters), clustered = head(augment(clusters, d)),
  scores = head(tidy(components)), loadings = tidy(components, "v"), shares = tidy(components, "d"),
  scored = head(augment(components, d)),
  boot = tidy(booted, conf.int = TRUE), basic = tidy(booted, TRUE, 0.9, "basic"),
  anova = tidy(anova(linear)), nested = tidy(anova(small, large)),
  glance_nested = glance(anova(small, large)), deviance = tidy(anova(counts, test = "Chisq")),
  drop1 = tidy(drop1(large, test = "F")),
  confusion = tidy(confusionMatrix(factor(+(d$a > 0)), factor(d$hit), positive = "1")),
  confusion3 = tidy(confusionMatrix(factor(d$f), factor(c("p", "q", "r")[d$w]))),
  # broom's roc is that of the AUC package. These are its columns, with pROC's points.
  roc = with(curve, data.frame(fpr = rev(1 - specificities), tpr = rev(sensitivities))),
  acf = tidy(acf(d$y, plot = FALSE)), dist = tidy(dist(x[1:4, ]))
))
plain <- function(column) I(if (is.factor(column)) as.character(column) else as.vector(unclass(column)))
versions <- sapply(packages, function(p) as.character(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(
  list(versions = c(list(R = as.character(getRversion())), versions), data = as.list(d),
       tables = lapply(tables, function(table) lapply(table, plain))),
  "reporting.json", auto_unbox = TRUE, digits = I(10), na = "null")
