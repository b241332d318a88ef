"""Boxes, bars and mosaics of groups, for `plot` and for the functions of those names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rstyle.plots.canvas import panel
from rstyle.plots.marks import BESIDE, line_styles, point_key
from rstyle.plots.pages import with_par
from rstyle.plots.palette import colors, greys, paints
from rstyle.plots.parameters import Axes, plain, recycled
from rstyle.stats.binning import Box, box_statistics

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


def split(groups: pd.Categorical, y: np.ndarray) -> list[np.ndarray]:
    return [y[groups.codes == code] for code in range(len(groups.categories))]


def draw_boxes(
    ax: Axes,
    found: Sequence[Box],
    at: np.ndarray,
    widths: np.ndarray,
    style: Mapping[str, Any],
    border: Any = None,
    **shape: Any,
) -> None:
    """`shape` has more arguments for matplotlib's `bxp`."""
    count = len(found)
    edges = line_styles({**style, "col": border}, count)
    fills = paints(style.get("boxfill", style.get("col")), count, "lightgrey")
    for box, place, width, edge, fill in zip(found, at, widths, edges, fills, strict=True):
        if not box.n:
            continue
        stats = dict(zip(("whislo", "q1", "med", "q3", "whishi"), box.stats, strict=True))
        stats |= {"cilo": box.conf[0], "cihi": box.conf[1], "fliers": box.out}
        outlier = [
            recycled(style.get(f"out{key}", style.get(key, default)), 1)[0]
            for key, default in [("pch", 1), ("bg", 0), ("cex", 1)]
        ]
        ink = paints(style.get("outcol"), 1, edge["color"])[0]
        ax.bxp(
            [stats],
            [place],
            widths=[width],
            patch_artist=True,
            manage_ticks=False,
            boxprops={"facecolor": fill, "edgecolor": edge["color"], "lw": edge["linewidth"]},
            medianprops=edge | {"linewidth": 2 * edge["linewidth"], "solid_capstyle": "butt"},
            whiskerprops=edge | ({} if "lty" in style else {"linestyle": "--"}),
            capprops=edge,
            flierprops={"marker": ""}
            | point_key(outlier[0], ink, paints(outlier[1], 1)[0], 0.85 * outlier[2]),
            **shape,
        )


def box_widths(found: Sequence[Box], varwidth: bool) -> np.ndarray:
    """With `varwidth`, they are as the square roots of the counts."""
    sizes = np.sqrt([box.n for box in found]) if varwidth else np.ones(len(found))
    return 0.8 * sizes / max(sizes.max(), 1)


def boxes(
    groups: pd.Categorical,
    y: np.ndarray,
    xlab: str,
    ylab: str,
    options: Mapping[str, Any],
    varwidth: bool = False,
) -> Axes:
    """A model's box plot."""
    require_few(groups.categories, xlab)
    found = [box_statistics(sample, 1.5) for sample in split(groups, y)]
    at = np.arange(1, len(found) + 1)
    with panel(options, xlab=xlab, ylab=ylab, restyle=False) as ax:
        draw_boxes(ax, found, at, box_widths(found, varwidth), with_par(options))
        ax.set_xlim(0.4, len(found) + 0.6)
        label_groups(ax.xaxis, at, groups.categories)
    return ax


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
