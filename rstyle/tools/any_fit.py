"""The old place of `resample.any_fit`, until `classifier_plots` imports that."""

from rstyle.resample.any_fit import class_probabilities, column_of, is_fit, true_classes

__all__ = ["class_probabilities", "column_of", "is_fit", "true_classes"]
