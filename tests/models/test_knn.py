"""knn, knn_cv and knn_curve, as users call them."""

import copy
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rstyle import data, drop_rows, knn, knn_curve, knn_cv, runif, sample_int, scale, set_seed

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "knn.json").read_text())
FGL = data("fgl")
X = scale(FGL.drop(columns="type"))
GLASS = pd.DataFrame(X).assign(type=FGL.type)
TRAIN, TEST = GLASS.iloc[::2], GLASS.iloc[1::2]
GRID = REFERENCE["grid"]
SETS = {
    "glass": (X, FGL.type),
    "grid": (
        pd.DataFrame(GRID["x"]),
        pd.Series(pd.Categorical.from_codes(GRID["codes"], GRID["levels"])),
    ),
}


def predictors(frame):
    return frame.drop(columns="type")


@pytest.fixture
def pred():
    return knn("type ~ .", data=TRAIN, test=TEST, k=5)


@pytest.mark.parametrize(
    "case", REFERENCE["cases"], ids=lambda case: "{set}-{fun}-k{k}-l{l}".format(**case)
)
def test_classes_shares_and_draws_equal_rs(case):
    x, cl = SETS[case["set"]]
    set_seed(case["seed"])
    if case["fun"] == "knn":
        test = sample_int(len(x), 60)
        pred = knn(drop_rows(x, test), x.iloc[test], drop_rows(cl, test), case["k"], case["l"])
    else:
        pred = knn_cv(x, cl, case["k"], case["l"])
    assert pred.dtype == cl.dtype
    assert pred.codes.tolist() == [-1 if code is None else code for code in case["codes"]]
    decided = pred.codes >= 0
    np.testing.assert_allclose(pred.prob[decided], np.array(case["prob"])[decided], rtol=1e-9)
    assert runif(1)[0] == pytest.approx(case["next_uniform"], abs=1e-9)


def test_every_form_of_input_gives_the_same_shares(pred):
    import polars as pl

    x, new = predictors(TRAIN), predictors(TEST)
    forms = [
        (x, TEST[TEST.columns[::-1]]),
        (x.to_numpy(), np.ascontiguousarray(new)),
        (x + 1e6, new + 1e6),
        (sparse.csr_matrix(x), sparse.csc_array(new)),
        (pl.DataFrame(x.to_dict("list")), pl.DataFrame(new.to_dict("list"))),
    ]
    for train, test in forms:
        np.testing.assert_array_equal(knn(train, test, TRAIN.type, k=5).probs, pred.probs)
    chosen = knn("type ~ .", data=GLASS, subset=range(0, 214, 2), test=TEST, k=5)
    pd.testing.assert_frame_equal(chosen.probs, pred.probs)


def test_one_row_has_the_shares_that_it_has_in_a_batch(pred):
    row = predictors(TEST).iloc[7]
    for test in (row, row.to_numpy(), TEST.iloc[[7]]):
        alone = knn(predictors(TRAIN), test, TRAIN.type, k=5)
        np.testing.assert_array_equal(alone.probs, pred.probs.iloc[[7]])


def test_the_result_is_a_factor_with_shares(pred):
    assert isinstance(pred, pd.Categorical)
    assert (pred == TEST.type).mean() > 0.6
    assert pred.probs.index.equals(TEST.index)
    assert list(pred.probs.columns) == list(FGL.type.cat.categories)
    np.testing.assert_allclose(pred.probs.sum(axis=1), 1)
    np.testing.assert_array_equal(pred.probs.to_numpy()[np.arange(107), pred.codes], pred.prob)
    assert "prob" not in repr(pred)
    assert repr(knn([0, 1, 2], [0], ["a", "a", "b"], k=3, prob=True)).endswith("prob: [0.6667]")


@pytest.mark.parametrize(
    ("derive", "rows"),
    [
        (lambda pred: pred[::-3], slice(None, None, -3)),
        (lambda pred: pred[[5, -1, 5]], [5, -1, 5]),
        (lambda pred: pred[np.arange(107) > 100], slice(101, None)),
        (lambda pred: pred[pd.Series(np.arange(107) > 100)], slice(101, None)),
        (lambda pred: pred[:0], slice(0)),
        (lambda pred: pred.take([3, -2]), [3, -2]),
        (lambda pred: pd.Series(pred).iloc[[4, 2]].array, [4, 2]),
        (lambda pred: pred.copy(), slice(None)),
        (copy.copy, slice(None)),
        (copy.deepcopy, slice(None)),
        (lambda pred: pickle.loads(pickle.dumps(pred[2:])), slice(2, None)),
    ],
)
def test_shares_follow_the_classes(pred, derive, rows):
    derived = derive(pred)
    np.testing.assert_array_equal(derived.codes, pred.codes[rows])
    np.testing.assert_array_equal(derived.prob, pred.prob[rows])
    pd.testing.assert_frame_equal(derived.probs, pred.probs.iloc[rows])


