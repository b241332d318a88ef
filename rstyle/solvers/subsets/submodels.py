"""Generalised linear models on subsets of the columns. The searches' only use of glm's solver."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from rstyle.base.families import Family
from rstyle.base.matrices.storage import Matrix
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.glm.basis import centred
from rstyle.solvers.glm.fitting import Solution, fit_model
from rstyle.solvers.glm.scoring import Control, Point, Problem, working
from rstyle.solvers.subsets.triangle import Deletions, Triangle

# Scoring stops when a step promises less than this share of the deviance. The promise is then
# taken off, which leaves a far smaller error.
EXACT, FOR_RANKING = 1e-13, 1e-7
MAX_STEPS, MAX_HALVINGS = 30, 4
# From this many columns, a linear model's deletions share one decomposition.
SHARED_FROM = 30


@dataclass(frozen=True, eq=False)
class Submodel:
    # The columns that are not aliased, and with the intercept, their number.
    kept: np.ndarray
    rank: int
    deviance: float
    # For the intercept, if there is one, and every centred column. A linear model needs none.
    beta: np.ndarray


class Submodels:
    """The response, weights, offset and family of one fit, with columns to choose from."""

    def __init__(self, solution: Solution, x: np.ndarray, tol: float) -> None:
        """`x` has no intercept, and all of the fit's rows."""
        self._problem, self._x = solution.problem, x[solution.used]
        self._intercept, self._tol = solution.basis.intercept, tol
        problem = self._problem
        target = problem.y - problem.offset
        self._triangle = Triangle.of(self._x, target, problem.weights, self._intercept, tol)

    @property
    def family(self) -> Family:
        return self._problem.family

    @cached_property
    def _z(self) -> Any:
        return centred(self._x, self._triangle.centre[:-1], self._intercept)

    def fit(
        self, columns: np.ndarray, start: np.ndarray | None = None, accuracy: float = EXACT
    ) -> Submodel:
        """`start` is like a result's `beta`."""
        check_interrupt()
        kept = self._triangle.independent(columns)
        places, beta = self._places(kept), np.zeros(self._x.shape[1] + self._intercept)
        if self.family.is_linear:
            return Submodel(kept, len(places), self._triangle.rss(kept), beta)
        problem = replace(self._problem, z=self._z[:, places])
        found = None if start is None else _scored(problem, start[places], accuracy)
        beta[places], deviance = found or self._from_scratch(kept)
        return Submodel(kept, len(places), deviance, beta)

    def neighbours(self, model: Submodel) -> Callable[..., Submodel]:
        """`fit`, for models that have a few columns more or fewer than this one."""
        if not self.family.is_linear or len(model.kept) < SHARED_FROM:
            return self.fit
        deletions = Deletions(self._triangle, model.kept)

        def fit(columns: np.ndarray, *settings: Any) -> Submodel:
            if not deletions.covers(columns):
                return self.fit(columns, *settings)
            rank = len(columns) + self._intercept
            return Submodel(columns, rank, deletions.rss(columns), model.beta)

        return fit

    def log_likelihood(self, model: Submodel) -> float:
        """Up to a constant."""
        problem = self._problem
        if self.family.is_linear:
            return -len(problem.y) / 2 * math.log(model.deviance) if model.deviance else math.inf
        return self.family.log_likelihood(problem.y, self._at(model).mu, problem.weights, None)

    def dispersion(self, model: Submodel) -> float:
        if not self.family.has_dispersion:
            return 1.0
        pearson = model.deviance
        if not self.family.is_linear:
            residuals, weights = self._working(model)
            pearson = float(weights @ residuals**2)
        left = len(self._problem.y) - model.rank
        return pearson / left if left else math.nan

    def score_statistic(self, small: Submodel, large: Submodel) -> float:
        """Rao's, for a dispersion of 1."""
        if self.family.is_linear:
            return small.deviance - large.deviance
        return self._explained(large.kept, *self._working(small))

    def _explained(self, kept: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        """The sum of squares of y's fitted values."""
        triangle = Triangle.of(self._z[:, self._places(kept)], y, weights, False, self._tol)
        return float(np.sum(triangle.factor[:-1, -1] ** 2))

    def _places(self, kept: np.ndarray) -> np.ndarray:
        return np.append(0, kept + 1) if self._intercept else kept

    def _at(self, model: Submodel) -> Point:
        return replace(self._problem, z=self._z).at(model.beta)

    def _working(self, model: Submodel) -> tuple[np.ndarray, np.ndarray]:
        return _working_at(self._problem, self._at(model))

    def _solved(self, x: Matrix) -> Solution:
        problem = self._problem
        given = problem.y, problem.weights, problem.offset, problem.family, self._intercept
        return fit_model(x, *given, Control(self._tol))

    def _from_scratch(self, kept: np.ndarray) -> tuple[np.ndarray, float]:
        solution = self._solved(self._z[:, kept + self._intercept])
        beta = np.zeros(len(kept) + self._intercept)
        beta[solution.basis.kept] = solution.coefficients
        return beta, solution.point.deviance


def _working_at(problem: Problem, point: Point) -> tuple[np.ndarray, np.ndarray]:
    return working(problem.family, problem.y, problem.weights, point.eta, point.mu)


def _scored(problem: Problem, beta: np.ndarray, accuracy: float) -> tuple[np.ndarray, float] | None:
    """The coefficients and deviance from a near start, or None where the full solver is needed.

    Only the deviance must be exact, so plain cross-products will do, and they are much quicker.
    """
    z, point = np.asarray(problem.z), problem.at(beta)
    if not len(beta) or not math.isfinite(point.deviance):
        return None
    # With another link, Fisher's steps gain less than they promise.
    accuracy = accuracy if problem.family.is_canonical else accuracy * 1e-2
    for _ in range(MAX_STEPS):
        residuals, weights = _working_at(problem, point)
        weighted = z * weights[:, None]
        gradient = residuals @ weighted
        _, step, failed = lapack.dposv(weighted.T @ z, gradient)
        promise = float(step @ gradient)
        if failed or not math.isfinite(promise):
            return None
        if promise <= accuracy * point.deviance:
            return point.beta + step, point.deviance - promise
        for _ in range(MAX_HALVINGS):
            moved = problem.at(point.beta + step)
            if moved.deviance <= point.deviance:
                break
            step = step / 2
        else:
            return None
        point = moved
    return None
