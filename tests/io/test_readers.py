import gzip
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rstyle
from rstyle import read_csv, read_csv2, read_table
from rstyle.base.text import level_text

CASES = json.loads((Path(__file__).parents[1] / "reference/readers.json").read_bytes())["cases"]
CLEAN = 'name,size,rate,rent\nZoë,1200,0.25,TRUE\n"Lee, A",-80,NA,FALSE\nNone,42,1.5,TRUE\n'
EXPECTED = pd.DataFrame(
    {
        "name": ["Zoë", "Lee, A", "None"],
        "size": [1200, -80, 42],
        "rate": [0.25, np.nan, 1.5],
        "rent": [True, False, True],
    }
)
SEMICOLONS = "name;size;rate;rent\nZoë;1200;0,25;TRUE\nLee, A;-80;NA;FALSE\nNone;42;1,5;TRUE\n"


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_matches_r(case):
    arguments = {key.replace(".", "_"): value for key, value in dict(case["arguments"]).items()}
    frame = getattr(rstyle, case["reader"].replace(".", "_"))(text=case["text"], **arguments)
    assert frame.columns.tolist() == case["names"]
    is_automatic = isinstance(frame.index, pd.RangeIndex)
    assert list(map(str, frame.index + 1 if is_automatic else frame.index)) == case["row_names"]
    described = zip(frame.items(), case["classes"], case["columns"], case["levels"], strict=True)
    for (_, column), kind, values, levels in described:
        if kind in ("integer", "numeric"):
            assert column.dtype.kind in "if"
            np.testing.assert_array_equal(column, np.array(values, dtype=float))
            continue
        assert [None if pd.isna(value) else level_text(value) for value in column] == values
        assert not values or (column.dtype.kind == "b") == (kind == "logical")
        assert (column.cat.categories.tolist() if kind == "factor" else []) == levels


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.strip(),
        "\ufeff" + CLEAN,
        "\n,,,\n" + CLEAN.replace("\n", "\n,,,\n") + " \n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("E\n", "E,\n"),
        "," + CLEAN.strip().replace("\n", "\n,"),
        CLEAN.replace("NA", ""),
        CLEAN.replace("NA", " NA "),
        CLEAN + "\x1a",
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
        SEMICOLONS.replace("1200", "1.200"),
        SEMICOLONS.replace("1200", "1\xa0200").replace("-", "−"),
        "sep=;\n" + SEMICOLONS,
        "Loans, 2024\n" + SEMICOLONS,
        "Loans;;;\n;;;\n" + SEMICOLONS,
        "Loans\n" + CLEAN,
        "Loans,,,\nPrinted,2024,,\n,,,\n" + CLEAN,
        "# by name, size, rate, rent and more\n# Ann's; 2024\n" + CLEAN,
        ",Amounts,,Home\n" + CLEAN,
        CLEAN.replace("0.25", '"0,25"').replace("1.5", '"1,5"'),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace(",", ", ").replace("Lee,  A", "Lee, A").replace(", -80", ",-80"),
        CLEAN.replace(",", ", ").replace("Lee,  A", "Lee, A"),
    ],
)
def test_as_spreadsheets_save_it(text, tmp_path):
    (tmp_path / "file.csv").write_bytes(text.encode())
    pd.testing.assert_frame_equal(read_csv(tmp_path / "file.csv"), EXPECTED)


@pytest.mark.parametrize(
    ("content", "advice", "fix"),
    [
        (CLEAN.encode("cp1252"), "cp1252", {"fileEncoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "utf-16", {"fileEncoding": "utf-16"}),
    ],
)
def test_a_message_names_the_argument_that_works(content, advice, fix, tmp_path):
    path = tmp_path / "file.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError, match=re.escape(advice)):
        read_csv(path)
    pd.testing.assert_frame_equal(read_csv(path, **fix), EXPECTED)


@pytest.mark.parametrize(
    ("text", "advice", "fix"),
    [
        (CLEAN.replace("NA", "#N/A"), "na_strings=", {"na_strings": "#N/A"}),
        (CLEAN + "Source: the bank\n", "nrows=3", {"nrows": 3}),
        (CLEAN + ",,,\nTotal,1162,,\n", "nrows=4", {"nrows": 4}),
    ],
)
def test_a_warning_names_the_argument_that_works(text, advice, fix):
    with pytest.warns(UserWarning, match=advice):
        read_csv(text=text)
    pd.testing.assert_frame_equal(read_csv(text=text, **fix), EXPECTED)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("a,b\n$5,1\n$10,2", "plain numbers"),
        ("a,b\nx,1\nx ,2\ny,3", "strip_white=True"),
        ("a,b\n\u00e9,1\ne\u0301,2", "two ways"),
    ],
)
def test_text_that_was_probably_meant_otherwise(text, advice):
    with pytest.warns(UserWarning, match=advice):
        read_csv(text=text)
    assert read_csv(text=text, colClasses={"a": "character"}).shape[1] == 2


