"""Cross-validation: drawing folds as R does, running them, and reading the curve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import whole
from rstyle.base.errors import listing, warn
from rstyle.base.named_matrix import Matrix
from rstyle.base.random import stream
from rstyle.base.vectors import as_factor
from rstyle.parallel.mapping import parallel_map

# What a running fold holds for each number that x stores: its copy, and the solver's memory.
FOLD_BYTES_PER_NUMBER = 16
STRATIFIED_NOTE = (
    "The folds are stratified, because random ones left a training set without a class."
)


@dataclass(frozen=True, eq=False)
class Folds:
    """`codes` gives each row's fold, counted from 0."""

    codes: np.ndarray
    count: int
    stratified: bool = False

    @property
    def foldid(self) -> np.ndarray:
        """As R numbers them, from 1."""
        return self.codes + 1

    def split(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the training rows and of the held-out rows."""
        return np.flatnonzero(self.codes != fold), np.flatnonzero(self.codes == fold)


def make_folds(
    rows: int,
    count: Any,
    foldid: Any = None,
    *,
    classes: pd.Categorical | None = None,
    name: str = "nfold",
    drawn: np.ndarray | None = None,
) -> Folds:
    """The user's `foldid`, or `count` folds drawn as cv.gamlr and cv.glmnet draw them.

    Args:
        rows: How many rows.
        count: How many folds to draw.
        foldid: A fold label per row.
        classes: Each row's class (missing for a row with no weight). Every training set must then
            have every class that occurs.
        name: What errors call `count`.
        drawn: Fold codes that the caller drew, for an R function that draws them another way.
    """
    if foldid is not None:
        labels = as_factor("foldid", foldid).remove_unused_categories()
        if len(labels) != rows or labels.isna().any() or len(labels.categories) < 2:
            raise ValueError(f"foldid must put each of the {rows} rows in one of 2 or more folds.")
        folds = Folds(labels.codes.astype(np.intp), len(labels.categories))
    else:
        count = whole(name, count, 2)
        if count > rows:
            raise ValueError(f"{name}={count} is more than the {rows} rows.")
        folds = Folds(stream().indices(rows, rows) % count if drawn is None else drawn, count)
    if classes is None or not (lacking := _lacking(folds, classes)):
        return folds
    sizes = classes.value_counts()
    if single := list(sizes.index[sizes == 1]):
        raise ValueError(
            f"The class {listing(single)} has only one case, so one training set would lack it. "
            "Leave that class out, or merge it with another."
        )
    if foldid is not None:
        raise ValueError(
            f"foldid puts every case of the class {listing(lacking)} in one fold, so a training "
            "set lacks it. Spread the class over folds, or leave foldid out."
        )
    warn(f"{STRATIFIED_NOTE[:-1]} ({listing(lacking)}).")
    shuffled = stream().indices(rows, rows)
    codes = np.empty(rows, dtype=np.intp)
    codes[shuffled[np.argsort(classes.codes[shuffled], kind="stable")]] = np.arange(rows) % count
    return Folds(codes, count, stratified=True)


def _lacking(folds: Folds, classes: pd.Categorical) -> list[Any]:
    """The classes whose cases are all in one fold."""
    # Any one of a class's folds will do: the class is spread if a case is in another.
    codes, count = classes.codes, len(classes.categories)
    some_fold = np.full(count + 1, -1)
    some_fold[codes] = folds.codes
    confined = some_fold >= 0
    confined[codes[folds.codes != some_fold[codes]]] = False
    return list(classes.categories[confined[:count]])


def cross_validate(
    function: Callable[[Any, np.ndarray | None, np.ndarray | None], Any],
    shared: Any,
    folds: Folds,
    x: Matrix,
    *,
    with_full_fit: bool = False,
    cl: Any = None,
    verb: Any = None,
) -> list[Any]:
    """`function(shared, train, test)` for each fold, in parallel. Each will copy `x`.

    With `with_full_fit`, `function(shared, None, None)` runs beside them, and its result is first.
    """
    tasks = [None] * with_full_fit + list(range(folds.count))
    return parallel_map(
        _run_fold,
        tasks,
        shared=(function, shared, folds),
        cl=cl,
        labels=["all rows" if fold is None else f"fold {fold + 1}" for fold in tasks],
        verb=verb,
        description="folds",
        task_bytes=FOLD_BYTES_PER_NUMBER * x.size,
    )


def _run_fold(job: tuple[Callable[..., Any], Any, Folds], fold: int | None) -> Any:
    function, shared, folds = job
    return function(shared, *((None, None) if fold is None else folds.split(fold)))


def mean_and_error(scores: np.ndarray, weights: np.ndarray | None = None) -> tuple[Any, Any]:
    """The mean of `scores` (folds × candidates) over folds, and its standard error."""
    mean = np.average(scores, axis=0, weights=weights)
    with np.errstate(invalid="ignore"):  # An infinite score has no standard error.
        spread = np.average((scores - mean) ** 2, axis=0, weights=weights)
    return mean, np.sqrt(spread / (len(scores) - 1))


def gamlr_mean_and_error(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """cv.gamlr's wider error: the sample standard deviation over √(folds − 1)."""
    mean, error = mean_and_error(scores)
    return mean, error * np.sqrt(len(scores) / (len(scores) - 1))


def best_and_simplest(mean: np.ndarray, error: np.ndarray) -> tuple[int, int]:
    """The position of the first least mean, and of the first within one standard error of it."""
    best = int(np.nanargmin(mean))
    return best, int(np.argmax(mean <= mean[best] + np.nan_to_num(error[best])))
