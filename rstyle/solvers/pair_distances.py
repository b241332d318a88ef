"""The distance between each pair of rows, dense or sparse, by R's definitions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.jit.kernels import kernel
from rstyle.parallel.mapping import parallel_map

# R's names, and scipy's.
METRICS = {
    "euclidean": "euclidean",
    "maximum": "chebyshev",
    "manhattan": "cityblock",
    "canberra": "canberra",
    "minkowski": "minkowski",
    "binary": None,
}
EUCLIDEAN, MAXIMUM, MANHATTAN, CANBERRA = range(4)
# With more of its cells filled, or fewer in all its pairs of rows, sparse x is made dense.
SPARSE_BELOW, SPARSE_FROM_CELLS = 0.1, 2**26
ROWS_AT_ONCE = 32

# Gives a table of some rows against each row from the first of them on.
Between = Callable[[slice], np.ndarray]


def pair_distances(x: Matrix, method: str, power: float = 2) -> np.ndarray:
    """The upper triangle, by rows."""
    count, width = x.shape
    stored = x.size  # Of a sparse matrix, only its entries.
    if count**2 * width < SPARSE_FROM_CELLS or stored >= SPARSE_BELOW * count * width:
        way_out = "Use fewer columns, such as the scores of prcomp(rank_=)."
        x = np.ascontiguousarray(as_dense(x, way_out))
    between, values = _between(x, method, power), np.empty(count * (count - 1) // 2)

    def fill(_: None, first: int) -> None:
        start = first * count - first * (first + 1) // 2
        table = between(slice(first, min(first + ROWS_AT_ONCE, count)))
        for place, row in enumerate(table, start=1):
            values[start : start + len(row) - place] = row[place:]
            start += len(row) - place

    parallel_map(fill, range(0, count, ROWS_AT_ONCE), description="distances")
    return values


def _between(x: Any, method: str, power: float) -> Between:
    plain = (_between_sparse if sparse.issparse(x) else _between_dense)(x, method, power)
    if method not in ("binary", "canberra"):
        return plain
    filled = (x != 0).astype(float)
    filled, counts = filled.tocsr() if sparse.issparse(x) else filled, filled.sum(axis=1)
    if method == "canberra" and counts.min() == x.shape[1]:
        return plain

    def between(rows: slice) -> np.ndarray:
        both = as_dense(filled[rows.start :] @ filled[rows].T).T
        either = counts[rows, None] + counts[rows.start :] - both
        if method == "binary":
            return (either - both) / np.maximum(either, 1)
        # R leaves out Canberra's 0 / 0 terms, and scales the sum up to all the columns.
        return plain(rows) / (np.maximum(either, 1) / x.shape[1])

    return between


def _between_dense(x: np.ndarray, method: str, power: float) -> Between:
    from scipy.spatial.distance import cdist

    options = {"p": power} if method == "minkowski" else {}
    return lambda rows: cdist(x[rows], x[rows.start :], METRICS[method], **options)


def _between_sparse(x: sparse.csc_array, method: str, power: float) -> Between:
    parts = x.data.copy(), x.indices.astype(np.uint32), x.indptr.astype(np.int64)
    code, power = list(METRICS).index(method), float(power)

    def between(rows: slice) -> np.ndarray:
        totals = np.zeros((rows.stop - rows.start, x.shape[0]))
        _add_terms(*parts, rows.start, code, power, np.zeros(x.shape[0]), totals)
        totals = totals[:, rows.start :]
        return totals ** (1 / power) if method in ("euclidean", "minkowski") else totals

    return between


@kernel(allocates=False)
def _add_terms(
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    first: int,
    method: int,
    power: float,
    expanded: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Column by column, so that the sums round, and so tie, as those of dense rows do."""
    for column in range(len(starts) - 1):
        start, end = starts[column], starts[column + 1]
        while start < end and rows[start] < first:
            start += 1
        filled, entries = rows[start:end], values[start:end]
        for at in range(len(filled)):
            expanded[filled[at]] = entries[at]
        for one in range(len(totals) if len(filled) else 0):
            own, sums = expanded[first + one], totals[one]
            if own == 0:
                for at in range(len(filled)):
                    sums[filled[at]] = _with_term(sums[filled[at]], 0.0, entries[at], method, power)
            else:
                sums, others = sums[first:], expanded[first:]
                for at in range(len(sums)):
                    sums[at] = _with_term(sums[at], own, others[at], method, power)
        for row in filled:
            expanded[row] = 0.0


@kernel(allocates=False)
def _with_term(total: float, one: float, other: float, method: int, power: float) -> float:
    gap = abs(one - other)
    if method == EUCLIDEAN:
        return total + gap * gap
    if method == MAXIMUM:
        return max(total, gap)
    if method == MANHATTAN:
        return total + gap
    if method == CANBERRA:
        return total + gap / (abs(one) + abs(other)) if gap else total
    return total + gap**power
