"""The kernels that grow every tree. They call each other, so numba's cache needs them in one file.

Splits are exact. A small node sorts its rows by each variable and tries every cut. A large one
tallies them in buckets of neighbouring values and tries the cuts between buckets; it then sorts
only the buckets where a bound says that a better cut could lie. Of equal splits, the first variable
and the lowest cut win.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rstyle.solvers.trees.compiling import as_int, inlined, inner, outer
from rstyle.solvers.trees.layout import (
    AGREEMENT,
    AMOUNTS,
    BEST_FIRST,
    BREADTH_FIRST,
    ENTROPY,
    FOLLOW_MAJORITY,
    GINI,
    HIGH,
    LISTED_LEVELS,
    LOW,
    MISSING_CODE,
    OWN_BRANCH,
    SIZE,
    SQUARES,
    UNKNOWN,
    WEIGHT,
    Columns,
    Grown,
    Preferences,
    Rules,
    Scratch,
    Target,
)

Array = np.ndarray


OUT_OF_NODES, OUT_OF_LEVELS = -1, -2
# Gains closer than this share of the node's scale are equal.
TIE = 1e-12
SMALL_NODE = 96
SORT_BLOCK = 32
MAX_BUCKETS = 4096
RADIX_BITS = 9


@inlined
def _random_below(state: Array, bound: int) -> int:
    """Steele, Lea and Flood's SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(as_int(bits >> np.uint64(33)) * bound >> 31)


@inner
def _sort(keys: Array, n: int, span: int, order: Array, spare: Array, counters: Array) -> None:
    """The stable order of `keys[:n]`, which are below `span`. Pads `keys` to a whole block."""
    if n <= 2 * SMALL_NODE:
        # Counting the smaller keys is quadratic, but has no branches and fills vector registers.
        padded = (n + SORT_BLOCK - 1) // SORT_BLOCK * SORT_BLOCK
        for i in range(SORT_BLOCK):
            keys[np.uint32(n + i)] = MISSING_CODE
        for i in range(padded):
            counters[i] = 0
        for i in range(n):
            key, smaller = keys[i], np.uint32(0)
            for j in range(padded):
                smaller = np.uint32(smaller + np.uint32(keys[j] < key))
            order[smaller + counters[smaller]] = i
            counters[smaller] += 1
        return
    for i in range(n):
        order[i] = i
    shift, mask = 0, 2**RADIX_BITS - 1
    while (span - 1) >> shift:
        for digit in range(mask + 2):
            counters[digit] = 0
        for i in range(n):
            spare[i] = order[i]
            counters[(keys[i] >> shift & mask) + 1] += 1
        for digit in range(mask):
            counters[digit + 1] += counters[digit]
        for i in range(n):
            digit = keys[spare[i]] >> shift & mask
            order[counters[digit]] = spare[i]
            counters[digit] += 1
        shift += RADIX_BITS


