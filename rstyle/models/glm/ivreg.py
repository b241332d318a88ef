"""AER's ivreg: two-stage least squares."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag
from rstyle.base.errors import counted, listing
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.design.responses import numeric_response
from rstyle.design.training import Training
from rstyle.fits import fitted_data
from rstyle.fits.decorator import Arguments, model
from rstyle.models.glm import intervals
from rstyle.models.glm.coeftest import degrees_of_freedom
from rstyle.models.glm.fitting import LM_TOL, checked_columns, solve_checked
from rstyle.models.glm.instruments import prepare_with_instruments, updated_parts
from rstyle.models.glm.iv_summary import IvSummary
from rstyle.models.glm.two_stages import TwoStages, beside, projections, unshared_columns
from rstyle.models.glm.wald import either_vcov
from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.glm.scoring import Control
from rstyle.stats.families import gaussian


@dataclass(frozen=True, repr=False, eq=False)
class IvFit(TwoStages):
    """An instrumental-variables regression. Its residuals are those of the actual regressors."""

    def predict(  # type: ignore[override]  # The arguments are R's.
        self, newdata: Any = None, *, type: str = "response", offset: Any = None
    ) -> np.ndarray:
        """Predicted means, from the regressors. New rows need no instruments.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            type: "response".
            offset: The new rows' offset, if the fit was given one as a vector.
        """
        choice("type", type, ("response",))
        if newdata is not None:
            return self.link_at(self.blueprint.replay(newdata), offset)[0]
        if offset is not None:
            raise TypeError("offset= goes with newdata. The fitted rows have their own.")
        return self.fitted()

    def summary(
        self, vcov: Any = None, df: Any = None, diagnostics: bool = False, *, vcov_: Any = None
    ) -> IvSummary:
        """The table of coefficients, the residual standard error, R² and the Wald test.

        Args:
            vcov: A covariance matrix, or a function of the fit such as `vcovHC`.
            df: The tests' degrees of freedom. Infinity gives z and chi-squared tests.
            diagnostics: Add tests of weak instruments, of endogeneity (Wu–Hausman) and of the
                spare instruments (Sargan). The first two use `vcov` if it is a function.
            vcov_: R's full name for `vcov`.
        """
        freedom, wanted = degrees_of_freedom(self, df), flag("diagnostics", diagnostics)
        return IvSummary.of(self, either_vcov(vcov, vcov_), freedom, wanted)

    def confint(self, parm: Any = None, level: float = 0.95, vcov: Any = None) -> pd.DataFrame:
        """Normal intervals, as in R, for the coefficients `parm`. `vcov` is as in `summary`."""
        return intervals.wald_intervals(self, parm, level, vcov, np.inf)

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Fit again. A formula changes either part or both, as in ". ~ . + w | . + w"."""
        if not isinstance(formula, str) or self.blueprint.formula is None:
            return super().update(formula, **changes)
        changed = updated_parts(self.blueprint.full_formula, formula)
        return self.required_call("update()").again(
            formula=changed, **{"instruments": None} | changes
        )

    def model_frame(self) -> pd.DataFrame:
        """The response, the regressors and a formula's instruments, in the rows used."""
        variables = self.blueprint.variables | self.instrument_blueprint.variables
        record = replace(self.record, blueprint=replace(self.blueprint, variables=variables))
        return fitted_data.model_frame(record, self.required_call("model_frame()"))


def _place_instruments(given: Arguments) -> None:
    """R also takes the instruments as a second formula."""
    if isinstance(given.get("x"), str) and isinstance(given.get("y"), str):
        if given.get("instruments") is not None:
            raise TypeError("ivreg() got the instruments twice: by position, and as instruments=.")
        given["instruments"] = given.pop("y")


