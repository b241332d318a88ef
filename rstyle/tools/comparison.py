"""Cross-validating several models on the same folds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.assess import inputs
from rstyle.assess.payoffs import for_classes, labelled_table
from rstyle.base.arguments import checked, choice, number
from rstyle.base.errors import counted, listing
from rstyle.base.factors import used_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.printing import aligned_numbers, brief
from rstyle.base.probabilities import ProbabilityTable
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import (
    Vector,
    as_factor,
    as_frame,
    as_vector,
    require_same_order,
    rows_of,
    to_pandas,
)
from rstyle.parallel.cluster import check_cluster
from rstyle.plots import assessment
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.any_fit import column_of
from rstyle.resample.curves import mean_and_error
from rstyle.resample.folds import STRATIFIED_NOTE, make_folds
from rstyle.resample.measures import (
    FOR_CLASSES,
    FOR_NUMBERS,
    LEAST_PROBABILITY,
    MEASURES,
    Measure,
    Truth,
)
from rstyle.tools.held_out import HeldOut, Problem, hold_out, read_models

CLASSES_ADVICE = "Classifiers, cutoff, cost and profit all need classes."


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """`table` has each model's mean scores over the folds, and `se` their standard errors.

    `scores` has them fold by fold. `predictions` maps each model to its held-out predictions, which
    go with `truth` and `foldid`. Of the `dropped` rows, `unseen` had a level new to a model.
    """

    table: pd.DataFrame
    se: pd.DataFrame
    scores: pd.DataFrame
    predictions: dict[Any, Any]
    truth: Any
    foldid: np.ndarray
    dropped: int
    unseen: int
    _higher_is_better: dict[str, bool]
    _notes: list[str]

    @property
    def probabilities(self) -> dict[Any, pd.DataFrame]:
        """Classifiers' `predictions`, as in `roc(result.probabilities, result.truth)`."""
        if not isinstance(self.truth, pd.Categorical):
            raise AttributeError("Regressions have no probabilities. See .predictions.")
        return self.predictions

    def summary(self) -> pd.DataFrame:
        """The same as `table`."""
        return self.table

    def plot(self, measure: Any = None, **options: Unpack[PlotOptions]) -> Any:
        """A panel per measure, or for those named: each model's mean ± one standard error."""
        known = list(self.table.columns)
        wanted = known if measure is None else np.atleast_1d(measure).tolist()
        labels = {
            name: f"{name} ({'higher' if self._higher_is_better[name] else 'lower'} is better)"
            for name in (choice("measure", each, known) for each in wanted)
        }
        means, errors = (t[list(labels)].rename(columns=labels) for t in (self.table, self.se))
        axes = assessment.score_panels(means, errors, options)
        return axes[0] if len(axes) == 1 else axes

    def _sections(self) -> Iterator[Section]:
        folds = self.scores.index.levshape[1]
        yield f"{folds}-fold cross-validation on {len(self.truth):,} rows: mean (standard error)"
        cells = {
            name: map(
                "{} ({})".format, aligned_numbers(means, 4), aligned_numbers(self.se[name], 2)
            )
            for name, means in self.table.items()
        }
        yield pd.DataFrame({name: list(own) for name, own in cells.items()}, self.table.index)
        yield "\n".join(self._notes + self.left_out_notes())

    def left_out_notes(self) -> list[str]:
        """Lines for a printout, about the rows that were not scored."""
        notes = [dropped_note(self.dropped - self.unseen)]
        if self.unseen:
            rows = counted(self.unseen, "observation")
            notes.append(f"({rows} left out for a level that the other folds lack)")
        return list(filter(None, notes))


