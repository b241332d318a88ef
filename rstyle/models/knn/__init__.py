"""k nearest neighbours: R's class::knn and knn.cv, and the error curve over k."""

from rstyle.models.knn.classify import knn, knn_cv
from rstyle.models.knn.curve import KnnCurve, knn_curve
from rstyle.models.knn.prediction import KnnPrediction

__all__ = ["KnnCurve", "KnnPrediction", "knn", "knn_curve", "knn_cv"]
