"""Analyses in the style of ISLR's labs, ported line by line from tests/reference/islr*.R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import (
    AIC,
    binomial,
    cbind,
    coef,
    cv_tree,
    data,
    deviance,
    drop_rows,
    factor,
    gbm,
    glm,
    knn,
    predict,
    prune_misclass,
    randomForest,
    sample_int,
    set_seed,
    summary,
    table,
    tree,
)
from tests.recorded import answers

R = answers("islr")
Smarket = data("Smarket")
train = Smarket.Year < 2005
later = Smarket[~train]


def counts(guess):
    return table(guess, later.Direction).to_numpy().tolist()


def test_logistic_regression():
    formula = "Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume"
    full = glm(formula, data=Smarket, family=binomial)
    assert_allclose(coef(full), R["glm"]["coef"], rtol=1e-6)
    assert_allclose(coef(summary(full)), R["glm"]["table"], rtol=1e-6)
    assert AIC(full) == pytest.approx(R["glm"]["aic"])

    small = glm("Direction ~ Lag1 + Lag2", data=Smarket, family=binomial, subset=train)
    probs = predict(small, later, type="response")
    assert_allclose(probs, R["glm"]["probs"], rtol=1e-8)
    assert counts(np.where(probs > 0.5, "Up", "Down")) == R["glm"]["counts"]
    new = pd.DataFrame({"Lag1": [1.2, 1.5], "Lag2": [1.1, -0.8]})
    assert_allclose(predict(small, newdata=new, type="response"), R["glm"]["new"], rtol=1e-8)


@pytest.mark.parametrize("model", ["lda", "qda"])
def test_discriminants(model):
    fit = getattr(rstyle, model)("Direction ~ Lag1 + Lag2", data=Smarket, subset=train)
    pred = predict(fit, later)
    assert_allclose(fit.prior, R[model]["prior"])
    assert_allclose(fit.means, R[model]["means"])
    assert_allclose(pred.posterior["Down"], R[model]["down"])
    assert counts(pred.class_) == R[model]["counts"]
    if model == "lda":
        assert_allclose(fit.scaling["LD1"], R["lda"]["scaling"])


def test_nearest_neighbours():
    lags = cbind(Smarket.Lag1, Smarket.Lag2)
    set_seed(1)
    guesses = [list(knn(lags[train], lags[~train], Smarket.Direction[train], k=k)) for k in (1, 3)]
    assert guesses == R["knn"]


def test_a_pruned_tree():
    expected = answers("islr_tree")
    Carseats = data("Carseats")
    Carseats["High"] = factor(np.where(Carseats.Sales <= 8, "No", "Yes"))
    set_seed(2)
    rows = sample_int(len(Carseats), 200)
    test = drop_rows(Carseats, rows)
    fit = tree("High ~ . - Sales", Carseats, subset=rows)
    assert_allclose(predict(fit, test)["Yes"], expected["yes"])

    set_seed(7)
    cv = cv_tree(fit, FUN=prune_misclass)
    assert (list(cv.size), list(cv.dev)) == (expected["size"], expected["dev"])
    assert_allclose(cv.k[1:], expected["k"])

    pruned = prune_misclass(fit, best=9)
    assert deviance(pruned) == pytest.approx(expected["deviance"])
    confusion = table(predict(pruned, test, type="class"), test.High)
    assert confusion.to_numpy().tolist() == expected["counts"]


BOOSTING = {"distribution": "gaussian", "n_trees": 1000, "interaction_depth": 4, "shrinkage": 0.02}


@pytest.mark.parametrize(
    ("name", "model", "options"),
    [
        ("bagging", randomForest, {"mtry": 10}),
        ("forest", randomForest, {"mtry": 3}),
        ("boosting", gbm, BOOSTING),
    ],
)
def test_an_ensemble_is_within_sampling_error(name, model, options):
    Carseats = data("Carseats")
    set_seed(1)
    rows = sample_int(len(Carseats), 200)
    test = drop_rows(Carseats, rows)
    errors = []
    for seed in range(1, 6):
        set_seed(seed)
        fit = model("Sales ~ .", data=Carseats, subset=rows, **options)
        errors.append(np.mean((predict(fit, newdata=test) - test.Sales) ** 2))
    # The standard error of the gap between our mean of 5 seeds and R's mean of 20.
    assert abs(np.mean(errors) - R[name]["mean"]) < 3 * R[name]["sd"] * np.sqrt(1 / 5 + 1 / 20)
