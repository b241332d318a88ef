"""Evaluating a formula's expressions on data, and again on new data."""

import copy
import functools
import itertools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import FormulaError, counted, listing, suggestion, warn
from rstyle.base.factors import UnseenLevelError, with_known_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.results import Result
from rstyle.base.scopes import ABSENT
from rstyle.base.times import Clock, clock_of, noted_unit
from rstyle.base.vectors import (
    MAX_EXACT,
    as_array,
    as_decimals,
    as_factor,
    has_long_integers,
    is_single_precision,
    is_vector,
)
from rstyle.design import context, timing
from rstyle.design.contrasts import MAKERS, scheme_named
from rstyle.design.functions import BINARY, COMPARISONS, ROW_WISE, UNARY, Value, scalar
from rstyle.design.python_calls import call_python, is_row_wise
from rstyle.design.remembering import REMEMBERING
from rstyle.design.sources import Table, as_value
from rstyle.design.syntax import Node, deparse, error_at
from rstyle.design.timing import Timed, untimed

LITERALS = {"TRUE": True, "FALSE": False, "True": True, "False": False, "Inf": math.inf}
LITERALS["NA"] = math.nan
# R lets a variable of the same name hide these.
DEFAULTS = {"T": True, "F": False, "pi": math.pi}
# These tell values apart, so they read a column as it is stored, and not as float64.
LABELLING = ("factor", "as.factor", "ordered", "as.character", "interaction", "relevel")
# Python begins a complaint about arguments with the function's name, which for ours is private.
PRIVATE_NAME = r"^(_\S*|<lambda>)(?=\(\) )"
# R's names for a fit's methods, where ours differ.
METHODS = {"resid": "residuals", "fitted.values": "fitted"}


@dataclass
class Memory:
    """What evaluating left behind, so that new rows are treated as the fitted ones were."""

    # Names with a value per row, which new data must supply.
    inputs: dict[str, None] = field(default_factory=dict)
    # The caller's constants and functions, and what functions like scale() learned, by expression.
    recorded: dict[tuple[str, str], Any] = field(default_factory=dict)
    # The caller's functions whose result for a row depends on the other rows.
    not_row_wise: list[str] = field(default_factory=list)
    # How the inputs that held dates, times or durations were counted.
    clocks: dict[str, Clock] = field(default_factory=dict)
    # The levels of the inputs that were ordered factors.
    orders: dict[str, pd.Index] = field(default_factory=dict)
    # The columns of each matrix that was stored in a frame; see `mark_matrix_column`.
    groups: dict[str, Any] = field(default_factory=dict)


