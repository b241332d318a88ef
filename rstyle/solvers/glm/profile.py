"""The ends of profile-likelihood intervals."""

import numpy as np

from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.glm.scoring import ascend, link_unit

MAX_TRIALS = 150
# In units of the link: the longest first stride, and the distance that counts as no end.
FIRST_STRIDE = 4.0
ENDLESS = 200.0
# A start whose deviance has risen this many times too far is not worth refitting.
WILD = 25


@np.errstate(invalid="ignore", over="ignore")  # The caller reports a failed search, once.
def profile_end(solution: Solution, contrast: np.ndarray, rise: float) -> float:
    """How far `contrast` @ β can grow before the least deviance has risen by `rise`.

    Newton's method on the root of the rise, which is nearly linear, within a bracket. The result is
    infinite if the data set no limit, and NaN if the search fails.
    """
    problem, best = solution.problem, solution.point
    spread = solution.root.whiten(contrast)
    error = float(np.linalg.norm(spread))
    goal = np.sqrt(rise)
    if problem.family.is_linear or goal == 0:
        return goal * error
    # `direction` adds 1 to the contrast at the least cost in deviance.
    direction = solution.root.times(spread) / error**2
    unit = link_unit(problem.family, best.eta) / np.abs(problem.z @ direction).max()
    endless = max(ENDLESS * unit, 3 * abs(contrast @ best.beta))
    origin, origin_at = best, 0.0
    inside, outside = 0.0, np.inf
    distance = min(goal * error, FIRST_STRIDE * unit)
    for _ in range(MAX_TRIALS):
        point = problem.at(origin.beta + (distance - origin_at) * direction)
        if point.deviance > best.deviance + WILD * max(rise, 1):
            distance = (origin_at + distance) / 2
            continue
        ascent = ascend(problem, point, accuracy=1e-4, held=contrast)
        height = np.sqrt(max(ascent.point.deviance - best.deviance, 0))
        normal = ascent.reduced.solve(contrast, transposed=True)
        slope = -(normal @ ascent.reduced.effects) / (normal @ normal)
        correction = (goal - height) * height / slope if slope > 0 and height > 0 else np.inf
        if abs(goal - height) < 1e-3 * goal and np.isfinite(correction):
            return distance + correction if ascent.converged or ascent.separated else np.nan
        if height < goal:
            inside = distance
            if solution.separated and height < goal / 20 and inside > endless:
                return np.inf
        else:
            outside = distance
        if height < 2 * goal:  # Near enough to start the next refit from.
            origin, origin_at = ascent.point, distance
            direction = ascent.reduced.solve(normal) / (normal @ normal)
        distance = min(distance + correction, 2 * inside + FIRST_STRIDE * unit)
        if not inside < distance < outside:
            distance = (inside + outside) / 2
    return np.nan
