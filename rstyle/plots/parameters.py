"""The one table of R's graphical parameters, which serves `par` and every plot."""

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, refuse_unknown, whole
from rstyle.base.factors import level_numbers
from rstyle.base.text import level_text

if TYPE_CHECKING:
    import matplotlib.axes

# For annotations, which would otherwise load matplotlib before anything is drawn.
Axes: TypeAlias = "matplotlib.axes.Axes"


class Ignored(TypedDict, total=False):
    """Cosmetic parameters with no counterpart. Margins and ticks are laid out to fit the labels."""

    ask: Any
    crt: Any
    err: Any
    fig: Any
    fin: Any
    lab: Any
    lend: Any
    lheight: Any
    ljoin: Any
    lmitre: Any
    mai: Any
    mar: Any
    mex: Any
    mgp: Any
    mkh: Any
    oma: Any
    omd: Any
    omi: Any
    pin: Any
    plt: Any
    ps: Any
    smo: Any
    tck: Any
    tcl: Any
    xaxp: Any
    xgap_axis: Any
    yaxp: Any
    ygap_axis: Any
    ylbias: Any


class Style(Ignored, total=False):
    """What a plot takes for itself, and `par` for all later plots."""

    # Points and lines. Each may be a vector, which is recycled.
    col: Any
    bg: Any
    pch: Any
    cex: Any
    lty: Any
    lwd: Any
    xpd: Any
    # Text, and then the title, subtitle, axis labels and tick labels.
    adj: Any
    srt: float
    family: str
    font: Any
    ann: bool
    cex_main: float
    cex_sub: float
    cex_lab: float
    cex_axis: float
    col_main: Any
    col_sub: Any
    col_lab: Any
    col_axis: Any
    font_main: int
    font_sub: int
    font_lab: int
    font_axis: int
    # The box and the axes.
    bty: str
    fg: Any
    las: int
    pty: str
    xaxs: str
    yaxs: str
    xaxt: str
    yaxt: str


class PlotOptions(Style, total=False):
    """What every plot takes. `add=True` draws over the latest plot, and `ax=` on those axes."""

    ax: Any
    add: bool
    main: Any
    sub: Any
    xlab: Any
    ylab: Any
    xlim: Any
    ylim: Any
    log: str
    asp: float
    axes: bool
    frame_plot: bool
    frame: bool  # How R's scripts usually write frame_plot.


STYLE_PARAMETERS = tuple(reversed(Style.__annotations__))
# `type` stands apart, because some models' plots have an argument of that name.
PLOT_PARAMETERS = (*reversed(PlotOptions.__annotations__), "type")

TYPES = ("p", "l", "b", "c", "o", "h", "s", "S", "n")
# The sides that each `bty` draws.
BOXES = {
    "o": ("left", "bottom", "right", "top"),
    "l": ("left", "bottom"),
    "7": ("right", "top"),
    "c": ("left", "bottom", "top"),
    "[": ("left", "bottom", "top"),
    "]": ("bottom", "right", "top"),
    "u": ("left", "bottom", "right"),
    "n": (),
}
# In the order of their numbers, from 0.
LINE_TYPES: dict[str, Any] = {
    "blank": "None",
    "solid": "-",
    "dashed": "--",
    "dotted": ":",
    "dotdash": "-.",
    "longdash": (0, (7, 3)),
    "twodash": (0, (2, 2, 6, 2)),
}
CHOICES = {
    "bty": (*BOXES, "O", "L", "C", "U"),
    "pty": ("m", "s"),
    "type": TYPES,
    "xaxs": ("r", "i"),
    "yaxs": ("r", "i"),
    "xaxt": ("s", "l", "t", "n"),
    "yaxt": ("s", "l", "t", "n"),
}
FAMILIES = {"serif": "serif", "Times": "serif", "mono": "monospace", "Courier": "monospace"}
# Points, at lwd=1 and at cex=1.
LINE_WIDTH = 1.0
FONT_SIZE = 10.0


def check_options(
    options: Mapping[str, Any], owner: str = "plot", known: Collection[str] = PLOT_PARAMETERS
) -> None:
    """Refuse a name that is not `known`, or a value that R would refuse."""
    refuse_unknown(owner, options, known)
    for name, value in options.items():
        if value is None:
            continue
        if name in CHOICES:
            choice(name, value[:1] if name[1:] == "axt" else value, CHOICES[name])
        elif name == "las":
            whole(name, value, 0, 3)
        elif name == "log" and value not in ("", "x", "y", "xy", "yx"):
            raise ValueError(f'log must be "x", "y" or "xy", not {value!r}.')
        elif name in ("xlim", "ylim") and np.shape(value) != (2,):
            raise ValueError(f"{name} must be two values: (from, to).")


def recycled(value: Any, count: int) -> list[Any]:
    """A value or a vector as `count` values. A factor counts as its codes, from 1."""
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        value = level_numbers(pd.Categorical(value))
    given = list(value) if pd.api.types.is_list_like(value) else [value]
    return (given * -(-count // len(given)))[:count] if given else [None] * count


def line_type(lty: Any) -> Any:
    """R's number, name or lengths of dashes and gaps ("44"), as matplotlib's line style."""
    if pd.isna(lty):
        return "None"
    if not isinstance(lty, str):
        number = whole("lty", lty)
        return list(LINE_TYPES.values())[number and (number - 1) % 6 + 1]
    if re.fullmatch(r"([1-9A-Fa-f]{2}){1,4}", lty):
        return 0, tuple(int(digit, 16) for digit in lty)
    return LINE_TYPES[choice("lty", lty, LINE_TYPES)]


def font_style(font: Any = None, family: Any = None) -> dict[str, Any]:
    """R's fonts 1 to 4 are plain, bold, italic and both."""
    style = {"family": FAMILIES[family]} if family in FAMILIES else {}
    if font is not None:
        face = whole("font", font, 1, 5)
        style["weight"] = "bold" if face in (2, 4) else "normal"
        style["style"] = "italic" if face in (3, 4) else "normal"
    return style


def plain(text: Any) -> str:
    """Text that matplotlib will not read as mathematics. Use it for everything a user named."""
    return level_text(text).replace("$", r"\$")
