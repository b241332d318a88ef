"""Steps along the edge of what a family allows, such as a probability of 1 under the log link."""

import numpy as np

from rstyle.solvers.glm.basis import AnyReduced
from rstyle.solvers.glm.split import Columns, as_array
from rstyle.solvers.triangular import column_norms

# A step leaves each row this share of its distance from the edge, and at least the margin.
KEPT_SHARE = 0.01
MARGIN = 1e-11


def inward_correction(
    z: Columns,
    reduced: AnyReduced,
    eta: np.ndarray,
    change: np.ndarray,
    bounds: tuple[float, float],
    unit: float,
) -> np.ndarray:
    """The least addition to a step, measured by `reduced`, that keeps eta + change in `bounds`.

    Halving the whole step would jam at the first row to reach the edge. This is Lawson and
    Hanson's least-distance problem, which non-negative least squares solves.
    """
    from scipy.optimize import nnls

    edge, inward = (bounds[0], 1) if np.isfinite(bounds[0]) else (bounds[1], -1)
    gaps = inward * (eta - edge)
    shortfalls = np.maximum(KEPT_SHARE * gaps, MARGIN * unit) - gaps - inward * change
    normals = inward * reduced.solve(as_array(z).T, transposed=True)
    lengths = column_norms(normals)
    system = np.vstack([normals, shortfalls])[:, lengths > 0] / lengths[lengths > 0]
    goal = np.append(np.zeros(z.shape[1]), 1)
    try:
        left = system @ nnls(system, goal)[0] - goal
    except RuntimeError:  # It ran out of iterations. The step will be halved instead.
        return np.zeros(z.shape[1])
    return reduced.solve(left[:-1] / -left[-1]) if left[-1] < 0 else np.zeros(z.shape[1])
