# Writes pcr_validation.json: the held-out errors of the pls package's pcr.
library(pls, warn.conflicts = FALSE)
held_out <- function(rule) {
  set.seed(1)
  fit <- pcr(RI ~ Na + Mg + Al + Si + K + Ca, data = MASS::fgl[1:47, ], scale = TRUE, ncomp = 4,
             validation = rule)
  as.vector(MSEP(fit, "CV", intercept = FALSE)$val)
}
answers <- list(
  versions = list(R = as.character(getRversion()), pls = as.character(packageVersion("pls"))),
  CV = held_out("CV"), LOO = held_out("LOO")
)
jsonlite::write_json(answers, "pcr_validation.json", digits = 12, auto_unbox = TRUE)
