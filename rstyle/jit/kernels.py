"""The one way in which hot loops are compiled."""

import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.runtime import rtsys

from rstyle.jit.assistant import load
from rstyle.jit.interrupts import interrupts_put_off
from rstyle.jit.pipeline import KernelCompiler
from rstyle.jit.turns import turn

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, while NaN and infinity keep their meaning.
REORDER_SUMS = {"reassoc", "contract"}
# What reading a cache file raises if it was cut short, as by a full disk.
DAMAGED = (EOFError, pickle.UnpicklingError)
# What a user would call each part of solvers/.
SOLVER_NAMES = {
    "clusters": "clustering solver",
    "components": "solver for principal components",
    "equal_rows": "search for repeated rows",
    "glm": "regression solver",
    "neighbors": "search for nearest neighbours",
    "pair_distances": "distances between rows",
    "path": "lasso solver",
    "subsets": "search for best subsets",
    "topics": "topic model solver",
    "trees": "tree solver",
}

_until_saved: ContextVar[ExitStack] = ContextVar("until_saved")


class _WithObjectsApart(caching.CompileResultCacheImpl):
    """A kernel is saved with the object files that an assistant has made for it."""

    def reduce(self, compiled: Any) -> Any:
        objects, usual = _objects_apart(compiled.library), super().reduce(compiled)
        return [objects, usual] if objects else usual

    def rebuild(self, context: Any, saved: Any) -> Any:
        objects, usual = saved if isinstance(saved, list) else ([], saved)
        for object_code in objects:
            load(object_code)
        compiled = super().rebuild(context, usual)
        compiled.library.objects_apart = objects
        return compiled


def _objects_apart(library: Any) -> list[bytes]:
    callees = [
        code for callee in set(library._linking_libraries) for code in _objects_apart(callee)
    ]
    return callees + getattr(library, "objects_apart", [])


class _MachineCodeCache(caching.FunctionCache):
    """numba's own cache sets up the whole compiler before it loads, which takes 0.2 s.

    It also fails for ever on a damaged file, and fails the call if it cannot write. And it lets
    every worker of a pool compile the same kernel at once.
    """

    _impl_class = _WithObjectsApart

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self.lock_file = Path(self.cache_path, f"{function.__module__}.{function.__name__}.lock")

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        if (compiled := self._read(signature, context)) is not None:
            return compiled
        _until_saved.get().enter_context(turn(self.lock_file))
        return self._read(signature, context)

    def _read(self, signature: Any, context: Any) -> Any:
        try:
            return self._load_overload(signature, context)
        except DAMAGED:
            with suppress(OSError):
                self.flush()
        except OSError:
            pass
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, *DAMAGED):
            self._save_overload(signature, compiled)


def _load_or_compile(numbas_own: Callable[[Any], Any], signature: Any) -> Any:
    """Give up any turn that the cache has taken, however the compiling ends."""
    with interrupts_put_off(), ExitStack() as held:
        held.callback(_until_saved.reset, _until_saved.set(held))
        return numbas_own(signature)


def _refuse(*_: Any) -> None:
    """As plain Python, a kernel's integers would not wrap, and its intrinsics would not run."""
    raise RuntimeError("This call needs compiled code, but NUMBA_DISABLE_JIT is set. Unset it.")


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.py")))))


def kernel(
    allocates: bool = True, watched: Path | None = None, **options: Any
) -> Callable[[Function], Function]:
    """`numba.njit` that is cached on disk and releases the GIL; `options` go to numba.

    Unless it `allocates`, numba's reference counts are left out: they slow short calls. numba sees
    edits to one file, so the cache is named after the code in jit/, and in the `watched` folder.
    """

    def compile_on_first_call(function: Function) -> Function:
        if numba.config.DISABLE_JIT:
            return cast(Function, _refuse)
        checksum = _checksum(Path(__file__).parent) ^ (_checksum(watched) if watched else 0)
        function.__qualname__ += f"_{checksum:08x}"
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        compiled = numba.njit(**{"_nrt": allocates, "pipeline_class": KernelCompiler, **settings})(
            function
        )
        with suppress(RuntimeError):  # A read-only install with no cache folder.
            compiled._cache = _MachineCodeCache(function)
            compiled.compile = partial(_load_or_compile, compiled.compile)
        return cast(Function, compiled)

    return compile_on_first_call


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous, read-only view. numba would compile again for each other kind of array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class CompileNotice(event.Listener):
    """Explains the wait, once for each solver. Only numba's events tell compiling from loading."""

    def __init__(self) -> None:
        self.announced: set[str] = set()

    def on_start(self, compilation: Any) -> None:
        module = _module_of(compilation)
        if not module.startswith("rstyle.solvers.") or sys.stderr is None:
            return
        solver = module.split(".")[2]
        if solver not in self.announced:
            self.announced.add(solver)
            from tqdm import tqdm  # Its `write` keeps clear of a bar.

            name = SOLVER_NAMES.get(solver, "solver")
            tqdm.write(f"rstyle: compiling the {name} (first use only)...", sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


def _module_of(compilation: Any) -> str:
    return compilation.data["dispatcher"].py_func.__module__ or ""


event.register("numba:compile", CompileNotice())
