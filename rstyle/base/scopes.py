"""The variables of the functions that enclose a function.

Python keeps such a variable for an inner function only if its code names it, and a formula is text.
So the variable can be read only while the enclosing function is still running.
"""

import gc
import inspect
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any

# No enclosing function has the variable.
ABSENT = object()
# One has it, but its value is gone.
LOST = object()


def enclosing_value(name: str, code: CodeType, namespace: dict[str, Any], frame: FrameType) -> Any:
    """The value, ABSENT or LOST, for the function with this code and these globals.

    The running functions are `frame` and its callers.
    """
    if not code.co_flags & inspect.CO_NESTED:
        return ABSENT
    stack = list(_callers(frame))
    inner = code
    for outer in _enclosing(code, namespace, stack):
        is_function = outer.co_flags & inspect.CO_OPTIMIZED
        if is_function and name in (*outer.co_varnames, *outer.co_cellvars, *outer.co_freevars):
            running = next((each for each in stack if each.f_code is outer), None)
            if running is None or _was_passed(inner, running):
                return LOST
            if name in running.f_locals:
                return running.f_locals[name]
        inner = outer
    return ABSENT


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _enclosing(code: CodeType, namespace: dict[str, Any], stack: list[FrameType]) -> list[CodeType]:
    """The code around `code`, innermost first. Code does not know this, so it is searched for."""
    found: list[CodeType] = []
    running = [frame.f_code for frame in stack if frame.f_code.co_filename == code.co_filename]
    while code.co_flags & inspect.CO_NESTED:
        # The collector's list of all functions with these globals is slow, so it comes last.
        around = (
            _path(code, running)
            or _path(code, _codes(list(namespace.values())))
            or _path(code, _codes(gc.get_referrers(namespace)))
        )
        if not around:
            break
        found, code = found + around, around[-1]
    return found


def _codes(values: Iterable[Any]) -> list[CodeType]:
    return [value.__code__ for value in values if type(value) is FunctionType]


def _path(code: CodeType, candidates: Iterable[CodeType]) -> list[CodeType]:
    for outer in candidates:
        inside = [constant for constant in outer.co_consts if isinstance(constant, CodeType)]
        if any(each is code for each in inside):
            return [outer]
        if between := _path(code, inside):
            return [*between, outer]
    return []


def _was_passed(code: CodeType, running: FrameType) -> bool:
    """Whether the inner function is an argument, so that another run made it, with other values."""
    arguments = inspect.getargvalues(running)
    return any(each is code for each in _codes(map(arguments.locals.get, arguments.args)))
