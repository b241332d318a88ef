"""boot: a statistic on many resamples of the data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, whole
from rstyle.base.errors import counted
from rstyle.base.positions import resolve_positions
from rstyle.base.printing import aligned_numbers, table_text
from rstyle.base.results import Result, Section
from rstyle.base.text import level_text
from rstyle.base.vectors import require_same_order, to_pandas
from rstyle.fits.copies import CopiesFields
from rstyle.fits.snapshots import own_copy
from rstyle.parallel.apply import apply_each
from rstyle.parallel.bars import progress
from rstyle.parallel.cluster import check_cluster
from rstyle.plots.parameters import PlotOptions
from rstyle.plots.resampling import plot_replicates
from rstyle.resample.any_fit import column_of
from rstyle.tools.bootstrap.resamples import Statistic, Strata, on_resample, on_simulated
from rstyle.tools.bootstrap.values import as_columns

# Simulated data sets are held this many at a time. Were it to vary, so would the tasks' seeds.
SIMULATED_AT_ONCE = 100
R_ONLY = ("parallel", "ncpus", "simple")


@dataclass(frozen=True, eq=False)
class Resampling:
    """How the replicates came about, which BCa intervals need."""

    # Replicates × rows.
    positions: np.ndarray
    statistic: Statistic


@dataclass(frozen=True, repr=False, eq=False)
class Boot(CopiesFields, Result):
    """`t0` is the statistic on the data, and `t` has a row for each of the `R` replicates.

    `t0` is a Series if the statistic's values have names, and otherwise an array.
    """

    t0: Any
    t: np.ndarray
    call: str
    # None for a parametric bootstrap.
    resampling: Resampling | None

    @property
    def R(self) -> int:
        return len(self.t)

    def columns(self, index: Any) -> np.ndarray:
        """The positions of the statistic's values that `index` gives by position or name."""
        t0 = self.t0
        return resolve_positions("index", index, len(t0), getattr(t0, "index", None), unit="value")

    def summary(self) -> pd.DataFrame:
        """Each value's `original`, `bias` and `std_error`, over the replicates that have it."""
        original, replicates = pd.Series(self.t0), pd.DataFrame(self.t)
        with np.errstate(invalid="ignore"):
            bias = replicates.mean().to_numpy() - original
            errors = replicates.std().to_numpy()
        return pd.DataFrame({"original": original, "bias": bias, "std_error": errors})

    def plot(self, index: Any = 0, **options: Unpack[PlotOptions]) -> Any:
        """A histogram of one value's replicates, with the original dashed, and their Q-Q plot.

        Args:
            index: The value's position, from 0, or its name.
            **options: R's common plotting arguments.
        """
        if len(chosen := self.columns(index)) != 1:
            raise ValueError("index must give one of the statistic's values.")
        t, t0 = self.t[:, chosen[0]], pd.Series(self.t0).iloc[chosen]
        if not np.isfinite(t).any():
            raise ValueError("This value has no finite replicates to plot.")
        name = level_text(t0.index[0]) if isinstance(self.t0, pd.Series) else ""
        return plot_replicates(t[np.isfinite(t)], t0.iloc[0], name or "t", options)

    def _sections(self) -> Iterator[Section]:
        if self.resampling is None:
            yield "PARAMETRIC BOOTSTRAP"
        elif self.resampling.statistic.strata.codes.any():
            yield "STRATIFIED BOOTSTRAP"
        else:
            yield "ORDINARY NONPARAMETRIC BOOTSTRAP"
        yield f"Call:\n{self.call}"
        table = self.summary()
        headings = ["original", " bias  ", " std. error"]
        columns = dict(zip(headings, map(aligned_numbers, table.to_numpy().T), strict=True))
        labels = [f"t{number}*" for number in range(1, len(table) + 1)]
        yield f"Bootstrap Statistics :\n{table_text(labels, columns)}"
        if gaps := int(np.isnan(self.t).any(axis=1).sum()):
            yield f"({counted(gaps, 'replicate')} of {self.R:,} had missing values)"


