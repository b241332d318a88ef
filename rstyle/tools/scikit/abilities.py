"""What a model can do, which scikit-learn must know before it is fitted.

A model says so only by fitting or refusing, so it is tried on a few made-up rows.
"""

import inspect
from collections.abc import Callable, Mapping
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


def input_names(model: Callable[..., Any]) -> list[str]:
    """The model's argument for the predictors, and for the response if it has one."""
    first, *others = (name for name in inspect.signature(model).parameters if name != "cl")
    return [first, *(name for name in others[:1] if name in RESPONSES)]


def abilities_of(
    model: Callable[..., Any], arguments: Mapping[str, Any], kind: str | None
) -> Abilities:
    kind = None if kind is None else choice("kind", kind, KINDS)
    if len(input_names(model)) == 1:
        if kind not in (None, "transformer"):
            raise ValueError(f"{model.__name__} has no response, so it can only be a transformer.")
        return Abilities("transformer")
    chosen = {name: arguments[name] for name in KIND_ARGUMENTS if name in arguments}
    steps = np.arange(TRIAL_ROWS)
    two, three = (_trial(model, chosen, pd.Categorical(steps % count)) for count in (2, 3))
    numbers = _trial(model, chosen, steps + 1.0)
    able = {}
    if two is not None and two.classes is not None:
        is_multi = three is not None and three.classes is not None
        able["classifier"] = Abilities("classifier", is_multi, two.blueprint.keeps_missing)
    if numbers is not None and numbers.classes is None:
        able["regressor"] = Abilities("regressor", True, numbers.blueprint.keeps_missing)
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


def _trial(model: Callable[..., Any], arguments: Mapping[str, Any], y: Any) -> Fit | None:
    x = np.random.default_rng(0).normal(size=(TRIAL_ROWS, 2))
    try:
        with private_stream(0):
            return model(**dict(zip(input_names(model), (x, y), strict=True)), **arguments)
    except (TypeError, ValueError):
        return None
