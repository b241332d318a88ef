"""The plots of `boot` and `tune`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.plots.canvas import panel, panel_options
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain
from rstyle.stats.binning import normal_scores

# Positive settings that span this factor go on a log scale.
WIDE_RANGE = 50
MOST_IN_A_LEGEND = 12


def plot_replicates(t: np.ndarray, t0: float, name: str, options: PlotOptions) -> list[Axes]:
    left, right = panel_options(2, options)
    with panel(left, main=f"Histogram of {name}", xlab="t*", ylab="Density") as bars:
        bins = int(np.clip(len(t) // 25, 10, 100))
        fill = colors(options, 1, "lightgray")[0]
        bars.hist(t, bins, density=True, color=fill, edgecolor="black", linewidth=0.5)
        bars.axvline(t0, color="black", linestyle="--")
        bars.locator_params("x", nbins=5)
    with panel(right, xlab="Quantiles of Standard Normal", ylab="t*") as points:
        ink = colors(options, 1, "black")[0]
        points.plot(normal_scores(t), t, "o", color=ink, fillstyle="none", markersize=4)
        points.axline((0, t.mean()), slope=t.std(), color="black", linestyle="--", linewidth=1)
    return [bars, points]


def plot_tuning(
    curves: Mapping[str, pd.DataFrame],
    best: tuple[Any, float],
    titles: tuple[str, str, str],
    options: PlotOptions,
) -> Axes:
    """Each curve has `x` (numbers or text), `mean` and `se`. `best` is the point to ring."""
    main, xlab, ylab = titles
    x = pd.concat(curves.values()).x
    is_number = pd.api.types.is_numeric_dtype(x)
    names = list(dict.fromkeys(x))

    def place(values: Any) -> Any:
        return values if is_number else [names.index(value) for value in values]

    with panel(options, main=main, xlab=xlab, ylab=ylab) as ax:
        inks = colors(options, len(curves))
        drawn = []
        for curve, ink in zip(curves.values(), inks, strict=True):
            own, style = (curve.sort_values("x"), "o-") if is_number else (curve, "o")
            drawn.append(ax.errorbar(place(own.x), own["mean"], own.se, fmt=style, color=ink))
        ax.plot(place([best[0]]), [best[1]], "o", color="black", fillstyle="none", markersize=14)
        if not is_number:
            ax.set_xticks(range(len(names)), [plain(name) for name in names])
        elif x.min() > 0 and x.max() >= WIDE_RANGE * x.min():
            ax.set_xscale("log")
        elif pd.api.types.is_integer_dtype(x):
            ax.locator_params("x", integer=True)
        if 1 < len(curves) <= MOST_IN_A_LEGEND:
            ax.legend(drawn, list(map(plain, curves)))
    return ax
