"""R's B-spline and natural spline bases, on scipy's B-splines."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.base.arguments import flag, whole
from rstyle.base.errors import warn
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.vectors import as_numbers

MAX_COLUMNS = 5_000
MAX_DEGREE = 50


@dataclass(frozen=True, eq=False)
class Splines:
    """A basis. A natural one is cubic, and straight beyond its boundary knots."""

    knots: np.ndarray
    Boundary_knots: np.ndarray
    degree: int
    intercept: bool
    is_natural: bool

    @classmethod
    def placed_on(
        cls,
        x: np.ndarray,
        df: Any,
        knots: Any,
        intercept: Any,
        boundary: Any,
        degree: Any = 3,
        is_natural: bool = False,
    ) -> "Splines":
        """From the arguments of `bs` or `ns`. Knots that are not given come from `x`."""
        degree, intercept = whole("degree", degree, 1, MAX_DEGREE), flag("intercept", intercept)
        known = _known(x)
        ends = _boundary(known, boundary)
        fewest = (1 if is_natural else degree) + intercept
        wanted = None if df is None else whole("df", df, 0, MAX_COLUMNS)
        if knots is None:
            inner = _quantiles(known, ends, 0 if wanted is None else wanted - fewest)
        else:
            inner = _positions("knots", knots)
        if wanted not in (None, width := fewest + len(inner)):
            cause = "is too small" if knots is None else "does not fit the knots"
            warn(f"df={wanted} {cause}. As in R, the spline has df={width}.")
        if is_natural and np.any(inner >= ends[1]):
            raise ValueError(
                f"The knot {inner[-1]:g} is not below the upper boundary knot, {ends[1]:g}. "
                "Lower df, or choose the knots."
            )
        return cls(inner, ends, degree, intercept, is_natural)

    def __call__(self, x: np.ndarray) -> NamedMatrix:
        _known(x)
        size = 16 * len(x) * (len(self.knots) + self.degree + 1)
        require_memory(size, "This spline basis", "Use fewer knots.")
        nearest = np.clip(x, *self.Boundary_knots)
        beyond = np.abs(x - nearest) > 0
        if self.is_natural:
            basis = self._b_splines(nearest)
            basis[beyond] += (x - nearest)[beyond, None] * self._b_splines(nearest[beyond], 1)
            # The combinations that have no curvature at either end. R takes these ones.
            curvature = self._b_splines(self.Boundary_knots, 2)
            basis = basis @ np.linalg.qr(curvature.T + 0.0, mode="complete").Q[:, 2:]
        else:
            if beyond.any():
                low, high = self.Boundary_knots
                warn(f"bs() extrapolates beyond its boundary knots, {low:g} and {high:g}.")
            basis = self._b_splines(x)
        basis[np.isnan(x)] = np.nan
        return NamedMatrix(basis, list(map(str, range(1, basis.shape[1] + 1))))

    def _b_splines(self, x: np.ndarray, derivative: int = 0) -> np.ndarray:
        from scipy.interpolate import BSpline

        low, high = self.Boundary_knots
        inside = self.knots[(self.knots > low) & (self.knots < high)]
        knots = np.pad(np.r_[low, inside, high], self.degree, mode="edge")
        # A knot that is not inside the boundary adds a function that is 0 all through it.
        count, skipped = len(inside) + self.degree + 1, int(np.sum(self.knots <= low))
        columns = np.eye(count, len(self.knots) + self.degree + 1, skipped)
        return BSpline(knots, columns[:, 1 - self.intercept :], self.degree)(x, derivative)


def _known(x: np.ndarray) -> np.ndarray:
    if x.ndim != 1 or np.isinf(x).any():
        raise ValueError("A spline takes one vector of numbers, with no infinite ones.")
    return x[~np.isnan(x)]


def _positions(name: str, given: Any) -> np.ndarray:
    values = as_numbers(name, [given] if np.ndim(given) == 0 else given)
    if not np.isfinite(values).all() or len(values) > MAX_COLUMNS:
        raise ValueError(f"{name} must be finite numbers, at most {MAX_COLUMNS:,} of them.")
    return np.sort(values)


def _boundary(known: np.ndarray, given: Any) -> np.ndarray:
    if given is None:
        if not len(known) or known.min() == known.max():
            raise ValueError("A spline needs two distinct values of x, or Boundary_knots.")
        return np.array([known.min(), known.max()])
    ends = _positions("Boundary_knots", given)
    if len(ends) != 2 or ends[0] == ends[1]:
        raise ValueError("Boundary_knots must be two distinct numbers.")
    return ends


def _quantiles(known: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    if count <= 0:
        return np.empty(0)
    within = known[(known >= ends[0]) & (known <= ends[1])]
    if not len(within):
        raise ValueError("No value of x is within Boundary_knots, so df cannot place the knots.")
    return np.quantile(within, np.linspace(0, 1, count + 2)[1:-1])
