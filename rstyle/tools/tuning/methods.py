"""Calling the function that is being tuned, on all the rows and on a fold's."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from rstyle.assess.inputs import unwrapped
from rstyle.base.random import private_stream
from rstyle.base.results import Section
from rstyle.base.vectors import rows_of
from rstyle.design.responses import class_response
from rstyle.design.training import prepare
from rstyle.fits.decorator import is_model, model
from rstyle.fits.fit import Fit
from rstyle.fits.record import Record
from rstyle.fits.snapshots import own_copy
from rstyle.parallel.apply import portable
from rstyle.resample.refits import Refits


@dataclass(frozen=True, eq=False)
class Method:
    """`function(x, y, **options)`, or with a formula as `x`, `function(x, data=y, **options)`."""

    function: Callable[..., Any]
    x: Any
    y: Any
    options: Mapping[str, Any]
    takes_cluster_first: bool

    @classmethod
    def of(cls, function: Any, x: Any, y: Any, data: Any, options: Mapping[str, Any]) -> Self:
        if not callable(function):
            raise TypeError("METHOD must be a model's function, as in tune(rpart, ...).")
        if data is not None and (y is not None or not isinstance(x, str)):
            raise TypeError("Pass a formula with data=, or else the predictors and the response.")
        if "test" in (parameters := inspect.signature(function).parameters) and "cl" in parameters:
            function = partial(_deferred, function)
        return cls(
            function, x, y if data is None else data, options, list(parameters)[:1] == ["cl"]
        )

    def fit(self, setting: Mapping[str, Any]) -> Fit:
        # As in R, the user's function may assign to its arguments. No model of ours does.
        x, y = (self.x, self.y) if is_model(self.function) else map(own_copy, (self.x, self.y))
        return self._fit_to(x, y, **self.options, **setting)

    def _fit_to(self, x: Any, y: Any, /, **options: Any) -> Fit:
        function = partial(self.function, None) if self.takes_cluster_first else self.function
        fit = function(x, data=y, **options) if isinstance(x, str) else function(x, y, **options)
        if not isinstance(fit, Fit):
            raise TypeError(
                f"METHOD gave a {type(fit).__name__}, not one of rstyle's fits. cv_compare takes "
                "any function that predicts."
            )
        return fit

    def refits(self, setting: Mapping[str, Any]) -> Refits:
        """From a trial fit, which tells the rows and the response, and fails before any fold."""
        with private_stream(0):  # It must not change which folds are drawn.
            refits = Refits.of(fit := self.fit(setting))
        call = fit.required_call("tune()")
        if call.function is self.function:
            return refits
        # The user's own function must get the user's own rows, not what it made of them.
        given = self.y if isinstance(self.x, str) else self.x
        passed = call.argument("data" if fit.blueprint.formula else call.inputs[0])
        if given is None or np.shape(given)[:1] != np.shape(passed)[:1]:
            raise ValueError("METHOD must pass all its rows on to the model. Choose with subset=.")
        return replace(refits, inputs=rows_of(given, fit.record.rows))

    def for_workers(self, cl: Any, refits: Refits) -> Self:
        """The user's own function needs the variables that its formulas name. A call has them."""
        if refits.fit.required_call("tune()").function is self.function:
            return replace(self, x=None, y=None, options={})
        return replace(self, function=portable(cl, self.function, self.x))

    def fit_rows(self, refits: Refits, rows: np.ndarray, setting: Mapping[str, Any]) -> Fit:
        if refits.fit.required_call("tune()").function is self.function:
            return refits.on(rows, setting)
        x, options = rows_of(refits.inputs, rows), refits.in_rows({**self.options, **setting}, rows)
        options.pop("subset", None)
        x, y = (self.x, x) if isinstance(self.x, str) else (x, refits.y[rows])
        return self._fit_to(x, y, **options)


@dataclass(frozen=True, repr=False, eq=False)
class Deferred(Fit):
    """Stands for a classifier that has no fit, such as `knn`: it runs when asked to predict."""

    def _predict_as(self, newdata: Any, kind: str) -> Any:
        classify, train = self.required_call("predict()").argument("classify"), self.fitted_inputs()
        test = train if newdata is None else newdata
        if self.blueprint.formula is None:
            classes = classify(train, test=test, cl=self.observed())
        else:
            classes = classify(self.formula, data=train, test=test)
        return unwrapped(classes) if kind == "prob" else classes

    def _sections(self) -> list[Section]:
        classify = self.required_call("Printing").argument("classify")
        settings = "".join(f", {name} = {value}" for name, value in classify.keywords.items())
        return [f"{classify.func.__name__}({self.formula}{settings}) on {self.nobs:,} rows"]


@model()
def _remember(x: Any, y: Any = None, *, data: Any = None, subset: Any = None, classify: Any) -> Fit:
    training = prepare(x, y, data=data, subset=subset, sparse=None)
    return Deferred(Record.of(training, class_response(training)[1]))


def _deferred(function: Callable[..., Any], *given: Any, **options: Any) -> Fit:
    rows = {name: options.pop(name, None) for name in ("data", "subset", "na_action")}
    return _remember(*given, **rows, classify=partial(function, **options))
