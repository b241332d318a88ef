"""The routes that only some shapes take, and the memory that a fit may use."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from rstyle.solvers.path import GamlrSettings, GlmnetSettings, gamlr_path, glmnet, glmnet_path


def wide(family, n=30, p=150):
    rng = np.random.default_rng(5)
    x = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 3) * np.exp(rng.normal(size=p))
    x[:, 7], x[:, 8], x[1] = 2.0, x[:, 9], x[0]
    link = (x[:, 3] - x[:, 3].mean()) / x[:, 3].std()
    y = {
        "gaussian": 4 + link + rng.normal(size=n),
        "binomial": 1.0 * (link > rng.logistic(size=n)),
        "poisson": 1.0 * rng.poisson(np.exp(link)),
        "multinomial": np.eye(3)[np.arange(n) % 3],
    }[family]
    return x, y


@pytest.fixture
def rotations(monkeypatch):
    """What each attempt to rotate a ridge gave."""
    made, rotate = [], glmnet.rotate

    def recorded(*arguments):
        made.append(rotate(*arguments))
        return made[-1]

    monkeypatch.setattr(glmnet, "rotate", recorded)
    return made


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("smallest", [1.0, 1e-3, 1e-9])
def test_a_wide_ridge_has_its_closed_form(standardize, smallest, rotations):
    x, y = wide("gaussian")
    x, y = np.delete(x, 7, axis=1)[1:], y[1:] / y[1:].std()
    lambdas = np.geomspace(100, smallest, 30)
    settings = GlmnetSettings(alpha=0, standardize=standardize, thresh=1e-14)
    path = glmnet_path(x, y, settings, lambdas=lambdas)
    assert (rotations[0] is None) == (smallest < 1e-6)
    unit = x.std(axis=0) if standardize else 1.0
    left, lengths, right = np.linalg.svd((x - x.mean(axis=0)) / unit, full_matrices=False)
    for t in np.flatnonzero(lambdas >= 1e-3):
        shrunk = lengths / (lengths**2 + len(y) * lambdas[t]) * ((y - y.mean()) @ left)
        beta = shrunk @ right / unit
        assert path.coefficients(t) == pytest.approx(beta, abs=1e-6 * abs(beta).max())
        assert path.intercepts[t] == pytest.approx(y.mean() - x.mean(axis=0) @ beta, abs=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial", "grouped"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("plain", [True, False])
def test_a_rotated_ridge_is_the_same_path(family, intercept, plain, rotations, monkeypatch):
    grouped, family = family == "grouped", family.replace("grouped", "multinomial")
    x, y = wide(family)
    settings = GlmnetSettings(
        family, alpha=0, nlambda=20, intercept=intercept, grouped=grouped, thresh=1e-13
    )
    given = {}
    if not plain:
        rng = np.random.default_rng(0)
        factors = np.append([0, np.inf], rng.uniform(0.5, 2, 148))
        settings = replace(settings, penalty_factor=factors, standardize=False)
        given = {"weights": np.arange(30.0) % 7, "offset": rng.normal(size=y.shape) / 3}
    rotated = glmnet_path(x, y, settings, **given)
    assert rotations[0] is not None
    monkeypatch.setattr(glmnet, "rotation_pays", lambda *_: False)
    direct = glmnet_path(x, y, settings, **given)
    assert np.array_equal(rotated.lambdas, direct.lambdas)
    assert np.array_equal(rotated.columns, direct.columns)
    assert np.array_equal(rotated.df, direct.df)
    assert rotated.deviance == pytest.approx(direct.deviance, rel=1e-6)
    assert rotated.values == pytest.approx(direct.values, abs=1e-5 * abs(direct.values).max())
    assert rotated.intercepts == pytest.approx(direct.intercepts, abs=1e-5)


def test_a_wide_ridge_of_a_constant_response_is_the_null_model():
    path = glmnet_path(wide("gaussian")[0], np.full(30, 2.5), GlmnetSettings(alpha=0))
    assert list(path.intercepts) == [2.5] and not path.coefficients().any()


def test_correlated_groups_take_few_passes():
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.normal(size=(200, 12)) * 0.5 ** np.arange(12), axis=1)
    y = np.eye(4)[np.argmax(x[:, :4] + rng.gumbel(size=(200, 4)), axis=1)]
    settings = GlmnetSettings("multinomial", grouped=True, early_stop=False, lambda_min_ratio=1e-5)
    path = glmnet_path(x, y, settings)
    assert path.converged.all() and path.passes < 4000


@pytest.mark.parametrize("shape", ["wide", "sparse"])
def test_a_branch_needs_at_most_twice_its_input_and_its_output(shape, monkeypatch):
    rng = np.random.default_rng(0)
    if shape == "wide":
        x = rng.normal(size=(3000, 300)).T
        given = x.nbytes
    else:
        x = sparse.random_array((20_000, 1000), density=0.02, format="csc", rng=rng)
        given = x.data.nbytes + x.indices.nbytes
    y = 1.0 * (x[:, :30] @ rng.normal(size=30) > rng.logistic(size=x.shape[0]))
    gamlr_path(x, y, GamlrSettings("binomial"))

    def peak_and_output():
        tracemalloc.start()
        path = gamlr_path(x, y, GamlrSettings("binomial"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak, path.values.nbytes

    forked, _ = peak_and_output()
    monkeypatch.setattr("rstyle.solvers.path.solver.FORK_COST", np.inf)
    alone, output = peak_and_output()
    assert alone <= 2 * given + output
    assert forked - given <= 2 * (alone - given)  # A fork copies all but x.
