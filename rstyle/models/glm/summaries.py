"""R's summaries of lm and glm fits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import checked, number
from rstyle.base.printing import aligned_numbers, brief, named_text, p_value_texts, padded
from rstyle.base.results import Result, Section, dropped_note
from rstyle.models.glm.estimated import Estimated
from rstyle.models.glm.regression import Regression
from rstyle.models.glm.wald import headings, tests_text, wald_tests

DIGITS = 4
QUARTILES = ("Min", "1Q", "Median", "3Q", "Max")


def _explained(fit: Regression) -> np.float64:
    """The null deviance less a linear model's, without the cancellation."""
    return np.float64(fit.solution.explained(int(fit.blueprint.intercept)))


def _tests(fit: Regression, dispersion: float, is_estimated: bool) -> np.ndarray:
    errors = fit.unit_errors() * np.sqrt(dispersion)
    return wald_tests(
        fit.solution.coefficients, errors, fit.df_residual if is_estimated else np.inf
    )


def residual_lines(fit: Estimated, title: str, rounded: bool = True) -> str:
    values = fit.row_residuals("deviance")[fit.solution.used]
    quartiles = np.quantile(values, np.linspace(0, 1, 5))
    if rounded and (largest := np.abs(quartiles).max()) > 0:
        quartiles = quartiles.round(max(0, DIGITS + 1 - round(np.log10(largest))))
    return f"{title}:\n{named_text(QUARTILES, quartiles, DIGITS)}"


@dataclass(frozen=True, repr=False, eq=False)
class _Summary(Result):
    fit: Regression
    _tests: np.ndarray
    _is_estimated: bool

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each coefficient that is not aliased."""
        rows = self.fit.names[self.fit.solution.basis.kept]
        return pd.DataFrame(self._tests, rows, headings(self._is_estimated), copy=True)

    @checked
    def coef(self) -> pd.DataFrame:
        """The table of estimates, standard errors and tests."""
        return self.coefficients

    @property
    def aliased(self) -> pd.Series:
        return self.fit.coef().isna()

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom, and the number of coefficients."""
        return self.fit.rank, self.fit.df_residual, len(self.fit.names)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        names = self.coefficients.index
        return pd.DataFrame(self.fit.solution.unit_covariance(), names, names)

    def _coefficient_lines(self) -> str:
        names, basis = list(self.fit.names), self.fit.solution.basis
        if not len(names):
            return "No Coefficients"
        table = np.full((len(names), 4), np.nan)
        table[basis.kept] = self._tests
        title = "Coefficients:"
        if len(basis.aliased):
            title += f" ({len(basis.aliased)} not defined because of singularities)"
        return f"{title}\n{tests_text(names, headings(self._is_estimated), table, DIGITS)}"


@dataclass(frozen=True, repr=False, eq=False)
class LmSummary(_Summary):
    """The fields are those of R's summary.lm."""

    sigma: float
    r_squared: float
    adj_r_squared: float

    @classmethod
    def of(cls, fit: Regression) -> "LmSummary":
        total = fit.null_deviance or np.nan
        adjusted = fit.deviance / total * fit.df_null / (fit.df_residual or np.nan)
        sigma = float(np.sqrt(fit.dispersion))
        tests = _tests(fit, fit.dispersion, True)
        return cls(fit, tests, True, sigma, float(_explained(fit) / total), 1 - adjusted)

    @property
    def residuals(self) -> np.ndarray:
        """Times the roots of the weights."""
        return self.fit.row_residuals("pearson")

    @property
    def fstatistic(self) -> pd.Series | None:
        """value, numdf and dendf; None if the model has no predictors."""
        fit = self.fit
        if (count := fit.df_null - fit.df_residual) == 0:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            value = _explained(fit) / count / fit.dispersion
        return pd.Series([value, count, fit.df_residual], ["value", "numdf", "dendf"])

    def _sections(self) -> Iterator[Section]:
        fit = self.fit
        yield f"Call:\n{fit.call_text}"
        yield residual_lines(fit, "Weighted Residuals" if fit.is_weighted else "Residuals")
        yield self._coefficient_lines()
        lines = [
            f"Residual standard error: {self.sigma:.4g} on {fit.df_residual} degrees of freedom"
        ]
        if fit.dropped:
            lines.append(f"  {dropped_note(fit.dropped)}")
        if (test := self.fstatistic) is not None:
            value, above, below = test
            p = p_value_texts([special.fdtrc(above, below, value)], DIGITS, "2.2e-16")[0]
            lines += [
                f"Multiple R-squared:  {brief(self.r_squared)},"
                f"    Adjusted R-squared:  {brief(self.adj_r_squared)}",
                f"F-statistic: {brief(value)} on {above:.0f} and {below:.0f} DF,  p-value: {p}",
            ]
        if fit.solution.is_perfect:
            lines.append("The fit is essentially perfect, so the tests are unreliable.")
        yield "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class GlmSummary(_Summary):
    """The fields are those of R's summary.glm."""

    dispersion: float
    deviance: float
    null_deviance: float
    df_residual: int
    df_null: int
    aic: float
    iter: int
    _notes: str

    @classmethod
    def of(cls, fit: Regression, known: float | None, notes: str) -> "GlmSummary":
        scale = fit.dispersion if known is None else number("dispersion", known, 0, strict=True)
        is_estimated = known is None and fit.family.has_dispersion
        tests = _tests(fit, scale, is_estimated)
        deviances = fit.deviance, fit.null_deviance, fit.df_residual, fit.df_null
        return cls(
            fit, tests, is_estimated, scale, *deviances, fit.AIC(), fit.solution.iterations, notes
        )

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return self.cov_unscaled * self.dispersion

    @property
    def deviance_resid(self) -> np.ndarray:
        return self.fit.residuals("deviance")

    def _sections(self) -> Iterator[Section]:
        fit = self.fit
        yield f"Call:\n{fit.call_text}"
        yield residual_lines(fit, "Deviance Residuals")
        yield self._coefficient_lines()
        yield (
            f"(Dispersion parameter for {fit.family.family} family "
            f"taken to be {brief(self.dispersion, 7)})"
        )
        null, residual = padded(aligned_numbers([self.null_deviance, self.deviance], DIGITS + 1))
        width = len(str(self.df_null))
        lines = [
            f"    Null deviance: {null}  on {self.df_null}  degrees of freedom",
            f"Residual deviance: {residual}  on {self.df_residual:{width}}  degrees of freedom",
            *([f"  {dropped_note(fit.dropped)}"] if fit.dropped else []),
            f"AIC: {brief(self.aic, DIGITS + 1)}",
        ]
        yield "\n".join(lines)
        yield f"Number of Fisher Scoring iterations: {self.iter}"
        yield self._notes
