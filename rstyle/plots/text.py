"""Plots of topics, of fits on a few directions, and of the choice of K."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain
from rstyle.plots.scales import whole_ticks

MOST_DOCUMENTS = 500


def topic_weights(omega: np.ndarray, options: PlotOptions) -> Axes:
    """Documents × topics in shades, with the documents grouped by their main topic."""
    from matplotlib.colors import LinearSegmentedColormap

    (count, topics), order = omega.shape, np.lexsort((-omega.max(axis=1), omega.argmax(axis=1)))
    shown = order[np.linspace(0, count - 1, min(count, MOST_DOCUMENTS)).round().astype(int)]
    shades = LinearSegmentedColormap.from_list("", ["white", colors(options, 1, "navy")[0]])
    with panel(options, xlab="Topic", ylab="Documents, grouped by main topic") as ax:
        extent = (0.5, topics + 0.5, count, 0)
        image = ax.imshow(
            omega[shown], shades, aspect="auto", interpolation="nearest", vmin=0, vmax=1,
            extent=extent,
        )  # fmt: skip
        ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label="Weight")
        whole_ticks(ax.xaxis)
    return ax


def topic_usage(usage: np.ndarray, words: Sequence[str], options: PlotOptions) -> Axes:
    numbers = np.arange(1, len(usage) + 1)
    inches = (7, max(3, 1 + 0.28 * len(usage)))
    with panel(options, xlab="Usage (%)", ylab="Topic", inches=inches) as ax:
        ax.barh(numbers, 100 * usage, color=colors(options, len(usage), "grey85"))
        for number, label in enumerate(words, 1):
            ax.text(1.5 * usage.max(), number, plain(label), va="center", size=8, clip_on=True)
        ax.set(yticks=numbers, ylim=(len(usage) + 0.6, 0.4))
    return ax


def choice_of_k(
    scores: pd.Series,
    errors: np.ndarray | None,
    marks: Sequence[int],
    ylab: str,
    options: PlotOptions,
) -> Axes:
    """A score for each K in the index, with dotted lines at `marks`."""
    sizes, values = scores.index.to_numpy(), scores.to_numpy()
    with panel(options, xlab="K", ylab=ylab) as ax:
        if errors is not None:
            ax.vlines(sizes, values - errors, values + errors, color="0.72", linewidth=1)
        ax.plot(sizes, values, "o-", markersize=4, color=colors(options, 1, "navy")[0])
        for mark in marks:
            ax.axvline(mark, color="0.25", linestyle=":", linewidth=1.2)
        whole_ticks(ax.xaxis)
    return ax


def fitted_by_response(y: np.ndarray, fitted: np.ndarray, main: str, options: PlotOptions) -> Axes:
    with panel(options, main=main, xlab="Response", ylab="Fitted") as ax:
        ax.scatter(y, fitted, s=10, color=colors(options, len(y), "navy"), linewidths=0)
    return ax
