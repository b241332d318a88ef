"""A data frame's columns as a matrix of numbers."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.times import clock_of
from rstyle.base.vectors import as_array, as_numbers

# pandas picks out one column of a frame in the time that it takes to copy about this many values.
SHORT_COLUMN = 4_000
MATRIX_COLUMNS = "matrix_columns"
MOST_NAMES_KEPT = 200


def mark_matrix_column(frame: pd.DataFrame, name: str, parts: Mapping[str, str | None]) -> None:
    """Note that some columns of `frame` are one matrix column of R's, which formulas can name.

    `parts` maps their labels, such as "M.a", to the matrix's own column names, or to None.
    """
    frame.attrs[MATRIX_COLUMNS] = frame.attrs.get(MATRIX_COLUMNS, {}) | {name: dict(parts)}


def name_index(names: list[str]) -> pd.Index:
    """`pd.Index(names)`. Making one of text takes long enough to count in a bootstrap."""
    is_short = len(names) <= MOST_NAMES_KEPT
    return _kept_index(*names).copy(deep=True) if is_short else pd.Index(names)


@lru_cache(16)
def _kept_index(*names: str) -> pd.Index:
    return pd.Index(list(names))


def time_columns(frame: pd.DataFrame) -> list[int]:
    """The positions of the columns of dates, times or durations."""
    possible = (place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "MmO")
    return [place for place in possible if clock_of(frame.iloc[:, place])]


def is_numeric_frame(frame: pd.DataFrame, kinds: str = "fiu") -> bool:
    """Whether every column has a plain numpy dtype of one of these `kinds`."""
    dtypes = frame.dtypes.tolist()
    return all(isinstance(dtype, np.dtype) and dtype.kind in kinds for dtype in dtypes)


def numeric_columns(frame: pd.DataFrame) -> np.ndarray:
    """The frame as a float64 matrix, which may share memory. Text is refused by name."""
    if is_numeric_frame(frame, "fiub"):
        return frame.to_numpy(dtype=float)
    return np.array([as_numbers(f"Column {name!r}", column) for name, column in frame.items()]).T


def take_columns(frame: pd.DataFrame, positions: Any) -> pd.DataFrame:
    """`frame.iloc[:, positions]`, which is slow on thousands of columns that are stored apart."""
    is_most = 2 * len(positions) > frame.shape[1]
    if len(frame) < SHORT_COLUMN and is_most and is_numeric_frame(frame):
        dtypes = frame.dtypes.to_numpy()
        if set(dtypes[positions]) == {np.result_type(*set(dtypes))}:  # They keep their type.
            frame = pd.DataFrame(frame.to_numpy(), frame.index, frame.columns, copy=False)
    is_run = len(positions) and np.all(np.diff(positions) == 1)  # A slice copies nothing.
    return frame.iloc[:, positions[0] : positions[-1] + 1] if is_run else frame.iloc[:, positions]


def column_arrays(frame: pd.DataFrame, positions: list[int]) -> dict[int, Any]:
    """The arrays of these columns, of which there may be thousands. Don't write to them."""
    alike = defaultdict(list)
    dtypes = frame.dtypes.tolist()
    for position in positions:
        alike[dtypes[position] if isinstance(dtypes[position], np.dtype) else None].append(position)
    arrays: dict[int, Any] = {}
    for dtype, places in alike.items():
        if dtype is not None and len(frame) < 4 * SHORT_COLUMN:
            arrays |= zip(places, take_columns(frame, places).to_numpy().T, strict=True)
        elif 2 * len(places) > frame.shape[1]:  # Walking all the columns is quicker than picking.
            columns = [column for _, column in frame.items()]
            arrays |= {place: as_array("x", columns[place]) for place in places}
        else:
            arrays |= {place: as_array("x", frame.iloc[:, place]) for place in places}
    return arrays
