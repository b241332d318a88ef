"""A plane coloured by predicted class, with the data on top."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.plots.canvas import panel
from rstyle.plots.finishing import write_titles
from rstyle.plots.marks import BESIDE
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain

MARKERS = "o^sDvP*X<>"
MAX_CLASSES = 30


def regions(
    xs: np.ndarray,
    ys: np.ndarray,
    codes: np.ndarray,
    points: pd.DataFrame,
    classes: pd.Categorical,
    note: str,
    options: PlotOptions,
) -> Axes:
    """Colour the grid `xs` by `ys` with `codes` of the levels (a row per y; −1 is blank).

    The two columns of `points` are drawn over it, except where their class is missing.
    """
    from matplotlib.colors import ListedColormap

    levels = classes.categories
    if len(levels) > MAX_CLASSES:
        raise ValueError(f"There are {len(levels):,} classes; this plot can show {MAX_CLASSES}.")
    palette = colors(options, len(levels))
    x_name, y_name = points.columns
    with panel(options, xlab=x_name, ylab=y_name) as ax:
        ax.imshow(
            np.ma.masked_less(codes, 0),
            cmap=ListedColormap(palette),
            vmin=-0.5,
            vmax=len(levels) - 0.5,
            alpha=0.22,
            origin="lower",
            extent=(*_outer_edges(xs), *_outer_edges(ys)),
            aspect="auto",
            interpolation="nearest",
        )
        handles, texts = [], []
        size = np.clip(6000 / max(len(points), 1), 4, 26)
        for code, (level, color) in enumerate(zip(levels, palette, strict=True)):
            region, own = codes == code, points[classes.codes == code].to_numpy()
            if region.any() and not region.all():
                ax.contour(xs, ys, region, [0.5], colors="0.35", linewidths=0.6, zorder=0.5)
            if region.any() or len(own):
                style: dict[str, Any] = {"marker": MARKERS[code % len(MARKERS)], "linewidths": 0.3}
                handles.append(
                    ax.scatter(own[:, 0], own[:, 1], size, color=color, edgecolors="k", **style)
                )
                texts.append(plain(level))
        ax.set(xlim=xs[[0, -1]], ylim=ys[[0, -1]])
        spacing: dict[str, Any] = {"handletextpad": 0.1, "borderaxespad": 0.1}
        ax.legend(handles, texts, markerscale=np.sqrt(36 / size), **BESIDE, **spacing)
        if note:
            write_titles(ax, {"sub": note}, {"col_sub": "grey35", "cex_sub": 0.83})
    return ax


def _outer_edges(centers: np.ndarray) -> tuple[float, float]:
    half = (centers[1] - centers[0]) / 2
    return centers[0] - half, centers[-1] + half
