"""The optimality conditions of random problems, computed here from the definitions."""

import importlib
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special

from rstyle.solvers.path import GamlrSettings, GlmnetSettings, gamlr_path, glmnet_path, solver

standardise = importlib.import_module("rstyle.solvers.path.standardise")

FAMILIES = ["gaussian", "binomial", "poisson"]
SEEDS = range(40)


@pytest.fixture(params=["newton", "descent"], autouse=True)
def method(request, monkeypatch):
    """Small problems take the routes that large ones do."""
    monkeypatch.setattr(standardise, "SMALL_CELLS", 0)
    monkeypatch.setattr(standardise, "COARSE_CELLS", 1500)
    if request.param == "descent":
        monkeypatch.setattr(solver, "largest_gram", lambda design: 0)


def draw(rng, family):
    n, p = rng.choice([25, 80, 300]), rng.choice([1, 4, 20, 70])
    x = rng.normal(size=(n, p)) + rng.choice([0, 1, 3]) * rng.normal(size=(n, 1))
    x = (x + rng.normal(size=p)) * np.exp(rng.normal(size=p))
    is_sparse = rng.random() < 0.4
    if is_sparse:
        x *= rng.random((n, p)) < rng.choice([0.05, 0.2, 0.9], p, p=[0.3, 0.6, 0.1])
        x[:3, 0] = 1, 2, 3
    if p > 4 and rng.random() < 0.5:
        x[:, -1], x[:, -2], x[:, -3] = x[:, 0], x[:, 1] + x[:, 2], 7.0
    classes = rng.integers(2, 6)
    links = x[:, :4] @ rng.normal(size=(min(p, 4), classes))
    links = (links - links.mean(axis=0)) / links.std(axis=0)
    link = links[:, 0]
    y = {
        "gaussian": 5 + 2 * link + rng.normal(size=n),
        "binomial": rng.binomial(3, special.expit(link)) / 3
        if n < 50
        else link > rng.logistic(size=n),
        "poisson": rng.poisson(np.exp(np.minimum(link, 4))),
        "multinomial": rng.poisson(np.exp(np.minimum(links, 3)) / 2) + np.eye(n, classes),
    }[family].astype(float)
    weights = rng.uniform(0.2, 3, n) * (np.arange(n) % 11 != 10) if rng.random() < 0.5 else None
    offset = rng.normal(size=y.shape) / 2 if rng.random() < 0.5 else None
    given = sparse.csc_array(x) if is_sparse else np.array(x, order=rng.choice(["C", "F"]))
    return x, given, y, weights, offset


def residual_and_deviance(family, y, link, weights):
    if family == "multinomial":
        mean = special.softmax(link, axis=1) * y.sum(axis=1, keepdims=True)
        return weights[:, None] * (mean - y), 2 * weights @ special.kl_div(y, mean).sum(axis=1)
    if family == "gaussian":
        return weights * (link - y), weights @ (link - y) ** 2
    mean = np.exp(link) if family == "poisson" else special.expit(link)
    each = special.kl_div(y, mean)
    if family == "binomial":
        each += special.kl_div(1 - y, special.expit(-link))
    return weights * (mean - y), 2 * weights @ each


def violation(beta, gradient, l1, lower=-np.inf, upper=np.inf):
    """How steeply the objective falls along the best allowed direction of each coefficient."""
    up = -gradient - np.where(beta >= 0, l1, -l1)
    down = gradient - np.where(beta <= 0, l1, -l1)
    return np.maximum(up * (beta < upper - 1e-12), down * (beta > lower + 1e-12))


