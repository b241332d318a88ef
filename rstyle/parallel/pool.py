"""A pool of worker processes on this machine, which replaces the ones that die."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from multiprocess.util import Finalize

from rstyle.parallel.backend import Awaiting, Cluster, WorkerDied
from rstyle.parallel.process import WorkerProcess
from rstyle.parallel.remote import SharedKey
from rstyle.parallel.tasks import wait_interruptibly

START_METHODS = {"PSOCK": "spawn", "FORK": "fork"}
TRIES_PER_TASK = 3
POLL_SECONDS = 0.1
SECONDS_TO_OBEY_RECALL = 0.5


@dataclass
class _Order:
    job: SharedKey
    packed_task: bytes
    future: Future[bytes] = field(default_factory=Future)


@dataclass
class _Board:
    """What callers and feeders share. `changed` guards all of it."""

    changed: threading.Condition = field(default_factory=threading.Condition)
    shared: dict[SharedKey, bytes] = field(default_factory=dict)
    orders: deque[_Order] = field(default_factory=deque)
    stopped: bool = False

    def stop(self) -> None:
        with self.changed:
            self.stopped = True
            self.shared.clear()
            self.changed.notify_all()


class _GivenUp(Exception):
    """The pool was stopped, or the map that a task belongs to was abandoned."""


class _Feeder(threading.Thread):
    """Feeds one worker. Ctrl-C never reaches this thread, so no message is ever cut short."""

    def __init__(self, board: _Board, worker: WorkerProcess) -> None:
        super().__init__(name="rstyle-feeder", daemon=True)
        self.board, self.worker = board, worker
        self.own_orders: deque[_Order] = deque()

    def run(self) -> None:
        while order := self._next_order():
            if order.future.set_running_or_notify_cancel():
                try:
                    order.future.set_result(self._carry_out(order))
                except Exception as error:
                    order.future.set_exception(error)
            del order
        self.worker.end()

    def _next_order(self) -> _Order | None:
        """Wait for work. Once the pool has stopped, what is left fails and then None comes."""
        while True:
            with self.board.changed:
                stale = self.worker.held - self.board.shared.keys()
                if not stale:
                    if waiting := self.own_orders or self.board.orders:
                        return waiting.popleft()
                    if self.board.stopped:
                        return None
                    self.board.changed.wait()
            for key in stale:
                self.worker.held.remove(key)
                with suppress(OSError):
                    self.worker.recall(key)

    def _carry_out(self, order: _Order) -> bytes:
        for _ in range(TRIES_PER_TASK):
            with self.board.changed:
                shared = dict(self.board.shared)
            if order.job not in shared:
                raise _GivenUp
            if not self.worker.alive:
                self.worker.end()
                # Never a fork: that could copy a lock that one of the caller's threads holds.
                self.worker = WorkerProcess("spawn")
            try:
                for key in shared.keys() - self.worker.held:
                    self.worker.deliver(key, shared[key])
                del shared
                self.worker.start_task(order.job, order.packed_task)
                return self._reply(order.job)
            except (EOFError, OSError):
                code = self.worker.end()
        raise WorkerDied.after(TRIES_PER_TASK, f" (exit code {code})")

    def _reply(self, job: SharedKey) -> bytes:
        deadline = None
        while (packed := self.worker.reply(POLL_SECONDS)) is None:
            if job not in self.board.shared:
                self.worker.recall(job)
                deadline = deadline or time.monotonic() + SECONDS_TO_OBEY_RECALL
                if time.monotonic() > deadline:
                    self.worker.kill()
                    raise _GivenUp
        return packed


class Pool(Cluster):
    """Worker processes on this machine. Any number of threads can give them work at once."""

    def __init__(self, size: int, type: str) -> None:
        super().__init__()
        self.type = type
        self._board = _Board()
        # All are started before any feeder, so that a fork copies no thread of ours mid-step.
        self._feeders = [
            _Feeder(self._board, WorkerProcess(START_METHODS[type])) for _ in range(size)
        ]
        # Runs when the pool is collected or Python exits, but not in a forked copy.
        self._finalize = Finalize(self, self._board.stop, exitpriority=10)
        for feeder in self._feeders:
            feeder.start()

    @property
    def running(self) -> bool:
        return not self._board.stopped

    @property
    def pids(self) -> list[int]:
        """The workers' process ids."""
        return [feeder.worker.pid for feeder in self._feeders]

    def __len__(self) -> int:
        return len(self._feeders)

    def __repr__(self) -> str:
        nodes = "1 node" if len(self) == 1 else f"{len(self)} nodes"
        state = "" if self.running else " (stopped)"
        return f"{self.type} cluster with {nodes} on host 'localhost'{state}"

    def stop(self) -> None:
        self._finalize()
        for feeder in self._feeders:
            feeder.join()

    def forget(self, key: SharedKey) -> None:
        with self._board.changed:
            self._board.shared.pop(key, None)
            self._board.changed.notify_all()

    def _deliver(self, key: SharedKey, packed: bytes) -> None:
        with self._board.changed:
            self.require_running()
            self._board.shared[key] = packed

    def _submit(self, job: SharedKey, task: Any, worker: _Feeder | None = None) -> Future[bytes]:
        task = task.computed_here() if isinstance(task, Awaiting) else task
        order = _Order(job, self._pack_task(task))
        with self._board.changed:
            self.require_running()
            (self._board.orders if worker is None else worker.own_orders).append(order)
            self._board.changed.notify_all()
        return order.future

    def _worker_names(self) -> Sequence[_Feeder]:
        return self._feeders

    def _wait_for(self, future: Future[bytes]) -> bytes:
        wait_interruptibly(future)
        self.require_running()
        return future.result()

    def _cancel(self, futures: Sequence[Future[bytes]]) -> None:
        for future in futures:
            future.cancel()
