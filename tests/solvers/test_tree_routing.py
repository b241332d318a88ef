"""Every way of dropping rows down trees, against a walk of one row at a time."""

import numpy as np
import pytest

from rstyle.solvers.trees import routing
from rstyle.solvers.trees.coding import code_columns
from rstyle.solvers.trees.growth import Grower
from rstyle.solvers.trees.layout import FOLLOW_MAJORITY, OWN_BRANCH, STAY, Rules, Target


def side_of(value, cut, entries):
    if np.isnan(value):
        return None
    if not np.isnan(cut):
        return int(value >= cut)
    return {entry // 4: entry % 4 for entry in entries if entry % 4 < 2}.get(int(value))


def walk(trees, node, case):
    while (step := trees.steps[node])["jump"]:
        first, last, fallback, n_surrogates, unseen_goes_high = trees.detours[node].tolist()
        value = case[step["variable"]]
        side = side_of(value, step["cut"], trees.levels[first:last].tolist())
        if side is None and unseen_goes_high and not np.isnan(value):
            side = 1
        for other in trees.surrogates[node, :n_surrogates]:
            entries = trees.levels[other["first"] : other["last"]].tolist()
            found = side_of(case[other["variable"]], other["cut"], entries)
            if side is None and found is not None:
                side = found ^ int(other["flipped"])
        if side is None and not fallback:
            break
        node += fallback if side is None else int(step["jump"]) - 1 + side
    return node


def cases(random, n, n_levels, missing):
    x = random.normal(size=(n, len(n_levels)))
    x[:, -1] = random.choice([-2.0, -1.0, 1.0, 3.0], n)  # The cuts include 0.
    for column in np.flatnonzero(n_levels):
        x[:, column] = random.integers(n_levels[column], size=n)
    x[random.random(n) < missing, 1] = np.nan
    return x


@pytest.mark.parametrize("n_levels", [[0, 0, 0], [3, 0, 40, 0], [64, 5, 0], [0, 0, 65, 0]])
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(
    "rules",
    [
        Rules(unplaced=STAY, mtry=2),
        Rules(unplaced=FOLLOW_MAJORITY, mtry=1),
        Rules(unplaced=OWN_BRANCH),
        Rules(unplaced=OWN_BRANCH, max_splits=6),
        Rules(unplaced=FOLLOW_MAJORITY, n_surrogates=2, orient=True),
    ],
)
def test_rows_stop_where_a_walk_stops(n_levels, missing, rules, monkeypatch):
    random, n = np.random.default_rng(len(n_levels)), 150
    columns = code_columns(cases(random, n, n_levels, missing), np.array(n_levels))
    grower = Grower(columns, Target(random.normal(size=n), np.ones(n), 0), rules)
    trees = grower.grow(random.poisson(1.5, (2, n)), np.array([1, 2])).trees
    new = cases(random, 157, n_levels, 0)
    new[100:] = cases(random, 57, n_levels, missing)
    new[:, -1] = random.choice([-np.inf, -1.5, -5e-324, -0.0, 0.0, 2.0, np.inf], len(new))
    expected = [[walk(trees, int(root), case) for case in new] for root in trees.roots]
    np.testing.assert_array_equal(routing.reach(trees, new.T), expected)
    np.testing.assert_array_equal(routing.reach(trees, new[:3].T), np.array(expected)[:, :3])
    monkeypatch.setattr(routing, "MAX_BLOCK_ROWS", 40)  # Some blocks then have no missing value.
    np.testing.assert_array_equal(routing.reach(trees, new.T), expected)
