"""The error curves, importance charts and dependence plots of the tree models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.times import clock_of
from rstyle.plots.canvas import panel, panel_options
from rstyle.plots.palette import R_PALETTE, colors
from rstyle.plots.parameters import PlotOptions, plain
from rstyle.plots.scales import show_dates, whole_ticks

MAX_TICKS = 12
MAX_NAMED = 40
ROUND_STEPS = (1, 2, 5, 10)


def _top_axis(ax: Any, places: np.ndarray, texts: Sequence[str], label: str) -> None:
    """Label some of `places` along the top, far enough apart to be read."""
    shown: list[int] = []
    for point in np.argsort(places):
        if not shown or places[point] - places[shown[-1]] >= np.ptp(places) / MAX_TICKS:
            shown.append(point)
    top = ax.secondary_xaxis("top")
    top.set_xticks(places[shown], [texts[point] for point in shown], fontsize="small")
    top.set_xlabel(label)


def draw_sequence(
    size: np.ndarray, dev: np.ndarray, k: np.ndarray, method: str, options: PlotOptions
) -> Any:
    with panel(options, xlab="size", ylab=method) as ax:
        ax.plot(size, dev, "o-", markersize=4, color=colors(options, 1, "black")[0])
        whole_ticks(ax.xaxis, "auto", ROUND_STEPS)
        if not options.get("add"):
            _top_axis(ax, size, [f"{float(f'{price:.2g}'):g}" for price in k], "k")
    return ax


def draw_cp(table: pd.DataFrame, minline: bool, upper: str, options: PlotOptions) -> Any:
    cps, errors, spread = (table[name].to_numpy() for name in ("CP", "xerror", "xstd"))
    places = np.arange(1, len(table) + 1)
    typical = np.append(np.inf, np.sqrt(np.maximum(cps[1:] * cps[:-1], 0)))
    with panel(options, xlab="cp", ylab="X-val Relative Error") as ax:
        color = colors(options, 1, "black")[0]
        ax.errorbar(places, errors, spread, fmt="o-", markersize=4, linewidth=1, color=color)
        step = -(-len(table) // 9)
        ax.set_xticks(places[::step], [f"{cp:.2g}" for cp in typical[::step]], rotation=45)
        if minline:
            ax.axhline((errors + spread)[np.argmin(errors)], linestyle=":", color=color)
        if upper != "none":
            counts = table["nsplit"] + (upper == "size")
            _top_axis(
                ax,
                places,
                list(map(str, counts)),
                "size of tree" if upper == "size" else "number of splits",
            )
    return ax


def draw_errors(
    curves: pd.DataFrame, xlab: str, ylab: str, best: int | None, options: PlotOptions
) -> Any:
    """A line for each column, against the number of trees. `best` is marked."""
    with panel(options, xlab=xlab, ylab=ylab) as ax:
        palette = colors(options, curves.shape[1], R_PALETTE)
        lines = [
            ax.plot(curves.index, values, color=color, linewidth=1 if place else 1.6)[0]
            for place, (values, color) in enumerate(zip(curves.to_numpy().T, palette, strict=True))
        ]
        if best is not None:
            ax.axvline(best, linestyle="--", color="C0")
        whole_ticks(ax.xaxis, "auto", ROUND_STEPS)
        _legend(ax, lines, curves.columns)
    return ax


def _legend(ax: Any, lines: list[Any], names: pd.Index, title: Any = None) -> None:
    if len(lines) > 1:
        shown = [plain(name) for name in names[:MAX_TICKS]]
        ax.legend(
            lines[:MAX_TICKS],
            shown,
            fontsize="small",
            ncols=1 + len(shown) // 5,
            title=title and plain(title),
        )


def _named_rows(ax: Any, names: pd.Index) -> np.ndarray:
    places = np.arange(len(names))[::-1]
    step = -(-len(names) // MAX_NAMED)
    ax.set_yticks(
        places[::step],
        [plain(name) for name in names[::step]],
        fontsize=9 if len(names) <= 20 else 7,
    )
    ax.set_ylim(-0.7, len(names) - 0.3)
    return places


def draw_dot_charts(
    measures: list[pd.Series], options: PlotOptions, spread: np.ndarray | None = None
) -> Any:
    """A panel for each measure. `spread` is the length of a bar to each side of a dot."""
    axes = []
    for measure, own in zip(measures, panel_options(len(measures), options), strict=True):
        with panel(own, xlab=measure.name) as ax:
            places, color = _named_rows(ax, measure.index), colors(own, 1, "black")[0]
            ax.plot(measure, places, "o", markersize=5, color=color)
            if spread is not None:
                ax.hlines(places, measure - spread, measure + spread, color=color, linewidth=1)
            ax.update_datalim([(0, 0)])
            ax.grid(axis="y", linestyle=":")
        axes.append(ax)
    if (
        len(axes) > 1
        and options.get("ax") is None
        and len(ax.figure.axes) == len(axes)
        and len(measure) > 20
    ):
        figure: Any = ax.figure
        figure.set_figheight(max(figure.get_figheight(), 0.16 * min(len(measure), MAX_NAMED)))
    return axes[0] if len(axes) == 1 else np.array(axes)


def draw_influence(influence: pd.Series, options: PlotOptions) -> Any:
    with panel(options, xlab="Relative influence") as ax:
        ax.barh(_named_rows(ax, influence.index), influence, color=colors(options, 1)[0])
    return ax


def _on_axis(axis: Any, values: pd.Index) -> np.ndarray:
    """Times in UTC, which the axis labels in their own zone, and durations in days."""
    if isinstance(values, pd.TimedeltaIndex):
        return values.to_numpy() / np.timedelta64(1, "D")
    show_dates(axis, clock_of(values))
    return (values.tz_convert(None) if getattr(values, "tz", None) else values).to_numpy()


def _places(axis: Any, values: pd.Index) -> np.ndarray:
    """Numbers and dates are their own places on an axis. Levels are numbered, and named on it."""
    if not isinstance(values, pd.CategoricalIndex):
        return _on_axis(axis, values)
    places, step = np.arange(len(values)), -(-len(values) // MAX_NAMED)
    names = [plain(level) for level in values[::step]]
    is_crowded = axis.axis_name == "x" and sum(map(len, names)) > 45
    axis.set_ticks(places[::step], names, rotation=90 if is_crowded else 0)
    return places


def draw_dependence(
    curves: pd.DataFrame, ylab: str, options: PlotOptions, rug: pd.Index | None = None
) -> Any:
    """Each column against the index: lines for numbers, and dots for levels."""
    with panel(options, xlab=curves.index.name, ylab=ylab) as ax:
        places, is_factor = (
            _places(ax.xaxis, curves.index),
            isinstance(curves.index, pd.CategoricalIndex),
        )
        palette = colors(options, curves.shape[1], R_PALETTE)
        lines = [
            ax.plot(places, values, "o" if is_factor or len(places) == 1 else "-", color=color)[0]
            for values, color in zip(curves.to_numpy().T, palette, strict=True)
        ]
        if is_factor:
            ax.set_xlim(-0.5, len(places) - 0.5)
        if rug is not None:
            ax.vlines(
                _on_axis(ax.xaxis, rug),
                0,
                0.03,
                transform=ax.get_xaxis_transform(),
                color="black",
                linewidth=1,
            )
        _legend(ax, lines, curves.columns, curves.columns.name)
    return ax


def draw_surface(surface: pd.DataFrame, label: str, options: PlotOptions) -> Any:
    """Colours over the index (across) and the columns (up)."""
    with panel(options, xlab=surface.index.name, ylab=surface.columns.name) as ax:
        across, up = _places(ax.xaxis, surface.index), _places(ax.yaxis, surface.columns)
        ax.figure.colorbar(
            ax.pcolormesh(across, up, surface.to_numpy().T), ax=ax, label=plain(label)
        )
    return ax
