import pytest

from tests.contract.models import MODELS, example


def pytest_generate_tests(metafunc):
    """A test that takes `model` runs on every model, or on those that its `where` mark accepts."""
    if "model" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("where")
        chosen = [model for model in MODELS if mark is None or mark.kwargs["holds"](model)]
        assert chosen
        metafunc.parametrize("model", chosen, ids=str)


@pytest.fixture
def rows():
    return example()


@pytest.fixture
def new():
    return example(12, seed=1)
