"""The loop over a tree's nodes."""

import numpy as np

from rstyle.solvers.trees.compiling import as_int, entry, inlined, inner
from rstyle.solvers.trees.grower.bins import load_totals, tally_children
from rstyle.solvers.trees.grower.ranking import OUT_OF_LEVELS, rank_splits
from rstyle.solvers.trees.grower.sides import partition, place_others
from rstyle.solvers.trees.grower.tallies import load_items, sampled_rows
from rstyle.solvers.trees.layout import (
    AGREEMENT,
    AMOUNTS,
    BEST_FIRST,
    BREADTH_FIRST,
    FOLLOW_MAJORITY,
    HIGH,
    LOW,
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

OUT_OF_NODES = -1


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


@entry
def grow(
    columns: Columns,
    target: Target,
    all_counts: Array,
    seeds: Array,
    price: float,
    rules: Rules,
    preferences: Preferences,
    work: Scratch,
    grown: Grown,
    stop: Array,
) -> int:
    """Grow a tree on each row of `all_counts`, which says how often each case is in its sample.

    A split must save the `price` in risk to outlast pruning, so growth stops where none can.
    Returns the number of nodes, or says which of `grown`'s arrays is too short.
    """
    nodes, trees, levels, waiting = grown.nodes, grown.trees, grown.trees.levels, work.waiting
    sides = Target(work.sides, preferences.surrogate_weights, 2)
    n_nodes = work.levels_used[0] = 0
    for tree in range(len(all_counts)):
        counts = all_counts[tree]
        n_rows = sampled_rows(counts, target.weights, work.rows)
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
                node.mean = reach = ones = 0.0
                node.squares = load_totals(work.bins, index, work.total)
                if node.squares < 0:
                    node.mean, node.squares, reach, ones = load_items(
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
                    and node.budget > price
                    and node.depth < rules.max_depth
                    and n_splits < rules.max_splits
                ):
                    scale = node.squares if rules.criterion == SQUARES else node.weight
                    node.n_splits = rank_splits(
                        columns, as_int(index), rows, rows, target, counts, node.mean, scale, reach,
                        -1, rules, preferences, work, grown.splits[index], levels,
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
            n_low, n_high = partition(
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
                share = load_items(rows[:n_placed], sides, counts, mimic, work.items, work.total)[0]
                node.n_surrogates = rank_splits(
                    columns, as_int(index), rows[:n_placed], rows, sides, counts, share,
                    low_weight + high_weight, share, as_int(split.variable), mimic, preferences,
                    work, surrogates, levels,
                )  # fmt: skip
                if node.n_surrogates < 0:
                    return OUT_OF_LEVELS
                for turn in range(node.n_surrogates):
                    surrogates[turn].flipped = surrogates[turn].flipped != split.flipped
            node.low_weight, node.high_weight = low_weight, high_weight
            if n_placed < len(rows) or node.n_surrogates:
                n_low, n_high = place_others(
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
                child.depth, child.budget = node.depth + 1, node.budget - price
                start += length
                n_nodes += 1
            n_splits += 1
            is_last = n_splits == rules.max_splits
            tally_children(work.bins, nodes, as_int(index), target, work, is_last)
    return n_nodes
