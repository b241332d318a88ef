"""What the caller's thread does during a fit: it hears Ctrl-C, and shows how far the path is."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import TypeVar

import numpy as np

from rstyle.parallel.bars import polled_progress
from rstyle.parallel.mapping import parallel_map
from rstyle.solvers.path.standardise import Matrix

Value = TypeVar("Value")

INSTANT_CELLS = 100_000

# The state of each branch of the path that is being fitted, and the segments that it was given.
_branches: ContextVar[list[tuple[np.ndarray, int]]] = ContextVar("branches")


def interruptible(
    x: Matrix, fit: Callable[[], Value], classes: int = 1, bar: str | None = None
) -> Value:
    """Run `fit` off the main thread, unless it takes no time. `bar` names a count of segments."""
    branches: list[tuple[np.ndarray, int]] = []
    context = copy_context()
    context.run(_branches.set, branches)
    with polled_progress(lambda: _segments_fitted(branches.copy()), bar):
        if x.shape[0] * x.shape[1] * classes**2 <= INSTANT_CELLS:
            return context.run(fit)
        return context.run(parallel_map, lambda _, __: fit(), [None], verb=False)[0]


def show_segments_of(*states: np.ndarray) -> None:
    """From now on, the bar counts what the kernels record in these states."""
    _branches.get([])[:] = [(state, int(state["segments"][0])) for state in states]


def _segments_fitted(branches: list[tuple[np.ndarray, int]]) -> tuple[int, int | None]:
    if not branches:
        return 0, None
    total = max(segments for _, segments in branches)
    done = sum(max(state["segment"][0] - state["first_segment"][0], 0) for state, _ in branches)
    return min(int(done), total), total
