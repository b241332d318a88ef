"""Reading a cross-validation curve from the folds' scores."""

from typing import Any

import numpy as np


def mean_and_error(scores: np.ndarray, weights: np.ndarray | None = None) -> tuple[Any, Any]:
    """The mean of `scores` (folds × candidates) over folds, and its standard error."""
    mean = np.average(scores, axis=0, weights=weights)
    with np.errstate(invalid="ignore"):  # An infinite score has no standard error.
        spread = np.average((scores - mean) ** 2, axis=0, weights=weights)
    return mean, np.sqrt(spread / (len(scores) - 1))


def gamlr_mean_and_error(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """cv.gamlr's wider error: the sample standard deviation over √(folds − 1)."""
    mean, error = mean_and_error(scores)
    return mean, error * np.sqrt(len(scores) / (len(scores) - 1))


def best_and_simplest(mean: np.ndarray, error: np.ndarray) -> tuple[int, int]:
    """The position of the first least mean, and of the first within one standard error of it."""
    best = int(np.nanargmin(mean))
    return best, int(np.argmax(mean <= mean[best] + np.nan_to_num(error[best])))
