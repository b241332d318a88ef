import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from rstyle import coef, glm, logLik, poisson, residuals
from rstyle.base.families import DISTRIBUTIONS, Distribution, Family, Poisson
from rstyle.base.links import LINKS, Link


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


class Gamma(Distribution):
    links, has_dispersion = ("inverse", "log"), True

    def can_give(self, y):
        return y > 0

    def variance(self, mu):
        return mu**2

    def variance_slope(self, mu):
        return 2 * mu

    def unit_deviances(self, y, mu):
        return 2 * (y / mu - 1 - np.log(y / mu))

    def starting_means(self, y, weights):
        return y


class NegativeBinomial(Poisson):
    canonical_link = None

    def __init__(self, theta):
        self.theta = theta

    def variance(self, mu):
        return mu + mu**2 / self.theta

    def variance_slope(self, mu):
        return 1 + 2 * mu / self.theta

    def unit_deviances(self, y, mu):
        return 2 * (self._log_density(y, y) - self._log_density(y, mu))

    def log_likelihood(self, y, mu, weights, trials):
        return weights @ self._log_density(y, mu)

    def _log_density(self, y, mu):
        return stats.nbinom.logpmf(y, self.theta, self.theta / (self.theta + mu))


def test_a_new_family_needs_only_its_entry(monkeypatch):
    inverse = Link(np.reciprocal, np.reciprocal, lambda eta: -(eta**-2), lambda eta: -2 / eta)
    monkeypatch.setitem(LINKS, "inverse", inverse)
    monkeypatch.setitem(DISTRIBUTIONS, "Gamma", Gamma)
    monkeypatch.setitem(DISTRIBUTIONS, "negbin", NegativeBinomial)
    rng = np.random.default_rng(0)
    x = rng.random(100)
    z, times = np.column_stack([np.ones(100), x]), rng.gamma(3, 1 / (1 + 2 * x))
    fit = glm(x, times, family=Family("Gamma", "inverse"))
    assert_allclose(z.T @ (times - 1 / (z @ coef(fit))), 0, atol=1e-9)
    with pytest.raises(ValueError, match="has 0, which Gamma cannot give"):
        glm(x, np.floor(times), family=Family("Gamma", "inverse"))
    counts = rng.poisson(3 * times)
    fit = glm(x, counts, family=Family("negbin", "log", (3,)))
    best = optimize.minimize(
        lambda beta: -stats.nbinom.logpmf(counts, 3, 3 / (3 + np.exp(z @ beta))).sum(), [0, 0]
    )
    assert_allclose([*coef(fit), logLik(fit)], [*best.x, -best.fun], rtol=1e-5)
