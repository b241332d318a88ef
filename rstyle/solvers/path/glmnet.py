"""glmnet's convention: the elastic net, its scaling, its grid and its early stop."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rstyle.solvers.path.collinear import find_aliases
from rstyle.solvers.path.problem import Problem, geometric_grid, pose
from rstyle.solvers.path.result import Path
from rstyle.solvers.path.rotation import rotate, rotation_pays
from rstyle.solvers.path.solver import EarlyStop, Penalty, Solver
from rstyle.solvers.path.standardise import Matrix, Standardised, weighted_sum
from rstyle.solvers.path.waiting import interruptible

# Coefficients are centred this many at a time: a segment is too few, and a path too many to copy.
CENTRED_CELLS = 20_000
EARLY_STOPS = {
    "gaussian": EarlyStop(lag=1, least_gain=1e-5, relative=True, most_explained=0.999),
    "binomial": EarlyStop(lag=1, least_gain=1e-5, relative=False, most_explained=0.999),
    "poisson": EarlyStop(lag=4, least_gain=1e-4, relative=True, most_explained=0.999),
    "multinomial": EarlyStop(lag=1, least_gain=1e-5, relative=False, most_explained=0.999),
}


@dataclass(frozen=True)
class GlmnetSettings:
    """glmnet's arguments. An infinite `penalty_factor` excludes its column."""

    family: str = "gaussian"
    alpha: float = 1.0
    nlambda: int = 100
    lambda_min_ratio: float | None = None
    penalty_factor: np.ndarray | None = None
    lower_limits: np.ndarray | float = -np.inf
    upper_limits: np.ndarray | float = np.inf
    standardize: bool = True
    intercept: bool = True
    grouped: bool = False
    early_stop: bool = True
    thresh: float = 1e-7
    maxit: int = 100_000


def glmnet_path(
    x: Matrix,
    y: np.ndarray,
    settings: GlmnetSettings,
    *,
    weights: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    rows: np.ndarray | None = None,
    lambdas: np.ndarray | None = None,
) -> Path:
    """The elastic-net path on `rows` of the data, on its own grid or on decreasing `lambdas`."""
    classes = y.shape[1] if settings.family == "multinomial" else 1

    def fit() -> Path:
        family, relative = settings.family, lambdas is None
        screened = settings.alpha > 0 and not settings.grouped
        screened = screened and (settings.nlambda > 1 or not relative)
        problem = pose(
            x, y, family, weights, offset, rows, intercept=settings.intercept, screened=screened
        )
        grid = _grid(settings, len(problem.y), x.shape[1]) if lambdas is None else lambdas
        squares = weighted_sum(problem.weights, problem.y**2) if family == "gaussian" else 0.0
        penalty = glmnet_penalty(problem.data, problem.weights.sum(), squares, settings)
        unlimited = np.isinf(settings.lower_limits) & np.isinf(settings.upper_limits)
        free = (penalty.factors == 0) & unlimited & ~problem.data.constant
        tolerance = problem.tolerance(settings.thresh, penalty.grouped)
        solve = partial(_solve, settings, tolerance, relative)
        first, rotation = 0.0, None
        if relative and settings.alpha == 0 and family != "gaussian" and not penalty.factors.all():
            # R takes such a ridge's first λ from the fit without the unpenalised columns.
            held = replace(penalty, factors=np.where(penalty.factors, penalty.factors, np.inf))
            first = solve(problem, held, grid[:1]).lambdas[0]
        if rotation_pays(problem, penalty, len(grid), classes):
            first = first or (solve(problem, penalty, grid[:1]).lambdas[0] if relative else 1.0)
            rotation = rotate(problem, penalty, first * grid[-1])
        if rotation is None:
            path = solve(problem, penalty, grid, first)
        else:
            path = rotation.restore(solve(rotation.problem, rotation.penalty, grid, first))
        if aliases := find_aliases(x, problem.weights, free, rows, settings.intercept):
            path = aliases.applied(path)
        if settings.alpha == 0 and relative and len(path.df) > 1:
            # A ridge's first fit is the limit of great λ. Its coefficients are 0 only by rounding.
            path.df[0] = path.df[1]
        if family != "multinomial":
            return path
        if settings.alpha == 1 and not settings.grouped:
            _centre_on_medians(path, settings)
        return centre_classes(path, free)

    return interruptible(x, fit, classes, bar="glmnet")


