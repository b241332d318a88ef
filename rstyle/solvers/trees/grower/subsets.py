"""The best subset of a factor's levels."""

import math

import numpy as np

from rstyle.solvers.trees.compiling import as_int, inner
from rstyle.solvers.trees.grower.sorting import sort_keys
from rstyle.solvers.trees.grower.tallies import (
    class_purity,
    gain_of,
    is_allowed,
    tally_items,
)
from rstyle.solvers.trees.layout import (
    AGREEMENT,
    AMOUNTS,
    GINI,
    LISTED_LEVELS,
    MISSING_CODE,
    SIZE,
    SQUARES,
    UNKNOWN,
    WEIGHT,
    Rules,
    Scratch,
)

Array = np.ndarray


@inner
def _score_levels(
    criterion: int, tallies: Array, n_present: int, total: Array, axis: Array, scores: Array
) -> None:
    """Scores to order the levels by: the mean, or the class shares' first principal component."""
    width = len(total)
    for slot in range(AMOUNTS, width):
        axis[slot] = 1.0 if criterion == SQUARES else math.sqrt(slot - AMOUNTS)
    for remaining in range(10 if width > AMOUNTS + 2 else 0, -1, -1):
        for place in range(n_present):
            score = 0.0
            for slot in range(AMOUNTS, width):
                score += axis[slot] * tallies[place, slot]
            scores[place] = score / tallies[place, WEIGHT]
        for slot in range(AMOUNTS, width if remaining else 0):  # A step of the power method.
            share, axis[slot] = total[slot] / total[WEIGHT], 0.0
            for place in range(n_present):
                level = tallies[place]
                axis[slot] += (level[slot] - share * level[WEIGHT]) * scores[place] / total[WEIGHT]


@inner
def search_subsets(
    codes: Array,
    rows: Array,
    items: Array,
    total: Array,
    n_levels: int,
    best: float,
    tie: float,
    rules: Rules,
    work: Scratch,
) -> tuple[float, int]:
    """The best subset of the levels of `rows`, as its gain and its number of entries.

    If it beats `best`, its entries (4 × level + side) are left in `work.picked`; otherwise none.
    """
    keys, order, tallies, left = work.keys, work.order, work.tallies, work.left[: len(total)]
    places, present, criterion = work.place_of_level, work.present_levels, rules.criterion
    n_present = 0
    for i in range(len(items)):
        keys[i] = codes[rows[i]]
        if places[keys[i]] == MISSING_CODE:
            places[keys[i]], work.picked[n_present] = 0, keys[i]
            n_present += 1
    sort_keys(work.picked, n_present, n_levels, order, work.spare_order, work.counters)
    for place in range(n_present):
        present[place] = work.picked[order[place]]
        places[present[place]] = place
    tally_items(criterion, places, keys[: len(rows)], 0, items, keys, tallies[:n_present])
    for place in range(n_present):
        places[present[place]] = MISSING_CODE
    if n_present < 2:
        return best, 0

    exhaustive = len(total) > AMOUNTS + 2 and n_present <= rules.exhaustive_levels
    if not exhaustive:
        scores = work.level_scores
        _score_levels(criterion, tallies, n_present, total, left, scores)
        lowest, highest = np.inf, -np.inf
        for place in range(n_present):
            lowest, highest = min(lowest, scores[place]), max(highest, scores[place])
        for place in range(n_present):
            share = (scores[place] - lowest) / (highest - lowest) if highest > lowest else 0.0
            work.picked[place] = int(share * 2**31 + 0.5)
        sort_keys(work.picked, n_present, 2**32, order, work.spare_order, work.counters)
    purity = 0.0 if criterion in (SQUARES, GINI) else class_purity(criterion, total, work.zero)
    for slot in range(len(total)):
        left[slot] = tallies[0, slot] if exhaustive else 0.0
    # A level that a surrogate cannot call goes with the majority.
    later_wins = criterion == AGREEMENT and total[AMOUNTS] > total[AMOUNTS + 1]
    best_step, subset, min_leaf = -1, 0, 1.0 if criterion == AGREEMENT else rules.min_leaf
    for step in range(1 << (n_present - 1) if exhaustive else n_present - 1):
        # Levels join in order; or a Gray code moves one level at a time through every subset.
        mover, sign = as_int(order[step]) if not exhaustive else 0, 1.0
        if exhaustive:
            changed = step ^ (step >> 1) ^ subset
            subset ^= changed
            while changed >> mover:
                mover += 1
            sign = 1.0 if subset & changed else -1.0 if changed else 0.0
        for slot in range(len(total)):
            left[slot] += sign * tallies[mover, slot]
        gain = gain_of(criterion, left, total, work.zero, purity)
        bar = best - tie if later_wins and best_step >= 0 else best + tie
        if gain > bar and is_allowed(left[SIZE], left[WEIGHT], total, min_leaf):
            best, best_step = gain, step
    if best_step < 0:
        return best, 0
    if criterion == AGREEMENT:  # rpart takes a factor as a surrogate only if it misplaces two rows.
        for rank in range(n_present):
            work.level_scores[order[rank]] = AMOUNTS + (rank > best_step)
        misplaced = 0
        for i in range(len(items)):
            misplaced += items[i].slot != work.level_scores[keys[i]]
        if misplaced < 2:
            return best, 0

    n_entries = n_levels if n_levels <= LISTED_LEVELS else n_present
    for level in range(n_entries):
        work.picked[level] = 4 * level + UNKNOWN
    subset = 2 * (best_step ^ (best_step >> 1)) + 1 if exhaustive else 0
    for rank in range(n_present):
        place = rank if exhaustive else as_int(order[rank])
        is_low = subset >> rank & 1 == 1 if exhaustive else rank <= best_step
        level = as_int(present[place])
        work.picked[level if n_levels <= LISTED_LEVELS else place] = 4 * level + (not is_low)
    return best, n_entries
