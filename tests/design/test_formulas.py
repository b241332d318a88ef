import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rstyle import lm, model_matrix, naref, sparse_model_matrix
from rstyle.base.errors import FormulaError
from rstyle.design.training import prepare

ROWS = pd.DataFrame(
    {"y": [1.0, 3, 2, 5], "k": [1, 2, 10, 3], "x": [0.5, 1.5, -1, 2], "f": ["b", "a", "b", "c"]}
)


@pytest.mark.parametrize(
    ("formula", "place", "message"),
    [
        ("y ~ x +", 7, "formula ends"),
        ("y ~ (x + k", 10, "Expected '\\)'"),
        ("y ~ x k", 6, "backticks"),
        ("y ~ x + kk", 8, "neither a column"),
        ("y ~ lgo(x)", 4, "Did you mean 'log'"),
        ("y ~ C(x)", 4, "factor"),
        ("y ~ x[1]", 5, "Indexing"),
        ("y ~ 2*x", 4, "I\\(\\)"),
        ("y ~ x:1", 6, "interact"),
        ("y ~ x:offset(k)", 6, "interact"),
        ("y ~ x - offset(k)", 8, "cannot be removed"),
        ("y ~ x^0.5", 6, "power"),
        ("y ~ log(f)", 4, "must be numbers"),
        ("y ~ I(x + c(1, 2))", 8, "lengths differ"),
        ("y ~ poly(x, 4)", 4, "distinct"),
        ("y ~ x ~ k", 2, "only one ~"),
        ("y + x", 0, "needs a ~"),
        ("y ~ `x", 4, "never closed"),
    ],
)
def test_an_error_points_at_its_place(formula, place, message):
    with pytest.raises(FormulaError, match=message) as caught:
        model_matrix(formula, ROWS)
    shown, caret = str(caught.value).splitlines()[-2:]
    assert (shown, caret.index("^")) == ("  " + formula, 2 + place)


PIECES = [*"yxkf.~+-*/:^(),=!<&|`'\"$[ 012", "%in%", "TRUE", "NA", "1e308", "é", "\\", "\n"]
PIECES += ["I(", "log(", "poly(", "scale(", "factor(", "cut(", "offset(", "cbind(", "c(", "mean("]


@settings(max_examples=1500)
@given(
    st.one_of(
        st.text(), st.lists(st.sampled_from(PIECES), max_size=9).map(lambda p: "y~" + "".join(p))
    )
)
@pytest.mark.filterwarnings("ignore:.*count as missing", "ignore:In a formula")
def test_any_text_parses_or_raises_our_error(text):
    try:
        matrix = model_matrix(text, ROWS)
    except FormulaError as error:
        assert str(error).endswith("^")
    except ValueError as error:
        assert any(cause in str(error) for cause in ("infinite", "no rows", "only the level"))
    else:
        assert np.isfinite(matrix.values).all()


def test_long_and_deep_formulas():
    wide = pd.DataFrame(np.eye(3, 3000)).add_prefix("x")
    assert model_matrix("~" + " + ".join(wide), wide).shape == (3, 3001)
    assert_array_equal(model_matrix(f"~ I({' + '.join(wide)}) - 1", wide).values, np.ones((3, 1)))
    with pytest.raises(FormulaError, match="nested"):
        model_matrix("~" + "(" * 5000 + "x" + ")" * 5000, ROWS)


def test_names_resolve_in_data_and_then_in_the_caller():
    x, degree, z = np.zeros(4), 2, np.array([4.0, 3, 2, 1])  # noqa: F841
    blueprint = (training := prepare("y ~ I(x^degree) + z", data=ROWS)).blueprint
    assert_array_equal(training.x.T, [ROWS.x**2, z])
    assert_array_equal(blueprint.replay({"x": 3, "z": 7, "degree": 5}).x, [[9, 7]])
    with pytest.raises(ValueError, match="no column 'z'"):
        blueprint.replay(ROWS)


def test_a_formula_needs_no_data():
    rows = ROWS  # noqa: F841
    assert_array_equal(
        model_matrix("~ rows$x + np.exp(rows.k) - 1").values.T, [ROWS.x, np.exp(ROWS.k)]
    )


def test_a_function_of_the_whole_column_cannot_predict():
    def center(values):
        values -= values.mean()
        return values

    before = ROWS.copy()
    training = prepare("y ~ center(x)", data=ROWS)
    assert_allclose(training.x[:, 0], before.x - before.x.mean())
    pd.testing.assert_frame_equal(ROWS, before)
    with pytest.raises(FormulaError, match="depends on the other rows"):
        training.blueprint.replay(ROWS)


def test_factor_codes_and_cuts_are_the_fitted_ones():
    blueprint = prepare("y ~ as.numeric(f) + cut(x, 2)", data=ROWS).blueprint
    assert_array_equal(blueprint.replay({"f": "c", "x": 0.6}).x, [[3, 1]])


def test_unnamed_new_data_is_refused_where_it_is_ambiguous():
    with pytest.raises(ValueError, match="data frame with the columns 'k'"):
        prepare("y ~ log(k)", data=ROWS).blueprint.replay(np.ones((2, 1)))


def test_a_nan_that_a_formula_makes_is_reported():
    with pytest.warns(UserWarning, match=r"log\(x\) is NaN in 1 row"):
        matrix = model_matrix("~ log(x)", ROWS)
    assert list(matrix.index) == [0, 1, 3] and "1 observation deleted" in repr(matrix)


def test_a_repeated_column_name_is_refused_only_if_used():
    twice = pd.concat([ROWS, ROWS.x], axis=1)
    assert model_matrix("~ k", twice).shape == (4, 2)
    with pytest.raises(ValueError, match="more than one column named 'x'"):
        model_matrix("~ .", twice)


