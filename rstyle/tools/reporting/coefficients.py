"""The table of coefficients, for anything that has `coef`, with tests if it has `vcov`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.families import Family
from rstyle.models.glm import wald
from rstyle.models.glm.coeftest import CoefficientTests, degrees_of_freedom
from rstyle.tools.reporting.frames import can

TESTS = ["estimate", "std.error", "statistic", "p.value"]
ENDS = ["conf.low", "conf.high"]


def coefficient_table(
    fit: Any, conf_int: bool = False, conf_level: float = 0.95, vcov: Any = None, **options: Any
) -> pd.DataFrame:
    """A row for each coefficient. `options` go to `vcov` if there is one, and else to `coef`."""
    chosen = options if vcov is None else {}
    table = _estimates(fit, fit.coef(**chosen))
    if not can(fit, "vcov"):
        if conf_int or vcov is not None:
            raise TypeError(
                f"A {type(fit).__name__} has no standard errors, so it has no intervals and "
                "takes no vcov."
            )
        return table
    estimates = table["estimate"].to_numpy()
    known = ~np.isnan(estimates)
    errors = np.full(len(table), np.nan)
    if vcov is not None:
        errors[known] = wald.standard_errors(wald.given_covariance(fit, vcov, **options))
    elif can(fit, "unit_errors"):  # With thousands of levels, the whole covariance is too large.
        errors[known] = fit.unit_errors() * np.sqrt(fit.dispersion)
    else:
        errors = wald.standard_errors(fit.vcov(**chosen))
    df = _own_freedom(fit, known.sum()) if vcov is None else degrees_of_freedom(fit, None)
    table[TESTS] = wald.wald_tests(estimates, errors, df)
    if conf_int:
        has_own = vcov is None and can(fit, "confint")
        table[ENDS] = (
            fit.confint(level=conf_level).to_numpy() if has_own else _ends(table, conf_level, df)
        )
    return table


def tested_table(
    tests: CoefficientTests, conf_int: bool = False, conf_level: float = 0.95
) -> pd.DataFrame:
    """The same table, from what coeftest gave."""
    table = tests[wald.headings(tests.df < np.inf)].set_axis(TESTS, axis=1)
    table = table.rename_axis("term").reset_index()
    if conf_int:
        table[ENDS] = _ends(table, conf_level, tests.df)
    return table


def _ends(table: pd.DataFrame, level: float, df: float) -> np.ndarray:
    tail = (1 - level) / 2
    quantile = special.ndtri(tail) if np.isinf(df) else special.stdtrit(df, tail)
    margins = quantile * table[["std.error"]].to_numpy() * [1, -1]
    return table[["estimate"]].to_numpy() + margins


def _own_freedom(fit: Any, rank: int) -> float:
    """As in `summary`: t tests where a dispersion was estimated, and otherwise z tests."""
    family = getattr(fit, "family", None)
    is_estimated = family.has_dispersion if isinstance(family, Family) else fit.classes is None
    return fit.nobs - rank if is_estimated else np.inf


def _estimates(fit: Any, values: Any) -> pd.DataFrame:
    """`term` and `estimate`, after the columns that tell several sets of coefficients apart."""
    if isinstance(values, pd.Series):
        return pd.DataFrame({"term": values.index, "estimate": values.to_numpy()})
    if not isinstance(values, pd.DataFrame):
        raise TypeError("Choose one model, and leave out sparse=.")
    # As in R, multinom has a row for each class, where the others have a column.
    by_set = values if values.columns.equals(getattr(fit, "coefnames", None)) else values.T
    table = by_set.index.repeat(by_set.shape[1]).to_frame(index=False)
    classes = getattr(fit, "classes", None)
    table.columns = [
        "y.level"
        if classes is not None and name in (None, "class") and column.isin(classes.levels).all()
        else name or "component"
        for name, (_, column) in zip(by_set.index.names, table.items(), strict=True)
    ]
    terms = np.tile(by_set.columns, len(by_set))
    return table.assign(term=terms, estimate=by_set.to_numpy().ravel())
