"""Scatter, box, bar and mosaic plots."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, whole
from rstyle.plots.canvas import R_PALETTE, PlotOptions, colors, panel, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARK_OPTIONS = ("type", "pch", "bg", "cex", "lty", "lwd", "log")
# R's plotting characters 0 to 25. 15 to 20 are solid, and the later ones are filled with `bg`.
R_MARKERS = "so^+xDvs*DoPsXsso^Do.osD^v"
R_LINES = {"solid": "-", "dashed": "--", "dotted": ":", "dotdash": "-."}
MAX_GROUPS = 200
# With one fill, unlike with "none", matplotlib draws the marker once and stamps it at each point.
CLEAR = (1.0, 1.0, 1.0, 0.0)


def scatter(
    x: np.ndarray,
    y: np.ndarray,
    xlab: str,
    ylab: str,
    options: PlotOptions,
    type: str = "p",
    pch: Any = 1,
    bg: Any = None,
    cex: float = 1,
    lty: int | str = 1,
    lwd: float = 1,
    log: str = "",
) -> "Axes":
    choice("type", type, ("p", "l", "b", "o", "n"))
    line = lty if isinstance(lty, str) else list(R_LINES)[whole("lty", lty, 1, len(R_LINES)) - 1]
    dashes = R_LINES[choice("lty", line, R_LINES)]
    if isinstance(getattr(pch, "dtype", None), pd.CategoricalDtype):
        pch = pd.Categorical(pch).codes + 1
    symbols = np.resize(pch, len(x))
    with panel(options, xlab=xlab, ylab=ylab) as ax:
        per_point = np.ndim(options.get("col", 0)) == 1 or np.ndim(bg) == 1
        ink = colors(options, len(x) if per_point else 1, "black")
        fill = colors({"col": bg}, len(ink), CLEAR)
        ax.plot(x, y, color=ink[0], linewidth=1.2 * lwd, linestyle=dashes if type in "lbo" else "")
        if type in "pbo":
            for symbol in np.unique(pch).tolist():
                rows = np.flatnonzero(symbols == symbol)
                paints = [[each[r] for r in rows] if per_point else each for each in (ink, fill)]
                _points(ax, x[rows], y[rows], symbol, cex, *paints)
            _name_colors(ax, options.get("col") if bg is None else bg)
        _log_axes(ax, log)
    return ax


def _points(
    ax: "Axes", x: np.ndarray, y: np.ndarray, pch: Any, cex: float, ink: list[Any], fill: list[Any]
) -> None:
    marker = pch if isinstance(pch, str) else R_MARKERS[whole("pch", pch, 0, len(R_MARKERS) - 1)]
    paint: dict[str, Any] = {"c": ink}
    if not isinstance(pch, str) and not 15 <= pch <= 20 and marker not in "+x":
        paint = {"facecolors": fill if pch > 20 else CLEAR, "edgecolors": ink}
    ax.scatter(x, y, s=22 * cex**2, marker=marker, linewidths=0.8, **paint)


def _name_colors(ax: "Axes", col: Any) -> None:
    """A legend, when a factor chose the colours."""
    from matplotlib.lines import Line2D

    if not isinstance(getattr(col, "dtype", None), pd.CategoricalDtype):
        return
    levels = col.dtype.categories
    if len(levels) <= len(R_PALETTE):
        keys = [Line2D([], [], color=ink, marker="o", ls="") for ink in R_PALETTE[: len(levels)]]
        ax.legend(keys, [plain(level) for level in levels], fontsize="small", loc="best")


def _log_axes(ax: "Axes", log: str) -> None:
    if log not in ("", "x", "y", "xy", "yx"):
        raise ValueError(f'log must be "x", "y" or "xy", not {log!r}.')
    ax.set(**{f"{axis}scale": "log" for axis in log})


def _require_few(labels: pd.Index, name: str) -> None:
    if len(labels) > MAX_GROUPS:
        raise ValueError(f"{name} has {len(labels):,} levels; a plot can show {MAX_GROUPS}.")


def _label_groups(ax: "Axes", positions: Any, labels: pd.Index) -> None:
    texts = [plain(label) for label in labels]
    room = ax.bbox.width / ax.figure.dpi * 12  # About this many characters fit across the panel.
    gaps = np.diff(positions) * room / np.ptp(ax.get_xlim())
    lengths = np.array([len(text) for text in texts])
    style: dict[str, Any] = {}
    if np.any(gaps < 3):
        style = {"rotation": 90, "fontsize": "small"}
    elif np.any(gaps < (lengths[1:] + lengths[:-1]) / 2 + 1):
        style = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(positions, texts, **style)


def boxes(
    groups: pd.Categorical,
    y: np.ndarray,
    xlab: str,
    ylab: str,
    options: PlotOptions,
    varwidth: bool = False,
    log: str = "",
) -> "Axes":
    """With `varwidth`, a box's width is proportional to the square root of its count, as in R."""
    _require_few(groups.categories, xlab)
    count = len(groups.categories)
    samples = [y[(groups.codes == code) & np.isfinite(y)] for code in range(count)]
    sizes = np.sqrt([len(sample) for sample in samples])
    with panel(options, xlab=xlab, ylab=ylab) as ax:
        drawn = ax.boxplot(
            samples,
            widths=0.8 * sizes / max(sizes.max(), 1) if varwidth else 0.7,
            patch_artist=True,
            medianprops={"color": "black", "linewidth": 2},
            flierprops={"markersize": 4},
        )
        for box, color in zip(drawn["boxes"], colors(options, count, "lightgrey"), strict=True):
            box.set_facecolor(color)
        _label_groups(ax, np.arange(1, count + 1), groups.categories)
        _log_axes(ax, log)
    return ax


def bars(counts: pd.Series, xlab: str, options: PlotOptions) -> "Axes":
    _require_few(counts.index, xlab)
    with panel(options, xlab=xlab, ylab="count") as ax:
        positions = np.arange(len(counts))
        ax.bar(
            positions, counts, color=colors(options, len(counts), "lightgrey"), edgecolor="black"
        )
        _label_groups(ax, positions, counts.index)
    return ax


def mosaic(counts: pd.DataFrame, xlab: str, ylab: str, options: PlotOptions) -> "Axes":
    """A column per row of `counts`, as wide as its share, split by the shares within it."""
    _require_few(counts.index, xlab)
    _require_few(counts.columns, ylab)
    counts = counts[counts.sum(axis=1) > 0]
    totals = counts.sum(axis=1).to_numpy()
    widths = totals / totals.sum()
    centers = np.cumsum(widths + 0.015) - widths / 2
    greys = [str(level) for level in np.linspace(0.35, 0.88, counts.shape[1])]
    with panel(options, xlab=xlab, ylab=f"{ylab} (share)".lstrip()) as ax:
        top, blocks = np.ones(len(counts)), []
        for column, color in zip(counts, colors(options, counts.shape[1], greys), strict=True):
            shares = counts[column].to_numpy() / totals
            top = top - shares
            blocks.append(
                ax.bar(centers, shares, widths, top, color=color, edgecolor="black", lw=0.6)
            )
        _label_groups(ax, centers, counts.index)
        ax.set_ylim(0, 1)
        ax.margins(x=0.01)
        labels = [plain(level) for level in counts.columns]
        ax.legend(blocks, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
