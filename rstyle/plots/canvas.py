"""Where a plot is drawn, and R's common plotting arguments. matplotlib loads on first use."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, refuse_unknown, whole
from rstyle.base.text import level_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

R_PALETTE = ("black", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
PANEL_INCHES = (4.2, 3.4)


class PlotOptions(TypedDict, total=False):
    """What every plot takes. `add=True` draws over the latest plot."""

    ax: Any
    add: bool
    main: str
    xlab: str
    ylab: str
    xlim: Sequence[float]
    ylim: Sequence[float]
    col: Any
    bty: str
    las: int


@dataclass
class _Page:
    shape: tuple[int, int] = (1, 1)
    by_column: bool = False
    figure: "Figure | None" = None
    used: int = 0


_page = _Page()


@checked
def par(mfrow: Sequence[int] | None = None, mfcol: Sequence[int] | None = None) -> None:
    """Put the next plots on a grid of panels. A full grid continues on a new figure.

    Args:
        mfrow: (rows, columns), filled row by row. (1, 1), or no argument, ends the grid.
        mfcol: The same, filled column by column.

    Example:
        >>> from rstyle import *
        >>> par(mfrow=(1, 2))
        >>> left = plot("RI ~ type", data=data("fgl"))
        >>> left.figure is plot("Al ~ type", data=data("fgl")).figure
        True
        >>> par(mfrow=(1, 1))
    """
    global _page
    name, shape = ("mfrow", mfrow) if mfcol is None else ("mfcol", mfcol)
    shape = (1, 1) if shape is None else shape
    if np.shape(shape) != (2,):
        raise ValueError(f"{name} must be (rows, columns).")
    _page = _Page((whole(name, shape[0], 1, 20), whole(name, shape[1], 1, 20)), mfcol is not None)


def new_figure(inches: tuple[float, float] | None = None) -> "Figure":
    from matplotlib import pyplot

    # Not rc_context: the first figure loads the backend, and that would undo a notebook's set-up.
    limit = pyplot.rcParams["figure.max_open_warning"]
    pyplot.rcParams["figure.max_open_warning"] = 0
    try:
        figure = pyplot.figure(figsize=inches, layout="constrained")
    finally:
        pyplot.rcParams["figure.max_open_warning"] = limit
    if figure.canvas.required_interactive_framework and not pyplot.isinteractive():
        _show_at_a_prompt(figure)
    return figure


def _show_at_a_prompt(figure: "Figure") -> None:
    """R opens a window for each plot. A script still ends with `plt.show()` or `savefig`."""
    from matplotlib import pyplot

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None or hasattr(sys, "ps1"):
        pyplot.ion()  # This also hooks the window's event loop into IPython.
        figure.show()


def _grid_inches(rows: int, columns: int) -> tuple[float, float]:
    return PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows


def _next_panel(inches: tuple[float, float] | None) -> "Axes":
    from matplotlib import pyplot

    rows, columns = _page.shape
    if rows * columns == 1:
        return new_figure(inches).add_subplot()
    is_open = _page.figure is not None and _page.figure in map(pyplot.figure, pyplot.get_fignums())
    if _page.figure is None or not is_open or _page.used == rows * columns:
        _page.figure, _page.used = new_figure(_grid_inches(rows, columns)), 0
    row, column = divmod(_page.used, rows)[::-1] if _page.by_column else divmod(_page.used, columns)
    _page.used += 1
    return pyplot.figure(_page.figure).add_subplot(rows, columns, row * columns + column + 1)


def check_options(options: PlotOptions) -> None:
    refuse_unknown("plot", options, list(PlotOptions.__annotations__))


@contextmanager
def panel(
    options: PlotOptions,
    *,
    main: Any = None,
    xlab: Any = None,
    ylab: Any = None,
    inches: tuple[float, float] | None = None,
) -> Iterator["Axes"]:
    """The axes to draw on. Afterwards they get the user's labels and limits, or these defaults."""
    from matplotlib import pyplot

    check_options(options)
    adding = options.get("add", False)
    ax = options.get("ax")
    if ax is None and adding and not pyplot.get_fignums():
        raise ValueError("add=True needs an earlier plot. In a notebook, draw both in one cell.")
    if ax is None:
        ax = pyplot.gca() if adding else _next_panel(inches)
    yield ax
    defaults = {} if adding else {"main": main, "xlab": xlab, "ylab": ylab}
    chosen: dict[str, Any] = {**defaults, **options}
    for key, setter in [("main", ax.set_title), ("xlab", ax.set_xlabel), ("ylab", ax.set_ylabel)]:
        if chosen.get(key) is not None:
            setter(plain(chosen[key]))
    for key, setter in [("xlim", ax.set_xlim), ("ylim", ax.set_ylim)]:
        if chosen.get(key) is not None:
            setter(*chosen[key])
    if "bty" in options and choice("bty", options["bty"], ("o", "l", "n")) != "o":
        ax.spines[["top", "right"]].set_visible(False)
    if "las" in options:
        ax.tick_params("x", labelrotation=90 if whole("las", options["las"], 0, 3) >= 2 else 0)


def panel_options(count: int, options: PlotOptions) -> Iterator[PlotOptions]:
    """Options for each of `count` panels: on the user's `ax`, on par's grid, or on a new grid."""
    check_options(options)
    axes: Any = [None] * count
    if options.get("ax") is not None:
        axes = np.ravel(options["ax"])
        if len(axes) < count:
            raise ValueError(f"This plot has {count} panels, but ax holds {len(axes)}.")
    elif count > 1 and _page.shape == (1, 1):
        columns = count if count <= 3 else math.ceil(math.sqrt(count))
        rows = math.ceil(count / columns)
        figure = new_figure(_grid_inches(rows, columns))
        axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for ax in axes[:count]:
        yield {**options, "ax": ax}


def plain(text: Any) -> str:
    """Text that matplotlib will not read as mathematics. Use it for everything a user named."""
    return level_text(text).replace("$", r"\$")


def colors(options: PlotOptions, count: int, default: Any = None) -> list[Any]:
    """`count` colours, recycled from `col=`, else from `default`, else matplotlib's cycle.

    As in R, numbers and factors pick from the palette, and "grey50" is a grey.
    """
    chosen = options.get("col")
    chosen = default if chosen is None else chosen
    if chosen is None:
        return [f"C{number}" for number in range(count)]
    if isinstance(getattr(chosen, "dtype", None), pd.CategoricalDtype):
        chosen = pd.Categorical(chosen).codes + 1
    is_rgb = isinstance(chosen, tuple) and all(isinstance(part, float) for part in chosen)
    given = [_color(each) for each in ([chosen] if is_rgb or np.isscalar(chosen) else chosen)]
    return [given[number % len(given)] for number in range(count)]


def _color(color: Any) -> Any:
    if isinstance(color, int | np.integer):
        return R_PALETTE[(color - 1) % len(R_PALETTE)] if color else "white"
    if isinstance(color, str) and (grey := re.fullmatch(r"gr[ae]y(\d{1,2}|100)", color)):
        return str(int(grey[1]) / 100)
    if isinstance(color, str) and (shade := re.fullmatch(r"([a-z]{3,})([1-4])", color)):
        from matplotlib.colors import to_rgb

        # Close to R's "darkorange2": the named colour, darker at each step.
        return tuple(part * (1, 0.93, 0.8, 0.55)[int(shade[2]) - 1] for part in to_rgb(shade[1]))
    return color
