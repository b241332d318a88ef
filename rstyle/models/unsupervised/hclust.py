"""Hierarchical clustering, and cutting its tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, number, whole
from rstyle.base.magnitudes import require_scale
from rstyle.base.results import Result, Section
from rstyle.base.vectors import as_numbers
from rstyle.fits.copies import CopiesFields
from rstyle.models.unsupervised.distances import Dist
from rstyle.models.unsupervised.inputs import LARGEST_VALUE
from rstyle.parallel.mapping import parallel_map
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.clusters.agglomeration import METHODS, agglomerate

# A height may fall below the one before by this share, through rounding alone.
ROUNDING = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class Hclust(CopiesFields, Result):
    """A tree of clusters."""

    # The pair joined at each step, in R's numbering: −j is row j, and j is step j, from 1.
    merge: np.ndarray
    # The distance at which each pair was joined.
    height: np.ndarray
    labels: pd.Index
    method: str
    dist_method: str | None

    @property
    def order(self) -> np.ndarray:
        """The rows' positions, from 0, as the dendrogram has them from left to right."""
        merge, waiting, leaves = self.merge.tolist(), [len(self.merge)], []
        while waiting:
            if (node := waiting.pop()) < 0:
                leaves.append(-node - 1)
            else:
                waiting += reversed(merge[node - 1])
        return np.array(leaves)

    def plot(
        self,
        labels: Any = None,
        hang: float = 0.1,
        **options: Unpack[PlotOptions],
    ) -> Any:
        """The dendrogram. Its leaves are at 1, 2, … along the x axis.

        Args:
            labels: A label for each row, or False for none. By default their names, up to 200 rows.
            hang: How far leaves hang below their branch, as a share of the tree's height. If it is
                negative, they all reach 0.
            **options: R's common plotting arguments. `cex` is the size of the labels.
        """
        from rstyle.plots.clusters import MOST_NAMED_LEAVES, dendrogram

        if labels is None or labels is True:
            labels = self.labels if labels or len(self.labels) <= MOST_NAMED_LEAVES else False
        if labels is not False and np.shape(labels) != self.labels.shape:
            raise ValueError(f"labels must be False, or have {len(self.labels):,} values.")
        caption = f"{self.method} linkage"
        caption += f", {self.dist_method} distance" if self.dist_method else ""
        names = [] if labels is False else list(labels)
        hang = number("hang", hang)
        return dendrogram(self.merge, self.height, self.order, names, hang, caption, options)

    def _sections(self) -> Iterator[Section]:
        distance = f"Distance         : {self.dist_method}\n" if self.dist_method else ""
        yield f"Cluster method   : {self.method}\n{distance}Number of objects: {len(self.labels)}"


@checked
def hclust(d: Dist, method: str = "complete", members: Any = None) -> Hclust:
    """Join the two closest clusters, again and again. Ties are settled as in R.

    The tree has the fields `merge`, `height`, `order`, `labels`, `method` and `dist_method`.

    Args:
        d: Distances, from `dist` or `as_dist`.
        method: "complete", "single", "average", "ward.D", "ward.D2", "mcquitty", "median" or
            "centroid". The last two, and "ward.D", are meant for squared distances, `d**2`.
        members: The size of each starting cluster, if `d` is between clusters.

    Example:
        >>> from rstyle import *
        >>> tree = hclust(dist(data("USArrests")), "average")
        >>> list(tree.labels[tree.order[:2]])
        ['Florida', 'North Carolina']
    """
    if not isinstance(d, Dist):
        raise TypeError(
            f"d must be distances, not a {type(d).__name__}. Pass dist(x) for rows of data, or "
            "as_dist(m) for a square matrix of distances."
        )
    method = choice("method", "ward.D" if method == "ward" else method, METHODS)
    if d.size < 2:
        raise ValueError("There must be at least 2 rows to cluster.")
    if not np.isfinite(extremes := np.array([d.values.min(), d.values.max()])).all():
        raise ValueError("d has missing or infinite values.")
    require_scale("d", np.abs(extremes).max(), LARGEST_VALUE)
    sizes = np.ones(d.size) if members is None else as_numbers("members", members)
    if len(sizes) != d.size or not np.all((sizes > 0) & (sizes < 2**53)):
        raise ValueError(f"members must be {d.size:,} sizes above 0.")
    # As a task, it can be interrupted.
    [(merge, height)] = parallel_map(
        lambda _, name: agglomerate(d.values, sizes, name), [method], verb=False
    )
    return Hclust(merge, height, d.labels, method, d.method)


@checked
def cutree(tree: Hclust, k: Any = None, h: Any = None) -> pd.Series | pd.DataFrame:
    """Each row's cluster, labelled from 1 in order of appearance. Several cuts give a table.

    Args:
        tree: A tree from `hclust`.
        k: The number of clusters, or several numbers.
        h: The height at which to cut, or several heights. As in R, `k` overrides it.

    Example:
        >>> from rstyle import *
        >>> cutree(hclust(dist(data("USArrests"))), 3)[:4].tolist()
        [1, 1, 1, 2]
    """
    if not isinstance(tree, Hclust):
        raise TypeError(f"cutree() takes a tree from hclust, not a {type(tree).__name__}.")
    cuts, rows = h if k is None else k, len(tree.labels)
    if cuts is None or np.size(cuts) == 0:
        raise TypeError("Pass k, the number of clusters, or h, the height of the cut.")
    places = np.ravel(cuts).tolist()
    if k is None:
        heights = np.maximum.accumulate(tree.height)
        if np.any(heights - tree.height > ROUNDING * np.abs(heights)):
            raise ValueError("This tree's heights do not increase, so it can be cut only by k.")
        steps = [int(np.sum(heights <= number("h", each, infinite=True))) for each in places]
    else:
        steps = [rows - whole("k", each, 1, rows) for each in places]
    columns = [_clusters_after(tree.merge[:count], rows) for count in steps]
    if np.ndim(cuts) == 0:
        return pd.Series(columns[0], tree.labels, name="cluster")
    return pd.DataFrame(np.column_stack(columns), tree.labels, places)


def _clusters_after(merge: np.ndarray, rows: int) -> np.ndarray:
    """Nodes are the rows, and then the steps. Each looks ever further up, until all see a top."""
    above = np.arange(rows + len(merge))
    above[np.where(merge < 0, -merge - 1, rows + merge - 1)] = above[rows:, None].copy()
    for _ in range(len(merge).bit_length()):
        above = above[above]
    return pd.factorize(above[:rows])[0] + 1
