"""Dropping rows down trees.

A small tree is applied node by node, to all rows at once. A large one is turned into gates, which
compare integers and never branch, and its rows go down side by side. What a gate cannot decide,
such as a missing value, takes the detour.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rstyle.jit.kernels import read_only
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import thread_count
from rstyle.solvers.trees.compiling import as_int, entry, inlined, inner
from rstyle.solvers.trees.grower.sides import side_of_level
from rstyle.solvers.trees.grower.sorting import ALL_BITS, ordered_bits
from rstyle.solvers.trees.layout import GATE, HIGH, LOW, UNKNOWN, Trees

Array = np.ndarray

LANES = 8
DETOUR_LANES = 1024
# A tree with no more nodes than this is quicker to apply node by node.
FEW_NODES = 48
# Gates save a row, in each tree, about the time that it takes to make this many gates or keys.
GATES_PER_ROW, KEYS_PER_ROW = 20, 8
MAX_BLOCK_ROWS = 10_000
MAX_BLOCK_CELLS = 2**20
MAX_KEYS_PER_TREE, MAX_BLOCK_KEYS = 2**15, 300_000
MASK_BITS = 64


class Sums(NamedTuple):
    """Where the `value` of each node that is reached goes."""

    value: Array
    # The row of `totals` that each tree adds to. If there are none, a value is a row to count in.
    slots: Array
    totals: Array  # Slots × cases.


NO_SUMS = Sums(read_only(np.empty(0)), np.empty(0, np.int64), np.empty((0, 0)))


class Workspace(NamedTuple):
    """The kernels' working memory. Without `tiles`, no gates are used."""

    # Each row holds the keys of LANES cases, variable by variable. A number's key is an integer
    # in the same order as the numbers, and a level's key has that one bit set.
    tiles: Array
    has_keys: Array  # For each variable: whether every case in the block has a key.
    gates: Array
    cuts: Array  # A gate sends a case LOW if the bits of its key in the mask are below the cut.
    masks: Array
    lanes: Array
    # Trees × cases, or empty. Where it is not 0, the case's node is not needed, and may be any.
    skipped: Array