def spread(x, weights, centre):
    return np.sqrt(weights @ (x - centre) ** 2 / weights.sum()) * (
        np.ptp(x[weights > 0], axis=0) > 0
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_gamlr_paths_are_optimal(family):
    for seed in SEEDS:
        check_gamlr(family, seed)


def check_gamlr(family, seed):
    rng = np.random.default_rng(seed)
    x, given, y, weights, shift = draw(rng, family)
    n, p = x.shape
    varweight = rng.uniform(0.5, 2, p) * (np.arange(p) != 2) if rng.random() < 0.5 else np.ones(p)
    gamma = [0.0, 0.0, 2.0, rng.choice([0, 1, 10], p), np.inf][rng.integers(5 if n > 4 * p else 4)]
    settings = GamlrSettings(
        family, gamma, varweight, rng.random() < 0.7, nlambda=rng.choice([3, 25]),
        lambda_start=rng.choice([np.inf, np.inf, 0.1]), lambda_min_ratio=0.03, tol=1e-12,
    )  # fmt: skip
    path = gamlr_path(given, y, settings, weights=weights, shift=shift)
    assert path.converged.all(), seed

    v = np.ones(n) if weights is None else weights
    deviation = spread(x, v, x.mean(axis=0))
    w = varweight * (deviation if settings.standardize else 1)
    gamma, varies = np.broadcast_to(gamma, p), deviation > 0
    omega, pull, concave = np.ones(p), np.zeros(p), (gamma > 0) & (gamma < np.inf) & (w > 0)
    links = path.link(given) + (0 if shift is None else shift[:, None])
    margin = 1e-5 * np.sqrt(v.sum() * path.null_deviance)
    for t, lam in enumerate(path.lambdas):
        beta = path.coefficients(t)
        residual, deviance = residual_and_deviance(family, y, links[:, t], v)
        gradient = (x - x.mean(axis=0)).T @ residual
        excess = violation(beta, gradient, n * lam * w * omega)
        assert np.all(excess[varies] <= margin * deviation[varies]), (seed, t)
        assert abs(residual.sum()) <= margin and not beta[~varies].any(), (seed, t)
        assert path.deviance[t] == pytest.approx(deviance, abs=1e-7 * path.null_deviance), (seed, t)
        if t == 0 and np.isinf(settings.lambda_start):
            penalised = varies & (w > 0)
            assert lam == pytest.approx(np.max(abs(gradient[penalised]) / w[penalised]) / n), seed

        pull = np.where(beta == 0, abs(gradient) * varies / np.where(w > 0, w, 1), pull)
        scale = (
            gamma[concave] * (deviance if family == "gaussian" else v.sum()) / np.count_nonzero(v)
        )
        partial = special.gammainc(n * lam / scale, pull[concave] / scale).sum()
        df = 1 + np.count_nonzero(beta[~concave]) + partial
        assert path.df[t] == pytest.approx(df, abs=2e-3, rel=1e-3), (seed, t)
        finite = 1 / (1 + np.where(np.isinf(gamma), 0, gamma) * abs(beta))
        omega = np.where(np.isinf(gamma), omega * (beta == 0), finite)


@pytest.mark.parametrize("family", [*FAMILIES, "multinomial", "grouped"])
def test_glmnet_paths_are_optimal(family):
    for seed in SEEDS:
        check_glmnet(family, seed)


def check_glmnet(family, seed):
    rng = np.random.default_rng(seed)
    grouped, family = family == "grouped", family.replace("grouped", "multinomial")
    x, given, y, weights, offset = draw(rng, family)
    n, p = x.shape
    factors = rng.uniform(0.5, 2, p)
    factors[2:4] = [0, np.inf][: max(p - 2, 0)] if rng.random() < 0.5 else 1
    settings = GlmnetSettings(
        family, alpha=rng.choice([1, 1, 0.5, 0.05, 0]), nlambda=rng.choice([3, 20]),
        lambda_min_ratio=0.02, penalty_factor=factors, standardize=rng.random() < 0.7,
        intercept=rng.random() < 0.7, grouped=grouped, thresh=1e-12,
    )  # fmt: skip
    lower, upper = np.full(p, -np.inf), np.full(p, np.inf)
    if rng.random() < 0.4:
        lower, upper = rng.choice([-np.inf, -0.1, 0], p), rng.choice([np.inf, 0.2, 0], p)
        settings = replace(settings, lower_limits=lower, upper_limits=upper)
    path = glmnet_path(given, y, settings, weights=weights, offset=offset)
    assert path.converged.all(), seed

    v = np.ones(n) if weights is None else weights
    mass = v * y.sum(axis=1) if y.ndim == 2 else v
    mean = mass @ x / mass.sum()
    deviation = spread(x, mass, mean)
    unit = deviation if settings.standardize else np.ones(p)
    used = np.isfinite(factors) & (deviation > 0)
    factors = np.where(np.isinf(factors), 1, factors)
    factors *= mass.sum() * p / factors.sum()
    y_unit = np.sqrt(path.null_deviance / mass.sum()) if family == "gaussian" else 1
    links = path.link(given) + (0 if offset is None else offset[..., None])
    centred = x - mean * settings.intercept
    margin = 1e-5 * np.sqrt(path.null_deviance * (mass @ centred**2))
    # A ridge path's first segment is the null model, whatever its λ says.
    for t in range(int(settings.alpha == 0), len(path.lambdas)):
        beta = path.coefficients(t).reshape(p, -1).T
        residual, deviance = residual_and_deviance(family, y, links[..., t], v)
        l1 = path.lambdas[t] * settings.alpha * factors * unit
        l2 = path.lambdas[t] * (1 - settings.alpha) * factors * unit**2 / y_unit
        gradient = residual.reshape(n, -1).T @ centred + l2 * beta
        if grouped:
            length = np.linalg.norm(beta, axis=0)
            gradient += l1 * beta / np.where(length > 0, length, 1)
            falls = np.maximum(violation(beta, gradient, 0, lower, upper), 0)
            excess = np.linalg.norm(falls, axis=0) - l1 * (length == 0)
        else:
            excess = violation(beta, gradient, l1, lower, upper).max(axis=0)
        assert np.all(excess[used] <= margin[used]) and not beta[:, ~used].any(), (seed, t)
        assert np.all((lower - 1e-12 <= beta) & (beta <= upper + 1e-12)), (seed, t)
        assert path.deviance[t] == pytest.approx(deviance, abs=1e-7 * path.null_deviance), (seed, t)
        if settings.intercept:
            assert np.all(abs(residual.sum(axis=0)) <= 1e-5 * np.sqrt(path.null_deviance * n)), seed
        else:
            assert not path.intercepts.any(), seed


@pytest.mark.parametrize("seed", [314, 631, 851])
def test_a_coefficient_that_leaves_and_returns_within_a_step_keeps_its_ridge(seed):
    check_glmnet("gaussian", seed)


def test_a_free_group_that_separates_the_classes_converges():
    check_glmnet("grouped", 259)
