"""What the fit protocol asks of trees beyond other models: pruning outlasts a refit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import data, gbm, prune, prune_misclass, prune_tree, randomForest, rpart, set_seed, tree

LOSS = [[0, 1], [4, 0]]
PRUNED = {
    "cp": lambda rows: prune(rpart("High ~ .", rows, cp=0.001, xval=0), cp=0.04),
    "cp that cuts nothing": lambda rows: prune(rpart("High ~ .", rows, cp=0.02, xval=0), cp=0.021),
    "best": lambda rows: prune_tree(tree("High ~ .", rows), best=4),
    "k": lambda rows: prune_tree(tree("High ~ .", rows), k=15),
    "twice": lambda rows: prune_misclass(
        prune_tree(tree("High ~ .", rows), best=9), best=3, loss=LOSS
    ),
}


@pytest.fixture(scope="module")
def seats():
    frame = data("Carseats")
    return frame.assign(High=frame.Sales > 8).drop(columns="Sales")


@pytest.mark.parametrize("name", PRUNED)
def test_a_refit_of_a_pruned_tree_is_pruned_in_the_same_way(name, seats):
    fit, other = pickle.loads(pickle.dumps(PRUNED[name](seats[:250]))), seats[150:]
    assert (fit.nobs, fit.formula, len(fit.model_frame())) == (250, "High ~ .", 250)
    assert_array_equal(fit.predict(type="prob"), fit.predict(seats[:250], type="prob"))
    for refit in (fit.update(data=other), fit.call.again(data=other)):
        pd.testing.assert_frame_equal(refit.frame, PRUNED[name](other).frame)
    twice = fit.update(". ~ . - Price").update(data=other)
    pd.testing.assert_frame_equal(twice.frame, PRUNED[name](other.drop(columns="Price")).frame)


def test_a_new_cp_replaces_the_pruning(seats):
    refit = PRUNED["cp"](seats).update(cp=0.005)
    pd.testing.assert_frame_equal(refit.frame, rpart("High ~ .", seats, cp=0.005, xval=0).frame)


def test_a_pruned_call_prints_as_it_was_made(seats):
    expected = 'prune_tree(tree(formula = High ~ ., data = ...), best = 4, method = "deviance")'
    assert str(PRUNED["best"](seats).call) == expected


@pytest.mark.parametrize("model", [tree, rpart, randomForest, gbm])
@pytest.mark.parametrize("response", ["High", "Price"])
def test_the_numeric_method_is_what_predict_gives(model, response, seats):
    set_seed(1)
    fit = model(formula=f"{response} ~ .", data=seats[:300])
    coded = fit.predict_coded(fit.blueprint.replay(seats[300:]))
    expected = np.asarray(fit.expected(seats[300:]))
    assert_allclose(coded, expected[:, 1] if coded.ndim < expected.ndim else expected)


@pytest.mark.parametrize("model", [tree, rpart, randomForest, gbm])
def test_exclude_pads_what_is_given_for_the_fitted_rows(model, seats):
    holed = seats.assign(Price=seats.Price.where(seats.index % 50 > 0))
    fit = model("Price ~ .", holed, na_action="exclude")
    results = [fit.fitted(), fit.predict(), fit.expected()]
    for values in results + ([fit.residuals()] if model in (tree, rpart) else []):
        assert_array_equal(np.isnan(values), holed.Price.isna())
