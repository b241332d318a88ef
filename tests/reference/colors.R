# Records R's colour names as data that ships with the package. Run it in this folder.
hex <- rgb(t(col2rgb(colors())), maxColorValue = 255)
writeLines(c("name,hex", paste(colors(), hex, sep = ",")), "../../rstyle/plots/colors.csv")
