"""tree, its pruning and its cross-validation, against R's tree package and the mathematics."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import (
    cv_tree,
    drop_rows,
    plot,
    predict,
    prune_misclass,
    prune_tree,
    residuals,
    rpart,
    sample_int,
    set_seed,
    summary,
    tree,
    tree_control,
)
from tests.reference.tree_data import arguments, load_data, new_rows, numbers, reference, words

R = reference("tree")
FITS = R["fits"]


def fit_case(name):
    case = FITS[name]
    frame = load_data(case["data"])
    return case, frame, tree(case["formula"], frame, **arguments(case, frame))


def assert_sequence(sequence, expected):
    for field in ("size", "dev", "k"):
        assert_allclose(getattr(sequence, field), numbers(expected[field]), 1e-8, 1e-9)


@pytest.mark.parametrize("name", FITS)
def test_splits_predictions_and_pruning_are_rs(name):
    case, frame, fit = fit_case(name)
    assert list(fit.frame.index) == case["node"]
    assert list(fit.frame["var"]) == case["var"]
    assert list(fit.frame.n) == case["n"]
    assert_allclose(fit.frame.dev, case["dev"], 1e-8, 1e-9)
    assert_array_equal(fit.where + 1, case["where"])
    assert_allclose(predict(fit, new_rows(frame)), case["predicted"], 1e-8, 1e-12)
    assert_sequence(prune_tree(fit), case["sequence"])
    assert list(prune_tree(fit, best=4).frame.index) == case["best4"]
    if "misclass" in case:
        assert_sequence(prune_misclass(fit), case["misclass"])


@pytest.mark.parametrize("name", [name for name in FITS if name not in ("high", "carseats_holes")])
def test_cross_validated_deviance_is_rs_seed_for_seed(name):
    case, _, fit = fit_case(name)
    set_seed(1)
    assert_allclose(cv_tree(fit, control=tree_control()).dev, case["cv"], 1e-8)


def test_rs_answer_comes_back_when_a_tie_between_variables_goes_its_way():
    case, frame, _ = fit_case("carseats_holes")
    set_seed(1)
    assert_allclose(cv_tree(tree("Sales ~ US + .", frame)).dev, case["cv"], 1e-8)


def test_cross_validation_differs_from_r_only_at_a_tied_price():
    case, frame, fit = fit_case("high")
    set_seed(1)
    folds = np.asarray(sample_int(10, 400, replace=True))
    cv = cv_tree(fit, folds)
    in_folds = np.concatenate(
        [prune_tree(tree("High ~ .", frame[folds != f])).k for f in range(10)]
    )
    is_tied = np.isclose(cv.k[:, None], in_folds[np.isfinite(in_folds)], 1e-12, 0).any(axis=1)
    assert 0 < is_tied.sum() < len(cv.k) / 3
    assert_allclose(cv.dev[~is_tied], np.array(case["cv"])[~is_tied], 1e-8)


@pytest.mark.parametrize("name", [name for name in FITS if "cv_misclass" in FITS[name]])
def test_cross_validated_errors_are_rs_seed_for_seed(name):
    case, _, fit = fit_case(name)
    set_seed(1)
    cv = cv_tree(fit, FUN=prune_misclass, K=5, control=tree_control())
    assert list(cv.dev) == case["cv_misclass"]


def test_the_islr_lab():
    seats, lab = load_data("high"), R["lab"]
    set_seed(2)
    train = sample_int(400, 200)
    fit, test = tree("High ~ .", seats, subset=train), drop_rows(seats, train)
    set_seed(7)
    assert_sequence(cv_tree(fit, FUN=prune_misclass), lab)
    assert_allclose(predict(prune_misclass(fit, best=9), test), lab["pruned"], 1e-8)
    assert_allclose(prune_tree(fit, newdata=test).dev, lab["test_deviance"], 1e-8)
    assert_allclose(prune_misclass(fit, newdata=test).dev, lab["test_errors"])
    whole = tree("High ~ .", seats)
    assert_sequence(prune_misclass(whole, loss=[[0, 1], [3, 0]]), lab["with_loss"])


@pytest.mark.parametrize("name", ["high", "hitters", "air", "glass", "levels", "shelves"])
def test_printouts_are_rs(name):
    case, _, fit = fit_case(name)
    assert words(repr(fit))[: len(words(case["printed"]))] == words(case["printed"])
    shown = [line for line in words(case["summary"]) if line.startswith(("Num", "Res", "Mis"))]
    assert len(shown) >= 2
    assert set(shown) <= set(words(repr(summary(fit))))


def test_folds_are_grown_with_the_trees_own_limits():
    frame = load_data("carseats")
    fit, folds = tree("Sales ~ .", frame, mindev=0.002), np.arange(400) % 4
    prices = prune_tree(fit).k
    parts = [
        prune_tree(
            tree("Sales ~ .", frame[folds != f], mindev=0.002), prices, newdata=frame[folds == f]
        )
        for f in range(4)
    ]
    assert_allclose(cv_tree(fit, folds).dev, sum(part.dev for part in parts))


@pytest.mark.parametrize("name", ["carseats", "high"])
def test_whole_weights_are_repeated_rows(name):
    frame, times = load_data(name), np.arange(400) % 4
    formula = f"{frame.columns[0]} ~ ."
    weighted = tree(formula, frame, weights=times)
    repeated = tree(formula, frame.iloc[np.repeat(np.arange(400), times)])
    pd.testing.assert_frame_equal(weighted.frame, repeated.frame)


def test_gini_finds_the_split_that_rpart_does():
    glass = load_data("glass")
    ours = tree("type ~ .", glass, split="gini").frame
    assert (ours["var"][1], ours["cut"][1]) == (
        reference("rpart")["fits"]["glass"]["var"][0],
        0.335,
    )


def test_an_ordered_factor_is_cut_in_order():
    x = pd.Categorical(np.repeat(list("abc"), 20), ordered=True)
    frame = pd.DataFrame({"y": np.repeat([0.0, 5.0, 1.0], 20), "x": x})
    assert tree("y ~ x", frame).frame["split"][2] == "x: a"
    assert tree("y ~ x", frame.assign(x=x.as_unordered())).frame["split"][2] == "x: a,c"


def test_timestamps_are_cut_and_printed_at_full_precision():
    x = 1e9 + np.arange(1, 101)
    fit = tree(x, 1.0 * (x > 1e9 + 50))
    assert_array_equal(residuals(fit), 0)
    assert "1000000050.5" in repr(fit)


def test_small_units_prune_as_large_ones_do():
    frame = load_data("carseats")
    small = prune_tree(tree("I(Sales * 1e-8) ~ .", frame))
    assert list(small.size) == FITS["carseats"]["sequence"]["size"]


def test_a_tree_can_be_deeper_than_rs_limit():
    x = np.arange(80.0)
    fit = tree(x, pd.Categorical(x % 2), minsize=2, mindev=0)
    assert max(fit.frame.index) > 2**70
    assert not residuals(fit).any()
    assert len(predict(prune_tree(fit, k=0), x)) == 80


def test_a_constant_response_gives_the_root():
    fit = tree(np.arange(30.0), np.full(30, 0.1))
    assert len(fit.frame) == 1
    assert list(predict(fit, [3.0])) == [0.1]
    assert list(cv_tree(fit).size) == [1]
    assert [text.get_text() for text in plot(fit).texts] == ["0.1\nn=30"]


@pytest.mark.parametrize("type", ["uniform", "proportional"])
def test_the_drawing_labels_every_node_without_overlap(type):
    _, _, fit = fit_case("high")
    ax = plot(fit, type=type)
    ax.figure.canvas.draw()
    labels = ax.texts[:-1]
    assert len(labels) == len(fit.frame)
    assert labels[0].get_text() == "ShelveLoc: Bad,Medium"
    boxes = [label.get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert labels[0].get_fontsize() > 6


def test_bad_requests_name_the_way_out():
    _, frame, fit = fit_case("carseats")
    with pytest.raises(ValueError, match="factor"):
        prune_misclass(fit)
    with pytest.raises(ValueError, match="factor"):
        predict(fit, type="class")
    with pytest.raises(ValueError, match="half of minsize"):
        tree("Sales ~ .", frame, mincut=10, minsize=12)
    with pytest.raises(ValueError, match="400 rows"):
        cv_tree(fit, [1, 2, 3])
    with pytest.raises(ValueError, match="'Sales'"):
        prune_tree(fit, newdata=frame.drop(columns="Sales"))
    with pytest.raises(TypeError, match=r"prune\(fit"):
        prune_tree(rpart("Sales ~ .", frame, xval=0), best=3)
    with pytest.warns(UserWarning, match="17 leaves"):
        assert len(prune_tree(fit, best=99).frame) == len(fit.frame)
