"""Putting rows in folds, as R does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import whole
from rstyle.base.errors import listing, warn
from rstyle.base.random import stream
from rstyle.base.vectors import as_factor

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

    @property
    def used(self) -> list[int]:
        """The folds that hold a row. Some ways of drawing them can leave one empty."""
        return np.flatnonzero(np.bincount(self.codes)).tolist()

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
    spread = pd.Series(folds.codes).groupby(classes, observed=True).nunique()
    return list(spread.index[spread == 1])
