"""k-means clustering."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, whole
from rstyle.base.errors import counted, listing, warn
from rstyle.base.magnitudes import largest_magnitude, require_scale
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory
from rstyle.base.positions import numbered
from rstyle.base.printing import matrix_text, vector_text
from rstyle.base.random import stream
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import Blueprint, NewData
from rstyle.fits.decorator import model
from rstyle.fits.fit import Fit
from rstyle.fits.record import Record
from rstyle.models.unsupervised.inputs import LARGEST_VALUE, numeric_rows
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.clusters.geometry import by_rows
from rstyle.solvers.clusters.hartigan_wong import (
    MOST_QUICK_PASSES,
    OUT_OF_ITERATIONS,
    OUT_OF_TRANSFERS,
)
from rstyle.solvers.clusters.starts import Clustering, best_clustering, nearest_centres
from rstyle.solvers.components import Standardised, column_means, components
from rstyle.solvers.equal_rows import equal_rows

ALGORITHMS = ("Hartigan-Wong", "Lloyd", "Forgy")
MOST_PRINTED_COLUMNS, MOST_PRINTED_ROWS = 40, 200


@dataclass(frozen=True, repr=False, eq=False)
class KmeansFit(Fit):
    """A k-means clustering. Clusters are labelled from 1."""

    # Clusters × columns.
    _means: np.ndarray
    _sizes: np.ndarray
    _squares: np.ndarray
    totss: float
    iter: int
    # R's code: 0 if it converged, 2 if it ran out of iterations, and 4 if out of quick transfers.
    ifault: int
    # By row, from 0.
    _labels: np.ndarray

    @property
    def cluster(self) -> pd.Series:
        """Each row's cluster."""
        labels = self._labels.astype(np.int64) + 1
        return self.record.padded(pd.Series(labels, self.record.index, name="cluster"))

    @property
    def centers(self) -> pd.DataFrame:
        """The means, with a row for each cluster."""
        return pd.DataFrame(self._means, self.size.index, self.blueprint.columns, copy=True)

    @property
    def size(self) -> pd.Series:
        return numbered(self._sizes.copy(), "size", "cluster")

    @property
    def withinss(self) -> pd.Series:
        """Each cluster's sum of squares about its mean."""
        return numbered(self._squares.copy(), "withinss", "cluster")

    @property
    def tot_withinss(self) -> float:
        return math.fsum(self._squares)

    @property
    def betweenss(self) -> float:
        return max(self.totss - self.tot_withinss, 0.0)

    def fitted(self, method: str = "centers") -> pd.DataFrame | pd.Series:
        """The centre of each fitted row's cluster, or with "classes", its label."""
        if choice("method", method, ("centers", "classes")) == "classes":
            return self.cluster
        require_memory(8 * self.nobs * self._means.shape[1], "The fitted values", "Use `centers`.")
        return self.record.padded(self.centers.iloc[self._labels].set_axis(self.record.index))

    def predict(self, newdata: Any = None) -> pd.Series:  # type: ignore[override]
        """The label of the nearest centre, the first in a tie. An incomplete row gets NaN.

        Args:
            newdata: The rows to assign. By default, this gives the field `cluster`.
        """
        if newdata is None:
            return self.cluster
        new = self._replay(newdata)
        labels = self.predict_coded(new)
        labels = new.blank(labels) if new.missing.any() else labels.astype(np.int64)
        return pd.Series(labels, new.index, name="cluster")

    def predict_coded(self, new: NewData) -> np.ndarray:
        require_scale("newdata", largest_magnitude(new.x), LARGEST_VALUE, 0)
        return nearest_centres(new.x, self._means) + 1.0

    def plot(self, **options: Unpack[PlotOptions]) -> Any:
        """The rows by cluster, and the centres. Over two columns, on two principal components.

        Args:
            **options: R's common plotting arguments. `col` has a colour for each cluster.
        """
        from rstyle.plots.clusters import cluster_scatter

        x, means, names = self._replay(None).x, self._means, self.blueprint.column_names
        if len(names) > 2:
            centres = column_means(x)
            matrix = Standardised.of(x, centres, np.ones(len(centres)))
            rotation = components(matrix, min(2, self.nobs))[1]
            x, means, names = matrix.times(rotation), (means - centres) @ rotation, ["PC1", "PC2"]
        return cluster_scatter(as_dense(x), self._labels, means, names, options)

    def _sections(self) -> Iterator[Section]:
        count, width = self._means.shape
        sizes = listing(self._sizes.tolist(), 20)
        yield f"K-means clustering with {counted(count, 'cluster')} of sizes {sizes}"
        if width <= MOST_PRINTED_COLUMNS:
            yield f"Cluster means:\n{matrix_text(self.centers)}"
        else:
            yield from ("Cluster means:", self.centers)
        if self.nobs <= MOST_PRINTED_ROWS and isinstance(self._labels, np.ndarray):
            yield f"Clustering vector:\n{vector_text(self.cluster)}"
        share = 100 * self.betweenss / self.totss if self.totss else 0
        yield (
            f"Within cluster sum of squares by cluster:\n{vector_text(self.withinss)}\n"
            f" (between_SS / total_SS = {share:5.1f} %)"
        )
        yield dropped_note(self.dropped)


