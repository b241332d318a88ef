"""Singular values and right vectors of a centred and scaled matrix, dense or sparse."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import Matrix
from rstyle.jit.kernels import kernel
from rstyle.parallel.crew import Crew
from rstyle.parallel.tasks import thread_count
from rstyle.solvers.lanczos import greatest_eigen
from rstyle.solvers.triangular import MAX_PARTS, ROUNDING, is_small, suited_blas

# Cross-products give 10 digits of a singular value that is this share of the first.
WEAK = 1e-3
# Lanczos's method pays when it is asked for at most this share of the components.
FEW = 0.2
# Cross-products with up to this many cells take over where it would blur a weak component.
MOST_PRODUCTS = 4e6
# A product with this many entries takes longer than it does to wake a thread.
ENTRIES_FOR_A_THREAD = 2**17
# Loadings that differ by less than this share are equally large, for the rule on signs.
SAME_SIZE = 1e-8
# A column whose spread is below this share of its centre varies only by rounding.
CONSTANT = 4 * np.finfo(float).eps


def column_means(x: Matrix) -> np.ndarray:
    """The second pass removes rounding, so that a constant column is centred to exactly 0."""
    means = x.sum(axis=0) / x.shape[0]
    return means + _sums_about(x, means, np.positive) / x.shape[0]


def column_spreads(x: Matrix, centres: np.ndarray) -> np.ndarray:
    """Each column's standard deviation about its centre, and exactly 0 if that is only rounding."""
    spreads = np.sqrt(_sums_about(x, centres, np.square) / max(x.shape[0] - 1, 1))
    return np.where(spreads <= CONSTANT * np.abs(centres), 0, spreads)


def _sums_about(x: Matrix, centres: np.ndarray, function: np.ufunc) -> np.ndarray:
    if isinstance(x, np.ndarray):
        deviations = x - centres
        return function(deviations, out=deviations).sum(axis=0)
    counts = np.diff(x.indptr)
    columns = np.repeat(np.arange(len(counts)), counts)
    stored = np.bincount(columns, function(x.data - centres[columns]), len(counts))
    return stored + (x.shape[0] - counts) * function(-centres)


@dataclass(frozen=True, eq=False)
class Standardised:
    """The matrix `values` − `shift`, where each row loses the same `shift`. It is 0 if dense."""

    values: Any
    shift: np.ndarray

    @classmethod
    def of(cls, x: Matrix, centres: np.ndarray, scales: np.ndarray) -> Self:
        if isinstance(x, np.ndarray):
            values = x - centres
            values /= scales
            return cls(values, np.zeros(len(centres)))
        # Only a column that is mostly filled can have a mean far above its spread, which would
        # cancel in products. Centring those at once at most doubles their storage.
        at_once = np.where(2 * np.diff(x.indptr) > x.shape[0], centres, 0)
        if at_once.any():
            x = x - sparse.csc_array(np.ones((x.shape[0], 1))) @ sparse.csc_array(at_once[None])
        scaled = x.data / np.repeat(scales, np.diff(x.indptr))
        values = sparse.csc_array((scaled, x.indices, x.indptr), x.shape)
        return cls(values, (centres - at_once) / scales)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        product = self.values @ vectors
        if self.shift.any():
            product -= self.shift @ vectors
        return product

    def transpose_times(self, vectors: np.ndarray) -> np.ndarray:
        return self.values.T @ vectors - np.multiply.outer(self.shift, vectors.sum(axis=0))

    def cross_products(self, of_rows: bool) -> np.ndarray:
        values, shift = self.values, self.shift
        products = values @ values.T if of_rows else values.T @ values
        if isinstance(products, np.ndarray):
            return products
        products = products.toarray()
        if of_rows:
            half = values @ shift - shift @ shift / 2
            products -= half + half[:, None]
        else:
            sums = values.sum(axis=0)
            products -= np.outer(shift, sums) + np.outer(sums - values.shape[0] * shift, shift)
        return products


