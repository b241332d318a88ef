"""Two-stage least squares. Its robust covariances are in test_robust.py."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import (
    coef,
    confint,
    fitted,
    formula,
    hatvalues,
    ivreg,
    lm,
    load_fit,
    model_frame,
    predict,
    resid,
    save_fit,
    summary,
    update,
    vcovCL,
    vcovHC,
)
from rstyle.solvers.glm import split
from tests.models.robust_cases import CASES, assert_as_in_r, dataset, first_rows, fitted_case, words

SIM = dataset()
NAMES = [name for name, case in CASES.items() if case["model"] == "ivreg"]


@pytest.mark.parametrize("name", NAMES)
def test_summaries_are_aers(name):
    fit, expect = fitted_case(name), CASES[name]["expect"]
    robust = {"vcov": partial(vcovHC, type="HC0"), "df": np.inf}
    for key, options in (("summary", {}), ("robust_summary", robust)):
        ours, theirs = summary(fit, diagnostics=True, **options), expect[key]
        for field in ("coefficients", "sigma", "r_squared", "adj_r_squared"):
            assert_as_in_r(name, getattr(ours, field), theirs[field])
        shared = None if fit.blueprint.intercept else -1  # See the test of Sargan's statistic.
        assert_as_in_r(name, ours.diagnostics[:shared], theirs["diagnostics"][:shared])
        assert_as_in_r(name, ours.waldtest[:3], theirs["waldtest"][:3])
        assert list(ours.diagnostics.index) == theirs["rows"]
    if fit.blueprint.intercept and (printout := expect["summary_printout"]):
        ours = [
            line for line in words(repr(summary(fit, diagnostics=True))) if "deleted" not in line
        ]
        theirs = words("\n".join(printout))
        assert ours[2:] == theirs[theirs.index(["Residuals:"]) :]


@pytest.mark.parametrize("name", NAMES)
def test_values_per_row_are_aers(name):
    fit, case = fitted_case(name), CASES[name]
    expect, new = case["expect"], dataset(case["data"])[:6].drop(columns="z", errors="ignore")
    assert_as_in_r(name, first_rows(fit, hatvalues(fit)), expect["hatvalues"])
    assert_as_in_r(name, first_rows(fit, resid(fit)), expect["resid"])
    assert_as_in_r(name, confint(fit), expect["confint"])
    offset = new.o if name == "iv_offset" else 0
    assert_as_in_r(name, predict(fit, new) - offset, expect["predict"])


@pytest.mark.parametrize("weights", [None, "some"])
@pytest.mark.parametrize(
    "text",
    [
        "y ~ d + a + factor(firm) | z + v + a + factor(firm)",
        "y ~ factor(firm) + d + e + f - 1 | f + z + v + b + factor(firm)",
        "y ~ d + I(2 * d) + factor(firm) + I(firm == 'c') | z + v + factor(firm)",
        "y ~ d + a | factor(firm) + a",
        "y ~ d + f | factor(firm) + z",
    ],
)
def test_a_factor_held_sparse_gives_the_dense_fit(text, weights, monkeypatch, tmp_path):
    def results(fit):
        tests = [
            summary(fit, vcov, diagnostics=True) for vcov in (None, partial(vcovHC, type="HC1"))
        ]
        tables = [part for each in tests for part in (each.coefficients, each.diagnostics)]
        walds = [each.waldtest for each in tests]
        return [*tables, *walds, resid(fit), hatvalues(fit), vcovCL(fit, "f"), predict(fit, SIM)]

    expected = results(ivreg(text, SIM, weights=weights))
    monkeypatch.setattr(split, "FROM_WIDTH", 10)
    monkeypatch.setattr(split, "FROM_WORK", 0)
    monkeypatch.setattr(split, "BELOW_SHARE", 1)
    fit = ivreg(text, SIM, weights=weights)
    assert fit.instrument_blueprint.is_sparse
    save_fit(fit, tmp_path / "fit", keep_data=True)
    for ours, dense in zip(results(load_fit(tmp_path / "fit")), expected, strict=True):
        assert_allclose(ours, dense, rtol=1e-7, atol=1e-11)


def test_sargans_statistic_without_an_intercept_is_not_centred():
    """R's is, and comes out negative here."""
    fit = fitted_case("iv_no_intercept")
    explained = summary(lm("left ~ z + v + a - 1", SIM.assign(left=resid(fit)))).r_squared
    statistic = summary(fit, diagnostics=True).diagnostics.loc["Sargan", "statistic"]
    assert statistic == pytest.approx(len(SIM) * explained, rel=1e-9)


