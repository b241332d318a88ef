"""The naive Bayes classifier, as in R's e1071."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import choice, number
from rstyle.base.errors import listing
from rstyle.base.magnitudes import require_scale
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.printing import MAX_SHOWN, matrix_text, vector_text
from rstyle.base.results import Section, dropped_note
from rstyle.base.vectors import to_pandas
from rstyle.design.blueprint import Blueprint, NewData
from rstyle.design.responses import class_response
from rstyle.design.training import prepare
from rstyle.fits.decorator import model
from rstyle.fits.fit import CLASS_TYPES
from rstyle.fits.record import Record
from rstyle.models.classifier import Classifier
from rstyle.solvers.discriminant import posteriors

THRESHOLD = 0.001
# More standard deviations than this count as this many, so that their square can be held.
FARTHEST = 1e150
# Beyond this size or its reciprocal, a column's variance cannot be held.
LARGEST = 1e135
# Evidence up to this size can be added to every row, and taken back from some, with little rounding.
MODERATE = 1e3


@dataclass(frozen=True, repr=False, eq=False)
class NaiveBayesFit(Classifier):
    """A naive Bayes classifier. Its tables cover the classes that occur."""

    _counts: np.ndarray
    # For each column, classes × levels of probabilities, or classes × (mean, standard deviation).
    _tables: tuple[np.ndarray, ...]
    # The levels of each column that is a factor or logical, by its position.
    _levels: dict[int, Any]

    @property
    def levels(self) -> list[Any]:
        return list(self.classes.levels)

    @property
    def apriori(self) -> pd.Series:
        """How many rows each class has. As in R, only the printout makes them shares."""
        return pd.Series(self._counts, self.classes.seen, copy=True)

    @property
    def isnumeric(self) -> pd.Series:
        flags = [at not in self._levels for at in range(len(self._tables))]
        return pd.Series(flags, self.blueprint.columns)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By predictor, each class's probabilities of the levels, or its `mean` and `sd`."""
        return dict(self._named_tables())

    def _named_tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for at, name in enumerate(self.blueprint.column_names):
            headings = self._levels.get(at, ["mean", "sd"])
            yield name, pd.DataFrame(self._tables[at], self.classes.seen, headings, copy=True)

    def predict(
        self,
        newdata: Any = None,
        type: str | None = "class",
        threshold: float = THRESHOLD,
        eps: float = 0,
    ) -> Any:
        """The likeliest classes, or their probabilities. A missing value gives no evidence.

        Args:
            newdata: The rows to classify. By default, the fitted rows.
            type: "class", or "raw" (or "prob") for a frame of probabilities.
            threshold: What replaces a probability, a density or a standard deviation of `eps` or
                less.
            eps: By default only exact zeros are replaced, and a tiny density stays what it is.
        """
        kind = choice("type", "class" if type is None else type, (*CLASS_TYPES, "raw"))
        threshold, eps = number("threshold", threshold, 0, strict=True), number("eps", eps, 0)
        new = self._replay(newdata)
        shares = self.predict_coded(new, threshold, eps)
        predicted = self._label(shares, new, "prob" if kind == "raw" else kind)
        return self.record.padded(predicted) if newdata is None else predicted

    def predict_coded(
        self, new: NewData, threshold: float = THRESHOLD, eps: float = 0
    ) -> np.ndarray:
        if self.blueprint.terms is None:  # A matrix's new columns were read as plain numbers.
            for at in self._levels:
                if not np.isin(np.nan_to_num(_stored(new.x, at)[1]), (0, 1)).all():
                    name = self.blueprint.columns[at]
                    raise TypeError(f"{name} was True/False in the fit, but now has other numbers.")

        def evidence(at: int, x: np.ndarray) -> np.ndarray:
            log_density, missing = _level_logs if at in self._levels else _normal_logs, np.isnan(x)
            logs = log_density(self._tables[at], np.where(missing, 0, x), threshold, eps)
            # What all classes share says nothing, and if it is huge it would drown the rest.
            return np.where(missing, 0, logs - logs.max(axis=0))

        def log_densities(block: slice) -> np.ndarray:
            x = new.x[block]
            total = np.zeros((len(self._counts), len(x)))
            for at, column in enumerate(x.T):
                total += evidence(at, column)
            return total

        prior = self._counts / self._counts.sum()
        if not sparse.issparse(new.x):
            return posteriors(log_densities, prior, *new.x.shape)
        totals = _sparse_evidence(new.x, evidence, len(prior))
        return posteriors(lambda block: totals[:, block], prior, len(new.index), 1)

    def fitted(self) -> pd.Categorical:
        """The predicted classes of the fitted rows."""
        return self.predict()

    def summary(self) -> "NaiveBayesFit":
        """The fit itself, whose printout is its summary."""
        return self

    def _sections(self) -> Iterator[Section]:
        yield "Naive Bayes Classifier for Discrete Predictors"
        yield f"Call:\nnaiveBayes({self.blueprint.formula or f'x, {self.record.y_name}'})"
        yield dropped_note(self.dropped)
        yield f"A-priori probabilities:\n{vector_text(self.apriori / self.nobs)}"
        yield "Conditional probabilities:"
        for name, table in islice(self._named_tables(), MAX_SHOWN):
            yield f"{name}\n{matrix_text(table)}"
        if (more := len(self._tables) - MAX_SHOWN) > 0:
            yield f"... and {more:,} more, in `tables`"


