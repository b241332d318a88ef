import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import NamedMatrix, coef, factor, levels, lm, load, predict, readRDS
from tests.recorded import FOLDER as REFERENCE
from tests.recorded import answers

R = answers("rfiles")
DENSE = np.array([[1, 2, 0], [0, 0, 3]])


@pytest.fixture(scope="module")
def saved():
    return load(REFERENCE / "rfiles.rda")


def test_a_frame_keeps_its_factors_and_missing_values(saved):
    expected = pd.DataFrame(
        {
            "grade": pd.Categorical(["large", None, "small"], ["small", "large", "unused"]),
            "rank": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
            "count": [1, 2, 3],
            "gaps": [1, np.nan, 3],
            "real": [0.5, np.nan, np.inf],
            "flag": [True, False, True],
            "maybe": pd.array([True, None, False]),
            "text": ["Zoë", None, "NA"],
        }
    )
    pd.testing.assert_frame_equal(saved["frame"].iloc[:, :8], expected)
    assert (saved["frame"].real.to_numpy() * 2)[0] == 1  # R's NA must not set off numpy's warning.


def test_dates_and_times(saved):
    first, missing, last = saved["frame"][["day", "time", "wait"]].to_numpy(dtype=object)
    assert list(first) == [
        pd.Timestamp("2024-02-29"),
        pd.Timestamp("2024-07-01 12:30", tz="Europe/Paris"),
        pd.Timedelta(minutes=90),
    ]
    assert pd.isna(missing).all()
    assert last[0] == pd.Timestamp("1969-12-31")


def test_row_names_and_odd_frames(saved):
    assert saved["named_rows"].equals(pd.DataFrame([[1, 3], [2, 4]], ["x", "y"], ["a", "a"]))
    assert saved["some_rows"].index.tolist() == [3, 1]
    assert saved["no_rows"].shape == (0, 2)
    assert saved["nested"].columns.tolist() == ["id", "m.u", "m.v", "z"]
    assert saved["nested"]["m.v"].tolist() == [3, 4]


def test_vectors_arrays_and_lists(saved):
    assert saved["dense"]["r2", "c"] == 3
    assert saved["crossed"]["b", "y"] == 1
    assert saved["words"].iloc[0].tolist() == ["a", "c"]
    assert saved["tally"].to_dict() == {"a": 2, "b": 1}
    assert saved["named"].to_dict() == {"one": 1, "two": 2}
    assert_array_equal(saved["cube"], np.arange(1, 25).reshape((2, 3, 4), order="F"))
    assert saved["with_na_level"].tolist() == ["a", "missing"]
    assert saved["things"]["numbers"].tolist() == [1, 2, 3]
    assert saved["things"]["inner"][1] is None
    assert [item[0] for item in saved["repeats"]] == [1, 2]
    assert saved["latin"][0] == "café"


def test_code_in_a_workspace_does_not_stop_the_data(saved):
    assert "function" in repr(saved["helper"])
    assert "formula" in repr(saved["model"])


def test_a_dgcmatrix_is_a_sparse_named_matrix():
    matrix = readRDS(REFERENCE / "rfiles.rds")
    assert isinstance(matrix, NamedMatrix)
    assert matrix.is_sparse
    assert (list(matrix.index), list(matrix.columns)) == (["r1", "r2"], ["a", "b", "c"])
    assert_array_equal(matrix.toarray(), DENSE)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, DENSE) for name in ("triplet", "by_row", "general", "slam")),
        *((name, DENSE > 0) for name in ("logical", "pattern")),
        ("symmetric", [[2, 0, 1], [0, 3, 0], [1, 0, 0]]),
        ("identity", np.eye(3)),
        ("diagonal", np.diag([0.5, 1, 1.5])),
        ("unit", [[1, 5], [0, 1]]),
    ],
)
def test_other_kinds_of_matrix(saved, name, expected):
    assert_array_equal(saved["matrices"][name].toarray(), expected)


def test_an_open_file():
    assert readRDS(io.BytesIO((REFERENCE / "rfiles.rds").read_bytes())).shape == (2, 3)


