# What R's hist, boxplot, barplot and qqnorm compute. For a longer check, pass a number of cases.
cases <- as.integer(c(commandArgs(TRUE), 24)[1])
set.seed(1)
pdf(NULL)
draw <- function(i) {
  n <- sample(c(2:12, 25, 40), 1)
  x <- switch(i %% 4 + 1, rnorm(n), rexp(n)^3, round(runif(n), 1), rpois(n, 1))
  signif(x * 10^sample(-4:5, 1) + sample(c(0, 0, -3, 100), 1), 5)
}
samples <- c(lapply(seq_len(cases), draw), list(c(5, 5), c(0, 0), 1234, -3, 0.012, (0:10) / 10))
described <- lapply(seq_along(samples), function(i) {
  x <- samples[[i]]
  breaks <- if (length(x) > 2) list("Sturges", "Scott", "FD", 3, 20)[[i %% 5 + 1]] else "Sturges"
  right <- i %% 3 > 0
  h <- hist(x, breaks, right = right, plot = FALSE)
  range <- c(1.5, 0, 0.5)[i %% 3 + 1]
  b <- boxplot(x, range = range, plot = FALSE)
  list(x = I(x), rule = breaks, right = right, breaks = h$breaks, counts = I(h$counts),
       range = range, stats = c(b$stats), conf = c(b$conf), out = I(b$out),
       quantiles = I(qqnorm(x, plot.it = FALSE)$x))
})
carseats <- read.csv("../../data/Carseats.csv", stringsAsFactors = TRUE)
m <- matrix(1:6, 2)
bars <- list(
  plain = c(barplot(1:3)), stacked = barplot(m), beside = barplot(m, beside = TRUE),
  widths = barplot(m, c(1, 2), beside = TRUE), spaces = barplot(m, 1, c(0.1, 2), beside = TRUE),
  uneven = c(barplot(1:3, 1:3, c(1, 0, 0.5))), sideways = c(barplot(1:3, space = 0, horiz = TRUE))
)
shades <- c("navyblue", "violetred", "green", "gray", "grey50", "darkorange2", "Light Blue", "3", "10")
jsonlite::write_json(
  list(versions = list(R = as.character(getRversion())), samples = described, bars = bars,
       boxes = boxplot(Sales ~ Urban * ShelveLoc, carseats),
       uneven = unclass(hist(carseats$Price, c(0, 100, 120, 200)))[c("counts", "density", "mids")],
       colors = as.list(setNames(rgb(t(col2rgb(shades)), maxColorValue = 255), shades))),
  "graphics.json", auto_unbox = TRUE, digits = NA
)
