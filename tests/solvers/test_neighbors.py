"""Every search gives the votes that all the distances, worked out directly, would give."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rstyle.base.random import set_seed
from rstyle.solvers.neighbors import search
from rstyle.solvers.neighbors.voting import leave_one_out_errors, neighbor_votes, winners

NCLASS = 3
METHODS = ["scan", "tree", "products", "sparse", "made sparse"]


def true_votes(train, classes, test, k):
    queries = train if test is None else test
    distances = np.array([((train - query) ** 2).sum(axis=1) for query in queries])
    if test is None:
        np.fill_diagonal(distances, np.inf)
    kth = np.sort(distances, axis=1)[:, [k - 1]]
    return (distances <= kth * (1 + 1e-4)) @ np.eye(NCLASS, dtype=int)[classes]


def votes_by(method, train, classes, test, k, **options):
    """Make the rules choose `method`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "MOST_QUERIES_TO_SCAN", np.inf if method == "scan" else 0)
        patch.setattr(search, "MOST_STEPS_TO_SCAN", 0)
        patch.setattr(search, "FEWEST_QUERIES_FOR_TREE", 0 if method == "tree" else np.inf)
        patch.setattr(search, "FEW_COLUMNS", 0)
        patch.setattr(search, "STEPS_FOR_TREE", np.inf)
        patch.setattr(search, "MOST_SHARED_FOR_SPARSE", 2)
        patch.setattr(search, "WIDEST_FOR_TREE", 0 if method == "made sparse" else np.inf)
        if method.endswith("sparse"):
            patch.setattr(search, "LEAST_DENSITY_FOR_DENSE", 2)
        if method == "sparse":
            train = sparse.csc_array(train)
        return neighbor_votes(train, classes, NCLASS, test, k, **options)


def far_apart_clusters(rng, shape):
    return rng.normal(size=shape) + 1e7 * rng.integers(0, 2, (shape[0], 1))


def one_outlier(rng, shape):
    x = rng.normal(size=shape)
    x[-1] = 1e30
    return x


def on_a_sphere(rng, shape):
    """From the centre, every distance is within a few times the tolerance of the others."""
    x = rng.normal(size=shape)
    x *= (1 + 3e-4 * rng.random((shape[0], 1))) / np.linalg.norm(x, axis=1, keepdims=True)
    x[:3] = 0
    return x


SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "shifted": lambda rng, shape: rng.normal(size=shape) + 1e9,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-70,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e140,
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-8, 8, shape[1]),
    "skewed": lambda rng, shape: np.exp(8 * rng.normal(size=shape)),
    "tenths": lambda rng, shape: rng.integers(0, 6, shape) / 10,
    "mostly zeros": lambda rng, shape: rng.poisson(0.1, shape).astype(float),
    "identical": lambda rng, shape: np.ones(shape),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "clusters": far_apart_clusters,
    "outlier": one_outlier,
    "sphere": on_a_sphere,
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_data(method, shape):
    rng = np.random.default_rng(1)
    for width, k in [(1, 1), (3, 5), (20, 4), (7, 120)]:
        x, classes = SHAPES[shape](rng, (1530, width)), rng.integers(0, NCLASS, 1500)
        test, train = x[:30], x[30:]
        np.testing.assert_array_equal(
            votes_by(method, train, classes, test, k), true_votes(train, classes, test, k)
        )


@pytest.mark.parametrize("method", METHODS)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(2, 300),
    width=st.integers(1, 12),
    shape=st.sampled_from(list(SHAPES)),
    share=st.floats(0, 1),
)
def test_leaving_one_out_for_any_size_and_k(method, seed, rows, width, shape, share):
    rng = np.random.default_rng(seed)
    train, classes = SHAPES[shape](rng, (rows, width)), rng.integers(0, NCLASS, rows)
    k = max(1, round(share * (rows - 1)))
    np.testing.assert_array_equal(
        votes_by(method, train, classes, None, k), true_votes(train, classes, None, k)
    )


