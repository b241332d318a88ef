import json
from pathlib import Path

import pytest

from rstyle import data, gamlr


@pytest.fixture(scope="session")
def reference():
    return json.loads((Path(__file__).parents[1] / "reference/assess.json").read_text())


@pytest.fixture(params=["smooth", "tied"])
def recorded(request, reference):
    return reference["sets"][request.param]


@pytest.fixture(scope="session")
def lecture():
    """The lecture's probabilities of default, and the defaults."""
    credit = data("credit")
    fit = gamlr("Default ~ .^2", data=credit, family="binomial")
    return fit.predict(credit, type="response", select=22), credit.Default