def test_unmarked_text_asks_for_its_encoding():
    with pytest.raises(ValueError, match='encoding="latin1"'):
        readRDS(REFERENCE / "rfiles_old.rds")
    assert readRDS(REFERENCE / "rfiles_old.rds", encoding="latin1")[0] == "café"


def test_the_wrong_reader_names_the_right_one(tmp_path):
    with pytest.raises(ValueError, match=r"with readRDS\(\)"):
        load(REFERENCE / "rfiles.rds")
    with pytest.raises(ValueError, match=r"with load\(\)"):
        readRDS(REFERENCE / "rfiles.rda")
    cut_short = [(REFERENCE / name).read_bytes()[:100] for name in ("rfiles.rda", "rfiles.rds")]
    for content in (b"a,b\n1,2\n", b"", *cut_short):
        (tmp_path / "file.rda").write_bytes(content)
        with pytest.raises(ValueError, match="read_csv"):
            load(tmp_path / "file.rda")


@pytest.fixture(scope="module", params=["awkward", "version2", "ascii"])
def awkward(request):
    """The same objects, in three formats."""
    return load(REFERENCE / f"rfiles_{request.param}.rda")


def test_sequences_are_whole(awkward):
    found = awkward["sequences"]
    assert found["down"].tolist() == [5, 4, 3, 2, 1]
    assert found["one"].tolist() == [3]
    assert found["negative"].tolist() == [-1, -2, -3]
    assert (found["real"].dtype, found["real"].tolist()) == (float, [4, 3, 2])
    assert found["big"].tolist() == [3e9, 3e9 - 1, 3e9 - 2]
    assert list(found["sorted"].items()) == [("a", 1), ("b", 3)]
    assert found["years"].year.tolist() == list(range(2020, 2000, -1))


def test_numbers_as_text_are_written_as_r_writes_them(awkward):
    assert {name: texts.tolist() for name, texts in awkward["deferred"].items()} == {
        "doubles": ["1", None, "0.3", "NaN", "-Inf", "1e+05", "1234567890123456", "0." + "3" * 15],
        "integers": ["100000", None],
        "sequence": ["3", "2", "1"],
        "fixed": ["100000"],
        "comma": ["1,5"],
    }
    assert levels(factor(awkward["deferred"]["integers"])) == ["100000"]


def test_broken_down_times(awkward):
    found = awkward["times"]
    assert found["nine"].when.tolist() == [
        pd.Timestamp(f"2024-{month}-15 12:30:01.5", tz="America/New_York") for month in range(1, 10)
    ]
    assert found["overflowing"].tolist() == [pd.Timestamp("2024-03-01", tz="UTC"), pd.NaT]
    # 01:30 came twice that night.
    assert [time.timestamp() for time in found["twice"]] == [1730611800, 1730615400]


def test_far_times_and_odd_zones(awkward):
    assert {name: str(awkward["times"][name][0]) for name in list(awkward["times"])[3:]} == {
        "last": "9999-12-31 23:59:59.500000+00:00",
        "first_day": "0001-01-01 00:00:00",
        "west": "1969-12-31 22:00:00-02:00",
        "east": "1970-01-01 05:30:00+05:30",
        "integer_day": "2024-02-29 00:00:00",
    }


def test_what_is_lost_is_named_by_its_column():
    with pytest.warns(UserWarning) as caught:
        frame = readRDS(REFERENCE / "rfiles_lossy.rds")
    assert [str(warning.message).split("'")[1] for warning in caught] == list(frame)
    assert {warning.filename for warning in caught} == {__file__}
    assert frame.isna().to_numpy().tolist() == [[False] * 7, [True] * 4 + [False] * 3]
    assert frame.nowhere[1] == pd.Timestamp(1, unit="s", tz="UTC")


