"""The one way in which hot loops are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, while NaN and infinity keep their meaning.
REORDER_SUMS = {"reassoc", "contract"}


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` that is cached on disk and releases the GIL; `options` go to numba."""

    def compile_on_first_call(function: Function) -> Function:
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        try:
            return cast(Function, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # A read-only install with no cache folder.
            return cast(Function, numba.njit(**settings)(function))

    return compile_on_first_call


class CompileNotice(event.Listener):
    """Explains the wait, once for each solver. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self.announced: set[str] = set()

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not module.startswith("rstyle.solvers."):
            return
        solver = module.split(".")[2]
        if solver not in self.announced:
            self.announced.add(solver)
            print(
                f"rstyle: compiling the {solver} solver for this machine (first use only)...",
                file=sys.stderr,
                flush=True,
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", CompileNotice())
