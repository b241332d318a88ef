"""The one parallel map: `function(shared, task)` for each task, with the results in order."""

import sys
import warnings
from collections.abc import Generator, Iterable, Sized
from contextlib import closing
from itertools import repeat
from typing import Any

from rstyle.parallel.bars import progress
from rstyle.parallel.tasks import (
    TaskFunction,
    check_interrupt,
    label_error,
    labelled,
    stop_flag,
    thread_count,
)
from rstyle.parallel.threads import run_on_threads

__all__ = [
    "check_cluster",
    "check_interrupt",
    "labelled",
    "parallel_imap",
    "parallel_map",
    "progress",
    "stop_flag",
    "thread_count",
    "worker_count",
]

TASKS_AHEAD_PER_WORKER = 4
LABELS_IN_A_WARNING = 10


def check_cluster(cl: Any) -> Any:
    """Refuse anything that is not None, a running cluster or a Dask client."""
    if cl is not None:
        raise TypeError("`cl` must be None, a cluster from makeCluster(), or a Dask client.")
    return cl


def worker_count(cl: Any) -> int:
    """How many tasks `cl` runs at once."""
    check_cluster(cl)
    return thread_count()


def parallel_map(
    function: TaskFunction,
    tasks: Iterable[Any],
    *,
    shared: Any = None,
    cl: Any = None,
    labels: Iterable[str] | None = None,
    verb: int | None = None,
    description: str = "",
) -> list[Any]:
    """`[function(shared, task) for task in tasks]`, on threads (`cl=None`) or on a cluster.

    `shared` goes to each worker once, and tasks must not change it. A task's error, or warning,
    reaches the caller with its entry of `labels` in front; equal warnings are merged.
    """
    return list(
        parallel_imap(
            function, tasks, shared=shared, cl=cl, labels=labels, verb=verb,
            description=description, ahead=len(tasks) if isinstance(tasks, Sized) else None,
        )
    )  # fmt: skip


def parallel_imap(
    function: TaskFunction,
    tasks: Iterable[Any],
    *,
    shared: Any = None,
    cl: Any = None,
    labels: Iterable[str] | None = None,
    verb: int | None = None,
    description: str = "",
    total: int | None = None,
    ahead: int | None = None,
) -> Generator[Any, None, None]:
    """`parallel_map`, lazily: only `ahead` tasks and results (a few per worker) are held at once.

    `tasks` is read in order on the caller's thread, so it may draw random numbers. `total` tells
    the bar how long a generator is. Warnings come when the last result has been taken.
    """
    check_cluster(cl)
    ahead = ahead or TASKS_AHEAD_PER_WORKER * worker_count(cl)
    outcomes = run_on_threads(function, shared, tasks, ahead)
    total = len(tasks) if isinstance(tasks, Sized) else total
    label_of_each = repeat("") if labels is None else iter(labels)
    sources: dict[tuple[type[Warning], str], dict[str, None]] = {}
    with closing(outcomes), closing(progress(outcomes, total, verb, description)) as counted:
        for outcome in counted:
            label = next(label_of_each)
            if outcome.error is not None:
                if label:
                    label_error(outcome.error, label)
                raise outcome.error
            for caught in outcome.warnings:
                source = ": ".join(filter(None, (label, *caught.labels)))
                sources.setdefault((caught.category, caught.message), {})[source] = None
            yield outcome.value
    for (category, message), names in sources.items():
        _warn_once(category, message, [name for name in names if name])


def _warn_once(category: type[Warning], message: str, sources: list[str]) -> None:
    if sources:
        others = len(sources) - LABELS_IN_A_WARNING
        more = f" and {others:,} more" if others > 0 else ""
        message = f"{', '.join(sources[:LABELS_IN_A_WARNING])}{more}: {message}"
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rstyle."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
