"""What glm and lm return."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number
from rstyle.base.families import Family
from rstyle.base.memory import require_memory
from rstyle.base.printing import brief, vector_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import Classes
from rstyle.design.training import Training
from rstyle.models.glm import anova, intervals, prediction, summaries
from rstyle.plots.canvas import PlotOptions
from rstyle.solvers.glm.fitting import Solution, leading_deviance
from rstyle.solvers.glm.scoring import working

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RESIDUAL_TYPES = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Result):
    """What lm and glm share. Values per row cover the rows that `index` labels."""

    default_residuals: ClassVar[str]

    solution: Solution
    blueprint: Blueprint
    y_name: str
    index: pd.Index
    dropped: int
    is_weighted: bool
    # Whether offset= was given, and its text if it was an expression, which new data can supply.
    has_offset_argument: bool
    offset_text: str | None

    @classmethod
    def of(cls, solution: Solution, training: Training, offset: Any, **more: Any) -> Self:
        is_expression = isinstance(offset, str) and training.blueprint.formula is not None
        return cls(
            solution,
            training.blueprint,
            training.y_name,
            training.index,
            training.dropped,
            training.per_row["weights"] is not None,
            offset is not None,
            offset if is_expression else None,
            **more,
        )

    @cached_property
    def names(self) -> pd.Index:
        """Of the coefficients."""
        return pd.Index(summaries.coefficient_names(self.blueprint))

    @property
    def call(self) -> str:
        raise NotImplementedError

    @property
    def formula(self) -> str:
        """The formula, or one that stands for the matrix form."""
        return self.blueprint.formula or f"{self.y_name} ~ x"

    @property
    def family(self) -> Family:
        return self.solution.problem.family

    @property
    def coefficients(self) -> pd.Series:
        return self.coef()

    @property
    def deviance(self) -> float:
        return self.solution.point.deviance

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the intercept, if there is one, and the offset."""
        return leading_deviance(self.solution, int(self.blueprint.intercept))

    @property
    def nobs(self) -> int:
        """How many rows have a positive weight."""
        return len(self.solution.problem.y)

    @property
    def rank(self) -> int:
        return len(self.solution.basis.kept)

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def df_null(self) -> int:
        return self.nobs - self.blueprint.intercept

    @property
    def y(self) -> np.ndarray:
        return self.solution.whole.y.copy()

    @property
    def prior_weights(self) -> np.ndarray:
        return self.solution.whole.weights.copy()

    @property
    def weights(self) -> np.ndarray:
        """The working weights, which for lm are the prior ones."""
        return self._working()[1]

    @property
    def linear_predictors(self) -> np.ndarray:
        whole, point = self.solution.whole, self.solution.point
        if self.nobs == len(whole.y):
            return point.eta.copy()
        return whole.z @ point.beta + whole.offset

    @property
    def fitted_values(self) -> np.ndarray:
        return self.family.linkinv(self.linear_predictors)

    @cached_property
    def dispersion(self) -> float:
        """1 for binomial and poisson; otherwise Pearson's statistic over `df_residual`."""
        if not self.family.has_dispersion:
            return 1.0
        if self.df_residual == 0:
            return np.nan
        pearson = self.deviance if self.family.is_linear else np.sum(self.residuals("pearson") ** 2)
        return float(pearson / self.df_residual)

    def _working(self) -> tuple[np.ndarray, np.ndarray]:
        whole, eta = self.solution.whole, self.linear_predictors
        return working(self.family, whole.y, whole.weights, eta, self.family.linkinv(eta))

    @checked
    def coef(self, complete: bool = True) -> pd.Series:
        """The coefficients. An aliased one is missing, or left out if not `complete`."""
        basis = self.solution.basis
        values = np.full(len(self.names), np.nan)
        values[basis.kept] = basis.uncentre(self.solution.point.beta)
        estimates = pd.Series(values, self.names, copy=False)
        return estimates if flag("complete", complete) else estimates.iloc[basis.kept]

    @checked
    def vcov(self, complete: bool = True) -> pd.DataFrame:
        """The covariance of the coefficients, with aliased ones as in `coef`."""
        kept = self.solution.basis.kept
        root = self.solution.basis.uncentre(self.solution.root)
        covariance = self.dispersion * (root @ root.T)
        if not flag("complete", complete):
            return pd.DataFrame(covariance, self.names[kept], self.names[kept])
        count = len(self.names)
        require_memory(8 * count**2, f"A {count:,} × {count:,} covariance", "Pass complete=False.")
        padded = np.full((count, count), np.nan)
        padded[np.ix_(kept, kept)] = covariance
        return pd.DataFrame(padded, self.names, self.names)

    def fitted(self) -> np.ndarray:
        """The fitted means."""
        return self.fitted_values

    @checked
    def residuals(self, type: str | None = None) -> np.ndarray:
        """The residuals.

        Args:
            type: "deviance" (glm's default), "pearson", "working" or "response" (lm's default).
        """
        kind = choice("type", self.default_residuals if type is None else type, RESIDUAL_TYPES)
        if kind == "working":
            return self._working()[0]
        if kind == "response":
            return self.solution.whole.y - self.fitted_values
        problem, mu = self.solution.problem, self.solution.point.mu
        values = np.zeros(len(self.index))
        if kind == "deviance":
            squares = problem.weights * np.maximum(self.family.unit_deviances(problem.y, mu), 0)
            values[self.solution.used] = np.sign(problem.y - mu) * np.sqrt(squares)
        else:
            scales = np.sqrt(problem.weights / self.family.variance(mu))
            values[self.solution.used] = (problem.y - mu) * scales
        return values

    def hatvalues(self) -> np.ndarray:
        """Each row's leverage."""
        leverage = self.weights * prediction.unit_variances(self.solution, self.solution.whole.z)
        return np.where(leverage > 1 - 1e-10, 1.0, leverage)

    @checked
    def rstandard(self, type: str = "deviance") -> np.ndarray:
        """The "deviance" or "pearson" residuals over their standard errors."""
        spread = np.sqrt(self.dispersion * (1 - self.hatvalues()))
        residuals = self.residuals(choice("type", type, RESIDUAL_TYPES[:2]))
        return residuals / np.where(spread > 0, spread, np.nan)

    def cooks_distance(self) -> np.ndarray:
        """How far leaving out each row would move the fit."""
        leverage = self.hatvalues()
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.rstandard("pearson") ** 2 * leverage / ((1 - leverage) * self.rank)

    def _trials(self) -> np.ndarray | None:
        return None

    def logLik(self) -> float:
        """The log likelihood. The quasi families have none, and give NaN."""
        problem, mu = self.solution.problem, self.solution.point.mu
        return self.family.log_likelihood(problem.y, mu, problem.weights, self._trials())

    @property
    def df(self) -> int:
        """The parameters that AIC counts: the coefficients, and a gaussian variance."""
        return self.rank + (self.family.family == "gaussian")

    @checked
    def AIC(self, *others: "Regression", k: float = 2) -> Any:
        """−2 logLik + k df. With more fits to the same rows, a table of df and AIC."""
        if not others:
            return -2 * self.logLik() + number("k", k, 0) * self.df
        fits = anova.comparable("AIC", self, others)
        table = {"df": [fit.df for fit in fits], "AIC": [fit.AIC(k=k) for fit in fits]}
        return pd.DataFrame(table, pd.RangeIndex(1, len(fits) + 1))

    @checked
    def AICc(self, k: float = 2) -> float:
        """−2 logLik + k df n / (n − df − 1), and infinity where df + 1 reaches n."""
        spare = self.nobs - self.df - 1
        return self.AIC(k=number("k", k, 0) * self.nobs / spare) if spare > 0 else np.inf

    def BIC(self) -> float:
        """−2 logLik + df log n."""
        return self.AIC(k=np.log(self.nobs))

    def plot(
        self, which: Any = (1, 2, 3, 5), id_n: int = 3, **options: Unpack[PlotOptions]
    ) -> "Axes | list[Axes]":
        """R's diagnostic plots. One panel gives its axes, and several give a list.

        Args:
            which: 1 residuals against fitted values, 2 normal Q-Q, 3 scale-location, 4 Cook's
                distances, 5 residuals against leverage.
            id_n: How many of the most extreme rows to label.
            **options: R's common plotting arguments.
        """
        from rstyle.plots.diagnostics import diagnostic_plots

        rows = {
            "fitted": self.linear_predictors,
            "residual": self.residuals("response" if isinstance(self, LmFit) else "pearson"),
            "standardized": self.rstandard(),
            "pearson": self.rstandard("pearson"),
            "leverage": self.hatvalues(),
            "cook": self.cooks_distance(),
        }
        shown = pd.DataFrame(rows, self.index).iloc[self.solution.used]
        return diagnostic_plots(shown, self.rank, isinstance(self, GlmFit), which, id_n, options)

    def _coefficient_lines(self) -> str:
        if not len(self.names):
            return "No coefficients"
        return "Coefficients:\n" + vector_text(self.coef(), digits=4, gap=2)


