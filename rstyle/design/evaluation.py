"""Evaluating a formula's expressions on data, and again on new data."""

import copy
import functools
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.errors import FormulaError, counted, listing, suggestion, warn
from rstyle.base.factors import UnseenLevelError
from rstyle.base.frames import numeric_columns
from rstyle.base.named_matrix import NamedMatrix
from rstyle.base.vectors import as_vector, is_vector, time_kind, to_pandas
from rstyle.design import context
from rstyle.design.context import ABSENT
from rstyle.design.functions import BINARY, REMEMBERING, ROW_WISE, UNARY, Value
from rstyle.design.sources import Table
from rstyle.design.syntax import Node, deparse, error_at

LITERALS = {"TRUE": True, "FALSE": False, "True": True, "False": False, "Inf": math.inf}
LITERALS["NA"] = math.nan
# R lets a variable of the same name hide these.
DEFAULTS = {"T": True, "F": False, "pi": math.pi}


@dataclass
class Memory:
    """What evaluating left behind, so that new rows are treated as the fitted ones were."""

    # Names with a value per row, which new data must supply.
    inputs: dict[str, None] = field(default_factory=dict)
    # The caller's constants and functions, and what functions like scale() learned, by expression.
    recorded: dict[tuple[str, str], Any] = field(default_factory=dict)
    # The caller's functions whose result for a row depends on the other rows.
    not_row_wise: list[str] = field(default_factory=list)
    # The inputs that held dates or times, whose units differ.
    time_kinds: dict[str, str] = field(default_factory=dict)


def as_value(name: str, value: Any) -> Value:
    if is_vector(value) or isinstance(value, NamedMatrix):
        return value
    value = to_pandas(value)
    if isinstance(value, pd.DataFrame):
        return NamedMatrix(numeric_columns(value), value.columns)
    if sparse.issparse(value) or (isinstance(value, np.ndarray) and value.ndim == 2):
        return NamedMatrix(value)
    return as_vector(name, [value] if np.isscalar(value) else value)


