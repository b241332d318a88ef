import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from rstyle.solvers.equal_rows import equal_rows


@pytest.mark.parametrize(
    "stored", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array]
)
@pytest.mark.parametrize("shape", [(1, 1), (2000, 1), (2000, 9)])
@pytest.mark.parametrize("tagged", [False, True])
def test_rows_are_numbered_by_their_first_copy(stored, shape, tagged):
    rng = np.random.default_rng(0)
    x = rng.choice([0.0, 1.0, -1.0], shape, p=[0.8, 0.1, 0.1])
    tags = rng.integers(3, size=len(x)) * tagged
    numbers = {}
    expected = [numbers.setdefault(tuple(row), len(numbers)) for row in np.column_stack([x, tags])]
    firsts, sets = equal_rows(stored(x), tags if tagged else None)
    assert_array_equal(sets, expected)
    assert_array_equal(firsts, np.unique(expected, return_index=True)[1])
