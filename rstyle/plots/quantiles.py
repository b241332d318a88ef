"""R's `qqnorm` and `qqline`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from rstyle.base.arguments import flag, whole
from rstyle.base.vectors import as_numbers
from rstyle.plots.canvas import layer, panel
from rstyle.plots.layers import abline
from rstyle.plots.marks import draw_marks
from rstyle.plots.pages import with_par
from rstyle.plots.parameters import PLOT_PARAMETERS, check_options
from rstyle.plots.variables import Points
from rstyle.stats.binning import normal_scores

# numpy's names for R's quantile types 1 to 9.
QUANTILE_TYPES: tuple[Any, ...] = (
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
)


def _sample(y: Any) -> np.ndarray:
    if np.isnan(values := as_numbers("y", y)).all():
        raise ValueError("y is empty, or all missing.")
    return values.copy()


def qqnorm(y: Any, *, plot_it: bool = True, datax: bool = False, **options: Any) -> Points:
    """Plot values against the normal quantiles of their ranks, and return the points in y's order.

    Args:
        y: Numbers.
        plot_it: False only computes.
        datax: Put the values on the x axis.
        **options: R's graphical parameters.

    Example:
        >>> from rstyle import *
        >>> qqnorm([2, 9, 4]).x.round(3).tolist()
        [-0.869, 0.869, 0.0]
    """
    check_options(options, "qqnorm", ("plot_it", "datax", *PLOT_PARAMETERS))
    values, order = _sample(y), -1 if flag("datax", datax) else 1
    found = Points(*(normal_scores(values), values)[::order])
    if flag("plot_it", plot_it):
        if datax:  # As in R, ylab and ylim stay with the values.
            swapped = {"xlab": "ylab", "ylab": "xlab", "ylim": "xlim", "xlim": "ylim"}
            options = {swapped.get(key, key): value for key, value in options.items()}
        xlab, ylab = ("Theoretical Quantiles", "Sample Quantiles")[::order]
        with panel(options, main="Normal Q-Q Plot", xlab=xlab, ylab=ylab, restyle=False) as ax:
            draw_marks(ax, found.x, found.y, options.get("type", "p"), with_par(options))
    return found


def qqline(
    y: Any,
    datax: bool = False,
    distribution: Callable[..., Any] | None = None,
    probs: Any = (0.25, 0.75),
    qtype: int = 7,
    **options: Any,
) -> None:
    """Add the line through the quartiles to a Q-Q plot.

    Args:
        y: The numbers that were plotted.
        datax: As it was for `qqnorm`.
        distribution: A quantile function; by default `qnorm`.
        probs: The two probabilities that the line goes through.
        qtype: R's type of sample quantile, 1 to 9.
        **options: `col`, `lty` and `lwd`; `ax`.

    Example:
        >>> from rstyle import *
        >>> errors = residuals(lm("RI ~ Ca", data("fgl")))
        >>> drawn = qqnorm(errors)
        >>> qqline(errors, col=2)
    """
    layer("qqline", options, "datax", "distribution", "probs", "qtype")
    if np.shape(probs) != (2,):
        raise ValueError("probs must be two probabilities.")
    sample = np.nanquantile(
        _sample(y), probs, method=QUANTILE_TYPES[whole("qtype", qtype, 1, 9) - 1]
    )
    theory = np.asarray((distribution or special.ndtri)(np.asarray(probs)))
    across, up = (sample, theory) if flag("datax", datax) else (theory, sample)
    if across[0] == across[1]:
        abline(v=across[0], **options)
    else:
        slope = (up[1] - up[0]) / (across[1] - across[0])
        abline(up[0] - slope * across[0], slope, **options)
