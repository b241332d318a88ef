"""The one parallel map: `function(shared, task)` for each task, with the results in order."""

import warnings
from collections.abc import Generator, Iterable, Iterator, Sized
from contextlib import closing
from itertools import islice, repeat
from typing import Any

from rstyle.base.errors import user_frame
from rstyle.base.memory import memory_limit
from rstyle.parallel.backend import Awaiting
from rstyle.parallel.bars import progress
from rstyle.parallel.cluster import check_cluster
from rstyle.parallel.contention import run_alike
from rstyle.parallel.tasks import (
    Outcome,
    TaskFunction,
    label_error,
    thread_count,
)
from rstyle.parallel.threads import run_on_threads

TASKS_AHEAD_PER_WORKER = 4
TASKS_AHEAD_PER_WORKER_WHEN_LISTED = 64
LABELS_IN_A_WARNING = 10
WARNINGS_BESIDE_AN_ERROR = 5


def worker_count(cl: Any) -> int:
    """How many tasks `cl` runs at once."""
    cluster = check_cluster(cl)
    return thread_count() if cluster is None else max(1, len(cluster))


def parallel_map(
    function: TaskFunction,
    tasks: Iterable[Any],
    *,
    shared: Any = None,
    cl: Any = None,
    labels: Iterable[str] | None = None,
    verb: int | None = None,
    description: str = "",
    task_bytes: float = 0,
    alike: bool = False,
) -> list[Any]:
    """`[function(shared, task) for task in tasks]`, on threads (`cl=None`) or on a cluster.

    `shared` goes to each worker once, and tasks must not change it. A task's error, or warning,
    reaches the caller with its entry of `labels` in front; equal warnings are merged. Threads run
    only as many tasks of `task_bytes` at once as fit within the memory limit. If the tasks are
    `alike` in cost, they run on one thread wherever that is quicker.
    """
    # Every result is held anyway, so a slow task need not hold back the ones after it.
    ahead = TASKS_AHEAD_PER_WORKER_WHEN_LISTED * worker_count(cl) if isinstance(tasks, Sized) else 0
    if cl is None and task_bytes and (room := memory_limit() // task_bytes) < thread_count():
        ahead = max(1, int(room))
    return list(
        parallel_imap(
            function, tasks, shared=shared, cl=cl, labels=labels, verb=verb,
            description=description, ahead=ahead, alike=alike,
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
    alike: bool = False,
) -> Generator[Any, None, None]:
    """`parallel_map`, lazily: only `ahead` tasks and results (a few per worker) are held at once.

    `tasks` is read in order on the caller's thread, so it may draw random numbers. `total` tells
    the bar how long a generator is. Warnings come when the last result has been taken.
    """
    cluster = check_cluster(cl)
    ahead = ahead or TASKS_AHEAD_PER_WORKER * worker_count(cluster)
    total = len(tasks) if isinstance(tasks, Sized) else total
    if cluster is None:
        tasks = (task.computed_here() if isinstance(task, Awaiting) else task for task in tasks)
    run = cluster.run if cluster else run_alike if alike else run_on_threads
    outcomes = run(function, shared, tasks, ahead)
    with closing(outcomes), closing(progress(outcomes, total, verb, description)) as counted:
        yield from values_of(counted, labels)


def values_of(outcomes: Iterable[Outcome], labels: Iterable[str] | None) -> Iterator[Any]:
    """The outcomes' values. The first error is raised; warnings are given at the end."""
    label_of_each = repeat("") if labels is None else iter(labels)
    sources: dict[tuple[type[Warning], str], dict[str, None]] = {}
    for outcome in outcomes:
        label = next(label_of_each)
        for caught in outcome.warnings:
            source = ": ".join(filter(None, (label, *caught.labels)))
            sources.setdefault((caught.category, caught.message), {})[source] = None
        if (error := outcome.error) is not None:
            if label:
                label_error(error, label)
            for (_, message), names in islice(sources.items(), WARNINGS_BESIDE_AN_ERROR):
                error.add_note(f"Before this came a warning. {_with_sources(message, names)}")
            raise error
        yield outcome.value
    for (category, message), names in sources.items():
        warnings.warn(_with_sources(message, names), category, stacklevel=user_frame()[1] + 1)


def _with_sources(message: str, sources: Iterable[str]) -> str:
    names = [name for name in sources if name]
    others = len(names) - LABELS_IN_A_WARNING
    more = f" and {others:,} more" if others > 0 else ""
    return f"{', '.join(names[:LABELS_IN_A_WARNING])}{more}: {message}" if names else message
