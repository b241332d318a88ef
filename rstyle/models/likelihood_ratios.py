"""Likelihood ratio tests between fits, as MASS and nnet lay them out."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.errors import warn
from rstyle.base.printing import aligned_numbers, table_text
from rstyle.base.results import PrintedFrame


class RatioTable(PrintedFrame):
    """A data frame with a row for each model, from the smallest to the largest."""

    _metadata: ClassVar[list[str]] = ["heading"]
    heading = ""

    def __repr__(self) -> str:
        columns = {
            name: aligned_numbers(column.to_numpy(float), missing="")
            if column.dtype.kind in "fi"
            else list(map(str, column))
            for name, column in self.items()
        }
        return f"{self.heading}\n{table_text(self.index, columns)}"


def ratio_tests(
    title: str,
    fits: Sequence[Any],
    described: Callable[[Any], dict[str, float]],
    is_nested: Callable[[Any, Any], bool],
    df_name: str,
) -> RatioTable:
    """Test each of `fits` against the next smaller. `described` gives a fit's own columns."""
    fits = sorted(fits, key=lambda fit: fit.df)
    added = np.diff([fit.df for fit in fits], prepend=np.nan)
    statistics = 2 * np.diff([fit.logLik() for fit in fits], prepend=np.nan)
    p = np.where(added > 0, special.chdtrc(added, np.maximum(statistics, 0)), np.nan)
    for row, pair in enumerate(pairwise(fits), start=1):
        if not is_nested(*pair):
            warn(f"Models {row} and {row + 1} are not nested, so there is no test. Use AIC.")
            p[row] = np.nan
    rows = [{"Model": fit.formula.partition("~")[2].strip(), **described(fit)} for fit in fits]
    table = RatioTable(rows, pd.RangeIndex(1, len(fits) + 1))
    table["Test"] = ["", *(f"{row} vs {row + 1}" for row in range(1, len(fits)))]
    table[df_name], table["LR stat."], table["Pr(Chi)"] = added, statistics, p
    table.heading = f"Likelihood ratio tests of {title}\n\nResponse: {fits[0].record.y_name}"
    return table
