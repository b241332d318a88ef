"""cv_glm, against R's boot package and against refitting by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import binomial, cv_glm, glm, ivreg, lda, lm, randomForest, runif, set_seed
from rstyle.models.glm.leaving_out import LeavingOut
from tests.recorded import answers

R = answers("resampling")["cv"]
CASES = {
    "linear": lambda d: (glm("y ~ x + g", data=d),),
    "weighted": lambda d: (glm("y ~ x + I(2 * x) + offset(w)", data=d, weights=d.w),),
    "absolute": lambda d: (lm("y ~ poly(x, 2)", d), lambda y, p: np.abs(y - p).mean()),
    "spline": lambda d: (glm("y ~ ns(x, 3)", data=d),),
    "logit": lambda d: (glm("two ~ x", "binomial", d),),
    "wrong": lambda d: (
        glm("two ~ x + g", "binomial", d),
        lambda y, p: np.mean(abs(y - p) > 0.5),
        5,
    ),
    "trials": lambda d: (glm("cbind(count, w) ~ x", "binomial", d), None, 4),
    "rates": lambda d: (glm("count ~ x", "poisson", d, offset="log(w)"), None, 10),
}


@pytest.mark.parametrize("afresh", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_both_deltas_are_rs(d, name, afresh, monkeypatch):
    if afresh:
        monkeypatch.setattr(LeavingOut, "of", lambda fit: None)
    arguments = CASES[name](d)
    set_seed(1)
    result = cv_glm(d, *arguments)
    assert R[name]["K"] == result.K
    assert_allclose(result.delta, R[name]["delta"], 1e-8 if arguments[0].family.is_linear else 1e-6)
    assert runif(1)[0] == pytest.approx(R[name]["after"])


def test_k_moves_to_give_even_folds(d):
    set_seed(1)
    with pytest.warns(UserWarning, match="K has been set to 20"):
        assert_allclose(cv_glm(d, lm("y ~ x", d), K=17).delta, R["moved"]["delta"], 1e-8)


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ I(x > mean(x))",
        "y ~ poly(x, 2) - 1",
        "y ~ scale(x):w",
        "y ~ scale(x) + I(scale(x)^3)",
        "y ~ x + I(lone == 'alone')",
        "y ~ factor(w) + poly(x, 3)",
    ],
)
def test_shortcuts_give_what_refitting_gives(d, formula):
    d = d.iloc[:14]
    errors = [d.y[i] - lm(formula, d.drop(i)).predict(d.loc[[i]])[0] for i in d.index]
    assert cv_glm(d, lm(formula, d)).delta[0] == pytest.approx(np.mean(np.square(errors)), 1e-9)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_glm_started_from_the_full_fit_ends_where_a_fresh_one_does(d, link, monkeypatch):
    fit = glm("two ~ x + g", binomial(link=link), d, weights="w")
    quick = cv_glm(d, fit).delta
    monkeypatch.setattr(LeavingOut, "of", lambda fit: None)
    assert_allclose(quick, cv_glm(d, fit).delta, 1e-8)


def test_a_fold_with_separation_warns(d):
    d["two"] = (d.x > 0) ^ (d.index == d.x.idxmax())
    with pytest.warns(UserWarning, match=r"fold \d+: .*separation"):
        cv_glm(d, glm("two ~ x", binomial, d))


def test_only_the_rows_that_the_fit_uses_count(d):
    d = d[["y", "x", "w"]].copy()
    d.loc[3, "x"] = np.nan
    z, weights = np.arange(1.0, 42), d.w.to_numpy()
    fit = lm("y ~ . + ns(z, 2)", d, subset=np.arange(20), weights=weights)
    kept = d.assign(z=z).iloc[:20].dropna()
    result = cv_glm(d, fit)
    plain = cv_glm(kept, lm("y ~ x + w + ns(z, 2)", kept, weights="w"))
    assert result.delta[0] == pytest.approx(plain.delta[0])
    assert "on 19 rows" in repr(result)
    assert "1 observation deleted" in repr(result)


def test_refits_keep_a_formulas_instruments(d):
    power = 3  # noqa: F841
    formula = "y ~ x | count + I(x^power)"
    errors = [d.y[i] - ivreg(formula, d.drop(i)).predict(d.loc[[i]])[0] for i in d.index]
    assert cv_glm(d, ivreg(formula, d)).delta[0] == pytest.approx(np.mean(np.square(errors)))


def test_reordered_data_and_text_classes_change_nothing(d):
    d["two"] = np.where(d.two, "yes", "no")
    result = cv_glm(d.iloc[::-1], glm("two ~ x", "binomial", d))
    assert_allclose(result.delta, R["logit"]["delta"], 1e-6)


def test_a_random_model_does_not_depend_on_the_threads(d, monkeypatch):
    fit, deltas = randomForest("y ~ x + w", d, ntree=5), []
    for threads in "12":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        set_seed(1)
        deltas.append(cv_glm(d, fit, K=4).delta)
    assert_array_equal(*deltas)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: cv_glm(lm("y ~ x", d), d), "Pass the data, then a fit"),
        (lambda d: cv_glm(d, lm("y ~ x", d), 10), "as K="),
        (lambda d: cv_glm(d, lm("y ~ x", d), K=42), "K must"),
        (lambda d: cv_glm(d, lm("y ~ x", d), lambda y, p: y - p), "one number"),
        (lambda d: cv_glm(d, lm("y ~ lone", d)), "Merge rare levels"),
        (lambda d: cv_glm(d, lm("y ~ x", d, offset=d.w)), "in the formula"),
        (lambda d: cv_glm(d, lda("g ~ x", d)), "two classes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(d, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(d)