def test_a_sparse_term_stays_sparse():
    words = sparse.eye_array(200_000)  # noqa: F841
    assert sparse_model_matrix("~ words").nnz == 400_000


def test_times_are_seconds_as_in_r():
    when = pd.DataFrame({"t": pd.to_datetime(["1970-01-02", "1970-01-01"])})
    assert list(model_matrix("~ t", when)["t"]) == [86400, 0]


def test_cell_values_and_levels_are_never_evaluated():
    matrix = model_matrix("~ f", {"f": ["1/0", "exit()", "`"]})
    assert list(matrix.columns) == ["(Intercept)", "f1/0", "fexit()"]


def test_a_bare_power_warns_that_it_does_nothing():
    with pytest.warns(UserWarning, match=r"write I\(k\^2\)"):
        assert list(model_matrix("~ k^2", ROWS).columns) == ["(Intercept)", "k"]


def test_only_narefs_own_missing_level_has_no_column():
    real = ROWS.assign(f=pd.Categorical(["missing", "yes", None, "yes"]))
    for rows in (real, naref(real)):
        assert list(prepare("y ~ f", data=rows, coding="naref").columns) == ["fmissing", "fyes"]
    assert list(prepare("y ~ f", data=naref(ROWS)[1:], coding="naref").columns) == [
        "fa",
        "fb",
        "fc",
    ]


def test_numbers_that_only_look_like_positions_are_refused():
    with pytest.raises(ValueError, match="True and False"):
        prepare("y ~ x", data=ROWS, subset=[1, 0, 1, 1])
    with pytest.raises(ValueError, match="isin"):
        prepare("y ~ x", data=ROWS[::-1], subset=ROWS.index[:2])


def wide_frames():
    """The same numbers, stored in one block and column by column."""
    together = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 200))).add_prefix("x")
    return together, pd.concat([together[name].copy() for name in together], axis=1)


@pytest.mark.filterwarnings("ignore:DataFrame is highly fragmented")
@pytest.mark.parametrize("frame", wide_frames(), ids=["together", "apart"])
@pytest.mark.parametrize("by_formula", [True, False])
def test_many_numeric_columns_are_matched_by_name(frame, by_formula):
    y = np.arange(len(frame))
    training = prepare("y ~ .", frame.assign(y=y)) if by_formula else prepare(frame, y)
    expected = frame.to_numpy(copy=True)
    assert_array_equal(training.x, expected)
    new = frame.iloc[:, ::-1].assign(note="text")
    assert_array_equal(training.blueprint.replay(new).x, expected)
    new.loc[7, "x3"], expected[7, 3] = np.nan, 0
    found = training.blueprint.replay(new)
    assert_array_equal(found.x, expected)
    assert np.flatnonzero(found.missing).tolist() == [7]
    assert np.isnan(new.loc[7, "x3"])
    with pytest.raises(ValueError, match="infinite values, in 'x5'"):
        training.blueprint.replay(new.assign(x5=np.inf))
    with pytest.raises(TypeError, match="'x5' must be numbers"):
        training.blueprint.replay(new.assign(x5="text"))
    with pytest.raises(ValueError, match=r"ore than one column .*named 'x5'"):
        training.blueprint.replay(pd.concat([new, frame.x5], axis=1))


def test_new_columns_follow_the_terms_and_not_the_first_mention():
    blueprint = prepare("y ~ x + k - x + x", data=ROWS).blueprint
    assert list(blueprint.columns) == ["k", "x"]
    assert_array_equal(blueprint.replay(ROWS).x, ROWS[["k", "x"]])


def test_editing_the_data_after_a_fit_changes_neither_its_numbers_nor_its_names():
    rows = ROWS.astype({"f": "category"})
    training = prepare("y ~ x + f", data=rows)
    rows.loc[0, "x"] = 99.0
    rows["f"] = rows.f.cat.rename_categories(["u", "v", "w"])
    rows.columns = list("abcd")
    assert list(training.columns) == ["x", "fb", "fc"]
    assert_array_equal(training.x[:, 0], ROWS.x)


@pytest.mark.parametrize("formula", ["y ~ x + f", "y ~ . - k - f", "y ~ . - k - x"])
@pytest.mark.parametrize(
    ("options", "kept"),
    [({}, [2, 3]), ({"coding": "naref"}, [1, 2, 3]), ({"keep_missing": True}, [0, 1, 2, 3])],
)
def test_one_rule_says_which_missing_values_rule_a_row_out(formula, options, kept):
    rows = ROWS.assign(x=[np.nan, 1, 2, 3], f=["a", None, "b", "c"])
    assert prepare(formula, data=rows, **options).rows.tolist() == kept


@pytest.mark.parametrize("levels", [(15, 17), (16, 16), (3, 129), (260, 260)])
def test_interactions_of_many_levels_overflow_no_narrow_code(levels):
    rng = np.random.default_rng(0)
    codes = [np.append(rng.integers(count, size=50), count - 1) for count in levels]
    rows = {
        name: pd.Categorical(own, range(count))
        for name, own, count in zip("fg", codes, levels, strict=True)
    }
    for build in (model_matrix, sparse_model_matrix):
        x = build("~ f:g - 1", rows).toarray()
        assert_array_equal(x.sum(axis=1), 1)
        assert_array_equal(x.argmax(axis=1), codes[0] + levels[0] * codes[1])


def test_a_dict_of_series_keeps_its_labels_for_the_order_check():
    fit, new = lm("y ~ x", ROWS, offset=ROWS.k), ROWS[::-1]
    assert_allclose(fit.predict({"x": new.x}, offset=new.k), fit.fitted()[::-1])
    with pytest.raises(ValueError, match="different orders"):
        fit.predict({"x": new.x}, offset=ROWS.k)
