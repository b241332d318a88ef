"""R's diagnostics of a regression, as functions of the fit."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked
from rstyle.base.errors import listing, warn
from rstyle.models.glm.diagnostics import Diagnosable
from rstyle.models.glm.estimated import Estimated
from rstyle.solvers.triangular import column_norms, inverse, suited_blas


def _require(function: str, fit: Any, kind: type) -> Any:
    if not isinstance(fit, kind):
        models = "lm, glm or ivreg" if kind is Estimated else "lm or glm"
        raise TypeError(f"{function}() takes a fit of {models}, not a {type(fit).__name__}.")
    return fit


@checked
def hatvalues(model: Any) -> np.ndarray:
    """Each row's leverage: how much its own response moves its fitted value.

    Args:
        model: A fit of lm, glm or ivreg.

    Example:
        >>> from rstyle import *
        >>> round(float(hatvalues(lm("medv ~ lstat", data=data("Boston"))).max()), 4)
        0.0269
    """
    return _require("hatvalues", model, Estimated).hatvalues()


@checked
def rstandard(model: Any, type: str = "deviance") -> np.ndarray:
    """The residuals over their standard errors.

    Args:
        model: A fit of lm or glm.
        type: "deviance" or "pearson", which are the same for lm. lm also has "predictive", the
            errors of leaving each row out.

    Example:
        >>> from rstyle import *
        >>> round(float(rstandard(lm("medv ~ lstat", data=data("Boston")))[0]), 4)
        -0.9387
    """
    return _require("rstandard", model, Diagnosable).rstandard(type)


@checked
def rstudent(model: Any) -> np.ndarray:
    """The residuals over their standard errors, with each row left out of its own.

    Args:
        model: A fit of lm or glm. For a glm this is Williams's approximation, as in R.

    Example:
        >>> from rstyle import *
        >>> round(float(rstudent(lm("medv ~ lstat", data=data("Boston"))).max()), 3)
        4.005
    """
    return _require("rstudent", model, Diagnosable).rstudent()


@checked
def cooks_distance(model: Any) -> np.ndarray:
    """How far leaving out each row would move the fit.

    Args:
        model: A fit of lm or glm.

    Example:
        >>> from rstyle import *
        >>> round(float(cooks_distance(lm("medv ~ lstat", data=data("Boston"))).max()), 4)
        0.0862
    """
    return _require("cooks_distance", model, Diagnosable).cooks_distance()


@checked
def resid(fit: Any, type: str | None = None) -> Any:
    """R's short name for `residuals`.

    Args:
        fit: A fitted model.
        type: As for the model's own `residuals`, such as "pearson".

    Example:
        >>> from rstyle import *
        >>> len(resid(lm("medv ~ lstat", data=data("Boston"))))
        506
    """
    if not callable(getattr(fit.__class__, "residuals", None)):
        raise TypeError(f"resid() is not defined for a {fit.__class__.__name__}.")
    return fit.residuals() if type is None else fit.residuals(type=type)


@checked
def sigma(fit: Any) -> float:
    """The residual standard error: the root of the deviance over its degrees of freedom.

    Args:
        fit: A fit of lm, glm or ivreg.

    Example:
        >>> from rstyle import *
        >>> round(sigma(lm("medv ~ lstat", data=data("Boston"))), 3)
        6.216
    """
    return float(np.sqrt(_require("sigma", fit, Estimated).deviance / (fit.df_residual or np.nan)))


@checked
def df_residual(fit: Any) -> int:
    """The rows with a positive weight, less the coefficients that were estimated.

    Args:
        fit: A fit of lm, glm or ivreg.

    Example:
        >>> from rstyle import *
        >>> df_residual(lm("medv ~ lstat", data=data("Boston")))
        504
    """
    return _require("df_residual", fit, Estimated).df_residual


@checked
def vif(mod: Any) -> pd.Series | pd.DataFrame:
    """Variance inflation factors: how much the other terms enlarge each term's variance.

    If a term has several columns, as a factor may, the result is a table of Fox and Monette's
    generalised factors, as in car.

    Args:
        mod: A fit of lm, glm or ivreg, with at least two terms.

    Example:
        >>> from rstyle import *
        >>> round(float(vif(lm("medv ~ lstat + age", data=data("Boston")))["age"]), 3)
        1.569
    """
    fit: Estimated = _require("vif", mod, Estimated)
    labels = fit.blueprint.term_labels
    if len(aliased := fit.solution.basis.aliased):
        raise ValueError(
            f"Other columns explain {listing(fit.names[aliased])} exactly, so the inflation is "
            "infinite. Leave the aliased columns out."
        )
    if len(labels) < 2:
        raise ValueError("vif() needs a model with at least two terms.")
    if not fit.blueprint.intercept:
        warn("The model has no intercept, so its inflation factors may not be sensible.")
    owners = fit.term_positions
    with suited_blas(fit.rank):
        root = fit.solution.own_root.times(np.eye(fit.rank))[owners >= 0]
        # factor.T @ factor is the correlation of the slopes. Its roots keep twice the digits.
        factor = np.asarray(np.linalg.qr(root.T / column_norms(root.T), mode="r"))
        inverted, owners = inverse(factor).T, owners[owners >= 0]
        blocks = (owners == term for term in range(len(labels)))
        factors = np.exp([_log_volume(factor[:, b]) + _log_volume(inverted[:, b]) for b in blocks])
    widths = np.bincount(owners)
    if widths.max() == 1:
        return pd.Series(factors, labels)
    table = {"GVIF": factors, "Df": widths, "GVIF^(1/(2*Df))": factors ** (0.5 / widths)}
    return pd.DataFrame(table, labels)


def _log_volume(columns: np.ndarray) -> float:
    """The log determinant of their cross-products."""
    return float(2 * np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())
