"""gamlr, glmnet and their cross-validation: arguments, selection and output."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import (
    AIC,
    BIC,
    AICc,
    binomial,
    coef,
    cv_gamlr,
    cv_glmnet,
    gamlr,
    glmnet,
    makeCluster,
    plot,
    predict,
    set_seed,
    summary,
    update,
    which_min,
)
from tests.contract.models import example

ROWS = example()
X, Y = ROWS[["a", "b"]], ROWS.y


@pytest.mark.parametrize("function", [gamlr, cv_gamlr])
@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("famly", "family"),
        ("obsweights", "obsweight"),
        ("weights", "obsweight"),
        ("offset", "shift"),
    ],
)
def test_unknown_arguments_get_a_suggestion(function, wrong, right):
    with pytest.raises(TypeError, match=f"Did you mean '{right}'"):
        function(X, Y, **{wrong: 1})


def test_each_package_keeps_its_name_for_folds():
    with pytest.raises(TypeError, match="Did you mean 'nfold'"):
        cv_gamlr(X, Y, nfolds=3)
    with pytest.raises(TypeError, match="Did you mean 'nfolds'"):
        cv_glmnet(X, Y, nfold=3)


@pytest.mark.parametrize(
    "arguments",
    [
        {"free": "A"},
        {"free": [2]},
        {"gamma": -1},
        {"varweight": [1, 2, 3]},
        {"nlambda": 0},
        {"lambda_min_ratio": 1},
        {"family": "multinomial"},
    ],
    ids=str,
)
def test_bad_values_are_refused_by_name(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        gamlr(X, Y, **arguments)


def test_free_columns_by_name_position_mask_or_weight():
    ways = [{"free": "b"}, {"free": [1]}, {"free": [False, True]}, {"varweight": {"b": 0}}]
    fits = [gamlr(X, Y, **way) for way in ways]
    assert fits[0].free == ["b"]
    assert_allclose(coef(fits[0], select=1)["b"], np.polyfit(ROWS.b, Y, 1)[0])
    for fit in fits[1:]:
        assert_array_equal(fit.beta, fits[0].beta)


def test_segments_are_labelled_from_one():
    fit = gamlr(X, Y, lmr=0.1)
    assert_allclose(fit.lambda_[100] / fit.lambda_[1], 0.1)
    whole = coef(fit, select=0)
    assert list(whole.columns) == list(range(1, 101))
    assert_array_equal(coef(fit, s=51), whole[51])
    assert_array_equal(coef(fit, select="all", sparse=True).toarray(), whole)
    assert_array_equal(coef(fit, select="bic"), whole[which_min(BIC(fit))])
    assert_array_equal(coef(fit, corrected=False, k=30), whole[AIC(fit, k=30).idxmin()])
    assert_allclose(predict(fit, X, select=[3, 51])[51], whole[51]["intercept"] + X @ fit.beta[51])
    for per_segment in (AICc(fit), summary(fit)["aicc"], fit.deviance):
        with pytest.raises(ValueError, match="which_min"):
            np.argmin(per_segment)
    for select in (999, -1, 1.5, "min", [0, 1]):
        with pytest.raises(ValueError, match="select"):
            coef(fit, select=select)


def test_a_constant_shift_carries_over_to_predictions():
    assert_allclose(predict(gamlr(X, Y, shift=5), X), predict(gamlr(X, Y), X))


def test_a_missing_level_is_a_row_of_zeros():
    fit = gamlr("y ~ f", data=ROWS.assign(f=ROWS.f.mask(ROWS.index < 5)))
    assert fit.nobs == 100 and list(coef(fit).index) == [
        "intercept",
        "fapple",
        "fBanana",
        "fcherry",
    ]
    assert_allclose(predict(fit, {"f": [None]}, select=100), fit.alpha[100])


def test_weights_enter_binomial_cross_validation():
    weights, foldid = np.linspace(0.1, 3, 100), np.arange(100) % 2
    y = 1.0 * (ROWS.two == "yes")
    fit = cv_gamlr(X, y, family="binomial", obsweight=weights, foldid=foldid, lambda_start=99)
    scores = []
    for held in (foldid == 0, foldid == 1):
        p = np.average(y[~held], weights=weights[~held])
        losses = -2 * np.log(np.where(y[held], p, 1 - p))
        scores.append(np.average(losses, weights=weights[held]))
    assert_allclose(fit.cvm[1], np.mean(scores))


def test_a_huge_table_of_coefficients_must_be_sparse():
    x = sparse.hstack([sparse.csc_array(X), sparse.csc_array((100, 600_000))])
    fit = gamlr(x, Y)
    with pytest.raises(MemoryError, match="sparse=True"):
        coef(fit, select=0)
    assert coef(fit, select=0, sparse=True).shape == (600_003, 100)
    assert len(repr(fit)) < 300


@pytest.mark.parametrize("function", [cv_gamlr, cv_glmnet])
def test_a_cluster_gives_the_same_curve(function):
    set_seed(3)
    here = function("y ~ a + f", data=ROWS)
    with makeCluster(2) as cl:
        set_seed(3)
        assert_array_equal(function("y ~ a + f", data=ROWS, cl=cl).cvm, here.cvm)


def test_cv_glmnet_honours_every_spelling_of_min():
    set_seed(1)
    fit = cv_glmnet(X, Y)
    assert fit.lambda_min < fit.lambda_1se
    expected = coef(fit.glmnet_fit, s=fit.lambda_min)
    for spelling in ({"select": "min"}, {"s": "lambda.min"}, {"s": "lambda_min"}):
        assert_array_equal(coef(fit, **spelling), expected)
    assert_array_equal(coef(fit), coef(fit, s=fit.lambda_1se))
    with pytest.raises(AttributeError, match="Did you mean 'lambda_1se'"):
        fit.lambda_1SE  # noqa: B018


def test_s_outside_the_path_needs_an_exact_refit():
    fit = glmnet(X, Y, alpha=0)
    with pytest.raises(ValueError, match="exact=True"):
        coef(fit, s=0)
    with pytest.raises(ValueError, match="other data"):
        coef(fit, s=0, exact=True, x=X, y=2 * Y)
    least_squares = np.linalg.lstsq(np.column_stack([np.ones(100), X]), Y)[0]
    assert_allclose(coef(fit, s=0, exact=True, x=X, y=Y), least_squares, 1e-6)
    assert_allclose(coef(fit, s=0, exact=True), least_squares, 1e-6)
    by_formula = glmnet("y ~ a + b", ROWS, alpha=0)
    for again in ({}, {"data": ROWS}, {"x": X, "y": Y}):
        assert_allclose(coef(by_formula, s=0, exact=True, **again), least_squares, 1e-6)
    assert_allclose(coef(glmnet(X, Y), s=1e3), [Y.mean(), 0, 0])
    with pytest.raises(ValueError, match="outside the fitted path"):
        coef(glmnet(X, Y, lambda_=[0.1, 0.01]), s=0.5)


def test_glmnet_criteria_are_gamlrs_on_the_same_lasso():
    ours = gamlr(X, ROWS.two, family="binomial")
    theirs = glmnet(X, ROWS.two, family="binomial", lambda_=ours.lambda_)
    assert_allclose(AICc(theirs)[1:], AICc(ours)[1:], 1e-6)
    assert_allclose(BIC(theirs)[1:], BIC(ours)[1:], 1e-6)


def test_multinomial_output_is_labelled():
    fit = glmnet(X, ROWS.three, family="multinomial")
    one = coef(fit, select=20)
    assert list(one.columns) == ["low", "mid", "high"]
    assert_array_equal(coef(fit)["mid"][20], one["mid"])
    several = predict(fit, X, select=[5, 20], type="response")
    assert_allclose(
        several.xs(20, axis=1, level="seg"), predict(fit, X, select=20, type="response")
    )
    assert predict(fit, select=20, type="nonzero")["high"] == list(
        one.index[1:][one["high"][1:] != 0]
    )
    # With no penalty there are (classes − 1) × (columns + 1) parameters.
    free = glmnet(X, ROWS.three, family="multinomial", lambda_=0)
    assert_allclose(AIC(free) - free.deviance, 2 * 6)


def test_the_path_plot_shows_the_path_and_the_aicc_line():
    fit = gamlr(X, Y)
    ax = plot(fit, main="Lasso", xlim=(-4, 1))
    drawn = ax.collections[0].get_segments()
    assert_allclose(drawn[0], np.column_stack([np.log(fit.lambda_), fit.beta.loc["a"]]))
    assert_allclose(ax.lines[-1].get_xdata()[0], np.log(fit.lambda_[which_min(AICc(fit))]))
    assert (ax.get_title(), ax.get_xlim()) == ("Lasso", (-4, 1))


def test_the_cv_plot_marks_min_and_1se():
    fit = cv_gamlr(X, Y)
    curve, *marks = plot(fit).lines
    assert_array_equal(curve.get_ydata(), fit.cvm)
    assert_allclose(
        [line.get_xdata()[0] for line in marks], np.log([fit.lambda_min, fit.lambda_1se])
    )


def test_a_series_of_coefficients_cannot_predict():
    with pytest.raises(TypeError, match="fitted model"):
        predict(pd.Series([1.0]), X)


@pytest.mark.parametrize("function", [gamlr, cv_gamlr, cv_glmnet, partial(glmnet, lambda_=0.02)])
@pytest.mark.parametrize("family", ["binomial", binomial, binomial()], ids=["name", "bare", "call"])
def test_a_binomial_fit_gives_probabilities_and_classes(function, family):
    fit = function(formula="two ~ a + b", data=ROWS, family=family)
    p = 1 / (1 + np.exp(-coef(fit).iloc[0] - X.to_numpy() @ coef(fit).iloc[1:]))
    table = predict(fit, newdata=ROWS, type="prob")
    assert list(table.columns) == ["no", "yes"]
    for each in (table, fit.expected(), fit.expected(ROWS), predict(fit, type="prob")):
        assert_allclose(each, np.column_stack([1 - p, p]))
    assert_allclose(fit.predict_coded(fit.blueprint.replay(ROWS)), p)
    assert list(predict(fit, ROWS, type="class")) == list(np.where(p > 0.5, "yes", "no"))
    assert predict(fit, ROWS, type="response").positive == "yes"


def test_a_whole_glmnet_path_predicts_but_has_no_one_expectation():
    fit = glmnet(X, ROWS.two, family="binomial")
    assert_array_equal(predict(fit, newx=X), predict(fit, newdata=X))
    assert_allclose(predict(fit, X, type="prob")["yes"], predict(fit, X, type="response"))
    assert_array_equal(predict(fit, X, type="class")[30], predict(fit, X, select=30, type="class"))
    with pytest.raises(ValueError, match="one lambda_, or use cv_glmnet"):
        fit.expected(X)
    with pytest.raises(TypeError, match="only one"):
        predict(fit, X, newx=X)


def test_the_path_inside_a_cv_fit_can_be_updated():
    inner = cv_gamlr("y ~ a + b", ROWS, nfold=3, gamma=2, verb=False).gamlr
    assert inner.call.function is gamlr and set(inner.call.arguments) == {
        "formula",
        "data",
        "gamma",
    }
    assert_array_equal(update(inner, ". ~ . - b").beta, gamlr("y ~ a", ROWS, gamma=2).beta)
    inner = cv_glmnet(X, Y, nfolds=3, type_measure="mae", nlambda=9).glmnet_fit
    assert_array_equal(update(inner, alpha=0.5).beta, glmnet(X, Y, alpha=0.5, nlambda=9).beta)


@pytest.mark.parametrize(("function", "name"), [(cv_gamlr, "shift"), (cv_glmnet, "offset")])
def test_the_fitted_rows_keep_their_offsets_and_their_places(function, name):
    holes = ROWS.assign(a=ROWS.a.mask(ROWS.index == 4))
    fit = function("y ~ a + offset(b)", holes, na_action="exclude", **{name: ROWS["count"]})
    intercept, slope = coef(fit)
    assert_allclose(predict(fit), intercept + slope * holes.a + holes.b + holes["count"])
    assert_array_equal(fit.expected(), predict(fit))
