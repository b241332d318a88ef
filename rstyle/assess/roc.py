"""ROC and precision-recall curves, the area under them, and DeLong's interval and test."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from rstyle.assess import inputs
from rstyle.assess.curve_sets import Curves, curve_for_each
from rstyle.assess.rates import rates, share
from rstyle.assess.rows import Assessment
from rstyle.base.arguments import checked, choice, flag, number
from rstyle.base.printing import brief
from rstyle.base.probabilities import ClassColumn, ClassScores, ScoreColumn
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import as_vector
from rstyle.design.context import current
from rstyle.design.evaluation import Evaluator
from rstyle.design.sources import Table
from rstyle.design.syntax import Node
from rstyle.design.terms import expand
from rstyle.plots import assessment
from rstyle.plots.parameters import Axes, PlotOptions
from rstyle.stats.ranking import Ranking, delong_variance, in_parts


@dataclass(frozen=True, repr=False, eq=False)
class _Ranked(Assessment):
    """What both curves share. A row is predicted positive where its score is above the cutoff."""

    positive: Any
    negative: Any
    _ranking: Ranking

    @cached_property
    def thresholds(self) -> np.ndarray:
        """A cutoff for each point of the curve, as in pROC: midway between neighbouring scores."""
        scores = self._ranking.distinct_scores()
        middles = scores[:-1] / 2 + scores[1:] / 2
        # The middle of two adjacent doubles can round up to the larger.
        middles = np.where(middles < scores[1:], middles, scores[:-1])
        return np.concatenate([[-np.inf], middles, [np.inf]])

    def at(self, cutoffs: Any) -> pd.Series | pd.DataFrame:
        """The counts and rates at one cutoff, or a row for each of several."""
        values = inputs.read_cutoffs(cutoffs)
        tp, fp, fn, tn = self._ranking.counts(values)
        columns = {"tp": tp, "fp": fp, "fn": fn, "tn": tn, **rates(tp, fp, fn, tn)}
        columns["accuracy"] = (tp + tn) / (tp + fp + fn + tn)
        table = pd.DataFrame(columns, pd.Index(values, name="cutoff"))
        return table if np.ndim(cutoffs) else table.iloc[0]

    def _marks(self, cutoffs: Any, x: str, y: str) -> pd.DataFrame | None:
        return None if cutoffs is None else self.at(np.atleast_1d(cutoffs))[[x, y]]

    def _sizes(self) -> str:
        return (
            f"Positive class: {level_text(self.positive)} ({len(self._ranking.cases):,} cases), "
            f"against {level_text(self.negative)} ({len(self._ranking.controls):,} controls)"
        )


@dataclass(frozen=True, repr=False, eq=False)
class Roc(_Ranked):
    """A ROC curve. Its points are worked out when first asked for."""

    auc: float
    # The rows in their own order, which the paired test needs.
    predictor: np.ndarray
    response: np.ndarray

    @cached_property
    def sensitivities(self) -> np.ndarray:
        return self._ranking.counts(self.thresholds)[0] / len(self._ranking.cases)

    @cached_property
    def specificities(self) -> np.ndarray:
        return self._ranking.counts(self.thresholds)[3] / len(self._ranking.controls)

    @cached_property
    def var(self) -> float:
        """DeLong's variance of the AUC."""
        return delong_variance(*self._ranking.placements())

    def ci(self, conf_level: float = 0.95) -> pd.Series:
        """DeLong's interval: lower, auc and upper."""
        margin = _normal_margin(conf_level) * np.sqrt(self.var)
        bounds = np.clip([self.auc - margin, self.auc, self.auc + margin], 0, 1)
        return pd.Series(bounds, ["lower", "auc", "upper"])

    def plot(self, cutoffs: Any = None, label: Any = None, **options: Unpack[PlotOptions]) -> Axes:
        """The curve and the diagonal, with `cutoffs` marked. `label` names it in the legend."""
        tp, fp, fn, tn = self._ranking.counts(self._ranking.drawn_cutoffs())
        marks = self._marks(cutoffs, "fpr", "sensitivity")
        legend = _legend(label, f"AUC {self.auc:.3f}")
        return assessment.roc_curve(fp / (fp + tn), tp / (tp + fn), marks, legend, options)

    def _row_placements(self) -> Iterator[np.ndarray]:
        """The placements of the cases, then of the controls, in the order of the rows."""
        masks = (self.response, ~self.response)
        for mask, by_score in zip(masks, self._ranking.placements(), strict=True):
            by_row = np.empty_like(by_score)
            by_row[np.argsort(self.predictor[mask])] = by_score
            yield by_row

    def headline(self) -> pd.Series:
        return self.ci()[["auc", "lower", "upper"]]

    def _sections(self) -> Iterator[Section]:
        lower, _, upper = self.ci()
        interval = "" if np.isnan(lower) else f", 95% CI ({brief(lower)}, {brief(upper)}) by DeLong"
        yield f"ROC curve\n{self._sizes()}\nArea under the curve: {brief(self.auc)}{interval}"
        if self.auc < 0.5:
            yield f"High scores go with {level_text(self.negative)}. The curve is never flipped."
        yield dropped_note(self.dropped)


