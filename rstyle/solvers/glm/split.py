"""Columns that are mostly zeros, such as a factor's, held without their zeros."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from rstyle.base.matrices.storage import as_dense
from rstyle.solvers.triangular import column_norms

# With fewer columns, or more of its cells filled, a dense x is faster.
FROM_WIDTH, BELOW_SHARE = 40, 0.25
# With fewer cells and multiplications, a dense fit is over too soon to be worth compiling for.
FROM_CELLS, FROM_WORK = 2**23, 2**28
# A column with more of its cells filled is held dense.
DENSE_SHARE = 0.1


def repays_splitting(rows: int, width: int, entries: int) -> bool:
    cells = rows * width
    is_large = cells >= FROM_CELLS or cells * width >= FROM_WORK
    return is_large and width >= FROM_WIDTH and entries < BELOW_SHARE * cells


def should_split(x: Any) -> bool:
    return sparse.issparse(x) and repays_splitting(x.shape[0], x.shape[1], x.nnz)


@dataclass(frozen=True, eq=False)
class Layout:
    """The sparse columns' positions. No two `absorbed` ones have an entry in the same row."""

    absorbed: np.ndarray
    others: np.ndarray
    # For each row, which absorbed column it is in, and its value there: 0 if it is in none.
    levels: np.ndarray
    values: np.ndarray
    # The other columns' entries, row by row, with the row of each and which of them it is in.
    rows: np.ndarray
    columns: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(cls, z: "SplitColumns") -> Self:
        """Absorbs the longest run of neighbouring columns that it can."""
        from rstyle.solvers.glm.tallies import find_clashes, find_levels

        width, matrix = z.shape[1], z.sparse
        starts, columns = (
            each.view(f"u{each.itemsize}") for each in (matrix.indptr, matrix.indices)
        )
        clashes, counts = np.full(width, -1), np.zeros(width, np.intp)
        find_clashes(starts, columns, clashes, counts)
        is_sparse = np.ones(width, dtype=bool)
        is_sparse[z.places] = False
        firsts, before = np.maximum.accumulate(clashes) + 1, np.append(0, is_sparse.cumsum())
        last = int(np.argmax(before[1:] - before[firsts]))
        is_absorbed = is_sparse & (firsts[last] <= np.arange(width)) & (np.arange(width) <= last)
        is_other = is_sparse & ~is_absorbed
        numbers = np.where(is_absorbed, is_absorbed.cumsum() - 1, -is_other.cumsum())
        count = counts[is_other].sum()
        by_row = np.zeros(len(z), columns.dtype), np.zeros(len(z))
        by_entry = np.empty(count, columns.dtype), np.empty(count, columns.dtype), np.empty(count)
        find_levels(starts, columns, matrix.data, numbers, *by_row, *by_entry)
        return cls(np.flatnonzero(is_absorbed), np.flatnonzero(is_other), *by_row, *by_entry)


@dataclass(frozen=True, eq=False)
class SplitColumns:
    """A matrix with a few dense columns and many sparse ones. It is indexed and multiplied as an
    array is."""

    dense: np.ndarray
    # The dense columns' positions, in order. `sparse` has every column, and is empty in these.
    places: np.ndarray
    sparse: sparse.csr_array

    # numpy then leaves `array @ self` to this class.
    __array_ufunc__ = None

    @classmethod
    def of(cls, x: Any, places: np.ndarray, intercept: bool) -> Self:
        """x, after a column of ones if `intercept`. `places` count that column, and include it."""
        x, first = sparse.csc_array(x), int(intercept)
        rows, width = x.shape[0], x.shape[1] + first
        dense = np.zeros((rows, len(places)), order="F")
        dense[:, :first] = 1
        for place, column in enumerate(places[first:] - first, start=first):
            own = slice(x.indptr[column], x.indptr[column + 1])
            if own.stop - own.start == rows:
                dense[:, place] = x.data[own]
            else:
                dense[x.indices[own], place] = x.data[own]
        others = np.delete(np.arange(width), places)
        starts = np.zeros(width + 1, x.indptr.dtype)
        starts[others + 1] = np.diff(x.indptr)[others - first]
        values, own_rows = _entries_of(x, others - first)
        # A factor's entries are all 1, and as bytes they are scattered into rows sooner.
        values = is_one if (is_one := values == 1).all() else values
        parts = values, own_rows, starts.cumsum(dtype=starts.dtype)
        by_row = sparse.csc_array(parts, shape=(rows, width)).tocsr()
        by_row.data = by_row.data.astype(float, copy=False)
        return cls(dense, places, by_row)

    @property
    def shape(self) -> tuple[int, int]:
        return self.sparse.shape

    def __len__(self) -> int:
        return len(self.dense)

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self)

    def __getitem__(self, key: Any) -> Any:
        """Some rows, or `[:, columns]` in their order. With no sparse column, that is an array."""
        if not isinstance(key, tuple):
            if isinstance(key, slice) and key.indices(len(self)) == (0, len(self), 1):
                return self
            return SplitColumns(self.dense[key], self.places, self.sparse[key])
        chosen = np.arange(self.shape[1])[key[1]]
        if len(self.places) < len(chosen) == self.shape[1]:
            return self
        places = np.flatnonzero(np.isin(chosen, self.places))
        dense = np.asfortranarray(self.dense[:, np.isin(self.places, chosen)])
        if len(places) == len(chosen):
            return dense
        return SplitColumns(dense, places, self.sparse[:, chosen])

    def __matmul__(self, right: np.ndarray) -> np.ndarray:
        product = self.sparse @ right
        if right.ndim == 1 and self.dense.size:  # Added in place: new memory is slow to touch.
            return blas.dgemv(1.0, self.dense, right[self.places], 1.0, product, overwrite_y=True)
        product += np.dot(self.dense, right[self.places])
        return product

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        product = (self.sparse.T @ left.T).T
        product[..., self.places] = left @ self.dense
        return product

    def __abs__(self) -> "SplitColumns":
        return SplitColumns(np.abs(self.dense), self.places, abs(self.sparse))


Columns: TypeAlias = np.ndarray | SplitColumns


def _entries_of(x: sparse.csc_array, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their values and rows. Neighbouring columns need no copy."""
    if len(columns) and columns[-1] - columns[0] < len(columns):
        own = slice(x.indptr[columns[0]], x.indptr[columns[-1] + 1])
        return x.data[own], x.indices[own]
    chosen = x[:, columns]
    return chosen.data, chosen.indices.astype(x.indices.dtype, copy=False)


def dense_places(x: sparse.csc_array, intercept: bool) -> np.ndarray:
    """Which columns to hold dense, with the intercept first if there is one."""
    is_full = np.diff(x.indptr) > DENSE_SHARE * x.shape[0]
    return np.flatnonzero(np.append([True] * intercept, is_full))


def dense_width(x: Any) -> int:
    """The width by which to choose BLAS's threads. Split columns have few dense ones."""
    return 0 if should_split(x) else x.shape[1]


def as_array(z: Columns) -> np.ndarray:
    if isinstance(z, np.ndarray):
        return z
    array = as_dense(z.sparse, "This needs every cell. Use factors with fewer levels.")
    array[:, z.places] = z.dense
    return array


def norms_of(z: Columns) -> np.ndarray:
    if isinstance(z, np.ndarray):
        return column_norms(z)
    norms = np.sqrt(z.sparse.power(2).sum(axis=0))
    norms[z.places] = column_norms(z.dense)
    return norms
