"""Sending a node's rows to its children."""

import numpy as np

from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.layout import (
    FOLLOW_MAJORITY,
    HIGH,
    LISTED_LEVELS,
    LOW,
    MISSING_CODE,
    UNKNOWN,
    Rules,
)

Array = np.ndarray


@inlined
def side_of_level(level: int, first: int, last: int, levels: Array) -> int:
    """Where the split that lists `levels[first:last]` sends `level`."""
    place, length = as_int(first), as_int(last - first)
    if level < min(length, LISTED_LEVELS) and levels[place + level] >> 2 == level:
        return levels[place + level] & 3
    while length > 1:
        half = length >> 1
        place += half if levels[place + half] >> 2 <= level else 0
        length -= half
    return levels[place] & 3 if levels[place] >> 2 == level else UNKNOWN


@inlined
def side_of(split: np.record, code: int, levels: Array) -> int:
    if code == MISSING_CODE:
        return UNKNOWN
    if split.first == split.last:
        return int(code > split.code)
    return side_of_level(as_int(code), split.first, split.last, levels)


@inner
def partition(
    rows: Array, split: np.record, codes: Array, levels: Array, spare: Array, unknown: Array
) -> tuple[int, int]:
    """Deal `rows` out by side: LOW to the front of `rows`, the others to `spare` and `unknown`."""
    n_low = n_high = n_unknown = 0
    last_low, is_factor = split.code, split.first < split.last
    for row in rows:
        code = codes[row]
        side = side_of(split, code, levels) if is_factor else as_int(code > last_low)
        if code == MISSING_CODE or (is_factor and side == UNKNOWN):
            unknown[n_unknown] = row
            n_unknown += 1
        else:
            rows[np.uint32(n_low)] = spare[np.uint32(n_high)] = row
            n_low += 1 - side
            n_high += side
    return n_low, n_high


@inner
def place_others(
    rows: Array,
    n_low: int,
    n_high: int,
    surrogates: Array,
    node: np.record,
    codes: Array,
    levels: Array,
    weights: Array,
    rules: Rules,
    high: Array,
    unknown: Array,
) -> tuple[int, int]:
    """Place the rows that the split could not, by its surrogates and then by the majority."""
    n_unknown = len(rows) - n_low - n_high
    low_weight, high_weight = node.low_weight, node.high_weight
    for turn in range(len(surrogates) + 1):
        side = UNKNOWN
        if turn < len(surrogates):
            surrogates[turn].size = 0
        elif rules.unplaced == FOLLOW_MAJORITY and low_weight != high_weight:
            side = int(high_weight > low_weight)
        n_left_over = 0
        for row in unknown[:n_unknown]:
            if turn < len(surrogates) and rules.use_surrogates:
                surrogate = surrogates[turn]
                side = side_of(surrogate, codes[surrogate.variable, row], levels)
                if side != UNKNOWN:
                    side ^= surrogate.flipped
                    surrogate.size += 1
            if side == LOW:
                rows[n_low] = row
                n_low, low_weight = n_low + 1, low_weight + weights[row]
            elif side == HIGH:
                high[n_high] = row
                n_high, high_weight = n_high + 1, high_weight + weights[row]
            else:
                unknown[n_left_over] = row
                n_left_over += 1
        n_unknown = n_left_over
    for i in range(n_low, len(rows)):
        rows[i] = high[i - n_low] if i < n_low + n_high else unknown[i - n_low - n_high]
    return n_low, n_high
