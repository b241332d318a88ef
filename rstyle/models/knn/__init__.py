"""k nearest neighbours: R's class::knn and knn.cv, caret's knn3, and the error curve over k."""
