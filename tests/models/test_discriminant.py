import copy
import json
import pickle
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

import rstyle
from rstyle import coef, data, lda, plot, predict, qda

R = json.loads((Path(__file__).parents[1] / "reference" / "discriminant.json").read_text())["cases"]
both = pytest.mark.parametrize("model", [lda, qda])


def run(name, **more):
    case = R[name]
    with pytest.warns(match=r"collinear.*Mg \+ Al") if "collinear" in name else nullcontext():
        model = getattr(rstyle, case["fun"])
        return model(case["formula"], data=data(case["data"]), **dict(case["args"]), **more)


def assert_close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-8, atol=1e-11)


def assert_close_up_to_sign(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert_close(ours * np.sign(np.sum(ours * theirs, axis=0)), theirs)


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    codes = np.arange(90) % 3
    a, b = rng.normal(size=(2, 90)) + np.array([codes, codes == 1])
    return pd.DataFrame({"a": a, "b": b, "y": np.array(["p", "q", "r"])[codes]})


@pytest.mark.parametrize("name", R)
def test_matches_mass(name):
    fit, expect = run(name), R[name]["expect"]
    new = data(R[name]["data"])[:200:20]
    for field in ("prior", "counts", "means"):
        assert_close(getattr(fit, field), expect[field])
    assert_close_up_to_sign(fit.scaling, expect["scaling"])
    found = predict(fit, new)
    even = predict(fit, new, prior=np.full(len(fit.prior), 1 / len(fit.prior)))
    assert list(found.class_) == expect["class"]
    assert_close(found.posterior, expect["posterior"])
    assert_close(even.posterior, expect["even_posterior"])
    if name.startswith("qda"):
        assert_close(fit.ldet, expect["ldet"])
    else:
        assert_close(fit.svd, expect["svd"])
        assert_close_up_to_sign(found.x, expect["x"])
        assert_close_up_to_sign(even.x, expect["even_x"])
        assert_close(predict(fit, new, dimen=1).posterior, expect["one_dimension"])


@pytest.mark.parametrize("name", R)
def test_leave_one_out_matches_mass(name):
    assert_close(run(name, CV=True).posterior[:200:20], R[name]["expect"]["left_out"])


@pytest.mark.parametrize("name", ["lda_smarket", "qda_smarket", "qda_glass"])
def test_prints_as_in_r(name):
    theirs = "\n".join(R[name]["expect"]["printout"])
    assert str(run(name)).split("Prior")[1].split() == theirs.split("Prior")[1].split()


@both
@pytest.mark.parametrize("method", ["moment", "mle"])
def test_leave_one_out_equals_refitting(model, method, frame):
    left_out = model("y ~ .", frame, CV=True, method=method)
    for row in (0, 31, 89):
        fit = model("y ~ .", frame.drop(row), prior=[1 / 3] * 3, method=method)
        assert_close(left_out.posterior.loc[[row]], predict(fit, frame.loc[[row]]).posterior)


@both
@pytest.mark.parametrize("count", [3, 20])
def test_many_rows_follow_the_definition_on_any_threads(model, count, monkeypatch):
    rng = np.random.default_rng(2)
    y = rng.integers(count, size=120_000)
    x = rng.normal(size=(len(y), 10)) + rng.normal(size=(count, 10))[y] / 3
    means = np.array([x[y == k].mean(axis=0) for k in range(count)])
    pooled = np.cov((x - means[y]).T, ddof=count)
    logs = [
        stats.multivariate_normal(mean, pooled if model is lda else np.cov(x[y == k].T)).logpdf(
            x[-5:]
        )
        for k, mean in enumerate(means)
    ]
    found = predict(model(x, y), x).posterior
    assert_close(found[-5:], special.softmax(np.transpose(logs) + np.log(np.bincount(y)), axis=1))
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    assert predict(model(x, y), x).posterior.equals(found)


@both
@pytest.mark.parametrize(
    ("shift", "factor"), [(1e9, 1), (0, 1e-8), (0, 1e12), (0, 1e250), (0, 1e-250)]
)
def test_units_do_not_matter(model, shift, factor, frame):
    moved = frame.assign(a=frame.a * factor + shift)
    expected = predict(model("y ~ .", frame)).posterior
    assert_allclose(predict(model("y ~ .", moved), moved).posterior, expected, atol=1e-6)


def test_signs_do_not_depend_on_the_order_of_rows(frame):
    assert_close(coef(lda("y ~ .", frame[::-1])), lda("y ~ .", frame).scaling)


@both
def test_every_form_gives_one_fit(model, frame):
    expected = predict(model("y ~ a + b", data=frame), frame).posterior
    x = frame[["a", "b"]]
    for fit, new in [
        (model(formula="y ~ .", data=frame), frame[["b", "y", "a"]]),
        (model(x, grouping=frame.y), frame[["b", "a"]]),
        (model(sparse.csr_array(x.to_numpy()), list(frame.y)), x.to_numpy()),
        (pickle.loads(pickle.dumps(model(x, frame.y))), None),
        (copy.deepcopy(model(x, frame.y)), None),
    ]:
        assert_close(predict(fit, new).posterior, expected)


@both
def test_an_unused_level_has_probability_zero(model, frame):
    frame["y"] = pd.Categorical(frame.y, ["p", "none", "q", "r"])
    fit = model("y ~ .", frame, prior=[0.2, 0, 0.3, 0.5])
    found = predict(fit, frame)
    assert list(found.posterior) == list(found.class_.categories) == fit.lev
    assert (found.posterior["none"] == 0).all()
    assert_close(fit.prior, [0.2, 0.3, 0.5])
    assert_close(model("y ~ .", frame, prior={"r": 0.5, "p": 0.2, "q": 0.3}).prior, fit.prior)


@both
def test_missing_and_distant_rows(model, frame):
    found = predict(model("y ~ .", frame), {"a": [np.nan, 2000], "b": [0, 0]})
    assert list(found.class_.isna()) == [True, False]
    assert found.posterior.iloc[0].isna().all()
    assert found.posterior.iloc[1].sum() == pytest.approx(1)
    assert found.x is None or found.x.iloc[0].isna().all()


def test_lda_with_more_columns_than_rows():
    x = np.random.default_rng(0).normal(size=(12, 40))
    with pytest.warns(match="collinear"):
        fit = lda(x, np.arange(12) % 2)
    assert predict(fit).x.groupby(np.arange(12) % 2).var().mean().item() == pytest.approx(1)


def test_degenerate_columns_and_classes_are_named(frame):
    with pytest.raises(ValueError, match=r"'b' is constant in the class 'q'"):
        qda("y ~ .", frame.assign(b=frame.b.where(frame.y != "q", 0.1)))
    with pytest.raises(ValueError, match=r"'c' is collinear .* class 'p'"):
        qda("y ~ .", frame.assign(c=frame.a - frame.b))
    with pytest.raises(ValueError, match=r"'c' is constant within every class"):
        lda("y ~ .", frame.assign(c=(frame.y == "q") * 0.1))
    lonely = frame.assign(y=["s", *frame.y[1:]])
    with pytest.raises(ValueError, match="'s' is too small"):
        qda("y ~ .", lonely)
    with pytest.raises(ValueError, match="'s' has only one case"):
        lda("y ~ .", lonely, CV=True)
    with pytest.warns(match="Without row 4"):
        assert lda("y ~ .", frame.assign(c=frame.index == 4), CV=True).class_.isna().sum() == 1
    with pytest.raises(ValueError, match="same means"):
        lda([1, 2, 1, 2], ["a", "a", "b", "b"])


@both
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ .", {"prior": [0.5, 0.5]}, "one number for each class"),
        ("y ~ .", {"prior": [1, 1, 1]}, "sum to 1"),
        ("y ~ .", {"prior": {"p": 0.5, "q": 0.2, "R": 0.3}}, "names 'R', which is not among"),
        ("y ~ .", {"method": "mve"}, "method must be"),
        ("y ~ .", {"subset": "y == 'p'"}, "only one class"),
        ("factor(a) ~ b", {}, "must be a grouping"),
    ],
)
def test_bad_arguments(model, formula, options, message, frame):
    with pytest.raises(ValueError, match=message):
        model(formula, frame, **options)


