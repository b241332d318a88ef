# Records in selection.json R's answers for step, drop1, add1, extractAIC and leaps' regsubsets.
# Run it in this folder.
library(leaps); library(MASS); library(nnet)
options(useFancyQuotes = FALSE, warn = -1)
shipped <- function(name) read.csv(sprintf("../../data/%s.csv", name), stringsAsFactors = TRUE)

set.seed(1)
n <- 90
d <- data.frame(round(matrix(rnorm(5 * n), n, dimnames = list(NULL, c("a", "b", "c", "e", "u"))), 2),
                f = sample(c("p", "q", "r"), n, TRUE), g = sample(c("s", "t"), n, TRUE),
                w = sample(1:4, n, TRUE), o = round(runif(n), 2), stringsAsFactors = TRUE)
d$ab <- d$a + d$b
link <- with(d, 0.8 * a - 0.5 * b + 0.6 * (f == "q") * a + 0.4 * (g == "t"))
d$y <- round(link + rnorm(n), 2)
d$z <- rbinom(n, 1, plogis(link))
d$hits <- rbinom(n, d$w + 2, plogis(link))
d$count <- rpois(n, exp(link / 2 + d$o))
d$over <- rnbinom(n, size = 2, mu = exp(1 + link / 2))
d$size <- round(rgamma(n, 5, 5 / exp(link / 3)), 3)
d$three <- cut(link + rnorm(n), c(-Inf, -0.5, 0.8, Inf), c("high", "low", "mid"))
d$gap <- replace(d$a + d$u, c(3, 20, 41), NA)
sets <- list(d = d, Hitters = shipped("Hitters"), Carseats = shipped("Carseats"), Smarket = shipped("Smarket"),
             spam = shipped("spam"))

# A model is its function, formula, data and other arguments; weights and offset name columns.
fitted_model <- function(m) {
  more <- m[-(1:3)]
  for (name in intersect(names(more), c("weights", "offset", "subset"))) more[[name]] <- str2lang(more[[name]])
  if (!is.null(m$family)) {
    more$family <- do.call(m$family, as.list(m$link)); more$link <- NULL
    # R's tolerance for aliased columns is a thousandth of epsilon.
    more$control <- list(epsilon = if (grepl("ab", m[[2]])) 1e-10 else 1e-15, maxit = 100)
  }
  if (m[[1]] == "multinom") more <- c(more, trace = FALSE, reltol = 1e-16, maxit = 1000)
  if (m[[1]] == "glm_nb") more$control <- glm.control(1e-12, 100)
  eval(as.call(c(list(as.name(sub("_", ".", m[[1]])), as.formula(m[[2]], globalenv()), data = as.name(m[[3]])), more)), globalenv())
}
invisible(list2env(sets, globalenv()))
as_scope <- function(s) if (is.list(s)) lapply(s, as_scope) else if (grepl("~", s[1])) as.formula(s) else s
run <- function(tool, model, ...) {
  given <- arguments <- list(...)
  if (!is.null(given$scope)) arguments$scope <- as_scope(given$scope)
  fit <- fitted_model(model)
  text <- capture.output({
    value <- do.call(tool, c(list(fit), arguments))
    if (tool != "step") print(value)
  })
  table <- if (tool == "step") value$anova else value
  c(list(tool = tool, model = unname(model[1:3]), options = model[-(1:3)], arguments = given, text = I(trimws(text, "right")),
         table = lapply(as.list(table), function(v) I(c(unclass(v)))),
         extracted = extractAIC(fit, scale = c(given$scale, 0)[1], k = c(given$k, 2)[1])),
    if (tool == "step") list(coef = as.list(coef(value))))
}
linear <- list("lm", "y ~ a * f + b + c + e + g", "d", weights = "w", offset = "o")
aliased <- list("lm", "y ~ a + b + ab + c + f * g", "d")
logit <- list("glm", "z ~ a * f + b + c + g", "d", family = "binomial")
trials <- list("glm", "cbind(hits, w + 2 - hits) ~ a + c + f + ab + b", "d", family = "binomial")
probit <- list("glm", "z ~ a + c + f", "d", family = "binomial", link = "probit", weights = "w")
counts <- list("glm", "count ~ a + c + f + offset(o)", "d", family = "poisson", weights = "w")
normal <- list("glm", "y ~ a + c + f", "d", family = "gaussian", weights = "w")
quasi <- list("glm", "over ~ a + c + f", "d", family = "quasipoisson")
gamma <- list("glm", "size ~ a + c + f", "d", family = "Gamma", link = "log")
negbin <- list("glm_nb", "over ~ a + c + f + e", "d")
wider <- "~ . + b + u + g + a:g + a:c"
tables <- list()
# R's score statistics need the tighter epsilon, so the aliased glm has none.
for (model in list(linear, aliased, logit, trials, probit, counts, normal, quasi, gamma, negbin)) {
  for (test in c("Chisq", "F", if (model[[1]] == "glm" && !identical(model, trials)) "Rao")) {
    tables <- c(tables, list(run("drop1", model, test = test)))
    # With an offset, add1's score statistics are all 0 in R.
    if (test != "Rao" || !identical(model, counts)) tables <- c(tables, list(run("add1", model, scope = wider, test = test)))
  }
}
tables <- c(tables, list(
  run("drop1", linear, scale = 2, test = "Chisq"), run("drop1", normal, scale = 2, k = 3, test = "Chisq"),
  run("drop1", c(linear, list(contrasts = list(f = "contr.sum"))), scope = "~ .", test = "F"),
  run("drop1", replace(trials, 2, "cbind(hits, w + 2 - hits) ~ a + c + f"), test = "Rao"),
  run("drop1", logit, scope = c("c", "a"), k = 4), run("add1", linear, scope = c("u", "b:u")),
  run("drop1", list("lm", "y ~ f + g + a - 1", "d")), run("drop1", list("lm", "y ~ gap + b + f", "d"), test = "F"),
  run("drop1", list("lm", "y ~ 1", "d")), run("add1", list("lm", "y ~ b", "d"), scope = "~ . + gap + f", test = "Chisq"),
  run("drop1", list("lm", "Salary ~ .", "Hitters"), test = "F")))

