# Records R's copies of four data sets, in brief, in datasets.json. Run it in this folder.
record <- function(frame) list(
  names = names(frame), rows = nrow(frame),
  last_row_names = tail(rownames(frame), 3), levels = lapply(Filter(is.factor, frame), levels),
  # Weighted by position, so that the order of the rows counts too.
  sums = unname(colSums(data.matrix(frame) * seq_len(nrow(frame))))
)
sets <- list(Auto = ISLR::Auto, Default = ISLR::Default, Boston = MASS::Boston, USArrests = USArrests)
versions <- list(R = R.version.string, ISLR = format(packageVersion("ISLR")), MASS = format(packageVersion("MASS")))
result <- list(versions = versions, sets = lapply(sets, record))
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA), "datasets.json")
