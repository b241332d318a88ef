# Records in islr_tree.json a pruned tree in the style of ISLR's lab. Run it in this folder.
library(tree)

Carseats <- read.csv("../../data/Carseats.csv", stringsAsFactors = TRUE)
Carseats$High <- factor(ifelse(Carseats$Sales <= 8, "No", "Yes"))
set.seed(2)
train <- sample(1:nrow(Carseats), 200)
test <- Carseats[-train, ]
fit <- tree(High ~ . - Sales, Carseats, subset = train)
set.seed(7)
cv <- cv.tree(fit, FUN = prune.misclass)
pruned <- prune.misclass(fit, best = 9)

versions <- sapply(c("base", "tree"), function(p) format(packageVersion(p)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, size = cv$size, dev = cv$dev, k = cv$k[-1],
                          yes = unname(predict(fit, test)[, "Yes"]), deviance = deviance(pruned),
                          counts = unclass(table(predict(pruned, test, type = "class"), test$High))),
                     "islr_tree.json", digits = 12, auto_unbox = TRUE)
