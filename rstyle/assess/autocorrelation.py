"""R's `acf`, for one series."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from scipy.special import ndtri

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.printing import named_text
from rstyle.base.results import Result, Section
from rstyle.base.vectors import as_numbers
from rstyle.plots.inference import plot_lags
from rstyle.plots.parameters import Axes, PlotOptions

# For each type, the printout's heading and the plot's axis.
TYPES = {
    "correlation": ("Autocorrelations", "ACF"),
    "covariance": ("Autocovariances", "ACF (cov)"),
    "partial": ("Partial autocorrelations", "Partial ACF"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Acf(Result):
    """How a series goes with its own past.

    Attributes:
        acf: The estimate at each lag.
        lag: The lags, in observations: from 0, or from 1 for partial autocorrelations.
        type: "correlation", "covariance" or "partial".
        n_used: The length of the series.
        series: Its name.
    """

    acf: np.ndarray
    lag: np.ndarray
    type: str
    n_used: int
    series: str

    def plot(self, ci: float = 0.95, **options: Unpack[PlotOptions]) -> Axes:
        """A bar at each lag. White noise stays between the dashed lines with probability `ci`."""
        level = number("ci", ci, 0, 1)
        has_band = 0 < level < 1 and self.type != "covariance"
        band = ndtri((1 + level) / 2) / math.sqrt(self.n_used) if has_band else None
        return plot_lags(self.lag, self.acf, band, self.series, TYPES[self.type][1], options)

    def _sections(self) -> Iterator[Section]:
        yield f"{TYPES[self.type][0]} of series {self.series!r}, by lag"
        is_covariance = self.type == "covariance"
        yield named_text(self.lag.tolist(), self.acf if is_covariance else self.acf.round(3), 3)


@checked
def acf(
    x: Any,
    lag_max: int | None = None,
    type: str = "correlation",
    plot: bool = True,
    na_action: str = "fail",
    demean: bool = True,
    *,
    ci: float = 0.95,
    **options: Unpack[PlotOptions],
) -> Acf:
    """The autocorrelations of a series, such as a fit's residuals, and their plot.

    Args:
        x: One series, in time order and equally spaced.
        lag_max: The last lag. By default, 10 log10(n).
        type: "correlation", "covariance" or "partial".
        plot: Whether to draw it.
        na_action: "fail" refuses missing values, and "pass" uses the complete pairs at each lag.
        demean: Subtract the mean first. Partial autocorrelations always do.
        ci: The coverage of the plot's band for white noise, or 0 for no band.
        **options: As for `plot`.

    Example:
        >>> from rstyle import *
        >>> acf([1, 2, 3, 4, 5], lag_max=2, plot=False)
        Autocorrelations of series 'x', by lag
        <BLANKLINE>
           0    1    2
         1.0  0.4 -0.1
    """
    from statsmodels.tsa.stattools import levinson_durbin

    kind, values = choice("type", type, TYPES), _series(x, na_action)
    first, count = int(kind == "partial"), len(values)
    last = int(10 * math.log10(count)) if lag_max is None else whole("lag_max", lag_max, first)
    last = min(last, count - 1)
    if flag("demean", demean) or kind == "partial":
        for _ in range(2):  # The second pass makes a constant series exactly 0.
            values = values - np.nanmean(values)
    found = _autocovariances(values, last)
    if kind != "covariance":
        if found[0] == 0:
            raise ValueError("x is constant, so it has no autocorrelations.")
        found = np.clip(found / found[0], -1, 1)
    if kind == "partial":
        found = levinson_durbin(found, last, isacov=True)[2][1:]
    name = getattr(x, "name", None)
    result = Acf(found, np.arange(first, last + 1), kind, count, str(name or "x"))
    if flag("plot", plot):
        result.plot(ci, **options)
    return result


def _series(x: Any, na_action: Any) -> np.ndarray:
    rule = choice(
        "na_action", str(na_action).removeprefix("na.").removeprefix("na_"), ("fail", "pass")
    )
    values = as_numbers("x", x)
    if rule == "fail" and np.isnan(values).any():
        raise ValueError('x has missing values. To use the complete pairs, pass na_action="pass".')
    if np.isinf(values).any() or np.isfinite(values).sum() < 2:
        raise ValueError("x needs two or more numbers, and no infinite ones.")
    return values


def _autocovariances(values: np.ndarray, last: int) -> np.ndarray:
    """As in R, each sum of products is divided by its number of complete pairs plus its lag."""
    from statsmodels.tsa.stattools import acovf

    def mean_products(series: np.ndarray) -> np.ndarray:
        return acovf(series, demean=False, fft=False, nlag=last)

    if (known := ~np.isnan(values)).all():
        return mean_products(values)
    pairs = mean_products(known.astype(float))
    divisors = np.where(pairs > 0, pairs + np.arange(last + 1) / len(values), np.nan)
    return mean_products(np.nan_to_num(values)) / divisors
