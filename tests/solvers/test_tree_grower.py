"""The grower, the router and the pruning against brute force."""

import itertools

import numpy as np
import pytest
from scipy.special import xlogy

from rstyle.solvers.trees import growth
from rstyle.solvers.trees.coding import code_columns
from rstyle.solvers.trees.grower.abreast import sorting_networks
from rstyle.solvers.trees.growth import Grower, preferences_for
from rstyle.solvers.trees.layout import (
    BEST_FIRST,
    ENTROPY,
    FOLLOW_MAJORITY,
    GINI,
    SQUARES,
    Rules,
    Target,
)
from rstyle.solvers.trees.pruning import snip, sum_above, weakest_links
from rstyle.solvers.trees.routing import reach

KINDS = [(SQUARES, 0), (GINI, 2), (GINI, 5), (ENTROPY, 2), (ENTROPY, 4)]


def moments(y, weights, n_classes):
    columns = np.eye(n_classes)[y.astype(int)] if n_classes else np.c_[y, y * y]
    return np.c_[np.ones(len(y)), columns] * weights[:, None]


def impurity(criterion, sums):
    weight, rest = sums[..., 0], sums[..., 1:]
    if criterion == SQUARES:
        return rest[..., 1] - rest[..., 0] ** 2 / weight
    if criterion == GINI:
        return weight - (rest**2).sum(-1) / weight
    return xlogy(weight, weight) - xlogy(rest, np.maximum(rest, 0) + 1e-300).sum(-1)


def best_cut(criterion, column, rows, min_leaf):
    """The best gain over every cut of the known values."""
    order = np.argsort(column)[: np.isfinite(column).sum()]
    left = np.cumsum(rows[order], axis=0)
    total, sizes = left[-1], np.arange(1, len(order))
    allowed = (np.diff(column[order]) > 0) & (np.minimum(sizes, len(order) - sizes) >= min_leaf)
    left = left[:-1][allowed]
    gains = (
        impurity(criterion, total) - impurity(criterion, left) - impurity(criterion, total - left)
    )
    return gains.max(initial=0)


def awkward_problem(seed, n, n_classes, signal):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, 6))
    x[:, 1] = x[:, 1].round(1)
    x[:, 2] = np.maximum(x[:, 2] - 1, 0)
    x[:, 3] = x[:, 3] > 0.5
    x[:, 4] = 1e9 + x[:, 4].round(3)
    y = signal * (x[:, 0] + x[:, 2]) + random.standard_t(3, size=n)
    x[random.random(n) < 0.2, 5] = np.nan
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)).astype(float)
    return x, y, random.exponential(size=n) + 0.01


def grow(x, y, weights, n_classes, rules, n_levels=None, preferences=None):
    columns = code_columns(x, np.zeros(x.shape[1]) if n_levels is None else n_levels)
    grower = Grower(columns, Target(y, weights, n_classes), rules, preferences)
    return grower.grow(np.ones((1, len(y)))), grower.scratch.rows


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
@pytest.mark.parametrize(
    ("n", "signal", "min_leaf"), [(60, 1, 1), (700, 0, 1), (6000, 0, 30), (6000, 1, 1)]
)
def test_each_variables_best_cut_is_exact(criterion, n_classes, n, signal, min_leaf):
    x, y, weights = awkward_problem(n + n_classes, n, n_classes, signal)
    rules = Rules(criterion, min_leaf=min_leaf, max_depth=3, n_competitors=5)
    grown, rows = grow(x, y, weights, n_classes, rules)
    single, _ = grow(x, y, weights, n_classes, rules._replace(n_competitors=0))
    np.testing.assert_array_equal(single.trees.steps, grown.trees.steps)
    for node, splits in zip(grown.nodes, grown.splits, strict=True):
        if node["jump"]:
            inside = rows[node["start"] : node["stop"]]
            sums = moments(y, weights, n_classes)[inside]
            expected = [
                best_cut(criterion, c, sums, min_leaf) for c in x[inside].T if np.isfinite(c).any()
            ]
            found = splits["gain"][: node["n_splits"]]
            expected = np.sort([gain for gain in expected if gain > 1e-9])[::-1]
            np.testing.assert_allclose(found[found > 1e-9], expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS[:3])
