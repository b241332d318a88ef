"""An lm or glm without some of its rows, found from the full fit's own columns and estimates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rstyle.design.blueprint import Blueprint
from rstyle.design.syntax import deparse
from rstyle.models.glm.fitting import glm, lm
from rstyle.solvers.glm.canonical import for_ascent
from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.glm.scoring import CONVERGED, Problem, ascend
from rstyle.solvers.glm.split import as_array
from rstyle.solvers.triangular import suited_blas

# Where the other rows hold less than this share of the information in some direction, a column
# may be lost with the rows, and only a fresh fit can tell.
LEAST_INFORMATION = 1e-4
# With a canonical link, the error that a step of this size leaves is about its square.
LAST_NEWTON_STEP = 1e-5
# A fold that needs more is fitted afresh, with the usual warnings.
MOST_STEPS = 12
# Whatever these learn from the rows, with an intercept their columns span the same space.
SAME_SPAN = ("poly", "scale", "factor")


@dataclass(frozen=True, eq=False)
class LeavingOut:
    solution: Solution
    # z @ whitener is orthonormal under the working weights.
    whitener: np.ndarray
    # The working weights' roots, and the working residuals times those.
    roots: np.ndarray
    residuals: np.ndarray

    @classmethod
    def of(cls, fit: Any) -> Self | None:
        """None unless this gives what fitting afresh would."""
        if fit.call.function not in (lm, glm) or not _has_fixed_columns(fit.blueprint):
            return None
        solution = fit.solution
        if solution.separated or not solution.converged or fit.nobs < len(fit.y) or not fit.rank:
            return None
        if not isinstance(solution.whole.z, np.ndarray):  # A fresh fit is quicker than these steps.
            return None
        roots = np.sqrt(fit.weights)
        whitener = solution.whole.linearised(solution.point).root.general
        return cls(solution, whitener, roots, roots * fit.row_residuals("working"))

    def means(self, train: np.ndarray, test: np.ndarray) -> np.ndarray | None:
        """Every row's mean by the fit to `train`, or None if that needs a fresh fit."""
        whole = self.solution.whole
        lost = whole.z[test] @ self.whitener * self.roots[test, None]
        kept = np.eye(lost.shape[1]) - lost.T @ lost
        if np.linalg.eigvalsh(kept)[0] < LEAST_INFORMATION:
            return None
        # The first step of Fisher's scoring needs only the rows that are left out.
        step = self.whitener @ np.linalg.solve(kept, self.residuals[test] @ lost)
        z = as_array(whole.z).T.take(train, axis=1).T  # It stays column by column.
        y, weights, offset = whole.y[train], whole.weights[train], whole.offset[train]
        problem = for_ascent(Problem(z, y, weights, offset, whole.family))
        start = problem.at(self.solution.point.beta - step)
        if not np.isfinite(start.deviance):
            return None
        accuracy = LAST_NEWTON_STEP if whole.family.is_canonical else CONVERGED
        with suited_blas(len(step)):
            ascent = ascend(problem, start, MOST_STEPS, accuracy=accuracy)
        if not ascent.converged:
            return None
        beta = ascent.point.beta + ascent.reduced.solve(ascent.reduced.effects)
        return whole.family.linkinv(whole.z @ beta + whole.offset)

    def squared_errors(self) -> tuple[np.ndarray, np.ndarray] | None:
        """With each row left out: its own squared error, and the mean of every row's.

        This closed form is for a linear model. It is None if some row needs a fresh fit.
        """
        whole = self.solution.whole
        z = whole.z @ self.whitener
        rest = 1 - whole.weights * np.einsum("ij,ij->i", z, z)
        if not whole.family.is_linear or rest.min() < LEAST_INFORMATION:
            return None
        errors = whole.y - self.solution.point.mu
        # Without row i, the errors become errors + z @ moves[i].
        moves = z * (whole.weights * errors / rest)[:, None]
        growth = np.einsum("ij,ij->i", moves, 2 * errors @ z + moves @ (z.T @ z))
        return (errors / rest) ** 2, (errors @ errors + growth) / len(errors)


def _has_fixed_columns(blueprint: Blueprint) -> bool:
    """Whether coding fewer rows would give the same model. A spline's knots, for one, move."""
    harmless = set()
    if blueprint.intercept:
        terms = blueprint.terms or []
        joined = {deparse(part.variable.node) for term in terms if len(term) > 1 for part in term}
        nodes = [variable.node for variable in blueprint.variables.values()]
        inner = {deparse(each) for node in nodes for part in node.operands for each in part.walk()}
        inner |= {deparse(each) for node in blueprint.offsets for each in node.walk()}
        harmless = {deparse(node) for node in nodes if node.text in SAME_SPAN} - joined - inner
    return not any(
        memory.not_row_wise
        or any(kind == "state" and text not in allowed for kind, text in memory.recorded)
        for memory, allowed in [(blueprint.memory, harmless), (blueprint.response_memory, set())]
    )
