"""The measures and cv_compare's scores, recomputed from the data in plain numpy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

from rstyle import cv_compare, glm, lda, lm, set_seed
from rstyle.resample.measures import FOR_CLASSES, FOR_NUMBERS, MEASURES, Truth


def area(p, is_case, weights):
    pairs = np.outer(weights * is_case, weights * ~is_case)
    wins = (1 + np.sign(p[:, None] - p)) / 2
    return (pairs * wins).sum() / pairs.sum() if pairs.any() else np.nan


def of_classes(p, codes, weights, least=0.0, cutoff=None):
    is_true = codes[:, None] == np.arange(p.shape[1])
    is_binary = p.shape[1] == 2
    guess = p.argmax(axis=1) if cutoff is None else p[:, 1] > cutoff
    deviance = np.average(-2 * np.log(np.maximum(p[is_true], least)), weights=weights)
    null = -2 * np.log((weights @ is_true / weights.sum())[codes])
    scored = [1] if is_binary else set(codes)
    return {
        "misclassification": np.average(guess != codes, weights=weights),
        "deviance": deviance,
        "auc": np.mean([area(p[:, k], codes == k, weights) for k in scored]),
        "brier": np.average(((p - is_true) ** 2).sum(axis=1), weights=weights) / (1 + is_binary),
        "R2": 1 - deviance / np.average(null, weights=weights) if null.any() else np.nan,
    }


def of_numbers(mean, y, weights):
    mse = np.average((y - mean) ** 2, weights=weights)
    spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    mae = np.average(abs(y - mean), weights=weights)
    return {"mse": mse, "rmse": mse**0.5, "mae": mae, "R2": 1 - mse / spread}


@pytest.mark.parametrize("seed", range(24))
def test_each_measure_is_its_definition(seed):
    rng = np.random.default_rng(seed)
    rows, count = rng.integers(20, 60), [2, 2, 3, 9][seed % 4]
    given = rng.gamma(1, size=rows) if seed % 3 else None
    weights = np.ones(rows) if given is None else given
    codes = rng.integers(0, count, rows)
    votes = rng.integers(0, 3, (rows, count, 3)) + (np.arange(count) == 1)[:, None]  # Ties and 0s.
    tables = votes / votes.sum(axis=1, keepdims=True)
    rules = {"weights": given, "least_probability": 0.01, "cutoff": None if seed % 4 else 0.25}
    truth = Truth.of_classes(pd.Categorical(codes, range(count)), **rules)
    expected = pd.DataFrame(
        of_classes(tables[..., t], codes, weights, 0.01, truth.cutoff) for t in range(3)
    )
    for form in [truth, Truth("multinomial", truth.y * 1.0, **rules)]:
        for name, values in expected.items():
            assert_allclose(MEASURES[name].scores(form, tables), values, err_msg=name)
    y, mean = rng.poisson(1, rows) * 1.0, rng.gamma(2, size=rows)
    for name, value in of_numbers(mean, y, weights).items():
        assert MEASURES[name](Truth("gaussian", y, given), mean) == pytest.approx(value)
    mean[y == 0] = 0
    deviance = np.average(2 * special.kl_div(y, mean), weights=weights)
    assert MEASURES["deviance"](Truth("poisson", y, given), mean) == pytest.approx(deviance)


def assert_summarised(result, name, by_fold, sizes):
    by_fold = pd.DataFrame(by_fold)[result.table.columns]
    assert_allclose(result.scores.loc[name], by_fold, atol=1e-10)
    for measure, scores in by_fold.items():
        weights, scores = np.array(sizes)[scores.notna()], scores.dropna()
        mean = np.average(scores, weights=weights)
        error = (np.average((scores - mean) ** 2, weights=weights) / (len(scores) - 1)) ** 0.5
        assert_allclose(result.table.loc[name, measure], mean, atol=1e-10)
        assert_allclose(result.se.loc[name, measure], error, atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_regressions_are_scored_by_least_squares_on_the_other_folds(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(70, 2))
    y = rng.poisson(np.exp(x[:, 0] + 1)) * [1.0, 0.37][seed % 2]
    foldid = rng.integers(1, 5, 70)
    y[0] = x[1, 1] = np.nan
    frame = pd.DataFrame({"y": y, "a": x[:, 0], "b": x[:, 1]})
    models = {
        "both": lambda train: lm("y ~ a + b", train),
        "one": lambda train, test: lm("y ~ a", train).predict(test),
    }
    result = cv_compare(models, frame, "y", foldid=foldid)
    assert (tuple(result.table), result.dropped) == (FOR_NUMBERS, 2)
    for name, width in [("both", 3), ("one", 2)]:
        design = np.column_stack([np.ones(70), x])[:, :width]
        by_fold, sizes = [], []
        for fold in range(1, 5):
            train = (foldid != fold) & ~np.isnan(y + design.sum(axis=1))
            test = (foldid == fold) & (np.arange(70) > 1)
            mean = design[test] @ np.linalg.lstsq(design[train], y[train])[0]
            by_fold.append(of_numbers(mean, y[test], np.ones(test.sum())))
            sizes.append(test.sum())
        assert_summarised(result, name, by_fold, sizes)


@pytest.mark.parametrize("seed", range(6))
def test_classifiers_are_scored_with_their_costs_on_the_other_folds(seed):
    rng = np.random.default_rng(seed)
    count, kind = [2, 3, 6][seed % 3], ["cost", "profit"][seed % 2]
    codes = rng.integers(0, count, 90)
    labels = np.arange(count) + 1 if seed % 2 else np.array(list("abcdef"))[:count]
    frame = pd.DataFrame({"y": labels[codes], "a": codes + rng.normal(size=90)})
    payoffs = pd.DataFrame(rng.normal(size=(count, 3)), labels, ["x", "y", "z"])
    set_seed(seed)
    models = {"lda": lambda train: lda("y ~ a", train)}
    result = cv_compare(models, frame, "y", nfold=7, **{kind: payoffs[::-1].T})
    assert tuple(result.table) == (*FOR_CLASSES, kind)
    by_fold = []
    for fold in range(1, 8):
        test = result.foldid == fold
        p = lda("y ~ a", frame[~test]).predict(frame[test]).posterior.to_numpy()
        action = (p @ payoffs.to_numpy() * (-1 if kind == "cost" else 1)).argmax(axis=1)
        realised = payoffs.to_numpy()[codes[test], action].mean()
        by_fold.append(of_classes(p, codes[test], np.ones(len(p)), 1e-5) | {kind: realised})
    assert_summarised(result, "lda", by_fold, np.bincount(result.foldid)[1:])


@pytest.mark.filterwarnings("ignore:.*perfect separation")
@pytest.mark.parametrize("declared", [True, False])
def test_a_row_with_a_level_that_the_other_folds_lack_is_left_out_and_counted(declared):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(["a", "b"], 60) for name in "gh"})
    frame.loc[0, "g"] = frame.loc[3, "h"] = "rare"
    frame = frame.astype("category" if declared else str).assign(y=rng.integers(0, 2, 60))
    foldid = np.arange(60) % 3
    for fit in [lm, lda, lambda formula, train: glm(formula, "binomial", train)]:
        models = {
            "fit": lambda train, fit=fit: fit("y ~ g + h", train),
            "own": lambda train, test, fit=fit: fit("y ~ g + h", train).expected(test),
        }
        result = cv_compare(models, frame, "y", foldid=foldid)
        assert (result.dropped, result.unseen) == (2, 2)
        assert "2 observations left out for a level" in repr(result)
        test = frame[foldid == 0].drop([0, 3])
        expected = fit("y ~ g + h", frame[foldid != 0]).expected(test)
        for predicted in result.predictions.values():
            assert_allclose(predicted.loc[test.index], expected)
