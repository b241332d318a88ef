"""randomForest against R's, within sampling error, and against its own definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import (
    gbm,
    importance,
    makeCluster,
    partialPlot,
    plot,
    predict,
    randomForest,
    rpart,
    set_seed,
    stopCluster,
    tree,
    varImpPlot,
)
from tests.reference.tree_data import arguments, load_data, reference

R = reference("forest")
SEEDS = 20


def seeded(*args, seed=1, **options):
    set_seed(seed)
    return randomForest(*args, **options)


@pytest.mark.parametrize("name", R["fits"])
def test_error_and_importance_agree_with_r_over_20_seeds(name):
    case = R["fits"][name]
    frame = load_data(case["data"]).dropna()
    runs = []
    for seed in range(SEEDS):
        fit = seeded(case["formula"], frame, seed=seed, importance=True, **arguments(case, frame))
        runs.append({
            "error": [fit.err_rate.iloc[-1, 0] if fit.mse is None else fit.mse.iloc[-1]],
            "shuffled": importance(fit, 1).iloc[:, 0],
            "purity": importance(fit, 2).iloc[:, 0],
            "unscaled": importance(fit, 1, scale=False).iloc[:, 0],
            "first_column": importance(fit).iloc[:, 0],
        })  # fmt: skip
    for measure, expected in case["measures"].items():
        ours = np.array([run[measure] for run in runs])
        error = np.sqrt((ours.var(axis=0, ddof=1) + np.square(expected["sd"])) / SEEDS)
        scores = (ours.mean(axis=0) - expected["mean"]) / np.maximum(error, 1e-12)
        assert np.abs(scores).max() < 4, (measure, scores.round(1))


def test_proximity_casewise_importance_and_dependence_agree_with_r():
    glass, seats, expected = load_data("glass"), load_data("carseats"), R["views"]
    fit = seeded("type ~ .", glass, ntree=4000, proximity=True, localImp=True)
    assert_allclose(fit.proximity.iloc[:20, :20], expected["proximity"], atol=0.1)
    # R's casewise measure also counts a change from one wrong class to another, so it fails this.
    assert_allclose(
        fit.localImportance.mean(axis=1), fit.importance.MeanDecreaseAccuracy, atol=2e-3
    )
    curve = partialPlot(fit, glass, "Mg", "WinNF", plot=False, n_pt=9)
    assert_allclose(curve.x, expected["magnesium"]["x"])
    assert_allclose(curve.y, expected["magnesium"]["y"], atol=0.5)
    fit = seeded("Sales ~ .", seats, ntree=1000, localImp=True)
    local = fit.localImportance.to_numpy()[:, :30]
    assert np.corrcoef(local.ravel(), np.ravel(expected["local"]))[0, 1] > 0.95
    assert local.mean() == pytest.approx(np.mean(expected["local"]), 0.1)
    curve = partialPlot(fit, seats, "Price", plot=False, n_pt=9)
    assert_allclose(curve.y, expected["price"]["y"], atol=0.12)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("noise", [0, 3])
def test_the_class_is_the_first_with_the_most_votes(n_classes, noise):
    random = np.random.default_rng(n_classes)
    x, new = random.normal(size=(400, 3)), random.normal(size=(3001, 3))
    y = pd.qcut(x[:, 0] + noise * random.normal(size=400), n_classes, list("abcde")[:n_classes])
    fit = seeded(x, y, ntree=60)
    votes = predict(fit, new, type="vote", norm_votes=False).to_numpy()
    assert not noise or np.any(np.diff(np.sort(votes))[:, -1] == 0)  # Some rows tie.
    assert_array_equal(predict(fit, new).codes, votes.argmax(axis=1))


def test_out_of_bag_results_follow_from_the_trees_and_their_samples():
    glass = load_data("glass")
    fit = seeded("type ~ .", glass, ntree=60, keep_inbag=True, proximity=True, norm_votes=False)
    details, is_out = predict(fit, glass, predict_all=True, nodes=True), fit.inbag == 0
    assert_array_equal(fit.inbag.sum(axis=0), 214)
    assert_array_equal(fit.oob_times, is_out.sum(axis=1))
    ballots = np.array([(details.individual == level) & is_out for level in fit.classes.levels])
    assert_array_equal(fit.votes, ballots.sum(axis=2).T)
    running = ballots.cumsum(axis=2)
    is_wrong = running.argmax(axis=0) != glass.type.cat.codes.to_numpy()[:, None]
    assert_allclose(fit.err_rate.OOB, np.mean(is_wrong, axis=0, where=running.sum(axis=0) > 0))
    assert_array_equal(predict(fit), fit.predicted)
    table = pd.crosstab(glass.type, fit.predicted, dropna=False).to_numpy()
    assert_array_equal(fit.confusion.iloc[:, :-1], table)
    assert_allclose(fit.confusion["class.error"], 1 - table.diagonal() / table.sum(axis=1))
    together, both_out = details.nodes[:, None] == details.nodes, is_out[:, None] & is_out
    assert_allclose(fit.proximity, (together & both_out).sum(2) / np.maximum(both_out.sum(2), 1))
    assert_allclose(predict(fit, glass, proximity=True).proximity, together.mean(axis=2))


def test_regression_errors_and_the_test_set():
    seats = load_data("carseats")
    train, test = seats[:300], seats[300:]
    fit = seeded("Sales ~ .", train, ntree=30, xtest=test, ytest=test.Sales)
    each = predict(fit, test, predict_all=True).individual
    running = each.cumsum(axis=1) / np.arange(1, 31)
    assert_allclose(fit.test.mse, ((running - test.Sales.to_numpy()[:, None]) ** 2).mean(axis=0))
    assert_allclose(fit.test.predicted, predict(fit, test))
    assert fit.mse[30] == pytest.approx(np.mean((predict(fit) - train.Sales) ** 2))
    assert fit.rsq[30] == pytest.approx(1 - fit.mse[30] / train.Sales.var(ddof=0))
    assert "Test set MSE" in repr(fit)


def test_bagging_offers_the_vote_and_the_mean_of_the_leaves_shares():
    glass = load_data("glass")
    fit = seeded("type ~ .", glass, ntree=70, mtry=9, nodesize=40, keep_inbag=True)
    leaves, truth = predict(fit, glass, nodes=True).nodes, np.eye(6)[glass.type.cat.codes]
    counts = np.einsum("ijt,jt,jk->itk", leaves[:, None] == leaves, fit.inbag, truth, optimize=True)
    shares = counts / counts.sum(axis=2, keepdims=True)
    assert_allclose(predict(fit, glass, "prob", aggregate="mean"), shares.mean(axis=1))
    out_of_bag = shares.mean(axis=1, where=(fit.inbag == 0)[:, :, None])
    assert_allclose(predict(fit, type="prob", aggregate="mean"), out_of_bag)
    votes = predict(fit, glass, "vote", norm_votes=False).to_numpy()
    is_top = counts == counts.max(axis=2, keepdims=True)
    assert (votes.sum(axis=1) == 70).all()
    assert (votes <= is_top.sum(axis=1)).all()


def test_samples_follow_strata_sizes_and_weights():
    frame = load_data("high")
    fit = seeded(
        "High ~ .",
        frame,
        ntree=5,
        strata="US",
        sampsize={"Yes": 30, "No": 7},
        replace=False,
        keep_inbag=True,
    )
    assert fit.inbag.max() == 1
    assert_array_equal(
        pd.DataFrame(fit.inbag).groupby(frame.US == "Yes").sum(), [[7] * 5, [30] * 5]
    )
    never = fit.oob_times == 0
    assert_array_equal(predict(fit).isna(), never)
    chances = np.arange(400) % 3
    drawn = seeded("High ~ .", frame, ntree=50, weights=chances, keep_inbag=True).inbag.sum(axis=1)
    assert_allclose(np.bincount(chances, drawn) / 20000, [0, 1 / 3, 2 / 3], atol=0.015)


def test_maxnodes_limits_the_leaves():
    frame = load_data("carseats")
    leaves = predict(seeded("Sales ~ .", frame, ntree=9, maxnodes=6), frame, nodes=True).nodes
    assert [len(set(tree)) for tree in leaves.T] == [6] * 9


def test_workers_do_not_change_the_forest(monkeypatch):
    frame, cluster = load_data("high"), makeCluster(2)
    try:
        fits = [seeded("High ~ .", frame, ntree=170, importance=True, cl=cluster)]
    finally:
        stopCluster(cluster)
    for threads in "13":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        fits.append(seeded("High ~ .", frame, ntree=170, importance=True))
        assert_array_equal(fits[-1].importance, fits[0].importance)
        assert_array_equal(predict(fits[-1], frame, "prob"), predict(fits[0], frame, "prob"))


def test_plots_show_the_tables():
    frame = load_data("high")
    fit = seeded("High ~ .", frame, ntree=20, importance=True)
    assert_allclose(plot(fit).lines[0].get_ydata(), fit.err_rate.OOB)
    for ax in varImpPlot(fit, n_var=4):
        top = importance(fit)[ax.get_xlabel()].nlargest(4)
        assert [label.get_text() for label in ax.get_yticklabels()] == list(top.index)
        assert_allclose(ax.lines[0].get_xdata(), top)
    curve = partialPlot(fit, frame, "ShelveLoc", plot=False)
    assert_allclose(partialPlot(fit, frame, "ShelveLoc").lines[0].get_ydata(), curve.y)


def test_a_proximity_matrix_that_cannot_fit_is_refused():
    x = np.arange(1e6)
    with pytest.raises(MemoryError, match="1,000,000 × 1,000,000"):
        randomForest(x, x, proximity=True)


@pytest.mark.parametrize("model", [tree, rpart, randomForest, gbm])
def test_an_identifier_as_the_response_is_refused(model):
    with pytest.raises(MemoryError, match="2,001 classes"):
        model(np.arange(2001.0), np.arange(2001).astype(str))


def test_a_numeric_response_with_few_values_gets_rs_warning():
    with pytest.warns(UserWarning, match=r"factor\(Default\)"):
        fit = randomForest("Default ~ .", load_data("credit"), ntree=2)
    with pytest.raises(ValueError, match="classification"):
        predict(fit, type="prob")
    with pytest.raises(ValueError, match="importance=True"):
        importance(fit, type=1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mtry": 11}, "only 10 predictors"),
        ({"n_trees": 5}, "ntree"),
        ({"sampsize": [10, 10, 10]}, "each stratum"),
        ({"sampsize": [10, 200], "replace": False}, "'Yes' has 164"),
        ({"strata": "US"}, "sampsize"),
        ({"cutoff": [1, 0]}, "positive"),
        ({"ytest": [1]}, "xtest"),
    ],
)
def test_bad_arguments_are_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        randomForest("High ~ .", load_data("high"), **given)
