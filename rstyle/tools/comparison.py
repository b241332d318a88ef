"""Cross-validating several classifiers on the same folds."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.assess import inputs
from rstyle.base.arguments import checked, choice, number
from rstyle.base.errors import listing
from rstyle.base.factors import used_levels
from rstyle.base.named_matrix import NamedMatrix
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import as_factor, as_frame, as_vector, to_pandas
from rstyle.fits.fitted_data import rows_of
from rstyle.parallel.mapping import check_cluster
from rstyle.plots import assessment
from rstyle.plots.canvas import PlotOptions
from rstyle.resample import measures
from rstyle.resample.curves import mean_and_error
from rstyle.resample.folds import STRATIFIED_NOTE, make_folds
from rstyle.resample.measures import FOR_CLASSES as MEASURES
from rstyle.resample.measures import LEAST_PROBABILITY, Truth
from rstyle.resample.runner import cross_validate_each
from rstyle.tools.any_fit import class_probabilities, column_of, is_fit

CLASSES_ONLY = "cv_compare is for classifiers; see R2() for regressions."
EXAMPLE = '{"logit": lambda train: glm("y ~ .", data=train, family="binomial")}'


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """`table` has each model's mean scores over the folds, and `se` their standard errors.

    `scores` has them fold by fold. `probabilities` maps each model to its held-out predictions,
    which go with `truth` and `foldid`: `roc(result.probabilities, result.truth)`.
    """

    table: pd.DataFrame
    se: pd.DataFrame
    scores: pd.DataFrame
    probabilities: dict[Any, pd.DataFrame]
    truth: pd.Categorical
    foldid: np.ndarray
    dropped: int
    _notes: list[str]

    def summary(self) -> pd.DataFrame:
        """The same as `table`."""
        return self.table

    def plot(self, measure: Any = MEASURES, **options: Unpack[PlotOptions]) -> Any:
        """A panel per measure, or for the one named: each model's mean ± one standard error."""
        chosen = [choice("measure", each, MEASURES) for each in np.atleast_1d(measure).tolist()]
        axes = assessment.score_panels(self.table[chosen], self.se[chosen], options)
        return axes[0] if len(axes) == 1 else axes

    def _sections(self) -> Iterator[Section]:
        folds = self.scores.index.levshape[1]
        yield f"{folds}-fold cross-validation on {len(self.truth):,} rows: mean (standard error)"
        yield self.table.map("{:.4f}".format) + self.se.map(" ({:.4f})".format)
        yield "\n".join(filter(None, [*self._notes, dropped_note(self.dropped)]))


