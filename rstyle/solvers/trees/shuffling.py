"""A tree's loss when one variable is shuffled, for a forest's importances."""

import numpy as np

from rstyle.solvers.trees.compiling import entry, inlined
from rstyle.solvers.trees.layout import UNKNOWN, Trees
from rstyle.solvers.trees.routing import side_of_value

Array = np.ndarray
# A forest's `value`, `mixture` and `shares`. With no `mixture`, a leaf is scored by its vote.
LeafValues = tuple[Array, Array, Array]


@inlined
def _follow(trees: Trees, node: int, value: float) -> int:
    """The next node, in a tree that places every row."""
    step = trees.steps[node]
    if step.cut == step.cut:
        return node + step.jump - (value < step.cut)
    detour = trees.detours[node]
    side = side_of_value(value, step.cut, detour.first, detour.last, trees.levels)
    return node + (detour.fallback if side == UNKNOWN else step.jump - 1 + side)


@inlined
def _loss(leaf_values: LeafValues, leaf: int, y: float) -> float:
    value, mixture, shares = leaf_values
    error = value[leaf] - y
    if len(mixture) and mixture[leaf] >= 0:
        error = 1 - shares[mixture[leaf], int(y)]
    elif shares.shape[1]:
        error = 1.0 * (error != 0)
    return error * error


@entry
def permutation_losses(
    trees: Trees,
    root: int,
    values: Array,
    rows: Array,
    leaves: Array,
    offsets: Array,
    y: Array,
    leaf_values: LeafValues,
    last_seen: Array,
    by_class: Array,
    by_case: Array,
) -> None:
    """Add up how much worse one tree predicts `rows` when each variable is shuffled among them.

    `rows` come in random order, and each borrows a variable from the row that is that variable's
    offset further on. Only the variables on a row's own path can change its leaf. `by_class` is
    variables × classes, with one column for squared error; `by_case` may be empty.
    """
    steps, is_regression = trees.steps, by_class.shape[1] == 1
    for variable in range(len(last_seen)):
        last_seen[variable] = -1
    for place in range(len(rows)):
        row, node = rows[place], root
        loss = _loss(leaf_values, leaves[row], y[row])
        while steps[node].jump:
            variable = steps[node].variable
            donor = place + offsets[variable]
            borrowed = values[variable, rows[donor - len(rows) if donor >= len(rows) else donor]]
            other, node = (
                _follow(trees, node, borrowed),
                _follow(trees, node, values[variable, row]),
            )
            if other == node or last_seen[variable] == place:
                continue
            last_seen[variable] = place
            while steps[other].jump:
                tested = steps[other].variable
                own = values[tested, row]
                other = _follow(trees, other, borrowed if tested == variable else own)
            change = _loss(leaf_values, other, y[row]) - loss
            by_class[variable, 0 if is_regression else int(y[row])] += change
            if len(by_case):
                by_case[variable, row] += change
