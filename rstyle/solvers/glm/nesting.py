"""Whether one model is a special case of another."""

import numpy as np

from rstyle.solvers.glm.basis import reduce_rows
from rstyle.solvers.triangular import column_norms, solve


def is_nested(inner: np.ndarray, outer: np.ndarray, moved: np.ndarray) -> bool:
    """Whether the columns `outer` can match an arbitrary linear predictor of the columns `inner`.

    `moved` is the inner model's offset less the outer's.
    """
    arbitrary = inner @ (np.cos(np.arange(inner.shape[1])) / column_norms(inner))
    target = arbitrary + moved / (column_norms(moved) or 1)
    reduced = reduce_rows(outer, target, None)
    left = target - outer @ solve(reduced.factor, reduced.effects)
    return bool(np.linalg.norm(left) <= 1e-5 * np.linalg.norm(target))
