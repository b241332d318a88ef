"""Multinomial logistic regression, as in R's nnet."""
