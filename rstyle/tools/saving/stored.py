"""`Stored`: one line of the format's table, and how it takes an object apart and rebuilds it."""

import numbers
import pkgutil
import re
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace, UnionType
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.design.columns import term_width
from rstyle.fits.stand_ins import LeftOut
from rstyle.tools.saving.archive import require

FIELD = re.compile(r"(\*?)(\w+)(?::([a-z]\d?)?\[([\w,]*)\])?")


@dataclass(frozen=True)
class Field:
    attribute: str
    is_per_row: bool
    # Such as "f8", or "i" for any integers. Empty for any type.
    dtype: str
    # A name or a number for each axis, or None for any shape.
    axes: list[str] | None

    @property
    def name(self) -> str:
        """The file has no underscores, so making a field private does not change the format."""
        return self.attribute.lstrip("_")


@dataclass(frozen=True)
class Stored:
    """How one class is stored.

    Args:
        tag: Its name in files. It never changes.
        path: Where the class is now, under `rstyle`. This is not in files.
        fields: What its constructor takes. `*` marks a field with a value per training row.
            `beta:f8[k,p]` says that an array in that field has this type and these axes. Axes with
            one name have one length, and `p` is the number of the blueprint's columns in a fit.
        kept: Cached properties that come from the rows, and that printing or predicting needs.
        check: Raises unless the fields, under their names in the file, are safe for kernels and
            scipy to trust.
        made_by: The public functions whose calls return it.
        replaced: Gives what to store in its place, from the object and `keep_data`.
    """

    tag: str
    path: str
    fields: str
    kept: str = ""
    check: Callable[[Any], None] | None = None
    made_by: str = ""
    replaced: Callable[[Any, bool], Any] | None = None

    @cached_property
    def kind(self) -> type:
        return pkgutil.resolve_name(f"rstyle.{self.path}")

    @cached_property
    def own_fields(self) -> list[Field]:
        return _parsed(self.fields)

    @cached_property
    def kept_fields(self) -> list[Field]:
        return _parsed(self.kept)

    @cached_property
    def annotations(self) -> dict[str, Any]:
        return typing.get_type_hints(self.kind)

    def taken_apart(self, value: Any, keep_data: bool) -> dict[str, Any]:
        value = self.replaced(value, keep_data) if self.replaced else value
        parts = {}
        for field in self.own_fields + self.kept_fields:
            # This skips the copy that a fit makes of a public field.
            held = object.__getattribute__(value, field.attribute)
            parts[field.name] = left_out(held) if field.is_per_row and not keep_data else held
        return parts

    def rebuilt(self, parts: Mapping[str, Any]) -> Any:
        fields = self.own_fields + self.kept_fields
        require(parts.keys() == {field.name for field in fields}, f"fields of {self.tag}")
        lengths = {"p": width(parts["record"].blueprint)} if "record" in parts else {}
        for field in fields:
            held, what = parts[field.name], f"{self.tag}.{field.name}"
            is_left_out = field.is_per_row and isinstance(held, LeftOut)
            require(is_left_out or _is_a(held, self.annotations.get(field.attribute, Any)), what)
            require(_has_layout(held, field, lengths), f"type or shape of {what}")
        if self.check:
            self.check(SimpleNamespace(**parts))
        value = self.kind(**{field.attribute: parts[field.name] for field in self.own_fields})
        for field in self.kept_fields:
            vars(value)[field.attribute] = parts[field.name]
        return value


def width(blueprint: Any) -> int:
    """The number of columns that the blueprint builds, found without naming them."""
    if blueprint.terms is None:
        return len(blueprint.labels)
    return sum(map(term_width, blueprint.terms))


def left_out(value: Any) -> Any:
    """One value that stands for all the rows stays."""
    if value is None or isinstance(value, slice | LeftOut) or np.isscalar(value):
        return value
    return LeftOut(shape_of(value))


def shape_of(value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple | range | set):
        return (len(value),)
    shape = getattr(value, "shape", ())
    is_known = isinstance(shape, tuple) and all(isinstance(n, numbers.Integral) for n in shape)
    return tuple(map(int, shape)) if is_known else ()


def _parsed(text: str) -> list[Field]:
    return [
        Field(name, bool(star), dtype, axes.split(",") if axes else None)
        for star, name, dtype, axes in FIELD.findall(text)
    ]


def _is_a(value: Any, annotation: Any) -> bool:
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (UnionType, typing.Union):
        return any(_is_a(value, each) for each in inner)
    if annotation in (int, float, bool):
        return isinstance(value, numbers.Real | np.bool_)
    kind = origin or annotation
    if kind is Any or not isinstance(kind, type):
        return True
    if not issubclass(type(value), kind):
        return False
    if kind is list or (kind is tuple and inner[1:] == (...,)):
        return all(_is_a(each, inner[0]) for each in value)
    if kind is tuple and inner:
        return len(value) == len(inner) and all(map(_is_a, value, inner))
    if kind in (dict, Mapping) and inner:
        return all(_is_a(k, inner[0]) and _is_a(v, inner[1]) for k, v in value.items())
    return True


def _has_layout(value: Any, field: Field, lengths: dict[str, int]) -> bool:
    is_array = isinstance(value, np.ndarray) or sparse.issparse(value)
    if is_array and not value.dtype.str[1:].startswith(field.dtype):
        return False
    if field.axes is None or not (is_array or isinstance(value, LeftOut)):
        return True
    return value.ndim == len(field.axes) and all(
        length == (int(axis) if axis.isdigit() else lengths.setdefault(axis, length))
        for axis, length in zip(field.axes, value.shape, strict=True)
    )
