"""A factor of predicted classes that remembers the votes behind each one."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rstyle.assess.rates import share
from rstyle.base.probabilities import ProbabilityTable
from rstyle.base.results import dropped_note


class Ballot(NamedTuple):
    votes: np.ndarray  # (rows, levels). A row that could not be predicted has none.
    codes: np.ndarray  # The classes that these votes gave.
    index: pd.Index
    printed: bool  # Whether the printout shows the winners' shares.
    dropped: int  # The training rows that were left out for missing values.

    def take(self, rows: np.ndarray) -> "Ballot":
        """These rows, where −1 is a new row with no votes."""
        votes, codes = self.votes[rows], self.codes[rows]
        votes[rows < 0], codes[rows < 0] = 0, -1
        index = self.index[rows] if np.all(rows >= 0) else pd.RangeIndex(len(rows))
        return self._replace(votes=votes, codes=codes, index=index)


class KnnPrediction(pd.Categorical):
    """What `knn` and `knn_cv` give: a pandas Categorical that also has the vote shares.

    The shares follow the classes through indexing, `take`, `copy` and pickling.
    """

    _ballot: Ballot | None = None

    @classmethod
    def of(cls, classes: pd.Categorical, ballot: Ballot | None) -> Self:
        prediction = cls.from_codes(classes.codes.copy(), dtype=classes.dtype, validate=False)
        prediction._ballot = ballot
        return prediction

    @property
    def probs(self) -> pd.DataFrame:
        """Each class's share of the votes: a row per prediction and a column per level."""
        ballot = self._require_ballot()
        shares = share(ballot.votes, ballot.votes.sum(axis=1, keepdims=True))
        return ProbabilityTable(shares, ballot.index, self.categories, copy=False)

    @property
    def prob(self) -> np.ndarray:
        """The winning class's share of the votes: R's `attr(pred, "prob")`."""
        votes = self._require_ballot().votes
        return share(votes.max(axis=1), votes.sum(axis=1))

    def _current_ballot(self) -> Ballot | None:
        """None if the classes were derived or edited in a way that the votes did not follow."""
        ballot = self._ballot
        return ballot if ballot and np.array_equal(ballot.codes, self.codes) else None

    def _require_ballot(self) -> Ballot:
        if ballot := self._current_ballot():
            return ballot
        raise AttributeError(
            "These classes have been changed since knn gave them, so they have no vote shares. "
            "Take .prob or .probs from the original result."
        )

    def __getitem__(self, key: Any) -> Any:
        chosen = super().__getitem__(key)
        if self._ballot and isinstance(chosen, KnnPrediction) and chosen.ndim == 1:
            key = pd.api.indexers.check_array_indexer(self, key)
            chosen._ballot = self._ballot.take(np.arange(len(self))[key])
        return chosen

    def take(self, indices: Any, *, allow_fill: bool = False, **options: Any) -> Self:
        taken = super().take(indices, allow_fill=allow_fill, **options)
        if self._ballot and len(self):
            rows = np.asarray(indices, dtype=np.intp)
            taken._ballot = self._ballot.take(rows if allow_fill else rows % len(self))
        return taken

    def copy(self, order: str = "C") -> Self:
        return self.of(self, self._ballot)

    def view(self, dtype: Any = None) -> Any:
        viewed = super().view(dtype)
        if isinstance(viewed, KnnPrediction):
            viewed._ballot = self._ballot
        return viewed

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (pd.Categorical.from_codes(self.codes, dtype=self.dtype), self._ballot)

    def __repr__(self) -> str:
        lines, ballot = [super().__repr__()], self._current_ballot()
        if ballot and ballot.printed:
            prob = np.array2string(
                self.prob, precision=4, separator=", ", threshold=10, edgeitems=5
            )
            lines.append(f"prob: {prob}")
        if ballot and ballot.dropped:
            lines.append(f"Training data: {dropped_note(ballot.dropped).strip('()')}")
        return "\n".join(lines)
