"""What gamlr's and glmnet's conventions share: the chosen rows, the response, and one fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rstyle.jit.losses import saturated_loss
from rstyle.solvers.path.result import Path
from rstyle.solvers.path.solver import Solver, bounds_pay, takes_every_column
from rstyle.solvers.path.standardise import Matrix, Standardised, standardise, weighted_sum

# Below this many cells, solving far past the tolerance takes no time that anyone would notice.
SMALL_CELLS = 20_000


@dataclass(frozen=True)
class Problem:
    """A gaussian y comes less its offset and its `level`, so that it keeps its digits."""

    family: str
    data: Standardised
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray | None
    level: float
    intercept: bool
    is_fold: bool

    def tolerance(self, tol: float, grouped: bool = False) -> float:
        """The share of the deviance that the last Newton step may gain, for R's `tol`."""
        if len(self.data.design.values) > SMALL_CELLS:
            return tol * 0.1
        # Groups are solved by descent, whose last step gains less than the Gram method's.
        return tol * (1e-6 if grouped else 1e-4)

    def fit(self, solver: Solver, lambdas: np.ndarray, relative: bool) -> Path:
        y, weights, n = self.y, self.weights, len(self.y)
        if self.family == "poisson" and self.intercept and not weighted_sum(weights, y) > 0:
            return path_without_counts(
                np.zeros(1) if relative else lambdas, len(solver.rules) - 1, n
            )
        start = _starting_intercept(self.family, y, weights, self.offset) if self.intercept else 0.0
        saturated = saturated_loss(self.family, y.T, weights)
        solver.run(
            y,
            lambdas,
            relative=relative,
            start=start,
            saturated=saturated,
            may_fork=not self.is_fold,
        )
        path = solver.path(n)
        return replace(path, intercepts=path.intercepts + self.level)


def pose(
    x: Matrix,
    y: np.ndarray,
    family: str,
    weights: np.ndarray | None,
    offset: np.ndarray | None,
    rows: np.ndarray | None,
    *,
    intercept: bool = True,
    screened: bool = True,
) -> Problem:
    chosen = slice(None) if rows is None else rows
    y = np.asarray(y, float)[chosen]
    unweighted = weights is None
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)[chosen]
    offset = None if offset is None else np.asarray(offset, float)[chosen]
    level = 0.0
    if family == "multinomial":
        totals = y.sum(axis=1)
        if np.any(totals != 1):
            y, weights = y / np.where(totals > 0, totals, 1.0)[:, None], weights * totals
            unweighted = False
        y = np.asfortranarray(y)
    elif family == "gaussian":
        y, offset = y if offset is None else y - offset, None
        if intercept:
            origin = y[np.argmax(weights)]
            mean = weighted_sum(weights, y - origin) / weights.sum()
            y, level = y - origin - mean, float(origin + mean)
    classes = y.shape[1] if y.ndim == 2 else 1
    is_sparse = not isinstance(x, np.ndarray)
    screened = screened and not takes_every_column(len(y), x.shape[1], classes, family, is_sparse)
    screened = screened and bounds_pay(x.shape[1], classes)
    data = standardise(x, weights, rows, centre=intercept, screened=screened)
    if unweighted:  # The intercept's column serves as the weights.
        weights = data.design.values[-len(y) :]
    return Problem(family, data, y, weights, offset, level, intercept, rows is not None)


def _starting_intercept(
    family: str, y: np.ndarray, weights: np.ndarray, offset: np.ndarray | None
) -> np.ndarray | float:
    """The null model's intercept; only near it for a binomial or multinomial with an offset."""
    if family == "gaussian":
        return 0.0
    total = weighted_sum(weights, y)
    if family == "poisson":
        if offset is None:
            return np.log(total / weights.sum())
        top = offset.max()
        return np.log(total / weighted_sum(weights, np.exp(offset - top))) - top
    share = np.clip(total / weights.sum(), 1e-12, 1 - 1e-12)
    link = special.logit(share) if family == "binomial" else np.log(share)
    return link if offset is None else link - weighted_sum(weights, offset) / weights.sum()


def path_without_counts(lambdas: np.ndarray, ncol: int, nobs: int) -> Path:
    """The Poisson fit to nothing but zeros: a rate of 0."""
    count = len(lambdas)
    return Path(
        lambdas=np.array(lambdas, float),
        intercepts=np.full(count, -np.inf),
        columns=np.zeros(0, np.int64),
        values=np.zeros((count, 0)),
        ncol=ncol,
        deviance=np.zeros(count),
        null_deviance=0.0,
        df=np.zeros(count, np.int64),
        nobs=nobs,
        converged=np.ones(count, bool),
        separated=False,
        passes=0,
    )


def geometric_grid(count: int, ratio: float) -> np.ndarray:
    """From 1 down to `ratio`."""
    return ratio ** (np.arange(count) / max(count - 1, 1))
