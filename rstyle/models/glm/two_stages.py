"""The state of a two-stage fit, and the regressions that its tests are made of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from rstyle.base.matrices.storage import Matrix, as_csc, as_dense
from rstyle.design.blueprint import Blueprint
from rstyle.models.glm.estimated import Estimated
from rstyle.models.glm.fitting import LM_TOL
from rstyle.models.glm.results import LmFit
from rstyle.models.glm.wald import given_covariance, joint_statistic
from rstyle.solvers.glm.basis import reduce_rows
from rstyle.solvers.glm.fitting import Solution, fit_model
from rstyle.solvers.glm.scoring import Control
from rstyle.solvers.glm.split import dense_width
from rstyle.solvers.triangular import suited_blas
from rstyle.stats.families import gaussian


def least_squares(
    x: Matrix, y: np.ndarray, weights: np.ndarray | None, intercept: bool
) -> Solution:
    with suited_blas(dense_width(x)):
        return fit_model(x, y, weights, None, gaussian(), intercept, Control(LM_TOL))


def projections(solution: Solution, columns: np.ndarray) -> np.ndarray:
    """Each column's fitted values, were it the response of this linear fit."""
    z, weights, root = solution.whole.z, solution.whole.weights, solution.root
    left = columns.copy()
    with suited_blas(solution.width):
        for _ in range(2):  # The second pass takes out what rounding left in the first.
            left -= z @ root.times(root.whiten((left.T * weights @ z).T))
    return columns - left


def beside(*parts: Matrix) -> Matrix:
    """The parts' columns in one matrix, which is sparse if any part is."""
    if any(map(sparse.issparse, parts)):
        return sparse.hstack(list(map(as_csc, parts)), format="csc")
    return np.vstack([part.T for part in parts]).T


def unshared_columns(x: Matrix, names: pd.Index, other: Matrix, others: pd.Index) -> np.ndarray:
    """The positions of x's columns that `other` lacks, under the same name."""
    places = {name: place for place, name in enumerate(others)}
    named = np.flatnonzero(names.isin(others))
    theirs = [places[name] for name in names[named]]
    if sparse.issparse(x) or sparse.issparse(other):
        is_same = (as_csc(x)[:, named] != as_csc(other)[:, theirs]).sum(axis=0) == 0
    else:
        is_same = [np.array_equal(x[:, a], other[:, b]) for a, b in zip(named, theirs, strict=True)]
    return np.delete(np.arange(len(names)), named[is_same])


@dataclass(frozen=True, repr=False, eq=False)
class TwoStages(Estimated):
    """`solution` has the regressors as the instruments predict them, but the actual ones' means."""

    default_residuals = "response"

    instrument_blueprint: Blueprint
    # The positions of the regressors that the instruments do not include.
    endogenous: np.ndarray
    # A value per row. The matrices have no intercept column.
    _regressors: Matrix
    _instruments: Matrix
    _link: np.ndarray

    @property
    def call_text(self) -> str:
        return f"ivreg(formula = {self.formula})"

    def row_links(self) -> np.ndarray:
        return self._link.copy()

    def leverages(self) -> np.ndarray:
        """AER's diagonal of X (P'P)⁻¹ X'Z (Z'Z)⁻¹ Z'. Weights enter only P, the first stage."""
        solution, intercept = self.solution, self.instrument_blueprint.intercept
        basis, used, root = solution.basis, solution.used, solution.root
        actual = basis.columns(self._regressors[used])[0]
        # Projecting changes only the endogenous columns, which a product with this picks out.
        picks = np.equal.outer(basis.kept, self.endogenous + basis.intercept).astype(float)
        leverage, zeros = np.zeros(len(self.index)), np.zeros(self.nobs)
        with suited_blas(solution.width):
            endogenous, projected = actual @ picks, solution.problem.z @ picks
            if self.is_weighted:
                first = least_squares(self._instruments[used], zeros, None, intercept)
                projected = projections(first, endogenous)
                root = reduce_rows(solution.problem.z, zeros, None).root
            changes = (projected - endogenous) * (actual @ root.times(root.whiten(picks)))
            leverage[used] = root.variances(actual) + changes.sum(axis=1)
        return np.where(np.abs(leverage - 1) < 1e-10, 1.0, leverage)

    def diagnostic_tests(self, vcov: Any) -> pd.DataFrame:
        """`vcov` is None, or a function that gives a regression's covariance."""
        if not len(self.endogenous):
            raise ValueError("Every regressor is an instrument, so there is nothing to diagnose.")
        table = pd.DataFrame(dict(self._tests(vcov)), ["df1", "df2", "statistic", "p-value"])
        return table.T

    def _tests(self, vcov: Any) -> Iterator[tuple[str, list[float]]]:
        kept = self.solution.basis.kept[int(self.blueprint.intercept) :] - self.blueprint.intercept
        own, names = np.setdiff1d(kept, self.endogenous), self.instrument_blueprint.columns
        exogenous = self._regressors[:, own]
        more = unshared_columns(self._instruments, names, exogenous, self.blueprint.columns[own])
        adds_ones = self.instrument_blueprint.intercept and not self.blueprint.intercept
        ones = np.ones((len(self.index), int(adds_ones)))
        excluded, predictions = beside(ones, self._instruments[:, more]), []
        for place in self.endogenous:
            regressor = as_dense(self._regressors[:, [place]])[:, 0]
            first, test = self._added(exogenous, excluded, regressor, vcov)
            predictions.append(first.linear_predictors)
            which = f" ({self.blueprint.columns[place]})" if len(self.endogenous) > 1 else ""
            yield f"Weak instruments{which}", test
        response = self.y - self.solution.whole.offset
        added = np.column_stack(predictions)
        yield "Wu-Hausman", self._added(self._regressors[:, kept], added, response, vcov)[1]
        residuals, weights = self.row_residuals("response"), self.prior_weights
        intercept = self.instrument_blueprint.intercept
        left = least_squares(self._instruments, residuals, weights, intercept)
        spare = len(left.basis.kept) - self.rank
        # Without an intercept the residuals' mean need not be 0, and it counts against the model.
        statistic = self.nobs * (1 - left.point.deviance / self.deviance) if spare else np.nan
        yield "Sargan", [spare, np.nan, statistic, special.chdtrc(spare, statistic)]

    def _added(
        self, base: Matrix, more: Matrix, y: np.ndarray, vcov: Any
    ) -> tuple[LmFit, list[float]]:
        """The regression of y on both, and the F test of what `more` adds."""
        x, intercept = beside(base, more), self.blueprint.intercept
        solution = least_squares(x, y, self.prior_weights, intercept)
        blueprint = Blueprint(
            pd.RangeIndex(x.shape[1]), "contrasts", False, False, intercept=intercept
        )
        record = replace(self.record, blueprint=blueprint)
        # With this fit's call and rows, `vcov` can find its clusters.
        fit = LmFit(record, solution, self.is_weighted, False, None, call=self.call)
        tested = solution.basis.kept >= base.shape[1] + intercept
        covariance = None if vcov is None else given_covariance(fit, vcov)
        count = int(tested.sum())
        statistic = joint_statistic(fit, covariance, count) / (count or np.nan)
        p_value = special.fdtrc(count, fit.df_residual, statistic)
        return fit, [count, fit.df_residual, statistic, p_value]
