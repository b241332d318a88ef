"""A data frame's columns as a matrix of numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.times import clock_of
from rstyle.base.vectors import as_numbers, column_values

# Fewer cells than this are copied sooner than pandas can select them.
WORTH_A_VIEW = 50_000
MATRIX_COLUMNS = "matrix_columns"


def mark_matrix_column(frame: pd.DataFrame, name: str, parts: Mapping[str, str | None]) -> None:
    """Note that some columns of `frame` are one matrix column of R's, which formulas can name.

    `parts` maps their labels, such as "M.a", to the matrix's own column names, or to None.
    """
    frame.attrs[MATRIX_COLUMNS] = frame.attrs.get(MATRIX_COLUMNS, {}) | {name: dict(parts)}


def time_columns(frame: pd.DataFrame) -> list[int]:
    """The positions of the columns of dates, times or durations."""
    possible = (place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "MmO")
    return [place for place in possible if clock_of(frame.iloc[:, place])]


def is_numeric_frame(frame: pd.DataFrame, kinds: str = "fiu") -> bool:
    """Whether every column has a plain numpy dtype of one of these `kinds`."""
    dtypes = frame.dtypes.tolist()
    if not all(issubclass(kind, np.dtype) for kind in set(map(type, dtypes))):
        return False
    return all(dtype.kind in kinds for dtype in set(dtypes))


def numeric_columns(frame: pd.DataFrame, positions: Any = None) -> np.ndarray:
    """The columns at `positions` (by default, all) as a float64 matrix, which may share memory.

    Text and factors are refused by name.
    """
    chosen = range(frame.shape[1]) if positions is None else positions
    if not len(chosen):
        return np.empty((len(frame), 0))
    if (positions is None or len(frame) * len(chosen) > WORTH_A_VIEW) and _is_block(frame, chosen):
        block = frame if positions is None else frame.iloc[:, positions]
        if is_numeric_frame(block, "fiub"):
            return block.to_numpy(dtype=float)
    columns = [column_values(frame, position) for position in chosen]
    for place, column in enumerate(columns):
        if type(column) is not np.ndarray or column.dtype.kind not in "fiub":
            columns[place] = as_numbers(f"Column {frame.columns[chosen[place]]!r}", column)
    return np.concatenate(columns, dtype=float).reshape(len(columns), len(frame)).T


def _is_block(frame: pd.DataFrame, positions: Any) -> bool:
    """Whether these columns seem to be stored together. Otherwise pandas is slow to join them."""
    first, last = (getattr(column_values(frame, positions[end]), "base", None) for end in (0, -1))
    return first is not None and first is last
