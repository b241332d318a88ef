"""What a task knows as it runs, and how its warnings and errors get back to the caller."""

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rstyle.base.quotas import cpu_quota

TaskFunction = Callable[[Any, Any], Any]


class Interrupted(BaseException):
    """Ends a task whose map has been given up. It never reaches the user."""


@dataclass(frozen=True)
class Caught:
    """A warning, held until the caller can be told."""

    labels: tuple[str, ...]
    category: type[Warning]
    message: str


@dataclass
class Outcome:
    value: Any = None
    error: BaseException | None = None
    warnings: list[Caught] = field(default_factory=list)
    trace: str = ""  # The error's traceback, if it was raised in another process.


@dataclass(frozen=True)
class _Running:
    stop: np.ndarray
    threads: int
    warnings: list[Caught]
    labels: tuple[str, ...] = ()


_running: ContextVar[_Running | None] = ContextVar("running", default=None)


def new_stop_flag() -> np.ndarray:
    return np.zeros(1, np.uint8)


def in_task() -> bool:
    return _running.get() is not None


def core_count() -> int:
    """The cores that this process may use, within any container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota()))


def thread_count() -> int:
    """The threads to use here: 1 in a worker or beside other tasks, so that maps can nest."""
    if running := _running.get():
        return running.threads
    setting = os.environ.get("RSTYLE_NUM_THREADS")
    if not setting:
        return core_count()
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"RSTYLE_NUM_THREADS must be a whole number from 1 up, not {setting!r}.")
    return int(setting)


def stop_flag() -> np.ndarray:
    """One uint8 that turns to 1 when this task's map is given up. Kernels poll `stop[0]`."""
    running = _running.get()
    return running.stop if running else new_stop_flag()


def check_interrupt() -> None:
    """Leave the task if its map has been given up. Outside a task this does nothing."""
    running = _running.get()
    if running and running.stop[0]:
        raise Interrupted


@contextmanager
def labelled(label: str) -> Iterator[None]:
    """Name one part of a task, such as one class of a chunk, in its warnings and errors."""
    running = _running.get()
    token = _running.set(running and replace(running, labels=(*running.labels, label)))
    try:
        yield
    except Exception as error:
        label_error(error, label)
        raise
    finally:
        _running.reset(token)


def label_error(error: BaseException, label: str) -> None:
    """Put `label` in the message, and keep the type for the caller's `except`."""
    if len(error.args) == 1 and str(error) == error.args[0]:
        error.args = (f"{label}: {error}",)
    else:
        error.add_note(f"This happened in {label}.")


def run_task(
    function: TaskFunction, shared: Any, task: Any, stop: np.ndarray, threads: int = 1
) -> Outcome:
    """Call `function(shared, task)`. Its warnings are held if `routed_warnings` is open."""
    outcome = Outcome()
    token = _running.set(_Running(stop, threads, outcome.warnings))
    try:
        check_interrupt()
        outcome.value = function(shared, task)
    except BaseException as error:
        outcome.error = error
    finally:
        _running.reset(token)
    return outcome


class WhileAnyoneNeeds:
    """Keeps a process-wide setting from the first thread's entry to the last one's exit."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting = setting
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._open = self._setting()
                self._open.__enter__()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._open.__exit__(None, None, None)


class _MatchesInTasks(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return in_task()


class _AnyWarningInATask(Warning, metaclass=_MatchesInTasks):
    """Python's filters are process-wide. A filter on this class touches task threads alone."""


@contextmanager
def _route_warnings() -> Iterator[None]:
    show_outside_tasks = warnings.showwarning

    def hold(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if running := _running.get():
            running.warnings.append(Caught(running.labels, category, str(message)))
        else:
            show_outside_tasks(message, category, *where, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", _AnyWarningInATask)
        warnings.showwarning = hold
        yield


routed_warnings = WhileAnyoneNeeds(_route_warnings)


def wait_interruptibly(future: Future[Any]) -> None:
    """An endless wait would not hear Ctrl-C on Windows, or once polars has set up its handler."""
    while not future.done():
        wait([future], timeout=0.1)
