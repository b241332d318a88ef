"""R's boot package: replicates of any statistic, and intervals from them."""
