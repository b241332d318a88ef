"""Unpenalised generalised linear models."""
