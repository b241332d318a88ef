"""Importance and partial dependence, recomputed from the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rstyle import (
    gamlr,
    glm,
    glmnet,
    importance,
    lda,
    lm,
    makeCluster,
    naref,
    partialPlot,
    prcomp,
    predict,
    randomForest,
    sample_int,
    set_seed,
    stopCluster,
    varImpPlot,
)
from tests.contract.models import example


@pytest.fixture
def rows():
    days = pd.date_range("2024-01-01", periods=100, unit="s")
    return example().assign(day=days, k=np.arange(100) % 3 * 2, flag=np.arange(100) % 2 == 0)


def shuffle_once(fit, size=100, **arguments):
    set_seed(3)
    order = np.asarray(sample_int(size))
    set_seed(3)
    return importance(fit, nrep=1, **arguments).importance, order


def test_a_spline_or_a_factor_is_one_input(rows):
    def design(a, f):
        return np.column_stack([a**0, a, a**2, a**3, f == "apple", f == "cherry"])

    a, f, y = (rows[name].to_numpy() for name in "afy")
    slopes, weights = np.linalg.lstsq(design(a, f), y)[0], np.arange(1, 101)
    fit = lm("y ~ bs(a, df=3) + f", rows)
    found, order = shuffle_once(fit, data=rows, measure="mae", weights=weights)
    errors = [
        np.average(abs(y - design(*each) @ slopes), weights=weights)
        for each in [(a, f), (a[order], f), (a, f[order])]
    ]
    assert_allclose(found[["a", "f"]], np.array(errors[1:]) - errors[0])
    curve = partialPlot(fit, rows, "a", w=weights, plot=False, n_pt=4)
    means = [np.average(design(a * 0 + x, f) @ slopes, weights=weights) for x in curve.x]
    assert_allclose(curve.y, means)


@pytest.mark.parametrize("measure", ["auc", "deviance", "misclassification"])
def test_measures_of_classes(rows, measure):
    fit, y = glm("two ~ a + b", rows, family="binomial"), (rows.two == "yes").to_numpy()

    def loss(a):
        p = 1 / (1 + np.exp(-np.column_stack([a**0, a, rows.b]) @ fit.coef().to_numpy()))
        return {
            "auc": -np.mean(p[y][:, None] > p[~y]),
            "deviance": -2 * np.log(np.where(y, p, 1 - p)).mean(),
            "misclassification": np.mean((p > 0.5) != y),
        }[measure]

    found, order = shuffle_once(fit, measure=measure)
    assert_allclose(found["a"], loss(rows.a.to_numpy()[order]) - loss(rows.a.to_numpy()))


def test_a_count_model_has_its_own_deviance(rows):
    fit = glm("count ~ a", rows, family="poisson")
    assert_allclose(importance(fit, measure="deviance").attrs["baseline"], fit.deviance / 100)


def test_successes_and_failures_count_by_their_trials(rows):
    fit = glm("cbind(count, spread + 1) ~ a", rows, family="binomial")
    trials = (rows["count"] + rows.spread + 1).sum()
    assert_allclose(importance(fit, measure="deviance").attrs["baseline"], fit.deviance / trials)


def test_counts_of_classes_are_shares_with_weights(rows):
    x, counts = rows[["a", "b"]], rows[["count", "spread"]].to_numpy() + 1
    fit = glmnet(x, counts, family="binomial", lambda_=0.01)
    trials, shares = counts.sum(axis=1), fit.expected(x).to_numpy()
    brier = np.average((counts[:, 1] / trials - shares[:, 1]) ** 2, weights=trials)
    assert_allclose(importance(fit, measure="brier").attrs["baseline"], brier)


def test_a_class_that_the_fit_lacks_is_a_mistake(rows):
    fit = lda("f ~ a", rows[rows.f != "cherry"])
    found = importance(fit, data=rows, measure="misclassification").attrs["baseline"]
    assert_allclose(found, np.mean(np.asarray(predict(fit, rows, type="class")) != rows.f))


def test_incomplete_rows_are_left_out_and_the_data_is_untouched(rows):
    fit, holed = lm("y ~ a + f", rows), rows.copy()
    holed.loc[0, "a"] = holed.loc[1, "y"] = np.nan
    before = holed.copy()
    assert_allclose(shuffle_once(fit, data=holed)[0], shuffle_once(fit, data=rows[2:])[0])
    pd.testing.assert_frame_equal(holed, before)


def test_what_naref_split_is_one_input(rows):
    raw = rows[["y", "a", "f"]].assign(a=rows.a.mask(rows.b > 1))
    fit = lm("y ~ .", naref(raw, impute=True))
    found, order = shuffle_once(fit, data=raw)
    errors = [raw.y - predict(fit, raw.assign(a=a)) for a in (raw.a, raw.a.to_numpy()[order])]
    assert set(found.index) == {"a", "f"}
    assert_allclose(found["a"], np.mean(errors[1] ** 2 - errors[0] ** 2))


def test_sparse_dense_and_matrix_inputs_agree(rows):
    x, y = rows[["a", "b"]].to_numpy().clip(0), rows.y.to_numpy()
    dense, thin = (shuffle_once(gamlr(each, y))[0] for each in (x, sparse.csr_array(x)))
    assert_allclose(dense, thin, rtol=1e-5)
    fit = lm("y ~ x", {"y": y, "x": x})
    found, order = shuffle_once(fit)
    fitted = np.asarray(fit.fitted())
    assert_allclose(found[["x"]], np.mean((y - fitted[order]) ** 2 - (y - fitted) ** 2))


def test_workers_change_nothing(rows):
    fit, cl = lm("y ~ poly(a, 2) + f", rows), makeCluster(2)
    try:
        assert shuffle_once(fit, cl=cl)[0].equals(shuffle_once(fit)[0])
    finally:
        stopCluster(cl)


@pytest.mark.parametrize("name", ["day", "k", "flag", "three"])
def test_every_kind_of_input_has_its_own_values(rows, name):
    fit = lm("y ~ day + factor(k) + flag + three", rows)
    curve = partialPlot(fit, rows, name, plot=False)
    assert set(curve.x) <= set(rows[name])
    assert len(curve) == min(rows[name].nunique(), 51)
    assert_allclose(curve.y, [predict(fit, rows.assign(**{name: x})).mean() for x in curve.x])


def test_a_forest_takes_a_term_or_its_position(rows):
    fit = randomForest("y ~ exp(a) + factor(k)", rows, ntree=5)
    curve = partialPlot(fit, rows, "exp(a)", plot=False, n_pt=2)
    assert_allclose(curve.y, partialPlot(fit, rows, "a", plot=False, n_pt=2).y)
    assert_allclose(curve.x, np.exp([rows.a.min(), rows.a.max()]))
    assert_allclose(*(partialPlot(fit, rows, each, plot=False).y for each in (1, "k")))


def test_plots_show_the_tables_and_name_their_scale(rows):
    fit = glm("two ~ a + b + f", rows, family="binomial")
    table = importance(fit, data=rows, measure="auc")
    ax, top = varImpPlot(table, n_var=2), table.nlargest(2, "importance")
    assert ax.get_xlabel() == "Fall in auc when shuffled"
    assert_allclose(ax.lines[0].get_xdata(), top.importance)
    assert_allclose([np.ptp(bar[:, 0]) for bar in ax.collections[0].get_segments()], 2 * top.sd)
    ax, grid = partialPlot(fit, rows, ["f", "a"]), partialPlot(fit, rows, ["f", "a"], plot=False)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "Probability of yes")
    assert_allclose(np.ravel([line.get_ydata() for line in ax.lines]), grid.y)
    ax = partialPlot(fit, rows, ["a", "b"], "no", n_pt=3)
    assert ax.figure.axes[-1].get_ylabel() == "Probability of no"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, rows: importance(prcomp(rows[["a", "b"]])), "predicts no response"),
        (lambda fit, rows: importance(fit, rows), "as data="),
        (lambda fit, rows: importance(fit, type=2), "forest's own"),
        (lambda fit, rows: importance(fit, measure="auc"), "measure"),
        (lambda fit, rows: importance(fit, data=rows.assign(y=1), measure="R2"), "not defined"),
        (lambda fit, rows: importance(lm("y ~ a", rows, offset=rows.b)), "in the formula"),
        (lambda fit, rows: importance(lm("exp(y) ~ a", rows), truth="y"), "Leave out truth"),
        (lambda fit, rows: partialPlot(fit, rows, "day"), "day"),
        (lambda fit, rows: partialPlot(fit, rows, ["a", "a"]), "x_var"),
        (lambda fit, rows: partialPlot(fit, rows, "a", "yes"), "for classification"),
        (lambda fit, rows: partialPlot(fit, rows, ["a", "b"], n_pt=400), "over the limit"),
    ],
)
def test_bad_input_is_named(rows, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(lm("y ~ a + b", rows), rows)
