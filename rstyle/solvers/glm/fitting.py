"""Fitting a model: condition it, reduce it to a square problem, and solve that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rstyle.base.families import Family
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.base.memory import require_memory
from rstyle.solvers.glm.basis import AnyReduced, Basis, find_basis, reduce_rows
from rstyle.solvers.glm.canonical import for_ascent, plain_fit
from rstyle.solvers.glm.refinement import refined, repays_refining
from rstyle.solvers.glm.root import Root
from rstyle.solvers.glm.scoring import Ascent, Control, Point, Problem, ascend, working
from rstyle.solvers.glm.split import Columns, SplitColumns, should_split
from rstyle.solvers.glm.split_basis import SplitBasis, find_split_basis
from rstyle.solvers.triangular import for_blocks, is_small, suited_blas

# Residuals this small beside the response are only rounding.
PERFECT_FIT = 1e-15
# How many square matrices the reduced problem and its decomposition hold at once.
SQUARE_COPIES = 8


@dataclass(frozen=True, eq=False)
class Solution:
    """A fit in the columns of `basis`."""

    basis: Basis | SplitBasis
    # Every row, and then only the rows with positive weights, at the positions `used`.
    whole: Problem
    problem: Problem
    used: np.ndarray | slice
    point: Point
    # Of the kept columns, for x's own origin.
    coefficients: np.ndarray
    # Of the covariance of `point.beta`, for a dispersion of 1.
    root: Root
    # For a linear model in dense columns, their squares are what each column in turn takes off the
    # deviance.
    effects: np.ndarray
    iterations: int
    converged: bool
    separated: bool

    @property
    def width(self) -> int:
        """Of the dense problem that is left once any factor is absorbed."""
        return self.root.general.shape[1]

    @property
    def own_root(self) -> Root:
        """`root`, for x's own origin."""
        with suited_blas(self.width):
            return replace(self.root, general=self.basis.uncentre(self.root.general))

    def unit_covariance(self) -> np.ndarray:
        """Of `coefficients`, for a dispersion of 1."""
        return self.own_root.covariance()

    def links(self, x: Matrix, with_variances: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """New rows' linear predictors, their unit variances (or 0), and which are undetermined."""
        count = x.shape[0]
        values, variances, doubtful = np.empty(count), np.zeros(count), np.empty(count, dtype=bool)

        def fill(rows: slice, part: Matrix) -> None:
            z, doubtful[rows] = self.basis.columns(part)
            values[rows] = z @ self.point.beta
            if with_variances:
                variances[rows] = self.root.variances(z)

        if isinstance(self.basis, SplitBasis):
            with suited_blas(self.width):
                fill(slice(None), x)
        else:
            by_row = x if isinstance(x, np.ndarray) else x.tocsr()
            for_blocks(lambda rows: fill(rows, by_row[rows]), *x.shape)
        return values, variances, doubtful

    def leverages(self, weights: np.ndarray) -> np.ndarray:
        """Of every row, for the final working `weights`."""
        z, root = self.whole.z, self.root
        leverage = weights * root.variances(z)
        # One pass has about ten digits, which is too few once 1 − leverage cancels.
        if self.converged and leverage.max() < 0.9:
            return leverage
        # `root` is from before the last step, and may be from cross-products. A second pass lets a
        # leverage of 1 be told from one just below.
        if isinstance(z, SplitColumns):
            root = reduce_rows(z, np.zeros(len(z)), weights).root
            leverage = weights * root.sharpened(z, weights).variances(z)
        else:
            spread = root.whitened(z) * np.sqrt(weights)[:, None]
            leverage = Root(np.eye(z.shape[1])).sharpened(spread, np.ones(len(z))).variances(spread)
        return np.where(leverage > 1 - 1e-12, 1.0, leverage)

    def sequential_squares(self, widths: Sequence[int]) -> np.ndarray:
        """What a linear model's columns from each width to the next take off its deviance."""
        problem = self.problem
        if isinstance(problem.z, np.ndarray):
            return np.array([np.sum(self.effects[a:b] ** 2) for a, b in pairwise(widths)])
        fits = pairwise(map(self._leading_fit, widths))
        with suited_blas(self.width):
            return np.array([problem.weights @ (after - before) ** 2 for before, after in fits])

    def explained(self, width: int) -> float:
        """What a linear model's columns after the first `width` take off its deviance."""
        return float(self.sequential_squares([width, len(self.coefficients)])[0])

    def _leading_fit(self, width: int) -> np.ndarray:
        """The fitted values from the first `width` columns, less the offset."""
        problem, beta = self.problem, self.point.beta
        if width == len(beta):
            return problem.z @ beta
        z, level = problem.z[:, :width], beta[0] if width and self.basis.intercept else 0.0
        reduced = reduce_rows(z, problem.y - problem.offset - level, problem.weights)
        return z @ reduced.solve(reduced.effects) + level

    @property
    def is_perfect(self) -> bool:
        """Whether a linear model's residuals are only rounding."""
        problem = self.problem
        rounding = PERFECT_FIT**2 * (problem.weights @ problem.y**2)
        return problem.family.is_linear and bool(self.point.deviance <= rounding)


def fit_model(
    x: Matrix,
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
    if intercept and start is None and (plain := plain_fit(x, y, prior, offset, family, control)):
        whole, problem = _problems(plain.z, y, prior, offset, family, used)
        point = replace(plain.point, eta=plain.point.eta[used], mu=plain.point.mu[used])
        coefficients, root = plain.basis.uncentre(point.beta), plain.root
        outcome = plain.effects, plain.iterations, True, False
        return Solution(plain.basis, whole, problem, used, point, coefficients, root, *outcome)
    if family.is_linear:
        target, first_weights = y - offset, weights
    else:
        target, first_weights = _first_regression(family, y, prior, offset, start)
    # Measured from one of its own values, a constant response has an exact mean.
    anchor = target[used][0]
    level = anchor + prior.dot(target - anchor) / prior.sum() if intercept else 0.0
    target -= level
    found: tuple[Basis | SplitBasis, Columns, AnyReduced] | None = None
    if should_split(x):
        shares = prior if first_weights is None else first_weights
        found = find_split_basis(x, target, shares, intercept, control.tol)
    if found is None:
        x = _dense(x)
        found = find_basis(x, target, first_weights, intercept, control.tol)
    basis, z, reduced = found
    del target, first_weights  # The arrays that follow can have their memory.
    whole, problem = _problems(z, y, prior, offset, family, used)
    beta = np.zeros(z.shape[1])
    beta[: int(intercept)] = level
    beta += reduced.solve(reduced.effects)
    if family.is_linear:
        root, coefficients = reduced.root, basis.uncentre(beta)
        if repays_refining(reduced, root, len(y), intercept):
            coefficients, deviance = refined(coefficients, x, y - offset, prior, basis, root)
            beta[int(intercept) :] = coefficients[int(intercept) :]
            point = replace(problem.at(beta), deviance=deviance)
        else:
            point = problem.at(beta)
        fit = Ascent(point, reduced, 2, True, False)
    else:
        quick = for_ascent(problem)
        first = _allowed(quick, beta, intercept)
        limits, is_long = (control.maxit - 1, control.epsilon), not is_small(*z.shape)
        fit = _finished(problem, ascend(quick, first, *limits, may_show_bar=is_long))
        root, coefficients = fit.reduced.root, basis.uncentre(fit.point.beta)
    outcome = fit.reduced.effects, fit.steps, fit.converged, fit.separated
    return Solution(basis, whole, problem, used, fit.point, coefficients, root, *outcome)


def _problems(
    z: Columns,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    family: Family,
    used: np.ndarray | slice,
) -> tuple[Problem, Problem]:
    """Of every row, and of the rows that are `used`."""
    whole = Problem(z, y.copy(), weights, offset, family)
    if isinstance(used, slice):
        return whole, whole
    return whole, Problem(z[used], y[used], weights[used], offset[used], family)


def _dense(x: Matrix) -> np.ndarray:
    rows, width = x.shape
    require_memory(
        8 * width * (rows + SQUARE_COPIES * min(rows, width)),
        f"A fit to {rows:,} rows and {width:,} columns",
        "Leave a factor out if it is an ID, use fewer columns, or use gamlr or glmnet.",
    )
    return as_dense(x)


def _finished(problem: Problem, ascent: Ascent) -> Ascent:
    """`ascent` with the first regression counted, and the tiny step that remains taken."""
    before, reduced = ascent.point, ascent.reduced
    point = problem.at(before.beta + reduced.solve(reduced.effects)) if ascent.converged else None
    # At the edge of what the family allows, even rounding can cross it.
    if point is None or not math.isfinite(point.deviance):
        point = problem.at(before.beta, before.eta)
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
        return solution.point.deviance + solution.explained(width)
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
    first = _allowed(problem, reduced.solve(reduced.effects), intercept)
    return ascend(problem, first, accuracy=1e-7).point.deviance
