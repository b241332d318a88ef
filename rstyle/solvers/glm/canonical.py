"""Logistic and Poisson regression on few columns, with each step's work on the rows compiled.

It is the same ascent as for any other fit. Only those that repay the compiling take this route.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from rstyle.base.magnitudes import largest_magnitude
from rstyle.jit.kernels import read_only
from rstyle.parallel.tasks import in_task
from rstyle.solvers.glm.basis import AnyReduced, Reduced
from rstyle.solvers.glm.scoring import Point, Problem
from rstyle.solvers.triangular import MAX_CONDITION, cholesky, over_parts

# With more columns, BLAS makes the cross-products sooner.
MOST_COLUMNS = 32
# A lone fit with fewer cells is over before anyone has waited.
FROM_CELLS = 2**20
# The deviance is found as a difference of losses, which larger counts would cancel.
LARGEST_COUNT = 1e4
# The logit's limit. Further out, the kernel's floor under the curvature would also start to count.
FARTHEST_LINK = 36.0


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
        from rstyle.solvers.glm.row_pass import ROWS_AT_ONCE, tally_rows

        link = self.times(beta) + self.offset if eta is None else eta
        if not largest_magnitude(link) <= FARTHEST_LINK:
            return super().at(beta, link)

        def tally(rows: slice) -> tuple[float, np.ndarray]:
            spare, products = np.empty((3, ROWS_AT_ONCE)), np.zeros((len(beta), len(beta) + 1))
            given = self.family.link == "logit", *self.arrays, link, rows.start, rows.stop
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
    """`problem`, or a quicker twin whose points lack their means. A task's fit is one of many."""
    z, y, weights, family = problem.z, problem.y, problem.weights, problem.family
    if not (family.is_canonical and family.limits and isinstance(z, np.ndarray)):
        return problem
    is_suited = 0 < z.shape[1] <= MOST_COLUMNS and (z.size >= FROM_CELLS or in_task())
    if not is_suited or largest_magnitude(y) > LARGEST_COUNT:
        return problem
    from rstyle.solvers.path.result import saturated_loss  # A plain fit loads no path solver.

    least_loss = saturated_loss(family.distribution, y, weights)
    arrays = read_only(z.T), read_only(y), read_only(weights)
    return _Compiled(z, y, weights, problem.offset, family, arrays, least_loss)
