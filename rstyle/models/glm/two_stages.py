"""The state of a two-stage fit, and the regressions that its tests are made of."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.design.blueprint import Blueprint
from rstyle.models.glm.estimated import Estimated
from rstyle.models.glm.fitting import LM_TOL
from rstyle.models.glm.results import LmFit
from rstyle.models.glm.wald import given_covariance, joint_statistic
from rstyle.solvers.glm.basis import centred
from rstyle.solvers.glm.fitting import Control, Solution, fit_model
from rstyle.solvers.glm.split import as_array
from rstyle.solvers.triangular import suited_blas
from rstyle.stats.families import gaussian


def least_squares(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, intercept: bool
) -> Solution:
    with suited_blas(x.shape[1]):
        return fit_model(x, y, weights, None, gaussian(), intercept, Control(LM_TOL))


def projections(solution: Solution, columns: np.ndarray) -> np.ndarray:
    """Each column's fitted values, were it the response of this linear fit."""
    z, weights = as_array(solution.whole.z), solution.whole.weights[:, None]
    root = solution.root.general
    left = columns.copy()
    with suited_blas(len(root)):
        for _ in range(2):  # The second pass takes out what rounding left in the first.
            left -= z @ (root @ (root.T @ (z.T @ (weights * left))))
    return columns - left


@dataclass(frozen=True, repr=False, eq=False)
class TwoStages(Estimated):
    """`solution` has the regressors as the instruments predict them, but the actual ones' means."""

    default_residuals = "response"

    instrument_blueprint: Blueprint
    # The positions of the regressors that the instruments do not include.
    endogenous: np.ndarray
    # A value per row. The matrices have no intercept column.
    _regressors: np.ndarray
    _instruments: np.ndarray
    _link: np.ndarray

    @property
    def call_text(self) -> str:
        return f"ivreg(formula = {self.formula})"

    def row_links(self) -> np.ndarray:
        return self._link.copy()

    def leverages(self) -> np.ndarray:
        """AER's diagonal of X (P'P)⁻¹ X'Z (Z'Z)⁻¹ Z'. Weights enter only P, the first stage."""
        basis, used = self.solution.basis, self.solution.used
        actual = centred(self._regressors[used], basis.centre, basis.intercept)[:, basis.kept]
        projected = unweighted = as_array(self.solution.problem.z)
        root = self.solution.root.general
        if self.is_weighted:
            instruments, intercept = self._instruments[used], self.instrument_blueprint.intercept
            first = least_squares(instruments, actual[:, 0], None, intercept)
            unweighted = projections(first, actual)
            root = least_squares(projected, actual[:, 0], None, False).root.general
        leverage = np.zeros(len(self.index))
        with suited_blas(self.rank):
            leverage[used] = np.einsum("ij,ij->i", actual @ root, unweighted @ root)
        return np.where(np.abs(leverage - 1) < 1e-10, 1.0, leverage)

    def diagnostic_tests(self, vcov: Any) -> pd.DataFrame:
        """`vcov` is None, or a function that gives a regression's covariance."""
        if not len(self.endogenous):
            raise ValueError("Every regressor is an instrument, so there is nothing to diagnose.")
        table = pd.DataFrame(dict(self._tests(vcov)), ["df1", "df2", "statistic", "p-value"])
        return table.T

    def _tests(self, vcov: Any) -> Iterator[tuple[str, list[float]]]:
        kept = self.solution.basis.kept[int(self.blueprint.intercept) :] - self.blueprint.intercept
        exogenous = self._regressors[:, np.setdiff1d(kept, self.endogenous)]
        ones = np.ones((len(exogenous), int(self.instrument_blueprint.intercept)))
        excluded, predictions = np.hstack([ones, self._instruments]), []
        for place in self.endogenous:
            first, test = self._added(exogenous, excluded, self._regressors[:, place], vcov)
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
        self, base: np.ndarray, more: np.ndarray, y: np.ndarray, vcov: Any
    ) -> tuple[LmFit, list[float]]:
        """The regression of y on both, and the F test of what `more` adds."""
        x, intercept = np.hstack([base, more]), self.blueprint.intercept
        solution = least_squares(x, y, self.prior_weights, intercept)
        blueprint = Blueprint(
            pd.RangeIndex(x.shape[1]), "contrasts", False, False, intercept=intercept
        )
        record = replace(self.record, blueprint=blueprint)
        # With this fit's call and rows, `vcov` can find its clusters.
        fit = LmFit(record, solution, self.is_weighted, False, None, call=self.call)
        tested = solution.basis.kept >= base.shape[1] + intercept
        covariance = fit.vcov(complete=False) if vcov is None else given_covariance(fit, vcov)
        count = int(tested.sum())
        statistic = joint_statistic(solution.coefficients, covariance, tested) / (count or np.nan)
        p_value = special.fdtrc(count, fit.df_residual, statistic)
        return fit, [count, fit.df_residual, statistic, p_value]
