"""Odds ratios between two classes of a logistic or multinomial fit."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import refuse_unknown
from rstyle.base.factors import find_levels
from rstyle.models.cv_glmnet import CvGlmnetFit
from rstyle.models.dmr.result import DmrFit
from rstyle.models.glm.results import GlmFit
from rstyle.models.glmnet.result import GlmnetFit


def odds_ratio(fit: Any, numerator: Any = None, denominator: Any = None, **options: Any) -> Any:
    """What one more unit of each column multiplies the odds of one class against another by.

    This holds the other columns fixed, interactions included. A glm gives a data frame of
    `odds_ratio` and the ends of its interval, from `confint`; a path gives a Series.

    Args:
        fit: A logistic glm, a multinomial glmnet or cv_glmnet fit, or a dmr fit.
        numerator: The class whose odds these are. For a glm, by default the success.
        denominator: The class that it is compared with.
        **options: For a glm, `level` and `vcov`, as for `confint`. For a path, which model, as for
            the fit's `coef`: `s` or `select`.

    Example:
        >>> from rstyle import *
        >>> fit = glmnet("type ~ .*RI", data=data("fgl"), family="multinomial", lambda_=0.03349355)
        >>> round(float(odds_ratio(fit, "WinNF", "WinF")["Mg"]), 3)
        0.662
        >>> fit = glm("Default ~ duration", data=data("credit"), family="binomial")
        >>> odds_ratio(fit).loc["duration"].round(3).tolist()
        [1.038, 1.027, 1.05]
    """
    if isinstance(fit, GlmFit):
        return _logistic(fit, numerator, denominator, options)
    is_multinomial = isinstance(fit, GlmnetFit | CvGlmnetFit) and fit.family == "multinomial"
    if not (is_multinomial or isinstance(fit, DmrFit)):
        raise TypeError(
            "odds_ratio needs a logistic glm, or a multinomial fit of glmnet, cv_glmnet or dmr. "
            "For a binomial path or multinom, use tidy(fit, exponentiate=True)."
        )
    if numerator is None or denominator is None:
        raise TypeError("Name the two classes to compare: odds_ratio(fit, numerator, denominator).")
    table = fit.coef(sparse=True, **options)
    if isinstance(table.columns, pd.MultiIndex):
        raise ValueError("odds_ratio needs one model of the path. Pass one s= or select=.")
    (top,) = find_levels("numerator", numerator, table.columns)
    (bottom,) = find_levels("denominator", denominator, table.columns)
    return np.exp(table[1:, top] - table[1:, bottom]).rename(f"{numerator} to {denominator}")


def _logistic(
    fit: GlmFit, numerator: Any, denominator: Any, options: dict[str, Any]
) -> pd.DataFrame:
    refuse_unknown("odds_ratio", options, ("level", "vcov"))
    if fit.family.link != "logit":
        raise ValueError(
            f"Only the logit link gives odds ratios, and this fit has the {fit.family.link} link."
        )
    if not fit.blueprint.intercept and fit.blueprint.factors:
        raise ValueError(
            "Without an intercept, a factor's coefficients give odds, not odds ratios. Fit with "
            "one, or use tidy(fit, exponentiate=True)."
        )
    sign = _direction(fit, numerator, denominator)
    ends = fit.confint(**options)
    ends[:] = sign * ends.to_numpy()[:, ::sign]
    ends.insert(0, "odds_ratio", sign * fit.coef().to_numpy())
    with np.errstate(over="ignore"):
        return np.exp(ends.iloc[int(fit.blueprint.intercept) :])


def _direction(fit: GlmFit, numerator: Any, denominator: Any) -> int:
    """1 for the odds of the success, and −1 for those of the failure."""
    signs = set()
    for name, level, sign in (("numerator", numerator, 1), ("denominator", denominator, -1)):
        if level is None:
            continue
        if fit.classes is None:
            raise TypeError(f"This fit's response has no classes to name. Leave out {name}.")
        (place,) = find_levels(name, level, fit.classes.seen)
        signs.add(sign if place else -sign)
    if len(signs) > 1:
        raise ValueError("numerator and denominator are the same class.")
    return signs.pop() if signs else 1
