# Run from tests/reference: Rscript inputs.R
library(jsonlite)

olds <- c("y ~ a + b", "log(y) ~ a * b + f", "y ~ a + offset(log(n))", "y ~ a + b - 1", "y ~ 1",
  "cbind(s, n - s) ~ (a + b + f)^2", "y > 0 ~ f/a + poly(b, 2)", "y - n ~ b:a + a",
  "y ~ 0", "y ~ `a b` + I(a^2)")
changes <- c(". ~ .", "~ . + z", ". ~ . - a", ". ~ . - a:b", ". ~ . - 1", ". ~ . + 1", ". ~ z + .",
  "sqrt(.) ~ .", "w ~ .", ". ~ z", ". ~ .^2", ". ~ . * z", ". ~ z:.", ". ~ . + offset(z)",
  "./2 ~ . + b:f", "I(. - 1) ~ . + 0", ". ~ . - (a + b)",
  ". ~ . + log(z + .5)", "-. ~ .", ". ~ 1")
updates <- list()
for (old in olds) for (change in changes) {
  # R loses z here.
  if (old %in% c("y ~ 1", "y ~ 0") && change == ". ~ . * z") next
  new <- update(as.formula(old), as.formula(change))
  updates[[length(updates) + 1]] <- c(old, change, deparse1(new))
}

set.seed(1)
d <- data.frame(y = round(rnorm(12), 2), a = round(rnorm(12), 2), g = gl(4, 1, 12, letters[1:4]),
  day = as.Date("2020-01-20") + sample(30, 12))
d$time <- as.POSIXct("2020-01-25", tz = "UTC") + 3600 * sample(400, 12)
d$M <- matrix(round(rnorm(24), 2), 12, dimnames = list(NULL, c("a", "b")))
design <- function(formula, data = d) {
  x <- model.matrix(as.formula(formula), data)
  list(formula = formula, columns = colnames(x), x = unname(x[, , drop = FALSE]))
}
codings <- list("contr.sum", "contr.helmert", "contr.SAS", "contr.poly", "contr.treatment",
  contr.treatment(letters[1:4], base = 2), contr.sum(4))
contrasts <- lapply(codings, function(coding) {
  contrasts(d$g) <- coding
  list(coding = unname(coding), names = as.list(colnames(coding)),
    designs = lapply(c("~ g * a", "~ g - 1", "~ factor(g)"), design, d))
})
designs <- lapply(c("y ~ M", "y ~ . - time", "~ M:a", "~ day + time", "~ factor(day)",
  "~ I(day > \"2020-02-01\")", "~ I(day - min(day))", "~ I(day + 7 >= median(day))",
  "~ cut(a, 3, labels = FALSE)", "~ factor(ifelse(a > 0.5, NA, a > 0), exclude = NULL)"), design)

write_json(list(versions = list(R = as.character(getRversion())), updates = updates,
  data = list(y = d$y, a = d$a, g = d$g, day = as.numeric(d$day), time = as.numeric(d$time),
    M.a = d$M[, 1], M.b = d$M[, 2]), contrasts = contrasts, designs = designs),
  "inputs.json", auto_unbox = TRUE, digits = 12)
