import numpy as np
import pandas as pd
import pytest

from rstyle import data
from tests.recorded import answers

SETS = answers("datasets")["sets"]


@pytest.mark.parametrize("name", SETS)
def test_a_data_set_is_rs(name):
    frame, expected = data(name), SETS[name]
    assert (frame.columns.tolist(), len(frame)) == (expected["names"], expected["rows"])
    labels = frame.index + 1 if isinstance(frame.index, pd.RangeIndex) else frame.index
    assert list(map(str, labels[-3:])) == expected["last_row_names"]
    factors = frame.select_dtypes("category")
    assert {key: list(factors[key].cat.categories) for key in factors} == dict(expected["levels"])
    numbers = frame.assign(**{key: factors[key].cat.codes + 1 for key in factors})
    np.testing.assert_allclose(np.arange(1, len(frame) + 1) @ numbers, expected["sums"], rtol=1e-12)
