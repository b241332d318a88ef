"""Models of word counts: topics, inverse regression, and regression on a few directions."""
