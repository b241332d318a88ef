import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rstyle import (
    AIC,
    BIC,
    AICc,
    NamedMatrix,
    coef,
    cv_gamlr,
    dmr,
    gamlr,
    naref,
    predict,
    set_seed,
    sparse_model_matrix,
    which_min,
)
from tests.recorded import answers, frame

CASES = answers("simulated")
LECTURE = answers("lecture")
TIGHT = {"tol": 1e-14}


def cases(function):
    return [name for name, case in CASES.items() if case["function"] == function]


def call(name, storage=None, **extra):
    case = CASES[name]
    rows = frame(case["data"])
    x = rows[case["x"]]
    given = x if storage is None else NamedMatrix(storage(x.to_numpy()), x.columns)
    arguments = (
        case["args"] | {key: rows[v] for key, v in case["args_from_columns"].items()} | extra
    )
    set_seed(case["seed"] or 0)
    if case["function"] == "dmr":
        return dmr(None, given, rows[case["y"]], **arguments), x, case["expect"]
    function = gamlr if case["function"] == "gamlr" else cv_gamlr
    return function(given, rows[case["y"]], **arguments), x, case["expect"]


def selections(fit):
    return [which_min(criterion(fit)) for criterion in (AICc, AIC, BIC)]


@pytest.mark.parametrize("storage", [None, sparse.csr_array])
@pytest.mark.parametrize("name", cases("gamlr"))
def test_a_converged_path_is_rs(name, storage):
    fit, x, r = call(name, storage, **TIGHT)
    assert_allclose(fit.lambda_, r["lambda"], 1e-6)
    assert_allclose(fit.deviance, r["deviance"], 1e-6)
    assert_allclose(fit.df, r["df"], atol=1e-4)
    assert_allclose(AICc(fit), np.array(r["aicc"], dtype=float), atol=1e-3)
    for segment, expected in r["coef"].items():
        assert_allclose(coef(fit, select=int(segment)), expected, atol=1e-5)
    assert_allclose(predict(fit, x[:10], shift=0), r["link_first_rows"], atol=1e-5)


@pytest.mark.parametrize("name", cases("gamlr"))
def test_the_defaults_select_rs_segments(name):
    fit, _, r = call(name)
    expected = [r["seg_aicc"], r["seg_aic"], r["seg_bic"]]
    assert selections(fit) == expected


@pytest.mark.parametrize("name", cases("cv_gamlr"))
def test_cross_validation_is_rs(name):
    fit, _, r = call(name, **TIGHT)
    assert list(fit.foldid) == r["foldid"]
    assert_allclose(fit.cvm, r["cvm"], 1e-6)
    assert_allclose(fit.cvs, r["cvs"], 1e-5)
    default = call(name)[0]
    assert (default.seg_min, default.seg_1se) == (r["seg_min"], r["seg_1se"])


@pytest.mark.parametrize("name", cases("dmr"))
def test_dmr_is_rs(name):
    fit, x, r = call(name, **TIGHT)
    assert list(fit) == r["classes"]
    assert_allclose([path.lambda_[1] for path in fit.values()], r["lambda_first"], 1e-6)
    assert_allclose(coef(fit), r["coef"], atol=1e-5)
    assert_allclose(predict(fit, x[:10], type="response"), r["response_first_rows"], atol=1e-5)
    assert list(call(name)[0].summary().seg) == r["segment"]


def test_the_credit_lecture(credit):
    r = LECTURE["credit"]
    x = sparse_model_matrix("Default ~ .^2", data=naref(credit))[:, 1:]
    assert list(x.columns) == r["columns"]
    assert_allclose(x.sum(axis=0), r["column_sums"])
    for given in [("Default ~ .^2", credit), (x, credit.Default), (x.toarray(), credit.Default)]:
        set_seed(1)
        fit = cv_gamlr(*given, family="binomial")
        assert (which_min(AICc(fit.gamlr)), fit.seg_1se, fit.seg_min) == (51, 23, 44)
        chosen = [coef(fit.gamlr), coef(fit), coef(fit, select="min")]
        assert [(each != 0).sum() for each in chosen] == [21, 13, 19]
        assert_allclose(fit.cvm, r["cv_seed_1"]["cvm"], 1e-3)
        links = predict(fit.gamlr, credit if isinstance(given[0], str) else given[0])
        assert_allclose(links[:10], r["gamlr"]["link_first_rows"], atol=2e-4)


def test_the_glass_lecture(fgl):
    r = LECTURE["glass"]
    x = sparse_model_matrix("type ~ .*RI", data=fgl)[:, 1:]
    assert list(x.columns) == r["columns"]
    for given in [("type ~ .*RI", fgl), (x, fgl.type), (x.to_frame(), fgl.type)]:
        fit = dmr(None, *given)
        assert list(fit.summary().seg) == [70, 60, 93, 98, 100, 58]
        shares = predict(fit, x[:10], type="response")
        assert_allclose(shares, r["dmr"]["response_first_rows"], atol=2e-4)
