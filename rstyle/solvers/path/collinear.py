"""Unpenalised columns that add nothing to those before them.

The solver may share an effect among such columns at will, and converges faster for it. Afterwards
we give it all to the earlier ones, so that the nonzero free coefficients are as many as their rank.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.solvers.path.result import Path

# The cross-products of more columns would take longer to factor than the path does to fit.
MOST_COMPARED = 4000
# An aliased column is within this share of its length of a combination of the others.
MOST_LEFT = 1e-6


@dataclass(frozen=True, eq=False)
class Aliases:
    """x[:, aliased] = constants + x[:, basis] @ slopes."""

    aliased: np.ndarray
    basis: np.ndarray
    constants: np.ndarray
    slopes: np.ndarray

    def resolved(
        self, columns: np.ndarray, values: np.ndarray, intercepts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same fits with no aliased column. Axis 1 of `values` belongs to `columns`."""
        if not np.isin(self.aliased, columns).any():
            return columns, values, intercepts
        every = np.union1d(columns, np.append(self.basis, self.aliased))
        own, aliased, basis = map(every.searchsorted, (columns, self.aliased, self.basis))
        wide = np.zeros((len(values), len(every), *values.shape[2:]))
        wide[:, own] = values
        wide[:, basis] += np.einsum("ba,ta...->tb...", self.slopes, wide[:, aliased])
        intercepts = intercepts + np.einsum("a,ta...->t...", self.constants, wide[:, aliased])
        return np.delete(every, aliased), np.delete(wide, aliased, axis=1), intercepts

    def applied(self, path: Path) -> Path:
        columns, values, intercepts = self.resolved(path.columns, path.values, path.intercepts)
        df = np.atleast_3d(values).any(axis=2).sum(axis=1)
        return replace(path, columns=columns, values=values, intercepts=intercepts, df=df)


def find_aliases(
    x: Matrix,
    weights: np.ndarray,
    free: np.ndarray,
    rows: np.ndarray | None = None,
    intercept: bool = True,
) -> Aliases | None:
    """Among the `free` columns, on the `rows` to which `weights` belong."""
    (columns,) = free.nonzero()
    if not 1 < len(columns) <= MOST_COMPARED:
        return None
    shares, first = weights / weights.sum(), int(intercept)
    design, centres, sizes = conditioned(
        x if rows is None else x[rows], columns, weights, intercept
    )
    gram = cross_products(design, shares, design)
    rounding = 4 * np.finfo(float).eps * (len(weights) + len(gram))
    ridge = np.diag(rounding * gram.diagonal() + 1e-300)
    # What is left of a dependent column is the ridge alone, and so grows with it.
    once, twice = (np.linalg.cholesky(gram + k * ridge).diagonal() ** 2 for k in (1, 2))
    (aliased,), (basis,) = np.nonzero(twice > 1.5 * once), np.nonzero(twice <= 1.5 * once)
    if not len(aliased):
        return None
    combinations = np.zeros((len(aliased), len(gram)))
    combinations[:, basis] = np.linalg.solve(gram[basis][:, basis], gram[basis][:, aliased]).T
    combinations[np.arange(len(aliased)), aliased] = -1
    left = np.array([shares @ (design @ each) ** 2 for each in combinations])
    is_exact = left <= MOST_LEFT**2 * gram.diagonal()[aliased]
    aliased = aliased[is_exact]
    combinations = combinations[is_exact] * (sizes[aliased, None] / sizes)
    constants = combinations[:, 0] * first - combinations[:, first:] @ centres
    basis = basis[first:]
    return Aliases(
        columns[aliased - first], columns[basis - first], constants, combinations[:, basis].T
    )


def conditioned(
    x: Matrix, columns: np.ndarray, weights: np.ndarray, intercept: bool
) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """Some columns, scaled so that their cross-products keep their digits; centres; and divisors.

    An `intercept` comes first, and lets the mostly filled columns be centred.
    """
    x, ones = x[:, columns], np.ones((len(weights), int(intercept)))
    centres = (weights / weights.sum()) @ x * intercept
    if isinstance(x, np.ndarray):
        x -= centres
        x = np.hstack([ones, x])
        sizes = np.maximum(x.max(axis=0), -x.min(axis=0))
        x /= (sizes := np.where(sizes > 0, sizes, 1))
        return x, centres, sizes
    centres[(x != 0).sum(axis=0) < len(weights) / 2] = 0
    x = x - sparse.csc_array(np.ones((len(weights), 1))) @ sparse.csc_array(centres[None])
    x = sparse.hstack([sparse.csc_array(ones), x], format="csc")
    sizes = abs(x).max(axis=0).toarray().ravel()
    sizes[sizes == 0] = 1
    return x @ sparse.diags_array(1 / sizes, format="csc"), centres, sizes


def cross_products(left: Matrix, weights: np.ndarray, right: Matrix) -> np.ndarray:
    return as_dense((left * weights[:, None]).T @ right)