@pytest.mark.parametrize(
    ("reader", "text", "options", "message"),
    [
        (read_csv, 'a,b\n"1,200",x\n80,y', {}, 'dec="," or thousands=","'),
        (read_csv, "a;b\n1,200;x\n80;y", {}, 'dec="," or thousands=","'),
        (read_csv, "a;b\n1.200;x\n80;y", {}, 'dec="." or thousands="."'),
        (read_csv, 'a,b\n1.250,"1,2"\n2.500,"1,3"', {}, 'dec="." or thousands="."'),
        (read_csv2, "a;b\n1.200;x\n80;y", {}, 'dec="." or thousands="."'),
        (read_csv, "a;b\n1.5;1.200\n2.25;80", {}, 'dec="." or thousands="."'),
        (read_csv, "rate\n0,25\n1,5", {}, "one number, or two"),
        (read_csv, "Sales,,\nland,2023,2024\nA,1,2\nB,3,4", {}, "skip=1 or skip=0"),
        (read_csv, "Title\na,b,c\n1,2,3", {"skip": 0}, "Line 2.*3 fields, not 1"),
        (read_csv, "a,b\n1,2,3,4\n5,6,7,8", {}, "Line 2.*4 fields, not 2"),
        (read_csv, "a,b\nx,1", {"as_is": "c"}, "no column named 'c'"),
        (read_table, "1 2 3\n4 5", {}, "Line 2.*fill=True"),
        (read_csv, "a,b\n1,2\n3,4,5\n6,7", {}, "Line 3.*3 fields, not 2"),
        (read_csv, "a,b\n" + "1,2\n" * 99 + "3,4,5", {}, "Line 101.*3 fields, not 2"),
        (read_csv, 'a,b\n1,"x\n2,y', {}, 'quote=""'),
        (read_csv, "\n\n", {}, "empty"),
        (read_csv, "a,b\nx,1\nx,2", {"row_names": "a"}, "distinct"),
        (read_csv, "a,b\nx,1\ny,2", {"row_names": 1}, "row_names=0"),
        (read_csv, "a,b\nx,1", {"colClasses": {"c": "factor"}}, "'c'"),
        (read_csv, "a,b\nx,1", {"colClasses": "numeric"}, "'a' is numeric"),
        (read_csv, "a,b\nx,1", {"col_names": ["a"]}, "1 names"),
        (read_csv, "a,b\nx,1", {"sep": ", "}, "one character"),
    ],
)
def test_refusals(reader, text, options, message):
    with pytest.raises(ValueError, match=message):
        reader(text=text, **options)


@pytest.mark.parametrize(
    "text",
    [
        "id,tags\n1,a;b;c;d\n2,e;f;g;h",
        'note\n"a;b"\n"c;d"',
        "full name\nAnn Lee\nBo Chen",
        "review,stars\nit was very good,5\nit was very bad,1",
        ",a,b\nx,u,v\ny,w,z",
        "day,n\n31.01.2024,1\n01.02.2024,2",
        "a,b,\n1,2,note\n3,4,",
        "#,name\n1,x\n2,y",
        "colour,n\n#fff,1\n#000,2",
        "x\n1.5\nNA",
        "#id,a,b\nx,u,NA\ny,v,1",
        pytest.param("a,b\n" + "x" * 200_000 + ",1\ny,2", id="a long document"),
    ],
)
def test_sound_files_pass_without_complaint(text):
    assert len(read_csv(text=text)) == 2


def test_long_columns_of_distinct_values():
    lines = [f"user {row},{row or ''}" for row in range(1500)]
    frame = read_csv(text="\n".join(["id,n", *lines, "NA,1e3"]))
    assert frame.id.isna().tolist() == [False] * 1500 + [True]
    np.testing.assert_array_equal(frame.n, [np.nan, *range(1, 1500), 1000])


