# Saves objects in every form that R writes, each beside R's own account of it, for rfiles.py.
# Usage: Rscript rfiles.R FOLDER REFERENCE_FOLDER
suppressMessages(library(Matrix))
folder <- commandArgs(TRUE)[1]
reference <- commandArgs(TRUE)[2]
Sys.setenv(TZ = "UTC")
one <- jsonlite::unbox

text <- function(x) {
  x <- as.character(x)
  is_bytes <- Encoding(x) == "bytes"
  x[is_bytes] <- gsub("\\\\", "\\", encodeString(x[is_bytes]), fixed = TRUE)
  enc2utf8(x)
}
digits <- function(x) sprintf("%.17g", ifelse(is.na(x), NaN, as.double(x)))
labels_of <- function(x) lapply(unname(dimnames(x)), text)

cells <- function(x) {
  if (is.factor(x)) {
    coded <- is.matrix(attr(x, "contrasts"))
    return(list(type = one("factor"), levels = text(levels(x)), codes = digits(as.integer(x)),
                ordered = one(is.ordered(x)), contrasts = if (coded) digits(t(contrasts(x)))))
  }
  if (inherits(x, "POSIXt")) {
    at <- as.POSIXct(x)
    return(list(type = one("time"), values = digits(unclass(at)), clock = format(at, "%d %H:%M")))
  }
  if (inherits(x, "Date")) return(list(type = one("date"), values = digits(floor(unclass(x)))))
  if (inherits(x, "difftime")) {
    return(list(type = one("duration"), values = digits(as.numeric(x, units = "secs"))))
  }
  if (inherits(x, "integer64")) return(list(type = one("integer64"), values = bit64::as.character.integer64(x)))
  if (inherits(x, "haven_labelled_spss")) x <- haven::zap_missing(haven::zap_labels(x))
  attributes(x) <- NULL
  if (is.character(x)) return(list(type = one("text"), values = text(x)))
  if (is.complex(x)) return(list(type = one("complex"), values = digits(Re(x)), im = digits(Im(x))))
  list(type = one(typeof(x)), values = digits(x))
}

