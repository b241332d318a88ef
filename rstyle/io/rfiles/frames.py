"""A data frame from R's converted columns."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.frames import mark_matrix_column
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.times import DURATION_UNITS, noted_unit
from rstyle.io.rfiles.objects import NA_INTEGER, RObject
from rstyle.io.rfiles.stream import DamagedError, Stream

# The memory of a column in pandas, beyond its values.
COLUMN_BYTES = 2000


def row_index(frame: RObject) -> pd.Index:
    """Row names 1 … n become 0 … n − 1, and others are kept."""
    stored = frame.attributes.get("row.names")
    if stored is None:
        return pd.RangeIndex(len(frame.values[0].values) if frame.values else 0)
    names = stored.values
    if stored.kind != "character":
        if len(names) == 2 and names[0] == NA_INTEGER:  # R's short form of 1 … n is (NA, ±n).
            return pd.RangeIndex(abs(int(names[1])))
        names = names.astype(np.int64)
    is_automatic = not len(names) or np.array_equal(names, np.arange(1, len(names) + 1))
    return pd.RangeIndex(len(names)) if is_automatic else pd.Index(names)


def assembled(names: list[str], items: list[Any], index: pd.Index, stream: Stream) -> pd.DataFrame:
    """A matrix or a frame in one column is spread over several, as R prints it."""
    columns: list[tuple[str, Any]] = []
    matrices = {}
    for name, item in zip(names, items, strict=True):
        if isinstance(item, np.ndarray) and item.ndim > 2:
            item = pd.DataFrame(item.reshape(len(item), math.prod(item.shape[1:]), order="F"))
        if not isinstance(item, NamedMatrix | pd.DataFrame):
            columns.append((name, _column(item)))
            continue
        stream.reserve(item.shape[1] * (COLUMN_BYTES + len(name) + 8 * len(item)))
        parts = {}
        table = item.to_frame() if isinstance(item, NamedMatrix) else item
        for number, (own, part) in enumerate(table.items(), 1):
            suffix = number if isinstance(own, int) else own or f"V{number}"
            label = name if item.shape[1] == 1 else f"{name}.{suffix}"
            columns.append((label, part.array))
            parts[label] = None if isinstance(own, int) else str(suffix)
        if isinstance(item, NamedMatrix) and item.shape[1] > 1:
            matrices[name] = parts
    for name, column in columns:
        if len(column) != len(index):
            raise DamagedError(f"the column {name!r} does not have one value for each row")
    frame = pd.DataFrame({j: column for j, (_, column) in enumerate(columns)}, index)
    frame.columns = pd.Index([name for name, _ in columns])
    for name, parts in matrices.items():
        mark_matrix_column(frame, name, parts)
    if units := {
        n: unit for n, item in zip(names, items, strict=True) if (unit := noted_unit(item))
    }:
        frame.attrs[DURATION_UNITS] = units
    return frame


def as_cells(items: Any) -> np.ndarray:
    """An array with one item in each cell, which numpy does not look inside."""
    return np.fromiter(items, dtype=object, count=len(items))


def _column(item: Any) -> Any:
    if isinstance(item, dict | list):
        return as_cells(item.values() if isinstance(item, dict) else item)
    return item.array if isinstance(item, pd.Series) else item
