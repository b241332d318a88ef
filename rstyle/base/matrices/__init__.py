"""NamedMatrix, and R's functions that make, join and sum matrices."""
