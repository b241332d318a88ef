"""Telling quickly whether the user has written a function with the name of one of R's."""

import functools
import inspect
import sys
from types import CodeType, FrameType
from typing import Any

import numpy as np

from rstyle.base.errors import INSIDE_PACKAGE
from rstyle.base.scopes import CARRIED, callers, enclosing_code, local_names

# `functions_around` by the code, its file and its name. The search can take longer than a fit.
_found_around: dict[tuple[CodeType, str, str], set[str]] = {}


def is_users_function(value: Any) -> bool:
    """A library's `log` or `scale` is not, since it was hardly imported for a formula's sake."""
    if not callable(value) or isinstance(value, functools.partial):
        return callable(value)
    function = inspect.unwrap(value.pyfunc if isinstance(value, np.vectorize) else value)
    function = function if hasattr(function, "__code__") else type(function).__call__
    if not hasattr(function, "__code__"):
        return False
    file, package = function.__code__.co_filename, str(function.__module__).partition(".")[0]
    is_installed = "site-packages" in file or "dist-packages" in file
    return not (
        is_installed or file.startswith(INSIDE_PACKAGE) or package in sys.stdlib_module_names
    )


def may_have_local(name: str, frame: FrameType) -> bool:
    """If not, neither `frame` nor a function around it has a function of this name."""
    carried = (each for _, each in frame.f_globals.get(CARRIED, ()))
    running = (name in local_names(each.f_code) for each in callers(frame))
    return name in carried or any(running) or name in functions_around(frame)


def functions_around(frame: FrameType) -> set[str]:
    """The names of the functions that those around `frame`'s define, even if they have returned."""
    code = frame.f_code
    if not code.co_flags & inspect.CO_NESTED:
        return set()
    if (key := (code, code.co_filename, code.co_qualname)) not in _found_around:
        around = enclosing_code(code, frame.f_globals, list(callers(frame)))
        inside = ((outer, each) for outer in around for each in outer.co_consts)
        _found_around[key] = {
            each.co_name
            for outer, each in inside
            if isinstance(each, CodeType) and each.co_name in local_names(outer)
        }
    return _found_around[key]
