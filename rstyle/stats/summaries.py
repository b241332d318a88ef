"""R's `summary` of data."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.results import LINE_WIDTH
from rstyle.base.text import level_text
from rstyle.base.vectors import as_vector
from rstyle.stats.tables import table

STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
LEVELS_SHOWN = 6
COLUMNS_SHOWN = 100


class FrameSummary(pd.DataFrame):
    """Prints every column, in blocks as R does, where pandas would leave out the middle ones."""

    def __repr__(self) -> str:
        spaced = self.map("  {}".format)
        return spaced.to_string(index=False, max_cols=COLUMNS_SHOWN, line_width=LINE_WIDTH)


def summarise(x: Any) -> pd.Series | pd.DataFrame:
    """Quartiles and the mean of numbers, or the counts of a factor; for a frame, of each column."""
    if np.ndim(x) == 2:
        columns = {name: _cells(summarise(column)) for name, column in pd.DataFrame(x).items()}
        return FrameSummary(pd.DataFrame(columns).fillna("").rename(index=lambda _: ""))
    vector = as_vector("x", x)
    missing = pd.isna(vector)
    if not isinstance(vector, np.ndarray):
        found = table(vector)
    else:
        known = pd.Series(vector[~missing])
        low, first, median, third, high = known.quantile(np.linspace(0, 1, 5))
        found = pd.Series([low, first, median, known.mean(), third, high], STATISTICS)
    return pd.concat([found, pd.Series({"NA's": missing.sum()})]) if missing.any() else found


def _cells(summary: pd.Series) -> pd.Series:
    if len(summary) > LEVELS_SHOWN + 1:
        ranked = summary.sort_values(ascending=False, kind="stable")
        summary = pd.concat(
            [ranked[:LEVELS_SHOWN], pd.Series({"(Other)": ranked[LEVELS_SHOWN:].sum()})]
        )
    return pd.Series([f"{level_text(name)}: {value:.6g}" for name, value in summary.items()])
