"""The leave-one-out error of knn over many k, from one search."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.memory import require_memory
from rstyle.base.positions import NumberedSeries
from rstyle.base.results import Result, Section, dropped_note
from rstyle.fits.decorator import model
from rstyle.models.knn.inputs import labelled_rows, neighbor_count
from rstyle.solvers.neighbors.voting import leave_one_out_errors

DEFAULT_LARGEST_K = 25


@dataclass(frozen=True, repr=False, eq=False)
class KnnCurve(Result):
    """Leave-one-out error rates.

    Attributes:
        error: The error rate, labelled by k.
        nobs: The number of rows.
        dropped: The number of rows left out for missing values.
    """

    error: NumberedSeries
    nobs: int
    dropped: int

    @property
    def k(self) -> np.ndarray:
        return self.error.index.to_numpy()

    @property
    def se(self) -> NumberedSeries:
        """The binomial standard error of each rate."""
        return np.sqrt(self.error * (1 - self.error) / self.nobs).rename("se")

    @property
    def k_min(self) -> int:
        """The first k of least error."""
        return int(self.k[self.error.to_numpy().argmin()])

    def summary(self) -> pd.DataFrame:
        """The error rate and its standard error, with a row per k."""
        return self.error.to_frame().assign(se=self.se)

    def plot(self, **options: Any) -> Any:
        """Draw the error against k, with its standard errors and a line at `k_min`."""
        from rstyle.plots.neighbors import plot_error_curve

        return plot_error_curve(self.k, self.error.to_numpy(), self.se.to_numpy(), **options)

    def _sections(self) -> Iterator[Section]:
        yield (
            f"Leave-one-out error of k nearest neighbours, on {self.nobs:,} rows\n"
            f"Least error: {self.error.min():.4f}, at k = {self.k_min}"
        )
        yield dropped_note(self.dropped)
        yield self.summary().round(4)


@model("train", "cl")
def knn_curve(
    train: Any,
    cl: Any = None,
    k: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    verb: int | None = None,
) -> KnnCurve:
    """The leave-one-out error rate of `knn` for many k, at about the cost of the largest.

    Nothing is random: each rate is what `knn_cv` gives on average over the ways to break ties.

    Args:
        train: The rows, or a formula such as "type ~ .".
        cl: Their classes. A formula names them instead.
        k: The values to try, or one number to try 1 up to it. By default, 1 to 25.
        data: The formula's data.
        subset: The rows to use.
        verb: Whether to show a progress bar. By default it shows after two seconds.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> curve = knn_curve(scale(fgl.drop(columns="type")), fgl.type)
        >>> curve.k_min, round(float(curve.error[1]), 4)
        (3, 0.2991)
    """
    training, codes, classes = labelled_rows(train, cl, data, subset)
    if k is None:
        k = min(DEFAULT_LARGEST_K, len(codes) - 1)
    if np.ndim(k) == 0:
        ks = np.arange(1, neighbor_count(k, training, True) + 1)
    elif len(k):
        ks = np.unique([neighbor_count(value, training, True) for value in k])
    else:
        raise ValueError("k is empty. Give the values to try, such as range(1, 26).")
    nclass = len(classes.levels)
    what = f"The votes for {nclass:,} classes at {len(ks):,} values of k"
    require_memory(32 * len(ks) * nclass, what, "Try fewer values of k.")
    errors = leave_one_out_errors(training.x, codes, nclass, ks, verb)
    error = NumberedSeries(errors, index=pd.Index(ks, name="k"), name="error")
    return KnnCurve(error, len(codes), training.dropped)
