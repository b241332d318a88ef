"""Reading what users pass as data: a table of named columns, or a matrix of numbers."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import blas

from rstyle.base.errors import listing
from rstyle.base.frames import (
    MATRIX_COLUMNS,
    column_arrays,
    is_numeric_frame,
    numeric_columns,
    time_columns,
)
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_csc
from rstyle.base.times import DURATION_UNITS, noted_unit
from rstyle.base.vectors import (
    Vector,
    as_array,
    as_frame,
    as_vector,
    is_vector,
    require_same_order,
    to_pandas,
)

# Up to this many values, BLAS sums them on the calling thread, and with the least overhead for each
# of a wide frame's columns.
SHORT_SUM = 100_000
# Up to this many columns, pandas picks each alone sooner than it picks them all at once.
FEW_COLUMNS = 12


class Table(Mapping[str, Any]):
    """Columns' arrays by their names as text. A dict may also hold matrices.

    So may a frame, as the columns that `mark_matrix_column` or `groups` names.
    """

    def __init__(self, name: str, source: Any, groups: Mapping[str, Any] | None = None) -> None:
        self.name = name
        self.matrices: dict[str, Any] = {}
        self.fetched: dict[str, Any] = {}
        # The inputs whose row labels must not be in different orders.
        self.labelled = {name: source}
        if isinstance(source, Mapping):
            self.labelled = dict(source)
            require_same_order(self.labelled)
            self.matrices = {key: value for key, value in source.items() if np.ndim(value) == 2}
            source = {key: value for key, value in source.items() if key not in self.matrices}
        has_columns = source is not None and not (isinstance(source, dict) and not source)
        self.frame = as_frame(name, source) if has_columns else pd.DataFrame()
        self.rows = len(self.frame) if has_columns else None
        self.given_labels = self.frame.columns.tolist()
        labels = list(map(str, self.given_labels))
        self.positions = dict(zip(labels, range(len(labels)), strict=True))
        self.repeated = {label for at, label in enumerate(labels) if self.positions[label] != at}
        # The seconds per unit of the durations that came from R.
        self.units = {label: noted_unit(column) for label, column in self.labelled.items()}
        self.units |= self.frame.attrs.get(DURATION_UNITS, {})
        self.groups: dict[str, Mapping[str, str | None]] = {}
        for label, parts in {**self.frame.attrs.get(MATRIX_COLUMNS, {}), **(groups or {})}.items():
            if label not in self and all(part in self.positions for part in parts):
                self._join(label, parts)

    def _join(self, label: str, parts: Mapping[str, str | None]) -> None:
        block = self.frame.iloc[:, list(map(self.position, parts))]
        if all(dtype.kind in "fiub" for dtype in block.dtypes):
            names = None if None in parts.values() else list(parts.values())
            self.matrices[label] = NamedMatrix(numeric_columns(block), names)
            self.groups[label] = parts

    def dot_labels(self, formula: str) -> tuple[str, ...]:
        """What `.` stands for. A matrix replaces its columns, unless the formula names one."""
        whole = {
            part: label
            for label, parts in self.groups.items()
            if not any(part in formula for part in parts)
            for part in parts
        }
        labels = (whole.get(label, label) for label in self if label not in self.groups)
        return tuple(dict.fromkeys(labels))

    def require_same_order(self, name: str, value: Any) -> None:
        """Check another input with a value per row against the data, and against those before."""
        self.labelled = self.labelled | {name: value}
        require_same_order(self.labelled)

    def __contains__(self, label: object) -> bool:
        return label in self.positions or label in self.matrices

    def __getitem__(self, label: str) -> Any:
        if label in self.matrices:
            return self.matrices[label]
        if label not in self.fetched:
            place = self.position(label)
            is_text = type(self.given_labels[place]) is str  # Then the name is quicker.
            column = self.frame[label] if is_text else self.frame.iloc[:, place]
            self.fetched[label] = as_array(label, column)
        return self.fetched[label]

    def fetch(self, labels: Collection[str]) -> Mapping[str, Any]:
        """The arrays of these columns of the frame, which for many is quicker than one by one."""
        if len(labels) <= FEW_COLUMNS:
            return {label: self[label] for label in labels}
        places = list(map(self.position, labels))
        found = column_arrays(self.frame, places)
        self.fetched.update(zip(labels, map(found.__getitem__, places), strict=True))
        return self.fetched

    def position(self, label: str) -> int:
        if label in self.repeated:
            raise ValueError(f"{self.name} has more than one column named {label!r}. Rename them.")
        return self.positions[label]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.positions, *self.matrices])

    def __len__(self) -> int:
        return len(self.positions) + len(self.matrices)

    def row_labels(self, rows: int) -> pd.Index:
        return pd.RangeIndex(rows) if self.rows is None else self.frame.index


def as_value(name: str, value: Any) -> Vector | NamedMatrix:
    if is_vector(value) or isinstance(value, NamedMatrix):
        return value
    value = to_pandas(value)
    if isinstance(value, pd.DataFrame):
        return NamedMatrix(numeric_columns(value), value.columns)
    if sparse.issparse(value) or (isinstance(value, np.ndarray) and value.ndim == 2):
        return NamedMatrix(value)
    return as_vector(name, [value] if np.isscalar(value) else value)


def as_table_or_matrix(name: str, x: Any) -> pd.DataFrame | NamedMatrix:
    """A float64 NamedMatrix if `x` is all numbers, else a data frame. A vector is one column."""
    x = to_pandas(x)
    if isinstance(x, NamedMatrix):
        return NamedMatrix(_floats(name, x.values), x.columns, x.index)
    if sparse.issparse(x):
        return NamedMatrix(as_csc(x if x.ndim == 2 else x.reshape(-1, 1)))
    if isinstance(x, Mapping):
        x = as_frame(name, x)
    elif isinstance(x, np.ma.MaskedArray):
        x = np.ma.filled(x.astype(float), np.nan)
    if x is None or isinstance(x, str):
        raise TypeError(f"{name} must be a data frame, a matrix or a vector, not {x!r}.")
    if not isinstance(x, pd.DataFrame):
        if (dimensions := np.ndim(x)) > 2:
            raise ValueError(f"{name} must have one or two dimensions, not {dimensions}.")
        if isinstance(x, np.ndarray) and x.dtype.kind in "fiub":
            return NamedMatrix(_floats(name, x if dimensions == 2 else x.reshape(-1, 1)))
        unit, x = noted_unit(x), pd.DataFrame(x if dimensions else [x]).infer_objects()
        x.attrs = {DURATION_UNITS: {x.columns[0]: unit}} if unit else x.attrs
    if is_numeric_frame(x):
        return NamedMatrix(numeric_columns(x), x.columns, x.index)
    dtypes = x.dtypes.tolist()
    has_text = any(isinstance(dtype, pd.CategoricalDtype | pd.StringDtype) for dtype in dtypes)
    if has_text or time_columns(x):
        return x
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return NamedMatrix(as_csc(x.sparse.to_coo()), x.columns, x.index)
    vectors = (as_vector(f"Column {label!r}", column) for label, column in x.items())
    if any(isinstance(vector, pd.Categorical) for vector in vectors):
        return x
    return NamedMatrix(numeric_columns(x), x.columns, x.index)


def _floats(name: str, values: Any) -> Matrix:
    if values.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold numbers, not {values.dtype} values.")
    return as_csc(values) if sparse.issparse(values) else np.asarray(values, dtype=float)


def is_finite(values: Matrix) -> bool:
    """Never wrongly true. The values are summed, which needs no array of flags."""
    stored = values if isinstance(values, np.ndarray) else values.data
    if stored.dtype.kind in "iub" or not stored.size:
        return True
    if stored.size < SHORT_SUM:
        return math.isfinite(blas.dasum(stored.ravel("K")))
    with np.errstate(all="ignore"):
        return math.isfinite(stored.sum())


def missing_rows(name: str, values: Matrix, columns: Any) -> np.ndarray | None:
    """A mask of the rows with a NaN, or None if there are none. Infinite values are refused."""
    if is_finite(values):
        return None
    refuse_infinite(name, values, columns)
    missing = nan_rows(values)
    return missing if missing.any() else None


def refuse_infinite(name: str, values: Matrix, columns: Any) -> None:
    if not is_finite(values) and (infinite := columns_where(np.isinf, values, columns)):
        raise ValueError(
            f"{name} has infinite values, in {listing(infinite)}. "
            "Drop those rows, or change the transformation (log(x + 1) for counts)."
        )


def nan_rows(values: Matrix) -> np.ndarray:
    if not isinstance(values, sparse.csc_array):
        return np.asarray(np.isnan(values).reshape(len(values), -1).any(axis=1))
    missing = np.zeros(values.shape[0], dtype=bool)
    missing[values.indices[np.isnan(values.data)]] = True
    return missing


def columns_where(test: Any, values: Matrix, columns: Any) -> list[Any]:
    """The names of the columns in which `test` holds for some value."""
    if isinstance(values, sparse.csc_array):
        found = np.searchsorted(values.indptr, np.flatnonzero(test(values.data)), side="right") - 1
    else:
        found = np.flatnonzero(test(values).reshape(len(values), -1).any(axis=0))
    return [columns[min(position, len(columns) - 1)] for position in np.unique(found)]


def without_nans(values: Matrix) -> Matrix:
    if not isinstance(values, sparse.csc_array):
        return np.nan_to_num(values)
    return sparse.csc_array(
        (np.nan_to_num(values.data), values.indices, values.indptr), values.shape
    )