@dataclass(frozen=True, repr=False, eq=False)
class LmFit(Regression):
    """A linear model."""

    default_residuals = "response"

    @property
    def call(self) -> str:
        return f"lm(formula = {self.formula})"

    @checked
    def predict(
        self,
        newdata: Any = None,
        *,
        se_fit: bool = False,
        interval: str = "none",
        level: float = 0.95,
        type: str = "response",
        offset: Any = None,
        weights: Any = None,
    ) -> Any:
        """Predicted means, as an array.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            se_fit: Give an object with `fit`, `se_fit`, `df` and `residual_scale`.
            interval: "confidence" (for the mean) or "prediction" (for a new response) makes the
                predictions a data frame with the columns fit, lwr and upr.
            level: The intervals' coverage.
            type: "response" or "link", which are the same here.
            offset: The new rows' offset, if the fit was given one as a vector.
            weights: The new rows' weights, for prediction intervals from a weighted fit.
        """
        choice("type", type, ("response", "link"))
        kind = choice("interval", interval, ("none", "confidence", "prediction"))
        return prediction.predict_linear(
            self, newdata, offset, flag("se_fit", se_fit), kind, level, weights
        )

    def summary(self) -> summaries.LmSummary:
        """The table of coefficients, the residual standard error, R² and the F test."""
        return summaries.LmSummary.of(self)

    @checked
    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        """t intervals for the coefficients `parm` (names or positions; by default, all)."""
        return intervals.t_intervals(self, parm, level)

    @checked
    def anova(self, *others: "Regression", test: Any = "F") -> anova.AnovaTable:
        """Test the terms in order, or compare nested fits. `test` is "F", "Chisq" or False."""
        return anova.analyse(self, others, test, is_lm=True)

    def _sections(self) -> Iterator[Section]:
        yield f"Call:\n{self.call}"
        yield self._coefficient_lines()
        yield dropped_note(self.dropped)


