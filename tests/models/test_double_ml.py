import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import (
    coef,
    cv_gamlr,
    cv_glmnet,
    doubleML,
    factor,
    gamlr,
    gbm,
    glm,
    lda,
    lm,
    makeCluster,
    model_frame,
    predict,
    randomForest,
    rpart,
    set_seed,
    sparse_model_matrix,
    stopCluster,
    summary,
    update,
    vcovCL,
    vcovHC,
)

REFERENCE = Path(__file__).parents[1] / "reference"
FOLDS = np.arange(200) % 3


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 200))
    dose, taken = a + rng.normal(size=200), b + rng.logistic(size=200) > 0
    return pd.DataFrame({"a": a, "b": b, "dose": dose, "taken": taken, "y": dose + 2 * a + noise})


def test_matches_r():
    cases = json.loads((REFERENCE / "simulated.json").read_text()).values()
    (case,) = [
        case for case in cases if isinstance(case, dict) and case.get("function") == "doubleML"
    ]
    frame = pd.read_csv(REFERENCE / case["data"])
    set_seed(case["seed"])
    fit = doubleML(frame[case["x"]], frame.treat, frame[case["y"]], **case["args"])
    expected = [case["expect"]["estimate"], case["expect"]["std_error"]]
    assert_allclose(coef(summary(fit)).loc["treat"].iloc[:2], expected, rtol=1e-6)


@pytest.mark.parametrize(("name", "family"), [("dose", "gaussian"), ("taken", "binomial")])
def test_follows_the_definition(name, family, frame):
    x, weights = frame[["a", "b"]], 1 + np.arange(200) % 4
    left = np.empty((2, 200))
    for fold in range(3):
        held = fold == FOLDS
        for row, (column, own) in enumerate([(frame.y, "gaussian"), (frame[name], family)]):
            fit = gamlr(x, column, own, gamma=1, obsweight=weights, subset=~held)
            left[row, held] = column[held] - predict(fit, x[held], type="response")
    fit = doubleML(x, frame[name], frame.y, foldid=FOLDS, family=family, gamma=1, obsweight=weights)
    assert_allclose([fit.y, fit.x[name]], left, atol=1e-6)
    assert_allclose(coef(fit), (weights * left[1]) @ left[0] / (weights @ left[1] ** 2), rtol=1e-6)


def test_every_form_gives_one_fit(frame):
    expected = coef(doubleML(frame[["a", "b"]], frame[["dose", "taken"]], frame.y, foldid=FOLDS))
    names = ["dose", "taken"]
    matrix = sparse_model_matrix("~ a + b + dose", frame)[:, 1:]
    for fit in [
        doubleML("y ~ .", names, data=frame, foldid=FOLDS),
        doubleML("y ~ a * dose + b + I(dose^2)", names, frame, foldid=FOLDS),
        doubleML("y ~ . - dose", frame[names], data=frame, foldid=FOLDS),
        doubleML(frame.drop(columns="y"), names, frame.y, foldid=FOLDS),
        doubleML(matrix[:, :2], frame[names].to_numpy(dtype=float), frame.y, foldid=FOLDS),
        doubleML("y ~ a + b", frame[names].astype({"taken": str}), data=frame, foldid=FOLDS),
    ]:
        assert_allclose(coef(pickle.loads(pickle.dumps(fit))), expected, rtol=1e-6)
    by_name = doubleML(matrix, "dose", frame.y, foldid=FOLDS)
    assert_allclose(coef(by_name), coef(doubleML("y ~ a + b", "dose", frame, foldid=FOLDS)), 1e-6)


def test_missing_rows_leave_together(frame):
    holes = frame.assign(a=frame.a.where(frame.index != 3), dose=frame.dose.where(frame.index != 8))
    fit = doubleML("y ~ a + b", "dose", holes, foldid=FOLDS)
    complete = doubleML("y ~ a + b", "dose", frame, foldid=FOLDS, subset=holes.notna().all(axis=1))
    assert_allclose(coef(fit), coef(complete))
    assert "2 observations deleted" in str(summary(fit))
    padded = doubleML(holes[["a", "b"]], holes.dose, holes.y, foldid=FOLDS, na_action="exclude")
    assert_allclose(coef(padded), coef(complete))
    assert list(np.flatnonzero(np.isnan(predict(padded)))) == [3, 8]
    with pytest.raises(ValueError, match="different orders"):
        doubleML("y ~ a + b", frame.dose.sort_values(), frame)


def test_a_cluster_gives_the_same_answer(frame):
    cl = makeCluster(1)
    try:
        remote = doubleML("y ~ a + b", "dose", frame, foldid=FOLDS, cl=cl)
    finally:
        stopCluster(cl)
    assert coef(remote).equals(coef(doubleML("y ~ a + b", "dose", frame, foldid=FOLDS)))


def test_mistakes_are_named(frame):
    x = frame[["a", "b"]]
    with pytest.raises(ValueError, match="Did you mean 'dose'"):
        doubleML("y ~ .", "Dose", frame)
    with pytest.raises(ValueError, match="d has 199 values"):
        doubleML(x, frame.dose[1:], frame.y)
    with pytest.raises(ValueError, match="constant"):
        doubleML(x, np.ones(200), frame.y)
    with pytest.raises(ValueError, match="dose has the values"):
        doubleML(x, frame.dose, frame.y, family="binomial")
    with pytest.raises(TypeError, match="nfold"):
        doubleML(x, frame.dose, frame.y, nfolds=3)
    with pytest.warns(match="predict the treatment 'a' almost exactly"):
        doubleML(x, frame.a, frame.y)


