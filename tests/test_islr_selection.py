"""ISLR's lab on subsets, ridge and the lasso, ported from tests/reference/islr_selection.R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import (
    coef,
    cv_glmnet,
    data,
    drop_rows,
    glmnet,
    model_matrix,
    predict,
    regsubsets,
    sample,
    sample_int,
    set_seed,
    summary,
    which_max,
    which_min,
)
from tests.recorded import answers

R = answers("islr_selection")
Hitters = data("Hitters").dropna()
grid = 10 ** np.linspace(10, -2, 100)


def test_best_subsets_and_stepwise_selection():
    regfit_full = regsubsets("Salary ~ .", data=Hitters, nvmax=19)
    reg_summary = summary(regfit_full)
    assert_allclose(reg_summary.rsq, R["rsq"], rtol=1e-8)
    chosen = [which_max(reg_summary.adjr2), which_min(reg_summary.cp), which_min(reg_summary.bic)]
    assert chosen == R["chosen"]
    regfit_fwd = regsubsets("Salary ~ .", data=Hitters, nvmax=19, method="forward")
    regfit_bwd = regsubsets("Salary ~ .", data=Hitters, nvmax=19, method="backward")
    for fit, expected in zip((regfit_full, regfit_fwd, regfit_bwd), R["seven"], strict=True):
        assert coef(fit, 7).to_dict() == pytest.approx(expected, rel=1e-8)


def test_a_validation_set():
    set_seed(1)
    train = sample([True, False], len(Hitters), replace=True)
    test = ~train
    regfit_best = regsubsets("Salary ~ .", data=Hitters[train], nvmax=19)
    test_mat = model_matrix("Salary ~ .", data=Hitters[test])
    val_errors = []
    for i in range(1, 20):
        coefi = coef(regfit_best, id=i)
        pred = test_mat[:, coefi.index] @ coefi
        val_errors.append(np.mean((Hitters.Salary[test] - pred) ** 2))
    assert_allclose(val_errors, R["val.errors"], rtol=1e-8)


def test_cross_validation():
    k, n = 10, len(Hitters)
    set_seed(1)
    folds = sample(np.resize(np.arange(k), n))
    cv_errors = np.empty((k, 19))
    for j in range(k):
        best_fit = regsubsets("Salary ~ .", data=Hitters[folds != j], nvmax=19)
        for i in range(1, 20):
            pred = predict(best_fit, Hitters[folds == j], id=i)
            cv_errors[j, i - 1] = np.mean((Hitters.Salary[folds == j] - pred) ** 2)
    assert_allclose(cv_errors.mean(axis=0), R["cv.errors"], rtol=1e-8)


def test_ridge_regression():
    x, y = model_matrix("Salary ~ .", Hitters)[:, 1:], Hitters.Salary
    ridge_mod = glmnet(x, y, alpha=0, lambda_=grid, thresh=1e-20)
    assert_allclose(coef(ridge_mod).iloc[:, 49], R["ridge"], rtol=1e-6)
    assert_allclose(predict(ridge_mod, s=50, type="coefficients"), R["ridge.at.50"], rtol=1e-6)


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_penalty_chosen_by_cross_validation(alpha):
    x, y = model_matrix("Salary ~ .", Hitters)[:, 1:], Hitters.Salary
    set_seed(1)
    train = sample_int(len(y), len(y) // 2)
    mod = glmnet(x[train], y.iloc[train], alpha=alpha, lambda_=grid, thresh=1e-20)
    set_seed(1)
    bestlam = cv_glmnet(x[train], y.iloc[train], alpha=alpha).lambda_min
    pred = predict(mod, s=bestlam, newx=drop_rows(x, train))
    out = glmnet(x, y, alpha=alpha, lambda_=grid, thresh=1e-20)
    expected = R["tuned"][alpha]
    assert bestlam == pytest.approx(expected["bestlam"], rel=1e-8)
    assert np.mean((pred - drop_rows(y, train)) ** 2) == pytest.approx(expected["error"], rel=1e-6)
    assert_allclose(predict(out, type="coefficients", s=bestlam), expected["coef"], rtol=1e-6)
