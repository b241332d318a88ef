"""What every function of predictions and the truth must do alike."""

import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rstyle
from rstyle import factor, plot

P = np.array([0.1, 0.4, 0.35, 0.8, 0.6, 0.2])
Y = np.array([0, 0, 1, 1, 0, 1])
NAMES = np.array(["<b>no", "yes $1 or $2"])
PROFIT = pd.DataFrame({"lend": [0.25, -1], "refuse": [0, 0]}, NAMES)

RESULTS = {
    "confusionMatrix": (partial(rstyle.confusionMatrix, cutoff=0.3), "sensitivity"),
    "roc": (rstyle.roc, "auc"),
    "precision_recall": (rstyle.precision_recall, "average_precision"),
    "calibration": (rstyle.calibration, "ece"),
    "recalibrate": (rstyle.recalibrate, "slope"),
}
NUMBERS = {
    **{
        name: lambda p, y, function=function, field=field: getattr(function(p, y), field)
        for name, (function, field) in RESULTS.items()
    },
    "brier": rstyle.brier,
    "log_loss": rstyle.log_loss,
    "R2": lambda p, y: rstyle.R2(y, p, "binomial"),
}
FORMS = {
    "lists": (P.tolist(), Y.tolist()),
    "logical": (P, Y == 1),
    "floats": (P[:, None], Y.astype(float)),
    "text": (P, NAMES[Y]),
    "one and two": (P, Y + 1),
    "own order": (P, factor(np.array(["z", "a"])[Y], levels=["z", "a"])),
    "unused level": (P, factor(NAMES[Y], levels=[NAMES[0], "never", NAMES[1]])),
    "other indexes": (pd.Series(P, index=[5, 4, 3, 2, 1, 0]), pd.Series(Y, index=[0] * 6)),
    "nullable": (pd.array(P), pd.array(Y == 1)),
    "polars": (pl.Series(P), pl.Series(NAMES[Y])),
    "matrix": (np.column_stack([1 - P, P]), NAMES[Y]),
    "table": (pd.DataFrame({NAMES[1]: P, NAMES[0]: 1 - P}), NAMES[Y]),
    "table of 1 and 0": (pd.DataFrame({1: P, 0: 1 - P}), Y),
    "numbered table": (pd.DataFrame({0: 1 - P, 1: P}), Y + 1),
    "table with an unseen level": (pd.DataFrame({"0": 1 - P, "1": P, "2": 0.0}), Y),
    "polars table": (pl.DataFrame({"0": 1 - P, "1": P}), Y),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(form):
    for name, function in NUMBERS.items():
        assert function(*FORMS[form]) == pytest.approx(function(P, Y)), name


@pytest.mark.parametrize(
    ("p", "y", "message"),
    [
        (np.where(Y, P, np.nan), Y, "missing values in 3 of 6 rows"),
        (P, [None, *NAMES[Y[1:]]], "missing values in 1 of 6 rows"),
        (P[1:], Y, "5 rows, but .* has 6"),
        ([], [], "empty"),
        (pd.DataFrame({"a": P, "b": 1 - P}), Y, "no column for the class"),
        (np.ones((6, 3)) / 3, Y, "3 unnamed columns"),
    ],
)
def test_bad_input(p, y, message):
    for function in NUMBERS.values():
        with pytest.raises(ValueError, match=message):
            function(p, y)


def test_links_are_refused_where_probabilities_are_needed():
    functions = [NUMBERS[name] for name in ("confusionMatrix", "calibration", "brier", "R2")]
    functions += [rstyle.log_loss, rstyle.fit_plot, partial(rstyle.profit_curve, profit=PROFIT)]
    for function in [*functions, lambda p, _: rstyle.decide(p)]:
        with pytest.raises(ValueError, match='type="response"'):
            function(np.log(P / (1 - P)), NAMES[Y])
        with pytest.raises(ValueError, match="add up to 1"):
            function(np.column_stack([P, P]), NAMES[Y])


def test_a_named_column_says_which_class_it_is_for():
    column = pd.Series(1 - P, name="no")
    y = np.array(["no", "yes"])[Y]
    assert rstyle.roc(column, y).positive == "no"
    assert rstyle.brier(column, y) == pytest.approx(rstyle.brier(P, y))
    with pytest.raises(ValueError, match="the class 'no'"):
        rstyle.roc(column, y, positive="yes")


@pytest.mark.parametrize(
    "function",
    [
        *(function for function, _ in RESULTS.values()),
        partial(rstyle.profit_curve, profit=PROFIT),
        lambda p, _: rstyle.decide(p, profit=PROFIT, positive=NAMES[1]),
        lambda p, y: rstyle.calibration({"<b>": p, "other": 1 - p}, y),
        lambda p, y: rstyle.profit_curve({"<b>": p}, y, profit=PROFIT),
    ],
)
def test_results_stand_alone_print_and_plot(function):
    p = P.copy()
    result = function(p, NAMES[Y])
    assert np.array_equal(p, P)
    p[:] = 0
    expected = repr(function(P, NAMES[Y]))
    assert repr(pickle.loads(pickle.dumps(result))) == repr(copy.deepcopy(result)) == expected
    assert "<b>" not in result._repr_html_()
    assert plot(result, main="A title").get_title() == "A title"
