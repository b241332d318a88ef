"""Dropping rows down trees."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rstyle.parallel.mapping import parallel_map, thread_count
from rstyle.solvers.trees.coding import read_only
from rstyle.solvers.trees.compiling import as_int, inlined, outer
from rstyle.solvers.trees.layout import LISTED_LEVELS, UNKNOWN, Trees

Array = np.ndarray

LANES = 8
CHECKED_LANES = 96
# A tree with no more nodes than this is quicker to apply node by node, to all rows at once.
FEW_NODES = 48
NODES_READ_PER_ROW = 20
MAX_BLOCK_ROWS = 3400
MAX_BLOCK_CELLS = 2**20
# Below this many rows × trees, starting threads takes longer than the work.
THREADED_CELLS = 2**17


class Router:
    """Drops the same cases (`values` is variables × cases) down trees, into one reused array."""

    def __init__(self, values: Array, n_trees: int) -> None:
        self.values = read_only(values)
        self.nodes = np.empty((n_trees, values.shape[1]), np.uint32)
        self.lanes = np.empty((2, CHECKED_LANES), np.uint32)

    def reach(self, trees: Trees) -> Array:
        is_plain = len(trees.steps) > FEW_NODES * len(trees.roots) and not len(trees.levels)
        is_plain = is_plain and not np.isnan(self.values.min(initial=0))
        _reach(trees, self.values, is_plain, self.lanes, self.nodes)
        return self.nodes


def reach(trees: Trees, values: Array) -> Array:
    """The node at which each case stops, as trees × cases. `values` is variables × cases."""
    n_trees, n = len(trees.roots), values.shape[1]
    if n <= MAX_BLOCK_ROWS or len(trees.steps) <= FEW_NODES * n_trees:
        return Router(values, n_trees).reach(trees)
    blocks = np.array_split(
        values, -(-n // MAX_BLOCK_ROWS), axis=1
    )  # Each copy stays in the cache.
    return np.hstack([Router(block, n_trees).reach(trees) for block in blocks])


def map_blocks(
    function: Callable[[Any, Array], Array], model: Any, x: Array, n_trees: int
) -> Array:
    """`function(model, values)` on blocks of x's rows that fit the cache, stacked row by row."""
    n = len(x)
    most = min(MAX_BLOCK_ROWS, max(256, MAX_BLOCK_CELLS // max(n_trees, 1)))
    threads = thread_count() if n * n_trees >= THREADED_CELLS else 1
    n_blocks = min(max(-(-n // (most * threads)), 1) * threads, max(n, 1))
    blocks = [x[n * block // n_blocks : n * (block + 1) // n_blocks].T for block in range(n_blocks)]
    if threads == 1:
        return np.concatenate([function(model, block) for block in blocks])
    return np.concatenate(parallel_map(function, blocks, shared=model, description="predict"))


@inlined
def _side(value: float, cut: float, first: int, last: int, levels: Array) -> int:
    if value != value:
        return UNKNOWN
    if first == last:
        return int(value >= cut)
    level, place, length = int(value), as_int(first), as_int(last - first)
    if level < min(length, LISTED_LEVELS) and levels[place + level] >> 2 == level:
        return levels[place + level] & 3
    while length > 1:
        half = length >> 1
        place += half if levels[place + half] >> 2 <= level else 0
        length -= half
    return levels[place] & 3 if levels[place] >> 2 == level else UNKNOWN


@inlined
def _detour(trees: Trees, node: int, values: Array, row: int) -> int:
    """The jump from a node that splits on a factor, or whose variable is missing."""
    step, detour = trees.steps[node], trees.detours[node]
    if step.jump == 0:
        return 0
    value = values[step.variable, row]
    side = _side(value, step.cut, detour.first, detour.last, trees.levels)
    if side == UNKNOWN and detour.unseen_goes_high and value == value:
        return step.jump
    turn = 0
    while side == UNKNOWN and turn < detour.n_surrogates:
        other = trees.surrogates[node, turn]
        side = _side(values[other.variable, row], other.cut, other.first, other.last, trees.levels)
        side = side if side == UNKNOWN else side ^ other.flipped
        turn += 1
    return detour.fallback if side == UNKNOWN else step.jump - 1 + side


@inlined
def _sweep(trees: Trees, root: int, end: int, values: Array, reached: Array) -> None:
    for row in range(len(reached)):
        reached[row] = root
    for node in range(root, end):
        step, detour = trees.steps[node], trees.detours[node]
        if step.jump == 0:
            continue
        here, column, cut = np.uint32(node), values[step.variable], step.cut
        if cut != cut or detour.n_surrogates:
            for row in range(len(reached)):
                if reached[row] == here:
                    reached[row] += _detour(trees, node, values, row)
            continue
        low, high = np.uint32(node + step.jump - 1), np.uint32(node + step.jump)
        fallback = np.uint32(node + detour.fallback)
        for row in range(len(reached)):
            value, before = column[row], reached[row]
            after = low if value < cut else high if value >= cut else fallback
            reached[row] = after if before == here else before


@inlined
def _step(steps: Array, values: Array, row: int, node: np.uint64) -> np.uint64:
    step = steps[node]
    return node + np.uint64(step.jump) - np.uint64(values[step.variable, row] < step.cut)


@inlined
def _descend(steps: Array, root: int, values: Array, first: int, reached: Array) -> None:
    """Eight rows go down side by side, so the processor never waits for one row's next node."""
    a = b = c = d = e = f = g = h = before = np.uint64(root)
    row = as_int(np.uint32(first))
    while before != a + b + c + d + e + f + g + h or a == root:  # Until no row moves.
        for _ in range(3):
            before = a + b + c + d + e + f + g + h
            a, b = _step(steps, values, row, a), _step(steps, values, row + 1, b)
            c, d = _step(steps, values, row + 2, c), _step(steps, values, row + 3, d)
            e, f = _step(steps, values, row + 4, e), _step(steps, values, row + 5, f)
            g, h = _step(steps, values, row + 6, g), _step(steps, values, row + 7, h)
    for lane, node in enumerate((a, b, c, d, e, f, g, h)):
        reached[row + lane] = node


@inlined
def _descend_with_detours(
    trees: Trees, root: int, values: Array, first: int, lanes: Array, reached: Array
) -> None:
    """Rows go down a level at a time. Those that meet a detour wait, and take it together."""
    moving, detoured, steps = lanes[0], lanes[1], trees.steps
    n_moving = min(len(moving), len(reached) - first)
    for lane in range(n_moving):
        moving[lane], reached[first + lane] = first + lane, root
    while n_moving:
        kept = n_detoured = np.uint64(0)
        for lane in range(n_moving):
            row = moving[lane]
            node = reached[row]
            step = steps[node]
            value, jump = values[step.variable, row], step.jump
            is_low, is_high = np.uint64(value < step.cut), np.uint64(value >= step.cut)
            reached[row] = node + jump * (is_low | is_high) - is_low
            moving[kept] = detoured[n_detoured] = row
            kept += np.uint64(jump != 0) & (is_low | is_high)
            n_detoured += np.uint64(1) - (is_low | is_high)
        for row in detoured[:n_detoured]:
            jump = _detour(trees, as_int(reached[row]), values, as_int(row))
            reached[row] += jump
            moving[kept] = row
            kept += np.uint64(jump != 0)
        n_moving = as_int(kept)


@outer
def _reach(trees: Trees, values: Array, is_plain: bool, lanes: Array, nodes: Array) -> None:
    """`is_plain` promises that there are no factors and no missing values."""
    n_trees, n = nodes.shape
    for tree in range(n_trees):
        root, reached = trees.roots[tree], nodes[tree]
        end = trees.roots[tree + 1] if tree + 1 < n_trees else len(trees.steps)
        if end - root <= FEW_NODES:
            _sweep(trees, root, end, values, reached)
            continue
        # Reading a tree in order brings it into the cache far sooner than the rows' jumps would.
        if end - root < NODES_READ_PER_ROW * n:
            touched = np.uint32(0)
            for node in range(root, end, 4):
                touched |= trees.steps[np.uint32(node)].jump
            lanes[0, 0] = touched  # Or the compiler would drop the reads.
        n_together = n // LANES * LANES if is_plain else 0
        for first in range(0, n_together, LANES):
            _descend(trees.steps, root, values, first, reached)
        for first in range(n_together, n, CHECKED_LANES):
            _descend_with_detours(trees, root, values, first, lanes, reached)


@outer
def add_values(nodes: Array, value: Array, totals: Array) -> None:
    """Add to each case's total the value of the node that it reached in each tree."""
    for tree in range(len(nodes)):
        for row in range(len(totals)):
            totals[row] += value[nodes[tree, row]]


@inlined
def _follow(trees: Trees, node: int, value: float) -> int:
    """The next node, in a tree that places every row."""
    step = trees.steps[node]
    if step.cut == step.cut:
        return node + step.jump - (value < step.cut)
    detour = trees.detours[node]
    side = _side(value, step.cut, detour.first, detour.last, trees.levels)
    return node + (detour.fallback if side == UNKNOWN else step.jump - 1 + side)


@outer
def permutation_losses(
    trees: Trees,
    root: int,
    values: Array,
    rows: Array,
    leaves: Array,
    offsets: Array,
    y: Array,
    value: Array,
    last_seen: Array,
    by_class: Array,
    by_case: Array,
) -> None:
    """Add up how much worse one tree predicts `rows` when each variable is shuffled among them.

    `rows` come in random order, and each borrows a variable from the row that is that variable's
    offset further on. Only the variables on a row's own path can change its leaf. `by_class` is
    variables × classes, with one column for squared error; `by_case` may be empty.
    """
    steps, is_regression = trees.steps, by_class.shape[1] == 1
    for variable in range(len(last_seen)):
        last_seen[variable] = -1
    for place in range(len(rows)):
        row, node = rows[place], root
        error = value[leaves[row]] - y[row]
        loss = error * error if is_regression else 1.0 * (error != 0)
        while steps[node].jump:
            variable = steps[node].variable
            donor = place + offsets[variable]
            borrowed = values[variable, rows[donor - len(rows) if donor >= len(rows) else donor]]
            other, node = (
                _follow(trees, node, borrowed),
                _follow(trees, node, values[variable, row]),
            )
            if other == node or last_seen[variable] == place:
                continue
            last_seen[variable] = place
            while steps[other].jump:
                tested = steps[other].variable
                own = values[tested, row]
                other = _follow(trees, other, borrowed if tested == variable else own)
            error = value[other] - y[row]
            change = (error * error if is_regression else 1.0 * (error != 0)) - loss
            by_class[variable, 0 if is_regression else int(y[row])] += change
            if len(by_case):
                by_case[variable, row] += change
