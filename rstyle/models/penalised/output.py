"""Coefficients and predictions, labelled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from rstyle.base.arguments import flag
from rstyle.base.memory import TooLargeError, require_memory
from rstyle.base.named_matrix import NamedMatrix
from rstyle.base.positions import NumberedFrame
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import Blueprint, NewData
from rstyle.design.responses import Classes
from rstyle.solvers.path import Path

MAX_DENSE_COEFFICIENTS = 50_000_000


def coefficient_table(
    intercepts: np.ndarray,
    slopes: sparse.csc_array,
    rows: pd.Index,
    columns: pd.Index,
    as_sparse: bool,
) -> pd.DataFrame | NamedMatrix:
    """The intercepts above the slopes, with a column per model."""
    if flag("sparse", as_sparse):
        stacked = sparse.vstack([sparse.csc_array(intercepts[None, :]), slopes], format="csc")
        return NamedMatrix(stacked, columns, rows)
    if len(rows) * len(columns) > MAX_DENSE_COEFFICIENTS:
        raise TooLargeError(
            f"{len(rows):,} × {len(columns):,} coefficients are more than the "
            f"{MAX_DENSE_COEFFICIENTS:,} of a dense table. Call coef() with sparse=True."
        )
    kind = NumberedFrame if "seg" in columns.names else pd.DataFrame
    return kind(np.vstack([intercepts, slopes.toarray()]), rows, columns, copy=False)


def path_coefficients(
    path: Path, segments: int | np.ndarray, rows: pd.Index, labels: Any, as_sparse: bool
) -> pd.Series | pd.DataFrame | NamedMatrix:
    """For a path with one response. `labels` names each of the chosen segments."""
    if isinstance(segments, int) and not flag("sparse", as_sparse):
        values = np.append(path.intercepts[segments], path.coefficients(segments))
        return pd.Series(values, rows, name=labels[0])
    chosen = np.atleast_1d(segments)
    slopes = path.sparse_coefficients()[:, chosen]
    return coefficient_table(path.intercepts[chosen], slopes, rows, labels, as_sparse)


def replay(blueprint: Blueprint, newdata: Any, name: str = "newdata") -> NewData:
    if newdata is None:
        raise TypeError(f"predict() needs {name}: a penalised fit does not keep its rows.")
    return blueprint.replay(newdata, name)


def require_prediction_room(rows: int, columns: int) -> None:
    what = f"{rows:,} × {columns:,} predictions"
    require_memory(16 * rows * columns, what, "Predict fewer rows at a time.")


def mean_of(family: str, link: np.ndarray) -> np.ndarray:
    """The inverse link. A multinomial link has its classes on axis 1."""
    if family == "multinomial":
        return special.softmax(link, axis=1)
    if family == "binomial":
        return special.expit(link)
    return np.exp(link) if family == "poisson" else link


def vector_predictions(
    family: str, link: np.ndarray, kind: str, classes: Classes | None, new: NewData, labels: Any
) -> Any:
    """A vector for a `link` of shape (n,), and for (n, S) a table with these column `labels`."""
    if kind != "class":
        values = new.blank(mean_of(family, link) if kind == "response" else link)
        return values if link.ndim == 1 else NumberedFrame(values, new.index, labels, copy=False)
    if classes is None:
        raise ValueError(f'type="class" is for classifiers, not for the {family} family.')
    return class_predictions((link > 0).astype(np.intp), classes, new, labels)


def class_predictions(codes: np.ndarray, classes: Classes, new: NewData, labels: Any) -> Any:
    if codes.ndim == 1:
        return classes.label(codes, new.missing)
    columns = {number: classes.label(column, new.missing) for number, column in enumerate(codes.T)}
    return pd.DataFrame(columns, new.index).set_axis(labels, axis=1)


def fit_notes(
    blueprint: Blueprint, classes: Classes | None, family: str, dropped: int
) -> Iterator[Section]:
    formula = blueprint.formula and " ".join(blueprint.formula.split())
    lines = [
        f"Formula: {formula if len(formula) < 200 else formula[:200] + ' ...'}" if formula else "",
        classes.success_note() if classes is not None and family == "binomial" else "",
        dropped_note(dropped),
    ]
    yield "\n".join(filter(None, lines))
