"""R's habit of shortening arguments' names, as in `legend(..., h=TRUE)`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from rstyle.base.arguments import Parameters, Returned
from rstyle.plots.parameters import PLOT_PARAMETERS, Ignored

# `col` is a colour, and never short for `color`. `lab`, which has no effect, may be `labels`.
WHOLE_NAMES = frozenset(PLOT_PARAMETERS) - frozenset(Ignored.__annotations__)


def abbreviable(
    *options: str,
) -> Callable[[Callable[Parameters, Returned]], Callable[Parameters, Returned]]:
    """Let an unambiguous beginning stand for one of a function's arguments, or of its `options`."""

    def decorate(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        parameters = inspect.signature(function).parameters.values()
        named = (p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        own = {*named, *options}

        def in_full(name: str) -> str:
            begun = [each for each in own if each.startswith(name)]
            return begun[0] if len(begun) == 1 and name not in WHOLE_NAMES else name

        @functools.wraps(function)
        def with_full_names(*args: Any, **given: Any) -> Returned:
            full: dict[str, Any] = {}
            for name, value in given.items():
                if (key := in_full(name)) in full:
                    raise TypeError(f"{function.__name__}() got {key!r} twice, once shortened.")
                full[key] = value
            return function(*args, **full)

        return with_full_names

    return decorate
