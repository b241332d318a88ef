"""Fixtures that tests of every layer use."""

import pytest

from rstyle import data


@pytest.fixture
def credit():
    return data("credit")


@pytest.fixture
def fgl():
    return data("fgl")
