"""AER's summary of an ivreg fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import checked
from rstyle.base.printing import (
    STARS_LEGEND,
    aligned_numbers,
    brief,
    p_value_column,
    p_value_texts,
    table_text,
)
from rstyle.base.results import Result, Section, dropped_note
from rstyle.models.glm import wald
from rstyle.models.glm.summaries import DIGITS, residual_lines
from rstyle.models.glm.two_stages import TwoStages


@dataclass(frozen=True, repr=False, eq=False)
class IvSummary(Result):
    """The fields are those of R's summary.ivreg."""

    fit: TwoStages
    coefficients: pd.DataFrame
    sigma: float
    r_squared: float
    adj_r_squared: float
    # That every slope is 0: statistic, p-value, df1 and df2.
    waldtest: pd.Series
    diagnostics: pd.DataFrame | None

    @classmethod
    def of(cls, fit: TwoStages, vcov: Any, df: float, diagnostics: bool) -> "IvSummary":
        covariance = None if vcov is None else wald.given_covariance(fit, vcov)
        estimates, problem = fit.solution.coefficients, fit.solution.problem
        tests = wald.wald_tests(estimates, wald.errors_of(fit, covariance), df)
        response = problem.y - problem.offset
        centre = np.average(response, weights=problem.weights) if fit.blueprint.intercept else 0
        unexplained = fit.deviance / (problem.weights @ (response - centre) ** 2 or np.nan)
        count = fit.rank - fit.blueprint.intercept
        statistic = wald.joint_statistic(fit, covariance, count)
        if np.isinf(df):
            p_value = special.chdtrc(count, statistic)
        else:
            statistic /= count or np.nan
            p_value = special.fdtrc(count, df, statistic)
        return cls(
            fit,
            pd.DataFrame(tests, fit.names[fit.solution.basis.kept], wald.headings(df < np.inf)),
            float(np.sqrt(fit.dispersion)),
            float(1 - unexplained),
            float(1 - unexplained * fit.df_null / (fit.df_residual or np.nan)),
            pd.Series([statistic, p_value, count, df], ["statistic", "p-value", "df1", "df2"]),
            fit.diagnostic_tests(vcov if callable(vcov) else None) if diagnostics else None,
        )

    @checked
    def coef(self) -> pd.DataFrame:
        """The table of estimates, standard errors and tests."""
        return self.coefficients.copy()

    def _sections(self) -> Iterator[Section]:
        fit, table = self.fit, self.coefficients
        yield f"Call:\n{fit.call_text}"
        yield residual_lines(fit, "Residuals", rounded=False)
        tests = wald.tests_text(list(table.index), list(table.columns), table.to_numpy(), DIGITS)
        more = "" if self.diagnostics is None else _diagnostic_lines(self.diagnostics)
        if STARS_LEGEND in more:
            tests = tests.removesuffix(f"\n{STARS_LEGEND}")
        yield f"Coefficients:\n{tests}"
        yield more
        statistic, p_value, count, df = self.waldtest
        freedom = f"{count:.0f}" if np.isinf(df) else f"{count:.0f} and {df:.10g}"
        p_text = p_value_texts([p_value], DIGITS, "2.2e-16")[0]
        lines = [
            f"Residual standard error: {self.sigma:.4g} on {fit.df_residual} degrees of freedom",
            fit.dropped and f"  {dropped_note(fit.dropped)}",
            f"Multiple R-Squared: {brief(self.r_squared)},"
            f"    Adjusted R-squared: {brief(self.adj_r_squared)}",
            count and f"Wald test: {brief(statistic)} on {freedom} DF,  p-value: {p_text}",
        ]
        yield "\n".join(str(line) for line in lines if line)


def _diagnostic_lines(table: pd.DataFrame) -> str:
    p = table["p-value"].to_numpy()
    columns = {
        "df1": aligned_numbers(table["df1"]),
        "df2": aligned_numbers(table["df2"]),
        "statistic": aligned_numbers(table["statistic"].round(DIGITS - 1), DIGITS),
        "p-value": p_value_column(p, DIGITS - 1),
    }
    return f"Diagnostic tests:\n{table_text(table.index, columns, p)}"
