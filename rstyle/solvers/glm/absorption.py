"""Least squares on split columns, with the largest factor eliminated first.

Its block of the cross-products is diagonal, so taking it out of the other columns only subtracts
their means by level. What is left is a problem in those few columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from rstyle.base.memory import require_memory
from rstyle.solvers.glm.root import Root
from rstyle.solvers.glm.split import SplitColumns
from rstyle.solvers.triangular import MAX_CONDITION, cholesky, inverse, reflected_factor

# Cross-products cannot tell a column with a smaller share of its squares left from an aliased one.
DOUBTFUL_SHARE = 1e-10


@dataclass(eq=False)
class AbsorbedProblem:
    """What `Reduced` is for dense columns. The effects are not in the columns' order."""

    root: Root
    effects: np.ndarray

    def solve(self, right: np.ndarray, transposed: bool = False) -> np.ndarray:
        return self.root.whiten(right) if transposed else self.root.times(right)


class Absorption:
    """The other columns and y, less what the absorbed columns explain.

    They are in the order: sparse, dense, y. Everything here is times the weights' roots.
    """

    def __init__(self, z: SplitColumns, y: np.ndarray, weights: np.ndarray) -> None:
        layout = self._layout = z.layout
        self.places = np.concatenate([layout.others, z.places])
        levels, others, width = len(layout.absorbed), len(layout.others), len(self.places)
        require_memory(
            8 * width * (4 * levels + 8 * width),
            f"A fit to {width:,} columns besides its largest factor",
            "Use fewer columns, or gamlr or glmnet.",
        )
        roots, codes, given = np.sqrt(weights), layout.codes, layout.entries
        values = self._values = layout.values * roots
        scaled = given.data * roots[layout.rows]
        self._entries = sparse.csr_array((scaled, given.indices, given.indptr), given.shape)
        self._totals = np.bincount(codes, values * values, levels)
        # Each column's coefficients on the absorbed ones: for a factor, its means by level.
        self._means = np.empty((levels, width + 1))
        table = np.bincount(layout.cells, scaled * values[layout.rows], levels * others)
        self._means[:, :others] = table.reshape(levels, others) / self._totals[:, None]
        # Dense columns have their means taken out row by row, so that no digits cancel later.
        self._left = np.empty((len(y), width + 1 - others), order="F")
        for place, column in enumerate([*z.dense.T, y]):
            left = np.multiply(column, roots, out=self._left[:, place])
            means = np.bincount(codes, values * left, levels) / self._totals
            explained = means[codes]
            left -= np.multiply(explained, values, out=explained)
            self._means[:, others + place] = means

    @cached_property
    def _sparse_products(self) -> np.ndarray:
        entries = self._entries
        if self._layout.others_are_disjoint:  # As a second factor's are.
            squares = np.bincount(entries.indices, entries.data**2, entries.shape[1])
            return np.diag(squares.astype(float))
        return (entries.T @ entries).toarray()

    @cached_property
    def _products(self) -> np.ndarray:
        others, left = self._entries.shape[1], self._left
        explained = self._means[:, :others] * np.sqrt(self._totals)[:, None]
        mixed = np.column_stack([self._entries.T @ column for column in left.T])
        top = np.hstack([self._sparse_products - explained.T @ explained, mixed])
        return np.vstack([top, np.hstack([mixed.T, left.T @ left])[:-1]])

    def doubtful(self, norms: np.ndarray) -> np.ndarray:
        """The positions of columns that the others seem to explain. `norms` are z's."""
        own = norms[self.places]
        shares = self._products[:, :-1] / own / own[:, None]
        if shares.diagonal().max(initial=0) <= DOUBTFUL_SHARE:
            return np.sort(self.places)
        _, order, rank, _ = lapack.dpstrf(shares, DOUBTFUL_SHARE)
        return np.sort(self.places[order[rank:] - 1])

    def reduced(self) -> AbsorbedProblem:
        width, absorbed = len(self.places), self._layout.absorbed
        factor = self._factor() if width else np.empty((0, 1))
        inverted, norms = inverse(factor[:, :width]), np.sqrt(self._totals)
        general = np.empty((len(absorbed) + width, width))
        general[self.places], general[absorbed] = inverted, self._means[:, :width] @ -inverted
        effects = np.append(factor[:, width], self._means[:, width] * norms)
        return AbsorbedProblem(Root(general, absorbed, 1 / norms), effects)

    def _factor(self) -> np.ndarray:
        width, others = len(self.places), self._entries.shape[1]
        # The rounding in a sparse column's products is a share of all that it was before.
        before = np.append(self._sparse_products.diagonal(), self._products.diagonal()[others:])
        if np.all(self._products.diagonal() * MAX_CONDITION**2 > before):
            factor = cholesky(self._products, MAX_CONDITION * width**0.5, np.sqrt(before))
            if factor is not None:
                return factor
        return reflected_factor(self._block, len(self._left), width, responses=1)

    def _block(self, rows: slice) -> np.ndarray:
        means = self._means[self._layout.codes[rows], : self._entries.shape[1]]
        left = self._entries[rows].toarray() - means * self._values[rows, None]
        return np.hstack([left, self._left[rows]])
