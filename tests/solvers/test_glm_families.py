import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from rstyle import glm, poisson, residuals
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
    assert np.isfinite(family.deviance(np.array([1.0, 0]), mu, np.ones(2), is_binary=True))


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


@pytest.mark.filterwarnings("ignore:The fit did not converge")
@pytest.mark.parametrize("seed", range(6))
def test_a_fit_that_ends_at_the_edge_of_its_family_stays_within_it(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=200)
    fit = glm(x, rng.poisson(np.exp(2 * x)), family=poisson("identity"))
    assert np.isfinite(fit.deviance)
    assert_allclose(np.sum(residuals(fit) ** 2), fit.deviance)
