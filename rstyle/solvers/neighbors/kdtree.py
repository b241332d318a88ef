"""Building a k-d tree.

scipy's tree returns a fixed number of neighbours, and R's rule needs every tie. This one is
searched in `kernels.search_tree`, which counts the votes as it goes.
"""

from typing import NamedTuple

import numpy as np

from rstyle.jit.kernels import kernel
from rstyle.jit.lanes import LANES
from rstyle.solvers.neighbors.voters import Voters

SAMPLE_FOR_SPLIT = 16
START, END, LEFT, DEPTH = 0, 1, 2, 3


class Tree(NamedTuple):
    columns: np.ndarray  # (p, n + LANES): the points, each node's together, and then padding.
    ballots: np.ndarray  # The voters' ballots, in the same order.
    nodes: np.ndarray  # (nodes, 4) int32. LEFT is 0 in a leaf, and the right child is LEFT + 1.
    boxes: np.ndarray  # (nodes, p, 2): the least and greatest value of each column in each node.
    depth: int


def build_tree(voters: Voters) -> Tree:
    width = voters.x.shape[1]
    ballots = voters.ballots.copy()
    leaf_size = LANES if width <= 4 else 2 * LANES
    columns, nodes = _arrange(voters.x, ballots.view(np.int64).ravel(), leaf_size)
    boxes = np.empty((len(nodes), width, 2))
    _fill_boxes(columns, nodes, boxes)
    return Tree(columns, ballots, nodes, boxes, int(nodes[-1, DEPTH]))


def nearby_order(x: np.ndarray) -> np.ndarray:
    """An order of the rows that keeps near ones together, so that their searches share a cache."""
    order = np.arange(len(x), dtype=np.int64)
    _arrange(x, order, LANES)
    return order


def _arrange(x: np.ndarray, tags: np.ndarray, leaf_size: int) -> tuple[np.ndarray, np.ndarray]:
    """A tree's `columns` and `nodes`. The rows' `tags` are reordered with them, in place."""
    rows, width = x.shape
    columns = np.zeros((width, rows + LANES))
    columns[:, :rows] = x.T
    nodes = np.zeros((4 * rows // leaf_size + 3, 4), np.int32)
    nodes[0, END] = rows
    done, made = 0, 1
    while done < made:
        if made + 2 > len(nodes):
            nodes = np.concatenate([nodes, np.zeros_like(nodes)])
        done, made = _split_nodes(columns, tags, nodes, done, made, leaf_size)
    return columns, nodes[:made]


@kernel()
def _split_nodes(
    columns: np.ndarray,
    tags: np.ndarray,
    nodes: np.ndarray,
    done: int,
    made: int,
    leaf_size: int,
) -> tuple[int, int]:
    """Split the nodes from `done` on, level by level, until all are done or `nodes` is full."""
    misplaced = np.empty((2, len(tags) // 2 + 2), np.uint32)
    while done < made and made + 2 <= len(nodes):
        start, end = nodes[done, START], nodes[done, END]
        if end - start > leaf_size:
            step = 1 + (end - start) // SAMPLE_FOR_SPLIT
            column, cut = _choose_cut(columns, start, end, step)
            if column < 0:
                column, cut = _choose_cut(columns, start, end, min(step, 1))
            if column >= 0:
                middle = _partition(columns, tags, start, end, column, cut, misplaced)
                nodes[done, LEFT] = made
                nodes[made, START], nodes[made, END] = start, middle
                nodes[made + 1, START], nodes[made + 1, END] = middle, end
                nodes[made, DEPTH] = nodes[made + 1, DEPTH] = nodes[done, DEPTH] + 1
                made += 2
        done += 1
    return done, made


@kernel()
def _choose_cut(columns: np.ndarray, start: int, end: int, step: int) -> tuple[int, float]:
    """The widest column of every `step`-th point (-1 if they are equal), cut at their mean."""
    best, widest, cut = -1, 0.0, 0.0
    for column in range(len(columns)):
        low, high, total, count = np.inf, -np.inf, 0.0, 0
        for point in range(start, end, step):
            value = columns[column, np.uint64(point)]
            low, high, total, count = min(low, value), max(high, value), total + value, count + 1
        if high - low > widest:
            best, widest = column, high - low
            cut = total / count if low < total / count <= high else high
    return best, cut


@kernel()
def _partition(
    columns: np.ndarray,
    tags: np.ndarray,
    start: int,
    end: int,
    column: int,
    cut: float,
    misplaced: np.ndarray,
) -> int:
    """Put the points below `cut` first, and give where the others start. No branch is on data."""
    middle = start
    for point in range(start, end):
        middle += columns[column, np.uint64(point)] < cut
    count = 0
    for point in range(start, middle):
        misplaced[0, np.uint64(count)] = point
        count += columns[column, np.uint64(point)] >= cut
    count = 0
    for point in range(middle, end):
        misplaced[1, np.uint64(count)] = point
        count += columns[column, np.uint64(point)] < cut
    for moved in range(len(columns)):
        for pair in range(count):
            a, b = misplaced[0, pair], misplaced[1, pair]
            columns[moved, a], columns[moved, b] = columns[moved, b], columns[moved, a]
    for pair in range(count):
        a, b = misplaced[0, pair], misplaced[1, pair]
        tags[a], tags[b] = tags[b], tags[a]
    return middle


@kernel()
def _fill_boxes(columns: np.ndarray, nodes: np.ndarray, boxes: np.ndarray) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        left = nodes[node, LEFT]
        for column in range(len(columns)):
            low, high = np.inf, -np.inf
            if left:
                low = min(boxes[left, column, 0], boxes[left + 1, column, 0])
                high = max(boxes[left, column, 1], boxes[left + 1, column, 1])
            else:
                for point in range(nodes[node, START], nodes[node, END]):
                    value = columns[column, np.uint64(point)]
                    low, high = min(low, value), max(high, value)
            boxes[node, column, 0], boxes[node, column, 1] = low, high
