"""Random numbers from R's other distributions. All follow `set_seed`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from rstyle.base.arguments import checked, number, whole
from rstyle.base.random import recycled, rnorm, stream
from rstyle.stats import binomial_draws


@checked
def rbinom(n: int, size: Any, prob: Any) -> np.ndarray:
    """Binomial counts, the same as R's after the same seed.

    Args:
        n: How many.
        size: The number of trials: a number, or a vector that is recycled.
        prob: The chance of success, likewise.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> rbinom(5, 10, 0.5)
        array([4, 4, 5, 7, 4])
    """
    sizes, probs = recycled("size", size, n), recycled("prob", prob, n)
    if np.any((sizes < 0) | (sizes % 1 > 0) | (sizes >= 2**31 - 1)):
        raise ValueError("size must be whole numbers, from 0 to 2,147,483,646.")
    if np.any((probs < 0) | (probs > 1)):
        raise ValueError('prob must be between 0 and 1. Ask predict() for type="response".')
    counts = np.where(probs == 1, sizes, 0).astype(np.int64)
    varies = (sizes > 0) & (probs > 0) & (probs < 1)  # R draws nothing for the others.
    fill = partial(binomial_draws.fill, sizes=sizes[varies], probs=probs[varies])
    counts[varies] = stream().by_rejection(int(varies.sum()), fill)
    return counts


@checked
def rpois(n: int, lambda_: Any) -> np.ndarray:
    """Poisson counts. They follow the seed, but are not R's draws.

    Args:
        n: How many.
        lambda_: The mean: a number, or a vector that is recycled.

    Example:
        >>> from rstyle import *
        >>> rpois(3, [0, 0, 0])
        array([0, 0, 0])
    """
    means = recycled("lambda_", lambda_, n)
    if np.any(means < 0):
        raise ValueError("lambda_ must not be negative.")
    return stream().generator().poisson(means)


@checked
def rgamma(n: int, shape: Any, rate: Any = None, scale: Any = None) -> np.ndarray:
    """Gamma random numbers. They follow the seed, but are not R's draws.

    Args:
        n: How many.
        shape: A number, or a vector that is recycled.
        rate: Likewise; 1 by default. The mean is shape / rate.
        scale: 1 / rate, in its place.

    Example:
        >>> from rstyle import *
        >>> round(float(rgamma(100_000, 6, rate=2).mean()), 1)
        3.0
    """
    if rate is not None and scale is not None:
        raise TypeError("Pass rate= or scale=, not both.")
    name, given = ("rate", 1 if rate is None else rate) if scale is None else ("scale", scale)
    shapes, units = recycled("shape", shape, n), recycled(name, given, n)
    if np.any(shapes < 0) or np.any(units <= 0):
        raise ValueError(f"shape must not be negative, and {name} must be above 0.")
    return stream().generator().gamma(shapes, 1 / units if scale is None else units)


@checked
def mvrnorm(n: int = 1, mu: Any = None, Sigma: Any = None, tol: float = 1e-6) -> Any:
    """Multivariate normal rows, as in MASS: R's normal draws, turned by Sigma's eigenvectors.

    They are R's where the eigenvectors' signs are, which depends on the LAPACK in use.

    Args:
        n: How many rows. With 1, the result is a vector.
        mu: The means. Its labels, or Sigma's, name the columns.
        Sigma: The covariance matrix.
        tol: How far below 0 an eigenvalue may be, as a share of the largest.

    Example:
        >>> from rstyle import *
        >>> mvrnorm(5, [0, 0], [[1, 0.5], [0.5, 1]]).shape
        (5, 2)
    """
    rows, names = whole("n", n), getattr(Sigma, "columns", None)
    if isinstance(mu, pd.Series):
        if isinstance(Sigma, pd.DataFrame) and set(mu.index) == set(Sigma.columns):
            Sigma = Sigma.loc[mu.index, mu.index]
        names = mu.index
    means, covariance = np.asarray(mu, dtype=float).ravel(), np.atleast_2d(Sigma).astype(float)
    if covariance.shape != (len(means),) * 2 or not np.isfinite([*means, covariance.sum()]).all():
        raise ValueError("mu must be finite numbers, and Sigma have a row and a column for each.")
    values, vectors = linalg.eigh(covariance, driver="evr")
    slack = number("tol", tol, 0) * abs(values[-1])
    if values[0] < -slack or np.abs(covariance - covariance.T).max() > slack:
        raise ValueError("Sigma must be symmetric and positive definite.")
    root = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    drawn = means + (root @ rnorm(rows * len(means)).reshape(len(means), rows)).T
    if names is None:
        return drawn[0] if rows == 1 else drawn
    return pd.Series(drawn[0], names) if rows == 1 else pd.DataFrame(drawn, columns=names)
