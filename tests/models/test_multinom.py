import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import (
    AIC,
    BIC,
    anova,
    coef,
    coeftest,
    confint,
    data,
    fitted,
    glm,
    multinom,
    predict,
    residuals,
    summary,
    vcov,
)
from rstyle.solvers import multinomial
from tests.recorded import answers

R = answers("classes")
MADE = pd.DataFrame(R["made"])
OFFSETS = np.column_stack([MADE.t, MADE.a, -MADE.t])


@pytest.fixture(autouse=True, params=["exact steps", "rough steps"])
def steps(request, monkeypatch):
    """Large fits start with rough steps."""
    if request.param == "rough steps":
        monkeypatch.setattr(multinomial, "ROUGH_FROM_SIZE", 0)
        monkeypatch.setattr(multinomial, "ROUGH_FROM_WORK", 0)


@pytest.mark.parametrize("case", R["multinom"], ids=lambda case: case["formula"])
def test_fits_are_rs(case):
    frame = MADE if case["set"] == "made" else data(case["set"])
    formula, has_matrix, _ = case["formula"].partition(" + offset(M)")
    offset = OFFSETS if has_matrix else None
    fit = multinom(formula, frame, weights="w" if case["weighted"] else None, offset=offset)
    found = {
        "coef": coef(fit),
        "errors": summary(fit).standard_errors,
        "vcov": vcov(fit),
        "deviance": fit.deviance,
        "AIC": AIC(fit),
        "BIC": BIC(fit),
        "lower": confint(fit)["2.5 %"],
        "fitted": fitted(fit)[:6],
        "residuals": residuals(fit)[:6],
    }
    for name in found.keys() & case.keys():  # With an offset, R has no standard errors.
        value = found[name]
        assert np.shape(value) == np.shape(case[name]), name
        assert_allclose(value, case[name], 1e-6, 1e-7, err_msg=name)
    if "names" in case:
        assert list(vcov(fit).index) == case["names"]
    again = predict(fit, frame, "probs", offset=offset)
    assert_allclose(np.asarray(again)[fit.record.rows], fitted(fit), 1e-12)


def test_an_aliased_column_gets_missing_coefficients():
    fit = multinom("y ~ a + I(2 * a) + t", MADE)
    assert coef(fit).isna().all().tolist() == [False, False, True, False]
    assert_allclose([fit.edf, AIC(fit)], [R["aliased"]["edf"], R["aliased"]["AIC"]])
    assert_allclose(fitted(fit)[:6], R["aliased"]["fitted"], 1e-6)
    plain = multinom("y ~ a + t", MADE)
    assert_allclose(coeftest(fit).dropna(), coeftest(plain))


def test_anova_is_rs():
    table = anova(*(multinom(f"y ~ {right}", MADE) for right in ("a + t", "1", "a")))
    assert list(table.columns) == R["between"]["names"]
    assert list(table.Model) == R["between"]["model"]
    assert_allclose(table.iloc[:, [1, 2, 4, 5, 6]], np.array(R["between"]["numbers"], float), 1e-6)


def test_anova_tests_only_what_can_be_compared():
    fit = multinom("y ~ a", MADE)
    with pytest.warns(match="not nested"):
        assert anova(fit, multinom("y ~ t + w", MADE))["Pr(Chi)"].isna().all()
    with pytest.raises(ValueError, match="different rows"):
        anova(fit, multinom("y ~ a + b", MADE))
    with pytest.raises(ValueError, match="different responses"):
        AIC(fit, multinom("two ~ a", MADE))


def test_two_classes_are_a_logistic_regression():
    formula = "two ~ a + f + offset(t)"
    fit, logistic = multinom(formula, MADE), glm(formula, "binomial", MADE)
    assert_allclose(coef(fit), coef(logistic), 1e-8)
    assert_allclose(vcov(fit), vcov(logistic), 1e-7)
    assert "Values Std. Err." in repr(summary(fit))


def test_the_units_and_origin_of_a_column_change_nothing():
    moved = MADE.assign(a=1e9 + 1e4 * MADE.a, t=1e-12 * MADE.t)
    fits = [multinom("y ~ a + t", frame) for frame in (MADE, moved)]
    assert_allclose(*(summary(f, Wald_ratios=True).Wald_ratios[["a", "t"]] for f in fits), 1e-7)


@pytest.mark.parametrize(
    ("formula", "frame"),
    [("y ~ a + rare", MADE), ("cut(a, 3) ~ a", MADE), ("type ~ .", data("fgl"))],
)
def test_separation_gets_one_warning(formula, frame):
    with pytest.warns(match="perfect separation") as caught:
        fit = multinom(formula, frame)
    assert len(caught) == 1
    assert "separation" in repr(summary(fit))
    assert_allclose(residuals(fit).sum(), 0, atol=1e-6)


def test_stopping_early_is_reported():
    with pytest.warns(match="did not converge with maxit=1"):
        assert not multinom("y ~ a", MADE, maxit=1).converged


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("cbind(n1, -n2) ~ a", {}, "negative count"),
        ("cbind(n1, 0 * n2) ~ a", {}, "two or more classes"),
        ("y ~ a + offset(t)", {}, "a column for each of the 3 classes"),
        ("y ~ 0", {}, "no coefficients"),
        ("y ~ a + t", {"MaxNWts": 5}, "6 coefficients"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(ValueError, match=message):
        multinom(formula, MADE, **options)
