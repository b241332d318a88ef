"""Printouts and counts as R 4.2 gives them."""

import numpy as np
import pandas as pd
import pytest

from rstyle import summary, table

PREDICTED, TRUTH = ["no", "yes", "no", None], pd.Series(["a", "bb", "bb", "a"], name="truth")


@pytest.mark.parametrize(
    ("counts", "lines"),
    [
        (table(PREDICTED, TRUTH), ["     truth", "      a bb", "  no  1  1", "  yes 0  1"]),
        (table(PREDICTED, list(TRUTH)), ["      a bb", "  no  1  1", "  yes 0  1"]),
        (
            table(Default=[0, 1, 1, 0], truth=TRUTH),
            ["       truth", "Default a bb", "      0 2  0", "      1 0  2"],
        ),
    ],
)
def test_a_two_way_table_prints_in_rs_layout(counts, lines):
    assert repr(counts).splitlines() == lines


def test_the_columns_name_is_above_them_in_a_notebook():
    assert 'colspan="2" halign="left">truth<' in table(PREDICTED, TRUTH)._repr_html_()


@pytest.mark.parametrize(
    ("exclude", "counts"),
    [
        ("no", {"yes": 1, "<NA>": 1}),
        (None, {"no": 2, "yes": 1, "<NA>": 1}),
        (["no", np.nan], {"yes": 1}),
    ],
)
def test_exclude(exclude, counts):
    assert table(PREDICTED, exclude=exclude).to_dict() == counts


def test_the_summary_of_a_frame_lines_up(fgl):
    assert repr(summary(fgl[["RI", "Na", "Fe", "type"]])).splitlines()[1:] == [
        " Min.   :-6.8500   Min.   :10.73   Min.   :0.00000   WinF :70",
        " 1st Qu.:-1.4775   1st Qu.:12.91   1st Qu.:0.00000   WinNF:76",
        " Median :-0.3200   Median :13.30   Median :0.00000   Veh  :17",
        " Mean   : 0.3654   Mean   :13.41   Mean   :0.05701   Con  :13",
        " 3rd Qu.: 1.1575   3rd Qu.:13.82   3rd Qu.:0.10000   Tabl : 9",
        " Max.   :15.9300   Max.   :17.38   Max.   :0.51000   Head :29",
    ]


def test_rare_levels_are_pooled_and_missing_ones_counted():
    letters = [*np.repeat(list("abcdefghi"), range(1, 10)), None]
    cells = summary(pd.DataFrame({"f": letters})).f.str.replace(" ", "").tolist()
    assert cells == ["i:9", "h:8", "g:7", "f:6", "e:5", "(Other):10", "NA's:1"]


def test_dates_and_times_are_summarised_as_such():
    days = np.array(["2020-01-01", "2020-01-06", "NaT"], "M8[D]")
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 5000, 100_000], "s")
    cells = summary(pd.DataFrame({"d": days, "t": times}))
    assert cells.d.tolist()[:3] == [
        "Min.   :2020-01-01",
        "1st Qu.:2020-01-02",
        "Median :2020-01-03",
    ]
    assert cells.t.iloc[3] == "Mean   :2020-01-01 09:43:20"
    assert summary(days)["NA's"] == 1
