"""R's link functions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

Elementwise = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Link:
    # The linear predictor from the mean, and the mean from it.
    forward: Elementwise
    inverse: Elementwise
    # The inverse's derivative, and its second derivative over its first.
    slope: Elementwise
    bend: Elementwise
    # Beyond these values of the link, a mean would round to 0 or 1, or its square would overflow.
    limits: tuple[float, float] | None = None


def _logistic(eta: np.ndarray) -> np.ndarray:
    """Within the limits this is as exact as scipy's expit, and numpy's exp is vectorised."""
    return 1 / (1 + np.exp(-eta))


LINKS = {
    "identity": Link(np.positive, np.positive, np.ones_like, np.zeros_like),
    "log": Link(np.log, np.exp, np.exp, np.ones_like, (-300.0, 300.0)),
    "sqrt": Link(np.sqrt, np.square, lambda eta: 2 * eta, lambda eta: 1 / eta),
    "inverse": Link(
        lambda mu: 1 / mu, lambda eta: 1 / eta, lambda eta: -1 / eta**2, lambda eta: -2 / eta
    ),
    "1/mu^2": Link(
        lambda mu: 1 / mu**2,
        lambda eta: 1 / np.sqrt(eta),
        lambda eta: -0.5 / (eta * np.sqrt(eta)),
        lambda eta: -1.5 / eta,
    ),
    "logit": Link(
        lambda mu: np.log(mu / (1 - mu)),
        _logistic,
        lambda eta: 0.25 / np.cosh(eta / 2) ** 2,
        lambda eta: -np.tanh(eta / 2),
        (-36.0, 36.0),
    ),
    "probit": Link(
        special.ndtri,
        special.ndtr,
        lambda eta: np.exp(-0.5 * eta * eta) / np.sqrt(2 * np.pi),
        np.negative,
        (-8.1, 8.1),
    ),
    "cloglog": Link(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: -np.expm1(-np.exp(eta)),
        lambda eta: np.exp(eta - np.exp(eta)),
        lambda eta: -np.expm1(eta),
        (-36.0, 3.58),
    ),
}
