"""Points and lines, by R's `type`, and the legend of their classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import counted, warn
from rstyle.base.vectors import as_numbers
from rstyle.plots.pages import magnification
from rstyle.plots.palette import CLASS_PALETTE, CLEAR, color_classes, paints
from rstyle.plots.parameters import LINE_WIDTH, Axes, line_type, plain, recycled
from rstyle.plots.scales import is_log
from rstyle.plots.symbols import symbol

STEP_STYLES = {"s": "steps-post", "S": "steps-pre"}
# Marks a legend that nobody asked for, which `legend` replaces.
CLASS_LEGEND = "rstyle-classes"
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}


def _sizes(name: str, value: Any, count: int) -> np.ndarray:
    """A missing size draws nothing."""
    return np.nan_to_num(as_numbers(name, recycled(value, count)))


def line_styles(style: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """matplotlib's arguments for each of `count` lines."""
    return [
        {"color": ink, "linestyle": line_type(lty), "linewidth": LINE_WIDTH * lwd}
        for ink, lty, lwd in zip(
            paints(style.get("col"), count, "black"),
            recycled(style.get("lty", 1), count),
            _sizes("lwd", style.get("lwd", 1), count),
            strict=True,
        )
    ]


def is_clipped(style: Mapping[str, Any]) -> bool:
    """R's `xpd`, when it is TRUE or NA, lets marks leave the panel."""
    return not style.get("xpd", False)


def draw_segments(ax: Axes, ends: np.ndarray, style: Mapping[str, Any]) -> None:
    """`ends` has a row of x0, y0, x1, y1 for each segment."""
    from matplotlib.collections import LineCollection

    is_uniform = not any(np.ndim(style.get(key, 1)) for key in ("col", "lty", "lwd"))
    each = line_styles(style, 1 if is_uniform else max(len(ends), 1))
    segments = LineCollection(
        list(ends.reshape(-1, 2, 2)),
        colors=[CLEAR if own["linestyle"] == "None" else own["color"] for own in each],
        linestyles=[own["linestyle"] for own in each],
        linewidths=[own["linewidth"] for own in each],
        clip_on=is_clipped(style),
    )
    ax.add_collection(segments, autolim=False)


def draw_marks(ax: Axes, x: np.ndarray, y: np.ndarray, kind: str, style: Mapping[str, Any]) -> None:
    """`kind` is R's `type`. x and y are places on the axes."""
    x, y = (_drawable(axis, values) for axis, values in [(ax.xaxis, x), (ax.yaxis, y)])
    ax.update_datalim(np.column_stack([x, y]))
    ax.autoscale_view()
    if kind == "h":
        floor = ax.get_ylim()[0] / 1e3 if is_log(ax.yaxis) else 0
        draw_segments(ax, np.column_stack([x, np.full(len(x), floor), x, y]), style)
    if kind in "lbcosS":
        steps = STEP_STYLES.get(kind, "default")
        ax.plot(x, y, drawstyle=steps, clip_on=is_clipped(style), **line_styles(style, 1)[0])
    if kind in "pbo":
        _draw_points(ax, x, y, style)


def _drawable(axis: Any, values: np.ndarray) -> np.ndarray:
    if is_log(axis) and (lost := int(np.sum(values <= 0))):
        warn(f"The log axis leaves out {counted(lost, axis.axis_name + ' value')} of 0 or less.")
        values = np.where(values > 0, values, np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _draw_points(ax: Axes, x: np.ndarray, y: np.ndarray, style: Mapping[str, Any]) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.transforms import Bbox, TransformedBbox

    def per_point(key: str, default: Any) -> Any:
        """A row for each point, or one for all, which matplotlib draws much faster."""
        value = style.get(key, default)
        count = len(x) if np.ndim(value) else 1
        if key in ("col", "bg"):
            return to_rgba_array(paints(value, count))
        return (
            np.array(recycled(value, count), object) if key == "pch" else _sizes(key, value, count)
        )

    parts = [per_point(*each) for each in [("col", 1), ("bg", 0), ("cex", 1), ("lwd", 1)]]
    codes, characters = pd.factorize(per_point("pch", 1), sort=True)
    for code, pch in enumerate(characters):
        rows = (codes == code) & np.isfinite(x) & np.isfinite(y)
        ink, fill, cex, lwd = (part if len(part) == 1 else part[rows] for part in parts)
        shape = symbol(pch)
        points = ax.scatter(
            x[rows],
            y[rows],
            np.square(shape.size * cex * magnification()),
            marker=shape.marker,
            facecolors={"col": ink, "bg": fill}.get(shape.fill, [CLEAR]),
            edgecolors=ink,
            linewidths=shape.edge_width * lwd,
            clip_on=is_clipped(style),
            zorder=2,  # The same as lines, so that what comes later is on top.
        )
        # A point on a limit is drawn whole.
        points.set_clip_box(TransformedBbox(Bbox.unit().padded(0.015), ax.transAxes))


def point_key(pch: Any, ink: Any, fill: Any, cex: float = 1, lwd: float = 1) -> dict[str, Any]:
    """A symbol, as the arguments of a line in a legend."""
    if pd.isna(pch):
        return {}
    shape = symbol(pch)
    return {
        "marker": shape.marker,
        "markersize": shape.size * cex * 1.15,
        "markeredgecolor": ink,
        "markeredgewidth": shape.edge_width * lwd,
        "markerfacecolor": {"col": ink, "bg": fill}.get(shape.fill, CLEAR),
    }


def name_classes(owner: Any, style: Mapping[str, Any], **place: Any) -> None:
    """A legend on `owner`, a panel or a figure, if classes chose the colours."""
    from matplotlib.lines import Line2D

    for key in ("bg", "col"):
        if (classes := color_classes(style.get(key))) is not None:
            break
    if classes is None or not 0 < len(classes.categories) <= len(CLASS_PALETTE):
        return
    codes, firsts = np.unique(classes.codes, return_index=True)
    count = len(classes)
    ink, fill = paints(style.get("col"), count, 1), paints(style.get("bg"), count, 0)
    pch = recycled(style.get("pch", 1), count)
    keys = [
        Line2D([], [], linestyle="", **point_key(pch[row], ink[row], fill[row]))
        for row in firsts[codes >= 0]
    ]
    labels = [plain(level) for level in classes.categories[codes[codes >= 0]]]
    name = getattr(style[key], "name", None)
    title = None if name is None else plain(name)
    drawn = owner.legend(keys, labels, title=title, handletextpad=0.1, **(BESIDE | place))
    drawn.set_gid(f"{CLASS_LEGEND}-{len(classes.categories)}")
