"""Information criteria along a path, and choosing segments by them or by label."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, number
from rstyle.solvers.path.result import Sample

CRITERIA = ("aicc", "aic", "bic")


def log_likelihood(family: str, deviance: np.ndarray, sample: Sample) -> np.ndarray:
    """Up to a constant, as gamlr defines it. The weights' scale shifts a gaussian's by another."""
    if family != "gaussian":
        return -deviance / (2 * sample.unit)
    with np.errstate(divide="ignore"):
        return -sample.rows / 2 * np.log(np.maximum(deviance, 0) / sample.rows)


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


def segment_labels(positions: np.ndarray) -> pd.Index:
    return pd.Index(positions + 1, name="seg")
