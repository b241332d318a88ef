"""The memory that the kernels work in: allocating it, growing it and forking it."""

import copy
from typing import Any

import numpy as np

from rstyle.solvers.path.compiled import records
from rstyle.solvers.path.compiled.records import Gram, Output, Outside, Panel, Rows, Screen, Working
from rstyle.solvers.path.compiled.screening import COARSE_STEPS
from rstyle.solvers.path.standardise import Standardised

FIRST_CAPACITY = 64
ENTRY_LAMBDA_CELLS = 50_000
ROWS_MOVED_AT_ONCE = 16
FEWEST_TO_SORT = 500
# With fewer entries than this, finding a column in memory costs much beside reading it.
SHORT_COLUMN = 150
# The first working sets after a leap in λ are poor guesses, and not worth solving closely.
LEAP_TOLERANCE = 1e-4


class Workspace:
    """What changes along a path. `records` describes each part."""

    def __init__(
        self,
        data: Standardised,
        weights: np.ndarray,
        offset: np.ndarray | None,
        classes: int,
        segments: int,
        *,
        tracking: bool,
        bounded: bool,
    ) -> None:
        """Only a `bounded` workspace keeps the past residuals that screening projects on."""
        self.design, n, count = data.design, data.design.n, len(data.features)
        self.state = np.zeros(1, records.STATE)
        self.variables = np.zeros((classes, count), records.VARIABLE)
        curvature, residual, frozen = np.zeros((3, classes, n))
        self.rows = Rows(
            np.empty((0, n)),
            _for_kernels(weights),
            np.empty((0, n)) if offset is None else _for_kernels(offset.T.reshape(classes, n)),
            curvature,
            residual,
            frozen,
            np.zeros((3, n if classes > 1 else 0)),
        )
        basis_size = records.BASIS_SIZE if bounded else 0
        self.screen = Screen(
            np.empty((classes, basis_size, n)),
            np.empty((classes, basis_size, count)),
            np.zeros(classes, np.int64),
            np.array([data.features["norm"], data.features["reach"] / COARSE_STEPS]),
            data.coarse,
            np.empty(n if len(data.coarse) else 0, np.float32),
        )
        gradients, gates = np.zeros((2, classes, count))
        listed = (np.zeros(gates.size, np.int64), np.zeros(gates.size), np.zeros(count, np.int64))
        self.outside = Outside(gradients, gates, *listed)
        capacity = min(FIRST_CAPACITY, self.variables.size)
        self.working = _working_set(capacity, np.zeros(classes + 1, np.int64))
        self.gram, self.panel = _no_gram()
        tracked = min(segments, max(1, ENTRY_LAMBDA_CELLS // count)) if tracking else 0
        self.output = Output(
            np.zeros(segments, records.SEGMENT),
            np.zeros((segments, classes)),
            np.zeros((segments, capacity)),
            np.zeros(capacity, np.int64),
            np.zeros((tracked, count - 1)),
        )

    def set_response(self, response: np.ndarray) -> None:
        by_class = _for_kernels(response.T.reshape(self.rows.residual.shape))
        self.rows = Rows(by_class, *self.rows[1:])

    def make_room(self) -> None:
        """Grow whatever is smaller than the kernel has asked for."""
        state = self.state[0]
        if state["wanted"] > len(self.working.members):
            old = self.working
            self.working = _working_set(self._capacity(state["wanted"]), old.class_starts)
            for target, source in zip(self.working[:3], old, strict=False):
                target[: len(source)] = source
        if state["gram_wanted"] > len(self.gram.free):
            self._grow_gram(min(self._capacity(state["gram_wanted"]), state["gram_limit"]))
        if state["output_wanted"] > len(self.output.variables):
            self._widen_output(self._capacity(state["output_wanted"]))

    def _capacity(self, wanted: int) -> int:
        return min(wanted + max(wanted // 6, FIRST_CAPACITY), self.variables.size)

    def _grow_gram(self, capacity: int) -> None:
        matrix, old = self.gram.matrix, self.gram.free
        # Rows a power of two apart would compete for the same cache lines.
        _enlarge(matrix, capacity + 1, (capacity + 7) // 8 * 8 | 8)
        free, fixed = np.zeros(capacity, np.int64), np.zeros(capacity, np.uint32)
        free[: len(old)] = old
        self.gram = Gram(matrix, free, fixed, np.zeros((3, capacity)))
        if not len(self.panel.values):
            n, is_sparse = self.design.n, len(self.design.rows) > 0
            entries = max(n, len(self.design.values) // 16) if is_sparse else 0
            self.panel = Panel(
                np.zeros(max(entries, 4 * records.ROW_BLOCK + 16)),
                np.empty(entries, np.uint32),
                np.empty(n + 1 if is_sparse else 0, np.uint32),
            )

    def _widen_output(self, capacity: int) -> None:
        _enlarge(self.output.values, len(self.output.values), capacity)
        self.output = self.output._replace(variables=np.resize(self.output.variables, capacity))

    def sort_members(self) -> None:
        """Have a descent read a sparse x from end to end, if its columns are many and short."""
        state, working, classes = self.state[0], self.working, len(self.variables)
        scattered = state["size"] >= max(FEWEST_TO_SORT, state["entries"] / SHORT_COLUMN)
        if not (scattered and len(self.design.rows)) or state["grouped"]:
            return
        members = working.members[: state["size"]]
        rest = members[classes:]  # The intercepts stay first.
        places = np.argsort(rest["klass"] * self.variables.shape[1] + rest["column"], kind="stable")
        if np.all(places[1:] > places[:-1]):
            return
        as_bytes = rest.view(np.uint8).reshape(len(rest), -1)
        as_bytes[:] = as_bytes[places]
        order = np.argsort(members["klass"], kind="stable")
        working.order[: len(order)], working.columns[: len(order)] = order, members["column"][order]

    def release_gram(self) -> None:
        self.state["factor_size"] = 0
        self.gram, self.panel = _no_gram()

    def fork(self, leap: int) -> "Workspace":
        """A copy that starts at segment `leap`. What the kernels only read is shared."""
        shared: list[Any] = [self.design, *self.rows[:3], self.screen.extents, self.screen.coarse]
        known = {id(part): part for part in shared}
        known[id(self.output.values)] = np.zeros_like(self.output.values[leap:])
        late = copy.deepcopy(self, known)
        state = late.state[0]
        state["segment"], state["first_segment"], state["begun"], state["passes"] = leap, leap, 0, 0
        state["tolerance"] = max(state["tolerance"], LEAP_TOLERANCE)
        return late

    def take_segments(self, late: "Workspace") -> None:
        """Copy in the segments that a fork has fitted, and the fit that it ended with."""
        state, theirs = self.state[0], late.output.variables[: late.state[0]["stored"]]
        self.rows, self.working = late.rows, late.working
        columns, classes = np.divmod(theirs, len(self.variables))
        places = self.variables["stored"][classes, columns]
        new = np.flatnonzero(places < 0)
        places[new] = state["stored"] + np.arange(len(new))
        stored, passes = state["stored"] + len(new), state["passes"] + late.state[0]["passes"]
        self.state[0] = late.state[0]
        state["stored"], state["passes"] = stored, passes
        if stored > len(self.output.variables):
            self._widen_output(stored)
        segments = slice(state["first_segment"], None)
        self.output.variables[places] = theirs
        self.output.values[segments] = 0.0
        self.output.values[segments, places] = late.output.values[:, : len(theirs)]
        self.output.segments[segments] = late.output.segments[segments]
        self.output.intercepts[segments] = late.output.intercepts[segments]


def _for_kernels(array: np.ndarray) -> np.ndarray:
    """The array itself if it has the one form that they are compiled for. They only read it."""
    return np.require(array, float, ["C", "A", "W"])


def _enlarge(matrix: np.ndarray, rows: int, columns: int) -> None:
    """Pad with zeros in place, so that two copies never exist. No view of it may be alive."""
    old_rows, old_columns = matrix.shape
    matrix.resize((rows, columns), refcheck=False)
    old = matrix.reshape(-1)[: old_rows * old_columns].reshape(old_rows, old_columns)
    for high in range(old_rows, 0, -ROWS_MOVED_AT_ONCE):
        block = slice(max(high - ROWS_MOVED_AT_ONCE, 0), high)
        matrix[block, :old_columns] = old[block]
        matrix[block, old_columns:] = 0.0


def _working_set(capacity: int, class_starts: np.ndarray) -> Working:
    order, columns = np.zeros((2, capacity), np.int64)
    numbers, sums = np.zeros((2, capacity))
    return Working(np.zeros(capacity, records.MEMBER), order, columns, class_starts, numbers, sums)


def _no_gram() -> tuple[Gram, Panel]:
    nothing = np.zeros(0, np.uint32)
    gram = Gram(np.zeros((0, 0)), np.zeros(0, np.int64), nothing, np.zeros((3, 0)))
    return gram, Panel(np.zeros(0), nothing, nothing)
