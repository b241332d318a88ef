"""Fitting a model: condition it, reduce it to a square problem, and solve that."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rstyle.base.families import Family
from rstyle.solvers.glm.basis import Basis, find_basis, reduce_rows
from rstyle.solvers.glm.refinement import refined, repays_refining
from rstyle.solvers.glm.scoring import Ascent, Point, Problem, ascend, working
from rstyle.solvers.triangular import inverse, solve, triangular_factor

# Residuals this small beside the response are only rounding.
PERFECT_FIT = 1e-15


@dataclass(frozen=True)
class Control:
    tol: float
    epsilon: float = 1e-8
    maxit: int = 100


@dataclass(frozen=True, eq=False)
class Solution:
    """A fit in the columns of `basis`."""

    basis: Basis
    # Every row, and then only the rows with positive weights, at the positions `used`.
    whole: Problem
    problem: Problem
    used: np.ndarray | slice
    point: Point
    # Of the kept columns, for x's own origin.
    coefficients: np.ndarray
    # root @ root.T is the covariance of `point.beta`, for a dispersion of 1.
    root: np.ndarray
    # For a linear model, their squares are what each column in turn takes off the deviance.
    effects: np.ndarray
    iterations: int
    converged: bool
    separated: bool

    def unit_variances(self, z: np.ndarray) -> np.ndarray:
        """The variance of each row's linear predictor, for a dispersion of 1."""
        spread = z @ self.root
        return np.einsum("ij,ij->i", spread, spread)

    def leverages(self, weights: np.ndarray) -> np.ndarray:
        """Of every row, for the final working `weights`."""
        # These columns are nearly orthonormal, but `root` is from before the last step, and may be
        # from cross-products. A second pass lets a leverage of 1 be told from one just below.
        spread = self.whole.z @ self.root * np.sqrt(weights)[:, None]
        spread = spread @ inverse(triangular_factor(spread.__getitem__, *spread.shape))
        leverage = np.einsum("ij,ij->i", spread, spread)
        return np.where(leverage > 1 - 1e-12, 1.0, leverage)

    @property
    def is_perfect(self) -> bool:
        """Whether a linear model's residuals are only rounding."""
        problem = self.problem
        rounding = PERFECT_FIT**2 * (problem.weights @ problem.y**2)
        return problem.family.is_linear and bool(self.point.deviance <= rounding)


def fit_model(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    offset: np.ndarray | None,
    family: Family,
    intercept: bool,
    control: Control,
    start: np.ndarray | None = None,
) -> Solution:
    """`x` has no intercept column. `start` is a linear predictor, without the offset."""
    prior = np.ones(len(y)) if weights is None else weights.copy()
    offset = np.zeros(len(y)) if offset is None else offset.copy()
    used: np.ndarray | slice = slice(None) if prior.all() else np.flatnonzero(prior)
    if family.is_linear:
        target, first_weights = y - offset, weights
    else:
        target, first_weights = _first_regression(family, y, prior, offset, start)
    # Measured from one of its own values, a constant response has an exact mean.
    anchor = target[used][0]
    level = anchor + prior.dot(target - anchor) / prior.sum() if intercept else 0.0
    target -= level
    basis, z, reduced = find_basis(x, target, first_weights, intercept, control.tol)
    problem = whole = Problem(z, y.copy(), prior, offset, family)
    if not isinstance(used, slice):
        problem = Problem(z[used], y[used], prior[used], offset[used], family)
    beta = np.zeros(z.shape[1])
    beta[: int(intercept)] = level
    beta += solve(reduced.factor, reduced.effects)
    if family.is_linear:
        root, coefficients = inverse(reduced.factor), basis.uncentre(beta)
        if repays_refining(reduced.factor, root, len(y)):
            coefficients, deviance = refined(coefficients, x, y - offset, prior, basis, root)
            beta[int(intercept) :] = coefficients[int(intercept) :]
            point = replace(problem.at(beta), deviance=deviance)
        else:
            point = problem.at(beta)
        fit = Ascent(point, reduced, 2, True, False)
    else:
        first = _allowed(problem, beta, intercept)
        fit = _finished(problem, ascend(problem, first, control.maxit - 1, control.epsilon))
        root, coefficients = inverse(fit.reduced.factor), basis.uncentre(fit.point.beta)
    outcome = fit.reduced.effects, fit.steps, fit.converged, fit.separated
    return Solution(basis, whole, problem, used, fit.point, coefficients, root, *outcome)


def _finished(problem: Problem, ascent: Ascent) -> Ascent:
    """`ascent` with the first regression counted, and the tiny step that remains taken."""
    point, reduced = ascent.point, ascent.reduced
    if ascent.converged:
        last = problem.at(point.beta + solve(reduced.factor, reduced.effects))
        # At the edge of what the family allows, even rounding can cross it.
        point = last if math.isfinite(last.deviance) else point
    return Ascent(point, reduced, ascent.steps + 1, ascent.converged, ascent.separated)


def _first_regression(
    family: Family,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The response and weights whose regression gives the first coefficients."""
    mu = family.law.starting_means(y, weights) if start is None else family.linkinv(start + offset)
    eta = family.linkfun(mu)
    residuals, working_weights = working(family, y, weights, eta, mu)
    return eta - offset + residuals, working_weights


def _allowed(problem: Problem, beta: np.ndarray, intercept: bool) -> Point:
    """The point at `beta` or, if the family rules it out, one with every slope 0."""
    point = problem.at(beta)
    if math.isinf(point.deviance) and intercept:
        point = problem.at(_null_coefficients(problem))
    if not math.isfinite(point.deviance):
        raise ValueError(
            f"No coefficients were found that give possible means with {problem.family}. "
            "Pass start=, or use the family's default link."
        )
    return point


def _null_coefficients(problem: Problem) -> np.ndarray:
    family, offset = problem.family, problem.offset
    means = family.law.starting_means(problem.y, problem.weights)
    level = family.linkfun(np.average(means, weights=problem.weights))
    beta = np.zeros(problem.z.shape[1])
    beta[0] = level - (offset.max() if family.link == "log" else offset.min())
    return beta


def leading_deviance(solution: Solution, width: int) -> float:
    """The deviance of the model with only the first `width` of the kept columns."""
    full, intercept = solution.problem, solution.basis.intercept
    if width == full.z.shape[1]:
        return solution.point.deviance
    if full.family.is_linear:
        return solution.point.deviance + float(np.sum(solution.effects[width:] ** 2))
    if width == 1 and intercept and not full.offset.any():
        mean = full.weights.dot(full.y) / full.weights.sum()
        if mean in full.family.law.bounds and np.all(full.y == mean):
            return 0.0  # A perfect fit, at an edge that the link may not reach.
        level = full.family.linkfun(mean)
        return full.at(level, np.full(len(full.y), level)).deviance
    problem = replace(full, z=full.z[:, :width])
    if width == 0:
        return problem.at(np.zeros(0)).deviance
    target, weights = _first_regression(full.family, full.y, full.weights, full.offset)
    reduced = reduce_rows(problem.z, target, weights)
    first = _allowed(problem, solve(reduced.factor, reduced.effects), intercept)
    return ascend(problem, first, accuracy=1e-7).point.deviance
