"""tune: every combination of some settings, cross-validated on the same folds."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess.payoffs import for_classes, labelled_table
from rstyle.base.arguments import choice, number, whole
from rstyle.base.factors import cut_points
from rstyle.base.random import stream
from rstyle.base.vectors import as_factor, as_frame, require_same_order
from rstyle.fits.decisions import decisions, has_own_rule
from rstyle.fits.fit import Fit
from rstyle.parallel.apply import portable
from rstyle.parallel.cluster import check_cluster
from rstyle.resample.curves import best_and_simplest, mean_and_error
from rstyle.resample.folds import STRATIFIED_NOTE, Folds, make_folds
from rstyle.resample.measures import FOR_CLASSES, FOR_NUMBERS, MEASURES, Measure, Truth
from rstyle.resample.refits import Refits, as_amounts
from rstyle.resample.runner import cross_validate_each
from rstyle.tools.comparison import compare_held_out, read_classes
from rstyle.tools.held_out import HeldOut, Part, Problem, predict_held_out
from rstyle.tools.tuning.methods import Method
from rstyle.tools.tuning.result import Tuning, setting_text

MOST_SETTINGS = 100_000
# Settings are compared on the same rows and the same response.
NOT_TUNED = ("formula", "data", "subset", "x", "y", "na_action")


def tune(
    METHOD: Callable[..., Any],
    train_x: Any,
    train_y: Any = None,
    data: Any = None,
    *,
    ranges: Mapping[str, Any] | None = None,
    cross: int = 10,
    foldid: Any = None,
    measure: Any = None,
    select: str = "min",
    cutoff: float | None = None,
    cost: Any = None,
    profit: Any = None,
    classes: Any = None,
    predict_func: Callable[[Any, Any], Any] | None = None,
    cl: Any = None,
    verb: Any = None,
    **options: Any,
) -> Tuning:
    """Choose a model's settings by cross-validation. After `set_seed`, the folds are e1071's.

    Args:
        METHOD: A model, such as `randomForest`, or your own function that calls one.
        train_x: A formula, or the predictors.
        train_y: The response. After a formula, the data.
        data: The formula's data.
        ranges: The values to try for each of the model's arguments, in every combination. The first
            argument's values change fastest.
        cross: How many folds.
        foldid: A fold for each row of the data, instead.
        measure: For numbers, "mse" (the default), "rmse", "mae", "R2" or the family's
            "deviance". For classes, "misclassification" (the default), "deviance", "auc" or
            "brier". Or a function of the true and the predicted numbers or classes, for which
            lower is better.
        select: "min" chooses the best setting. "1se" chooses the first that is within one standard
            error of it, so list the values from the simplest model to the most complex.
        cutoff: With two classes, the second is predicted where its probability is above this.
        cost: A table of classes and actions, as for `decide`. The measure is then the cost per row
            of taking the action that the probabilities favour.
        profit: Instead of `cost`, such a table in which more is better.
        classes: "rows" or "columns", where both axes of the table are labelled like the classes.
        predict_func: `predict_func(fit, newdata)` gives numbers or class probabilities, where the
            fit's default ones will not do.
        cl: A cluster. By default the fits share this machine's cores. The result is the same.
        verb: Whether to show progress. By default, only when it takes a while.
        **options: The model's other arguments. Give one that is named like tune's own in `ranges`.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> tuned = tune(rpart, "mpg ~ weight", data("Auto"), ranges={"cp": [0.5, 0.01]}, xval=0)
        >>> tuned.best_parameters
        {'cp': 0.01}
    """
    if "tunecontrol" in options:
        raise TypeError("For tune.control(cross=, error.fun=), pass cross= and measure= to tune().")
    cl, select = check_cluster(cl), choice("select", select, ("min", "1se"))
    cutoff = None if cutoff is None else number("cutoff", cutoff, 0, 1)
    settings = _grid(ranges, options)
    method = Method.of(METHOD, train_x, train_y, data, options)
    refits = method.refits(settings[0])
    y = _response(refits, cutoff)
    name, chosen = _measure(measure, refits.fit, y, cost, profit, classes)
    needs_only_classes = name == "misclassification" or callable(measure)
    if cutoff is not None and not needs_only_classes:
        raise TypeError(f"cutoff has no effect on the measure {name}. Leave it out.")
    folds = _folds(refits, y, cross, foldid, method.y)

    labels = [f"setting {k} ({setting_text(each)})" for k, each in enumerate(settings, start=1)]
    predict = predict_func and portable(cl, predict_func)
    if predict is None and cutoff is None and needs_only_classes:
        predict = _by_own_rule
    job = method.for_workers(cl, refits), refits, Problem(refits.inputs, y, False), predict
    named = dict(zip(labels, settings, strict=True))
    parts = cross_validate_each(_try_setting, named, job, folds, refits.stored, cl=cl, verb=verb)
    record = refits.fit.record
    total = len(y) + record.dropped
    compared = compare_held_out(
        HeldOut(folds, parts), y, record.index, total, {name: chosen}, cutoff
    )

    index = pd.RangeIndex(1, len(settings) + 1)
    by_fold = compared.scores[name].to_numpy().reshape(len(settings), -1)
    scores = pd.DataFrame(by_fold, index, compared.scores.index.unique("fold"))
    defined = scores.dropna(axis=1).to_numpy().T
    if len(defined) < 2:
        raise ValueError(f"{name} is defined in fewer than two folds. Pass a smaller cross.")
    means, errors = mean_and_error(defined)
    best = best_and_simplest(-means if chosen.higher_is_better else means, errors)[select == "1se"]
    spread = pd.DataFrame({"error": means, "dispersion": errors * math.sqrt(len(defined))}, index)
    notes = [f"Higher {name} is better."] * chosen.higher_is_better
    notes += ["The best is the first within one standard error of the optimum."] * (select == "1se")
    notes += [STRATIFIED_NOTE] * folds.stratified + compared.left_out_notes()
    if lacking := scores.shape[1] - len(defined):
        notes.append(f"{name} is not defined in {lacking} of the folds, which are left out.")
    return Tuning(
        getattr(getattr(METHOD, "func", METHOD), "__name__", "the model"),
        name,
        method.fit(settings[best]),
        float(means[best]),
        pd.concat([pd.DataFrame(settings, index), spread], axis=1),
        pd.Series(errors, index),
        scores,
        folds.foldid,
        settings,
        best,
        notes,
    )


def _grid(ranges: Any, fixed: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not isinstance(ranges, Mapping | None):
        raise TypeError('ranges must be a dict of values to try, such as {"mtry": [2, 4]}.')
    choices = {}
    for name, values in (ranges or {}).items():
        if name in NOT_TUNED:
            raise ValueError(f"{name} cannot be tuned. Compare such models with cv_compare.")
        if name in fixed:
            raise TypeError(f"{name} is given twice: in ranges, and as {name}=.")
        is_one = isinstance(values, str | Mapping) or not np.iterable(values)
        listed = [values] if is_one else values
        choices[name] = [each.item() if isinstance(each, np.generic) else each for each in listed]
        if not choices[name]:
            raise ValueError(f"ranges has no values for {name}.")
    if (count := math.prod(map(len, choices.values()))) > MOST_SETTINGS:
        raise ValueError(f"ranges has {count:,} combinations. The limit is {MOST_SETTINGS:,}.")
    combinations = itertools.product(*reversed(choices.values()))
    return [dict(zip(choices, reversed(each), strict=True)) for each in combinations]


def _response(refits: Refits, cutoff: float | None) -> Any:
    if refits.fit.classes is None:
        if cutoff is not None:
            raise TypeError("cutoff is for classifiers, and this model predicts numbers.")
        return as_amounts(refits.y)
    if np.ndim(refits.y) != 1:
        raise TypeError("tune needs a class for each row, but this response is a matrix of counts.")
    return read_classes(refits.y, cutoff)


def _measure(
    given: Any, fit: Fit, y: Any, cost: Any, profit: Any, classes: Any
) -> tuple[str, Measure]:
    levels = y.categories if isinstance(y, pd.Categorical) else None
    if cost is not None or profit is not None:
        if levels is None or given is not None:
            raise TypeError("A cost or profit table is for classifiers, and replaces measure=.")
        payoffs = for_classes(*labelled_table(cost, profit), levels, classes)
        return payoffs.kind, payoffs.measure
    if callable(given):
        name = getattr(given, "__name__", "")
        return name if name.isidentifier() else "error", Measure(partial(_scored_by, given, levels))
    known = (*FOR_NUMBERS, "deviance") if levels is None else FOR_CLASSES
    name = known[0] if given is None else choice("measure", given, known)
    if levels is None and name == "deviance":
        return name, Measure(partial(_deviance_of, getattr(fit, "family", "gaussian")))
    return name, MEASURES[name]


def _deviance_of(family: Any, truth: Truth, means: np.ndarray) -> np.ndarray:
    return MEASURES["deviance"].scores(replace(truth, family=family), means)


def _by_own_rule(fit: Fit, newdata: Any) -> Any:
    """As in e1071, a forest's cutoffs and rpart's losses choose the classes that are scored."""
    return decisions(fit, newdata) if fit.classes is not None and has_own_rule(fit) else fit


def _scored_by(function: Any, levels: Any, truth: Truth, means: np.ndarray) -> np.ndarray:
    """The user's `function(true, predicted)`, for the one candidate in `means`."""
    true, predicted = truth.y.copy(), means[..., 0]
    if levels is None:
        return np.array([float(function(true, predicted))])
    codes = predicted.argmax(axis=1) if truth.cutoff is None else predicted[:, 1] > truth.cutoff
    pair = (pd.Categorical.from_codes(each.astype(int), levels) for each in (true.argmax(1), codes))
    return np.array([float(function(*pair))])


def _folds(refits: Refits, y: Any, cross: Any, foldid: Any, given: Any) -> Folds:
    rows, classes = len(refits), y if isinstance(y, pd.Categorical) else None
    if foldid is not None:
        require_same_order({"the data": given, "foldid": foldid})
        foldid = as_factor("foldid", foldid)
        if given is not None and len(foldid) == len(
            as_frame("data", given) if isinstance(given, Mapping) else given
        ):
            foldid = foldid[refits.fit.record.rows]
        return make_folds(rows, None, foldid, classes=classes)
    # e1071 shuffles the rows, and cuts them into runs.
    count, places = whole("cross", cross, 2, rows), np.arange(1.0, rows + 1)
    drawn = np.empty(rows, dtype=np.intp)
    drawn[stream().indices(rows, rows)] = np.searchsorted(cut_points(places, count), places) - 1
    return make_folds(rows, count, classes=classes, name="cross", drawn=drawn)


def _try_setting(setting: dict[str, Any], job: Any, train: np.ndarray, test: np.ndarray) -> Part:
    method, refits, problem, predict_func = job
    fit = method.fit_rows(refits, train, setting)
    return predict_held_out(partial(predict_func or (lambda fit, _: fit), fit), problem, test)
