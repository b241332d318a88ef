"""A fit inside a task takes compiled steps, and must be the fit that is made outside one."""

import warnings

import numpy as np
import pandas as pd
import pytest

from rstyle import anova, binomial, coef, gaussian, glm, lm, parLapply, poisson, quasipoisson
from rstyle.solvers.glm import canonical, fitting


def simulated(seed):
    """Arguments of glm, over sizes that end within and beyond one of the kernel's blocks."""
    rng = np.random.default_rng(seed)
    rows, width = rng.choice([40, 512, 700, 1500]), rng.integers(1, 9)
    x = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)) * rng.choice([0, 3, 3000])
    link = (x - x.mean(axis=1, keepdims=True)) @ rng.normal(size=width) / 2 + rng.normal()
    offset = rng.normal(size=rows) / 3 if seed % 2 else None
    weights = rng.integers(4, size=rows) if seed % 3 else None
    if seed % 4 == 0:
        y, family = 1.0 * (link + rng.logistic(size=rows) > 0), binomial
    elif seed % 4 == 1:
        weights = rng.integers(1, 9, size=rows)
        y, family = rng.binomial(weights, 1 / (1 + np.exp(-link))) / weights, binomial
    else:
        y = rng.poisson(np.exp(link) * rng.choice([1, 100]))
        family = poisson if seed % 4 == 2 else quasipoisson
    return {"x": x * 10.0 ** rng.integers(-5, 5, width), "y": y, "family": family} | {
        "weights": weights,
        "offset": offset,
    }


def in_a_task(model=glm, **arguments):
    return parLapply(None, [0], lambda _: model(**arguments))[0]


@pytest.fixture
def in_one_call(monkeypatch):
    """For each fit, whether one kernel made all of it."""
    made, own = [], fitting.plain_fit

    def watched(*args):
        made.append((fit := own(*args)) is not None)
        return fit

    monkeypatch.setattr(fitting, "plain_fit", watched)
    return made


@pytest.mark.parametrize("route", ["one call", "a pass at a time"])
@pytest.mark.parametrize("seed", range(40))
def test_the_fit_is_the_same_and_its_score_is_zero(seed, route, monkeypatch):
    if route != "one call":
        monkeypatch.setattr(fitting, "plain_fit", lambda *_: None)
    given = simulated(seed)
    plain, quick = glm(**given), in_a_task(**given)
    assert quick.iter == plain.iter
    assert quick.deviance == pytest.approx(plain.deviance, rel=1e-11)
    errors = np.sqrt(np.diag(plain.vcov()))
    np.testing.assert_allclose(np.sqrt(np.diag(quick.vcov())), errors, rtol=1e-8)
    assert np.abs((coef(quick) - coef(plain)) / errors).max() < 1e-8
    scores = (quick.prior_weights * (quick.y - np.asarray(quick.fitted())))[:, None] * given["x"]
    assert np.all(np.abs(scores.sum(axis=0)) < 1e-9 * np.abs(scores).sum(axis=0))


@pytest.mark.parametrize("unit", [1e-28, 1e-35])
def test_a_response_in_tiny_units_has_the_same_slopes_and_errors(unit):
    given = simulated(3)
    usual, tiny = glm(**given), in_a_task(**given | {"y": given["y"] * unit, "maxit": 100})
    np.testing.assert_allclose(coef(tiny)[1:], coef(usual)[1:], rtol=1e-7)
    np.testing.assert_allclose(np.diag(tiny.vcov()), np.diag(usual.vcov()), rtol=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_a_linear_fit_is_the_least_squares_solution(seed):
    given = simulated(seed)
    del given["family"]
    plain, quick = lm(**given), in_a_task(lm, **given)
    roots, z = np.sqrt(plain.prior_weights), given["x"] - given["x"].mean(axis=0)
    q = np.linalg.qr(np.column_stack([roots, roots[:, None] * z]))[0]
    target = roots * (given["y"] - (0 if given["offset"] is None else given["offset"]))
    assert quick.deviance == pytest.approx(np.sum((target - q @ (q.T @ target)) ** 2), rel=1e-10)
    errors = np.sqrt(np.diag(plain.vcov()))
    np.testing.assert_allclose(np.sqrt(np.diag(quick.vcov())), errors, rtol=1e-9)
    assert np.abs((coef(quick) - coef(plain)) / errors).max() < 1e-9
    np.testing.assert_allclose(quick.fitted(), plain.fitted(), rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(quick.hatvalues(), plain.hatvalues(), rtol=1e-9)
    np.testing.assert_allclose(anova(quick)["Sum Sq"], anova(plain)["Sum Sq"], rtol=1e-8)


def small_frame():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "noise"])
    return frame.assign(y=frame.a + frame.noise, count=rng.poisson(np.exp(frame.a)))


