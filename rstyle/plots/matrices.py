"""Many columns at once: R's `pairs` and `matplot`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rstyle.base.text import level_text
from rstyle.base.times import clock_of
from rstyle.base.vectors import require_same_order
from rstyle.design.sources import Table
from rstyle.plots import finishing, pages
from rstyle.plots.abbreviations import abbreviable
from rstyle.plots.canvas import panel
from rstyle.plots.marks import draw_marks, name_classes
from rstyle.plots.palette import paints
from rstyle.plots.parameters import FONT_SIZE, PLOT_PARAMETERS, check_options, plain, recycled
from rstyle.plots.scales import as_column, places, plain_numbers, show_dates
from rstyle.plots.variables import Variable, as_columns, chosen_rows, from_formula

MAX_PAIRED = 20
MAX_LINES = 5000
PANELS = ("lower_panel", "upper_panel", "diag_panel")
PAIRS_ARGUMENTS = (*PANELS, "gap", "cex_labels", "font_labels", "label_pos", "line_main")
DEFAULT_CHARACTERS = "1234567890abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


@abbreviable(*PAIRS_ARGUMENTS)
def pairs(
    x: Any,
    labels: Any = None,
    panel: Callable[..., Any] | None = None,
    *,
    data: Any = None,
    subset: Any = None,
    **options: Any,
) -> np.ndarray:
    """Draw every column against every other, on a figure of their own, and return its axes.

    Args:
        x: A frame or a matrix of up to 20 columns, or a formula such as "~ a + b + c".
        labels: The columns' names. After a formula, the data.
        panel: A function of x and y that draws a panel, with `points`, `abline` and the like.
        data, subset: The formula's data, and the rows to draw.
        **options: `lower_panel` and `upper_panel` (None leaves that half out), `diag_panel` (a
            function of x), `gap`, `cex_labels`, and R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> pairs("~ RI + Na + Mg", data("fgl"), col="type").shape
        (3, 3)
    """
    known = [name for name in PLOT_PARAMETERS if name not in ("ax", "add")]
    check_options(options, "pairs", ("labels", "panel", "data", "subset", *PAIRS_ARGUMENTS, *known))
    if isinstance(x, str):
        data, labels = (labels, None) if data is None else (data, labels)
        response, found, options = from_formula(x, data, subset, options)
        found = [response, *found] if response else found
    else:
        frame = as_columns(x)
        found = [Variable(level_text(name), as_column("x", own)) for name, own in frame.items()]
        found, options = chosen_rows(found, Table("x", frame), subset, options)
    if labels is not None:
        if len(labels) != len(found):
            raise ValueError(f"There are {len(labels)} labels, for {len(found)} columns.")
        found = [Variable(name, each.values) for name, each in zip(labels, found, strict=True)]
    return draw_pairs(found, options, panel)


def draw_pairs(
    found: list[Variable], options: Mapping[str, Any], draw: Callable[..., Any] | None = None
) -> np.ndarray:
    count = len(found)
    if not 2 <= count <= MAX_PAIRED:
        raise ValueError(f"pairs() draws 2 to {MAX_PAIRED} columns, not {count}. Choose some.")
    numbers, style = [plain_numbers(*each) for each in found], pages.with_par(options)
    style.setdefault("cex", min(1, 2.2 / count**0.7))
    paints(style.get("col"), 1)  # A bad colour leaves no blank figure.
    figure = pages.new_figure((side := min(5 + count / 2, 12), side))
    figure.set_layout_engine("none")  # Fitting so many panels to their labels takes seconds.
    gap = 0.1 * style.get("gap", 1)
    name_classes(figure, style, loc="center right", bbox_to_anchor=(1, 0.5), fontsize="small")
    right = 0.8 if figure.legends else 0.92
    grid = {"left": 0.08, "right": right, "bottom": 0.07, "top": 0.89, "wspace": gap, "hspace": gap}
    axes = figure.subplots(count, count, gridspec_kw=grid)
    hidden = next((half for half in PANELS[:2] if options.get(half, True) is None), None)
    for (row, column), ax in np.ndenumerate(axes):
        pages.select(ax)
        for axis, place in [(ax.xaxis, column), (ax.yaxis, row)]:
            show_dates(axis, clock_of(found[place].values))
        x, y = places(ax.xaxis, numbers[column]), places(ax.yaxis, numbers[row])
        ax.set(**{f"{axis}scale": "log" for axis in style.get("log", "")})
        draw_marks(ax, x, y, "n", style)
        _tick_alternately(ax, row, column, count, hidden)
        half = "lower_panel" if row > column else "upper_panel"
        if row == column:
            _name_panel(ax, found[row].name, numbers[row], style)
        elif half == hidden:
            ax.set_visible(False)
        elif (own := options.get(half, draw)) is not None:
            own(numbers[column], numbers[row])
        else:
            draw_marks(ax, x, y, style.get("type", "p"), style)
    if "main" in style:
        figure.suptitle(
            finishing.lines_of_text(style["main"]), **finishing.text_style(style, "main")
        )
    return axes


def _tick_alternately(ax: Any, row: int, column: int, count: int, hidden: str | None) -> None:
    """Only the outer panels have ticks, on opposite sides by turns, so that labels stay apart."""
    for axis, place, other, sides in [
        (ax.xaxis, column, row, ("bottom", "top")),
        (ax.yaxis, row, column, ("right", "left")),
    ]:
        turn = place % 2
        if hidden is not None:  # The half that is left has two outer sides.
            turn = int((hidden == "upper_panel") != (axis is ax.xaxis))
        if other == (0 if turn else count - 1):
            axis.set_ticks_position(sides[turn])
            axis.set_tick_params(labelsize=FONT_SIZE * (0.8 if count < 8 else 0.65))
        else:
            axis.set_visible(False)


def _name_panel(ax: Any, name: str, values: np.ndarray, style: Any) -> None:
    if "diag_panel" in style:
        style["diag_panel"](values)
    room = 72 * ax.bbox.width / ax.figure.dpi / (0.65 * max(len(plain(name)), 1))
    size = FONT_SIZE * style["cex_labels"] if "cex_labels" in style else min(14, room)
    height = style.get("label_pos", 0.85 if "diag_panel" in style else 0.5)
    ax.text(0.5, height, plain(name), size=size, ha="center", va="center", transform=ax.transAxes)


def matplot(
    x: Any,
    y: Any = None,
    type: Any = "p",
    lty: Any = (1, 2, 3, 4, 5),
    lwd: Any = 1,
    *,
    pch: Any = None,
    col: Any = (1, 2, 3, 4, 5, 6),
    **options: Any,
) -> Any:
    """Draw the columns of y against those of x, and return the axes.

    Args:
        x: A vector or a matrix. Alone, it is y, against 1, 2, ….
        y: A vector or a matrix.
        type, lty, lwd, pch, col: One for each column, recycled. By default a column's symbol is
            its number. With `type="l"` and `add=True`, this is R's `matlines`.
        **options: R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> len(matplot(data("fgl")[["Na", "Ca", "Mg"]], type="l").lines)
        3
    """
    check_options(options, "matplot")
    require_same_order({"x": x, "y": y})
    up = as_columns(x if y is None else y)
    across = as_columns(np.arange(1, len(up) + 1) if y is None else x)
    if len(across) != len(up):
        raise ValueError(f"x has {len(across)} rows, but y has {len(up)}.")
    count = max(across.shape[1], up.shape[1])
    if not {across.shape[1], up.shape[1]} <= {1, count} or not 0 < count <= MAX_LINES:
        raise ValueError(
            f"x has {across.shape[1]} columns and y has {up.shape[1]}. They need as many as each "
            f"other, or one, and at most {MAX_LINES:,}."
        )
    given = {"type": type, "pch": DEFAULT_CHARACTERS if pch is None else pch}
    given = {key: list(value) if isinstance(value, str) else value for key, value in given.items()}
    given |= {"lty": lty, "lwd": lwd, "cex": options.get("cex", 1)}
    each = {key: recycled(value, count) for key, value in given.items()}
    each |= {"col": paints(col, count), "bg": paints(options.get("bg"), count, 0)}
    xlab = "" if y is None else getattr(x, "name", None) or "x"
    with panel(options, xlab=xlab, ylab="", restyle=False) as ax:
        for number in range(count):
            own = {key: values[number] for key, values in each.items()}
            check_options({"type": own["type"]})
            xs, ys = (frame.iloc[:, number % frame.shape[1]] for frame in (across, up))
            draw_marks(ax, places(ax.xaxis, xs), places(ax.yaxis, ys), own["type"], own)
    return ax