def test_many_columns_of_every_density_are_cut_exactly(criterion, n_classes):
    random = np.random.default_rng(n_classes)
    _, y, weights = awkward_problem(7, 1200, n_classes, 0)
    x = random.exponential(size=(1200, 21)) * (random.random((1200, 21)) < np.linspace(0, 1, 21))
    x[:, ::4] = x[:, ::4].round()
    # In the node of these rows, a sparse column has more keys than a lane holds.
    x[:, 1], x[:, 2] = np.arange(1200) < 560, (np.arange(1200) < 550) * random.random(1200)
    weights[560:] *= 3
    y[560:] = y[560:] * (random.random(640) < 0.1) if n_classes else y[560:] + 9
    grown, rows = grow(x, y, weights, n_classes, Rules(criterion, 9, 2, n_competitors=20))
    assert 560 in grown.nodes["size"]
    for node, splits in list(zip(grown.nodes, grown.splits, strict=True))[:120]:
        inside = rows[node["start"] : node["stop"]]
        sums = moments(y, weights, n_classes)[inside]
        found = np.zeros(21)
        for split in splits[: node["n_splits"]]:
            is_low = x[inside, split["variable"]] < split["cut"]
            found[split["variable"]] = best_cut(criterion, 1.0 - is_low, sums, 2)
        if node["jump"]:
            expected = [best_cut(criterion, column, sums, 2) for column in x[inside].T]
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(("n", "p"), [(30, 8), (30, 2), (400, 2)])
def test_gini_cuts_are_exact_with_very_uneven_weights(n, p):
    def gain(is_low, sums):
        low, high = sums[is_low].sum(axis=0), sums[~is_low].sum(axis=0)
        distance = ((low[1:] / low[0] - high[1:] / high[0]) ** 2).sum()
        return distance * low[0] * high[0] / (low[0] + high[0])

    for seed in range(10):
        random = np.random.default_rng(seed)
        x, y = random.normal(size=(n, p)), random.integers(3, size=n) * 1.0
        weights = random.uniform(1, 2, n) * np.where(y == 0, 1e9, 1)
        root = grow(x, y, weights, 3, Rules(GINI, 2, 1))[0].splits[0, 0]
        sums = moments(y, weights, 3)
        best = max(gain(column < cut, sums) for column in x.T for cut in np.sort(column)[1:])
        assert gain(x[:, root["variable"]] < root["cut"], sums) > best - 1e-11 * weights.sum()
        assert root["gain"] == pytest.approx(best, abs=1e-11 * weights.sum())


def test_every_sorting_network_sorts():
    pairs, networks = sorting_networks()
    assert np.all(networks[:, 0] >= np.arange(len(networks)))
    for size, start, stop in np.unique(networks, axis=0):
        keys = np.random.default_rng(size).random((size, 50))
        for a, b in pairs[start:stop].tolist():
            keys[a], keys[b] = np.minimum(keys[a], keys[b]), np.maximum(keys[a], keys[b])
        assert np.all(np.diff(keys, axis=0) >= 0)


@pytest.mark.parametrize(("criterion", "n_classes"), KINDS)
def test_a_factor_split_is_the_best_of_all_subsets(criterion, n_classes):
    _, y, weights = awkward_problem(1, 300, n_classes, 0)
    codes = np.random.default_rng(2).choice([0, 3, 4, 9, 17, 40, 41, 77], 300)
    grown, _ = grow(
        codes[:, None] * 1.0, y, weights, n_classes, Rules(criterion, max_depth=1), [80]
    )
    sums = moments(y, weights, n_classes)

    def gain(is_left):
        sides = sums[is_left].sum(0), sums[~is_left].sum(0)
        return impurity(criterion, sums.sum(0)) - sum(impurity(criterion, side) for side in sides)

    subsets = (s for size in range(1, 5) for s in itertools.combinations(np.unique(codes), size))
    best = max(gain(np.isin(codes, subset)) for subset in subsets)
    assert grown.splits["gain"][0, 0] == pytest.approx(best)
    assert gain(reach(grown.trees, codes[None] * 1.0)[0] == 1) == pytest.approx(best)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_thousands_of_levels_that_decide_the_class_are_sorted_out_exactly(n_classes):
    random = np.random.default_rng(3)
    codes = random.integers(3000, size=9000)
    y = random.integers(n_classes, size=3000)[codes] * 1.0
    grown, _ = grow(codes[:, None] * 1.0, y, np.ones(9000), n_classes, Rules(GINI), [3000])
    assert len(grown.nodes) == 2 * n_classes - 1
    np.testing.assert_array_equal(grown.nodes["mean"][reach(grown.trees, codes[None] * 1.0)[0]], y)