def test_every_way_to_give_instruments_agrees():
    expected = ivreg("y ~ d + f | gaps + f", SIM)
    for fit in (
        ivreg("y ~ d + f", "~ gaps + f", SIM),
        ivreg("y ~ . - gaps | . - d + gaps", SIM[["y", "d", "f", "gaps"]]),
        ivreg(SIM[["d", "f"]], SIM.y, instruments=SIM[["gaps", "f"]], na_action="omit"),
        update(ivreg("y ~ d", instruments="~ z", data=SIM), ". ~ . + f | . - z + gaps + f"),
    ):
        assert fit.dropped == 3
        assert_allclose(vcovCL(fit, SIM.firm), vcovCL(expected, "firm"))
    assert list(model_frame(expected)) == ["y", "d", "f", "gaps"]
    assert formula(update(expected, "log(size) ~ . - f")) == "log(size) ~ d | gaps + f"


def test_aliased_columns_change_nothing():
    fit = ivreg("y ~ d + I(2 * d) + a + I(-a) | z + I(3 * z) + v + a + I(-a)", SIM)
    plain = ivreg("y ~ d + a | z + v + a", SIM)
    assert coef(fit).isna().tolist() == [False, False, True, False, True]
    assert_allclose(vcovHC(fit), vcovHC(plain))
    assert_allclose(*(summary(each, diagnostics=True).diagnostics for each in (fit, plain)))


def test_rows_of_weight_zero_and_excluded_rows_are_predicted():
    fit = ivreg("y ~ d | gaps", SIM, weights="some", na_action="exclude")
    assert_allclose(fitted(fit), np.where(SIM.gaps.isna(), np.nan, predict(fit, SIM)))


def test_regressors_that_instrument_themselves_give_lm():
    assert_allclose(coef(ivreg("y ~ a * f | f * a", SIM)), coef(lm("y ~ a * f", SIM)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ d + a | z", "too few instruments: 2 endogenous regressors .* 1 instrument "),
        ("y ~ d + a | a", "too few instruments: 1 endogenous regressor .* 0 instruments"),
        ("y ~ d + e | z + I(2 * z)", "too few instruments"),
        ("y ~ d | unrelated", "not identified"),
        ("y ~ d | z | v", "one bar"),
        ("y ~ d | z + v - 1", "need one too"),
        ("y ~ d | zz", "'zz' is neither .*\n  ~ zz"),
        ("y ~ d | y", "cannot be an instrument"),
    ],
)
def test_a_model_that_is_not_identified_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        ivreg(text, SIM.assign(unrelated=resid(lm("z ~ d", SIM))))


def test_a_leverage_above_one_leaves_only_even_powers_defined():
    rows = {"y": [21, 1, 9, 9, 8, 0, 4, -3], "x": [19, -2, 6, 8, 5, 1, 6, -3]}
    fit = ivreg("y ~ x | z", data=rows | {"z": [1, 1, 7, 4, 5, 5, 6, 0]})
    with pytest.warns(UserWarning, match="above 1"):  # From R's sandwich 3.0-2, which warns too.
        assert_allclose(np.diag(vcovHC(fit)), [64.50272282343, 2.82559860827], rtol=1e-10)
    for kind in ("HC2", "HC4m", "HC5"):
        with pytest.raises(ValueError, match="above 1"):
            vcovHC(fit, kind)
