"""Choosing a model's terms: step, drop1, add1 and extractAIC."""
