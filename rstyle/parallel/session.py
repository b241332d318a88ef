"""The caller's record of what has been set up on a cluster's workers."""

import os
import random
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from rstyle.base.random import private_stream
from rstyle.parallel.backend import Cluster
from rstyle.parallel.mapping import values_of
from rstyle.parallel.remote import SharedKey
from rstyle.parallel.workspace import Call, Export, Home, Namespace, Shipped, Workspace


@dataclass(frozen=True)
class Setting:
    """All that a worker needs to be in the same state as the others."""

    workspace: SharedKey
    steps: Sequence[SharedKey]
    caller: int

    def entered(self) -> Workspace:
        workspace = self.workspace.open()
        workspace.catch_up(self.steps)
        return workspace

    def seed_other_generators(self, seed: int) -> None:
        """Forked workers would otherwise all draw the same numbers from numpy and `random`."""
        if os.getpid() != self.caller:
            np.random.seed(seed)
            random.seed(seed)


@dataclass
class WorkerFunction:
    """The user's function, as `shared` in a map on a cluster."""

    shipped: Shipped
    setting: Setting

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self.setting.entered().ready(self.shipped)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def seeded(self, seed: int) -> Callable[..., Any]:
        function = self._function
        self.setting.seed_other_generators(seed)
        return function


class Session:
    """The exports and set-up calls so far, in order, so that a new worker can repeat them."""

    def __init__(self, workspace: SharedKey) -> None:
        self.workspace = workspace
        self.lock = threading.RLock()
        self.steps: list[SharedKey] = []
        self.exports_since_call: dict[tuple[Home, str], SharedKey] = {}
        self.on_workers: dict[Home, set[str]] = {}
        self.homes: dict[Home, Namespace] = {}  # Held, so that no id is used twice.

    @classmethod
    def of(cls, cluster: Cluster) -> "Session":
        with cluster.session_lock:
            if cluster.session is None:
                cluster.session = cls(cluster.keep(Workspace()))
            return cluster.session

    def function(
        self, function: Callable[..., Any], home: Namespace, inputs: Any
    ) -> WorkerFunction:
        with self.lock:
            return WorkerFunction(self._ship(function, home, inputs), self._setting())

    def export(self, cluster: Cluster, home: Namespace, name: str, value: Any) -> None:
        with self.lock:
            step = cluster.keep(Export(id(home), name, self._ship(value, home)))
            if unused := self.exports_since_call.get((id(home), name)):
                self.steps.remove(unused)
                cluster.forget(unused)
            self.steps.append(step)
            self.exports_since_call[id(home), name] = step
            self.on_workers[id(home)].add(name)

    def call(
        self, cluster: Cluster, home: Namespace, function: Callable[[], Any], inputs: Any, seed: int
    ) -> list[Any]:
        with self.lock:
            step = cluster.keep(Call(self._ship(function, home, inputs)))
            try:
                job = (self._setting(), step, seed)
                with closing(cluster.run_on_each_worker(_take_step, job)) as outcomes:
                    labels = (f"worker {position}" for position in count())
                    replies = list(values_of(outcomes, labels))
                assigned = {variable for _, variables in replies for variable in variables}
                results = [result for result, _ in replies]
                if assigned or all(result is None for result in results):  # It was for its effect.
                    self.steps.append(step)
                    self.exports_since_call.clear()
                    for owner, name in assigned:
                        self.on_workers[owner].add(name)
                return results
            finally:
                if step not in self.steps:
                    cluster.forget(step)

    def _ship(self, value: Any, home: Namespace, inputs: Any = None) -> Shipped:
        # The script's functions travel as code even when a module of its own makes the call.
        for namespace in (home, vars(sys.modules["__main__"])):
            self.homes[id(namespace)] = namespace
            self.on_workers.setdefault(id(namespace), set())
        return Shipped(value, self.on_workers, inputs)

    def _setting(self) -> Setting:
        return Setting(self.workspace, tuple(self.steps), os.getpid())


def _take_step(job: tuple[Setting, SharedKey, int], worker: int) -> Any:
    setting, step, call_seed = job
    seed = int(np.random.SeedSequence([call_seed, worker]).generate_state(1)[0])
    workspace = setting.entered()
    setting.seed_other_generators(seed)
    with private_stream(seed):
        return workspace.take(step)
