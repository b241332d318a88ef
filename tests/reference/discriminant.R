# Records MASS's lda and qda in discriminant.json. Run it in this folder: Rscript discriminant.R
library(MASS)
shipped <- function(name) read.csv(sprintf("../../data/%s.csv", name), stringsAsFactors = TRUE)
sets <- list(Smarket = shipped("Smarket"), Carseats = shipped("Carseats"), fgl = fgl)
case <- function(fun, data, formula, ...) list(fun = fun, data = data, formula = formula, args = list(...))
cases <- list(
  lda_smarket = case("lda", "Smarket", "Direction ~ Lag1 + Lag2", subset = "Year < 2005"),
  lda_glass = case("lda", "fgl", "type ~ ."),
  lda_prior = case("lda", "fgl", "type ~ RI + Mg + Al", prior = c(0.1, 0.2, 0.3, 0.1, 0.2, 0.1)),
  lda_mle = case("lda", "Carseats", "ShelveLoc ~ .", method = "mle"),
  lda_one_column = case("lda", "Carseats", "ShelveLoc ~ Sales"),
  lda_collinear = case("lda", "fgl", "type ~ Mg + Al + I(Mg + Al) + Na"),
  qda_smarket = case("qda", "Smarket", "Direction ~ Lag1 + Lag2", subset = "Year < 2005"),
  qda_glass = case("qda", "fgl", "type ~ RI + Na + Mg + Al"),
  qda_prior = case("qda", "Carseats", "ShelveLoc ~ .", prior = c(0.5, 0.3, 0.2)),
  qda_mle = case("qda", "Carseats", "ShelveLoc ~ Sales + Price", method = "mle")
)
record <- function(spec) {
  args <- c(list(as.formula(spec$formula), data = sets[[spec$data]]), spec$args)
  if (!is.null(args$subset)) args$subset <- str2lang(args$subset)
  fit <- do.call(spec$fun, args)
  fit$call <- NULL
  new <- sets[[spec$data]][seq(1, 200, by = 20), ]
  pred <- predict(fit, new)
  even <- predict(fit, new, prior = rep(1, length(fit$prior)) / length(fit$prior))
  left_out <- do.call(spec$fun, c(args, CV = TRUE))
  list(prior = unname(fit$prior), counts = unname(fit$counts), means = unname(fit$means),
       scaling = unname(fit$scaling), svd = I(c(fit$svd, numeric())), ldet = fit$ldet,
       class = as.character(pred$class), posterior = unname(pred$posterior), x = unname(pred$x),
       even_posterior = unname(even$posterior), even_x = unname(even$x),
       one_dimension = if (spec$fun == "lda") unname(predict(fit, new, dimen = 1)$posterior),
       left_out = unname(left_out$posterior[seq(1, 200, by = 20), ]),
       printout = capture.output(print(fit)))
}
answers <- suppressWarnings(lapply(cases, function(spec) c(spec, list(expect = record(spec)))))
jsonlite::write_json(
  list(versions = list(R = as.character(getRversion()), MASS = as.character(packageVersion("MASS"))),
       cases = answers),
  "discriminant.json", auto_unbox = TRUE, digits = 13, na = "null", null = "null"
)
