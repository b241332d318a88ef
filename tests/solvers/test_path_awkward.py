"""Awkward numbers, and the shortcuts that must not change an answer."""

import importlib
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special

from rstyle.solvers.path import (
    GamlrSettings,
    GlmnetSettings,
    gamlr_lambdas,
    gamlr_path,
    glmnet_path,
    mean_deviance,
    solver,
)

standardise = importlib.import_module("rstyle.solvers.path.standardise")

FAMILIES = ["gaussian", "binomial", "poisson"]


@pytest.fixture(params=[np.asarray, np.asfortranarray, sparse.csc_array])
def stored(request, monkeypatch):
    monkeypatch.setattr(standardise, "SMALL_CELLS", 0)
    return request.param


def example(family, n=200, p=6):
    """Two full columns, and others that are mostly 0."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=(n, p))
    x[:, 2:] *= rng.random((n, p - 2)) < 0.2
    link = x[:, 0] - x[:, 1] / 2 + x[:, 2]
    y = {
        "gaussian": link + rng.normal(size=n),
        "binomial": 1.0 * (link > rng.logistic(size=n)),
        "poisson": 1.0 * rng.poisson(np.exp(link / 2)),
    }[family]
    return x, y


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-8), (0, 1e-120), (0, 1e120)])
def test_units_do_not_matter(stored, family, shift, scale):
    x, y = example(family)
    plain = gamlr_path(x, y, GamlrSettings(family))
    scales = np.array([scale, 1, scale, 1, 1, 1])
    path = gamlr_path(stored(x * scales + [shift, 0, 0, 0, 0, 0]), y, GamlrSettings(family))
    assert path.coefficients() * scales[:, None] == pytest.approx(plain.coefficients(), abs=1e-5)
    assert np.array_equal(path.df, plain.df)


def test_a_response_far_from_zero_keeps_its_digits():
    x, y = example("gaussian")
    plain, path = (gamlr_path(x, y + level, GamlrSettings()) for level in (0, 1e9))
    assert path.coefficients() == pytest.approx(plain.coefficients(), abs=1e-6)
    assert path.deviance == pytest.approx(plain.deviance, rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"gamma": 2}, {"gamma": np.inf}, {"lambda_start": 0}])
def test_the_first_copy_takes_the_effect(stored, family, options):
    x, y = example(family)
    copies = np.column_stack([x, x[:, 0], x[:, 2], 3 - 2 * x[:, 1], -x[:, 2], np.full(200, 0.1)])
    settings = GamlrSettings(family, **options)
    coefficients = gamlr_path(stored(copies), y, settings).coefficients()
    assert not coefficients[6:].any()
    assert coefficients[:6] == pytest.approx(gamlr_path(x, y, settings).coefficients(), abs=1e-5)


def test_a_copy_with_a_smaller_penalty_takes_the_effect():
    x, y = example("gaussian")
    settings = GamlrSettings(varweight=np.array([1, 1, 0.5]))
    coefficients = gamlr_path(x[:, [0, 1, 0]], y, settings).coefficients()
    assert not coefficients[0].any() and coefficients[2, -1] > 0.5


def test_no_penalty_is_least_squares_without_the_later_dependent_column():
    x, y = example("gaussian")
    path = gamlr_path(np.column_stack([x, x[:, 0] + x[:, 1]]), y, GamlrSettings(lambda_start=0))
    expected = np.linalg.lstsq(np.column_stack([np.ones(200), x]), y)[0]
    assert [*path.intercepts, *path.coefficients(0)] == pytest.approx([*expected, 0], abs=1e-10)


@pytest.mark.parametrize(
    ("family", "value", "intercept"),
    [("gaussian", 0.1, 0.1), ("poisson", 3, np.log(3)), ("poisson", 0, -np.inf)],
)
def test_a_constant_response_gives_the_null_model(stored, family, value, intercept):
    x, y = stored(example(family)[0]), np.full(200, float(value))
    for path in gamlr_path(x, y, GamlrSettings(family)), glmnet_path(x, y, GlmnetSettings(family)):
        assert list(path.lambdas) == [0] and not path.coefficients().any()
        assert path.intercepts == pytest.approx([intercept])
        assert path.converged.all()


@pytest.mark.parametrize("options", [{}, {"lambda_start": 0}, {"gamma": np.inf}, {"gamma": 10}])
def test_separation_gives_a_finite_path_and_a_flag(stored, options):
    x, y = example("binomial")
    settings = GamlrSettings("binomial", **options)
    path = gamlr_path(stored(x), 1.0 * (x[:, 0] > 0), settings)
    assert path.separated
    assert np.isfinite(path.coefficients()).all() and np.isfinite(path.deviance).all()
    assert not gamlr_path(stored(x), y, settings).separated


def test_a_free_column_that_separates_some_rows_is_flagged():
    x, y = example("binomial")
    x[:, 5] = y * (np.arange(200) < 20)
    settings = GamlrSettings("binomial", varweight=np.array([1, 1, 1, 1, 1, 0.0]))
    assert gamlr_path(x, y, settings).separated


def test_huge_counts_converge():
    x, _ = example("poisson")
    y = np.random.default_rng(0).poisson(np.exp(15 + x[:, 0])).astype(float)
    path = gamlr_path(x, y, GamlrSettings("poisson", lambda_min_ratio=1e-8))
    assert path.converged.all()
    assert path.coefficients(-1) == pytest.approx([1, 0, 0, 0, 0, 0], abs=1e-3)


def test_running_out_of_passes_is_reported():
    x, y = example("binomial")
    path = gamlr_path(x, y, GamlrSettings("binomial", nlambda=2, maxit=1))
    assert not path.converged[-1]


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_are_the_same_as_a_subset(stored, family):
    x, y = example(family)
    rng = np.random.default_rng(0)
    rows, weights, shift = rng.permutation(200)[:150], rng.random(200), rng.random(200)
    given = stored(x)
    if isinstance(given, np.ndarray):
        given.flags.writeable = False
    settings = GamlrSettings(family)
    path = gamlr_path(given, y, settings, weights=weights, shift=shift, rows=rows)
    subset = gamlr_path(x[rows], y[rows], settings, weights=weights[rows], shift=shift[rows])
    assert path.link(given, rows) == pytest.approx(subset.link(x[rows]), abs=1e-5)
    assert path.nobs == 150


def test_unsorted_and_repeated_sparse_entries_are_left_as_they_are(monkeypatch):
    monkeypatch.setattr(standardise, "SMALL_CELLS", 0)
    entries = ([1.0, 2, 3, 0, 4, 5], [7, 2, 7, 4, 9, 1], [0, 4, 6])
    x, y = sparse.csc_array(entries, shape=(10, 2)), np.arange(10.0)
    path = gamlr_path(x, y, GamlrSettings())
    assert list(x.indices) == entries[1]
    dense = gamlr_path(x.toarray(), y, GamlrSettings())
    assert path.coefficients() == pytest.approx(dense.coefficients())


@pytest.mark.parametrize("family", FAMILIES)
def test_the_grid_is_known_before_the_fit(family):
    x, y = example(family)
    settings = GamlrSettings(family, gamma=1, varweight=np.arange(6.0))
    assert np.array_equal(gamlr_lambdas(x, y, settings), gamlr_path(x, y, settings).lambdas)


@pytest.mark.parametrize("gram_limit", [0, 200])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_forked_path_is_the_same_path_on_any_number_of_threads(family, gram_limit, monkeypatch):
    x, y = example(family, n=300, p=150)
    settings = GamlrSettings(family, lambda_min_ratio=0.05, tol=1e-13)
    whole = gamlr_path(x, y, settings)
    monkeypatch.setattr(solver, "largest_gram", lambda design: gram_limit)
    monkeypatch.setattr(solver, "FORK_COST", 1)
    forked = []
    for threads in "13":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        forked.append(gamlr_path(x, y, settings))
    assert np.array_equal(forked[0].values, forked[1].values)
    assert forked[0].link(x) == pytest.approx(whole.link(x), abs=1e-4)
    assert np.array_equal(forked[0].df, whole.df)
    assert forked[0].deviance == pytest.approx(whole.deviance, rel=1e-5)


def test_a_leap_that_crawls_is_given_up(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1)) + 0.1 * rng.normal(size=(300, 100))
    y = np.eye(3)[np.argmax(x[:, :3] * [1, -1, 0] + rng.gumbel(size=(300, 3)), axis=1)]
    settings = GlmnetSettings("multinomial", nlambda=30, lambda_min_ratio=0.003)
    monkeypatch.setattr(solver, "largest_gram", lambda design: 0)
    monkeypatch.setattr(solver, "FORK_COST", np.inf)
    whole = glmnet_path(x, y, settings)
    monkeypatch.setattr(solver, "FORK_COST", 1)
    monkeypatch.setattr(solver, "LEAP_PASSES", 20)
    forked = glmnet_path(x, y, settings)
    assert forked.converged.all() and np.array_equal(forked.values, whole.values)


def test_a_nearly_saturated_sparse_path_takes_few_passes():
    rng = np.random.default_rng(0)
    x = sparse.random_array((1000, 6000), density=0.003, format="csc", rng=rng)
    path = gamlr_path(x, rng.normal(size=1000), GamlrSettings(lambda_min_ratio=0.05))
    assert path.converged.all() and path.nonzero[-1] > 800
    assert path.passes < 8000  # Without momentum, it takes over 10,000.


def test_each_view_of_a_path_agrees():
    x, _ = example("gaussian")
    y = np.eye(3)[np.argmax(x[:, :3], axis=1)]
    settings = GlmnetSettings("multinomial", nlambda=8, lambda_min_ratio=0.1)
    path = pickle.loads(pickle.dumps(glmnet_path(x, y, settings)))
    table = path.coefficients()
    links = np.einsum("ij,jkt->ikt", x, table) + path.intercepts.T
    assert path.link(x) == pytest.approx(links)
    assert path.link(sparse.csc_array(x), np.array([5, 2]), 0) == pytest.approx(links[[5, 2], :, 0])
    assert len(glmnet_path(x, y, replace(settings, nlambda=1)).lambdas) == 1


def test_the_fast_exp_and_log_are_exact_to_rounding():
    links = np.concatenate([np.linspace(-40, 40, 4001), [-500, 500]])[None]
    one = np.ones(1)
    assert mean_deviance("poisson", 0 * one, links) == pytest.approx(
        2 * np.exp(links[0]), rel=1e-13, abs=0
    )
    assert mean_deviance("binomial", one, links) == pytest.approx(
        -2 * special.log_expit(links[0]), rel=1e-13, abs=0
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("ratio", [1e-2, 1e-4, 1e-6, 1e-9])
def test_a_forked_path_stops_early_at_the_same_segment(family, ratio, monkeypatch):
    x, y = example(family, n=300, p=20)
    settings = GlmnetSettings(family, lambda_min_ratio=ratio, thresh=1e-12)
    whole = glmnet_path(x, y, settings)
    monkeypatch.setattr(solver, "largest_gram", lambda design: 0)
    monkeypatch.setattr(solver, "FORK_COST", 0)
    assert glmnet_path(x, y, settings).link(x) == pytest.approx(whole.link(x), abs=1e-5)


def test_a_crowd_of_nearly_equal_columns_takes_few_passes():
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.normal(size=(100, 2000)), axis=1)
    path = gamlr_path(x, x[:, ::300].sum(axis=1) + rng.normal(size=100), GamlrSettings())
    assert path.converged.all() and path.passes < 1000


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [None, np.arange(10, 150)])
def test_columns_are_standardised_alike_on_any_number_of_threads(order, rows, monkeypatch):
    x, y = example("binomial")
    x = np.array(x, order=order)
    alone = gamlr_path(x, y, GamlrSettings("binomial"), rows=rows)
    monkeypatch.setattr(standardise, "THREADED_CELLS", 0)
    for threads in "129":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        path = gamlr_path(x, y, GamlrSettings("binomial"), rows=rows)
        assert np.array_equal(path.values, alone.values)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_path_that_stalls_at_a_limit_of_zero_goes_on(family):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(200, 2))
        y = rng.poisson(np.exp(x @ [1, -0.2]))
        y = np.minimum(y, 1) if family == "binomial" else y
        assert len(glmnet_path(x, y, GlmnetSettings(family, upper_limits=0)).lambdas) == 100
