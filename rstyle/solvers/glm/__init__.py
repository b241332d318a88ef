"""Unpenalised generalised linear models: conditioned here, and finished by statsmodels."""
