# Records R's model matrices, random numbers and basic functions. Run it from this folder.
invisible(Sys.setlocale("LC_COLLATE", "en_US.UTF-8"))
set.seed(20)
n <- 24
d <- data.frame(
  y = round(rnorm(n), 2), a = round(rnorm(n), 2), b = round(runif(n, 1, 5), 2), k = sample(1:9, n, TRUE),
  f = sample(rep(c("apple", "Banana", "cherry"), 8)), g = sample(rep(c("u", "v"), 12)),
  o = factor(sample(rep(c("low", "mid", "high", "top"), 6)), c("low", "mid", "high", "top"), ordered = TRUE),
  l = sample(c(TRUE, FALSE), n, TRUE), S.L = round(runif(n, 1, 2), 2), lambda = round(runif(n, 1, 2), 2),
  `x y` = round(rnorm(n), 2), check.names = FALSE
)
d$m <- replace(round(rnorm(n), 2), c(3, 17), NA)
M <- cbind(p = round(rnorm(n), 2), q = round(rnorm(n), 2))
new <- d[c(5, 1, 9), ]
new$a <- new$a + 0.125

written <- c(
  "y ~ a", "~ a + b", "y ~ 1", "y ~ .", "y ~ . - f - m", "y ~ a + b - 1", "y ~ 0 + f", "y ~ f + g - 1",
  "y ~ -1 + a + f", "y ~ 0 + a + 1", "y ~ a - (1 + b)", "y ~ a * b", "y ~ a:b", "y ~ b:a + a", "y ~ f * g",
  "y ~ f:g", "y ~ f:g - 1", "y ~ f + f:g", "y ~ f / a", "y ~ f / g / a", "y ~ (a + f) / g", "y ~ a %in% f",
  "y ~ f + g %in% f", "y ~ a %in% (f + g)", "y ~ (a + b + f)^2", "y ~ (a + b + f + l)^3", "y ~ (a + b)^2 - a:b",
  "y ~ (a + f) * (b + g)", "y ~ a * f - a", "y ~ f:l + f:a", "y ~ a:f + l - 1", "y ~ (. - m - o - f) * b",
  "y ~ k:b + . - m", "y ~ l", "y ~ l - 1", "y ~ l * a", "y ~ o", "y ~ o - 1", "y ~ o * g", "y ~ a:o",
  "y ~ I(k^2)", "y ~ I(k**2)", "y ~ I(-k^2) + I(2^-k)", "y ~ I(a*b) + I(a/b) + I(a-b)", "y ~ I(k%%2) + I(k%/%2)",
  "y ~ I(a>0 & b<=3) + I(!l) + I(a > 1 | l)", "y ~ I(k %in% c(1,2,3))", "y ~ I(k %in% 2:4)", "y ~ I(f=='apple')",
  "y ~ I(f %in% c('apple', 'cherry'))", "y ~ I(l == TRUE)", "y ~ I(o > 'mid')", "y ~ I(1e5*a) + I(.5*a) + I(0.0001*a)",
  "y ~ (a > 0)", "y ~ I(l * a)", "y ~ log(S.L) + log(lambda)", "y ~ `x y` + exp(`x y`)", "y ~ `x y`:f",
  "(f == 'apple') ~ a", "log(`S.L` + 9) ~ . - m", "y ~ y + a", "cbind(k, b) ~ . - m",
  "y ~ sqrt(b) + abs(a) + log1p(b) + log10(b) + log2(b) + log(b, 3) + log(b, base=2)",
  "y ~ sin(a) + cos(2*pi*a) + tanh(a) + atan(a) + floor(b) + ceiling(b) + round(b) + sign(a)",
  "y ~ pmax(a, 0) + pmin(a, b, 1) + ifelse(l, a, b) + ifelse(a > 0, 'up', 'down')",
  "y ~ plogis(a) + pnorm(a) + lgamma(b)", "y ~ factor(k)", "y ~ as.factor(k):l", "y ~ factor(l)",
  "y ~ factor(f, levels=c('cherry','apple','Banana'))", "y ~ factor(g, labels=c('one','two'))",
  "y ~ relevel(factor(f), ref='cherry')", "y ~ ordered(g)", "y ~ factor(o, ordered=FALSE)", "y ~ as.numeric(o)",
  "y ~ as.numeric(l)", "y ~ interaction(f, g)", "y ~ cut(b, 3)", "y ~ cut(b, c(0, 2, 4, Inf), right=FALSE)",
  "y ~ poly(a, 3)", "y ~ poly(a, 1)", "y ~ poly(a, 2, raw=TRUE)", "y ~ poly(a, degree=2) * g",
  "y ~ poly(a, b, degree=2)", "y ~ f:poly(b, 2)", "y ~ scale(a)", "y ~ scale(a, scale=FALSE) * f",
  "y ~ scale(b, center=FALSE)", "y ~ scale(m)", "y ~ m + is.na(m)", "y ~ is.na(m)", "y ~ I(a - mean(a))",
  "y ~ I(b / sd(b)) + I(b > median(b))", "y ~ a + offset(b)", "y ~ offset(log(b)) + f", "y ~ M", "y ~ M:g",
  "y ~ log(abs(M) + 1)", "y ~ cbind(a, b)", "y ~ cbind(a + 1, 2 * b)"
)

