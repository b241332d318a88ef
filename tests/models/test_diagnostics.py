"""Diagnostics as functions, and predictions by term."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rstyle
from rstyle import glm, lm, predict, rstandard, rstudent, sigma, vif
from tests.models.robust_cases import CASES, assert_as_in_r, dataset, first_rows, fitted_case

SIM = dataset()
LIKELIHOOD = [name for name, case in CASES.items() if case["model"] != "ivreg"]


@pytest.mark.parametrize("name", LIKELIHOOD)
def test_diagnostics_are_rs(name):
    fit, expect = fitted_case(name), CASES[name]["expect"]
    for function in ("hatvalues", "resid", "rstandard", "rstudent", "cooks_distance"):
        assert_as_in_r(name, first_rows(fit, getattr(rstyle, function)(fit)), expect[function])
    assert_as_in_r(name, sigma(fit), expect["sigma"])
    assert rstyle.df_residual(fit) == expect["df_residual"]
    if expect["predictive"]:
        assert_as_in_r(name, first_rows(fit, rstandard(fit, "predictive")), expect["predictive"])


@pytest.mark.filterwarnings("ignore:The model has no intercept")
@pytest.mark.parametrize("name", LIKELIHOOD)
def test_vif_is_cars(name):
    if (expected := CASES[name]["expect"]["vif"]) is None:
        with pytest.raises(ValueError, match="aliased"):
            vif(fitted_case(name))
    else:
        assert_as_in_r(name, vif(fitted_case(name)), expected)


@pytest.mark.parametrize("name", LIKELIHOOD)
def test_predictions_by_term_are_rs(name):
    fit, case = fitted_case(name), CASES[name]
    if not fit.prior_weights.all():  # Such rows count in the centring, and R's fit had none.
        fit = fit.update(subset="some > 0")
    expect = case["expect"]["terms"]
    terms = predict(fit, dataset(case["data"])[:6], type="terms", se_fit=True)
    assert list(terms.fit.columns) == expect["names"]
    known = terms.fit.notna().all(axis=1).to_numpy()
    assert known.tolist() == [None not in row for row in expect["fit"]]
    for part in ("fit", "se_fit"):
        assert_as_in_r(name, getattr(terms, part)[known], np.array(expect[part])[known])
    assert_as_in_r(name, terms.fit.attrs["constant"], expect["constant"])
    assert_as_in_r(name, predict(fit, type="terms")[:6], expect["own"])


def test_excluded_rows_are_padded():
    fit = lm("y ~ a + holes", SIM, na_action="exclude")
    terms = predict(fit, type="terms")
    assert_allclose(terms.sum(axis=1, skipna=False) + terms.attrs["constant"], predict(fit))
    assert list(predict(fit, type="terms", terms="holes")) == ["holes"]
    assert np.isnan(rstudent(fit)).tolist() == SIM.holes.isna().tolist()


def test_rstudent_is_the_t_value_of_a_rows_own_indicator():
    marked = lm("y ~ a + own", SIM.assign(own=np.arange(90) == 4), weights="some")
    t_value = marked.summary().coefficients["t value"].iloc[-1]
    assert rstudent(lm("y ~ a", SIM, weights="some"))[4] == pytest.approx(t_value, rel=1e-10)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="two terms"):
        vif(lm("y ~ f", SIM))
    with pytest.raises(TypeError, match="lm or glm, not a DataFrame"):
        rstudent(SIM)
    with pytest.raises(TypeError, match='goes with type="terms"'):
        predict(lm("y ~ a", SIM), terms="a")
    with pytest.raises(ValueError, match="Use multinom"):
        glm("f ~ a", family="multinomial", data=SIM)


@pytest.mark.parametrize("name", LIKELIHOOD)
def test_statsmodels_gets_the_same_model(name):
    theirs = rstyle.to_statsmodels(fitted_case(name))
    tests = np.array([row for row in CASES[name]["expect"]["tests"] if None not in row])
    assert list(theirs.params.index) == CASES[name]["expect"]["names"]
    assert_as_in_r(name, np.column_stack([theirs.params, theirs.bse]), tests[:, :2])
    fit = fitted_case(name)
    assert_allclose(theirs.pvalues, fit.summary().coefficients.dropna().iloc[:, 3], rtol=1e-5)


COUNTS = pd.DataFrame({"s": [1, 3, 2, 7, 9, 10], "f": [9, 8, 4, 5, 1, 0], "x": range(6)})


@pytest.mark.parametrize(
    ("response", "weights", "repeats"),
    [("cbind(s, f)", None, 1), ("cbind(s, f)", "x + 1", COUNTS.x + 1), ("s / (s + f)", "s + f", 1)],
)
def test_statsmodels_gets_a_grouped_binomials_likelihood(response, weights, repeats):
    fit = glm(f"{response} ~ x", "binomial", COUNTS, weights=weights)
    logs = stats.binom.logpmf(COUNTS.s, COUNTS.s + COUNTS.f, np.asarray(fit.fitted()))
    assert rstyle.to_statsmodels(fit).llf == pytest.approx(np.sum(repeats * logs))


def test_statsmodels_centres_r_squared_only_with_an_intercept():
    fit = lm("s ~ I(x > 2) - 1", COUNTS)
    expected = 1 - fit.deviance / np.sum(COUNTS.s**2)
    assert rstyle.to_statsmodels(fit).rsquared == pytest.approx(expected)


def test_equal_weights_do_not_change_the_iterations_of_a_two_column_response():
    fits = [glm("cbind(s, f) ~ x", "binomial", COUNTS, weights=each) for each in (None, 0.04, 50)]
    assert len({fit.iter for fit in fits}) == 1
