"""glm and lm on awkward input, checked against mathematics."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special

import rstyle
from rstyle import (
    AIC,
    BIC,
    AICc,
    anova,
    auc,
    binomial,
    coef,
    confint,
    fitted,
    glm,
    lm,
    logLik,
    model_matrix,
    plot,
    poisson,
    predict,
    residuals,
    summary,
    update,
    vcov,
)

MODELS = {
    "lm": lambda terms, data, **more: lm(f"y ~ {terms}", data=data, **more),
    "logit": lambda terms, data, **more: glm(f"hit ~ {terms}", binomial, data, **more),
    "probit": lambda terms, data, **more: glm(f"hit ~ {terms}", binomial("probit"), data, **more),
    "poisson": lambda terms, data, **more: glm(f"count ~ {terms}", poisson, data, **more),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    a, b, noise = rng.normal(size=(3, 100))
    responses = {"y": 2 * a - b + noise, "hit": a + 2 * noise > 0, "count": rng.poisson(np.exp(a))}
    return pd.DataFrame({"a": a, "b": b, "f": np.resize(list("pqr"), 100), **responses})


def slopes(fit):
    return coef(summary(fit)).loc[["a", "b"]].to_numpy()


@pytest.mark.parametrize("terms", ["a + b", "a + b + f - 1", "a * f + b"])
@pytest.mark.parametrize(("shift", "factor"), [(1e9, 1), (0, 1e-8), (0, 1e150), (0, 1e-150)])
def test_units_do_not_matter(model, terms, shift, factor, frame):
    moved = frame.assign(a=frame.a * factor + shift)
    fit, other = model(terms, frame), model(terms, moved)
    assert_allclose(slopes(other)[0, :3] * [factor, factor, 1], slopes(fit)[0, :3], rtol=1e-5)
    assert_allclose(confint(other, "a") * factor, confint(fit, "a"), rtol=1e-4)
    found, expected = predict(other, moved, se_fit=True), predict(fit, se_fit=True)
    assert_allclose([found.fit, found.se_fit], [expected.fit, expected.se_fit], atol=1e-5)


def test_a_shifted_response_changes_only_the_intercept(frame):
    shifted = lm("y + 1e9 ~ a + b", frame)
    assert_allclose(slopes(shifted)[:, :3], slopes(lm("y ~ a + b", frame))[:, :3], rtol=1e-6)


@pytest.mark.parametrize("extra", ["a", "a + 1e12", "a * 1e-8 - b", "0 * a", "0 * a + 0.1"])
def test_the_later_copy_is_missing(model, extra, frame):
    frame["again"] = frame.eval(extra)
    fit, plain = model("a + b + again + f", frame), model("a + b + f", frame)
    assert list(coef(fit).index[coef(fit).isna()]) == ["again"]
    assert_allclose(coef(fit, complete=False), coef(plain))
    assert_allclose(vcov(fit, complete=False), vcov(plain))
    assert_allclose(predict(fit, frame), predict(plain, frame), atol=1e-12)
    assert confint(fit, "again").isna().all(axis=None)
    with pytest.warns(match="do not determine 1 of these 1 predictions.*'again'"):
        predict(fit, frame[:1].assign(again=frame.again[0] + 50))
    with pytest.raises(ValueError, match="explain 'again'"):
        model("a + b + again", frame, singular_ok=False)


def test_rounding_in_an_earlier_column_is_not_information(frame):
    assert np.isnan(coef(lm("y ~ I(a + 1e11) + a", frame))["a"])


def test_nearly_collinear_columns_keep_their_digits():
    t = np.arange(1.0, 41)
    fit = lm(np.vander(t, 7, increasing=True)[:, 1:], np.polyval(np.ones(7), t))
    assert_allclose(coef(fit), 1, rtol=1e-4)


def test_more_columns_than_rows():
    x = np.random.default_rng(0).normal(size=(5, 300))
    fit = lm(x, x[:, -1])
    assert list(coef(fit).notna()) == [True] * 5 + [False] * 296
    assert_allclose(predict(fit, x), x[:, -1])
    assert np.isnan(summary(fit).sigma)
    assert "296 not defined" in str(summary(fit))


def test_a_row_of_weight_zero_counts_for_nothing(model, frame):
    frame.loc[0, "a"] = 1e12
    fit = model("a + b", frame, weights=frame.index > 0)
    plain = model("a + b", frame[1:])
    assert_allclose(coef(summary(fit)), coef(summary(plain)))
    assert_allclose([AIC(fit), fit.BIC(), fit.nobs], [AIC(plain), plain.BIC(), 99])
    assert len(fitted(fit)) == len(residuals(fit)) == len(fit.hatvalues()) == 100


def test_whole_weights_repeat_rows(model, frame):
    weights = 1 + frame.index % 3
    repeated = model("a + f", frame.loc[frame.index.repeat(weights)])
    fit = model("a + f", frame, weights=weights)
    assert_allclose([*coef(fit), fit.deviance], [*coef(repeated), repeated.deviance])


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("response", ["a > 0", "a + b > 1", 'hit | f == "r"', 'hit & f != "p"'])
def test_separation_gives_one_warning(link, response, frame):
    with pytest.warns(UserWarning) as caught:
        fit = glm(f"({response}) ~ a + b + f", binomial(link), frame)
    assert len(caught) == 1
    assert "perfect separation" in str(caught[0].message)
    assert np.isfinite(coef(summary(fit))).all(axis=None)
    assert "perfect separation" in str(summary(fit))
    assert np.isfinite(anova(fit)["Resid. Dev"]).all()


def test_a_level_with_no_counts_has_a_one_sided_interval(frame):
    frame["count"] = np.where(frame.f == "r", 0, frame["count"])
    with pytest.warns(match="separation"):
        fit = glm("count ~ f", poisson, frame)
    low, high = confint(fit, "fr").iloc[0]
    assert low == -np.inf
    # With the other levels' totals free, the profile deviance has a closed form.
    rise = 2 * frame["count"][frame.f == "p"].sum() * np.log1p(33 / 34 * np.exp(high))
    assert rise == pytest.approx(special.chdtri(1, 0.05), rel=1e-4)


@pytest.mark.parametrize("far", [50, 1e4, 1e6])
def test_a_distant_row_that_agrees_is_not_separation(far, frame):
    frame.loc[0, ["a", "hit"]] = far, True
    assert_allclose(coef(MODELS["logit"]("a", frame)), coef(MODELS["logit"]("a", frame[1:])), 1e-7)


def test_a_distant_row_that_disagrees_counts_in_full():
    rng = np.random.default_rng(0)
    x = np.append(30, rng.normal(size=5000))
    y = np.append(0, rng.random(5000) < special.expit(3 * x[1:]))
    with pytest.warns(match="outliers"):
        fit = glm(x, y, binomial)
    link = predict(fit)
    assert abs(x @ (y - special.expit(link))) < 1e-8
    assert fit.deviance == pytest.approx(2 * np.sum(np.logaddexp(0, link) - y * link), abs=0.2)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_small_samples_warn_exactly_when_a_linear_program_finds_separation(link):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        x = rng.standard_t(3, size=(20, 3))
        y = x.sum(axis=1) + rng.logistic(size=20) > 0
        signed = np.column_stack([np.ones(20), x]) * np.where(y, 1, -1)[:, None]
        if optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(20), bounds=(-1, 1)).fun < -1e-7:
            with pytest.warns(match="perfect separation"):
                glm(x, y, binomial(link))
        else:
            assert np.isfinite(confint(glm(x, y, binomial(link)))).all(axis=None)


def test_huge_counts_converge(frame):
    frame["count"] = np.random.default_rng(0).poisson(1e12 * np.exp(frame.a))
    assert_allclose(coef(glm("count ~ a", poisson, frame)), [np.log(1e12), 1], rtol=1e-6)


def test_too_few_iterations_warn(frame):
    with pytest.warns(match="did not converge with maxit=2"):
        assert not glm("hit ~ a", binomial, frame, control={"maxit": 2}).converged


def test_a_constant_response_gives_the_null_model(frame):
    fit = lm("y ~ a + b", frame.assign(y=0.1))
    assert list(coef(fit)) == [0.1, 0, 0]
    assert "essentially perfect" in str(summary(fit))
    assert_allclose(coef(glm("y ~ a", poisson, frame.assign(y=3))), [np.log(3), 0], atol=1e-12)


@pytest.mark.parametrize("link", ["log", "sqrt", "identity"])
def test_counts_that_are_all_zero_have_no_null_deviance(link):
    zeros = pd.DataFrame({"x": np.arange(8.0), "y": 0})
    with pytest.warns(UserWarning, match="separation|converge") as caught:
        assert glm("y ~ x", data=zeros, family=poisson(link=link)).null_deviance == 0
    assert len(caught) == 1


def test_a_model_with_no_coefficients(frame):
    fit = glm("count ~ offset(a) - 1", poisson, frame)
    assert_allclose(predict(fit, frame, type="response"), np.exp(frame.a))
    assert "No Coefficients" in str(summary(fit))


def test_the_second_level_is_the_success(frame):
    expected = coef(glm("hit ~ a", binomial, frame))
    text = frame.hit.map({True: "Yes", False: "no"})
    for y in (text, frame.hit * 1, pd.Categorical(text, ["never", "no", "Yes"])):
        assert_allclose(coef(glm(frame.a, y, "binomial")), expected)
    assert "Success is Yes" in str(glm(frame.a, text, family=binomial))


def test_every_form_gives_one_fit(frame):
    expected = predict(glm("hit ~ a + b", data=frame, family="binomial"), frame)
    x, before = frame[["a", "b"]], frame.copy()
    matrix = model_matrix("~ a + b", frame)[:, 1:]
    counts = np.column_stack([frame.hit, ~frame.hit]) * 1
    for fit, new in [
        (glm(formula="hit ~ a + b", data=frame, family=binomial()), frame[["b", "a"]]),
        (glm("hit ~ a + b", frame, family=binomial, start=[3, -2, 1]), frame),
        (glm(x, counts, family=binomial), frame[["b", "a"]]),
        (glm(matrix, frame.hit, family=binomial), matrix),
        (glm(sparse.csr_array(x.to_numpy()), frame.hit, family=binomial), x.to_numpy()),
        (pickle.loads(pickle.dumps(glm(x, frame.hit, family=binomial))), None),
        (copy.deepcopy(glm(x, frame.hit, family=binomial)), None),
    ]:
        assert_allclose(predict(fit, new), expected)
    assert frame.equals(before)


def test_a_fit_does_not_share_the_callers_arrays(frame):
    x, y, weights = frame[["a"]].to_numpy(copy=True), frame.y.to_numpy(copy=True), np.ones(100)
    fit = lm(x, y, weights=weights)
    before = str(summary(fit))
    x[:], y[:], weights[:], fitted(fit)[:] = 0, 0, 0, 0
    assert str(summary(fit)) == before


@pytest.mark.parametrize("collinear", [False, True])
def test_many_rows_solve_the_score_equations_on_any_threads(collinear, monkeypatch):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(100_000, 11))
    x[:, 1] += 1e5 * collinear * x[:, 0]
    y = rng.random(len(x)) < special.expit(x[:, 0] - 2)
    fit = glm(x, y, family=binomial)
    z, mu = np.linalg.qr(np.column_stack([np.ones(len(x)), x]))[0], fitted(fit)
    assert np.abs(z.T @ (y - mu)).max() < 1e-8
    variances = np.diag(np.linalg.inv(z.T * (mu * (1 - mu)) @ z))
    assert_allclose(vcov(fit).iloc[-1, -1], variances[-1] / (z[:, -1] @ x[:, -1]) ** 2, rtol=1e-8)
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    assert coef(glm(x, y, family=binomial)).equals(coef(fit))


def test_an_offset_vector_is_asked_for_again(model, frame):
    fit = model("a", frame, offset=frame.b / 4)
    with pytest.raises(ValueError, match="offset="):
        predict(fit, frame)
    assert_allclose(predict(fit, frame, offset=frame.b / 4), predict(fit))
    assert_allclose(predict(model("a", frame, offset="b / 4"), frame[:3]), predict(fit)[:3])


def test_a_missing_value_keeps_its_row(model, frame):
    frame.loc[1, "a"] = np.nan
    fit = model("a + f", frame)
    found = predict(fit, frame[:3], type="response", se_fit=True)
    assert list(np.isnan(found.fit)) == list(np.isnan(found.se_fit)) == [False, True, False]
    assert "1 observation deleted" in str(fit)


def test_profile_intervals_meet_their_definition(frame):
    fit = glm("hit ~ a + b", binomial, frame[:25])
    for end in confint(fit, "a").iloc[0]:
        held = glm("hit ~ b", binomial, frame[:25], offset=end * frame.a[:25])
        assert held.deviance - fit.deviance == pytest.approx(special.chdtri(1, 0.05), rel=1e-4)


def test_criteria(frame):
    small, large = lm("y ~ a", frame), lm("y ~ a + b", frame)
    assert AICc(large) == pytest.approx(-2 * logLik(large) + 2 * 4 * 100 / 95)
    assert AIC(small, large).to_dict("list") == {"df": [3, 4], "AIC": [AIC(small), AIC(large)]}
    assert small.BIC(large).to_dict("list") == {"df": [3, 4], "BIC": [BIC(small), BIC(large)]}


def test_anova_refuses_what_it_cannot_compare(frame):
    fit = lm("y ~ a", frame)
    for other, message in [
        (lm("y ~ a + b", frame[1:]), "different rows"),
        (lm("b ~ a", frame), "different responses"),
        (lm("y ~ a + b", frame, weights="count + 1"), "different weights"),
    ]:
        with pytest.raises(ValueError, match=message):
            anova(fit, other)
    with pytest.warns(match="not nested"):
        assert anova(fit, lm("y ~ b + f", frame))["Pr(>F)"].isna().all()
    assert anova(lm("y ~ offset(2 * a)", frame), fit).loc[2, "Pr(>F)"] > 0.01


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("f ~ a", {}, "needs numbers"),
        ("f ~ a", {"family": binomial}, "needs two classes"),
        ("hit + 1 ~ a", {"family": binomial}, "must be 0 or 1"),
        ("y ~ a", {"family": poisson}, "negative"),
        ("cbind(y, count) ~ a", {"family": binomial}, "no negative values"),
        ("y ~ a", {"family": "binomal"}, "Did you mean 'binomial'"),
        ("y ~ a", {"weights": "b"}, "no negative values"),
        ("hit ~ a", {"family": binomial, "start": [1]}, "start must be 2"),
    ],
)
def test_bad_input_is_named(formula, options, message, frame):
    with pytest.raises(ValueError, match=message):
        glm(formula, data=frame, **options)


def test_proportions_without_trials_warn(frame):
    with pytest.warns(match="Pass the trials"):
        glm(frame.a, special.expit(frame.y), family=binomial)


def test_diagnostic_plots(frame):
    frame.index = [f"${number}$" for number in frame.index]
    frame.loc["$7$", "y"] = 30
    fit = lm("y ~ a + b", frame)
    axes = plot(fit)
    assert len(axes) == 4
    assert_allclose(axes[0].lines[0].get_data(), [fitted(fit), residuals(fit)])
    assert axes[0].texts[0].get_text() == r"\$7\$"
    assert plot(glm("hit ~ f", binomial, frame), which=4).get_title() == "Cook's distance"
    assert len(plot(lm("y ~ a", frame[:2]))) == 4


@pytest.mark.parametrize("family", ["gaussian", "quasipoisson"])
@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_a_response_whose_squares_cannot_be_held_is_refused(family, scale, frame):
    with pytest.raises(ValueError, match=r"response y .* Rescale"):
        glm("y ~ a", family, frame.assign(y=frame["count"] * scale))
    with pytest.raises(ValueError, match=r"weights.* Rescale"):
        lm("y ~ a", frame.assign(y=frame.y * scale**0.5), weights=np.full(100, scale))


@pytest.mark.parametrize("size", [1.7e308, 1e-320])
def test_the_most_extreme_columns_are_refused_by_name(model, size, frame):
    with pytest.raises(ValueError, match="'a' is on a scale of"):
        model("b + a", frame.assign(a=np.sign(frame.a) * size))


def test_an_offset_whose_squares_cannot_be_held_is_refused(frame):
    with pytest.raises(ValueError, match="less the offset"):
        lm("y ~ a", frame, offset=frame.b * 1e160)


@pytest.mark.parametrize("scale", [1e130, 1e-130])
def test_a_response_in_other_units_gives_the_same_tests(scale, frame):
    fit, plain = lm("y ~ a + b", frame.assign(y=frame.y * scale)), lm("y ~ a + b", frame)
    assert_allclose(slopes(fit), slopes(plain) * [scale, scale, 1, 1])
    assert_allclose(fit.cooks_distance(), plain.cooks_distance())


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("response", "family"),
    [("y", poisson), ("cbind(y, n)", binomial), ("cbind(y, n)", binomial("probit"))],
)
def test_a_row_that_must_be_fitted_exactly_has_no_standardised_residual(seed, response, family):
    y, n = np.random.default_rng(seed).integers(1, 60, size=(2, 6))
    cells = pd.DataFrame({"y": y, "n": n, "f": list("aabbcc"), "g": list("uvuvuv")})
    saturated = glm(f"{response} ~ f * g", family, cells)
    assert (saturated.hatvalues() == 1).all()
    assert np.isnan([saturated.rstandard(), saturated.cooks_distance()]).all()
    lonely = glm(f"{response} ~ f", family, cells[1:])
    assert list(np.isnan(lonely.rstandard())) == [True, False, False, False, False]


def test_a_perfect_line_has_no_standardised_residuals(frame):
    assert np.isnan(lm("y ~ a", frame.assign(y=frame.a / 3 + 0.1)).rstandard()).all()


def test_a_binary_fit_gives_probabilities_and_classes(frame):
    frame["hit"] = frame.hit.map({True: "up", False: "down"})
    fit = glm("hit ~ a", binomial, frame, offset=frame.b.to_numpy())
    chance = special.expit(predict(fit))
    assert predict(fit, type="response").positive == fitted(fit).positive == "up"
    for found in (fit.expected(), predict(fit, frame, type="prob", offset=frame.b)):
        assert_allclose(found[["down", "up"]], np.column_stack([1 - chance, chance]))
    assert list(predict(fit, type="class")) == list(np.where(chance > 0.5, "up", "down"))
    with pytest.raises(ValueError, match="for classifiers"):
        predict(glm("count ~ a", poisson, frame), type="class")


def test_update_changes_a_family_that_was_given_by_position(frame):
    expected = coef(glm("hit ~ a", binomial("probit"), frame))
    for fit in (glm("hit ~ a", binomial, frame), glm(frame[["a"]], frame.hit, binomial)):
        assert_allclose(coef(update(fit, family=binomial("probit"))), expected)


def test_exclude_pads_each_value_per_row(model, frame):
    frame.loc[[1, 7], "a"] = np.nan
    padded, plain = model("a + f", frame, na_action="exclude"), model("a + f", frame)
    for values in (
        fitted,
        residuals,
        predict,
        lambda fit: predict(fit, se_fit=True).se_fit,
        lambda fit: fit.rstandard(),
        lambda fit: fit.cooks_distance(),
    ):
        assert_allclose(values(padded), np.insert(values(plain), [1, 6], np.nan))
    assert_allclose(padded.hatvalues(), np.insert(plain.hatvalues(), [1, 6], 0))
    assert str(summary(padded)) == str(summary(plain))
    assert len(plot(padded)) == 4


def test_a_link_remembers_which_class_it_is_for():
    credit = rstyle.data("credit")
    low = pd.Categorical(np.where(credit.Default == 1, "bad", "good"), ["good", "bad"])
    fit = glm("low ~ duration", credit.assign(low=low), family="binomial")
    area = rstyle.auc(predict(fit, credit), low.astype(str))
    assert area == rstyle.auc(predict(fit, credit, type="response"), low) > 0.5


def test_a_binary_fits_fields_remember_their_class(credit):
    low = pd.Categorical(np.where(credit.Default == 1, "bad", "good"), ["good", "bad"])
    fit = glm("low ~ duration", credit.assign(low=low), family="binomial")
    expected = auc(fit.fitted(), low)
    assert auc(fit.fitted_values, low.astype(str)) == expected > 0.5
    assert auc(fit.linear_predictors, low.astype(str)) == expected
