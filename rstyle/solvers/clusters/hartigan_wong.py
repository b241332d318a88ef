"""k-means by Hartigan and Wong's algorithm (Applied Statistics 28, 1979, algorithm AS 136).

A row moves when that lowers the sum of squares: when its squared distance to another centre, times
n / (n + 1) for that cluster, is below the one to its own, times n / (n − 1). Both centres then move
at once. An optimal-transfer pass tries every cluster for each row, and quick-transfer passes try
only the runner-up. In those, bounds rule out most rows unmeasured, and change no decision.
"""

import math
from typing import NamedTuple

import numpy as np

from rstyle.jit.distances import BLOCK, products_below
from rstyle.jit.lanes import trailing_zeros
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.clusters.geometry import (
    SAFE,
    Centres,
    Rows,
    assign,
    average,
    entry,
    inlined,
    measure,
    publish,
    row_of,
    signed,
    squared_distance,
    unsigned,
)

# The values of R's `ifault`.
CONVERGED, EMPTY_CLUSTER, OUT_OF_ITERATIONS, OUT_OF_TRANSFERS = 0, 1, 2, 4
# R gives up a quick-transfer stage after this many steps for each row.
MOST_QUICK_PASSES = 50


class Search(NamedTuple):
    """Steps count rows visited, from 1 at the start of each stage."""

    # By row: its cluster, and the best other one when it was last compared with all.
    own: np.ndarray
    other: np.ndarray
    # By row: it is within `upper + reach[own]` of the one, and beyond `lower - reach[other]` of the
    # other.
    upper: np.ndarray
    lower: np.ndarray
    # By cluster: n / (n − 1), and the roots of that and of n / (n + 1).
    leaving: np.ndarray
    leaving_root: np.ndarray
    joining_root: np.ndarray
    # By cluster: the step until which it counts as lately changed, in each kind of stage.
    live_until: np.ndarray
    fresh_until: np.ndarray
    # By cluster: its centre as this pass began, the sum of its net moves in earlier passes, and
    # that plus its distance from the anchor. Net moves are far shorter than the path taken.
    anchors: np.ndarray
    travelled: np.ndarray
    reach: np.ndarray


def hartigan_wong(rows: Rows, centres: Centres, iter_max: int) -> tuple[np.ndarray, int, int]:
    """Each row's cluster, the iterations taken, and R's `ifault`."""
    count, height = len(centres.means), rows.height
    own, other = np.empty((2, height), np.int32)
    assign(rows, centres, own, other)
    average(rows, centres, own)
    if not centres.sizes.all():
        return own, 0, EMPTY_CLUSTER
    if count == 1:
        return own, 1, CONVERGED
    search = Search(
        own=own,
        other=other,
        upper=np.empty(height),
        lower=np.empty(height),
        leaving=np.empty(count),
        leaving_root=np.empty(count),
        joining_root=np.empty(count),
        live_until=np.full(count, height + 1),
        fresh_until=np.zeros(count, np.int64),
        anchors=centres.means.copy(),
        travelled=np.zeros(count),
        reach=np.zeros(count),
    )
    idle = 0
    for iteration in range(1, iter_max + 1):
        check_interrupt()
        idle = _optimal_transfers(rows, centres, search, idle)
        if idle == height:
            return own, iteration, CONVERGED
        transfers = _quick_transfers(rows, centres, search)
        if transfers < 0:
            return own, iteration, OUT_OF_TRANSFERS
        if count == 2:  # The runner-up is the only other cluster.
            return own, iteration, CONVERGED
        idle = 0 if transfers else idle
    return own, iter_max + 1, OUT_OF_ITERATIONS


