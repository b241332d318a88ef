"""The dendrogram, and rows by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rstyle.base.arguments import number
from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain

MOST_NAMED_LEAVES = 200
LABEL_POINTS = 9
# A letter is about this share of the font's size across.
LETTER_WIDTH = 0.6


def cluster_scatter(
    points: np.ndarray,
    clusters: np.ndarray,
    centres: np.ndarray,
    names: Sequence[str],
    options: PlotOptions,
) -> Axes:
    """`clusters` count from 0. With one column, each cluster gets a line of its own."""
    from matplotlib.colors import to_rgba_array

    numbers = np.arange(1, len(centres) + 1)
    if points.shape[1] == 1:
        points = np.column_stack([points, numbers[clusters]])
        centres, names = np.column_stack([centres, numbers]), [names[0], "cluster"]
    given: Any = options.get("col")
    is_per_row = np.ndim(given) == 1 and np.size(given) == len(points) != len(centres)
    shades = to_rgba_array(colors({"col": "black"} if is_per_row else options, len(centres)))
    inks = colors(options, len(points)) if is_per_row else shades[clusters]
    with panel(options, xlab=names[0], ylab=names[1]) as ax:
        ax.scatter(points[:, 0], points[:, 1], s=16, c=inks, alpha=0.7, linewidths=0)
        for cluster in np.unique(clusters):
            ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": shades[cluster]}
            x, y = centres[cluster]
            ax.text(x, y, str(cluster + 1), ha="center", va="center", bbox=ring)
    return ax


def dendrogram(
    merge: np.ndarray,
    height: np.ndarray,
    order: np.ndarray,
    labels: Sequence[Any],
    hang: float,
    caption: str,
    options: PlotOptions,
) -> Axes:
    """`merge` is in R's numbering. scipy's drawing cannot hang leaves, and recurses too deeply."""
    from matplotlib.collections import LineCollection

    count, span = len(order), np.ptp(height) or abs(height[0]) or 1.0
    nodes = np.where(merge < 0, -merge - 1, count + merge - 1)
    across, up = np.zeros(2 * count - 1), np.concatenate([np.zeros(count), height])
    across[order] = np.arange(1, count + 1)
    for step, (left, right) in enumerate(nodes):
        across[count + step] = (across[left] + across[right]) / 2
    if hang >= 0:
        up[nodes[merge < 0]] = height[np.nonzero(merge < 0)[0]] - hang * span
    ups = np.column_stack([up[nodes[:, 0]], height, height, up[nodes[:, 1]]])
    brackets = np.stack([across[nodes[:, [0, 0, 1, 1]]], ups], axis=2)
    with panel(options, main="Cluster Dendrogram", xlab=caption, ylab="Height") as ax:
        color = colors(options, 1, "black")[0]
        ax.add_collection(LineCollection(list(brackets), colors=color, linewidths=0.8))
        wide, tall = np.array(ax.bbox.size) * 72 / ax.figure.dpi
        size = number("cex", options.get("cex", 1), 0) * min(LABEL_POINTS, wide / count)
        texts = [f"{plain(label)} " for label in labels]
        for text, x, y in zip(texts, across, up, strict=False):
            ax.text(x, y, text, rotation=90, ha="center", va="top", size=size, color=color)
        # The labels hang inside the axes, so those reach down as far as the longest needs.
        share = min(max(map(len, texts), default=0) * size * LETTER_WIDTH / tall, 0.5)
        top = up.max() + 0.03 * span
        bottom = top - (top - up.min()) / (0.98 - share)
        ax.set(xlim=(0, count + 1), ylim=(bottom, top), xticks=[])
        lowest = min(height.min(), 0)
        ticks = [tick for tick in ax.get_yticks() if max(lowest, bottom) <= tick <= top]
        ax.set_yticks(ticks)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
        ax.spines["left"].set_bounds(max(lowest, bottom), top)
    return ax
