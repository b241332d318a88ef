"""scipy's distributions, mended where they are silently wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from rstyle.base.errors import warn

# Below this, 1 − p has lost half of p's digits.
TINY_TAIL = 1e-8
# Below this, scipy's incomplete beta function can underflow to 0.
LEAST_SURE = 1e-250
# What p may have lost, as on its way through a logarithm.
ROUNDING = 1e-12
# So many times df + 1 from the centre, the tail of a t is a power, to every digit.
POWER_TAIL_FROM = 1e9


class Law:
    """As scipy's frozen distribution, which takes ten times as long to make as to use."""

    def __init__(self, name: str, *parameters: Any) -> None:
        from scipy import stats  # It is slow to import.

        self.dist, self._parameters = getattr(stats, name), parameters

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *values: getattr(self.dist, method)(*values, *self._parameters)


class Student(Law):
    """scipy goes wrong in the far tails, even in a quantile's sign."""

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        (df,) = self._parameters
        with np.errstate(all="ignore"):
            far = self._log_tail(x) + np.log(df / np.abs(x))
            return np.where(self._is_far(np.abs(x)), far, self.dist.logpdf(x, df))

    def pdf(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self.logpdf(x))

    def cdf(self, q: np.ndarray) -> np.ndarray:
        found = self.dist.cdf(q, *self._parameters)
        if (is_far := self._is_far(np.abs(q))).any():
            tail = np.exp(np.where(is_far, self._log_tail(q), 0))
            return np.where(is_far, np.where(q < 0, tail, 1 - tail), found)
        return found

    def sf(self, q: np.ndarray) -> np.ndarray:
        return self.cdf(-q)

    def logcdf(self, q: np.ndarray) -> np.ndarray:
        return np.where(self._is_far(-q), self._log_tail(q), self.dist.logcdf(q, *self._parameters))

    def logsf(self, q: np.ndarray) -> np.ndarray:
        return self.logcdf(-q)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        (df,) = self._parameters
        with np.errstate(all="ignore"):
            far = np.exp((self._log_tail(1.0) - np.log(p)) / df)
        return np.where((p < 0.5) & self._is_far(far), -far, self.dist.ppf(p, df))

    def isf(self, p: np.ndarray) -> np.ndarray:
        return 0 - self.ppf(p)  # A plain minus would give −0 at the median.

    def _is_far(self, size: np.ndarray) -> np.ndarray:
        return size > POWER_TAIL_FROM * (self._parameters[0] + 1)

    def _log_tail(self, x: Any) -> np.ndarray:
        """Of the probability beyond x, if that is far."""
        (df,) = self._parameters
        with np.errstate(all="ignore"):
            power = df * (np.log(df) / 2 - np.log(np.abs(x)))
            return power - np.log(df) - special.betaln(df / 2, 0.5)


class NoncentralChiSquared(Law):
    """scipy's density at 0 is always 0. It is the central one's, times exp(−ncp / 2)."""

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        df, ncp = self._parameters
        return np.where(x == 0, Law("chi2", df).logpdf(0) - ncp / 2, self.dist.logpdf(x, df, ncp))

    def pdf(self, x: np.ndarray) -> np.ndarray:
        return np.where(
            x == 0, np.exp(self.logpdf(np.zeros(()))), self.dist.pdf(x, *self._parameters)
        )


class _Searched(Law):
    """A law from 0 to a finite end, whose quantiles of a tiny p are found by bisection."""

    def _quantile(self, p: np.ndarray, inverse: Any, tail: Any, reaches: Any) -> np.ndarray:
        """The least values at which `tail` `reaches` p."""
        if np.any((p > 0) & (p < LEAST_SURE)):
            warn(f"The quantile of a probability below {LEAST_SURE:g} may be inexact.")
        p, *parameters = np.broadcast_arrays(p, *self._parameters)
        is_tiny = (p > 0) & (p < TINY_TAIL) & np.isfinite(sum(parameters))
        values = np.array(inverse(np.where(is_tiny, 0.5, p), *parameters))
        if not is_tiny.any():
            return values
        p, *parameters = (each[is_tiny] for each in (p, *parameters))
        # Read as whole numbers, the bits of positive floats are in the floats' order.
        enough = np.full(len(p), self.dist.support(*parameters)[1], float).view(np.int64)
        too_few = np.full_like(enough, -1)
        for _ in range(int(enough.max()).bit_length()):
            middle = enough - (enough - too_few) // 2
            is_enough = reaches(tail(middle.view(float), *parameters), p)
            too_few, enough = np.where(is_enough, [too_few, middle], [middle, enough])
        values[is_tiny] = enough.view(float)
        return values


class Binomial(_Searched):
    """scipy's quantiles allow no rounding in p, and those of a tiny p can be wrong."""

    def logpmf(self, x: np.ndarray) -> np.ndarray:
        """scipy's own is a difference of huge logarithms, if the size is large."""
        chance = self.dist.pmf(x, *self._parameters)
        is_held = (chance > LEAST_SURE) & (chance < 0.5)
        logs = np.log(np.where(is_held, chance, 1))
        return np.where(is_held, logs, self.dist.logpmf(x, *self._parameters))

    def ppf(self, p: np.ndarray) -> np.ndarray:
        limit = np.where(p < 0.75, p * (1 - ROUNDING), p)
        return self._quantile(limit, self.dist.ppf, self.dist.cdf, np.greater_equal)

    def isf(self, p: np.ndarray) -> np.ndarray:
        limit = np.where(p < 0.75, p * (1 + ROUNDING), p)
        return self._quantile(limit, self.dist.isf, self.dist.sf, np.less_equal)


class Beta(_Searched):
    """scipy's quantiles can be wrong from a p of 1e-8, and its special functions' from 1e-50."""

    def ppf(self, p: np.ndarray) -> np.ndarray:
        inverse, tail = map(_shapes_last, (special.betaincinv, special.betainc))
        return self._quantile(p, inverse, tail, np.greater_equal)

    def isf(self, p: np.ndarray) -> np.ndarray:
        inverse, tail = map(_shapes_last, (special.betainccinv, special.betaincc))
        return self._quantile(p, inverse, tail, np.less_equal)


def _shapes_last(function: np.ufunc) -> Callable[..., np.ndarray]:
    return lambda x, a, b: function(a, b, x)