def _solve(
    settings: GlmnetSettings,
    tolerance: float,
    relative: bool,
    problem: Problem,
    penalty: Penalty,
    grid: np.ndarray,
    first_lambda: float = 0.0,
) -> Path:
    # As in R, a limit of 0 turns the rule on gains off: such paths can stall and then go on.
    early_stop = EARLY_STOPS[problem.family] if settings.early_stop and relative else None
    if early_stop and not (np.all(settings.lower_limits) and np.all(settings.upper_limits)):
        early_stop = replace(early_stop, least_gain=-np.inf, relative=False)
    solver = Solver(
        problem.data,
        problem.family,
        problem.weights,
        problem.offset,
        penalty,
        segments=len(grid),
        tolerance=tolerance,
        maxit=settings.maxit,
        classes=problem.y.shape[1] if problem.family == "multinomial" else 1,
        intercept=settings.intercept,
        early_stop=early_stop,
        first_lambda=first_lambda,
    )
    return problem.fit(solver, grid, relative)


def centre_classes(path: Path, unpenalised: np.ndarray) -> Path:
    """Centre over the classes what no penalty pins down: intercepts and unpenalised columns."""
    loose = unpenalised[path.columns]
    path.values[:, loose] -= path.values[:, loose].mean(axis=2, keepdims=True)
    return replace(path, intercepts=path.intercepts - path.intercepts.mean(axis=1, keepdims=True))


def _centre_on_medians(path: Path, settings: GlmnetSettings) -> None:
    """A lasso costs the same for any shift between the two middle classes. R takes the midpoint."""
    lower, upper = (
        np.broadcast_to(limit, path.ncol)[path.columns]
        for limit in (settings.lower_limits, settings.upper_limits)
    )
    classes, step = path.values.shape[2], 1 + CENTRED_CELLS // max(path.values[0].size, 1)
    for first in range(0, len(path.values), step):
        values = path.values[first : first + step]
        ordered = np.sort(values, axis=2)
        median = (ordered[..., (classes - 1) // 2] + ordered[..., classes // 2]) / 2
        shift = np.clip(median, ordered[..., -1] - upper, ordered[..., 0] - lower)
        real = (median != 0) & (np.abs(shift) > 1e-9 * np.abs(median))  # not a limit's rounding
        values -= np.where(real, shift, 0.0)[..., None]


def _grid(settings: GlmnetSettings, n: int, p: int) -> np.ndarray:
    ratio = settings.lambda_min_ratio
    return geometric_grid(settings.nlambda, (0.01 if n < p else 1e-4) if ratio is None else ratio)


def glmnet_penalty(
    data: Standardised, total: float, squares: float, settings: GlmnetSettings
) -> Penalty:
    """glmnet's penalty, on the scale of a loss that is summed over the rows, not averaged.

    `total` is the sum of the weights, and `squares` a gaussian response's null deviance.
    """
    deviation = data.features["deviation"][:-1]
    given = np.ones(len(deviation)) if settings.penalty_factor is None else settings.penalty_factor
    excluded = np.isinf(given)
    factors = np.where(excluded, 1.0, given)
    factors = factors * (total * len(factors) / (factors.sum() or 1.0))
    spread = deviation if settings.standardize else 1.0
    l2_share = 1.0 - settings.alpha
    if settings.family == "gaussian":  # glmnet fits y at unit variance, which the ridge feels.
        l2_share /= np.sqrt(squares / total) or 1.0
    return Penalty(
        np.where(excluded, np.inf, factors * spread),
        ridge=factors * spread * spread,
        l1_share=settings.alpha,
        l2_share=l2_share,
        lower=settings.lower_limits,
        upper=settings.upper_limits,
        grouped=settings.grouped and settings.family == "multinomial",
    )
