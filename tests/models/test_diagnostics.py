"""Diagnostics as functions, and predictions by term."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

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
