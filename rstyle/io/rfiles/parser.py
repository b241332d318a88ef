"""From a file's values to a tree of objects. See "Serialization Formats" in *R Internals*.

Code and environments are stepped over and never kept, so nothing can run, and the tree has no
circles. The manual leaves out the layout of byte code, which is taken from files that R wrote.
"""

from collections.abc import Callable

import numpy as np

from rstyle.io.rfiles.compact import expanded
from rstyle.io.rfiles.formats import Format
from rstyle.io.rfiles.objects import RObject
from rstyle.io.rfiles.stream import DamagedError

# Lists within lists. Code may nest as deeply as it likes: a long formula does.
DEEPEST = 200
# The memory of one object, parsed and converted, beyond its values.
OBJECT_BYTES = 400

HAS_ATTRIBUTES, HAS_TAG = 1 << 9, 1 << 10
SYMBOL, PAIRLIST, ENVIRONMENT, CALL, CHARACTER, LIST, EXPRESSION = 1, 2, 4, 6, 16, 19, 20
BYTE_CODE, POINTER, WEAK_REFERENCE, S4, COMPACT, NULL, REFERENCE = 21, 22, 23, 25, 238, 254, 255
NUMBERS = {
    10: ("logical", np.dtype(np.int32)),
    13: ("integer", np.dtype(np.int32)),
    14: ("double", np.dtype(float)),
    15: ("complex", np.dtype(complex)),
    24: ("raw", np.dtype(np.uint8)),
}
CELLS = {PAIRLIST: "pairlist", 3: "function", 5: "promise", CALL: "formula or call", 17: "..."}
PRIMITIVES = (7, 8)
NAMED_ENVIRONMENTS = (247, 248, 249)
# These are written as their type alone.
CONSTANTS = {NULL: "NULL", 251: "missing argument", 252: "unbound value"} | dict.fromkeys(
    (241, 242, 250, 253), "environment"
)
# Byte code has types of its own for the calls in it.
CELLS_WITH_ATTRIBUTES, SHARED_CELL_AGAIN, SHARED_CELL = (239, 240), 243, 244


