import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rstyle
from rstyle import auc, brier, cv_compare, data, gamlr, knn, lda, makeCluster, plot, set_seed

CREDIT = data("credit").iloc[:300].assign(Default=lambda d: np.where(d.Default, "yes", "no"))
FORMULA = "Default ~ duration + age"
GLASS = data("fgl")
LASSO = partial(gamlr, FORMULA, family="binomial")


def noisy(train, test):
    return rstyle.runif(len(test))


def fitters(formula, family):
    """Each classifier, and how its own manual says to ask it for probabilities."""
    response = {"type": "response"}
    distribution = "bernoulli" if family == "binomial" else family
    found = {
        "glmnet": (partial(rstyle.glmnet, formula, family=family, lambda_=0.02), response),
        "cv_glmnet": (partial(rstyle.cv_glmnet, formula, family=family, nlambda=5), response),
        "dmr": (partial(rstyle.dmr, None, formula), response),
        "lda": (partial(lda, formula), {}),
        "qda": (partial(rstyle.qda, formula), {}),
        "tree": (partial(rstyle.tree, formula), {"type": "vector"}),
        "rpart": (partial(rstyle.rpart, formula), {"type": "prob"}),
        "randomForest": (partial(rstyle.randomForest, formula, ntree=10), {"type": "prob"}),
        "gbm": (partial(rstyle.gbm, formula, distribution=distribution, n_trees=10), response),
    }
    for name in ("gamlr", "cv_gamlr", "glm") if family == "binomial" else ():
        found[name] = (partial(getattr(rstyle, name), formula, family=family), response)
    return found


@pytest.mark.parametrize(
    ("frame", "formula", "family"),
    [
        (CREDIT, FORMULA, "binomial"),
        (GLASS[GLASS.type.isin(["WinF", "Head"])], "type ~ RI + Na", "binomial"),
        (GLASS[GLASS.type.isin(["WinF", "WinNF", "Head"])], "type ~ RI + Al", "multinomial"),
    ],
)
def test_every_classifier_gives_its_own_probabilities(frame, formula, family):
    y, foldid = formula.split()[0], np.arange(len(frame)) % 2
    for name, (fitter, options) in fitters(formula, family).items():

        def fit(train, fitter=fitter):
            set_seed(1)
            return fitter(data=train)

        held_out = cv_compare({name: fit}, frame, y, foldid=foldid).probabilities[name]
        expected = fit(frame[foldid == 1]).predict(frame[foldid == 0], **options)
        expected = getattr(expected, "posterior", expected)
        if isinstance(expected, pd.DataFrame):
            expected = expected[held_out.columns]
        else:
            expected = np.column_stack([1 - expected, expected])
        assert_allclose(held_out[foldid == 0], expected, atol=1e-12, err_msg=name)


def test_scores_are_those_of_the_held_out_rows():
    set_seed(1)
    result = cv_compare({"lasso": LASSO}, CREDIT, "Default", nfold=4, cutoff=0.3)
    set_seed(1)
    assert_array_equal(
        result.foldid, rstyle.cv_gamlr(FORMULA, data=CREDIT, family="binomial", nfold=4).foldid
    )
    expected = []
    for fold in range(1, 5):
        test = CREDIT[result.foldid == fold]
        p = LASSO(CREDIT[result.foldid != fold]).predict(test, type="response")
        y = test.Default == "yes"
        expected.append(
            [np.mean((p > 0.3) != y), 2 * rstyle.log_loss(p, y), auc(p, y), brier(p, y)]
        )
    assert_allclose(result.scores.loc["lasso"], expected)
    assert_allclose(result.table.loc["lasso"], np.mean(expected, axis=0))
    assert_allclose(result.se.loc["lasso"], np.std(expected, axis=0, ddof=1) / 2)
    assert list(rstyle.roc(result.probabilities, result.truth)) == ["lasso"]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert len(plot(result)) == 4
    assert "auc" in plot(result, "auc").get_xlabel()


def test_the_result_depends_on_neither_the_workers_nor_the_other_models(monkeypatch):
    def run(models, cl=None):
        set_seed(2)
        return cv_compare(models, CREDIT, "Default", cl=cl).scores.loc["noise"]

    models = {
        "first": lambda a, b: rstyle.runif(len(b)),
        "noise": lambda a, b: rstyle.runif(len(b)),
    }
    expected = run(models)
    assert expected.brier.nunique() == 5
    assert run({"noise": noisy}).equals(expected)
    with makeCluster(2) as cl:
        assert run(models, cl).equals(expected)
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    assert run(models).equals(expected)


