"""Least squares on split columns, with the largest factor eliminated first.

Its block of the cross-products is diagonal, so taking it out of the other columns only subtracts
their means by level. What is left is a problem in those few columns.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from rstyle.base.memory import require_memory
from rstyle.solvers.glm.root import Root
from rstyle.solvers.glm.split import SplitColumns
from rstyle.solvers.triangular import (
    MAX_CONDITION,
    cholesky,
    for_blocks,
    inverse,
    reflected_factor,
    solve,
)

# Cross-products cannot tell a column with a smaller share of its squares left from an aliased one.
DOUBTFUL_SHARE = 1e-10


@dataclass(eq=False)
class AbsorbedProblem:
    """What `Reduced` is for dense columns. The effects are not in the columns' order."""

    root: Root
    effects: np.ndarray
    # Of the weighted columns.
    norms: np.ndarray

    def solve(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        return self.root.whiten(right) if transposed else self.root.times(right)


class Absorption:
    """The other columns and y, less what the absorbed ones explain: sparse first, then dense."""

    def __init__(self, z: SplitColumns, y: np.ndarray, weights: np.ndarray) -> None:
        from rstyle.solvers.glm.tallies import tally_column, tally_sparse

        self._z, layout = z, z.layout
        self._places = np.concatenate([layout.others, z.places])
        levels, others, width = len(layout.absorbed), len(layout.others), len(self._places)
        require_memory(
            8 * width * (4 * levels + 8 * width),
            f"A fit to {width:,} columns besides its largest factor",
            "Leave a factor out if it is an ID, or use gamlr or glmnet.",
        )
        self._dense = [np.require(column, float, ["C", "W"]) for column in (*z.dense.T, y)]
        self._weights = weights = np.require(weights, float, ["C", "W"])
        totals, products = np.zeros(levels), np.zeros((others, others))
        table, sums = np.zeros((levels, others)), np.zeros((len(self._dense), levels))
        by_row, by_entry = (
            (layout.levels, layout.values),
            (layout.rows, layout.columns, layout.entries),
        )
        tally_sparse(*by_row, *by_entry, weights, totals, table, products)
        for column, own in zip(self._dense, sums, strict=True):
            tally_column(*by_row, weights, column, own)
        products += np.triu(products, 1).T
        # Each column's coefficients on the absorbed ones: for a factor, its means by level.
        divisors = np.where(totals > 0, totals, 1)
        self._sparse_means, self._dense_means = table / divisors[:, None], sums / divisors
        table /= np.sqrt(divisors)[:, None]
        # Dense columns have their means taken out row by row, so that no digits cancel.
        border = reduce(np.add, for_blocks(self._dense_products, len(y), len(self._dense)))
        corner = np.vstack([products - table.T @ table, border[:others, :-1].T])
        self._products = np.hstack([corner, border])
        squares = np.empty(z.shape[1])
        squares[layout.absorbed], squares[layout.others] = totals, products.diagonal()
        between = np.einsum("ij,ij->i", sums, self._dense_means)
        squares[z.places] = border[others:].diagonal() + between[:-1]
        self.norms = np.sqrt(squares)

    def _dense_left(self, rows: slice, roots: np.ndarray) -> np.ndarray:
        """What is left of the dense columns and y in these rows, as columns × rows."""
        from rstyle.solvers.glm.tallies import take_out_means

        layout, left = self._z.layout, np.empty((len(self._dense), len(roots)))
        for column, means, own in zip(self._dense, self._dense_means, left, strict=True):
            take_out_means(
                layout.levels[rows], layout.values[rows], roots, column[rows], means, own
            )
        return left

    def _dense_products(self, rows: slice) -> np.ndarray:
        """Of every column with the dense ones and y, in these rows."""
        from rstyle.solvers.glm.tallies import tally_others

        layout, roots = self._z.layout, np.sqrt(self._weights[rows])
        left, mixed = (
            self._dense_left(rows, roots),
            np.zeros((len(self._dense), len(layout.others))),
        )
        own = slice(*layout.rows.searchsorted(np.array([rows.start, rows.stop], layout.rows.dtype)))
        within = layout.rows[own] - rows.start
        tally_others(within, layout.columns[own], layout.entries[own], roots, left, mixed)
        return np.vstack([mixed.T, left[:-1] @ left.T])

    def doubtful(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of columns that the others seem to explain, and how they do.

        For each there is a column of coefficients, with 1 for itself, that seem to give 0.
        """
        places, own = self._places, self.norms[self._places]
        shares = self._products[:, :-1] / own / own[:, None]
        factor, order, rank = shares, np.arange(len(own)), 0
        if shares.diagonal().max(initial=0) > DOUBTFUL_SHARE:
            factor, pivots, rank, _ = lapack.dpstrf(shares, DOUBTFUL_SHARE)
            order = pivots - 1
        slopes = solve(factor[:rank, :rank], factor[:rank, rank:])
        scaled = np.vstack([-slopes, np.eye(len(own) - rank)]) * own[order[rank:]]
        combinations = np.empty((len(self.norms), len(own) - rank))
        combinations[places[order]] = scaled / own[order, None]
        combinations[self._z.layout.absorbed] = self._means() @ -combinations[places]
        return places[order[rank:]], combinations

    def _means(self) -> np.ndarray:
        return np.hstack([self._sparse_means, self._dense_means[:-1].T])

    def reduced(self) -> AbsorbedProblem:
        width, absorbed = len(self._places), self._z.layout.absorbed
        factor = self._factor() if width else np.empty((0, 1))
        inverted, norms = inverse(factor[:, :width]), self.norms[absorbed]
        general = np.empty((len(self.norms), width))
        general[self._places], general[absorbed] = inverted, self._means() @ -inverted
        effects = np.append(factor[:, width], self._dense_means[-1] * norms)
        return AbsorbedProblem(Root(general, absorbed, 1 / norms), effects, self.norms)

    def _factor(self) -> np.ndarray:
        """By cross-products as far as they are accurate: for all, the sparse or no columns."""
        z, width = self._z, len(self._places)
        absorbed, others = z.layout.absorbed, z.layout.others
        if (factor := self._cholesky(width)) is not None:
            return factor
        # The sparse columns, less their means, are z.sparse @ leaving.
        leaving = np.zeros((z.shape[1], len(others)))
        leaving[others], leaving[absorbed] = np.eye(len(others)), -self._sparse_means
        top, count = self._cholesky(len(others)), len(others)
        if top is not None:  # Now it gives the part of the dense columns that they explain.
            leaving = leaving @ solve(top[:, :count], top[:, count:])

        def block(rows: slice) -> np.ndarray:
            roots = np.sqrt(self._weights[rows])
            part, left = z.sparse[rows] @ leaving * roots[:, None], self._dense_left(rows, roots).T
            return np.hstack([part, left]) if top is None else left - part

        if top is None:
            return reflected_factor(block, len(z), width, responses=1)
        bottom = reflected_factor(block, len(z), width - count, responses=1)
        return np.vstack([top, np.hstack([np.zeros((len(bottom), count)), bottom])])

    def _cholesky(self, count: int) -> np.ndarray | None:
        """The factor's first `count` rows, or None if they would not be accurate."""
        others, squares = self._z.layout.others, self._products.diagonal()[:count]
        # The rounding in a sparse column's products is a share of all that it was before.
        before = np.append(self.norms[others] ** 2, squares[len(others) :])
        if not count or not np.all(squares * MAX_CONDITION**2 > before):
            return None
        return cholesky(self._products[:count], MAX_CONDITION * count**0.5, np.sqrt(before))
