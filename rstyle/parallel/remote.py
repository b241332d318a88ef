"""What runs in a worker of any cluster: the shared values that it keeps, and one task at a time."""

import pickle
import threading
import traceback
import uuid
from dataclasses import dataclass, field
from typing import Any

from rstyle.parallel.tasks import Outcome, new_stop_flag, routed_warnings, run_task
from rstyle.parallel.threads import one_blas_thread


class WorkerTraceback(Exception):
    """Shown as the cause of an error that was raised in a worker."""


def pack(value: Any) -> bytes:
    """Pickle `value`, with the code of lambdas and of a script's or notebook's functions."""
    import cloudpickle

    return cloudpickle.dumps(value, pickle.HIGHEST_PROTOCOL)


@dataclass(frozen=True)
class SharedKey:
    """The name of a value that every worker keeps until it is told to forget it."""

    name: str = field(default_factory=lambda: f"rstyle-{uuid.uuid4().hex}")

    def open(self) -> Any:
        """The value, in a worker. It is unpickled once, and every task there sees that object."""
        kept = _kept[self]
        with kept.lock:
            if kept.packed is not None:
                kept.value = pickle.loads(kept.packed)
                kept.packed = None
        return kept.value


class _Kept:
    def __init__(self, packed: bytes) -> None:
        self.packed: bytes | None = packed
        self.value: Any = None
        self.lock = threading.Lock()
        self.stop = new_stop_flag()


_kept: dict[SharedKey, _Kept] = {}


def keep(key: SharedKey, packed: bytes) -> None:
    _kept[key] = _Kept(packed)


def forget(key: SharedKey) -> None:
    """Free the value. If it is a map's job, tell that map's running tasks to stop."""
    if kept := _kept.pop(key, None):
        kept.stop[0] = 1


def execute(job: SharedKey, packed_task: bytes, *pieces: Any) -> bytes:
    """Run one task of the `(function, shared)` in `job`, and give its packed `Outcome`.

    `pieces` are the values of the Dask objects that the task was waiting for.
    """

    def call(*_: None) -> Any:
        function, shared = job.open()
        task = pickle.loads(packed_task)
        return function(shared, (task, pieces) if pieces else task)

    stop = kept.stop if (kept := _kept.get(job)) else new_stop_flag()
    with routed_warnings, one_blas_thread:
        outcome = run_task(call, None, None, stop)
    if outcome.error is not None:
        return pack(_failure(outcome.error, outcome))
    try:
        return pack(outcome)
    except Exception as error:
        unsendable = TypeError(f"The result cannot be sent back from the worker: {error}")
        return pack(_failure(unsendable.with_traceback(error.__traceback__), Outcome()))


def _failure(error: BaseException, outcome: Outcome) -> Outcome:
    """`outcome` with an error that is sure to arrive, and its traceback as text."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(pack(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return Outcome(error=error, warnings=outcome.warnings, trace=trace)


def unpack_outcome(packed: bytes) -> Outcome:
    outcome = pickle.loads(packed)
    if outcome.error is not None:
        outcome.error.__cause__ = WorkerTraceback(f"\n{outcome.trace}")
    return outcome
