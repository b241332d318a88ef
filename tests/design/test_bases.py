import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import (
    C,
    bs,
    coef,
    contr_helmert,
    contr_poly,
    contr_sum,
    contr_treatment,
    contrasts,
    factor,
    gamlr,
    glm,
    lda,
    lm,
    model_matrix,
    ns,
    poly,
    predict,
    rpart,
    sparse_model_matrix,
    update,
)
from tests.recorded import answers

R = answers("bases")
DATA, NEW = pd.DataFrame(R["data"]), pd.DataFrame(R["new"])
CHOSEN = {
    "names": {"f": "contr.sum", "g": "contr_helmert"},
    "functions": {"f": contr_treatment, "g": contr_poly},
    "narrow": {"f": contr_sum(4).iloc[:, :2]},
    "baseline": {"f": contr_treatment(list("abcd"), base="c")},
    "logical": {"l": "contr.sum", "factor( k )": "contr.sum"},
    "every_level": {"g": contrasts(DATA.g, contrasts=False)},
}
pytestmark = pytest.mark.filterwarnings("ignore:bs.. extrapolates", "ignore:df=2 is too small")


def assert_close(ours, theirs):
    assert_allclose(np.asarray(ours), np.array(theirs, dtype=float), rtol=1e-9, atol=1e-9)


def assert_as_in_r(case, chosen=None):
    for make in (model_matrix, sparse_model_matrix):
        x = make(case["formula"], DATA, contrasts=chosen)
        assert list(x.columns) == case["columns"]
        assert_close(np.sin(np.arange(len(x)) + 1) @ x.toarray(), case["digest"])
    blueprint = lm(case["formula"], DATA, contrasts=chosen).blueprint
    expected = np.array(case["new"], dtype=float)
    missing = np.isnan(expected).any(axis=1)
    new = blueprint.replay(NEW)
    assert new.missing.tolist() == missing.tolist()
    assert_close(new.x[~missing], expected[~missing])
    assert_close(blueprint.replay(NEW[4:]).x, expected[4:])


@pytest.mark.parametrize("case", R["formulas"], ids=lambda case: case["formula"])
def test_splines_and_contrasts_in_formulas_are_rs(case):
    assert_as_in_r(case)


@pytest.mark.parametrize("name", CHOSEN)
def test_the_contrasts_argument_is_rs(name):
    assert_as_in_r(R["chosen"][name], CHOSEN[name])


@pytest.mark.parametrize(
    ("name", "make", "at"),
    [
        ("bs", lambda: bs(DATA.m, df=4), NEW.m),
        ("ns", lambda: ns(DATA.m, df=3), NEW.m),
        ("poly", lambda: poly(DATA.x, 3), NEW.x),
        ("raw", lambda: poly(DATA.x, 2, raw=True), NEW.x),
        ("two", lambda: poly(DATA.x, DATA.z, degree=2), NEW[["x", "z"]]),
        ("two", lambda: poly(DATA[["x", "z"]], 2), NEW[["z", "y", "x"]]),
        ("top_tied", lambda: bs(-DATA.tied, df=5), [-13, -4, -0.5]),
        ("past_top", lambda: bs(DATA.x, knots=[5, 11]), [-1, 4, 8]),
    ],
)
def test_free_standing_bases_are_rs(name, make, at):
    basis = pickle.loads(pickle.dumps(make()))
    assert_close(basis, R[name]["x"])
    assert_close(predict(basis, at), R[name]["new"])
    if R[name]["knots"]:
        assert_close(basis.knots, R[name]["knots"])


def test_a_basis_keeps_row_labels_and_the_unit_of_dates():
    days = pd.Series(np.datetime64("2020-01-01") + np.arange(9), list("abcdefghi"))
    basis = ns(days, knots=[pd.Timestamp("2020-01-04")])
    assert list(basis.index) == list("abcdefghi")
    assert_close(basis, ns(np.arange(9), knots=3))
    assert_close(predict(basis, days.astype("datetime64[ns]")), basis)


