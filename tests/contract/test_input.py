"""What every model does with awkward input when fitting."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import rstyle
from rstyle import NamedMatrix

where = pytest.mark.where
classifiers = where(holds=lambda model: model.is_classifier)
two_class = where(holds=lambda model: model.response == "two")


def same(model, one, other, new, other_new=None):
    expected = model.predict(one, new)
    found = model.predict(other, new if other_new is None else other_new)
    assert np.isfinite(expected).all()
    assert_allclose(found, expected, atol=1e-6)


def test_formula_and_matrix_agree(model, rows, new):
    same(model, model.formula(rows), model.matrix(rows, "abf"), new)


@pytest.mark.parametrize(
    "convert",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda x: x.to_numpy().tolist(),
        lambda x: sparse.coo_matrix(x.to_numpy()),
        lambda x: NamedMatrix(sparse.csr_array(x.to_numpy()), x.columns),
        lambda x: pl.DataFrame(x.to_dict("list")),
        lambda x: x.astype("Float64"),
        lambda x: x.astype(object),
    ],
    ids=["C", "F", "list", "coo", "named", "polars", "nullable", "object"],
)
def test_every_kind_of_x_gives_the_same_fit(model, rows, new, convert):
    fit = model.fit(convert(rows[["a", "b"]]), rows[model.response])
    same(model, model.matrix(rows), fit, new, convert(new[["a", "b"]]))


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: rows.convert_dtypes(),
        lambda rows: rows.astype({"f": object}),
        lambda rows: rows.set_axis([7] * len(rows)),
        lambda rows: {name: column.array for name, column in rows.items()},
        lambda rows: pl.DataFrame(rows.to_dict("list")).cast(
            {"three": pl.Enum(["low", "mid", "high"])}
        ),
    ],
    ids=["nullable", "object", "repeated index", "dict", "polars"],
)
def test_every_kind_of_data_gives_the_same_fit(model, rows, new, convert):
    same(model, model.formula(rows), model.formula(convert(rows)), new, convert(new))


def test_awkward_names_work_and_are_never_evaluated(model, rows, new):
    names = {"a": "lambda", "b": "1/0; `x` <b>", "f": "S.L"}
    renamed = rows[[*names, model.response]].rename(columns=names)
    same(model, model.formula(rows), model.formula(renamed, "."), new, new.rename(columns=names))


def test_the_response_is_never_a_predictor(model, rows, new):
    same(model, model.formula(rows), model.formula(rows, f"{model.response} + a + b + f"), new)


def test_rows_are_matched_by_position(model, rows, new):
    y = rows[model.response].set_axis(rows.index + 50)
    same(model, model.matrix(rows), model.fit(rows[["a", "b"]], y), new)


def test_the_same_labels_in_another_order_are_refused(model, rows):
    ordered = rows.sort_values("a")
    slips = [
        lambda: model.fit(ordered[["a", "b"]], rows[model.response]),
        lambda: model.formula(ordered, subset=rows.b > -1),
        lambda: model.matrix(ordered, subset=rows.b > -1),
        lambda: model.formula(ordered, "a + z", env={"z": rows.b}),
        lambda: model.formula({**rows, "a": ordered.a}),
    ]
    if model.weights:
        slips.append(lambda: model.formula(ordered, **{model.weights: rows.b**2}))
    if model.folds:
        slips.append(lambda: model.formula(ordered, foldid=rows["count"] % 2))
    for slip in slips:
        with pytest.raises(ValueError, match=r"different orders.*\.loc\[.*\.to_numpy\(\)"):
            slip()


def test_a_dot_refuses_text_that_differs_in_every_row(model, rows):
    named = rows[["a", "b", model.response]].assign(id=[f"case {i}" for i in range(100)])
    with pytest.raises(ValueError, match=r"'id' differs in every row.*~ \. - id"):
        model.formula(named, ".")
    with pytest.raises(ValueError, match=r"'id' differs in every row.*drop\(columns='id'\)"):
        model.matrix(named, ["a", "id"])
    same(model, model.formula(named, "a + b"), model.formula(named, ". - id"), named)


@where(holds=lambda model: model.function != "knn")  # Its stand-in predicts the fitted rows.
def test_an_infinite_value_in_a_dropped_row_does_not_count(model, rows, new):
    last = rows.index == 99
    holed = rows.assign(
        **{"a": rows.a.mask(last, np.inf), model.response: rows[model.response].mask(last)}
    )
    same(model, model.formula(rows[:99]), model.formula(holed), new)


@where(holds=lambda model: model.function != "knn")
@pytest.mark.parametrize("form", ["formula", "matrix"])
def test_na_action(model, rows, new, form):
    def fit(data, **arguments):
        right = "a + b + f" if form == "formula" else "abf"
        weights = {model.weights: data.w} if model.weights else {}
        one_model = {"lambda_": 0.03} if model.function == "glmnet" else {}
        return getattr(model, form)(data, right, **weights, **one_model, **arguments)

    holed = rows.assign(w=1 + rows.b**2)
    holed.loc[3, "a"], holed.loc[5, "f"], holed.loc[8, model.response] = np.nan, None, None
    holed.loc[13, "w" if model.weights else "b"] = np.nan
    omitted = fit(holed, na_action="omit")
    same(model, fit(holed.dropna()), omitted, new)
    assert (omitted.nobs, omitted.dropped, len(omitted.expected())) == (96, 4, 96)
    padded = pd.DataFrame(fit(holed, na_action="exclude").expected())
    assert np.flatnonzero(padded.isna().any(axis=1)).tolist() == [3, 5, 8, 13]
    assert_allclose(padded.dropna(), pd.DataFrame(omitted.expected()))
    with pytest.raises(ValueError, match=r"missing values in .*'a'.*'f'.*4 of 100 rows"):
        fit(holed, na_action="fail")


def test_a_bare_vector_is_one_predictor(model, rows, new):
    fit = model.fit(rows.a.to_numpy(), rows[model.response].array)
    same(model, model.formula(rows, "a"), fit, new, new.a.to_numpy())


@pytest.mark.parametrize("subset", [np.arange(80), np.arange(100) < 80, "i < 80"], ids=type)
def test_subset_is_the_same_as_fewer_rows(model, rows, new, subset):
    fit = model.formula(rows.assign(i=np.arange(100)), subset=subset)
    same(model, model.formula(rows[:80]), fit, new)


def test_subset_in_the_matrix_form(model, rows, new):
    same(model, model.matrix(rows[:80]), model.matrix(rows, subset=range(80)), new)


@pytest.mark.parametrize(
    ("subset", "message"), [([0, 100], "from 0"), ([-1, -2], "negative"), ([True], "length 1")]
)
def test_a_bad_subset_is_refused(model, rows, subset, message):
    with pytest.raises(ValueError, match=message):
        model.formula(rows, subset=subset)


@where(holds=lambda model: not model.fits_missing)
def test_a_formula_drops_and_counts_incomplete_rows(model, rows, new):
    holed = rows.assign(a=rows.a.mask(rows.index == 99)).set_axis([0] * 100)
    fit = model.formula(holed)
    same(model, model.formula(rows[:99]), fit, new)
    assert "1 observation deleted" in repr(fit)


@where(holds=lambda model: not model.fits_missing)
def test_the_matrix_form_names_a_column_with_missing_values(model, rows):
    with pytest.raises(ValueError, match=r"missing values, in 'b'"):
        model.matrix(rows.assign(b=rows.b.mask(rows.index == 3)))


def test_a_missing_response_is_dropped_or_refused(model, rows, new):
    holed = rows.assign(**{model.response: rows[model.response].mask(rows.index == 99)})
    same(model, model.formula(rows[:99]), model.formula(holed), new)
    with pytest.raises(ValueError, match="missing"):
        model.matrix(holed)


@pytest.mark.parametrize("form", ["formula", "matrix"])
def test_infinite_values_are_refused_by_column(model, rows, form):
    with pytest.raises(ValueError, match=r"infinite values, in 'b'"):
        getattr(model, form)(rows.assign(b=rows.b.mask(rows.index == 3, np.inf)))


@pytest.mark.parametrize("form", ["formula", "matrix"])
def test_no_rows(model, rows, form):
    with pytest.raises(ValueError, match="no rows"):
        getattr(model, form)(rows[:0])


def test_lengths_that_differ(model, rows):
    with pytest.raises(ValueError, match=r"100 rows, but \w+ has 99"):
        model.fit(rows[["a", "b"]], rows[model.response][:99])


def test_a_column_of_numbers_and_text_is_refused(model, rows):
    with pytest.raises(TypeError, match="'b' holds float and str"):
        model.formula(rows.assign(b=rows.b.astype(object).mask(rows.index == 3, "n/a")))


def test_a_misspelt_argument_or_column_gets_a_suggestion(model, rows):
    with pytest.raises(TypeError, match="Did you mean 'subset'"):
        model.formula(rows, subst=[1])
    with pytest.raises(ValueError, match="Did you mean 'count'"):
        model.formula(rows, "a + Count")


def test_an_unused_predictor_level_is_left_out(model, rows, new):
    declared = rows.assign(f=pd.Categorical(rows.f, ["never", "apple", "Banana", "cherry"]))
    same(model, model.formula(rows), model.formula(declared), new)


@classifiers
def test_an_unused_response_level_has_probability_zero(model, rows, new):
    y = rstyle.factor(rows[model.response])
    declared = y.set_categories(["never", *y.categories])
    fit = model.formula(rows.assign(**{model.response: declared}))
    shares = model.predict(fit, new)
    if model.response == "three":
        assert list(model.table(fit, new).columns) == list(declared.categories)
        assert not shares[:, 0].any()
        shares = shares[:, 1:]
    assert_allclose(shares, model.predict(model.formula(rows), new), atol=1e-6)
    if model.is_classifier:
        assert list(model.predict_classes(fit, new).categories) == list(declared.categories)


@classifiers
@pytest.mark.parametrize("form", ["formula", "matrix"])
def test_only_one_class(model, rows, form):
    y = rows[model.response]
    with pytest.raises(ValueError, match="one class"):
        getattr(model, form)(rows[y == y[0]])


@two_class
@pytest.mark.parametrize(
    "recode", [lambda y: y == "yes", lambda y: 1 * (y == "yes"), pd.Categorical]
)
def test_the_second_level_or_true_is_the_success(model, rows, new, recode):
    text = model.formula(rows)
    same(model, text, model.formula(rows.assign(two=recode(rows.two))), new)
    assert np.corrcoef(model.predict(text, rows)[:, 0], rows.two == "yes")[0, 1] > 0.5
    assert "uccess is yes" in repr(text)


@where(
    holds=lambda m: (
        m.is_classifier and m.function not in ("tree", "rpart", "randomForest", "ranger")
    )
)
def test_a_measurement_is_not_fitted_as_classes(model, rows):
    with pytest.raises(ValueError, match=r"factor\("):
        model.formula(rows.assign(**{model.response: rows.y}))


@two_class
@pytest.mark.parametrize("values", [[1, 2], [-1, 1], ["u", "v", "w"]], ids=str)
def test_other_binomial_responses_are_refused(model, rows, values):
    with pytest.raises(ValueError, match="two"):
        model.formula(rows.assign(two=np.resize(values, 100)))


@where(
    holds=lambda m: (
        not m.is_classifier and m.function not in ("tree", "rpart", "randomForest", "ranger")
    )
)
def test_a_factor_is_not_fitted_as_its_codes(model, rows):
    with pytest.raises(ValueError, match="factor"):
        model.formula(rows.assign(**{model.response: rows.three}))


@where(holds=lambda model: model.response == "count")
def test_a_negative_count(model, rows):
    with pytest.raises(ValueError, match="negative"):
        model.formula(rows.assign(count=rows["count"] - 1))


@where(holds=lambda model: model.response == "y")
def test_a_constant_response_gives_the_null_model(model, rows, new, recwarn):
    assert_allclose(model.predict(model.formula(rows.assign(y=3.0)), new), 3)


@where(holds=lambda model: model.response == "two" and model.function != "gbm")
def test_separation_gives_a_finite_fit_and_one_warning(model, rows, new):
    with pytest.warns(UserWarning, match="separat") as caught:
        fit = model.formula(rows.assign(two=rows.a > 0, a=rows.a + np.sign(rows.a)))
    assert len(caught) == 1
    assert np.isfinite(model.predict(fit, new)).all()


@where(holds=lambda model: model.weights)
@pytest.mark.parametrize(
    "weights", [np.ones(99), -np.ones(100), np.zeros(100), np.full(100, np.nan)]
)
def test_bad_weights_are_refused_by_name(model, rows, weights):
    with pytest.raises(ValueError, match=model.weights):
        model.formula(rows, **{model.weights: weights})


@where(holds=lambda model: model.weights)
def test_weights_are_used_and_follow_their_rows(model, rows, new):
    weights = np.random.default_rng(2).uniform(0.3, 3, 100)
    fit = model.formula(rows, subset=range(20, 100), **{model.weights: weights})
    same(model, model.formula(rows[20:], **{model.weights: weights[20:]}), fit, new)
    assert not np.allclose(model.predict(fit, new), model.predict(model.formula(rows[20:]), new))


@where(holds=lambda model: model.offset)
def test_an_offset_is_never_left_out_of_predictions(model, rows, new):
    fit = model.formula(rows, "a + f", **{model.offset: -rows.b})
    with pytest.raises(ValueError, match=f"{model.new_offset}="):
        model.predict(fit, new)
    given = model.predict(fit, new, **{model.new_offset: -new.b})
    assert_allclose(model.predict(model.formula(rows, "a + f + offset(-b)"), new), given)
    assert not np.allclose(model.predict(fit, new, **{model.new_offset: 0}), given)


@where(holds=lambda model: model.folds and model.is_classifier)
def test_every_training_fold_has_every_class(model, rows, recwarn):
    common, rare = ("no", "yes") if model.response == "two" else (["low", "mid"], "high")
    y = np.resize(np.array(common, dtype=object), 100)
    rstyle.set_seed(1)
    drawn = rstyle.sample_int(100) % 5
    y[np.flatnonzero(drawn == 0)[:2]] = rare
    lopsided = rows.assign(**{model.response: y})
    fit = model.formula(lopsided, **{model.folds: 5})
    assert "stratified" in repr(fit) and "stratified" in str(recwarn[0].message)
    assert np.isfinite(fit.cvm).all()
    with pytest.raises(ValueError, match=f"class '{rare}'"):
        model.formula(lopsided, foldid=drawn)
    with pytest.raises(ValueError, match=f"'{rare}' has only one case"):
        model.formula(lopsided.drop(index=np.flatnonzero(y == rare)[0]))
