import numpy as np
import pandas as pd
import pytest

from rstyle.base.per_class import class_table, one_each, per_class

LEVELS, PRESENT = pd.Index(["a", "unused", "b"]), np.array([0, 2])


@pytest.mark.parametrize(
    "given",
    [
        [1, 2],
        [1, 9, 2],
        pd.Series([1, 2]),
        {"b": 2, "a": 1},
        pd.Series({"b": 2, "unused": 9, "a": 1}),
    ],
)
def test_a_number_per_class_is_read_by_label_or_else_by_position(given):
    assert per_class("prior", given, LEVELS, PRESENT).tolist() == [1, 2]


@pytest.mark.parametrize("levels", [[1, 0], [True, False], ["1", "0"]])
def test_numbers_are_labels_where_they_are_the_classes(levels):
    given = pd.Series({0: 2, 1: 1})
    assert per_class("prior", given, pd.Index(levels), np.arange(2)).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (pd.Series({"A": 1, "B": 2}), "names .*A.*not among"),
        ({"a": 1, "unused": 2}, "no value for the class .?b"),
        (pd.Series([1, 2, 3], ["a", "b", "a"]), "more than once"),
        ([1], "one number for each class: 2 in all"),
        ([1, np.nan], "missing or infinite"),
        (["a", "b"], "must be numbers"),
        (np.eye(2), "not a table"),
    ],
)
def test_what_does_not_fit_the_classes_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        per_class("prior", given, LEVELS, PRESENT)


def test_only_named_values_are_filled():
    assert one_each("cost", {"b": 5}, LEVELS, "predictor", 1).tolist() == [1, 1, 5]
    with pytest.raises(ValueError, match="3 in all"):
        one_each("cost", [5, 5], LEVELS, "predictor", 1)


def test_each_axis_of_a_table_is_read_by_its_own_labels():
    table = pd.DataFrame([[0, 1], [5, 0]], ["a", "b"], ["a", "b"])
    backward = table.iloc[::-1, ::-1]
    for given in [table.to_numpy(), table.iloc[::-1], backward, backward.reset_index(drop=True)]:
        assert class_table("loss", given, LEVELS, PRESENT).tolist() == [[0, 1], [5, 0]]
    assert class_table("loss", np.arange(9).reshape(3, 3), LEVELS, PRESENT).tolist() == [
        [0, 2],
        [6, 8],
    ]
    with pytest.raises(ValueError, match="not among"):
        class_table("loss", table.rename(columns=str.upper), LEVELS, PRESENT)
    with pytest.raises(ValueError, match="2 × 2 matrix"):
        class_table("loss", np.ones((2, 3)), LEVELS, PRESENT)
