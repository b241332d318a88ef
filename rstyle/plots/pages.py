"""Where the next plot goes: `par`, its grid of panels, and the current panel."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rstyle.base.arguments import flag, refuse_unknown, whole
from rstyle.plots.palette import color
from rstyle.plots.parameters import STYLE_PARAMETERS, check_options
from rstyle.plots.scales import places, r_limits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_INCHES = (4.2, 3.4)
# What only `par` takes.
PAGE_PARAMETERS = ("mfrow", "mfcol", "mfg", "new", "usr", "no_readonly")
PAR_PARAMETERS = (*PAGE_PARAMETERS, *STYLE_PARAMETERS)
# What `par` reports for a parameter that was never set. For the rest it reports None.
R_DEFAULTS = {"mar": (5.1, 4.1, 4.1, 2.1), "mai": (1.02, 0.82, 0.82, 0.42), "oma": (0, 0, 0, 0)}


@dataclass(eq=False)
class Device:
    """The screen, or a file. As in R, each has its own `par`."""

    # A file's page size. Its figures are kept from pyplot, so that they are never shown.
    inches: tuple[float, float] | None = None
    pages: "list[Figure]" = field(default_factory=list)
    style: dict[str, Any] = field(default_factory=dict)
    shape: tuple[int, int] = (1, 1)
    by_column: bool = False
    # The figure whose grid is being filled, and how many of its panels are taken.
    figure: "Figure | None" = None
    used: int = 0
    overlays_next: bool = False


# The last is the current one.
devices = [Device()]


class Settings(dict[str, Any]):
    """Parameters as they were, to give back to `par`. As in R, it is not printed."""

    def __repr__(self) -> str:
        return ""

    def _ipython_display_(self) -> None:
        pass


def par(mfrow: Any = None, **parameters: Any) -> Any:
    """Set graphical parameters for the plots that follow, and return what they were.

    With no argument, it ends the grid and restores every default.

    Args:
        mfrow: (rows, columns) of a grid of panels, filled row by row. A full grid continues on a
            new figure. It may also be what `par` returned earlier, or a name to look up: "usr".
        **parameters: `mfcol` for a grid filled column by column; `new=True` to draw the next plot
            over the last, on its own scales; and R's others, such as `las`, `bty`, `pch` or
            `cex_lab`. Margins fit their labels, so `mai` and `mar` have no effect.

    Example:
        >>> from rstyle import *
        >>> old = par(mfrow=(1, 2), mai=(0.8, 0.8, 0.1, 0.1), bty="n")
        >>> left = plot("RI ~ type", data=data("fgl"))
        >>> left.figure is plot("Al ~ type", data=data("fgl")).figure
        True
        >>> par(old)
    """
    device = devices[-1]
    if isinstance(mfrow, str):
        refuse_unknown("par", [name := mfrow.replace(".", "_")], PAR_PARAMETERS)
        return _value(device, name)
    if mfrow is not None:
        parameters = {**(mfrow if isinstance(mfrow, Mapping) else {"mfrow": mfrow}), **parameters}
    check_options(parameters, "par", PAR_PARAMETERS)
    everything = ("mfcol" if device.by_column else "mfrow", *STYLE_PARAMETERS)
    if parameters.pop("no_readonly", False) and not parameters:
        return Settings({name: _value(device, name) for name in everything})
    parameters = parameters or {**dict.fromkeys(everything), everything[0]: (1, 1)}
    before = Settings({name: _value(device, name) for name in parameters})
    # The grid comes first: it is the likeliest to be refused, and mfg depends on it.
    for name in sorted(parameters, key=lambda name: name not in ("mfrow", "mfcol")):
        _set(device, name, parameters[name])
    return before


def _value(device: Device, name: str) -> Any:
    if name == "usr":
        ax = current_panel("par('usr')")
        axes = ax.xaxis, ax.yaxis
        return np.concatenate([axis.get_transform().transform(r_limits(axis)) for axis in axes])
    if name in ("mfrow", "mfcol"):
        return device.shape
    return device.overlays_next if name == "new" else device.style.get(name, R_DEFAULTS.get(name))


def _set(device: Device, name: str, value: Any) -> None:
    if value is None:
        device.style.pop(name, None)
    elif name in ("mfrow", "mfcol"):
        if np.shape(value) != (2,):
            raise ValueError(f"{name} must be (rows, columns).")
        rows, columns = (whole(name, count, 1, 20) for count in value)
        device.shape, device.by_column = (rows, columns), name == "mfcol"
        device.figure, device.used = None, 0
    elif name == "mfg":
        rows, columns = device.shape
        row, column = whole(name, value[0], 1, rows) - 1, whole(name, value[1], 1, columns) - 1
        device.used = column * rows + row if device.by_column else row * columns + column
    elif name == "new":
        device.overlays_next = flag(name, value)
    elif name == "usr":
        ax = current_panel("par(usr=)")
        x, y = np.reshape(value, (2, 2))
        for key, axis, ends in [("xlim", ax.xaxis, x), ("ylim", ax.yaxis, y)]:
            ax.set(**{key: places(axis, axis.get_transform().inverted().transform(ends))})
    else:
        device.style[name] = color(value) if name == "bg" else value


def with_par(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, over those of `par`, whose `bg` and `cex` are the page's."""
    lasting = {k: v for k, v in devices[-1].style.items() if k not in ("bg", "cex")}
    return lasting | {name: value for name, value in options.items() if value is not None}


