"""The variables of the functions that enclose a function.

Python keeps such a variable for an inner function only if its code names it, and a formula is text.
So the variable can be read only while the enclosing function is still running.
"""

import gc
import inspect
import traceback
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from types import CodeType, FrameType, FunctionType
from typing import Any

from rstyle.base.comprehensions import is_inside, loop_variables

# No enclosing function has the variable.
ABSENT = object()
# One has it, but its value is gone. It is a class so that it survives pickling.
LOST = type("LOST", (), {"__module__": __name__})

# The frames that have handed the running task to this thread, and are waiting for it.
waiting_frames: ContextVar[tuple[FrameType, ...]] = ContextVar("waiting_frames", default=())
# In a worker process, this global holds what `enclosing_value` gave the caller, by (code, name).
CARRIED = "__enclosing__"


def enclosing_value(name: str, code: CodeType, namespace: dict[str, Any], frame: FrameType) -> Any:
    """The value, ABSENT or LOST, for the function with this code and these globals.

    The running functions are `frame` and its callers.
    """
    if not code.co_flags & inspect.CO_NESTED:
        return ABSENT
    stack = list(callers(frame))
    if CARRIED not in namespace and (loop := loop_variables(code, namespace).get(name)):
        same_file = (each for each in stack if each.f_code.co_filename == code.co_filename)
        looping = (each.f_locals for each in same_file if is_inside(each, loop))
        return next((variables[name] for variables in looping if name in variables), LOST)
    inner = code
    for outer in enclosing_code(code, namespace, stack):
        if name in local_names(outer):
            running = next((each for each in stack if each.f_code is outer), None)
            if running is None or _was_passed(inner, running):
                return LOST
            if name in running.f_locals:
                return running.f_locals[name]
        inner = outer
    return namespace.get(CARRIED, {}).get((inner, name), ABSENT)


def enclosing_names(function: FunctionType, frame: FrameType) -> set[str]:
    """The only names for which `enclosing_value` is worth asking."""
    around = enclosing_code(function.__code__, function.__globals__, list(callers(frame)))
    looped = loop_variables(function.__code__, function.__globals__)
    return {name for outer in around for name in local_names(outer)} | set(looped)


def local_names(code: CodeType) -> tuple[str, ...]:
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    return (*code.co_varnames, *code.co_cellvars, *code.co_freevars) if is_function else ()


def callers(frame: FrameType) -> Iterator[FrameType]:
    for start in (frame, *waiting_frames.get()):
        yield from (each for each, _ in traceback.walk_stack(start))


def enclosing_code(
    code: CodeType, namespace: dict[str, Any], stack: list[FrameType]
) -> list[CodeType]:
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
