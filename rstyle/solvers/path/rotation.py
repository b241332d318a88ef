"""A ridge on a wide x is the same ridge on x's n principal components, in any family."""

from dataclasses import dataclass, replace

import numpy as np

from rstyle.parallel.tasks import check_interrupt
from rstyle.parallel.threads import one_blas_thread
from rstyle.solvers.path.problem import Problem
from rstyle.solvers.path.result import Path
from rstyle.solvers.path.solver import Penalty
from rstyle.solvers.path.standardise import standardise

COLUMNS_AT_ONCE = 512
# The components come from x x', whose rounding reaches the coefficients times this at most.
WORST_CONDITION = 1e7


def rotation_pays(problem: Problem, penalty: Penalty, segments: int, classes: int) -> bool:
    design = problem.data.design
    n, p = design.n, np.count_nonzero(penalty.factors)
    limited = np.isfinite(penalty.lower).any() or np.isfinite(penalty.upper).any()
    if penalty.l1_share > 0 or limited or len(design.rows) or p < 4 * n:
        return False
    # Nanoseconds, roughly, for each cell of x: x x' and its eigenvectors, against the sweeps.
    return bool(0.015 * n + 0.2 * n * n / p < (segments - 1) * classes)


@dataclass(frozen=True)
class Rotation:
    """`problem` has the unpenalised columns of `original`, and then the components of the rest."""

    original: Problem
    problem: Problem
    penalty: Penalty
    free: np.ndarray
    inverse_ridge: np.ndarray  # of each stored column; 0 for those in no component
    duals: np.ndarray  # (n, n): each component as a combination of x's rows

    def restore(self, path: Path) -> Path:
        """A path of the rotated problem, in the original's columns and units."""
        features, free = self.original.data.features[:-1], len(self.free)
        rotated = np.moveaxis(path.coefficients().reshape(path.ncol, -1, len(path.lambdas)), 2, 0)
        stored = _columns(self.original)
        values = np.empty((len(rotated), len(stored), rotated.shape[2]))
        with one_blas_thread:
            for k in range(rotated.shape[2]):
                values[:, :, k] = rotated[:, free:, k] @ self.duals.T @ stored.T
        values *= self.inverse_ridge[:, None]
        values[:, self.free] = rotated[:, :free]
        values /= features["scale"][:, None]
        shifts = np.einsum("tjk,j->tk", values, features["centre"])
        nonzero = values.any(axis=2)
        columns = np.flatnonzero(nonzero.any(axis=0))
        values = values if len(columns) == len(stored) else values[:, columns]
        return replace(
            path,
            intercepts=path.intercepts - shifts.reshape(path.intercepts.shape),
            columns=columns,
            values=values if path.values.ndim == 3 else values[:, :, 0],
            ncol=len(stored),
            df=nonzero.sum(axis=1),
        )


def rotate(problem: Problem, penalty: Penalty, least_lambda: float) -> Rotation | None:
    """None if the ridge is too weak to hide the rounding."""
    features, stored = problem.data.features[:-1], _columns(problem)
    usable = ~problem.data.constant & np.isfinite(penalty.factors)
    free = np.flatnonzero(usable & (penalty.factors == 0))
    inverse_ridge = np.zeros(len(stored))
    penalised = usable & (penalty.factors > 0)
    np.divide(features["scale"] ** 2, penalty.ridge, out=inverse_ridge, where=penalised)
    curvature = problem.weights * (np.maximum(problem.y, 1) if problem.family == "poisson" else 1)
    largest = curvature.max() * (inverse_ridge * features["norm"] ** 2).sum()
    if not 0 < largest <= WORST_CONDITION * least_lambda * penalty.l2_share:
        return None
    duals, lengths = _components(stored, np.sqrt(inverse_ridge))
    x = np.vstack([stored[free], (duals * lengths).T]).T
    duals /= lengths
    data = standardise(x, problem.weights, centre=problem.intercept, screened=False)
    factors = 1.0 * (np.arange(x.shape[1]) >= len(free))
    ridge = Penalty(factors, ridge=factors, l1_share=0.0, l2_share=penalty.l2_share)
    return Rotation(problem, replace(problem, data=data), ridge, free, inverse_ridge, duals)


def _columns(problem: Problem) -> np.ndarray:
    return problem.data.design.values.reshape(-1, problem.data.design.n)[:-1]


def _components(stored: np.ndarray, multiples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the singular values of the columns times `multiples`."""
    products = np.zeros((stored.shape[1],) * 2)
    with one_blas_thread:  # BLAS's rounding depends on its number of threads.
        for first in range(0, len(stored), COLUMNS_AT_ONCE):
            check_interrupt()
            chosen = slice(first, first + COLUMNS_AT_ONCE)
            block = stored[chosen] * multiples[chosen, None]
            products += block.T @ block
        squares, vectors = np.linalg.eigh(products)
    return vectors, np.sqrt(np.maximum(squares, 1e-16 * squares[-1]))
