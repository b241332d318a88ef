"""What every model does with awkward input when predicting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import levels, naref
from rstyle.base.factors import UnseenLevelError

where = pytest.mark.where
both_forms = pytest.mark.parametrize("form", ["formula", "matrix"])


@both_forms
def test_columns_are_matched_by_name(model, rows, new, form):
    fit = getattr(model, form)(rows)
    assert_array_equal(model.predict(fit, new[["f", "b", "a"]]), model.predict(fit, new))


@both_forms
def test_an_absent_column_is_named(model, rows, new, form):
    b = new.b  # noqa: F841 - a variable of the same name must not stand in for the column
    with pytest.raises(ValueError, match="no column 'b'"):
        model.predict(getattr(model, form)(rows), new.drop(columns="b"))


def test_unnamed_columns_must_be_as_many(model, rows):
    with pytest.raises(ValueError, match="3 columns"):
        model.predict(model.matrix(rows), np.zeros((4, 3)))


def test_an_unseen_level_is_named(model, rows, new):
    for fit in (model.formula(rows), model.matrix(rows, "abf")):
        with pytest.raises(ValueError, match="'f' has the level 'durian'"):
            model.predict(fit, new.assign(f="durian"))


def test_levels_are_matched_by_name(model, rows, new):
    fit = model.formula(rows)
    reordered = new.assign(f=pd.Categorical(new.f, ["cherry", "extra", "apple", "Banana"]))
    assert_array_equal(model.predict(fit, reordered), model.predict(fit, new))


@both_forms
def test_text_where_there_were_numbers_is_refused(model, rows, new, form):
    with pytest.raises(TypeError, match="'a' must be numbers"):
        model.predict(getattr(model, form)(rows), new.assign(a=new.a.astype(str)))


@both_forms
def test_infinite_values_are_refused(model, rows, new, form):
    with pytest.raises(ValueError, match="infinite values, in 'a'"):
        model.predict(getattr(model, form)(rows), new.assign(a=np.inf))


@both_forms
def test_a_row_with_a_missing_number_stays(model, rows, new, form):
    fit = getattr(model, form)(rows)
    holed = new.assign(a=new.a.mask(new.index == 2)).set_axis([0] * 12)
    found = model.predict(fit, holed)
    assert_allclose(np.delete(found, 2, 0), np.delete(model.predict(fit, new), 2, 0))
    assert (np.isfinite if model.predicts_missing else np.isnan)(found[2]).all()
    if model.is_classifier:
        assert model.predict_classes(fit, holed).isna().sum() == (not model.predicts_missing)


def test_a_row_with_a_missing_level_stays(model, rows, new):
    found = model.predict(model.formula(rows), new[:1].assign(f=None))
    is_predicted = model.predicts_missing or model.codes_missing_levels
    assert (np.isfinite if is_predicted else np.isnan)(found).all()


def test_one_row_predicts_as_in_a_batch(model, rows, new):
    fit = model.formula(rows, "scale(a) + poly(b, 2) + f + I(abs(a - mean(a)))")
    batch = model.predict(fit, new)
    for one in (new[5:6], new.iloc[5], new.iloc[5].to_dict()):
        assert_allclose(model.predict(fit, one), batch[5:6], atol=1e-12)


@both_forms
def test_no_new_rows_give_no_predictions(model, rows, new, form):
    assert len(model.predict(getattr(model, form)(rows), new[:0])) == 0


def test_return_types(model, rows, new):
    fit, labelled = model.formula(rows), new.set_axis(list("abcdefghijkl"))
    table = model.table(fit, labelled)
    if model.is_classifier:
        assert list(table.columns) == levels(rows[model.response])
        assert table.index.equals(labelled.index)
        assert_allclose(table.sum(axis=1), 1)
    else:
        assert type(table) is np.ndarray and table.shape == (12,)
    if model.is_classifier:
        classes = model.predict_classes(fit, rows)
        assert isinstance(classes, pd.Categorical)
        assert (classes == rows[model.response]).mean() > 0.55


@where(holds=lambda model: model.is_classifier)
def test_probabilities_stay_finite_far_away(model, rows, new):
    shares = model.predict(model.formula(rows), new.assign(a=[2000, -2000] * 6))
    assert np.all((shares >= 0) & (shares <= 1))


def test_a_misspelt_argument_is_refused(model, rows, new):
    with pytest.raises(TypeError, match="no argument 'tpye'"):
        model.predict(model.formula(rows), new, tpye="response")


def test_a_level_that_was_declared_but_never_seen(model, rows, new):
    fit = model.formula(rows.assign(f=pd.Categorical(rows.f, [*rows.f.unique(), "durian"])))
    rare = new.assign(f=new.f.mask(new.index == 4, "durian"))
    if not (
        model.predicts_missing
        or model.codes_missing_levels
        or model.function in ("randomForest", "ranger")
    ):
        with pytest.raises(UnseenLevelError, match="durian") as caught:
            model.predict(fit, rare)
        assert_array_equal(caught.value.rows, new.index == 4)
        return
    found = model.predict(fit, rare)
    assert np.isfinite(found).all()
    assert_allclose(np.delete(found, 4, 0), np.delete(model.predict(fit, new), 4, 0))
    if model.codes_missing_levels:
        assert_allclose(found[4], model.predict(fit, new.assign(f=None))[4])


@both_forms
def test_dates_are_converted_or_refused(model, rows, new, form):
    def dated(frame):
        return frame.assign(a=(frame.a * 300).to_numpy().astype("M8[D]"))

    fit, dates = getattr(model, form)(dated(rows)), dated(new)
    expected = model.predict(fit, dates)
    for same in (dates.a.dt.date, dates.a.dt.as_unit("ns"), dates.a.dt.tz_localize("Asia/Tokyo")):
        assert_array_equal(model.predict(fit, dates.assign(a=same)), expected)
    for other in (new.a, dates.a + pd.Timedelta(hours=5)):
        with pytest.raises(TypeError, match="'a' held dates in the fit"):
            model.predict(fit, dates.assign(a=other))
    with pytest.raises(TypeError, match=r"'a' held no dates .* now holds dates"):
        model.predict(getattr(model, form)(rows), dates)


def test_numbered_columns_are_matched_by_label(model, rows, new):
    x, fresh = (frame[["a", "b"]].set_axis([0, 1], axis=1) for frame in (rows, new))
    for order in ([0, 1], [1, 0]):
        fit = model.fit(x[order], rows[model.response])
        expected = model.predict(fit, fresh[order].to_numpy())
        assert_array_equal(model.predict(fit, fresh[order[::-1]]), expected)
        dok = sparse.dok_array(fresh[order].to_numpy())
        assert_allclose(model.predict(fit, dok), expected, atol=1e-12)


@where(holds=lambda model: model.response in ("y", "three"))
def test_raw_rows_get_the_training_fills(model, rows, new):
    raw, holed = (each.assign(a=each.a.mask(each.index % 4 == 1)) for each in (rows, new))
    filled = holed.assign(**{"a.x": holed.a.fillna(raw.a.mean()), "a.miss": 1.0 * holed.a.isna()})
    train = naref(raw, impute=True)
    for fit in (model.formula(train, "a.x + a.miss + b"), model.matrix(train, ["a.x", "a.miss"])):
        expected = model.predict(fit, filled.drop(columns="a"))
        for given in (holed, naref(holed, impute=True)):
            assert_allclose(model.predict(fit, given), expected, atol=1e-9)
        assert_allclose(model.predict(fit, naref(holed[:1], impute=True)), expected[:1], atol=1e-9)
