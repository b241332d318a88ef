"""Checks on scalar arguments, and on the names of arguments."""

import functools
import inspect
import math
from collections.abc import Callable, Collection, Iterable
from numbers import Real
from typing import Any, ParamSpec, TypeVar, Unpack, get_args, get_origin

import numpy as np

from rstyle.base.errors import closest, listing, suggestion

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# R's packages have different words for one thing. These guide suggestions; none is accepted.
SAME_MEANING = (
    ("weights", "obsweight", "weight", "sample_weight"),
    ("offset", "shift", "newoffset", "mu"),
    ("penalty_factor", "varweight"),
    ("thresh", "tol"),
    ("family", "distribution"),
    ("newdata", "newx", "data"),
    ("nfold", "nfolds", "cv_folds", "xval", "K"),
    ("ntree", "n_trees", "n_estimators"),
    ("verb", "verbose", "trace"),
    ("x", "formula", "covars"),
    ("main", "title"),
    ("col", "color"),
)


def refuse_unknown(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    """Raise a TypeError, with a suggestion, for the first name in `given` that is not `known`."""
    for name in given:
        if name in known:
            continue
        synonyms = [w for words in SAME_MEANING if name in words for w in words if w in known]
        match = synonyms[0] if synonyms else closest(name, known)
        advice = f"Did you mean {match!r}?" if match else f"It takes {listing(known, 30)}."
        raise TypeError(f"{owner}() has no argument {name!r}. {advice}")


def checked(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Make an unknown keyword argument a TypeError that suggests the right name.

    The names in `**options: Unpack[PlotOptions]`, or in any other TypedDict, are known too.
    """
    known: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.VAR_KEYWORD:
            known += [name] if name != "self" else []
        elif get_origin(parameter.annotation) is Unpack:
            known += get_args(parameter.annotation)[0].__annotations__
        else:
            return function  # It hands its extra arguments to something that checks them.

    @functools.wraps(function)
    def with_known_names(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        refuse_unknown(function.__name__, kwargs, known)
        return function(*args, **kwargs)

    return with_known_names


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """`value`, if it is one of `options`. As in R, an unambiguous beginning is enough."""
    if isinstance(value, str) and value:
        if value in options:
            return value
        begun = [option for option in options if option.startswith(value)]
        if len(begun) == 1:
            return begun[0]
    raise ValueError(
        f"{name} must be one of {listing(options, 20)}, not {_brief(value)}."
        + (suggestion(value, options) if isinstance(value, str) else "")
    )


def number(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    strict: bool = False,
    infinite: bool = False,
) -> float:
    """`value` as a float in [low, high], or in (low, high) if `strict`."""
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)):
        raise TypeError(f"{name} must be a number, not {_brief(value)}.")
    real = float(value)
    if math.isnan(real) or (math.isinf(real) and not infinite):
        raise ValueError(f"{name} must be a finite number, not {real}.")
    if real < low or (strict and real == low):
        raise ValueError(
            f"{name} must be {'above' if strict else 'at least'} {low:g}, not {value}."
        )
    if real > high or (strict and real == high and math.isfinite(high)):
        raise ValueError(
            f"{name} must be {'below' if strict else 'at most'} {high:g}, not {value}."
        )
    return real


def whole(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """`value` as an int in [low, high]. R's habit of writing 1e5 is fine."""
    if not number(name, value, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. Text is refused, because "FALSE" would count as true."""
    if isinstance(value, bool | np.bool_) or (isinstance(value, int) and value in (0, 1)):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {_brief(value)}.")


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"a {type(value).__name__}"


def forwards(
    target: Callable[..., Any], without: Collection[str] = ()
) -> Callable[[Callable[Parameters, Returned]], Callable[Parameters, Returned]]:
    """For a function whose `**options` are `target`'s arguments: R's `...`, but checked.

    They appear in its signature, and `options` always arrives complete, with `target`'s defaults.
    """

    def decorate(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        borrowed = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(inspect.unwrap(target)).parameters.items()
            if name not in signature.parameters and name not in ("x", "y", *without)
        ]
        defaults = {parameter.name: parameter.default for parameter in borrowed}
        known = [parameter.name for parameter in own + borrowed]

        @functools.wraps(function)
        def with_defaults(*args: Any, **kwargs: Any) -> Returned:
            refuse_unknown(function.__name__, kwargs, known)
            return function(*args, **{**defaults, **kwargs})

        vars(with_defaults)["__signature__"] = signature.replace(parameters=own + borrowed)
        return with_defaults

    return decorate
