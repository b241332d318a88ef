"""One compiled pass over the rows of a linear, logistic or Poisson regression."""

from pathlib import Path

import numpy as np

from rstyle.jit.kernels import REORDER_SUMS
from rstyle.jit.linking import LinkedKernels
from rstyle.jit.losses import scalar_loss

_kernels = LinkedKernels(Path(__file__).parent, fastmath=REORDER_SUMS)
entry, inner = _kernels.entry, _kernels.inner

# This many rows of every column stay in the processor's nearest caches.
ROWS_AT_ONCE = 512
# The logit's limit. Further out, the floor under the loss's curvature would also start to count.
FARTHEST_LINK = 36.0


@inner
def tally(
    family: int,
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
    width, loss = len(columns), 0.0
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


# The same, for Python to call.
tally_rows = entry(tally)