@checked
def cv_compare(
    models: Mapping[Any, Callable[..., Any]],
    data: Any,
    y: Any,
    nfold: int = 5,
    foldid: Any = None,
    cutoff: float | None = None,
    cl: Any = None,
    verb: Any = None,
    *,
    cost: Any = None,
    profit: Any = None,
    classes: Any = None,
) -> Comparison:
    """Cross-validate classifiers, or regressions, on the same folds, and score their predictions.

    Args:
        models: A function for each name. `lambda train: ...` gives a fit, and
            `lambda train, test: ...` gives probabilities or numbers for `test`, as a knn call does.
            If `y` is a vector they are `lambda x, y: ...` and `lambda x, y, newx: ...`.
        data: A data frame, or with a vector `y` any kind of matrix.
        y: The name of the response's column, or the response itself.
        nfold: How many folds to draw, as `cv_gamlr` draws them.
        foldid: A fold for each row, instead.
        cutoff: With two classes, misclassification predicts the second where its probability is
            above this. By default the most probable class is predicted.
        cl: A cluster. By default the fits share this machine's cores. The result is the same.
        verb: Whether to show progress. By default, only when it takes a while.
        cost: A table of classes and actions, as for `decide`. It adds a measure: the cost per row
            of taking the action that each model's probabilities favour.
        profit: Instead of `cost`, such a table in which more is better.
        classes: "rows" or "columns", where both axes of the table are labelled like the classes.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> models = {
        ...     "lasso": lambda train: gamlr("Default ~ .", data=train, family="binomial"),
        ...     "knn": lambda train, test: knn("Default ~ age", data=train, test=test, k=25),
        ... }
        >>> which_max(cv_compare(models, data("credit"), "Default").table.auc)
        'lasso'
    """
    cl = check_cluster(cl)
    cutoff = None if cutoff is None else number("cutoff", cutoff, 0, 1)
    calls = read_models(models, isinstance(y, str))
    problem, foldid, index, total = _read_problem(data, y, foldid)
    has_payoffs = cost is not None or profit is not None
    needs_classes = has_payoffs or cutoff is not None or not isinstance(problem.y, np.ndarray)
    truth = read_classes(problem.y, cutoff) if needs_classes or _is_binary(problem.y) else None
    measures = {}
    if truth is not None and has_payoffs:
        payoffs = for_classes(*labelled_table(cost, profit), truth.categories, classes)
        measures[payoffs.kind] = payoffs.measure
    held = hold_out(calls, problem, make_folds(len(index), nfold, foldid, classes=truth), cl, verb)
    # Numbers may be classes or amounts. Only the models can say.
    if truth is None and held.has_classifier:
        truth = read_classes(problem.y, cutoff)
        folds = make_folds(len(index), nfold, foldid, classes=truth, drawn=held.folds.codes)
        held = hold_out(calls, problem, folds, cl, verb) if folds.stratified else held
    elif held.has_regression and not (needs_classes or held.has_classifier):
        truth = None
    standard = {name: MEASURES[name] for name in (FOR_NUMBERS if truth is None else FOR_CLASSES)}
    response = problem.y.astype(float) if truth is None else truth
    return compare_held_out(held, response, index, total, standard | measures, cutoff)


def _read_problem(given: Any, y: Any, foldid: Any) -> tuple[Problem, Any, pd.Index, int]:
    """The rows that have a response, their folds and labels, and how many rows were given."""
    require_same_order({"data": given, "y": y, "foldid": foldid})
    is_column = isinstance(y, str)
    data = given.tocsr() if sparse.issparse(given) else to_pandas(given)
    if not sparse.issparse(data) and (is_column or not isinstance(data, np.ndarray | NamedMatrix)):
        data = as_frame("data", data)
    response = as_vector("y", column_of("y", y, data) if is_column else y)
    if data.shape[0] != len(response):
        raise ValueError(f"data has {data.shape[0]:,} rows, but y has {len(response):,}.")
    if isinstance(response, np.ndarray) and np.isinf(response).any():
        raise ValueError("y has infinite values.")
    rows = np.flatnonzero(~pd.isna(response))
    if foldid is not None:
        inputs.require_same_rows(("foldid", "y"), foldid := as_factor("foldid", foldid), response)
        foldid = foldid[rows]
    index = pd.Index(getattr(data, "index", pd.RangeIndex(len(response))))[rows]
    return Problem(rows_of(data, rows), response[rows], is_column), foldid, index, len(response)


def _is_binary(y: Vector) -> bool:
    values = np.unique(np.asarray(y))
    return len(values) <= 2 and bool(np.all(values % 1 == 0))


