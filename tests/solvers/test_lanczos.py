"""The greatest eigenvalues, on spectra that are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle.solvers.lanczos import greatest_eigen

SPECTRA = {
    "crowded, so that it restarts": np.linspace(1, 0, 3000),
    "a close repeat": np.r_[1.02, 1.01, 1.01, 1.01, np.linspace(1, 0, 500)],
    "far repeats": np.r_[[9] * 4, [5] * 4, np.linspace(1, 0, 200)],
    "two values": np.r_[[1] * 20, [0] * 80],
    "one value": np.ones(50),
    "low rank": np.r_[3, 2, np.zeros(60)],
    "zeros": np.zeros(40),
    "steep": np.logspace(0, -30, 90),
    "tiny": np.arange(7.0, 0, -1),
}


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("name", SPECTRA)
def test_it_finds_the_greatest_with_their_repeats(name, count):
    spectrum = SPECTRA[name]
    values, vectors = greatest_eigen(lambda vector: spectrum * vector, len(spectrum), count)
    assert_allclose(values, spectrum[:count], rtol=1e-10, atol=1e-13)
    assert_allclose(vectors * spectrum, vectors * values[:, None], atol=1e-8)
    assert_allclose(vectors @ vectors.T, np.eye(count), atol=1e-9)


def test_vectors_that_are_not_unique_are_the_same_each_time():
    spectrum = SPECTRA["two values"]
    one, other = (greatest_eigen(lambda vector: spectrum * vector, 100, 6)[1] for _ in range(2))
    assert_allclose(one, other)
