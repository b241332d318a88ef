import pytest

from rstyle import data
from rstyle.plots import pages


@pytest.fixture(autouse=True)
def default_par():
    pages.devices[:] = [pages.Device()]
    yield
    pages.devices[:] = [pages.Device()]


@pytest.fixture
def seats():
    return data("Carseats")
