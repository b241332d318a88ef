"""tidy, glance and augment against broom's recorded answers."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle as r
from rstyle import augment, glance, glm, lm, odds_ratio, tidy
from tests.recorded import answers

RECORDED = answers("reporting")
d = pd.DataFrame(RECORDED["data"])
x, new, LAMBDAS = d[["a", "b", "z"]], d[:4], [0.5, 0.1, 0.02]
# This version of broom garbles these names.
RENAMED = {"Deviance": "deviance", "Resid..Df": "df.residual", "Resid..Dev": "residual.deviance"}
# pandas has an index for the first, and the second counts the passes of R's own solver.
ABSENT = (".rownames", "npasses")


def booted():
    r.set_seed(1)
    return r.boot(d, lambda d, i: pd.Series({"a": d.a[i].mean(), "y": d.y[i].std()}), 199)


FITS = {
    "lm": lambda: lm("y ~ a + twice + holes + f", d, weights="w"),
    "zero_weights": lambda: lm("y ~ a + b", d, weights="some"),
    "mean": lambda: lm("y ~ 1", d),
    "origin": lambda: lm("y ~ a + b - 1", d),
    "logit": lambda: glm("hit ~ a + holes", data=d, family="binomial", weights="w"),
    "quasi": lambda: glm("count ~ a + f", data=d, family="quasipoisson"),
    "negbin": lambda: r.glm_nb("count ~ a + holes", data=d),
    "multinom": lambda: r.multinom("f ~ a + holes", data=d, weights="w"),
    "two_classes": lambda: r.multinom("factor(hit) ~ a", data=d),
    "ivreg": lambda: r.ivreg("y ~ e + holes | z + holes", data=d, weights="w"),
    "coeftest": lambda: r.coeftest(fit("large"), vcov=r.vcovHC),
    "summary": lambda: r.summary(fit("large")),
    "large": lambda: lm("y ~ a + b + f", d),
    "counts": lambda: glm("count ~ a + f", data=d, family="poisson"),
    "path": lambda: r.glmnet(x, d.y, weights=d.w, lambda_=LAMBDAS, thresh=1e-14),
    "cv": lambda: r.cv_glmnet(x, d.y, lambda_=LAMBDAS, foldid=[1, 2, 3, 4] * 10, thresh=1e-14),
    "kmeans": lambda: r.kmeans(x, x[:3]),
    "prcomp": lambda: r.prcomp(x, scale=True),
    "nested": lambda: r.anova(lm("y ~ a", d), fit("large")),
    "boot": booted,
}


@cache
def fit(name):
    return FITS[name]()


TABLES = {
    "aliased": lambda: tidy(glm("hit ~ a + twice + b", data=d, family="binomial")),
    "odds": lambda: tidy(fit("logit"), conf_int=True, exponentiate=True),
    "robust": lambda: tidy(fit("counts"), conf_int=True, vcov=r.vcovHC, type="HC1"),
    "new_lm": lambda: augment(fit("large"), newdata=new, se_fit=True, interval="prediction"),
    "new_glm": lambda: augment(fit("counts"), newdata=new, se_fit=True, type_predict="response"),
    "pearson": lambda: augment(fit("counts"), data=d, type_residuals="pearson")[:4],
    "excluded": lambda: augment(lm("y ~ holes", d, na_action="exclude"), data=d)[:4].drop(
        columns=[".hat", ".sigma"]
    ),
    "path": lambda: tidy(fit("path")),
    "zeros": lambda: tidy(fit("path"), return_zeros=True),
    "glance_path": lambda: glance(fit("path")),
    "classes": lambda: tidy(
        r.glmnet(x, d.f, family="multinomial", lambda_=LAMBDAS[1:], thresh=1e-14)
    ).replace("(Intercept)", ""),
    "cv": lambda: tidy(fit("cv")),
    "glance_cv": lambda: glance(fit("cv")),
    "subsets": lambda: tidy(r.regsubsets("y ~ a + b + f", data=d, weights="w")),
    "kmeans": lambda: tidy(fit("kmeans")),
    "glance_kmeans": lambda: glance(fit("kmeans")),
    "clustered": lambda: augment(fit("kmeans"), d)[:6],
    "scores": lambda: tidy(fit("prcomp"))[:6].eval("row = row + 1"),
    "loadings": lambda: tidy(fit("prcomp"), matrix="v"),
    "shares": lambda: tidy(fit("prcomp"), matrix="d"),
    "scored": lambda: augment(fit("prcomp"), d)[:6],
    "boot": lambda: tidy(fit("boot"), conf_int=True),
    "basic": lambda: tidy(fit("boot"), True, 0.9, conf_method="basic"),
    "anova": lambda: tidy(r.anova(fit("lm"))),
    "nested": lambda: tidy(fit("nested")),
    "glance_nested": lambda: glance(fit("nested")),
    "deviance": lambda: tidy(r.anova(fit("counts"), test="Chisq")),
    "drop1": lambda: tidy(r.drop1(fit("large"), test="F")),
    "confusion": lambda: tidy(r.confusionMatrix(1 * (d.a > 0), d.hit, positive=1)),
    "confusion3": lambda: tidy(r.confusionMatrix(d.f, np.array(["p", "q", "r"])[d.w - 1])),
    "roc": lambda: tidy(r.roc(d.a, d.hit)).drop(columns="cutoff"),
    "acf": lambda: tidy(r.acf(d.y, plot=False)),
    "dist": lambda: tidy(r.dist(x[:4].set_axis([1, 2, 3, 4]))),
}
VERBS = {
    "tidy": lambda fit: tidy(fit, conf_int=True, conf_level=0.9),
    "glance": glance,
    "augment": lambda fit: augment(fit)[:6],
}


@pytest.mark.parametrize("case", RECORDED["tables"])
def test_a_table_is_brooms(case):
    verb, _, name = case.partition(" ")
    ours = VERBS[verb](fit(name)) if name else TABLES[case]()
    theirs = {RENAMED.get(k, k): v for k, v in RECORDED["tables"][case].items() if k not in ABSENT}
    assert sorted(ours) == sorted(theirs)
    if not any(column.startswith(".") for column in theirs):
        assert list(ours) == list(theirs)
    is_profiled = case == "odds" or name in ("logit", "quasi", "negbin")
    for column, values in theirs.items():
        if any(isinstance(value, str) for value in values):
            assert [None if pd.isna(v) else str(v) for v in ours[column]] == values, column
            continue
        # R interpolates its profiles, and broom rounds the components' shares to five decimals.
        slack = 2e-3 if is_profiled and column.startswith("conf.") else 1e-5
        signed = np.abs if "PC" in column or column == "value" else np.asarray
        found, expected = signed(ours[column].to_numpy(float)), signed(np.array(values, float))
        small = 0 if column == "p.value" else slack
        assert_allclose(found, expected, rtol=10 * slack, atol=small, err_msg=column)


def test_a_multinoms_summary_is_tidied_as_the_fit_is():
    assert tidy(r.summary(fit("multinom"))).equals(tidy(fit("multinom")))


def test_a_misspelt_argument_gets_a_suggestion():
    with pytest.raises(TypeError, match="Did you mean 'conf_int'"):
        tidy(fit("large"), conf_itn=True)


def test_odds_ratios_are_brooms():
    theirs = pd.DataFrame(RECORDED["tables"]["odds"]).set_index("term")[1:]
    ours = odds_ratio(fit("logit"))
    assert list(ours) == ["odds_ratio", "2.5 %", "97.5 %"] and list(ours.index) == ["a", "holes"]
    assert_allclose(ours, theirs[["estimate", "conf.low", "conf.high"]], rtol=2e-3)
    assert_allclose(odds_ratio(fit("logit"), 0, 1), 1 / ours.iloc[:, [0, 2, 1]])


def test_only_a_logit_has_odds_ratios():
    with pytest.raises(ValueError, match="probit link"):
        odds_ratio(glm("hit ~ a", data=d, family=r.binomial("probit")))
    with pytest.raises(ValueError, match="same class"):
        odds_ratio(fit("logit"), 1, 1)


def test_the_odds_of_a_factors_levels_are_not_given_as_ratios():
    with pytest.raises(ValueError, match="odds, not odds ratios"):
        odds_ratio(glm("I(a > 0) ~ f - 1", "binomial", d))
    assert list(odds_ratio(glm("I(a > 0) ~ b - 1", "binomial", d)).index) == ["b"]