def components(matrix: Standardised, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Decreasing singular values, and the first `rank` right vectors, as columns.

    A dense matrix gets all its values, and a sparse one the first `rank`. In each vector, the entry
    of the greatest size is positive; of several such, the first.
    """
    rows, width = matrix.values.shape
    least, is_dense = min(rows, width), isinstance(matrix.values, np.ndarray)
    if is_dense and is_small(max(rows, width), least):
        with suited_blas(least):
            _, values, transposed = np.linalg.svd(matrix.values, full_matrices=False)
        vectors = transposed.T
    elif not is_dense and rank <= FEW * least:
        with suited_blas(rank):
            values, vectors = _leading(matrix, rank)
    else:
        with suited_blas(least):
            values, vectors = _by_cross_products(matrix, least if is_dense else rank)
    sizes = np.abs(vectors[:, :rank])
    greatest = (sizes >= (1 - SAME_SIZE) * sizes.max(axis=0)).argmax(axis=0)
    return values, vectors[:, :rank] * np.sign(vectors[greatest, np.arange(rank)])


def _by_cross_products(matrix: Standardised, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Several times faster than the SVD. The weak components, which it blurs, get an SVD."""
    rows, width = matrix.values.shape
    squares, vectors = np.linalg.eigh(matrix.cross_products(of_rows=rows < width))
    values, vectors = np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1].copy()
    strong = int(np.count_nonzero(values > WEAK * values[0]))
    if rows < width:
        vectors = matrix.transpose_times(vectors[:, : count if count <= strong else rows])
        vectors[:, :strong] /= values[: min(strong, vectors.shape[1])]
        if strong < count:
            vectors[:, strong:] = _rest_of_basis(vectors, strong, ROUNDING * values[0])
    if strong < count:
        values[strong:], vectors[:, strong:] = _within(matrix, vectors[:, strong:])
    return np.minimum.accumulate(values[:count]), vectors[:, :count]


def _rest_of_basis(vectors: np.ndarray, done: int, noise: float) -> np.ndarray:
    """The columns after the first `done`, made orthonormal to those and to each other."""
    basis, rest = vectors[:, :done], vectors[:, done:]
    rest, sizes, _ = np.linalg.svd(rest - basis @ (basis.T @ rest), full_matrices=False)
    # Where the matrix has no variance, any direction will do.
    empty = sizes <= noise
    rest[:, empty] = np.random.default_rng(0).normal(size=(len(rest), empty.sum()))
    for _ in range(2):
        rest = np.linalg.qr(rest - basis @ (basis.T @ rest))[0]
    return rest


def _within(matrix: Standardised, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values and vectors within the span of some orthonormal columns."""
    _, values, turn = np.linalg.svd(np.linalg.qr(matrix.times(basis), mode="r"))
    return values, basis @ turn.T


def _leading(matrix: Standardised, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """By Lanczos's method, which needs only products with vectors."""
    # With the rows in order of length, the processor foresees where each one ends.
    values, shift = matrix.values.tocsr(), matrix.shift
    values = values[np.argsort(np.diff(values.indptr), kind="stable")]
    columns, starts = values.indices.astype(np.uint32), values.indptr.astype(np.uint64)
    # The parts do not depend on the number of threads, so neither does rounding.
    count = min(values.nnz // max(ENTRIES_FOR_A_THREAD, 20 * len(shift)), MAX_PARTS) // 2 * 2 or 1
    ends = values.indptr.searchsorted(np.arange(1, count) * (values.nnz // count))
    parts = [starts[first : last + 1] for first, last in pairwise([0, *ends, values.shape[0]])]
    # ARPACK's test of convergence is absolute for tiny eigenvalues, so they are brought near 1.
    unit = values.data @ values.data / len(shift) + shift @ shift or 1.0

    def gram(vector: np.ndarray) -> np.ndarray:
        products, totals = np.zeros((count, len(shift))), np.empty(count)
        given = np.ascontiguousarray(vector), shift @ vector

        def add(at: int) -> None:
            totals[at] = _add_gram_product(values.data, columns, parts[at], *given, products[at])

        crew.run(add, range(count))
        return (products.sum(axis=0) - totals.sum() * shift) / unit

    with Crew(min(thread_count(), count)) as crew:
        squares, vectors = greatest_eigen(gram, len(shift), rank)
    if squares[-1] >= WEAK**2 * squares[0]:
        return np.sqrt(squares * unit), vectors.T
    if min(values.shape) ** 2 <= MOST_PRODUCTS:
        return _by_cross_products(matrix, rank)
    return _within(matrix, vectors.T)


@kernel(allocates=False)
def _add_gram_product(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    vector: np.ndarray,
    offset: float,
    product: np.ndarray,
) -> float:
    """Add each CSR row times its score, `row @ vector - offset`. Gives the sum of the scores."""
    total = 0.0
    for row in range(len(starts) - 1):
        score = -offset
        for at in range(starts[row], starts[row + 1]):
            score += values[at] * vector[columns[at]]
        for at in range(starts[row], starts[row + 1]):
            product[columns[at]] += score * values[at]
        total += score
    return total
