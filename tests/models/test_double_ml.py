import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rstyle import (
    coef,
    doubleML,
    gamlr,
    makeCluster,
    model_frame,
    predict,
    set_seed,
    sparse_model_matrix,
    stopCluster,
    summary,
    update,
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
