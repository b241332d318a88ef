# Writes islr_unsupervised.json: the steps of ISLR's labs on principal components and clustering.
USArrests <- read.csv("../../data/USArrests.csv", row.names = 1)
pr.out <- prcomp(USArrests, scale = TRUE)
pr.var <- pr.out$sdev^2
pve <- pr.var / sum(pr.var)

set.seed(2)
x <- matrix(rnorm(50 * 2), ncol = 2)
x[1:25, 1] <- x[1:25, 1] + 3
x[1:25, 2] <- x[1:25, 2] - 4
km.two <- kmeans(x, 2, nstart = 20)
set.seed(4)
km.three <- kmeans(x, 3, nstart = 20)
set.seed(4)
km.once <- kmeans(x, 3, nstart = 1)
km.often <- kmeans(x, 3, nstart = 20)

hc.complete <- hclust(dist(x), method = "complete")
hc.average <- hclust(dist(x), method = "average")
hc.single <- hclust(dist(x), method = "single")
hc.scaled <- hclust(dist(scale(x)), method = "complete")
x <- matrix(rnorm(30 * 3), ncol = 3)
dd <- as.dist(1 - cor(t(x)))
hc.correlation <- hclust(dd, method = "complete")

result <- list(
  versions = list(R = R.version.string),
  center = pr.out$center, scale = pr.out$scale, rotation = pr.out$rotation, x = pr.out$x, pve = pve,
  two = km.two$cluster, three = unclass(km.three), once = km.once$tot.withinss, often = km.often$tot.withinss,
  complete = cutree(hc.complete, 2), average = cutree(hc.average, 2), single = cutree(hc.single, 2),
  single_four = cutree(hc.single, 4), scaled = hc.scaled$order, correlation = hc.correlation$order
)
jsonlite::write_json(result, "islr_unsupervised.json", auto_unbox = TRUE, digits = 11)
