# Writes text.json: tm's counts of a few texts, and the pls package's fits to words.csv.
suppressMessages({library(tm); library(pls)})
texts <- c(
  "The food was GOOD -- very good, and well-priced at $12.50!",
  "Slow service; we waited 45 minutes (for cold soup).\nNever again.",
  "",
  "It's the chef's 2nd   restaurant:\tgood soup, good bread & the 1990s music...",
  "a an I", "The soup, the bread, the service: 10/10. E-mail food@example.com or #foodie_2",
  "good", "good food", "soup", "the service"
)
corpus <- VCorpus(VectorSource(texts))
controls <- list(
  defaults = list(tolower = TRUE),
  cased = list(tolower = FALSE),
  punctuation = list(removePunctuation = TRUE),
  numbers = list(removeNumbers = TRUE),
  stopwords = list(stopwords = c("the", "soup")),
  all = list(removePunctuation = TRUE, removeNumbers = TRUE, stopwords = c("the", "soup")),
  lengths = list(removePunctuation = TRUE, wordLengths = c(1, 4)),
  dictionary = list(removePunctuation = TRUE, dictionary = c("absent", "bread", "good"))
)
counted <- function(control) {
  x <- DocumentTermMatrix(corpus, control)
  list(control = control, terms = Terms(x), counts = unname(as.matrix(x)))
}
plain <- DocumentTermMatrix(corpus, controls$punctuation)
shares <- c(0.65, 0.7, 0.8, 0.85, 0.9, 0.95)
pairs <- function(text) vapply(NLP::ngrams(NLP::words(text), 2), paste, "", collapse = " ")

words <- read.csv("words.csv")
x <- as.matrix(words[, -(1:2)])
folds <- split(seq_len(nrow(x)), rep_len(1:4, nrow(x)))
components <- function(scale) {
  fit <- pcr(words$v1 ~ x, ncomp = 4, scale = scale, validation = "CV", segments = folds)
  list(fitted = unname(fitted(fit)[1:10, 1, ]), mse = as.vector(fit$validation$PRESS) / nrow(x))
}
result <- list(
  versions = sapply(c("tm", "pls"), function(name) format(packageVersion(name)), simplify = FALSE),
  texts = texts, counts = lapply(controls, counted),
  bigrams = counted(list(tokenize = pairs))[-1],
  sparse = lapply(shares, function(s) list(share = s, terms = I(Terms(removeSparseTerms(plain, s))))),
  pcr = components(TRUE), pcr_unscaled = components(FALSE),
  plsr = unname(fitted(plsr(words$v1 ~ x, ncomp = 6, scale = TRUE))[1:10, 1, ])
)
jsonlite::write_json(result, "text.json", auto_unbox = TRUE, digits = 12)
