"""k-means by Lloyd's algorithm: each row goes to its nearest centre, then each centre to its mean.

Products in single precision find the nearest centre of nearly every dense row. Only the rows that
their rounding leaves in doubt are measured exactly. Likewise, the clusters' sums follow the rows
that move, and are added up afresh, as R does each time, only when their rounding could matter.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rstyle.jit.distances import TILE, rank_centre
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.clusters.geometry import (
    SAFE,
    Centres,
    Rows,
    average,
    divide,
    entry,
    inlined,
    nearest_two,
    row_of,
    signed,
)
from rstyle.solvers.clusters.hartigan_wong import CONVERGED, OUT_OF_ITERATIONS

SAMPLED_ROWS = 512
IN_DOUBT = np.float32(-1)
SINGLE_ROUNDING, DOUBLE_ROUNDING = float(np.finfo(np.float32).eps), float(np.finfo(float).eps)
# Squares from the reciprocal of this up to this neither vanish nor overflow in single precision.
SINGLE_RANGE = 1e30
SMALLEST_UNIT = 1e-150


class Sketch(NamedTuple):
    """(x − origin) / unit in single precision, for all the starts. Sparse x has no tiles."""

    # Tiles × columns × TILE, and each row's squared length.
    tiles: np.ndarray
    squares: np.ndarray
    origin: np.ndarray
    unit: float
    # No row of x is longer.
    longest: float


class Totals(NamedTuple):
    """By cluster: the sums, and the total of its sizes at each addition, to bound their error."""

    sums: np.ndarray
    wear: np.ndarray


def sketch_of(x: Any) -> Sketch:
    rows, width = x.shape
    if not isinstance(x, np.ndarray):
        longest = math.sqrt(x.power(2).sum(axis=1).max())
        return Sketch(
            np.empty((0, 0, TILE), np.float32), np.empty(0), np.zeros(width), 1.0, longest
        )
    # The origin and the unit only set how many rows are left in doubt, so a sample will do.
    sample = x[:: rows // SAMPLED_ROWS + 1]
    origin = sample.mean(axis=0)
    unit = max(float(np.abs(sample - origin).max() or 1), SMALLEST_UNIT)
    tiles, squares = np.zeros((-(-rows // TILE), width, TILE), np.float32), np.empty(rows)
    _fill(x, origin, 1 / unit, tiles, squares)
    longest = float(np.linalg.norm(origin)) + unit * math.sqrt(squares.max())
    return Sketch(tiles, squares, origin, unit, longest)


def lloyd(
    rows: Rows, sketch: Sketch, centres: Centres, iter_max: int
) -> tuple[np.ndarray, int, int]:
    """Each row's cluster, the iterations taken, and R's `ifault`."""
    labels, best = np.full(rows.height, -1, np.int32), np.full((3, TILE), IN_DOUBT, np.float32)
    sizes = centres.sizes
    totals = Totals(np.zeros(centres.means.shape), np.zeros(len(sizes)))

    def relabel(slack: float) -> bool:
        sketched = _sketched(centres.means, sketch)
        return _relabel(rows, sketch, centres, *sketched, slack, best, labels, totals)

    slack = 0.0
    for iteration in range(1, iter_max + 1):
        check_interrupt()
        before = labels.copy()
        if not relabel(slack):
            labels[:] = before
            totals.sums[:] = average(rows, centres, labels)
            totals.wear[:] = sizes**2
            relabel(0.0)
        if len(sizes) == 1 or np.array_equal(labels, before):
            return labels, iteration, CONVERGED
        totals.sums[sizes == 0] = 0
        divide(centres, totals.sums)
        additions = np.max(totals.wear / np.maximum(sizes, 1) + sizes)
        slack = DOUBLE_ROUNDING * sketch.longest * float(additions)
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
def _fill(
    x: np.ndarray, origin: np.ndarray, factor: float, tiles: np.ndarray, squares: np.ndarray
) -> None:
    for row in range(len(x)):
        total = 0.0
        for column in range(x.shape[1]):
            value = (x[row, column] - origin[column]) * factor
            tiles[row // TILE, column, row % TILE] = value
            total += value * value
        squares[row] = total


@entry
def _relabel(
    rows: Rows,
    sketch: Sketch,
    centres: Centres,
    means: np.ndarray,
    halves: np.ndarray,
    greatest: float,
    slack: float,
    best: np.ndarray,
    labels: np.ndarray,
    totals: Totals,
) -> bool:
    """Each centre is within `slack` of R's. If that leaves a row in doubt, this gives up: False.

    A score is half the squared distance, less a term that is the same for every centre.
    """
    # Two scores' errors together are below `floor`, plus `error` times the squared lengths of the
    # row and of the longest centre.
    error = 2 * (means.shape[1] + 5) * SINGLE_ROUNDING
    floor = 1 / SINGLE_RANGE + 3 * (slack / sketch.unit) ** 2 / SINGLE_ROUNDING
    for first in range(0, rows.height, TILE):
        count = min(TILE, rows.height - first)
        if len(sketch.tiles):
            for place in range(TILE):
                best[0, place] = best[1, place] = np.inf
            tile, squares = sketch.tiles[first // TILE], sketch.squares[first:]
            for cluster in range(len(means)):
                rank_centre(tile, means[cluster], halves[cluster], np.float32(cluster), best)
            for place in range(count):
                size, lead = squares[place] + greatest, best[1, place] - best[0, place]
                is_sure = (size < SINGLE_RANGE) & (lead > error * size + floor)
                best[2, place] = best[2, place] if is_sure else IN_DOUBT
        own = labels[first:]
        for place in range(count):
            nearest = signed(best[2, place])
            if nearest == own[place] and nearest != IN_DOUBT:
                continue
            point = row_of(rows, centres, first + place)
            if nearest == IN_DOUBT:
                nearest, _, least, next_least = nearest_two(point, centres)
                if slack > 0 and math.sqrt(next_least) <= math.sqrt(least) * SAFE + 2 * slack:
                    return False
            if nearest != own[place]:
                if own[place] >= 0:
                    _add(point, -1.0, centres, totals, own[place])
                _add(point, 1.0, centres, totals, nearest)
                own[place] = nearest
    return True


@inlined
def _add(point: np.ndarray, sign: float, centres: Centres, totals: Totals, cluster: int) -> None:
    centres.sizes[cluster] += sign
    totals.wear[cluster] += centres.sizes[cluster] + 1
    sums = totals.sums[cluster]
    for column in range(len(point)):
        sums[column] += sign * point[column]
