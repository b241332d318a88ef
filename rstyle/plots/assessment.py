"""The plots that judge a classifier: ROC, precision, calibration, payoffs and comparisons."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.printing import brief
from rstyle.plots.canvas import panel, panel_options
from rstyle.plots.palette import class_color, colors
from rstyle.plots.parameters import Axes, PlotOptions, plain

SQUARE = (5.0, 4.8)
UNIT = (-0.02, 1.02)
GUIDE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 1, "zorder": 1}
# Marks the curves that get a legend entry. matplotlib's own search skips labels that begin with _.
LISTED = "rstyle-curve"
MAX_GRID_CLASSES = 40
# More curves than this leave no room for a legend, or for intervals, among them.
FEW_CURVES = 3
INTERVALS, CUTOFF = "rstyle-intervals", "rstyle-cutoff"


def _next_color(ax: Axes, options: PlotOptions) -> Any:
    """The user's colour, or one that the curves already on these axes do not have."""
    drawn = sum(line.get_gid() == LISTED for line in ax.lines)
    return colors(options, 1, class_color(drawn))[0]


def _curve(ax: Axes, x: Any, y: Any, label: Any, color: Any, where: str, **style: Any) -> None:
    text = "" if label is None else plain(label)
    ax.plot(x, y, color=color, gid=LISTED, **style)[0].set_label(text)
    _legend(ax, where)


def _legend(ax: Axes, where: str) -> None:
    curves = [line for line in ax.lines if line.get_gid() == LISTED and line.get_label()]
    place: dict[str, Any] = {"loc": where}
    if len(curves) > FEW_CURVES and where != "lower right":  # That corner of a ROC plot is empty.
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if named := curves + [line for line in ax.lines if line.get_gid() == CUTOFF]:
        texts = [str(line.get_label()) for line in named]
        ax.legend(named, texts, **place, fontsize="small", framealpha=0.85, edgecolor="none")


def _unit_square(ax: Axes, guide: tuple[float, float] = (0, 1)) -> None:
    if not any(line.get_gid() == LISTED for line in ax.lines):
        ax.set(xlim=UNIT, ylim=UNIT)
    ax.plot([0, 1], guide, **GUIDE)


def _mark(ax: Axes, marks: pd.DataFrame | None, color: Any, offset: tuple[int, int]) -> None:
    if marks is None:
        return
    for cutoff, x, y in marks.dropna().itertuples():
        ax.plot(x, y, "o", color=color, markeredgecolor="black", zorder=4)
        # Near the right edge the text turns inward.
        side = -1 if x > 0.88 else 1
        ax.annotate(
            brief(cutoff, 3),
            (x, y),
            (side * offset[0], offset[1]),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            color=color,
            fontsize="small",
        )


def roc_curve(
    fpr: np.ndarray, tpr: np.ndarray, marks: pd.DataFrame | None, label: str, options: PlotOptions
) -> Axes:
    """`marks` has the x and y of each cutoff in its index."""
    with panel(options, xlab="1 − specificity", ylab="sensitivity", inches=SQUARE) as ax:
        _unit_square(ax)
        color = _next_color(ax, options)
        _curve(ax, fpr, tpr, label, color, "lower right")
        _mark(ax, marks, color, (5, -12))
    return ax


def precision_curve(
    recall: np.ndarray,
    precision: np.ndarray,
    prevalence: float,
    marks: pd.DataFrame | None,
    label: str,
    options: PlotOptions,
) -> Axes:
    """Points come with falling recall. They are joined by steps, since a slope would flatter."""
    with panel(options, xlab="recall (sensitivity)", ylab="precision (ppv)", inches=SQUARE) as ax:
        _unit_square(ax, (prevalence, prevalence))
        color = _next_color(ax, options)
        held = pd.Series(precision).ffill()
        where = "lower left" if prevalence > 0.15 else "upper right"
        _curve(ax, recall, held, label, color, where, drawstyle="steps-post")
        _mark(ax, marks, color, (5, 6))
    return ax


