"""The negative binomial's θ by maximum likelihood, for given means.

The score is a sum of terms near log θ that comes to about 1 / θ². It is rearranged here so that
they never meet, since nearly Poisson counts have a large θ.
"""

import numpy as np
from scipy import special

SMALLEST = 1e-10
# Beyond this many times the largest mean, θ adds nothing to a variance that data could show.
LARGEST = 1e8
SERIES_FROM = 200.0


def best_theta(y: np.ndarray, mu: np.ndarray, weights: np.ndarray, start: float) -> float:
    """The maximum that is uphill from `start`. It is infinite if the counts are no wilder than
    Poisson's."""
    from scipy.optimize import brentq

    def score(log_theta: float) -> float:
        theta = np.exp(log_theta)
        excess = (y - mu) / (theta + mu)
        growth = np.log1p(np.abs(y - mu) / (theta + np.minimum(y, mu)))
        rests = _digamma_rest(theta + y) - _digamma_rest(np.array([theta]))
        return weights @ (rests + (np.copysign(growth, excess) - excess))

    here = np.log(start)
    stride = 0.5 if score(here) > 0 else -0.5
    while score(here + stride) * stride > 0:
        here += stride
        if here > np.log(LARGEST * max(mu.max(), 1)):
            return np.inf
        if here < np.log(SMALLEST):
            return SMALLEST
    return float(np.exp(brentq(score, here, here + stride, xtol=1e-12)))


def theta_error(y: np.ndarray, mu: np.ndarray, weights: np.ndarray, theta: float) -> float:
    """The standard error, from the observed information."""
    rests = _trigamma_rest(np.array([theta])) - _trigamma_rest(theta + y)
    information = weights @ (rests - np.square((y - mu) / (theta + mu)) / (theta + y))
    return float(information**-0.5) if information > 0 else np.nan


def _digamma_rest(x: np.ndarray) -> np.ndarray:
    """ψ(x) − log x."""
    r = 1 / x
    series = -r / 2 - r**2 * (1 / 12 - r**2 * (1 / 120 - r**2 / 252))
    return np.where(x < SERIES_FROM, special.digamma(x) - np.log(x), series)


def _trigamma_rest(x: np.ndarray) -> np.ndarray:
    """ψ′(x) − 1 / x."""
    r = 1 / x
    series = r**2 / 2 + r**3 * (1 / 6 - r**2 * (1 / 30 - r**2 / 42))
    return np.where(x < SERIES_FROM, special.zeta(2, x) - r, series)
