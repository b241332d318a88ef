import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from rstyle import anova, coef, glm, glm_nb, summary, vcov
from tests.models.recorded_families import MADE, R, assert_is_rs, inputs, words


@pytest.mark.parametrize("case", R["glm_nb"], ids=lambda c: f"{c['link']}-{c['formula']}")
def test_fits_are_rs(case):
    fit = glm_nb(link=case["link"], **inputs(case))
    assert_is_rs(fit, case)
    for name in ("theta", "SE_theta", "twologlik"):
        assert_allclose(getattr(fit, name), case[name], 1e-6, err_msg=name)
    with pytest.warns(match="keep theta"):
        assert_allclose(anova(fit), np.array(case["anova"], float), 1e-6, 1e-12)


def test_the_summary_prints_as_rs():
    printed = repr(summary(glm_nb("count ~ a + f", MADE)))
    assert words([printed], "Deviance Res") == words(R["printed"]["glm_nb"], "Deviance Res")


def test_anova_between_fits_is_rs():
    table = anova(glm_nb("count ~ a + f", MADE), glm_nb("count ~ a", MADE))
    assert list(table.columns) == [name.strip() for name in R["between"]["names"]]
    assert list(table.Model) == R["between"]["model"]
    expected = np.array(R["between"]["numbers"], float)
    assert_allclose(table.drop(columns=["Model", "Test"]), expected, 1e-6)


def test_counts_with_no_overdispersion_get_the_poisson_fit():
    with pytest.warns(match="no overdispersion") as caught:
        fit = glm_nb("w ~ a", MADE)
    poisson = glm("w ~ a", "poisson", MADE)
    assert len(caught) == 1
    assert fit.theta == np.inf
    assert_allclose(coef(fit), coef(poisson))
    assert_allclose(vcov(fit), vcov(poisson))
    assert "Theta:  Inf" in repr(summary(fit))


@pytest.mark.parametrize(("theta", "mean"), [(0.02, 5), (1, 0.2), (300, 200), (1e6, 1e7), (2, 1e9)])
def test_theta_is_the_maximum_and_its_error_the_curvature(theta, mean):
    rng = np.random.default_rng(1)
    x = rng.normal(size=500)
    y = rng.negative_binomial(theta, theta / (theta + mean * np.exp(x / 3)))
    fit = glm_nb(x, y)
    tried = fit.theta + fit.SE_theta * np.array([[-0.1], [0], [0.1]])
    below, at, above = stats.nbinom.logpmf(y, tried, tried / (tried + fit.fitted())).sum(axis=1)
    assert abs(above - below) / 0.2 < 0.01  # The distance to the maximum, in standard errors.
    assert_allclose(2 * at - below - above, 0.1**2, 0.01)
    assert_allclose(fit.twologlik, 2 * at, 1e-6)


@pytest.mark.parametrize(("left", "message"), [("I(-count)", "negative"), ("I(0 * w)", "is 0 in")])
def test_what_is_not_counts_is_refused(left, message):
    with pytest.raises(ValueError, match=message):
        glm_nb(f"{left} ~ a", MADE)