def magnification() -> float:
    """`par(cex=)`, which scales all text and symbols."""
    return devices[-1].style.get("cex", 1.0)


def has_grid() -> bool:
    return devices[-1].shape != (1, 1)


def grid_inches(rows: int, columns: int) -> tuple[float, float]:
    return PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows


def new_figure(inches: tuple[float, float] | None = None) -> "Figure":
    device = devices[-1]
    style: dict[str, Any] = {"layout": "constrained", "facecolor": device.style.get("bg")}
    device.figure, device.used = None, 0
    if device.inches is None:
        return _screen_figure(figsize=inches, **style)
    from matplotlib.figure import Figure

    device.pages.append(Figure(device.inches, **style))
    return device.pages[-1]


def _screen_figure(**style: Any) -> "Figure":
    from matplotlib import pyplot

    # Not rc_context: the first figure loads the backend, and that would undo a notebook's set-up.
    limit = pyplot.rcParams["figure.max_open_warning"]
    pyplot.rcParams["figure.max_open_warning"] = 0
    try:
        figure = pyplot.figure(**style)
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


def _is_on_screen(figure: Any) -> bool:
    from matplotlib import pyplot

    number = getattr(figure.canvas.manager, "num", None)
    if number not in pyplot.get_fignums():
        return False
    current = pyplot.gcf()
    is_same = pyplot.figure(number) is figure  # A closed figure's number is used again.
    pyplot.figure(current)
    return is_same


def next_panel(inches: tuple[float, float] | None) -> "Axes":
    device = devices[-1]
    rows, columns = device.shape
    overlays, device.overlays_next = device.overlays_next, False
    if overlays and (last := _last_panel()) is not None:
        return last.figure.add_subplot(last.get_subplotspec(), facecolor="none")
    figure = device.figure
    is_open = figure is not None and (device.inches is not None or _is_on_screen(figure))
    if figure is None or not is_open or device.used >= rows * columns:
        start = device.used if figure is None else 0  # Where par(mfg=) put it.
        figure = new_figure(grid_inches(rows, columns) if has_grid() else inches)
        device.figure, device.used = figure, start
    used = device.used
    row, column = divmod(used, rows)[::-1] if device.by_column else divmod(used, columns)
    device.used += 1
    place = row * columns + column + 1
    return figure.add_subplot(rows, columns, place, facecolor=device.style.get("bg"))


def give_back(ax: "Axes") -> None:
    """Undo `next_panel`, so that a plot that failed leaves no blank panel."""
    from matplotlib import pyplot

    device = devices[-1]
    figure: Any = ax.figure
    ax.remove()
    device.used = len(figure.axes)
    if not figure.axes:
        device.figure = None
        device.pages = [page for page in device.pages if page is not figure]
        pyplot.close(figure)


def select(ax: "Axes") -> None:
    """Make `ax` the panel that `lines` and the rest add to."""
    from matplotlib import pyplot

    ax.figure.sca(ax)
    if _is_on_screen(ax.figure):
        pyplot.sca(ax)


def _last_panel() -> Any:
    from matplotlib import pyplot

    device = devices[-1]
    if device.inches is None:
        return pyplot.gca() if pyplot.get_fignums() else None
    return device.pages[-1].gca() if device.pages else None


def current_panel(caller: str) -> "Axes":
    if (ax := _last_panel()) is None:
        raise ValueError(f"{caller} needs an earlier plot. In a notebook, draw both in one cell.")
    return ax
