# Records R's p.adjust, acf and lowess. Run it from this folder.
set.seed(5)
p <- c(round(runif(12)^3, 4), NA, 0.02, 0.02, 0, 1)
series <- round(c(arima.sim(list(ar = 0.6), 40)) + 3, 3)
holed <- replace(series, c(4, 5, 21), NA)
lags <- function(x, ...) c(acf(x, plot = FALSE, ...)$acf)

x <- round(runif(40, 0, 10), 3)
y <- round(sin(x) + rt(40, 2) / 3, 3)
points <- list(
  cars = list(x = cars$speed, y = cars$dist), noisy = list(x = x, y = y), tied = list(x = round(x / 4), y = y),
  one_x = list(x = rep(2, 9), y = y[1:9]), two = list(x = 1:2, y = c(3, 5)),
  mostly_zero = list(x = x, y = as.numeric(x > 9)), clumped = list(x = c(x[1:37] / 1e4, 5, 9, 10), y = y)
)
settings <- list(list(iter = 3), list(f = 0.2), list(f = 0.3, iter = 0, delta = 0), list(f = 1.5, iter = 1, delta = 2))

jsonlite::write_json(list(
  versions = R.version.string, p = p,
  adjusted = sapply(p.adjust.methods, function(m) list(p.adjust(p, m), p.adjust(p, m, n = 25)), simplify = FALSE),
  series = series, holed = holed,
  acf = list(
    correlation = lags(series), covariance = lags(series, type = "covariance"), partial = lags(series, type = "partial"),
    raw = lags(series, demean = FALSE, lag.max = 100), holed = lags(holed, na.action = na.pass),
    holed_partial = lags(holed, na.action = na.pass, type = "partial", lag.max = 5)
  ),
  printout = capture.output(acf(series, plot = FALSE))[-(1:3)],
  settings = settings,
  lowess = lapply(points, function(xy) c(xy, list(smooth = lapply(settings, function(s) do.call(lowess, c(xy, s))$y))))
), "inference_basics.json", auto_unbox = TRUE, digits = I(12), na = "null")
