"""glm and lm against R's recorded answers."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import AIC, BIC, anova, coef, confint, data, glm, lm, logLik, predict, summary, vcov

R = json.loads((Path(__file__).parents[1] / "reference" / "glm.json").read_text())
CASES = R["cases"]
LINEAR = [name for name, case in CASES.items() if case["family"] is None]
GENERAL = [name for name in CASES if name not in LINEAR]


def frame(name):
    return pd.DataFrame(R["sim"]) if CASES[name]["data"] == "sim" else data(CASES[name]["data"])


@cache
def fit_of(name, which="formula"):
    case = CASES[name]
    options = {"data": frame(name), **dict(case["args"])}
    if case["family"] is None:
        return lm(case[which], **options)
    family = getattr(rstyle, case["family"])
    return glm(case[which], family=family(case["link"]) if case["link"] else family, **options)


def assert_close(ours, theirs, rtol=1e-8, atol=1e-12):
    assert_allclose(np.array(ours, dtype=float), np.array(theirs, dtype=float), rtol, atol)


def assert_same_table(ours, theirs):
    assert list(ours.columns) == list(theirs)
    for name, column in theirs.items():
        assert_close(ours[name], column)


@pytest.mark.parametrize("name", CASES)
def test_estimates_and_tests(name):
    fit, expect = fit_of(name), CASES[name]["expect"]
    assert list(coef(fit).index) == expect["names"]
    assert_close(coef(fit), expect["coef"])
    assert_same_table(coef(summary(fit)), expect["table"])
    assert_close(vcov(fit).iloc[:, 0], expect["vcov_first"])
    assert (fit.df_residual, fit.nobs) == (expect["df_residual"], expect["nobs"])
    assert_close([fit.deviance, logLik(fit)], [expect["deviance"], expect["logLik"]])
    assert_close(AIC(fit), expect["AIC"])
    # R's BIC for a glm counts rows of weight 0 among the observations.
    rows = fit.nobs if name in LINEAR else len(fit.y)
    assert_close(BIC(fit) + fit.df * np.log(rows / fit.nobs), expect["BIC"])


@pytest.mark.parametrize("name", CASES)
def test_values_per_row(name):
    fit, expect = fit_of(name), CASES[name]["expect"]
    assert_close(fit.fitted()[:6], expect["fitted"])
    for kind, values in expect["residuals"].items():
        assert_close(fit.residuals(kind)[:6], values)
    counted = fit.prior_weights > 0
    assert_close(fit.hatvalues()[counted][:6], expect["hat"])
    assert_close(fit.cooks_distance()[counted][:6], expect["cook"])
    found = predict(fit, frame(name)[:6], type="response", se_fit=True)
    assert_close(found.fit, expect["response"]["fit"])
    assert_close(found.se_fit, expect["response"]["se.fit"])


@pytest.mark.parametrize("name", CASES)
def test_anova(name):
    fit, expect = fit_of(name), CASES[name]["expect"]
    assert list(anova(fit).index) == expect["terms"]
    assert_same_table(anova(fit), expect["anova"])
    if "nested" in expect:
        assert_same_table(anova(fit_of(name, "smaller"), fit), expect["nested"])


@pytest.mark.parametrize("name", LINEAR)
def test_lm(name):
    fit, expect, new = fit_of(name), CASES[name]["expect"], frame(name)[:6]
    for field in ("sigma", "r_squared", "adj_r_squared", "fstatistic"):
        assert_close(getattr(summary(fit), field), expect[field])
    assert_close(confint(fit, level=0.9), expect["confint"])
    assert_close(predict(fit, new, interval="confidence", level=0.9), expect["confidence"])
    assert_close(predict(fit, new, interval="prediction", weights=2), expect["prediction"])


@pytest.mark.parametrize("name", GENERAL)
def test_glm(name):
    fit, expect = fit_of(name), CASES[name]["expect"]
    for field in ("null_deviance", "df_null", "dispersion", "iter"):
        assert_close(getattr(summary(fit), field), expect[field])
    found = predict(fit, frame(name)[:6], se_fit=True)
    assert_close([found.fit, found.se_fit], list(expect["link"].values()))
    ends = np.array(expect["confint"], dtype=float)
    widths = np.diff(ends)
    assert_close(confint(fit, level=0.9) / widths, ends / widths, rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", R["printouts"])
def test_summaries_print_as_in_r(name):
    def words(text):
        after_the_call = text[text.index("Residuals:") :].split("Success is")[0]
        return after_the_call.replace("‘", "'").replace("’", "'").split()

    assert words(str(summary(fit_of(name)))) == words("\n".join(R["printouts"][name]))
