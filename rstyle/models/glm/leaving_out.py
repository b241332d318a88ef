"""An lm or glm without some of its rows, found from the full fit's own columns and estimates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rstyle.design.blueprint import Blueprint
from rstyle.design.syntax import deparse
from rstyle.models.glm.fitting import glm, lm
from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.glm.scoring import Problem, ascend

# Where the other rows hold less than this share of the information in some direction, a column
# may be lost with the rows, and only a fresh fit can tell.
LEAST_INFORMATION = 1e-4
# Whatever these learn from the rows, with an intercept their columns span the same space.
SAME_SPAN = ("poly", "scale", "factor")


@dataclass(frozen=True, eq=False)
class LeavingOut:
    solution: Solution
    # The columns, made orthonormal under the working weights, and those weights' roots.
    whitened: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, fit: Any) -> Self | None:
        """None unless this gives what fitting afresh would."""
        if fit.call.function not in (lm, glm) or not _has_fixed_columns(fit.blueprint):
            return None
        solution = fit.solution
        if solution.separated or not solution.converged or fit.nobs < len(fit.y) or not fit.rank:
            return None
        roots = np.sqrt(fit.weights)
        factor = np.linalg.qr(solution.whole.z * roots[:, None], mode="r")
        return cls(solution, np.linalg.solve(np.transpose(factor), solution.whole.z.T).T, roots)

    def means(self, train: np.ndarray, test: np.ndarray) -> np.ndarray | None:
        """Every row's mean by the fit to `train`, or None if that needs a fresh fit."""
        whole, start = self.solution.whole, self.solution.point
        lost = self.whitened[test] * self.roots[test, None]
        if 1 - np.linalg.norm(lost, 2) ** 2 < LEAST_INFORMATION:
            return None
        parts = whole.z, whole.y, whole.weights, whole.offset
        z, y, weights, offset = (part[train] for part in parts)
        problem = Problem(z, y, weights, offset, whole.family)
        ascent = ascend(problem, problem.at(start.beta, start.eta[train]))
        if not ascent.converged:
            return None
        return whole.family.linkinv(whole.z @ ascent.point.beta + whole.offset)

    def squared_errors(self) -> tuple[np.ndarray, np.ndarray] | None:
        """With each row left out: its own squared error, and the mean of every row's.

        This closed form is for a linear model. It is None if some row needs a fresh fit.
        """
        whole, z = self.solution.whole, self.whitened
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
