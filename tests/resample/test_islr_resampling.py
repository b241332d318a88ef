"""The lab of ISLR's chapter 5, line by line, with R's numbers."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from rstyle import (
    boot,
    coef,
    cv_glm,
    data,
    drop_rows,
    glm,
    lm,
    predict,
    rnorm,
    sample_int,
    set_seed,
    summary,
)  # fmt: skip
from tests.recorded import answers

R = answers("resampling")["islr"]
Auto = data("Auto")


def test_the_validation_set():
    set_seed(1)
    train = sample_int(392, 196)
    for degree in (1, 2, 3):
        fit = lm("mpg ~ poly(horsepower, degree)", data=Auto, subset=train)
        error = np.mean(drop_rows(Auto.mpg - predict(fit, Auto), train) ** 2)
        assert_allclose(error, R["validation"][degree - 1], 1e-8)


def test_leave_one_out():
    for i in range(1, 6):
        glm_fit = glm("mpg ~ poly(horsepower, i)", data=Auto)
        assert_allclose(cv_glm(Auto, glm_fit).delta, R["loo"][i - 1], 1e-8)


def test_ten_folds():
    set_seed(17)
    for i in range(1, 11):
        glm_fit = glm("mpg ~ poly(horsepower, i)", data=Auto)
        assert_allclose(cv_glm(Auto, glm_fit, K=10).delta[0], R["tenfold"][i - 1], 1e-8)


def test_the_bootstrap_of_a_portfolio():
    def alpha_fn(data, index):
        X, Y = data.X[index], data.Y[index]
        covariance = np.cov(X, Y)[0, 1]
        return (Y.var() - covariance) / (X.var() + Y.var() - 2 * covariance)

    set_seed(7)
    Portfolio = pd.DataFrame({"X": rnorm(100), "Y": rnorm(100, sd=1.2)})
    once = alpha_fn(Portfolio, sample_int(100, 100, replace=True))
    error = summary(boot(Portfolio, alpha_fn, R=1000)).std_error[0]
    assert_allclose([once, error], R["alpha"], 1e-8)


def test_the_bootstrap_of_a_regression():
    def boot_fn(data, index):
        return coef(lm("mpg ~ horsepower", data=data, subset=index))

    def quadratic_fn(data, index):
        return coef(lm("mpg ~ horsepower + I(horsepower^2)", data=data, subset=index))

    set_seed(1)
    for expected in R["twice"]:
        assert_allclose(boot_fn(Auto, sample_int(392, 392, replace=True)), expected, 1e-8)
    assert repr(boot(Auto, boot_fn, 1000)).splitlines()[-4:] == R["line"][-4:]
    set_seed(1)
    assert_allclose(summary(boot(Auto, quadratic_fn, 100)).std_error, R["curve"], 1e-8)
