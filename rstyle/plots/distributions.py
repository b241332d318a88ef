"""Bars and mosaics of groups, and the groups' names, for `plot`, `barplot` and the like."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rstyle.plots.canvas import panel
from rstyle.plots.marks import BESIDE
from rstyle.plots.palette import colors, greys, paints
from rstyle.plots.parameters import Axes, plain, recycled

MAX_GROUPS = 200
# Histograms, bars and mosaics have no box unless it is asked for.
UNBOXED = {"bty": "n"}


def require_few(labels: Sequence[Any] | pd.Index, name: str) -> None:
    if len(labels) > MAX_GROUPS:
        raise ValueError(f"{name} has {len(labels):,} levels; a plot can show {MAX_GROUPS}.")


def label_groups(axis: Any, positions: Any, labels: Any) -> None:
    """Name the groups on an axis. Along the bottom, crowded names are turned."""
    ax, style = axis.axes, {}
    texts = [
        ".".join(map(plain, label)) if isinstance(label, tuple) else plain(label)
        for label in labels
    ]
    if axis.axis_name == "x":
        room = ax.bbox.width / ax.figure.dpi * 12  # About this many characters fit across.
        gaps = np.abs(np.diff(positions)) * room / np.ptp(ax.get_xlim())
        lengths = np.array([len(text) for text in texts])
        if np.any(gaps < (lengths[1:] + lengths[:-1]) / 2 + 1):
            style = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            style = {"rotation": 90, "fontsize": "small"} if np.any(gaps < 3) else style
    axis.set_ticks(positions, texts, **style)


def outlined(style: Mapping[str, Any], border: Any, count: int) -> dict[str, Any]:
    """matplotlib's arguments for the edges of `count` bars."""
    edges = paints(0 if border is False else border, count, "black")
    return {"edgecolor": edges, "linewidth": 0.8 * recycled(style.get("lwd", 1), 1)[0]}


def bars(counts: pd.Series, xlab: str, options: Mapping[str, Any]) -> Axes:
    """A bar for each level, where R's `barplot` puts it."""
    require_few(counts.index, xlab)
    with panel({**UNBOXED, **options}, xlab=xlab, ylab="count") as ax:
        positions = 0.7 + 1.2 * np.arange(len(counts))
        fills = colors(options, len(counts), "grey")
        ax.bar(positions, counts, 1, color=fills, **outlined(options, None, 1))
        label_groups(ax.xaxis, positions, counts.index)
    return ax


def mosaic(
    counts: pd.DataFrame, xlab: str, ylab: str, options: Mapping[str, Any], border: Any = None
) -> Axes:
    """A column per row of `counts`, as wide as its share, split by the shares within it."""
    require_few(counts.index, xlab)
    require_few(counts.columns, ylab)
    counts = counts[counts.sum(axis=1) > 0]
    if counts.empty:
        raise ValueError("There are no counts to plot.")
    totals = counts.sum(axis=1).to_numpy()
    widths = totals / totals.sum()
    centers = np.cumsum(widths + 0.015) - widths / 2
    fills = colors(options, counts.shape[1], greys(counts.shape[1]))
    with panel(options, xlab=xlab, ylab=f"{ylab} (share)".lstrip()) as ax:
        top, blocks = np.ones(len(counts)), []
        for column, fill in zip(counts.to_numpy().T, fills, strict=True):
            top = top - column / totals
            edges = outlined(options, border, 1)
            blocks.append(ax.bar(centers, column / totals, widths, top, color=[fill], **edges))
        label_groups(ax.xaxis, centers, counts.index)
        ax.set_ylim(0, 1)
        ax.margins(x=0.01)
        ax.legend(blocks, map(plain, counts.columns), **BESIDE)
    return ax
