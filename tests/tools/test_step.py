"""step, drop1, add1 and extractAIC beside R's, which tests/reference/selection.R recorded."""

import pickle
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import AIC, add1, anova, coef, data, drop1, extractAIC, formula, glm, lm, step, update
from rstyle.fits.decorator import model
from rstyle.fits.fit import Fit
from tests.recorded import answers

R = answers("selection")
D = pd.DataFrame(R["d"])


def fitted(case):
    (function, text, name), options = case["model"], dict(case["options"])
    if "link" in options:
        options["family"] = getattr(rstyle, options["family"])(link=options.pop("link"))
    return getattr(rstyle, function)(text, data=D if name == "d" else data(name), **options)


def assert_table(table, case):
    assert list(table.columns) == list(case["table"])
    tolerance = 1e-8 if "family" not in case["options"] and "nb" not in str(case["model"]) else 1e-6
    for name, expected in case["table"].items():
        if name == "Step":
            assert table[name].tolist() == expected
        else:
            expected = np.array(expected, dtype=float)
            assert_allclose(table[name], expected, rtol=tolerance, atol=1e-10, err_msg=name)
    return tolerance


def lines(text):
    return text.rstrip("\n").split("\n") if text else []


@pytest.mark.parametrize("case", R["tables"])
@pytest.mark.filterwarnings("ignore:An F test", "ignore:The new terms have missing")
def test_single_terms_are_rs(case):
    fit, arguments = fitted(case), dict(case["arguments"])
    table = getattr(rstyle, case["tool"])(fit, **arguments)
    tolerance = assert_table(table, case)
    assert lines(repr(table)) == case["text"]
    extracted = extractAIC(fit, arguments.get("scale", 0), arguments.get("k", 2))
    assert_allclose(extracted, np.array(case["extracted"], dtype=float), rtol=tolerance)


@pytest.mark.parametrize("case", R["steps"])
@pytest.mark.filterwarnings("ignore:The scope has no terms")
def test_steps_are_rs(case, capsys):
    chosen = step(fitted(case), **dict(case["arguments"]))
    tolerance = assert_table(chosen.anova, case)
    assert coef(chosen).index.tolist() == list(case["coef"])
    assert_allclose(coef(chosen), np.array([*case["coef"].values()], dtype=float), rtol=tolerance)
    assert lines(capsys.readouterr().out) == lines("\n".join(case["text"]))


def test_a_multinomial_is_stepped_as_in_r():
    path = step(
        rstyle.multinom("three ~ a + c + f + e", data=D), "~ . + b + g + a:f", trace=0
    ).anova
    assert path.Step.tolist() == R["multinom"]["Step"]
    for name in ("Resid. Df", "Resid. Dev", "AIC"):
        assert_allclose(path[name], R["multinom"][name], rtol=1e-6)


def test_add1s_score_test_allows_for_an_offset():
    small = glm("count ~ a + offset(o)", data=D, family="poisson")
    added, dropped = add1(small, "f", test="Rao"), drop1(update(small, "~ . + f"), "f", test="Rao")
    assert_allclose(added["Rao score"], dropped["Rao score"])


@dataclass(frozen=True, repr=False, eq=False)
class PlainFit(Fit):
    inner: Fit

    def AIC(self, k=2):
        return self.inner.AIC(k=k)


@model()
def plain(x, *, data, family):
    """A model of which step knows nothing but its AIC."""
    inner = glm(x, data=data, family=family)
    return PlainFit(inner.record, inner)


@pytest.mark.parametrize(
    ("start", "family"),
    [
        ("z ~ c + f:g", "binomial"),
        ("count ~ g + f + u - 1", "poisson"),
        ("y ~ a:f + ab + e", "gaussian"),
    ],
)
def test_the_quick_path_goes_where_refitting_does(start, family):
    """Here a factor's columns depend on which other terms are in the model."""
    scope = "~ . + a * f + b + g"
    quick = step(glm(start, data=D, family=family), scope, trace=0)
    slow = step(plain(start, data=D, family=family), scope, trace=0)
    assert quick.anova.Step.tolist() == slow.anova.Step.tolist()
    assert_allclose(quick.anova.AIC, slow.anova.AIC, rtol=1e-9)
    assert_allclose(quick.anova.AIC.iloc[-1], AIC(quick), rtol=1e-9)


def test_any_fit_with_an_aic_has_tables():
    fits = [each("z ~ a + f", data=D, family="binomial") for each in (plain, glm)]
    for tool, scope in ((drop1, None), (add1, "~ .^2 + b")):
        slow, quick = (tool(fit, scope, test="Chisq") for fit in fits)
        assert_allclose(slow, quick.drop(columns="Deviance"), rtol=1e-8)


def test_separation_does_not_mislead_the_warm_starts():
    rows = D.assign(sure=D.z + D.o / 2)
    with warnings.catch_warnings(action="ignore"):
        fit = glm("z ~ a + sure + f", data=rows, family="binomial")
        expected = [update(fit, f"~ . - {term}").deviance for term in ("a", "sure", "f")]
    assert_allclose(drop1(fit).Deviance.iloc[1:], expected, rtol=1e-8, atol=1e-6)


