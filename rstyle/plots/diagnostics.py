"""R's diagnostic plots of a regression."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import flag, whole
from rstyle.plots.canvas import panel, panel_options
from rstyle.plots.palette import R_PALETTE, colors
from rstyle.plots.parameters import PLOT_PARAMETERS, Axes, PlotOptions, check_options, plain
from rstyle.stats.binning import normal_scores
from rstyle.stats.lowess import lowess

TITLES = {
    1: "Residuals vs Fitted",
    2: "Normal Q-Q",
    3: "Scale-Location",
    4: "Cook's distance",
    5: "Residuals vs Leverage",
    6: "Cook's dist vs Leverage",
}
# R's arguments for these plots. Those after the first row have no effect.
ARGUMENTS = (
    *("caption", "labels_id", "add_smooth", "qqline"),
    *("sub_caption", "cex_id", "cex_caption", "cex_oma_main", "label_pos", "cook_levels"),
)
COOK_LEVELS = (0.5, 1.0)
LABEL_POINTS = 8
MOST_LABELS = 200
# Where a label may stand, best first: steps across and up from its point.
LABEL_PLACES = [(side, up) for up in (0, 1, -1, 2, -2, 3, -3) for side in (1, -1)]
GUIDE: dict[str, Any] = {"color": "grey", "linestyle": ":", "linewidth": 1, "zorder": 1}


def diagnostic_plots(
    rows: pd.DataFrame, rank: int, is_glm: bool, which: Any, id_n: Any, options: PlotOptions
) -> "Axes | list[Axes]":
    """`rows` has the columns fitted, residual, standardized, pearson, leverage and cook."""
    given: dict[str, Any] = dict(options)
    check_options(given, "plot", ("which", "id_n", *ARGUMENTS, *PLOT_PARAMETERS))
    general = {name: value for name, value in given.items() if name not in ARGUMENTS}
    smooth, qqline = (flag(name, given.get(name, True)) for name in ("add_smooth", "qqline"))
    captions = dict(enumerate(np.ravel(given.get("caption", list(TITLES.values()))), 1))
    names = rows.index if given.get("labels_id") is None else pd.Index(given["labels_id"])
    if len(names) != len(rows):
        raise ValueError(f"labels_id has {len(names):,} labels, for {len(rows):,} fitted rows.")
    numbers = [whole("which", number, 1, len(TITLES)) for number in np.ravel(which).tolist()]
    labelled = whole("id_n", id_n, 0, MOST_LABELS)
    if len(numbers) > 1 and options.get("ax") is not None and np.ndim(options["ax"]) == 0:
        raise ValueError(f"There are {len(numbers)} plots, but one ax. Choose one, as in which=1.")
    axes = []
    for number, own in zip(numbers, panel_options(len(numbers), general), strict=True):
        x, y, extremity, xlab, ylab = _coordinates(number, rows, is_glm)
        shown = np.isfinite(x) & np.isfinite(y)
        x, y, extremity = x[shown], y[shown], extremity[shown]
        with panel(own, main=captions.get(number), xlab=xlab, ylab=ylab) as ax:
            ink = colors(own, 1, "black")[0]
            if number == 4:
                ax.vlines(x, 0, y, color=ink, linewidth=0.8)
            else:
                ax.plot(x, y, "o", color=ink, markerfacecolor="none", markersize=4, mew=0.6)
            if len(x):
                _guides(ax, number, x, y, rank, is_glm, qqline if number == 2 else smooth)
                worst = np.argsort(-extremity)[:labelled]
                _label(ax, np.column_stack([x, y]), worst, names[shown][worst])
        axes.append(ax)
    return axes[0] if len(axes) == 1 else axes


def _coordinates(
    number: int, rows: pd.DataFrame, is_glm: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, str, str]:
    """x, y, what makes a row worth a label, and the names of the axes."""
    fitted, residual, standardized, pearson, leverage, cook = rows.to_numpy().T
    fitted_name = "Predicted values" if is_glm else "Fitted values"
    pearson_name = "Std. Pearson resid." if is_glm else "Standardized residuals"
    if number == 1:
        name = "Pearson residuals" if is_glm else "Residuals"
        return fitted, residual, np.abs(residual), fitted_name, name
    if number == 2:
        quantiles = normal_scores(standardized)
        name = "Std. deviance resid." if is_glm else pearson_name
        return quantiles, standardized, np.abs(standardized), "Theoretical quantiles", name
    if number == 3:
        return fitted, np.sqrt(np.abs(pearson)), np.abs(pearson), fitted_name, f"√|{pearson_name}|"
    if number == 4:
        return np.arange(1, len(cook) + 1), cook, cook, "Obs. number", "Cook's distance"
    if number == 6:
        odds = leverage / np.where(leverage < 1, 1 - leverage, np.nan)
        return odds, cook, cook, "Leverage h / (1 − h)", "Cook's distance"
    return leverage, pearson, cook, "Leverage", pearson_name


def _guides(
    ax: Axes, number: int, x: np.ndarray, y: np.ndarray, rank: int, is_glm: bool, with_line: bool
) -> None:
    if number in (1, 5):
        ax.axhline(0, **GUIDE)
    if with_line and number in (1, 3, 5, 6) and np.ptp(x) > 1e-10 * np.abs(x).max():
        # Robust smoothing would treat a binary response's rarer class as outliers.
        smooth = lowess(x, y, iter=0 if is_glm else 3)
        ax.plot(smooth.x, smooth.y, color=R_PALETTE[1])
    if with_line and number == 2:
        ax.axline(
            *zip(special.ndtri([0.25, 0.75]), np.quantile(y, [0.25, 0.75]), strict=True), **GUIDE
        )
    if number == 5 and x.max() > 0:
        low, high = ax.get_ylim()
        leverage = np.linspace(x.max() / 100, min(1.05 * x.max(), 1), 100)
        for level in COOK_LEVELS:
            bound = np.sqrt(level * rank * (1 - leverage) / leverage)
            lines = ax.plot(
                leverage, bound, leverage, -bound, color="grey", ls="--", lw=1, zorder=1
            )
        names = ["Cook's distance 0.5, 1"]
        ax.legend(lines[:1], names, loc="lower right", fontsize="x-small", edgecolor="none")
        ax.set(xlim=(0, None), ylim=(low - 0.12 * (high - low), high))  # Room for the legend.


def _label(ax: Axes, points: np.ndarray, chosen: np.ndarray, labels: pd.Index) -> None:
    """Name the chosen points, each where it covers no other name, and the fewest points."""
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    room = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    spots = ax.transLimits.transform(points) * room
    taken: list[np.ndarray] = []
    for row, text in zip(chosen, map(plain, labels), strict=True):
        half = np.array([0.33 * len(text), 0.6]) * LABEL_POINTS
        shifts = np.array(LABEL_PLACES) * (half[0] + 4, 2 * half[1])
        boxes = np.stack([spots[row] + shifts - half, spots[row] + shifts + half], axis=1)
        costs = [
            1000 * sum(np.all((low < other[1]) & (other[0] < high)) for other in taken)
            + 100 * (np.any(low < 0) or np.any(high > room))
            + 3 * min(np.all((low - 2 < spots) & (spots < high + 2), axis=1).sum(), 5)
            + abs(up)
            for (low, high), (_, up) in zip(boxes, LABEL_PLACES, strict=True)
        ]
        taken.append(boxes[best := np.argmin(costs)])
        pointer = {"arrowstyle": "-", "color": "0.5", "linewidth": 0.5, "shrinkA": 0}
        ax.annotate(
            text, tuple(points[row]), tuple(shifts[best]), textcoords="offset points",
            ha="center", va="center", fontsize=LABEL_POINTS, in_layout=False,
            arrowprops=pointer if LABEL_PLACES[best][1] else None,
        )  # fmt: skip
