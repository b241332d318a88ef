"""Graphical parameters applied to a panel that has been drawn, whichever plot drew it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.plots.pages import magnification
from rstyle.plots.palette import CLEAR, color, paints
from rstyle.plots.parameters import BOXES, FONT_SIZE, Axes, font_style, line_type, plain, recycled
from rstyle.plots.scales import is_log, label_logarithms, places
from rstyle.plots.symbols import SYMBOL_SIZE, symbol

# The side on which each axis has its ticks.
HOME_SIDE = {"x": "bottom", "y": "left"}
SUBTITLE = "rstyle-subtitle"


def text_style(style: Mapping[str, Any], part: str) -> dict[str, Any]:
    """What `cex_main`, `col_main` and `font_main` ask for, where `part` is "main"."""
    chosen = font_style(style.get(f"font_{part}"), style.get("family"))
    if f"cex_{part}" in style or magnification() != 1:
        cex = style.get(f"cex_{part}", 1.2 if part == "main" else 1)
        chosen["size"] = FONT_SIZE * cex * magnification()
    if f"col_{part}" in style:
        chosen["color"] = color(style[f"col_{part}"])
    return chosen


def lines_of_text(text: Any) -> str:
    return "\n".join(map(plain, text)) if pd.api.types.is_list_like(text) else plain(text)


def write_titles(ax: Axes, titles: Mapping[str, Any], style: Mapping[str, Any]) -> None:
    """`titles` may have main, sub, xlab and ylab."""
    texts = {key: lines_of_text(text) for key, text in titles.items() if text is not None}
    for key, label in [("main", ax.title), ("xlab", ax.xaxis.label), ("ylab", ax.yaxis.label)]:
        if key in texts:
            label.set(text=texts[key], **text_style(style, "main" if key == "main" else "lab"))
    if "sub" in texts:
        below: dict[str, Any] = {"xycoords": ax.xaxis.label, "textcoords": "offset points"}
        below |= {"ha": "center", "va": "top", **text_style(style, "sub")}
        ax.annotate(texts["sub"], (0.5, 0), (0, -4), gid=SUBTITLE, **below)


def raise_title(ax: Axes, points: float) -> None:
    """Leave room under the title, whether or not it is written yet."""
    font = {"fontproperties": ax.title.get_fontproperties().copy(), "color": ax.title.get_color()}
    ax.set_title(ax.get_title(), pad=points).set(**font)


def set_limits(ax: Axes, style: Mapping[str, Any]) -> None:
    for name, axis in [("x", ax.xaxis), ("y", ax.yaxis)]:
        if style.get(f"{name}axs") == "i":
            ax.set(**{f"{name}margin": 0})
        if (given := style.get(f"{name}lim")) is not None:
            ends = places(axis, given, f"{name}lim")
            ax.set(**{f"{name}lim": [None if np.isnan(end) else end for end in ends]})
        if is_log(axis):
            label_logarithms(axis)
    if not pd.isna(style.get("asp")):
        ax.set_aspect(style["asp"])
    if style.get("pty") == "s":
        ax.set_box_aspect(1)


def style_ticks(axis: Any, style: Mapping[str, Any]) -> None:
    """`las`, `cex_axis` and the like. Unless `las` says otherwise, labels are level."""
    chosen = text_style(style, "axis")
    lasting = {f"label{key}": chosen.pop(key) for key in ("size", "color") if key in chosen}
    if "las" in style:
        upright = (2, 3) if axis.axis_name == "x" else (0, 3)
        lasting["labelrotation"] = 90 * (style["las"] in upright)
        if axis.axis_name == "x":
            chosen |= {"ha": "center", "rotation_mode": "default"}
        else:
            chosen["va"] = "center"
    if lasting:
        axis.set_tick_params(**lasting)
    for label in axis.get_ticklabels() if chosen else ():
        label.set(**chosen)


def show_ticks(axis: Any, side: str, marks: bool, labels: bool) -> None:
    axis.set_tick_params(which="both", **{side: marks, f"label{side}": labels})
    axis.offsetText.set_visible(labels)


def style_frame(ax: Axes, style: Mapping[str, Any]) -> None:
    """The box and the ticks. An axis keeps its line where the box has no side."""
    has_axes = style.get("axes", True)
    has_box = style.get("frame", style.get("frame_plot", has_axes))
    sides = set(BOXES[style.get("bty", "o").lower()] if has_box else ())
    for name, axis in [("x", ax.xaxis), ("y", ax.yaxis)]:
        style_ticks(axis, style)
        if has_axes and not style.get(f"{name}axt", "s").startswith("n"):
            sides.add(HOME_SIDE[name])
        else:
            show_ticks(axis, HOME_SIDE[name], False, False)
    for side in set(BOXES["o"]) - sides:
        ax.spines[side].set_visible(False)
    if "fg" in style:
        ax.spines[:].set_color(color(style["fg"]))
        ax.tick_params(color=color(style["fg"]))


def restyle_marks(ax: Axes, artists: Iterable[Any], style: Mapping[str, Any]) -> None:
    """Give a model's curves `lty`, `lwd` and `type`, and its points `pch`, `cex` and `bg`."""
    from matplotlib.collections import LineCollection, PathCollection
    from matplotlib.lines import Line2D

    # Guides, such as a line at the best λ, are not in data coordinates, and keep their look.
    marks = [each for each in artists if each.get_zorder() > 1 or not isinstance(each, Line2D)]
    curves = [m for m in marks if isinstance(m, Line2D) and m.get_transform() == ax.transData]
    for number, curve in enumerate(curves):
        own = {
            key: recycled(style[key], number + 1)[-1]
            for key in ("lty", "lwd", "pch", "cex", "bg", "type")
            if key in style
        }
        _restyle_curve(curve, own)
    for each in marks:
        if isinstance(each, LineCollection):
            count = len(each.get_paths())
            if "lwd" in style:
                each.set_linewidth(recycled(style["lwd"], count))
            if "lty" in style and count:
                each.set_linestyle([line_type(lty) for lty in recycled(style["lty"], count)])
        elif isinstance(each, PathCollection):
            _restyle_points(each, style)