account <- function(x) {
  if (is.null(x)) return(list(form = one("null")))
  is_s4 <- typeof(x) == "S4"
  if (is_s4 && grepl("^.([gst][CRT]|di|ge)Matrix$", class(x)) || inherits(x, "simple_triplet_matrix")) {
    if (!is_s4) x <- sparseMatrix(x$i, x$j, x = x$v, dims = c(x$nrow, x$ncol), dimnames = x$dimnames)
    general <- as(as(as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
    entries <- as(drop0(general), "TsparseMatrix")
    return(list(form = one("Matrix"), dim = dim(x), labels = labels_of(x),
                i = entries@i, j = entries@j, values = digits(entries@x)))
  }
  if (is_s4 && !grepl("^...Matrix$", class(x))) {
    slots <- setdiff(names(attributes(x)), "class")
    return(list(form = one("list"), names = slots, items = lapply(slots, function(s) account(slot(x, s)))))
  }
  if (is.data.frame(x)) {
    rows <- attr(x, "row.names")
    return(list(form = one("frame"), rows = if (!identical(rows, seq_along(rows))) text(rows),
                count = one(length(rows)), names = text(names(x)), items = lapply(unname(unclass(x)), account)))
  }
  if (is.atomic(x) || inherits(x, "POSIXlt")) {
    shape <- attr(x, "dim")
    names <- if (is.list(x)) names(x) else attr(x, "names")
    return(c(list(form = one("vector"), dim = shape, names = text(names),
                  labels = lapply(unname(attr(x, "dimnames")), text)), cells(x)))
  }
  if (!typeof(x) %in% c("list", "pairlist")) return(list(form = one("placeholder")))
  x <- as.list(unclass(x))
  list(form = one("list"), names = text(attr(x, "names")), items = lapply(`attributes<-`(x, NULL), account))
}

count <- 0
record <- function(name, x, files, key = "x") {
  force(files)  # Describing a compact vector can change how it is saved.
  about <- list(name = one(name), key = one(key), files = files, account = account(x))
  count <<- count + 1
  json <- jsonlite::toJSON(about, na = "null", null = "null")
  writeLines(json, file.path(folder, paste0(count, ".json")), useBytes = TRUE)
}

has_zstd <- getRversion() >= "4.5" && nzchar(Sys.getenv("WITH_ZSTD"))
# ascii = NA keeps every digit, but fails in R 4.5.
has_exact_ascii <- getRversion() < "4.5"
connections <- list(none = function(path, mode, compression) file(path, mode), gzip = gzfile,
                    bzip2 = bzfile, xz = xzfile)
if (has_zstd) connections$zstd <- zstdfile

# save and saveRDS take turns.
save_all <- function(x, with_ascii) {
  forms <- expand.grid(version = 2:3, compression = names(connections), ascii = FALSE)
  if (with_ascii && has_exact_ascii) forms <- rbind(forms, data.frame(version = 2:3, compression = "none", ascii = NA))
  forms <- forms[order(-forms$version), ]  # Version 2 expands compact vectors for good.
  sapply(seq_len(nrow(forms)), function(k) with(forms[k, ], {
    is_workspace <- !is.na(ascii) && (k + count) %% 2 == 0
    path <- file.path(folder, paste(count, version, compression, ascii, if (is_workspace) "rda" else "rds", sep = "."))
    if (is.na(ascii)) {
      saveRDS(x, path, ascii = NA, version = version, compress = FALSE)
      return(path)
    }
    connection <- connections[[as.character(compression)]](path, "wb", compression = 1)
    on.exit(close(connection))
    if (is_workspace) save(x, file = connection, version = version)
    else saveRDS(x, connection, version = version)
    path
  }))
}
compare <- function(name, x) record(name, x, save_all(x, length(serialize(x, NULL)) < 2e4 && !inherits(x, "integer64")))

# Every data set of every package.
sets <- data(package = .packages(TRUE))$results
topics <- unique(data.frame(package = sets[, "Package"], topic = sub(".*\\((.*)\\)", "\\1", sets[, "Item"])))
for (k in seq_len(nrow(topics))) {
  held <- new.env()
  suppressMessages(data(list = topics$topic[k], package = topics$package[k], envir = held))
  for (name in ls(held)) compare(paste0("data ", topics$package[k], "::", name), held[[name]])
}

# The files that packages ship, as older versions of R wrote them, and those of the tests.
folders <- c(.libPaths(), if (requireNamespace("haven", quietly = TRUE)) reference)
shipped <- list.files(folders, "\\.(rda|rdata|rds)$", TRUE, TRUE, TRUE, TRUE)
for (path in grep("/(Meta|help)/|/Rdata\\.rds$|rfiles_(old|lossy)", shipped, value = TRUE, invert = TRUE)) {
  held <- new.env()
  if (grepl("rds$", path, ignore.case = TRUE)) held$x <- readRDS(path) else load(path, held)
  for (name in ls(held)) record(paste("shipped", path, name), held[[name]], path, name)
}

# Random objects, nested in one another.
set.seed(1)
pick <- function(options) options[[sample.int(length(options), 1)]]
gaps <- function(x) if (runif(1) < 0.5) x else replace(x, runif(length(x)) < 0.2, NA)
words <- function(n) {
  letters <- c(letters[1:4], " ", "\t", "\n", "\\", "\"", "\u00e9", "\u4e2d", "\U1F600")
  vapply(seq_len(n), function(i) paste(sample(letters, pick(0:12), TRUE), collapse = ""), "")
}
doubles <- function(n) gaps(signif(rnorm(n), pick(1:12)) * 10^sample(-20:20, n, TRUE))
times <- function(n) {
  zone <- pick(c("UTC", "UTC+2", "GMT", "EST5EDT", "Europe/Paris", "Asia/Kolkata", "Australia/Lord_Howe"))
  .POSIXct(gaps(round(runif(n, -1e9, 2e9), pick(0:3))), zone)
}
columns <- list(
  doubles, times, function(n) as.POSIXlt(times(n)), function(n) gaps(words(n)),
  function(n) gaps(sample(-5:5, n, TRUE)), function(n) gaps(runif(n) < 0.5),
  function(n) if (n) { first <- pick(-9:9); first:(first + pick(c(-1, 1)) * (n - 1)) } else integer(),
  function(n) as.character(doubles(n)), function(n) as.character(gaps(sample(1e6, n) * 100L)),
  function(n) sort(runif(n)), function(n) as.raw(sample(0:255, n, TRUE)),
  function(n) complex(real = rnorm(n), imaginary = rnorm(n)),
  function(n) iconv(sample(c("caf\u00e9", "a"), n, TRUE), "UTF-8", "latin1"),
  function(n) factor(gaps(sample(c("a", "missing", "\u00e9"), n, TRUE)), exclude = pick(list(NA, NULL)), ordered = runif(1) < 0.5),
  function(n) C(factor(sample(3, n, TRUE), 1:3), pick(list(contr.sum(3), contr.poly(3))), 2),
  function(n) .Date(gaps(sample(-7e5:2e6, n))),
  function(n) .difftime(gaps(round(rnorm(n) * 9, pick(0:2))), pick(c("secs", "mins", "hours", "days", "weeks")))
)
random_object <- function(depth = 0) {
  n <- pick(c(0, 1, 2, 9, 11, 70, 300))
  pick(list(
    function() pick(columns)(n),
    function() setNames(doubles(n), words(n)),
    function() matrix(pick(columns[c(1, 4:6)])(2 * n), n, 2, dimnames = pick(list(NULL, list(words(n), c("a", "b"))))),
    function() array(doubles(6 * n), c(n, 2, 3)),
    function() as(pick(list(identity, forceSymmetric, triu, function(m) m > 0))(rsparsematrix(9, 9, 0.3)),
                  pick(c("CsparseMatrix", "RsparseMatrix", "TsparseMatrix"))),
    function() {
      frame <- data.frame(id = seq_len(n))
      if (n) rownames(frame) <- pick(list(NULL, sample(n), make.unique(paste0("r", words(n)))))
      for (name in letters[seq_len(pick(1:8))]) frame[[name]] <- pick(columns)(n)
      if (runif(1) < 0.3) frame$M <- matrix(doubles(2 * n), n, 2)
      if (runif(1) < 0.3) frame$items <- as.list(seq_len(n))
      frame
    },
    function() pick(list(NULL, lm, y ~ x, globalenv(), new.env(), quote(a), sum, pairlist(a = 1, 2))),
    function() {
      items <- lapply(seq_len(if (depth < 3) pick(0:4) else 0), function(i) random_object(depth + 1))
      if (runif(1) < 0.5) items else setNames(items, sample(letters[1:5], length(items), TRUE))
    }
  )[c(1, 1, 1, 2:6, 6, 6, 7, 8, 8)])()
}
for (k in 1:500) compare(paste("generated", k), random_object())
compare("generated long text", sample(c(words(500), NA, strrep("x", 3e5)), 5000, TRUE))
compare("generated glm", glm(am ~ wt, binomial, mtcars))
compare("generated nls", nls(mpg ~ a + b / wt, mtcars, list(a = 1, b = 10)))
compare("generated functions", mget(ls("package:stats"), as.environment("package:stats")))
