"""Drawing resamples as R does, and handing one to the statistic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rstyle.base.memory import require_memory
from rstyle.base.positions import Positions
from rstyle.base.random import stream
from rstyle.base.vectors import as_factor
from rstyle.fits.snapshots import own_copy
from rstyle.tools.bootstrap.values import Values, read_values

DRAWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Strata:
    """`codes` gives each row's stratum, counted from 0 in the order of the levels."""

    codes: np.ndarray

    @classmethod
    def read(cls, strata: Any, rows: int) -> Self:
        if strata is None:
            return cls(np.zeros(rows, dtype=np.intp))
        groups = as_factor("strata", strata).remove_unused_categories()
        if len(groups) != rows or groups.isna().any():
            raise ValueError(f"strata must name a group for each of the {rows:,} rows.")
        return cls(groups.codes.astype(np.intp))

    def totals(self, values: np.ndarray | None = None) -> np.ndarray:
        """For each row, its stratum's sum of `values`, or its size."""
        return np.bincount(self.codes, values)[self.codes]

    def draw(self, count: int) -> np.ndarray:
        """Resamples × rows of positions. R draws one row's place in every resample at a time."""
        rows = len(self.codes)
        kind = np.min_scalar_type(rows)
        what = f"{count:,} resamples of {rows:,} rows"
        require_memory(kind.itemsize * rows * count, what, "Pass a smaller R.")
        drawn = np.empty((count, rows), dtype=kind)
        width = max(1, DRAWS_AT_ONCE // count)
        ends = np.bincount(self.codes).cumsum()
        for members in np.split(np.argsort(self.codes, kind="stable"), ends[:-1]):
            if len(members) == 1:  # R draws nothing for it.
                drawn[:, members] = members
                continue
            for start in range(0, len(members), width):
                places = members[start : start + width]
                picks = stream().indices(len(members), count * len(places), replace=True)
                drawn[:, places] = members[picks].reshape(-1, count).T
        return drawn


class Statistic(NamedTuple):
    """The user's function, and all that it takes but the resample."""

    function: Callable[..., Any]
    data: Any
    strata: Strata
    stype: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def on_resample(positions: np.ndarray, statistic: Statistic) -> Values:
    """The statistic, given the resample as positions ("i"), frequencies ("f") or weights ("w")."""
    if statistic.stype == "i":
        return evaluate(positions.astype(np.intp).view(Positions), statistic)
    strata = statistic.strata
    counts = np.bincount(positions, minlength=len(strata.codes))
    return evaluate(counts if statistic.stype == "f" else counts / strata.totals(counts), statistic)


def evaluate(resample: np.ndarray, statistic: Statistic) -> Values:
    function, data, _, stype, args, kwargs = statistic
    try:
        return read_values(function(own_copy(data), resample, *args, **kwargs))
    except KeyError as error:
        if stype == "i" and isinstance(data, pd.DataFrame | pd.Series):
            error.add_note("boot passes positions, not labels. For R's d[i, ], write d.iloc[i].")
        raise


def on_simulated(
    data: Any, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Values:
    return read_values(function(data, *args, **kwargs))
