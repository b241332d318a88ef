"""A panel to draw on, which takes R's graphical parameters. matplotlib loads on first use."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from rstyle.base.arguments import flag
from rstyle.plots import finishing, pages
from rstyle.plots.parameters import STYLE_PARAMETERS, Axes, PlotOptions, check_options
from rstyle.plots.scales import is_empty


@contextmanager
def panel(
    options: Mapping[str, Any],
    *,
    main: Any = None,
    xlab: Any = None,
    ylab: Any = None,
    inches: tuple[float, float] | None = None,
    restyle: bool = True,
) -> Iterator[Axes]:
    """The axes to draw on. Afterwards they get the user's parameters, or these default labels.

    The plot reads `col` itself, with `colors`. With `restyle=False`, so it does `pch`, `lty` and
    the other parameters of points and lines.
    """
    check_options(options)
    adding = flag("add", options.get("add", False))
    ax = options.get("ax")
    is_new = ax is None and not adding
    if ax is None:
        ax = pages.next_panel(inches) if is_new else pages.current_panel("add=True")
    pages.select(ax)
    style, earlier = pages.with_par(options), {*ax.lines, *ax.collections}
    try:
        ax.set(**{f"{axis}scale": "log" for axis in style.get("log", "")})
        yield ax
        if restyle:
            drawn = [each for each in (*ax.lines, *ax.collections) if each not in earlier]
            finishing.restyle_marks(ax, drawn, style)
        titles = {} if adding else {"main": main, "xlab": xlab, "ylab": ylab}
        titles |= {key: options[key] for key in ("main", "sub", "xlab", "ylab") if key in options}
        if style.get("ann", True):
            finishing.write_titles(ax, titles, style)
        finishing.set_limits(ax, style)
        finishing.style_frame(ax, style)
    except Exception:
        if is_new:
            pages.give_back(ax)
        raise


def panel_options(count: int, options: Mapping[str, Any]) -> Iterator[PlotOptions]:
    """Options for each of `count` panels: on the user's `ax`, on par's grid, or on a new grid."""
    check_options(options)
    axes: Any = [None] * count
    if options.get("ax") is not None:
        axes = np.ravel(options["ax"])
        if len(axes) < count:
            raise ValueError(f"This plot has {count} panels, but ax holds {len(axes)}.")
    elif count > 1 and options.get("add"):
        raise ValueError(
            f"plot(..., add=True) draws over one panel, but this plot has {count}. Choose one, or "
            "leave out add. To add a regression's line to a scatter plot, write abline(fit)."
        )
    elif count > 1 and not pages.has_grid():
        columns = count if count <= 3 else math.ceil(math.sqrt(count))
        rows = math.ceil(count / columns)
        figure = pages.new_figure(pages.grid_inches(rows, columns))
        axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for ax in axes[:count]:
        own: Any = {**options, "ax": ax}
        yield own


def layer(owner: str, options: Mapping[str, Any], *own: str) -> tuple[Axes, dict[str, Any]]:
    """The panel that `owner` adds to, and its parameters. `own` names its other arguments.

    As in R, what is added does not move the limits.
    """
    check_options(options, owner, (*own, "ax", *STYLE_PARAMETERS))
    ax = options.get("ax") or pages.current_panel(f"{owner}()")
    if not is_empty(ax):
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    return ax, pages.with_par(options)
