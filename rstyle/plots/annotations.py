"""Text, titles and axes, added to the current panel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number, whole
from rstyle.base.text import number_text
from rstyle.plots import finishing
from rstyle.plots.abbreviations import abbreviable
from rstyle.plots.canvas import layer
from rstyle.plots.pages import magnification, with_par
from rstyle.plots.palette import color, paints
from rstyle.plots.parameters import FONT_SIZE, Axes, font_style, plain, recycled
from rstyle.plots.scales import as_column, flattened, is_grouping, places, share_scale
from rstyle.plots.variables import coordinates

# R's sides 1 to 4, and the way out of the panel from each.
SIDES = {1: "bottom", 2: "left", 3: "top", 4: "right"}
OUTWARD = {1: (0, -1), 2: (-1, 0), 3: (0, 1), 4: (1, 0)}
# How text that lies beyond a point, on each side, is aligned.
BEYOND = {
    1: ("center", "top"),
    2: ("right", "center"),
    3: ("center", "bottom"),
    4: ("left", "center"),
}
# Points in a line of the margin.
LINE = 12.0
MAX_TEXTS = 20_000


def label_texts(labels: Any) -> list[str]:
    """Labels as R writes them. A missing one is blank."""
    values = list(labels) if pd.api.types.is_list_like(labels) else [labels]
    texts = [
        number_text(float(v), 7) if isinstance(v, float | np.floating) else plain(v) for v in values
    ]
    return ["" if pd.isna(value) else text for value, text in zip(values, texts, strict=True)]


def _text_styles(style: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    return [
        {"color": ink, "size": FONT_SIZE * cex * magnification()}
        | font_style(font, style.get("family"))
        for ink, cex, font in zip(
            paints(style.get("col"), count, "black"),
            recycled(style.get("cex", 1), count),
            recycled(style.get("font"), count),
            strict=True,
        )
    ]


def _aligned(adj: float, names: tuple[str, str] = ("left", "right")) -> str:
    return names[0] if adj < 0.25 else names[1] if adj > 0.75 else "center"


@abbreviable()
def text(
    x: Any,
    y: Any = None,
    labels: Any = None,
    adj: Any = None,
    pos: Any = None,
    offset: float = 0.5,
    **options: Any,
) -> None:
    """Write at points of the current plot.

    `text(tree_fit)` is accepted, as R's scripts have it, but a tree's plot has its labels already.

    Args:
        x, y: The places, in any form that `points` takes.
        labels: What to write; by default 1, 2, …. With a formula, it may name a column.
        adj: 0 puts the text's left end at the point, and 1 its right. A pair adds bottom or top.
        pos: 1 below the point, 2 left, 3 above, 4 right.
        offset: How far, for `pos`, in characters.
        **options: `col`, `cex`, `font`, `srt` and R's other parameters; `data`, `subset`; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2], type="n")
        >>> text([1, 2, 3], [3, 1, 2], ["a", "b", "c"], col="navy")
    """
    if callable(getattr(type(x), "text", None)):
        return x.text(**options, **({} if labels is None else {"label": labels}))
    ax, _ = layer("text", options, "labels", "pos", "offset", "data", "subset", "vfont")
    labels = flattened(labels)
    is_formula = isinstance(x, str) and "~" in x
    if labels is None and y is not None and not is_formula and is_grouping("y", as_column("y", y)):
        y, labels = None, y
    x, y, own = coordinates(x, y, {**options, "labels": labels})
    x, y, style = places(ax.xaxis, x), places(ax.yaxis, y), with_par(own)
    texts = label_texts(style.get("labels", range(1, len(x) + 1)))
    count = max(len(x), len(texts)) if len(x) and texts else 0
    if count > MAX_TEXTS:
        raise ValueError(f"There are {count:,} labels; a plot can show {MAX_TEXTS:,}.")
    across, up = [*np.ravel(style.get("adj", 0.5) if adj is None else adj), 0.5][:2]
    each = [recycled(values, count) for values in (x, y, texts, pos)]
    for *place, label, side, look in zip(*each, _text_styles(style, count), strict=True):
        ha, va, shift = _aligned(across), _aligned(up, ("bottom", "top")), np.zeros(2)
        if side is not None:
            ha, va = BEYOND[whole("pos", side, 1, 4)]
            shift = np.multiply(OUTWARD[side], offset * FONT_SIZE)
        look |= {"ha": ha, "va": va, "rotation": style.get("srt", 0), "rotation_mode": "anchor"}
        if np.isfinite(place).all():
            _write(ax, label, place, shift, look, is_free=bool(style.get("xpd")))
    return None


def _write(
    ax: Axes, label: str, place: Any, shift: Any, look: Mapping[str, Any], is_free: bool
) -> None:
    from matplotlib.transforms import offset_copy

    moved = offset_copy(ax.transData, ax.get_figure(root=True), shift[0], shift[1], "points")
    # Only a label whose point is outside is cut off: one that overhangs can still be read.
    limits = np.sort([ax.get_xlim(), ax.get_ylim()])
    is_shown = is_free or bool(np.all((limits[:, 0] <= place) & (place <= limits[:, 1])))
    ax.text(
        place[0], place[1], label, transform=moved, clip_on=not is_shown, in_layout=is_free, **look
    )


def title(
    main: Any = None,
    sub: Any = None,
    xlab: Any = None,
    ylab: Any = None,
    line: Any = None,
    outer: bool = False,
    **options: Any,
) -> None:
    """Give the current plot a title or axis labels.

    Args:
        main, sub, xlab, ylab: The texts.
        line: Has no effect: the margins fit their labels.
        outer: Label the whole figure, and not the panel.
        **options: `cex_main`, `col_main`, `font_main`, the same for `lab` and `sub`; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2])
        >>> title("Three numbers", ylab="value")
    """
    ax, style = layer("title", options, "main", "sub", "xlab", "ylab", "line", "outer")
    if not flag("outer", outer):
        finishing.write_titles(ax, {"main": main, "sub": sub, "xlab": xlab, "ylab": ylab}, style)
        return
    for side, part, given in [
        (3, "main", main),
        (1, "sub", sub),
        (1, "lab", xlab),
        (2, "lab", ylab),
    ]:
        if given is not None:
            _write_outside(
                ax, side, finishing.lines_of_text(given), finishing.text_style(style, part)
            )


def _write_outside(ax: Axes, side: int, label: str, look: Mapping[str, Any]) -> None:
    figure: Any = ax.figure
    if side == 4:
        figure.get_layout_engine().set(rect=(0, 0, 0.96, 1))
        figure.text(0.995, 0.5, label, rotation=90, ha="right", va="center", **look)
        return
    name = {1: "supxlabel", 2: "supylabel", 3: "suptitle"}[side]
    earlier = getattr(figure, f"get_{name}")()
    getattr(figure, name)(f"{earlier}\n{label}" if earlier else label, **look)


@abbreviable()
def mtext(
    text: Any,
    side: int = 3,
    line: Any = 0,
    outer: bool = False,
    at: Any = None,
    adj: Any = None,
    padj: Any = None,
    **options: Any,
) -> None:
    """Write in a margin of the current plot.

    Args:
        text: One text or several.
        side: 1 below, 2 left, 3 above, 4 right.
        line: How many lines out from the panel.
        outer: Use the figure's margin, and not the panel's.
        at: The place along the side, on the axis's scale.
        adj: Without `at`, 0 is the left or bottom end and 1 the other.
        padj: Has no effect.
        **options: `col`, `cex`, `font`, `las` and R's other parameters; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2])
        >>> mtext("a note", side=4, line=0.5, font=3)
    """
    ax, style = layer("mtext", options, "side", "line", "outer", "at", "padj")
    side, texts = whole("side", side, 1, 4), label_texts(text)
    is_level = side in (1, 3)
    spots = None if at is None else places(ax.xaxis if is_level else ax.yaxis, at, "at")
    count = max(len(texts), 0 if spots is None else len(spots))
    adj = style.get("adj", 0.5) if adj is None else adj
    each = [recycled(values, count) for values in (texts, line, spots, adj)]
    for label, out, spot, share, look in zip(*each, _text_styles(style, count), strict=True):
        if flag("outer", outer):
            _write_outside(ax, side, label, look)
            continue
        place: Any = (share if spot is None else spot, float(side > 2))
        system: Any = ("axes fraction" if spot is None else "data", "axes fraction")
        is_upright = style.get("las", 0) in ((2, 3) if is_level else (0, 3))
        ha, va = BEYOND[side]
        look |= (
            {"ha": _aligned(share), "va": va}
            if is_level
            else {"ha": ha, "va": _aligned(share, ("bottom", "top"))}
        )
        distance = LINE * number("line", out) + 3
        order = 1 if is_level else -1
        ax.annotate(
            label,
            place[::order],
            tuple(np.multiply(OUTWARD[side], distance)),
            xycoords=system[::order],
            textcoords="offset points",
            rotation=90 * is_upright,
            **look,
        )
        if side == 3 and 0 <= out < 2:
            finishing.raise_title(ax, distance + look["size"] + 4)


@abbreviable()
def axis(
    side: int,
    at: Any = None,
    labels: Any = True,
    tick: bool = True,
    line: Any = None,
    pos: Any = None,
    **options: Any,
) -> None:
    """Add an axis to the current plot, usually after `xaxt="n"` or `yaxt="n"`.

    Args:
        side: 1 below, 2 left, 3 above, 4 right.
        at: The places of the ticks. By default, round ones.
        labels: A label for each of `at`. True writes the places, and False nothing.
        tick: Whether to draw the tick marks.
        line: How many lines out from the panel.
        pos: Where it crosses the other axis, in place of `line`.
        **options: `las`, `cex_axis`, `col_axis`, `col`, `font` and R's other parameters; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2], xaxt="n")
        >>> axis(1, at=[1, 2, 3], labels=["a", "b", "c"])
        >>> [label.get_text() for label in ax.get_xticklabels()]
        ['a', 'b', 'c']
    """
    cosmetic = ("outer", "lwd_ticks", "col_ticks", "hadj", "padj", "gap_axis")
    ax, style = layer("axis", options, "at", "labels", "tick", "line", "pos", *cosmetic)
    side = whole("side", side, 1, 4)
    main = ax.xaxis if side in (1, 3) else ax.yaxis
    spots = None if at is None else places(main, at, "at")
    texts = None if labels is None or isinstance(labels, bool | np.bool_) else label_texts(labels)
    if texts is not None and (spots is None or len(texts) != len(spots)):
        count = 0 if spots is None else len(spots)
        raise ValueError(f"at has {count} places, but there are {len(texts)} labels.")
    drawn = _free_axis(ax, side, line, pos)
    if drawn is not main:
        share_scale(main, drawn)
    if spots is not None:
        low, high = main.get_view_interval()
        if texts is None:
            texts = [
                text.removesuffix(" 00:00:00")
                for text in label_texts(pd.Series(as_column("at", at)))
            ]
        drawn.set_ticks(spots, texts)
        main.set_view_interval(low, high, ignore=True)  # Ticks beyond the limits widen them.
    finishing.show_ticks(drawn, SIDES[side], flag("tick", tick), labels is not False)
    finishing.style_ticks(drawn, {"font_axis": style.get("font"), **style})
    spine = drawn.axes.spines[SIDES[side]]
    spine.set_visible(bool(tick) or (drawn is main and spine.get_visible()))
    if "col" in options:
        spine.set_color(color(style["col"]))
        drawn.set_tick_params(color=color(style.get("col_ticks", style["col"])))


def _free_axis(ax: Axes, side: int, line: Any, pos: Any) -> Any:
    """The panel's own axis, if its ticks are hidden, or else one more."""
    is_level = side in (1, 3)
    main, other = (ax.xaxis, ax.yaxis) if is_level else (ax.yaxis, ax.xaxis)
    if side <= 2 and not line and pos is None and not main.get_ticklabels():
        return main
    add: Any = ax.secondary_xaxis if is_level else ax.secondary_yaxis
    if pos is None:
        extra = add(SIDES[side])
        extra.spines[SIDES[side]].set_position(("outward", LINE * (line or 0)))
    else:
        extra = add(places(other, pos, "pos")[0], transform=ax.transData)
        extra.set_alignment(SIDES[side])
    return extra.xaxis if is_level else extra.yaxis
