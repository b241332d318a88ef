"""One compiled pass over the rows of a logistic or Poisson regression.

numba's cache misses edits to `scalar_loss`: after one, delete this folder's `__pycache__`.
"""

import numpy as np

from rstyle.jit.kernels import REORDER_SUMS, kernel
from rstyle.solvers.path.compiled.families import scalar_loss
from rstyle.solvers.path.compiled.records import BINOMIAL, POISSON

# This many rows of every column stay in the processor's nearest caches.
ROWS_AT_ONCE = 512


@kernel(allocates=False, fastmath=REORDER_SUMS)
def tally_rows(
    is_logit: bool,
    columns: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    eta: np.ndarray,
    start: int,
    stop: int,
    spare: np.ndarray,
    products: np.ndarray,
) -> float:
    """The loss in the rows from `start` to `stop`. `spare` is 3 × ROWS_AT_ONCE.

    It adds zᵀWz to the upper triangle of `products`, and the score to their last column.
    """
    family, width, loss = BINOMIAL if is_logit else POISSON, len(columns), 0.0
    for low in range(start, stop, ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, stop - low)
        curvature, residual, weighted = spare[0][:count], spare[1][:count], spare[2][:count]
        link = eta[low:]
        for i in range(count):
            curvature[i] = link[i]
        loss += scalar_loss(family, y[low:], weights[low:], curvature, residual)
        for j in range(width):
            column, score = columns[j][low:], 0.0
            for i in range(count):
                weighted[i] = curvature[i] * column[i]
                score -= residual[i] * column[i]
            products[j, width] += score
            for k in range(j, width):
                other, total = columns[k][low:], 0.0
                for i in range(count):
                    total += weighted[i] * other[i]
                products[j, k] += total
    return loss