@pytest.mark.parametrize(("reader", "sep", "dec"), [(read_csv, ",", "."), (read_csv2, ";", ",")])
def test_blanks_in_a_long_file(reader, sep, dec):
    lines = [
        sep.join([f"{row}", f"{row}{dec}5" * (row % 3 > 0), "7" * (row < 60), "NA" * (row % 2)])
        for row in range(1200)
    ]
    lines[700], lines[1100] = sep * 3, sep.join(["1100", "", "x", "y"])
    with pytest.warns(UserWarning, match="'c' is mostly numbers"):
        frame = reader(text="\n".join([sep.join("abcd"), *lines]))
    rows = np.delete(np.arange(1200), 700)
    assert frame.a.dtype == np.int64 and frame.a.tolist() == rows.tolist()
    is_given = (rows % 3 > 0) & (rows != 1100)
    np.testing.assert_array_equal(frame.b, np.where(is_given, rows + 0.5, np.nan))
    assert frame.c.value_counts().to_dict() == {"": 1138, "7": 60, "x": 1}
    assert frame.d.isna().tolist() == (rows % 2 == 1).tolist()


def test_a_column_that_is_all_f_stays_text():
    assert read_csv(text="sex,n\nF,1\nF,2").sex.tolist() == ["F", "F"]


def test_row_names_by_position_and_dates():
    frame = read_csv(text="k,day\nx,2024-02-29", row_names=0, colClasses={"day": "Date"})
    assert frame.day.to_dict() == {"x": pd.Timestamp("2024-02-29")}


