"""cv_glm: the cross-validated prediction error of one fit, as in R's boot package."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, whole
from rstyle.base.errors import warn
from rstyle.base.factors import UnseenLevelError
from rstyle.base.printing import named_text
from rstyle.base.random import stream
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.vectors import as_factor
from rstyle.fits.copies import CopiesFields
from rstyle.fits.fit import Fit
from rstyle.models.glm.leaving_out import LeavingOut
from rstyle.parallel.cluster import check_cluster
from rstyle.resample.folds import Folds, make_folds
from rstyle.resample.measures import MEASURES, Truth
from rstyle.resample.refits import Refits, as_amounts
from rstyle.resample.runner import cross_validate

Cost = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True, repr=False, eq=False)
class CvGlm(CopiesFields, Result):
    """`delta` has the mean cost over `K` folds, and that cost adjusted for the smaller fits.

    `foldid` gives the fold of each row used, from 1.
    """

    K: int
    delta: np.ndarray
    foldid: np.ndarray
    dropped: int

    def _sections(self) -> Iterator[Section]:
        rows = len(self.foldid)
        kind = "Leave-one-out" if rows == self.K else f"{self.K}-fold"
        yield f"{kind} cross-validation on {rows:,} rows"
        yield "delta:\n" + named_text(["raw", "adjusted"], self.delta)
        yield dropped_note(self.dropped)


@checked
def cv_glm(
    data: Any,
    glmfit: Any,
    cost: Cost | None = None,
    K: int | None = None,
    *,
    cl: Any = None,
    verb: Any = None,
) -> CvGlm:
    """The cross-validated prediction error of a fit. After `set_seed`, the folds are R's.

    Args:
        data: The data, to which the fit's call is applied. Rows that it leaves out are in no fold.
        glmfit: A fit to a formula: of glm or lm, or of any model of numbers or of two classes.
        cost: `cost(y, predicted)` gives one number, from two arrays. With two classes, y is 1 for
            the second and `predicted` is its probability. By default, the mean squared error.
        K: How many folds. By default, one for each row.
        cl: A cluster. By default the folds share this machine's cores. The result is the same.
        verb: Whether to show progress. By default, only when it takes a while.

    Example:
        >>> from rstyle import *
        >>> Auto = data("Auto")
        >>> cv_glm(Auto, glm("mpg ~ horsepower", data=Auto)).delta.round(5)
        array([24.23151, 24.23114])
    """
    if not isinstance(glmfit, Fit) or glmfit.blueprint.formula is None:
        raise TypeError('Pass the data, then a fit to a formula: cv_glm(d, glm("y ~ x", data=d)).')
    if cost is not None and not callable(cost):
        raise TypeError("cost must be a function of y and the predictions. Pass the folds as K=.")
    cl = check_cluster(cl)
    # Otherwise data in another order than the fit's would be scored against the wrong responses.
    fit = glmfit.update(data=data)
    refits = Refits.of(fit)
    job = _Job(refits, _response(refits), cost or _mse, LeavingOut.of(fit))
    folds = _draw_folds(len(refits), K)
    sizes = np.bincount(folds.codes)[folds.used]
    costs: Any = None
    if job.shortcut and cost is None and folds.count == len(refits):
        costs = job.shortcut.squared_errors()
    if costs is None:
        costs = np.transpose(job.run(folds, cl, verb))
    raw, on_all_rows = np.average(costs, axis=1, weights=sizes)
    adjusted = raw + job.cost_of(job.means(fit), slice(None)) - on_all_rows
    return CvGlm(folds.count, np.array([raw, adjusted]), folds.foldid, fit.dropped)


def _draw_folds(rows: int, asked: Any) -> Folds:
    """As in R, K moves to the nearest count that gives folds of about one size."""
    wanted = rows if asked is None else whole("K", asked, 2, rows)
    counts = np.rint(rows / np.arange(1, max(1, rows // 2) + 1))
    count = int(counts[np.abs(counts - wanted).argmin()])
    if count != wanted:
        warn(f"K has been set to {count}, so that the folds are of about one size.")
    drawn = stream().indices(count * -(-rows // count), rows) % count
    return make_folds(rows, count, name="K", drawn=drawn)


def _response(refits: Refits) -> np.ndarray:
    if (classes := refits.fit.classes) is None:
        return as_amounts(refits.y)
    if len(classes.seen) != 2 or np.ndim(refits.y) != 1:
        raise TypeError("cv_glm takes numbers or two classes. For more, use cv_compare or tune.")
    return np.asarray(as_factor("y", refits.y) == classes.seen[1], dtype=float)


def _mse(y: np.ndarray, predicted: np.ndarray) -> float:
    return MEASURES["mse"](Truth("gaussian", y), predicted)


@dataclass(frozen=True, eq=False)
class _Job:
    refits: Refits
    y: np.ndarray
    cost: Cost
    shortcut: LeavingOut | None

    def run(self, folds: Folds, cl: Any, verb: Any) -> list[Any]:
        """For each fold, the cost in its own rows and in all the rows."""
        stored = self.refits.stored
        try:
            return cross_validate(_Job.costs, self, folds, stored, draws=True, cl=cl, verb=verb)
        except UnseenLevelError as error:
            error.add_note("One fold holds every row of that level. Merge rare levels first.")
            raise

    def costs(self, train: np.ndarray, test: np.ndarray) -> tuple[float, float]:
        means = self.shortcut.means(train, test) if self.shortcut else None
        if means is None:
            means = self.means(self.refits.on(train, {}))
        return self.cost_of(means, test), self.cost_of(means, slice(None))

    def means(self, fit: Fit) -> np.ndarray:
        expected, classes = fit.expected(self.refits.inputs), self.refits.fit.classes
        if isinstance(expected, pd.DataFrame) and classes is not None:
            expected = expected[classes.seen[1]]
        return np.asarray(expected, dtype=float)

    def cost_of(self, means: np.ndarray, rows: Any) -> float:
        value = np.asarray(self.cost(self.y[rows].copy(), means[rows].copy()), dtype=float)
        if value.size != 1:
            raise ValueError("cost must give one number for all its rows, such as their mean.")
        return value.item()
