# The data sets of the tree references. tree_data.py builds the same ones.
#
# tree_airquality.csv is R's `airquality`: New York, 1973, measured by the New York State Department
# of Conservation and the National Weather Service (Chambers et al., 1983).

shipped <- function(name) read.csv(file.path("../../data", paste0(name, ".csv")), stringsAsFactors = TRUE)
with_levels <- function(column, ...) factor(as.character(column), levels = c(...))

# Makes about one predictor value in eleven missing.
with_holes <- function(frame, response) {
  for (j in which(names(frame) != response)) frame[(seq_len(nrow(frame)) * (j + 2) + j * j) %% 23 < 2, j] <- NA
  frame
}

load_data <- function(name) {
  if (endsWith(name, "_holes")) {
    frame <- load_data(sub("_holes", "", name))
    return(with_holes(frame, names(frame)[1]))
  }
  frame <- switch(name,
    air = read.csv("tree_airquality.csv"),
    hitters = shipped("Hitters")[c("Salary", "Years", "Hits", "RBI", "Walks", "PutOuts", "CHits", "League", "Division")],
    glass = shipped("fgl")[c(10, 1:9)],
    spam = shipped("spam"),
    credit = shipped("credit"),
    shipped("Carseats")
  )
  if (name == "glass") frame$type <- with_levels(frame$type, "WinF", "WinNF", "Veh", "Con", "Tabl", "Head")
  if (name == "credit") {
    frame$history <- with_levels(frame$history, "good", "poor", "terrible")
    frame$purpose <- with_levels(frame$purpose, "newcar", "usedcar", "goods/repair", "edu", "biz")
    frame$rent <- factor(frame$rent)
  }
  if (name == "high") frame <- data.frame(High = factor(ifelse(frame$Sales > 8, "Yes", "No")), frame[-1])
  if (name == "levels") {
    frame$Education <- factor(frame$Education)
    frame$Age <- factor(frame$Age %/% 3)
    frame$ShelveLoc <- ordered(frame$ShelveLoc, levels = c("Bad", "Medium", "Good"))
  }
  frame
}

case_weights <- function(frame) 0.5 + seq_len(nrow(frame)) %% 4 * 0.75

# Every seventh row, with holes in other places than the fit's.
new_rows <- function(frame) with_holes(frame[seq(1, nrow(frame), by = 7), ], names(frame)[1])

save_reference <- function(cases, topic, package) {
  versions <- list(R = as.character(getRversion()), as.character(packageVersion(package)))
  names(versions)[2] <- package
  json <- jsonlite::toJSON(list(versions = versions, cases = cases), auto_unbox = TRUE, digits = I(12), na = "string")
  writeLines(json, paste0(topic, ".json"))
}
