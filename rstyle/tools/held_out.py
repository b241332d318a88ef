"""Running users' model functions on each fold, and reading what they predict for the rest."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.assess import inputs
from rstyle.base.errors import listing
from rstyle.base.factors import UnseenLevelError
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.per_class import match_classes
from rstyle.base.vectors import Vector, as_factor, as_numbers, require_same_order, rows_of
from rstyle.parallel.apply import portable
from rstyle.parallel.tasks import labelled
from rstyle.resample.any_fit import NOT_A_CLASSIFIER, expected, is_fit
from rstyle.resample.folds import Folds
from rstyle.resample.runner import cross_validate_each

EXAMPLE = '{"logit": lambda train: glm("y ~ .", data=train, family="binomial")}'
PREDICTION = "the prediction"


class Model(NamedTuple):
    function: Callable[..., Any]
    # Whether the function also takes the held-out rows.
    takes_test: bool


class Problem(NamedTuple):
    data: Any
    y: Vector
    # Whether y is a column of the data. Otherwise the functions get it as an argument.
    is_column: bool


class Part(NamedTuple):
    """One model's predictions in one fold. `rows` leaves out those with a level new to it."""

    rows: np.ndarray
    scores: inputs.Scores | None
    is_regression: bool = False


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`parts` has each model's predictions, fold by fold."""

    folds: Folds
    parts: dict[Any, list[Part]]

    @property
    def has_classifier(self) -> bool:
        return any(isinstance(part.scores, pd.DataFrame) for part in self._all_parts())

    @property
    def has_regression(self) -> bool:
        return any(part.is_regression for part in self._all_parts())

    @property
    def unseen(self) -> np.ndarray:
        """A mask of the rows that have a level which some model did not see."""
        rows = np.concatenate([part.rows for part in self._all_parts()])
        return np.bincount(rows, minlength=len(self.folds.codes)) < len(self.parts)

    def values(self, levels: pd.Index | None) -> np.ndarray:
        """Models × rows, or with `levels`, models × rows × classes. NaN is no prediction."""
        shape = len(self.parts), len(self.folds.codes), *([] if levels is None else [len(levels)])
        values = np.full(shape, np.nan)
        for own, (name, parts) in zip(values, self.parts.items(), strict=True):
            for fold, part in zip(self.folds.used, parts, strict=True):
                if part.scores is not None:
                    with labelled(f"{name}, fold {fold + 1}"):
                        own[part.rows] = part.scores if levels is None else _by_level(part, levels)
        return values

    def _all_parts(self) -> list[Part]:
        return [part for parts in self.parts.values() for part in parts]


def read_models(models: Any, is_column: bool) -> dict[Any, Model]:
    if not isinstance(models, Mapping) or not models:
        raise TypeError(f"models must be a dict of functions, such as {EXAMPLE}.")
    fit_arguments = 1 if is_column else 2
    forms = "(train) or (train, test)" if is_column else "(x, y) or (x, y, newx)"
    found = {}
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
                f"models[{name!r}] must take {forms}. Functions take data frames when "
                "y is a column's name, and x and y when it is a vector."
            )
        found[name] = Model(function, required > fit_arguments)
    return found


def hold_out(
    models: dict[Any, Model], problem: Problem, folds: Folds, cl: Any, verb: Any
) -> HeldOut:
    models = {k: each._replace(function=portable(cl, each.function)) for k, each in models.items()}
    x = problem.data.values if isinstance(problem.data, NamedMatrix) else problem.data
    parts = cross_validate_each(_fit_and_predict, models, problem, folds, x, cl=cl, verb=verb)
    return HeldOut(folds, parts)


def _fit_and_predict(model: Model, problem: Problem, train: np.ndarray, test: np.ndarray) -> Part:
    def call(*new: Any) -> Any:
        response = [] if problem.is_column else [problem.y[train]]
        return model.function(rows_of(problem.data, train), *response, *new)

    if not model.takes_test and not is_fit(fit := call()):
        raise TypeError(
            f"The function gave a {type(fit).__name__}, not a fitted model. To predict in "
            "the function, give it one more argument, for the held-out rows."
        )
    return predict_held_out(call if model.takes_test else lambda _: fit, problem, test)


def predict_held_out(answer: Callable[[Any], Any], problem: Problem, test: np.ndarray) -> Part:
    """`answer(new)` gives a fit, or its predictions. Rows with a level new to it are left out."""
    while len(test):
        new = rows_of(problem.data, test)
        try:
            return _read_part(answer(new), problem, new, test)
        except UnseenLevelError as error:
            if np.shape(error.rows) != test.shape or not error.rows.any():
                raise
            test = test[~error.rows]
    return Part(test, None)


def _read_part(result: Any, problem: Problem, new: Any, rows: np.ndarray) -> Part:
    """`result` is a fit, or its predictions for `new`."""
    predicted = expected(result, new) if is_fit(result) else inputs.unwrapped(result)
    if not isinstance(getattr(predicted, "index", None), pd.RangeIndex):
        require_same_order({"test": new, "prediction": predicted})
    scores = inputs.read_scores(PREDICTION, predicted, allow_missing=True)
    inputs.require_same_rows((PREDICTION, "the held-out fold"), scores, rows)
    is_regression = is_fit(result) and isinstance(scores, pd.Series)
    if is_regression and not isinstance(problem.y, np.ndarray):
        raise TypeError(NOT_A_CLASSIFIER)
    has_formula = hasattr(result, "observed") and result.blueprint.formula is not None
    if problem.is_column and has_formula:
        _require_same_response(result.observed(new), problem.y[rows], is_regression)
    return Part(rows, scores, is_regression)


def _require_same_response(response: Any, y: Vector, is_regression: bool) -> None:
    """A model of `y == 0`, or of `log(y)`, would be scored against something else."""
    if is_regression:
        is_same = np.array_equal(as_numbers("The response", response), y)
    else:
        own, truth = as_factor("The response", response), as_factor("y", y)
        codes = match_classes(own.categories, truth.categories)[own.codes]
        is_same = np.array_equal(codes, truth.codes)
    if not is_same:
        raise ValueError(
            "The response in the formula differs from y. Make it a column of data, and name that."
        )


def _by_level(part: Part, levels: pd.Index) -> np.ndarray:
    if part.is_regression:
        raise TypeError(NOT_A_CLASSIFIER)
    scores = inputs.as_probabilities(PREDICTION, part.scores)
    if isinstance(scores, pd.Series):
        if len(levels) != 2:
            raise ValueError(
                f"The prediction needs a column for each of the classes {listing(levels)}."
            )
        return inputs.as_table(scores, levels).to_numpy()
    if scores.columns.identical(levels):
        return scores.to_numpy()
    table, _ = inputs.match_columns(scores, pd.Categorical(levels, levels), (PREDICTION, "y"))
    return table.to_numpy()[:, match_classes(levels, table.columns)]
