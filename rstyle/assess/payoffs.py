"""A table of costs or profits, whichever way round it is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess.inputs import find_positive
from rstyle.base.arguments import choice
from rstyle.base.errors import listing
from rstyle.base.matrices.named import as_pandas
from rstyle.base.per_class import match_classes, names_classes
from rstyle.resample.measures import Measure, Truth

# An axis with one of these names says which way round a table is, where its labels cannot.
CLASS_AXES = ("truth", "true", "actual", "class", "reference", "observed")
ACTION_AXES = ("action", "decision", "predicted", "prediction", "pred")
# Actions whose expected values are this close, relative to the table's range, are tied.
TIED = 1e-12
EXAMPLE = '{"lend": {"repaid": 0.25, "default": -1}, "refuse": {"repaid": 0, "default": 0}}'


@dataclass(frozen=True, eq=False)
class Payoffs:
    """`table` has a row per class and a column per action. `kind` is "cost" or "profit"."""

    table: pd.DataFrame
    kind: str

    @property
    def gains(self) -> np.ndarray:
        """The table's numbers, signed so that more is better."""
        return self.table.to_numpy() * (-1 if self.kind == "cost" else 1)

    @property
    def measure(self) -> Measure:
        """What each row's best action in fact costs or earns, on average."""

        def scores(truth: Truth, means: np.ndarray) -> np.ndarray:
            actions = np.column_stack(
                [self.best_actions(each) for each in np.moveaxis(means, 2, 0)]
            )
            outcomes = truth.y @ self.table.to_numpy()
            return truth.average(np.take_along_axis(outcomes, actions, axis=1))

        return Measure(scores, higher_is_better=self.kind != "cost")

    def best_actions(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's action, by position. A tie goes to the better one for the first class."""
        gains = self.gains
        preferred = np.argsort(-gains[0], kind="stable")
        # Measured from the least entry, so that a large constant in the table hides no difference.
        worth = probabilities @ (gains - gains.min())[:, preferred]
        best = worth.max(axis=1, keepdims=True)
        return preferred[np.argmax(worth >= best - TIED * np.ptp(gains), axis=1)]

    def rule(self) -> tuple[float, int, int] | None:
        """The cutoff on the second class's probability, and the best actions below and above it.

        None unless there are two classes and two actions, and each action is best for one class.
        """
        if self.table.shape != (2, 2):
            return None
        if_first, if_second = self.gains[:, 1] - self.gains[:, 0]
        if np.sign(if_first) * np.sign(if_second) >= 0:
            return None
        above = int(if_second > 0)
        return float(if_first / (if_first - if_second)), 1 - above, above

    def required_rule(self) -> tuple[float, int, int]:
        if rule := self.rule():
            return rule
        actions = self.table.columns
        if self.table.shape != (2, 2):
            raise ValueError(
                f"A cutoff needs two classes and two actions, but {self.kind} has the classes "
                f"{listing(self.table.index)} and the actions {listing(actions)}. Use decide()."
            )
        best = actions[[self.gains.sum(axis=0).argmax()]]
        raise ValueError(
            f"By this {self.kind} table, {listing(best)} is at least as good whatever the class, "
            "so there is no cutoff. Check the signs, and which axis holds the classes."
        )


def labelled_table(cost: Any, profit: Any) -> tuple[pd.DataFrame, str]:
    if (cost is None) == (profit is None):
        raise TypeError(f"Pass one table, as cost= or as profit=, such as profit={EXAMPLE}.")
    kind, given = ("profit", profit) if cost is None else ("cost", cost)
    given = as_pandas(given)
    if isinstance(given, Mapping) and all(np.iterable(line) for line in given.values()):
        given = pd.DataFrame(given)
    if not isinstance(given, pd.DataFrame) or given.empty:
        raise TypeError(
            f"{kind} must be a table labelled by classes and actions: a data frame, or a dict "
            f"such as {EXAMPLE}."
        )
    if given.iloc[:, 0].map(type).eq(str).all():  # Labels in a column, as polars must have them.
        given = given.set_index(given.columns[0])
    table = given.apply(pd.to_numeric, errors="coerce").astype(float)
    if not np.isfinite(table.to_numpy()).all():
        raise ValueError(f"{kind} needs a finite number for every class and action.")
    if table.index.has_duplicates or table.columns.has_duplicates:
        raise ValueError(f"{kind} repeats a label.")
    return table, kind


def _has_truth_down(table: pd.DataFrame) -> bool:
    """Whether the names of the axes say that the rows are the true classes."""
    down, across = (str(axis.name).lower() for axis in table.axes)
    return down in CLASS_AXES or across in ACTION_AXES


def _classes_down(
    table: pd.DataFrame, kind: str, fits: Callable[[pd.Index], bool], wanted: str, classes: Any
) -> pd.DataFrame:
    """`table` or its transpose, whichever has row labels that `fits`."""
    ways = {"rows": table, "columns": table.T}
    if classes is not None:
        classes = choice("classes", classes, ways)
    found = [way for name, way in ways.items() if classes in (None, name) and fits(way.index)]
    if not found:
        where = {None: "one axis", "rows": "its rows", "columns": "its columns"}[classes]
        raise ValueError(
            f"{kind} must have {wanted} on {where}. Its rows are {listing(table.index)} and its "
            f"columns are {listing(table.columns)}."
        )
    if len(found) == 1:
        return found[0]
    named = list(filter(_has_truth_down, found))
    if len(named) == 1:
        return named[0]
    mirrored = table.T.reindex(index=table.index, columns=table.columns)
    if np.array_equal(table, mirrored):
        return table
    raise ValueError(
        f"Both axes of {kind} are labelled like the classes, so it is unclear which is the truth. "
        'Pass classes="rows" or classes="columns".'
    )


def for_classes(
    table: pd.DataFrame, kind: str, levels: Any, classes: Any, possible: Any = None
) -> Payoffs:
    """The payoffs for `levels`, in their order. Levels that are not `possible` may be left out."""
    levels = pd.Index(list(levels))
    needed = levels if possible is None else levels[possible]
    fits = partial(names_classes, levels=levels, needed=needed)
    table = _classes_down(table, kind, fits, f"the classes {listing(needed)}", classes)
    rows = match_classes(levels, table.index)
    return Payoffs(table.iloc[rows[rows >= 0]].set_axis(levels[rows >= 0]), kind)


def for_positive(table: pd.DataFrame, kind: str, positive: Any, classes: Any) -> Payoffs:
    """The payoffs for two classes, `positive` second. Classes 0 and 1 need no `positive`."""

    def fits(labels: pd.Index) -> bool:
        known = [0, 1] if positive is None else [positive]
        return len(labels) == 2 and bool(match_classes(known, labels).min() >= 0)

    if positive is None and not any(map(fits, table.axes)):
        raise ValueError(
            f"Pass positive= to say which class the probability is for. The labels of {kind} are "
            f"{listing(table.index)} and {listing(table.columns)}."
        )
    positive_label = 1 if positive is None else positive
    table = _classes_down(table, kind, fits, f"{positive_label!r} and one other class", classes)
    second = find_positive(positive_label, table.index)
    return Payoffs(table.iloc[[1 - second, second]], kind)
