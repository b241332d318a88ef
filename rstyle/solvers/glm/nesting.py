"""Whether one model is a special case of another."""

import numpy as np

from rstyle.solvers.glm.basis import reduce_rows
from rstyle.solvers.glm.split import Columns, norms_of
from rstyle.solvers.triangular import column_norms


def is_nested(inner: Columns, outer: Columns, moved: np.ndarray) -> bool:
    """Whether the columns `outer` can match an arbitrary linear predictor of the columns `inner`.

    `moved` is the inner model's offset less the outer's.
    """
    arbitrary = inner @ (np.cos(np.arange(inner.shape[1])) / norms_of(inner))
    target = arbitrary + moved / (column_norms(moved) or 1)
    reduced = reduce_rows(outer, target, None)
    left = target - outer @ reduced.solve(reduced.effects)
    return bool(np.linalg.norm(left) <= 1e-5 * np.linalg.norm(target))