everything <- function(set, response, count = Inf) paste("~", paste(head(setdiff(names(set), response), count), collapse = " + "))
steps <- list(
  run("step", linear), run("step", aliased, scope = "~ . + u + e"), run("step", linear, direction = "both", k = log(n)),
  run("step", linear, scope = list(lower = "~ c", upper = "~ .^2"), steps = 3),
  run("step", linear, scope = list(lower = "~ e + a * f"), k = 40), run("step", linear, scale = 2.5, test = "Chisq"), run("step", linear, test = "F"),
  run("step", linear, direction = "forward"), run("step", list("lm", "y ~ 1", "d"), scope = "~ g * f * a + poly(b, 2) + ab"),
  run("step", list("lm", "y ~ 1", "d"), scope = "~ a + b + ab + c + e", direction = "forward", steps = 1),
  run("step", list("lm", "y ~ f/a + c + g", "d", subset = "u > -1")), run("step", list("lm", "y ~ a + b + c + e - 1", "d")),
  run("step", list("lm", "y ~ gap + b + c + e", "d")),
  run("step", list("lm", "y ~ a + c + g + f + u", "d", contrasts = list(f = "contr.sum"))),
  run("step", logit, scope = "~ . + u + b:g"), run("step", trials), run("step", probit, scope = wider), run("step", counts, scope = wider, k = 3),
  run("step", normal, scope = wider, k = 3), run("step", gamma, scope = wider), run("step", negbin, scope = wider),
  run("step", list("lm", "Salary ~ .", "Hitters")),
  run("step", list("lm", "Sales ~ 1", "Carseats"), scope = everything(Carseats, "Sales"), direction = "forward"),
  run("step", list("glm", "Direction ~ Lag1 + Lag2 + Lag5 + Volume", "Smarket", family = "binomial"), scope = "~ .^2", k = 0.5),
  run("step", list("glm", "type ~ 1", "spam", family = "binomial"), scope = everything(spam, "type", 12),
      direction = "forward", trace = 0))

best <- function(formula, data, ...) {
  given <- arguments <- list(...)
  names(arguments) <- sub("_", ".", names(given))
  frame <- sets[[data]]
  if (!is.null(given$weights)) arguments$weights <- frame[[given$weights]]
  fit <- do.call(regsubsets, c(list(as.formula(formula), frame), arguments))
  s <- summary(fit); fit$call <- NULL
  text <- trimws(capture.output(print(summary(fit))), "right")
  c(list(formula = formula, data = data, arguments = given, names = colnames(s$which),
         which = I(unname(apply(s$which + 0, 1, paste, collapse = ""))), coef = as.list(coef(fit, 3)), vcov = unname(vcov(fit, 3)),
         text = text[-seq_len(grep("^Selection", text))]), s[c("rsq", "rss", "adjr2", "cp", "bic")])
}
small <- "y ~ a * f + b + c + e + g + u"
subsets <- list(
  best("Salary ~ .", "Hitters", nvmax = 19), best("Salary ~ .", "Hitters", nbest = 3, nvmax = 4),
  best("Salary ~ .", "Hitters", nvmax = 19, method = "forward"), best("Salary ~ .", "Hitters", nvmax = 12, method = "backward"),
  best("Sales ~ .", "Carseats", force_in = c("Age", "UrbanYes"), force_out = "Price"),
  best("Sales ~ .", "Carseats", force_in = "Education", method = "forward"),
  best("Sales ~ .", "Carseats", force_out = "Price", method = "backward"),
  best(small, "d", weights = "w", nbest = 2), best(small, "d", intercept = FALSE), best("y ~ gap + b + c + f", "d"),
  best(paste("capitalTotal", everything(spam, "type", 30)), "spam", nvmax = 30))

# nnet's own drop1 and add1 print other tables, so only the path is recorded.
classes <- stepAIC(fitted_model(list("multinom", "three ~ a + c + f + e", "d")), ~ . + b + g + a:f, trace = 0)$anova

versions <- sapply(c("base", "MASS", "nnet", "leaps"), function(p) format(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, d = as.list(d), tables = tables, steps = steps, multinom = as.list(classes), subsets = subsets),
                     "selection.json", digits = I(12), auto_unbox = TRUE, na = "null")