@dataclass(frozen=True, repr=False, eq=False)
class GlmFit(Regression):
    """A generalised linear model."""

    default_residuals = "deviance"

    # The row totals of a two-column response, and the classes of a binary one.
    trials: np.ndarray | None
    classes: Classes | None

    @property
    def call(self) -> str:
        return f"glm(formula = {self.formula}, family = {self.family})"

    @property
    def aic(self) -> float:
        return self.AIC()

    @property
    def iter(self) -> int:
        """The iterations that it took for the deviance to settle to within `epsilon`."""
        return self.solution.iterations

    @property
    def converged(self) -> bool:
        return self.solution.converged

    @property
    def notes(self) -> str:
        """Lines for printouts: which class is the success, and what went wrong."""
        lines = [] if self.classes is None else [self.classes.success_note()]
        if self.solution.separated:
            lines.append("There is perfect separation: some estimates are not finite.")
        elif not self.converged:
            lines.append("The fit did not converge.")
        return "\n".join(lines)

    def _trials(self) -> np.ndarray | None:
        return None if self.trials is None else self.trials[self.solution.used]

    @checked
    def predict(
        self, newdata: Any = None, type: str = "link", *, se_fit: bool = False, offset: Any = None
    ) -> Any:
        """Predictions, as an array.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            type: "link" for the linear predictor, or "response" for the mean (a probability).
            se_fit: Give an object with `fit`, `se_fit` and `residual_scale`.
            offset: The new rows' offset, if the fit was given one as a vector.
        """
        as_mean = choice("type", type, ("link", "response")) == "response"
        return prediction.predict_general(self, newdata, offset, flag("se_fit", se_fit), as_mean)

    @checked
    def summary(self, dispersion: float | None = None) -> summaries.GlmSummary:
        """The table of coefficients and the deviances. `dispersion` fixes it at a known value."""
        return summaries.GlmSummary.of(self, dispersion)

    @checked
    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Profile-likelihood intervals for the coefficients `parm` (names or positions)."""
        return intervals.profile_intervals(self, parm, level)

    @checked
    def anova(self, *others: "Regression", test: Any = None) -> anova.AnovaTable:
        """Test the terms in order, or compare nested fits.

        Args:
            *others: More fits to the same rows.
            test: "Chisq" (or "LRT"), "F", or False for none. By default, "F" if the dispersion is
                estimated and "Chisq" otherwise.
        """
        return anova.analyse(self, others, test, is_lm=False)

    def _sections(self) -> Iterator[Section]:
        yield f"Call:  {self.call}"
        yield self._coefficient_lines()
        lines = [
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual",
            dropped_note(self.dropped),
            f"Null Deviance:     {brief(self.null_deviance)}",
            f"Residual Deviance: {brief(self.deviance)}    AIC: {brief(self.aic)}",
            self.notes,
        ]
        yield "\n".join(filter(None, lines))
