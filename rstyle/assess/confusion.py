"""The confusion matrix and its rates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc

from rstyle.assess import inputs
from rstyle.assess.rates import exact_interval, rates, share
from rstyle.assess.rows import Assessment, usable_rows
from rstyle.base.arguments import checked, number
from rstyle.base.errors import listing
from rstyle.base.factors import used_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.printing import brief
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import recode
from rstyle.plots import assessment
from rstyle.plots.parameters import Axes, PlotOptions

NAMES = ("predicted", "truth")
# What R and pandas call a table's margins and missing values.
NOT_CLASSES = ("Sum", "All", "<NA>")
ROLES = {
    "predicted": ("predicted", "prediction", "pred", "yhat", "guess"),
    "truth": ("truth", "true", "actual", "reference", "observed"),
}
MEANINGS = {
    "sensitivity": "TP / actual positives (recall)",
    "specificity": "TN / actual negatives",
    "ppv": "TP / predicted positives (precision)",
    "npv": "TN / predicted negatives",
    "fpr": "FP / actual negatives",
    "fnr": "FN / actual positives",
    "false_discovery_rate": 'FP / predicted positives: Taddy\'s "false positive rate"',
    "false_omission_rate": 'FN / predicted negatives: Taddy\'s "false negative rate"',
    "f1": "harmonic mean of ppv and sensitivity",
    "balanced_accuracy": "mean of sensitivity and specificity",
    "prevalence": "actual positives / all",
}
NAMING_NOTE = (
    'In Taddy\'s Business Data Science, the "false positive rate" is false_discovery_rate\n'
    '(FP / predicted positives), and the "false negative rate" is false_omission_rate\n'
    "(FN / predicted negatives)."
)


def _rate(name: str) -> Any:
    def value(self: "ConfusionMatrix") -> Any:
        found = self.byClass[name]
        return found if self.positive is None else float(found)

    return property(value, doc=f"{MEANINGS[name]}. With no positive class, one per class.")


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix(Assessment):
    """`table` has the predictions down the side and the truth across the top, as in caret."""

    table: pd.DataFrame
    positive: Any
    cutoff: float | None
    conf_level: float

    sensitivity = _rate("sensitivity")
    specificity = _rate("specificity")
    ppv = _rate("ppv")
    npv = _rate("npv")
    fpr = _rate("fpr")
    fnr = _rate("fnr")
    false_discovery_rate = _rate("false_discovery_rate")
    false_omission_rate = _rate("false_omission_rate")
    f1 = _rate("f1")
    balanced_accuracy = _rate("balanced_accuracy")
    prevalence = _rate("prevalence")

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.table.to_numpy(dtype=float)

    @property
    def n(self) -> int:
        return int(self._counts.sum())

    @property
    def accuracy(self) -> float:
        return float(self._counts.trace() / self.n)

    @property
    def accuracy_ci(self) -> tuple[float, float]:
        """The exact binomial interval."""
        lower, upper = exact_interval(self._counts.trace(), self.n, self.conf_level)
        return float(lower), float(upper)

    @property
    def misclassification(self) -> float:
        return float((self.n - self._counts.trace()) / self.n)

    @property
    def no_information_rate(self) -> float:
        """The accuracy of always predicting the commonest class."""
        return float(self._counts.sum(axis=0).max() / self.n)

    @property
    def kappa(self) -> float:
        """Cohen's kappa: the share of chance's errors that the predictions avoid."""
        chance = self._counts.sum(axis=0) @ self._counts.sum(axis=1) / self.n**2
        return float(share(self.accuracy - chance, 1 - chance))

    @property
    def overall(self) -> pd.Series:
        """caret's overall statistics, under its names."""
        lower, upper = self.accuracy_ci
        base = self.no_information_rate
        return pd.Series(
            {
                "Accuracy": self.accuracy,
                "Kappa": self.kappa,
                "AccuracyLower": lower,
                "AccuracyUpper": upper,
                "AccuracyNull": base,
                "AccuracyPValue": bdtrc(self._counts.trace() - 1, self.n, base),
                "McnemarPValue": _symmetry_p_value(self._counts),
            }
        )

    @property
    def byClass(self) -> pd.Series | pd.DataFrame:
        """The positive class's rates, or a row for each class against the rest."""
        tp = self._counts.diagonal()
        fp, fn = self._counts.sum(axis=1) - tp, self._counts.sum(axis=0) - tp
        table = pd.DataFrame(
            rates(tp, fp, fn, self.n - tp - fp - fn), self.table.columns.rename(None)
        )
        if self.positive is None:
            return table
        return table.iloc[inputs.find_positive(self.positive, table.index)]

    def plot(self, **options: Unpack[PlotOptions]) -> Axes:
        """The counts, shaded by their share of each true class."""
        return assessment.count_grid(self.table, options)

    def _sections(self) -> Iterator[Section]:
        yield "Confusion matrix"
        yield self.table
        if self.positive is not None:
            rule = "" if self.cutoff is None else f", predicted where p > {self.cutoff:g}"
            yield f"Positive class: {level_text(self.positive)}{rule}"
        lower, upper = self.accuracy_ci
        beats_base = f"p-value for accuracy above it: {brief(self.overall['AccuracyPValue'])}"
        interval = f"{100 * self.conf_level:g}% CI ({brief(lower)}, {brief(upper)})"
        yield "\n".join(
            [
                _line("accuracy", self.accuracy, interval),
                _line("misclassification", self.misclassification),
                _line("no_information_rate", self.no_information_rate, beats_base),
                _line("kappa", self.kappa),
            ]
        )
        if self.positive is None:
            yield "Each class against the rest:"
            yield self.byClass.T.round(4)
            yield NAMING_NOTE
        else:
            yield "\n".join(_line(k, value, MEANINGS[k]) for k, value in self.byClass.items())
        yield dropped_note(self.dropped)