def test_shares_that_no_longer_belong_are_refused(pred):
    edited = pred.copy()
    edited[0] = "Head"
    for changed in (edited, edited[:3], pred.sort_values(), pred.unique()):
        with pytest.raises(AttributeError, match="no vote shares"):
            _ = changed.prob
    assert len(pred.prob) == 107


def test_rows_with_missing_values_stay_and_get_no_class(pred):
    gappy = TEST.copy()
    gappy.iloc[3, 0] = np.nan
    result = knn("type ~ .", data=TRAIN, test=gappy, k=5)
    assert np.flatnonzero(result.isna()).tolist() == [3]
    assert np.isnan(result.prob[3])
    pd.testing.assert_frame_equal(result.probs.dropna(), pred.probs.drop(TEST.index[3]))
    for subset in (None, range(60, 0, -1)):
        rows = gappy if subset is None else gappy.iloc[subset]
        left_out = knn_cv("type ~ .", data=gappy, k=3, subset=subset)
        assert "1 observation deleted" in repr(left_out)
        assert left_out.probs.index.equals(rows.index)
        pd.testing.assert_frame_equal(
            left_out.probs.dropna(), knn_cv("type ~ .", data=rows.dropna(), k=3).probs
        )


def test_no_test_rows():
    assert len(knn("type ~ .", data=TRAIN, test=TEST.iloc[:0]).prob) == 0


def test_all_of_1001_identical_rows_vote():
    result = knn(np.ones((1001, 2)), [[1, 1]], ["a"] * 500 + ["b"] * 501)
    assert (list(result), result.prob[0]) == (["b"], 501 / 1001)


def test_sparse_rows_stay_sparse():
    x = sparse.random_array((1000, 100_000), density=2e-4, rng=1, format="csr")
    cl = np.arange(1000) % 2
    knn(x[:9], x[:1], cl[:9])
    tracemalloc.start()
    result = knn(x, x[:50], cl)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(result) == list(cl[:50])
    assert peak < 50e6


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 108}, ValueError, "only 107 training rows"),
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 2.5}, ValueError, "whole number"),
        ({"k": 3, "l": 4}, ValueError, "l=4"),
        ({"useall": False}, TypeError, "use_all"),
        ({"test": None}, TypeError, "knn_cv"),
        ({"test": TEST.drop(columns="Mg")}, ValueError, "no column 'Mg'"),
        ({"test": TEST.assign(Mg=np.inf)}, ValueError, "infinite values, in 'Mg'"),
        ({"test": TEST.assign(Mg=1e200)}, ValueError, "in 'Mg'.*overflow"),
        ({"cl": TRAIN.type[:5]}, ValueError, "107 rows, but cl has 5"),
        ({"cl": ["a"] * 107}, ValueError, "only one class"),
        ({"cl": np.linspace(0, 1, 107)}, ValueError, "needs classes"),
        ({"train": TRAIN}, ValueError, "includes the classes"),
        ({"train": predictors(TRAIN).assign(Ba=np.nan)}, ValueError, "missing values, in 'Ba'"),
        ({"train": "type ~ ."}, TypeError, "data=train, test=test"),
    ],
)
def test_bad_input_is_explained(arguments, error, message):
    with pytest.raises(error, match=message):
        knn(**{"train": predictors(TRAIN), "test": TEST, "cl": TRAIN.type, **arguments})


def test_the_curve_is_knn_cvs_error_averaged_over_ties():
    curve = knn_curve("type ~ .", data=GLASS, k=[6, 1, 3])
    assert curve.k.tolist() == [1, 3, 6]
    for k in curve.k:
        shares = knn_cv(X, FGL.type, k).probs.to_numpy()
        leads = shares == shares.max(axis=1, keepdims=True)
        right = leads[np.arange(214), FGL.type.cat.codes] / leads.sum(axis=1)
        assert curve.error[k] == pytest.approx(1 - right.mean())
    assert curve.error[curve.k_min] == curve.error.min()
    assert f"at k = {curve.k_min}" in repr(pickle.loads(pickle.dumps(curve)))
    with pytest.raises(ValueError, match="which_min"):
        np.argmin(curve.error)
    with pytest.raises(ValueError, match="213 others"):
        knn_curve(X, FGL.type, k=214)


def test_the_curves_plot():
    curve = knn_curve(X, FGL.type, k=12)
    axes = curve.plot(main="$5 to $10")
    drawn = [line for line in axes.lines if len(line.get_xdata()) == 12]
    np.testing.assert_array_equal(drawn[0].get_ydata(), curve.error)
    assert axes.get_xlabel() == "k"
