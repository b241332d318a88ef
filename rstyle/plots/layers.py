"""Lines, points and curves, added to the current panel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number, whole
from rstyle.base.errors import warn
from rstyle.design.evaluation import Evaluator
from rstyle.design.sources import Table
from rstyle.design.syntax import parse
from rstyle.plots.canvas import layer, panel
from rstyle.plots.marks import draw_marks, draw_segments, is_clipped, line_styles
from rstyle.plots.pages import with_par
from rstyle.plots.parameters import PLOT_PARAMETERS, Axes, check_options
from rstyle.plots.scales import is_log, places, r_limits
from rstyle.plots.variables import Points, coordinates, evaluated

CURVE_POINTS = 101


def _add_marks(owner: str, x: Any, y: Any, options: Mapping[str, Any]) -> None:
    # R lets a plot's own arguments, such as xlab, pass here with a warning.
    ax, _ = layer(owner, options, "data", "subset", *PLOT_PARAMETERS)
    x, y, own = coordinates(x, y, options)
    draw_marks(ax, places(ax.xaxis, x), places(ax.yaxis, y), own["type"], with_par(own))


def lines(x: Any, y: Any = None, type: str = "l", **options: Any) -> None:
    """Join points, in the order given, on the current plot. A missing value leaves a gap.

    Args:
        x: A vector, a formula, two columns, or anything with `x` and `y`, as `lowess` gives;
            or what `hist` returned.
        y: A vector. After a formula, the data.
        type: "l" lines, "p" points, "b" or "o" both, "h" spikes, "s" or "S" steps.
        **options: `col`, `lty`, `lwd` and R's other parameters; `data` and `subset`; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2])
        >>> lines([1, 3], [1, 3], col="red", lty=2)
    """
    if callable(getattr(x, "lines", None)):
        x.lines(**options)
    else:
        _add_marks("lines", x, y, {**options, "type": type})


def points(x: Any, y: Any = None, type: str = "p", **options: Any) -> None:
    """Add points to the current plot.

    Args:
        x: A number, a vector, a formula, two columns, or anything with `x` and `y`.
        y: A number or a vector. After a formula, the data.
        type: As for `lines`.
        **options: `pch`, `col`, `bg`, `cex` and R's other parameters; `data` and `subset`; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2], type="l")
        >>> points(2, 1, col="red", cex=2, pch=20)
    """
    _add_marks("points", x, y, {**options, "type": type})


def segments(x0: Any, y0: Any, x1: Any = None, y1: Any = None, **options: Any) -> None:
    """Add a line from each (x0, y0) to (x1, y1). Shorter vectors are recycled.

    Args:
        x0, y0: Where they start.
        x1, y1: Where they end. One may be left out, for upright or level lines.
        **options: `col`, `lty` and `lwd`, for all or for each; `ax`.

    Example:
        >>> from rstyle import *
        >>> ax = plot([3, 1, 2], ylim=(0, 4))
        >>> segments([1, 2, 3], [2.5, 0.5, 1.5], y1=[3.5, 1.5, 2.5], col="grey")
    """
    ax, style = layer("segments", options)
    if x1 is None and y1 is None:
        raise TypeError("segments() needs x1 or y1.")
    given = [x0, y0, x0 if x1 is None else x1, y0 if y1 is None else y1]
    ends = list(map(places, [ax.xaxis, ax.yaxis] * 2, given))
    count = max(map(len, ends)) if all(map(len, ends)) else 0
    draw_segments(ax, np.column_stack([np.resize(end, count) for end in ends]), style)


def abline(
    a: Any = None,
    b: Any = None,
    h: Any = None,
    v: Any = None,
    reg: Any = None,
    coef: Any = None,
    untf: bool = False,
    **options: Any,
) -> None:
    """Add straight lines across the current plot.

    Args:
        a: The intercept; or a fit, or its two coefficients.
        b: The slope.
        h: The heights of level lines.
        v: The places of upright lines.
        reg, coef: A fit, and its coefficients, by name.
        untf: On log axes, draw y = a + bx. Otherwise the line is in the logarithms (base 10).
        **options: `col`, `lty` and `lwd`, for all or for each; `ax`.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> ax = plot("RI ~ Ca", fgl)
        >>> abline(lm("RI ~ Ca", fgl), col=2)
        >>> abline(h=0, v=[8, 10], lty=3)
    """
    ax, style = layer("abline", options, "a", "b", "h", "v", "reg", "coef", "untf")
    line = next((each for each in (reg, coef, a) if each is not None), None)
    if line is None and (b is not None or (h is None and v is None)):
        raise TypeError("abline() needs a fit, both a and b, h, or v.")
    if line is not None:
        _sloping_line(ax, *_intercept_and_slope(line, b), flag("untf", untf), style)
    for given, axis, draw in [(h, ax.yaxis, ax.axhline), (v, ax.xaxis, ax.axvline)]:
        found = places(axis, [] if given is None else given)
        for place, own in zip(found, line_styles(style, len(found)), strict=True):
            draw(place, **own)


def _intercept_and_slope(line: Any, slope: Any) -> tuple[float, float]:
    is_fit = callable(getattr(line, "coef", None))
    given = line.coef() if is_fit else line
    values = np.ravel(given) if slope is None else np.append(given, slope)
    if (slope is not None and len(values) != 2) or min(np.shape(given)[1:], default=1) > 1:
        raise ValueError("abline() draws one sloping line: give one intercept and one slope.")
    if is_fit:
        has_intercept = str(given.index[0]).strip("()").lower() == "intercept"
        if not has_intercept and len(values) > 1:
            raise ValueError("This fit has several slopes and no intercept, so it is not a line.")
        if len(values) == 1:
            values = np.append(values, 0) if has_intercept else np.append(0, values)
    if len(values) < 2:
        raise TypeError("abline() needs a slope, b. For a level line, write h=.")
    if len(values) > 2:
        warn(f"abline() uses only the first two of {len(values)} coefficients, as in R.")
    return number("a", values[0]), number("b", values[1])


def _sloping_line(ax: Axes, a: float, b: float, untf: bool, style: Mapping[str, Any]) -> None:
    log_x, log_y = is_log(ax.xaxis), is_log(ax.yaxis)
    x = _spaced(r_limits(ax.xaxis), CURVE_POINTS if untf and (log_x or log_y) else 2, log_x)
    y = a + b * (np.log10(x) if log_x and not untf else x)
    y = 10 ** np.clip(y, -300, 300) if log_y and not untf else y
    own = line_styles(style, 1)[0]
    ax.plot(places(ax.xaxis, x), places(ax.yaxis, y), clip_on=is_clipped(style), **own)


def _spaced(ends: Any, count: int, in_logs: bool) -> np.ndarray:
    if in_logs and min(ends) <= 0:
        raise ValueError("On a log axis, from_ and to must be above 0.")
    return (np.geomspace if in_logs else np.linspace)(ends[0], ends[1], count)


def curve(
    expr: Any,
    from_: Any = None,
    to: Any = None,
    n: int = CURVE_POINTS,
    add: bool = False,
    type: str = "l",
    xname: str = "x",
    **options: Any,
) -> Points:
    """Draw a function, and return its points.

    Args:
        expr: A function of a vector, or an expression in quotes, such as "dnorm(x, 2, 3)".
        from_, to: The range. By default `xlim`, the current plot's with `add`, or 0 to 1.
        n: How many points.
        add: Draw on the current plot.
        type: As for `lines`.
        xname: The expression's variable.
        **options: R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> drawn = hist(rnorm(100), freq=False)
        >>> curve(dnorm, add=True, col="red")
        <101 points, in x and y>
    """
    options["type"] = type
    check_options(options, "curve", ("from_", "to", "n", "xname", *PLOT_PARAMETERS))
    span, in_logs = options.get("xlim"), "x" in (options.get("log") or "")
    if flag("add", add):
        ax, _ = layer("curve", options, *PLOT_PARAMETERS)
        span, in_logs = r_limits(ax.xaxis) if span is None else span, is_log(ax.xaxis)
    span = (0, 1) if span is None else span
    low = number("from_", span[0] if from_ is None else from_)
    x = _spaced((low, number("to", span[1] if to is None else to)), whole("n", n, 2, 1e7), in_logs)
    y, name = _heights(expr, x, xname)
    if add:
        _add_marks("curve", x, y, options)
    else:
        with panel(options, xlab=xname, ylab=name, restyle=False) as ax:
            draw_marks(ax, x, y, type, with_par(options))
    return Points(x, y)


def _heights(expr: Any, x: np.ndarray, xname: str) -> tuple[np.ndarray, str]:
    if isinstance(expr, str):
        formula, name = f"~ {expr}", expr
        evaluator = Evaluator(formula, Table("x", pd.DataFrame({xname: x})))
        y = evaluated(evaluator, parse(formula).operands[0])
    elif callable(expr):
        name = getattr(expr, "__name__", "f").replace("<lambda>", "f") + f"({xname})"
        with np.errstate(all="ignore"):
            y = expr(x)
    else:
        raise TypeError('curve() takes a function, or an expression in quotes: "dnorm(x, 2)".')
    if np.size(y) != len(x):
        raise ValueError(f"{name} must give a value for each of {len(x)} x, not {np.size(y)}.")
    return np.asarray(y, dtype=float).ravel(), name
