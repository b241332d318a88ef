# Writes the small R files that the tests read, and rfiles.json. Run it in this folder: Rscript rfiles.R
suppressMessages(library(Matrix))
frame <- data.frame(
  grade = factor(c("large", NA, "small"), c("small", "large", "unused")),
  rank = factor(c("low", "high", "low"), c("low", "high"), ordered = TRUE),
  count = 1:3, gaps = c(1L, NA, 3L), real = c(0.5, NA, Inf), flag = c(TRUE, FALSE, TRUE),
  maybe = c(TRUE, NA, FALSE), text = c("Zo\u00eb", NA, "NA"),
  day = as.Date(c("2024-02-29", NA, "1969-12-31")),
  time = as.POSIXct(c("2024-07-01 12:30:00", NA, "2024-01-01 00:00:00"), tz = "Europe/Paris"),
  wait = as.difftime(c(1.5, NA, 2), units = "hours")
)
named_rows <- data.frame(a = 1:2, a = 3:4, row.names = c("x", "y"), check.names = FALSE)
some_rows <- frame[c(3, 1), "count", drop = FALSE]
no_rows <- frame[0, c("grade", "real")]
nested <- data.frame(id = 1:2)
nested$m <- cbind(u = 1:2, v = 3:4)
nested$z <- scale(c(1, 3))
dense <- matrix(c(1, 0, 2, 0, 0, 3), 2, dimnames = list(c("r1", "r2"), c("a", "b", "c")))
words <- matrix(c("a", "b", "c", NA), 2)
crossed <- table(g = c("a", "a", "b"), h = c("x", "y", "y"))
tally <- table(c("a", "a", "b"))
cube <- array(1:24, 2:4)
named <- c(one = 1, two = 2)
with_na_level <- factor(c("a", NA), c(NA, "a"), exclude = NULL)
things <- list(numbers = 1:3, inner = list("a", NULL))
repeats <- list(a = 1, a = 2)
latin <- iconv("caf\u00e9", "UTF-8", "latin1")
helper <- function(x) x + 1
model <- y ~ x
sparse <- Matrix(dense, sparse = TRUE)
square <- matrix(c(2, 0, 1, 0, 3, 0, 1, 0, 0), 3)
matrices <- list(
  triplet = as(sparse, "TsparseMatrix"), by_row = as(sparse, "RsparseMatrix"),
  general = Matrix(dense, sparse = FALSE), logical = sparse > 0, pattern = as(sparse, "nMatrix"),
  symmetric = Matrix(square, sparse = TRUE), identity = Diagonal(3), diagonal = Diagonal(x = 1:3 / 2),
  unit = diagN2U(Matrix(rbind(c(1, 5), c(0, 1)), sparse = TRUE)),
  slam = structure(list(i = c(1L, 1L, 2L), j = 1:3, v = c(1, 2, 3), nrow = 2L, ncol = 3L,
                        dimnames = list(Docs = c("r1", "r2"), Terms = c("a", "b", "c"))),
                   class = c("DocumentTermMatrix", "simple_triplet_matrix"))
)
save(list = ls(), file = "rfiles.rda", compress = "xz")
saveRDS(sparse, "rfiles.rds")
# As R before 3.5 saved it in a Latin-1 locale: nothing says what the encoding is.
saveRDS(rawToChar(as.raw(c(0x63, 0x61, 0x66, 0xe9))), "rfiles_old.rds", version = 2)

# Objects that are easy to misread. Nothing may look at the first ones before they are saved, or R
# would store their values instead of its short recipes.
rm(list = ls())
with_options <- function(value, ...) {
  old <- options(...)
  on.exit(options(old))
  value
}
sequences <- list(down = 5:1, one = 3:3, negative = -1:-3, real = as.numeric(4:2), big = 3e9:(3e9 - 2),
                  sorted = sort(c(b = 3, a = 1)), years = data.frame(year = 2020:2001))