def _stored(x: Any, at: int) -> tuple[Any, np.ndarray]:
    """A column's rows and values, without the zeros that a sparse x leaves out."""
    if isinstance(x, np.ndarray):
        return slice(None), x[:, at]
    own = slice(x.indptr[at], x.indptr[at + 1])
    return x.indices[own], x.data[own]


def _sparse_evidence(
    x: Any, evidence: Callable[[int, np.ndarray], np.ndarray], classes: int
) -> np.ndarray:
    """Classes × rows: what a row of zeros would have, plus what each entry changes."""
    require_memory(16 * x.shape[0] * classes, "The probabilities", "Predict fewer rows at a time.")
    total, of_zeros = np.zeros((classes, x.shape[0])), np.zeros((classes, 1))
    for at in range(x.shape[1]):
        rows, values = _stored(x, at)
        logs = evidence(at, np.append(values, 0))
        if logs[:, -1].min() < -MODERATE:
            total += evidence(at, x[:, [at]].toarray()[:, 0])
        else:
            of_zeros += logs[:, -1:]
            total[:, rows] += logs[:, :-1] - logs[:, -1:]
    return total + of_zeros


def _level_logs(table: np.ndarray, codes: np.ndarray, threshold: float, eps: float) -> np.ndarray:
    return np.log(np.where(table <= eps, threshold, table))[:, codes.astype(np.intp)]


def _normal_logs(table: np.ndarray, x: np.ndarray, threshold: float, eps: float) -> np.ndarray:
    means, spreads = table[:, :1], np.where(table[:, 1:] <= eps, threshold, table[:, 1:])
    with np.errstate(over="ignore"):
        distances = np.minimum(np.abs(x - means) / spreads, FARTHEST)
    logs = -(distances**2) / 2 - np.log(spreads * np.sqrt(2 * np.pi))
    return np.where(logs <= np.log(eps), np.log(threshold), logs) if eps else logs


def _levels_of(blueprint: Blueprint, x: Any) -> dict[int, Any]:
    """The levels of each column that is a factor or logical, by its position."""
    if blueprint.terms is None:  # Logical columns among numbers have become 0 and 1.
        flags = _are_logical(x, len(blueprint.columns))
        return {at: [False, True] for at, is_logical in enumerate(flags) if is_logical}
    places = {label: at for at, label in enumerate(blueprint.term_labels)}
    logical = {
        int(np.searchsorted(blueprint.assign, places[label])): [False, True]
        for label, variable in blueprint.variables.items()
        if variable.kind == "logical"
    }
    return logical | {at: variable.levels for at, variable in blueprint.factors.items()}