@dataclass(frozen=True, repr=False, eq=False)
class PrecisionRecall(_Ranked):
    """A precision-recall curve. Precision is missing at the last threshold, above every score."""

    @cached_property
    def precision(self) -> np.ndarray:
        return self._points(self.thresholds)[1]

    @cached_property
    def recall(self) -> np.ndarray:
        return self._points(self.thresholds)[0]

    @cached_property
    def average_precision(self) -> float:
        """The mean, over the cases, of the precision of the highest cutoff that takes each in."""
        cases = self._ranking.cases
        total = sum(self._points(np.nextafter(part, -np.inf))[1].sum() for part in in_parts(cases))
        return float(total / len(cases))

    @property
    def prevalence(self) -> float:
        """The precision of guessing."""
        return float(self._points(-np.inf)[1])

    def plot(self, cutoffs: Any = None, label: Any = None, **options: Unpack[PlotOptions]) -> Axes:
        """The curve, with `cutoffs` marked and a line at the precision of guessing."""
        recall, precision = self._points(self._ranking.drawn_cutoffs())
        marks = self._marks(cutoffs, "sensitivity", "ppv")
        legend = _legend(label, f"average precision {self.average_precision:.3f}")
        return assessment.precision_curve(
            recall, precision, self.prevalence, marks, legend, options
        )

    def _points(self, cutoffs: Any) -> tuple[Any, Any]:
        tp, fp, fn, _ = self._ranking.counts(cutoffs)
        return tp / (tp + fn), share(tp, tp + fp)

    def headline(self) -> pd.Series:
        return pd.Series(
            [self.average_precision, self.prevalence], ["average_precision", "prevalence"]
        )

    def _sections(self) -> Iterator[Section]:
        yield (
            f"Precision-recall curve\n{self._sizes()}\nAverage precision: "
            f"{brief(self.average_precision)}, against {brief(self.prevalence)} for guessing"
        )
        yield dropped_note(self.dropped)


def _legend(label: Any, figure: str) -> str:
    return figure if label is None else f"{level_text(label)} ({figure})"


def _normal_margin(conf_level: float) -> float:
    return float(ndtri((1 + number("conf_level", conf_level, 0, 1, strict=True)) / 2))


def _rank(pair: inputs.Binary) -> Ranking:
    ranking = Ranking.of(pair.scores, pair.outcome)
    if not (len(ranking.cases) and len(ranking.controls)):
        only = pair.positive if len(ranking.cases) else pair.negative
        raise ValueError(f"Every row of y is {level_text(only)}. The curve needs both classes.")
    return ranking


def _scores_and_truth(p: Any, y: Any, data: Any) -> tuple[Any, Any]:
    """`p` and `y`, or what the formula `p` says they are. Several scores give a dict."""
    if not isinstance(p, str):
        if y is None or data is not None:
            raise TypeError('Pass the scores p and the true classes y, or "y ~ score" and data=.')
        return p, y
    if y is not None and data is not None:
        raise TypeError("With a formula, pass data= and leave out y.")
    table = Table("data", y if data is None else data)
    terms = expand(p, None if table.rows is None else tuple(table), table.rows or 0)
    if terms.response is None or terms.offsets or set(map(len, terms.terms)) != {1}:
        raise ValueError(
            'The formula must be like "y ~ score", or "y ~ a + b" for a curve each. '
            "Put arithmetic inside I(), as in I(-score)."
        )
    evaluator = Evaluator(p, table)
    truth = evaluator.column(terms.response)
    scores = {label: _score(evaluator, label, terms.variables[label]) for (label,) in terms.terms}
    return scores if len(scores) > 1 else scores.popitem()[1], truth