def test_splines_warn_where_r_does():
    with pytest.warns(UserWarning, match="extrapolates beyond"):
        predict(bs(DATA.x), 20)
    with pytest.warns(UserWarning, match="df=2 is too small"):
        bs(DATA.x, df=2)


@pytest.mark.parametrize(
    "rename",
    [
        lambda f: f.cat.rename_categories(["d", "c", "B", "A"]),
        lambda f: f.cat.rename_categories({"a": "d", "b": "c", "c": "B", "d": "A"}),
        lambda f: f.cat.set_categories(["d", "c", "B", "A"], rename=True),
        lambda f: pickle.loads(pickle.dumps(f[::-1])).cat.rename_categories(list("dcBA")),
    ],
)
def test_renamed_levels_keep_their_contrasts(rename):
    rows = DATA.assign(f=C(DATA.f, contr_sum(4)))
    fitted = coef(lm("y ~ f", rows.assign(f=rename(rows.f))))
    assert fitted.to_dict() == pytest.approx(R["renamed"], rel=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.map(str.upper),
        lambda f: f.cat.add_categories("e"),
        lambda f: f.cat.set_categories(list("abc")),
        lambda f: factor(f, labels=list("ABCD")),
    ],
)
def test_contrasts_are_never_dropped_in_silence(change):
    with pytest.warns(UserWarning, match="contrasts"):
        model_matrix("~ f", {"f": change(pd.Series(C(DATA.f, "contr.sum")))})


def test_contrasts_shows_the_coding_that_models_use():
    for f in (DATA.f, factor(DATA.f, ordered=True), C(DATA.f, contr_helmert)):
        shown, x = contrasts(f), model_matrix("~ f", {"f": f})[:, 1:]
        assert_close(shown.loc[DATA.f], x)
        assert [f"f{name}" for name in shown] == list(x.columns)
    assert contrasts([True]).to_dict() == {"TRUE": {"FALSE": 0, "TRUE": 1}}


