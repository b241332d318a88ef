"""The best cut of a numeric variable.

Cuts are exact. A small node sorts its rows and tries every cut. A large one tallies them in buckets
of neighbouring values and tries the cuts between buckets; it then sorts only the buckets where a
bound says that a better cut could lie. Of equal cuts, the lowest wins. Most small nodes are
searched by abreast.py instead.
"""

import math
from typing import NamedTuple

import numpy as np

from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.grower.sorting import SMALL_NODE, sort_keys
from rstyle.solvers.trees.grower.tallies import (
    LIGHTEST_SIDE,
    MAX_BUCKETS,
    TIE,
    class_purity,
    excess_of,
    gain_of,
    is_allowed,
    tally_items,
)
from rstyle.solvers.trees.layout import (
    AMOUNTS,
    GINI,
    SIZE,
    SQUARES,
    WEIGHT,
    Rules,
    Scratch,
)

Array = np.ndarray


class Candidate(NamedTuple):
    """A variable to cut, in the rows of a node that have it."""

    codes: Array
    span: int
    monotone: int
    rows: Array
    items: Array
    total: Array
    lowest: Array  # A tally of any rows of `total` that have the code 0 and are not in `rows`.
    reach: float  # The greatest distance of y from its mean.


@inlined
def may_cut(left: Array, total: Array, min_leaf: float, monotone: int) -> bool:
    is_in_order = monotone * excess_of(left, total) <= 0
    return is_in_order and is_allowed(left[SIZE], left[WEIGHT], total, min_leaf)


@inlined
def _gini_bound(below: Array, through: Array, total: Array) -> float:
    """No cut inside the bucket gains more. It is infinite for the buckets at the ends.

    A class's excess rises most if its own rows come first, and falls most if they come last.
    """
    weight, squares = total[WEIGHT], 0.0
    inside = through[WEIGHT] - below[WEIGHT]
    for slot in range(np.uint64(AMOUNTS), np.uint64(len(total))):
        own, whole = through[slot] - below[slot], total[slot]
        excess = below[slot] * weight - whole * below[WEIGHT]
        most = max(excess + own * (weight - whole), (inside - own) * whole - excess)
        squares += most * most
    above = abs(weight - through[WEIGHT])
    return squares * (below[WEIGHT] + above) / (weight * weight * below[WEIGHT] * above)


