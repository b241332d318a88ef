"""A whole regression in one kernel, which gives up at the first thing that needs judgement.

Its steps are those of `scoring.ascend`, for a fit that needs no halving and has no aliased column.
`canonical.plain_fit` says which fits try it.
"""

import math
from typing import NamedTuple

import numpy as np

from rstyle.jit.losses import BINOMIAL, GAUSSIAN, POISSON, exp
from rstyle.solvers.glm.basis import DISTANT
from rstyle.solvers.glm.row_pass import FARTHEST_LINK, ROWS_AT_ONCE, entry, inner, tally
from rstyle.solvers.glm.scoring import CONVERGED, SURELY_DOWNHILL

GAVE_UP = 0, 0.0
# A fit that needs more may be separated.
MOST_STEPS = 12
# Up to this sum of the columns' variance inflation factors, ten digits survive the cross-products.
MOST_INFLATION = 1e5
# A sum of squares beyond this or its reciprocal is too near to overflow or underflow.
LARGEST_SQUARES = 1e200
# Ten digits survive in a deviance, or in residuals, of this share of what they are a difference of.
LEAST_SHARE = 1e-5


class Work(NamedTuple):
    """The kernel's memory, and so its result. Column 0 is the intercept."""

    # Columns × rows, less the `centre`.
    z: np.ndarray
    eta: np.ndarray
    # Until the end, the next two hold whatever is needed of each row.
    mu: np.ndarray
    shares: np.ndarray
    centre: np.ndarray
    beta: np.ndarray
    step: np.ndarray
    # The triangle R with RᵀR = zᵀWz, and then a column of effects. `root` is R⁻¹.
    factor: np.ndarray
    root: np.ndarray
    spare: np.ndarray

    @classmethod
    def of(cls, rows: int, width: int) -> "Work":
        by_row = np.empty((width, rows)), np.zeros(rows), np.empty(rows), np.empty(rows)
        squares = np.zeros((width, width + 1)), np.zeros((width, width))
        by_column = np.zeros(width), np.zeros(width), np.empty(width)
        return cls(*by_row, *by_column, *squares, np.empty((3, ROWS_AT_ONCE)))


@entry
def newton(
    family: int,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    least_loss: float,
    epsilon: float,
    work: Work,
) -> tuple[int, float]:
    """The iterations that R would count, and the deviance; or GAVE_UP. `x` is columns × rows."""
    z, eta, factor, rows = work.z, work.eta, work.factor, len(y)
    _first_regression(family, y, weights, offset, work.mu, work.shares)
    total = _centre(x, work.shares, work.centre, z)
    tally(GAUSSIAN, z, work.mu, work.shares, eta, 0, rows, work.spare, factor)
    for j in range(len(z)):
        if not factor[j, j] > (DISTANT * work.centre[j]) ** 2 * total:
            return GAVE_UP
    for i in range(rows):
        eta[i] = offset[i]
    deviance, flat_after = math.inf, 0
    for steps in range(1, MOST_STEPS + 1):
        if not _solve(factor, work.root, work.step):
            return GAVE_UP
        size, farthest = _move(z, work.step, work.beta, eta, work.shares)
        if family == GAUSSIAN:
            unit = math.sqrt(deviance / total)
            is_sound = unit > LEAST_SHARE * farthest
        else:
            unit = 1.0
            is_sound = deviance > LEAST_SHARE * (abs(least_loss) + total)
            is_sound = is_sound and farthest <= FARTHEST_LINK
        if not is_sound:
            return GAVE_UP
        if steps > 1 and size <= CONVERGED * unit:
            _means(family, eta, work.mu)
            return flat_after or steps, deviance
        for j in range(len(z)):
            for k in range(len(z) + 1):
                factor[j, k] = 0.0
        before = deviance
        deviance = 2 * (tally(family, z, y, weights, eta, 0, rows, work.spare, factor) - least_loss)
        if not (deviance <= before or size < SURELY_DOWNHILL * unit):
            return GAVE_UP
        if not flat_after and abs(before - deviance) < epsilon * (deviance + 0.1):
            flat_after = steps
    return GAVE_UP


@inner
def _first_regression(
    family: int,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    target: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Write the working response and weights at R's starting means."""
    for i in range(len(y)):
        if family == BINOMIAL:
            mean = (weights[i] * y[i] + 0.5) / (weights[i] + 1)
            link, variance = math.log(mean / (1 - mean)), mean * (1 - mean)
        elif family == POISSON:
            mean = variance = y[i] + 0.1
            link = math.log(mean)
        else:
            link, mean, variance = y[i], y[i], 1.0
        target[i], shares[i] = link - offset[i] + (y[i] - mean) / variance, weights[i] * variance


@inner
def _centre(x: np.ndarray, shares: np.ndarray, centre: np.ndarray, z: np.ndarray) -> float:
    """Write the columns' weighted means, and z. It gives the sum of the weights."""
    total = 0.0
    for i in range(len(shares)):
        total += shares[i]
        z[0, i] = 1.0
    for j in range(len(x)):
        column, centred, mean = x[j], z[j + 1], 0.0
        for i in range(len(shares)):
            mean += shares[i] * column[i]
        centre[j + 1] = mean = mean / total
        for i in range(len(shares)):
            centred[i] = column[i] - mean
    return total


@inner
def _solve(factor: np.ndarray, root: np.ndarray, step: np.ndarray) -> bool:
    """Turn the products into their Cholesky factor, and solve. False if that is not accurate."""
    width, inflation = len(factor), 0.0
    for j in range(width):
        step[j] = factor[j, j]  # Until it is written, it holds the columns' sums of squares.
        if not 1 / LARGEST_SQUARES < step[j] < LARGEST_SQUARES:
            return False
        for i in range(j):
            for k in range(j, width + 1):
                factor[j, k] -= factor[i, j] * factor[i, k]
        pivot = math.sqrt(factor[j, j])
        for k in range(j, width + 1):
            factor[j, k] /= pivot
        for i in range(j + 1):
            left = 1.0 if i == j else 0.0
            for k in range(i, j):
                left -= root[i, k] * factor[k, j]
            root[i, j] = left / pivot
            inflation += step[i] * root[i, j] ** 2
    for j in range(width):
        step[j] = 0.0
        for k in range(j, width):
            step[j] += root[j, k] * factor[k, width]
    return inflation <= MOST_INFLATION


@inner
def _move(
    z: np.ndarray, step: np.ndarray, beta: np.ndarray, eta: np.ndarray, change: np.ndarray
) -> tuple[float, float]:
    """Take the step. It gives the largest change to `eta`, and then the largest `eta`."""
    for i in range(len(eta)):
        change[i] = 0.0
    for j in range(len(z)):
        column, slope = z[j], step[j]
        beta[j] += slope
        for i in range(len(eta)):
            change[i] += slope * column[i]
    size = farthest = 0.0
    for i in range(len(eta)):
        eta[i] += change[i]
        size, farthest = max(size, abs(change[i])), max(farthest, abs(eta[i]))
    return size, farthest


@inner
def _means(family: int, eta: np.ndarray, mu: np.ndarray) -> None:
    for i in range(len(eta)):
        if family == BINOMIAL:
            mu[i] = 1 / (1 + exp(-eta[i]))
        else:
            mu[i] = exp(eta[i]) if family == POISSON else eta[i]
