"""From probabilities and a table of costs or profits to actions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.assess.curve_sets import curve_for_each
from rstyle.assess.payoffs import Payoffs, for_classes, for_positive, labelled_table
from rstyle.assess.rows import Assessment, usable_rows
from rstyle.base.arguments import checked
from rstyle.base.errors import listing
from rstyle.base.printing import brief
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.plots import assessment
from rstyle.plots.distributions import bars
from rstyle.plots.parameters import Axes, PlotOptions
from rstyle.stats.ranking import Ranking

ROWS_SHOWN = 6


@dataclass(frozen=True, repr=False, eq=False)
class Decision(Result):
    """`action` is the best action for each row, and `value` its expected cost or profit.

    `expected` has every action's expected value. Without a table, the actions are the classes and
    the values are their probabilities.
    """

    action: pd.Categorical
    value: np.ndarray
    expected: pd.DataFrame
    _payoffs: Payoffs
    # Whether the rows' labels are the user's own, and so can be checked against the truth's.
    _is_labelled: bool

    @property
    def cutoff(self) -> float | None:
        """With two classes and two actions, the probability at which the best action changes."""
        rule = self._payoffs.rule()
        return rule[0] if rule else None

    def realised(self, truth: Any, *, na_rm: bool = False) -> np.ndarray:
        """What each row's action in fact cost or earned, given its true class.

        `na_rm` leaves out the rows that lack an action or a class.
        """
        given = pd.Series(self.action, self.expected.index) if self._is_labelled else self.action
        (given, truth), _ = usable_rows({"action": given, "truth": truth}, na_rm)
        action, actual = pd.Categorical(given), inputs.read_classes("truth", truth)
        inputs.require_same_rows(("The decision", "truth"), action, actual)
        table = self._payoffs.table
        rows = inputs.match_classes(actual.categories, table.index)[actual.codes]
        if rows.min() < 0:
            raise ValueError(
                f"truth has the class {listing(actual[rows < 0].unique())}, but the decision's "
                f"classes are {listing(table.index)}."
            )
        return np.where(action.isna(), np.nan, table.to_numpy()[rows, action.codes])

    def plot(self, **options: Unpack[PlotOptions]) -> Axes:
        """With two classes, each action's expected value by probability; else counts of actions."""
        if len(self._payoffs.table) > 2:
            return bars(self.action.value_counts(), "best action", options)
        return assessment.payoff_lines(self._payoffs.table, self._measure, self.cutoff, options)

    @property
    def _measure(self) -> str:
        kind = self._payoffs.kind
        return kind if kind == "probability" else f"expected {kind}"

    def _sections(self) -> Iterator[Section]:
        kind, rows = self._payoffs.kind, len(self.action)
        goal = f"{'least' if kind == 'cost' else 'greatest'} {self._measure}"
        yield f"The choice of {goal} for {rows:,} {'row' if rows == 1 else 'rows'}"
        yield _rule_text(self._payoffs)
        groups = pd.Series(self.value).groupby(self.action, observed=False)
        summary = pd.DataFrame({"rows": groups.size(), f"mean {self._measure}": groups.mean()})
        yield summary.round(4)
        if kind != "probability":
            yield f"Total expected {kind}: {np.nansum(self.value):,.6g}"
        if undecided := self.action.isna().sum():
            yield f"({undecided:,} with missing probabilities, and so no action)"
        first = self.expected.head(ROWS_SHOWN).round(4)
        first.insert(first.shape[1], "action", self.action[:ROWS_SHOWN], allow_duplicates=True)
        yield f"The {self._measure} of each choice{', first rows' if rows > ROWS_SHOWN else ''}:"
        yield first


def _rule_text(payoffs: Payoffs) -> str:
    if (rule := payoffs.rule()) is None:
        return ""
    below, above = (level_text(payoffs.table.columns[action]) for action in rule[1:])
    positive = level_text(payoffs.table.index[1])
    return f"Implied rule: {above} where P({positive}) > {brief(rule[0], 7)}, otherwise {below}."


