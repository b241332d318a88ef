"""Dates in the trees' printouts, and new data that only looks coded."""

import numpy as np
import pandas as pd
import pytest

from rstyle import data, gbm, predict, randomForest, rpart, tree
from rstyle.base.matrices.named import NamedMatrix


@pytest.mark.parametrize(
    ("model", "conditions"),
    [(rpart, ["t< 2024-03-31 ", "t>=2024-03-31 "]), (tree, ["t < 2024-03-31 ", "t > 2024-03-30 "])],
)
def test_a_cut_between_dates_is_written_as_a_day(model, conditions):
    days = pd.date_range("2024-03-01", periods=60).date
    fit = model("y ~ t", data=pd.DataFrame({"t": days, "y": np.arange(60) // 30}))
    assert all(condition in repr(fit) for condition in conditions), fit


@pytest.mark.parametrize("model", [rpart, randomForest, gbm])
@pytest.mark.parametrize("number", [-5, 1e9])
def test_a_matrix_cannot_pass_numbers_as_a_factors_codes(model, number):
    fit = model("Sales ~ Price + ShelveLoc", data=data("Carseats"))
    new = NamedMatrix(np.array([[100.0, number]]), columns=pd.Index(["Price", "ShelveLoc"]))
    with pytest.raises(ValueError, match="has the level"):
        predict(fit, new)


def test_strata_need_their_sizes():
    seats = data("Carseats")
    with pytest.raises(ValueError, match="strata needs sampsize"):
        randomForest("US ~ Price", seats, strata=seats.Urban)
