"""What a model's call says about its input beyond the data: outside names, gaps, contrasts.

The decorator on a model sets this once, so that no model has to hand it down to `prepare`.
"""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import pandas as pd

from rstyle.base.errors import FormulaError, user_frame
from rstyle.base.holding import holding
from rstyle.base.own_functions import functions_around, is_users_function, may_have_local
from rstyle.base.results import Result
from rstyle.base.scopes import ABSENT, LOST, enclosing_value
from rstyle.base.vectors import to_pandas

NA_ACTIONS = ("omit", "exclude", "fail")
# A Python function with one of these names stands in for R's outside formulas, and not in them.
IMITATED = ("c", "cbind", "seq", "range", "I", "offset")
CALLED = re.compile(r"([\w.]+)\s*\(")


@dataclass(frozen=True, eq=False)
class Context:
    # Where the call was made.
    frame: FrameType
    # Variables that come before the caller's own.
    env: Mapping[str, Any] = field(default_factory=dict)
    # What an earlier run of the same call found, by the name as the formula writes it.
    earlier: Mapping[str, Any] = field(default_factory=dict)
    # One of NA_ACTIONS, or None for the model's own rule.
    na_action: str | None = None
    # The contrasts that the call chose, by variable.
    contrasts: Mapping[str, Any] = field(default_factory=dict)
    # The earlier run's formula and other arguments in text. None if there was no such run.
    earlier_text: str | None = None
    # What this run has found.
    found: dict[str, Any] = field(default_factory=dict)

    def find(self, name: str) -> Any:
        """A name outside the data, or ABSENT. `frame$x`, `frame.x` and `np.log` reach inside."""
        first, *steps = (step.strip("`") for step in name.replace("$", ".").split("."))
        if name in self.earlier and first not in self.env:
            value = self.earlier[name]
        else:
            value = _inside(self._variable(first), steps)
        if value is not ABSENT:
            self.found[name] = value
        return value

    def has_own_function(self, name: str) -> bool:
        """Whether the user has a function of this name, which then hides R's, as it would in R."""
        if name in self.env or name in self.earlier:
            return callable(self.env.get(name, self.earlier.get(name)))
        # A name that was R's in the first fit stays so.
        if name in IMITATED or name in CALLED.findall(self.earlier_text or ""):
            return False
        if name not in self.frame.f_globals and not may_have_local(name, self.frame):
            return False
        try:
            return is_users_function(self._variable(name))
        except FormulaError:  # Its value is lost. For a function, `find` will say so.
            return name in functions_around(self.frame)

    def _variable(self, name: str) -> Any:
        """In R's order: the calling function, those that enclose it, and then the globals."""
        frame = self.frame
        for variables in (self.env, frame.f_locals):
            if name in variables:
                return variables[name]
        value = enclosing_value(name, frame.f_code, frame.f_globals, frame)
        if value is LOST:
            raise FormulaError(
                f"{name!r} belongs to a function or comprehension around this call, and Python "
                f'does not keep a variable that only a formula names. Pass env={{"{name}": '
                f"{name}}}, or in a loop, give the lambda the argument {name}={name}."
            )
        return frame.f_globals.get(name, ABSENT) if value is ABSENT else value

    def active(self) -> AbstractContextManager[Any]:
        return holding(_current, self)


_current: ContextVar[Context | None] = ContextVar("context", default=None)


def checked_env(env: Any) -> Mapping[str, Any]:
    if not isinstance(env, Mapping | None):
        raise TypeError('env must be a dict of variables, such as {"degree": 3}.')
    return env or {}


def checked_contrasts(contrasts: Any) -> Mapping[str, Any]:
    if not isinstance(contrasts, Mapping | None):
        raise TypeError('contrasts must be a dict by variable, such as {"f": "contr.sum"}.')
    return contrasts or {}


def current() -> Context:
    return _current.get() or Context(user_frame()[0])


def _inside(value: Any, steps: list[str]) -> Any:
    value = to_pandas(value) if steps else value
    if steps and isinstance(value, pd.DataFrame | Mapping):
        return value.get(".".join(steps), ABSENT)
    if steps and isinstance(value, Result) and hasattr(value, "_".join(steps)):
        # R's fit$fitted.values, and fit$residuals, which is a method here.
        found = getattr(value, "_".join(steps))
        return found() if callable(found) else found
    for step in steps:
        value = ABSENT if value is ABSENT else getattr(value, step, ABSENT)
    return value
