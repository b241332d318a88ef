"""k-means by Lloyd's algorithm: each row goes to its nearest centre, then each centre to its mean.

Products in single precision find the nearest centre of nearly every dense row. Only the rows that
their rounding leaves in doubt are measured exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from rstyle.jit.distances import TILE, rank_centre
from rstyle.parallel.mapping import check_interrupt
from rstyle.solvers.clusters.geometry import (
    Centres,
    Rows,
    divide,
    entry,
    nearest_two,
    row_of,
    tally,
)
from rstyle.solvers.clusters.hartigan_wong import CONVERGED, OUT_OF_ITERATIONS

SAMPLED_ROWS = 512
SINGLE_ROUNDING = float(np.finfo(np.float32).eps)
# Squares from the reciprocal of this up to this neither vanish nor overflow in single precision.
SINGLE_RANGE = 1e30


class Sketch(NamedTuple):
    """(x − origin) / unit in single precision, for all the starts. Sparse x has no tiles."""

    # Tiles × columns × TILE, and each row's squared length.
    tiles: np.ndarray
    squares: np.ndarray
    origin: np.ndarray
    unit: float


def sketch_of(x: Any) -> Sketch:
    rows, width = x.shape
    if not isinstance(x, np.ndarray):
        return Sketch(np.empty((0, 0, TILE), np.float32), np.empty(0), np.zeros(width), 1.0)
    # The origin and the unit only set how many rows are left in doubt, so a sample will do.
    sample = x[:: rows // SAMPLED_ROWS + 1]
    origin = sample.mean(axis=0)
    tiles = np.zeros((-(-rows // TILE), width, TILE), np.float32)
    sketch = Sketch(tiles, np.empty(rows), origin, float(np.abs(sample - origin).max() or 1))
    _fill(sketch, x)
    return sketch


def lloyd(
    rows: Rows, sketch: Sketch, centres: Centres, iter_max: int
) -> tuple[np.ndarray, int, int]:
    """Each row's cluster, the iterations taken, and R's `ifault`."""
    labels, best = np.full(rows.height, -1, np.int32), np.empty((3, TILE), np.float32)
    for iteration in range(1, iter_max + 1):
        check_interrupt()
        sums, centres.sizes[:] = np.zeros(centres.means.shape), 0
        moved = _reassign(
            rows, sketch, centres, *_sketched(centres.means, sketch), best, labels, sums
        )
        divide(centres, sums)
        if not moved or len(sums) == 1:
            return labels, iteration, CONVERGED
    return labels, iter_max + 1, OUT_OF_ITERATIONS


def _sketched(means: np.ndarray, sketch: Sketch) -> tuple[np.ndarray, np.ndarray, float]:
    """The centres as in the sketch, half of each one's squared length, and the greatest square."""
    # An empty cluster's centre is NaN, and attracts nothing from then on.
    is_empty = np.isnan(means[:, 0])
    with np.errstate(over="ignore"):  # It only leaves rows in doubt.
        means = np.where(is_empty[:, None], 0, (means - sketch.origin) / sketch.unit)
        squares = np.square(means).sum(axis=1)
        halves = np.where(is_empty, np.inf, squares / 2)
        return means.astype(np.float32), halves.astype(np.float32), float(squares.max())


@entry
def _fill(sketch: Sketch, x: np.ndarray) -> None:
    factor = 1 / sketch.unit
    for row in range(len(x)):
        total = 0.0
        for column in range(x.shape[1]):
            value = (x[row, column] - sketch.origin[column]) * factor
            sketch.tiles[row // TILE, column, row % TILE] = value
            total += value * value
        sketch.squares[row] = total


@entry
def _reassign(
    rows: Rows,
    sketch: Sketch,
    centres: Centres,
    means: np.ndarray,
    halves: np.ndarray,
    greatest: float,
    best: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Label each row and add it to its cluster's sums. Gives the number of rows that moved.

    A score is half the squared distance, less a term that is the same for every centre.
    """
    # Two scores' errors together are below this times the squares of the row and of a centre.
    error = 2 * (means.shape[1] + 4) * SINGLE_ROUNDING
    has_tiles, moved = len(sketch.tiles) > 0, 0
    for first in range(0, rows.height, TILE):
        if has_tiles:
            for place in range(TILE):
                best[0, place] = best[1, place] = np.inf
            for cluster in range(len(means)):
                label = np.float32(cluster)
                rank_centre(
                    sketch.tiles[first // TILE], means[cluster], halves[cluster], label, best
                )
        for place in range(min(TILE, rows.height - first)):
            row, point = np.uint64(first + place), row_of(rows, centres, first + place)
            size = sketch.squares[row] + greatest if has_tiles else np.inf
            if (
                size < SINGLE_RANGE
                and best[1, place] - best[0, place] > error * size + 1 / SINGLE_RANGE
            ):
                nearest = np.int64(best[2, place])
            else:
                nearest = nearest_two(point, centres)[0]
            moved += nearest != labels[row]
            labels[row] = nearest
            tally(point, centres, sums, nearest)
    return moved
