"""Vectors that format version 3 stores as a recipe (R's ALTREP), such as `1:n`."""

import numpy as np

from rstyle.base.text import number_text
from rstyle.io.rfiles.formats import STRING_BYTES
from rstyle.io.rfiles.objects import NA_INTEGER, NA_PAYLOAD, RObject
from rstyle.io.rfiles.stream import DamagedError, Stream

SEQUENCES = {"compact_intseq": ("integer", np.int32), "compact_realseq": ("double", float)}


def expanded(about: RObject, state: RObject, stream: Stream) -> RObject:
    """The vector, without attributes. `about` names the recipe's class and package."""
    recipe, package = (name.values for name in about.values[:2])
    if package == "base" and recipe in SEQUENCES:
        return _sequence(recipe, state, stream)
    if package == "base" and recipe == "deferred_string":
        numbers, scipen = state.values
        return _as_character(numbers, scipen, stream)
    if package == "base" and recipe.startswith("wrap_"):
        return RObject(state.values[0].kind, state.values[0].values)
    return RObject(f"{recipe} vector of the package {package}")


def _sequence(recipe: str, state: RObject, stream: Stream) -> RObject:
    kind, dtype = SEQUENCES[recipe]
    count, first, step = state.values.tolist()
    largest = 2**31 - 1 if kind == "integer" else 2**63
    ends = (first, first + step * (count - 1))
    if not (count >= 0 and step in (1, -1) and all(abs(end) <= largest for end in ends)):
        raise DamagedError("it holds an impossible sequence")
    stream.reserve(24 * int(count))
    return RObject(kind, (first + step * np.arange(int(count))).astype(dtype))


def _as_character(numbers: RObject, scipen: RObject, stream: Stream) -> RObject:
    """`as.character(numbers)`, under the options of the session that called it."""
    stream.reserve(2 * STRING_BYTES * len(numbers.values))
    if numbers.kind == "integer":
        distinct, positions = np.unique(numbers.values, return_inverse=True)
        texts = [None if value == NA_INTEGER else str(value) for value in distinct.tolist()]
    else:
        bits, positions = np.unique(numbers.values.view(np.uint64), return_inverse=True)
        is_na = np.isnan(bits.view(float)) & (bits & 0xFFFFFFFF == NA_PAYLOAD)
        penalty, (point,) = int(scipen.values.item()), scipen.plain("OutDec") or ["."]
        texts = [
            None if missing else number_text(value, scipen=penalty).replace(".", point[:1])
            for value, missing in zip(bits.view(float).tolist(), is_na, strict=True)
        ]
    return RObject("character", np.array(texts, dtype=object)[positions])
