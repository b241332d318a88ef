"""The fits whose answers tests/reference/robust.R records."""

from functools import cache

import numpy as np
import pandas as pd

import rstyle
from tests.recorded import answers

R = answers("robust")
CASES = R["cases"]


def dataset(name="sim"):
    return pd.DataFrame(R["sim"]) if name == "sim" else rstyle.data(name)


@cache
def fitted_case(name):
    case = CASES[name]
    arguments = dict(case["args"] or {})
    if "family" in arguments:
        family = getattr(rstyle, arguments["family"].replace(".", "_"))
        arguments["family"] = family(arguments.pop("link")) if "link" in arguments else family()
    model = getattr(rstyle, case["model"].replace(".", "_"))
    return model(case["formula"], data=dataset(case["data"]), **arguments)


def assert_as_in_r(name, ours, theirs):
    tolerance = 1e-6 if CASES[name]["model"].startswith("glm") else 1e-8
    ours, theirs = (np.array(each, dtype=float).squeeze() for each in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-14)


def first_rows(fit, values):
    """R's fits were made without the rows of weight 0."""
    return np.asarray(values)[fit.prior_weights > 0][:6]


def words(text):
    """A printout's lines, without R's curly quotes and the spaces between columns."""
    lines = text.replace("\u2018", "'").replace("\u2019", "'").splitlines()
    return [line.split() for line in lines if line.strip()]
