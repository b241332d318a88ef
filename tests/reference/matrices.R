# Records what the Matrix package makes of a small table of counts, in matrices.json.
library(Matrix)
i <- c(1, 1, 2, 4, 4, 4, 1); j <- c(1, 3, 2, 1, 2, 3, 1); v <- c(2, 5, -1, 3, 7, 1, 4)
names <- list(c("ann", "bo", "cy", "di"), c("p", "q", "r"))
x <- sparseMatrix(i, j, x = v, dimnames = names)
d <- c(1, 0, 2, 5)
results <- list(
  x = x, pattern = sparseMatrix(i, j, dimnames = names), shares = x / rowSums(x), present = x > 0,
  abs = abs(x), log1p = log1p(abs(x)), exp = exp(x), rows = x * d, squares = x^2, shifted = 1 - x,
  columns = t(t(x) / colSums(x)), both = (x > 0) & (x < 5), counted = (x > 0) + (x > 2),
  together = t(x > 0) %*% (1 * (x > 0)), ratio = x / abs(x), larger = x > 2 * x,
  rounded = round(x / 3, 1), dropped = x[-3, -2], common = x[rowSums(x) > 0, colSums(x > 0) > 1],
  first = cbind(d, x), ones = cbind(one = 1, x), stacked = rbind(x, ed = c(1, 0, 2)),
  margins = cbind(s = rowSums(x), m = rowMeans(x)), totals = rbind(s = colSums(x), m = colMeans(x))
)
record <- function(m) list(rows = I(rownames(m)), columns = I(colnames(m)), values = 1 * as.matrix(m))
result <- list(
  versions = list(R = R.version.string, Matrix = format(packageVersion("Matrix"))),
  i = i, j = j, v = v, d = d, names = names, results = lapply(results, record)
)
jsonlite::write_json(result, "matrices.json", auto_unbox = TRUE, digits = NA, na = "string")
