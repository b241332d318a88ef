"""Predictions from glm and lm, with standard errors and intervals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import number
from rstyle.base.errors import listing, warn
from rstyle.base.printing import brief
from rstyle.base.results import Result, Section
from rstyle.design.row_arguments import finite_numbers, per_row_value
from rstyle.design.sources import Table
from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.triangular import for_blocks

if TYPE_CHECKING:
    from rstyle.models.glm.results import Regression


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Result):
    """Predictions and their standard errors."""

    fit: np.ndarray | pd.DataFrame
    se_fit: np.ndarray
    df: int
    residual_scale: float

    def _sections(self) -> Iterator[Section]:
        table = self.fit if isinstance(self.fit, pd.DataFrame) else pd.DataFrame({"fit": self.fit})
        yield table.assign(se_fit=self.se_fit)
        yield f"df: {self.df}    residual_scale: {brief(self.residual_scale, 7)}"


@dataclass(frozen=True, eq=False)
class _Link:
    values: np.ndarray
    errors: np.ndarray
    index: pd.Index
    table: Table | None


def unit_variances(solution: Solution, z: np.ndarray) -> np.ndarray:
    """The variance of each row's linear predictor, for a dispersion of 1."""
    spread = z @ solution.root
    return np.einsum("ij,ij->i", spread, spread)


def _link(fit: "Regression", newdata: Any, offset: Any, with_errors: bool) -> _Link:
    solution = fit.solution
    if newdata is None:
        if offset is not None:
            raise TypeError("offset= goes with newdata. The fitted rows have their own.")
        variances = unit_variances(solution, solution.whole.z) if with_errors else np.empty(0)
        return _Link(fit.linear_predictors, np.sqrt(fit.dispersion * variances), fit.index, None)
    new = fit.blueprint.replay(newdata)
    offset = fit.offset_text if offset is None else offset
    shift = new.total_offset("offset", offset, fit.has_offset_argument)
    rows = len(new.index)
    values, errors, doubtful = np.empty(rows), np.zeros(rows), np.empty(rows, dtype=bool)

    def fill(block: slice) -> None:
        z, doubtful[block] = solution.basis.columns(new.x[block])
        values[block] = z @ solution.point.beta
        if with_errors:
            errors[block] = np.sqrt(fit.dispersion * unit_variances(solution, z))

    for_blocks(fill, *new.x.shape)
    if count := np.count_nonzero(doubtful & ~new.missing):
        warn(
            f"The fit is rank-deficient, and its data do not determine {count:,} of these {rows:,} "
            f"predictions. They take the effect of {listing(fit.names[solution.basis.aliased])} "
            "to be 0."
        )
    if shift is not None:
        values += shift
    return _Link(new.blank(values), new.blank(errors), new.index, new.table)


def predict_general(
    fit: "Regression", newdata: Any, offset: Any, se_fit: bool, as_mean: bool
) -> np.ndarray | Prediction:
    link = _link(fit, newdata, offset, se_fit)
    values = fit.family.linkinv(link.values) if as_mean else link.values
    if not se_fit:
        return values
    errors = link.errors * np.abs(fit.family.mu_eta(link.values)) if as_mean else link.errors
    return Prediction(values, errors, fit.df_residual, float(np.sqrt(fit.dispersion)))


def predict_linear(
    fit: "Regression",
    newdata: Any,
    offset: Any,
    se_fit: bool,
    interval: str,
    level: float,
    weights: Any,
) -> np.ndarray | pd.DataFrame | Prediction:
    coverage = number("level", level, 0, 1, strict=True)
    if weights is not None and interval != "prediction":
        raise TypeError('weights= goes with interval="prediction".')
    link = _link(fit, newdata, offset, se_fit or interval != "none")
    values: np.ndarray | pd.DataFrame = link.values
    if interval != "none":
        variances = link.errors**2
        if interval == "prediction":
            with np.errstate(divide="ignore", invalid="ignore"):
                variances += fit.dispersion / _new_weights(fit, newdata, weights, link)
        margin = special.stdtrit(fit.df_residual, (1 + coverage) / 2) * np.sqrt(variances)
        ends = {"fit": link.values, "lwr": link.values - margin, "upr": link.values + margin}
        values = pd.DataFrame(ends, link.index)
    if not se_fit:
        return values
    return Prediction(values, link.errors, fit.df_residual, float(np.sqrt(fit.dispersion)))


def _new_weights(fit: "Regression", newdata: Any, weights: Any, link: _Link) -> np.ndarray | float:
    if (given := per_row_value("weights", weights, len(link.index), link.table)) is not None:
        values = finite_numbers("weights", given)
        if values.ndim != 1 or np.any(values < 0):
            raise ValueError("weights must be a vector with no negative values.")
        return values
    if newdata is None:
        return fit.prior_weights
    if fit.is_weighted:
        warn("The fit is weighted, and these intervals are for rows of weight 1. Pass weights=.")
    return 1.0
