"""The Gamma and inverse Gaussian families."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rstyle
from rstyle import AIC, BIC, Gamma, anova, coef, confint, data, glm, logLik, residuals, summary
from tests.recorded import answers

R = answers("families")
MADE = pd.DataFrame(R["made"])


def inputs(case):
    frame = MADE if case["set"] == "made" else data(case["set"])
    return {"formula": case["formula"], "data": frame, "weights": "w" if case["weighted"] else None}


def assert_is_rs(fit, case):
    found = {
        "coef": coef(fit),
        "table": coef(summary(fit)),
        "dispersion": summary(fit).dispersion,
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "logLik": logLik(fit),
        "AIC": AIC(fit),
        "BIC": BIC(fit),
        "se_fit": fit.predict(type="response", se_fit=True).se_fit[:4],
        "confint": confint(fit).iloc[1],
    }
    for name, value in found.items():
        assert_allclose(value, np.array(case[name], float), 1e-6, 1e-14, err_msg=name)
    for kind, expected in case["residuals"].items():
        assert_allclose(residuals(fit, type=kind)[:4], expected, 1e-6)


def words(lines, start):
    """From the line that begins with `start`, whatever the spacing."""
    text = "\n".join(lines)
    return text[text.index(start) :].replace("‘", "'").replace("’", "'").split()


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
