"""A dense or sparse matrix that keeps the names of its rows and columns."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.errors import listing
from rstyle.base.matrices.axes import axis_labels, chosen_positions, is_per_row, kept_positions
from rstyle.base.matrices.elementwise import elementwise, widened
from rstyle.base.matrices.storage import as_csc, as_dense
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.vectors import as_numbers, has_names, require_same_order, to_pandas

CORNER = (6, 8)


def _operator(function: Callable[..., Any], reflected: bool = False) -> Any:
    def method(self: "NamedMatrix", *other: Any) -> "NamedMatrix":
        return self._apply(function, *((*other, self) if reflected else (self, *other)))

    return method


def _reduction(name: str) -> Any:
    def method(self: "NamedMatrix", axis: int | None = None, **options: Any) -> Any:
        """Of all entries; with axis=0 of each column, and with axis=1 of each row."""
        options = {key: value for key, value in options.items() if value is not None}
        reduced = getattr(self.values, name)(axis=axis, **options)
        if np.ndim(reduced) != 1:
            return reduced
        return pd.Series(
            reduced.toarray() if sparse.issparse(reduced) else reduced,
            self.index if axis in (1, -1) else self.columns,
        )

    return method


class NamedMatrix(Result):
    """What `model_matrix`, `sparse_model_matrix` and `sparseMatrix` return.

    Index it as a numpy array, by positions (from 0), masks or names. Two lists choose a block, as
    in R. One row or one column comes out as a Series. Arithmetic, comparisons and numpy's
    functions keep the names, and keep a sparse matrix sparse wherever zero stays zero.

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
    # Makes `frame @ matrix` and `series * matrix` come to us instead of densifying.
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
        self.index, self.columns, self.dropped = index, columns, dropped

    @property
    def index(self) -> pd.Index:
        """The labels of the rows. Assign to it to rename them."""
        return self._index

    @index.setter
    def index(self, labels: Any) -> None:
        self._index = axis_labels(labels, self.shape[0], "row")

    @property
    def columns(self) -> pd.Index:
        """The names of the columns. Assign to it to rename them."""
        return self._columns

    @columns.setter
    def columns(self, labels: Any) -> None:
        self._columns = axis_labels(labels, self.shape[1], "column")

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

    def astype(self, dtype: Any) -> "NamedMatrix":
        return NamedMatrix(self.values.astype(dtype), self.columns, self.index, self.dropped)

    def drop(self, *, index: Any = None, columns: Any = None) -> "NamedMatrix":
        """A copy without some rows or columns, given as names, positions (from 0) or a mask."""
        kept = (
            kept_positions("index", index, self.index, "row"),
            kept_positions("columns", columns, self.columns, "column"),
        )
        return self[kept] if index is not None or columns is not None else self.copy()

    def rename(
        self, *, index: Mapping | None = None, columns: Mapping | None = None
    ) -> "NamedMatrix":
        """A copy with some names changed: `x.rename(columns={"old": "new"})`."""
        renamed = self.copy()
        renamed.index = self.index.to_series().rename(index or {}, errors="raise").index
        renamed.columns = self.columns.to_series().rename(columns or {}, errors="raise").index
        return renamed

    sum = _reduction("sum")
    min = _reduction("min")
    max = _reduction("max")

    def mean(self, axis: int | None = None, **options: Any) -> Any:
        """The mean; with axis=0 R's colMeans, and with axis=1 R's rowMeans."""
        count = self.shape[0] * self.shape[1] if axis is None else self.shape[axis]
        return self.sum(axis, **options) / count

    def any(self, axis: int | None = None, **options: Any) -> Any:
        return (self != 0).sum(axis, **options) > 0

    def all(self, axis: int | None = None, **options: Any) -> Any:
        return (self != 0).mean(axis, **options) == 1

    def round(self, decimals: int | None = 0, out: None = None) -> "NamedMatrix":
        return self._apply(lambda values: np.round(values, decimals or 0), self)

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise ValueError("A matrix is neither true nor false. Use .any() or .all().")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(as_dense(self.values), dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key in self.columns:
            key = (slice(None), key)
        row_key, column_key = key if isinstance(key, tuple) else (key, slice(None))
        rows = chosen_positions(row_key, self.index, "row")
        columns = chosen_positions(column_key, self.columns, "column")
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

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(
            "A NamedMatrix is not changed in place. Make a new one: x > 0 for presence, "
            "x * (x > 2) to zero entries, np.minimum(x, 5) to cap them, cbind(x, v=v) for a column."
        )

    def __matmul__(self, other: Any) -> Any:
        labels = getattr(other, "index", None)
        right = other.values if isinstance(labels, pd.Index) else other
        right = right if sparse.issparse(right) else np.asarray(right)
        if isinstance(labels, pd.Index) and has_names(labels) and has_names(self.columns):
            if unmatched := list(labels.symmetric_difference(self.columns, sort=False)):
                raise ValueError(f"Only one side of @ has {listing(unmatched)}.")
            if not labels.equals(self.columns):
                right = right[labels.get_indexer(self.columns)]
        product = widened(self.values) @ widened(right)
        if product.ndim == 1:
            return product
        return NamedMatrix(product, getattr(other, "columns", None), self.index)

    def __rmatmul__(self, other: Any) -> Any:
        return (self.T @ (other.T if hasattr(other, "T") else np.transpose(other))).T

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options:
            if ufunc is np.matmul:
                return self @ inputs[1] if inputs[0] is self else self.__rmatmul__(inputs[0])
            if ufunc.nout == 1 and ufunc.nin <= 2 and ufunc.signature is None:
                return self._apply(ufunc, *inputs)
        if any(isinstance(target, NamedMatrix) for target in options.get("out", ())):
            return NotImplemented
        arrays = (np.asarray(x) if isinstance(x, NamedMatrix) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def _apply(self, function: Callable[..., Any], *operands: Any) -> "NamedMatrix":
        # One row or column is repeated to the shape of the other matrix.
        matrices = (each for each in operands if isinstance(each, NamedMatrix))
        largest = max(matrices, key=lambda matrix: sum(matrix.shape))
        values = elementwise(function, *(_operand(largest, to_pandas(each)) for each in operands))
        return NamedMatrix(values, largest.columns, largest.index)

    __add__, __radd__ = _operator(np.add), _operator(np.add, reflected=True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, reflected=True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, reflected=True)
    __floordiv__, __rfloordiv__ = (
        _operator(np.floor_divide),
        _operator(np.floor_divide, reflected=True),
    )
    __mod__, __rmod__ = _operator(np.mod), _operator(np.mod, reflected=True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, reflected=True)
    __and__ = __rand__ = _operator(np.logical_and)
    __or__ = __ror__ = _operator(np.logical_or)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __neg__, __abs__ = _operator(np.negative), _operator(np.abs)
    __invert__ = _operator(np.logical_not)
    __round__ = round

    def _sections(self) -> Iterator[Section]:
        kind = f"sparse NamedMatrix, {self.nnz:,} nonzero" if self.is_sparse else "NamedMatrix"
        corner = self[: CORNER[0], : CORNER[1]]
        shown = "" if corner.shape == self.shape else "; its top left corner:"
        yield f"{self.shape[0]:,} x {self.shape[1]:,} {kind}{shown}"
        yield corner.to_frame()
        yield dropped_note(self.dropped)


def as_pandas(value: Any) -> Any:
    """`to_pandas`, where a NamedMatrix too becomes a data frame, which is dense."""
    return value.to_frame() if isinstance(value, NamedMatrix) else to_pandas(value)


def _operand(matrix: NamedMatrix, other: Any) -> Any:
    """`other` as an array or a sparse matrix that lines up with `matrix`, entry by entry."""
    if other is not matrix and isinstance(other, NamedMatrix | pd.DataFrame):
        require_same_order({"x": matrix.index.to_series(), "y": other.index.to_series()})
        is_named = has_names(matrix.columns) and has_names(other.columns) and other.shape[1] > 1
        if is_named and not matrix.columns.equals(other.columns):
            raise ValueError("The two matrices must have the same columns, in the same order.")
    values = other.values if isinstance(other, NamedMatrix) else other
    if sparse.issparse(values) and values.shape == matrix.shape:
        values = sparse.csc_array(values)
        return values if values.has_canonical_format else as_csc(values)
    values = np.asarray(as_dense(values))
    if values.dtype.kind not in "biufc":
        columns = pd.DataFrame(np.atleast_1d(values)).items()
        values = np.column_stack(
            [as_numbers("The other operand", column) for _, column in columns]
        ).reshape(values.shape)
    if values.size == 1 and values.shape != matrix.shape:
        return values.reshape(())
    if values.ndim == 1:
        return (
            values[:, None] if is_per_row(other, matrix.index, matrix.columns) else values[None, :]
        )
    if values.shape not in (matrix.shape, (len(matrix), 1), (1, matrix.shape[1])):
        raise ValueError(f"The shapes {matrix.shape} and {values.shape} do not match.")
    return values


def _is_all(chosen: slice | np.ndarray) -> bool:
    return isinstance(chosen, slice) and chosen == slice(None)