def read_classes(y: Vector, cutoff: float | None) -> pd.Categorical:
    """The classes that occur: two if there is a `cutoff`, and otherwise two or more."""
    truth = used_levels(inputs.read_classes("y", y, CLASSES_ADVICE))
    if len(truth.categories) < 2:
        raise ValueError(f"y has only one class, {listing(truth.categories)}.")
    if cutoff is not None and len(truth.categories) > 2:
        raise ValueError(f"cutoff needs two classes, but y has {listing(truth.categories)}.")
    return truth


def compare_held_out(
    held: HeldOut,
    y: Any,
    index: pd.Index,
    total: int,
    measures: dict[str, Measure],
    cutoff: float | None,
) -> Comparison:
    """Score the predictions of `y`, whose rows `index` labels, out of `total` rows given."""
    levels = y.categories if isinstance(y, pd.Categorical) else None
    values = held.values(levels)
    # Models are compared on the rows that all of them could predict.
    kept = ~np.isnan(values).any(axis=0).reshape(len(y), -1).any(axis=1)
    values, y, index, foldid = values[:, kept], y[kept], index[kept], held.folds.foldid[kept]
    folds, sizes = np.unique(foldid, return_counts=True)
    if len(folds) < 2:
        raise ValueError(
            "Too few rows have a prediction from every model. For missing values see "
            "naref(impute=True), and for rare levels merge them."
        )
    names = pd.Index(list(held.parts), tupleize_cols=False)
    if levels is None:
        predictions = [pd.Series(own, index) for own in values]
        notes = [f"Always predicting the mean has an mse of {brief(y.var())}."]
    else:
        predictions = [ProbabilityTable(own, index, levels) for own in values]
        notes = _class_notes(names, values, y, cutoff) + [STRATIFIED_NOTE] * held.folds.stratified
    scores = np.array(
        [_scores(values[:, foldid == k], y[foldid == k], measures, cutoff) for k in folds]
    )
    means, errors = np.full((2, len(names), len(measures)), np.nan)
    for column, name in enumerate(measures):
        defined = ~np.isnan(scores[:, column, 0])
        if defined.sum() > 1:
            by_fold = scores[defined, column]
            means[:, column], errors[:, column] = mean_and_error(by_fold, sizes[defined])
        if not defined.all():
            lone = "value" if levels is None else "class"
            notes.append(f"{name} leaves out {counted(sum(~defined), 'fold')} of only one {lone}.")
    rows = pd.MultiIndex.from_product([names, folds], names=["model", "fold"])
    return Comparison(
        pd.DataFrame(means, names, list(measures)),
        pd.DataFrame(errors, names, list(measures)),
        pd.DataFrame(np.moveaxis(scores, 2, 0).reshape(len(rows), -1), rows, list(measures)),
        dict(zip(held.parts, predictions, strict=True)),
        y,
        foldid,
        total - len(y),
        int(held.unseen.sum()),
        {name: measure.higher_is_better for name, measure in measures.items()},
        notes,
    )


def _scores(
    values: np.ndarray, y: Any, measures: dict[str, Measure], cutoff: float | None
) -> list[list[float]]:
    """One fold's measures × models. Each is summed alone, so that others change no digit of it."""
    if isinstance(y, pd.Categorical):
        truth = Truth.of_classes(y, least_probability=LEAST_PROBABILITY, cutoff=cutoff)
    else:
        truth = Truth("gaussian", y)
    return [[measure(truth, own.copy()) for own in values] for measure in measures.values()]


def _class_notes(
    names: pd.Index, values: np.ndarray, truth: pd.Categorical, cutoff: float | None
) -> list[str]:
    base = 1 - truth.value_counts().max() / len(truth)
    notes = [f"Always predicting the commonest class misclassifies {brief(base)}."]
    if cutoff is not None:
        notes.append(f"{level_text(truth.categories[1])} is predicted where p > {brief(cutoff)}.")
    if len(truth.categories) > 2:
        notes.append("auc is the mean over the classes, each against the rest.")
    least = values[:, np.arange(len(truth)), truth.codes].min(axis=1)
    if len(floored := names[least < LEAST_PROBABILITY]):
        notes.append(
            f"The deviance counts probabilities below {brief(LEAST_PROBABILITY)} as that, which "
            f"flatters {listing(floored)}."
        )
    return notes
