import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from rstyle import data, eigen, svd

R = json.loads((Path(__file__).parents[1] / "reference" / "linalg.json").read_text())


def assert_same_directions(ours, theirs):
    turns = np.sum(np.conj(ours) * theirs, axis=0)
    assert_allclose(ours * turns / np.abs(turns), theirs, atol=1e-8)


@pytest.mark.parametrize("name", R["eigen"])
def test_eigen_matches_r(name):
    case = R["eigen"][name]
    values, vectors = (np.array(case[k][0]) + 1j * np.array(case[k][1]) for k in list(case)[1:])
    found = eigen(case["x"])
    assert_allclose(found.values, values, atol=1e-10)
    assert np.iscomplexobj(found.values) == (name == "complex")
    assert_same_directions(found.vectors, vectors)
    alone = eigen(case["x"], only_values=True)
    assert alone.vectors is None
    assert_allclose(alone.values, values, atol=1e-10)


@pytest.mark.parametrize("name", R["svd"])
def test_svd_matches_r(name):
    case = R["svd"][name]
    for x in (case["x"], pd.DataFrame(case["x"]), sparse.csr_array(np.array(case["x"]))):
        found = svd(x)
        assert_allclose(found.d, case["d"], atol=1e-10)
        assert_same_directions(found.u, np.array(case["u"]))
        assert_same_directions(found.v, np.array(case["v"]))


def test_a_large_symmetric_matrix_is_rebuilt_from_its_parts():
    x = np.cov(np.random.default_rng(0).normal(size=(80, 200)))
    found = eigen(x)
    assert (np.diff(found.values) <= 0).all()
    assert_allclose(found.vectors * found.values @ found.vectors.T, x, atol=1e-12)


def test_symmetry_is_judged_in_any_units():
    assert_allclose(eigen(np.array([[1, 4], [1, 1]]) * 1e-20).values, [3e-20, -1e-20])
    assert_allclose(eigen([[1e18, 0, 0], [0, 1, 4], [0, 1, 1]]).values, [1e18, 3, -1])
    assert_allclose(eigen([[1, 4], [1, 1]], symmetric=True).values, [2, 0], atol=1e-15)


def test_svd_gives_as_many_vectors_as_asked():
    x = np.arange(15.0).reshape(5, 3) ** 2
    assert (svd(x, nu=5, nv=1).u.shape, svd(x, nu=5, nv=1).v.shape) == ((5, 5), (3, 1))
    assert svd(x, nu=0).u is None
    assert_allclose(svd(x, nu=0, nv=0).d, svd(x).d)
    assert_allclose(svd([3, 4]).d, [5])


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="square"):
        eigen(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"missing or infinite.*'b'"):
        svd(pd.DataFrame({"a": [1, 2], "b": [1, np.nan]}))
    with pytest.raises((TypeError, ValueError), match="type"):
        svd(data("fgl"))
    with pytest.raises(ValueError, match="nu must be at most 2"):
        svd(np.eye(2), nu=3)
    with pytest.raises(MemoryError, match="Keep nu and nv"):
        svd(np.ones((1_000_000, 1)), nu=1_000_000)


@pytest.mark.parametrize("shape", [(2, 1), (40, 20), (300, 70)])
@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
def test_a_tall_svd_is_lapacks_signs_and_all(shape, unit):
    x = np.random.default_rng(0).normal(size=shape)
    u, d, v_rows = np.linalg.svd(x, full_matrices=False)
    parts = svd(x * unit)
    assert_allclose(parts.d / unit, d, rtol=1e-12)
    assert_allclose(parts.u, u, atol=1e-10)
    assert_allclose(parts.v, v_rows.T, atol=1e-10)
    assert_allclose(svd(x, nu=1, nv=0).u, u[:, :1], atol=1e-10)


def test_real_eigenvalues_are_real_on_every_numpy():
    found = eigen([[2, 1], [0, 3]])
    assert found.values.dtype == found.vectors.dtype == float
    assert eigen([[2, 1], [0, 3]], only_values=True).values.dtype == float
    assert_allclose(found.values, [3, 2])
