"""Analysis of variance and of deviance."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import choice
from rstyle.base.errors import warn
from rstyle.base.printing import aligned_numbers, p_value_column, table_text
from rstyle.base.results import PrintedFrame
from rstyle.models.glm.regression import Regression, comparable
from rstyle.solvers.glm.fitting import leading_deviance
from rstyle.solvers.glm.nesting import is_nested
from rstyle.solvers.triangular import suited_blas

DIGITS = 5


class AnovaTable(PrintedFrame):
    """A data frame that prints as R's anova does."""

    _metadata: ClassVar[list[str]] = ["heading"]
    heading = ""

    def __repr__(self) -> str:
        columns, p = {}, None
        for name, column in self.items():
            values = column.to_numpy(dtype=float)
            if name.startswith("Pr("):
                columns[name], p = p_value_column(values, DIGITS - 1, ""), values
                continue
            largest = np.abs(values[np.isfinite(values)]).max(initial=0)
            decimals = DIGITS - round(np.log10(largest)) if largest else 0
            decimals = DIGITS - 1 if name in ("F", "F value", "Cp") else max(decimals, 0)
            columns[name] = aligned_numbers(values.round(decimals), DIGITS, "")
        return f"{self.heading}\n{table_text(self.index, columns, p)}"


def analyse(fit: Regression, others: Sequence[Any], test: Any, is_lm: bool) -> AnovaTable:
    if test is None:
        test = not is_lm and ("F" if fit.family.has_dispersion else "Chisq")
    if test is not False:
        test = choice("test", test, ("Chisq", "LRT", "F"))
    if test == "F" and not fit.family.has_dispersion:
        warn(f'An F test does not suit the {fit.family.family} family. Use test="Chisq".')
    if others:
        lines, table = _between_fits(comparable("anova", fit, others), test, is_lm)
    else:
        lines, table = _variance_by_term(fit, test) if is_lm else _deviance_by_term(fit, test)
    result = AnovaTable(table)
    title = f"Analysis of {'Variance' if is_lm else 'Deviance'} Table"
    result.heading = "\n".join([title, "", *lines])
    return result


def _tests(
    test: Any, df: np.ndarray, gains: np.ndarray, largest: Regression, f_name: str = "F"
) -> dict[str, np.ndarray]:
    """The columns that test each of `gains`, with the dispersion of the `largest` model."""
    if not test:
        return {}
    count = np.where(df == 0, np.nan, np.abs(df))
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.maximum(gains * np.sign(df) / largest.dispersion, 0)
    statistic = np.where(df == 0, np.nan, statistic)
    chi_squared = special.chdtrc(count, statistic)
    if test != "F":
        return {"Pr(>Chi)": chi_squared}
    ratio = statistic / count
    if not largest.family.has_dispersion:
        return {f_name: ratio, "Pr(>F)": chi_squared}
    return {f_name: ratio, "Pr(>F)": special.fdtrc(count, largest.df_residual, ratio)}


def _widths(fit: Regression) -> np.ndarray:
    """How many estimated columns there are before any term, and after each."""
    intercept = int(fit.blueprint.intercept)
    terms = fit.blueprint.assign[fit.solution.basis.kept[intercept:] - intercept]
    counts = np.bincount(terms, minlength=len(fit.blueprint.term_labels))
    return np.cumsum([intercept, *counts])


def _variance_by_term(fit: Regression, test: Any) -> tuple[list[str], pd.DataFrame]:
    widths = _widths(fit)
    present = np.flatnonzero(np.diff(widths))
    df = np.append(np.diff(widths)[present], fit.df_residual)
    sums = np.append(fit.solution.sequential_squares(widths.tolist())[present], fit.deviance)
    tests = _tests(test, df, np.append(sums[:-1], np.nan), fit, "F value")
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": sums / np.where(df, df, np.nan), **tests}
    terms = fit.blueprint.term_labels
    labels = [*(terms[k] for k in present), "Residuals"]
    return [f"Response: {fit.record.y_name}"], pd.DataFrame(columns, labels)


def _deviance_by_term(fit: Regression, test: Any) -> tuple[list[str], pd.DataFrame]:
    widths = _widths(fit)
    with suited_blas(fit.solution.width):
        deviances = np.array([leading_deviance(fit.solution, width) for width in widths])
    df = np.diff(widths, prepend=np.nan)
    gains = np.maximum(-np.diff(deviances, prepend=np.nan), 0)
    columns = {"Df": df, "Deviance": gains, "Resid. Df": fit.nobs - widths, "Resid. Dev": deviances}
    lines = [
        f"Model: {fit.family.family}, link: {fit.family.link}",
        f"Response: {fit.record.y_name}",
        "Terms added sequentially (first to last)",
        "",
    ]
    labels = ["NULL", *fit.blueprint.term_labels]
    return lines, pd.DataFrame(columns | _tests(test, df, gains, fit), labels)


def _between_fits(fits: list[Regression], test: Any, is_lm: bool) -> tuple[list[str], pd.DataFrame]:
    first = fits[0]
    for fit in fits[1:]:
        if fit.family != first.family:
            raise ValueError(f"The models differ in family: {first.family} and {fit.family}.")
        if not np.array_equal(fit.solution.problem.weights, first.solution.problem.weights):
            raise ValueError("The models have different weights, so they cannot be compared.")
    left = np.array([fit.df_residual for fit in fits])
    deviances = np.array([fit.deviance for fit in fits])
    df, gains = -np.diff(left, prepend=np.nan), -np.diff(deviances, prepend=np.nan)
    tested = gains.copy()
    for row, pair in enumerate(pairwise(fits), start=1):
        if test and df[row] and not are_nested(*sorted(pair, key=lambda fit: fit.rank)):
            warn(f"Models {row} and {row + 1} are not nested, so there is no test. Use AIC.")
            tested[row] = np.nan
    names = ("Res.Df", "RSS", "Df", "Sum of Sq")
    names = names if is_lm else ("Resid. Df", "Resid. Dev", "Df", "Deviance")
    columns = dict(zip(names, (left, deviances, df, gains), strict=True))
    columns |= _tests(test, df, tested, fits[left.argmin()])
    lines = [f"Model {number}: {fit.formula}" for number, fit in enumerate(fits, start=1)]
    return lines, pd.DataFrame(columns, pd.RangeIndex(1, len(fits) + 1))


def are_nested(small: Regression, large: Regression) -> bool:
    """Whether the large model can match an arbitrary linear predictor of the small one."""
    inner, outer = small.solution.problem, large.solution.problem
    with suited_blas(large.solution.width):
        return is_nested(inner.z, outer.z, inner.offset - outer.offset)
