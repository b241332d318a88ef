"""knn and knn_cv."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, whole
from rstyle.design.responses import Classes
from rstyle.design.row_arguments import subset_rows
from rstyle.design.sources import Table
from rstyle.design.training import Training
from rstyle.fits.decorator import Arguments, model
from rstyle.models.knn.inputs import labelled_rows, neighbor_count, queries_of, require_ballots
from rstyle.models.knn.prediction import Ballot, KnnPrediction
from rstyle.solvers.neighbors.voting import DOUBT, neighbor_votes, winners


def _require_named_data(given: Arguments) -> None:
    """By position, a formula's data would be taken for the test rows."""
    formula = given.get("formula", given.get("train"))
    if isinstance(formula, str) and (given.get("data") is None or given.get("test") is None):
        raise TypeError(f"With a formula, write knn({formula!r}, data=train, test=test).")


@model("train", "cl", arrange=_require_named_data)
def knn(
    train: Any,
    test: Any = None,
    cl: Any = None,
    k: int = 1,
    l: int = 0,  # noqa: E741
    prob: bool = False,
    use_all: bool = True,
    *,
    data: Any = None,
    subset: Any = None,
    verb: int | None = None,
) -> KnnPrediction:
    """Classify each row of `test` by a vote of its k nearest training rows.

    Distance is Euclidean and nothing is scaled: see `scale`. Tied votes are broken at random, as
    R breaks them after the same seed.

    Args:
        train: The training rows, or a formula such as "type ~ .".
        test: The rows to classify. Columns are matched by name, if both sides have names.
        cl: The classes of the training rows (not a cluster). A formula names them instead.
        k: The number of neighbours.
        l: The fewest votes for a decision. With more than k − l against, the class is missing.
        prob: Whether to print the winner's share. `.prob` and `.probs` are there regardless.
        use_all: Whether every row tied with the k-th votes, or just k rows, chosen at random.
        data: The formula's training data.
        subset: The training rows to use.
        verb: Whether to show a progress bar. By default it shows after two seconds.

    Returns:
        A pandas Categorical, with the winner's share in `.prob` and all the shares in `.probs`.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> x = scale(fgl.drop(columns="type"))
        >>> set_seed(1)
        >>> test = sample_int(214, 3)
        >>> nn5 = knn(drop_rows(x, test), x.iloc[test], drop_rows(fgl.type, test), k=5)
        >>> list(nn5), nn5.prob
        (['WinF', 'Con', 'WinF'], array([0.8, 0.8, 0.4]))
    """
    if test is None:
        raise TypeError("test is missing. To classify the training rows themselves, use knn_cv().")
    training, codes, classes = labelled_rows(train, cl, data, subset)
    rule = _Rule.checked(neighbor_count(k, training, False), l, prob, use_all)
    new = training.blueprint.replay(test, "test")
    queries = queries_of("test", new, training.columns)
    return _classify(training, codes, classes, queries, rule, new.index, ~new.missing, verb)


@model("train", "cl")
def knn_cv(
    train: Any,
    cl: Any = None,
    k: int = 1,
    l: int = 0,  # noqa: E741
    prob: bool = False,
    use_all: bool = True,
    *,
    data: Any = None,
    subset: Any = None,
    verb: int | None = None,
) -> KnnPrediction:
    """Classify each training row by its k nearest other rows: leave-one-out cross-validation.

    Args:
        train: The rows, or a formula such as "type ~ .".
        cl: Their classes. A formula names them instead.
        k: The number of neighbours.
        l: The fewest votes for a decision. With more than k − l against, the class is missing.
        prob: Whether to print the winner's share. `.prob` and `.probs` are there regardless.
        use_all: Whether every row tied with the k-th votes, or just k rows, chosen at random.
        data: The formula's data. A row with a missing value neither votes nor gets a class.
        subset: The rows to use.
        verb: Whether to show a progress bar. By default it shows after two seconds.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> int((knn_cv(scale(fgl.drop(columns="type")), fgl.type) != fgl.type).sum())
        64
    """
    training, codes, classes = labelled_rows(train, cl, data, subset)
    rule = _Rule.checked(neighbor_count(k, training, True), l, prob, use_all)
    index, used = training.index, np.ones(len(codes), dtype=bool)
    if training.dropped:
        table = Table("data", data)
        index = table.row_labels(len(codes) + training.dropped)
        chosen = subset_rows(subset, index, table)
        chosen = np.arange(len(index)) if chosen is None else chosen
        index, used = index[chosen], np.isin(chosen, training.rows)
    return _classify(training, codes, classes, None, rule, index, used, verb)


@dataclass(frozen=True)
class _Rule:
    k: int
    least: int
    printed: bool
    use_all: bool

    @classmethod
    def checked(cls, k: int, least: Any, prob: Any, use_all: Any) -> "_Rule":
        if (least := whole("l", least)) > k:
            raise ValueError(f"l={least} asks for more votes than the k={k} neighbours have.")
        return cls(k, least, flag("prob", prob), flag("use_all", use_all))


def _classify(
    training: Training,
    codes: np.ndarray,
    classes: Classes,
    queries: Any,
    rule: _Rule,
    index: pd.Index,
    used: np.ndarray,
    verb: int | None,
) -> KnnPrediction:
    """One prediction per label in `index`. `queries` (None to leave one out) are those `used`."""
    nclass = len(classes.levels)
    require_ballots(len(index), nclass, training.y_name)
    votes = neighbor_votes(training.x, codes, nclass, queries, rule.k, rule.use_all, verb)
    decided = winners(votes, rule.k, rule.least)
    if not used.all():
        some_votes, some_decided = votes, decided
        votes, decided = np.zeros((len(used), nclass), np.int32), np.full(len(used), DOUBT)
        votes[used], decided[used] = some_votes, some_decided
    factor = pd.Categorical.from_codes(decided, dtype=classes.dtype, validate=False)
    ballot = Ballot(votes, factor.codes, index, rule.printed, training.dropped)
    return KnnPrediction.of(factor, ballot)
