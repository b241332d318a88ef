"""Merging the rows of a count regression into cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import checked, whole
from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_csc
from rstyle.base.results import Result, Section
from rstyle.base.vectors import has_names
from rstyle.design.responses import Classes, class_response
from rstyle.design.training import Training, prepare
from rstyle.models.penalised.arguments import count_matrix


@dataclass(frozen=True, repr=False, eq=False)
class Collapsed(Result):
    """A row per cell: mean covariates `v`, summed `counts`, `mu`, and the `nbin` rows merged."""

    v: NamedMatrix
    counts: NamedMatrix
    mu: np.ndarray
    nbin: np.ndarray

    def _sections(self) -> Iterator[Section]:
        yield (
            f"{self.nbin.sum():,} rows in {len(self.nbin):,} cells, with {self.v.shape[1]:,} "
            f"covariates and {self.counts.shape[1]:,} classes. Fields: v, counts, mu, nbin."
        )


@checked
def collapse(
    v: Any, counts: Any = None, mu: Any = None, bins: int | None = None, *, data: Any = None
) -> Collapsed:
    """The rows that `dmr` fits: binned if asked, and without those whose total is 0.

    Args:
        v: The covariates, or a formula.
        counts: A factor, or a dense or sparse matrix of counts.
        mu: The shift of each row; by default, the log of its total. All rows are then kept.
        bins: Cut each covariate with more distinct values than this at its quantiles. Rows in one
            cell become one row: covariates averaged, counts summed.
        data: The formula's data.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> collapse(fgl[["RI", "Mg"]], fgl.type, bins=3).counts.shape
        (9, 6)
    """
    how: dict[str, Any] = {"coding": "naref", "sparse": None, "prefix": ""}
    training = prepare(v, counts, data=data, per_row={"mu": mu}, names=("v", "counts"), **how)
    values, classes = count_response(training)
    cells = Cells.of(training.x, values.sum(axis=1), training.total_offset("mu"), bins)
    return Collapsed(
        NamedMatrix(cells.x, training.columns),
        NamedMatrix(cells.add_up(values), classes.levels),
        cells.mu,
        cells.add_up(np.ones(len(training.rows))).astype(int),
    )


def count_response(training: Training) -> tuple[sparse.csc_array, Classes]:
    """A column of counts per class. A factor gives a 0/1 column for each declared level."""
    y = training.y
    if isinstance(y, NamedMatrix):
        classes = column_classes(y.columns)
        return count_matrix(training.y_name, as_csc(y.values), classes.levels), classes
    codes, classes = class_response(training)
    rows, width = np.arange(len(codes)), len(classes.levels)
    ones = (np.ones(len(rows)), (rows, classes.present[codes]))
    return sparse.csc_array(ones, shape=(len(rows), width)), Classes(
        classes.dtype, np.arange(width)
    )


def column_classes(columns: pd.Index) -> Classes:
    """The classes of a count matrix. Columns with no names are labelled 1, 2, …"""
    if len(columns) < 2:
        raise ValueError("The counts have only one class. A multinomial model needs two or more.")
    if "" in columns:  # As from cbind(s, n - s).
        columns = pd.Index([name or str(number) for number, name in enumerate(columns, 1)])
    if columns.has_duplicates:
        raise ValueError(f"The counts repeat the name {listing(columns[columns.duplicated()])}.")
    labels = columns if has_names(columns) else columns + 1
    return Classes(pd.CategoricalDtype(labels), np.arange(len(labels)))


@dataclass(frozen=True, eq=False)
class Cells:
    x: Matrix
    mu: np.ndarray
    # Cells × rows, with a 1 where the row is in the cell. None if each row is its own cell.
    membership: sparse.csr_array | None

    def add_up(self, per_row: Any) -> Any:
        return per_row if self.membership is None else self.membership @ per_row

    @classmethod
    def of(cls, x: Matrix, totals: np.ndarray, mu: np.ndarray | None, bins: Any) -> "Cells":
        if mu is not None:
            if bins is not None:
                raise ValueError(
                    "mu cannot be used with bins: a cell's mu is the log of its total."
                )
            if mu.ndim != 1:
                raise ValueError("mu must be a vector, with one value per row.")
            return cls(x, mu, None)
        if not totals.any():
            raise ValueError("Every count is 0, so there is nothing to fit.")
        if bins is None and totals.all():
            return cls(x, np.log(totals), None)
        rows = np.arange(len(totals))
        cell = rows if bins is None else _bin_rows(x, whole("bins", bins, 1))
        membership = sparse.csr_array((np.ones(len(rows)), (cell, rows)))
        membership = membership[np.flatnonzero(membership @ totals)]
        means = (sparse.diags_array(1 / membership.sum(axis=1)) @ membership) @ x
        means = as_csc(means) if sparse.issparse(means) else means
        return cls(means, np.log(membership @ totals), membership)


def _bin_rows(x: Matrix, bins: int) -> np.ndarray:
    """Each row's cell. Cells are ordered with the first covariate changing fastest."""
    cell = np.zeros(x.shape[0], dtype=np.int64)
    for j in reversed(range(x.shape[1])):
        column = x[:, j] if isinstance(x, np.ndarray) else x[:, [j]].toarray()[:, 0]
        distinct, codes = np.unique(column, return_inverse=True)
        if len(distinct) > bins:
            codes = np.searchsorted(_quantiles(column, bins)[1:-1], column)
        cell = np.unique(cell * (codes.max() + 1) + codes, return_inverse=True)[1]
    return cell


def _quantiles(column: np.ndarray, bins: int) -> np.ndarray:
    """The distinct type 7 quantiles. Integer arithmetic keeps those at a value exact."""
    ordered = np.sort(column)
    low, remainder = np.divmod(np.arange(bins + 1) * (len(column) - 1), bins)
    high = np.minimum(low + 1, len(column) - 1)
    return np.unique(ordered[low] + remainder / bins * (ordered[high] - ordered[low]))
