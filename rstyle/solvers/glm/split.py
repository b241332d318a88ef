"""Columns that are mostly zeros, such as a factor's, held without their zeros."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from rstyle.base.named_matrix import as_dense
from rstyle.solvers.triangular import column_norms

# With fewer columns or multiplications than these, or more of its cells filled, dense x is faster.
FROM_WIDTH, FROM_WORK, BELOW_SHARE = 40, 2**26, 0.25
# A column with more of its cells filled is held dense.
DENSE_SHARE = 0.1
# Within this size and its reciprocal, an entry's square is far from overflowing or vanishing.
LARGEST_ENTRY = 1e100


def repays_splitting(rows: int, width: int, entries: int) -> bool:
    is_large = width >= FROM_WIDTH and rows * width**2 >= FROM_WORK
    return is_large and entries < BELOW_SHARE * rows * width


def can_split(x: Any) -> bool:
    if isinstance(x, np.ndarray) or not repays_splitting(x.shape[0], x.shape[1], x.nnz):
        return False
    sizes = np.abs(x.data)
    tiny = sizes[sizes < 1 / LARGEST_ENTRY]
    return bool(sizes.max(initial=0) < LARGEST_ENTRY and not tiny.any())


@dataclass(frozen=True, eq=False)
class Layout:
    """The sparse columns, as their cross-products need them.

    No two `absorbed` columns have an entry in the same row, so their cross-products are diagonal.
    """

    absorbed: np.ndarray
    # For each row, which of them it is in, and its value there: 0 if it is in none.
    codes: np.ndarray
    values: np.ndarray
    # The other sparse columns' positions and entries. Each entry's row, and its cell in the
    # absorbed × others table.
    others: np.ndarray
    entries: sparse.csr_array
    rows: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array, is_sparse: np.ndarray) -> Self:
        count = matrix.shape[0]
        rows = np.repeat(np.arange(count), np.diff(matrix.indptr))
        is_absorbed = _longest_disjoint_run(rows, matrix.indices, is_sparse)
        is_other = is_sparse & ~is_absorbed
        numbers = np.where(is_absorbed, is_absorbed.cumsum(), is_other.cumsum()) - 1
        columns = matrix.indices.astype(np.intp)
        inside = is_absorbed[columns]
        own, rest = np.flatnonzero(inside), np.flatnonzero(~inside)
        codes, values, members = np.zeros(count, np.intp), np.zeros(count), rows[own]
        codes[members], values[members] = numbers[columns[own]], matrix.data[own]
        rows, columns, width = rows[rest], numbers[columns[rest]], int(is_other.sum())
        starts = np.zeros(count + 1, np.intp)
        np.cumsum(np.bincount(rows, minlength=count), out=starts[1:])
        entries = sparse.csr_array((matrix.data[rest], columns, starts), shape=(count, width))
        absorbed, others = np.flatnonzero(is_absorbed), np.flatnonzero(is_other)
        return cls(absorbed, codes, values, others, entries, rows, codes[rows] * width + columns)

    @cached_property
    def others_are_disjoint(self) -> bool:
        return not np.any(self.rows[1:] == self.rows[:-1])


def _longest_disjoint_run(rows: np.ndarray, columns: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """A mask of the most neighbouring columns that share no row. Entries go row by row."""
    last_clash = np.full(len(usable), -1, columns.dtype)
    np.maximum.at(last_clash, columns[1:], np.where(rows[1:] == rows[:-1], columns[:-1], -1))
    starts = np.maximum.accumulate(last_clash) + 1
    counts = np.append(0, usable.cumsum())
    end = int(np.argmax(counts[1:] - counts[starts]))
    places = np.arange(len(usable))
    return usable & (starts[end] <= places) & (places <= end)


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
        rest = x[:, others - first]
        starts = np.zeros(width + 1, rest.indptr.dtype)
        starts[others + 1] = np.diff(rest.indptr)
        parts = rest.data, rest.indices, starts.cumsum(dtype=starts.dtype)
        return cls(dense, places, sparse.csc_array(parts, shape=(rows, width)).tocsr())

    @property
    def shape(self) -> tuple[int, int]:
        return self.sparse.shape

    def __len__(self) -> int:
        return len(self.dense)

    @cached_property
    def layout(self) -> Layout:
        is_sparse = np.ones(self.shape[1], dtype=bool)
        is_sparse[self.places] = False
        return Layout.of(self.sparse, is_sparse)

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
        product += self.dense @ right[self.places]
        return product

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        product = (self.sparse.T @ left.T).T
        product[..., self.places] = left @ self.dense
        return product

    def __abs__(self) -> "SplitColumns":
        return SplitColumns(np.abs(self.dense), self.places, abs(self.sparse))

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """Each column's weighted sum of squares."""
        matrix = self.sparse
        squared = sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
        sums = squared.T @ weights
        sums[self.places] = [(weights * column) @ column for column in self.dense.T]
        return sums


Columns: TypeAlias = np.ndarray | SplitColumns


def dense_places(x: sparse.csc_array, intercept: bool) -> np.ndarray:
    """Which columns to hold dense, with the intercept first if there is one."""
    is_full = np.diff(x.indptr) > DENSE_SHARE * x.shape[0]
    return np.flatnonzero(np.append([True] * intercept, is_full))


def as_array(z: Columns) -> np.ndarray:
    if isinstance(z, np.ndarray):
        return z
    array = as_dense(z.sparse, "This needs every cell. Use factors with fewer levels.")
    array[:, z.places] = z.dense
    return array


def norms_of(z: Columns) -> np.ndarray:
    return column_norms(z) if isinstance(z, np.ndarray) else np.sqrt(z.squares(np.ones(len(z))))
