"""The search among bins, for squared error. It reads a node's tallies, and none of its rows.

Where `bins` is None, a kernel here compiles to nothing.
"""

import numpy as np

from rstyle.jit.tree_intrinsics import add_pair
from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.grower.cuts import may_cut
from rstyle.solvers.trees.grower.tallies import gain_of, gain_of_missing
from rstyle.solvers.trees.layout import (
    AMOUNTS,
    BUNDLE,
    MISSING_BIN,
    N_BINS,
    SIZE,
    SQUARES,
    WEIGHT,
    Bins,
    Scratch,
    Target,
)

Array = np.ndarray


@inlined
def has_bins(bins: Bins | None) -> bool:
    return bins is not None


@inner
def load_pairs(rows: Array, target: Target, pairs: Array) -> float:
    """Gives y's mean square. y is not centred, so that different nodes' tallies add up."""
    squares = total = 0.0
    for i in range(len(rows)):
        weight, y = target.weights[rows[i]], target.y[rows[i]]
        pairs[0, i, 0], pairs[0, i, 1] = weight, weight * y
        squares, total = squares + weight * y * y, total + weight
    return squares / total


@inner
def tally_bundle(codes: Array, rows: Array, pairs: Array, tallies: Array) -> None:
    """Sum the pairs by bin for a few variables at once, so that each is fetched less often."""
    for cell in range(tallies.size):
        tallies.flat[cell] = 0
    for layer in range(len(pairs)):
        sums, added = tallies[layer], pairs[layer]
        for i in range(len(rows)):
            word, weight, amount = as_int(codes[rows[i]]), added[i, 0], added[i, 1]
            for variable in range(BUNDLE):
                add_pair(sums, N_BINS * variable + (word >> 8 * variable & 255), weight, amount)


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
        load_pairs(rows, target, bins.pairs)
        for bundle in range(1 if is_last else len(bins.codes)):  # A leaf needs only its totals.
            own, rest = (
                bins.tallies[bins.slots[child], bundle],
                bins.tallies[bins.slots[largest], bundle],
            )
            tally_bundle(bins.codes[bundle], rows, bins.pairs, own)
            for cell in range(own.size):
                rest.flat[cell] -= own.flat[cell]


@inlined
def _sum_bins(tallies: Array, variable: int, n_bins: int, total: Array) -> None:
    """Sum a variable's first bins in a bundle's `tallies`, as a tally of the usual kind."""
    size = weight = amount = 0.0
    sums, sizes = tallies[0, variable % BUNDLE], tallies[-1, variable % BUNDLE]
    for code in range(n_bins):
        size, weight, amount = size + sizes[code, 0], weight + sums[code, 0], amount + sums[code, 1]
    total[SIZE], total[WEIGHT], total[AMOUNTS], total[AMOUNTS + 1] = size, weight, amount, 0.0


@inlined
def load_totals(bins: Bins | None, node: int, total: Array) -> float:
    """Fill `total`. Gives a stand-in for the sum of squares, or −1 if the rows must be loaded."""
    if bins is None:
        return -1.0
    if bins.has_factors:
        return -1.0
    _sum_bins(bins.tallies[bins.slots[node], 0], 0, N_BINS, total)
    return bins.mean_square[0] * total[WEIGHT]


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
    tallies = bins.tallies[bins.slots[node], variable // BUNDLE]
    total, whole, left = work.known_total, work.total, work.left
    sums, sizes = tallies[0, variable % BUNDLE], tallies[-1, variable % BUNDLE]
    bonus, best_code = 0.0, -1
    if bins.has_factors or sizes[MISSING_BIN, 0] > 0:
        _sum_bins(tallies, variable, MISSING_BIN, total)
    else:
        total = whole
    if sizes[MISSING_BIN, 0] > 0:
        shift = total[AMOUNTS] / total[WEIGHT]
        shift -= (total[AMOUNTS] + sums[MISSING_BIN, 1]) / whole[WEIGHT]
        bonus = gain_of_missing(shift, total[WEIGHT], whole[WEIGHT])
    known, mean = total[WEIGHT], total[AMOUNTS] / total[WEIGHT]
    size = weight = amount = left[AMOUNTS + 1] = 0.0
    bar = (best + tie - bonus) / known
    for code in range(MISSING_BIN):
        size, weight, amount = size + sizes[code, 0], weight + sums[code, 0], amount + sums[code, 1]
        excess = amount - weight * mean
        # Few cuts get past this test, which needs no division.
        if excess * excess > bar * (weight * (known - weight)) and sizes[code, 0] > 0:
            left[SIZE], left[WEIGHT], left[AMOUNTS] = size, weight, amount
            if may_cut(left, total, min_leaf, monotone):
                best, best_code = gain_of(SQUARES, left, total, work.zero, 0.0) + bonus, code
                bar = (best + tie - bonus) / known
    return best, best_code


@inlined
def ends_of_cut(bins: Bins | None, node: int, variable: int, code: int) -> tuple[float, float]:
    """The greatest value of the bin `code`, and the least of the next bin that the node has."""
    if bins is None:
        return 0.0, 0.0
    sizes = bins.tallies[bins.slots[node], variable // BUNDLE, -1, variable % BUNDLE, :, 0]
    following = code + 1
    while sizes[following] == 0:
        following += 1
    return bins.greatest[variable, code], bins.least[variable, following]
