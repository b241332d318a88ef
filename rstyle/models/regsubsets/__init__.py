"""The best subsets of a linear model's columns, as in R's leaps."""
