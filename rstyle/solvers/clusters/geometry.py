"""Rows, centres and the distances between them: what both k-means algorithms are made of."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import Matrix
from rstyle.jit.distances import BLOCK, block_distances, products_below
from rstyle.jit.kernels import kernel
from rstyle.jit.lanes import trailing_zeros
from rstyle.jit.linking import LinkedKernels

_kernels = LinkedKernels(Path(__file__).parent, no_rewrites=True)
entry, inlined = _kernels.entry, _kernels.inlined

# An unsigned index needs no check for counting from the end.
signed: Any = np.int64
unsigned: Any = np.uint64

# Bounds are widened by this factor, so that rounding cannot make them wrong.
SAFE = 1 + 1e-9


class Rows(NamedTuple):
    """A matrix, as either `dense` or the three parts of CSR. The other form is empty."""

    dense: np.ndarray
    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    height: int


class Centres(NamedTuple):
    """One run's centres, and its scratch space."""

    # Clusters × columns, and the same as blocks × columns × BLOCK, padded with infinity.
    means: np.ndarray
    blocks: np.ndarray
    sizes: np.ndarray
    # What multiplies the squared distance to each centre, when a row looks for one to join.
    weights: np.ndarray
    # For one row: its squared distance to each centre, and its values if it is sparse.
    distances: np.ndarray
    expanded: np.ndarray


def by_rows(x: Matrix) -> np.ndarray | sparse.csr_array:
    """A copy in which equal rows are stored alike: no −0, and no stored zeros."""
    if isinstance(x, np.ndarray):
        return np.add(x, 0.0, order="C")
    rows = x.tocsr(copy=True)
    rows.eliminate_zeros()
    return rows


def as_rows(x: np.ndarray | sparse.csr_array) -> Rows:
    """`x` comes from `by_rows`."""
    if isinstance(x, np.ndarray):
        return Rows(x, np.empty(0), np.empty(0, np.int32), np.empty(0, np.int64), len(x))
    parts = x.data, x.indices.astype(np.int32), x.indptr.astype(np.int64)
    return Rows(np.empty((0, 0)), *parts, x.shape[0])


def as_centres(means: np.ndarray) -> Centres:
    count, width = means.shape
    padded = np.full((count + -count % BLOCK, width), np.inf)
    padded[:count] = means
    blocks = padded.reshape(-1, BLOCK, width).transpose(0, 2, 1).copy()
    scratch = np.empty(len(padded)), np.empty(width)
    return Centres(padded[:count], blocks, np.zeros(count), np.ones(len(padded)), *scratch)


@kernel(allocates=False, inline="always")  # Only this way may a kernel return a view.
def row_of(rows: Rows, centres: Centres, row: int) -> np.ndarray:
    """It is good until the next call."""
    point = centres.expanded
    if len(rows.starts) == 0:
        return rows.dense[unsigned(row)]
    for column in range(len(point)):
        point[column] = 0.0
    for at in range(rows.starts[row], rows.starts[row + 1]):
        point[rows.columns[at]] = rows.values[at]
    return point


@inlined
def squared_distance(point: np.ndarray, means: np.ndarray, cluster: int) -> float:
    total = 0.0
    for column in range(len(point)):
        gap = point[column] - means[cluster, column]
        total += gap * gap
    return total


@inlined
def measure(point: np.ndarray, centres: Centres) -> None:
    for block in range(len(centres.blocks)):
        block_distances(point, centres.blocks, block, centres.distances)


@inlined
def publish(centres: Centres, cluster: int) -> None:
    """Bring `blocks` up to date with a changed mean."""
    for column in range(centres.means.shape[1]):
        centres.blocks[cluster // BLOCK, column, cluster % BLOCK] = centres.means[cluster, column]


@inlined
def nearest_two(point: np.ndarray, centres: Centres) -> tuple[int, int, float, float]:
    """The two nearest centres and their squared distances. The earlier wins a tie."""
    measure(point, centres)
    first, second, least, next_least = 0, 0, np.inf, np.inf
    for block in range(len(centres.blocks)):
        near = products_below(centres.distances, centres.weights, block, min(next_least, 1e308))
        while near:
            cluster = block * BLOCK + trailing_zeros(near)
            near &= near - 1
            distance = centres.distances[cluster]
            second = cluster if distance < next_least else second
            second = first if distance < least else second
            first = cluster if distance < least else first
            next_least = min(next_least, max(distance, least))
            least = min(least, distance)
    return first, second, least, next_least


@entry
def assign(rows: Rows, centres: Centres, nearest: np.ndarray, runner_up: np.ndarray) -> None:
    for row in range(rows.height):
        nearest[row], runner_up[row], _, _ = nearest_two(row_of(rows, centres, row), centres)


@entry
def divide(centres: Centres, sums: np.ndarray) -> None:
    """Move each centre to its sums over its size, which is NaN for an empty cluster."""
    for cluster in range(len(sums)):
        for column in range(sums.shape[1]):
            centres.means[cluster, column] = sums[cluster, column] / centres.sizes[cluster]
        publish(centres, cluster)


def average(rows: Rows, centres: Centres, labels: np.ndarray) -> np.ndarray:
    """Move each centre to the mean of its rows, added in order. Gives the sums."""
    sums, centres.sizes[:] = np.zeros(centres.means.shape), 0
    _tally(rows, centres, labels, sums)
    divide(centres, sums)
    return sums


@entry
def _tally(rows: Rows, centres: Centres, labels: np.ndarray, sums: np.ndarray) -> None:
    for row in range(rows.height):
        point, own = row_of(rows, centres, row), sums[labels[row]]
        centres.sizes[labels[row]] += 1
        for column in range(len(point)):
            own[column] += point[column]


@entry
def add_squares(rows: Rows, centres: Centres, labels: np.ndarray, squares: np.ndarray) -> None:
    """Add each cluster's squared deviations to `squares`, which is clusters × columns."""
    for row in range(rows.height):
        point, mean, sums = (
            row_of(rows, centres, row),
            centres.means[labels[row]],
            squares[labels[row]],
        )
        for column in range(len(point)):
            gap = point[column] - mean[column]
            sums[column] += gap * gap
