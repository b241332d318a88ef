"""Predictions from glm and lm, with standard errors and intervals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import number
from rstyle.base.errors import warn
from rstyle.base.positions import resolve_positions
from rstyle.base.printing import brief
from rstyle.base.results import Result, Section
from rstyle.design.row_arguments import finite_numbers, per_row_value
from rstyle.design.sources import Table
from rstyle.fits.fit import CLASS_TYPES, labelled
from rstyle.models.glm.regression import Regression
from rstyle.parallel.threads import one_blas_thread


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Result):
    """Predictions and their standard errors."""

    fit: np.ndarray | pd.DataFrame
    se_fit: np.ndarray | pd.DataFrame
    df: int
    residual_scale: float

    def _sections(self) -> Iterator[Section]:
        table = self.fit if isinstance(self.fit, pd.DataFrame) else pd.DataFrame({"fit": self.fit})
        if isinstance(self.se_fit, pd.DataFrame):
            yield from ("fit:", table, "se_fit:", self.se_fit)
        else:
            yield table.assign(se_fit=self.se_fit)
        yield f"df: {self.df}    residual_scale: {brief(self.residual_scale, 7)}"


@dataclass(frozen=True, eq=False)
class _Link:
    values: np.ndarray
    errors: np.ndarray
    index: pd.Index
    table: Table | None


def _link(fit: Regression, newdata: Any, offset: Any, with_errors: bool) -> _Link:
    if newdata is not None:
        new = fit.blueprint.replay(newdata)
        return _Link(*fit.link_at(new, offset, with_errors), new.index, new.table)
    if offset is not None:
        raise TypeError("offset= goes with newdata. The fitted rows have their own.")
    z = fit.solution.whole.z
    variances = fit.dispersion * fit.solution.root.variances(z) if with_errors else np.zeros(len(z))
    return _Link(fit.row_links(), np.sqrt(variances), fit.index, None)


def _result(fit: Regression, newdata: Any, values: Any, errors: Any, se_fit: bool) -> Any:
    if newdata is None:
        values, errors = fit.record.padded(values), fit.record.padded(errors)
    if not se_fit:
        return values
    return Prediction(values, errors, fit.df_residual, float(np.sqrt(fit.dispersion)))


def predict_general(fit: Regression, newdata: Any, offset: Any, se_fit: bool, kind: str) -> Any:
    if se_fit and kind in CLASS_TYPES:
        raise TypeError('se_fit=True goes with type="link" or "response".')
    link = _link(fit, newdata, offset, se_fit)
    values, errors = link.values, link.errors
    if kind != "link":
        values = labelled(fit.family.linkinv(values), fit.classes, link.index, kind)
        errors = errors * np.abs(fit.family.mu_eta(link.values)) if se_fit else errors
    elif fit.classes is not None:
        values = fit.classes.scores(values)
    return _result(fit, newdata, values, errors, se_fit)


def predict_linear(
    fit: Regression,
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
    return _result(fit, newdata, values, link.errors, se_fit)


def refuse_terms(terms: Any) -> None:
    if terms is not None:
        raise TypeError('terms= goes with type="terms".')


def predict_terms(fit: Regression, newdata: Any, terms: Any, se_fit: bool) -> Any:
    """As in R, a model with an intercept has its terms centred on their unweighted means."""
    blueprint, solution = fit.blueprint, fit.solution
    labels = pd.Index(blueprint.term_labels)
    wanted = slice(None) if terms is None else terms
    chosen = resolve_positions("terms", wanted, len(labels), labels, unit="term")
    z, index, missing = solution.whole.z, fit.index, np.zeros(len(fit.index), dtype=bool)
    with one_blas_thread:
        means = np.full(len(z), blueprint.intercept / len(z)) @ z
    if newdata is not None:
        new = blueprint.replay(newdata)
        z, doubtful = solution.basis.columns(new.x)
        index, missing = new.index, new.missing
        fit.warn_of_undetermined(doubtful & ~missing)
    values, errors = np.zeros((2, len(z), len(chosen)))
    owners = fit.term_positions
    for place, term in enumerate(chosen):
        own = np.flatnonzero(owners == term)
        part, beta = z[:, own], solution.point.beta[own]
        with one_blas_thread:
            values[:, place] = part @ beta - means[own] @ beta
        if se_fit:
            variances = solution.root.of_columns(own).variances(part, means[own])
            errors[:, place] = np.sqrt(fit.dispersion * variances)
    values[missing] = errors[missing] = np.nan
    table, error_table = (pd.DataFrame(each, index, labels[chosen]) for each in (values, errors))
    table.attrs["constant"] = float(means @ solution.point.beta)
    return _result(fit, newdata, table, error_table, se_fit)


def _new_weights(fit: Regression, newdata: Any, weights: Any, link: _Link) -> np.ndarray | float:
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