def test_compressed_and_open_files(tmp_path):
    (tmp_path / "file.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for file in (tmp_path / "file.csv.gz", io.StringIO(CLEAN), io.BytesIO(CLEAN.encode())):
        pd.testing.assert_frame_equal(read_csv(file), EXPECTED)


def test_unknown_arguments_get_a_suggestion():
    with pytest.raises(TypeError, match="stringsAsFactors"):
        read_csv(text=CLEAN, strings_as_factors=True)


@pytest.mark.parametrize(
    ("reader", "text", "options", "expected"),
    [
        (read_csv2, "a,b\n1.5,2\n3,4", {}, {"a": [1.5, 3], "b": [2, 4]}),
        (read_table, "a,b\n1,2\n3,4", {"header": True}, {"a": [1, 3], "b": [2, 4]}),
        (read_table, "Title\na b\n1 2\n3 4", {"header": True}, {"a": [1, 3], "b": [2, 4]}),
        (read_table, "1,5 2\n3,5 4", {}, {"V1": [1.5, 3.5], "V2": [2, 4]}),
        (read_csv, "a;b, kg\nx;1,5\ny;2,5", {}, {"a": ["x", "y"], "b..kg": [1.5, 2.5]}),
        (read_csv, "a;b;c\nx;1,5;1\ny;2,5", {"nrows": 1}, {"a": ["x"], "b": [1.5], "c": [1]}),
        (read_csv, "Sales\nland,2024,2025\nA,1,2", {}, {"land": ["A"], "X2024": [1], "X2025": [2]}),
        (read_csv, "People\n\na;b\nx;y", {}, {"a": ["x"], "b": ["y"]}),
        (read_csv, 'a\n"1,200,000"\n"1,200"', {}, {"a": [1_200_000, 1200]}),
        (read_csv, "a;b\n1.5;1.200\n2;80.000", {}, {"a": [1.5, 2], "b": [1.2, 80]}),
        (read_csv, "# of cases,n\n1,2\n3,4", {}, {"X..of.cases": [1, 3], "n": [2, 4]}),
        (read_csv, "#by Ann\n#2024\na;b\nx;y", {}, {"a": ["x"], "b": ["y"]}),
        (read_csv, "a\n1\n" + "9" * 22, {}, {"a": [1, 1e22]}),
        (read_csv, "a\n1.200\n80", {}, {"a": [1.2, 80]}),
        (read_csv2, "a\n1,200\n80", {}, {"a": [1.2, 80]}),
        (read_csv, "ip\n192.168.100.200\n10.0.0.1", {}, {"ip": ["192.168.100.200", "10.0.0.1"]}),
        # An argument that is passed is obeyed.
        (read_csv, "a;b\nx;y", {"sep": ","}, {"a.b": ["x;y"]}),
        (read_csv, "sep=;\na,b\nx;y,1", {"sep": ","}, {"a": ["x;y"], "b": [1]}),
        (read_csv, "a;b\n1.200;1", {"sep": ";"}, {"a": [1.2], "b": [1]}),
        (read_csv, 'a\n"1,200"', {"dec": ","}, {"a": [1.2]}),
        (read_csv, 'a\n"1,200"', {"thousands": ","}, {"a": [1200]}),
        (read_csv, "a;b\n1.200;1", {"thousands": "."}, {"a": [1200], "b": [1]}),
        (read_csv, "rate\n0,25\n1,5", {"sep": ";"}, {"rate": [0.25, 1.5]}),
        (read_csv, "a, b\n1, x", {"strip_white": False}, {"a": [1], "b": [" x"]}),
        (read_csv, "t,\na,b", {"header": False}, {"V1": ["t", "a"], "V2": ["", "b"]}),
    ],
)
def test_what_the_file_shows_and_what_is_passed(reader, text, options, expected):
    assert reader(text=text, **options).to_dict("list") == expected


@pytest.mark.parametrize("name", ["address", "street address"])
@pytest.mark.parametrize("values", [["12 Main", "14 Oak", "9 Elm"], ["a|b", "c|d", "e|f"]])
def test_one_column_is_read_as_it_is(name, values):
    assert read_csv(text="\n".join([name, *values])).iloc[:, 0].tolist() == values


@pytest.mark.parametrize("text", ["name age\nAl 3\nBo 4", "People\nname;city\nAl;Paris"])
def test_one_column_that_may_be_several_gets_a_warning(text):
    with pytest.warns(UserWarning, match="read as one column"):
        read_csv(text=text)


def test_a_header_may_start_with_a_hash():
    with pytest.warns(UserWarning, match="'a' is mostly numbers"):
        assert list(read_csv(text="#id,a\nx,n/a\ny,1")) == ["X.id", "a"]


def test_a_last_row_named_sum_that_is_no_total():
    assert read_csv(text="f,calls,ms\nmin,3,1\nmax,4,2\nsum,2,9").calls.tolist() == [3, 4, 2]


def test_the_decimal_mark_may_first_show_after_many_lines():
    frame = read_csv(text="a;b\n" + "1;1,250\n" * 300 + "0,5;2,125\n")
    assert frame.a.iloc[-1] == 0.5 and frame.b.iloc[0] == 1.25


@pytest.mark.parametrize("options", [{}, {"colClasses": "numeric"}, {"sep": ";", "dec": ","}])
def test_every_digit_is_read(options):
    texts = ["0.000000000000000000123456789", "0.1234567890123456789", "123456789012345678.5e-30"]
    texts += map(repr, np.random.default_rng(1).lognormal(0, 9, 500).tolist())
    text = "\n".join(["x", *texts]).replace(".", options.get("dec", "."))
    assert read_csv(text=text, **options).x.tolist() == list(map(float, texts))


@pytest.mark.parametrize("as_is", ["b", ["b"], 1, [False, True, False]])
def test_as_is_names_the_columns_that_stay_text(as_is):
    frame = read_csv(text="a,b,c\nx,y,1", as_is=as_is)
    assert [dtype == "category" for dtype in frame.dtypes] == [True, False, False]


@pytest.mark.parametrize("upper", ["Place,Sales,", ",Sales,Sales"])
def test_years_in_a_second_header_row_are_not_taken_for_data_in_silence(upper):
    text = upper + "\ncity,2022,2023\nOslo,1,2\nAlta,3,4"
    with pytest.warns(UserWarning, match="part of the header. skip=1"):
        read_csv(text=text)
    assert read_csv(text=text, skip=1).X2023.tolist() == [2, 4]


def test_read_table_takes_no_header_unasked():
    with pytest.warns(UserWarning, match="header="):
        assert read_table(text="a b\n1 2\n3 4").V1.tolist() == ["a", "1", "3"]


def test_a_wide_file_is_typed_as_a_narrow_one():
    rows = [["1", "0.5", "x", "TRUE", "01"], ["2", "", "", "NA", "02"], ["3", "NA", "NA", "F", "3"]]
    narrow, wide = (
        read_csv(
            text="\n".join(",".join(row * times) for row in rows),
            header=False,
            colClasses={"V5": "character"},
        )
        for times in (1, 120)
    )
    pd.testing.assert_frame_equal(wide.iloc[:, :5], narrow)
