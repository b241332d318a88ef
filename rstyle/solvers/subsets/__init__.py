"""Fits to subsets of one set of columns, and searches among them."""
