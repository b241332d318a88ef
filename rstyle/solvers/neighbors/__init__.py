"""Exact nearest neighbours, and their votes under R's tie rules."""
