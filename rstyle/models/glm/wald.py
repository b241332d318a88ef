"""Tests of coefficients from their covariance, whichever estimate of it the user chooses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.errors import listing, warn
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.printing import aligned_numbers, p_value_column, table_text
from rstyle.base.vectors import has_names
from rstyle.solvers.triangular import cholesky, suited_blas

# The condition number from which a covariance's square root counts as singular.
SINGULAR = 1e7


def wald_tests(estimates: np.ndarray, errors: np.ndarray, df: float) -> np.ndarray:
    """The columns that `headings` names. With an infinite `df` they are z tests."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = estimates / errors
    far = -np.abs(ratios)
    tails = special.ndtr(far) if np.isinf(df) else special.stdtr(df, far)
    return np.array([estimates, errors, ratios, 2 * tails]).T


def headings(is_t: bool) -> list[str]:
    statistic = "t" if is_t else "z"
    return ["Estimate", "Std. Error", f"{statistic} value", f"Pr(>|{statistic}|)"]


def tests_text(names: Sequence[Any], titles: Sequence[str], table: np.ndarray, digits: int) -> str:
    """The table of `wald_tests`, as R's printCoefmat lays it out."""
    pairs = table[:, :2].T
    sizes = np.abs(pairs[np.isfinite(pairs) & (pairs != 0)])
    decimals = digits - 1 - int(np.floor(np.log10(sizes.min()))) if len(sizes) else 1
    both = aligned_numbers(pairs.round(min(max(decimals, 1), 300)), digits)
    texts = [
        both[: len(names)],
        both[len(names) :],
        aligned_numbers(table[:, 2].round(digits - 1), digits),
        p_value_column(table[:, 3], digits - 1),
    ]
    return table_text(names, dict(zip(titles, texts, strict=True)), table[:, 3])


def given_covariance(fit: Any, vcov: Any, **options: Any) -> pd.DataFrame:
    """A user's `vcov`, for the coefficients that are not aliased. `options` go to a function."""
    if callable(vcov):
        vcov = vcov(fit, **options)
    elif options:
        raise TypeError(
            f"Got {listing(options)}, which only a function passed as vcov= could take. "
            "The other arguments are vcov and df."
        )
    estimates = named_estimates(fit)
    names = estimates.index[estimates.notna()]
    vcov = vcov.to_frame() if isinstance(vcov, NamedMatrix) else vcov
    if np.ndim(vcov) != 2 or len(vcov) != np.shape(vcov)[1]:
        raise TypeError("vcov must be a square matrix, or a function of the fit, such as vcovHC.")
    values = np.asarray(vcov, dtype=float)
    if isinstance(vcov, pd.DataFrame) and has_names(vcov.columns):
        rows = vcov.index if has_names(vcov.index) else vcov.columns
        if not (rows.equals(names) and vcov.columns.equals(names)):
            if len(absent := names[~(names.isin(rows) & names.isin(vcov.columns))]):
                raise ValueError(f"vcov has no entry for {listing(absent)}. Is it of another fit?")
            if len(extra := rows.difference(estimates.index)):
                raise ValueError(f"The fit has no {listing(extra)}. Is vcov of another fit?")
            values = values[np.ix_(rows.get_indexer(names), vcov.columns.get_indexer(names))]
    elif len(values) == len(estimates):
        values = values[np.ix_(estimates.notna(), estimates.notna())]
    elif len(values) != len(names):
        raise ValueError(f"vcov has {len(values)} rows, but the fit has {len(names)} coefficients.")
    return pd.DataFrame(values, names, names)


def named_estimates(fit: Any) -> pd.Series:
    """The coefficients as `vcov` orders and names them, which for a table is row by row."""
    estimates = fit.coef()
    if isinstance(estimates, pd.Series):
        return estimates
    return pd.Series(estimates.to_numpy().ravel(), fit.vcov().index)


def standard_errors(covariance: pd.DataFrame) -> np.ndarray:
    variances = covariance.to_numpy().diagonal()
    if (negative := variances < 0).any():
        warn(
            f"vcov gives {listing(covariance.index[negative])} a negative variance, and so no "
            "standard error. If it is from vcovCL, pass fix=True there."
        )
    return np.sqrt(np.where(negative, np.nan, variances))


def errors_of(fit: Any, covariance: pd.DataFrame | None) -> np.ndarray:
    """A regression's standard errors. None stands for its usual covariance."""
    if covariance is None:
        return fit.unit_errors() * np.sqrt(fit.dispersion)
    return standard_errors(covariance)


def either_vcov(vcov: Any, vcov_: Any) -> Any:
    """R calls this argument `vcov.`, and its users mostly write `vcov`."""
    if vcov is not None and vcov_ is not None:
        raise TypeError("vcov and vcov_ are the same argument. Pass one.")
    return vcov_ if vcov is None else vcov


def joint_statistic(fit: Any, covariance: pd.DataFrame | None, count: int) -> float:
    """Wald's chi-squared that a linear fit's last `count` coefficients are 0.

    It is NaN for a singular covariance. None stands for the usual one, which need not be formed.
    """
    if not count:
        return np.nan
    if covariance is None:
        return fit.solution.explained(fit.rank - count) / (fit.dispersion or np.nan)
    estimates, block = fit.solution.coefficients[-count:], covariance.to_numpy()[-count:, -count:]
    if not (np.isfinite(block).all() and (block.diagonal() > 0).all()):
        return np.nan
    errors = np.sqrt(block.diagonal())
    with suited_blas(count):
        factor = cholesky(np.column_stack([block / errors, estimates]) / errors[:, None], SINGULAR)
    return np.nan if factor is None else float(factor[:, -1] @ factor[:, -1])
