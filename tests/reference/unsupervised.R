# Writes unsupervised.json. The tests draw the same data from the same seeds.
arrests <- read.csv("../../data/USArrests.csv", row.names = 1)
draw <- function(kind, n, p) {
  set.seed(n + p)
  matrix(switch(kind,
    normal = rnorm(n * p), grid = sample(0:3, n * p, TRUE), tenths = sample(0:2, n * p, TRUE) / 10
  ), n)
}
printed <- function(x) paste(capture.output(print(x)), collapse = "\n")

components <- function(fit, new) list(
  sdev = fit$sdev, rotation = fit$rotation, scores = predict(fit, new), summary = printed(summary(fit))
)
logged <- cbind(arrests, "log(Assault)" = log(arrests$Assault))  # predict.prcomp evaluates no formula.
pca <- list(
  plain = components(prcomp(arrests), arrests[1:3, ]),
  scaled = components(prcomp(arrests, scale. = TRUE), arrests[1:3, ]),
  uncentred = components(prcomp(arrests, center = FALSE, scale. = TRUE), arrests[1:3, ]),
  given = components(prcomp(arrests, center = c(5, 100, 50, 20), scale. = c(1, 20, 5, 2)), arrests[1:3, ]),
  rank = components(prcomp(arrests, scale. = TRUE, rank. = 2), arrests[1:3, ]),
  tol = components(prcomp(arrests, scale. = TRUE, tol = 0.3), arrests[1:3, ]),
  formula = components(prcomp(~ log(Assault) + Murder + Rape, arrests, subset = UrbanPop > 50), logged[1:3, ])
)

clustering <- function(kind, n, p, k, nstart, iter_max, algorithm) {
  x <- draw(kind, n, p)
  set.seed(k)
  fit <- suppressWarnings(kmeans(x, k, iter_max, nstart, algorithm))
  list(
    kind = kind, n = n, p = p, k = k, nstart = nstart, iter_max = iter_max, algorithm = algorithm,
    checksum = sum(fit$cluster * as.numeric(1:n)^2), size = I(fit$size), centre = I(fit$centers[k, ]),
    totss = fit$totss, tot_withinss = fit$tot.withinss, iter = fit$iter,
    ifault = if (is.null(fit$ifault)) 0 else fit$ifault, next_draw = runif(1)
  )
}
cases <- rbind(
  expand.grid(
    kind = c("normal", "grid", "tenths"), n = 200, p = 4, k = c(1, 2, 5, 19), nstart = c(1, 6),
    iter_max = 10, algorithm = c("Hartigan-Wong", "Lloyd"), stringsAsFactors = FALSE
  ),
  expand.grid(
    kind = c("grid", "tenths"), n = c(12, 30), p = 2, k = 3:4, nstart = 20,
    iter_max = 10, algorithm = c("Hartigan-Wong", "Lloyd"), stringsAsFactors = FALSE
  ),
  data.frame(
    kind = "normal", n = c(500, 3000, 20000, 3000), p = c(3, 8, 10, 8), k = c(8, 40, 3, 6), nstart = 1,
    iter_max = c(1, 30, 10, 200), algorithm = c(rep("Hartigan-Wong", 3), "Lloyd")
  )
)

tree <- function(fit) list(
  merge = fit$merge, height = fit$height, order = fit$order, cuts = unname(cutree(fit, c(2, 5)))
)
methods <- c("ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid")
trees <- function(d, ...) sapply(methods, function(m) tree(hclust(d, m, ...)), simplify = FALSE)
metrics <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")
signed <- draw("grid", 7, 5) - 1

result <- list(
  versions = list(R = R.version.string),
  prcomp = pca,
  kmeans = unname(do.call(Map, c(clustering, cases))),
  dist = sapply(metrics, function(m) c(dist(signed, m, p = 3)), simplify = FALSE),
  dist_printed = c(printed(dist(arrests[1:4, ])), printed(dist(arrests[1:3, ], diag = TRUE, upper = TRUE))),
  hclust = list(
    normal = trees(dist(draw("normal", 14, 3))), grid = trees(dist(draw("grid", 24, 2))),
    tenths = trees(dist(draw("tenths", 24, 3))), members = trees(dist(draw("grid", 10, 3))^2, members = 1:10)
  ),
  cut_heights = unname(cutree(hclust(dist(draw("grid", 24, 2))), h = c(0, 1, 2.5, 9)))
)
jsonlite::write_json(result, "unsupervised.json", auto_unbox = TRUE, digits = 13)
