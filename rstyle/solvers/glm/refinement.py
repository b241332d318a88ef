"""Winning back the digits that a least-squares solution loses to cancellation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.solvers.glm.basis import ROW_COST, AnyReduced, KeptColumns, centred
from rstyle.solvers.glm.root import Root
from rstyle.solvers.triangular import for_blocks, is_small

# A large problem is refined only if rounding in a column can grow this much in a coefficient.
MUCH_GROWTH = 100
# Two numbers of this many bits have a product, and 2¹⁶ such products a sum, that does not round.
LEADING_BITS = 18

# For the counted ones among some rows: the kept columns over their scales, as their leading bits
# and the rest; and those scales.
Halves = Callable[[slice, np.ndarray], tuple[Any, Any, np.ndarray]]


def repays_refining(reduced: AnyReduced, root: Root, rows: int, intercept: bool) -> bool:
    """The intercept is not judged: a rare first level makes it uncertain, but not inexact."""
    is_quick = is_small(rows, len(reduced.effects))
    return is_quick or bool(np.any((reduced.norms * root.errors())[int(intercept) :] > MUCH_GROWTH))


def refined(
    coefficients: np.ndarray,
    x: Any,
    y: np.ndarray,
    weights: np.ndarray,
    basis: KeptColumns,
    root: Root,
) -> tuple[np.ndarray, float]:
    """The coefficients of x's own columns and the deviance, after a step of iterative refinement.

    The residuals and their products with the columns are sums that nearly cancel, so they are
    worked out with extra bits. The step itself is small, and needs none.
    """
    is_dense = isinstance(x, np.ndarray)
    halves = (_dense_halves if is_dense else _sparse_halves)(x, basis)

    def sums(rows: slice) -> tuple[np.ndarray, float]:
        counted = weights[rows] > 0
        high, low, scales = halves(rows, counted)
        leading, rest = _product(high, low, coefficients * scales)
        residuals = (y[rows][counted] - leading) - rest
        weighted = residuals * weights[rows][counted]
        return np.array(_product(high.T, low.T, weighted)) * scales, weighted @ residuals

    with np.errstate(over="ignore", invalid="ignore"):
        parts, squares = zip(
            *for_blocks(sums, len(y), x.shape[1] if is_dense else ROW_COST), strict=True
        )
    if not np.isfinite(parts).all():  # Huge columns times a huge response.
        return coefficients, sum(squares)
    gradient = np.array([math.fsum(column) for column in np.vstack(parts).T])
    if basis.intercept:
        gradient[1:] -= basis.centre[basis.kept[1:] - 1] * gradient[0]
    effects = root.whiten(gradient)
    deviance = max(sum(squares) - effects @ effects, 0.0)
    return coefficients + basis.uncentre(root.times(effects)), float(deviance)


def _dense_halves(x: np.ndarray, basis: KeptColumns) -> Halves:
    def halves(rows: slice, counted: np.ndarray) -> tuple[Any, Any, np.ndarray]:
        columns = centred(x[rows][counted], np.zeros(x.shape[1]), basis.intercept)[:, basis.kept]
        scales = _power_of_two(np.abs(columns).max(axis=0, initial=0))
        return *_split(columns / scales, 1.0), scales

    return halves


def _sparse_halves(x: sparse.csc_array, basis: KeptColumns) -> Halves:
    ones = sparse.csc_array(np.ones((x.shape[0], int(basis.intercept))))
    whole = sparse.hstack([ones, x], format="csc")[:, basis.kept].tocsr()

    def halves(rows: slice, counted: np.ndarray) -> tuple[Any, Any, np.ndarray]:
        high, sizes = whole[rows][counted], np.zeros(len(basis.kept))
        np.maximum.at(sizes, high.indices, np.abs(high.data))
        low, scales = high.copy(), _power_of_two(sizes)
        high.data, low.data = _split(high.data / scales[high.indices], 1.0)
        return high, low, scales

    return halves


def _product(
    high: np.ndarray, low: np.ndarray, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(high + low) @ vector, as a leading part that is exact, and the small rest."""
    leading, rest = _split(vector, _power_of_two(np.abs(vector).max(initial=0)))
    return high @ leading, high @ rest + low @ vector


def _split(values: np.ndarray, bound: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """`values`, none beyond the power of two `bound`, as their leading bits and the rest."""
    unit = bound / 2**LEADING_BITS
    leading = np.rint(values / unit) * unit
    return leading, values - leading


def _power_of_two(sizes: np.ndarray) -> np.ndarray:
    """The next above each size. Scaling by it rounds nothing."""
    return np.ldexp(1.0, np.frexp(sizes)[1])
