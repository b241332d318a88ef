# Writes distributions.json. Run from this folder.
laws <- list(
  list("norm", list(mean = 1, sd = 2), c(-30, -1, 0.3, 9)),
  list("t", list(df = 4.5), c(-300, -1, 0, 2)),
  list("t", list(df = 7, ncp = 1.5), c(-1, 0.5, 4)),
  list("chisq", list(df = 3), c(0.01, 2, 200)),
  list("chisq", list(df = 3, ncp = 2), c(0.5, 4, 20)),
  list("binom", list(size = 20, prob = 0.3), c(0, 0.1 * 30, 6, 19)),
  list("beta", list(shape1 = 0.7, shape2 = 5), c(1e-6, 0.2, 0.99))
)
calls <- list()
record <- function(name, first, args) {
  value <- do.call(name, c(list(first), args))
  calls[[length(calls) + 1]] <<- list(name = name, first = first, args = args, value = value)
}
for (law in laws) for (logs in c(FALSE, TRUE)) {
  record(paste0("d", law[[1]]), law[[3]], c(law[[2]], log = logs))
  for (lower in c(TRUE, FALSE)) {
    args <- c(law[[2]], lower.tail = lower, log.p = logs)
    p <- c(0, 0.001, 0.3, 0.975, 1)
    record(paste0("p", law[[1]]), law[[3]], args)
    record(paste0("q", law[[1]]), if (logs) log(p) else p, args)
  }
}

# Far tails and ends.
record("qbinom", 10^-c(9, 12, 17, 30, 100), list(size = 1000, prob = 0.3, lower.tail = FALSE))
record("qbinom", 10^-c(9, 20, 200), list(size = 1e9, prob = 1e-9, lower.tail = FALSE))
record("qbinom", c(-1e-20, -1e-40), list(size = 1000, prob = 0.3, log.p = TRUE))
record("qbinom", c(1e-20, 0.5), list(size = 10, prob = 0, lower.tail = FALSE))
for (df in c(3, 5, 10)) for (lower in c(TRUE, FALSE)) {
  record("qt", 10^-c(20, 100, 170, 300), list(df = df, lower.tail = lower))
}
for (df in 1:3) for (logs in c(FALSE, TRUE)) {
  record("dchisq", c(0, 1, Inf), list(df = df, ncp = 4, log = logs))
}
record("dchisq", Inf, list(df = 3))
record("dt", c(-Inf, Inf), list(df = 5, ncp = 1.5))

sizes <- list(1, 10, 100, 1000, 1e6, c(0, 1, 59, 60, 61, 400, 5000))
probs <- list(0.5, 0.03, 0.8, c(0, 0.2, 0.5, 0.97, 1))
binomials <- list()
for (size in sizes) for (prob in probs) {
  set.seed(length(binomials))
  drawn <- rbinom(50000, size, prob)
  binomials[[length(binomials) + 1]] <- list(
    size = size, prob = prob, first = drawn[1:5], total = sum(as.numeric(drawn)),
    after = runif(1) * 2^32
  )
}

set.seed(3)
normal <- MASS::mvrnorm(4, c(1, 2, 3), diag(c(9, 4, 1)))
answers <- list(versions = R.version.string, calls = calls, binomials = binomials, normal = normal)
jsonlite::write_json(answers, "distributions.json", auto_unbox = TRUE, digits = NA)
