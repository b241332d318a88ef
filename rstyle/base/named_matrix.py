"""A dense or sparse matrix that keeps the names of its rows and columns."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.errors import listing
from rstyle.base.memory import require_memory
from rstyle.base.positions import resolve_positions
from rstyle.base.results import Result, Section, dropped_note

Matrix: TypeAlias = np.ndarray | sparse.csc_array

CORNER = (6, 8)


def as_csc(matrix: Any) -> sparse.csc_array:
    """Any scipy sparse matrix as float64 CSC, sorted and without repeats. It may share memory."""
    columns = sparse.csc_array(matrix, dtype=float)
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    return columns


def as_dense(matrix: Any, way_out: str = "Keep it sparse, or take fewer columns.") -> np.ndarray:
    """An array or a sparse matrix as an array, if that fits in memory."""
    if not sparse.issparse(matrix):
        return matrix
    rows, columns = matrix.shape
    require_memory(8 * rows * columns, f"A dense {rows:,} × {columns:,} matrix", way_out)
    return matrix.toarray()


def _elementwise(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: "NamedMatrix", other: Any) -> "NamedMatrix":
        if isinstance(other, NamedMatrix | pd.DataFrame) and not self.columns.equals(other.columns):
            raise ValueError("The two matrices must have the same columns, in the same order.")
        if isinstance(other, pd.Series) and not self.columns.equals(other.index):
            raise ValueError(
                "A Series must be labelled by the matrix's columns. "
                "For one value per row, pass series.to_numpy()[:, None]."
            )
        own = self.values
        other = other.values if isinstance(other, NamedMatrix) else other
        other = other if sparse.issparse(other) else np.asarray(other)[()]
        divides_by_us = operation is operator.truediv and reflected
        if np.ndim(other) == 0 and (divides_by_us or operation(0.0, other) != 0):
            own = as_dense(own)  # The zeros would not stay zeros.
        result = operation(other, own) if reflected else operation(own, other)
        return NamedMatrix(result, self.columns, self.index)

    return method


class NamedMatrix(Result):
    """What `model_matrix` and `sparse_model_matrix` return.

    Index it as a numpy array, by positions (from 0), masks or names. Two lists choose a block, as
    in R. One row or one column comes out as a Series.

    Args:
        values: A two-dimensional array, or a scipy sparse matrix.
        columns: The names of the columns.
        index: The labels of the rows.
        dropped: How many rows were left out for missing values, for the printout.

    Example:
        >>> from rstyle import *
        >>> x = sparse_model_matrix("type ~ .*RI", data=data("fgl"))[:, 1:]
        >>> x[:3, ["Mg", "RI:Mg"]].shape
        (3, 2)
    """

    ndim = 2
    # Makes `array @ matrix` and `frame @ matrix` come to us instead of densifying.
    __array_priority__ = 100
    __pandas_priority__ = 5000

    def __init__(
        self, values: Any, columns: Any = None, index: Any = None, dropped: int = 0
    ) -> None:
        if isinstance(values, pd.DataFrame | NamedMatrix):
            columns = values.columns if columns is None else columns
            index = values.index if index is None else index
            values = values.values
        if np.ndim(values) != 2:
            raise ValueError("values must have two dimensions.")
        self.values: Any = (
            sparse.csc_array(values) if sparse.issparse(values) else np.asarray(values)
        )
        self.shape: tuple[int, int] = self.values.shape
        self.index: pd.Index = _labels(index, self.shape[0])
        self.columns: pd.Index = _labels(columns, self.shape[1])
        self.dropped = dropped
        if (len(self.index), len(self.columns)) != self.shape:
            raise ValueError(
                f"There are {len(self.index)} row names and {len(self.columns)} column names, "
                f"for a matrix of shape {self.shape}."
            )

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.values)

    @property
    def nnz(self) -> int:
        """How many entries are not zero."""
        return int((self.values != 0).sum())

    @property
    def T(self) -> "NamedMatrix":
        return NamedMatrix(self.values.T, self.index, self.columns)

    @property
    def iloc(self) -> "NamedMatrix":
        """The matrix itself, so that code written for a data frame works."""
        return self

    def toarray(self) -> np.ndarray:
        """A dense copy, without the names."""
        return as_dense(self.values) if self.is_sparse else self.values.copy()

    def tocsc(self) -> sparse.csc_array:
        """A sparse copy, without the names."""
        return sparse.csc_array(self.values, copy=True)

    def to_frame(self) -> pd.DataFrame:
        """A dense copy, with the names."""
        return pd.DataFrame(self.toarray(), self.index, self.columns, copy=False)

    def copy(self) -> "NamedMatrix":
        return NamedMatrix(self.values.copy(), self.columns, self.index, self.dropped)

    def sum(self, axis: int | None = None, dtype: Any = None, out: None = None) -> Any:
        """The total; with axis=0 R's colSums, and with axis=1 R's rowSums."""
        totals = self.values.sum(axis=axis, dtype=dtype)
        return (
            totals if axis is None else pd.Series(totals, self.index if axis % 2 else self.columns)
        )

    def mean(self, axis: int | None = None, dtype: Any = None, out: None = None) -> Any:
        """The mean; with axis=0 R's colMeans, and with axis=1 R's rowMeans."""
        count = self.shape[0] * self.shape[1] if axis is None else self.shape[axis]
        return self.sum(axis, dtype) / count

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise ValueError("A matrix is neither true nor false. Use .sum() or .toarray().all().")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(as_dense(self.values), dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key in self.columns:
            key = (slice(None), key)
        row_key, column_key = key if isinstance(key, tuple) else (key, slice(None))
        rows = _axis(row_key, self.index, "row")
        columns = _axis(column_key, self.columns, "column")
        values = self.values if _is_all(columns) else self.values[:, columns]
        block = NamedMatrix(
            values if _is_all(rows) else values[rows, :],
            self.columns[columns],
            self.index[rows],
            self.dropped if _is_all(rows) else 0,
        )
        if np.isscalar(row_key) and np.isscalar(column_key):
            return block.toarray()[0, 0]
        if np.isscalar(column_key):
            return block.to_frame().iloc[:, 0]
        return block.to_frame().iloc[0] if np.isscalar(row_key) else block

    def __matmul__(self, other: Any) -> Any:
        labels = getattr(other, "index", None)
        right = other.values if isinstance(labels, pd.Index) else other
        right = right if sparse.issparse(right) else np.asarray(right)
        if isinstance(labels, pd.Index) and has_names(labels) and has_names(self.columns):
            if unmatched := list(labels.symmetric_difference(self.columns, sort=False)):
                raise ValueError(f"Only one side of @ has {listing(unmatched)}.")
            if not labels.equals(self.columns):
                right = right[labels.get_indexer(self.columns)]
        product = self.values @ right
        if product.ndim == 1:
            return product
        return NamedMatrix(product, getattr(other, "columns", None), self.index)

    def __rmatmul__(self, other: Any) -> Any:
        return (self.T @ (other.T if hasattr(other, "T") else np.transpose(other))).T

    def __neg__(self) -> "NamedMatrix":
        return NamedMatrix(-self.values, self.columns, self.index)

    __add__ = __radd__ = _elementwise(operator.add)
    __mul__ = __rmul__ = _elementwise(operator.mul)
    __sub__ = _elementwise(operator.sub)
    __rsub__ = _elementwise(operator.sub, reflected=True)
    __truediv__ = _elementwise(operator.truediv)
    __rtruediv__ = _elementwise(operator.truediv, reflected=True)
    __pow__ = _elementwise(operator.pow)
    __eq__ = _elementwise(operator.eq)
    __ne__ = _elementwise(operator.ne)
    __lt__ = _elementwise(operator.lt)
    __le__ = _elementwise(operator.le)
    __gt__ = _elementwise(operator.gt)
    __ge__ = _elementwise(operator.ge)

    def _sections(self) -> Iterator[Section]:
        kind = f"sparse NamedMatrix, {self.nnz:,} nonzero" if self.is_sparse else "NamedMatrix"
        corner = self[: CORNER[0], : CORNER[1]]
        shown = "" if corner.shape == self.shape else "; its top left corner:"
        yield f"{self.shape[0]:,} x {self.shape[1]:,} {kind}{shown}"
        yield corner.to_frame()
        yield dropped_note(self.dropped)


def _labels(given: Any, count: int) -> pd.Index:
    if given is None:
        return pd.RangeIndex.from_range(range(count))
    return given.view() if type(given) in (pd.Index, pd.RangeIndex) else pd.Index(given)


def has_names(labels: pd.Index) -> bool:
    """False for the 0, 1, 2, … that pandas makes up."""
    if isinstance(labels, pd.RangeIndex):
        return range(labels.start, labels.stop, labels.step) != range(len(labels))
    return labels.dtype.kind != "i" or not labels.equals(pd.RangeIndex(len(labels)))


def _axis(key: Any, labels: pd.Index, unit: str) -> slice | np.ndarray:
    if isinstance(key, slice):
        is_named = isinstance(key.start, str) or isinstance(key.stop, str)
        return labels.slice_indexer(key.start, key.stop, key.step) if is_named else key
    if np.isscalar(key) and key == -1 and unit == "column":
        raise ValueError(
            "x[:, -1] is the last column in Python. For R's x[, -1], write x[:, 1:]; "
            "for the last column, write x[:, x.columns[-1]]."
        )
    return resolve_positions("The index", key, len(labels), labels, unit=unit, from_end=True)


def _is_all(chosen: slice | np.ndarray) -> bool:
    return isinstance(chosen, slice) and chosen == slice(None)