class Parser:
    def __init__(self, values: Format) -> None:
        self._values = values
        # What a later reference can point to, in order of appearance.
        self._seen: list[RObject] = []
        # What remains to be stepped over, last first.
        self._steps: list[Callable[[], object]] = []
        self._is_too_deep = False

    def read_file(self, is_workspace: bool) -> dict[str, RObject]:
        """A workspace's objects by name, or else the one object under an empty name."""
        if not is_workspace:
            return {"": self._whole()}
        objects = {}
        while (flags := self._values.integer()) & 0xFF != NULL:
            if flags & (0xFF | HAS_ATTRIBUTES | HAS_TAG) != PAIRLIST | HAS_TAG:
                raise DamagedError("something else stands where named objects should be")
            name = _name(self.read())
            objects[name] = self._whole()
        return objects

    def _whole(self) -> RObject:
        self._is_too_deep = False
        found = self.read()
        return RObject(f"list nested more than {DEEPEST} deep") if self._is_too_deep else found

    def read(self, depth: int = 0, flags: int | None = None) -> RObject:
        """The next object, whose `flags` may have been read already."""
        flags = self._values.integer() if flags is None else flags
        if depth > DEEPEST:
            self._step_over(flags)
            self._is_too_deep = True
            return RObject("NULL")
        code = flags & 0xFF
        if code == PAIRLIST:
            return self._pairlist(flags, depth + 1)
        if code == COMPACT:
            about, state = self.read(depth + 1), self.read(depth + 1)
            found = (
                RObject("NULL")
                if self._is_too_deep
                else expanded(about, state, self._values.stream)
            )
        elif code == LIST:
            found = RObject("list", [self.read(depth + 1) for _ in range(self._item_count())])
        elif code == S4:
            found = RObject("S4")
        elif code == CHARACTER or code in NUMBERS:
            found = self._atomic(code, strict=True)
        else:
            return self._step_over(flags)
        if flags & HAS_ATTRIBUTES or code == COMPACT:
            found.attributes = _by_name(self.read(depth + 1))
        return found

    def _step_over(self, flags: int) -> RObject:
        found = self._begin_other(flags)
        while self._steps:
            self._steps.pop()()
        return found

    def _item_count(self) -> int:
        count = self._values.count()
        self._values.stream.reserve(count * OBJECT_BYTES, count)
        return count

    def _atomic(self, code: int, strict: bool) -> RObject:
        count = self._values.count()
        if code == CHARACTER:
            return RObject("character", self._values.strings(count, strict))
        kind, dtype = NUMBERS[code]
        return RObject(kind, self._values.numbers(dtype, count))

    def _pairlist(self, flags: int, depth: int) -> RObject:
        """A chain of cells, as a list with names."""
        found, names = RObject("list", []), []
        while flags & 0xFF == PAIRLIST:
            self._values.stream.reserve(OBJECT_BYTES)
            if flags & HAS_ATTRIBUTES:
                found.attributes |= _by_name(self.read(depth))
            names.append(_name(self._step_over(self._values.integer())) if flags & HAS_TAG else "")
            found.values.append(self.read(depth))
            flags = self._values.integer()
        if flags & 0xFF != NULL:  # The state of a compact vector may end in a value.
            found.values.append(self.read(depth, flags))
        if any(names):
            found.attributes["names"] = RObject("character", np.array(names, dtype=object))
        return found

    def _begin_other(self, flags: int) -> RObject:
        """Read the start of an object that is not wanted, and plan the steps over its parts."""
        values, code = self._values, flags & 0xFF
        attributes = bool(flags & HAS_ATTRIBUTES)
        if code in CONSTANTS:
            return RObject(CONSTANTS[code])
        if code == REFERENCE:
            number = flags >> 8 or values.integer()
            if not 1 <= number <= len(self._seen):
                raise DamagedError("it refers to an object that it does not hold")
            return self._seen[number - 1]
        if code == SYMBOL:
            return self._remember(RObject("name", values.string(strict=True)))
        if code in CELLS:
            return self._plan(CELLS[code], attributes + bool(flags & HAS_TAG) + 2)
        if code == ENVIRONMENT:
            values.integer()  # Whether it is locked.
            return self._remember(self._plan("environment", 4))
        if code in NAMED_ENVIRONMENTS:
            values.integer()
            values.strings(values.count(), strict=False)
            return self._remember(RObject("environment"))
        if code == POINTER:
            return self._remember(self._plan("external pointer", 2 + attributes))
        if code == WEAK_REFERENCE:
            return self._remember(self._plan("weak reference", attributes))
        if code in PRIMITIVES:
            values.counted_bytes()
            return self._plan("function", attributes)
        if code in (LIST, EXPRESSION):
            return self._plan("expression", self._item_count() + attributes)
        if code == BYTE_CODE:
            values.integer()  # How many cells are shared.
            found = self._plan("byte code", attributes)
            self._plan_byte_code()
            return found
        if code == CHARACTER or code in NUMBERS:
            self._atomic(code, strict=False)
        elif code not in (S4, COMPACT):
            raise DamagedError(f"it holds an object of the unknown type {code}")
        return self._plan("data", 3 if code == COMPACT else attributes)

    def _remember(self, found: RObject) -> RObject:
        self._values.stream.reserve(OBJECT_BYTES)
        self._seen.append(found)
        return found

    def _plan(self, kind: str, parts: int) -> RObject:
        self._values.stream.reserve(OBJECT_BYTES)
        self._steps += [self._skip] * parts
        return RObject(kind)

    def _skip(self) -> None:
        self._begin_other(self._values.integer())

    def _plan_byte_code(self) -> None:
        """Its instructions come first, and then its constants."""
        self._steps += [self._plan_constants, self._skip]

    def _plan_constants(self) -> None:
        self._steps += [self._skip_constant] * self._item_count()

    def _skip_constant(self) -> None:
        code = self._values.integer()
        if code == SHARED_CELL:
            _number, code = self._values.integer(), self._values.integer()
        if code == SHARED_CELL_AGAIN:
            self._values.integer()
        elif code == BYTE_CODE:
            self._plan_byte_code()
        elif code in (PAIRLIST, CALL, *CELLS_WITH_ATTRIBUTES):
            # Any attributes, the tag, the head and the tail.
            self._steps += [self._skip_constant] * 2
            self._plan("call", 1 + (code in CELLS_WITH_ATTRIBUTES))
        else:
            self._steps.append(self._skip)


def _name(tag: RObject) -> str:
    if tag.kind != "name" or tag.values is None:
        raise DamagedError("something else stands where a name should be")
    return tag.values


def _by_name(pairlist: RObject) -> dict[str, RObject]:
    """An object's attributes."""
    if pairlist.kind == "NULL":
        return {}
    names = pairlist.plain("names")
    if pairlist.kind != "list" or len(names) != len(pairlist.values):
        raise DamagedError("something else stands where named objects should be")
    return dict(zip(names, pairlist.values, strict=True))