def test_update_runs_the_lassos_again(frame):
    fit = doubleML(formula="y ~ .", d="dose", data=frame, foldid=FOLDS)
    fewer = doubleML("y ~ b + taken", "dose", frame, foldid=FOLDS)
    assert_allclose(coef(update(fit, ". ~ . - a")), coef(fewer))
    other = doubleML("y ~ .", "taken", frame, foldid=FOLDS)
    assert_allclose(coef(update(fit, d="taken")), coef(other))
    assert_allclose(model_frame(fit), np.column_stack([fit.y, fit.x]))
    assert_allclose(fit.expected(), fit.x @ coef(fit))


def test_learners_follow_the_definition(frame):
    weights, left = 1 + np.arange(200) % 4, np.empty((2, 200))
    for fold in range(3):
        held = fold == FOLDS
        for row, (name, family) in enumerate([("y", "gaussian"), ("taken", "binomial")]):
            fit = glm(f"{name} ~ a + b", family, frame, weights=weights, subset=~held)
            left[row, held] = frame[name][held] - predict(fit, frame[held], type="response")
    options = {"foldid": FOLDS, "obsweight": weights, "family": "binomial"}
    fit = doubleML(frame[["a", "b"]], frame.taken, frame.y, dreg=glm, yreg=lm, **options)
    assert_allclose([fit.y, fit.x["taken"]], left, atol=1e-8)
    scores, bread = weights * left[1] * fit.residuals(), weights @ left[1] ** 2
    assert_allclose(vcovHC(fit, "HC0"), scores @ scores / bread**2)
    sums = np.bincount(np.arange(200) // 10, scores)
    assert_allclose(vcovCL(fit, np.arange(200) // 10), sums @ sums / bread**2 * 20 / 19)


def test_a_learner_can_be_any_function(frame):
    def least_squares(x, y):
        slopes = np.linalg.lstsq(np.column_stack([np.ones(len(y)), x]), y)[0]
        return lambda new: slopes[0] + np.asarray(new) @ slopes[1:]

    def effect(**learners):
        return coef(doubleML("y ~ a + b", "taken", frame, foldid=FOLDS, **learners))

    assert_allclose(effect(dreg=least_squares, yreg=least_squares), effect(dreg=lm, yreg=lm))
    assert_allclose(effect(dreg=gamlr), effect(), rtol=1e-6)
    logistic = effect(dreg=glm, family="binomial")
    assert_allclose(effect(dreg=lambda x, d: glm(x, d > 0, family="binomial")), logistic)
    assert_allclose(effect(dreg=lambda x, d: lda(x, factor(d))), logistic, atol=0.02)


@pytest.mark.parametrize(
    "learner",
    [
        cv_gamlr,
        cv_glmnet,
        rpart,
        partial(randomForest, ntree=30),
        partial(gbm, distribution="gaussian"),
    ],
)
def test_our_learners_find_the_effect_and_follow_the_seed(learner, frame):
    estimates = []
    for _ in range(2):
        set_seed(1)
        estimates += [*coef(doubleML("y ~ a + b", "dose", frame, dreg=learner, yreg=learner))]
    assert estimates[0] == estimates[1] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("learner", [None, lm])
def test_omit_keeps_treatments_controls_and_clusters_on_the_same_rows(learner, frame):
    rows = np.arange(200)
    holes = frame.assign(
        a=frame.a.where(rows % 17 != 0),
        kind=pd.Series(np.where(rows % 5 < 2, "p", "q")).where(rows % 19 != 1),
        dose=frame.dose.where(rows % 23 != 2),
        arm=frame.taken.astype(str).where(rows % 29 != 3),
        y=frame.y.where(rows % 31 != 4),
        site=rows // 10,
    )
    complete, chosen = holes.notna().all(axis=1).to_numpy(), rows % 11 != 5
    controls, names, used = ["a", "b", "kind"], ["dose", "arm"], complete & chosen
    learners = {"dreg": learner, "yreg": learner}
    clean = doubleML("y ~ a + b + kind", names, holes[used], foldid=FOLDS[used], **learners)
    options = {"foldid": FOLDS, "subset": chosen, "na_action": "omit", **learners}
    for fit in (
        doubleML("y ~ a + b + kind", names, holes, **options),
        doubleML("y ~ a + b + kind", holes[names].add_prefix("the_"), holes, **options),
        doubleML(holes[controls], holes[names], holes.y, **options),
        doubleML(holes[controls + names], names, holes.y, **options),
    ):
        assert fit.index.equals(clean.index)
        assert_allclose(fit.x, clean.x, atol=1e-8)
        assert_allclose(vcovCL(fit, holes.site), vcovCL(clean, "site"), rtol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dreg": "lm"}, "must be a model function"),
        ({"dreg": lambda x, d: d}, "must return a fit"),
        ({"yreg": lambda x, y: lambda new: y[:3]}, "one finite number for each"),
        ({"dreg": lm, "family": "binomial"}, "takes no family"),
        ({"dreg": lambda x, d: lm(x, d), "obsweight": FOLDS + 1}, "must take weights"),
        ({"dreg": lm, "yreg": lm, "gamma": 1}, "would go to gamlr"),
    ],
)
def test_bad_learners_are_refused(arguments, message, frame):
    with pytest.raises((TypeError, ValueError), match=message):
        doubleML("y ~ a + b", "taken", frame, **arguments)
