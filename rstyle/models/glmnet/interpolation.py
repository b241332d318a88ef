"""A path's coefficients between its λ values."""

from dataclasses import replace

import numpy as np

from rstyle.solvers.path import Path


def interpolated(path: Path, wanted: np.ndarray) -> Path:
    """Intercepts and coefficients at `wanted`: linear in λ, as in R, and constant past the ends."""
    place = np.interp(-wanted, -path.lambdas, np.arange(len(path.lambdas)))
    before = np.floor(place).astype(np.intp)
    after, share = np.ceil(place).astype(np.intp), place - before

    def blend(values: np.ndarray) -> np.ndarray:
        low, high = values[before].T, values[after].T
        with np.errstate(invalid="ignore"):  # An intercept of −∞ stays so.
            return np.where(low == high, low, low + share * (high - low)).T

    return replace(
        path, lambdas=wanted, intercepts=blend(path.intercepts), values=blend(path.values)
    )
