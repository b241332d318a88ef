"""Sums over a node's rows, and the gain of a split from those sums."""

import math

import numpy as np

from rstyle.jit.tree_intrinsics import add_item
from rstyle.solvers.trees.compiling import inlined, inner
from rstyle.solvers.trees.layout import (
    AGREEMENT,
    AMOUNTS,
    ENTROPY,
    GINI,
    SIZE,
    SQUARES,
    WEIGHT,
    Rules,
    Target,
)

Array = np.ndarray

# Gains closer than this share of the node's scale are equal.
TIE = 1e-12
# A scan keeps one side's Gini sums by taking rows off the node's. Once that side has less than this
# share of the weight, their rounding could pass for a gain, and only `gain_of` is accurate.
LIGHTEST_SIDE = 1e-3
MAX_BUCKETS = 4096


@inlined
def sampled_rows(counts: Array, weights: Array, rows: Array) -> int:
    """Put the rows that a tree grows on in `rows`, and count them."""
    n_rows = 0
    for row in range(len(counts)):
        rows[np.uint32(n_rows)] = row
        n_rows += (counts[row] > 0) & (weights[row] > 0)
    return n_rows


@inner
def load_items(
    rows: Array, target: Target, counts: Array, rules: Rules, items: Array, total: Array
) -> tuple[float, float, float, float]:
    """Fill `items` and `total`. Gives y's mean, its squared and greatest distance, and its sum."""
    size = weight = moment = y_sum = squares = reach = 0.0
    origin = target.y[rows[0]]  # So that a constant y has no error at all.
    for slot in range(len(total)):
        total[slot] = 0
    for i in range(len(rows)):
        item, row = items[i], rows[i]
        y, row_weight = target.y[row], counts[row] * target.weights[row]
        row_size = row_weight if rules.size_is_weight else 1.0
        item.size, item.weight, item.positive = row_size, row_weight, y
        size += row_size
        weight += row_weight
        moment += row_weight * (y - origin)
        y_sum += row_weight * y
    mean, residue = origin + moment / weight, 0.0
    for i in range(len(rows)):
        item = items[i]
        distance = item.positive - mean
        amount = item.weight * distance
        squares += amount * distance
        if rules.criterion == SQUARES:
            item.negative, item.positive = (amount - abs(amount)) / 2, (amount + abs(amount)) / 2
            residue += amount
            reach = max(reach, abs(distance))
        else:
            item.slot = AMOUNTS + int(item.positive)
            total[item.slot] += item.weight
    total[SIZE], total[WEIGHT] = size, weight
    total[AMOUNTS] += residue
    return mean, squares, reach, y_sum


@inner
def tally_items(
    criterion: int, codes: Array, rows: Array, shift: int, items: Array, keys: Array, tallies: Array
) -> None:
    """Put the rows' codes in `keys`, and sum the items by their codes' leading bits."""
    for cell in range(tallies.size):
        tallies.flat[cell] = 0
    for i in range(len(rows)):
        key, item = codes[rows[i]], items[i]
        keys[i], tally = key, tallies[np.uint32(key >> shift)]
        if criterion == SQUARES:
            add_item(tally, item)
        else:
            size, weight, slot = item.size, item.weight, item.slot
            tally[SIZE] += size
            tally[WEIGHT] += weight
            tally[slot] += weight


@inlined
def excess_of(left: Array, total: Array) -> float:
    """For squared error: how far the left side's sum is above its share of the whole."""
    mean = total[AMOUNTS] / total[WEIGHT]
    return left[AMOUNTS] + left[AMOUNTS + 1] - left[WEIGHT] * mean


@inner
def class_purity(criterion: int, upper: Array, lower: Array) -> float:
    """Minus the entropy, or the disagreement, of the rows in tally `upper` but not `lower`.

    More rows only lower it.
    """
    weight, score = upper[WEIGHT] - lower[WEIGHT], 0.0
    if weight <= 0:
        return 0.0
    for slot in range(AMOUNTS, len(upper)):
        amount = upper[slot] - lower[slot]
        if criterion == AGREEMENT:
            score = max(score, amount)
        elif amount > 0:
            score += amount * math.log(amount / weight)
    return score if criterion == ENTROPY else score - weight


@inlined
def gain_of(criterion: int, left: Array, total: Array, zero: Array, purity: float) -> float:
    """The fall in impurity from parting `left` from the rest of `total`, which has `purity`."""
    if criterion == SQUARES:
        excess = excess_of(left, total)
        return excess * excess * total[WEIGHT] / (left[WEIGHT] * (total[WEIGHT] - left[WEIGHT]))
    if criterion == GINI:  # It is the sum of the squared errors of the classes' indicators.
        squares, weight, part = 0.0, total[WEIGHT], left[WEIGHT]
        for slot in range(np.uint64(AMOUNTS), np.uint64(len(total))):
            excess = left[slot] * weight - total[slot] * part
            squares += excess * excess
        return squares / (weight * part * (weight - part))
    return class_purity(criterion, left, zero) + class_purity(criterion, total, left) - purity


@inlined
def gain_of_missing(shift: float, known: float, whole: float) -> float:
    """From parting the missing from the `known` weight, whose mean is `shift` above the node's."""
    return shift * shift * known * whole / (whole - known) if whole > known else 0.0


@inlined
def is_allowed(size: float, weight: float, total: Array, min_leaf: float) -> bool:
    """Whether a left side of this size and weight leaves both sides large enough."""
    return min(size, total[SIZE] - size) >= min_leaf and weight < total[WEIGHT] * (1 - TIE)
