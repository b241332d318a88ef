"""Confidence intervals for coefficients."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import number
from rstyle.base.errors import listing, warn
from rstyle.base.positions import resolve_positions
from rstyle.base.text import number_text
from rstyle.models.glm.estimated import Estimated
from rstyle.models.glm.regression import Regression
from rstyle.models.glm.wald import errors_of, given_covariance
from rstyle.parallel.bars import progress
from rstyle.solvers.glm.profile import profile_end
from rstyle.solvers.triangular import suited_blas


def interval_request(names: pd.Index, parm: Any, level: Any) -> tuple[np.ndarray, float]:
    """The positions of the coefficients, and the probability in each tail."""
    tail = (1 - number("level", level, 0, 1, strict=True)) / 2
    chosen = slice(None) if parm is None else parm
    return resolve_positions("parm", chosen, len(names), names, unit="coefficient"), tail


def _table(fit: Estimated, chosen: np.ndarray, tail: float, margins: np.ndarray) -> pd.DataFrame:
    ends = fit.coef().to_numpy()[chosen, None] + margins * [-1, 1]
    labels = [f"{number_text(100 * share, 6)} %" for share in (tail, 1 - tail)]
    return pd.DataFrame(ends, fit.names[chosen], labels)


def wald_intervals(fit: Estimated, parm: Any, level: Any, vcov: Any, df: float) -> pd.DataFrame:
    """From the t distribution, which is the normal if `df` is infinite."""
    chosen, tail = interval_request(fit.names, parm, level)
    errors = np.full(len(fit.names), np.nan)
    covariance = None if vcov is None else given_covariance(fit, vcov)
    errors[fit.solution.basis.kept] = errors_of(fit, covariance)
    quantile = special.ndtri(1 - tail) if np.isinf(df) else special.stdtrit(df, 1 - tail)
    return _table(fit, chosen, tail, quantile * errors[chosen, None])


def profile_intervals(fit: Regression, parm: Any, level: Any) -> pd.DataFrame:
    chosen, tail = interval_request(fit.names, parm, level)
    solution = fit.solution
    if not (solution.converged or solution.separated):
        raise ValueError("The fit did not converge, so it has no profile. Raise maxit.")
    rise = fit.dispersion * special.ndtri(tail) ** 2
    margins = np.full((len(chosen), 2), np.nan)
    if np.isnan(rise):
        return _table(fit, chosen, tail, margins)
    estimated = np.flatnonzero(np.isin(chosen, solution.basis.kept))
    for row in progress(estimated, description="profiles"):
        contrast = solution.basis.contrast(chosen[row])
        with suited_blas(fit.solution.width):
            margins[row] = [profile_end(solution, sign * contrast, rise) for sign in (-1, 1)]
    if len(failed := estimated[np.isnan(margins[estimated]).any(axis=1)]):
        warn(
            f"The likelihood could not be profiled for {listing(fit.names[chosen[failed]])}, so "
            "those limits are missing. The fit is at or near the edge of what the family allows."
        )
    return _table(fit, chosen, tail, margins)