@pytest.mark.parametrize("with_detours", [False, True])
@pytest.mark.parametrize("max_splits", [5, 400])
def test_rows_are_routed_to_the_leaves_that_they_grew(with_detours, max_splits):
    x, y, weights = awkward_problem(4, 4503, 0, 1)
    x[:, 3] = np.arange(4503) % 50
    x = x if with_detours else x[:, :5]
    n_levels = 50 * (np.arange(x.shape[1]) == 3) * with_detours
    rules = Rules(max_splits=max_splits, order=BEST_FIRST, n_surrogates=2, orient=True)
    preferences = preferences_for(x.shape[1], surrogate_weights=weights)
    grown, rows = grow(x, y, weights, 0, rules, n_levels, preferences)
    expected = np.zeros(len(y), int)
    for index, node in enumerate(grown.nodes):  # Children come later, and overwrite their parents.
        expected[rows[node["start"] : node["stop"]]] = index
    np.testing.assert_array_equal(reach(grown.trees, x.T)[0], expected)


def test_neighbouring_doubles_and_huge_values_are_told_apart():
    x = np.array([-1.7e308, -1.6e308, 1.0, np.nextafter(1.0, 2), 1.6e308, 1.7e308])
    grown, _ = grow(x[:, None], np.arange(6.0), np.ones(6), 0, Rules())
    np.testing.assert_array_equal(grown.nodes["mean"][reach(grown.trees, x[None])[0]], np.arange(6))


@pytest.mark.parametrize("n", [1, 2, 40, 41, 193, 9000])
def test_codes_are_in_the_order_of_the_values(n):
    random = np.random.default_rng(n)
    z = random.normal(size=n)
    extremes = [-np.nan, np.nan, -0.0, 0.0, 5e-324, -5e-324, 1.7e308, -1.7e308, -1.0]
    x = np.c_[z, 1e9 + z, -1 - 1e-15 * abs(z), z.round(1), z > 1, random.choice(extremes, n)]
    x = np.c_[x, z.round(3), np.maximum(z, 1), np.full(n, np.nan)]
    x[::7, 1] = np.nan
    columns = code_columns(x, np.zeros(9))
    np.testing.assert_array_equal(columns.incomplete, np.isnan(x).any(axis=0))
    for column, codes, span in zip(x.T, columns.codes, columns.span, strict=True):
        known = ~np.isnan(column)
        ranks = [np.unique(part[known], return_inverse=True)[1] for part in (column, codes)]
        np.testing.assert_array_equal(*ranks)
        np.testing.assert_array_equal(codes < span, known)


def test_a_tree_that_outgrows_its_storage_is_grown_again(monkeypatch):
    x, y, weights = awkward_problem(5, 400, 0, 1)
    x[:, 3] = np.arange(400) % 200
    arguments = x, y, weights, 0, Rules(unplaced=FOLLOW_MAJORITY), [0, 0, 0, 200, 0, 0]
    roomy = reach(grow(*arguments)[0].trees, x.T)
    monkeypatch.setattr(growth, "FIRST_CAPACITY", 2)
    np.testing.assert_array_equal(reach(grow(*arguments)[0].trees, x.T), roomy)


def test_weakest_links_give_the_best_subtree_at_every_price():
    x, y, weights = awkward_problem(6, 300, 0, 0.3)
    grown, _ = grow(x[:, :5], y, weights, 0, Rules(min_leaf=3))
    nodes, risk = grown.nodes, grown.nodes["squares"]

    def least_cost(node, price):
        low = node + nodes["jump"][node]
        split = least_cost(low, price) + least_cost(low + 1, price) if low > node else np.inf
        return min(risk[node] + price, split)

    complexity = weakest_links(nodes, risk)
    for price in np.geomspace(0.01, risk[0], 40):
        pruned = snip(grown, complexity > price)[0].nodes
        leaves = pruned[pruned["jump"] == 0]
        assert leaves["squares"].sum() + price * len(leaves) == pytest.approx(least_cost(0, price))
        assert sum_above(complexity, np.ones(len(risk)), np.array([price])) == len(leaves) - 1
