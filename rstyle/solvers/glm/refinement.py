"""Winning back the digits that a least-squares solution loses to cancellation."""

import math

import numpy as np

from rstyle.solvers.glm.basis import Basis, centred
from rstyle.solvers.triangular import column_norms, for_blocks, is_small

# A large problem is refined only if rounding in a column can grow this much in a coefficient.
MUCH_GROWTH = 100
# Two numbers of this many bits have a product, and 2¹⁶ such products a sum, that does not round.
LEADING_BITS = 18


def repays_refining(factor: np.ndarray, root: np.ndarray, rows: int) -> bool:
    """`factor` is the triangle of the centred columns, and `root` its inverse."""
    errors = column_norms(root.T)
    return is_small(rows, len(root)) or bool(np.any(column_norms(factor) * errors > MUCH_GROWTH))


def refined(
    coefficients: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    basis: Basis,
    root: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The coefficients of x's own columns and the deviance, after a step of iterative refinement.

    The residuals and their products with the columns are sums that nearly cancel, so they are
    worked out with extra bits. The step itself is small, and needs none.
    """

    def sums(rows: slice) -> tuple[np.ndarray, float]:
        counted = weights[rows] > 0
        columns = centred(x[rows][counted], np.zeros(x.shape[1]), basis.intercept)[:, basis.kept]
        scales = _power_of_two(np.abs(columns).max(axis=0, initial=0))
        high, low = _split(columns / scales, 1.0)
        leading, rest = _product(high, low, coefficients * scales)
        residuals = (y[rows][counted] - leading) - rest
        weighted = residuals * weights[rows][counted]
        return np.array(_product(high.T, low.T, weighted)) * scales, weighted @ residuals

    with np.errstate(over="ignore", invalid="ignore"):
        parts, squares = zip(*for_blocks(sums, *x.shape), strict=True)
    if not np.isfinite(parts).all():  # Huge columns times a huge response.
        return coefficients, sum(squares)
    gradient = np.array([math.fsum(column) for column in np.vstack(parts).T])
    if basis.intercept:
        gradient[1:] -= basis.centre[basis.kept[1:] - 1] * gradient[0]
    effects = gradient @ root
    deviance = max(sum(squares) - effects @ effects, 0.0)
    return coefficients + basis.uncentre(root @ effects), float(deviance)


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