def boot(
    data: Any,
    statistic: Callable[..., Any],
    R: int,
    *args: Any,
    sim: str = "ordinary",
    stype: str = "i",
    strata: Any = None,
    ran_gen: Callable[[Any, Any], Any] | None = None,
    mle: Any = None,
    cl: Any = None,
    verb: Any = None,
    **kwargs: Any,
) -> Boot:
    """Bootstrap a statistic. After `set_seed`, the resamples are R's.

    Args:
        data: A data frame, a vector or a matrix, whose rows are resampled. A list becomes an array.
        statistic: `statistic(data, i)` gives one or more numbers for the rows at the positions `i`,
            which count from 0: use `data.iloc[i]` or `subset=i`. With `sim="parametric"` it takes
            only the data. A replicate whose values differ from the original's in name or number is
            missing, with a warning.
        R: How many replicates.
        *args: More arguments for `statistic`.
        sim: "ordinary" resamples rows. "parametric" simulates data with `ran_gen`.
        stype: What `statistic` gets: "i" for positions, "f" for each row's frequency, or "w" for
            weights that sum to 1 in each stratum.
        strata: A group for each row, or the name of such a column. Each group keeps its size.
        ran_gen: `ran_gen(data, mle)` gives a simulated data set.
        mle: The second argument of `ran_gen`, such as a fitted model.
        cl: A cluster. By default the replicates share this machine's threads. The result is the
            same.
        verb: Whether to show progress. By default, only when it takes a while.
        **kwargs: More arguments for `statistic`.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> b = boot(data("Auto"), lambda d, i: coef(lm("mpg ~ horsepower", d, subset=i)), R=50)
        >>> b.t.shape, round(float(b.t0["horsepower"]), 4)
        ((50, 2), -0.1578)
    """
    if not callable(statistic):
        raise TypeError("statistic must be a function, such as lambda d, i: d.x.iloc[i].mean().")
    if unused := [name for name in R_ONLY if name in kwargs]:
        raise TypeError(f"boot() has no {unused[0]}=. For processes, pass cl=makeCluster(2).")
    count, cl = whole("R", R, 1), check_cluster(cl)
    data, resampling = to_pandas(data), None
    # pandas joins a deep copy's columns by type, and then takes rows from it sooner.
    data = data.copy() if isinstance(data, pd.DataFrame) else own_copy(data)
    if choice("sim", sim, ("ordinary", "parametric")) == "parametric":
        if not callable(ran_gen) or strata is not None:
            raise TypeError('sim="parametric" takes a function ran_gen(data, mle), and no strata.')
        original = on_simulated(own_copy(data), statistic, args, kwargs)
        results = []
        for start in progress(range(0, count, SIMULATED_AT_ONCE), None, verb, "batches"):
            # Simulated here and in order, so that the draws are R's.
            numbers = range(start, min(count, start + SIMULATED_AT_ONCE))
            sets = {number: own_copy(ran_gen(own_copy(data), mle)) for number in numbers}
            more = statistic, args, kwargs
            results += apply_each(cl, sets, on_simulated, more, {}, verb=False, alike=True).values()
    else:
        if ran_gen is not None or mle is not None:
            raise TypeError('ran_gen and mle go with sim="parametric".')
        data, groups = _rows_and_strata(data, strata)
        kind = choice("stype", stype, ("i", "f", "w"))
        bound = Statistic(statistic, data, groups, kind, args, kwargs)
        resampling = Resampling(groups.draw(count), bound)
        original = on_resample(np.arange(len(groups.codes)), bound)
        drawn = list(resampling.positions)
        results = apply_each(cl, drawn, on_resample, (bound,), {}, verb=verb, alike=True)
    t0: Any = original.numbers
    if not len(t0):
        raise ValueError("statistic gave no values on the original data.")
    if original.names is not None:
        t0 = pd.Series(t0, pd.Index(original.names, tupleize_cols=False))
    name = getattr(statistic, "__name__", "...").strip("<>")
    call = f"boot(data = ..., statistic = {name}, R = {count})"
    return Boot(t0, as_columns(original, results), call, resampling)


def _rows_and_strata(data: Any, strata: Any) -> tuple[Any, Strata]:
    if isinstance(data, list | tuple | range):
        data = np.asarray(data)
    data = pd.DataFrame(data) if isinstance(data, dict) else data
    if not (shape := getattr(data, "shape", ())) or not shape[0]:
        raise ValueError("data must be a data frame, a vector or a matrix, with at least one row.")
    if isinstance(data, pd.DataFrame | pd.Series) and _are_shuffled_positions(data.index):
        raise ValueError(
            "data's rows are labelled 0, 1, 2, … out of order, so d.x[i] would pick other rows "
            "than d.x.iloc[i]. Pass data.reset_index(drop=True)."
        )
    strata = column_of("strata", strata, data) if isinstance(strata, str) else strata
    require_same_order({"data": data, "strata": strata})
    return data, Strata.read(strata, shape[0])


def _are_shuffled_positions(labels: pd.Index) -> bool:
    """With any other labels, mistaking a position for a label is harmless or a KeyError."""
    if not pd.api.types.is_integer_dtype(labels) or labels.is_monotonic_increasing:
        return False
    return labels.sort_values().equals(pd.RangeIndex(len(labels)))
