"""R's `legend`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, whole
from rstyle.plots.abbreviations import abbreviable
from rstyle.plots.annotations import label_texts
from rstyle.plots.canvas import layer
from rstyle.plots.finishing import lines_of_text
from rstyle.plots.marks import CLASS_LEGEND, line_styles, point_key
from rstyle.plots.pages import magnification
from rstyle.plots.palette import R_PALETTE, class_color, color, paints
from rstyle.plots.parameters import FONT_SIZE, Axes, font_style, recycled
from rstyle.plots.scales import places

# Each place, as shares of the panel's width and height.
PLACES = {
    **{"topleft": (0, 1), "top": (0.5, 1), "topright": (1, 1)},
    **{"left": (0, 0.5), "center": (0.5, 0.5), "right": (1, 0.5)},
    **{"bottomleft": (0, 0), "bottom": (0.5, 0), "bottomright": (1, 0)},
}
ARGUMENTS = (
    *("legend", "fill", "border", "title", "ncol", "horiz", "inset", "xjust", "yjust", "plot"),
    *("pt_bg", "pt_cex", "pt_lwd", "text_col", "text_font", "title_col", "box_col", "seg_len"),
)
IGNORED = (
    *("angle", "density", "box_lwd", "box_lty", "x_intersp", "y_intersp", "text_width", "merge"),
    *("trace", "title_adj", "title_cex", "title_font"),
)
ASKED_FOR = "rstyle-legend"


@abbreviable(*ARGUMENTS, *IGNORED)
def legend(
    x: Any, y: Any = None, legend: Any = None, fill: Any = None, col: Any = None, **options: Any
) -> None:
    """Add a legend to the current plot. It replaces one that the plot drew for itself.

    Args:
        x: A place, such as "topleft", "bottom" or "right"; or the x of its top left corner.
        y: The y of that corner. After a named place, the labels may come here.
        legend: The labels.
        fill: A colour for each label's box.
        col: A colour for each label's line or symbol.
        **options: `lty` or `lwd` for lines; `pch`, `pt_bg` and `pt_cex` for symbols; `bty="n"`,
            `title`, `cex`, `ncol`, `horiz`, `inset`, `text_col` and R's other arguments; `ax`.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> ax = plot("RI ~ Al", fgl, pch=21, bg=fgl.type)
        >>> legend("topright", levels(fgl.type), fill=range(1, 7), bty="n")
    """
    from matplotlib.legend import Legend

    ax, style = layer("legend", options, *ARGUMENTS, *IGNORED)
    if legend is None:
        y, legend = None, y
    if legend is None:
        raise TypeError('legend() needs labels: legend("topleft", legend=["a", "b"], fill=[1, 2]).')
    labels, earlier = label_texts(legend), ax.get_legend()
    for key, value in [("fill", fill), ("col", col), ("pt_bg", style.get("pt_bg"))]:
        if value is not None:
            style[key] = _as_the_classes(value, earlier)
    keys = _keys(style, len(labels))
    if not flag("plot", style.get("plot", True)):
        return
    size = FONT_SIZE * recycled(style.get("cex", 1), 1)[0] * magnification()
    has_lines = "lty" in style or "lwd" in style
    drawn = Legend(
        ax,
        keys,
        labels,
        ncols=len(labels) if style.get("horiz") else whole("ncol", style.get("ncol", 1), 1),
        title=lines_of_text(style["title"]) if "title" in style else None,
        prop={"size": size, **font_style(style.get("text_font"), style.get("family"))},
        title_fontsize=size,
        labelcolor=paints(style.get("text_col"), len(labels), "black"),
        frameon=options.get("bty") != "n",
        facecolor=color(style.get("bg", "white")),
        edgecolor=color(style.get("box_col", "black")),
        framealpha=None if "bg" in style else 1,
        fancybox=False,
        borderaxespad=0,
        handlelength=style.get("seg_len", 2) if has_lines else 0.8,
        **_position(ax, x, y, style),
    )
    drawn.get_frame().set_linewidth(0.8)
    drawn.get_title().set_color(color(style.get("title_col", "black")))
    drawn.set_gid(ASKED_FOR)
    if earlier is not None and earlier.get_gid() == ASKED_FOR:
        ax.add_artist(earlier).set_clip_on(False)  # As in R, a plot may have several.
    ax.legend_ = drawn


def _as_the_classes(given: Any, earlier: Any) -> Any:
    """Past R's eight colours, the numbers 9, 10, … must be those that the classes were given."""
    kind, _, count = str(earlier and earlier.get_gid()).rpartition("-")
    has_many = kind == CLASS_LEGEND and int(count) > len(R_PALETTE)
    if has_many and np.asarray(given).dtype.kind in "iu":
        return [class_color(number - 1) for number in np.ravel(given)]
    return given


def _keys(style: Mapping[str, Any], count: int) -> list[Any]:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    strokes = line_styles(style, count)
    if "lty" not in style and "lwd" not in style:
        strokes = [stroke | {"linestyle": "None"} for stroke in strokes]
    pch = style.get("pch")
    symbols = zip(
        recycled(list(pch) if isinstance(pch, str) else pch, count),
        [stroke["color"] for stroke in strokes],
        paints(style.get("pt_bg"), count, 0),
        recycled(style.get("pt_cex", style.get("cex", 1)), count),
        recycled(style.get("pt_lwd", 1), count),
        strict=True,
    )
    keys: list[Any] = [
        Line2D([], [], **stroke, **point_key(*each))
        for stroke, each in zip(strokes, symbols, strict=True)
    ]
    if "fill" not in style:
        return keys
    boxes = [
        Patch(facecolor=inside, edgecolor=edge, linewidth=0.8)
        for inside, edge in zip(
            paints(style["fill"], count), paints(style.get("border"), count, "black"), strict=True
        )
    ]
    has_more = any(key in style for key in ("lty", "lwd", "pch"))
    return list(zip(boxes, keys, strict=True)) if has_more else boxes


def _position(ax: Axes, x: Any, y: Any, style: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(x, str) and y is None:
        corner = np.array(PLACES[choice("The legend's place", x, PLACES)])
        anchor = corner + np.resize(style.get("inset", 0), 2) * (1 - 2 * corner)
        where: dict[str, Any] = {"bbox_to_anchor": tuple(anchor)}
    elif y is None or not pd.api.types.is_scalar(x):
        raise TypeError('legend() needs a place such as "topleft", or one x and one y.')
    else:
        corner = np.array([style.get("xjust", 0), style.get("yjust", 1)])
        point = places(ax.xaxis, x)[0], places(ax.yaxis, y)[0]
        where = {"bbox_to_anchor": point, "bbox_transform": ax.transData}
    across, up = np.clip(np.round(2 * corner), 0, 2).astype(int)
    loc = f"{('lower', 'center', 'upper')[up]} {('left', 'center', 'right')[across]}"
    return where | {"loc": "center" if loc == "center center" else loc}