def test_the_matrix_form_agrees_with_the_formula_form():
    def run(models, frame, y):
        set_seed(3)
        return cv_compare(models, frame, y).table

    by_formula = {"lasso": LASSO, "knn": lambda a, b: knn(FORMULA, data=a, test=b, k=9)}
    by_matrix = {
        "lasso": lambda x, y: gamlr(x, y, family="binomial"),
        "knn": lambda x, y, new: knn(x, new, y, k=9),
    }
    x = rstyle.sparse_model_matrix(FORMULA, data=CREDIT)[:, 1:]
    for matrix in (x, x.tocsc(), x.toarray(), x.to_frame()):
        table = run(by_matrix, matrix, CREDIT.Default)
        assert_allclose(table, run(by_formula, CREDIT, "Default"), rtol=1e-4)


def test_models_are_compared_on_the_rows_that_all_can_predict():
    frame = CREDIT.assign(age=CREDIT.age.mask(CREDIT.index < 7))
    frame.loc[10, "Default"] = None
    result = cv_compare({"lasso": LASSO, "noise": noisy}, frame, "Default")
    assert (result.dropped, len(result.probabilities["noise"])) == (8, 292)
    assert "8 observations deleted" in repr(result)


def test_sure_mistakes_and_folds_of_one_class_are_reported():
    def never(train, test):
        return np.zeros(len(test))

    result = cv_compare({"never": never}, CREDIT[:20], "Default", nfold=20)
    rate = np.mean(CREDIT.Default[:20] == "yes")
    assert_allclose(result.table.loc["never"], [rate, -2 * rate * np.log(1e-5), np.nan, rate])
    assert "flatters 'never'" in repr(result)
    assert "20 folds of only one class" in repr(result)


def test_a_formula_for_the_other_class_is_refused():
    models = {"m": partial(gamlr, "(Default == 0) ~ age", family="binomial")}
    with pytest.raises(ValueError, match="differs from y"):
        cv_compare(models, data("credit"), "Default")


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        ("glm", "Default", "must be a function"),
        (LASSO, "default", "Did you mean 'Default'"),
        (lambda train: LASSO(train), CREDIT.Default, r"must take \(x, y\)"),
        (lambda train: gamlr("age ~ amount", data=train), "Default", "m, fold .*not a classifier"),
        (lambda train: rstyle.glmnet(FORMULA, train, family="binomial"), "Default", "cv_glmnet"),
        (lambda train: np.zeros(len(train)), "Default", "one more argument"),
        (lambda train, test: LASSO(train).predict(test), "Default", 'type="response"'),
        (lambda train, test: np.zeros(len(train)), "Default", "held-out fold has 60"),
    ],
)
def test_refusals(model, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cv_compare({"m": model}, CREDIT, y)


def test_every_regression_is_compared_on_whole_numbers_too():
    formula, foldid = "age ~ duration + history", np.arange(300) % 2
    names = ["lm", "glm", "gamlr", "tree", "rpart"]
    models = {name: partial(getattr(rstyle, name), formula) for name in names}
    result = cv_compare(
        {name: lambda train, fit=fit: fit(data=train) for name, fit in models.items()},
        CREDIT,
        "age",
        foldid=foldid,
    )
    for name, fit in models.items():
        expected = fit(data=CREDIT[foldid == 1]).predict(CREDIT[foldid == 0])
        assert_allclose(result.predictions[name][foldid == 0], expected, err_msg=name)
    assert plot(result, "R2").get_xlabel() == "R2 (higher is better)"
    with pytest.raises(ValueError, match="differs from y"):
        cv_compare({"log": lambda train: rstyle.lm("log(age) ~ duration", train)}, CREDIT, "age")
    with pytest.raises(ValueError, match="different orders"):
        cv_compare({"m": lambda x, y: rstyle.lm(x, y)}, CREDIT[["amount"]][::-1], CREDIT.age)


def test_classes_that_are_numbers_get_folds_that_keep_every_class():
    frame = pd.DataFrame({"y": [1, 2] * 10 + [3, 3], "a": np.sin(np.arange(22))})
    set_seed(next(s for s in range(99) if not (set_seed(s) or np.ptp(draw_folds()[20:]))))
    with pytest.warns(UserWarning, match="stratified"):
        result = cv_compare({"lda": partial(lda, "y ~ a")}, frame, "y", nfold=2)
    assert sorted(result.foldid[20:]) == [1, 2]


def draw_folds():
    return np.asarray(rstyle.sample_int(22, 22)) % 2


def test_models_with_scikit_learns_methods_are_compared():
    linear = pytest.importorskip("sklearn.linear_model")
    x, foldid = CREDIT[["duration", "age"]], np.arange(300) % 3
    logit = {
        "ours": lambda x, y: rstyle.glm(x, y=y, family="binomial"),
        "theirs": lambda x, y: linear.LogisticRegression(C=1e9, tol=1e-10).fit(x, y),
    }
    squares = {
        "ours": lambda x, y: rstyle.lm(x, y),
        "theirs": lambda x, y: linear.LinearRegression().fit(x, y),
    }
    for models, y in [(logit, CREDIT.Default), (squares, CREDIT.amount)]:
        assert_allclose(*cv_compare(models, x, y, foldid=foldid).table.to_numpy(), rtol=1e-4)
