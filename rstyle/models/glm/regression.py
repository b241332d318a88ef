"""What a regression fitted by maximum likelihood adds: the likelihood, and criteria from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import number
from rstyle.fits.fit import Fit
from rstyle.models.glm.estimated import Estimated
from rstyle.solvers.glm.fitting import leading_deviance


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Estimated):
    """What lm and glm share."""

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the intercept, if there is one, and the offset."""
        return leading_deviance(self.solution, int(self.blueprint.intercept))

    def logLik(self) -> float:
        """The log likelihood. The quasi families have none, and give NaN."""
        return self._log_likelihood

    @cached_property
    def _log_likelihood(self) -> float:
        problem, mu = self.solution.problem, self.solution.point.mu
        return self.family.log_likelihood(problem.y, mu, problem.weights, self._trials)

    @property
    def df(self) -> int:
        """The parameters that AIC counts: the coefficients, and a dispersion if there is one."""
        return self.rank + self.family.law.has_dispersion

    def AIC(self, *others: "Regression", k: float = 2) -> Any:
        """−2 logLik + k df. With more fits to the same rows, a table of df and AIC."""
        if others:
            return criteria_table("AIC", comparable("AIC", self, others), k)
        return -2 * self.logLik() + number("k", k, 0) * self.df

    def AICc(self, k: float = 2) -> float:
        """−2 logLik + k df n / (n − df − 1), and infinity where df + 1 reaches n."""
        spare = self.nobs - self.df - 1
        return self.AIC(k=number("k", k, 0) * self.nobs / spare) if spare > 0 else np.inf

    def BIC(self, *others: "Regression") -> Any:
        """−2 logLik + df log n. With more fits to the same rows, a table of df and BIC."""
        k = np.log(self.nobs)
        return (
            criteria_table("BIC", comparable("BIC", self, others), k) if others else self.AIC(k=k)
        )


def criteria_table(name: str, fits: Sequence[Any], k: float) -> pd.DataFrame:
    """A row for each fit, with its df and its criterion `name`, which charges k for each."""
    table = {"df": [fit.df for fit in fits], name: [fit.AIC(k=k) for fit in fits]}
    return pd.DataFrame(table, pd.RangeIndex(1, len(fits) + 1))


def require_same_nobs(fit: Fit, other: Fit) -> None:
    if other.nobs != fit.nobs:
        raise ValueError(
            f"The models were fitted to different rows ({fit.nobs:,} and {other.nobs:,}), "
            "perhaps because of missing values. Fit them all to the same rows."
        )


def comparable(generic: str, fit: Regression, others: Sequence[Any]) -> list[Regression]:
    """All the fits, once it is sure that they describe the same observations."""
    for other in others:
        if not isinstance(other, Regression):
            raise TypeError(
                f"{generic}() compares lm and glm fits, not a {type(other).__name__}. "
                "Pass its other arguments by name."
            )
        require_same_nobs(fit, other)
        if not np.array_equal(fit.solution.problem.y, other.solution.problem.y):
            raise ValueError(
                f"The models have different responses ({fit.record.y_name} and "
                f"{other.record.y_name}) or different rows, so they cannot be compared."
            )
    return [fit, *others]
