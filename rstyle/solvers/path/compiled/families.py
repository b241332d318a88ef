"""The multinomial loss and its curvature, and any other family's loss along a path."""

import math

import numpy as np

from rstyle.jit.losses import LEAST_CURVATURE, exp, scalar_loss
from rstyle.solvers.path.compiled.decorators import entry, inner
from rstyle.solvers.path.compiled.records import Rows


@inner
def multinomial_loss(rows: Rows, low: int, high: int) -> float:
    """The loss at the links in `rows.curvature`, which are overwritten with the probabilities."""
    weights, top, total = rows.weights[low:high], rows.spare[0], rows.spare[1]
    count = len(weights)
    for i in range(count):
        top[i], total[i] = -np.inf, 0.0
    for k in range(len(rows.response)):
        link = rows.curvature[k][low:]
        for i in range(count):
            top[i] = link[i] if link[i] > top[i] else top[i]
    loss = 0.0
    for k in range(len(rows.response)):
        link, y = rows.curvature[k][low:], rows.response[k][low:]
        for i in range(count):
            loss += weights[i] * y[i] * (top[i] - link[i])
            link[i] = exp(link[i] - top[i]) + LEAST_CURVATURE
            total[i] += link[i]
    for i in range(count):
        loss += weights[i] * math.log(total[i])
        total[i] = 1.0 / total[i]
    for k in range(len(rows.response)):
        share, y, residual = rows.curvature[k][low:], rows.response[k][low:], rows.residual[k][low:]
        for i in range(count):
            share[i] *= total[i]
            residual[i] = weights[i] * (share[i] - y[i])
    return loss


@inner
def pair_weights(
    weights: np.ndarray, shares: np.ndarray, k: int, other: int, out: np.ndarray
) -> None:
    """The multinomial loss's second derivative in the links of two classes."""
    same = 1.0 + 1e-15 if k == other else 0.0
    first, second = shares[k], shares[other]
    for i in range(len(out)):
        out[i] = weights[i] * first[i] * (same - second[i])


@entry
def losses(
    family: int,
    y: np.ndarray,
    weights: np.ndarray,
    links: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    """The loss at each row of `links`, which is overwritten."""
    for t in range(len(links)):
        out[t] = scalar_loss(family, y, weights, links[t], spare)
