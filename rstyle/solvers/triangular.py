"""Reducing a tall matrix A to a triangle R with RᵀR = AᵀA, and finding its dependent columns."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from rstyle.base.magnitudes import extent
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import check_interrupt
from rstyle.parallel.threads import blas_within_quota, one_blas_thread

# Gives A's rows in a slice, so that A itself need never exist.
Block = Callable[[slice], np.ndarray]

CELLS_IN_CACHE = 2**16
CELLS_FOR_A_THREAD = 2**18
# With fewer columns, BLAS's own threads gain little, and on a busy machine they lose much.
WIDE = 1000
# With no more columns than this, BLAS's general product is faster than its symmetric one.
NARROW = 16
MAX_PARTS = 8
# BLAS keeps work on this many cells on one thread unasked, and asking takes longer than the work.
TINY = 2**13
FEW_CELLS = 1000
# Cross-products square the condition number; up to these, 14 and 10 digits survive.
HARMLESS_CONDITION, MAX_CONDITION = 10, 3e3
# Up to this many multiplications, the most accurate method is over before anyone has waited.
SMALL = 2**21
# What is left of a column is taken for rounding below this share of its values' size.
ROUNDING = 1e-13


def row_blocks(rows: slice, width: int) -> Iterator[slice]:
    """`rows` in pieces that stay in the processor's cache."""
    size = max(CELLS_IN_CACHE // max(width, 1), min(4 * width, 2048))
    for start in range(rows.start, rows.stop, size):
        check_interrupt()
        yield slice(start, min(start + size, rows.stop))


def is_small(rows: int, width: int) -> bool:
    return rows * width**2 <= SMALL


def suited_blas(width: int) -> AbstractContextManager[None]:
    """The setting for any dense linear algebra on this many columns. It ends with the block."""
    return blas_within_quota() if width >= WIDE else one_blas_thread


def over_parts(function: Callable[[slice], Any], rows: int, width: int) -> list[Any]:
    """`function` of each part of the rows. The parts do not depend on the number of threads."""
    if rows * width <= TINY:
        return [function(slice(0, rows))]
    count = min(rows * width // CELLS_FOR_A_THREAD, rows // (4 * width + 1), MAX_PARTS)
    if count < 2:
        with suited_blas(width):
            return [function(slice(0, rows))]
    count -= count % 2
    parts = [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]
    return parallel_map(lambda _, part: function(part), parts, verb=False)


def for_blocks(function: Callable[[slice], Any], rows: int, width: int) -> list[Any]:
    """`function` of each block of rows, in order, on threads if there are many."""
    if 0 < rows * width <= CELLS_IN_CACHE:
        return over_parts(function, rows, width)
    parts = over_parts(lambda part: list(map(function, row_blocks(part, width))), rows, width)
    return [value for part in parts for value in part]


def triangular_factor(block: Block, rows: int, width: int, responses: int = 0) -> np.ndarray:
    """The first `width` rows of R, for A with `width` + `responses` columns.

    Cross-products are several times faster than reflections, and are used where they are accurate.
    """
    if width == 0:
        return np.empty((0, responses))
    total = width + responses

    def products(a: np.ndarray) -> np.ndarray:
        return a[:, :width].T @ a if total <= NARROW else (a.T @ a)[:width]

    def cross_products(part: slice) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            return reduce(np.add, map(products, map(block, row_blocks(part, total))))

    if rows >= width:
        # LAPACK's estimate overstates the condition number by up to about the width.
        limit = HARMLESS_CONDITION if is_small(rows, width) else MAX_CONDITION * math.sqrt(width)
        factor = cholesky(reduce(np.add, over_parts(cross_products, rows, total)), limit)
        if factor is not None:
            return factor
    return reflected_factor(block, rows, width, responses)


def reflected_factor(block: Block, rows: int, width: int, responses: int = 0) -> np.ndarray:
    """`triangular_factor`, by Householder's reflections."""
    total = width + responses

    def reflections(part: slice) -> np.ndarray:
        return reduce(_absorb, map(block, row_blocks(part, total)), np.empty((0, total)))

    return reduce(_absorb, over_parts(reflections, rows, total))[:width]


def cholesky(
    products: np.ndarray, max_condition: float, norms: np.ndarray | None = None
) -> np.ndarray | None:
    """The factor, or None if it would not be accurate. `norms` scale the products' rounding."""
    width = len(products)
    norms = np.sqrt(products.diagonal()) if norms is None else norms
    least, greatest = extent(norms)
    if not 1e-140 < least <= greatest < 1e140:
        return None
    factor, failed = lapack.dpotrf(products[:, :width])
    if failed or lapack.dtrcon(factor / norms)[0] * max_condition < 1:
        return None
    return np.concatenate([factor, solve(factor, products[:, width:], transposed=True)], axis=1)


def _absorb(factor: np.ndarray, more: np.ndarray) -> np.ndarray:
    stacked = np.empty((len(factor) + len(more), more.shape[1]), order="F")
    stacked[: len(factor)], stacked[len(factor) :] = factor, more
    reflected = lapack.dgeqrt(min(32, *stacked.shape), stacked, overwrite_a=True)[0]
    return np.triu(reflected[: more.shape[1]])


def solve(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    """R⁻¹ right, or R⁻ᵀ right. Unlike scipy's solver, it gives no error if R is singular."""
    if not right.size:
        return right
    columns = right.reshape(len(right), -1)
    return blas.dtrsm(1.0, factor, columns, trans_a=int(transposed)).reshape(right.shape)


def inverse(factor: np.ndarray) -> np.ndarray:
    """R⁻¹, which is NaN if R is singular."""
    if not factor.size:
        return factor
    inverted, singular = lapack.dtrtri(factor)
    return np.full_like(factor, np.nan) if singular else inverted


def column_norms(matrix: np.ndarray) -> np.ndarray:
    """Euclidean norms, safe from overflow and underflow."""
    if matrix.size > FEW_CELLS and matrix.ndim == 2:  # hypot is some twenty times slower.
        with np.errstate(over="ignore"):
            norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
        unsure = ~((norms > 1e-140) & (norms < 1e140))
        norms[unsure] = np.hypot.reduce(matrix[:, unsure], axis=0, initial=0.0)
        return norms
    return np.hypot.reduce(matrix, axis=0, initial=0.0)


def independent_columns(factor: np.ndarray, floors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The positions of the columns that add something to the ones kept before them.

    A column must add more than its entry of `floors`, and more than the rounding in the columns
    that explain it, whose norms before any centring are `sizes`.
    """
    rows, width = factor.shape
    is_clear = rows == width > 0 and (np.abs(factor.diagonal()) > floors).all()
    if is_clear and (sizes @ np.abs(inverse(factor))).max() * ROUNDING < 1:
        return np.arange(width)
    kept: list[int] = []
    directions, inverted = np.zeros((rows, rows)), np.zeros((rows, rows))
    for column in range(width):
        rank = len(kept)
        if rank == rows:
            break
        known, left, along = directions[:rank], factor[:, column], np.zeros(rank)
        for _ in range(2):  # Gram-Schmidt is exact to rounding when done twice.
            shares = known @ left
            left, along = left - shares @ known, along + shares
        slopes = inverted[:rank, :rank] @ along
        length = column_norms(left)
        if length > max(floors[column], ROUNDING * (sizes[column] + np.abs(slopes) @ sizes[kept])):
            directions[rank] = left / length
            inverted[:rank, rank], inverted[rank, rank] = -slopes / length, 1 / length
            kept.append(column)
    return np.array(kept, dtype=np.intp)
