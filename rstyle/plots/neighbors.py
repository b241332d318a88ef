"""The error curve of k nearest neighbours."""

from typing import Any, Unpack

import numpy as np

from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import PlotOptions
from rstyle.plots.scales import whole_ticks

MOST_MARKED_POINTS = 60


def plot_error_curve(
    k: np.ndarray, error: np.ndarray, se: np.ndarray, **options: Unpack[PlotOptions]
) -> Any:
    """Error against k, in a band of one standard error, with a dotted line at the least."""
    with panel(options, xlab="k", ylab="leave-one-out error rate") as ax:
        (color,) = colors(options, 1, default=f"C{len(ax.collections)}")
        ax.fill_between(k, error - se, error + se, color=color, alpha=0.15, linewidth=0)
        ax.plot(k, error, color=color, marker="o" if len(k) <= MOST_MARKED_POINTS else "", ms=4)
        ax.axvline(k[error.argmin()], color=color, linestyle=":", linewidth=1)
        whole_ticks(ax.xaxis, 10, (1, 2, 5, 10))
    return ax
