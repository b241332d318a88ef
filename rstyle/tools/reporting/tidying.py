"""broom's tidy."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number, refuse_unknown
from rstyle.models.glm.coeftest import CoefficientTests
from rstyle.tools.reporting.coefficients import ENDS, coefficient_table
from rstyle.tools.reporting.frames import ReportFrame, can, layout_for
from rstyle.tools.reporting.layouts import LAYOUTS

# With one of these, a path or a search stands for the one model that it picks.
CHOICES = {"s", "select", "id"}


def tidy(
    x: Any,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    *,
    vcov: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """A result as a data frame with broom's columns: for most models, a row per coefficient.

    Args:
        x: A fit with coefficients, or a result that broom covers, such as that of `anova`,
            `coeftest`, `boot`, `kmeans`, `prcomp`, `roc` or `confusionMatrix`.
        conf_int: Add `conf.low` and `conf.high`, from the model's `confint`.
        conf_level: Their coverage.
        exponentiate: Give exp of the estimates and the intervals, such as odds ratios. The
            standard errors stay on the scale of the link.
        vcov: A covariance matrix, or a function of the fit such as `vcovHC`. The tests and
            intervals are then those of `coeftest`.
        **options: Arguments for the function `vcov`, such as `type=`; or for the fit's `coef`,
            such as `s=`; or broom's for this model: `return_zeros` (glmnet), `matrix` (prcomp),
            `conf_method` (boot) and `by_class` (confusionMatrix).

    Example:
        >>> from rstyle import *
        >>> table = tidy(lm("Sales ~ Price", data=data("Carseats")), vcov=vcovHC, type="HC1")
        >>> round(float(table["std.error"][1]), 5)
        0.00528
    """
    level = number("conf_level", conf_level, 0, 1, strict=True)
    if flag("conf_int", conf_int):
        options |= {"conf_int": True, "conf_level": level}
    if vcov is not None:
        options["vcov"] = vcov
    layout = layout_for(x, LAYOUTS)
    if can(x, "coef") and (layout is None or options.keys() & CHOICES):
        takes = inspect.signature(x.coef).parameters
        if vcov is None and "options" not in takes:
            refuse_unknown(
                "tidy", options, ["conf_int", "conf_level", "exponentiate", "vcov", *takes]
            )
        table = coefficient_table(x, **options)
    elif layout is None:
        advice = " It has no coefficients: try glance() or augment()." * can(x, "predict")
        raise TypeError(f"tidy() is not defined for a {type(x).__name__}.{advice}")
    else:
        own = list(inspect.signature(layout).parameters)[1:]
        refuse_unknown(f"For a {type(x).__name__}, tidy", options, own or ["x"])
        table = layout(x, **options)
    if flag("exponentiate", exponentiate):
        table = _exponentiated(x, table)
    return ReportFrame(table)


def _exponentiated(x: Any, table: pd.DataFrame) -> pd.DataFrame:
    if "bias" in table:
        estimate = "statistic"
    elif {"term", "estimate"} <= set(table) and (can(x, "coef") or isinstance(x, CoefficientTests)):
        estimate = "estimate"
    else:
        raise TypeError(f"This table of a {type(x).__name__} has no coefficients to exponentiate.")
    with np.errstate(over="ignore"):
        return table.assign(**{n: np.exp(table[n]) for n in (estimate, *ENDS) if n in table})
