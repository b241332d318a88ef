"""k nearest neighbours: R's class::knn and knn.cv, caret's knn3, and the error curve over k."""

from rstyle.models.knn.classify import knn, knn_cv
from rstyle.models.knn.curve import KnnCurve, knn_curve
from rstyle.models.knn.fit import Knn3Fit, knn3
from rstyle.models.knn.prediction import KnnPrediction

__all__ = ["Knn3Fit", "KnnCurve", "KnnPrediction", "knn", "knn3", "knn_curve", "knn_cv"]
