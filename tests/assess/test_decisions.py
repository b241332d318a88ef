import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from rstyle import decide, implied_cutoff, plot, profit_curve

LOANS = pd.DataFrame({"lend": [0.25, -1], "refuse": [0, 0]}, index=["repaid", "default"])
BY_CODE = LOANS.set_axis([0, 1])
# Calling a good message spam costs 9, and letting spam through costs 1. Rows are the truth.
MISTAKES = pd.DataFrame([[0, 9], [1, 0]], ["ham", "spam"], ["ham", "spam"])


@pytest.mark.parametrize(
    "table",
    [
        LOANS,
        LOANS.T,
        LOANS.iloc[::-1, ::-1],
        LOANS.to_dict(),
        LOANS.T.to_dict(),
        pl.DataFrame(LOANS.reset_index().to_dict("list")),
    ],
)
def test_a_table_may_be_either_way_round(table):
    p = np.array([0.1, 0.2, 0.3])
    assert implied_cutoff(profit=table, positive="default") == 0.2
    frame = pd.DataFrame({"default": p, "repaid": 1 - p})[["repaid", "default"]]
    for decision in (
        decide(p, profit=table, positive="default"),
        decide(frame, profit=table),
        decide(frame.iloc[:, ::-1], profit=table, positive="default"),
        decide(frame.default, profit=table),
    ):
        assert decision.action.tolist() == ["lend", "lend", "refuse"]
        assert_allclose(decision.value, [0.125, 0, 0], atol=1e-15)
        assert decision.cutoff == 0.2


def test_costs_are_profits_with_the_other_sign():
    decision = decide([0.1, 0.3], cost=-BY_CODE)
    assert decision.action.tolist() == ["lend", "refuse"]
    assert_allclose(decision.value, [-0.125, 0])
    assert_allclose(decision.realised([True, False]), [1, 0])


def test_a_table_with_classes_on_both_axes_is_ambiguous():
    with pytest.raises(ValueError, match='classes="rows"'):
        implied_cutoff(cost=MISTAKES, positive="spam")
    assert implied_cutoff(cost=MISTAKES, positive="spam", classes="rows") == 0.9
    assert implied_cutoff(cost=MISTAKES, positive="spam", classes="columns") == 0.1
    assert implied_cutoff(cost=MISTAKES.rename_axis("truth").T, positive="spam") == 0.9
    assert implied_cutoff(cost=MISTAKES.clip(0, 1), positive="spam") == 0.5


def test_more_classes_and_actions():
    rng = np.random.default_rng(1)
    p = pd.DataFrame(rng.dirichlet(np.ones(3), 50), columns=list("abc"))
    cost = pd.DataFrame(1 - np.eye(3), list("abc"), list("abc")).assign(ask=0.4)
    decision = decide(p.assign(unseen=0.0), cost=cost.T.iloc[:, ::-1])
    assert decision.action.tolist() == (p @ cost).idxmin(axis=1).tolist()
    assert_allclose(decision.value, (p @ cost).min(axis=1))
    assert decision.cutoff is None


def test_without_a_table_the_most_probable_class():
    p = pd.DataFrame({"b": [0.5, 0.2, np.nan], "a": [0.5, 0.8, np.nan]})
    decision = decide(p)
    assert decision.action.codes.tolist() == [0, 1, -1]
    assert_allclose(decision.value, [0.5, 0.8, np.nan])
    assert "1 with missing" in repr(decision)
    assert decide([0.4, 0.6]).action.tolist() == [0, 1]
    assert decide([0.4, 0.6], positive="x").action.tolist() == ["not x", "x"]


def test_the_profit_curve_adds_up_the_decisions(lecture):
    p, y = lecture
    curve = profit_curve(p, y, profit=BY_CODE)
    assert curve.implied_cutoff == 0.2
    assert curve.at(0.2) == decide(p, profit=BY_CODE).realised(y).sum() == 106 * 0.25 - 8
    totals = [np.where(y, -1, 0.25)[p <= cutoff].sum() for cutoff in curve.curve.index]
    assert_allclose(curve.curve, totals)
    assert curve.at(curve.best_cutoff) == max(totals)
    assert profit_curve(p, y, cost=-BY_CODE.T).best_cutoff == curve.best_cutoff
    assert plot(curve).lines[-1].get_xydata().tolist() == [[curve.best_cutoff, max(totals)]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profit": LOANS}, "positive="),
        ({"profit": LOANS, "positive": "bad"}, "'bad' and one other"),
        ({"profit": LOANS.to_numpy()}, "labelled"),
        ({"profit": pd.DataFrame(LOANS.to_numpy())}, "Both axes"),
        ({"profit": LOANS, "cost": LOANS}, "one table"),
        ({"profit": {"lend": {0: 1, 1: -1}, "refuse": {0: 0}}}, "every class and action"),
        ({"profit": BY_CODE.abs()}, "no cutoff"),
        ({"profit": BY_CODE.assign(wait=0.1)}, "two actions"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        implied_cutoff(**options)


def test_the_table_must_have_the_classes():
    with pytest.raises(ValueError, match="must have the classes 0, 1"):
        profit_curve([0.1, 0.9], [0, 1], profit=LOANS)
