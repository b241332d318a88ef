"""The best cuts of a small node, for eight variables at once: one in each lane of a vector.

A sorting network orders every lane with the same steps, and has no branch to mispredict. The rows
are then read from the highest code down, so those with the code 0 are never read, nor sorted
unless the variable is dense.
"""

from functools import cache

import numpy as np

from rstyle.jit.kernels import read_only
from rstyle.jit.vectors import WIDTH, each, load, store, where
from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.grower.tallies import LIGHTEST_SIDE, TIE
from rstyle.solvers.trees.grower.zeros import SPARSE, find_nonzero
from rstyle.solvers.trees.layout import (
    AMOUNTS,
    GINI,
    SIZE,
    SQUARES,
    WEIGHT,
    Columns,
    Lanes,
    Rules,
)

Array = np.ndarray

MOST_KEYS = 512
# Buckets are quicker for a variable that is likely to have more keys, or more for each value.
LIKELY_KEYS, KEYS_PER_VALUE = 300, 4
FEWEST_LANES = 3


@cache
def sorting_networks() -> tuple[Array, Array]:
    """Batcher's merge exchange (Knuth's Algorithm 5.2.2M), for sizes about a tenth apart.

    Gives the pairs of places to compare, and for each number of keys: the size to pad them to,
    and where that size's pairs start and stop.
    """
    pairs, networks, count = [np.empty((0, 2), int)], [(0, 0, 0), (1, 0, 0)], 0
    while len(networks) <= MOST_KEYS:
        size = len(networks) - 1 + max(1, 2 ** (len(networks).bit_length() - 4))
        bits, start = [2**power for power in range((size - 1).bit_length())][::-1], count
        for turn, bit in enumerate(bits):
            for distance, side in [(bit, 0), *((wider - bit, bit) for wider in bits[:turn])]:
                firsts = np.flatnonzero(np.arange(size - distance) & bit == side)
                pairs.append(firsts[:, None] + [0, distance])
                count += len(firsts)
        networks += [(size, start, count)] * (size + 1 - len(networks))
    return read_only(np.concatenate(pairs).astype(np.uint16)), read_only(np.array(networks))


@inlined
def _load_keys(
    columns: Columns,
    rows: Array,
    variables: Array,
    bits: int,
    marks: Array,
    places: Array,
    lanes: Lanes,
) -> int:
    """A key is a row's code, then its place in `rows`. Gives the most keys that a lane holds."""
    keys, counts, longest = lanes.keys, lanes.counts, 0
    store(counts, 0, each(np.uint32(0)))
    for lane in range(len(variables)):
        codes, count = columns.codes[variables[lane]], len(rows)
        if columns.density[variables[lane]] > SPARSE:
            for i in range(min(count, MOST_KEYS)):
                keys[i, lane] = codes[rows[i]] << bits | i
        else:
            count = find_nonzero(columns, as_int(variables[lane]), rows, marks, places)
            for place in range(min(count, MOST_KEYS)):
                keys[place, lane] = codes[rows[places[place]]] << bits | places[place]
        counts[0, lane] = count
        longest = max(longest, count if count <= MOST_KEYS else 0)
    for place in range(lanes.networks[longest, 0] + 1):
        is_filled = load(counts, 0) > each(np.uint32(place))
        store(keys, place, where(is_filled, load(keys, place), each(np.uint32(0))))
    return longest


@inlined
def _sort_downwards(n: int, lanes: Lanes) -> None:
    keys, pairs = lanes.keys, lanes.pairs
    for pair in range(np.uint64(lanes.networks[n, 1]), np.uint64(lanes.networks[n, 2])):
        first, second = pairs[pair, 0], pairs[pair, 1]
        one, other = load(keys, first), load(keys, second)
        store(keys, first, where(one > other, one, other))
        store(keys, second, where(one > other, other, one))


@inlined
def _load_amounts(
    criterion: int, n: int, n_lanes: int, bits: int, items: Array, total: Array, lanes: Lanes
) -> None:
    """Put the items in the keys' order. A class's amount is its weight above the row."""
    keys, mask, above = lanes.keys, np.uint64(2**bits - 1), lanes.class_sums
    weights, amounts = lanes.weights, lanes.amounts
    if criterion == SQUARES:
        for place in range(n):
            for lane in range(WIDTH):
                item = items[keys[place, lane] & mask]
                weight, amount = item.weight, item.negative + item.positive
                weights[place, lane], amounts[place, lane] = weight, amount
        return
    for slot in range(AMOUNTS, len(total)):
        store(above, slot, each(0.0))
    for place in range(n):
        for lane in range(n_lanes):
            item = items[keys[place, lane] & mask]
            weight, slot = item.weight, item.slot
            amount = above[slot, lane]
            weights[place, lane], amounts[place, lane] = weight, amount
            lanes.class_totals[place, lane], above[slot, lane] = total[slot], amount + weight


