"""A formula for `roc` and a table for `confusionMatrix`, against pROC and caret."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from rstyle import auc, ci_auc, confusionMatrix, factor, precision_recall, roc, table

R = json.loads((Path(__file__).parents[1] / "reference/assess_forms.json").read_text())
DATA = pd.DataFrame(R["data"])
DATA["grade"] = factor(DATA.grade, levels=["low", "mid", "high"], ordered=True)


@pytest.mark.parametrize("score", R["roc"])
def test_a_formula_matches_proc(score):
    curve, expected = roc(f"y ~ {score}", data=DATA, na_rm=True), R["roc"][score]
    assert_allclose(curve.auc, expected["auc"])
    assert_allclose(curve.sensitivities, expected["sensitivities"])
    assert_allclose(curve.thresholds[1:-1], expected["thresholds"], atol=1e-14)


def test_every_curve_takes_a_formula_and_the_callers_variables():
    score, y = DATA.a, DATA.y
    area = R["roc"]["a"]["auc"]
    assert auc("y ~ score") == pytest.approx(area)
    assert auc("y ~ I(-a)", pl.DataFrame(R["data"])) == pytest.approx(1 - area)
    assert ci_auc("y ~ a", data=DATA).equals(ci_auc(score, y))
    assert repr(precision_recall("y ~ a", DATA)) == repr(precision_recall(score, y))
    assert list(roc("y ~ .", DATA, na_rm=True)) == ["a", "b", "grade"]


@pytest.mark.parametrize("formula", ["~ a", "y ~ a:b", "y ~ 1", "y ~ -a", "y ~ a + offset(b)"])
def test_a_formula_must_name_scores(formula):
    with pytest.raises(ValueError, match="must be like"):
        roc(formula, DATA)


@pytest.mark.parametrize(("case", "positive"), [(R["two"], "yes"), (R["three"], None)])
def test_a_table_matches_caret(case, positive):
    counts = pd.DataFrame(case["table"], case["classes"], case["classes"])
    for given in [counts, counts.iloc[::-1], counts.T.rename_axis("truth")]:
        result = confusionMatrix(given, positive)
        assert_allclose(result.overall, pd.Series(case["overall"])[result.overall.index])
        assert_allclose(result.sensitivity, case["sensitivity"])
        assert_allclose(result.ppv, case["ppv"])
    assert_allclose(confusionMatrix(case["table"], positive=positive and 1).ppv, case["ppv"])


@pytest.mark.parametrize("guess", [DATA.a > 0, np.where(DATA.a > 0, "yes", "no"), ["no"] * 40])
def test_a_table_gives_what_its_vectors_give(guess):
    expected = repr(confusionMatrix(guess, DATA.y, "yes"))
    assert repr(confusionMatrix(table(guess, DATA.y), positive="yes")) == expected
    assert repr(confusionMatrix(pd.crosstab(np.array(guess), DATA.y), "yes")) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (DATA.y, "one table of counts"),
        ([[0.2, 0.8], [0.6, 0.4]], "must hold counts"),
        ([[1, -1], [2, 3]], "must hold counts"),
        (np.zeros((2, 2)), "counts no rows"),
        ([[1, 2], [3, 4]], "Say which class is positive"),
        (pd.crosstab(DATA.y, DATA.y, margins=True), "'All', which is not a class"),
        (table(DATA.grade, DATA.y), "predicted has the classes"),
    ],
)
def test_what_is_not_a_confusion_table_is_refused(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        confusionMatrix(given)


def test_the_names_of_the_axes_say_which_is_the_truth_or_are_refused():
    guess = pd.Series(np.where(DATA.a > 0, "yes", "no"))
    expected = repr(confusionMatrix(guess, DATA.y, "yes"))
    for counts in (
        pd.crosstab(guess.rename("class"), DATA.y.rename("truth")),
        pd.crosstab(DATA.y.rename("class"), guess.rename("pred")),
        pd.crosstab(DATA.y.rename("y_true"), guess.rename("Predicted label")),
        pd.crosstab(guess, DATA.y.rename("class")),
    ):
        assert repr(confusionMatrix(counts, "yes")) == expected
    for counts in (table(guess.rename("class"), DATA.y), table(yhat=guess, pred=DATA.y)):
        with pytest.raises(ValueError, match="could be the predictions or the truth"):
            confusionMatrix(counts, "yes")
