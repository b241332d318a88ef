"""The names that a function mentions only in text, as a formula does. Pickling misses those."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

# A word after a dot or a $ is a part of something else.
NAME = re.compile(r"(?<![\w$])(?<!\w\.)[^\W\d]\w*")
# Longer text with no ~ is a document, and not a part of a formula.
LONGEST_TERM = 200


def mentioned(*values: Any) -> set[str]:
    """Every word that could be a name, in text that the values hold or that functions can reach."""
    names: set[str] = set()
    seen: dict[int, Any] = {}
    waiting = list(values)
    while waiting:
        if isinstance(value := waiting.pop(), str):
            if len(value) <= LONGEST_TERM or "~" in value:
                names.update(NAME.findall(value))
        elif id(value) not in seen:
            seen[id(value)] = value
            waiting.extend(_parts(value))
    return names


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | set | frozenset):
        yield from value
    elif isinstance(value, np.ndarray | pd.Series | pd.Index) and value.dtype.kind in "OU":
        yield value.tolist()
    elif isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, partial):
        yield value.args, value.keywords
    elif isinstance(value, FunctionType):
        yield value.__defaults__, value.__kwdefaults__
        for code in _nested(value.__code__):
            yield [constant for constant in code.co_consts if constant is not value.__doc__]
            used = (value.__globals__.get(name) for name in code.co_names)
            yield [each for each in used if not callable(each)]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The variable has no value yet.
                yield cell.cell_contents


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
