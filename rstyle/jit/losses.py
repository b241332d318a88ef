"""The losses that the paths, boosting and glm share, with an exp and a log that vectorise."""

import math
from pathlib import Path

import numpy as np
from scipy import special

from rstyle.jit.kernels import REORDER_SUMS
from rstyle.jit.linking import LinkedKernels

_kernels = LinkedKernels(Path(__file__).parent, fastmath=REORDER_SUMS)
inner, inlined = _kernels.inner, _kernels.inlined

GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL = range(4)
FAMILIES = {
    "gaussian": GAUSSIAN,
    "binomial": BINOMIAL,
    "poisson": POISSON,
    "multinomial": MULTINOMIAL,
}
LN2 = math.log(2.0)
# Keeps a row in the model when its fitted probability has rounded to 0 or 1. glm's FARTHEST_LINK
# needs it to be far below e^-36.
LEAST_CURVATURE = 1e-30


@inlined
def exp(x: float) -> float:
    """e^x to a few units in the last place, with x held to ±600."""
    x = -600.0 if x < -600.0 else x
    x = 600.0 if x > 600.0 else x
    power = np.floor(x * (1.0 / LN2) + 0.5)
    r = x - power * LN2
    square = r * r
    # Taylor's series, in its even and odd halves so that the two chains overlap.
    even = 1 / 40320 + square * (1 / 3628800 + square * (1 / 479001600))
    even = 1.0 + square * (1 / 2 + square * (1 / 24 + square * (1 / 720 + square * even)))
    odd = 1 / 5040 + square * (1 / 362880 + square * (1 / 39916800))
    odd = 1.0 + square * (1 / 6 + square * (1 / 120 + square * odd))
    return (even + r * odd) * np.int64((np.int32(power) + 1023) << 52).view(np.float64)


@inlined
def log1p_of_fraction(x: float) -> float:
    """log(1 + x) for x in [0, 1], from the series of atanh."""
    halved = x > 0.41421356
    s = (x - 1.0 if halved else x) / (x + 3.0 if halved else x + 2.0)
    z = s * s
    series = 1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17 + z * (1 / 19))))
    series = 1.0 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * series))))
    return 2.0 * s * series + (LN2 if halved else 0.0)


@inner
def scalar_loss(
    family: int, y: np.ndarray, weights: np.ndarray, link: np.ndarray, residual: np.ndarray
) -> float:
    """The loss at `link`, which is overwritten with the curvature."""
    loss = 0.0
    if family == GAUSSIAN:
        for i in range(len(link)):
            error = link[i] - y[i]
            loss += 0.5 * weights[i] * error * error
            residual[i] = weights[i] * error
            link[i] = weights[i]
    elif family == BINOMIAL:
        for i in range(len(link)):
            eta = link[i]
            odds = exp(-abs(eta))
            larger = 1.0 / (1.0 + odds)
            smaller = odds * larger
            unlikely = 1.0 - y[i] if eta > 0.0 else y[i]
            loss += weights[i] * (log1p_of_fraction(odds) + unlikely * abs(eta))
            residual[i] = weights[i] * (unlikely - smaller if eta > 0.0 else smaller - unlikely)
            link[i] = weights[i] * (smaller * larger + LEAST_CURVATURE)
    else:
        for i in range(len(link)):
            mean = exp(link[i])
            loss += weights[i] * (mean - y[i] * link[i])
            residual[i] = weights[i] * (mean - y[i])
            link[i] = weights[i] * (mean + LEAST_CURVATURE)
    return loss


def saturated_loss(family: str, y: np.ndarray, weights: np.ndarray) -> float:
    """The loss of a perfect fit, from which the deviance is counted."""
    if family == "gaussian":
        return 0.0
    if family == "poisson":
        return float(((y - special.xlogy(y, y)) * weights).sum())
    if not np.any((y > 0) & (y < 1)):
        return 0.0
    entropy = special.entr(y) + (special.entr(1 - y) if family == "binomial" else 0)
    return float((entropy * weights).sum())
