"""What every fitted regression has: coefficients, values for each row, and a likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number
from rstyle.base.errors import listing, warn
from rstyle.base.families import Family
from rstyle.base.memory import require_memory
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes
from rstyle.design.training import Training
from rstyle.fits.fit import Fit, labelled
from rstyle.fits.record import Record
from rstyle.solvers.glm.fitting import Solution, leading_deviance
from rstyle.solvers.glm.scoring import working
from rstyle.solvers.triangular import column_norms, for_blocks

RESIDUAL_TYPES = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Fit):
    """What lm and glm share. Values per row cover the rows that `index` labels."""

    default_residuals: ClassVar[str]

    solution: Solution
    is_weighted: bool
    # Whether offset= was given, and its text if it was an expression, which new data can supply.
    has_offset_argument: bool
    offset_text: str | None
    # The row totals of a two-column response, in the rows with positive weights.
    _trials: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        solution: Solution,
        training: Training,
        offset: Any,
        classes: Classes | None = None,
        trials: np.ndarray | None = None,
        **more: Any,
    ) -> Self:
        is_expression = isinstance(offset, str) and training.blueprint.formula is not None
        return cls(
            Record.of(training, classes),
            solution,
            training.per_row["weights"] is not None,
            offset is not None,
            offset if is_expression else None,
            _trials=None if trials is None else trials[solution.used],
            **more,
        )

    @property
    def names(self) -> pd.Index:
        """Of the coefficients."""
        return pd.Index(["(Intercept)"] * self.blueprint.intercept + self.blueprint.column_names)

    @property
    def index(self) -> pd.Index:
        return self.record.index.copy()

    @property
    def call_text(self) -> str:
        """The call, as printouts show it."""
        raise NotImplementedError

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
        pearson = (
            self.deviance if self.family.is_linear else np.sum(self.row_residuals("pearson") ** 2)
        )
        return float(pearson / self.df_residual)

    def _working(self) -> tuple[np.ndarray, np.ndarray]:
        whole, eta = self.solution.whole, self.linear_predictors
        return working(self.family, whole.y, whole.weights, eta, self.family.linkinv(eta))

    @checked
    def coef(self, complete: bool = True) -> pd.Series:
        """The coefficients. An aliased one is missing, or left out if not `complete`."""
        basis, names = self.solution.basis, self.names
        values = np.full(len(names), np.nan)
        values[basis.kept] = self.solution.coefficients
        estimates = pd.Series(values, names)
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

    def unit_errors(self) -> np.ndarray:
        """The standard errors of the estimated coefficients, for a dispersion of 1."""
        return column_norms(self.solution.basis.uncentre(self.solution.root).T)

    def link_at(
        self, new: NewData, offset: Any = None, with_errors: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The linear predictor of new rows, and its standard errors (0 unless asked for)."""
        solution, rows = self.solution, len(new.index)
        offset = self.offset_text if offset is None else offset
        shift = new.total_offset("offset", offset, self.has_offset_argument)
        values, errors, doubtful = np.empty(rows), np.zeros(rows), np.empty(rows, dtype=bool)

        def fill(block: slice) -> None:
            z, doubtful[block] = solution.basis.columns(new.x[block])
            values[block] = z @ solution.point.beta
            if with_errors:
                errors[block] = np.sqrt(self.dispersion * solution.unit_variances(z))

        for_blocks(fill, *new.x.shape)
        if count := np.count_nonzero(doubtful & ~new.missing):
            warn(
                f"The fit is rank-deficient, and its data do not determine {count:,} of these "
                f"{rows:,} predictions. They take the effect of "
                f"{listing(self.names[solution.basis.aliased])} to be 0."
            )
        return new.blank(values if shift is None else values + shift), new.blank(errors)

    def predict_coded(self, new: NewData) -> np.ndarray:
        return self.family.linkinv(self.link_at(new)[0])

    def _predict_as(self, newdata: Any, kind: str) -> Any:
        if newdata is not None:
            return super()._predict_as(newdata, kind)
        # Replaying the fitted rows would lose an offset that was given as a vector.
        return self.record.padded(labelled(self.fitted_values, self.classes, self.index, kind))

    def fitted(self) -> np.ndarray:
        """The fitted means."""
        return self._predict_as(None, "response")

    @checked
    def residuals(self, type: str | None = None) -> np.ndarray:
        """The residuals.

        Args:
            type: "deviance" (glm's default), "pearson", "working" or "response" (lm's default).
        """
        kind = choice("type", self.default_residuals if type is None else type, RESIDUAL_TYPES)
        return self.record.padded(self.row_residuals(kind))

    def row_residuals(self, kind: str) -> np.ndarray:
        """`residuals`, without the padding that na_action="exclude" adds."""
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

    def logLik(self) -> float:
        """The log likelihood. The quasi families have none, and give NaN."""
        problem, mu = self.solution.problem, self.solution.point.mu
        return self.family.log_likelihood(problem.y, mu, problem.weights, self._trials)

    @property
    def df(self) -> int:
        """The parameters that AIC counts: the coefficients, and a dispersion if there is one."""
        return self.rank + self.family.law.has_dispersion

    @checked
    def AIC(self, *others: "Regression", k: float = 2) -> Any:
        """−2 logLik + k df. With more fits to the same rows, a table of df and AIC."""
        if others:
            return self._criteria("AIC", others, k)
        return -2 * self.logLik() + number("k", k, 0) * self.df

    @checked
    def AICc(self, k: float = 2) -> float:
        """−2 logLik + k df n / (n − df − 1), and infinity where df + 1 reaches n."""
        spare = self.nobs - self.df - 1
        return self.AIC(k=number("k", k, 0) * self.nobs / spare) if spare > 0 else np.inf

    def BIC(self, *others: "Regression") -> Any:
        """−2 logLik + df log n. With more fits to the same rows, a table of df and BIC."""
        k = np.log(self.nobs)
        return self._criteria("BIC", others, k) if others else self.AIC(k=k)

    def _criteria(self, name: str, others: Sequence[Any], k: float) -> pd.DataFrame:
        fits = comparable(name, self, others)
        table = {"df": [fit.df for fit in fits], name: [fit.AIC(k=k) for fit in fits]}
        return pd.DataFrame(table, pd.RangeIndex(1, len(fits) + 1))


def comparable(generic: str, fit: Regression, others: Sequence[Any]) -> list[Regression]:
    """All the fits, once it is sure that they describe the same observations."""
    for other in others:
        if not isinstance(other, Regression):
            raise TypeError(
                f"{generic}() compares lm and glm fits, not a {type(other).__name__}. "
                "Pass its other arguments by name."
            )
        if other.nobs != fit.nobs:
            raise ValueError(
                f"The models were fitted to different rows ({fit.nobs:,} and {other.nobs:,}), "
                "perhaps because of missing values. Fit them all to the same rows."
            )
        if not np.array_equal(fit.solution.problem.y, other.solution.problem.y):
            raise ValueError(
                f"The models have different responses ({fit.record.y_name} and "
                f"{other.record.y_name}) or different rows, so they cannot be compared."
            )
    return [fit, *others]
