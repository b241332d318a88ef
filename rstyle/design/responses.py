"""Reading a response as numbers or as classes, and labelling predictions with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.probabilities import ProbabilityTable, of_class
from rstyle.base.text import level_text
from rstyle.base.vectors import as_factor, as_numbers
from rstyle.design.training import Training


@dataclass(frozen=True, eq=False)
class Classes:
    """A response's declared levels, and which of them the fit saw. Codes count the seen ones."""

    dtype: pd.CategoricalDtype
    present: np.ndarray

    @property
    def levels(self) -> pd.Index:
        """Every declared level."""
        return self.dtype.categories.rename(None)

    @property
    def seen(self) -> pd.Index:
        return self.levels[self.present]

    def label(self, codes: np.ndarray, missing: np.ndarray | None = None) -> pd.Categorical:
        """Codes as a factor with all the declared levels. −1 is missing."""
        declared = np.append(self.present, -1)[codes]
        if missing is not None:
            declared[missing] = -1
        return pd.Categorical.from_codes(declared, dtype=self.dtype, validate=False)

    def table(self, shares: np.ndarray, index: Any = None, fill: float = 0.0) -> pd.DataFrame:
        """A column per declared level, with `fill` for unseen ones. A row of NaN stays NaN."""
        levels = self.levels
        if len(self.present) < len(levels):
            wide = np.full((len(shares), len(levels)), fill)
            wide[:, self.present] = shares
            wide[np.isnan(shares).any(axis=1)] = np.nan
            shares = wide
        return ProbabilityTable(shares, index, levels, copy=False)

    def scores(self, values: Any) -> Any:
        """Scores for the second of two classes, such as a link, which then remember it."""
        return of_class(values, self.seen[1], self.seen[0])

    def success_note(self) -> str:
        """For a binomial printout."""
        failure, success = map(level_text, self.seen.tolist())
        return f"Success is {success}; failure is {failure}."


ZERO_AND_ONE = Classes(pd.CategoricalDtype([0, 1]), np.arange(2))


def _vector(training: Training) -> Any:
    if isinstance(training.y, NamedMatrix):
        if training.y.shape[1] == 1:
            return training.y.toarray()[:, 0]
        raise ValueError(
            f"The response {training.y_name} has {training.y.shape[1]} columns, not one."
        )
    return training.y


def is_categorical(training: Training) -> bool:
    """Whether the response is a factor, text or logical."""
    return isinstance(training.y, pd.Categorical | pd.arrays.BooleanArray)


def numeric_response(training: Training, family: str = "gaussian") -> np.ndarray:
    """The response as floats. With "poisson" in `family`, they must be counts."""
    y = _vector(training)
    if isinstance(y, pd.Categorical):
        raise ValueError(
            f"The response {training.y_name} is text or a factor, with levels "
            f"{listing(y.categories)}, but the {family} family needs numbers. "
            "For classes, use a binomial or multinomial model."
        )
    values = as_numbers(training.y_name, y)
    if "poisson" in family and values.min() < 0:
        raise ValueError(
            f"The response {training.y_name} has the negative value {values.min():g}, "
            f"but the {family} family needs counts."
        )
    return values


def class_response(
    training: Training, weights: np.ndarray | None = None
) -> tuple[np.ndarray, Classes]:
    """Codes 0 … K − 1 over the classes that occur, and the classes. There must be two or more."""
    given = _vector(training)
    if isinstance(given, np.ndarray) and given.dtype.kind == "f" and np.any(given != given.round()):
        raise ValueError(
            f"The response {training.y_name} has fractions, such as {given[given % 1 != 0][0]:g}, "
            f"but this model needs classes. If they are classes, use factor({training.y_name})."
        )
    y = as_factor(training.y_name, given)
    codes = y.codes.astype(np.intp)
    (present,) = np.bincount(codes).nonzero()
    weighted = present if weights is None else np.flatnonzero(np.bincount(codes, weights))
    if len(weighted) < 2:
        raise ValueError(
            f"The response {training.y_name} has only one class, "
            f"{listing(y.categories[weighted])}, in the rows used. A classifier needs two or more."
        )
    return np.searchsorted(present, codes), Classes(y.dtype, present)


def binary_response(
    training: Training, weights: np.ndarray | None = None, *, proportions: bool = False
) -> tuple[np.ndarray, Classes]:
    """The response as 0 and 1, where the second level, or True, is 1.

    With `proportions`, numbers between 0 and 1 pass too.
    """
    y, name = _vector(training), training.y_name
    if isinstance(y, np.ndarray):
        is_binary = np.count_nonzero(y == 1) == np.count_nonzero(y)
        if not is_binary and (y.min() < 0 or y.max() > 1 or not proportions):
            raise ValueError(
                f"A binomial response must be 0 or 1, True or False, or a factor with two levels, "
                f"but {name} has the values {listing(map(level_text, np.unique(y)[:50]))}. For two "
                f"classes, use factor({name})."
            )
        counted = y if weights is None else y[weights > 0]
        if not is_binary or 0 < np.count_nonzero(counted) < len(counted):
            return y.astype(float), ZERO_AND_ONE
    codes, classes = class_response(training, weights)
    if len(classes.present) > 2:
        raise ValueError(
            f"A binomial response needs two classes, but {name} has {len(classes.present)}: "
            f"{listing(classes.seen)}. Use a multinomial model, or compare it with one level."
        )
    return codes.astype(float), classes
