"""A node's best splits over the variables. Of equal splits, the first variable wins."""

import numpy as np

from rstyle.solvers.trees.compiling import as_int, inlined, inner
from rstyle.solvers.trees.grower.abreast import search_abreast
from rstyle.solvers.trees.grower.bins import ends_of_cut, has_bins, search_bins
from rstyle.solvers.trees.grower.cuts import Candidate, search_cuts
from rstyle.solvers.trees.grower.sides import side_of
from rstyle.solvers.trees.grower.subsets import search_subsets
from rstyle.solvers.trees.grower.tallies import TIE, gain_of_missing, load_items
from rstyle.solvers.trees.grower.zeros import SPARSE, find_nonzero, mark_rows, set_zeros_aside
from rstyle.solvers.trees.layout import (
    AGREEMENT,
    AMOUNTS,
    HIGH,
    LOW,
    MISSING_CODE,
    OWN_BRANCH,
    SIZE,
    SQUARES,
    WEIGHT,
    Columns,
    Preferences,
    Rules,
    Scratch,
    Target,
)

Array = np.ndarray

OUT_OF_LEVELS = -2


@inlined
def _random_below(state: Array, bound: int) -> int:
    """Steele, Lea and Flood's SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(as_int(bits >> np.uint64(33)) * bound >> 31)


@inner
def _ends_in_rows(
    split: np.record, rows: Array, all_rows: Array, codes: Array, values: Array
) -> tuple[float, float]:
    """The last LOW value of `rows`, whose code the split gets, and the next one of `all_rows`.

    `all_rows` starts with `rows`.
    """
    # Distances wrap around, so the least one is on the side that we want. Its row rides along.
    low = high = 2**63 - 1
    last_low = as_int(split.code)
    for row in rows:
        low = min(low, (last_low - codes[row] & MISSING_CODE) << 31 | row)
        high = min(high, (codes[row] - last_low - 1 & MISSING_CODE) << 31 | row)
    last_low, high = last_low - (low >> 31), high + (low >> 31 << 31)
    for row in all_rows[len(rows) :]:
        high = min(high, (codes[row] - last_low - 1 & MISSING_CODE) << 31 | row)
    split.code = last_low
    return values[low & 0x7FFFFFFF], values[high & 0x7FFFFFFF]


@inner
def rank_splits(
    columns: Columns,
    node: int,
    rows: Array,
    all_rows: Array,
    target: Target,
    counts: Array,
    mean: float,
    scale: float,
    reach: float,
    skipped: int,
    rules: Rules,
    preferences: Preferences,
    work: Scratch,
    ranked: Array,
    levels: Array,
) -> int:
    """Put the best splits of the loaded `rows` in `ranked`, one per variable, and count them."""
    p, n_ranked, tie = len(columns.span), 0, TIE * scale
    width = AMOUNTS + (2 if rules.criterion == SQUARES else target.n_classes)
    node_total, first_entry = work.total[:width], work.levels_used[0]
    for turn in range(rules.mtry):
        drawn = turn + _random_below(work.random_state, p - turn)
        work.variables[drawn], work.variables[turn] = work.variables[turn], work.variables[drawn]
    variables = work.variables[: rules.mtry if rules.mtry else p]
    if not has_bins(work.bins):
        mark_rows(columns, rows, work.marks)
        search_abreast(
            columns, variables, preferences.monotone, rows, work.items, node_total, tie, rules,
            work.marks, work.picked, work.lanes,
        )  # fmt: skip
    for variable in variables:
        if variable == skipped:
            continue
        codes, known_rows = columns.codes[variable], rows
        items, total, known_reach, bonus = work.items[: len(rows)], node_total, reach, 0.0
        is_binned = has_bins(work.bins) and not columns.n_levels[variable]
        if columns.incomplete[variable] and not is_binned:
            n_known = 0
            for row in rows:
                work.known_rows[np.uint32(n_known)] = row
                n_known += codes[row] != MISSING_CODE
            known_rows = work.known_rows[:n_known]
            if n_known < 2:
                continue
            if n_known < len(rows):
                items, total = work.known_items[:n_known], work.known_total[:width]
                known_mean, _, known_reach, _ = load_items(
                    known_rows, target, counts, rules, items, total
                )
                if rules.unplaced == OWN_BRANCH:
                    bonus = gain_of_missing(known_mean - mean, total[WEIGHT], node_total[WEIGHT])
        cost = preferences.cost[variable]
        if rules.criterion == AGREEMENT:
            bonus, cost = max(total[AMOUNTS], total[AMOUNTS + 1]), 1.0
        bar = ranked[n_ranked - 1].gain if n_ranked == len(ranked) else rules.min_gain
        to_beat, span, code, n_entries = bar * cost - bonus, columns.span[variable], 0, 0
        monotone = preferences.monotone[variable]
        if is_binned:
            gain, code = search_bins(
                work.bins, node, variable, monotone, to_beat, tie, rules.min_leaf, work
            )
            if code < 0:
                continue
        elif not np.isnan(work.lanes.gains[variable]):
            gain, code = work.lanes.gains[variable], work.lanes.codes[variable]
            if gain <= to_beat + tie:
                continue
        elif columns.n_levels[variable]:
            gain, n_entries = search_subsets(
                codes, known_rows, items, total, span, to_beat, tie, rules, work
            )
            if n_entries == 0:
                continue
        else:
            lowest = work.zero
            if columns.density[variable] <= SPARSE:
                n_others = find_nonzero(
                    columns, variable, known_rows, work.marks, work.nonzero_rows
                )
                if n_others == 0:
                    continue
                if n_others < len(items):
                    set_zeros_aside(
                        rules.criterion, n_others, known_rows, items, total, work.nonzero_rows,
                        work.nonzero_items, work.lowest,
                    )  # fmt: skip
                    known_rows, items = work.nonzero_rows[:n_others], work.nonzero_items[:n_others]
                    lowest = work.lowest
            candidate = Candidate(
                codes, span, monotone, known_rows, items, total, lowest, known_reach
            )
            gain, code = search_cuts(candidate, to_beat, tie, rules, work)
            if code < 0:
                continue
        gain = (gain + bonus) / cost
        n_ranked = min(n_ranked + 1, len(ranked))
        place = n_ranked - 1
        while place > 0 and gain > ranked[place - 1].gain + tie:
            ranked[place] = ranked[place - 1]
            place -= 1
        split = ranked[place]
        split.gain, split.variable, split.code, split.size = gain, variable, code, total[SIZE]
        split.first = first_entry if len(ranked) == 1 else work.levels_used[0]
        split.last = work.levels_used[0] = split.first + n_entries
        if split.last > len(levels):
            return OUT_OF_LEVELS
        for entry in range(n_entries):
            levels[split.first + entry] = work.picked[entry]
    for place in range(n_ranked):
        split = ranked[place]
        codes = columns.codes[split.variable]
        split.cut, split.flipped = np.nan, False
        if split.first == split.last:
            variable = as_int(split.variable)
            if has_bins(work.bins):
                below, above = ends_of_cut(work.bins, node, variable, as_int(split.code))
            else:
                below, above = _ends_in_rows(split, rows, all_rows, codes, columns.values[variable])
            middle = below / 2 + above / 2
            split.cut = middle if middle > below else above
        if rules.orient:
            low_weight = low_sum = high_weight = high_sum = 0.0
            for i in range(len(rows)):
                side, weight = side_of(split, codes[rows[i]], levels), work.items[i].weight
                low_weight += weight * (side == LOW)
                high_weight += weight * (side == HIGH)
                low_sum += weight * (side == LOW) * (target.y[rows[i]] - mean)
                high_sum += weight * (side == HIGH) * (target.y[rows[i]] - mean)
            split.flipped = low_sum / low_weight >= high_sum / high_weight
    return n_ranked
