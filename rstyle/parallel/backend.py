"""What a pool of processes and a Dask cluster have in common."""

import os
import pickle
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from rstyle.parallel.remote import SharedKey, pack, unpack_outcome
from rstyle.parallel.tasks import Outcome, TaskFunction


class WorkerDied(RuntimeError):
    """A task ended every worker that tried it."""

    @classmethod
    def after(cls, deaths: int, detail: str = "") -> Self:
        return cls(
            f"A worker died on each of {deaths} tries at this task{detail}. It may be running out "
            "of memory: use fewer workers, or cl=None to see the fault in this process."
        )


@dataclass(frozen=True)
class Awaiting:
    """A task that needs Dask's lazy `pieces`. Its function receives `(task, their values)`."""

    task: Any
    pieces: Sequence[Any]

    def computed_here(self) -> tuple[Any, Sequence[Any]]:
        import dask

        return self.task, dask.compute(*self.pieces)


class Cluster(ABC):
    """Workers for `cl=`, made by `makeCluster`. `len` gives how many tasks they run at once.

    Attributes:
        bytes_shared: What this cluster has sent to each of its workers, in all its maps.
        bytes_in_tasks: What it has sent in tasks, each of which goes to one worker.
    """

    _why_not_running = "has been stopped"

    def __init__(self) -> None:
        self.bytes_shared = 0
        self.bytes_in_tasks = 0
        # What clusterExport, clusterCall and clusterSetRNGStream have set up.
        self.session: Any = None
        self.session_lock = threading.RLock()
        self._owner = os.getpid()

    @property
    @abstractmethod
    def running(self) -> bool: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def stop(self) -> None:
        """End the cluster. Stopping it again does nothing."""

    @abstractmethod
    def forget(self, key: SharedKey) -> None:
        """Have every worker free this value, and stop the tasks that it is the job of."""

    @abstractmethod
    def _deliver(self, key: SharedKey, packed: bytes) -> None:
        """See that every worker, present or future, keeps this value before its next task."""

    @abstractmethod
    def _submit(self, job: SharedKey, task: Any, worker: Any = None) -> Any:
        """Start a task on any worker, or on one of `_worker_names`, and give its future."""

    @abstractmethod
    def _worker_names(self) -> Sequence[Any]: ...

    @abstractmethod
    def _wait_for(self, future: Any) -> bytes:
        """The packed outcome. Raises WorkerDied if there is none."""

    @abstractmethod
    def _cancel(self, futures: Sequence[Any]) -> None: ...

    def require_running(self) -> None:
        if os.getpid() != self._owner:
            raise RuntimeError("A cluster works only in the process that made it. Use cl=None.")
        if not self.running:
            raise RuntimeError(
                f"This cluster {self._why_not_running}. Start another with makeCluster(), or use "
                "cl=None."
            )

    def keep(self, value: Any) -> SharedKey:
        """Send `value` to each worker, once."""
        key, packed = SharedKey(), _pack_for_workers(value)
        self.bytes_shared += len(packed)
        try:
            self._deliver(key, packed)
        except BaseException:
            self.forget(key)
            raise
        return key

    def run(
        self, function: TaskFunction, shared: Any, tasks: Iterable[Any], ahead: int
    ) -> Generator[Outcome, None, None]:
        """The tasks' outcomes in order, with at most `ahead` started and not yet handed over."""
        with self._job(function, shared) as (job, started):
            for task in tasks:
                started.append(self._submit(job, task))
                if len(started) >= ahead:
                    yield self._first_outcome(started)
            while started:
                yield self._first_outcome(started)

    def run_on_each_worker(
        self, function: TaskFunction, shared: Any
    ) -> Generator[Outcome, None, None]:
        """The outcome of `function(shared, i)` on worker i, for each worker process."""
        with self._job(function, shared) as (job, started):
            for position, name in enumerate(self._worker_names()):
                started.append(self._submit(job, position, name))
            while started:
                yield self._first_outcome(started)

    @contextmanager
    def _job(self, function: TaskFunction, shared: Any) -> Iterator[tuple[SharedKey, deque[Any]]]:
        job = self.keep((function, shared))
        started: deque[Any] = deque()
        try:
            yield job, started
        finally:
            self._cancel(started)
            self.forget(job)

    def _first_outcome(self, started: deque[Any]) -> Outcome:
        try:
            packed = self._wait_for(started[0])
        except WorkerDied as error:
            return Outcome(error=error)
        started.popleft()
        return unpack_outcome(packed)

    def _pack_task(self, task: Any) -> bytes:
        packed = _pack_for_workers(task)
        self.bytes_in_tasks += len(packed)
        return packed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> NoReturn:
        raise TypeError("a cluster cannot be copied or sent; inside a worker, use cl=None")


def _pack_for_workers(value: Any) -> bytes:
    with explained_if_unsendable():
        return pack(value)


@contextmanager
def explained_if_unsendable() -> Iterator[None]:
    try:
        yield
    except (TypeError, pickle.PicklingError) as error:
        raise TypeError(
            f"The function, its arguments or a variable that it uses cannot be sent to the workers "
            f"({error}). Create that object inside the function, or use cl=None."
        ) from error
