"""caret's knn3: nearest neighbours as a fit, which the general tools can refit and compare."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.base.arguments import choice, flag
from rstyle.base.printing import named_text
from rstyle.base.random import stream
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.fits.decorator import model
from rstyle.fits.fit import CLASS_TYPES
from rstyle.fits.record import Record
from rstyle.models.classifier import Classifier
from rstyle.models.knn.inputs import labelled_rows, neighbor_count, queries_of, require_ballots
from rstyle.solvers.neighbors.voting import neighbor_votes, winners


@dataclass(frozen=True, repr=False, eq=False)
class Knn3Fit(Classifier):
    """The training rows, which are searched at each prediction.

    Attributes:
        k: The number of neighbours.
        use_all: Whether every row tied with the k-th votes.
    """

    k: int
    use_all: bool
    _x: Any
    # Each training row's position among the classes that occur.
    _codes: np.ndarray

    def predict_coded(self, new: NewData) -> np.ndarray:
        return _shares(self._votes(new), new)

    def predict(self, newdata: Any = None, type: str | None = "prob") -> Any:
        """Each class's share of the votes, or the class with most.

        Args:
            newdata: The rows to classify. By default, the fitted rows, each its own neighbour.
            type: "prob" or "class". Tied votes are broken at random, as caret breaks them after
                the same seed.
        """
        kind = choice("type", type or "prob", CLASS_TYPES)
        new = self._replay(newdata)
        votes = self._votes(new)
        codes = np.full(len(new.index), -1)
        # caret draws for tied votes whatever the type, and later draws must follow on from its.
        codes[~new.missing] = _leaders(votes, self.k)
        if kind == "class":
            predicted = self.classes.label(codes)
        else:
            predicted = self._label(_shares(votes, new), new, kind)
        return self.record.padded(predicted) if newdata is None else predicted

    def _votes(self, new: NewData) -> np.ndarray:
        """A row for each complete row of `new`."""
        nclass = len(self.classes.seen)
        require_ballots(len(new.index), nclass, self.record.y_name)
        queries = queries_of("newdata", new, self.blueprint.columns)
        return neighbor_votes(self._x, self._codes, nclass, queries, self.k, self.use_all)

    def _sections(self) -> Iterator[Section]:
        levels = self.classes.levels
        counts = np.bincount(self.classes.present[self._codes], minlength=len(levels))
        yield f"{self.k}-nearest neighbor model\nTraining set outcome distribution:"
        yield named_text(levels.tolist(), counts)
        yield dropped_note(self.dropped)


@model()
def knn3(
    x: Any,
    y: Any = None,
    k: int = 5,
    *,
    data: Any = None,
    subset: Any = None,
    use_all: bool = True,
) -> Knn3Fit:
    """k nearest neighbours as a fitted model, for `predict`, `update` and `cv_compare`.

    Distance is Euclidean and nothing is scaled: see `scale`. As in caret, `predict` gives class
    probabilities unless you ask for `type="class"`.

    Args:
        x: A formula such as "type ~ .", or the training rows.
        y: Their classes. After a formula, its data.
        k: The number of neighbours.
        data: The formula's data.
        subset: The rows to use.
        use_all: Whether every row tied with the k-th votes, or just k rows, chosen at random.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> fit = knn3("type ~ .", fgl, k=5)
        >>> predict(fit, fgl.head(2))
           WinF  WinNF  Veh  Con  Tabl  Head
        0   0.6    0.0  0.4  0.0   0.0   0.0
        1   1.0    0.0  0.0  0.0   0.0   0.0
    """
    training, codes, classes = labelled_rows(x, y, data, subset, names=("x", "y"))
    k, use_all = neighbor_count(k, training, False), flag("use_all", use_all)
    seen = np.searchsorted(classes.present, codes)
    return Knn3Fit(Record.of(training, classes), k, use_all, training.x.copy(), seen)


def _shares(votes: np.ndarray, new: NewData) -> np.ndarray:
    shares = np.full((len(new.index), votes.shape[1]), np.nan)
    shares[~new.missing] = votes / votes.sum(axis=1, keepdims=True)
    return shares


def _leaders(votes: np.ndarray, k: int) -> np.ndarray:
    """caret makes `knn`'s draws, sets their outcome aside, and samples from each row's leaders."""
    winners(votes, k, 0)
    leads = votes == votes.max(axis=1, keepdims=True)
    chosen = leads.argmax(axis=1)
    for row in np.flatnonzero(leads.sum(axis=1) > 1):
        tied = np.flatnonzero(leads[row])
        chosen[row] = tied[stream().indices(len(tied), 1)[0]]
    return chosen
