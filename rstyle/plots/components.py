"""The scree plot and the biplot."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import number
from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain
from rstyle.plots.scales import whole_ticks

MOST_NAMED_ROWS, MOST_ARROWS = 500, 50
LABEL_POINTS = 8
# As in R, an arrow stops short of its label.
ARROW_SHARE = 0.8


def scree(variances: np.ndarray, as_lines: bool, options: PlotOptions) -> Axes:
    numbers = np.arange(1, len(variances) + 1)
    with panel(options, xlab="Component", ylab="Variances") as ax:
        if as_lines:
            ax.plot(numbers, variances, "o-", color=colors(options, 1, "black")[0])
        else:
            ax.bar(numbers, variances, color=colors(options, len(numbers), "grey70"))
        ax.set_xlim(0.4, len(numbers) + 0.6)
        whole_ticks(ax.xaxis)
    return ax


def scores_and_loadings(
    scores: pd.DataFrame,
    loadings: pd.DataFrame,
    row_labels: Any,
    column_labels: Any,
    expand: float,
    with_arrows: bool,
    options: PlotOptions,
) -> Axes:
    """Each frame has two columns. Labels that are None come from its index."""
    sizes = np.resize(options.get("cex", 1), 2).tolist()
    row_size, column_size = (LABEL_POINTS * number("cex", each, 0) for each in sizes)
    row_color, column_color = colors(options, 2, [1, 2])
    points = _labelled("xlabs", scores, row_labels).dropna()
    arrows = _labelled("ylabs", loadings, column_labels)
    if column_labels is None and len(arrows) > MOST_ARROWS:
        arrows = arrows.iloc[np.argsort(-np.hypot(*arrows.to_numpy().T))[:MOST_ARROWS]]
    reach = np.abs(points.to_numpy()).max()
    ratio = np.abs(arrows.to_numpy()).max() / reach / expand
    xlab, ylab = scores.columns
    with panel(options, xlab=xlab, ylab=ylab, inches=(6, 6), restyle=False) as ax:
        if row_labels is None and len(points) > MOST_NAMED_ROWS:
            ax.scatter(points.iloc[:, 0], points.iloc[:, 1], s=4, color=row_color, linewidths=0)
        else:
            _write(ax, points, row_color, row_size)
        _write(ax, arrows / ratio, column_color, column_size)
        style = {"arrowstyle": "->", "color": column_color, "shrinkA": 0, "shrinkB": 0}
        for tip in ARROW_SHARE * arrows.to_numpy() / ratio if with_arrows else ():
            ax.annotate("", tuple(tip), (0, 0), arrowprops=style)
        limits = np.array([-1.15, 1.15]) * reach * max(expand, 1)
        ax.set(xlim=limits, ylim=limits, aspect="equal")
        conversions = (lambda at: at * ratio, lambda at: at / ratio)
        ax.secondary_xaxis("top", functions=conversions).tick_params(colors=column_color)
        ax.secondary_yaxis("right", functions=conversions).tick_params(colors=column_color)
    return ax


def _labelled(name: str, places: pd.DataFrame, labels: Any) -> pd.DataFrame:
    if labels is not None and np.shape(labels) != (len(places),):
        raise ValueError(f"{name} must have {len(places):,} labels.")
    return places if labels is None else places.set_axis(list(labels))


def _write(ax: Axes, places: pd.DataFrame, color: Any, size: float) -> None:
    for label, x, y in places.itertuples():
        ax.text(x, y, plain(label), color=color, size=size, ha="center", va="center", clip_on=True)
