"""ISLR's lab on linear regression, ported line by line from tests/reference/islr_regression.R."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from rstyle import (
    abline,
    anova,
    coef,
    confint,
    contrasts,
    data,
    hatvalues,
    lm,
    par,
    plot,
    predict,
    residuals,
    rstudent,
    summary,
    update,
    vif,
    which_max,
)
from tests.recorded import answers

R = answers("islr_regression")
Boston, Carseats, Auto = data("Boston"), data("Carseats"), data("Auto")


def check(name, value):
    expected = np.array(R[name]["values"], dtype=float)
    assert_allclose(np.asarray(value, dtype=float).squeeze(), expected.squeeze(), rtol=1e-8)
    if isinstance(value, pd.Series | pd.DataFrame) and isinstance(value.index[0], str):
        assert list(value.index) == R[name]["names"]


def test_simple_regression():
    lm_fit = lm("medv ~ lstat", data=Boston)
    check("simple", coef(summary(lm_fit)))
    check("confint", confint(lm_fit))
    check(
        "confidence", predict(lm_fit, pd.DataFrame({"lstat": [5, 10, 15]}), interval="confidence")
    )
    check(
        "prediction", predict(lm_fit, pd.DataFrame({"lstat": [5, 10, 15]}), interval="prediction")
    )
    check("residuals", residuals(lm_fit)[:6])
    check("rstudent", rstudent(lm_fit)[:6])
    check("most_leverage", which_max(hatvalues(lm_fit)) + 1)  # Positions count from 0.


def test_plots():
    lm_fit = lm("medv ~ lstat", data=Boston)
    axes = plot(Boston.lstat, Boston.medv, pch="+")
    abline(lm_fit, lwd=3, col="red")
    assert len(axes.lines) >= 1
    par(mfrow=(2, 2))
    assert len(plot(lm_fit)) == 4
    panels = [
        plot(predict(lm_fit), residuals(lm_fit)),
        plot(predict(lm_fit), rstudent(lm_fit)),
        plot(hatvalues(lm_fit)),
    ]
    par(mfrow=(1, 1))
    assert len({panel.figure for panel in panels}) == 1


def test_multiple_regression():
    check("two", coef(summary(lm("medv ~ lstat + age", data=Boston))))
    lm_fit = lm("medv ~ .", data=Boston)
    check("all", coef(summary(lm_fit)))
    check("fit", [summary(lm_fit).r_squared, summary(lm_fit).sigma])
    check("vif", vif(lm_fit))
    check("without_age", coef(summary(lm("medv ~ . - age", data=Boston))))
    check("without_age", coef(summary(update(lm_fit, "~ . - age"))))


def test_interactions_and_transformations():
    check("interaction", coef(summary(lm("medv ~ lstat * age", data=Boston))))
    lm_fit2 = lm("medv ~ lstat + I(lstat^2)", data=Boston)
    check("square", coef(summary(lm_fit2)))
    check("anova", anova(lm("medv ~ lstat", data=Boston), lm_fit2))
    check("poly", coef(summary(lm("medv ~ poly(lstat, 5)", data=Boston))))
    check("log", coef(summary(lm("medv ~ log(rm)", data=Boston))))


def test_qualitative_predictors():
    lm_fit = lm("Sales ~ . + Income:Advertising + Price:Age", data=Carseats)
    check("qualitative", coef(summary(lm_fit)))
    check("contrasts", contrasts(Carseats.ShelveLoc))


def test_exercises_on_auto():
    lm_fit = lm("mpg ~ horsepower", data=Auto)
    check("auto", predict(lm_fit, pd.DataFrame({"horsepower": [98]}), interval="prediction"))
    check("auto_all", coef(summary(lm("mpg ~ . - name", data=Auto))))
