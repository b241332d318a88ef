"""Which class the probabilities are for, and which rows are assessed."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import auc, brier, decide, factor, glm, knn, lda, predict, roc, roc_test

RNG = np.random.default_rng(1)
A = RNG.normal(size=120)
IS_BAD = 3 * A + RNG.normal(size=120) > 0
TEXT = np.where(IS_BAD, "bad", "good")
FRAME = pd.DataFrame({"a": A, "y": factor(TEXT, levels=["good", "bad"])})
P = 1 / (1 + np.exp(-A))
LOANS = {"lend": {"good": 0.25, "bad": -1}, "refuse": {"good": 0, "bad": 0}}

FUNCTIONS = {
    "roc": rstyle.roc,
    "auc": rstyle.auc,
    "ci_auc": rstyle.ci_auc,
    "precision_recall": rstyle.precision_recall,
    "calibration": rstyle.calibration,
    "recalibrate": rstyle.recalibrate,
    "confusionMatrix": partial(rstyle.confusionMatrix, cutoff=0.3),
    "profit_curve": partial(rstyle.profit_curve, profit=LOANS),
    "brier": rstyle.brier,
    "log_loss": rstyle.log_loss,
    "R2": lambda p, y, **more: rstyle.R2(y, p, "binomial", **more),
    "decide": lambda p, y, **more: decide(p, profit=LOANS, positive="bad").realised(y, **more),
    "fit_plot": lambda p, y, **more: sorted(
        line.get_ydata().tolist() for line in rstyle.fit_plot(p, y, **more).lines
    ),
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@each_function
def test_probabilities_remember_their_class(function):
    p = predict(glm("y ~ a", "binomial", FRAME), FRAME, type="response")
    expected = repr(function(np.array(p)[10:], FRAME.y.array[10:]))
    for kept in [p[10:], np.clip(p, 0, 1)[10:], np.concatenate([p[10:50], p[50:]])]:
        assert repr(function(kept, TEXT[10:])) == expected


@pytest.mark.parametrize("y", [IS_BAD, IS_BAD * 1, IS_BAD + 1, TEXT], ids=lambda y: str(y[0]))
def test_each_column_of_a_table_remembers_its_class(y):
    x = FRAME[["a"]]
    for table in [predict(lda(x, y), x).posterior, knn(x, x, y, k=9).probs]:
        first, second = table.iloc[:, 0], table.iloc[:, 1]
        assert auc(second, y) > 0.9
        for p in [first, first[::-1][::-1], table[table.columns[0]], 1 - first]:
            assert auc(p, y) == pytest.approx(auc(table, y))
            assert brier(p, y) == pytest.approx(brier(table, y))


def test_a_remembered_class_is_not_overruled_or_guessed():
    p = predict(glm("y ~ a", "binomial", FRAME), FRAME, type="response")
    assert auc(1 - p, TEXT, positive="good") == auc(p, TEXT) == auc(A, IS_BAD) == auc(p, IS_BAD)
    assert auc("TEXT ~ p") == auc(p, TEXT)
    assert list(decide(p, profit=LOANS).action) == np.where(p > 0.2, "refuse", "lend").tolist()
    assert roc(rstyle.recalibrate(p, TEXT).predict(p), TEXT).positive == "bad"
    with pytest.raises(ValueError, match="for the class 'bad', but positive='good'"):
        roc(p, TEXT, positive="good")
    with pytest.raises(ValueError, match="of 'bad', which is not among"):
        roc(p, np.char.upper(TEXT))
    assert auc(p, np.char.upper(TEXT), positive="BAD") == auc(p, TEXT)


def test_zero_and_one_are_not_taken_for_other_numbered_classes():
    p = predict(glm("y ~ a", "binomial", FRAME.assign(y=IS_BAD * 1)), type="response")
    assert auc(p, IS_BAD + 1) == auc(A, IS_BAD)
    three = np.where(IS_BAD, 2, np.arange(len(A)) % 2)
    assert auc(p, three, positive=2) == auc(A, IS_BAD)
    backward = FRAME.assign(y=factor(2 - IS_BAD, levels=[2, 1]))
    p = predict(glm("y ~ a", "binomial", backward), type="response")
    assert auc(p, 2 - IS_BAD) == auc(A, IS_BAD)


@each_function
def test_na_rm_drops_and_counts(function):
    p, y = P.copy(), FRAME.y.copy()
    p[3], y[7] = np.nan, np.nan
    with pytest.raises(ValueError, match="na_rm=True"):
        function(p, y)
    kept = ~np.isin(np.arange(len(p)), [3, 7])
    expected, result = function(p[kept], y[kept]), function(p, y, na_rm=True)
    note = "\n\n(2 observations deleted due to missingness)" if hasattr(result, "plot") else ""
    assert repr(result) == repr(expected) + ("" if isinstance(result, pd.Series) else note)


def test_na_rm_takes_every_form():
    p, y = [0.1, None, 0.8, 0.3, 0.2], ["a", "b", "b", None, "a"]
    numbers = np.array(p, dtype=float)
    table = np.column_stack([1 - numbers, numbers])
    masked = np.ma.masked_array(np.nan_to_num(numbers), np.isnan(numbers))
    for given in [p, pl.Series(p), pd.array(p), masked, table, table.tolist()]:
        assert brier(given, y, na_rm=True) == pytest.approx(0.03)
    assert rstyle.R2([1, 2, None, 3], [1, 2, 0, 4], na_rm=True) == 0.5
    new = FRAME.assign(a=FRAME.a.mask(FRAME.index < 4))
    for guess in [predict(lda("y ~ a", FRAME), new), knn("y ~ a", data=FRAME, test=new, k=5)]:
        assert rstyle.confusionMatrix(guess, TEXT, "bad", na_rm=True).n == 116
        assert roc(guess, TEXT, na_rm=True).dropped == 4
    with pytest.raises(ValueError, match="Every row"):
        roc([np.nan, 1], [0, None], na_rm=True)


def test_curves_are_paired_only_on_the_same_rows():
    y, first, second = np.sort(IS_BAD), A.copy(), A[::-1].copy()
    first[0] = second[1] = np.nan
    with pytest.raises(ValueError, match="different rows"):
        roc_test(roc(first, y, na_rm=True), roc(second, y, na_rm=True))
    curves = roc({"first": first, "second": second}, y, na_rm=True)
    expected = roc_test(roc(first[2:], y[2:]), roc(second[2:], y[2:]))
    assert (curves.dropped, roc_test(*curves.values()).statistic) == (2, expected.statistic)


@each_function
def test_the_same_labels_in_another_order_are_refused(function):
    p, y = pd.Series(P).sort_values(), FRAME.y
    with pytest.raises(ValueError, match="different orders"):
        function(p, y)
    assert repr(function(p, y[p.index])) == repr(function(p.to_numpy(), y[p.index]))


def test_the_order_is_checked_inside_dicts_predictions_and_plots():
    fit, shuffled = lda("y ~ a", FRAME), FRAME.sort_values("a")
    for call in [
        lambda: roc({"a": FRAME.a, "b": shuffled.a}, TEXT),
        lambda: roc(predict(fit, shuffled), FRAME.y),
        lambda: rstyle.confusionMatrix(predict(fit, shuffled), FRAME.y, "bad"),
        lambda: rstyle.confusionMatrix(knn("y ~ a", data=FRAME, test=shuffled), FRAME.y, "bad"),
        lambda: rstyle.fit_plot(fit, FRAME.y, data=shuffled),
        lambda: rstyle.decision_regions(fit, shuffled, FRAME.y),
    ]:
        with pytest.raises(ValueError, match="different orders"):
            call()


def test_an_ordered_factor_is_a_score():
    y, ranks = [0, 0, 1, 0, 1, 1], np.array([0, 0, 1, 1, 2, 2])
    for levels, middles in [(["low", "mid", "high"], [1.5, 2.5]), ([10, 20, 40], [15, 30])]:
        score = factor(np.array(levels)[ranks], levels=levels, ordered=True)
        curve = roc(pd.Series(score), y)
        assert curve.auc == pytest.approx(17 / 18)
        assert_allclose(curve.thresholds[1:-1], middles)
    assert auc(factor(ranks, levels=[2, 1, 0], ordered=True), y) == pytest.approx(1 / 18)
    with pytest.raises(TypeError, match="must be numbers"):
        roc(factor(ranks), y)


def test_a_curve_can_be_read_at_its_own_thresholds():
    curve = roc(P, FRAME.y)
    assert_allclose(curve.at(curve.thresholds).sensitivity, curve.sensitivities)
    assert (curve.at(-np.inf).specificity, curve.at(np.inf).specificity) == (0, 1)
    totals = rstyle.profit_curve(P, FRAME.y, profit=LOANS).at(curve.thresholds)
    assert_allclose(totals.iloc[[0, -1]], [0, np.where(IS_BAD, -1, 0.25).sum()])
    with pytest.raises(ValueError, match="none missing"):
        curve.at([0.5, np.nan])
