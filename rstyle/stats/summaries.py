"""R's `summary` of data."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.printing import aligned_numbers, padded, side_by_side
from rstyle.base.results import LINE_WIDTH, as_html
from rstyle.base.text import level_text
from rstyle.base.times import DATES, clock_of
from rstyle.base.vectors import as_vector
from rstyle.stats.tables import table

STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
LINES_SHOWN = 7
COLUMNS_SHOWN = 100


class FrameSummary(pd.DataFrame):
    """Prints every column, in blocks as R does, where pandas would leave out the middle ones."""

    def __repr__(self) -> str:
        blocks: list[list[str]] = []
        for name, cells in self.iloc[:, :COLUMNS_SHOWN].items():
            width = max(map(len, [str(name), *cells]))
            column = [f" {str(name).center(width)}  ", *(f" {cell:{width}}  " for cell in cells)]
            if not blocks or len(blocks[-1][0]) + len(column[0]) > LINE_WIDTH:
                blocks.append([""] * len(column))
            blocks[-1] = side_by_side([blocks[-1], column], "")
        lines = [line.rstrip() for block in blocks for line in block if line.strip()]
        hidden = self.shape[1] - COLUMNS_SHOWN
        return "\n".join(lines + [f"... and {hidden:,} more columns"] * (hidden > 0))

    def _repr_html_(self) -> str:
        return as_html([repr(self)])


def summarise(x: Any) -> pd.Series | pd.DataFrame:
    """Quartiles and the mean of numbers, or the counts of a factor; for a frame, of each column."""
    if np.ndim(x) == 2:
        columns = {name: _cells(column) for name, column in pd.DataFrame(x).items()}
        return FrameSummary(pd.DataFrame(columns).fillna("").rename(index=lambda _: ""))
    clock = clock_of(pd.Series(x))
    vector = as_vector("x", x)
    missing = pd.isna(vector)
    if not isinstance(vector, np.ndarray):
        found = table(vector)
    else:
        known = pd.Series(vector[~missing])
        low, first, median, third, high = known.quantile(np.linspace(0, 1, 5))
        found = pd.Series([low, first, median, known.mean(), third, high], STATISTICS)
        if clock is not None:
            times = clock.read(found).round("s")
            found = pd.Series(times.date if clock == DATES else times, STATISTICS, object)
    return pd.concat([found, pd.Series({"NA's": missing.sum()})]) if missing.any() else found


def _cells(column: pd.Series) -> pd.Series:
    """The column's summary as lines of `label:value`, lined up."""
    summary, missing = summarise(column.dropna()), int(column.isna().sum())
    if summary.dtype.kind == "i" and len(summary) > (room := LINES_SHOWN - bool(missing)):
        ranked = summary.sort_values(ascending=False, kind="stable")
        others = pd.Series({"(Other)": ranked.iloc[room - 1 :].sum()})
        summary = pd.concat([ranked.iloc[: room - 1], others])
    texts = aligned_numbers(summary, 4) if summary.dtype.kind == "f" else list(map(str, summary))
    labels = list(map(level_text, summary.index))
    if missing:
        labels, texts = [*labels, "NA's"], [*texts, str(missing)]
    return pd.Series(side_by_side([padded(labels, str.ljust), padded(texts)], ":"))