@dataclass(frozen=True, eq=False)
class _Job:
    data: Any
    # The response as the user gave it, or None where it is a column of the data.
    y: Any
    truth: pd.Categorical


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
) -> Comparison:
    """Cross-validate several classifiers on the same folds, and score their held-out predictions.

    Args:
        models: A function for each name. `lambda train: ...` gives a fitted classifier, and
            `lambda train, test: ...` gives probabilities for `test`, as a knn call does. If `y` is
            a vector they are `lambda x, y: ...` and `lambda x, y, newx: ...`.
        data: A data frame, or with a vector `y` any kind of matrix.
        y: The name of the column of classes, or the classes themselves.
        nfold: How many folds to draw, as `cv_gamlr` draws them.
        foldid: A fold for each row, instead.
        cutoff: With two classes, misclassification predicts the second where its probability is
            above this. By default the most probable class is predicted.
        cl: A cluster. By default the fits share this machine's cores. The result is the same.
        verb: Whether to show progress. By default, only when it takes a while.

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
    is_column = isinstance(y, str)
    calls = _read_models(models, 1 if is_column else 2)
    data = _read_data(data, is_column)
    response = as_vector("y", column_of("y", y, data) if is_column else y)
    if data.shape[0] != len(response):
        raise ValueError(f"data has {data.shape[0]:,} rows, but y has {len(response):,}.")
    labelled = np.flatnonzero(~pd.isna(response))
    if foldid is not None:
        inputs.require_same_rows(("foldid", "y"), foldid := as_factor("foldid", foldid), response)
        foldid = foldid[labelled]
    truth = used_levels(inputs.read_classes("y", response[labelled], CLASSES_ONLY))
    _require_classes(truth.categories, cutoff)
    folds = make_folds(len(truth), nfold, foldid, classes=truth)
    given = None if is_column else response[labelled]
    job = _Job(rows_of(data, labelled), given, truth)
    stored = data.values if isinstance(data, NamedMatrix) else data
    parts = cross_validate_each(_fit_and_predict, calls, job, folds, stored, cl=cl, verb=verb)
    places = np.argsort(np.argsort(folds.codes, kind="stable"))
    held_out = np.array([np.concatenate(own)[places] for own in parts.values()])
    # Models are compared on the rows that all of them could predict.
    kept = ~np.isnan(held_out).any(axis=(0, 2))
    if len(np.unique(folds.codes[kept])) < 2:
        raise ValueError("Too few rows have a prediction from every model: see naref(impute=True).")
    index = pd.Index(getattr(data, "index", pd.RangeIndex(len(response))))[labelled[kept]]
    tables = {
        name: pd.DataFrame(own[kept], index, truth.categories)
        for name, own in zip(models, held_out, strict=True)
    }
    notes = _notes(tables, truth[kept], cutoff) + [STRATIFIED_NOTE] * folds.stratified
    return _compare(
        tables, truth[kept], folds.foldid[kept], cutoff, len(response) - int(kept.sum()), notes
    )


def _read_models(models: Any, fit_arguments: int) -> dict[Any, tuple[Callable[..., Any], bool]]:
    """Each function, and whether it takes the held-out rows and predicts them itself."""
    if not isinstance(models, Mapping) or not models:
        raise TypeError(f"models must be a dict of functions, such as {EXAMPLE}.")
    forms = ["(train)", "(train, test)"] if fit_arguments == 1 else ["(x, y)", "(x, y, newx)"]
    calls = {}
    for name, function in models.items():
        if not callable(function):
            raise TypeError(
                f"models[{name!r}] must be a function that fits the model anew to each training "
                f"set, as in {EXAMPLE}."
            )
        parameters = inspect.signature(function).parameters.values()
        slots = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        required = sum(p.default is p.empty for p in slots)
        is_open = any(p.kind is p.VAR_POSITIONAL for p in parameters)
        if required > fit_arguments + 1 or (len(slots) < fit_arguments and not is_open):
            raise TypeError(
                f"models[{name!r}] must take {' or '.join(forms)}. Functions take data frames when "
                "y is a column's name, and x and y when it is a vector."
            )
        calls[name] = function, required > fit_arguments
    return calls


def _read_data(data: Any, is_column: bool) -> Any:
    if sparse.issparse(data):
        return data.tocsr()
    data = to_pandas(data)
    is_matrix = isinstance(data, np.ndarray | NamedMatrix) and not is_column
    return data if is_matrix else as_frame("data", data)


def _require_classes(levels: pd.Index, cutoff: float | None) -> None:
    if len(levels) < 2:
        raise ValueError(f"y has only one class, {listing(levels)}.")
    if cutoff is not None and len(levels) > 2:
        raise ValueError(f"cutoff needs two classes, but y has {listing(levels)}.")


def _fit_and_predict(model: Any, job: _Job, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    function, predicts = model
    new = rows_of(job.data, test)
    arguments = [rows_of(job.data, train)] + ([] if job.y is None else [job.y[train]])
    result = function(*arguments, new) if predicts else function(*arguments)
    if is_fit(result):
        fit, result = result, class_probabilities(result, new)
        if job.y is None and hasattr(fit, "observed") and fit.blueprint.formula:
            _require_same_response(fit.observed(new), job.truth[test])
    elif not predicts:
        raise TypeError(
            f"The function gave a {type(result).__name__}, not a fitted model. To predict in "
            "the function, give it one more argument, for the held-out rows."
        )
    return _in_level_order(result, job.truth.categories, len(test))


def _require_same_response(response: Any, truth: pd.Categorical) -> None:
    """A model of `y == 0` has the classes of y, but would be scored the wrong way round."""
    own = as_factor("The response", response)
    codes = inputs.match_classes(own.categories, truth.categories)[own.codes]
    if not np.array_equal(codes, truth.codes):
        raise ValueError(
            "The response in the formula differs from y. Make it a column of data, and name that."
        )


def _in_level_order(predicted: Any, levels: pd.Index, rows: int) -> np.ndarray:
    name = "the prediction"
    scores = inputs.as_probabilities(name, inputs.read_scores(name, predicted, allow_missing=True))
    inputs.require_same_rows((name, "the held-out fold"), scores, range(rows))
    if isinstance(scores, pd.Series):
        if len(levels) != 2:
            raise ValueError(
                f"The prediction needs a column for each of the classes {listing(levels)}."
            )
        return inputs.as_table(scores, levels).to_numpy()
    table, _ = inputs.match_columns(scores, pd.Categorical(levels, levels), (name, "y"))
    return table.to_numpy()[:, inputs.match_classes(levels, table.columns)]


def _fold_scores(table: np.ndarray, classes: pd.Categorical, cutoff: float | None) -> list[float]:
    truth = Truth.of_classes(classes, least_probability=LEAST_PROBABILITY, cutoff=cutoff)
    return [measures.MEASURES[name](truth, table) for name in MEASURES]


def _compare(
    tables: dict[Any, pd.DataFrame],
    truth: pd.Categorical,
    foldid: np.ndarray,
    cutoff: float | None,
    dropped: int,
    notes: list[str],
) -> Comparison:
    folds, sizes = np.unique(foldid, return_counts=True)
    masks = [foldid == fold for fold in folds]
    scores = np.array(
        [
            [_fold_scores(table.to_numpy()[mask], truth[mask], cutoff) for mask in masks]
            for table in tables.values()
        ]
    )
    means, errors = np.full((2, len(tables), len(MEASURES)), np.nan)
    for measure in range(len(MEASURES)):
        by_fold = scores[:, :, measure].T
        defined = ~np.isnan(by_fold[:, 0])
        if defined.sum() > 1:
            means[:, measure], errors[:, measure] = mean_and_error(by_fold[defined], sizes[defined])
        if not defined.all():
            notes.append(f"auc leaves out the {np.sum(~defined)} folds that hold only one class.")
    names = pd.Index(list(tables), tupleize_cols=False)
    index = pd.MultiIndex.from_product([names, folds], names=["model", "fold"])
    return Comparison(
        pd.DataFrame(means, names, MEASURES),
        pd.DataFrame(errors, names, MEASURES),
        pd.DataFrame(scores.reshape(-1, len(MEASURES)), index, MEASURES),
        tables,
        truth,
        foldid,
        dropped,
        notes,
    )


def _notes(tables: dict[Any, pd.DataFrame], truth: pd.Categorical, cutoff: Any) -> list[str]:
    base = 1 - truth.value_counts().max() / len(truth)
    notes = [f"Always predicting the commonest class misclassifies {base:.4f}."]
    if cutoff is not None:
        notes.append(f"{level_text(truth.categories[1])} is predicted where p > {cutoff:g}.")
    if len(truth.categories) > 2:
        notes.append("auc is the mean over the classes, each against the rest.")
    floored = [
        name
        for name, table in tables.items()
        if inputs.of_true_class(table, truth).min() < LEAST_PROBABILITY
    ]
    if floored:
        notes.append(
            f"The deviance counts probabilities below {LEAST_PROBABILITY:g} as that, which "
            f"flatters {listing(floored)}."
        )
    return notes
