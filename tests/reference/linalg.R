# Records R's eigen and svd in linalg.json. Run it in this folder: Rscript linalg.R
set.seed(2)
glass <- unname(as.matrix(MASS::fgl[, 1:9]))
random <- function(rows, columns) matrix(round(rnorm(rows * columns), 2), rows)
squares <- list(correlation = cor(glass), indefinite = (function(x) x + t(x))(random(5, 5)),
                real = rbind(c(1, 2, 3), c(0, -5, 4), c(0, 0, 2)), complex = random(6, 6))
decomposed <- lapply(squares, function(x) {
  found <- eigen(x)
  list(x = x, values = list(Re(found$values), Im(found$values)),
       vectors = list(Re(found$vectors), Im(found$vectors)))
})
singular <- lapply(list(tall = glass[1:30, ], wide = random(3, 7)), function(x) c(list(x = x), svd(x)))
jsonlite::write_json(
  list(versions = list(R = as.character(getRversion())), eigen = decomposed, svd = singular),
  "linalg.json", auto_unbox = TRUE, digits = NA
)
