"""The plots of `acf` and `fdr_cut`."""

import numpy as np

from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions


def plot_lags(
    lags: np.ndarray,
    values: np.ndarray,
    band: float | None,
    series: str,
    ylab: str,
    options: PlotOptions,
) -> Axes:
    with panel(options, main=f"Series {series}", xlab="Lag", ylab=ylab) as ax:
        ax.vlines(lags, 0, values, colors(options, len(lags), "black"))
        ax.axhline(0, color="black", linewidth=0.8)
        for height in () if band is None else (-band, band):
            ax.axhline(height, color="blue", linestyle="--", linewidth=0.8)
        ax.locator_params("x", integer=True)
    return ax


def plot_discoveries(p: np.ndarray, rate: float, cut: float, options: PlotOptions) -> Axes:
    """Sorted p-values on log scales, where a 0 is drawn as a triangle at the foot."""
    ranks = np.arange(1, len(p) + 1)
    line = rate * ranks / len(p)
    foot = min(p[p > 0].min(initial=1), line[0] or 1) / 10
    xlab = "tests ordered by p-value"
    with panel(options, main=f"FDR = {rate:g}", xlab=xlab, ylab="p-values") as ax:
        other, found = colors(options, 2, ["grey60", "red"])
        ax.plot(ranks[p > cut], p[p > cut], ".", color=other)
        ax.plot(ranks[(p > 0) & (p <= cut)], p[(p > 0) & (p <= cut)], ".", color=found)
        ax.plot(ranks[p == 0], p[p == 0] + foot, "v", color=found)
        ax.plot(ranks, line, color="black", linewidth=1)
        ax.set(xscale="log", yscale="log")
    return ax
