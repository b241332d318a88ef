"""Links and the columns of a path are scored for their own class, however the truth is ordered."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rstyle import auc, cv_gamlr, cv_glmnet, gamlr, gbm, glmnet, predict, roc, set_seed

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.normal(size=(120, 2)), columns=["a", "b"])
IS_BAD = (2 * ROWS.a + RANDOM.normal(size=120) > 0).to_numpy()
# Sorted as text, "good" is the second level. In the fits it is the first.
TEXT = np.where(IS_BAD, "bad", "good")
ROWS["y"] = pd.Categorical(TEXT, ["good", "bad"])


def assert_is_for(scores, positive):
    own = np.asarray(scores)
    wins = np.sign(own[positive == TEXT, None] - own[positive != TEXT])
    for truth in (TEXT, ROWS.y):
        curve = roc(scores, truth)
        assert curve.positive == positive
        assert curve.auc == pytest.approx((1 + wins.mean()) / 2)


@pytest.fixture(scope="module")
def path():
    return glmnet("y ~ .", ROWS, family="binomial")


@pytest.mark.parametrize("model", [gamlr, cv_gamlr, cv_glmnet])
def test_a_link(model):
    set_seed(1)
    link = predict(model("y ~ .", ROWS, family="binomial"), ROWS, type="link")
    assert_is_for(link, "bad")
    assert_is_for(pickle.loads(pickle.dumps(link)), "bad")


@pytest.mark.parametrize("kind", ["link", "response"])
def test_a_segment_of_a_path(path, kind):
    table = predict(path, ROWS, type=kind)
    for column in (table[20], table.iloc[:, -1], table.loc[:, [20]], table[:][20]):
        assert_is_for(column.squeeze(), "bad")
    assert table.apply(lambda column: auc(column, TEXT))[20] == auc(table[20], ROWS.y) > 0.8
    assert auc("TEXT ~ column") > 0.8


def test_the_opposite_of_a_segment_forgets_its_class(path):
    table = predict(path, ROWS, type="response")
    for opposite in (1 - table[20], -table[20], (1 - table)[20], (-table)[20]):
        assert auc(opposite, TEXT, positive="good") == pytest.approx(auc(table[20], TEXT))


@pytest.mark.parametrize("name", ["good", "bad"])
def test_a_class_of_a_path(path, name):
    table = predict(path, ROWS, type="prob")
    assert_is_for(table[name][20], name)
    assert_is_for(table[name, 20], name)


def test_segments_are_not_taken_for_classes(path):
    with pytest.raises(ValueError, match="a column for each of"):
        auc(predict(path, ROWS), 1 + IS_BAD)


def test_held_out_links():
    set_seed(1)
    assert_is_for(cv_glmnet("y ~ .", ROWS, family="binomial", keep=True).fit_preval[20], "bad")


def test_boosted_links():
    set_seed(1)
    fit = gbm("y ~ .", ROWS, distribution="bernoulli", n_trees=10)
    for scores in (fit.fit, predict(fit, ROWS), predict(fit, ROWS, [5, 10])[10]):
        assert_is_for(scores, "bad")
    assert_is_for(predict(fit, ROWS, [5, 10], type="prob")[10, "good"], "good")
