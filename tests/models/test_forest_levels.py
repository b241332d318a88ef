"""A forest on a factor with many small levels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import getTree, predict, randomForest, ranger, set_seed


def simulate(seed, effect=1, n=3000, levels=300):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, n))
    codes = random.integers(levels, size=n)
    group = pd.Categorical(codes, range(levels + 1))
    return pd.DataFrame({"a": a, "b": b, "g": group, "y": a + effect * np.sin(codes) + noise})


@pytest.mark.parametrize(("effect", "most"), [(0, 0.99), (1.5, 1.05)])
def test_the_error_is_level_with_rangers_and_the_out_of_bag_error_is_honest(effect, most):
    train, test = simulate(1, effect), simulate(2, effect)
    set_seed(1)
    fit = randomForest("y ~ .", train, ntree=80, xtest=test[["a", "b", "g"]], ytest=test.y)
    peer = ranger("y ~ .", train, num_trees=80, respect_unordered_factors="order")
    error = np.mean((predict(fit, test) - test.y) ** 2)
    assert error < most * np.mean((predict(peer, test).predictions - test.y) ** 2)
    assert fit.mse[80] == pytest.approx(error, 0.1)
    assert_allclose(fit.test.mse[80], error)
    assert_allclose(
        predict(fit, test, predict_all=True).individual.mean(axis=1), fit.test.predicted
    )


def test_a_score_is_a_shrunk_mean_of_the_rows_that_can_be_drawn():
    train = simulate(1)
    fit = randomForest("y ~ .", train, ntree=1, weights=train.b > 0)
    used = train[train.b > 0]
    by_level = (used.y - used.y.mean()).groupby(used.g, observed=False)
    assert_allclose(fit.level_scores["g"], by_level.sum() / (by_level.size() + 2))


def test_large_levels_are_still_split_into_subsets():
    train = simulate(1, n=4000, levels=70)
    fit = randomForest("y ~ g", train, ntree=1, maxnodes=2)
    table = getTree(fit)
    left = [table.loc[1, "split point"] >> code & 1 for code in train.g.tolist()]
    assert not fit.level_scores
    assert_allclose(predict(fit, train), np.where(left, *table.prediction[1:]))
