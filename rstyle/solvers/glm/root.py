"""A square root of a fit's covariance, and the variances that come from it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import require_memory
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.glm.split import DENSE_SHARE, Columns, SplitColumns
from rstyle.solvers.triangular import (
    column_norms,
    for_blocks,
    inverse,
    suited_blas,
    triangular_factor,
)

CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Root:
    """The square matrix whose product with its transpose is (zᵀWz)⁻¹.

    z times it gives the whitened columns, which are orthonormal under the weights. Its first
    columns are `general`. Each of the rest has one entry, of `scales`, in the row of an `absorbed`
    column of z. Dense columns have none of those.
    """

    general: np.ndarray
    absorbed: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    scales: np.ndarray = field(default_factory=lambda: np.empty(0))

    def times(self, values: np.ndarray) -> np.ndarray:
        """Coefficients of the whitened columns (along the first axis), as z's."""
        width = self.general.shape[1]
        product = self.general @ values[:width]
        product[self.absorbed] += (values[width:].T * self.scales).T
        return product

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """The transpose times `values`."""
        own = (values[self.absorbed].T * self.scales).T
        return np.concatenate([self.general.T @ values, own])

    def errors(self) -> np.ndarray:
        """The norm of each row."""
        norms = column_norms(self.general.T)
        norms[self.absorbed] = np.hypot(norms[self.absorbed], self.scales)
        return norms

    def covariance(self) -> np.ndarray:
        self._require_square()
        with suited_blas(self.general.shape[1]):
            product = self.general @ self.general.T
        product[self.absorbed, self.absorbed] += self.scales**2
        return product

    def of_columns(self, chosen: np.ndarray) -> "Root":
        """The rows for these columns of z, which are in order. It serves for `variances`."""
        is_chosen = np.isin(self.absorbed, chosen)
        absorbed = chosen.searchsorted(self.absorbed[is_chosen])
        return Root(self.general[chosen], absorbed, self.scales[is_chosen])

    def variances(self, z: Columns, origin: np.ndarray | None = None) -> np.ndarray:
        """The squared norm of each whitened row of z, less `origin`."""
        shift = None if origin is None else origin @ self.general

        def squares(rows: slice) -> np.ndarray:
            spread = z[rows] @ self.general
            if shift is not None:
                spread -= shift
            return np.einsum("ij,ij->i", spread, spread)

        total = np.concatenate([[], *for_blocks(squares, len(z), self.general.shape[1])])
        if isinstance(z, SplitColumns):
            own = self._absorbed_part(z)
            total += own.power(2).sum(axis=1)
            if origin is not None:
                moved = origin[self.absorbed] * self.scales
                total = np.maximum(total - 2 * (own @ moved) + moved @ moved, 0)
        return total

    def sharpened(self, z: Columns, weights: np.ndarray) -> "Root":
        """After a second pass, which whitens what rounding or a change of weights left."""
        roots = np.sqrt(weights)

        def block(rows: slice) -> np.ndarray:
            return z[rows] @ self.general * roots[rows, None]

        factor = triangular_factor(block, len(z), self.general.shape[1])
        return replace(self, general=self.general @ inverse(factor))

    def whitened(self, z: Columns, every_column: bool = True) -> np.ndarray:
        """A few rows. Unless `every_column`, absorbed ones that are 0 in them are left out."""
        if isinstance(z, np.ndarray):
            return z @ self.general
        own = self._absorbed_part(z)
        own = own if every_column else own[:, np.unique(own.indices)]
        return np.hstack([z @ self.general, as_dense(own)])

    def sandwich(self, sums: Columns, outer: "Root") -> np.ndarray:
        """outer MᵀM outerᵀ, where M is the rows `sums`, whitened."""
        self._require_square()
        width = self.general.shape[1]
        own: Any = self._absorbed_part(sums) if isinstance(sums, SplitColumns) else None
        products, mixed = np.zeros((width, width)), np.zeros((len(self.absorbed), width))
        size = CELLS_AT_ONCE // max(width, 1) + 1
        for start in range(0, len(sums), size):
            check_interrupt()
            spread = sums[start : start + size] @ self.general
            products += spread.T @ spread
            if own is not None:
                mixed += own[start : start + size].T @ spread
        whole = outer.times(np.vstack([products / 2, mixed])) @ outer.general.T
        whole += whole.T
        if own is None:
            return whole
        own = own @ sparse.diags_array(self.scales)
        if own.nnz > DENSE_SHARE * own.shape[0] * own.shape[1]:
            own = as_dense(own)
            whole[np.ix_(self.absorbed, self.absorbed)] += own.T @ own
        else:
            pairs = (own.T @ own).tocoo()
            whole[self.absorbed[pairs.row], self.absorbed[pairs.col]] += pairs.data
        return whole

    def _absorbed_part(self, z: SplitColumns) -> sparse.csr_array:
        own = z.sparse[:, self.absorbed]
        own.data *= self.scales[own.indices]
        return own

    def _require_square(self) -> None:
        count = len(self.general)
        require_memory(
            24 * count**2,
            f"A {count:,} × {count:,} covariance",
            "summary() and confint() give the standard errors without it.",
        )