class Evaluator:
    """Evaluates on `data`. Without `memory` it is fitting, and records one; with it, it replays."""

    def __init__(self, source: str, data: Table, memory: Memory | None = None) -> None:
        self.source, self.data = str(source), data
        self.fitting = memory is None
        self.memory = Memory(groups=data.groups) if memory is None else memory
        self.rows = data.rows
        self.loaded: dict[str, Value | Timed] = {}
        # The vectors among them that have a value per row, with the type that the user gave them.
        self.stored: dict[str, Any] = {}

    def columns(self, nodes: Mapping[str, Node]) -> dict[str, Value]:
        """`column` of each node. The data's own vectors, which may be thousands, need no work."""
        names = self.data.positions.keys() - {"TRUE", "FALSE"}
        names -= {name for kind, name in self.memory.recorded if kind == "constant"}
        names -= {*self.memory.clocks, *self.memory.orders}
        bare = {
            k: node.text for k, node in nodes.items() if node.kind == "name" and node.text in names
        }
        arrays = self.data.fetch(bare.values())
        values = {}
        for label, node in nodes.items():
            value = arrays[node.text] if label in bare else None
            if not is_vector(value) or getattr(value, "ordered", False):
                value = self.column(node)
            elif self.fitting:
                self.memory.inputs[node.text] = None
            values[label] = value
        return values

    def column(self, node: Node) -> Value:
        """The value of `node`, which must have one entry per row."""
        with np.errstate(all="ignore"):
            value = untimed(self.value(node))
        if self.rows is None:
            self.rows = len(value)
        if len(value) != self.rows:
            message = f"{deparse(node)} has length {len(value)}, but there are {self.rows} rows."
            raise error_at(self.source, node.position, message)
        return value

    def value(self, node: Node) -> Any:
        if node.kind == "number":
            text = node.text.removesuffix("L")
            is_long = text.isdigit() and MAX_EXACT < float(text) < 2.0**63
            return np.array([int(text) if is_long else float(text)])
        if node.kind == "string":
            return as_value("Text", node.text)
        if node.kind == "group":
            return self.value(node.operands[0])
        if node.kind == "name" or node.is_operator("$"):
            return self.lookup(node)
        if node.kind == "call":
            return self.lookup(node) if self.is_about_fit(node) else self.call(node)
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
        return self.apply(node, function, *self.operands(node))

    def operands(self, node: Node) -> list[Any]:
        """The values of a node's operands, with care where float64 would split or merge values."""
        values = [
            self.argument(node, key, each)
            for each, key in itertools.zip_longest(node.operands, node.keywords)
        ]
        if node.text not in (*LABELLING, *COMPARISONS, "cut"):
            return values
        for place, operand in enumerate(node.operands):
            stored = self.stored.get(_name(operand))
            if stored is None or node.keywords[place : place + 1] == ("labels",):
                continue
            if node.text == "cut" and is_single_precision(stored):
                values[place] = as_decimals(stored)
            elif (node.text in LABELLING and not isinstance(values[place], pd.Categorical)) or (
                node.text in ("==", "!=", "%in%") and has_long_integers(stored)
            ):
                values[place] = as_factor(_name(operand), stored)
        if node.text in COMPARISONS:
            used = [self.stored[name] for name in map(_name, node.walk()) if name in self.stored]
            if used and all(map(is_single_precision, used)):
                # As pandas does: 0.2 becomes the float32 that was stored for 0.2.
                return [v.astype(np.float32) if isinstance(v, np.ndarray) else v for v in values]
        return values

    def argument(self, call: Node, keyword: str | None, node: Node) -> Any:
        """An operand's value. A few functions also take NULL, or a word such as `contr.sum`."""
        if node.kind == "name":
            if node.text == "NULL" and (keyword == "exclude" or call.text in ("bs", "ns")):
                return None
            is_contrasts = call.text == "C" and node is not call.operands[0]
            if is_contrasts and (name := scheme_named(node.text)):
                return MAKERS[name] if node.text.startswith("contr") else name
        return self.value(node)

    def apply(self, node: Node, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            plain, clock = timing.in_one_unit(node.text, [*args, *kwargs.values()])
            named = dict(zip(kwargs, plain[len(args) :], strict=True))
            result = function(*plain[: len(args)], **named)
        except (ValueError, TypeError, ArithmeticError, LookupError) as problem:
            if isinstance(problem, MemoryError):
                raise
            cause = re.sub(PRIVATE_NAME, lambda _: node.text, str(problem))
            message = f"Cannot compute {deparse(node)[:200]}. {cause}"
            error = error_at(self.source, node.position, message)
            if isinstance(problem, UnseenLevelError):
                raise UnseenLevelError(str(error), problem.rows) from None
            raise error from problem
        if node.text != "ifelse" and (made := _new_nans(result, plain)):
            warn(f"{deparse(node)[:200]} is NaN in {counted(made, 'row')}. NaNs count as missing.")
        return Timed(result, clock) if clock and isinstance(result, np.ndarray) else result

    def lookup(self, node: Node) -> Value | Timed:
        name = _name(node)
        if name not in self.loaded:
            self.loaded[name] = self.load(node, name)
        return self.loaded[name]

    def load(self, node: Node, name: str) -> Value | Timed:
        if ("constant", name) in self.memory.recorded:
            return self.memory.recorded["constant", name]
        if name in self.data and name not in ("TRUE", "FALSE"):
            return self.read_input(name, self.data[name])
        found = LITERALS.get(name, ABSENT)
        if found is ABSENT:
            found = self.find_outside(name)
        if found is ABSENT and node.kind == "call":
            found = context.current().found[name] = self.ask_fit(node)
        if found is ABSENT or callable(found) or isinstance(found, ModuleType):
            found = DEFAULTS.get(name, ABSENT)
        if found is ABSENT:
            message = f"{name!r} is neither a column of data nor one of your variables."
            message += suggestion(name, self.data)
            if context.current().earlier_text is not None:
                message += " A fit keeps its data as it was: for a newer column, fit it again."
            raise error_at(self.source, node.position, message)
        found = [found] if pd.api.types.is_scalar(found) and found is not None else found
        value = self.apply(node, as_value, name, found)
        if len(value) > 1 and len(value) == (self.rows or len(value)):
            self.data.require_same_order(name, found)
            return self.read_input(name, found)
        if isinstance(value, np.ndarray) and (clock := clock_of(stored := as_array(name, found))):
            value = timing.constant(stored, clock)
        self.memory.recorded["constant", name] = copy.deepcopy(value)
        return value

    def read_input(self, name: str, given: Any) -> Value | Timed:
        """A name with a value per row. In new data it is held to what it was in the fit."""
        value, memory = as_value(f"Column {name!r}", given), self.memory
        if self.fitting:
            memory.inputs[name] = None
        if isinstance(value, NamedMatrix):
            return value
        stored = self.stored[name] = as_array(name, given)
        if self.fitting:
            if isinstance(value, pd.Categorical) and value.ordered:
                memory.orders[name] = value.categories
            unit = noted_unit(given) or self.data.units.get(name)
            if (clock := clock_of(stored, unit)) is None:
                return value
            memory.clocks[name] = clock
            return Timed(clock.count(stored), clock)
        if name in memory.orders:
            found = as_factor(name, stored)
            return with_known_levels(f"Column {name!r}", found, memory.orders[name], ordered=True)
        timed = timing.as_fitted(name, stored, memory.clocks.get(name))
        return value if timed is None else timed

    def is_about_fit(self, node: Node) -> bool:
        """Whether a call is such as `residuals(fit)`. Its result is an input, like a variable."""
        if node.text in ROW_WISE or node.text in REMEMBERING or not node.operands:
            return False
        name, first = deparse(node), node.operands[0]
        if not self.fitting:
            return name in self.memory.inputs or ("constant", name) in self.memory.recorded
        if first.kind != "name" or first.text in self.data:
            return False
        found = self.find_outside(first.text)
        return isinstance(found, Result) and not isinstance(found, NamedMatrix)

    def ask_fit(self, node: Node) -> Any:
        given = [
            (key, self.find_outside(each.text) if each.kind == "name" else ABSENT, each)
            for key, each in zip(node.keywords, node.operands, strict=True)
        ]
        values = [(k, scalar(self.value(each)) if v is ABSENT else v) for k, v, each in given]
        args, kwargs = _split(values)
        function = self.find_outside(node.text)
        if not callable(function):
            function = getattr(type(args[0]), METHODS.get(node.text, node.text), None)
        if not callable(function):
            raise error_at(self.source, node.position, f"There is no function {node.text!r}.")
        return self.apply(node, function, *args, **kwargs)

    def find_outside(self, name: str) -> Any:
        return context.current().find(name) if self.fitting else ABSENT

    def is_rs_function(self, node: Node) -> bool:
        if (name := node.text) not in ROW_WISE and name not in REMEMBERING:
            return False
        if self.source.endswith("::", 0, node.position):
            return True
        if self.fitting:
            return not context.current().has_own_function(name)
        return ("function", name) not in self.memory.recorded

    def call(self, node: Node) -> Value:
        name = node.text
        values = self.operands(node)
        args, kwargs = _split(list(zip(node.keywords, values, strict=True)))
        if not self.is_rs_function(node):
            return self.call_users(node, args, kwargs)
        if name == "cbind":
            named = zip(node.keywords, node.operands, strict=True)
            names = [key or (part.text if part.kind == "name" else "") for key, part in named]
            return self.apply(node, ROW_WISE[name], *values, names=names)
        if name in ROW_WISE:
            return self.apply(node, ROW_WISE[name], *args, **kwargs)
        remember = functools.partial(self.remember, ("state", deparse(node)))
        return self.apply(node, REMEMBERING[name], remember, *args, **kwargs)

    def call_users(self, node: Node, args: list[Any], kwargs: dict[str, Any]) -> Value:
        name = node.text
        function = self.remember(("function", name), lambda: self.find_outside(name))
        if not callable(function):
            advice = suggestion(name, [*ROW_WISE, *REMEMBERING])
            raise error_at(self.source, node.position, f"There is no function {name!r}.{advice}")
        return self.apply(node, functools.partial(self.run, node, function), *args, **kwargs)

    def run(self, node: Node, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        result = call_python(function, *args, **kwargs)
        if self.fitting and not is_row_wise(function, args, kwargs, result):
            self.memory.not_row_wise.append(deparse(node))
        return result

    def remember(self, key: tuple[str, str], compute: Callable[[], Any]) -> Any:
        if key not in self.memory.recorded:
            self.memory.recorded[key] = compute()
        return self.memory.recorded[key]

    def require_replayable(self) -> None:
        if self.memory.not_row_wise:
            raise FormulaError(
                f"Cannot predict with {listing(self.memory.not_row_wise)}: its value for a row "
                "depends on the other rows. Compute it as a column, or use scale() or poly()."
            )
        if self.memory.inputs.keys() - self.data:
            absent = [name for name in self.memory.inputs if name not in self.data]
            raise ValueError(
                f"newdata has no column {listing(absent)}, which the model needs."
                + suggestion(
                    absent[0], (name for name in self.data if name not in self.memory.inputs)
                )
            )


def _name(node: Node) -> str:
    """What a node is loaded as, if it is one that is looked up."""
    if node.kind == "name":
        return node.text
    return deparse(node) if node.kind == "call" or node.is_operator("$") else ""


def _split(given: list[tuple[str | None, Any]]) -> tuple[list[Any], dict[str, Any]]:
    args = [value for keyword, value in given if keyword is None]
    return args, {keyword.replace(".", "_"): value for keyword, value in given if keyword}


def _new_nans(result: Any, args: list[Any]) -> int:
    """How many NaNs a numeric function made out of numbers, as `log(-1)` does."""
    inputs = [arg for arg in args if isinstance(arg, Value)]
    plain = all(isinstance(value, np.ndarray) for value in [result, *inputs])
    if not (plain and inputs) or any(len(value) not in (1, len(result)) for value in inputs):
        return 0
    made = np.isnan(result)
    for value in inputs:
        made &= ~np.isnan(value)
    return int(made.sum())
