# Records in islr_regression.json R's answers to the steps of ISLR's lab on linear regression.
# Run it in this folder.
suppressMessages({library(MASS); library(car)})
Carseats <- read.csv("../../data/Carseats.csv", stringsAsFactors = TRUE)
Auto <- na.omit(read.csv("../../data/Auto.csv", row.names = 1, stringsAsFactors = TRUE))
out <- list(versions = list(R = as.character(getRversion()), car = as.character(packageVersion("car"))))
keep <- function(name, value) out[[name]] <<- list(names = if (is.null(dim(value))) names(value) else rownames(value),
                                                   values = unname(as.matrix(value)))

lm.fit <- lm(medv ~ lstat, data = Boston)
keep("simple", coef(summary(lm.fit)))
keep("confint", confint(lm.fit))
keep("confidence", predict(lm.fit, data.frame(lstat = c(5, 10, 15)), interval = "confidence"))
keep("prediction", predict(lm.fit, data.frame(lstat = c(5, 10, 15)), interval = "prediction"))
keep("residuals", head(residuals(lm.fit)))
keep("rstudent", head(rstudent(lm.fit)))
keep("most_leverage", which.max(hatvalues(lm.fit)))

keep("two", coef(summary(lm(medv ~ lstat + age, data = Boston))))
lm.fit <- lm(medv ~ ., data = Boston)
keep("all", coef(summary(lm.fit)))
keep("fit", c(summary(lm.fit)$r.sq, summary(lm.fit)$sigma))
keep("vif", vif(lm.fit))
keep("without_age", coef(summary(lm(medv ~ . - age, data = Boston))))

keep("interaction", coef(summary(lm(medv ~ lstat * age, data = Boston))))
lm.fit2 <- lm(medv ~ lstat + I(lstat^2), data = Boston)
keep("square", coef(summary(lm.fit2)))
keep("anova", anova(lm(medv ~ lstat, data = Boston), lm.fit2))
keep("poly", coef(summary(lm(medv ~ poly(lstat, 5), data = Boston))))
keep("log", coef(summary(lm(medv ~ log(rm), data = Boston))))

keep("qualitative", coef(summary(lm(Sales ~ . + Income:Advertising + Price:Age, data = Carseats))))
keep("contrasts", contrasts(Carseats$ShelveLoc))

keep("auto", predict(lm(mpg ~ horsepower, data = Auto), data.frame(horsepower = 98), interval = "prediction"))
keep("auto_all", coef(summary(lm(mpg ~ . - name, data = Auto))))
jsonlite::write_json(out, "islr_regression.json", auto_unbox = TRUE, digits = I(12), na = "null", null = "null")
