"""rpart against R's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import (
    plotcp,
    predict,
    printcp,
    prune,
    residuals,
    rpart,
    rpart_control,
    sample,
    set_seed,
    summary,
)
from tests.reference.tree_data import arguments, load_data, new_rows, numbers, reference, words

R = reference("rpart")
FITS = R["fits"]
# R's own table is wrong for these: it transposes the loss, or loses the rows that stop early.
R_MISCOUNTS = ("credit_loss", "history", "carseats_stops", "carseats_one_surrogate")


def fit_case(name):
    case = FITS[name]
    frame = load_data(case["data"])
    set_seed(1)
    return case, frame, rpart(case["formula"], frame, **arguments(case, frame))


@pytest.mark.parametrize("name", FITS)
def test_splits_surrogates_predictions_and_pruning_are_rs(name):
    case, frame, fit = fit_case(name)
    assert list(fit.frame.index) == case["node"]
    assert list(fit.frame["var"]) == case["var"]
    assert list(fit.frame.n) == case["n"]
    assert_allclose(fit.frame.dev, case["dev"], 1e-8, 1e-9)
    assert_array_equal(fit.where + 1, case["where"])
    assert_allclose(predict(fit, new_rows(frame)), case["predicted"], 1e-8, 1e-12)
    assert_allclose(fit.cptable.iloc[:, :3], numbers(case["cptable"])[:, :3], 1e-8)
    assert fit.variable_importance.to_dict() == pytest.approx(case["importance"], 1e-8)
    splits, expected = fit.splits.head(24), numbers(case["splits"]["values"])
    assert list(splits.index) == case["splits"]["var"]
    assert_allclose(splits[["count", "ncat", "improve", "adj"]], expected[:, [0, 1, 2, 4]], 1e-8)
    is_cut = splits["index"].notna().to_numpy()
    assert_allclose(splits["index"][is_cut], expected[is_cut, 3], 1e-8)
    pruned = prune(fit, cp=0.031)
    assert list(pruned.frame.index) == case["pruned"]
    assert_allclose(pruned.cptable.CP, case["pruned_cp"], 1e-8)


@pytest.mark.parametrize("name", [name for name in FITS if name not in R["folds"]])
def test_the_cross_validated_table_is_rs_seed_for_seed(name):
    case, _, fit = fit_case(name)
    if name in R_MISCOUNTS:
        assert_allclose(fit.cptable.xerror, case["xpred_error"], 1e-8)
    else:
        assert_allclose(fit.cptable, numbers(case["cptable"]), 1e-8)


@pytest.mark.parametrize("name", R["folds"])
def test_where_a_folds_tree_is_not_rs_two_splits_tie(name):
    case = R["folds"][name]
    frame = load_data(case["data"])
    set_seed(1)
    folds, ties = sample(np.arange(len(frame)) % 10), 0
    for fold, expected in enumerate(case["trees"]):
        fit = rpart(
            case["formula"], frame[folds != fold], xval=0, cp=0.005, **arguments(case, frame)
        )
        ours = fit.splits[fit.splits.role == "primary"].reset_index().set_index("node")
        for node, variable, improve, cut in zip(
            *map(expected.get, ("node", "var", "improve", "cut")), strict=True
        ):
            assert ours.improve[node] == pytest.approx(improve, 1e-10)
            if ours["var"][node] != variable or abs(ours["index"][node] - cut) > 1e-9:
                ties += 1
                break
    assert ties > 0
    assert_allclose(fit_case(name)[2].cptable, numbers(FITS[name]["cptable"]), atol=0.02)


@pytest.mark.parametrize("name", ["air", "high_holes", "glass", "history", "hitters"])
def test_the_listing_is_rs(name):
    case, _, fit = fit_case(name)
    assert words(repr(fit)) == words(case["printed"])


@pytest.mark.parametrize("name", ["air", "carseats", "high_holes"])
def test_summary_is_rs(name):
    case, _, fit = fit_case(name)

    def from_importance(text):
        lines = [line.split() for line in words(text)]
        return lines[lines.index(["Variable", "importance"]) :]

    assert from_importance(repr(summary(fit, cp=0.05))) == from_importance(case["summary"])


def test_printcp_is_rs(capsys):
    case, _, fit = fit_case("air")
    printcp(fit)
    printed = words(capsys.readouterr().out)
    assert printed[4:] == words(case["printcp"])[4:]
    assert printed[3] == "Solar.R, Temp, Wind"


def test_each_row_of_the_table_prunes_to_its_own_subtree():
    _, _, fit = fit_case("hitters")
    for cp, splits, error in fit.cptable.to_numpy()[:, :3]:
        pruned = prune(fit, cp)
        assert len(pruned.frame) == 2 * splits + 1
        assert (residuals(pruned) ** 2).sum() / fit.frame.dev[1] == pytest.approx(error)


def test_given_folds_and_control_are_used():
    case, frame, _ = fit_case("air")
    set_seed(1)
    control = rpart_control(xval=sample(np.arange(116) % 10 + 1))
    assert_allclose(rpart("Ozone ~ .", frame, control=control).cptable, case["cptable"], 1e-8)


def test_the_other_prediction_types_agree_with_the_probabilities():
    _, frame, fit = fit_case("glass")
    shares, matrix = predict(fit, frame), predict(fit, frame, type="matrix")
    assert list(predict(fit, frame, type="class")) == list(shares.idxmax(axis=1))
    assert_array_equal(predict(fit, frame, type="vector"), shares.to_numpy().argmax(axis=1) + 1)
    counts = matrix.filter(regex="^n_").to_numpy()
    assert_allclose(counts / counts.sum(axis=1, keepdims=True), shares)
    assert_allclose(matrix.nodeprob, counts.sum(axis=1) / 214)


def test_a_row_with_no_predictors_is_left_out_but_can_be_predicted():
    frame = pd.DataFrame({"y": np.arange(41.0), "x": [*range(40), np.nan]})
    fit = rpart("y ~ x", frame, usesurrogate=0)
    assert "1 observation deleted" in repr(fit)
    assert predict(fit, frame)[-1] == 19.5


def test_plotcp_draws_the_errors_and_the_one_standard_error_line():
    _, _, fit = fit_case("air")
    lines, table = plotcp(fit).lines, fit.cptable
    assert_allclose(lines[0].get_ydata().astype(float), table.xerror)
    assert lines[-1].get_ydata()[0] == (table.xerror + table.xstd)[table.xerror.idxmin()]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"minspilt": 5}, "minsplit"),
        ({"method": "poisson"}, "anova"),
        ({"parms": {"priors": [0.5, 0.5]}}, "'prior'"),
        ({"parms": {"prior": [0.5, 0.6]}}, "sum to 1"),
        ({"parms": {"loss": [0, 1, 1, 0]}}, "2 × 2"),
        ({"parms": {"loss": np.ones((2, 2))}}, "diagonal"),
        ({"cost": [1, 2]}, "each predictor"),
        ({"xval": [1, 2]}, "400 rows"),
        ({"surrogatestyle": 1}, "not available"),
        ({"control": rpart_control(), "cp": 0.1}, "inside control"),
    ],
)
def test_bad_arguments_are_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rpart("High ~ .", load_data("high"), **given)