@inner
def _load(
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


@intrinsic
def _add_item(typing_context: Any, tally: Any, item: Any) -> Any:
    """`tally[:4] += ` the item's first four fields, in one instruction. numba would use four."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)
        sums = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        places = [builder.bitcast(start, four.as_pointer()) for start in (sums, arguments[1])]
        before, added = (builder.load(place, align=8, typ=four) for place in places)
        builder.store(builder.fadd(before, added), places[0], align=8)

    return types.void(tally, item), generate


@inner
def _tally(
    criterion: int, codes: Array, rows: Array, shift: int, items: Array, keys: Array, tallies: Array
) -> None:
    """Put the rows' codes in `keys`, and sum the items by their codes' leading bits.

    Bucket b is row b + 1 of `tallies`, and row 0 is zero.
    """
    for cell in range(tallies.size):
        tallies.flat[cell] = 0
    for i in range(len(rows)):
        key, item = codes[rows[i]], items[i]
        keys[i], tally = key, tallies[np.uint32((key >> shift) + 1)]
        if criterion == SQUARES:
            _add_item(tally, item)
        else:
            size, weight, slot = item.size, item.weight, item.slot
            tally[SIZE] += size
            tally[WEIGHT] += weight
            tally[slot] += weight


@inlined
def _excess(left: Array, total: Array) -> float:
    """For squared error: how far the left side's sum is above its share of the whole."""
    mean = total[AMOUNTS] / total[WEIGHT]
    return left[AMOUNTS] + left[AMOUNTS + 1] - left[WEIGHT] * mean


@inner
def _class_purity(criterion: int, upper: Array, lower: Array) -> float:
    """Minus the impurity of the rows in tally `upper` but not `lower`. More rows only lower it."""
    weight, score = upper[WEIGHT] - lower[WEIGHT], 0.0
    if weight <= 0:
        return 0.0
    for label in range(len(upper) - AMOUNTS if criterion == GINI else 0):
        amount = upper[AMOUNTS + label] - lower[AMOUNTS + label]
        score += amount * amount
    for slot in range(AMOUNTS, len(upper) if criterion != GINI else 0):
        amount = upper[slot] - lower[slot]
        if criterion == AGREEMENT:
            score = max(score, amount)
        elif amount > 0:
            score += amount * math.log(amount / weight)
    if criterion == ENTROPY:
        return score
    return (score / weight if criterion == GINI else score) - weight


@inlined
def _gain(criterion: int, left: Array, total: Array, zero: Array, purity: float) -> float:
    """The fall in impurity from parting `left` from the rest of `total`, which has `purity`."""
    if criterion == SQUARES:
        excess = _excess(left, total)
        return excess * excess * total[WEIGHT] / (left[WEIGHT] * (total[WEIGHT] - left[WEIGHT]))
    return _class_purity(criterion, left, zero) + _class_purity(criterion, total, left) - purity


@inlined
def _allowed(size: float, weight: float, total: Array, min_leaf: float) -> bool:
    """Whether a left side of this size and weight leaves both sides large enough."""
    return min(size, total[SIZE] - size) >= min_leaf and weight < total[WEIGHT] * (1 - TIE)


@inner
def _search_cuts(
    codes: Array,
    rows: Array,
    items: Array,
    total: Array,
    span: int,
    monotone: int,
    reach: float,
    best: float,
    tie: float,
    criterion: int,
    min_leaf: float,
    keys: Array,
    picked: Array,
    order: Array,
    spare: Array,
    counters: Array,
    tallies: Array,
    left: Array,
) -> tuple[float, int]:
    """The best cut's gain and last LOW code. The code is −1 unless the gain beats `best`."""
    n, best_code, weight, zero = len(items), -1, total[WEIGHT], tallies[0]
    purity = 0.0 if criterion == SQUARES else _class_purity(criterion, total, zero)
    shift, n_picked = as_int(32), n
    # A bucket costs more for each class, and a sorted row does not.
    bucket_cost = max(2, len(total) - AMOUNTS)
    if 2 * n > SMALL_NODE * bucket_cost or span * bucket_cost <= n + 4:
        shift = as_int(0)
        room = min(max(5 * math.sqrt(n), n if span <= 256 else 0), MAX_BUCKETS)
        while span >> shift > room:
            shift += 1
        n_buckets = ((span - 1) >> shift) + 1
        _tally(criterion, codes, rows, shift, items, keys, tallies[: n_buckets + 1])
        for bucket in range(n_buckets):  # Running sums: row b becomes all that is below bucket b.
            below, through = tallies[bucket], tallies[bucket + 1]
            filled = through[SIZE] > 0
            for slot in range(len(total)):
                through[slot] += below[slot]
            if filled:
                gain = _gain(criterion, through, total, zero, purity)
                if (
                    gain > best + tie
                    and _allowed(through[SIZE], through[WEIGHT], total, min_leaf)
                    and monotone * _excess(through, total) <= 0
                ):
                    best, best_code = gain, ((bucket + 1) << shift) - 1
        if shift == 0:
            return best, best_code
        n_open = 0
        for bucket in range(n_buckets):
            below, through = tallies[bucket], tallies[bucket + 1]
            if criterion == SQUARES:
                # The excess moves by at most the bucket's negative or positive part, and is at
                # most `reach` for each unit of weight on either side.
                excess = _excess(below, total)
                drift = abs(total[AMOUNTS])
                lowest = excess + through[AMOUNTS] - below[AMOUNTS]
                highest = excess + through[AMOUNTS + 1] - below[AMOUNTS + 1]
                most = max(abs(lowest), abs(highest)) + drift
                above = abs(weight - through[WEIGHT])
                bound = most * (min(most / below[WEIGHT], reach) + min(most / above, reach))
            else:  # No cut inside the bucket does better than leaving its rows out.
                bound = _class_purity(criterion, below, zero) - purity
                bound += _class_purity(criterion, total, through)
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
    _sort(keys, n_picked, span, order, spare, counters)

    mean = total[AMOUNTS] / weight
    current = -1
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
            left_size, left_weight, excess = left[SIZE], left[WEIGHT], _excess(left, total)
        left_size += item.size
        left_weight += item.weight
        if criterion == SQUARES:
            excess += item.negative + item.positive - item.weight * mean
            gain = excess * excess * weight / (left_weight * (weight - left_weight))
        else:
            amount, before = item.weight, left[item.slot]
            left[item.slot], left[WEIGHT] = before + amount, left_weight
            if criterion == GINI:
                left_squares += amount * (2 * before + amount)
                right_squares -= amount * (2 * (total[item.slot] - before) - amount)
                gain = left_squares / left_weight + right_squares / (weight - left_weight)
                gain -= weight + purity
            else:
                gain = _gain(criterion, left, total, zero, purity) if key != following else -1.0
        if (
            gain >= best - tie
            and key != following
            and (gain > best + tie or key < best_code)
            and _allowed(left_size, left_weight, total, min_leaf)
            and monotone * excess <= 0
        ):
            best, best_code = gain, key
    return best, best_code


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
                score += axis[slot] * tallies[place + 1, slot]
            scores[place] = score / tallies[place + 1, WEIGHT]
        for slot in range(AMOUNTS, width if remaining else 0):  # A step of the power method.
            share, axis[slot] = total[slot] / total[WEIGHT], 0.0
            for place in range(n_present):
                level = tallies[place + 1]
                axis[slot] += (level[slot] - share * level[WEIGHT]) * scores[place] / total[WEIGHT]


@inner
def _search_subsets(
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
    n_present = as_int(0)
    for i in range(len(items)):
        keys[i] = codes[rows[i]]
        if places[keys[i]] == MISSING_CODE:
            places[keys[i]], work.picked[n_present] = 0, keys[i]
            n_present += 1
    _sort(work.picked, n_present, n_levels, order, work.spare_order, work.counters)
    for place in range(n_present):
        present[place] = work.picked[order[place]]
        places[present[place]] = place
    _tally(criterion, places, keys[: len(rows)], as_int(0), items, keys, tallies[: n_present + 1])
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
        _sort(work.picked, n_present, as_int(2**32), order, work.spare_order, work.counters)
    purity = 0.0 if criterion == SQUARES else _class_purity(criterion, total, tallies[0])
    for slot in range(len(total)):
        left[slot] = tallies[1, slot] if exhaustive else 0.0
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
            left[slot] += sign * tallies[mover + 1, slot]
        gain = _gain(criterion, left, total, tallies[0], purity)
        bar = best - tie if later_wins and best_step >= 0 else best + tie
        if gain > bar and _allowed(left[SIZE], left[WEIGHT], total, min_leaf):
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


@inlined
def _side(split: np.record, code: int, levels: Array) -> int:
    if code == MISSING_CODE:
        return UNKNOWN
    if split.first == split.last:
        return int(code > split.code)
    place, length = as_int(split.first), as_int(split.last - split.first)
    while length > 1:
        half = length >> 1
        place += half if levels[place + half] >> 2 <= code else 0
        length -= half
    return levels[place] & 3 if levels[place] >> 2 == code else UNKNOWN


@inner
def _place_cut(split: np.record, rows: Array, all_rows: Array, codes: Array, values: Array) -> None:
    """Cut midway between the last LOW value of `rows` and the next value of `all_rows`."""
    # Distances wrap around, so the least one is on the side that we want. Its row rides along.
    low = high = 2**63 - 1
    last_low = as_int(split.code)
    for row in rows:
        low = min(low, (last_low - codes[row] & MISSING_CODE) << 31 | row)
    last_low -= low >> 31
    for row in all_rows:
        high = min(high, (codes[row] - last_low - 1 & MISSING_CODE) << 31 | row)
    below, above = values[low & 0x7FFFFFFF], values[high & 0x7FFFFFFF]
    middle = below / 2 + above / 2
    split.code, split.cut = last_low, middle if middle > below else above


@inner
def _rank_splits(
    columns: Columns,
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
    for turn in range(rules.mtry if rules.mtry else p):
        variable = turn
        if rules.mtry:
            drawn = turn + _random_below(work.random_state, p - turn)
            variable = work.variables[drawn]
            work.variables[drawn], work.variables[turn] = work.variables[turn], variable
        if variable == skipped:
            continue
        codes, known_rows = columns.codes[variable], rows
        items, total, known_reach, bonus = work.items[: len(rows)], node_total, reach, 0.0
        if columns.incomplete[variable]:
            n_known = 0
            for row in rows:
                work.known_rows[np.uint32(n_known)] = row
                n_known += codes[row] != MISSING_CODE
            known_rows = work.known_rows[:n_known]
            if n_known < 2:
                continue
            if n_known < len(rows):
                items, total = work.known_items[:n_known], work.known_total[:width]
                known_mean, _, known_reach, _ = _load(
                    known_rows, target, counts, rules, items, total
                )
                if rules.unplaced == OWN_BRANCH:  # Parting the missing from the rest gains too.
                    whole, known = node_total[WEIGHT], total[WEIGHT]
                    bonus = (known_mean - mean) * (known_mean - mean) * known * whole
                    bonus = bonus / (whole - known) if whole > known else 0.0
        cost = preferences.cost[variable]
        if rules.criterion == AGREEMENT:
            bonus, cost = max(total[AMOUNTS], total[AMOUNTS + 1]), 1.0
        bar = ranked[n_ranked - 1].gain if n_ranked == len(ranked) else rules.min_gain
        code = n_entries = 0
        if columns.n_levels[variable]:
            gain, n_entries = _search_subsets(
                codes,
                known_rows,
                items,
                total,
                columns.span[variable],
                bar * cost - bonus,
                tie,
                rules,
                work,
            )
            if n_entries == 0:
                continue
        else:
            gain, code = _search_cuts(
                codes, known_rows, items, total, columns.span[variable],
                preferences.monotone[variable], known_reach, bar * cost - bonus, tie,
                rules.criterion, rules.min_leaf, work.keys, work.picked, work.order,
                work.spare_order, work.counters, work.tallies, work.left[:width],
            )  # fmt: skip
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
            _place_cut(split, rows, all_rows, codes, columns.values[split.variable])
        if rules.orient:
            low_weight = low_sum = high_weight = high_sum = 0.0
            for i in range(len(rows)):
                side, weight = _side(split, codes[rows[i]], levels), work.items[i].weight
                low_weight += weight * (side == LOW)
                high_weight += weight * (side == HIGH)
                low_sum += weight * (side == LOW) * (target.y[rows[i]] - mean)
                high_sum += weight * (side == HIGH) * (target.y[rows[i]] - mean)
            split.flipped = low_sum / low_weight >= high_sum / high_weight
    return n_ranked


@inlined
def _surrogate_rules(rules: Rules, to_beat: float) -> Rules:
    return Rules(
        AGREEMENT, 0.0, 2.0, to_beat, False, 0, 0, 0, 0, 0, 0, 0, False, 0, rules.orient
    )  # fmt: skip


@inner
def _describe(
    node: np.record, total: Array, ones: float, loss: Array, class_weights: Array
) -> None:
    """Fill in the node's class weights, and its risk: the least loss, or the sum of squares."""
    for label in range(len(class_weights)):
        class_weights[label] = total[AMOUNTS + label]
    if len(class_weights) == 2:  # Two classes may be tallied as numbers.
        class_weights[0], class_weights[1] = node.weight - ones, ones
    node.risk = np.inf if len(loss) else node.squares
    for predicted in range(len(loss)):
        risk = 0.0
        for label in range(len(loss)):
            risk += class_weights[label] * loss[label, predicted]
        node.risk = min(node.risk, risk)


@inner
def _partition(
    rows: Array, split: np.record, codes: Array, levels: Array, spare: Array, unknown: Array
) -> tuple[int, int]:
    """Deal `rows` out by side: LOW to the front of `rows`, the others to `spare` and `unknown`."""
    n_low = n_high = n_unknown = 0
    last_low, is_factor = split.code, split.first < split.last
    for row in rows:
        code = codes[row]
        side = _side(split, code, levels) if is_factor else as_int(code > last_low)
        if code == MISSING_CODE or (is_factor and side == UNKNOWN):
            unknown[n_unknown] = row
            n_unknown += 1
        else:
            rows[np.uint32(n_low)] = spare[np.uint32(n_high)] = row
            n_low += 1 - side
            n_high += side
    return n_low, n_high


@inner
def _place_others(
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
                side = _side(surrogate, codes[surrogate.variable, row], levels)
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


@outer
def grow(
    columns: Columns,
    target: Target,
    all_counts: Array,
    seeds: Array,
    prices: Array,
    rules: Rules,
    preferences: Preferences,
    work: Scratch,
    grown: Grown,
    stop: Array,
) -> int:
    """Grow a tree on each row of `all_counts`, which says how often each case is in its sample.

    A split must save its tree's price in risk to outlast pruning, so growth stops where none can.
    Returns the number of nodes, or says which of `grown`'s arrays is too short.
    """
    nodes, trees, levels, waiting = grown.nodes, grown.trees, grown.trees.levels, work.waiting
    sides = Target(work.sides, preferences.surrogate_weights, as_int(2))
    n_nodes = work.levels_used[0] = 0
    for tree in range(len(all_counts)):
        counts, n_rows = all_counts[tree], 0
        for row in range(len(counts)):
            work.rows[np.uint32(n_rows)] = row
            n_rows += (counts[row] > 0) & (target.weights[row] > 0)
        for variable in range(len(work.variables)):
            work.variables[variable] = variable
        work.random_state[0] = seeds[tree]
        if n_nodes == len(nodes):
            return OUT_OF_NODES
        root = nodes[n_nodes]
        root.parent, root.start, root.stop, root.depth, root.budget = -1, 0, n_rows, 0, np.inf
        trees.roots[tree] = unseen = n_nodes
        n_nodes += 1
        n_splits = first_waiting = n_waiting = 0
        while not stop[0]:
            for index in range(unseen, n_nodes):
                node = nodes[index]
                rows = work.rows[node.start : node.stop]
                node.mean, node.squares, reach, ones = _load(
                    rows, target, counts, rules, work.items, work.total
                )
                node.size, node.weight = work.total[SIZE], work.total[WEIGHT]
                node.jump = node.n_children = node.n_splits = node.n_surrogates = 0
                step, detour = trees.steps[index], trees.detours[index]
                step.cut, step.variable, step.jump = -np.inf, 0, 0
                detour.first = detour.last = detour.fallback = detour.n_surrogates = 0
                detour.unseen_goes_high = rules.unplaced == OWN_BRANCH
                _describe(node, work.total, ones, preferences.loss, grown.class_weights[index])
                node.budget = min(node.budget, node.risk)
                if (
                    node.size >= rules.min_split
                    and node.squares > 0
                    and node.budget > prices[tree]
                    and node.depth < rules.max_depth
                    and n_splits < rules.max_splits
                ):
                    scale = node.squares if rules.criterion == SQUARES else node.weight
                    node.n_splits = _rank_splits(
                        columns, rows, rows, target, counts, node.mean, scale, reach,
                        as_int(-1), rules, preferences, work, grown.splits[index], levels,
                    )  # fmt: skip
                    if node.n_splits < 0:
                        return OUT_OF_LEVELS
                    waiting[n_waiting] = index
                    n_waiting += node.n_splits > 0
            if first_waiting == n_waiting or n_splits == rules.max_splits:
                break
            chosen = first_waiting if rules.order == BREADTH_FIRST else n_waiting - 1
            for place in range(n_waiting - 2 if rules.order == BEST_FIRST else -1, -1, -1):
                if grown.splits[waiting[place], 0].gain >= grown.splits[waiting[chosen], 0].gain:
                    chosen = place
            index = waiting[chosen]
            if rules.order == BREADTH_FIRST:
                first_waiting += 1
            else:
                n_waiting -= 1
                for place in range(chosen, n_waiting):
                    waiting[place] = waiting[place + 1]

            node, split = nodes[index], grown.splits[index, 0]
            rows, high, unknown = work.rows[node.start : node.stop], work.high_rows, work.unplaced
            n_low, n_high = _partition(
                rows, split, columns.codes[split.variable], levels, high, unknown
            )
            n_placed = n_low + n_high
            for i in range(n_low, len(rows)):
                rows[i] = high[i - n_low] if i < n_placed else unknown[i - n_placed]
            low_weight = high_weight = 0.0
            if rules.n_surrogates or (rules.unplaced == FOLLOW_MAJORITY and n_placed < len(rows)):
                for i in range(n_placed):
                    sides.y[rows[i]] = (i >= n_low) != split.flipped  # 1 for rpart's right.
                    low_weight += sides.weights[rows[i]] * (i < n_low)
                    high_weight += sides.weights[rows[i]] * (i >= n_low)
            surrogates = trees.surrogates[index]
            if rules.n_surrogates:
                mimic = _surrogate_rules(rules, max(low_weight, high_weight))
                share = _load(rows[:n_placed], sides, counts, mimic, work.items, work.total)[0]
                node.n_surrogates = _rank_splits(
                    columns, rows[:n_placed], rows, sides, counts, share, low_weight + high_weight,
                    share, as_int(split.variable), mimic, preferences, work, surrogates, levels,
                )  # fmt: skip
                if node.n_surrogates < 0:
                    return OUT_OF_LEVELS
                for turn in range(node.n_surrogates):
                    surrogates[turn].flipped = surrogates[turn].flipped != split.flipped
            node.low_weight, node.high_weight = low_weight, high_weight
            if n_placed < len(rows) or node.n_surrogates:
                n_low, n_high = _place_others(
                    rows, n_low, n_high, surrogates[: node.n_surrogates], node, columns.codes,
                    levels, sides.weights, rules, high, unknown,
                )  # fmt: skip

            n_children = 3 if rules.unplaced == OWN_BRANCH and n_low + n_high < len(rows) else 2
            if n_nodes + n_children > len(nodes):
                return OUT_OF_NODES
            node.jump = n_nodes - index
            node.n_children = n_children
            step, detour = trees.steps[index], trees.detours[index]
            step.cut, step.variable, step.jump = split.cut, split.variable, node.jump + HIGH
            detour.first, detour.last = split.first, split.last
            detour.n_surrogates = node.n_surrogates * rules.use_surrogates
            if n_children == 3:
                detour.fallback = node.jump + UNKNOWN
            elif rules.unplaced == FOLLOW_MAJORITY and n_low != n_high:
                detour.fallback = node.jump + (n_high > n_low)
            unseen, start = n_nodes, as_int(node.start)
            for side in range(n_children):
                length = n_low if side == LOW else n_high if side == HIGH else node.stop - start
                child = nodes[n_nodes]
                child.parent, child.start, child.stop = index, start, start + length
                child.depth, child.budget = node.depth + 1, node.budget - prices[tree]
                start += length
                n_nodes += 1
            n_splits += 1
    return n_nodes
