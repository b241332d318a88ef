"""Comparing a fit with one that families.R recorded."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from rstyle import AIC, BIC, coef, confint, data, logLik, residuals, summary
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
