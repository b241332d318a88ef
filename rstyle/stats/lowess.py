"""Cleveland's robust scatter plot smoother.

statsmodels has one too, which departs from R's where x has ties or most residuals are 0, and lacks
the cut-offs on the weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, number, whole
from rstyle.base.results import Result, Section
from rstyle.base.vectors import as_numbers, require_same_order, to_pandas
from rstyle.jit.kernels import kernel

# A weight is 1 within this share of its reach, and 0 within this share of the end of it.
EDGE = 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Lowess(Result):
    """A smooth curve, which `lines` draws.

    Attributes:
        x: The x of every point, sorted.
        y: The curve's height there.
    """

    x: np.ndarray
    y: np.ndarray

    def _sections(self) -> Iterator[Section]:
        yield pd.DataFrame({"x": self.x, "y": self.y})


@checked
def lowess(
    x: Any, y: Any = None, f: float = 2 / 3, iter: int = 3, delta: float | None = None
) -> Lowess:
    """A smooth curve through a scatter plot, from local lines that outliers hardly move.

    Args:
        x: Numbers, or two columns that hold x and y.
        y: Numbers. Without it, a vector `x` is smoothed against 1, 2, …
        f: The share of the points that each local line uses.
        iter: How many times to fit again, with less weight on large residuals.
        delta: Points this near the last one fitted are interpolated. By default, 1% of the range.

    Example:
        >>> from rstyle import *
        >>> glass = data("fgl")
        >>> len(lowess(glass.Ca, glass.RI, f=0.3).y)
        214
    """
    across, up = _sorted_points(x, y)
    share, refits = number("f", f, 0, strict=True), whole("iter", iter)
    gap = 0.01 * float(np.ptp(across)) if delta is None else number("delta", delta, 0)
    span = min(len(across), max(2, int(min(share, 1) * len(across) + 1e-7)))
    smooth = _smooth(across, up, np.ones(len(up)), span, gap)
    for _ in range(refits):
        sizes = np.abs(up - smooth)
        reach = 6 * np.median(sizes)
        # With most points on the curve, or all, rounding would decide which ones are outliers.
        if reach <= 1e-7 * sizes.mean() or sizes.max() <= 1e-14 * np.abs(up).max():
            break
        shares = sizes / reach
        biweight = np.where(shares <= EDGE, 1, np.where(shares > 1 - EDGE, 0, (1 - shares**2) ** 2))
        smooth = _smooth(across, up, biweight, span, gap)
    return Lowess(across, smooth)


def _sorted_points(x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    require_same_order({"x": x, "y": y})
    x = to_pandas(x)
    if y is None and np.shape(x)[1:] == (2,):
        x, y = np.asarray(x).T
    elif y is None:
        x, y = np.arange(np.size(x)) + 1, x
    across, up = as_numbers("x", x), as_numbers("y", y)
    if len(across) != len(up) or not len(up):
        raise ValueError(f"lowess needs points, but x has {len(across)} values and y {len(up)}.")
    if not (np.isfinite(across).all() and np.isfinite(up).all()):
        raise ValueError("x or y has missing or infinite values. Leave those points out.")
    order = np.argsort(across, kind="stable")
    return across[order], up[order]


@kernel()
def _smooth(x: np.ndarray, y: np.ndarray, trust: np.ndarray, span: int, gap: float) -> np.ndarray:
    """One pass along sorted x. Each local line uses the `span` nearest points."""
    count = len(x)
    smooth = np.empty(count)
    left, at, done = 0, 0, -1
    while done < count - 1:
        while left + span < count and x[at] - x[left] > x[left + span] - x[at]:
            left += 1
        reach = max(x[at] - x[left], x[left + span - 1] - x[at])
        smooth[at] = _local_line(x, y, trust, at, left, reach)
        for skipped in range(done + 1, at):
            share = (x[skipped] - x[done]) / (x[at] - x[done])
            smooth[skipped] = share * smooth[at] + (1 - share) * smooth[done]
        done = at
        while done + 1 < count and x[done + 1] == x[at]:
            done += 1
            smooth[done] = smooth[at]
        at = done + 1
        while at + 1 < count and x[at + 1] <= x[done] + gap:
            at += 1
    return smooth


@kernel()
def _local_line(
    x: np.ndarray, y: np.ndarray, trust: np.ndarray, at: int, left: int, reach: float
) -> float:
    """The height at x[at] of a line fitted with tricube weights. It is flat if x hardly varies."""
    total = sum_x = sum_xx = sum_y = sum_xy = 0.0
    centre, per_reach = x[at], 1 / reach if reach > 0 else 0.0
    for row in range(left, len(x)):
        away = x[row] - centre
        if abs(away) > (1 - EDGE) * reach:
            if away > 0:
                break
            continue
        weight = trust[row]
        if abs(away) > EDGE * reach:
            weight *= (1 - (abs(away) * per_reach) ** 3) ** 3
        total += weight
        sum_x += weight * away
        sum_xx += weight * away * away
        sum_y += weight * y[row]
        sum_xy += weight * away * y[row]
    if total <= 0:
        return y[at]
    mean_x, mean_y = sum_x / total, sum_y / total
    variance = sum_xx / total - mean_x**2
    if variance <= (EDGE * (x[-1] - x[0])) ** 2:
        return mean_y
    return mean_y - mean_x * (sum_xy / total - mean_x * mean_y) / variance