@pytest.mark.parametrize("method", METHODS)
def test_more_tied_rows_than_a_shortlist_holds(method):
    train, classes = np.eye(700), np.arange(700) % NCLASS
    assert votes_by(method, train, classes, np.zeros((2, 700)), 1).tolist() == [[234, 233, 233]] * 2


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("width", [767, 1700])
def test_wide_rows(shape, width, monkeypatch):
    monkeypatch.setattr(search, "WIDEST_FOR_FLOAT32", 1000)
    rng = np.random.default_rng(5)
    x, classes = SHAPES[shape](rng, (306, width)), rng.integers(0, NCLASS, 300)
    test, train = x[:6], x[6:]
    np.testing.assert_array_equal(
        votes_by("products", train, classes, test, 3), true_votes(train, classes, test, 3)
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", ["C", "F"])
def test_repeated_indicator_rows_with_hundreds_of_ties(method, order):
    rng = np.random.default_rng(6)
    x = np.asarray(0.3 * np.eye(500)[rng.integers(500, size=1220)] + 0.0, order=order)
    x[:, :2] += 1e-6 * rng.integers(0, 3, (len(x), 2))
    test, train, classes = x[:20], x[20:], rng.integers(0, NCLASS, 1200)
    for k in (1, 4, 30):
        np.testing.assert_array_equal(
            votes_by(method, train, classes, test, k), true_votes(train, classes, test, k)
        )


def test_values_whose_squares_underflow():
    rng = np.random.default_rng(2)
    train, classes = rng.normal(size=(50, 2)), rng.integers(0, NCLASS, 50)
    np.testing.assert_array_equal(
        neighbor_votes(train * 1e-200, classes, NCLASS, None, 3),
        true_votes(train, classes, None, 3),
    )


@pytest.mark.parametrize("method", METHODS)
def test_without_use_all_the_tied_rows_are_a_fair_sample(method):
    # One row of class 0 is nearest. Two places remain for a tied row of class 1 and three of 2.
    train = np.array([[0.5], [1.0], [1.0], [-1.0], [-1.0], [9.0]])
    set_seed(1)
    votes = votes_by(
        method, train, np.array([0, 1, 2, 2, 2, 1]), np.zeros((4000, 1)), 3, use_all=False
    )
    assert set(map(tuple, votes.tolist())) == {(1, 1, 1), (1, 0, 2)}
    assert votes[:, 1].mean() == pytest.approx(0.5, abs=0.03)


def test_without_use_all_a_row_never_votes_for_itself():
    train, classes = np.array([[0.0], [0.0], [0.0], [5.0]]), np.array([0, 1, 1, 2])
    for k in (1, 2, 3):
        votes = neighbor_votes(train, classes, NCLASS, None, k, use_all=False)
        assert (votes.sum(axis=1) == k).all()
        assert votes[0, 0] == votes[3, 2] == 0


def test_tied_classes_win_equally_often():
    set_seed(1)
    decided = winners(np.tile(np.int32([0, 2, 1, 2, 2]), (6000, 1)), 7, 0)
    np.testing.assert_allclose(np.bincount(decided) / 6000, [0, 1 / 3, 0, 1 / 3, 1 / 3], atol=0.02)


@pytest.mark.parametrize("shape", ["normal", "tenths"])
def test_the_error_curve_is_the_expected_error_at_each_k(shape):
    rng = np.random.default_rng(3)
    train, classes = SHAPES[shape](rng, (400, 3)), rng.integers(0, NCLASS, 400)
    ks, expected = np.array([1, 2, 3, 10, 399]), []
    for k in ks:
        votes = true_votes(train, classes, None, k)
        leads = votes == votes.max(axis=1, keepdims=True)
        expected.append(1 - np.mean(leads[np.arange(400), classes] / leads.sum(axis=1)))
    np.testing.assert_allclose(leave_one_out_errors(train, classes, NCLASS, ks), expected)


@pytest.mark.parametrize("width", [2, 30])
def test_a_large_search_is_exact_and_small_on_any_number_of_threads(width, monkeypatch):
    rng = np.random.default_rng(4)
    train, test = rng.normal(size=(40_000, width)), rng.normal(size=(3000, width))
    classes = rng.integers(0, NCLASS, len(train))
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "1")
    alone = neighbor_votes(train, classes, NCLASS, test, 5)
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "3")
    tracemalloc.start()
    together = neighbor_votes(train, classes, NCLASS, test, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(together, alone)
    np.testing.assert_array_equal(alone[::150], true_votes(train, classes, test[::150], 5))
    assert peak < 2 * (train.nbytes + test.nbytes) + 2e6