@checked
def decide(
    p: Any, *, cost: Any = None, profit: Any = None, positive: Any = None, classes: Any = None
) -> Decision:
    """The action of least expected cost, or greatest expected profit, for each row.

    Without a table it is the most probable class. A tie goes to the action that is better for the
    first class, as "above the cutoff" does.

    Args:
        p: A table with a column of probabilities per class, or the positive class's alone.
        cost: A data frame or a dict of dicts, with classes on one axis and actions on the other.
        profit: Instead of `cost`, such a table in which more is better.
        positive: The class that a vector `p` is for. Classes 0 and 1 do not need it.
        classes: "rows" or "columns", where both axes of the table are labelled like the classes.

    Example:
        >>> from rstyle import *
        >>> loans = {"lend": {"repaid": 0.25, "default": -1}, "refuse": {"repaid": 0, "default": 0}}
        >>> choice = decide([0.1, 0.3], profit=loans, positive="default")
        >>> list(choice.action), choice.value.round(3).tolist()
        (['lend', 'refuse'], [0.125, 0.0])
    """
    scores = inputs.as_probabilities("p", inputs.read_scores("p", p, allow_missing=True))
    if isinstance(scores, pd.DataFrame) and positive is not None:
        column = inputs.find_positive(positive, scores.columns, "the columns of p")
        scores = scores.iloc[:, [1 - column, column]] if scores.shape[1] == 2 else scores
    if cost is None and profit is None:
        payoffs = _right_or_wrong(scores, positive)
    elif isinstance(scores, pd.Series):
        table, kind = labelled_table(cost, profit)
        positive = inputs.named_class(scores, [*table.index, *table.columns], positive)
        payoffs = for_positive(table, kind, positive, classes)
    else:
        table, kind = labelled_table(cost, profit)
        possible = (scores.to_numpy() > 0).any(axis=0) | scores.isna().all().to_numpy()
        payoffs = for_classes(table, kind, scores.columns, classes, possible)
        scores = scores.iloc[:, scores.columns.get_indexer(payoffs.table.index)]
    if isinstance(scores, pd.Series):
        scores = inputs.both_classes(scores.to_numpy(), payoffs.table.index, scores.index)
    table, codes = payoffs.table, payoffs.best_actions(scores.to_numpy())
    actions = table.columns.rename(None)
    expected = pd.DataFrame(scores.to_numpy() @ table.to_numpy(), scores.index, actions)
    value = expected.to_numpy()[np.arange(len(codes)), codes]
    action = pd.Categorical.from_codes(np.where(np.isnan(value), -1, codes), actions)
    return Decision(action, value, expected, payoffs, isinstance(p, pd.Series | pd.DataFrame))


def _right_or_wrong(scores: inputs.Scores, positive: Any) -> Payoffs:
    """A gain of 1 for naming the true class."""
    positive = inputs.named_class(scores, [0, 1], positive)
    if isinstance(scores, pd.DataFrame):
        levels = scores.columns
    elif positive is None:
        levels = pd.Index([0, 1])
    elif (code := inputs.match_classes([positive], [0, 1])[0]) >= 0:
        levels = pd.Index([1 - code, code])
    else:
        levels = pd.Index([f"not {level_text(positive)}", positive])
    return Payoffs(pd.DataFrame(np.eye(len(levels)), levels, levels), "probability")


@checked
def implied_cutoff(
    *, cost: Any = None, profit: Any = None, positive: Any = None, classes: Any = None
) -> float:
    """The probability of the positive class at which two actions are equally good.

    Args:
        cost: A data frame or a dict of dicts, with two classes and two actions.
        profit: Instead of `cost`, such a table in which more is better.
        positive: The class whose probability is meant. Classes 0 and 1 do not need it.
        classes: "rows" or "columns", where both axes of the table are labelled like the classes.

    Example:
        >>> from rstyle import *
        >>> loans = {"lend": {"repaid": 0.25, "default": -1}, "refuse": {"repaid": 0, "default": 0}}
        >>> implied_cutoff(profit=loans, positive="default")
        0.2
    """
    return for_positive(*labelled_table(cost, profit), positive, classes).required_rule()[0]


