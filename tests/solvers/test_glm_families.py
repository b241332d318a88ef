import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from rstyle import binomial, glm, poisson, residuals
from rstyle.base.families import Family
from rstyle.base.links import LINKS


@pytest.mark.parametrize("name", LINKS)
def test_a_links_parts_agree_with_each_other(name):
    link, mu, h = LINKS[name], np.array([0.01, 0.3, 0.6, 0.99]), 1e-6
    eta = link.forward(mu)
    assert_allclose(link.inverse(eta), mu, rtol=1e-13)
    for function, derivative in [
        (link.inverse, link.slope(eta)),
        (link.slope, link.slope(eta) * link.bend(eta)),
    ]:
        assert_allclose((function(eta + h) - function(eta - h)) / (2 * h), derivative, atol=1e-8)


@pytest.mark.parametrize("name", ["logit", "probit", "cloglog"])
def test_probabilities_stay_inside_0_and_1(name):
    family = Family("binomial", name)
    mu = family.linkinv(np.array([-1e9, 1e9]))
    assert 0 < mu[0] < mu[1] < 1
    assert np.isfinite(family.deviance(np.array([1.0, 0]), mu, np.ones(2)))


def test_log_likelihoods_are_the_distributions():
    mu, weights = np.array([0.2, 0.5, 0.9]), np.array([1.0, 2, 3])
    counts, trials = np.array([0.0, 2, 5]), np.array([4.0, 7, 5])
    found = Family("binomial", "logit").log_likelihood(
        counts / trials, mu, weights * trials, trials
    )
    assert_allclose(found, weights @ stats.binom.logpmf(counts, trials, mu))
    found = Family("poisson", "log").log_likelihood(counts, mu, weights, None)
    assert_allclose(found, weights @ stats.poisson.logpmf(counts, mu))
    spreads = np.sqrt(np.mean(weights * (counts - mu) ** 2) / weights)
    found = Family("gaussian", "identity").log_likelihood(counts, mu, weights, None)
    assert_allclose(found, stats.norm.logpdf(counts, mu, spreads).sum())


@pytest.mark.parametrize("seed", range(6))
def test_a_fit_that_ends_at_the_edge_of_its_family_stays_within_it(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=200)
    with pytest.warns(match="converged to the edge|did not converge"):
        fit = glm(x, rng.poisson(np.exp(2 * x)), family=poisson("identity"))
    assert np.isfinite(fit.deviance)
    assert_allclose(np.sum(residuals(fit) ** 2), fit.deviance)


@pytest.mark.parametrize("noise", [0.5, 1e-3])
def test_log_likelihoods_of_amounts_are_the_distributions(noise):
    mu, weights = np.array([0.2, 5, 90]), np.array([1.0, 2, 3])
    y = mu * (1 + noise * np.array([1, -1, 0.3]))
    family = Family("Gamma", "log")
    scale = family.deviance(y, mu, weights) / 6
    expected = weights @ stats.gamma.logpdf(y, 1 / scale, scale=mu * scale)
    assert_allclose(family.log_likelihood(y, mu, weights, None), expected)
    family = Family("inverse.gaussian", "log")
    scale = family.deviance(y, mu, weights) / 6
    expected = weights @ stats.invgauss.logpdf(y, mu * scale, scale=1 / scale)
    assert_allclose(family.log_likelihood(y, mu, weights, None), expected)


@pytest.mark.parametrize("seed", range(8))
def test_a_fit_slides_along_the_edge_to_the_best_point_on_it(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 3))
    y = 1.0 * (2 * x.sum(axis=1) > rng.logistic(size=60))
    with pytest.warns(match="converged to the edge"):
        fit = glm(x, y, family=binomial("log"))
    # At the constrained maximum, the gradient is a positive sum of the rows at the edge.
    z, mu = np.column_stack([np.ones(60), x]), fit.fitted_values
    gradient = z.T @ np.where(y == 1, 1, -mu / (1 - mu))
    assert optimize.nnls(z[mu > 1 - 1e-6].T, gradient)[1] < 1e-5
