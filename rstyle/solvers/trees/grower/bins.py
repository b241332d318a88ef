"""The search among bins, for squared error. It reads a node's tallies, and none of its rows.

Where `bins` is None, a kernel here compiles to nothing.
"""

import numpy as np

from rstyle.jit.tree_intrinsics import add_item
from rstyle.solvers.trees.compiling import inlined, inner
from rstyle.solvers.trees.grower.cuts import may_cut
from rstyle.solvers.trees.grower.tallies import gain_of, gain_of_missing
from rstyle.solvers.trees.layout import (
    AMOUNTS,
    BUNDLE,
    MISSING_BIN,
    SIZE,
    SQUARES,
    WEIGHT,
    Bins,
    Scratch,
    Target,
)

Array = np.ndarray

TALLY_WIDTH = AMOUNTS + 2


@inlined
def has_bins(bins: Bins | None) -> bool:
    return bins is not None


@inner
def load_amounts(rows: Array, target: Target, items: Array) -> None:
    """Unlike `load_items`, it leaves y uncentred, so that different nodes' tallies add up."""
    for i in range(len(rows)):
        item, weight = items[i], target.weights[rows[i]]
        amount = weight * target.y[rows[i]]
        item.size, item.weight = 1.0, weight
        item.negative, item.positive = (amount - abs(amount)) / 2, (amount + abs(amount)) / 2


@inner
def tally_bundle(codes: Array, rows: Array, items: Array, tallies: Array) -> None:
    """Sum the items by bin for a few variables at once, so that each item is fetched less often."""
    for cell in range(tallies.size):
        tallies.flat[cell] = 0
    for i in range(len(rows)):
        row, item = rows[i], items[i]
        for variable in range(BUNDLE):
            add_item(tallies[variable, codes[row, variable]], item)


@inner
def tally_children(
    bins: Bins | None, nodes: Array, parent: int, target: Target, work: Scratch, is_last: bool
) -> None:
    """The largest child takes over its parent's tallies, less those of its siblings."""
    if bins is None:
        return
    first = largest = parent + nodes[parent].jump
    children = range(first, first + nodes[parent].n_children)
    for child in children:
        if nodes[child].stop - nodes[child].start > nodes[largest].stop - nodes[largest].start:
            largest = child
    bins.slots[largest] = bins.slots[parent]
    for child in children:
        if child == largest:
            continue
        bins.slots[child] = bins.n_slots[0]
        bins.n_slots[0] += 1
        rows = work.rows[nodes[child].start : nodes[child].stop]
        load_amounts(rows, target, work.items)
        for bundle in range(1 if is_last else len(bins.codes)):  # A leaf needs only its totals.
            own, rest = (
                bins.tallies[bins.slots[child], bundle],
                bins.tallies[bins.slots[largest], bundle],
            )
            tally_bundle(bins.codes[bundle], rows, work.items, own)
            for cell in range(own.size):
                rest.flat[cell] -= own.flat[cell]


@inner
def _sum_bins(tallies: Array, total: Array) -> float:
    """Fill `total` as `load_items` would, and give the sum of the amounts' sizes."""
    size = weight = negative = positive = 0.0
    for code in range(len(tallies)):
        size, weight = size + tallies[code, SIZE], weight + tallies[code, WEIGHT]
        negative, positive = (
            negative + tallies[code, AMOUNTS],
            positive + tallies[code, AMOUNTS + 1],
        )
    total[SIZE], total[WEIGHT] = size, weight
    total[AMOUNTS], total[AMOUNTS + 1] = negative + positive, 0.0
    return positive - negative


@inlined
def load_totals(bins: Bins | None, node: int, total: Array) -> float:
    """Fill `total`. Gives a stand-in for the sum of squares, or −1 if the rows must be loaded."""
    if bins is None:
        return -1.0
    if bins.has_factors:
        return -1.0
    amount = _sum_bins(bins.tallies[bins.slots[node], 0, 0], total)
    return amount * amount / total[WEIGHT]


@inlined
def search_bins(
    bins: Bins | None,
    node: int,
    variable: int,
    monotone: int,
    best: float,
    tie: float,
    min_leaf: float,
    work: Scratch,
) -> tuple[float, int]:
    """As `search_cuts`. The gain includes that of parting the missing values from the rest."""
    if bins is None:
        return best, -1
    tallies = bins.tallies[bins.slots[node], variable // BUNDLE, variable % BUNDLE]
    total, left = work.known_total, work.left
    _sum_bins(tallies[:MISSING_BIN], total)
    missing, bonus, best_code = tallies[MISSING_BIN], 0.0, -1
    if missing[SIZE] > 0:
        whole = total[WEIGHT] + missing[WEIGHT]
        mean = (total[AMOUNTS] + missing[AMOUNTS] + missing[AMOUNTS + 1]) / whole
        bonus = gain_of_missing(total[AMOUNTS] / total[WEIGHT] - mean, total[WEIGHT], whole)
    for slot in range(TALLY_WIDTH):
        left[slot] = 0
    for code in range(MISSING_BIN):
        if tallies[code, SIZE] > 0:
            for slot in range(TALLY_WIDTH):
                left[slot] += tallies[code, slot]
            gain = gain_of(SQUARES, left, total, work.zero, 0.0) + bonus
            if gain > best + tie and may_cut(left, total, min_leaf, monotone):
                best, best_code = gain, code
    return best, best_code


@inlined
def ends_of_cut(bins: Bins | None, node: int, variable: int, code: int) -> tuple[float, float]:
    """The greatest value of the bin `code`, and the least of the next bin that the node has."""
    if bins is None:
        return 0.0, 0.0
    tallies = bins.tallies[bins.slots[node], variable // BUNDLE, variable % BUNDLE]
    following = code + 1
    while tallies[following, SIZE] == 0:
        following += 1
    return bins.greatest[variable, code], bins.least[variable, following]