def _line(name: str, value: float, note: str = "") -> str:
    return f"{name:<22}{brief(value, 7):<13}{note}".rstrip()


def _symmetry_p_value(counts: np.ndarray) -> float:
    """McNemar's test, with the continuity correction for two classes, as in R."""
    above = np.triu_indices(len(counts), 1)
    gaps = np.abs(counts - counts.T)[above]
    gaps = np.maximum(gaps - 1, 0) if len(counts) == 2 else gaps
    return float(chdtrc(len(gaps), share(gaps**2, (counts + counts.T)[above]).sum()))


@checked
def confusionMatrix(
    predicted: Any,
    truth: Any = None,
    positive: Any = None,
    cutoff: float | None = None,
    conf_level: float = 0.95,
    *,
    na_rm: bool = False,
) -> ConfusionMatrix:
    """Predicted classes against true ones, with accuracy, kappa and the rates of each error.

    Args:
        predicted: Classes, or with `cutoff` the probabilities of the positive class. A table of
            class probabilities without `cutoff` predicts the most probable class. Without `truth`,
            a table of counts with the predictions down the side, as from `table(predicted, truth)`.
        truth: The true classes, for the same rows in the same order.
        positive: The class that the rates are about. Two-class labels need it. For probabilities
            it is the second level unless given.
        cutoff: Predict the positive class where its probability is above this.
        conf_level: For the accuracy's interval.
        na_rm: Leave out the rows that have a missing value. Otherwise they are an error.

    Example:
        >>> from rstyle import *
        >>> result = confusionMatrix([0.1, 0.3, 0.6, 0.9], ["no", "no", "yes", "yes"], cutoff=0.2)
        >>> result.positive, result.sensitivity, result.specificity
        ('yes', 1.0, 0.5)
    """
    conf_level = number("conf_level", conf_level, 0, 1, strict=True)
    counts = None
    if np.isscalar(truth) and positive is None:  # After a table, caret has `positive` second.
        truth, positive = None, truth
    if truth is None:
        if cutoff is not None:
            raise TypeError("cutoff is for probabilities, which need truth too.")
        predicted, truth, counts = _cells(predicted)
        na_rm = False
    elif cutoff is None and hasattr(predicted, "class_"):  # lda's prediction.
        predicted = pd.Series(predicted.class_, predicted.posterior.index)
    (predicted, truth), dropped = usable_rows({"predicted": predicted, "truth": truth}, na_rm)
    if cutoff is not None:
        cutoff = number("cutoff", cutoff, 0, 1)
        pair = inputs.read_binary(predicted, truth, positive, NAMES)
        guessed, actual = pair.scores > cutoff, pair.outcome
        table = _tabulate(guessed, actual, [pair.negative, pair.positive])
        return ConfusionMatrix(table, pair.positive, cutoff, conf_level, dropped_rows=dropped)
    if np.ndim(predicted) == 2 and np.shape(predicted)[1] > 1:
        scores, classes = inputs.read_probability_table(predicted, truth, names=NAMES)
        guessed, levels = scores.to_numpy().argmax(axis=1), classes.categories
        if positive is None and len(in_play := inputs.classes_in_play(scores, classes)) == 2:
            positive = in_play[1]
    else:
        guessed, classes = _read_labels(predicted, truth, positive)
        levels = classes.categories
    table = _tabulate(guessed, classes.codes, levels, counts)
    if positive is not None:
        positive = levels.tolist()[inputs.find_positive(positive, levels)]
    elif len(levels) == 2:
        raise ValueError(
            f"Say which class is positive: positive={levels.tolist()[1]!r} (the second level, "
            f"as in glm) or positive={levels.tolist()[0]!r} (caret's, the first)."
        )
    return ConfusionMatrix(table, positive, None, conf_level, dropped_rows=dropped)