def workspace_for(n_trees: int, largest: int, p: int, n: int) -> Workspace:
    """For trees of up to `largest` nodes, and n cases of p variables."""
    n_tiles = n_gates = 0
    if largest > FEW_NODES and p <= KEYS_PER_ROW * (n_trees + 4):
        n_keys = min(MAX_KEYS_PER_TREE * n_trees, MAX_BLOCK_KEYS)
        n_tiles = min(n, MAX_BLOCK_ROWS, n_keys // p) // LANES
        n_gates = min(largest, GATES_PER_ROW * LANES * n_tiles)
    return Workspace(
        np.empty((n_tiles, p * LANES), np.uint64),
        np.empty(p, bool),
        np.empty(n_gates, GATE),
        np.empty(n_gates, np.uint64),
        np.empty(n_gates, np.uint64),
        np.empty((3, DETOUR_LANES), np.uint32),
        np.empty((1, 0), np.int32),
    )


def _workspace(trees: Trees, values: Array) -> Workspace:
    sizes = np.append(trees.roots[1:], len(trees.steps)) - trees.roots
    return workspace_for(len(sizes), int(sizes.max(initial=0)), *values.shape)


def reach(trees: Trees, values: Array, work: Workspace | None = None) -> Array:
    """The node at which each case stops, as trees × cases. `values` is variables × cases."""
    nodes = np.empty((len(trees.roots), values.shape[1]), np.uint32)
    _reach(trees, read_only(values), work or _workspace(trees, values), nodes, NO_SUMS)
    return nodes


def reach_out_of_bag(trees: Trees, values: Array, counts: Array) -> Array:
    """As `reach`, but right only where a tree's count of the case is 0."""
    no_gates = workspace_for(1, 1, *values.shape)  # They would take every row down.
    return reach(trees, values, no_gates._replace(skipped=counts))


def add_up(trees: Trees, values: Array, value: Array, width: int, slots: Array | None) -> Array:
    """Cases × `width`: sums of the `value` of the nodes reached; without `slots`, its counts."""
    nodes, totals = np.empty((1, values.shape[1]), np.uint32), np.zeros((width, values.shape[1]))
    sums = Sums(read_only(value), NO_SUMS.slots if slots is None else slots, totals)
    _reach(trees, read_only(values), _workspace(trees, values), nodes, sums)
    return totals.T


def map_blocks(function: Callable[[Any, Array], Array], model: Any, x: Array, width: int) -> Array:
    """`function(model, values)` on blocks of x's rows. It may keep `width` numbers for a row."""
    n, threads = max(len(x), 1), thread_count()
    most = min(MAX_BLOCK_ROWS, max(256, MAX_BLOCK_CELLS // width))
    n_blocks = threads * math.ceil(n / (most * threads))
    rows = LANES * math.ceil(n / (n_blocks * LANES))
    blocks = [x[first : first + rows].T for first in range(0, n, rows)]
    return np.concatenate(parallel_map(function, blocks, shared=model, description="predict"))


@inlined
def side_of_value(value: float, cut: float, first: int, last: int, levels: Array) -> int:
    if value != value:
        return UNKNOWN
    if first == last:
        return int(value >= cut)
    return side_of_level(int(value), first, last, levels)


@inlined
def _detour(trees: Trees, node: int, values: Array, row: int) -> int:
    """The jump from a node that splits on a factor, or whose variable is missing."""
    step = trees.steps[node]
    if step.jump == 0 or len(trees.detours) == 0:
        return 0
    value, detour = values[step.variable, row], trees.detours[node]
    side = side_of_value(value, step.cut, detour.first, detour.last, trees.levels)
    if side == UNKNOWN and detour.unseen_goes_high and value == value:
        return step.jump
    turn = 0
    while side == UNKNOWN and turn < detour.n_surrogates:
        other = trees.surrogates[node, turn]
        side = side_of_value(
            values[other.variable, row], other.cut, other.first, other.last, trees.levels
        )
        side = side if side == UNKNOWN else side ^ other.flipped
        turn += 1
    return detour.fallback if side == UNKNOWN else step.jump - 1 + side


@inlined
def _sweep(trees: Trees, root: int, end: int, values: Array, first: int, reached: Array) -> None:
    for row in range(len(reached)):
        reached[row] = root
    for node in range(root, end):
        step = trees.steps[node]
        if step.jump == 0:
            continue
        here, column, cut = np.uint32(node), values[step.variable, first:], step.cut
        fallback, has_detours = here, len(trees.detours) > 0
        if cut != cut or (has_detours and trees.detours[node].n_surrogates):
            for row in range(len(reached)):
                if reached[row] == here:
                    reached[row] += _detour(trees, node, values, first + row)
            continue
        low, high = np.uint32(node + step.jump - 1), np.uint32(node + step.jump)
        if has_detours:
            fallback = np.uint32(node + trees.detours[node].fallback)
        for row in range(len(reached)):
            value, before = column[row], reached[row]
            after = low if value < cut else high if value >= cut else fallback
            reached[row] = after if before == here else before


@inner
def _fill_tiles(values: Array, first: int, n_levels: Array, tiles: Array, has_keys: Array) -> bool:
    """Gives True if the block has only numbers, with none missing."""
    is_plain = True
    for variable in range(len(values)):
        column, is_complete = values[variable, first:], True
        is_factor = n_levels[variable] > 0
        for tile in range(len(tiles)):
            for lane in range(LANES):
                value = column[np.uint64(tile * LANES + lane)]
                is_complete &= value == value
                bit = np.uint64(1) << np.uint64(as_int(value) % MASK_BITS)
                key = bit if is_factor else ordered_bits(value)
                tiles[tile, np.uint64(variable * LANES + lane)] = key
        has_keys[variable] = is_complete and n_levels[variable] <= MASK_BITS
        is_plain &= is_complete and not is_factor
    return is_plain


@inner
def _fill_gates(trees: Trees, root: int, end: int, is_plain: bool, work: Workspace) -> bool:
    """One tree's gates. A split that no gate can make becomes a leaf, and the answer is False."""
    steps, is_whole = trees.steps[root:end], True
    gates, cuts, masks = work.gates, work.cuts, work.masks
    for node in range(len(steps)):
        step, gate = steps[node], gates[node]
        # A leaf's cut is 0, which no key is below.
        cuts[node] = ordered_bits(step.cut) * np.uint64(step.jump != 0)
        gate.place, gate.high = step.variable * LANES, node + step.jump
    for node in range(0 if is_plain else len(steps)):
        step, gate = steps[node], gates[node]
        masks[node], is_usable = ALL_BITS, work.has_keys[step.variable] or step.jump == 0
        if step.cut != step.cut and is_usable:
            detour = trees.detours[root + node]
            unseen = HIGH if detour.unseen_goes_high else detour.fallback - step.jump + HIGH
            is_usable = LOW <= unseen <= HIGH and detour.n_surrogates == 0
            others = np.uint64(0)  # The levels that do not go where an unseen one does.
            for listed in trees.levels[detour.first : detour.last]:
                others |= np.uint64(listed & 3 == 1 - unseen) << np.uint64(listed >> 2)
            cuts[node], masks[node] = 1, ~others if unseen == HIGH else others
        if not is_usable:
            cuts[node], gate.high, is_whole = 0, node, False
    return is_whole


@inlined
def _step(work: Workspace, masked: bool, keys: Array, lane: int, node: np.uint64) -> np.uint64:
    gate = work.gates[node]
    key = keys[np.uint64(gate.place) + np.uint64(lane)] & (work.masks[node] if masked else ALL_BITS)
    return np.uint64(gate.high) - np.uint64(key < work.cuts[node])


@inlined
def _descend(
    work: Workspace, masked: bool, tiles: Array, root: int, end: int, reached: Array
) -> None:
    """Eight rows go down side by side, so the processor never waits for one row's next node."""
    surely_needed = as_int(math.log2(end - root))  # Levels, by the deepest of eight rows.
    for tile in range(len(tiles)):
        keys, levels = tiles[tile], surely_needed
        a = b = c = d = e = f = g = h = np.uint64(0)
        while levels:
            for _ in range(levels):
                a, b = _step(work, masked, keys, 0, a), _step(work, masked, keys, 1, b)
                c, d = _step(work, masked, keys, 2, c), _step(work, masked, keys, 3, d)
                e, f = _step(work, masked, keys, 4, e), _step(work, masked, keys, 5, f)
                g, h = _step(work, masked, keys, 6, g), _step(work, masked, keys, 7, h)
            jumps = 0
            for node in (a, b, c, d, e, f, g, h):
                jumps |= as_int(work.gates[node].high - node)
            levels = 3 if jumps else 0
        for lane, node in enumerate((a, b, c, d, e, f, g, h)):
            reached[np.uint64(tile * LANES + lane)] = root + as_int(node)


@inlined
def _descend_with_detours(
    trees: Trees, values: Array, first: int, last: int, lanes: Array, skipped: Array, reached: Array
) -> None:
    """Rows go on from `reached`, a level at a time. Those that meet a detour take it together."""
    moving, detoured, outcomes, steps = lanes[0], lanes[1], lanes[2], trees.steps
    n_moving = 0
    for row in range(first, last):
        moving[n_moving] = row
        n_moving += skipped[row] == 0 if len(skipped) else True
    while n_moving:
        # No store here has a place that depends on a value, so many values are fetched at once.
        for lane in range(n_moving):
            row = moving[lane]
            node = reached[row]
            step = steps[node]
            value, jump = values[step.variable, row], step.jump
            is_low, is_high = np.uint64(value < step.cut), np.uint64(value >= step.cut)
            reached[row] = node + jump * (is_low | is_high) - is_low
            # 2 if the row goes on, 1 if it needs a detour, and 0 if it was at a leaf.
            outcomes[lane] = np.uint64(jump != 0) << (is_low | is_high)
        kept = n_detoured = np.uint64(0)
        for lane in range(n_moving):
            outcome = outcomes[lane]
            moving[kept] = detoured[n_detoured] = moving[lane]
            kept += np.uint64(outcome >> 1)
            n_detoured += np.uint64(outcome & 1)
        for row in detoured[:n_detoured]:
            jump = _detour(trees, as_int(reached[row]), values, as_int(row))
            reached[row] += jump
            moving[kept] = row
            kept += np.uint64(jump != 0)
        n_moving = as_int(kept)


@inlined
def _route(
    trees: Trees,
    tree: int,
    values: Array,
    first: int,
    last: int,
    tiles: Array,
    is_plain: bool,
    work: Workspace,
    reached: Array,
) -> None:
    """Send the rows from `first` up to `last`, whose keys are in `tiles`, down one tree."""
    root = trees.roots[tree]
    end = trees.roots[tree + 1] if tree + 1 < len(trees.roots) else len(trees.steps)
    if end - root <= FEW_NODES:
        _sweep(trees, root, end, values, first, reached[first:last])
        return
    gated = settled = first
    if end - root <= min(len(work.gates), GATES_PER_ROW * LANES * len(tiles)):
        gated += LANES * len(tiles)
        settled = gated if _fill_gates(trees, root, end, is_plain, work) else first
        if is_plain:  # Two calls, so that the compiler drops the masks from one.
            _descend(work, False, tiles, root, end, reached[first:])
        else:
            _descend(work, True, tiles, root, end, reached[first:])
    for row in range(gated, last):
        reached[row] = root
    skipped = work.skipped[tree % len(work.skipped)]
    for row in range(settled, last, DETOUR_LANES):
        _descend_with_detours(
            trees, values, row, min(row + DETOUR_LANES, last), work.lanes, skipped, reached
        )


@inlined
def _add(sums: Sums, tree: int, reached: Array, first: int) -> None:
    if len(sums.slots):
        totals = sums.totals[sums.slots[tree], first:]
        for row in range(len(reached)):
            totals[row] += sums.value[reached[row]]
    else:
        for row in range(len(reached)):
            sums.totals[np.uint32(sums.value[reached[row]]), np.uint64(first + row)] += 1


@entry
def _reach(trees: Trees, values: Array, work: Workspace, nodes: Array, sums: Sums) -> None:
    """With `sums` to add to, every tree reuses the one row of `nodes`."""
    n_trees, n = len(trees.roots), values.shape[1]
    block = len(work.tiles) * LANES if len(work.tiles) else MAX_BLOCK_ROWS
    for first in range(0, n, block):
        last = min(first + block, n)
        tiles = work.tiles[: (last - first) // LANES]
        is_plain = _fill_tiles(values, first, trees.n_levels, tiles, work.has_keys)
        for tree in range(n_trees):
            reached = nodes[tree % len(nodes)]
            _route(trees, tree, values, first, last, tiles, is_plain, work, reached)
            if len(sums.totals):
                _add(sums, tree, reached[first:last], first)