def test_models_share_the_argument_and_keep_it_through_update():
    chosen = {"f": "contr.sum", "factor(k)": "contr.sum"}
    fit = glm("l ~ f + factor(k)", DATA, family="binomial", contrasts=chosen)
    assert list(coef(update(fit, ". ~ . - factor(k)")).index[1:]) == ["f1", "f2", "f3"]
    assert "f1" in lda(DATA[["f", "x"]], DATA.g, contrasts={"f": "contr.sum"}).blueprint.columns


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bs([1, np.inf]), "infinite"),
        (lambda: bs([2, 2]), "two distinct values"),
        (lambda: ns(-DATA.tied, df=3), "not below the upper boundary"),
        (lambda: ns(DATA.x, Boundary_knots=1), "two distinct numbers"),
        (lambda: ns(DATA.f), "must be numbers"),
        (lambda: poly([1, 2, 1], 2), "3 or more of them distinct"),
        (lambda: predict(poly(DATA.x, DATA.z), [1, 2]), "1 columns, but the fit had 2"),
        (lambda: C(DATA.f, contr_sum(3)), "a row of numbers for each"),
        (lambda: C(DATA.f, contr_sum(list("badc"))), "levels' order"),
        (lambda: C(DATA.f, [1, 1, 1, 1]), "singular"),
        (lambda: lm("y ~ C(k)", DATA), "Use factor"),
        (lambda: lm("y ~ f", DATA, contrasts="contr.sum"), "must be a dict"),
        (lambda: lm("y ~ f", DATA, contrasts={"f": "contr.summ"}), "Did you mean 'contr.sum'"),
        (lambda: lm("y ~ f", DATA, contrasts={"F": "contr.sum"}), "not a variable"),
        (lambda: lm("y ~ x", DATA, contrasts={"x": "contr.sum"}), "not a factor"),
        (lambda: lm("y ~ factor(k)", DATA, contrasts={"k": "contr.sum"}), "is 'factor"),
        (lambda: gamlr("y ~ f", DATA, contrasts={"f": "contr.sum"}), "no contrasts="),
        (lambda: rpart("y ~ f", DATA, contrasts={"f": "contr.sum"}), "no contrasts="),
        (lambda: gamlr("y ~ C(f, sum)", DATA), "each level a column"),
    ],
)
def test_bad_input_is_refused_by_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_series_of_positions_is_not_held_to_the_order_of_the_rows():
    shuffled = DATA.sample(frac=1, random_state=1)
    positions = pd.Series(np.arange(len(DATA)) // 2)
    expected = coef(lm("y ~ x", shuffled.iloc[positions]))
    assert_close(coef(lm("y ~ x", shuffled, subset=positions)), expected)
    assert_close(coef(lm(shuffled[["x"]], shuffled.y, subset=positions)), expected)
    with pytest.raises(ValueError, match="different orders"):
        lm("y ~ x", shuffled, subset=DATA.x > 2)


@pytest.mark.parametrize("apart", [False, True])
def test_columns_are_read_alike_however_the_frame_stores_them(apart):
    values = np.random.default_rng(0).normal(size=(9, 6))
    wide = pd.DataFrame(values, columns=list("abcdef"))
    wide = pd.concat([wide[name].copy() for name in wide], axis=1) if apart else wide
    assert_close(model_matrix("~ 0 + e + b + c + f", wide), values[:, [4, 1, 2, 5]])


def test_a_spline_may_be_named_with_its_package():
    frame = {"x": np.arange(9.0)}
    named, bare = (model_matrix(f"~ {prefix}ns(x, 2)", frame) for prefix in ("splines::", ""))
    assert_allclose(named, bare)


@pytest.mark.parametrize(
    ("written", "knots"),
    [
        ("seq(2, 4, by = 2)", "c(2, 4)"),
        ("seq(from = 5, to = 1.5, by = -3)", "c(2, 5)"),
        ("seq(2.1, 2.4, by = 0.1)", "c(2.1, 2.2, 2.3, 2.4)"),
        ("seq(2, 3, length.out = 3)", "c(2, 2.5, 3)"),
        ("seq(2, 4)", "c(2, 3, 4)"),
    ],
)
def test_knots_from_seq_and_range(written, knots):
    rows = pd.DataFrame({"x": np.linspace(1, 6, 30), "y": np.sin(np.arange(30))})
    fit = rstyle.lm(f"y ~ ns(x, knots = {written}, Boundary.knots = range(x))", rows)
    spelt_out = rstyle.lm(f"y ~ ns(x, knots = {knots}, Boundary.knots = c(1, 6))", rows)
    assert_allclose(fit.predict(rows[3:9]), spelt_out.predict(rows[3:9]))


def test_interaction_takes_drop_and_sep_and_names_itself_in_errors():
    rows = pd.DataFrame({"g": list("abacbc"), "w": [1, 2, 1, 3, 1, 2]})
    term = 'interaction(g, w, drop = TRUE, sep = "_")'
    names = [term + cell for cell in ("a_1", "b_1", "b_2", "c_2", "c_3")]
    assert list(rstyle.model_matrix(f"~ {term} - 1", rows).columns) == names
    with pytest.raises(ValueError, match=r"\. interaction\(\) got an unexpected"):
        rstyle.model_matrix("~ interaction(g, w, size = 2)", rows)


@pytest.mark.parametrize(
    ("written", "spelt_out"),
    [
        ("df = 3, Boundary.knots = range(day)", "df = 3, Boundary.knots = c(min(day), max(day))"),
        (
            "knots = seq(quantile(day, 0.25), quantile(day, 0.75), length.out = 2)",
            "knots = quantile(day, c(0.25, 0.75))",
        ),
    ],
)
def test_range_and_seq_of_dates_are_dates(written, spelt_out):
    days = pd.date_range("2020-01-01", periods=30).as_unit("s")
    times = (days + pd.Timedelta("5h")).as_unit("us")
    rows = pd.DataFrame({"day": days, "time": times, "y": np.sin(np.arange(30) / 5)})
    fits = [rstyle.lm(f"y ~ ns(time, {knots})", rows) for knots in (written, spelt_out)]
    assert_allclose(*(fit.fitted() for fit in fits))
