"""Each number that a tree model reports, counted again from awkward data in plain numpy."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy

from rstyle import (
    cv_tree,
    gbm,
    prune,
    prune_tree,
    randomForest,
    rpart,
    sample,
    set_seed,
    tree,
)
from tests.reference.tree_random import awkward

# Seeds, and the number of classes (0 for numbers).
CASES = list(enumerate([0, 2, 3, 7, 0, 2, 4, 12]))
each_case = pytest.mark.parametrize(("seed", "n_classes"), CASES)


class Sample:
    """A frame, and the same as arrays: `x` has factors as codes, and `y` a column per class."""

    def __init__(self, seed, n_classes, holes=0.1, n=260):
        random = np.random.default_rng(seed)
        self.frame = awkward(random, n, n_classes, holes)
        self.weights = random.uniform(0.3, 3, n) if seed >= 4 else np.ones(n)
        self.folds = random.permutation(n) % 3
        coded = {name: self._numbers(values) for name, values in self.frame.items()}
        self.codes, self.x = coded.pop("y"), coded
        self.y = np.eye(n_classes)[self.codes.astype(int)] if n_classes else self.codes[:, None]

    @staticmethod
    def _numbers(values):
        is_factor = values.dtype == "category"
        return (values.cat.codes.where(values.notna()) if is_factor else values).to_numpy(float)

    def sides(self, name, rows):
        """Every way to part `rows` by a variable, as splits × rows."""
        values = self.x[name][rows]
        present = np.unique(values)
        if name != "group":
            return values <= present[:-1, None]
        subsets = [s for k in range(1, len(present)) for s in itertools.combinations(present, k)]
        return np.array([np.isin(values, s) for s in subsets], bool).reshape(-1, len(rows))

    def known(self, name, rows):
        return rows[~np.isnan(self.x[name][rows])]

    def gains(self, sides, rows, entropy=False, y=None):
        """The fall in entropy, or in squared error, which for classes is the Gini index."""
        weights = self.weights[rows]
        amounts = weights[:, None] * (self.y if y is None else y)[rows]

        def purity(marks):
            sums, total = marks @ amounts, (marks @ weights)[:, None]
            return (xlogy(sums, sums / total) if entropy else sums**2 / total).sum(axis=1)

        return purity(sides) + purity(~sides) - purity(np.ones((1, len(rows))))


def rows_in(fit, node):
    numbers = fit.frame.index[fit.where].tolist()
    shifts = [max(number.bit_length() - int(node).bit_length(), 0) for number in numbers]
    return np.flatnonzero(np.right_shift(numbers, shifts) == node)


def goes_left(data, split, rows):
    values = data.x[split.Index][rows]
    if split.csplit:
        return np.array(list(split.csplit))[values.astype(int)] == "L"
    return (values < split.index) == (split.ncat < 0)


@each_case
@pytest.mark.parametrize("entropy", [False, True])
def test_rparts_improvements_surrogates_and_importances(seed, n_classes, entropy):
    data, entropy = Sample(seed, n_classes, holes=0.1 * entropy), entropy and n_classes > 0
    parms = {"split": "information"} if entropy else None
    fit = rpart(
        "y ~ .", data.frame, weights=data.weights, parms=parms, xval=0, maxsurrogate=7, cp=0.005
    )
    credit = pd.Series(0.0, list(data.x))
    for node, table in fit.splits.groupby("node"):
        rows, splits = rows_in(fit, node), list(table.itertuples())
        unit = 1 if n_classes else fit.frame.dev[node]
        for split in (split for split in splits if split.role != "surrogate"):
            known = data.known(split.Index, rows)
            gain = data.gains(goes_left(data, split, known)[None], known, entropy)[0]
            assert (split.count, split.improve * unit) == (len(known), pytest.approx(gain))
        primary, best = splits[0], splits[0].improve * unit
        credit[primary.Index] += best
        placed = data.known(primary.Index, rows)
        total = data.weights[placed].sum()
        majority = max(
            left := data.weights[placed] @ goes_left(data, primary, placed), total - left
        )
        surrogates = {split.Index: split for split in splits if split.role == "surrogate"}
        for name in data.x:
            known = data.known(name, rows)
            sides = data.sides(name, known)
            sides = sides[np.minimum(sides.sum(axis=1), (~sides).sum(axis=1)) >= 7]
            assert data.gains(sides, known, entropy).max(initial=0) <= best * (1 + 1e-9) or (
                name == "group" and n_classes < 3  # Only the cuts of the ordered levels are tried.
            )
            if name == primary.Index:
                continue
            both = data.known(name, placed)
            is_left, weights = goes_left(data, primary, both), data.weights[both]
            if name in surrogates:
                agreed = weights @ (goes_left(data, surrogates[name], both) == is_left)
                adjusted = (agreed - majority) / (total - majority)
                assert_allclose(
                    [agreed / total, adjusted], [surrogates[name].improve, surrogates[name].adj]
                )
                credit[name] += adjusted * best
            if name != "group":
                sides = data.sides(name, both)
                sides = sides[np.minimum(sides.sum(axis=1), (~sides).sum(axis=1)) >= 2]
                most = ((np.vstack([sides, ~sides]) == is_left) @ weights).max(initial=0)
                assert max(most, majority) == pytest.approx(
                    agreed if name in surrogates else majority
                )
    assert_allclose(fit.variable_importance.reindex(credit.index, fill_value=0), credit, atol=1e-9)


@each_case
def test_trees_splits_are_the_best_and_its_deviances_add_up(seed, n_classes):
    data = Sample(seed, n_classes, holes=0)
    fit = tree("y ~ .", data.frame, weights=data.weights, mindev=0.02)
    frame, twice = fit.frame, 2 if n_classes else 1
    for node in frame.index:
        rows = rows_in(fit, node)
        y, weights = data.y[rows], data.weights[rows]
        mean = np.average(y, axis=0, weights=weights)
        losses = -2 * xlogy(y, mean) if n_classes else (y - mean) ** 2
        assert frame.dev[node] == pytest.approx(weights @ losses.sum(axis=1))
        if frame["var"][node] == "<leaf>":
            continue
        saved = frame.dev[node] - frame.dev[2 * node] - frame.dev[2 * node + 1]
        for name in set(data.x) - ({"group"} if n_classes < 3 else set()):
            sides = data.sides(name, rows)
            sides = sides[np.minimum(sides @ weights, ~sides @ weights) >= 5]
            assert twice * data.gains(sides, rows, n_classes > 0).max(initial=0) <= saved + 1e-9


@each_case
@pytest.mark.parametrize("model", [tree, rpart])
def test_residuals(seed, n_classes, model):
    data = Sample(seed, n_classes, holes=0.1 * (model is rpart))
    fit = model("y ~ .", data.frame, weights=data.weights)
    leaves = fit.where[:, None] == fit.where
    means = (leaves * data.weights) @ data.y / (leaves @ data.weights)[:, None]
    if not n_classes:
        assert_allclose(fit.residuals(), (data.y - means)[:, 0], atol=1e-12)
        return
    chance = (means * data.y).sum(axis=1)
    assert_allclose(fit.residuals("pearson"), (1 - chance) / chance, atol=1e-12)
    assert_allclose(fit.residuals("deviance"), -2 * np.log(chance), atol=1e-12)
    assert_array_equal(fit.residuals(), np.argmax(means.round(12), axis=1) != data.codes)


@each_case
def test_rparts_cross_validated_errors(seed, n_classes):
    data = Sample(seed, n_classes)
    fit = rpart("y ~ .", data.frame, weights=data.weights, xval=data.folds, cp=0.02)
    cps, root = fit.cptable.CP.to_numpy(), fit.frame.dev[1]
    typical = np.append(10 * cps[0], np.sqrt(cps[1:] * cps[:-1]))
    losses = np.zeros((len(cps), len(data.y)))
    for held_out in data.folds == np.arange(3)[:, None]:
        kept, weights = data.frame[~held_out], data.weights[~held_out]
        # A fold's price per leaf is the whole tree's, in proportion to its weight.
        scale = root * weights.sum() / data.weights.sum()
        scale /= rpart("y ~ .", kept, weights=weights, xval=0, cp=1).frame.dev[1]
        part = rpart("y ~ .", kept, weights=weights, xval=0, cp=0.02 * scale)
        for row, cp in enumerate(typical):
            predicted = prune(part, cp * scale).predict(data.frame[held_out], "vector")
            errors = predicted - data.codes[held_out]
            losses[row, held_out] = errors != 1 if n_classes else errors**2
    mean = np.average(losses, axis=1, weights=data.weights)[:, None]
    assert_allclose(fit.cptable.xerror, losses @ data.weights / root)
    assert_allclose(fit.cptable.xstd, np.sqrt((losses - mean) ** 2 @ data.weights) / root)


@each_case
def test_cv_trees_deviances(seed, n_classes):
    data = Sample(seed, n_classes, holes=0)
    cv = cv_tree(tree("y ~ .", data.frame, weights=data.weights, mindev=0.02), data.folds)
    totals = np.zeros(len(cv.k))
    for held_out in data.folds == np.arange(3)[:, None]:
        part = tree("y ~ .", data.frame[~held_out], weights=data.weights[~held_out], mindev=0.02)
        for row, k in enumerate(cv.k):
            predicted, y = prune_tree(part, k=k).predict(data.frame[held_out]), data.y[held_out]
            if n_classes:
                chance = (predicted.to_numpy() * y).sum(axis=1)
                losses = -2 * np.log(np.where(chance > 0, chance, 1e-3))
            else:
                losses = (y[:, 0] - predicted) ** 2
            totals[row] += data.weights[held_out] @ losses
    assert_allclose(cv.dev, totals)


@each_case
def test_a_forests_out_of_bag_errors_and_impurity(seed, n_classes):
    data = Sample(seed, n_classes, holes=0)
    set_seed(seed)
    fit = randomForest(
        "y ~ .", data.frame, weights=data.weights, ntree=25, keep_inbag=True, nodesize=4
    )
    details, out = fit.predict(data.frame, predict_all=True, nodes=True), fit.inbag == 0
    each = details.individual[..., None]
    votes = each == data.frame.y.cat.categories.to_numpy() if n_classes else each
    sums, times = np.cumsum(votes * out[..., None], axis=1), np.cumsum(out, axis=1)
    means = sums / np.maximum(times, 1)[..., None]
    if n_classes:
        losses, reported = means.argmax(axis=2) != data.codes[:, None], fit.err_rate["OOB"]
    else:
        losses, reported = (means[..., 0] - data.y) ** 2, fit.mse
    assert_allclose(reported, (losses * (times > 0)).sum(axis=0) / (times > 0).sum(axis=0))
    assert_array_equal(fit.oob_times, times[:, -1])
    seen = times[:, -1] > 0
    assert_allclose(np.asarray(fit.expected()).reshape(len(seen), -1)[seen], means[seen, -1])
    removed = 0
    for leaves, counts in zip(details.nodes.T, fit.inbag.T, strict=True):
        drawn = counts > 0
        marks = leaves == np.unique(leaves[drawn])[:, None]
        amounts = counts[:, None] * data.y
        removed += np.sum((marks @ amounts) ** 2 / (marks @ counts)[:, None])
        removed -= np.sum(amounts.sum(axis=0) ** 2) / counts.sum()
    assert fit.importance.iloc[:, -1].sum() == pytest.approx(removed / 25)


@pytest.mark.parametrize(("seed", "n_classes"), CASES[:4])
def test_a_forests_shuffled_importance_is_the_rise_over_all_swaps(seed, n_classes):
    data = Sample(seed, n_classes, holes=0, n=90)
    set_seed(seed)
    fit = randomForest("y ~ .", data.frame, ntree=1, keep_inbag=True, importance=True, nPerm=1500)
    rows = np.flatnonzero(fit.inbag[:, 0] == 0)
    own, donor = (
        data.frame.iloc[i.ravel()].reset_index(drop=True) for i in np.meshgrid(rows, rows)
    )

    def losses(frame):
        predicted = fit.predict(frame)
        return 1.0 * (predicted != own.y) if n_classes else (predicted - own.y) ** 2

    for name, reported in fit.importance.iloc[:, -2].items():
        rises = losses(own.assign(**{name: donor[name]})) - losses(own)
        error = rises.std() / np.sqrt(1500 * len(rows))
        assert abs(reported - rises.mean()) <= 5 * error + 1e-12


DEVIANCES = {
    "gaussian": lambda y, link: (y - link) ** 2,
    "poisson": lambda y, link: 2 * (np.exp(link) - y * link),
    "bernoulli": lambda y, link: 2 * (np.logaddexp(0, link) - y * link),
    "adaboost": lambda y, link: np.exp((1 - 2 * y) * link),
    "multinomial": lambda y, link: np.logaddexp.reduce(link, axis=1) - link[range(len(y)), y],
}


def boosting_sample(seed, distribution):
    data = Sample(seed, 5 * (distribution == "multinomial"))
    y = {"gaussian": data.codes, "poisson": np.exp(data.codes).round()}.get(distribution)
    if distribution == "multinomial":
        return data, data.codes.astype(int)
    data.frame["y"] = y = 1.0 * (data.codes > 0) if y is None else y
    return data, y


@pytest.mark.parametrize("seed", [3, 4])
@pytest.mark.parametrize("distribution", DEVIANCES)
def test_gbms_error_curves(seed, distribution):
    (data, y), stages = boosting_sample(seed, distribution), range(1, 7)
    options = {"distribution": distribution, "n_trees": 6, "interaction_depth": 3}

    def curve(fit, rows):
        links = (np.asarray(fit.predict(data.frame[rows], count)) for count in stages)
        losses = [DEVIANCES[distribution](y[rows], link) for link in links]
        return np.average(losses, axis=1, weights=data.weights[rows])

    set_seed(seed)
    fit = gbm("y ~ .", data.frame, weights=data.weights, train_fraction=0.75, **options)
    is_training = np.arange(len(y)) < 195
    assert_allclose(fit.train_error, curve(fit, is_training))
    assert_allclose(fit.valid_error, curve(fit, ~is_training))

    options |= {"bag_fraction": 1, "class_stratify_cv": False}
    set_seed(seed)
    folds = np.asarray(sample(np.arange(len(y)) % 4))
    set_seed(seed)
    fit = gbm("y ~ .", data.frame, weights=data.weights, cv_folds=4, **options)
    curves = [
        curve(gbm("y ~ .", data.frame[~out], weights=data.weights[~out], **options), out)
        for out in folds == np.arange(4)[:, None]
    ]
    assert_allclose(fit.cv_error, np.mean(curves, axis=0))


@pytest.mark.parametrize("seed", [2, 3, 4, 5])
def test_gbms_influence_is_the_best_splits_gain_with_missing_values_apart(seed):
    data, rows = Sample(seed, 0), np.arange(260)
    data.weights /= data.weights.mean()
    fit = gbm("y ~ . - group", data.frame, weights=data.weights, bag_fraction=1, n_trees=8)
    credit = pd.Series(0.0, fit.var_names)
    for count in range(8):
        errors, gains = data.y - fit.predict(data.frame, count)[:, None], {}
        for name in credit.index:
            known = data.known(name, rows)
            sides = data.sides(name, known)
            sides = sides[np.minimum(sides.sum(axis=1), (~sides).sum(axis=1)) >= 10]
            gains[name] = data.gains(sides, known, y=errors).max(initial=-np.inf)
            if len(known) < len(rows):
                gains[name] += data.gains(np.isin(rows, known)[None], rows, y=errors)[0]
        credit[max(gains, key=gains.get)] += max(gains.values())
    assert_allclose(fit.summary(plotit=False, order=False, normalize=False).rel_inf, credit)
