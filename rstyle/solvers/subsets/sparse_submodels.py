"""`Submodels` among sparse columns, such as a factor's with many levels. Each is fitted afresh."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from rstyle.base.families import Family
from rstyle.base.matrices.storage import Matrix
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.glm.fitting import Solution, fit_model
from rstyle.solvers.glm.scoring import Control
from rstyle.solvers.glm.split import SplitColumns, dense_places
from rstyle.solvers.subsets.submodels import EXACT, Submodel, Submodels


class SparseSubmodels(Submodels):
    """No column is centred."""

    def __init__(self, solution: Solution, x: sparse.csc_array, tol: float) -> None:
        self._problem, self._intercept, self._tol = solution.problem, solution.basis.intercept, tol
        self._x = x if isinstance(solution.used, slice) else x[solution.used]

    @cached_property
    def _z(self) -> SplitColumns:
        return SplitColumns.of(self._x, dense_places(self._x, self._intercept), self._intercept)

    def fit(
        self, columns: np.ndarray, start: np.ndarray | None = None, accuracy: float = EXACT
    ) -> Submodel:
        check_interrupt()
        solution, first = self._solved(self._x[:, columns]), int(self._intercept)
        kept = columns[solution.basis.kept[first:] - first]
        beta = np.zeros(self._x.shape[1] + first)
        beta[self._places(kept)] = solution.coefficients
        return Submodel(kept, len(kept) + first, solution.point.deviance, beta)

    def neighbours(self, model: Submodel) -> Callable[..., Submodel]:
        return self.fit

    def _explained(self, kept: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        linear, control = Family("gaussian", "identity"), Control(self._tol)
        solution = fit_model(self._x[:, kept], y, weights, None, linear, self._intercept, control)
        return float(weights @ solution.point.eta**2)


def submodels_of(solution: Solution, x: Matrix, tol: float) -> Submodels:
    return (Submodels if isinstance(x, np.ndarray) else SparseSubmodels)(solution, x, tol)