@model(arrange=_place_instruments)
def ivreg(
    x: Any = None,
    y: Any = None,
    data: Any = None,
    *,
    instruments: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
) -> IvFit:
    """Fit a linear model by two-stage least squares.

    Args:
        x: A formula "y ~ x + w | z + w", with the instruments after the bar. A regressor that is
            not among them is endogenous, and a dot there stands for the regressors. Or the
            regressors themselves, to which an intercept is added.
        y: The response. After a formula, the data, or the instruments as a formula.
        data: The formula's data. Rows with missing values are left out.
        instruments: A formula such as "~ z + w", in place of the bar; with x and y, a matrix or a
            data frame. With no instruments at all the fit is least squares, as in R.
        subset: The rows to use: positions, names, a mask, or an R expression as text.
        weights: Inverse variances. A row with weight 0 is predicted, but not counted.
        offset: A known part of each row's mean.

    Example:
        >>> from rstyle import *
        >>> fit = ivreg("mpg ~ horsepower + year | displacement + year", data=data("Auto"))
        >>> round(float(coef(fit)["horsepower"]), 4)
        -0.1611
    """
    per_row = {"weights": weights, "offset": offset}
    training, given = prepare_with_instruments(x, y, data, instruments, subset, per_row)
    response, prior = numeric_response(training), training.weights("weights")
    settings = response, prior, gaussian(), Control(LM_TOL), True
    training = replace(training, x=checked_columns(training))
    # Only the instruments' decomposition is used, not this regression on them.
    spanned = solve_checked(replace(training, x=given.x, blueprint=given.blueprint), *settings)
    if training.blueprint.intercept and not given.blueprint.intercept:
        ones = np.ones((len(response), 1))
        if not _are_same(ones[spanned.used], projections(spanned, ones)[spanned.used]).all():
            raise ValueError("The regressors have an intercept, so the instruments need one too.")
    projected, endogenous = _first_stage(training, given, spanned)
    solution = solve_checked(replace(training, x=projected), *settings)
    if len(solution.basis.aliased):
        ordinary = solve_checked(training, *settings).basis
        endogenous = np.setdiff1d(endogenous, ordinary.aliased - training.blueprint.intercept)
        if len(solution.basis.kept) < len(ordinary.kept):
            spare = len(spanned.basis.kept) - len(ordinary.kept) + len(endogenous)
            raise _unidentified(training.columns[endogenous], spare)
    link = solution.links(training.x, with_variances=False)[0]
    link += solution.whole.offset
    point = solution.problem.at(solution.point.beta, link[solution.used])
    return IvFit.of(
        replace(solution, point=point),
        training,
        offset,
        instrument_blueprint=given.blueprint,
        endogenous=endogenous,
        _regressors=training.x.copy(),
        _instruments=given.x.copy(),
        _link=link,
    )


def _first_stage(
    training: Training, given: Training, spanned: Solution
) -> tuple[Matrix, np.ndarray]:
    """The regressors as the instruments predict them, and the positions of the endogenous ones."""
    x = training.x
    others = unshared_columns(x, training.columns, given.x, given.columns)
    columns = as_dense(x[:, others], "List each exogenous regressor after the bar too.")
    predicted = projections(spanned, columns)
    changed = ~_are_same(columns[spanned.used], predicted[spanned.used])
    order = np.arange(x.shape[1])
    order[others[changed]] = len(order) + np.flatnonzero(changed)
    return beside(x, predicted)[:, order], others[changed]


def _are_same(columns: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    spreads = np.ptp(columns, axis=0)
    sizes = np.where(spreads > 0, spreads, np.abs(columns[0]))
    return np.abs(columns - predicted).max(axis=0) <= LM_TOL * sizes


def _unidentified(endogenous: pd.Index, spare: int) -> ValueError:
    if spare >= len(endogenous):
        return ValueError(
            f"The instruments do not move {listing(endogenous)} apart from the other regressors, "
            "so the model is not identified."
        )
    return ValueError(
        f"There are too few instruments: {counted(len(endogenous), 'endogenous regressor')} "
        f"({listing(endogenous)}), and {counted(spare, 'instrument')} besides the other "
        'regressors. List each exogenous regressor after the bar too, as in "y ~ x + w | z + w".'
    )
