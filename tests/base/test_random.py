import numpy as np
import pytest
from numpy.testing import assert_allclose

from rstyle import rnorm, runif, sample, sample_int, set_seed
from tests.recorded import answers


@pytest.mark.parametrize("r", answers("formulas")["draws"], ids=lambda r: f"{r['seed']}{r['kind']}")
def test_a_run_of_draws_is_rs(r):
    set_seed(r["seed"], r["kind"])
    assert list(sample_int(214, 5) + 1) == r["few"]
    assert list(sample(range(1, 10))) == r["shuffle"]
    assert_allclose(runif(3, -1, 2), r["uniform"], 1e-11)
    assert_allclose(rnorm(4, [0, 10], 2), r["normal"], 1e-11)
    assert list(sample_int(6, 8, True) + 1) == r["repeats"]
    assert list(sample_int(70000, 4) + 1) == r["large"]
    assert list(sample_int(65537, 3) + 1) == r["edge"]
    assert list(sample_int(10**7, 3, True) + 1) == r["huge"]
    assert sample_int(1, 1) + 1 == r["one"]
    assert list(sample(["x", "y", "z"], 2)) == r["letters"]
    assert_allclose(runif(1), r["last"], 1e-11)
    set_seed(1)


@pytest.mark.parametrize("replace", [True, False])
def test_weighted_draws_follow_their_weights(replace):
    set_seed(1)
    first = [sample_int(4, 2, replace, prob=[1, 0, 6, 3])[0] for _ in range(3000)]
    assert_allclose(np.bincount(first) / 3000, [0.1, 0, 0.6, 0.3], atol=0.03)


def test_a_huge_population_is_never_listed():
    assert len(set(sample_int(10**15, 100))) == 100


@pytest.mark.parametrize(
    "slip", [lambda t: -t, lambda t: ~t, lambda t: -1 * t, lambda t: t * -1, np.negative]
)
def test_negating_positions_points_to_drop_rows(slip):
    with pytest.raises(ValueError, match="drop_rows"):
        slip(sample_int(214, 10))


def test_sample_of_a_number_points_to_sample_int():
    with pytest.raises(TypeError, match=r"sample_int\(214, 10\)"):
        sample(214, 10)


def test_too_large_a_sample_is_refused():
    with pytest.raises(ValueError, match="replace=True"):
        sample_int(3, 4)
