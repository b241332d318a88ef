"""Threads that make many short numpy calls spend longer handing over the GIL than they save."""

from collections.abc import Generator, Iterable
from time import perf_counter
from typing import Any

from rstyle.parallel.tasks import (
    Outcome,
    TaskFunction,
    routed_warnings,
    run_task,
    stop_flag,
    thread_count,
)
from rstyle.parallel.threads import one_blas_thread, run_on_threads

# This share of the tasks is timed on all the threads. One thread's part of it is then timed alone.
TRIAL_SHARE = 1 / 16
# With fewer tasks, the trial would be much of the work.
FROM_TASKS_PER_THREAD = 12
# The caller's thread cannot hear Ctrl-C inside a kernel, so it takes no longer task than this.
LONGEST_SECONDS = 0.5


def run_alike(
    function: TaskFunction, shared: Any, given: Iterable[Any], ahead: int
) -> Generator[Outcome, None, None]:
    """`run_on_threads` for tasks of like cost, unless a trial shows one thread to be quicker."""
    tasks, threads = list(given), thread_count()
    if threads > 1 and len(tasks) >= FROM_TASKS_PER_THREAD * threads:
        count = max(2, int(len(tasks) / threads * TRIAL_SHARE))
        # The first tasks may wait for a kernel to load or compile, so they are not timed.
        yield from run_on_threads(function, shared, tasks[:threads], ahead)
        trial, tasks = tasks[threads : (count + 1) * threads], tasks[(count + 1) * threads :]
        start = perf_counter()
        yield from run_on_threads(function, shared, trial, ahead)
        together = (perf_counter() - start) / len(trial)
        if together < LONGEST_SECONDS:
            trial, tasks, start = tasks[:count], tasks[count:], perf_counter()
            yield from _run_here(function, shared, trial)
            if perf_counter() - start < together * count:
                yield from _run_here(function, shared, tasks)
                return
    yield from run_on_threads(function, shared, tasks, ahead)


def _run_here(
    function: TaskFunction, shared: Any, tasks: list[Any]
) -> Generator[Outcome, None, None]:
    with routed_warnings, one_blas_thread:
        for task in tasks:
            yield run_task(function, shared, task, stop_flag())