def test_rows_of_weight_0_do_not_count():
    weighted = step(lm("y ~ a + c + f + e", data=D, weights=1.0 * (D.w > 1)), trace=0)
    fewer = step(lm("y ~ a + c + f + e", data=D[D.w > 1]), trace=0)
    pd.testing.assert_frame_equal(weighted.anova, fewer.anova)


def test_more_candidates_than_rows():
    rng = np.random.default_rng(1)
    wide = pd.DataFrame(rng.normal(size=(15, 40))).add_prefix("x").rename(columns={"x0": "y"})
    chosen = step(lm("y ~ 1", data=wide), lm("y ~ .", data=wide), steps=5, trace=0)
    assert_allclose(chosen.anova.AIC.iloc[-1], extractAIC(chosen).AIC)
    assert len(chosen.anova) == 6
    with pytest.warns(UserWarning, match="fits perfectly"):
        assert step(chosen, lm("y ~ .", data=wide), trace=0).df_residual == 0


def test_the_result_is_an_ordinary_fit_and_the_start_is_untouched():
    start = glm(
        "z ~ a + c + g", data=D, family="binomial", start=[0] * 4, contrasts={"g": "contr.sum"}
    )
    chosen = step(start, trace=False, k=6, keep=lambda fit, aic: formula(fit))
    assert chosen.keep[0] == "z ~ a + c + g" and chosen.keep[-1] == formula(chosen) == "z ~ a"
    assert anova(chosen).index.tolist() == ["NULL", "a"]
    assert len(anova(chosen, start)) == 2
    copied = pickle.loads(pickle.dumps(chosen))
    assert copied.anova.equals(chosen.anova) and anova(copied).equals(anova(chosen))
    assert not isinstance(step(start, steps=0, trace=0).anova, type(start.anova))
    assert not isinstance(update(chosen, "~ . + b").anova, pd.DataFrame)


def test_the_scope_finds_the_callers_variables():
    signal = D.y.to_numpy() + D.u.to_numpy()  # noqa: F841
    assert formula(step(lm("y ~ 1", data=D), "~ signal", trace=0)) == "y ~ signal"


def test_a_dot_in_the_scope_is_not_the_datas_columns():
    with pytest.warns(UserWarning, match="no terms to add"):
        step(lm("y ~ 1", D), "y ~ .", direction="forward", trace=0)


def test_add1_says_when_it_uses_fewer_rows():
    with pytest.warns(UserWarning, match="only 87 of the fit's 90 rows"):
        add1(lm("y ~ b", data=D), "~ . + gap")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: step(lm("y ~ a + b", D), "~ a + c"), "scope leaves out 'b'"),
        (lambda: add1(lm("y ~ a + b", D), "~ a + c"), "scope leaves out 'b'"),
        (lambda: step(lm("y ~ a", D), {"lower": "~ b"}), "lower scope has 'b'"),
        (lambda: step(lm("y ~ a", D), {"uper": "~ b"}), "Did you mean 'upper'"),
        (lambda: step(lm("y ~ a", D), 3), "must be a formula"),
        (lambda: step(lm("y ~ a", D), "~ . + nowhere"), "nowhere"),
        (lambda: drop1(lm("y ~ a", D), "~ b"), "scope has 'b'"),
        (lambda: add1(lm("y ~ a", D), "~ ."), "no terms to add"),
        (lambda: step(lm("y ~ a", D), "~ . + b + gap"), r"90 to 87 with '\+ gap'.*missing"),
        (lambda: step(lm("y ~ a + gap", D)), "87 to 90 with '- gap'.*missing"),
        (lambda: drop1(plain("y ~ a + gap", data=D, family="gaussian")), "87 to 90 with '- gap'"),
        (lambda: step(glm("over ~ a", D, family="quasipoisson")), "no AIC"),
        (lambda: step(lm("ab ~ a + b + c", D)), "fits perfectly"),
        (lambda: step(lm("y ~ a + b", D[:3])), "fits perfectly"),
        (lambda: step(lm(D[["a"]], D.y)), "fitted with a formula"),
        (lambda: step(rstyle.lda("f ~ a", D)), "no single AIC"),
        (lambda: step("y ~ a"), "takes a fitted model"),
        (lambda: drop1(lm("y ~ a", D), test="Rao"), "test must be one of"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("more", ["", "- 1", "+ I(2 * v0)"])
def test_a_wide_lms_deletions_are_those_of_refitting(more):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(80, 31)) + 5 * rng.normal(size=(80, 1))).add_prefix("v")
    frame = frame.assign(g=rng.choice(list("abcd"), 80), y=frame.v1 + rng.normal(size=80))
    fit = lm(f"y ~ . {more}", frame, weights=rng.random(80))
    table = drop1(fit)
    for term in ("v0", "v1", "v30", "g"):
        assert table.RSS[term] == pytest.approx(update(fit, f". ~ . - {term}").deviance, rel=1e-11)
    chosen = step(fit, trace=0)
    assert chosen.anova.AIC.iloc[-1] == pytest.approx(extractAIC(chosen).AIC, rel=1e-10)
