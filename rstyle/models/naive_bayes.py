"""The naive Bayes classifier, as in R's e1071."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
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
# Evidence up to this size can be given to every row, and taken back from some, without rounding.
MODERATE = 1e3

# From values, and the column of each or of all, to their log densities as classes × values.
Evidence = Callable[[np.ndarray, Any], np.ndarray]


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
        x, prior = new.x, self._counts / self._counts.sum()
        if self.blueprint.terms is None and self._levels:  # New columns were read as plain numbers.
            flags = list(self._levels)
            given = sparse.coo_array(x[:, flags])
            if len(wrong := given.col[(given.data != 1) & (np.abs(given.data) > 0)]):
                name = self.blueprint.columns[flags[wrong.min()]]
                raise TypeError(f"{name} was True/False in the fit, but now has other numbers.")

        def evidence_of(at: int, tables: np.ndarray) -> Evidence:
            return _evidence(tables, at in self._levels, threshold, eps)

        if sparse.issparse(x):  # Its columns are all of one kind.
            return _sparse_posteriors(x, evidence_of(0, np.stack(self._tables, axis=2)), prior)
        each = [evidence_of(at, table[:, :, None]) for at, table in enumerate(self._tables)]

        def log_densities(block: slice) -> np.ndarray:
            return reduce(np.add, (of(own, [0]) for of, own in zip(each, x[block].T, strict=True)))

        return posteriors(log_densities, prior, *x.shape)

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


def _evidence(tables: np.ndarray, has_levels: bool, threshold: float, eps: float) -> Evidence:
    """`tables` has a column's table at each place along its last axis."""
    floored = np.where(tables <= eps, threshold, tables)
    floored_logs = np.log(floored if has_levels else floored[:, 1] * np.sqrt(2 * np.pi))

    def evidence(values: np.ndarray, columns: Any) -> np.ndarray:
        missing = np.isnan(values)
        values = np.where(missing, 0, values)
        if has_levels:
            logs = floored_logs[:, values.astype(np.intp), columns]
        else:
            with np.errstate(over="ignore"):
                distances = np.abs(values - tables[:, 0, columns]) / floored[:, 1, columns]
            logs = -(np.minimum(distances, FARTHEST) ** 2) / 2 - floored_logs[:, columns]
            logs = np.where(logs <= np.log(eps), np.log(threshold), logs) if eps else logs
        # What all classes share says nothing, and if it is huge it would drown the rest.
        logs = np.ascontiguousarray(logs)
        return np.where(missing, 0, logs - logs.max(axis=0))

    return evidence


def _sparse_posteriors(x: Any, evidence: Evidence, prior: np.ndarray) -> np.ndarray:
    """A row's evidence is that of a row of zeros, plus what each of its entries changes."""
    rows, width = x.shape
    of_zeros = evidence(np.zeros(width), np.arange(width))
    is_far = of_zeros.min(axis=0) < -MODERATE
    near, far = np.flatnonzero(~is_far), np.flatnonzero(is_far)
    near_x, far_x = x[:, near].tocsr(), x[:, far].tocsr()
    of_no_entries = of_zeros[:, near].sum(axis=1, keepdims=True)

    def log_densities(block: slice) -> np.ndarray:
        entries = near_x[block].tocoo()
        columns, height = near[entries.col], entries.shape[0]
        changes = evidence(entries.data, columns) - of_zeros[:, columns]
        total = of_no_entries + [np.bincount(entries.row, each, height) for each in changes]
        whole = evidence(far_x[block].toarray().ravel(), np.tile(far, height))
        return total + whole.reshape(len(prior), height, len(far)).sum(axis=2)

    return posteriors(log_densities, prior, rows, near_x.nnz // max(rows, 1) + len(far))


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
    counts, levels = np.bincount(codes), _levels_of(training.blueprint, x)
    tables: list[np.ndarray] = []
    for at, values, owners, absent in _groups(training.x, codes, counts):
        names, known = training.columns[at : at + len(absent)], ~np.isnan(values)
        values, owners, zeros = values[known], owners[known], absent.ravel()
        sizes = np.bincount(owners, minlength=len(zeros)) + zeros
        needed = 2 if at not in levels else 0 if laplace else 1
        if (few := sizes.reshape(absent.shape) < needed).any():
            first = few.any(axis=1).argmax()
            raise ValueError(
                f"The class {listing(classes.seen[few[first]])} has too few values of "
                f"{names[first]} to estimate its distribution, which takes {needed}. Drop or merge "
                f"the class, or leave {names[first]} out."
            )
        if at in levels:
            table = _level_shares(values, owners, zeros, len(levels[at]), laplace)
        else:
            largest = np.zeros(len(zeros))
            np.maximum.at(largest, owners, np.abs(values))
            for name, size in zip(names, largest.reshape(absent.shape).max(axis=1), strict=True):
                require_scale(f"The column {name}", size, LARGEST)
            table = _moments(values, owners, sizes, zeros)
        tables.extend(table.reshape(*absent.shape, table.shape[1]))
    return NaiveBayesFit(Record.of(training, classes), counts, tuple(tables), levels)


def _groups(
    x: Any, codes: np.ndarray, counts: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Each dense column in turn, or all the sparse ones at once.

    A group is its first column, its stored values, the cell of each in a table of columns ×
    classes, and that table of the zeros that are not stored.
    """
    if isinstance(x, np.ndarray):
        for at, values in enumerate(x.T):
            yield at, values, codes, np.zeros((1, len(counts)), np.intp)
    else:
        cells = x.shape[1] * len(counts)
        require_memory(80 * cells, f"A table of {cells:,} cells", "Drop rare columns or classes.")
        owners = np.repeat(np.arange(0, cells, len(counts)), np.diff(x.indptr)) + codes[x.indices]
        stored = np.bincount(owners, minlength=cells).reshape(-1, len(counts))
        yield 0, x.data, owners, counts - stored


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