atoms <- c("a", "b", "f", "g", "o", "l", "log(b)", "poly(a, 2)")
generate <- function(depth) {
  if (depth == 0 || runif(1) < 0.15) return(sample(atoms, 1))
  operator <- sample(c("+", "+", "+", ":", "*", "/", "%in%", "^"), 1)
  if (operator == "^") return(sprintf("(%s + %s)^%d", generate(depth - 1), generate(depth - 1), sample(2:3, 1)))
  sprintf(sample(c("(%s %s %s)", "%s %s %s"), 1), generate(depth - 1), operator, generate(depth - 1))
}
generated <- unique(replicate(260, paste(
  "y ~", generate(sample(2:3, 1)), sample(c("", "", "", "- 1", "- a", "- f", "- f:g"), 1)
)))
generated <- Filter(function(text) ncol(model.matrix(as.formula(text), d)) <= 60, generated)

# A fixed combination of the rows stands for each column, which keeps the file small.
record <- function(text) {
  x <- suppressWarnings(model.matrix(as.formula(text), d))
  rows <- as.integer(rownames(x))
  list(formula = text, columns = I(colnames(x)), rows = nrow(x), digest = I(drop(sin(rows) %*% x)))
}
replayed <- function(text) {
  fit <- lm(as.formula(text), d)
  x <- model.matrix(delete.response(terms(fit)), new, xlev = fit$xlevels)
  list(formula = text, x = unname(x[, -1, drop = FALSE]))
}

draws <- function(seed, kind = "Rejection") {
  suppressWarnings(set.seed(seed, sample.kind = kind))
  list(
    seed = seed, kind = kind, few = sample(214, 5), shuffle = sample(9), uniform = runif(3, -1, 2),
    normal = rnorm(4, c(0, 10), 2), repeats = sample(6, 8, TRUE), large = sample(70000, 4),
    edge = sample(65537, 3), huge = sample(1e7, 3, TRUE), one = sample(1, 1),
    letters = sample(c("x", "y", "z"), 2), last = runif(1)
  )
}
words <- c("a b", "ab", "a_c", "A", "a", "B", "\u00e9", "e", "f", "10", "9", "_x", "a-d", "$5", "<b>", "a.a", "\u00c9a")

jsonlite::write_json(list(
  versions = R.version.string, data = as.list(d), M = M,
  matrices = lapply(c(written, generated), record),
  replays = lapply(c("y ~ poly(a, 3)", "y ~ scale(a) * f", "y ~ o + factor(k)", "y ~ poly(a, b, degree = 2)"), replayed),
  draws = list(draws(1), draws(-7), draws(2147483647), draws(3, "Rounding")),
  sorted = sort(words), scaled = unname(scale(d[c("a", "m")])[, ]), summary = unname(c(summary(d$m))),
  cuts = levels(cut(d$b * 1000, 4))
), "formulas.json", auto_unbox = TRUE, digits = I(13), na = "null")