def _restyle_curve(curve: Any, style: Mapping[str, Any]) -> None:
    if (kind := style.get("type")) in ("p", "l", "b", "o"):
        curve.set_linestyle("None" if kind == "p" else "-")
        curve.set(marker="None" if kind == "l" else "o", markersize=4)
    if curve.get_linestyle() != "None":
        curve.set_linewidth(curve.get_linewidth() * style.get("lwd", 1))
        if "lty" in style:
            curve.set_linestyle(line_type(style["lty"]))
    if curve.get_marker() in ("None", ""):
        return
    if "pch" in style:
        shape = symbol(style["pch"])
        inside = {"col": curve.get_color(), "bg": paints(style.get("bg"), 1, CLEAR)[0]}
        curve.set(marker=shape.marker, markersize=shape.size, mfc=inside.get(shape.fill, CLEAR))
    curve.set_markersize(curve.get_markersize() * style.get("cex", 1))


def _restyle_points(points: Any, style: Mapping[str, Any]) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.markers import MarkerStyle

    def count(key: str) -> int:
        """A value for each point is used in full. Of any other vector, the first serves all."""
        given: Any = style.get(key)
        is_per_point = pd.api.types.is_list_like(given) and len(given) == len(points.get_offsets())
        return max(len(given), 1) if is_per_point else 1

    if "pch" in style:
        shapes = [symbol(pch) for pch in recycled(style["pch"], count("pch"))]
        markers = {id(shape): MarkerStyle(shape.marker) for shape in shapes}
        paths = {key: m.get_path().transformed(m.get_transform()) for key, m in markers.items()}
        points.set_paths([paths[id(shape)] for shape in shapes])
        points.set_sizes(points.get_sizes() * [(each.size / SYMBOL_SIZE) ** 2 for each in shapes])
        fills = np.array([[shape.fill] for shape in shapes])
        if (fills != "col").any():
            ink, inside = points.get_facecolor(), paints(style.get("bg"), count("bg"), 0)
            points.set(edgecolor=ink, linewidth=[shape.edge_width for shape in shapes])
            points.set_facecolor(np.where(fills == "col", ink, to_rgba_array(inside)))
    if "cex" in style:
        points.set_sizes(points.get_sizes() * np.square(recycled(style["cex"], count("cex"))))
