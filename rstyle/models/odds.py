"""Odds ratios between two classes of a multinomial fit."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.factors import find_levels
from rstyle.models.cv_glmnet import CvGlmnetFit
from rstyle.models.dmr import DmrFit
from rstyle.models.glmnet import GlmnetFit


def odds_ratio(fit: Any, numerator: Any, denominator: Any, **options: Any) -> pd.Series:
    """What one more unit of each column multiplies the odds of one class against another by.

    This holds the other columns fixed, interactions included.

    Args:
        fit: A multinomial glmnet or cv_glmnet fit, or a dmr fit.
        numerator: The class whose odds these are.
        denominator: The class that it is compared with.
        **options: Which model, as for the fit's `coef`: `s` or `select`.

    Example:
        >>> from rstyle import *
        >>> fit = glmnet("type ~ .*RI", data=data("fgl"), family="multinomial", lambda_=0.03349355)
        >>> round(float(odds_ratio(fit, "WinNF", "WinF")["Mg"]), 3)
        0.662
    """
    is_multinomial = isinstance(fit, GlmnetFit | CvGlmnetFit) and fit.family == "multinomial"
    if not (is_multinomial or isinstance(fit, DmrFit)):
        raise TypeError("odds_ratio needs a multinomial fit. For two classes, use exp(coef(fit)).")
    table = fit.coef(sparse=True, **options)
    if isinstance(table.columns, pd.MultiIndex):
        raise ValueError("odds_ratio needs one model of the path. Pass one s= or select=.")
    (top,) = find_levels("numerator", numerator, table.columns)
    (bottom,) = find_levels("denominator", denominator, table.columns)
    return np.exp(table[1:, top] - table[1:, bottom]).rename(f"{numerator} to {denominator}")
