"""What every fit keeps about its input."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import Classes
from rstyle.design.training import Padding, Training


@dataclass(frozen=True, eq=False)
class Record:
    """How the input was coded, and which rows were used. It holds none of their values."""

    blueprint: Blueprint
    # None unless the model is a classifier.
    classes: Classes | None
    y_name: str
    # The positions and labels of the rows used, in the caller's data.
    rows: np.ndarray
    index: pd.Index
    # How many rows were left out for missing values, and with "exclude", where they were.
    dropped: int
    padding: Padding | None

    @classmethod
    def of(cls, training: Training, classes: Classes | None = None) -> Self:
        used = training.rows, training.index, training.dropped, training.padding
        return cls(training.blueprint, classes, training.y_name, *used)

    def padded(self, values: Any) -> Any:
        """`values` has an entry per row used. With "exclude", dropped rows get missing ones."""
        if self.padding is None:
            return values
        index, complete = self.padding
        source = np.full(len(index), -1)
        source[complete] = np.arange(len(complete))
        if isinstance(values, pd.DataFrame | pd.Series):
            return values.reset_index(drop=True).reindex(source).set_axis(index)
        if isinstance(values, pd.Categorical):
            return values.take(source, allow_fill=True)
        whole = values[source].astype(float)
        whole[source < 0] = np.nan
        return whole