@inner
def search_cuts(
    candidate: Candidate, best: float, tie: float, rules: Rules, work: Scratch
) -> tuple[float, int]:
    """The best cut's gain and last LOW code. The code is −1 unless the gain beats `best`."""
    codes, span, monotone, rows, items, total, lowest, reach = candidate
    criterion, min_leaf, zero = rules.criterion, rules.min_leaf, work.zero
    keys, picked, order, counters = work.keys, work.picked, work.order, work.counters
    tallies, left = work.tallies, work.left[: len(total)]
    n, best_code, weight = len(items), -1, total[WEIGHT]
    purity = 0.0 if criterion in (SQUARES, GINI) else class_purity(criterion, total, zero)
    if lowest[WEIGHT] > TIE * weight:
        gain = gain_of(criterion, lowest, total, zero, purity)
        if gain > best + tie and may_cut(lowest, total, min_leaf, monotone):
            best, best_code = gain, 0
        if span == 2:
            return best, best_code
    for slot in range(len(lowest)):
        tallies[0, slot] = lowest[slot]
    shift, n_picked = 32, n
    # A bucket costs more for each class, and a sorted row does not.
    bucket_cost = max(2, len(total) - AMOUNTS)
    if 2 * n > SMALL_NODE * bucket_cost or span * bucket_cost <= n + 4:
        shift = 0
        room = min(max(5 * math.sqrt(n), n if span <= 256 else 0), MAX_BUCKETS)
        while span >> shift > room:
            shift += 1
        n_buckets = ((span - 1) >> shift) + 1
        tally_items(criterion, codes, rows, shift, items, keys, tallies[1 : n_buckets + 1])
        for bucket in range(n_buckets):  # Running sums: row b becomes all that is below bucket b.
            below, through = tallies[bucket], tallies[bucket + 1]
            filled = through[SIZE] > 0
            for slot in range(len(total)):
                through[slot] += below[slot]
            if filled:
                gain = gain_of(criterion, through, total, zero, purity)
                if gain > best + tie and may_cut(through, total, min_leaf, monotone):
                    best, best_code = gain, ((bucket + 1) << shift) - 1
        if shift == 0:
            return best, best_code
        n_open = 0
        for bucket in range(n_buckets):
            below, through = tallies[bucket], tallies[bucket + 1]
            if criterion == SQUARES:
                # The excess moves by at most the bucket's negative or positive part, and is at
                # most `reach` for each unit of weight on either side.
                excess = excess_of(below, total)
                drift = abs(total[AMOUNTS])
                least = excess + through[AMOUNTS] - below[AMOUNTS]
                greatest = excess + through[AMOUNTS + 1] - below[AMOUNTS + 1]
                most = max(abs(least), abs(greatest)) + drift
                above = abs(weight - through[WEIGHT])
                bound = most * (min(most / below[WEIGHT], reach) + min(most / above, reach))
            elif criterion == GINI:
                bound = _gini_bound(below, through, total)
            else:  # No cut inside the bucket does better than leaving its rows out.
                bound = class_purity(criterion, below, zero) - purity
                bound += class_purity(criterion, total, through)
            is_open = (
                (bound >= best - tie)
                & (through[SIZE] > max(below[SIZE], min_leaf))
                & (total[SIZE] - below[SIZE] > min_leaf)
            )
            counters[bucket] = is_open
            n_open += is_open
        if n_open == 0:
            return best, best_code
        n_picked = 0
        for i in range(n):
            key = keys[i]
            if counters[np.uint32(key >> shift)]:
                keys[n_picked], picked[n_picked] = key, i
                n_picked += 1
    else:
        for i in range(n):
            keys[i], picked[i] = codes[rows[i]], i
    sort_keys(keys, n_picked, span, order, work.spare_order, counters)

    mean, unsplit, current = total[AMOUNTS] / weight, 0.0, -1
    for slot in range(AMOUNTS, len(total) if criterion == GINI else 0):
        unsplit += total[slot] * total[slot] / weight
    left_size = left_weight = excess = left_squares = right_squares = 0.0
    for place in range(n_picked - 1):
        key, following = as_int(keys[order[place]]), keys[order[place + 1]]
        item = items[picked[order[place]]]
        if key >> shift != current:
            current = key >> shift
            left_squares = right_squares = 0.0
            for slot in range(len(total)):
                left[slot] = tallies[current, slot]
                if slot >= AMOUNTS:
                    left_squares += left[slot] * left[slot]
                    right_squares += (total[slot] - left[slot]) * (total[slot] - left[slot])
            left_size, left_weight, excess = left[SIZE], left[WEIGHT], excess_of(left, total)
        left_size += item.size
        left_weight += item.weight
        if criterion == SQUARES:
            excess += item.negative + item.positive - item.weight * mean
            gain = excess * excess * weight / (left_weight * (weight - left_weight))
        else:
            amount, before = item.weight, left[item.slot]
            left[item.slot], left[WEIGHT] = before + amount, left_weight
            if criterion == GINI and left_weight < (1 - LIGHTEST_SIDE) * weight:
                left_squares += amount * (2 * before + amount)
                right_squares -= amount * (2 * (total[item.slot] - before) - amount)
                gain = left_squares / left_weight + right_squares / (weight - left_weight)
                gain -= unsplit
            else:
                gain = gain_of(criterion, left, total, zero, purity) if key != following else -1.0
        if (
            gain >= best - tie
            and key != following
            and (gain > best + tie or key < best_code)
            and is_allowed(left_size, left_weight, total, min_leaf)
            and monotone * excess <= 0
        ):
            best, best_code = gain, key
    return best, best_code
