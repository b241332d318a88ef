"""Arguments that have a value per column of x, and the input that every path starts from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import warn
from rstyle.base.magnitudes import require_scale
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_numbers, has_names
from rstyle.design.responses import Classes, binary_response, numeric_response
from rstyle.design.training import Training
from rstyle.solvers.path import Path
from rstyle.solvers.path.result import FAMILIES
from rstyle.stats.families import family_name

# A squared error's variance over folds has the fourth power of this, which must still be a number.
GREATEST_SIZE = 1e60
# The solver puts a floor under a row's curvature, which for counts is their mean.
COUNT_SIZES = GREATEST_SIZE, 1e-20


def path_family(given: Any, *, multinomial: bool = False) -> str:
    """The name of one of the solver's families, given in any of R's ways."""
    return family_name(given, [name for name in FAMILIES if multinomial or name != "multinomial"])


def per_column(
    name: str,
    given: Any,
    columns: pd.Index,
    default: float,
    low: float = 0,
    high: float = np.inf,
) -> np.ndarray:
    """A number for all columns, one for each, or a dict or Series of some of them by name."""
    values = np.full(len(columns), float(default))
    if isinstance(given, Mapping) or (isinstance(given, pd.Series) and has_names(given.index)):
        named = pd.Series(given)
        chosen = resolve_positions(name, named.index, len(columns), columns, unit="column")
        values[chosen] = as_numbers(name, named)
    elif given is not None:
        numbers = as_numbers(name, [given] if np.ndim(given) == 0 else given)
        if np.ndim(given) and len(numbers) != len(columns):
            raise ValueError(f"{name} has {len(numbers)} values, for {len(columns)} columns.")
        values[:] = numbers
    if not np.all((values >= low) & (values <= high)):
        raise ValueError(f"Every value of {name} must be between {low:g} and {high:g}.")
    return values


def vector_response(
    training: Training, family: str, weights: np.ndarray | None
) -> tuple[np.ndarray, Classes | None]:
    if family == "binomial":
        return binary_response(training, weights, proportions=True)
    y = numeric_response(training, family)
    counted = y if weights is None else y[weights > 0]
    name = f"The response {training.y_name}"
    require_scale(name, np.abs(y).max(), GREATEST_SIZE)
    if family == "poisson":
        require_scale(name, counted.max(), *COUNT_SIZES)
        if weights is not None:
            require_scale("The largest weighted count", (weights * y).max(), *COUNT_SIZES)
    else:
        require_scale(f"The range of {training.y_name}", np.ptp(counted), GREATEST_SIZE)
    return y, None


def row_weights(training: Training, name: str) -> np.ndarray | None:
    if (weights := training.weights(name)) is not None:
        require_scale(name, weights.max(), GREATEST_SIZE)
    return weights


def count_matrix(name: str, counts: Any, labels: pd.Index) -> Any:
    """`counts`, an array or a sparse matrix, if it has no negative entry."""
    if counts.size and counts.min() < 0:
        column = labels[np.flatnonzero((counts < 0).sum(axis=0))[0]]
        raise ValueError(f"{name} must be counts, but column {column!r} has a negative value.")
    return counts


def classes_for_folds(
    family: str, y: np.ndarray, classes: Classes | None, weights: np.ndarray | None
) -> pd.Categorical | None:
    """What every training set must contain, row by row, for its fit to be finite."""
    if family == "gaussian":
        return None
    unweighted = np.zeros(len(y), dtype=bool) if weights is None else weights == 0
    if classes is None:
        return pd.Categorical.from_codes(np.where((y > 0) & ~unweighted, 0, -1), ["nonzero count"])
    present = (y if y.ndim == 2 else np.column_stack([1 - y, y])) > 0
    if np.all(present.sum(axis=1) <= 1):
        return classes.label(present.argmax(axis=1), unweighted | ~present.any(axis=1))
    # A row with several classes stands for the rarest of them.
    rarest = np.where(present, present.sum(axis=0), np.inf).argmin(axis=1)
    is_rare = present.sum(axis=0)[rarest] == np.bincount(rarest, minlength=present.shape[1])[rarest]
    return classes.label(rarest, unweighted | ~is_rare)


def require_fold_weights(codes: np.ndarray, weights: np.ndarray | None) -> None:
    if weights is not None and not (totals := np.bincount(codes, weights)).all():
        raise ValueError(
            f"Every row of fold {np.argmin(totals) + 1} has weight 0, so it cannot be scored. "
            "Leave those rows out with subset=, or use fewer folds."
        )


def warn_of_trouble(path: Path, is_fold: bool = False) -> None:
    if path.separated:
        if not is_fold:
            warn(
                "The predictors separate the response perfectly, so only the penalty limits the "
                "coefficients. Fitted values at the end of the path are near their bounds."
            )
    elif not path.converged.all():
        first = int(np.argmin(path.converged)) + 1
        warn(f"The fit did not converge at segment {first}. Raise maxit, or shorten the path.")
