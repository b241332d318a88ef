import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import (
    NamedMatrix,
    cbind,
    cut,
    drop_rows,
    factor,
    levels,
    naref,
    relevel,
    sample_int,
    scale,
    summary,
    table,
    which_max,
    which_min,
)
from rstyle.base.positions import numbered
from tests.recorded import answers

R = answers("formulas")
DATA = pd.DataFrame(R["data"])


def test_text_sorts_as_in_an_english_locale():
    assert levels(R["sorted"][::-1]) == R["sorted"]


def test_labels_merge_levels():
    merged = factor(["c", "a", None, "b"], labels=["low", "low", "high"])
    assert levels(merged) == ["low", "high"]
    assert list(merged.codes) == [1, 0, -1, 0]


def test_levels_match_by_their_text():
    assert list(factor([1.0, 2.0, 3.0], levels=["2", "1"]).codes) == [1, 0, -1]


def test_levels_that_match_nothing_are_refused():
    with pytest.raises(ValueError, match="labels="):
        factor([0, 1], levels=["No", "Yes"])


def test_relevel_keeps_the_values(credit):
    moved = relevel(credit.purpose, "edu")
    assert levels(moved)[:2] == ["edu", "newcar"]
    assert list(moved) == list(credit.purpose)
    with pytest.raises(ValueError, match="Did you mean 'edu'"):
        relevel(credit.purpose, "Edu")


def test_cut_scale_and_summary_are_rs():
    assert levels(cut(DATA.b * 1000, 4)) == R["cuts"]
    assert_allclose(scale(DATA[["a", "m"]]), np.array(R["scaled"], dtype=float), 1e-11)
    assert_allclose(summary(DATA.m), R["summary"], 1e-11)


def test_scale_carries_over_to_new_data_by_name():
    x = pickle.loads(pickle.dumps(scale(DATA[["a", "b"]])))
    new = scale(DATA[["b", "a"]][:3], center=x.scaled_center, scale=x.scaled_scale)
    assert_allclose(new[["a", "b"]], x[:3])


def test_a_constant_column_scales_to_zero():
    assert not scale(np.full((7, 1), 0.1)).any()


def test_scale_names_a_column_that_is_not_numeric(fgl):
    with pytest.raises(TypeError, match="'type'"):
        scale(fgl)


def test_table_counts_by_position_and_keeps_empty_levels():
    rows = pd.Series(pd.Categorical(["a", "a", None], ["a", "b"]), index=[5, 5, 6])
    assert table(rows, pd.Series([1, 2, 2])).to_numpy().tolist() == [[1, 1], [0, 0]]
    assert table(rows, useNA="ifany").tolist() == [2, 0, 1]


def test_naref_adds_a_reference_level_once():
    frame = pd.DataFrame({"f": ["b", None, "a"], "l": [True, False, True], "x": [1.0, np.nan, 3]})
    coded = naref(naref(frame))
    assert levels(coded.f) == ["missing", "a", "b"]
    assert list(coded.f) == ["b", "missing", "a"]
    assert coded.l.dtype == bool


def test_naref_keeps_a_real_level_called_missing():
    assert levels(naref(pd.Series(["missing", None, "yes"]))) == ["<missing>", "missing", "yes"]


def test_naref_imputes_the_mean_or_zero():
    frame = pd.DataFrame({"a": [1.0, np.nan, 3, 5], "z": [0, 0, np.nan, 9]})
    imputed = naref(frame, impute=True)
    assert list(imputed) == ["a.x", "a.miss", "z.x", "z.miss"]
    assert imputed.to_numpy().T.tolist() == [[1, 3, 3, 5], [0, 1, 0, 0], [0, 0, 0, 9], [0, 0, 1, 0]]


def test_drop_rows_goes_by_position(fgl):
    shuffled, test = fgl.iloc[::-1], sample_int(214, 10)
    kept = drop_rows(shuffled, test)
    assert sorted([*kept.index, *shuffled.iloc[test].index]) == list(range(214))
    assert drop_rows(sparse.eye_array(4).tocoo(), [0]).shape == (3, 4)
    assert len(drop_rows(fgl.type, [])) == 214
    with pytest.raises(IndexError, match="counted from 0"):
        drop_rows(fgl, [214])


def test_cbind_goes_by_position_and_keeps_sparsity():
    joined = cbind(pd.DataFrame({"a": [1, 2]}, index=[7, 3]), pd.Series(["u", "v"], name="b"))
    assert joined.to_dict("list") == {"a": [1, 2], "b": ["u", "v"]}
    wide = cbind(NamedMatrix(sparse.eye_array(2), ["p", "q"]), r=[5, 6])
    assert wide.is_sparse and list(wide.columns) == ["p", "q", "r"]
    with pytest.raises(ValueError, match="same number of rows"):
        cbind([1, 2], [1, 2, 3, 4])


def test_numbered_values_give_labels_and_refuse_positions():
    values = numbered(np.array([3.0, 1, 2]))
    assert (which_min(values), which_max(values), (2 * values).idxmin()) == (2, 1, 2)
    with pytest.raises(ValueError, match="which_min"):
        np.argmin(values * 2)
    with pytest.raises(ValueError, match="which_max"):
        np.argmax(values.to_frame("v")["v"])


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_named_matrix_keeps_names_and_storage(storage):
    values = np.arange(12.0).reshape(4, 3)
    x = NamedMatrix(storage(values), ["a", "b", "c"])
    for part in (x[:, 1:], x[:, ["b", "c"]], x[:, np.array([False, True, True])], 1 * x[:, "b":]):
        assert list(part.columns) == ["b", "c"] and part.is_sparse == x.is_sparse
        assert_array_equal(part.toarray(), values[:, 1:])
    assert list(x[[2, 0]].index) == [2, 0]
    assert (x[1, "c"], x[1]["c"], x[:, "c"][1], x["c"][1]) == (5, 5, 5, 5)
    assert_array_equal(x @ pd.Series({"c": 1, "a": 0, "b": 0}), values[:, 2])
    assert_array_equal(np.ones(4) @ x, values.sum(axis=0))
    assert_array_equal((x.T @ x).toarray(), values.T @ values)
    assert_array_equal((x - 1).toarray(), values - 1)
    assert (x > 5).sum() == 6
    with pytest.raises(KeyError, match="'C'"):
        x[:, "C"]
    with pytest.raises(ValueError, match=r"x\[:, 1:\]"):
        x[:, -1]


def test_the_summary_of_a_frame_prints_every_column(credit):
    assert set(credit.columns) <= set(repr(summary(credit)).split())


def test_text_is_sorted_as_in_an_english_locale():
    in_r = ["_a", "/a", "1a", "a", "A", "á", "a b", "ab", "aB", "Ab", "ss", "ß", "st"]
    assert levels(in_r[::-1]) == in_r


def test_stroked_and_joined_letters_sort_as_in_r():
    # From sort() in R 4.2.2, with icuSetCollate(locale = "en_US").
    in_r = "ad aeb æb af da db đb dc ðd de la lb łb lc oa öa øa Øa ob od œa of p z".split()  # noqa: SIM905
    assert list(factor(in_r[::-1]).categories) == in_r