@pytest.mark.parametrize(
    ("formula", "family"),
    [("y ~ a + b", gaussian), ("count ~ a + b", poisson), ("I(y > 0) ~ a + b", binomial)],
)
def test_only_a_task_fits_in_one_call(formula, family, in_one_call):
    given = {"formula": formula, "family": family, "data": small_frame()}
    assert glm(**given).iter == in_a_task(**given).iter
    assert in_one_call == [False, True]


@pytest.mark.parametrize(
    ("formula", "more"),
    [
        ("y ~ a + b + I(a + b)", {}),
        ("y ~ a + I(a + 1e-6 * b)", {}),
        ("y ~ a + I(0 * b + 0.1)", {}),
        ("y ~ a + I(b + 1e9)", {}),
        ("y ~ a + I(b * 1e-160)", {}),
        ("y ~ a + I(b * 1e160)", {}),
        ("I(y + 1e12) ~ a + b", {}),
        ("I(2 * a + 1) ~ a + b", {}),
        ("I(0 * y) ~ a + b", {}),
        ("y ~ a + I(a + 0.1 * b)", {"tol": 0.5}),
        ("y ~ a + b", {"subset": [0, 1, 2]}),
        ("y ~ a + b", {"subset": [0, 1]}),
        ("y ~ a + b", {"weights": 1e-250}),
    ],
)
def test_a_linear_fit_that_needs_care_takes_the_general_route(formula, more, in_one_call):
    given = {"formula": formula, "data": small_frame(), **more}
    plain, quick = lm(**given), in_a_task(lm, **given)
    assert not any(in_one_call)
    pd.testing.assert_series_equal(coef(quick), coef(plain), check_exact=True)


def test_a_saturated_fit_keeps_the_digits_of_its_deviance():
    frame = pd.DataFrame({"y": [3, 900, 5000], "level": list("abc")})
    assert abs(in_a_task(formula="y ~ level", family=poisson, data=frame).deviance) < 1e-11


def test_only_repeated_or_large_fits_are_compiled(monkeypatch):
    used, own = [], canonical._Compiled.at
    monkeypatch.setattr(canonical._Compiled, "at", lambda *args: used.append(1) or own(*args))
    given = {"formula": "count ~ a + b - 1", "family": poisson, "data": small_frame()}
    glm(**given)
    assert not used
    in_a_task(**given)
    assert used


@pytest.mark.parametrize(
    ("y", "family"), [([0, 0, 0, 1, 1, 1], binomial), ([0, 0, 0, 2, 5, 3], poisson)]
)
def test_separation_is_still_found(y, family):
    frame = pd.DataFrame({"y": y, "x": [0, 0, 0, 1, 1, 1]})
    with pytest.warns(UserWarning, match="perfect separation"):
        fit = in_a_task(formula="y ~ x", family=family, data=frame)
    means = frame.groupby("x").y.transform("mean")
    np.testing.assert_allclose(np.asarray(fit.fitted()), means, atol=1e-6)


def test_a_fit_that_is_cut_short_has_its_means():
    given = simulated(0) | {"maxit": 2}
    with warnings.catch_warnings(action="ignore"):
        plain, quick = glm(**given), in_a_task(**given)
    np.testing.assert_allclose(quick.residuals(), plain.residuals(), rtol=1e-9)
