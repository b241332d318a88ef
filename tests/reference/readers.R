# Records what R's readers make of small texts, in readers.json.
# Run it in this folder, in an English locale: LANG=en_US.utf8 Rscript readers.R
written <- function(writer, ...) paste(capture.output(writer(...)), collapse = "\n")
cars <- head(mtcars[1:3], 3)
plain <- data.frame(a = c(1.5, NA), b = c("x y", NA))
cases <- list(
  missing = list("read.csv", "n,t,l,e\n1,None,TRUE,\n,,,\"\"x\nNA,NA,NA,y\n2.5,null,F,N/A"),
  names = list("read.csv", "a b,1st,,a.b,a.b,if,_x,.2,TRUE,r\u00e9el,% up, pad \n1,2,3,4,5,6,7,8,9,10,11,12"),
  unchecked = list("read.csv", "a b,1st\n1,2", check.names = FALSE),
  numbers = list("read.csv", "a,b,c,d\n1e3,007,Inf, 4\n-.5,+2,NaN,5 \n0.1234567890123456,3,-Inf,"),
  logicals = list("read.csv", "a,b,c\nT,TRUE,yes\nF,F,no"),
  quotes = list("read.csv", "a,b\n\"x, \"\"y\"\"\",\"1\"\n\"two\nlines\",\"2\"\nO'Neil #1,3"),
  factors = list("read.csv", "g,n\ncherry,1\nBanana,2\napple,3\nNA,4", stringsAsFactors = TRUE),
  as_is = list("read.csv", "a,b,c\nx,y,1", as.is = "b"),
  as_is_false = list("read.csv", "a,b,c\nx,TRUE,1", as.is = FALSE),
  as_is_true = list("read.csv", "a,b\nx,1", as.is = TRUE, stringsAsFactors = TRUE),
  na_strings = list("read.csv", "a,b\n?,NA\n1,\n-99,?", na.strings = c("?", "", "-99")),
  classes = list("read.csv", "zip,g,x,skip\n01,2,1,a\n02,10,2,b",
                 colClasses = c("character", "factor", "numeric", "NULL")),
  short = list("read.csv", "a,b,c\n1,x,2\n3\n4,y,5"),
  window = list("read.csv", "title\n\na,b\n1,2\n\n3,4\nthe end", skip = 2, nrows = 2),
  stripped = list("read.csv", "a, b\n1, x \n2, y", strip.white = TRUE),
  no_header = list("read.csv", "1,a\n2,b", header = FALSE),
  renamed = list("read.csv", "a,b\n1,2", col.names = c("x 1", "y")),
  one_column = list("read.csv", "city\nNew York\nLos Angeles"),
  header_only = list("read.csv", "a,b"),
  write_csv = list("read.csv", written(write.csv, plain)),
  write_one_column = list("read.csv", written(write.csv, plain["b"])),
  row_names = list("read.csv", written(write.csv, cars), row.names = "X"),
  csv2 = list("read.csv2", written(write.csv2, plain, row.names = FALSE)),
  write_table = list("read.table", written(write.table, cars)),
  write_table_plain = list("read.table", written(write.table, plain)),
  spaces = list("read.table", "# note\n  a \t b # names\n1   x\n\n 2\t\"y # z\"  ", header = TRUE),
  tabs = list("read.table", "a\tb c\n1\tx y\n\tz", header = TRUE, sep = "\t"),
  single_quotes = list("read.table", "a 'x y'\nb 'z w'"),
  filled = list("read.table", "1 2 3\n4 5", fill = TRUE)
)
record <- function(case) {
  frame <- do.call(case[[1]], c(list(text = case[[2]]), case[-(1:2)]))
  list(
    reader = case[[1]], text = case[[2]], arguments = case[-(1:2)], names = I(names(frame)),
    row_names = I(rownames(frame)), classes = I(unname(sapply(frame, class))),
    levels = unname(lapply(frame, function(column) I(as.character(levels(column))))),
    columns = unname(lapply(frame, function(column) {
      I(ifelse(is.na(column), NA, if (is.double(column)) sprintf("%.17g", column) else as.character(column)))
    }))
  )
}
result <- list(versions = list(R = R.version.string), cases = lapply(cases, record))
jsonlite::write_json(result, "readers.json", auto_unbox = TRUE, na = "null")
