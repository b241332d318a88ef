"""`as_sklearn` inside scikit-learn's own tools, against the models called directly."""

import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import has_fit_parameter

from rstyle import (
    as_sklearn,
    doubleML,
    gamlr,
    glm,
    kmeans,
    knn,
    lda,
    lm,
    prcomp,
    predict,
    randomForest,
    set_seed,
)
from tests.contract.models import example

NOT_REPEATS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "As in R, gamlr's penalty and AICc count rows, so a weight of 2 is not a repeated row.",
)


@pytest.fixture
def rows():
    return example()


@pytest.mark.filterwarnings("ignore")  # The checks' tiny data sets are separable or collinear.
@pytest.mark.parametrize(
    ("model", "arguments", "waived"),
    [
        (lm, {}, {}),
        (lda, {}, {}),
        (prcomp, {}, {}),
        (gamlr, {"family": "binomial", "nlambda": 20}, NOT_REPEATS),
    ],
)
def test_check_estimator(model, arguments, waived):
    results = check_estimator(as_sklearn(model, **arguments), expected_failed_checks=waived)
    assert sum(each["status"] == "passed" for each in results) > 40


def test_cross_validation_is_least_squares_on_each_fold(rows):
    x, y, errors = np.column_stack([rows.a**0, rows.a, rows.a**2]), rows.y.to_numpy(), []
    for train, test in KFold(3).split(x):
        errors.append(np.mean((y[test] - x[test] @ np.linalg.lstsq(x[train], y[train])[0]) ** 2))
    for formula, given in [("y ~ poly(a, 2)", rows), ("~ x1 + x2", x), (None, x[:, 1:])]:
        estimator = as_sklearn(lm, formula=formula)
        scores = cross_val_score(estimator, given, y, cv=3, scoring="neg_mean_squared_error")
        assert_allclose(-scores, errors)


def test_a_classifier_has_the_models_probabilities_and_weights(rows):
    x, weights = rows[["a", "f"]], rows["count"] + 1
    estimator = as_sklearn(glm, family="binomial", formula="~ .").fit(x, rows.two, weights)
    fit = glm("two ~ a + f", rows, family="binomial", weights=weights)
    assert_allclose(estimator.predict_proba(x), predict(fit, rows, type="prob"))
    assert_array_equal(estimator.predict(x), predict(fit, rows, type="class"))
    assert not has_fit_parameter(as_sklearn(lda), "sample_weight")


def test_a_search_over_a_pipeline_is_the_same_in_other_processes(rows):
    steps = make_pipeline(as_sklearn(prcomp), as_sklearn(lda))
    search = GridSearchCV(steps, {"prcomp_transformer__rank_": [1, 3]}, cv=3, error_score="raise")
    x = rows[["a", "b", "count"]]
    here, there = (clone(search).set_params(n_jobs=n).fit(x, rows.two) for n in (None, 2))
    scores = here.cv_results_["mean_test_score"]
    assert scores[0] != scores[1]
    assert_array_equal(there.cv_results_["mean_test_score"], scores)
    assert_array_equal(pickle.loads(pickle.dumps(there)).predict_proba(x), here.predict_proba(x))


def test_permutation_importance_sees_the_users_columns(rows):
    x = rows[["a", "f", "b"]]
    estimator = as_sklearn(lm, formula="~ a + f").fit(x, rows.y)
    a, f, b = permutation_importance(estimator, x, rows.y, random_state=0).importances_mean
    assert a > f > b == 0


def test_random_state_is_a_private_set_seed(rows):
    x = rows[["a", "b"]]
    forest = as_sklearn(randomForest, kind="regressor", ntree=5, random_state=4)
    set_seed(4)
    found = forest.fit(x, rows.y).predict(x)
    assert_array_equal(found, predict(randomForest(x, rows.y, ntree=5), x))
    assert not np.array_equal(found, forest.set_params(random_state=5).fit(x, rows.y).predict(x))


def test_clusters_become_indicator_columns(rows):
    clusters = as_sklearn(kmeans, centers=3, random_state=1).set_output(transform="pandas")
    table = clusters.fit_transform(rows[["a", "b"]])
    assert list(table.columns) == ["cluster1", "cluster2", "cluster3"]
    assert_array_equal(table @ [1, 2, 3], clusters.fit_.cluster)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rows: as_sklearn(randomForest), "kind="),
        (lambda rows: as_sklearn(gamlr, gama=1), "gamma"),
        (lambda rows: as_sklearn(lm, weights=rows.a), "sample_weight"),
        (lambda rows: as_sklearn(lda, kind="regressor"), "not a regressor"),
        (lambda rows: as_sklearn(lm).fit(rows[["a"]], rows.y[::-1]), "different orders"),
        (lambda rows: as_sklearn(knn), "knn3"),
        (lambda rows: as_sklearn(doubleML), "predicts new rows"),
        (lambda rows: as_sklearn(lm, formula="exp(y) ~ a").fit(rows, rows.y), "left side"),
        (lambda rows: as_sklearn(lm).fit(rows[["a"]].mask(rows.b > 1), rows.y), "Impute"),
    ],
)
def test_bad_input_is_named(rows, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(rows)


def test_without_scikit_learn_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match=r"checkout.*\[sklearn\]"):
        as_sklearn(lm)
