import pandas as pd
import pytest

from tests.recorded import answers


@pytest.fixture
def d():
    return pd.DataFrame(answers("resampling")["data"])
