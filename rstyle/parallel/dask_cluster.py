"""A Dask client as a cluster. Dask does the scheduling, and redoes a lost worker's tasks."""

import asyncio
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import Any

from distributed import (
    Client,
    KilledWorker,
    Reschedule,
    SchedulerPlugin,
    Status,
    WorkerPlugin,
    get_worker,
)

from rstyle.base.errors import counted
from rstyle.parallel import remote
from rstyle.parallel.backend import Awaiting, Cluster, WorkerDied
from rstyle.parallel.remote import SharedKey

SECONDS_TO_FIND_A_WORKER = 60.0
POLL_SECONDS = 1.0


class _Keep(WorkerPlugin):
    """Unlike scattered data, a plugin reaches workers that join later, and outlives any worker."""

    def __init__(self, key: SharedKey, packed: bytes) -> None:
        self.key, self.packed = key, packed

    def setup(self, worker: Any) -> None:
        remote.keep(self.key, self.packed)
        self.packed = b""

    def teardown(self, worker: Any) -> None:
        remote.forget(self.key)


class _ForgetWithClient(SchedulerPlugin):
    """Frees the shared values of a client that has gone, even one that was killed."""

    name = "rstyle-forget-with-client"
    idempotent = True

    def __init__(self) -> None:
        self.removals: set[asyncio.Future[Any]] = set()

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith("rstyle-") and name.endswith(client):
                removal = asyncio.ensure_future(scheduler.unregister_worker_plugin(None, name))
                self.removals.add(removal)
                removal.add_done_callback(self.removals.discard)


def _execute(job: SharedKey, packed_task: bytes, *pieces: Any) -> bytes:
    outcome = remote.execute(job, packed_task, *pieces)
    # A worker that is closing tears its plugins down, which cuts its tasks short.
    if get_worker().status in (Status.closing, Status.closed):
        raise Reschedule
    return outcome


def _obstacle(key: Any, dask_scheduler: Any) -> str:
    """What keeps the task from running and may never pass, or "" if there is no such thing."""
    workers = dask_scheduler.workers.values()
    if any(worker.executing for worker in workers):
        return ""
    if any(worker.status == Status.paused for worker in workers):
        return (
            "Dask has paused workers that are short of memory. Raise their --memory-limit, or "
            "start fewer on each machine."
        )
    if not dask_scheduler.running:
        return "Dask's workers are all starting or closing. See their logs."
    needed = {dask_scheduler.tasks[key]} if key in dask_scheduler.tasks else set()
    while needed:
        if any(task.state == "no-worker" for task in needed):
            return (
                "a block of the data is tied to workers or resources that the cluster does not "
                "have. Persist it again, with allow_other_workers=True."
            )
        needed = {earlier for task in needed for earlier in task.waiting_on or ()}
    return ""


class DaskCluster(Cluster):
    """The workers of a Dask scheduler."""

    _why_not_running = "has been stopped, or has lost its scheduler"

    def __init__(self, client: Client) -> None:
        super().__init__()
        if client.asynchronous:
            raise ValueError("cl is an asynchronous Dask client. Make it with asynchronous=False.")
        self.client = client
        self.require_running()
        client.register_plugin(_ForgetWithClient())

    @classmethod
    def of(cls, client: Client) -> "DaskCluster":
        """The one cluster for `client`, so that what is exported to it stays exported."""
        if not hasattr(client, "rstyle_cluster"):
            client.rstyle_cluster = cls(client)
        return client.rstyle_cluster

    @property
    def running(self) -> bool:
        return self.client.status == "running"

    def __len__(self) -> int:
        return sum(self.client.nthreads().values()) if self.running else 0

    def __repr__(self) -> str:
        if not self.running:
            return "Dask cluster (stopped)"
        threads = self.client.nthreads()
        return (
            f"Dask cluster with {counted(len(threads), 'worker')} "
            f"({counted(sum(threads.values()), 'thread')} in all) "
            f"at {self.client.scheduler.address}"
        )

    def stop(self) -> None:
        self.client.close()

    def forget(self, key: SharedKey) -> None:
        if self.running:
            # The scheduler forgets first, so a worker that dies meanwhile does no harm.
            with suppress(OSError, KeyError, ValueError):
                self.client.unregister_worker_plugin(self._plugin_name(key))

    def _plugin_name(self, key: SharedKey) -> str:
        return f"{key.name}-{self.client.id}"

    def _deliver(self, key: SharedKey, packed: bytes) -> None:
        self._require_a_worker()
        plugin, name = _Keep(key, packed), self._plugin_name(key)
        try:
            self.client.register_plugin(plugin, name)
        except OSError:  # A worker died as the value went out.
            self.client.register_plugin(plugin, name)

    def _submit(self, job: SharedKey, task: Any, worker: str | None = None) -> Any:
        self.require_running()
        task, pieces = (task.task, task.pieces) if isinstance(task, Awaiting) else (task, [])
        return self.client.submit(
            _execute,
            job,
            self._pack_task(task),
            *(self.client.compute(list(pieces)) if pieces else ()),
            key=(job.name, uuid.uuid4().hex),
            workers=worker and [worker],
        ), worker

    def _worker_names(self) -> Sequence[str]:
        return sorted(self.client.nthreads())

    def _wait_for(self, future: Any) -> bytes:
        future, worker = future
        self.require_running()
        # A `timeout` on Dask's own future would begin a slow transfer again, for ever.
        arrival = asyncio.run_coroutine_threadsafe(
            self._fetch(future), self.client.loop.asyncio_loop
        )
        moving_at = time.monotonic()
        try:
            while not wait([arrival], POLL_SECONDS).done:
                self._require_a_worker()
                if worker and worker not in self._worker_names():
                    raise WorkerDied(f"The worker at {worker} has died. Call again.")
                if not (obstacle := self.client.run_on_scheduler(_obstacle, future.key)):
                    moving_at = time.monotonic()
                elif time.monotonic() - moving_at > SECONDS_TO_FIND_A_WORKER:
                    raise RuntimeError(
                        f"Nothing has run for {SECONDS_TO_FIND_A_WORKER:g} seconds, because "
                        f"{obstacle}"
                    )
            return arrival.result()
        except KilledWorker as error:
            raise WorkerDied.after(error.allowed_failures + 1) from error
        except CancelledError as error:
            self.require_running()
            raise RuntimeError(f"Dask gave up the work: {error}") from error

    async def _fetch(self, future: Any) -> bytes:
        return await self.client.gather(future, asynchronous=True)

    def _cancel(self, futures: Sequence[Any]) -> None:
        if futures and self.running:
            self.client.cancel([future for future, _ in futures])

    def _require_a_worker(self) -> None:
        """Dask itself would wait for ever."""
        self.require_running()
        try:
            if not self.client.nthreads():
                self.client.wait_for_workers(1, timeout=SECONDS_TO_FIND_A_WORKER)
        except TimeoutError:
            address = self.client.scheduler.address
            raise RuntimeError(
                f"The Dask scheduler at {address} has had no workers for "
                f"{SECONDS_TO_FIND_A_WORKER:g} seconds. Start some with `dask worker {address}`."
            ) from None
