"""What a model can do, which scikit-learn must know before it is fitted.

A model says so only by fitting or refusing, so it is tried on a few made-up rows.
"""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.random import private_stream
from rstyle.fits.fit import Fit

KINDS = ("classifier", "regressor", "transformer")
# What models call their response, and the arguments that say what kind of response it is.
RESPONSES = ("y", "grouping", "counts")
KIND_ARGUMENTS = ("family", "distribution", "method")
TRIAL_ROWS = 60


class Abilities(NamedTuple):
    kind: str
    multi_class: bool = True
    allow_nan: bool = False
    # Whether it refuses a negative response, or as a transformer a negative input.
    positive_only: bool = False


def input_names(model: Callable[..., Any]) -> list[str]:
    """The model's argument for the predictors, and for the response if it has one."""
    first, *others = (name for name in inspect.signature(model).parameters if name != "cl")
    return [first, *(name for name in others[:1] if name in RESPONSES)]


def abilities_of(
    model: Callable[..., Any], arguments: Mapping[str, Any], kind: str | None
) -> Abilities:
    kind = None if kind is None else choice("kind", kind, KINDS)
    x = np.random.default_rng(0).integers(-20, 20, (TRIAL_ROWS, 5)).astype(float)
    x[0, 0] = np.nan
    if len(input_names(model)) == 1:
        if kind not in (None, "transformer"):
            raise ValueError(f"{model.__name__} has no response, so it can only be a transformer.")
        own = {name: arguments[name] for name in arguments.keys() - {"formula", "random_state"}}
        is_for_counts = _trial(model, own, x) is None and _trial(model, own, abs(x)) is not None
        return Abilities("transformer", positive_only=is_for_counts)
    chosen = {name: arguments[name] for name in KIND_ARGUMENTS if name in arguments}
    steps = np.arange(TRIAL_ROWS)
    two, three = (_trial(model, chosen, x, pd.Categorical(steps % count)) for count in (2, 3))
    numbers = _trial(model, chosen, x, steps + 1.0)
    able = {}
    if two is not None and two.classes is not None:
        is_multi = three is not None and three.classes is not None
        able["classifier"] = Abilities("classifier", is_multi, not two.dropped)
    if numbers is not None and numbers.classes is None:
        is_for_counts = _trial(model, chosen, x, -1.0 - steps) is None
        able["regressor"] = Abilities("regressor", True, not numbers.dropped, is_for_counts)
    if not able and kind != "transformer":
        # It needs more arguments than it was tried with, or refuses these. Fitting will say which.
        return Abilities(kind or "regressor")
    if kind is None and len(able) > 1:
        raise TypeError(
            f"{model.__name__} fits classes and numbers alike, and scikit-learn must know which "
            'beforehand. Pass kind="classifier" or kind="regressor".'
        )
    kind = kind or next(iter(able))
    if kind not in able:
        raise ValueError(f"With these arguments {model.__name__} is not a {kind}.")
    return able[kind]


def _trial(model: Callable[..., Any], arguments: Mapping[str, Any], *given: Any) -> Fit | None:
    rows = dict(zip(input_names(model), given, strict=True))
    # A model that cannot use the incomplete row either leaves it out, or must be told to.
    for na_action in (None, "omit"):
        with suppress(TypeError, ValueError), private_stream(0):
            return model(**rows, **arguments, na_action=na_action)
    return None