def _score(evaluator: Evaluator, label: str, node: Node) -> Any:
    """A term's values. The caller's own probabilities keep their class."""
    values = as_vector(label, evaluator.column(node))
    if node.kind == "name" and node.text not in evaluator.data:
        found = current().find(node.text)
        if isinstance(found, ClassScores | ScoreColumn | ClassColumn):
            return found
    return pd.Series(values, name=label)


def _roc(pair: inputs.Binary) -> Roc:
    ranking = _rank(pair)
    return Roc(pair.positive, pair.negative, ranking, ranking.auc, pair.scores.copy(), pair.outcome)


@checked
def roc(
    p: Any, y: Any = None, positive: Any = None, *, data: Any = None, na_rm: bool = False
) -> Any:
    """The ROC curve: sensitivity against 1 − specificity over all cutoffs. It is never flipped.

    Args:
        p: Probabilities or any other scores, where higher means more likely positive. A dict of
            them gives a curve per model, and a table of 3 or more classes a curve per class.
            An ordered factor is a score too.
        y: The true classes. They come second; pROC has them first.
        positive: The class that `p` is for, against all the rest. By default the second level.
        data: Where a formula, as in pROC, finds its variables: `roc("y ~ score", data=d)`.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> curve = roc([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
        >>> curve.auc, float(curve.at(0.5).sensitivity)
        (0.75, 0.5)
    """
    p, y = _scores_and_truth(p, y, data)
    return curve_for_each(_roc, "ROC curves", p, y, positive, na_rm, probabilities=False)


def _given_or_built(p: Any, y: Any, positive: Any, data: Any, na_rm: bool) -> Any:
    if not isinstance(p, Roc | Curves):
        if y is None and not isinstance(p, str):
            raise TypeError("Pass a curve from roc(), or the scores p and the true classes y.")
        return roc(p, y, positive, data=data, na_rm=na_rm)
    if y is not None or positive is not None or data is not None:
        raise TypeError("A curve already has its y and positive. Pass other arguments by name.")
    return p