def _cells(given: Any) -> tuple[pd.Categorical, pd.Categorical, np.ndarray]:
    """The predicted class, the true class and the count of each cell of a table."""
    given = given.to_frame() if isinstance(given, NamedMatrix) else given
    if np.ndim(given) != 2:
        raise TypeError("Pass the predictions and truth, or one table of counts.")
    table = pd.DataFrame(given)
    table = _predictions_down(table)
    counts = table.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if not (np.isfinite(counts).all() and np.all((counts >= 0) & (counts == counts.round()))):
        raise ValueError("A table must hold counts. For probabilities, pass truth too.")
    if not counts.any():
        raise ValueError("The table counts no rows.")
    for axis in table.axes:
        if axis.has_duplicates or axis.nlevels > 1 or axis.hasnans:
            raise ValueError("Each axis of the table must name each class once.")
        if len(extra := axis[axis.isin(NOT_CLASSES)]):
            raise ValueError(f"The table has {listing(extra)}, which is not a class. Leave it out.")
    rows, columns = np.indices(counts.shape).reshape(2, -1)
    return (
        pd.Categorical.from_codes(rows, list(table.index)),
        pd.Categorical.from_codes(columns, list(table.columns)),
        counts.ravel(),
    )


def _predictions_down(table: pd.DataFrame) -> pd.DataFrame:
    """`table`, turned if the names of its axes say that the rows are the truth."""
    down, across = map(_role, table.axes)
    if down == across != "" or (down == "class" and not across):
        raise ValueError(
            f"The table's axes are named {listing(axis.name for axis in table.axes)}, so its rows "
            "could be the predictions or the truth. Write table(predicted=..., truth=...)."
        )
    return table.T if down == "truth" or across == "predicted" else table


def _role(axis: pd.Index) -> str:
    """What the words of its name say that it holds. "class" can be either: it is lda's name too."""
    if (name := str(axis.name).lower()) == "class":
        return name
    words = set(re.findall("[a-z]+", name))
    return next((role for role, names in ROLES.items() if words.intersection(names)), "")


def _read_labels(predicted: Any, truth: Any, positive: Any) -> tuple[np.ndarray, pd.Categorical]:
    """The predictions as codes of the truth, whose levels are widened to cover them."""
    actual = inputs.read_truth(NAMES, truth)
    advice = 'For probabilities (type="response"), pass cutoff=, such as cutoff=0.5.'
    guessed = inputs.read_classes("predicted", predicted, advice)
    inputs.require_same_rows(NAMES, guessed, actual)
    among_true = inputs.match_classes(guessed.categories, actual.categories)
    is_logical = guessed.categories.inferred_type == "boolean"
    if is_logical and np.all(among_true < 0) and positive is not None:  # As from p > 0.2.
        pair = inputs.one_class(pd.Series(guessed.codes), actual, positive, NAMES)
        return pair.scores, recode(pair.outcome.astype(int), [0, 1], [pair.negative, pair.positive])
    if np.all(among_true[guessed.codes] >= 0) and len(actual.categories) > 1:
        return among_true[guessed.codes], actual
    among_guessed = inputs.match_classes(actual.categories, guessed.categories)
    if np.all(among_guessed[actual.codes] >= 0):
        return guessed.codes, recode(actual.codes, among_guessed, guessed.categories)
    raise ValueError(
        f"predicted has the classes {listing(used_levels(guessed).categories)}, but truth has "
        f"{listing(actual.categories)}. "
        + (
            "Pass positive= to say which class True means."
            if is_logical
            else "Give both the same levels, with factor(x, levels=...) or labels=."
        )
    )


def _tabulate(
    guessed: np.ndarray, actual: np.ndarray, levels: Any, weights: np.ndarray | None = None
) -> pd.DataFrame:
    size = len(levels)
    require_memory(32 * size**2, f"A table of {size:,} classes", "Pass classes, not numbers.")
    counts = np.bincount(guessed.astype(np.intp) * size + actual, weights, size**2).astype(int)
    labels = pd.Index(levels)
    return pd.DataFrame(
        counts.reshape(size, size), labels.rename("predicted"), labels.rename("truth")
    )
