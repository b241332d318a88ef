# Records class::knn's answers in knn.json. Run it in this folder: Rscript knn.R
library(class)
glass <- MASS::fgl
sets <- list(glass = list(x = scale(glass[, 1:9]), cl = glass$type))
# Whole numbers, so that many distances tie. The first and last levels never occur.
set.seed(7)
grid <- matrix(sample(0:4, 900, replace = TRUE), 300)
grid_levels <- c("unused", "b", "a", "d", "c", "last")
sets$grid <- list(x = grid, cl = factor(sample(grid_levels[2:5], 300, TRUE), grid_levels))

record <- function(set, fun, seed, k, l) {
  x <- sets[[set]]$x
  cl <- sets[[set]]$cl
  set.seed(seed)
  if (fun == "knn") {
    test <- sample(nrow(x), 60)
    pred <- knn(x[-test, ], x[test, ], cl[-test], k = k, l = l, prob = TRUE)
  } else {
    pred <- knn.cv(x, cl, k = k, l = l, prob = TRUE)
  }
  list(set = set, fun = fun, seed = seed, k = k, l = l, codes = as.integer(pred) - 1,
       prob = attr(pred, "prob"), next_uniform = runif(1))
}

rules <- list(c(1, 0), c(2, 0), c(4, 0), c(5, 0), c(20, 0), c(4, 2), c(5, 3), c(6, 1), c(3, 3))
cases <- list()
for (set in names(sets)) for (fun in c("knn", "knn_cv")) for (i in seq_along(rules)) {
  cases[[length(cases) + 1]] <- record(set, fun, i, rules[[i]][1], rules[[i]][2])
}
jsonlite::write_json(
  list(versions = list(R = as.character(getRversion()), class = as.character(packageVersion("class"))),
       grid = list(x = grid, codes = as.integer(sets$grid$cl) - 1, levels = grid_levels),
       cases = cases),
  "knn.json", auto_unbox = TRUE, digits = 10, na = "null"
)