@dataclass(frozen=True, repr=False, eq=False)
class ProfitCurve(Assessment):
    """The total that each cutoff would in fact have earned or cost."""

    _payoffs: Payoffs
    _ranking: Ranking

    @property
    def implied_cutoff(self) -> float:
        """The cutoff that is best if the probabilities are right."""
        return self._payoffs.required_rule()[0]

    @cached_property
    def curve(self) -> pd.Series:
        """The total at 0, at 1, and at each probability, where it changes."""
        return self.at(np.union1d(self._ranking.distinct_scores(), [0.0, 1.0]))

    @cached_property
    def best_cutoff(self) -> float:
        """The lowest cutoff that did best on these rows. Expect less from it on new ones."""
        return float(self.curve.idxmin() if self._payoffs.kind == "cost" else self.curve.idxmax())

    def at(self, cutoffs: Any) -> Any:
        """The total at one cutoff, or a Series for several."""
        values = inputs.read_cutoffs(cutoffs)
        inputs.as_probabilities("cutoffs", pd.Series(np.where(np.isinf(values), 0, values)))
        _, below, above = self._payoffs.required_rule()
        negative, positive = self._payoffs.table.to_numpy()
        tp, fp, fn, tn = self._ranking.counts(values)
        totals = tp * positive[above] + fp * negative[above]
        totals += fn * positive[below] + tn * negative[below]
        if np.ndim(cutoffs) == 0:
            return float(totals[0])
        return pd.Series(totals, pd.Index(values, name="cutoff"), name=self._payoffs.kind)

    def plot(self, label: Any = None, **options: Unpack[PlotOptions]) -> Axes:
        """The total by cutoff, with a line at the implied cutoff and a point at the best."""
        cutoffs = np.union1d(self._ranking.drawn_cutoffs().clip(0, 1), [0, self.best_cutoff, 1])
        return assessment.payoff_curve(
            self.at(cutoffs), self.implied_cutoff, self.best_cutoff, label, options
        )

    def headline(self) -> pd.Series:
        kind = self._payoffs.kind
        return pd.Series(
            {
                "implied_cutoff": self.implied_cutoff,
                f"{kind} at implied": self.at(self.implied_cutoff),
                "best_cutoff": self.best_cutoff,
                f"{kind} at best": self.at(self.best_cutoff),
            }
        )

    def _sections(self) -> Iterator[Section]:
        rows = len(self._ranking.cases) + len(self._ranking.controls)
        yield f"Realised {self._payoffs.kind} by cutoff, on {rows:,} rows"
        yield _rule_text(self._payoffs)
        cutoffs = {"implied": self.implied_cutoff, "best here": self.best_cutoff}
        cutoffs |= {"lowest": 0.0, "half": 0.5, "highest": 1.0}
        totals = self.at(list(cutoffs.values()))
        columns = {"cutoff": totals.index, "total": totals.array, "per row": totals.array / rows}
        yield pd.DataFrame(columns, list(cutoffs)).round(4)
        yield dropped_note(self.dropped)


@checked
def profit_curve(
    p: Any,
    y: Any,
    *,
    cost: Any = None,
    profit: Any = None,
    positive: Any = None,
    classes: Any = None,
    na_rm: bool = False,
) -> Any:
    """The total profit, or cost, that each cutoff would have given on rows whose class is known.

    Args:
        p: Probabilities of the positive class. A dict of them gives a curve per model.
        y: The true classes.
        cost: A data frame or a dict of dicts, with y's two classes and two actions.
        profit: Instead of `cost`, such a table in which more is better.
        positive: The class that `p` is for. By default the second level.
        classes: "rows" or "columns", where both axes of the table are labelled like the classes.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> loans = {"lend": {0: 0.25, 1: -1}, "refuse": {0: 0, 1: 0}}
        >>> profit_curve([0.1, 0.15, 0.3, 0.6], [0, 0, 1, 0], profit=loans).at(0.2)
        0.5
    """
    table, kind = labelled_table(cost, profit)

    def build(pair: inputs.Binary) -> ProfitCurve:
        payoffs = for_classes(table, kind, [pair.negative, pair.positive], classes)
        payoffs.required_rule()
        return ProfitCurve(payoffs, Ranking.of(pair.scores, pair.outcome))

    return curve_for_each(build, f"Realised {kind}", p, y, positive, na_rm, probabilities=True)
