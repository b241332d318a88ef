"""What happened in the rows that a fit is explained on, and how its predictions score there."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.per_class import match_classes
from rstyle.base.vectors import as_factor, as_numbers, has_names
from rstyle.design.blueprint import NewData
from rstyle.design.row_arguments import finite_numbers, per_row_value
from rstyle.fits.fit import Fit
from rstyle.resample.measures import FOR_NUMBERS, LEAST_PROBABILITY, MEASURES, Truth
from rstyle.resample.refits import as_amounts


def row_weights(name: str, given: Any, new: NewData) -> np.ndarray:
    """A weight for each row, which is 0 where the fit cannot predict it."""
    value = per_row_value(name, 1 if given is None else given, len(new.index), new.table)
    assert value is not None
    if np.any((weights := finite_numbers(name, value)) < 0):
        raise ValueError(f"{name} must have no negative values.")
    return np.where(new.missing, 0.0, weights)


@dataclass(frozen=True, eq=False)
class Scorer:
    """`truth` covers the `rows` that have a response, a prediction and a positive weight."""

    measure: str
    truth: Truth
    rows: np.ndarray

    @classmethod
    def of(cls, fit: Fit, response: Any, weights: np.ndarray, measure: str | None) -> Self:
        if fit.classes is None:
            measure = choice("measure", measure or "mse", (*FOR_NUMBERS, "deviance"))
            y, trials = _amounts(response)
            family = getattr(fit, "family", "gaussian")
        else:
            measure = choice("measure", measure or "deviance", MEASURES)
            y, trials = _shares(response, fit.classes.seen)
            family, y = ("binomial", y[:, 1]) if y.shape[1] == 2 else ("multinomial", y)
        weights = weights * trials
        rows = np.flatnonzero((weights > 0) & ~np.isnan(y).reshape(len(y), -1).any(axis=1))
        if len(rows) < 2:
            raise ValueError("data needs two or more complete rows with a positive weight.")
        least = 0.0 if fit.classes is None else LEAST_PROBABILITY
        return cls(measure, Truth(family, y[rows], weights[rows], least), rows)

    def __call__(self, predicted: np.ndarray) -> float:
        y = self.truth.y
        if y.ndim == 2:  # Classes that the fit never saw have no probability.
            predicted = np.pad(predicted, [(0, 0), (0, y.shape[1] - predicted.shape[1])])
        elif predicted.ndim == 2:
            predicted = predicted[:, 1]
        return MEASURES[self.measure](self.truth, predicted)


def _amounts(response: Any) -> tuple[np.ndarray, Any]:
    """Numbers, and the trials behind them if they are shares of successes."""
    if not isinstance(response, NamedMatrix):
        return as_numbers("The response", response), 1
    return as_amounts(response), response.toarray().sum(axis=1) if response.shape[1] > 1 else 1


def _shares(response: Any, seen: pd.Index) -> tuple[np.ndarray, Any]:
    """Rows × classes, with the fit's classes first, and the trials behind each row."""
    if isinstance(response, NamedMatrix):
        by_position = not has_names(response.columns) and response.shape[1] == len(seen)
        places = np.arange(len(seen)) if by_position else match_classes(seen, response.columns)
        if places.min() >= 0:
            counts = response.toarray()[:, places].astype(float)
            trials = counts.sum(axis=1)
            return counts / np.where(trials > 0, trials, 1)[:, None], trials
    if isinstance(response, NamedMatrix | np.ndarray) and seen.tolist() == [0, 1]:
        share, trials = _amounts(response)
        if not np.any((share < 0) | (share > 1)):
            return np.column_stack([1 - share, share]), trials
    classes = as_factor("The response", response).remove_unused_categories()
    places = match_classes(classes.categories, seen)
    if len(places) and places.max() < 0:
        raise ValueError(
            f"The response has the classes {listing(classes.categories)}, but the fit has "
            f"{listing(seen)}."
        )
    unseen = np.count_nonzero(places < 0)
    places[places < 0] = len(seen) + np.arange(unseen)
    width = len(seen) + unseen
    codes = np.append(places, -1)[classes.codes]
    return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(width)), 1
