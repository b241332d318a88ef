"""gbm against R's, and its multinomial against Friedman's algorithm."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from rstyle import gbm, gbm_perf, plot, predict, runif, set_seed, summary
from tests.reference.tree_data import (
    arguments,
    case_weights,
    load_data,
    new_rows,
    numbers,
    reference,
)

R = reference("gbm")


@pytest.mark.parametrize("name", R["fits"])
def test_fits_are_rs_seed_for_seed(name):
    case = R["fits"][name]
    frame = load_data(case["data"])
    frame = frame[frame.iloc[:, 0].notna()]
    set_seed(1)
    fit, new = gbm(case["formula"], frame, **arguments(case, frame)), new_rows(frame)
    assert runif(1) == pytest.approx(case["next_uniform"])
    assert fit.initF == pytest.approx(case["initF"], 1e-8)
    # R leaves offsets out of its fitted values and predictions.
    offset = np.log(frame.Temp.to_numpy()) if "offset" in name else np.zeros(len(frame))
    assert_allclose((fit.fit - offset)[:50], case["fit"], 1e-8, 1e-10)
    if "offset" not in name:
        assert_allclose(predict(fit, new, [3, fit.n_trees]), case["link"], 1e-8, 1e-10)
        assert_allclose(predict(fit, new, fit.n_trees, "response"), case["response"], 1e-8)
    assert_allclose(fit.train_error, case["train_error"], 1e-8)
    assert_allclose(summary(fit, plotit=False, order=False).rel_inf, case["influence"], 1e-8)
    if fit.train_fraction < 1:
        assert_allclose(fit.valid_error, case["valid_error"], 1e-8)
    if fit.bag_fraction < 1:
        assert_allclose(fit.oobag_improve, numbers(case["oobag_improve"]), 1e-8, 1e-12)
    if fit.cv_folds:
        assert_allclose(fit.cv_error, case["cv_error"], 1e-8)
    if "best" in case:
        assert gbm_perf(fit, plot_it=False) == case["best"]
    if "shown" in case:
        grid = plot(fit, case["shown"], continuous_resolution=9, return_grid=True)
        assert_allclose(grid.y, case["dependence"], 1e-8)


def test_weighted_folds_score_their_own_rows():
    frame = load_data("carseats")
    set_seed(1)
    fit = gbm(
        "Sales ~ .", frame, weights=case_weights(frame), bag_fraction=1, n_trees=20, cv_folds=5
    )
    assert_allclose(fit.cv_error, R["weighted_folds"], 1e-8)


def test_the_multinomial_is_friedmans_algorithm():
    glass = load_data("glass")
    x, truth = glass[["Mg", "Al", "Na"]].to_numpy(), np.eye(6)[glass.type.cat.codes]
    cuts = [c <= value for c in x.T for value in np.unique(c)]
    sides = np.array([side for side in cuts if 10 <= side.sum() <= 204])
    link = np.tile(np.log(truth.mean(axis=0)), (214, 1))
    link -= link.mean()
    for _ in range(5):
        shares = softmax(link, axis=1)
        for k, residual in enumerate((truth - shares).T):
            sizes = sides.sum(axis=1)
            best = sides[
                np.argmax((sides @ (residual - residual.mean())) ** 2 / sizes / (214 - sizes))
            ]
            for leaf in (best, ~best):
                bend = (shares[leaf, k] * (1 - shares[leaf, k])).sum()
                link[leaf, k] += 0.1 * 5 / 6 * residual[leaf].sum() / bend
    fit = gbm("type ~ Mg + Al + Na", glass, n_trees=5, bag_fraction=1)
    assert_allclose(predict(fit, glass), link, 1e-8, 1e-10)
    shares = predict(fit, glass, type="response")
    assert fit.train_error[5] == pytest.approx(-np.log((shares * truth).sum(axis=1)).mean())
    assert list(predict(fit, glass, type="class")) == list(shares.idxmax(axis=1))
    assert_allclose(predict(fit, glass, [5, 2], "response")[5], shares)


def test_the_multinomial_survives_large_steps_and_other_fits_say_when_they_do_not():
    glass = load_data("glass")
    fit = gbm("type ~ .", glass, shrinkage=1, bag_fraction=1, n_minobsinnode=2, interaction_depth=4)
    assert fit.train_error[100] < 1e-3
    with pytest.warns(UserWarning, match="diverged"):
        gbm("RI ~ .", glass, shrinkage=3)


def test_the_start_with_an_offset_is_the_maximum_likelihood():
    credit = load_data("credit")
    fit = gbm("Default ~ amount + offset(duration / 30)", credit, n_trees=5)
    assert expit(fit.initF + credit.duration / 30).mean() == pytest.approx(0.3, abs=1e-10)
    assert_allclose(predict(fit, credit), fit.fit)
    assert_allclose(predict(fit), fit.fit)


def test_an_offset_vector_must_be_given_again():
    credit = load_data("credit")
    fit = gbm(
        "age ~ amount", credit, distribution="poisson", offset=np.log(credit.duration), n_trees=5
    )
    with pytest.raises(ValueError, match="offset="):
        predict(fit, credit)
    assert_allclose(predict(fit, credit, offset=0) + np.log(credit.duration), fit.fit)


def test_single_trees_add_up_and_the_default_is_the_best_iteration():
    frame = load_data("carseats_holes")
    set_seed(1)
    fit = gbm("Sales ~ .", frame, n_trees=40, shrinkage=0.9, interaction_depth=3, cv_folds=3)
    best = gbm_perf(fit)
    steps = predict(fit, frame, range(1, best + 1), single_tree=True)
    assert best < 40
    assert_allclose(fit.initF + steps.sum(axis=1), predict(fit, frame))
    assert np.mean((fit.cv_fitted - frame.Sales) ** 2) == pytest.approx(fit.cv_error[best])


def test_the_second_class_is_the_success():
    frame = load_data("high")
    fit = gbm("High ~ .", frame, bag_fraction=1)
    assert "Success is Yes" in repr(fit)
    assert_array_equal(fit.fit, gbm('I(1 * (High == "Yes")) ~ .', frame, bag_fraction=1).fit)


def test_monotone_stumps_give_a_monotone_curve():
    fit = gbm("Sales ~ Population", load_data("carseats"), var_monotone={"Population": -1})
    assert (np.diff(plot(fit, return_grid=True).y) <= 1e-12).all()


def test_threads_do_not_change_the_answer(monkeypatch):
    errors = []
    for threads in "13":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        set_seed(1)
        errors.append(gbm("type ~ .", load_data("glass"), n_trees=5, cv_folds=3).cv_error)
    pd.testing.assert_series_equal(*errors, check_exact=True)


def test_plots_show_the_tables():
    fit = gbm("Sales ~ .", load_data("carseats"), interaction_depth=2)
    assert_allclose(plot(fit, "Price").lines[0].get_ydata(), plot(fit, "Price", return_grid=True).y)
    assert len(plot(fit, ["ShelveLoc", "Price"]).lines) == 3
    ax = plot(fit, ["Price", "Age"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Price", "Age")
    ax.clear()
    table = summary(fit, ax=ax)
    assert_allclose([bar.get_width() for bar in ax.patches], table.rel_inf)


def test_bad_requests_name_the_way_out():
    glass = load_data("glass")
    with pytest.raises(ValueError, match="shuffle"):
        gbm("type ~ .", glass, train_fraction=0.5)
    with pytest.raises(ValueError, match="n_minobsinnode"):
        gbm("RI ~ .", glass.head(40))
    with pytest.raises(ValueError, match="distribution must be one of"):
        gbm("RI ~ .", glass, distribution="laplace")
    fit = gbm("RI ~ .", glass, n_trees=5)
    with pytest.raises(ValueError, match="n_trees must be at most 5"):
        predict(fit, glass, n_trees=6)
    with pytest.raises(ValueError, match="cv_folds"):
        gbm_perf(fit, method="cv")
