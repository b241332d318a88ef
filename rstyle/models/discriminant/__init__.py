"""Linear and quadratic discriminant analysis, as in R's MASS."""
