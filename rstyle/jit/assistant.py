"""A second process that turns LLVM code into machine code, while numba goes on with the rest.

A thread could not: llvmlite has one lock for all its calls. Whatever the process fails to do, or
has not begun when it is wanted, is done here.
"""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba.core import registry

from rstyle.jit.interrupts import heed_interrupt

# A job takes about a second.
SECONDS_TO_WAIT = 20.0


class Assistant:
    """Its process starts with the first job, and ends with `close`."""

    def __init__(self) -> None:
        self.jobs: list[tuple[bytes, Future[bytes | None]]] = []
        self.thread = ThreadPoolExecutor(1, "rstyle-compile")
        self.process: Any = None

    def begin(self, bitcode: bytes) -> None:
        if not self.jobs:
            with suppress(OSError):
                self.process = _start()
        job: Future[bytes | None] = Future()
        with suppress(RuntimeError):  # No thread can be started.
            job = self.thread.submit(self._ask, bitcode, _machine())
        self.jobs.append((bitcode, job))

    def finish(self) -> list[bytes]:
        """The object code of each job, in order."""
        objects: list[bytes] = []
        for bitcode, job in reversed(self.jobs):
            arrived = not job.cancel() and wait([job], SECONDS_TO_WAIT).done
            heed_interrupt()
            objects.insert(0, (arrived and job.result()) or _compiled(bitcode))
        return objects

    def close(self) -> None:
        if self.process:
            self.process.kill()
        self.thread.shutdown(cancel_futures=True)
        if self.process:
            self.process.communicate()

    def _ask(self, bitcode: bytes, machine: Any) -> bytes | None:
        if self.process is None:
            return None
        try:
            _send((bitcode, machine), self.process.stdin)
            return pickle.load(self.process.stdout)
        except Exception:  # It has died, or something else has written to its output.
            self.process.kill()
            return None


def load(object_code: bytes) -> None:
    """Make its functions callable, as numba does for a cached kernel."""
    empty = _codegen().create_library("apart")._final_module.as_bitcode()
    _codegen().unserialize_library(("apart", "object", (object_code, empty)))


def _start() -> Any:
    # In a program that embeds Python, the executable may be that program.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return None
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _serve() -> None:
    while True:  # EOFError ends it if the parent dies.
        bitcode, machine = pickle.load(sys.stdin.buffer)
        _send(_compiled(bitcode) if machine == _machine() else None, sys.stdout.buffer)


def _send(message: Any, pipe: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _compiled(bitcode: bytes) -> bytes:
    library = _codegen().create_library("apart")
    library._final_module.link_in(binding.parse_bitcode(bitcode))
    library._optimize_final_module()
    return _codegen()._tm.emit_object(library._final_module)


def _machine() -> Any:
    return binding.llvm_version_info, _codegen().magic_tuple()


def _codegen() -> Any:
    return registry.cpu_target.target_context.codegen()


if __name__ == "__main__":
    _serve()
