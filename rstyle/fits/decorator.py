"""`@model`: what every model function does with its arguments, written once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar

from rstyle.base.arguments import choice, refuse_unknown
from rstyle.base.errors import user_frame
from rstyle.design.context import NA_ACTIONS, Context, checked_contrasts, checked_env
from rstyle.fits.call import Call
from rstyle.fits.fit import Fit
from rstyle.fits.snapshots import snapshot
from rstyle.parallel.bars import clock

COMMON = {
    "formula": "R's name for a formula passed by keyword.",
    "na_action": 'For rows with missing values: "omit" leaves them out, "exclude" also pads '
    '`fitted`\n        and `residuals` to the data\'s length, and "fail" is an error.',
    "contrasts": 'A dict such as `{"f": "contr.sum"}`, whose values are as for `C`. Trees and '
    "penalised\n        models use no contrasts, and refuse it.",
    "env": "A dict of variables for the formula, searched after the data and before your own.",
}
# Results do not depend on the cluster, which may well have stopped before a refit.
NOT_RECORDED = ("cl", "env")
# With one of these, the user has chosen what is shown during the fit.
REPORTING = ("verb", "verbose", "do_trace", "trace")

Arguments = dict[str, Any]
Returned = TypeVar("Returned")


def model(
    predictors: str = "x",
    response: str = "y",
    arrange: Callable[[Arguments], None] | None = None,
) -> Callable[[Callable[..., Returned]], Callable[..., Returned]]:
    """Check a model function's argument names, add the COMMON ones, and record its call in the fit.

    The function gets a formula as its `predictors`, and the formula's data as `data`. `arrange` may
    first move arguments that R takes by position to their own names, in place.
    """

    def decorate(function: Callable[..., Returned]) -> Callable[..., Returned]:
        own = inspect.signature(function)
        added = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in COMMON]
        signature = own.replace(parameters=[*own.parameters.values(), *added])
        data = own.parameters.get("data")
        # Without a response, no argument's place is free for the data that follows a formula.
        has_no_place = data and data.kind is data.KEYWORD_ONLY and response not in own.parameters

        @functools.wraps(function)
        def fit_and_record(*args: Any, _earlier: Any = ({}, None), **kwargs: Any) -> Returned:
            refuse_unknown(function.__name__, kwargs, signature.parameters)
            follows_formula = len(args) > 1 and isinstance(args[0], str) and "data" not in kwargs
            if has_no_place and follows_formula and hasattr(args[1], "columns"):
                args, kwargs["data"] = (args[0], *args[2:]), args[1]
            try:
                given = dict(signature.bind_partial(*args, **kwargs).arguments)
            except TypeError as problem:
                raise TypeError(f"{function.__name__}() got {problem}.") from None
            if arrange is not None:
                arrange(given)
            _place_formula(given, predictors, response)
            context = _context(given, *_earlier)
            passed = {name: value for name, value in given.items() if name not in COMMON}
            if "formula" in given:
                passed[predictors] = given["formula"]
            chosen = any(given.get(name) is not None for name in REPORTING)
            with context.active(), nullcontext() if chosen else clock(function.__name__):
                fit = function(**({"cl": None} if "cl" in own.parameters else {}) | passed)
            if not isinstance(fit, Fit):
                return fit
            names = sorted(given, key=["formula", "family", "data", *signature.parameters].index)
            kept = {n: given[n] for n in names if n not in NOT_RECORDED and given[n] is not None}
            outside = {**context.earlier, **context.found}
            inputs = predictors, response
            return replace(
                fit, call=Call(fit_and_record, snapshot(kept), snapshot(outside), inputs)
            )

        vars(fit_and_record)["__signature__"] = signature
        fit_and_record.__doc__ = _with_common_arguments(inspect.getdoc(function) or "")
        return fit_and_record

    return decorate


def is_model(function: Any) -> bool:
    return getattr(getattr(function, "__code__", None), "co_filename", None) == __file__


def second_name(other: str, name: str) -> Callable[[Arguments], None]:
    """An `arrange` that lets `name` be given as `other`. That wins, as an update's change must."""

    def arrange(given: Arguments) -> None:
        if other in given:
            given[name] = given.pop(other)

    return arrange


def _place_formula(given: Arguments, predictors: str, response: str) -> None:
    """As in R, the formula and its data may each be passed by position or by name."""
    first, formula = given.get(predictors), given.pop("formula", None)
    if formula is None and not isinstance(first, str):
        if first is None:
            raise TypeError(
                f'Pass a formula such as "y ~ ." with data=, or {predictors} and the response.'
            )
        return
    if not isinstance(formula, str | None):
        raise TypeError('formula must be text, such as "y ~ a + b".')
    loose = [given.pop(name, None) for name in (predictors, response, "data")]
    given["formula"] = loose.pop(0) if formula is None else formula
    frames = [value for value in loose if value is not None]
    if len(frames) > 1 or any(isinstance(value, str) for value in frames):
        raise TypeError(f"With a formula, pass data= and leave out {response}.")
    given["data"] = frames[0] if frames else None


def _context(given: Arguments, earlier: Mapping[str, Any], text: str | None) -> Context:
    env, na_action = checked_env(given.get("env")), given.get("na_action")
    if isinstance(na_action, str):
        na_action = na_action.removeprefix("na.").removeprefix("na_")
    rule = None if na_action is None else choice("na_action", na_action, NA_ACTIONS)
    contrasts = checked_contrasts(given.get("contrasts"))
    return Context(user_frame()[0], env, earlier, rule, contrasts, text)


def _with_common_arguments(text: str) -> str:
    before, heading, example = text.partition("\n\nExample:")
    return (
        before
        + "".join(f"\n    {name}: {line}" for name, line in COMMON.items())
        + heading
        + example
    )
