"""The Gamma and inverse Gaussian families."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import Gamma, anova, coef, data, glm, summary
from tests.models.recorded_families import MADE, R, assert_is_rs, inputs, words


@pytest.mark.parametrize("case", R["glm"], ids=lambda c: f"{c['family']}-{c['link']}-{c['set']}")
def test_fits_are_rs(case):
    family = getattr(rstyle, case["family"].replace(".", "_"))(case["link"])
    fit = glm(family=family, **inputs(case))
    assert_is_rs(fit, case)
    assert_allclose(anova(fit, test="F"), np.array(case["anova"], float), 1e-6, 1e-12)


def test_the_summary_prints_as_rs():
    printed = repr(summary(glm("mpg ~ weight", "Gamma", data("Auto"))))
    assert words([printed], "Deviance Res") == words(R["printed"]["Gamma"], "Deviance Res")


@pytest.mark.parametrize("family", ["Gamma", "inverse_gaussian", "inverse.gaussian"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_response_changes_no_test(family, unit):
    fits = [glm("amount ~ a", family, MADE.assign(amount=MADE.amount * u)) for u in (1, unit)]
    assert_allclose(*(coef(summary(fit))["t value"] for fit in fits), 1e-7)


def test_an_amount_of_0_is_refused():
    with pytest.raises(ValueError, match="count has 0, which Gamma cannot give"):
        glm("count ~ a", Gamma, MADE.assign(count=MADE["count"] % 2))
