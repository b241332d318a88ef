"""Fisher scoring with step halving, which brings a fit to its last least-squares problem."""

import math
from dataclasses import dataclass

import numpy as np

from rstyle.base.families import Family
from rstyle.base.links import LINKS
from rstyle.base.magnitudes import largest_magnitude
from rstyle.parallel.bars import progress
from rstyle.solvers.glm.basis import ROW_COST, AnyReduced, reduce_blocks
from rstyle.solvers.glm.edges import inward_correction
from rstyle.solvers.glm.split import Columns, SplitColumns
from rstyle.solvers.triangular import for_blocks, over_parts

# Sizes of a step: its largest change to the linear predictor.
CONVERGED = 2e-9
NEAR_ROUNDING = 1e-6
SURELY_DOWNHILL = 1e-4
MAX_HALVINGS = 60
FISHER_STEPS = 15


@dataclass(frozen=True)
class Control:
    tol: float
    epsilon: float = 1e-8
    maxit: int = 100


@dataclass(eq=False)
class Point:
    beta: np.ndarray
    eta: np.ndarray
    mu: np.ndarray
    # Infinite where the family does not allow the means.
    deviance: float


@dataclass(frozen=True, eq=False)
class Problem:
    """Independent columns z, and rows with positive weights."""

    z: Columns
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    family: Family

    def at(self, beta: np.ndarray, eta: np.ndarray | None = None) -> Point:
        link = self.times(beta) + self.offset if eta is None else eta
        mu = np.empty(len(link))

        def deviance(rows: slice) -> float:
            mu[rows], total = self._means_and_deviance(self.y[rows], self.weights[rows], link[rows])
            return total

        with np.errstate(all="ignore"):  # Impossible means are ruled out by their deviance.
            return Point(beta, link, mu, sum(for_blocks(deviance, len(link), ROW_COST)))

    def _means_and_deviance(
        self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray
    ) -> tuple[np.ndarray, float]:
        family = self.family
        within = family.limited(eta)
        mu = LINKS[family.link].inverse(within)
        if not family.allows(eta):
            return mu, np.inf
        deviance = family.deviance(y, mu, weights)
        if within is not eta:
            # Past the link's limits the mean stands still, but a misfit must go on costing more.
            residuals, curvatures = working(family, y, weights, eta, mu)
            deviance += 2 * float(np.maximum(residuals * curvatures * (within - eta), 0).sum())
        return mu, deviance

    def times(self, beta: np.ndarray) -> np.ndarray:
        z = self.z
        if isinstance(z, SplitColumns):
            return z @ beta
        product = np.empty(len(self.y))
        over_parts(lambda rows: np.matmul(z[rows], beta, out=product[rows]), *z.shape)
        return product

    def linearised(self, point: Point, observed: bool = False) -> AnyReduced:
        """The least-squares problem that gives Fisher's step (Newton's if `observed`)."""
        respond = _observed_working if observed else working

        def response(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            y, weights = self.y[rows], self.weights[rows]
            return respond(self.family, y, weights, point.eta[rows], point.mu[rows])

        return reduce_blocks(self.z, response)


def working(
    family: Family, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, mu: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The working residuals and the working weights."""
    variance = family.variance(mu)
    if family.is_canonical:
        return (y - mu) / variance, weights * variance
    slope = family.mu_eta(eta)
    return (y - mu) / slope, weights * slope * (slope / variance)


def _observed_working(
    family: Family, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, mu: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`working` with the observed information, kept positive, in place of the expected."""
    residuals, expected = working(family, y, weights, eta, mu)
    bend = LINKS[family.link].bend(family.limited(eta))
    growth = family.mu_eta(eta) * family.law.variance_slope(mu) / family.variance(mu)
    ratio = 1 - residuals * (bend - growth)
    ratio = np.maximum(ratio, 1e-3)
    return residuals / ratio, expected * ratio


@dataclass(frozen=True, eq=False)
class Ascent:
    point: Point
    # Linearised at `point`; with the expected information, unless a contrast was held.
    reduced: AnyReduced
    # The steps after which R, which only watches the deviance, would have stopped.
    steps: int
    converged: bool
    separated: bool


def ascend(
    problem: Problem,
    point: Point,
    maxit: int = 100,
    epsilon: float = 1e-8,
    accuracy: float = CONVERGED,
    held: np.ndarray | None = None,
    may_show_bar: bool = False,
) -> Ascent:
    """Maximise the likelihood from `point`, keeping `held` @ β as it is."""
    flat_after, last_size = None, np.inf
    converged = separated = observed = False
    turns = iter(range(maxit + 1))  # With no length, since few of them will be needed.
    for steps in progress(turns, description="iterations") if may_show_bar else turns:
        # R's steps come first, so that they can be counted. With a link that is not canonical
        # they converge slowly or not at all, so Newton's finish the job.
        is_late = held is not None or flat_after is not None or steps >= FISHER_STEPS
        # A small step of Newton's is all but surely the last, and the covariance needs Fisher's
        # information. With links whose means can reach an edge, that is no judge of convergence.
        is_done = observed and held is None and last_size < SURELY_DOWNHILL
        is_done = is_done and problem.family.link in ("probit", "cloglog")
        observed = is_late and not is_done and not problem.family.is_canonical
        reduced = problem.linearised(point, observed)
        effects = reduced.effects
        if held is not None:
            normal = reduced.solve(held, transposed=True)
            effects = effects - normal * (normal @ effects / (normal @ normal))
        step = reduced.solve(effects)
        change = problem.times(step)
        unit = link_unit(problem.family, point.eta)
        if observed and held is None and _crosses_an_edge(problem.family, point.eta + change):
            bounds = problem.family.link_bounds
            step += inward_correction(problem.z, reduced, point.eta, change, bounds, unit)
            change = problem.times(step)
        size = largest_magnitude(change) / unit
        converged = bool(size <= accuracy or last_size <= size <= NEAR_ROUNDING)
        is_running_away = flat_after is not None and size > max(last_size / 2, 1e-3)
        if not converged and (is_running_away or steps == maxit):
            separated = _separates(problem, point, change)
        if converged or separated or steps == maxit:
            break
        moved = _downhill(problem, point, step, change, size)
        if moved is None:
            break
        gain = abs(point.deviance - moved.deviance) / (moved.deviance + 0.1)
        if flat_after is None and gain < epsilon:
            flat_after = steps + 1
        point, last_size = moved, size
    if observed and held is None:
        reduced = problem.linearised(point)
    return Ascent(point, reduced, flat_after or steps + converged, converged, separated)


def link_unit(family: Family, eta: np.ndarray) -> float:
    """What counts as a large change. Logs and probits have no units; the other links have y's."""
    return 1.0 if family.limits else largest_magnitude(eta) or 1.0


def _crosses_an_edge(family: Family, eta: np.ndarray) -> bool:
    return bool(not family.allows(eta) and np.isfinite(eta).all())


def _downhill(
    problem: Problem, point: Point, step: np.ndarray, change: np.ndarray, size: float
) -> Point | None:
    for _ in range(MAX_HALVINGS):
        moved = problem.at(point.beta + step, point.eta + change)
        # The gain from a tiny step can be lost in the rounding of the deviance.
        is_safe = size < SURELY_DOWNHILL and math.isfinite(moved.deviance)
        if is_safe or moved.deviance <= point.deviance * (1 + 1e-12):
            return moved
        step, change, size = step / 2, change / 2, size / 2
    return None


def _separates(problem: Problem, point: Point, change: np.ndarray) -> bool:
    """Whether `change` only takes rows at the edge of y's range further out, so it has no end."""
    family, y = problem.family, problem.y
    if family.limits is None:
        return False
    may_fall = y <= 0
    may_rise = (y == family.law.bounds[1]) & np.isinf(family.link_bounds[1])
    if (may_fall | may_rise).all() and np.abs(y - family.linkinv(point.eta)).max() < 1e-6:
        return True
    against = np.where(may_fall, change, np.where(may_rise, -change, np.abs(change)))
    return bool(against.max() <= 1e-5 * largest_magnitude(change))