deferred <- list(
  doubles = as.character(c(1, NA, 0.1 + 0.2, NaN, -Inf, 1e5, 1234567890123456, 1 / 3)),
  integers = as.character(c(100000L, NA)), sequence = as.character(3:1),
  fixed = with_options(as.character(1e5), scipen = 100),
  comma = with_options(as.character(1.5), OutDec = ",")
)
clock <- function(text, tz = "UTC") as.POSIXlt(text, tz = tz)
nine <- data.frame(id = 1:9)
nine$when <- clock(sprintf("2024-%02d-15 12:30:01.5", 1:9), "America/New_York")
overflowing <- clock(c("2024-01-31", NA))
overflowing$mday <- overflowing$mday + 30L
times <- list(
  nine = nine, overflowing = overflowing,
  twice = as.POSIXlt(.POSIXct(1730611800 + c(0, 3600), "America/New_York")),
  last = as.POSIXct("9999-12-31 23:59:59.5", tz = "UTC"), first_day = as.Date("0001-01-01"),
  west = .POSIXct(0, "UTC+2"), east = .POSIXct(0, "IST-5:30"),
  integer_day = structure(19782L, class = c("IDate", "Date"))
)
spss <- list(
  codes = haven::labelled_spss(c(1, 99, 2), c(refused = 99), na_values = 99),
  range = haven::labelled_spss(c(1L, 97L, 99L, NA), na_range = c(97, Inf)),
  text = haven::labelled_spss(c("a", "x"), na_values = "x"), plain = haven::labelled(c(1, 99))
)
repeated <- list(
  pattern = new("ngTMatrix", i = c(0L, 0L), j = c(0L, 0L), Dim = c(1L, 2L)),
  logical = new("lgTMatrix", i = rep(0L, 4), j = c(0L, 0L, 1L, 1L), x = c(TRUE, NA, FALSE, NA), Dim = 1:2),
  double = new("dgTMatrix", i = c(0L, 0L), j = c(0L, 0L), x = c(1, 2), Dim = c(1L, 2L))
)
two_missings <- factor(c("missing", NA, "a"), c(NA, "missing", "a"), exclude = NULL)
# Long enough to be read in bulk, with text that resembles the headers between strings.
texts <- list(
  awkward = rep(c("", NA, "\t", "123456789", "\ta\t", "Zo\u00eb \U1F600", "a b\n\"\\?"), 30),
  mixed = rep(c("Zo\u00eb", `Encoding<-`("caf\xe9 \x80", "latin1"), `Encoding<-`("\xff", "bytes")), 30)
)
set.seed(1)
study <- data.frame(y = round(rnorm(12), 2), day = as.Date("2024-01-01") + (1:12)^2)
study$time <- as.POSIXct(study$day) + 3600
study$M <- cbind(a = round(rnorm(12), 2), b = round(rnorm(12), 2))
study$N <- unname(study$M)
study$based <- study$summed <- study$named <- study$sparse <- gl(3, 4, labels = c("p", "q", "r"))
contrasts(study$based) <- contr.treatment(levels(study$based), base = 2)
contrasts(study$summed) <- contr.sum(3)
contrasts(study$named) <- "contr.helmert"
contrasts(study$sparse) <- contr.sum(3, sparse = TRUE)
for (unit in c("mins", "hours", "days", "weeks")) study[[unit]] <- .difftime(sqrt(1:12), unit)
half_named <- data.frame(id = 1)
half_named$M <- cbind(a = 1, 2, 3)
bytes <- as.raw(c(0, 255))
big <- bit64::as.integer64(c("9007199254740993", NA))
circle <- new.env()
circle$self <- circle
code <- list(compiler::cmpfun(function(x) sum(sapply(x, function(i) i + 1))), sum, asNamespace("stats"),
             expression(a), new("externalptr"), quote(name), circle)
last <- "read"
small <- setdiff(ls(), c("with_options", "clock", "nine", "overflowing"))
save(list = small, file = "rfiles_ascii.rda", ascii = NA, compress = "gzip")
save(list = small, file = "rfiles_version2.rda", version = 2, compress = "bzip2")
save(list = small, file = "rfiles_awkward.rda", compress = "gzip")
writeBin(serialize(list(1:2 + 0L, 0.5, "a"), NULL, xdr = FALSE), "rfiles_native.rds")

fit <- glm(am ~ wt, binomial, mtcars)
long_formula <- reformulate(paste0("x", 1:1500))
save(fit, long_formula, bytes, last, file = "rfiles_fit.rda", compress = "xz")

saveRDS(data.frame(
  day = .Date(c(0, Inf)), time = .POSIXct(c(0, -Inf), "UTC"), wait = .difftime(c(1, Inf), "days"),
  far = .POSIXct(c(0, 253402300799), "Asia/Tokyo"), nowhere = .POSIXct(0:1, "Middle/Earth"),
  noon = .Date(c(0, 1.5)), own = structure(gl(2, 1), contrasts = "contr.mine")
), "rfiles_lossy.rds")

formulas <- paste("y ~", c("based", "summed", "named", "M", "N", "M:based", "day", "time",
                           "mins", "hours", "days", "weeks", "I(hours > 2)", "I(hours + mins)",
                           "I(2 * weeks)"))
jsonlite::write_json(list(
  versions = list(R = R.version.string, Matrix = format(packageVersion("Matrix")),
                  haven = format(packageVersion("haven"))),
  coefficients = sapply(formulas, function(f) as.list(coef(lm(f, study))), simplify = FALSE),
  glm = as.list(coef(fit))
), "rfiles.json", auto_unbox = TRUE, digits = NA)