@entry
def _optimal_transfers(rows: Rows, centres: Centres, search: Search, idle: int) -> int:
    """One pass. `idle` counts the steps since a transfer, and a whole round of them ends it."""
    distances, joining, live_until = centres.distances, centres.weights, search.live_until
    for cluster in range(len(live_until)):
        _weigh(centres, search, cluster)
        publish(centres, cluster)
        search.fresh_until[cluster] = 0
    _anchor(centres, search)
    for row in range(rows.height):
        idle += 1
        step, own, former = row + 1, search.own[row], search.other[row]
        if centres.sizes[own] == 1:
            search.upper[row], search.lower[row] = np.inf, 0.0
        else:
            point = row_of(rows, centres, row)
            measure(point, centres)
            other, cost = signed(former), distances[former] * joining[former]
            for block in range(len(centres.blocks)):
                near = products_below(distances, joining, block, cost * SAFE)
                near &= ~(_bit(own, block) | _bit(former, block))
                while near:
                    cluster = block * BLOCK + trailing_zeros(near)
                    near &= near - 1
                    is_live = step < live_until[own] or step < live_until[cluster]
                    if is_live and distances[cluster] < cost / joining[cluster]:
                        other, cost = cluster, distances[cluster] * joining[cluster]
            search.other[row] = other
            _bound(search, row, distances[own], distances[other])
            if cost < distances[own] * search.leaving[own]:
                idle = 0
                live_until[own] = live_until[other] = rows.height + step
                search.fresh_until[own] = search.fresh_until[other] = step
                _transfer(point, centres, search, row)
                publish(centres, own)
                publish(centres, other)
        if idle == rows.height:
            break
    for cluster in range(len(live_until)):
        live_until[cluster] -= rows.height
    return idle


@entry
def _quick_transfers(rows: Rows, centres: Centres, search: Search) -> int:
    """Passes until a whole round moves nothing. Gives the number of transfers, or −1 to give up."""
    height, reach, fresh_until = rows.height, search.reach, search.fresh_until
    transfers, last_step = 0, height
    for passes in range(MOST_QUICK_PASSES):
        _anchor(centres, search)
        for row in range(height):
            step = passes * height + row + 1
            if step == MOST_QUICK_PASSES * height:
                break
            own, other = unsigned(search.own[row]), unsigned(search.other[row])
            most = (search.upper[row] + reach[own]) * search.leaving_root[own]
            least = (search.lower[row] - reach[other]) * search.joining_root[other]
            if (
                most >= least
                and centres.sizes[own] > 1
                and (step < fresh_until[own] or step < fresh_until[other])
            ):
                point = row_of(rows, centres, row)
                to_own = squared_distance(point, centres.means, own)
                to_other = squared_distance(point, centres.means, other)
                _bound(search, row, to_own, to_other)
                if to_other < to_own * search.leaving[own] / centres.weights[other]:
                    transfers, last_step = transfers + 1, step + height
                    search.live_until[own] = search.live_until[other] = height + 1
                    fresh_until[own] = fresh_until[other] = last_step
                    _transfer(point, centres, search, row)
            if step == last_step:
                return transfers
    return -1


@inlined
def _bit(cluster: int, block: int) -> int:
    return signed(cluster // BLOCK == block) << (cluster % BLOCK)


@inlined
def _bound(search: Search, row: int, to_own: float, to_other: float) -> None:
    """From squared distances. A centre may now be `reach - travelled` from its anchor."""
    own, other = search.own[row], search.other[row]
    reach, travelled = search.reach, search.travelled
    search.upper[row] = (math.sqrt(to_own) + reach[own]) * SAFE - 2 * travelled[own]
    search.lower[row] = math.sqrt(to_other) - reach[other] * SAFE + 2 * travelled[other]


@inlined
def _anchor(centres: Centres, search: Search) -> None:
    for cluster in range(len(search.reach)):
        search.travelled[cluster] = search.reach[cluster]
        for column in range(len(centres.expanded)):
            search.anchors[cluster, column] = centres.means[cluster, column]


@inlined
def _weigh(centres: Centres, search: Search, cluster: int) -> None:
    size = centres.sizes[cluster]
    centres.weights[cluster] = size / (size + 1)
    search.leaving[cluster] = size / max(size - 1, 1.0)  # A lone row never leaves.
    search.joining_root[cluster] = math.sqrt(centres.weights[cluster])
    search.leaving_root[cluster] = math.sqrt(search.leaving[cluster])


@inlined
def _transfer(point: np.ndarray, centres: Centres, search: Search, row: int) -> None:
    """Move a row to its other cluster."""
    own, other = search.own[row], search.other[row]
    search.own[row], search.other[row], search.upper[row] = other, own, np.inf
    for cluster, change in ((own, -1.0), (other, 1.0)):
        size, mean = centres.sizes[cluster], centres.means[cluster]
        for column in range(len(point)):
            mean[column] = (mean[column] * size + change * point[column]) / (size + change)
        centres.sizes[cluster] = size + change
        _weigh(centres, search, cluster)
        away = math.sqrt(squared_distance(mean, search.anchors, cluster))
        search.reach[cluster] = search.travelled[cluster] + away * SAFE
