"""A user's functions in a worker, and the global variables that they find there.

In R a function finds its globals on the worker, where `clusterExport` and `clusterCall` put them.
That holds here too. A global that was never put there travels with the function, even
if only text, such as a formula, names it.
"""

import io
import pickle
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from rstyle.base.scopes import ABSENT, CARRIED, LOST, enclosing_names, enclosing_value
from rstyle.parallel.backend import explained_if_unsendable
from rstyle.parallel.mentions import mentioned
from rstyle.parallel.remote import SharedKey

Namespace = dict[str, Any]
# The id of the globals of a script, notebook or module that calls the parallel functions.
Home = int
# A home, the code whose enclosing function has the variable (None for a global), and its name.
Variable = tuple[Home, CodeType | None, str]

_catching_up = threading.RLock()


class _HomePickler(cloudpickle.Pickler):
    """Sends the functions of `homes` as code, without the globals that workers already have."""

    def __init__(self, file: io.BytesIO, homes: Mapping[Home, Collection[str]]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.homes = homes
        # For each home, a function that shares the new globals with all the others from there.
        self.anchors: dict[Home, FunctionType] = {}
        self.mentioned: set[str] = set()
        self.enclosed: dict[FunctionType, set[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and id(value.__globals__) in self.homes:
            self.mentioned |= mentioned(value)
            self.enclosed[value] = enclosing_names(value, sys._getframe())
            value = self._rehoused(value)
        return super().reducer_override(value)

    def dump_mentioned(self) -> None:
        """Lists of `(variable, value)`, and then an empty one. A value may mention others."""
        tried: set[Variable] = set()
        while batch := list(self._newly_mentioned(tried)):
            self.dump(batch)
        self.dump([])

    def _newly_mentioned(self, tried: set[Variable]) -> Iterator[tuple[Variable, Any]]:
        found: dict[Variable, Any] = {
            (home, None, name): anchor.__globals__[name]
            for home, anchor in self.anchors.items()
            for name in self.mentioned & anchor.__globals__.keys()
        }
        for function, names in self.enclosed.items():
            code, namespace = function.__code__, function.__globals__
            for name in self.mentioned & names:
                value = enclosing_value(name, code, namespace, sys._getframe())
                found[id(namespace), code, name] = value
        for variable in found.keys() - tried:
            tried.add(variable)
            if found[variable] is ABSENT:
                continue
            if self._can_send(found[variable]):
                yield variable, found[variable]
            elif variable[1] is not None:  # It still hides any global of that name.
                yield variable, LOST

    def _can_send(self, value: Any) -> bool:
        """A word can be a variable's name by chance, as "cl" in a message is, and must not fail."""
        try:
            _HomePickler(io.BytesIO(), self.homes).dump(value)
        except Exception:
            return False
        return True

    def _rehoused(self, function: FunctionType) -> FunctionType:
        home = id(function.__globals__)
        if home not in self.anchors:
            needed = {k: v for k, v in function.__globals__.items() if k not in self.homes[home]}
            self.anchors[home] = FunctionType((lambda: None).__code__, needed)
        copy = FunctionType(
            function.__code__,
            self.anchors[home].__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        copy.__dict__.update(function.__dict__)
        return copy


class Shipped:
    """A value, packed so that the user's functions in it can be given a workspace's variables."""

    def __init__(self, value: Any, homes: Mapping[Home, Collection[str]], inputs: Any) -> None:
        """`inputs` are what a function will be called with, which may be formulas."""
        file = io.BytesIO()
        pickler = _HomePickler(file, homes)
        pickler.mentioned = mentioned(inputs)
        with explained_if_unsendable():
            pickler.dump(value)
        pickler.dump_mentioned()
        pickler.dump(pickler.anchors)
        self.packed = file.getvalue()

    def unpack(self) -> tuple[Any, list[tuple[Home, Namespace]]]:
        """The value, and the globals of its functions."""
        unpickler = pickle.Unpickler(io.BytesIO(self.packed))
        value = unpickler.load()
        variables = [variable for batch in iter(unpickler.load, []) for variable in batch]
        anchors = unpickler.load()
        for (home, code, name), variable in variables:
            namespace = anchors[home].__globals__
            if code is None:
                namespace[name] = variable
            else:
                namespace.setdefault(CARRIED, {})[code, name] = variable
        return value, [(home, anchor.__globals__) for home, anchor in anchors.items()]


@dataclass(frozen=True)
class Export:
    home: Home
    name: str
    value: Shipped


@dataclass(frozen=True)
class Call:
    function: Shipped


@dataclass
class Workspace:
    """One worker's variables, and the set-up steps (an Export or a Call each) that made them."""

    variables: dict[Home, Namespace] = field(default_factory=dict)
    # The globals of the functions that are variables themselves, by the variable.
    dependants: dict[tuple[Home, str], list[tuple[Home, Namespace]]] = field(default_factory=dict)
    done: set[SharedKey] = field(default_factory=set)

    def catch_up(self, steps: Sequence[SharedKey]) -> None:
        """Take the steps that this worker has missed: all of them, if it replaces a dead one."""
        with _catching_up:
            for key in steps:
                if key not in self.done:
                    self.take(key)

    def take(self, key: SharedKey) -> tuple[Any, list[tuple[Home, str]]]:
        """Take one step. Gives a call's result, and the variables that the step has set."""
        step = key.open()
        result, assigned = None, {}
        if isinstance(step, Export):
            assigned[step.home, step.name], namespaces = step.value.unpack()
        else:
            function, namespaces = step.function.unpack()
            self._share_with(namespaces)
            before = [dict(namespace) for _, namespace in namespaces]
            result = function()
            for (home, namespace), old in zip(namespaces, before, strict=True):
                for name, value in namespace.items():
                    if not name.startswith("__") and (name not in old or old[name] is not value):
                        assigned[home, name] = value
        for (home, name), value in assigned.items():
            self.variables.setdefault(home, {})[name] = value
            self.dependants[home, name] = namespaces
        for namespaces in self.dependants.values():
            self._share_with(namespaces)
        self.done.add(key)
        return result, list(assigned)

    def ready(self, shipped: Shipped) -> Callable[..., Any]:
        """The shipped function, able to see this worker's variables."""
        function, namespaces = shipped.unpack()
        self._share_with(namespaces)
        return function

    def _share_with(self, namespaces: list[tuple[Home, Namespace]]) -> None:
        for home, namespace in namespaces:
            namespace.update(self.variables.get(home, {}))
