"""Scores by class: histograms for one, and scatter plots for each pair of several."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rstyle.plots.canvas import panel, panel_options
from rstyle.plots.palette import class_color, colors
from rstyle.plots.parameters import Axes, PlotOptions, plain

MARKERS = "o^sDvP"
MAX_IN_LEGEND = 20
# The radius, in standard deviations, that holds 95% of a normal in two dimensions.
RADIUS_95 = np.sqrt(-2 * np.log(0.05))


def score_plots(
    scores: pd.DataFrame,
    classes: pd.Categorical,
    title: str,
    options: PlotOptions,
    ellipses: bool = False,
) -> "Axes | list[Axes]":
    """One panel gives its axes, and several give a list. One given `ax` gets the first pair.

    Levels with no rows keep their place in the palette, so that a class's colour is always one.
    """
    used = classes.remove_unused_categories()
    if options.get("col") is None:
        codes = classes.categories.get_indexer(used.categories)
        options = {**options, "col": [class_color(code) for code in codes]}
    classes = used
    if scores.shape[1] == 1:
        return _histograms(scores.iloc[:, 0], classes, title, options)
    pairs = list(combinations(range(scores.shape[1]), 2))
    if options.get("add") or (options.get("ax") is not None and np.ndim(options["ax"]) == 0):
        pairs = pairs[:1]
    axes = []
    for pair, own in zip(pairs, panel_options(len(pairs), options), strict=True):
        axes.append(_scatter(scores.iloc[:, list(pair)], classes, own, ellipses))
    _legend(axes[0], axes[0].collections[-len(classes.categories) :], classes, title)
    return axes[0] if len(axes) == 1 else axes


def _legend(ax: Axes, handles: Any, classes: pd.Categorical, title: str) -> None:
    if len(classes.categories) <= MAX_IN_LEGEND:
        labels = [plain(level) for level in classes.categories]
        place: Any = "best" if len(classes) < 5000 else "upper right"  # The search is slow.
        ax.legend(handles, labels, title=plain(title), fontsize="small", loc=place)


def _histograms(
    scores: pd.Series, classes: pd.Categorical, title: str, options: PlotOptions
) -> Axes:
    values = scores.to_numpy()
    edges = np.histogram_bin_edges(values, int(np.clip(np.sqrt(len(values)), 10, 50)))
    with panel(options, xlab=scores.name, ylab="density") as ax:
        handles = []
        for code, color in enumerate(colors(options, len(classes.categories))):
            heights = np.histogram(values[classes.codes == code], edges, density=True)[0]
            handles.append(ax.stairs(heights, edges, fill=True, color=color, alpha=0.35))
            ax.stairs(heights, edges, color=color)
        _legend(ax, handles, classes, title)
    return ax


def _scatter(
    pair: pd.DataFrame, classes: pd.Categorical, options: PlotOptions, ellipses: bool
) -> Axes:
    with panel(options, xlab=pair.columns[0], ylab=pair.columns[1]) as ax:
        for code, color in enumerate(colors(options, len(classes.categories))):
            points = pair.to_numpy()[classes.codes == code]
            marker = MARKERS[code % len(MARKERS)]
            x, y = points.T
            ax.scatter(x, y, s=16, color=color, marker=marker, alpha=0.7, linewidths=0)
            if ellipses:
                angles = np.linspace(0, 2 * np.pi, 100)
                circle = RADIUS_95 * np.column_stack([np.cos(angles), np.sin(angles)])
                mean = points.mean(axis=0)
                root = np.linalg.qr(points - mean, mode="r") / np.sqrt(len(points) - 1)
                ax.plot(*(mean + circle @ root).T, color=color)
    return ax
