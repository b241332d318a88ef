"""What the tree models ask of the shared input path."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing
from rstyle.base.factors import match_levels, used_levels
from rstyle.base.magnitudes import require_scale
from rstyle.base.memory import TooLargeError
from rstyle.base.per_class import class_table, per_class
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_factor, as_numbers, as_vector, require_same_order
from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import Classes, class_response, numeric_response
from rstyle.design.training import Training
from rstyle.fits.record import Record
from rstyle.resample.folds import Folds
from rstyle.solvers.trees.coding import code_columns
from rstyle.solvers.trees.layout import Columns

MAX_CLASSES = 2000
# A split's gain multiplies the response's square by the weights' cube, which must stay a number.
RESPONSE_LIMIT, WEIGHT_LIMIT = 1e100, 1e25


def tree_classes(
    training: Training, weights: np.ndarray | None = None
) -> tuple[np.ndarray, Classes]:
    """`class_response`, within the limit that keeps a tally per class affordable."""
    codes, classes = class_response(training, weights)
    if len(classes.present) > MAX_CLASSES:
        raise TooLargeError(
            f"The response {training.y_name} has {len(classes.present):,} classes, over the limit "
            f"of {MAX_CLASSES:,}. If they are numbers held as text, use pd.to_numeric."
        )
    return codes, classes


def tree_numbers(training: Training, family: str = "gaussian") -> np.ndarray:
    """A copy of `numeric_response`, on a scale at which splits can be compared."""
    y = np.array(numeric_response(training, family), float)
    name = f"The response {training.y_name}"
    require_scale(name, size if (size := np.abs(y).max()) > 1 else np.ptp(y), RESPONSE_LIMIT)
    return y


def tree_weights(training: Training) -> np.ndarray:
    if (given := training.weights("weights")) is None:
        return np.ones(len(training.rows))
    require_scale("weights", given.max(), WEIGHT_LIMIT)
    return given.copy()


def level_counts(blueprint: Blueprint) -> np.ndarray:
    """Each predictor's number of levels; 0 for a number or an ordered factor, which are cut."""
    n_levels = np.zeros(len(blueprint.columns), np.int64)
    for column, variable in blueprint.factors.items():
        n_levels[column] = 0 if variable.ordered else len(factor_levels(variable))
    return n_levels


def coded(x: Any, blueprint: Blueprint) -> Columns:
    """The predictors as the grower reads them."""
    return code_columns(np.asarray(x), level_counts(blueprint))


def factor_levels(variable: Any) -> pd.Index:
    return variable.levels


def decoded(blueprint: Blueprint, column: int, values: np.ndarray) -> pd.Index:
    """Some of a column's coded values as the levels, dates or numbers that they stand for."""
    name = blueprint.columns[column]
    if column in blueprint.factors:
        levels = factor_levels(blueprint.factors[column])[values]
        return pd.CategoricalIndex(levels, levels, name=name)
    clock = blueprint.clocks.get(column)
    return pd.Index(values if clock is None else clock.read(values), name=name)


def variable_positions(name: str, chosen: Any, blueprint: Blueprint) -> list[int]:
    """The argument `name`, which gives predictors by name or by position."""
    columns = blueprint.columns
    return resolve_positions(name, chosen, len(columns), columns, unit="predictor").tolist()


def positive_per_class(name: str, given: Any, classes: Classes) -> np.ndarray:
    values = per_class(name, given, classes.levels, classes.present)
    if np.any(values <= 0):
        raise ValueError(f"{name} must be positive for every class.")
    return values


def loss_matrix(given: Any, classes: Classes) -> np.ndarray:
    """The loss of predicting each class (column) for each true class (row); 0–1 by default."""
    if given is None:
        return 1 - np.eye(len(classes.present))
    loss = class_table("loss", given, classes.levels, classes.present)
    if np.any(loss < 0) or not loss.any(axis=1).all():
        raise ValueError("loss must be finite and not negative, with no row that is all zero.")
    return loss


def refuse_for_regression(**given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise ValueError(
                f"{name} is for classification, but the response is numeric. "
                "If its values are classes, write factor(...) around it."
            )


def require_fit(name: str, given: Any, kind: type, source: str) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"{name} is a {type(given).__name__}, but it must come from {source}.")


def given_folds(name: str, given: Any, weights: np.ndarray, record: Record) -> Folds:
    """From a fold label for each row of the fit."""
    require_same_order({"data": pd.DataFrame(index=record.index), name: given})
    if np.shape(given) != weights.shape:
        note = f" ({record.dropped} incomplete rows were left out)" if record.dropped else ""
        raise ValueError(
            f"{name} has {np.size(given)} values, but the fit has {len(weights)} rows{note}."
        )
    codes, labels = pd.factorize(np.asarray(given), sort=True)
    if codes.min() < 0 or len(np.unique(codes[weights > 0])) < 2:
        raise ValueError(f"{name} must put the rows in two or more folds, with no missing values.")
    return Folds(codes, len(labels))


def as_response(name: str, given: Any, classes: Classes | None) -> np.ndarray:
    """A response for new rows as floats: numbers, or the codes of the fit's classes."""
    vector = as_vector(name, given)
    if pd.isna(vector).any():
        raise ValueError(f"{name} has missing values. Leave those rows out.")
    if classes is None:
        return as_numbers(name, vector)
    found = used_levels(as_factor(name, vector))
    codes = match_levels(found.categories, classes.seen)
    if np.any(codes < 0):
        unseen = listing(found.categories[codes < 0])
        raise ValueError(f"{name} has the class {unseen}, which the fitted data did not have.")
    return codes[found.codes].astype(float)
