import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rstyle import NamedMatrix, load, readRDS

REFERENCE = Path(__file__).parents[1] / "reference"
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