@inlined
def _scan(n: int, bits: int, total: Array, tie: float, rules: Rules, lanes: Lanes) -> None:
    """Fill in `lanes.best`. Of equal cuts, the lowest wins. An infinite gain means "unknown".

    Each step moves one row from the low side to the high side. For Gini, a side's `squares` is the
    sum of its classes' squared weights.
    """
    keys, shift, weight, squares = lanes.keys, each(np.uint32(bits)), total[WEIGHT], 0.0
    for slot in range(AMOUNTS, len(total) if rules.criterion == GINI else 0):
        squares += total[slot] * total[slot]
    whole, mean, unsplit = each(weight), each(total[AMOUNTS] / weight), each(squares / weight)
    least, most = each(rules.min_leaf), each(total[SIZE] - rules.min_leaf)
    high = excess = high_squares = count = best_count = each(0.0)
    low_squares, best = each(squares), each(-1e300)
    for place in range(n):
        added, amount = load(lanes.weights, place), load(lanes.amounts, place)
        high, count = high + added, count + each(1.0)
        low, size = whole - high, high if rules.size_is_weight else count
        if rules.criterion == SQUARES:
            excess = excess + (amount - added * mean)
            gain = excess * excess * whole / (low * high)
        else:
            rest = load(lanes.class_totals, place) - amount
            high_squares = high_squares + added * (amount + amount + added)
            low_squares = low_squares - added * (rest + rest - added)
            gain = (high_squares * low + low_squares * high) / (low * high) - unsplit
            gain = where(low > each(LIGHTEST_SIDE * weight), gain, each(np.inf))
        is_cut = load(keys, place) >> shift != load(keys, place + 1) >> shift
        is_allowed = (size >= least) & (most >= size) & (low > each(TIE * weight))
        gain = where(is_cut & is_allowed, gain, each(-np.inf))
        best_count = where(gain + each(tie) >= best, count, best_count)
        best = where(gain > best, gain, best)
    store(lanes.best, 0, best)
    store(lanes.best, 1, best_count)


@inner
def search_abreast(
    columns: Columns,
    variables: Array,
    monotone: Array,
    rows: Array,
    items: Array,
    total: Array,
    tie: float,
    rules: Rules,
    marks: Array,
    spare: Array,
    lanes: Lanes,
) -> None:
    """Fill in `lanes.gains` and `lanes.codes`. A variable that does not suit a lane gets NaN."""
    n_suited, bits, has_formula = 0, 1, rules.criterion in (SQUARES, GINI)
    while len(rows) > 1 << bits:
        bits += 1
    # Lanes take as long as the fullest of them, so like variables go together.
    for variable in variables if rules.mtry else lanes.by_density:
        span, likely = columns.span[variable], len(rows) * columns.density[variable]
        # It is written down in any case, and kept only if the count goes up.
        lanes.suited[n_suited], lanes.gains[variable] = variable, np.nan
        n_suited += (
            has_formula
            & (likely <= min(LIKELY_KEYS, KEYS_PER_VALUE * (span + 4)))
            & (span <= 2**32 >> bits)  # A code and a place fit in one key.
            & (columns.n_levels[variable] == 0)
            & (monotone[variable] == 0)
            & ~columns.incomplete[variable]
        )
    for first in range(0, n_suited - FEWEST_LANES + 1, WIDTH):
        batch = lanes.suited[first : min(first + WIDTH, n_suited)]
        n = _load_keys(columns, rows, batch, bits, marks, spare, lanes)
        _sort_downwards(n, lanes)
        _load_amounts(rules.criterion, n, len(batch), bits, items, total, lanes)
        _scan(n, bits, total, tie, rules, lanes)
        for lane in range(len(batch)):
            if lanes.counts[0, lane] <= MOST_KEYS and lanes.best[0, lane] < np.inf:
                lanes.gains[batch[lane]] = lanes.best[0, lane]
                lanes.codes[batch[lane]] = lanes.keys[int(lanes.best[1, lane]), lane] >> bits
