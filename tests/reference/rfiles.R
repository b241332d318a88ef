# Writes the small R files that the tests read. Run it in this folder: Rscript rfiles.R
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
