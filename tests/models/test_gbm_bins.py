"""gbm with bins, against the exact search and its own definition."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import gbm, gbm_more, predict, set_seed
from rstyle.solvers.trees.binning import bin_columns
from tests.reference.tree_data import arguments, load_data, new_rows, reference

R = reference("gbm")["fits"]


def seeded(*args, **options):
    set_seed(1)
    return gbm(*args, **options)


@pytest.mark.parametrize(
    "name",
    ["carseats_weighted", "levels", "monotone", "air_poisson", "credit_adaboost", "bagged_folds"],
)
@pytest.mark.parametrize("with_factors", [True, False])
def test_with_a_bin_for_each_value_the_fit_is_the_exact_one(name, with_factors):
    case = R[name]
    frame = load_data(case["data"]).dropna(subset=load_data(case["data"]).columns[0])
    frame = frame if with_factors else frame.select_dtypes("number")
    many = [column for column in frame.columns[1:] if frame[column].nunique() > 255]
    frame = frame.assign(**{column: frame[column].rank() // 5 for column in many})
    options = arguments(case, frame) | {"n_trees": 20}
    exact, binned = (seeded(case["formula"], data=frame, bins=b, **options) for b in (None, 255))
    assert_allclose(binned.train_error, exact.train_error)
    assert_allclose(binned.summary(plotit=False).rel_inf, exact.summary(plotit=False).rel_inf)
    assert_allclose(predict(binned, new_rows(frame)), predict(exact, new_rows(frame)), atol=1e-9)


def test_a_binned_fit_is_the_exact_fit_to_the_bins_codes():
    random = np.random.default_rng(1)
    x = random.normal(size=(2000, 6))
    y = pd.qcut(x[:, 0] * x[:, 5] + x[:, 1] + random.normal(size=2000), 3, labels=list("abc"))
    codes = bin_columns(x, np.zeros(6), 16)[0].codes.T
    assert_array_equal(np.bincount(codes.ravel()), np.full(16, 2000 * 6 // 16))
    options = {"n_trees": 10, "interaction_depth": 8, "bag_fraction": 1}
    binned = gbm_more(gbm(x, y, bins=16, **options | {"n_trees": 4}), 6)
    assert_allclose(binned.fit, gbm(codes, y, **options).fit)
    assert_allclose(predict(binned, x), binned.fit)


def test_a_common_value_takes_one_bin_and_a_missing_one_none():
    x = np.r_[np.zeros(9000), np.arange(1, 1000), np.nan][:, None]
    sizes = np.unique(bin_columns(x, np.zeros(1), 10)[0].codes, return_counts=True)[1]
    assert len(sizes) == 11 and sizes[-1] == 1
    assert sizes[0] < 9005 and np.ptp(sizes[1:-1]) < 5


@pytest.mark.parametrize("bins", [None, 255])
def test_the_number_of_threads_changes_nothing(bins, monkeypatch):
    random = np.random.default_rng(1)
    x = random.normal(size=(40_000, 9))
    y, fits = x[:, 0] + x[:, 8] ** 2 > random.logistic(size=40_000), []
    for threads in "13":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        fits.append(seeded(x, y, n_trees=8, interaction_depth=4, bins=bins))
    assert_array_equal(fits[0].fit, fits[1].fit)
    assert_array_equal(fits[0].train_error, fits[1].train_error)
    link = np.asarray(fits[0].fit)
    assert_allclose(fits[0].train_error[8], 2 * np.mean(np.logaddexp(0, link) - y * link))


@pytest.mark.parametrize("bins", [1, 256, 2.5])
def test_bins_must_fit_in_a_byte(bins):
    with pytest.raises((ValueError, TypeError), match="bins"):
        gbm("Sales ~ .", data=load_data("carseats"), bins=bins)
