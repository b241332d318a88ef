"""A user's choice of model for doubleML, and its residuals in a held-out fold."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.vectors import rows_of
from rstyle.fits.per_row import WEIGHTS
from rstyle.resample.any_fit import expected, is_fit


@dataclass(frozen=True, eq=False)
class Learner:
    # The argument that it was passed as.
    name: str
    function: Callable[..., Any]
    # The function's further arguments: those that are fixed, and those with a value per row.
    fixed: dict[str, Any]
    per_row: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, name: str, function: Any, family: str, weights: np.ndarray | None
    ) -> "Learner | None":
        if function is None:
            return None
        if not callable(function):
            raise TypeError(
                f"{name} must be a model function, such as randomForest, or a function of x and "
                f"the response that returns a fit; not a {type(function).__name__}."
            )
        takes, fixed, per_row = inspect.signature(function).parameters, {}, {}
        if family != "gaussian":
            if "family" not in takes:
                raise TypeError(f'{name} takes no family, so leave out family="{family}".')
            fixed["family"] = family
        if weights is not None:
            if not (spellings := [each for each in WEIGHTS if each in takes]):
                raise TypeError(f"With obsweight, {name} must take weights= or obsweight=.")
            per_row[spellings[0]] = weights
        return cls(name, function, fixed, per_row)


def held_out_residuals(
    task: tuple[Learner, np.ndarray], x: Any, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    learner, y = task
    per_row = {name: values[train] for name, values in learner.per_row.items()}
    fit = learner.function(rows_of(x, train), y[train], **learner.fixed, **per_row)
    if not (is_fit(fit) or callable(fit)):
        raise TypeError(
            f"{learner.name} must return a fit, or a function of new x; not a {type(fit).__name__}."
        )
    new = rows_of(x, test)
    means = _means(expected(fit, new)) if is_fit(fit) else np.asarray(fit(new), dtype=float)
    if means.shape not in ((len(test),), (len(test), 1)) or not np.isfinite(means).all():
        raise ValueError(
            f"{learner.name} must predict one finite number for each of the {len(test):,} held-out "
            f"rows. It gave the shape {means.shape}, with {np.sum(~np.isfinite(means)):,} missing."
        )
    return y[test] - means.ravel()


def _means(predicted: Any) -> np.ndarray:
    """A classifier's classes are the response's values, or FALSE and TRUE for 0 and 1."""
    if not isinstance(predicted, pd.DataFrame):
        return np.asarray(predicted, dtype=float)
    values = pd.to_numeric(pd.Series(predicted.columns.astype(str)), errors="coerce").to_numpy()
    if np.isnan(values).any():
        if list(predicted.columns.astype(str).str.upper()) != ["FALSE", "TRUE"]:
            raise ValueError(
                "A classifier's classes must be the response's own values, as in factor(d)."
            )
        values = np.array([0.0, 1.0])
    return predicted.to_numpy() @ values
