"""A fit inside a task takes compiled steps, and must be the fit that is made outside one."""

import warnings

import numpy as np
import pandas as pd
import pytest

from rstyle import binomial, coef, glm, parLapply, poisson, quasipoisson
from rstyle.solvers.glm import canonical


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


def in_a_task(**arguments):
    return parLapply(None, [0], lambda _: glm(**arguments))[0]


@pytest.mark.parametrize("seed", range(40))
def test_the_fit_is_the_same_and_its_score_is_zero(seed):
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


def test_only_repeated_or_large_fits_are_compiled(monkeypatch):
    used, own = [], canonical._Compiled.at
    monkeypatch.setattr(canonical._Compiled, "at", lambda *args: used.append(1) or own(*args))
    glm(**simulated(0))
    assert not used
    in_a_task(**simulated(0))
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