def _are_logical(x: Any, width: int) -> list[bool]:
    x = x.values if isinstance(x, NamedMatrix) else to_pandas(x)
    if sparse.issparse(x):
        return [x.dtype == bool] * width
    # With missing values, a logical column's dtype is object.
    return [pd.api.types.infer_dtype(column) == "boolean" for _, column in pd.DataFrame(x).items()]


@model()
def naiveBayes(
    x: Any = None, y: Any = None, laplace: float = 0, *, data: Any = None, subset: Any = None
) -> NaiveBayesFit:
    """Classify by Bayes' rule, with the predictors independent within each class.

    Numbers are taken to be normal. The fit has the fields `apriori`, `tables`, `levels` and
    `isnumeric`.

    Args:
        x: A formula with no interactions, or the predictors. A sparse matrix stays sparse.
        y: Each row's class. After a formula, the data.
        laplace: A count to add to each level of a factor, in each class.
        data: The formula's data. A missing value is left out of its own predictor's table only.
        subset: The rows to use: positions, names, a mask, or an R expression as text.

    Example:
        >>> from rstyle import *
        >>> Smarket = data("Smarket")
        >>> fit = naiveBayes("Direction ~ Lag1 + Lag2", data=Smarket, subset="Year < 2005")
        >>> later = Smarket[Smarket.Year == 2005]
        >>> int((predict(fit, later) == later.Direction).sum())
        149
    """
    laplace = number("laplace", laplace, 0)
    storage = None if sparse.issparse(x.values if isinstance(x, NamedMatrix) else x) else False
    training = prepare(
        x, y, data=data, subset=subset, coding="variables", sparse=storage, keep_missing=True
    )
    if any(len(term) > 1 for term in training.blueprint.terms or []):
        raise ValueError("naiveBayes takes the predictors one by one, so it has no interactions.")
    codes, classes = class_response(training)
    counts, levels, tables = np.bincount(codes), _levels_of(training.blueprint, x), []
    for at, name in enumerate(training.columns):
        rows, values = _stored(training.x, at)
        owners = codes[rows]
        zeros = counts - np.bincount(owners, minlength=len(counts))
        known = ~np.isnan(values)
        values, owners = values[known], owners[known]
        sizes = np.bincount(owners, minlength=len(counts)) + zeros
        needed = 2 if at not in levels else 0 if laplace else 1
        if (few := sizes < needed).any():
            raise ValueError(
                f"The class {listing(classes.seen[few])} has too few values of {name} to estimate "
                f"its distribution, which takes {needed}. Drop or merge the class, or leave {name} "
                "out."
            )
        if at in levels:
            tables.append(_level_shares(values, owners, zeros, len(levels[at]), laplace))
        else:
            require_scale(f"The column {name}", np.abs(values).max(initial=0), LARGEST)
            tables.append(_moments(values, owners, sizes, zeros))
    return NaiveBayesFit(Record.of(training, classes), counts, tuple(tables), levels)


def _level_shares(
    codes: np.ndarray, owners: np.ndarray, zeros: np.ndarray, width: int, laplace: float
) -> np.ndarray:
    """Besides `codes`, each class has this many `zeros`."""
    cells = len(zeros) * width
    require_memory(16 * cells, f"A table of {cells:,} cells", "Merge rare levels or classes.")
    counts = np.bincount(owners * width + codes.astype(np.intp), minlength=cells).reshape(-1, width)
    counts[:, 0] += zeros
    return (counts + laplace) / (counts.sum(axis=1, keepdims=True) + laplace * width)


def _moments(
    values: np.ndarray, owners: np.ndarray, sizes: np.ndarray, zeros: np.ndarray
) -> np.ndarray:
    # Measured from one of its own values, a class that is constant has a spread of exactly 0.
    anchors = np.empty(len(sizes))
    anchors[owners] = values
    anchors[zeros > 0] = 0
    shifted = values - anchors[owners]
    means = np.bincount(owners, shifted, len(sizes)) / sizes
    squares = np.bincount(owners, np.square(shifted - means[owners]), len(sizes)) + zeros * means**2
    return np.column_stack([anchors + means, np.sqrt(squares / (sizes - 1))])
