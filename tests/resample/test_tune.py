"""tune and createDataPartition, against e1071 and caret."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rstyle
from rstyle import createDataPartition, data, glm, knn3, lm, plot, rpart, runif, set_seed, tune
from rstyle.design import training
from tests.recorded import answers

R = answers("resampling")
FOLDS = np.arange(41) % 3
K = {"k": [25, 15, 9, 1]}


def assert_table_is_rs(tuned, name):
    expected = R["tunes"][name]
    for ours, theirs in zip(tuned.performances.to_dict("records"), expected["table"], strict=True):
        assert ours == pytest.approx(theirs, rel=1e-8)
    assert tuned.best_parameters.items() <= expected["best"][0].items()


def test_a_grid_of_trees_is_e1071s():
    set_seed(1)
    ranges = {"cp": [0.1, 0.01, 0.002], "minsplit": [10, 60]}
    tuned = tune(rpart, "mpg ~ horsepower + weight", data=data("Auto"), ranges=ranges, xval=0)
    assert_table_is_rs(tuned, "rpart")
    theirs = [line.rstrip() for line in R["tunes"]["rpart"]["printout"]]
    assert repr(tuned).replace(" (mse)", "").splitlines()[1:] == theirs[2:-1]
    assert tuned.best_model.nobs == 392
    ax = plot(tuned)
    assert [text.get_text() for text in ax.get_legend().texts] == ["minsplit = 10", "minsplit = 60"]
    assert_allclose(ax.lines[-1].get_xydata(), [[0.002, tuned.best_performance]])


def test_misclassification_is_e1071s():
    set_seed(1)
    formula = "type ~ RI + Na + Mg + Al"
    assert_table_is_rs(tune(rstyle.lda, formula, data("fgl"), ranges={"tol": 1e-4}, cross=7), "lda")


@pytest.mark.parametrize(
    ("how", "name", "sign"),
    [
        ({"measure": "auc"}, "auc", -1),
        ({"measure": "brier"}, "brier", 1),
        ({"cutoff": 0.3}, "misclassification", 1),
        ({"profit": {"act": {0: -1, 1: 3}, "wait": {0: 0, 1: 0}}}, "profit", -1),
    ],
)
def test_measures_and_rules_agree_with_cv_compare(d, how, name, sign):
    models = {k: lambda train, k=k: knn3("two ~ x", train, k=k) for k in K["k"]}
    shared = {key: value for key, value in how.items() if key != "measure"}
    scores = rstyle.cv_compare(models, d, "two", foldid=FOLDS, **shared).scores[name]
    losses = sign * scores.to_numpy().reshape(4, 3)
    means, errors = losses.mean(axis=1), losses.std(axis=1, ddof=1) / np.sqrt(3)
    best = means.argmin()
    for select, place in [("min", best), ("1se", np.argmax(means <= means[best] + errors[best]))]:
        tuned = tune(knn3, "two ~ x", d, ranges=K, foldid=FOLDS, select=select, **how)
        assert_allclose(tuned.performances.error, sign * means)
        assert_allclose(tuned.se, errors)
        assert tuned.best_parameters == {"k": K["k"][place]}


def test_the_users_own_model_measure_and_predictions(d):
    def polynomial(formula, data, degree):
        return lm(f"{formula} + poly(x, {degree})", data)

    how = {"ranges": {"degree": [1, 2]}, "foldid": FOLDS}
    usual = tune(polynomial, "y ~ w", d, measure="mae", **how)
    halved = tune(
        polynomial, "y ~ w", d, predict_func=lambda fit, new: fit.predict(new) / 2,
        measure=lambda y, p: np.abs(y - 2 * p).mean(), **how,
    )  # fmt: skip
    assert_allclose(halved.scores, usual.scores)
    wrong = tune(knn3, "g ~ x", d, ranges=K, foldid=FOLDS, measure=lambda y, p: np.mean(y != p))
    assert_allclose(wrong.scores, tune(knn3, "g ~ x", d, ranges=K, foldid=FOLDS).scores)


def test_weights_subsets_gaps_and_outside_variables_follow_their_rows(d):
    d.loc[3, "x"] = np.nan
    z, degree = np.sqrt(np.arange(41)), 2  # noqa: F841
    formula, rows = "y ~ x + poly(z, degree)", np.arange(40, 0, -1)
    tuned = tune(lm, formula, d, subset=rows, weights=d.w, foldid=FOLDS)
    kept = d.assign(z=z, fold=FOLDS).iloc[rows].dropna()
    for fold, test in kept.groupby("fold"):
        fit = lm(formula, kept.drop(test.index), weights="w")
        assert tuned.scores.iloc[0, fold] == pytest.approx(
            np.mean((test.y - fit.predict(test)) ** 2)
        )
    assert "1 observation deleted" in repr(tuned)


def test_a_level_that_one_fold_holds_is_left_out_and_counted(d):
    assert "1 observation left out for a level" in repr(tune(lm, "y ~ lone", d, foldid=FOLDS))


def test_a_forest_does_not_depend_on_the_workers_or_on_the_other_settings(d):
    def run(mtry, cl=None):
        set_seed(1)
        how = {"ranges": {"mtry": mtry}, "ntree": 5, "cross": 3, "cl": cl}
        return tune(rstyle.randomForest, "y ~ x + w", d, **how).scores.iloc[-1]

    def own(formula, data):
        return lm(formula + " + np.cbrt(w)", data)

    with rstyle.makeCluster(1) as cl:
        assert_array_equal(run([1, 2]), run([2], cl))
        here, there = (tune(own, "y ~ x", d, foldid=FOLDS, cl=each) for each in (None, cl))
        assert_array_equal(here.scores, there.scores)
        models = {"own": lambda train: own("y ~ x", train)}
        compared = rstyle.cv_compare(models, d, "y", foldid=FOLDS, cl=cl)
        assert_allclose(compared.scores.mse, here.scores.iloc[0])


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"ranges": {"maxitt": [5]}}, "Did you mean 'maxit'"),
        ({"ranges": {"maxit": [5, -1]}}, r"setting 2 \(maxit = -1\), fold 1"),
        ({"ranges": {"maxit": []}}, "no values"),
        ({"ranges": {"maxit": [5]}, "maxit": 3}, "twice"),
        ({"ranges": {"formula": ["y ~ w"]}}, "cv_compare"),
        ({"ranges": {"a": range(999), "b": range(999)}}, "limit"),
        ({"ranges": [1, 2]}, "must be a dict"),
        ({"measure": "auc"}, "mse"),
        ({"cutoff": 0.2}, "classifiers"),
        ({"cost": {"a": {0: 1, 1: 0}}}, "classifiers"),
        ({"cross": 42}, "cross"),
        ({"foldid": [1, 2]}, "41 rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(d, how, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tune(glm, "y ~ x", d, **how)


@pytest.mark.filterwarnings("ignore:The class 'alone' has only one case")
@pytest.mark.parametrize(
    ("name", "column", "how"),
    [
        ("classes", "lone", {"times": 2, "p": 0.7}),
        ("numbers", "y", {"p": 0.8}),
        ("groups", "y", {"groups": 3}),
        ("tied", "count", {"p": 0.6}),
    ],
)
def test_partitions_are_carets(d, name, column, how):
    set_seed(1)
    splits = createDataPartition(d[column], **how)
    assert [(rows + 1).tolist() for rows in splits.values()] == R["partitions"][name]["rows"]
    assert runif(1)[0] == pytest.approx(R["partitions"][name]["after"])


def test_zeros_and_ones_are_stratified_as_classes():
    y = np.arange(200) < 10
    train = createDataPartition(y.astype(int), times=9, list=False)
    assert_array_equal(y[train].sum(axis=0), 5)
    with pytest.raises(ValueError, match="drop_rows"):
        y[-createDataPartition(y)["Resample1"]]
    with pytest.raises(ValueError, match="missing"):
        createDataPartition([1, 2, np.nan])


@pytest.mark.parametrize(
    ("ranges", "codings"),
    [({"tol": [1e-7, 1e-8, 1e-9]}, 4), ({"weights": ["weight", "year", "cylinders"]}, 12)],
)
def test_a_fold_is_coded_once_for_settings_that_code_it_alike(monkeypatch, ranges, codings):
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    auto, formula = data("Auto"), "mpg ~ poly(horsepower, 2) + factor(origin)"
    foldid = np.arange(len(auto)) % 4 + 1
    ((name, values),) = ranges.items()
    alone = [tune(lm, formula, auto, foldid=foldid, **{name: v}).best_performance for v in values]

    calls, own = [], training._from_formula
    monkeypatch.setattr(training, "_from_formula", lambda *args: calls.append(1) or own(*args))
    tuned = tune(lm, formula, auto, foldid=foldid, ranges=ranges)
    assert tuned.performances["error"].tolist() == alone
    assert len(calls) == codings + 2  # The trial fit, and the best model.


def test_your_function_may_assign_to_its_data():
    def capped(formula, data, k):
        data["year"] = data["year"].clip(upper=k)
        return lm(formula, data)

    def without_assigning(formula, data, k):
        return capped(formula, data.copy(), k)

    auto, how = data("Auto"), {"ranges": {"k": [72, 76, 82]}, "foldid": np.arange(392) % 4 + 1}
    expected = tune(without_assigning, "mpg ~ year", auto, **how).scores
    np.testing.assert_allclose(tune(capped, "mpg ~ year", auto, **how).scores, expected)
    assert auto.equals(data("Auto"))
