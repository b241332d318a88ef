"""Distances between all pairs of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.mixins import NDArrayOperatorsMixin

from rstyle.base.arguments import checked, choice, flag, number
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory
from rstyle.base.printing import aligned_numbers, table_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import has_names
from rstyle.design.sources import as_table_or_matrix
from rstyle.fits.decorator import model
from rstyle.models.unsupervised.inputs import numeric_rows
from rstyle.solvers.pair_distances import METRICS, pair_distances

MOST_PRINTED = 10


@dataclass(frozen=True, repr=False, eq=False)
class Dist(Result, NDArrayOperatorsMixin):
    """Distances between rows. Arithmetic such as `d**2` gives distances again.

    `values`, or `np.asarray(d)`, is the lower triangle by columns, which is also scipy's order.
    """

    values: np.ndarray
    labels: pd.Index
    method: str | None = None
    # Whether the printout has the diagonal, and the upper triangle.
    diag: bool = False
    upper: bool = False
    dropped: int = 0

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.labels)

    def to_frame(self) -> pd.DataFrame:
        """The square table: R's `as.matrix(d)`."""
        from scipy.spatial.distance import squareform

        require_memory(8 * self.size**2, "The square table of distances", "Use `values`.")
        return pd.DataFrame(squareform(self.values), self.labels, self.labels, copy=False)

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(each, Dist) and not each.labels.equals(self.labels) for each in inputs):
            raise ValueError("These distances are between different rows.")
        if "out" in options:  # `d **= 2` makes new distances.
            options["out"] = tuple(None if isinstance(a, Dist) else a for a in options["out"])
        plain = [each.values if isinstance(each, Dist) else each for each in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        is_like = np.shape(result) == self.values.shape and result.dtype.kind == "f"
        return replace(self, values=result) if is_like else result

    def _sections(self) -> Iterator[Section]:
        count = min(self.size, MOST_PRINTED)
        labels, cells = self.labels[:count], np.full((count, count), "", dtype=object)
        first, second = np.triu_indices(count, 1)
        places = first * self.size - (first + 1) * (first + 2) // 2 + second
        numbers = aligned_numbers(np.append(0, self.values[places]))
        zero, *texts = (text.rjust(max(map(len, numbers))) for text in numbers)
        cells[second, first] = texts
        if self.upper:
            cells[first, second] = texts
        if self.diag:
            np.fill_diagonal(cells, zero)
        if not (self.diag or self.upper):
            cells, labels = cells[1:, :-1], labels[1:]
        # Equal labels must not share a key, so each heading is padded to a length of its own.
        columns: dict[str, Any] = {}
        for label, column in zip(self.labels, cells.T, strict=False):
            heading = level_text(label)
            while heading in columns:
                heading = f" {heading}"
            columns[heading] = column
        more = f"\n... the first {count} of {self.size:,} rows" if count < self.size else ""
        yield table_text(labels, columns) + more if len(self) else "dist(0)"
        yield dropped_note(self.dropped)


@model()
def dist(
    x: Any = None,
    method: str = "euclidean",
    diag: bool = False,
    upper: bool = False,
    p: float = 2,
    *,
    data: Any = None,
    subset: Any = None,
) -> Dist:
    """The distance between each pair of rows, for `hclust`. `to_frame()` gives the square table.

    Args:
        x: A numeric data frame, a dense or sparse matrix, or a formula such as "~ a + b".
        method: "euclidean", "maximum", "manhattan", "canberra", "binary" or "minkowski".
        diag: Print the diagonal.
        upper: Print the upper triangle.
        p: The power, for "minkowski".
        data: The formula's data. Rows with missing values are left out.
        subset: The rows to use: positions, names, a mask, or an R expression as text.

    Example:
        >>> from rstyle import *
        >>> dist(data("USArrests")[:3], "manhattan")
                Alabama Alaska
        Alaska     63.5
        Arizona    94.9   78.4
    """
    method, layout = choice("method", method, METRICS), (flag("diag", diag), flag("upper", upper))
    power = number("p", p, 0, strict=True) if method == "minkowski" else 2
    training = numeric_rows("dist", x, data, subset)
    rows = len(training.index)
    way_out = "Take a sample of the rows, or cluster them with kmeans."
    require_memory(4 * rows * (rows - 1), f"The distances between {rows:,} rows", way_out)
    values = pair_distances(training.x, method, power)
    if method == "minkowski":
        # Only equal rows may be closer than the least power that can be held.
        is_tiny = values < np.finfo(float).tiny ** (1 / p)
        is_lost = is_tiny.any() and pair_distances(training.x, "maximum")[is_tiny].any()
        if is_lost or np.isinf(values).any():
            raise ValueError(
                f"Differences to the power {p} overflow or vanish. Rescale x, or lower p."
            )
    return Dist(values, training.index, method, *layout, training.dropped)


@checked
def as_dist(m: Any, diag: bool = False, upper: bool = False) -> Dist:
    """Distances from the lower triangle of a square matrix.

    Args:
        m: A square matrix or data frame, or distances. Columns that have the rows' labels are
            matched to them.
        diag: Print the diagonal.
        upper: Print the upper triangle.

    Example:
        >>> from rstyle import *
        >>> as_dist(1 - data("USArrests").corr()).size
        4
    """
    from scipy.spatial.distance import squareform

    layout: Any = {"diag": flag("diag", diag), "upper": flag("upper", upper)}
    if isinstance(m, Dist):
        return replace(m, values=m.values.copy(), **layout)
    matrix = as_table_or_matrix("m", m)
    if not isinstance(matrix, NamedMatrix) or matrix.shape[0] != matrix.shape[1]:
        raise ValueError("m must be a square matrix of numbers. For rows of data, use dist(x).")
    labels = matrix.index if has_names(matrix.index) else matrix.columns
    values, columns = as_dense(matrix.values), matrix.columns
    if columns.is_unique and set(columns) == set(labels):
        values = values[:, columns.get_indexer(labels)]
    return Dist(squareform(values.T, checks=False), labels, **layout)
