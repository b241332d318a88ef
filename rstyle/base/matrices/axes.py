"""The labels of a matrix's rows and columns, and how keys and vectors are matched to them."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import counted
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import has_names, require_same_order


def axis_labels(given: Any, count: int, unit: str) -> pd.Index:
    """`count` labels: those given, or 0, 1, 2, …"""
    if given is None:
        return pd.RangeIndex.from_range(range(count))
    labels = given.view() if type(given) in (pd.Index, pd.RangeIndex) else pd.Index(given)
    if len(labels) != count:
        raise ValueError(f"There are {counted(len(labels), 'name')}, for {counted(count, unit)}.")
    return labels


def chosen_positions(key: Any, labels: pd.Index, unit: str) -> slice | np.ndarray:
    """What one side of `x[rows, columns]` chooses."""
    if isinstance(key, slice):
        is_named = isinstance(key.start, str) or isinstance(key.stop, str)
        return labels.slice_indexer(key.start, key.stop, key.step) if is_named else key
    positions = np.asarray(key)
    if positions.dtype.kind in "if" and (positions < 0).any():
        x, argument = ("x[:, {}]", "columns") if unit == "column" else ("x[{}]", "index")
        raise ValueError(
            f"A negative position leaves a {unit} out in R, but counts from the end in Python. "
            f"To leave {unit}s out, write x.drop({argument}=...), or {x.format('1:')} for the "
            f"first. To count from the end, use a slice, such as {x.format('-1:')}."
        )
    if positions.dtype == bool:
        _require_order(labels, key, unit)
    return resolve_positions("The index", key, len(labels), labels, unit=unit, from_end=True)


def kept_positions(name: str, dropped: Any, labels: pd.Index, unit: str) -> slice | np.ndarray:
    """What is left when the argument `name` has been dropped."""
    if dropped is None:
        return slice(None)
    kind = np.asarray(dropped).dtype.kind
    if kind in "iu" and labels.dtype.kind in "iu" and has_names(labels):
        raise ValueError(
            f"These {unit}s are labelled by numbers, so {name}= could mean labels or positions. "
            f"Pass a mask, such as x.{name}.isin(labels); drop_rows(x, rows) takes positions."
        )
    if kind == "b":
        _require_order(labels, dropped, unit)
    return np.delete(
        np.arange(len(labels)), resolve_positions(name, dropped, len(labels), labels, unit=unit)
    )


def _require_order(labels: pd.Index, other: Any, unit: str) -> None:
    if isinstance(other, pd.Series):
        require_same_order({"x" if unit == "row" else "x.T": labels.to_series(), "v": other})


def is_per_row(vector: Any, index: pd.Index, columns: pd.Index) -> bool:
    """Whether a vector has a value for each row, rather than for each column."""
    shape = len(index), len(columns)
    per_row, per_column = (np.shape(vector)[0] == size for size in shape)
    if not (per_row or per_column):
        raise ValueError(
            f"{len(vector)} values fit neither the rows nor the columns of the shape {shape}."
        )
    labels = vector.index if isinstance(vector, pd.Series) else None
    if per_row and per_column and labels is not None:
        per_row, per_column = labels.equals(index), labels.equals(columns)
    if per_row == per_column:
        raise ValueError(
            "The matrix is square, and no labels tell whether the vector v is for its rows or its "
            "columns. Write np.c_[v] for a value per row, as in R, or [v] for a value per column."
        )
    if per_row:
        _require_order(index, vector, "row")
    elif labels is not None and has_names(labels) and not labels.equals(columns):
        raise ValueError("A Series with a value per column needs the columns' names, in order.")
    return per_row
