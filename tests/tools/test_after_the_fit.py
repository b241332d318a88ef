"""What the tools share: arguments with a value per row, and a model's own choice of class."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import (
    augment,
    gbm,
    glance,
    glm,
    glmnet,
    importance,
    lda,
    lm,
    model_frame,
    predict,
    randomForest,
    ranger,
    rpart,
    set_seed,
    tune,
)

random = np.random.default_rng(0)
N = 90
d = pd.DataFrame({"a": random.normal(size=N), "b": random.normal(size=N), "g": np.arange(N) % 2})
d = d.assign(y=d.a + random.normal(size=N), count=random.poisson(np.exp(d.a)), w=1.0 + d.g)
d["z"] = np.where(d.y > 0.5, "yes", "no")
FOLDS = np.arange(N) // 30
LOSS = {"loss": [[0, 1], [9, 0]]}


@pytest.mark.parametrize(
    ("model", "name", "column", "options"),
    [
        (ranger, "case_weights", "w", {"num_trees": 5}),
        (randomForest, "strata", "g", {"ntree": 5, "sampsize": [5, 15]}),
    ],
)
def test_tune_gives_each_fold_its_own_rows_of_a_vector(model, name, column, options):
    holed = d.assign(a=d.a.mask(d.index == 3))

    def scores(value):
        set_seed(1)
        how = {"foldid": FOLDS, "measure": "brier", name: value}
        return tune(model, "z ~ a + b", holed, **how, **options).scores

    assert_array_equal(scores(d[column].to_numpy()), scores(column))


def test_tune_takes_rparts_own_folds():
    given = tune(rpart, "y ~ a", d, foldid=FOLDS, xval=d.g + 1)
    assert_array_equal(given.scores, tune(rpart, "y ~ a", d, foldid=FOLDS, xval=0).scores)


def test_the_model_frame_numbers_a_column_with_no_name():
    frame = model_frame(glm("cbind(g, 2 - g) ~ a", "binomial", d))
    assert list(frame) == ["cbind(g, 2 - g)g", "cbind(g, 2 - g)2", "a"]


def test_the_model_frame_has_case_weights():
    fit = ranger("y ~ a", d, case_weights="w", num_trees=2)
    assert_array_equal(model_frame(fit)["(weights)"], d.w)


@pytest.mark.parametrize(
    "grow",
    [
        lambda: randomForest("z ~ a + b", d, ntree=25, cutoff=[0.9, 0.1]),
        lambda: rpart("z ~ b", d, parms=LOSS, minsplit=N + 1),
    ],
)
def test_reports_follow_a_models_own_cutoffs_and_losses(grow):
    set_seed(1)
    fit = grow()
    table = augment(fit, newdata=d)
    assert_array_equal(table[".fitted"], predict(fit, d, type="class"))
    assert ((table[".prob.yes"] > 0.5) != (table[".fitted"] == "yes")).any()
    assert glance(fit).accuracy[0] == np.mean(np.asarray(predict(fit, type="class")) == d.z)


def test_augment_leaves_nothing_of_an_earlier_model():
    first = augment(lm("y ~ a", d), newdata=d, interval="prediction", se_fit=True)
    second = lm("y ~ b", d)
    rows = d.drop(columns="y")
    assert augment(second, newdata=first.drop(columns="y")).equals(augment(second, newdata=rows))
    assert ".prob.yes" not in augment(second, newdata=augment(lda("z ~ a", d), newdata=d))
    assert ".lower" in augment(second, newdata=first.rename(columns={".fitted": "first"}))


def test_augment_asks_for_a_glmnet_paths_lambda():
    with pytest.raises(ValueError, match="Choose one with s="):
        augment(glmnet("y ~ a + b", data=d))


def test_augment_passes_options_to_a_ranger():
    fit = ranger("y ~ a", d, num_trees=5)
    expected = predict(fit, d, num_trees=2).predictions
    assert_array_equal(augment(fit, newdata=d, num_trees=2)[".fitted"], expected)


def poisson_deviance(y, mean):
    return 2 * np.mean(y * np.log(np.maximum(y, 1) / mean) - (y - mean))


def test_a_poisson_gbm_is_explained_by_its_own_deviance():
    fit = gbm("count ~ a + b", data=d, distribution="poisson", n_trees=10)
    expected = poisson_deviance(d["count"], predict(fit, d, type="response"))
    assert_allclose(importance(fit, measure="deviance", nrep=1).attrs["baseline"], expected)
