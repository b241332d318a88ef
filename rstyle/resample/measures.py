"""The one table of measures of how good predictions are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rstyle.stats.families import as_family
from rstyle.stats.ranking import Ranking, area_under_curve

# As in cv.glmnet. Otherwise one sure mistake by a tree or by knn makes its deviance infinite.
LEAST_PROBABILITY = 1e-5


@dataclass(frozen=True, eq=False)
class Truth:
    """What happened in some rows, and the rules for scoring predictions of it.

    `y` has a number per row, which for "binomial" is the second class's share. For "multinomial"
    it has a column of shares per class. Shares that are all 0 or 1 are quicker as logicals.
    """

    family: str
    y: np.ndarray
    weights: np.ndarray | None = None
    # The deviance counts smaller probabilities as this.
    least_probability: float = 0.0
    # The second of two classes is predicted above this. By default, the most probable class is.
    cutoff: float | None = None

    @classmethod
    def of_classes(cls, classes: pd.Categorical, **rules: Any) -> Self:
        # Stored by class: numpy is slow along an axis as short as the classes.
        is_of_class = np.arange(len(classes.categories))[:, None] == classes.codes
        return cls("multinomial", is_of_class.T, **rules)

    def average(self, losses: np.ndarray) -> np.ndarray:
        """`losses` is rows × candidates, or rows × classes × candidates, summed over classes."""
        by_class = losses.reshape(len(losses), -1, losses.shape[-1])
        if self.weights is None:
            return np.einsum("ikt->t", by_class) / len(losses)
        return np.einsum("i,ikt->t", self.weights, by_class) / self.weights.sum()


@dataclass(frozen=True)
class Measure:
    """`scores(truth, means)` has a value for each candidate, such as each λ of a path.

    `means` is shaped like `truth.y`, with one more axis for the candidates. A measure that these
    rows do not define is NaN.
    """

    scores: Callable[[Truth, np.ndarray], np.ndarray]
    higher_is_better: bool = False

    def __call__(self, truth: Truth, mean: np.ndarray) -> float:
        """The score of one candidate, shaped like `truth.y`."""
        return float(self.scores(truth, mean[..., None])[0])


def _mse(truth: Truth, means: np.ndarray) -> np.ndarray:
    errors = means - truth.y[..., None]
    return truth.average(np.square(errors, out=errors))


def _mae(truth: Truth, means: np.ndarray) -> np.ndarray:
    errors = means - truth.y[..., None]
    return truth.average(np.abs(errors, out=errors))


def _brier(truth: Truth, means: np.ndarray) -> np.ndarray:
    """Two classes count once, as is usual, and more are summed."""
    return _mse(truth, means) / (2 if truth.y.shape[1:] == (2,) else 1)


def _deviance(truth: Truth, means: np.ndarray) -> np.ndarray:
    y, least = truth.y, truth.least_probability
    with np.errstate(divide="ignore", invalid="ignore"):
        if y.dtype == bool:  # Only the probability that was given to what happened counts.
            chances = np.einsum("ik,ikt->ti", y, means) if y.ndim == 2 else np.abs(means.T - ~y)
            np.log(np.maximum(chances, least, out=chances), out=chances)
            return 0.0 - 2 * truth.average(chances.T)
        if y.ndim == 2:
            rows, classes = np.nonzero(y)
            shares = y[rows, classes]
            weights = shares if truth.weights is None else shares * truth.weights[rows]
            surprises = np.log(shares[:, None] / np.maximum(means[rows, classes], least))
            return 2 * np.einsum("i,it", weights, surprises) / weights.sum()
        means = means.clip(least, 1 - least) if truth.family == "binomial" else means
        deviances = as_family(truth.family).unit_deviances(y[:, None], means)
    deviances[y[:, None] == means] = 0  # Where both are 0, the formula gives NaN.
    return truth.average(deviances)


def _r2(truth: Truth, means: np.ndarray) -> np.ndarray:
    """1 − deviance / the deviance of these rows' own mean."""
    if np.all(truth.y == truth.y[0]):
        return np.full(means.shape[-1], np.nan)
    null = np.broadcast_to(np.average(truth.y, axis=0, weights=truth.weights), truth.y.shape)
    return 1 - _deviance(truth, means) / _deviance(truth, null[..., None])


def _misclassification(truth: Truth, means: np.ndarray) -> np.ndarray:
    y, cutoff = truth.y, truth.cutoff
    if y.ndim == 2 and cutoff is None:
        return truth.average(1 - np.take_along_axis(y, means.argmax(axis=1), axis=1))
    y, means = (y, means) if y.ndim == 1 else (y[:, 1], means[:, 1])
    is_second = means > (0.5 if cutoff is None else cutoff)
    return truth.average(np.where(is_second, 1 - y[:, None], y[:, None]))


def _auc(truth: Truth, means: np.ndarray) -> np.ndarray:
    """With more than two classes, the mean over those that occur, each against the rest."""
    y, weights = truth.y, truth.weights
    if y.ndim == 2:
        codes = [1] if y.shape[1] == 2 else np.flatnonzero(y.any(axis=0))
        areas = [_auc(Truth("binomial", y[:, k], weights), means[:, k]) for k in codes]
        return np.mean(areas, axis=0)
    if weights is None and y.dtype == bool:
        return np.array([Ranking.of(scores, y).auc for scores in means.T])
    weights = np.ones(len(y)) if weights is None else weights
    return np.array([_weighted_auc(each, weights * y, weights * (1 - y)) for each in means.T])


def _weighted_auc(scores: np.ndarray, as_case: np.ndarray, as_control: np.ndarray) -> float:
    order = np.argsort(scores)
    cases, controls = order[as_case[order] > 0], order[as_control[order] > 0]
    return area_under_curve(scores[cases], scores[controls], (as_case[cases], as_control[controls]))


MEASURES = {
    "mse": Measure(_mse),
    "rmse": Measure(lambda truth, means: np.sqrt(_mse(truth, means))),
    "mae": Measure(_mae),
    "R2": Measure(_r2, higher_is_better=True),
    "deviance": Measure(_deviance),
    "misclassification": Measure(_misclassification),
    "auc": Measure(_auc, higher_is_better=True),
    "brier": Measure(_brier),
}
FOR_NUMBERS = ("mse", "rmse", "mae", "R2")
FOR_CLASSES = ("misclassification", "deviance", "auc", "brier")
