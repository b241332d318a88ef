"""Finding the unpenalised columns that add nothing to those before them."""

import numpy as np
from scipy import sparse

from rstyle.base.named_matrix import Matrix, as_dense

# The cross-products of more columns would take longer to factor than the path does to fit.
MOST_COMPARED = 4000


def without_aliases(
    x: Matrix, weights: np.ndarray, factors: np.ndarray, free: np.ndarray, intercept: bool = True
) -> np.ndarray:
    """The penalty `factors`, with ∞ for each `free` column that earlier free ones already span.

    The fitted values are the same, and the count of nonzero free coefficients is then their rank.
    """
    (columns,) = free.nonzero()
    if not 1 < len(columns) <= MOST_COMPARED:
        return factors
    design, _ = conditioned(x[:, columns], weights, intercept)
    gram = cross_products(design, weights / weights.sum(), design)
    additions = len(weights) if sparse.issparse(x) else len(weights) ** 0.5
    ridge = np.diag(4 * np.finfo(float).eps * (additions + len(gram)) * gram.diagonal() + 1e-300)
    # What is left of a dependent column is the ridge alone, and so grows with it.
    once, twice = (np.linalg.cholesky(gram + k * ridge).diagonal() ** 2 for k in (1, 2))
    factors = factors.copy()
    factors[columns[(twice > 1.5 * once)[int(intercept) :]]] = np.inf
    return factors


def conditioned(x: Matrix, weights: np.ndarray, intercept: bool) -> tuple[Matrix, np.ndarray]:
    """A copy of x whose cross-products keep their digits, and what each column was divided by.

    An `intercept` comes first, and lets the mostly filled columns be centred.
    """
    is_dense, ones = isinstance(x, np.ndarray), np.ones((len(weights), 1))
    if intercept:
        means = (weights / weights.sum()) @ x
        if is_dense:
            x = np.hstack([ones, x - means])
        else:
            means[(x != 0).sum(axis=0) < len(weights) / 2] = 0
            ones = sparse.csc_array(ones)
            x = sparse.hstack([ones, x - ones @ sparse.csc_array(means[None])], format="csc")
    sizes = abs(x).max(axis=0) if is_dense else abs(x).max(axis=0).toarray().ravel()
    sizes[sizes == 0] = 1
    return x / sizes if is_dense else x @ sparse.diags_array(1 / sizes, format="csc"), sizes


def cross_products(left: Matrix, weights: np.ndarray, right: Matrix) -> np.ndarray:
    return as_dense((left * weights[:, None]).T @ right)
