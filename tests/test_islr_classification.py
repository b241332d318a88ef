"""ISLR's lab on classification, line by line on Smarket. Its short logistic fit is in test_islr."""

import numpy as np
from numpy.testing import assert_allclose

from rstyle import (
    binomial,
    cbind,
    data,
    glm,
    knn,
    lda,
    naiveBayes,
    predict,
    qda,
    set_seed,
    table,
)
from tests.recorded import answers

R = answers("classes")["lab"]
Smarket = data("Smarket")
train = Smarket.Year < 2005
Smarket_2005 = Smarket[~train]
Direction_2005 = Smarket.Direction[~train]
EVERY = "Direction ~ Lag1 + Lag2 + Lag3 + Lag4 + Lag5 + Volume"


def test_the_data():
    assert Smarket.shape == (1250, 9)
    assert Smarket_2005.shape == (252, 9)
    assert_allclose(Smarket.drop(columns="Direction").corr(), R["cor"], 1e-8)


def test_logistic_regression():
    glm_fits = glm(EVERY, data=Smarket, family=binomial)
    glm_probs = predict(glm_fits, type="response")
    assert_allclose(glm_probs[:10], R["probs"], 1e-6)
    glm_pred = np.repeat("Down", 1250)
    glm_pred[glm_probs > 0.5] = "Up"
    assert_allclose(table(glm_pred, Smarket.Direction), R["fitted"])
    assert np.mean(glm_pred == Smarket.Direction) == 0.5216

    glm_fits = glm(EVERY, data=Smarket, family=binomial, subset=train)
    glm_probs = predict(glm_fits, Smarket_2005, type="response")
    glm_pred = np.repeat("Down", 252)
    glm_pred[glm_probs > 0.5] = "Up"
    assert_allclose(table(glm_pred, Direction_2005), R["held_out"])


def test_linear_discriminant_analysis():
    lda_fit = lda("Direction ~ Lag1 + Lag2", data=Smarket, subset=train)
    lda_pred = predict(lda_fit, Smarket_2005)
    assert_allclose(table(lda_pred.class_, Direction_2005), R["lda"])
    assert sum(lda_pred.posterior.iloc[:, 0] >= 0.5) == sum(R["lda"][0])
    assert_allclose(lda_pred.posterior.iloc[:20, 0], R["down"], 1e-8)
    assert sum(lda_pred.posterior.iloc[:, 0] > 0.9) == 0


def test_quadratic_discriminant_analysis():
    qda_fit = qda("Direction ~ Lag1 + Lag2", data=Smarket, subset=train)
    qda_class = predict(qda_fit, Smarket_2005).class_
    assert_allclose(table(qda_class, Direction_2005), R["qda"])


def test_naive_bayes():
    nb_fit = naiveBayes("Direction ~ Lag1 + Lag2", data=Smarket, subset=train)
    assert_allclose(nb_fit.tables["Lag1"], R["nb_lag1"], 1e-8)
    down = Smarket.Lag1[train & (Smarket.Direction == "Down")]
    assert_allclose([down.mean(), down.std()], R["nb_lag1"][0], 1e-8)
    nb_class = predict(nb_fit, Smarket_2005)
    assert_allclose(table(nb_class, Direction_2005), R["nb"])
    nb_preds = predict(nb_fit, Smarket_2005, type="raw")
    assert_allclose(nb_preds[:5], R["nb_raw"], 1e-8)


def test_nearest_neighbours():
    train_X = cbind(Smarket.Lag1, Smarket.Lag2)[train]
    test_X = cbind(Smarket.Lag1, Smarket.Lag2)[~train]
    train_Direction = Smarket.Direction[train]
    set_seed(1)
    for k, expected in zip((1, 3), R["knn"], strict=True):
        knn_pred = knn(train_X, test_X, train_Direction, k=k)
        assert_allclose(table(knn_pred, Direction_2005), expected)