@model()
def kmeans(
    x: Any = None,
    centers: Any = None,
    iter_max: int = 10,
    nstart: int = 1,
    algorithm: str = "Hartigan-Wong",
    *,
    data: Any = None,
    subset: Any = None,
    cl: Any = None,
) -> KmeansFit:
    """Divide the rows into clusters with a small sum of squares about their means.

    After `set_seed`, the clusters are R's. The fit has the fields `cluster`, `centers`, `size`,
    `withinss`, `tot_withinss`, `betweenss`, `totss`, `iter` and `ifault`.

    Args:
        x: A numeric data frame, a dense or sparse matrix, or a formula such as "~ a + b".
        centers: The number of clusters, or a starting centre for each, as the rows of a matrix.
        iter_max: The most iterations from each start.
        nstart: How many random sets of rows to start from. The best result is kept.
        algorithm: "Hartigan-Wong", or "Lloyd", which R also calls "Forgy".
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        cl: A cluster of workers for the starts. By default, this machine's threads.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = kmeans(scale(data("USArrests")), 4, nstart=20)
        >>> sorted(fit.size), round(fit.tot_withinss, 2)
        ([8, 13, 13, 16], 56.4)
    """
    if centers is None:
        raise TypeError("centers is missing. Pass the number of clusters, or their centres.")
    uses_lloyd = choice("algorithm", algorithm, ALGORITHMS) != "Hartigan-Wong"
    iter_max, nstart = whole("iter_max", iter_max, 1), whole("nstart", nstart, 1)
    training = numeric_rows("kmeans", x, data, subset)
    rows = by_rows(training.x)
    if np.ndim(centers) == 0:
        starts = _random_starts(rows, whole("centers", centers, 1), nstart)
    else:
        starts, nstart = iter([_given_start(centers, training.blueprint, rows.shape[0])]), 1
    best = best_clustering(rows, starts, nstart, uses_lloyd, iter_max, cl)
    _report_trouble(best, uses_lloyd, iter_max)
    state = best.means, best.sizes, best.squares, _total_squares(best), best.iterations, best.fault
    return KmeansFit(Record.of(training), *state, best.labels)


def _random_starts(x: Any, count: int, nstart: int) -> Iterator[np.ndarray]:
    """R's draws: from the distinct rows, but a lone start first tries all the rows."""
    rows = x.shape[0]
    if nstart == 1 and count <= rows:
        start = _rows_as_centres(x, stream().indices(rows, count))
        if len(equal_rows(start)[0]) == count:
            return iter([start])
    distinct = equal_rows(x)[0]
    if count > len(distinct):
        raise ValueError(
            f"There are more cluster centres ({count:,}) than distinct rows ({len(distinct):,})."
        )
    draws = (stream().indices(len(distinct), count) for _ in range(nstart))
    return (_rows_as_centres(x, distinct[drawn]) for drawn in draws)


def _rows_as_centres(x: Any, chosen: np.ndarray) -> np.ndarray:
    return as_dense(x[chosen], "Centres are dense. Ask for fewer, or use fewer columns.")


def _given_start(centers: Any, blueprint: Blueprint, rows: int) -> np.ndarray:
    is_coded = isinstance(centers, pd.DataFrame) and set(centers) == set(blueprint.columns)
    new = blueprint.replay(NamedMatrix(centers) if is_coded else centers, "centers")
    if new.missing.any():
        raise ValueError("centers has missing values.")
    start = by_rows(as_dense(new.x))
    if not 0 < len(start) <= rows:
        raise ValueError(f"centers must have from 1 to {rows:,} rows, not {len(start):,}.")
    if len(equal_rows(start)[0]) < len(start):
        raise ValueError("The starting centres are not distinct.")
    require_scale("centers", largest_magnitude(start), LARGEST_VALUE, 0)
    return start


def _total_squares(best: Clustering) -> float:
    """Within plus between, which saves two passes over the rows."""
    sizes, means = best.sizes[best.sizes > 0], best.means[best.sizes > 0]
    offsets = means - means[0]
    offsets -= sizes @ offsets / sizes.sum()
    return math.fsum(best.squares) + float(sizes @ np.square(offsets).sum(axis=1))


def _report_trouble(best: Clustering, uses_lloyd: bool, iter_max: int) -> None:
    """R also warns about the starts that it discards."""
    if len(empty := np.flatnonzero(best.sizes == 0) + 1):
        message = f"Cluster {listing(empty.tolist())} is empty. Try other starting centres."
        if not uses_lloyd:
            raise ValueError(message)
        warn(message)
    if best.fault == OUT_OF_ITERATIONS:
        warn(f"kmeans did not converge in {counted(iter_max, 'iteration')}. Raise iter_max.")
    if best.fault == OUT_OF_TRANSFERS:
        warn(
            f"kmeans did not converge: rows were still moving after {MOST_QUICK_PASSES} "
            "quick-transfer passes, where R stops too. update(fit, centers=fit.centers) goes on."
        )


@checked
def kIC(fit: KmeansFit, rule: str = "A") -> float:
    """An information criterion for the number of clusters. Less is better.

    The deviance is `tot_withinss`, and each coordinate of each centre is a degree of freedom.

    Args:
        fit: A fit from `kmeans`.
        rule: "A" for the corrected AIC, or "B" for BIC.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> round(kIC(kmeans(scale(data("USArrests")), 4, nstart=20), "B"), 1)
        119.0
    """
    if not isinstance(fit, KmeansFit):
        raise TypeError(f"kIC() takes a fit from kmeans, not a {type(fit).__name__}.")
    freedom, rows = fit.centers.size, fit.nobs
    if choice("rule", rule, ("A", "B")) == "B":
        return fit.tot_withinss + freedom * math.log(rows)
    return fit.tot_withinss + 2 * freedom * rows / max(rows - freedom - 1, 1)