def reliability(bins: pd.DataFrame, label: Any, options: PlotOptions) -> Axes:
    """A point per bin, with its interval and an area that grows with its count."""
    with panel(options, xlab="predicted probability", ylab="observed rate", inches=SQUARE) as ax:
        _unit_square(ax)
        color = _next_color(ax, options)
        _curve(ax, bins.predicted, bins.observed, label, color, "upper left", linewidth=1.2)
        ax.vlines(bins.predicted, bins.lower, bins.upper, color=color, alpha=0.45, gid=INTERVALS)
        intervals = [each for each in ax.collections if each.get_gid() == INTERVALS]
        for each in intervals:
            each.set_visible(len(intervals) <= FEW_CURVES)
        ax.scatter(bins.predicted, bins.observed, 10 + 60 * bins.n / bins.n.max(), color=color)
    return ax


def correction(scores: np.ndarray, corrected: np.ndarray, options: PlotOptions) -> Axes:
    with panel(options, xlab="score", ylab="recalibrated probability", inches=SQUARE) as ax:
        if scores.min() >= 0 and scores.max() <= 1:
            _unit_square(ax)
        _curve(ax, scores, corrected, None, _next_color(ax, options), "best")
    return ax


def _cutoff_line(ax: Axes, cutoff: float, text: str) -> None:
    ax.axvline(cutoff, **GUIDE, gid=CUTOFF, label=text)
    _legend(ax, "best")


def payoff_lines(
    table: pd.DataFrame, measure: str, cutoff: float | None, options: PlotOptions
) -> Axes:
    """A line per action (column), from its payoff for the first class to that for the second."""
    with panel(options, ylab=measure) as ax:
        ax.set_xlabel(f"probability of {plain(table.index[-1])}")
        for (action, ends), color in zip(
            table.items(), colors(options, table.shape[1]), strict=True
        ):
            _curve(ax, [0, 1], ends.iloc[[0, -1]], action, color, "best")
        if cutoff is not None:
            _cutoff_line(ax, cutoff, f"cutoff {brief(cutoff, 3)}")
    return ax


def payoff_curve(
    totals: pd.Series, implied: float, best: float, label: Any, options: PlotOptions
) -> Axes:
    with panel(options, xlab="cutoff", ylab=f"total {totals.name}") as ax:
        if not options.get("add"):
            _cutoff_line(ax, implied, f"implied cutoff {brief(implied, 3)}")
        color = _next_color(ax, options)
        text = (
            f"best at {brief(best, 3)}" if label is None else f"{label} (best at {brief(best, 3)})"
        )
        _curve(ax, totals.index, totals, text, color, "best", drawstyle="steps-post")
        ax.plot(best, totals.loc[best], "o", color=color, markeredgecolor="black")
    return ax


def count_grid(counts: pd.DataFrame, options: PlotOptions) -> Axes:
    from matplotlib.colors import LinearSegmentedColormap

    size = len(counts)
    if size > MAX_GRID_CLASSES:
        raise ValueError(f"There are {size:,} classes; this plot can show {MAX_GRID_CLASSES}.")
    shares = counts.to_numpy() / np.maximum(counts.to_numpy().sum(axis=0), 1)
    shades = LinearSegmentedColormap.from_list("", ["white", *colors(options, 1, "#5aa7e0")])
    with panel(options, xlab="truth", ylab="predicted", inches=SQUARE) as ax:
        ax.imshow(shares, cmap=shades, vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            ink = "black" if count else "0.6"
            points = min(11, 90 / size)
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=ink, size=points)
        labels = [plain(label) for label in counts.index]
        ax.set_xticks(range(size), labels, rotation=90 if sum(map(len, labels)) > 40 else 0)
        ax.set_yticks(range(size), labels)
    return ax


def score_panels(means: pd.DataFrame, errors: pd.DataFrame, options: PlotOptions) -> list[Axes]:
    """A panel per measure (column), with each model's mean and one standard error either side."""
    axes = []
    places = np.arange(len(means))
    for measure, own in zip(means, panel_options(means.shape[1], options), strict=True):
        with panel(own, xlab=measure) as ax:
            ink = colors(options, len(means))
            low, high = means[measure] - errors[measure], means[measure] + errors[measure]
            ax.hlines(places, low, high, color=ink)
            ax.scatter(means[measure], places, color=ink, zorder=3)
            ax.set_yticks(places, [plain(name) for name in means.index])
            ax.set_ylim(len(means) - 0.5, -0.5)
            ax.locator_params(axis="x", nbins=4)
            ax.grid(axis="y", color="0.92")
            ax.set_axisbelow(True)
        axes.append(ax)
    return axes
