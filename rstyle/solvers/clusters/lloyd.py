"""k-means by Lloyd's algorithm: each row goes to its nearest centre, then each centre to its mean.

Hamerly's bounds (2010) pass over the rows whose nearest centre cannot have changed.
"""

import math

import numpy as np

from rstyle.parallel.mapping import check_interrupt
from rstyle.solvers.clusters.geometry import (
    SAFE,
    Centres,
    Rows,
    average,
    entry,
    nearest_two,
    row_of,
)
from rstyle.solvers.clusters.hartigan_wong import CONVERGED, OUT_OF_ITERATIONS


def lloyd(rows: Rows, centres: Centres, iter_max: int) -> tuple[np.ndarray, int, int]:
    """Each row's cluster, the iterations taken, and R's `ifault`."""
    count = len(centres.means)
    labels, leads = np.zeros(rows.height, np.int32), np.zeros(rows.height)
    losses, changed = np.zeros(count), np.ones(count, bool)
    for iteration in range(1, iter_max + 1):
        check_interrupt()
        _reassign(rows, centres, labels, leads, losses, changed)
        if not changed.any():
            return labels, iteration, CONVERGED
        before = centres.means.copy()
        average(rows, centres, labels, changed)
        # An empty cluster's centre is NaN, and attracts nothing from then on.
        moves = np.fmax(np.linalg.norm(centres.means - before, axis=1), 0) * SAFE
        greatest = np.sort(np.append(moves, 0))[-2:]
        losses = moves + np.where(moves == greatest[1], greatest[0], greatest[1])
        changed[:] = False
    return labels, iter_max + 1, OUT_OF_ITERATIONS


@entry
def _reassign(
    rows: Rows,
    centres: Centres,
    labels: np.ndarray,
    leads: np.ndarray,
    losses: np.ndarray,
    changed: np.ndarray,
) -> None:
    """A row is nearer to its centre than to any other by at least its lead, less its `losses`."""
    for row in range(rows.height):
        former = labels[row]
        leads[row] -= losses[former]
        if leads[row] <= 0:
            nearest, _, least, next_least = nearest_two(row_of(rows, centres, row), centres)
            leads[row] = math.sqrt(next_least) / SAFE - math.sqrt(least)
            if nearest != former:
                labels[row] = nearest
                changed[former] = changed[nearest] = True
