"""broom's glance."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.assess.confusion import ConfusionMatrix
from rstyle.assess.roc import Roc
from rstyle.base.arguments import checked
from rstyle.fits.fit import Fit
from rstyle.models.gamlr import GamlrFit
from rstyle.models.glm.anova import AnovaTable
from rstyle.models.glm.coeftest import CoefficientTests
from rstyle.models.glm.ivreg import IvFit
from rstyle.models.glm.results import LmFit
from rstyle.models.glm.summaries import LmSummary
from rstyle.models.glmnet.result import GlmnetFit
from rstyle.models.multinom.results import MultinomFit
from rstyle.models.penalised.curve import CrossValidatedPath
from rstyle.models.unsupervised.kmeans import KmeansFit
from rstyle.tools.reporting.augmenting import added_columns, has_response
from rstyle.tools.reporting.frames import ReportFrame, can, layout_for

Row = dict[str, Any]
LIKELIHOOD = ("logLik", "AIC", "BIC")


@checked
def glance(x: Any) -> pd.DataFrame:
    """One row that describes a whole fit, with broom's columns.

    A model that broom does not cover gets what it has of the likelihood and the deviance; without
    a likelihood, the `rmse` or `accuracy` of its predictions for the fitted rows; and `nobs`.

    Args:
        x: Any fit, or the result of `coeftest`, `roc`, `confusionMatrix` or a comparing `anova`.

    Example:
        >>> from rstyle import *
        >>> round(float(glance(lm("Sales ~ Price", data=data("Carseats")))["r.squared"][0]), 3)
        0.198
    """
    layout = layout_for(x, LAYOUTS)
    if layout is None:
        raise TypeError(f"glance() is not defined for a {type(x).__name__}.")
    return ReportFrame([layout(x)])


def _numbers(x: Any, *columns: str) -> Row:
    """Those of `columns` that x has as one number, in a field or from a method of that name."""
    row = {}
    for column in columns:
        name = column.replace(".", "_")
        value = getattr(x, name)() if can(x, name) else getattr(x, name, None)
        if isinstance(value, Real):
            row[column] = value
    return row


def _columns(*columns: str) -> Callable[[Any], Row]:
    return lambda x: _numbers(x, *columns)


def _any_fit(fit: Fit) -> Row:
    row = _numbers(fit, "null.deviance", "df.null", *LIKELIHOOD, "deviance", "df.residual")
    if "logLik" not in row and has_response(fit):
        added = added_columns(fit)
        if ".resid" in added:
            row["rmse"] = np.sqrt((added[".resid"] ** 2).mean())
        elif fit.classes is not None and np.ndim(truth := fit.observed()) == 1:
            predicted = added[".fitted"].to_numpy(object)
            known = pd.notna(predicted)
            row["accuracy"] = pd.Series(predicted == np.asarray(truth, object))[known].mean()
    return row | {"nobs": fit.nobs}


def _explained(summary: Any, statistic: float, p_value: float, df: float) -> Row:
    test = {"statistic": statistic, "p.value": p_value, "df": df}
    return _numbers(summary, "r.squared", "adj.r.squared", "sigma") | test


def _f_test(summary: LmSummary) -> Row:
    value, above, below = [np.nan] * 3 if summary.fstatistic is None else summary.fstatistic
    return _explained(summary, value, special.fdtrc(above, below, value), above)


def _instrumental(fit: IvFit) -> Row:
    summary = fit.summary()
    statistic, p_value = summary.waldtest.iloc[:2]
    return _explained(summary, statistic, p_value, fit.rank) | _sizes(fit)


def _sizes(fit: Fit) -> Row:
    return _numbers(fit, "df.residual", "nobs")


def _best_segment(fit: GamlrFit) -> Row:
    """The model that `coef` and `predict` use."""
    best = int(np.argmin(fit.AICc().to_numpy()))
    series = {"lambda": fit.lambda_, "df": fit.df, "deviance": fit.deviance}
    series |= {name: getattr(fit, name)() for name in (*LIKELIHOOD, "AICc")}
    return {name: values.iloc[best] for name, values in series.items()} | {"nobs": fit.nobs}


def _largest_model(table: AnovaTable) -> Row:
    for deviance, df in (("RSS", "Res.Df"), ("Resid. Dev", "Resid. Df")):
        if df in table:
            largest = table.iloc[table[df].argmin()]
            return {"deviance": largest[deviance], "df.residual": int(largest[df])}
    raise TypeError("glance() takes an anova that compares fits. For this one, use tidy().")


LAYOUTS: dict[type, Callable[[Any], Row]] = {
    Fit: _any_fit,
    LmFit: lambda x: _f_test(x.summary()) | _numbers(x, *LIKELIHOOD, "deviance") | _sizes(x),
    LmSummary: lambda x: _f_test(x) | _sizes(x.fit),
    IvFit: _instrumental,
    MultinomFit: _columns("edf", "deviance", "AIC", "nobs"),
    GamlrFit: _best_segment,
    GlmnetFit: _columns("nulldev", "nobs"),
    CrossValidatedPath: _columns("lambda.min", "lambda.1se", "nobs"),
    KmeansFit: _columns("totss", "tot.withinss", "betweenss", "iter"),
    CoefficientTests: lambda x: _numbers(x.fit, *LIKELIHOOD, "nobs"),
    AnovaTable: _largest_model,
    Roc: _columns("auc"),
    ConfusionMatrix: _columns("accuracy", "kappa", "n"),
}
