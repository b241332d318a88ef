"""k-means and agglomeration. Their sums are in a fixed order, because rounding settles ties."""
