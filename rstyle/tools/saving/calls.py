"""A fit's call in a file: functions become names, and arguments with a value per row may go."""

import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.results import Result
from rstyle.fits.decorator import NOT_RECORDED
from rstyle.fits.snapshots import Borrowed, restored
from rstyle.fits.stand_ins import SEALED, NamedFunction
from rstyle.tools.saving.archive import require
from rstyle.tools.saving.stored import left_out, shape_of
from rstyle.tools.saving.table import MODEL_NAMES, OPTION_NAMES, PRUNINGS, ROW_ARGUMENTS, SETTINGS

Functions = Mapping[str, Callable[..., Any]]


def stored_call(call: Any, record: Any, keep_data: bool) -> dict[str, Any]:
    """The fields to store in place of the call's own."""
    inputs = [*record.blueprint.memory.inputs, *record.blueprint.response_memory.inputs]
    given = [call.arguments.get(name) for name in ("data", *call.inputs)]
    given += [column for each in given if isinstance(each, Mapping) for column in each.values()]
    given += [call.outside.get(name) for name in inputs]
    # A value of one of these lengths is taken to have an entry per row.
    lengths = {(len(record.index),), *(shape_of(_held(each))[:1] for each in given)} - {()}

    def stored(name: str, value: Any, is_per_row: bool | None) -> Any:
        if _is_fit(value):
            return Result()  # The fit in `residuals(fit)`, whose result is a variable of its own.
        if is_per_row is None:
            is_per_row = shape_of(_held(value))[:1] in lengths
        if is_per_row and not keep_data:
            return left_out(_held(value))
        return _named(name, restored(name, value))

    def kind(name: str) -> bool | None:
        return (
            True if name in (*call.inputs, *ROW_ARGUMENTS) else False if name in SETTINGS else None
        )

    fields = {
        "function": call.function.__name__,
        "arguments": {name: stored(name, v, kind(name)) for name, v in call.arguments.items()},
        "outside": {
            name: NamedFunction(name) if callable(v) else stored(name, v, name in inputs or None)
            for name, v in call.outside.items()
            if name != SEALED
        },
    }
    if hasattr(call, "prunings"):
        fields["prunings"] = tuple((prune.__name__, given) for prune, given in call.prunings)
    return fields


def loaded_call(fields: dict[str, Any], functions: Functions) -> dict[str, Any]:
    """The fields that a stored call stands for. Its formulas see nothing but what is here."""
    require(fields["function"] in MODEL_NAMES, "model function")
    # `env` would let a formula walk from a value to its class and that class's modules.
    hidden = [name for name in fields["arguments"] if name in NOT_RECORDED or name[0] == "_"]
    require(not hidden, "argument")
    outside = {
        name: NamedFunction(name) if callable(v) else v for name, v in fields["outside"].items()
    }
    # A formula can call the methods of a fit that it names, so a file holds only blank ones.
    require(all(type(v) is Result for v in outside.values() if _is_fit(v)), "variable")
    loaded = fields | {
        "function": _ours(fields["function"]),
        "arguments": _resolved(fields["arguments"], functions),
        "outside": {**outside, **functions, SEALED: True},
    }
    if "prunings" in fields:
        loaded["prunings"] = tuple(
            (pkgutil.resolve_name(PRUNINGS[name]), given) for name, given in fields["prunings"]
        )
    return loaded


def _is_fit(value: Any) -> bool:
    return isinstance(value, Result) and not isinstance(value, NamedMatrix)


def _held(value: Any) -> Any:
    return value.matrix if isinstance(value, Borrowed) else value


def _ours(name: str) -> Callable[..., Any]:
    return pkgutil.resolve_name(f"rstyle:{name}")


def _named(name: str, value: Any) -> Any:
    """The user's function goes by the name of the argument that it was passed as."""
    if type(value) is dict:
        return {key: _named(str(key), each) for key, each in value.items()}
    if not callable(value) or isinstance(value, NamedFunction):
        return value
    own = getattr(value, "__name__", "...")
    if own in (*MODEL_NAMES, *OPTION_NAMES) and _ours(own) is value:
        return NamedFunction(own, is_ours=True)
    return NamedFunction(name, label=own)


def _resolved(value: Any, functions: Functions) -> Any:
    if type(value) is dict:
        return {key: _resolved(each, functions) for key, each in value.items()}
    if not isinstance(value, NamedFunction):
        return value
    if not value.is_ours:
        return functions.get(value.name, functions.get(value.label, value))
    require(value.name in (*MODEL_NAMES, *OPTION_NAMES), "function")
    return _ours(value.name)
