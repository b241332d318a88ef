"""The best subsets of each size: exhaustively, forward or backward.

Each search takes the triangle of the free columns and the response, and the columns' floors (see
`Triangle`). It gives subsets by size, and within a size from the best down.
"""

import numpy as np

from rstyle.base.memory import require_memory
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.triangular import column_norms, inverse

# The operations between two looks for an interrupt: about a tenth of a second.
ROUND = 10**8


def forward(r: np.ndarray, floors: np.ndarray, largest: int, nbest: int) -> list[np.ndarray]:
    """At each step, the best additions to the last step's best."""
    filled = r.any(axis=1)  # Few are, if there are more columns than rows.
    left, y = r[filled, :-1], r[filled, -1]
    chosen: list[int] = []
    found = []
    while len(chosen) < largest:
        check_interrupt()
        lengths = np.linalg.norm(left, axis=0)
        lengths[chosen] = 0
        if not len(usable := np.flatnonzero(lengths > floors)):
            break
        directions = left[:, usable] / lengths[usable]
        rss = np.square(y[:, None] - directions * (y @ directions)).sum(axis=0)
        ranking = _ranking(rss)
        found += [np.array([*chosen, column]) for column in usable[ranking[:nbest]]]
        chosen.append(usable[ranking[0]])
        direction = directions[:, ranking[0]]
        left -= np.outer(direction, direction @ left)
        y -= direction * (direction @ y)
    return found


def backward(r: np.ndarray, largest: int, nbest: int) -> list[np.ndarray]:
    """At each step, the best deletions from the last step's best. The columns are independent."""
    columns = np.arange(len(r) - 1)
    found = [columns]
    while len(columns) > 1:
        check_interrupt()
        root = inverse(r[:-1, :-1])
        ranking = _ranking(np.abs(root @ r[:-1, -1]) / column_norms(root.T))
        found = [np.delete(columns, at) for at in ranking[:nbest]] + found
        columns = np.delete(columns, ranking[0])
        r = np.asarray(np.linalg.qr(np.delete(r, ranking[0], axis=1), mode="r"))
    return [subset for subset in found if len(subset) <= largest]


def exhaustive(
    r: np.ndarray, floors: np.ndarray, largest: int, nbest: int, budget: float
) -> list[np.ndarray] | None:
    """None if the search needs more than `budget` operations."""
    from rstyle.solvers.subsets import branching

    width = len(r) - 1
    require_memory(
        8 * (largest + 1) * ((width + 1) ** 2 + nbest * (largest + 1)),
        f"A search for the {nbest:,} best subsets of up to {largest:,} of {width:,} columns",
        "Lower nvmax or nbest.",
    )
    orders = np.tile(np.arange(width, dtype=np.int64), (largest + 1, 1))
    if np.any(np.abs(r.diagonal()[:-1]) <= floors):
        # The search cannot sort aliased columns. This order gives it good bounds, with them last.
        first = forward(r, floors, width, 1)[-1]
        orders[0] = [*first, *np.setdiff1d(orders[0], first)]
    triangles = np.zeros((largest + 1, width + 1, width + 1))
    triangles[0] = np.linalg.qr(r[:, [*orders[0], width]], mode="r")
    nodes = np.zeros((largest + 1, 3), dtype=np.int64)
    nodes[0, branching.SIZE] = width
    best = np.full((largest + 1, nbest), np.inf)
    members = np.zeros((largest + 1, nbest, largest), dtype=np.int64)
    # Sorting a node's columns pays only where its branch is large.
    work = floors.copy(), best, members, np.empty((2, width + 1)), max(2 * width // 3, 2), ROUND
    depth = 0
    while (depth := branching.explore(triangles, orders, nodes, depth, *work)) >= 0:
        check_interrupt()
        if (budget := budget - ROUND) <= 0:
            return None
    return [members[size, rank, :size] for size, rank in np.argwhere(np.isfinite(best))]


def _ranking(losses: np.ndarray) -> np.ndarray:
    """From the least up. Of those that differ only by rounding, the earlier comes first."""
    return np.argsort((losses / (losses.max() or 1)).round(13), kind="stable")