@checked
def auc(
    p: Any, y: Any = None, positive: Any = None, *, data: Any = None, na_rm: bool = False
) -> float | pd.Series:
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    Args:
        p: A curve from `roc`, or scores as for `roc`. Several curves give a Series.
        y: With scores, the true classes.
        positive: As for `roc`.
        data: Where a formula, as in pROC, finds its variables: `roc("y ~ score", data=d)`.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> auc([0.9, 0.8, 0.2, 0.1], [0, 0, 1, 1])
        0.0
    """
    return _given_or_built(p, y, positive, data, na_rm).auc


@checked
def ci_auc(
    p: Any,
    y: Any = None,
    positive: Any = None,
    conf_level: float = 0.95,
    *,
    data: Any = None,
    na_rm: bool = False,
) -> pd.Series | pd.DataFrame:
    """DeLong's interval for the area under the ROC curve: lower, auc and upper.

    Args:
        p: A curve from `roc`, or scores as for `roc`. Several curves give a row each.
        y: With scores, the true classes.
        positive: As for `roc`.
        conf_level: The interval's coverage.
        data: Where a formula, as in pROC, finds its variables: `roc("y ~ score", data=d)`.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> credit = data("credit")
        >>> ci_auc(credit.duration, credit.Default).round(3).tolist()
        [0.592, 0.629, 0.666]
    """
    found = _given_or_built(p, y, positive, data, na_rm)
    if isinstance(found, Roc):
        return found.ci(conf_level)
    return pd.DataFrame([curve.ci(conf_level) for curve in found.values()], list(found))


@checked
def precision_recall(
    p: Any, y: Any = None, positive: Any = None, *, data: Any = None, na_rm: bool = False
) -> Any:
    """The precision-recall curve, which shows more than the ROC curve when positives are rare.

    Args:
        p: Scores, as for `roc`.
        y: The true classes.
        positive: As for `roc`.
        data: Where a formula, as in pROC, finds its variables: `roc("y ~ score", data=d)`.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> round(precision_recall([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]).average_precision, 4)
        0.8333
    """

    p, y = _scores_and_truth(p, y, data)

    def build(pair: inputs.Binary) -> PrecisionRecall:
        return PrecisionRecall(pair.positive, pair.negative, _rank(pair))

    return curve_for_each(
        build, "Precision-recall curves", p, y, positive, na_rm, probabilities=False
    )


@dataclass(frozen=True, repr=False, eq=False)
class RocTest(Result):
    """`conf_int` is for the first AUC less the second. An unpaired test has `df`."""

    statistic: float
    p_value: float
    estimate: tuple[float, float]
    conf_int: tuple[float, float]
    conf_level: float
    alternative: str
    paired: bool
    df: float | None

    def _sections(self) -> Iterator[Section]:
        relation = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}
        statistic = f"Z = {brief(self.statistic, 5)}"
        if self.df is not None:
            statistic = f"D = {brief(self.statistic, 5)}, df = {brief(self.df, 5)}"
        rows = "the same rows" if self.paired else "independent rows"
        yield f"DeLong's test for two ROC curves on {rows}"
        yield (
            f"{statistic}, p-value = {brief(self.p_value)}\n"
            f"alternative hypothesis: the difference in AUC is {relation[self.alternative]} 0\n"
            f"AUC of roc1: {brief(self.estimate[0])}, of roc2: {brief(self.estimate[1])}\n"
            f"{100 * self.conf_level:g}% CI for the difference: "
            f"({brief(self.conf_int[0])}, {brief(self.conf_int[1])})"
        )


@checked
def roc_test(
    roc1: Roc,
    roc2: Roc,
    alternative: str = "two.sided",
    paired: bool | None = None,
    conf_level: float = 0.95,
) -> RocTest:
    """DeLong's test of whether two ROC curves have the same area.

    Args:
        roc1: A curve from `roc`.
        roc2: Another.
        alternative: "two.sided", or that the first area is "greater" or "less".
        paired: Whether the curves are for the same rows. By default, they are taken to be if
            their true classes are the same, row by row.
        conf_level: For the two-sided interval of the difference.

    Example:
        >>> from rstyle import *
        >>> credit = data("credit")
        >>> curves = roc({"duration": credit.duration, "amount": credit.amount}, credit.Default)
        >>> round(roc_test(curves["duration"], curves["amount"]).statistic, 3)
        4.203
    """
    if not (isinstance(roc1, Roc) and isinstance(roc2, Roc)):
        raise TypeError("roc_test compares two curves: roc_test(roc(p1, y), roc(p2, y)).")
    alternative = choice("alternative", alternative, ("two.sided", "less", "greater"))
    same_rows = np.array_equal(roc1.response, roc2.response)
    if not np.array_equal(roc1.dropped_rows, roc2.dropped_rows):
        same_rows = False
        if (
            paired is None
            and len(roc1.response) + roc1.dropped == len(roc2.response) + roc2.dropped
        ):
            raise ValueError(
                "The curves left out different rows. To pair them, make both at once: "
                'roc({"a": p1, "b": p2}, y, na_rm=True). For independent rows, pass paired=False.'
            )
    paired = same_rows if paired is None else flag("paired", paired)
    if paired and not same_rows:
        raise ValueError("A paired test needs curves with the same true classes, row by row.")
    if np.isnan(roc1.var + roc2.var):
        raise ValueError("DeLong's test needs at least two rows of each class.")
    difference, df = roc1.auc - roc2.auc, None
    if paired:
        variance = delong_variance(
            *map(np.subtract, roc1._row_placements(), roc2._row_placements())
        )
    else:
        variance = roc1.var + roc2.var
        spread = sum(curve.var**2 / (len(curve.response) - 1) for curve in (roc1, roc2))
        df = variance**2 / spread if spread else np.inf
    with np.errstate(divide="ignore"):
        statistic = float(difference / np.sqrt(variance)) if difference else 0.0
    tail = {"two.sided": -abs(statistic), "less": statistic, "greater": -statistic}[alternative]
    p_value = (ndtr(tail) if paired else stdtr(df, tail)) * (2 if alternative == "two.sided" else 1)
    margin = _normal_margin(conf_level) * float(np.sqrt(variance))
    interval = (difference - margin, difference + margin)
    areas = (roc1.auc, roc2.auc)
    return RocTest(statistic, float(p_value), areas, interval, conf_level, alternative, paired, df)