@both
def test_a_labelled_prior_is_matched_by_label(model, frame):
    frame["y"] = frame.y.map({"p": 2, "q": 0, "r": 1})
    prior = pd.Series([0.2, 0.3, 0.5])[[2, 0, 1]]
    assert_close(model("y ~ .", frame, prior=prior).prior, [0.2, 0.3, 0.5])
    frame["y"] = pd.Categorical(frame.y, [2, 1, 0])
    assert_close(model("y ~ .", frame, prior=prior.sort_index()).prior, [0.5, 0.3, 0.2])
    frame["y"] = pd.Categorical(frame.y, [2, 1, 0, 3])
    with pytest.raises(ValueError, match="names 7"):
        model("y ~ .", frame, prior={0: 0.2, 1: 0.3, 2: 0.4, 7: 0.1})


@both
@pytest.mark.parametrize("size", [1.7e308, 1e-320])
def test_the_most_extreme_numbers_are_refused_by_name(model, size, frame):
    with pytest.raises(ValueError, match="'a' is on a scale of"):
        model("y ~ .", frame.assign(a=np.sign(frame.a) * size))


@both
def test_types_are_parts_of_the_list_and_follow_na_action(model, frame):
    frame.loc[3, "a"] = np.nan
    fit = model("y ~ .", frame, na_action="exclude")
    for found in (predict(fit), predict(fit, frame)):
        assert list(np.flatnonzero(found.class_.isna())) == [3]
        assert found.x is None or found.x.index.equals(frame.index)
        for new in (None, frame):
            assert_close(predict(fit, new, type="prob"), found.posterior)
            assert_close(fit.expected(new), found.posterior)
            assert predict(fit, new, type="class").equals(found.class_)
    assert_close(fit.update(". ~ . - b").scaling, model("y ~ a", frame).scaling)


def test_plots_show_the_scores(frame):
    fit = lda("y ~ .", frame)
    ax = plot(fit)
    assert_close(ax.collections[0].get_offsets(), predict(fit).x[frame.y == "p"])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["p", "q", "r"]
    assert plot(fit, dimen=1).get_xlabel() == "LD1"
    assert len(plot(lda("type ~ .", data("fgl")))) == 3
    assert len(plot(qda("y ~ .", frame)).lines) == 3
