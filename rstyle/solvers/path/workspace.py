"""The memory that the kernels work in: allocating it, growing it and forking it."""

import copy
from typing import Any

import numpy as np

from rstyle.solvers.path.compiled import records
from rstyle.solvers.path.compiled.records import Gram, Output, Outside, Panel, Rows, Screen, Working
from rstyle.solvers.path.compiled.screening import COARSE_STEPS
from rstyle.solvers.path.standardise import Standardised

FIRST_CAPACITY = 64
PRESSURE_CELLS = 200_000


class Workspace:
    """What changes along a path. `records` describes each part."""

    def __init__(
        self,
        data: Standardised,
        weights: np.ndarray,
        offset: np.ndarray | None,
        classes: int,
        segments: int,
        tracking: bool,
    ) -> None:
        design, count = data.design, len(data.features)
        n, is_sparse = design.n, len(design.rows) > 0
        self.state = np.zeros(1, records.STATE)
        self.variables = np.zeros((classes, count), records.VARIABLE)
        shifts = np.empty((0, n)) if offset is None else offset.T
        curvature, residual, frozen = np.zeros((3, classes, n))
        self.rows = Rows(
            np.zeros((classes, n)),
            np.array(weights, float),
            np.array(shifts, float, order="C", ndmin=2),
            curvature,
            residual,
            frozen,
            np.zeros((3, n)),
        )
        entries = max(n, len(design.values) // 8) if is_sparse else 0
        self.panel = Panel(
            np.zeros(max(entries, 4 * records.ROW_BLOCK + 16)),
            np.empty(entries, np.uint32),
            np.empty(n + 1 if is_sparse else 0, np.uint32),
        )
        self.screen = Screen(
            np.empty((classes, records.BASIS_SIZE, n)),
            np.empty((classes, records.BASIS_SIZE, count)),
            np.zeros(classes, np.int64),
            np.array([data.features["norm"], data.features["reach"] / COARSE_STEPS]),
            data.coarse,
            np.empty(n if len(data.coarse) else 0, np.float32),
        )
        gradients, gates = np.zeros((2, classes, count))
        listed = (np.zeros(gates.size, np.int64), np.zeros(gates.size))
        self.outside = Outside(gradients, gates, *listed)
        capacity = min(FIRST_CAPACITY, self.variables.size)
        self.working = _working_set(capacity, np.zeros(classes + 1, np.int64))
        self.gram = _gram(capacity)
        rows_of_pressures = min(segments, max(1, PRESSURE_CELLS // count)) if tracking else 0
        self.output = Output(
            np.zeros(segments, records.SEGMENT),
            np.zeros((segments, classes)),
            np.zeros((segments, capacity)),
            np.zeros(capacity, np.int64),
            np.zeros((rows_of_pressures, count - 1)),
        )

    def make_room(self) -> None:
        """Grow whatever is smaller than the kernel has asked for."""
        state, most = self.state[0], self.variables.size
        if state["wanted"] > len(self.working.members):
            old = self.working
            self.working = _working_set(min(state["wanted"] * 3 // 2, most), old.class_starts)
            for target, source in zip(self.working[:3], old, strict=False):
                target[: len(source)] = source
        if state["gram_wanted"] > len(self.gram.free):
            old_gram, size = self.gram, len(self.gram.free)
            self.gram = _gram(min(state["gram_wanted"] * 3 // 2, most, state["gram_limit"]))
            self.gram.hessian[:size, :size] = old_gram.hessian[:, :size]
            self.gram.factor[:size, :size] = old_gram.factor[:, :size]
            self.gram.free[:size] = old_gram.free
        if state["output_wanted"] > len(self.output.variables):
            self._widen_output(min(state["output_wanted"] * 3 // 2, most))

    def _widen_output(self, capacity: int) -> None:
        values = np.zeros((len(self.output.values), capacity))
        values[:, : len(self.output.variables)] = self.output.values
        variables = np.resize(self.output.variables, capacity)
        self.output = self.output._replace(values=values, variables=variables)

    def release_gram(self) -> None:
        if len(self.gram.free) > FIRST_CAPACITY:
            self.gram = _gram(FIRST_CAPACITY)

    def fork(self) -> "Workspace":
        """A copy that can go on by itself. What the kernels only read is shared."""
        shared: list[Any] = [*self.rows[:3], self.screen.extents, self.screen.coarse]
        return copy.deepcopy(self, {id(array): array for array in shared})

    def take_segments(self, other: "Workspace", segments: slice) -> None:
        """Copy in the segments that a fork has fitted."""
        state, theirs = self.state[0], other.output.variables[: other.state[0]["stored"]]
        columns, classes = np.divmod(theirs, len(self.variables))
        places = self.variables["stored"][classes, columns]
        new = np.flatnonzero(places < 0)
        places[new] = state["stored"] + np.arange(len(new))
        state["stored"] += len(new)
        state["passes"] += other.state[0]["passes"]
        if state["stored"] > len(self.output.variables):
            self._widen_output(state["stored"])
        self.output.variables[places] = theirs
        self.output.values[segments, places] = other.output.values[segments, : len(theirs)]
        self.output.segments[segments] = other.output.segments[segments]
        self.output.intercepts[segments] = other.output.intercepts[segments]


def _working_set(capacity: int, class_starts: np.ndarray) -> Working:
    order, columns = np.zeros((2, capacity), np.int64)
    numbers, sums = np.zeros((2, capacity))
    return Working(np.zeros(capacity, records.MEMBER), order, columns, class_starts, numbers, sums)


def _gram(capacity: int) -> Gram:
    # Rows a power of two apart would compete for the same cache lines.
    hessian, factor = np.zeros((2, capacity, (capacity + 7) // 8 * 8 | 8))
    return Gram(hessian, factor, np.zeros(capacity, np.int64), np.zeros((3, capacity)))
