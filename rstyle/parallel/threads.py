"""Running a map's tasks on this process's threads."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache, partial
from itertools import chain, islice
from typing import Any

from rstyle.base.errors import user_frame
from rstyle.base.scopes import waiting_frames
from rstyle.parallel.tasks import (
    Outcome,
    TaskFunction,
    WhileAnyoneNeeds,
    in_task,
    new_stop_flag,
    routed_warnings,
    run_task,
    stop_flag,
    thread_count,
    wait_interruptibly,
)

SECONDS_TO_WIND_DOWN = 0.5


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (scipy has a BLAS of its own, which the one scan must see)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _limit_blas() -> Iterator[None]:
    """One thread may enter and another leave, though threadpoolctl heeds only a limit's owner."""
    limit = _blas_libraries().limit(limits=1)
    with _blas_libraries().limit():  # Changes nothing, but its end gives up the ownership.
        pass
    try:
        yield
    finally:
        with limit:  # Its end restores the old numbers.
            pass


def _limit_this_threads_blas() -> None:
    """MKL and OpenMP keep a limit for each thread."""
    _blas_libraries().select(internal_api="mkl", threading_layer="openmp").limit(limits=1)


one_blas_thread = WhileAnyoneNeeds(_limit_blas)


def blas_within_quota() -> AbstractContextManager[None]:
    """BLAS's own threads, unless they outnumber ours: it counts the host's cores, not a quota."""
    threads = max((each.num_threads for each in _blas_libraries().lib_controllers), default=1)
    return one_blas_thread if threads > thread_count() else nullcontext()


def run_on_threads(
    function: TaskFunction, shared: Any, tasks: Iterable[Any], ahead: int
) -> Generator[Outcome, None, None]:
    """The tasks' outcomes in order, with at most `ahead` tasks started and not yet handed over."""
    threads = thread_count()
    nested = in_task()
    if nested and threads == 1:
        for task in tasks:
            yield run_task(function, shared, task, stop_flag())
        return

    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    # A lone task keeps every core. It still leaves the caller's thread free to hear Ctrl-C.
    threads_each = threads if len(first) == 1 else 1
    stop = stop_flag() if nested else new_stop_flag()
    started: deque[Future[Outcome]] = deque()
    set_up = _limit_this_threads_blas if threads_each == 1 else None
    context = copy_context()  # A formula in a task can then see the caller's variables.
    context.run(waiting_frames.set, (user_frame()[0], *waiting_frames.get()))
    executor = ThreadPoolExecutor(threads, "rstyle", set_up)
    with routed_warnings, one_blas_thread if threads_each == 1 else nullcontext():
        try:
            for task in chain(first, tasks):
                call = partial(run_task, function, shared, task, stop, threads_each)
                started.append(executor.submit(context.copy().run, call))
                if len(started) >= ahead:
                    yield _first_outcome(started)
            while started:
                yield _first_outcome(started)
        finally:
            if not nested:
                stop[0] = 1
            executor.shutdown(wait=False, cancel_futures=True)
            wait([future for future in started if not future.done()], SECONDS_TO_WIND_DOWN)


def _first_outcome(started: deque[Future[Outcome]]) -> Outcome:
    wait_interruptibly(started[0])
    return started.popleft().result()
