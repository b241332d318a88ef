"""One tree grower, and the pruning, bagging and boosting that are built on it."""
