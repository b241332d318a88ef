"""One worker process of a local pool: its two ends, joined by pipes that have no address."""

import _thread
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import multiprocess
import numpy as np
from multiprocess.connection import wait
from threadpoolctl import threadpool_limits

from rstyle.parallel import remote, tasks
from rstyle.parallel.remote import SharedKey

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RSTYLE_NUM_THREADS",
)
SECONDS_TO_EXIT = 0.5
KEPT_BYTES = 2**23

# One start at a time: `__main__` is altered, and a fork must not inherit another child's pipe.
_starting = threading.Lock()


class WorkerProcess:
    """The parent's end. Its methods raise OSError or EOFError once the process has died."""

    def __init__(self, start_method: str) -> None:
        context = multiprocess.get_context(start_method)
        self.held: set[SharedKey] = set()
        if multiprocess.current_process().daemon:
            raise RuntimeError("A worker cannot start a cluster of its own. There, use cl=None.")
        with _starting, _main_script_hidden() if start_method == "spawn" else nullcontext():
            self._work, their_work = context.Pipe()
            their_recalls, self._recalls = context.Pipe(duplex=False)
            with their_work, their_recalls:
                self._process = context.Process(
                    target=_serve, args=(their_work, their_recalls), name="rstyle", daemon=True
                )
                self._process.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return not wait([self._process.sentinel], 0)

    def deliver(self, key: SharedKey, packed: bytes) -> None:
        self._send("keep", key, packed)
        self.held.add(key)

    def start_task(self, job: SharedKey, packed_task: bytes) -> None:
        self._send("run", job, packed_task)

    def recall(self, key: SharedKey) -> None:
        """Have the worker forget the value of `key`. It hears this even in the middle of a task."""
        self._recalls.send_bytes(key.name.encode())

    def reply(self, seconds: float) -> bytes | None:
        """The running task's packed outcome, or None if it has not come within `seconds`."""
        if wait([self._work], seconds):
            return self._work.recv_bytes()
        # A child of the dead worker could be holding its pipes open.
        if self._process.exitcode is not None:
            raise EOFError
        return None

    def end(self) -> int | None:
        """Stop the process, by force if it is busy, and give its exit code."""
        with suppress(OSError):
            self._recalls.send_bytes(b"")
        self._process.join(SECONDS_TO_EXIT)
        self.kill()
        self._work.close()
        self._recalls.close()
        return self._process.exitcode

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def _send(self, action: str, key: SharedKey, packed: bytes) -> None:
        self._work.send_bytes(f"{action} {key.name}".encode())
        self._work.send_bytes(packed)


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """A spawned process runs its parent's script again, unless it cannot tell what that is."""
    main = vars(sys.modules["__main__"])
    hidden: dict[str, Any] = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    main.update(dict.fromkeys(hidden))
    try:
        yield
    finally:
        main.update(hidden)


def _serve(work: Any, recalls: Any) -> None:
    """The worker's life: keep the shared values and run the tasks that arrive, in order."""
    gc.freeze()  # After a fork, the parent's garbage must not be finalised here as well.
    # A terminal's Ctrl-C reaches every worker. Only a task that has been recalled may heed it.
    signal.signal(signal.SIGINT, lambda *_: tasks.check_interrupt())
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # For libraries yet to be loaded.
    threadpool_limits(1)
    # Until it has freed a block this large, glibc gives back each task's memory to the system, and
    # the next task's page faults take a third of its time.
    np.empty(KEPT_BYTES, np.uint8)
    running: set[str] = set()
    threading.Thread(target=_heed_parent, args=(recalls, running), daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            action, name = work.recv_bytes().decode().split()
            if action == "keep":
                remote.keep(SharedKey(name), work.recv_bytes())
            else:
                running.add(name)
                outcome = remote.execute(SharedKey(name), work.recv_bytes())
                running.clear()
                _flush_output()
                work.send_bytes(outcome)
                del outcome


def _heed_parent(recalls: Any, running: set[str]) -> None:
    """Act on recalls, and end this process when the parent says so or dies."""
    parent = multiprocess.parent_process()
    _die_when_closed(parent.sentinel)
    with suppress(EOFError, OSError):
        # The parent's other children can hold its pipes open, so watch its id as well.
        while parent.is_alive() and (os.name == "nt" or os.getppid() == parent.pid):
            if recalls.poll(0.2):
                if not (name := recalls.recv_bytes().decode()):
                    break
                remote.forget(SharedKey(name))
                if name in running:
                    _interrupt_task()
    os._exit(0)


def _interrupt_task() -> None:
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:  # A real signal also ends a wait, such as time.sleep.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _die_when_closed(pipe: int) -> None:
    """Have Linux end us with SIGIO, which works even while a task holds the interpreter's lock."""
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETFL, fcntl.fcntl(pipe, fcntl.F_GETFL) | os.O_ASYNC)


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # Absent, broken or closed.
            stream.flush()
