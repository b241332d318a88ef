"""Coefficients and predictions, labelled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import flag
from rstyle.base.memory import TooLargeError, require_memory
from rstyle.base.named_matrix import NamedMatrix, as_dense
from rstyle.base.positions import NumberedFrame
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import Blueprint, NewData
from rstyle.design.responses import Classes
from rstyle.solvers.path import Path

MAX_DENSE_COEFFICIENTS = 50_000_000


def coefficient_table(
    intercepts: np.ndarray,
    slopes: np.ndarray | sparse.csc_array,
    used: np.ndarray,
    rows: pd.Index,
    columns: pd.Index,
    as_sparse: bool,
) -> pd.DataFrame | NamedMatrix:
    """A column per model: its intercept, above its `slopes` for the `used` columns of x."""
    shape = len(rows), len(columns)
    if flag("sparse", as_sparse):
        parts = [sparse.csc_array(intercepts[None, :]), sparse.csc_array(slopes)]
        stacked = sparse.vstack(parts, format="csc")
        entries = stacked.data, np.append(0, used + 1)[stacked.indices], stacked.indptr
        return NamedMatrix(sparse.csc_array(entries, shape), columns, rows)
    if shape[0] * shape[1] > MAX_DENSE_COEFFICIENTS:
        raise TooLargeError(
            f"{len(rows):,} × {len(columns):,} coefficients are more than the "
            f"{MAX_DENSE_COEFFICIENTS:,} of a dense table. Call coef() with sparse=True."
        )
    table = np.zeros(shape)
    table[0], table[used + 1] = intercepts, as_dense(slopes)
    kind = NumberedFrame if "seg" in columns.names else pd.DataFrame
    return kind(table, rows, columns, copy=False)


def path_coefficients(
    path: Path, segments: int | np.ndarray, rows: pd.Index, labels: Any, as_sparse: bool
) -> pd.Series | pd.DataFrame | NamedMatrix:
    """`labels` names each chosen segment, or for a multinomial path each class's segments."""
    if isinstance(segments, int) and path.values.ndim == 2 and not flag("sparse", as_sparse):
        values = np.append(path.intercepts[segments], path.coefficients(segments))
        return pd.Series(values, rows, name=labels[0], copy=False)
    chosen = np.atleast_1d(segments)
    slopes = np.moveaxis(path.values[chosen], 0, -1).reshape(len(path.columns), len(labels))
    intercepts = path.intercepts[chosen].T.ravel()
    return coefficient_table(intercepts, slopes, path.columns, rows, labels, as_sparse)


def replay(blueprint: Blueprint, newdata: Any, name: str = "newdata") -> NewData:
    if newdata is None:
        raise TypeError(f"predict() needs {name}: a penalised fit does not keep its rows.")
    return blueprint.replay(newdata, name)


def require_prediction_room(rows: int, columns: int) -> None:
    what = f"{rows:,} × {columns:,} predictions"
    require_memory(8 * rows * columns, what, "Predict fewer rows at a time.")


def add_offset(link: np.ndarray, offset: np.ndarray | None) -> None:
    """In place. `link` may have a last axis for segments, which `offset` lacks."""
    if offset is not None and offset.any():
        np.add(link.T, offset.T, out=link.T)


def mean_in_place(family: str, link: np.ndarray) -> np.ndarray:
    """The inverse link, written over `link`. A multinomial link has its classes on axis 1."""
    if family == "multinomial":
        link -= link.max(axis=1, keepdims=True)
        np.exp(link, out=link)
        link /= link.sum(axis=1, keepdims=True)
    elif family == "binomial":  # numpy's exp is vectorised, and scipy's expit is not.
        with np.errstate(over="ignore"):
            np.exp(np.negative(link, out=link), out=link)
        link += 1
        np.reciprocal(link, out=link)
    elif family == "poisson":
        np.exp(link, out=link)
    return link


def vector_predictions(
    family: str, link: np.ndarray, kind: str, classes: Classes | None, new: NewData, labels: Any
) -> Any:
    """A vector for a `link` of shape (n,), and for (n, S) a table with these column `labels`."""
    if kind != "class":
        values = new.blank(mean_in_place(family, link) if kind == "response" else link)
        return values if link.ndim == 1 else NumberedFrame(values, new.index, labels, copy=False)
    if classes is None:
        raise ValueError(f'type="class" is for classifiers, not for the {family} family.')
    return class_predictions((link > 0).view(np.int8), classes, new, labels)


def class_predictions(codes: np.ndarray, classes: Classes, new: NewData, labels: Any) -> Any:
    if codes.ndim == 1:
        return classes.label(codes, new.missing)
    columns = {number: classes.label(column, new.missing) for number, column in enumerate(codes.T)}
    return pd.DataFrame(columns, new.index, copy=False).set_axis(labels, axis=1)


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
