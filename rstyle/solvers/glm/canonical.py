"""Compiled routes for linear, logistic and Poisson regression on few columns.

They give the fit that the general route gives, and serve only those that repay the compiling: a
large one, whose passes over the rows are compiled, and a task's, which is one of many.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from rstyle.base.families import Family
from rstyle.base.magnitudes import largest_magnitude
from rstyle.base.matrices.storage import Matrix
from rstyle.jit.kernels import read_only
from rstyle.jit.losses import FAMILIES, saturated_loss
from rstyle.parallel.tasks import in_task
from rstyle.solvers.glm.basis import AnyReduced, Basis, Reduced
from rstyle.solvers.glm.newton import MOST_INFLATION, MOST_STEPS, Work, newton
from rstyle.solvers.glm.root import Root
from rstyle.solvers.glm.row_pass import FARTHEST_LINK, ROWS_AT_ONCE, tally_rows
from rstyle.solvers.glm.scoring import Control, Point, Problem
from rstyle.solvers.triangular import MAX_CONDITION, cholesky, over_parts

# With more columns, BLAS makes the cross-products sooner.
MOST_COLUMNS = 32
# A lone fit with fewer cells is over before anyone has waited.
FROM_CELLS = 2**20
# The deviance is found as a difference of losses, which larger counts would cancel.
LARGEST_COUNT = 1e4


@dataclass(eq=False)
class _Tallied(Point):
    """It has no `mu`. `products` are those of the weighted columns and the working residuals."""

    products: np.ndarray


@dataclass(frozen=True, eq=False)
class _Compiled(Problem):
    # The columns × rows of z, y and the weights, as the kernel takes them.
    arrays: tuple[np.ndarray, np.ndarray, np.ndarray]
    # Of a perfect fit.
    least_loss: float

    def at(self, beta: np.ndarray, eta: np.ndarray | None = None) -> Point:
        link = self.times(beta) + self.offset if eta is None else eta
        if not largest_magnitude(link) <= FARTHEST_LINK:
            return super().at(beta, link)

        def tally(rows: slice) -> tuple[float, np.ndarray]:
            spare, products = np.empty((3, ROWS_AT_ONCE)), np.zeros((len(beta), len(beta) + 1))
            given = FAMILIES[self.family.distribution], *self.arrays, link, rows.start, rows.stop
            return tally_rows(*given, spare, products), products

        losses, products = zip(*over_parts(tally, *self.z.shape), strict=True)
        deviance = max(2 * (sum(losses) - self.least_loss), 0.0)
        return _Tallied(beta, link, link[:0], deviance, reduce(np.add, products))

    def linearised(self, point: Point, observed: bool = False) -> AnyReduced:
        if isinstance(point, _Tallied):
            if (factor := cholesky(point.products, MAX_CONDITION)) is not None:
                return Reduced(factor[:, :-1], factor[:, -1])
            point = super().at(point.beta, point.eta)
        return super().linearised(point, observed)


def for_ascent(problem: Problem) -> Problem:
    """`problem`, or a quicker twin whose points lack their means."""
    z, y, weights, family = problem.z, problem.y, problem.weights, problem.family
    if not (family.is_canonical and family.limits and isinstance(z, np.ndarray)):
        return problem
    is_suited = 0 < z.shape[1] <= MOST_COLUMNS and (z.size >= FROM_CELLS or in_task())
    if not is_suited or largest_magnitude(y) > LARGEST_COUNT:
        return problem
    least_loss = saturated_loss(family.distribution, y, weights)
    arrays = read_only(z.T), read_only(y), read_only(weights)
    return _Compiled(z, y, weights, problem.offset, family, arrays, least_loss)


class PlainFit(NamedTuple):
    """The parts of a `Solution`. `point` is at every row, whatever its weight."""

    basis: Basis
    z: np.ndarray
    point: Point
    root: Root
    effects: np.ndarray
    iterations: int


def plain_fit(
    x: Matrix,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    family: Family,
    control: Control,
) -> PlainFit | None:
    """A task's small fit with an intercept, in one call. None if it needs the general route."""
    rows, width = x.shape[0], x.shape[1] + 1
    is_small = isinstance(x, np.ndarray) and width <= MOST_COLUMNS and rows * width < FROM_CELLS
    if not (is_small and in_task() and family.is_canonical and family.distribution in FAMILIES):
        return None
    if control.maxit < MOST_STEPS or control.tol**2 * MOST_INFLATION > 1:
        return None
    work, kind = Work.of(rows, width), FAMILIES[family.distribution]
    given = read_only(x.T), read_only(y), read_only(weights), read_only(offset)
    least_loss = saturated_loss(family.distribution, y, weights)
    steps, deviance = newton(kind, *given, least_loss, control.epsilon, work)
    if not steps:
        return None
    kept = np.arange(width)
    basis = Basis(True, work.centre[1:], kept, kept[:0], np.empty((width, 0)), np.empty(0))
    point, effects = Point(work.beta, work.eta, work.mu, deviance), work.factor[:, :-1] @ work.beta
    return PlainFit(basis, work.z.T, point, Root(work.root), effects, steps)
