"""Columns that are more than float64 or text: dates, narrow and long numbers, R's attributes."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import cut, factor, levels, lm, model_matrix, naref, sparse_model_matrix
from rstyle.base.contrasts import with_contrasts
from rstyle.base.factors import UnseenLevelError
from rstyle.base.frames import mark_matrix_column
from rstyle.base.times import as_dates
from rstyle.design.training import prepare
from tests.recorded import answers

R = answers("inputs")
DATA = pd.DataFrame(R["data"])
DAYS, SECONDS = DATA.day.to_numpy(), DATA.time.to_numpy()
DATA = DATA.assign(day=as_dates(DAYS), time=pd.to_datetime(SECONDS * 1000, unit="ms"))
mark_matrix_column(DATA, "M", {"M.a": "a", "M.b": "b"})


def column(expression, data=DATA, **env):
    return model_matrix(f"~ I({expression})", data, env=env).values[:, 1]


def assert_design(case, data):
    for build in (model_matrix, sparse_model_matrix):
        x = build(case["formula"], data)
        assert list(x.columns) == case["columns"]
        assert_allclose(x.toarray(), case["x"], atol=1e-10)


@pytest.mark.parametrize("case", R["designs"], ids=lambda case: case["formula"])
def test_dates_and_matrix_columns_are_coded_as_in_r(case):
    assert_design(case, DATA)


@pytest.mark.parametrize("case", R["contrasts"], ids=lambda case: str(case["coding"]))
def test_a_factors_own_contrasts_are_used_as_in_r(case):
    rows = DATA.assign(g=with_contrasts(factor(DATA.g), case["coding"], case["names"] or None))
    for design in case["designs"]:
        assert_design(design, rows[::-1].sort_index())
    training = prepare("y ~ g * a", rows)
    assert_allclose(training.blueprint.replay(DATA[2:3]).x, training.x[2:3])
    with pytest.warns(UserWarning, match="contrasts of 'g' are dropped"):
        assert list(prepare("y ~ g", rows[rows.g != "b"]).columns) == ["gc", "gd"]


def test_a_matrix_column_is_found_in_plain_new_data_and_its_parts_can_be_named():
    new = {"M.b": [2.0], "M.a": [1.0]}
    assert_array_equal(prepare("y ~ M", DATA).blueprint.replay(new).x, [[1, 2]])
    assert list(prepare("y ~ . - M.a", DATA[["y", "M.a", "M.b"]]).columns) == ["M.b"]


def test_dates_count_in_days_from_every_source():
    objects = list(DATA.day.dt.date)
    for data in ({"day": DAYS.astype("M8[D]")}, {"day": objects}, pl.DataFrame({"day": objects})):
        assert_array_equal(column("day", data), DAYS)


def test_arrow_dates_and_dictionaries():
    pa = pytest.importorskip("pyarrow")
    dates = DATA.day.dt.date.astype(pd.ArrowDtype(pa.date32()))
    assert_array_equal(column("day", {"day": dates}), DAYS)
    words = pd.arrays.ArrowExtensionArray(pa.array(["b", None, "a"]).dictionary_encode())
    x = model_matrix("~ g", pd.DataFrame({"g": words}))
    assert list(x.columns) == ["(Intercept)", "gb"] and list(x["gb"]) == [1, 0]


def test_an_expression_has_one_unit():
    assert_array_equal(column("time - day"), SECONDS - 86400 * DAYS)
    assert_array_equal(column("time > day + 3"), DATA.time > DATA.day + pd.Timedelta(days=3))
    assert_array_equal(column("pmax(time, day)"), np.maximum(SECONDS, 86400 * DAYS))
    assert_array_equal(
        prepare("y ~ a", DATA, subset="time > day").index, DATA.query("time > day").index
    )
    for start in (
        pd.Timestamp("2020-02-01"),
        datetime.date(2020, 2, 1),
        np.datetime64("2020-02-01"),
        "2020-02-01",
    ):
        assert_array_equal(column("time > start", start=start), DATA.time > "2020-02-01")
        assert_array_equal(column("day - start", start=start), DAYS - 18293)
    local = DATA.assign(time=DATA.time.dt.tz_localize("Asia/Tokyo"))
    moment = f"{DATA.time[0]:%Y-%m-%d %H:%M}"
    assert_array_equal(column(f'time >= "{moment}"', local), local.time >= moment)
    with pytest.raises(ValueError, match="2020-02-01 13:30"):
        column('time > "01/02/2020"')


def test_as_date_and_times_as_levels():
    assert_array_equal(column("as.Date(time)"), SECONDS // 86400)
    assert_array_equal(column('day - as.Date("2020-02-01")'), DAYS - 18293)
    times = pd.to_datetime(["2020-02-01 00:00", "2020-02-01 08:00"])
    fit = lm("y ~ factor(t)", {"y": [1.0, 2], "t": times})
    assert_allclose(fit.predict({"t": times[:1]}), [1])


def test_durations():
    rows = DATA.assign(wait=DATA.time - DATA.day, stay=DATA.day - DATA.day.min())
    assert_array_equal(column("wait", rows), SECONDS - 86400 * DAYS)
    assert_array_equal(column("stay", rows), DAYS - DAYS.min())
    assert_allclose(column("wait / unit", rows, unit=pd.Timedelta(days=1)), SECONDS / 86400 - DAYS)
    assert_array_equal(column('wait > "2 days"', rows), rows.wait > "2 days")
    with pytest.raises(ValueError, match="duration cannot be compared"):
        column("wait > day", rows)


def test_new_dates_and_zones_for_fitted_times():
    blueprint = prepare("y ~ time", DATA).blueprint
    assert_array_equal(blueprint.replay({"time": DATA.day}).x[:, 0], 86400 * DAYS)
    assert_array_equal(blueprint.clocks[0].read(SECONDS), DATA.time)
    with pytest.raises(TypeError, match="tz_localize"):
        blueprint.replay({"time": DATA.time.dt.tz_localize("Asia/Tokyo")})


def test_functions_get_wide_numbers():
    rows, names = {"age": np.array([0, 1, 100], dtype=np.int8)}, np.arange(101.0) / 2
    assert_array_equal(column("np.square(age)", rows), [0, 1, 10_000])
    assert_array_equal(column("f(age)", rows, f=lambda x: x**10), [0, 1, 1e20])
    assert_array_equal(column("f(age)", rows, f=lambda x: names[x]), [0, 0.5, 50])


IDS = [1234567890123456789, 1234567890123456790, None]


@pytest.mark.parametrize(
    "ids", [pd.Series(IDS, dtype="Int64"), pd.Series(IDS, dtype=object), pl.Series(IDS)], ids=type
)
def test_long_integers_stay_distinct(ids):
    assert levels(ids) == IDS[:2]
    x = model_matrix("~ factor(id) - 1", {"id": ids})
    assert list(x.columns) == [f"factor(id){each}" for each in IDS[:2]]
    assert_array_equal(column(f"id == {IDS[1]}", {"id": ids}), [0, 1])


def test_float32_compares_as_in_pandas():
    rows = pd.DataFrame({"y": np.arange(4.0), "dose": np.float32([0.1, 0.2, 0.3, 1 / 3])})
    for condition in ("dose <= 0.2", "dose == 0.1", "dose > 1/3 - 0.1", "dose * 2 <= 0.4"):
        assert_array_equal(
            prepare("y ~ dose", rows, subset=condition).index, rows.query(condition).index
        )
    assert_array_equal(column("dose %in% c(0.1, 0.3)", rows), [1, 0, 1, 0])
    assert_array_equal(column("cut(dose, c(0, 0.2, 1))", rows), [0, 0, 1, 1])
    fit = lm("y ~ factor(dose)", rows)
    assert "factor(dose)0.2" in fit.coef()
    assert_allclose(fit.predict({"dose": [0.2, 0.3]}), [1, 2])
    assert_allclose(fit.predict(rows), rows.y, atol=1e-12)


def test_an_ordered_factor_compares_in_the_fitted_order():
    order = ["lo", "mid", "hi"]
    rows = {"y": [1.0, 2, 3], "g": pd.Categorical(order, order, ordered=True)}
    blueprint = prepare('y ~ I(g > "lo")', rows).blueprint
    for g in (pd.Categorical(order, order[::-1], ordered=True), order):
        assert_array_equal(blueprint.replay({"g": g}).x[:, 0], [0, 1, 1])
    with pytest.raises(UnseenLevelError, match="'top'"):
        blueprint.replay({"g": ["top"]})


def test_an_id_is_allowed_if_it_is_named_or_a_factor():
    rows = pd.DataFrame({"y": np.arange(30.0), "id": [f"n{i}" for i in range(30)]})
    assert prepare("y ~ . + id", rows).x.shape == (30, 29)
    assert prepare("y ~ .", rows.astype({"id": "category"})).x.shape == (30, 29)


def test_naref_like_gives_the_training_columns():
    train = pd.DataFrame({"y": [1.0, 2, 4], "a": [1, np.nan, 5], "f": ["u", "v", None]})
    new = pd.DataFrame({"f": [None, "v"], "a": [np.nan, 9]})
    for like, impute in ((naref(train, impute=True), False), (train, True)):
        x = model_matrix("~ . - 1", naref(new, impute, like=like))
        assert list(x.columns) == ["a.x", "a.miss", "fmissing", "fu", "fv"]
        assert_array_equal(x.values, [[3, 1, 1, 0, 0], [9, 0, 0, 0, 1]])
    with pytest.raises(ValueError, match="level 'w'"):
        naref(new.assign(f="w"), like=train)
    assert_allclose(lm("y ~ f", naref(train)).predict(new), [4, 2])


def test_cut_without_labels_and_factor_with_exclude():
    assert_array_equal(cut([0.2, 0.9, 2], [0, 0.5, 1], labels=False), [1, 2, np.nan])
    assert list(factor(["b", None, "a"], exclude=None).codes) == [1, 2, 0]
    assert levels(factor(["b", None, "a"], exclude="b")) == ["a", "NA"]
    assert list(factor([3, np.nan, 1, 2], exclude=[1, np.nan]).codes) == [1, -1, -1, 0]
