"""A fit to JSON and arrays, and back.

A value is plain JSON, or an object with one key: `{"array": n}`, `{"object": n}`, or a tag with a
list of parts. An object refers only to those before it, so there are no circles.
"""

import copy
import functools
import math
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from rstyle.fits.call import Call
from rstyle.fits.stand_ins import LeftOut, LeftOutError, NamedFunction
from rstyle.tools.saving import values
from rstyle.tools.saving.archive import ARRAY_KINDS, require
from rstyle.tools.saving.calls import Functions, loaded_call, stored_call
from rstyle.tools.saving.table import FORMAT, MIGRATIONS, STEP_PATH, TABLE

BY_TAG = {stored.tag: stored for stored in TABLE}
BY_PATH = {f"rstyle.{stored.path}": stored for stored in TABLE}


def path_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


class Encoder:
    def __init__(self, fit: Any, keep_data: bool) -> None:
        self.objects: list[list[Any]] = []
        self.arrays: list[np.ndarray] = []
        self._fit, self._keep_data = fit, keep_data
        # What occurs twice is stored once. Holding the value keeps its id from being reused.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def document(self) -> dict[str, Any]:
        self.encoded(self._fit)
        steps = self.encoded(vars(self._fit).get("anova"))
        return {"format": FORMAT, "objects": self.objects, "steps": steps}

    def encoded(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if isinstance(value, str):
            return str(value)
        if isinstance(value, list):
            return [self.encoded(each) for each in value]
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            reference = self._array(value)
        elif path_of(type(value)) in BY_PATH:
            reference = self._object(value)
        else:
            tag, parts = values.parts_of(value)
            return {tag: self.encoded(parts)}
        self._seen[id(value)] = value, reference
        return reference

    def _array(self, array: np.ndarray) -> dict[str, int]:
        if np.ma.is_masked(array):
            array = np.ma.filled(array.astype(float), np.nan)
        # The order of the axes in memory stays, because the rounding of a product depends on it.
        self.arrays.append(np.asarray(array) if array.flags.forc else np.array(array, order="K"))
        return {"array": len(self.arrays) - 1}

    def _object(self, value: Any) -> dict[str, int]:
        if isinstance(value, LeftOut) and self._keep_data:
            raise LeftOutError("This fit was loaded without its rows, so they cannot be kept.")
        stored = BY_PATH[path_of(type(value))]
        fields = stored.taken_apart(value, self._keep_data)
        if isinstance(value, Call):
            fields |= stored_call(value, self._fit.record, self._keep_data)
        encoded = {name: self.encoded(each) for name, each in fields.items()}
        self.objects.append([stored.tag, encoded])
        return {"object": len(self.objects) - 1}


class Decoder:
    def __init__(self, array: Callable[[int], np.ndarray], functions: Functions) -> None:
        # The functions that the fit's formulas use and that were not passed.
        self.missing: dict[str, None] = {}
        self._array, self._functions = functools.cache(array), functions
        self._objects: list[Any] = []

    def fit(self, document: dict[str, Any]) -> Any:
        for tag, encoded in document["objects"]:
            fields = {name: self._decoded(each) for name, each in encoded.items()}
            for old in range(document["format"], FORMAT):
                tag, fields = MIGRATIONS[old](tag, fields)
            require(tag in BY_TAG, f"kind of object, {tag!r:.40}")
            if issubclass(BY_TAG[tag].kind, Call):
                fields = loaded_call(fields, self._functions)
            elif tag == "memory":
                self._supply_functions(fields["recorded"])
            self._objects.append(BY_TAG[tag].rebuilt(fields))
        fit = self._objects[-1]
        if (steps := self._decoded(document["steps"])) is not None:
            path = pkgutil.resolve_name(STEP_PATH)(steps)
            path.fit, vars(fit)["anova"] = copy.copy(fit), path
        return fit

    def _supply_functions(self, recorded: dict[tuple[str, str], Any]) -> None:
        for kind, name in recorded:
            if kind == "function":
                recorded[kind, name] = self._functions.get(name, NamedFunction(name))
                if name not in self._functions:
                    self.missing[name] = None

    def _decoded(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._decoded(each) for each in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag in ("array", "object"):
            require(type(content) is int and content >= 0, "reference")
            return self._array(content) if tag == "array" else self._objects[content]
        require(tag in values.BUILDERS, f"kind of value, {tag!r:.40}")
        return values.BUILDERS[tag](*self._decoded(content))
