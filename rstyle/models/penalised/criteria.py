"""Information criteria along a path, and choosing segments by them or by label."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.errors import counted
from rstyle.base.positions import NumberedSeries, numbered
from rstyle.base.results import Result
from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import Classes
from rstyle.solvers.path import Path

CRITERIA = ("aicc", "aic", "bic")


def log_likelihood(family: str, deviance: np.ndarray, nobs: int) -> np.ndarray:
    """Up to a constant, as gamlr defines it."""
    if family != "gaussian":
        return -deviance / 2
    with np.errstate(divide="ignore"):
        return -nobs / 2 * np.log(np.maximum(deviance, 0) / nobs)


def information(
    loglik: np.ndarray, df: np.ndarray, nobs: int, k: float = 2, corrected: bool = True
) -> np.ndarray:
    penalty = number("k", k, 0) * df
    if not flag("corrected", corrected):
        return penalty - 2 * loglik
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(df + 1 >= nobs, np.inf, penalty * nobs / (nobs - df - 1) - 2 * loglik)


def criterion(select: str | None, k: float, corrected: bool, nobs: int) -> tuple[float, bool]:
    """The `k` and `corrected` that `select` names. None leaves them as given."""
    if select is None:
        return k, corrected
    return (math.log(nobs) if select == "bic" else k), select == "aicc" and corrected


def one_of(select: Any, s: Any) -> Any:
    if select is not None and s is not None:
        raise TypeError("Pass select= or s=, not both.")
    return s if select is None else select


@dataclass(frozen=True, repr=False, eq=False)
class PathFit(Result):
    """A fit with one model per segment. Segments are labelled from 1."""

    family: str
    path: Path
    blueprint: Blueprint
    # The response's levels, for the binomial and multinomial families.
    classes: Classes | None
    # Rows left out for missing values.
    dropped: int

    @property
    def nobs(self) -> int:
        return self.path.nobs

    @cached_property
    def lambda_(self) -> NumberedSeries:
        return numbered(self.path.lambdas.copy(), "lambda")

    @cached_property
    def deviance(self) -> NumberedSeries:
        return numbered(self.path.deviance.copy(), "deviance")

    @cached_property
    def df(self) -> NumberedSeries:
        return numbered(self.path.df.copy(), "df")

    def _size(self) -> str:
        sizes = counted(self.path.ncol, "input"), counted(len(self.path.lambdas), "segment")
        return f"{sizes[0]} and {sizes[1]}, on {counted(self.nobs, 'row')}"

    def _parameters(self) -> np.ndarray:
        """The degrees of freedom that the criteria charge for."""
        return self.path.df

    def _information(self, k: float, corrected: bool) -> np.ndarray:
        loglik = log_likelihood(self.family, self.path.deviance, self.nobs)
        return information(loglik, self._parameters(), self.nobs, k, corrected)

    def logLik(self) -> NumberedSeries:
        """The log likelihood of each segment, up to a constant."""
        return numbered(log_likelihood(self.family, self.path.deviance, self.nobs), "logLik")

    @checked
    def AIC(self, k: float = 2) -> NumberedSeries:
        """−2 logLik + k df, for each segment."""
        return numbered(self._information(k, False), "AIC")

    @checked
    def AICc(self, k: float = 2) -> NumberedSeries:
        """−2 logLik + k df n / (n − df − 1), for each segment."""
        return numbered(self._information(k, True), "AICc")

    def BIC(self) -> NumberedSeries:
        """−2 logLik + df log n, for each segment."""
        return numbered(self._information(math.log(self.nobs), False), "BIC")

    def _segments(self, select: Any, k: float = 2, corrected: bool = True) -> int | np.ndarray:
        """The position, or positions, of what `select` names."""
        count = len(self.path.lambdas)
        if isinstance(select, str):
            if select in ("min", "1se"):
                raise ValueError(f"select={select!r} needs a cross-validated fit.")
            select = choice("select", select, (*CRITERIA, "all"))
        if select is None or (isinstance(select, str) and select != "all"):
            return int(np.argmin(self._information(*criterion(select, k, corrected, self.nobs))))
        if np.ndim(select) == 1 and len(select):
            return np.array([whole("select", label, 1, count) - 1 for label in select])
        label = 0 if isinstance(select, str) else whole("select", select, 0, count)
        return label - 1 if label else np.arange(count)


def segment_labels(positions: np.ndarray) -> pd.Index:
    return pd.Index(positions + 1, name="seg")
