"""One value with its replicates, and the arithmetic of each kind of interval."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from rstyle.base.printing import brief

Transform: TypeAlias = Callable[[Any], Any]


class NoInterval(ValueError):
    """These replicates do not give an interval of one kind, though they may give the others."""


def applied(function: Transform, values: Any) -> np.ndarray:
    """A number at a time, so that `math.log` does as well as `np.log`."""
    return np.vectorize(function, otypes=[float])(values)


@dataclass(frozen=True, eq=False)
class Estimate:
    """The original value `t0`, its replicates `t`, and their variances if they are known."""

    t0: float
    t: np.ndarray
    var_t0: float | None
    var_t: np.ndarray | None
    # As in R, the normal interval uses `var_t0` only if the user passed it by that name.
    is_variance_given: bool

    def transformed(self, h: Transform, hdot: Transform | None, is_studentized: bool) -> Self:
        """On the scale of `h`, with variances by the delta method."""
        moved = replace(self, t0=float(h(self.t0)), t=applied(h, self.t))
        if hdot is None:
            if is_studentized or self.is_variance_given:
                raise TypeError("With h, the variances need its derivative, hdot.")
            return moved
        return replace(
            moved,
            var_t0=None if self.var_t0 is None else self.var_t0 * float(hdot(self.t0)) ** 2,
            var_t=None if self.var_t is None else self.var_t * applied(hdot, self.t) ** 2,
        )

    def finite(self) -> Self:
        """Without the replicates that are missing or infinite."""
        kept = np.isfinite(self.t)
        if kept.sum() < 2 or not np.isfinite(self.t0):
            raise ValueError("An interval needs a finite value, and two or more finite replicates.")
        if np.ptp(t := self.t[kept]) <= 4 * np.spacing(np.abs(t).max()):
            raise ValueError(
                f"Every replicate is {brief(t[0])}, so there is no interval. Does the statistic "
                "use its second argument?"
            )
        return replace(self, t=t, var_t=None if self.var_t is None else self.var_t[kept])

    def interval(self, kind: str, tails: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """The ranks of the replicates used, and the ends. Like `tails`, they are levels × 2."""
        t0, t = self.t0, self.t
        error = np.sqrt(self.var_t0 or 0)
        if kind == "norm":
            error = error if self.is_variance_given else np.std(t, ddof=1)
            return None, 2 * t0 - t.mean() + error * ndtri(tails)
        if kind == "perc":
            return _quantiles(t, tails)
        if kind == "basic":
            ranks, ends = _quantiles(t, tails[:, ::-1])
            return ranks, 2 * t0 - ends
        with np.errstate(divide="ignore", invalid="ignore"):
            pivots = (t - t0) / np.sqrt(np.asarray(self.var_t))
        if np.isfinite(pivots).sum() < 2:
            raise NoInterval("There is no studentized interval: the variances are 0 or missing.")
        ranks, ends = _quantiles(pivots[np.isfinite(pivots)], tails[:, ::-1])
        return ranks, t0 - error * ends

    def bca(self, tails: np.ndarray, acceleration: float) -> tuple[np.ndarray, np.ndarray]:
        """As `interval`, with the tails moved for bias and for a standard error that varies."""
        if not np.isfinite(bias := ndtri(np.mean(self.t < self.t0))):
            raise NoInterval("There is no BCa interval: the replicates all lie on one side of t0.")
        shifted = bias + ndtri(tails)
        return _quantiles(self.t, ndtr(bias + shifted / (1 - acceleration * shifted)))


def _quantiles(values: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks (R + 1) × shares, and the values there, interpolated on the normal scale."""
    places = len(values) + 1
    scores = ndtri(np.arange(1, places) / places)
    return places * shares, np.interp(ndtri(shares), scores, np.sort(values))
