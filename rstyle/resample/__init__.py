"""Folds, running them, and scoring what they held out."""
