"""Branch and bound over the tree of dropped columns.

A node is an ordered set of columns, the first few of them fixed. Its triangle gives the residual
sum of squares of each leading subset. Each child drops one free column, and fixes those before it,
so every subset is met once. No subset beats its node, and that is the bound.
"""

import math

import numpy as np

from rstyle.jit.kernels import REORDER_SUMS, kernel

# Columns of the stack's table of nodes.
SIZE, FIXED, NEXT_CHILD = range(3)
# Sums of squares this close are tied, and the first one found stays.
TIED = 1 - 1e-13


@kernel(allocates=False, fastmath=REORDER_SUMS)
def _rotate(r: np.ndarray, row: int, end: int) -> None:
    """Zero r[row + 1, row] against the row above it, in the columns before `end`."""
    a, b = r[row, row], r[row + 1, row]
    length = math.sqrt(a * a + b * b)
    if length == 0:
        return
    cos, sin = a / length, b / length
    upper, lower = r[row, row:end], r[row + 1, row:end]
    for at in range(len(upper)):
        upper[at], lower[at] = cos * upper[at] + sin * lower[at], cos * lower[at] - sin * upper[at]


@kernel(allocates=False)
def _drop(
    source: np.ndarray, r: np.ndarray, old: np.ndarray, new: np.ndarray, size: int, column: int
) -> None:
    """Make a child. It may take its parent's place."""
    for at in range(size - 1):
        new[at] = old[at + (at >= column)]
    for row in range(column, size + 1):
        for at in range(max(row - 1, column), size):
            r[row, at] = source[row, at + 1]
    for row in range(column, size):
        _rotate(r, row, size)


@kernel(allocates=False, fastmath=REORDER_SUMS)
def _sort(r: np.ndarray, order: np.ndarray, fixed: int, size: int, spare: np.ndarray) -> None:
    """Put first the free columns that would cost most to drop, so that big branches are cut."""
    costs, inverse_row = spare[0], spare[1]
    for column in range(fixed, size):
        for at in range(column, size + 1):
            inverse_row[at] = 1.0 if at == column else 0.0
        squares = 0.0
        for row in range(column, size):
            entry = inverse_row[row] / r[row, row]
            squares += entry * entry
            for at in range(row + 1, size + 1):
                inverse_row[at] -= entry * r[row, at]
        costs[column] = inverse_row[size] ** 2 / squares
    for column in range(fixed + 1, size):
        at = column
        while at > fixed and costs[at] > costs[at - 1]:
            costs[at - 1], costs[at] = costs[at], costs[at - 1]
            order[at - 1], order[at] = order[at], order[at - 1]
            r[at, at - 1] = 0.0
            for row in range(fixed, at + 1):
                r[row, at - 1], r[row, at] = r[row, at], r[row, at - 1]
            _rotate(r, at - 1, size + 1)
            at -= 1


@kernel(allocates=False)
def _record(
    best: np.ndarray, members: np.ndarray, rss: float, order: np.ndarray, size: int, last: int
) -> None:
    """Rank the subset of the first `size` − 1 columns of `order` and `last`."""
    place = best.shape[1] - 1
    while place > 0 and rss < best[size, place - 1] * TIED:
        best[size, place] = best[size, place - 1]
        for at in range(size):
            members[size, place, at] = members[size, place - 1, at]
        place -= 1
    best[size, place] = rss
    for at in range(size - 1):
        members[size, place, at] = order[at]
    members[size, place, size - 1] = last


@kernel(allocates=False)
def _first_aliased(
    r: np.ndarray, order: np.ndarray, fixed: int, size: int, floors: np.ndarray
) -> int:
    for at in range(fixed, size):
        if abs(r[at, at]) <= floors[order[at]]:
            return at
    return size


@kernel(allocates=False)
def _is_promising(best: np.ndarray, rss: float, smallest: int, largest: int) -> bool:
    for size in range(smallest, min(largest + 1, len(best))):  # noqa: SIM110  # numba has no any().
        if rss < best[size, -1]:
            return True
    return False


@kernel(allocates=False, fastmath=REORDER_SUMS)
def _add_last(
    r: np.ndarray,
    order: np.ndarray,
    fixed: int,
    size: int,
    floors: np.ndarray,
    best: np.ndarray,
    members: np.ndarray,
) -> None:
    """With room for only one more column, try each, and make no children."""
    for column in range(fixed, size):
        squares = product = rss = 0.0
        for row in range(fixed, column + 1):
            squares += r[row, column] ** 2
            product += r[row, column] * r[row, size]
        if squares > floors[order[column]] ** 2:
            for row in range(fixed, size + 1):
                explained = product / squares * r[row, column] if row <= column else 0.0
                rss += (r[row, size] - explained) ** 2
            if rss < best[fixed + 1, -1] * TIED:
                _record(best, members, rss, order, fixed + 1, order[column])


@kernel(allocates=False)
def explore(
    triangles: np.ndarray,
    orders: np.ndarray,
    nodes: np.ndarray,
    depth: int,
    floors: np.ndarray,
    best: np.ndarray,
    members: np.ndarray,
    spare: np.ndarray,
    sorts_from: int,
    allowance: int,
) -> int:
    """Search on from the top of the stack for about `allowance` operations, and give its depth.

    The node at `depth` has not been looked at yet. The search is over when the depth is −1.
    `best` is sizes × ranks, and `members` has those subsets' columns.
    """
    largest = len(best) - 1
    while allowance > 0:
        r, order = triangles[depth], orders[depth]
        size, fixed = nodes[depth, SIZE], nodes[depth, FIXED]
        allowance -= (size - fixed + 8) ** 2
        nodes[depth, NEXT_CHILD] = -1
        is_promising = _is_promising(best, r[size, size] ** 2, fixed + 1, size)
        if is_promising and fixed + 1 == largest:
            _add_last(r, order, fixed, size, floors, best, members)
        elif is_promising:
            usable = _first_aliased(r, order, fixed, size, floors)
            if usable == size and size - fixed >= sorts_from:
                _sort(r, order, fixed, size, spare)
                allowance -= (size - fixed) ** 3 // 4
            rss = 0.0
            for count in range(size, fixed, -1):
                rss += r[count, size] ** 2
                if count <= min(usable, largest) and rss < best[count, -1] * TIED:
                    _record(best, members, rss, order, count, order[count - 1])
            nodes[depth, NEXT_CHILD] = min(size - 2, largest - 1, usable)
        while True:
            size, fixed, child = nodes[depth, SIZE], nodes[depth, FIXED], nodes[depth, NEXT_CHILD]
            rss = triangles[depth, size, size] ** 2
            while child >= fixed and not _is_promising(best, rss, child + 1, size - 1):
                child -= 1
            if child >= fixed:
                break
            depth -= 1
            if depth < 0:
                return depth
        nodes[depth, NEXT_CHILD] = child - 1
        # The last child takes its parent's place, so the stack is no deeper than a subset is long.
        place = depth + (child > fixed)
        _drop(triangles[depth], triangles[place], orders[depth], orders[place], size, child)
        nodes[place, SIZE], nodes[place, FIXED], depth = size - 1, child, place
    return depth