@pytest.mark.parametrize("formula", R["coefficients"])
def test_contrasts_matrix_columns_and_dates_give_rs_coefficients(awkward, formula):
    study = awkward["study"]
    fit = lm(formula, study)
    assert list(coef(fit).index) == list(R["coefficients"][formula])
    assert coef(fit).to_dict() == pytest.approx(R["coefficients"][formula], rel=1e-8, abs=1e-14)
    assert_allclose(predict(fit, study.iloc[3:]), predict(fit, study)[3:])


def test_a_duration_keeps_its_unit_outside_its_frame(awkward):
    study = awkward["study"]
    slope = pytest.approx(R["coefficients"]["y ~ hours"]["hours"])
    y, hours = study.y, study.hours
    assert coef(lm("y ~ hours")).iloc[1] == slope
    assert coef(lm("y ~ wait", {"y": y, "wait": hours})).iloc[1] == slope
    assert coef(lm(study[["hours"]], y)).iloc[1] == slope
    assert coef(lm(hours, y)).iloc[1] == slope
    assert coef(lm("y ~ .", study[["y", "hours"]].dropna())).iloc[1] == slope
    fit = lm("y ~ hours", study)
    assert_allclose(predict(fit, {"hours": pd.to_timedelta(["120min"])}), coef(fit) @ [1, 2])


def test_unnamed_parts_of_a_matrix_column_stay_distinct(awkward):
    assert list(awkward["half_named"]) == ["id", "M.a", "M.V2", "M.V3"]


def test_sparse_contrasts(awkward):
    found = coef(lm("y ~ sparse", awkward["study"]))
    assert_allclose(found, list(R["coefficients"]["y ~ summed"].values()))


def test_declared_missing_values_of_spss(awkward):
    assert_array_equal(awkward["spss"]["codes"], [1, np.nan, 2])
    assert_array_equal(awkward["spss"]["range"], [1, np.nan, np.nan, np.nan])
    assert awkward["spss"]["text"].tolist() == ["a", None]
    assert awkward["spss"]["plain"].tolist() == [1, 99]


def test_repeated_entries_of_a_sparse_matrix(awkward):
    assert_array_equal(awkward["repeated"]["pattern"].toarray(), [[1, 0]])
    assert_array_equal(awkward["repeated"]["logical"].toarray(), [[1, np.nan]])
    assert_array_equal(awkward["repeated"]["double"].toarray(), [[3, 0]])


def test_the_level_na_stays_apart_from_the_level_missing(awkward):
    assert levels(awkward["two_missings"]) == ["<missing>", "missing", "a"]
    assert awkward["two_missings"].tolist() == ["missing", "<missing>", "a"]


def test_long_text_vectors(awkward):
    texts = ["", None, "\t", "123456789", "\ta\t", "Zoë 😀", 'a b\n"\\?']
    assert awkward["texts"]["awkward"].tolist() == texts * 30
    assert awkward["texts"]["mixed"].tolist() == ["Zoë", "café €", "\\xff"] * 30


def test_64_bit_integers_keep_every_digit():
    assert load(REFERENCE / "rfiles_awkward.rda")["big"].tolist() == [2**53 + 1, pd.NA]


def test_code_of_every_kind_is_stepped_over(awkward):
    assert [item.kind for item in awkward["code"]] == [
        *["function", "function", "environment", "expression"],
        *["external pointer", "name", "environment"],
    ]
    assert awkward["last"].tolist() == ["read"]


def test_a_workspace_with_a_glm_fit_and_a_raw_vector():
    saved = load(REFERENCE / "rfiles_fit.rda")
    assert saved["fit"]["coefficients"].to_dict() == pytest.approx(R["glm"])
    assert saved["fit"]["data"].shape == (32, 11)
    assert "function" in repr(saved["fit"]["family"]["linkinv"])
    assert "formula" in repr(saved["long_formula"])
    assert bytes(saved["bytes"]) == b"\x00\xff"
    assert saved["last"].tolist() == ["read"]


def test_the_native_binary_format():
    assert [item.tolist() for item in readRDS(REFERENCE / "rfiles_native.rds")] == [
        [1, 2],
        [0.5],
        ["a"],
    ]
