from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import coef, cv_glmnet, data, dmr, glmnet, model_matrix, odds_ratio, predict, set_seed
from tests.recorded import answers, frame

R = answers("glmnet")
CLASSES = ["ca", "cb", "cc", "cd"]


def rows_of(name):
    if name in ("Hitters", "credit"):
        return data(name).dropna()
    if name == "wide":
        return frame("wide.csv")
    rows = frame("tall.csv")
    rows["class"] = rows[CLASSES].idxmax(axis=1)
    rows[["o1", "o2", "o3", "o4"]] = 0.2 * rows[["shift", "w", "x1", "x2"]]
    return rows if name == "tall" else rows[rows.ca + rows.cb > 0]


def call(case, function):
    rows = rows_of(case["set"])
    names = {"lambda": "lambda_"}
    arguments = {names.get(k, k.replace(".", "_")): v for k, v in dict(case["args"]).items()}
    arguments |= {key: rows[column].to_numpy() for key, column in dict(case["columns"]).items()}
    set_seed(5)
    x = rows[case["x"]]
    return function(x, rows[case["y"]], thresh=1e-14, **arguments), x, arguments.get("offset")


@pytest.mark.parametrize("name", [name for name, case in R["cases"].items() if not case["cv"]])
def test_a_path_is_rs(name):
    r = R["cases"][name]["expect"]
    with pytest.warns(match="More than pmax") if "pmax" in name else nullcontext():
        fit, x, offset = call(R["cases"][name], glmnet)
    assert_allclose(fit.lambda_, r["lambda"], 1e-5)
    assert_allclose(fit.nulldev, r["nulldev"], 1e-5)
    assert_allclose(fit.dev_ratio, r["dev_ratio"], atol=1e-5)
    assert fit.df[1] == r["df"][0] or "ridge" not in name
    assert list(fit.df)[1:] == r["df"][1:]  # At the first λ, R can keep a coefficient of 1e-17.
    assert_allclose(coef(fit, s=r["s"]), r["coef_at_s"], 1e-5, 1e-5)
    assert_allclose(coef(fit, select=len(r["lambda"])), r["coef_last"], 1e-5, 1e-5)
    newoffset = None if offset is None else offset[:4]
    response = predict(fit, x[:4], s=r["s"], type="response", newoffset=newoffset)
    assert_allclose(response, r["response"], 1e-5, 1e-5)


@pytest.mark.parametrize("name", [name for name, case in R["cases"].items() if case["cv"]])
def test_cross_validation_is_rs(name):
    r = R["cases"][name]["expect"]
    fit = call(R["cases"][name], cv_glmnet)[0]
    assert list(fit.foldid[:20]) == r["folds"]
    assert_allclose(fit.cvm, r["cvm"], 1e-5)
    assert_allclose(fit.cvsd, r["cvsd"], 1e-5, 1e-7)
    assert list(fit.nzero)[1:] == r["nzero"][1:]
    assert_allclose([fit.lambda_min, fit.lambda_1se], [r["lambda.min"], r["lambda.1se"]], 1e-5)
    if "preval" in r:  # R's array is rows × classes × segments, with the rows changing fastest.
        links = fit.fit_preval[:2].to_numpy().reshape(2, -1, len(fit.cvm))
        assert_allclose(links.ravel(order="F"), r["preval"], atol=1e-5)
    else:
        assert fit.fit_preval is None


def test_a_ridge_has_no_model_within_pmax():
    with pytest.raises(ValueError, match=r"pmax=3.*no model"):
        glmnet("Salary ~ .", data("Hitters"), alpha=0, pmax=3)


def test_the_glass_lecture(fgl):
    r, fit = R["glass"], glmnet("type ~ .*RI", data=fgl, family="multinomial")
    assert_allclose(fit.lambda_[22], 0.03349355, atol=5e-9)
    assert round(odds_ratio(fit, "WinNF", "WinF", select=22)["Mg"], 3) == 0.662
    assert round(odds_ratio(fit, "WinNF", "Con", select=22)["Mg"], 3) == 1.678
    for segment, expected in zip([10, 22, 40], r["probabilities"], strict=True):
        assert_allclose(
            predict(fit, fgl[::20], select=segment, type="response"), expected, atol=1e-3
        )
    x = model_matrix("type ~ .*RI", fgl)[:, 1:].values
    truth = np.eye(6)[fgl.type.cat.codes]
    for segment, penalty in fit.lambda_.items():
        slopes = coef(fit, select=segment).to_numpy()[1:] * x.std(axis=0)[:, None]
        if segment <= len(r["objective"]):
            objective = fit.deviance[segment] / 428 + penalty * np.abs(slopes).sum()
            assert objective <= r["objective"][segment - 1] + 1e-7
        residuals = truth - predict(fit, fgl, select=segment, type="response").to_numpy()
        pull = ((x - x.mean(axis=0)) / x.std(axis=0)).T @ residuals / 214
        assert np.abs(pull).max() <= penalty + 1e-5
        assert_allclose(pull[slopes != 0], penalty * np.sign(slopes[slopes != 0]), atol=1e-5)


def test_exact_dmr_without_a_penalty_is_the_multinomial_logit():
    rows = rows_of("tall")
    fit = dmr(None, "class ~ x1 + x2 + x3", data=rows, lambda_start=0, exact=True)
    assert_allclose(predict(fit, rows[:10], type="response"), R["multinom"], atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_path_that_dfmax_ends_early_is_not_called_separated():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 10))
    y = x.sum(axis=1) > 0
    with pytest.warns(UserWarning, match="separate the response"):
        whole = glmnet(x, y, family="binomial")
    assert len(glmnet(x, y, family="binomial", dfmax=4).lambda_) < len(whole.lambda_)
