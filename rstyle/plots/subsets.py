"""The table of best subsets."""

import numpy as np
import pandas as pd

from rstyle.base.printing import brief
from rstyle.plots.canvas import panel
from rstyle.plots.palette import colors
from rstyle.plots.parameters import Axes, PlotOptions, plain

GREYS = [f"grey{level}" for level in range(0, 100, 10)]
MOST_ROW_LABELS, MOST_COLUMN_LABELS = 25, 60


def ranked_models(
    which: pd.DataFrame, values: np.ndarray, is_loss: bool, name: str, options: PlotOptions
) -> Axes:
    """`which` has a row for each value. With `is_loss`, the least value is the best."""
    from matplotlib.colors import ListedColormap

    losses = values if is_loss else -values
    order = np.argsort(-losses, kind="stable")
    rows, width = which.shape
    shades = colors(options, np.size(options.get("col", GREYS)), GREYS)
    cells = np.where(which.to_numpy()[order], losses[order, None], np.nan)
    with panel(options, ylab=name, restyle=False) as ax:
        edges = np.arange(width + 1) + 0.5, np.arange(rows + 1) + 0.5
        ax.pcolormesh(*edges, cells, cmap=ListedColormap(shades))
        across = np.arange(0, width, -(-width // MOST_COLUMN_LABELS))
        ax.set_xticks(across + 1, list(map(plain, which.columns[across])), rotation=90)
        down = np.arange(rows - 1, -1, -rows // MOST_ROW_LABELS)
        ax.set_yticks(down + 1, [brief(value, 3) for value in values[order][down]])
    return ax