class Evaluator:
    """Evaluates on `data`. Without `memory` it is fitting, and records one; with it, it replays."""

    def __init__(self, source: str, data: Table, memory: Memory | None = None) -> None:
        self.source, self.data = str(source), data
        self.fitting = memory is None
        self.memory = Memory() if memory is None else memory
        self.rows = data.rows
        self.loaded: dict[str, Value] = {}

    def columns(self, nodes: Mapping[str, Node]) -> dict[str, Value]:
        """`column` of each node. The data's own vectors, which may be thousands, need no work."""
        names = self.data.positions.keys() - {"TRUE", "FALSE"}
        names -= {name for kind, name in self.memory.recorded if kind == "constant"}
        values = {}
        for label, node in nodes.items():
            value = self.data[node.text] if node.kind == "name" and node.text in names else None
            if value is None or not is_vector(value):
                value = self.column(node)
            elif self.fitting:
                self.memory.inputs[node.text] = None
            values[label] = value
        return values

    def column(self, node: Node) -> Value:
        """The value of `node`, which must have one entry per row."""
        with np.errstate(all="ignore"):
            value = self.value(node)
        if self.rows is None:
            self.rows = len(value)
        if len(value) != self.rows:
            message = f"{deparse(node)} has length {len(value)}, but there are {self.rows} rows."
            raise error_at(self.source, node.position, message)
        return value

    def value(self, node: Node) -> Value:
        if node.kind == "number":
            return np.array([float(node.text.removesuffix("L"))])
        if node.kind == "string":
            return as_value("Text", node.text)
        if node.kind == "group":
            return self.value(node.operands[0])
        if node.kind == "name" or node.is_operator("$"):
            return self.lookup(node)
        if node.kind == "call":
            return self.call(node)
        first, sums = node.left_spine()
        if sums:
            total = self.value(first)
            for step in sums:
                total = self.apply(step, BINARY[step.text], total, self.value(step.operands[1]))
            return total
        function = (UNARY if len(node.operands) == 1 else BINARY).get(node.text)
        if function is None:
            hint = f" Use {node.text[0]}." if node.text in ("&&", "||") else ""
            raise error_at(self.source, node.position, f"{node.text!r} cannot be used here.{hint}")
        return self.apply(node, function, *map(self.value, node.operands))

    def apply(self, node: Node, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except (ValueError, TypeError, ArithmeticError, LookupError) as problem:
            if isinstance(problem, MemoryError):
                raise
            message = f"Cannot compute {deparse(node)[:200]}. {problem}"
            error = error_at(self.source, node.position, message)
            if isinstance(problem, UnseenLevelError):
                raise UnseenLevelError(str(error), problem.rows) from None
            raise error from problem
        if node.text != "ifelse" and (made := _new_nans(result, args)):
            warn(f"{deparse(node)[:200]} is NaN in {counted(made, 'row')}. NaNs count as missing.")
        return result

    def lookup(self, node: Node) -> Value:
        name = node.text if node.kind == "name" else deparse(node)
        if name not in self.loaded:
            self.loaded[name] = self.load(node, name)
        return self.loaded[name]

    def load(self, node: Node, name: str) -> Value:
        if ("constant", name) in self.memory.recorded:
            return self.memory.recorded["constant", name]
        if name in self.data and name not in ("TRUE", "FALSE"):
            if self.fitting:
                self.memory.inputs[name] = None
            if name not in self.data.matrices:
                self.require_same_time_unit(name)
            return as_value(f"Column {name!r}", self.data[name])
        found = LITERALS.get(name, ABSENT)
        if found is ABSENT:
            found = self.find_outside(name)
        if found is ABSENT or callable(found) or isinstance(found, ModuleType):
            found = DEFAULTS.get(name, ABSENT)
        if found is ABSENT:
            message = f"{name!r} is neither a column of data nor one of your variables."
            raise error_at(self.source, node.position, message + suggestion(name, self.data))
        value = self.apply(node, as_value, name, found)
        if len(value) > 1 and len(value) == (self.rows or len(value)):
            self.memory.inputs[name] = None
        else:
            self.memory.recorded["constant", name] = copy.deepcopy(value)
        return value

    def find_outside(self, name: str) -> Any:
        return context.current().find(name) if self.fitting else ABSENT

    def call(self, node: Node) -> Value:
        name = node.text
        values = [self.value(operand) for operand in node.operands]
        given = list(zip(node.keywords, values, strict=True))
        args = [value for keyword, value in given if keyword is None]
        kwargs = {keyword.replace(".", "_"): value for keyword, value in given if keyword}
        if name == "cbind":
            named = zip(node.keywords, node.operands, strict=True)
            names = [key or (part.text if part.kind == "name" else "") for key, part in named]
            return self.apply(node, ROW_WISE[name], *values, names=names)
        if name in ROW_WISE:
            return self.apply(node, ROW_WISE[name], *args, **kwargs)
        if name in REMEMBERING:
            remember = functools.partial(self.remember, ("state", deparse(node)))
            return self.apply(node, REMEMBERING[name], remember, *args, **kwargs)
        function = self.remember(("function", name), lambda: self.find_outside(name))
        if not callable(function):
            advice = suggestion(name, [*ROW_WISE, *REMEMBERING])
            advice = " Use factor()." if name == "C" else advice
            raise error_at(self.source, node.position, f"There is no function {name!r}.{advice}")
        result = self.apply(node, _call_python, function, args, kwargs)
        if self.fitting and not _is_row_wise(function, args, kwargs, result):
            self.memory.not_row_wise.append(deparse(node))
        return result

    def remember(self, key: tuple[str, str], compute: Callable[[], Any]) -> Any:
        if key not in self.memory.recorded:
            self.memory.recorded[key] = compute()
        return self.memory.recorded[key]

    def require_same_time_unit(self, name: str) -> None:
        kind = time_kind(self.data[name])
        if kind and self.fitting:
            self.memory.time_kinds[name] = kind
        elif kind and kind != (fitted := self.memory.time_kinds.get(name, kind)):
            raise TypeError(
                f"Column {name!r} held {fitted} in the fit, but now holds {kind}. Dates count in "
                "days and times in seconds. Convert it with pd.to_datetime(...) or .dt.date."
            )

    def require_replayable(self) -> None:
        if self.memory.not_row_wise:
            raise FormulaError(
                f"Cannot predict with {listing(self.memory.not_row_wise)}: its value for a row "
                "depends on the other rows. Compute it as a column, or use scale() or poly()."
            )
        present = set(self.data)
        if absent := [name for name in self.memory.inputs if name not in present]:
            raise ValueError(
                f"newdata has no column {listing(absent)}, which the model needs."
                + suggestion(
                    absent[0], (name for name in self.data if name not in self.memory.inputs)
                )
            )


def _new_nans(result: Any, args: tuple[Any, ...]) -> int:
    """How many NaNs a numeric function made out of numbers, as `log(-1)` does."""
    inputs = [arg for arg in args if isinstance(arg, Value)]
    plain = all(isinstance(value, np.ndarray) for value in [result, *inputs])
    if not (plain and inputs) or any(len(value) not in (1, len(result)) for value in inputs):
        return 0
    made = np.isnan(result)
    for value in inputs:
        made &= ~np.isnan(value)
    return int(made.sum())


def _call_python(
    function: Callable[..., Any], args: list[Value], kwargs: dict[str, Value]
) -> Value:
    def plain(value: Value) -> Any:
        # Copies, so that a function that works in place cannot change the caller's data.
        return value.toarray() if isinstance(value, NamedMatrix) else np.array(value)

    result = function(*map(plain, args), **{name: plain(value) for name, value in kwargs.items()})
    return as_value("Its result", result)


def _is_row_wise(
    function: Callable[..., Any], args: list[Value], kwargs: dict[str, Value], whole: Value
) -> bool:
    """Whether a few single rows give what they gave among all the rows."""
    rows = len(whole)
    for row in {0, rows // 3, rows // 2, rows - 1} if rows else ():
        one = slice(row, row + 1)
        row_args = [value[one] if len(value) == rows else value for value in args]
        row_kwargs = {key: v[one] if len(v) == rows else v for key, v in kwargs.items()}
        try:
            with warnings.catch_warnings(action="ignore"):
                alone = np.asarray(_call_python(function, row_args, row_kwargs))
        except Exception:
            return False
        among = np.asarray(whole[one])
        if alone.shape != among.shape:
            return False
        if alone.dtype.kind == "f":
            if not np.allclose(alone, among.astype(float), rtol=1e-9, atol=0, equal_nan=True):
                return False
        elif list(map(str, alone.ravel())) != list(map(str, among.ravel())):
            return False
    return rows > 1 or all(len(value) == 1 for value in args)
