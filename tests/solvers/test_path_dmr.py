"""dmr's shared design must give what a Poisson path for each column would."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special

from rstyle.models.dmr.blocks import Job, fit_paths
from rstyle.solvers.path import GamlrSettings, fit_dmr, gamlr_path, prepare_dmr, refine_dmr

N, EMPTY = 240, 3


def example(p=4):
    """Ratings with many equal rows; one class is empty and one has a single count."""
    rng = np.random.default_rng(5)
    x = rng.integers(0, 3, (N // 2, p)).astype(float)[rng.integers(N // 2, size=N)]
    mu = rng.normal(size=N) / 2
    counts = rng.poisson(np.exp(mu[:, None] + x[:, :4] @ rng.normal(size=(4, 7)) / 3)).astype(float)
    counts[:, EMPTY], counts[:, 5] = 0, np.arange(N) == 8
    return x, mu, counts, rng.uniform(0.5, 2, N) * (np.arange(N) % 7 > 0)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    "options",
    [{}, {"gamma": 1}, {"standardize": False}, {"varweight": np.array([1, 2, 1, 0.5])}],
)
def test_merged_rows_give_each_columns_own_path(stored, options):
    x, mu, counts, weights = example()
    settings = GamlrSettings("poisson", tol=1e-12, **options)
    design = pickle.loads(pickle.dumps(prepare_dmr(stored(x), mu, settings, weights=weights)))
    assert len(design.cells.log_exposure) <= 3**4
    paths = fit_dmr(design, stored(counts))
    for c in range(len(paths)):
        alone = gamlr_path(x, counts[:, c], settings, weights=weights, shift=mu)
        for field in ("lambdas", "intercepts", "deviance", "df", "null_deviance", "values"):
            expected = pytest.approx(getattr(alone, field), rel=1e-5, abs=1e-5)
            assert getattr(paths[c], field) == expected, (c, field)
    assert paths.converged.all() and paths.intercepts[EMPTY, 0] == -np.inf


@pytest.mark.parametrize(("p", "gamma"), [(4, 0), (4, 1), (90, 0)])
def test_chunks_do_not_change_a_bit(p, gamma):
    x, mu, counts, _ = example(p)
    design = prepare_dmr(x, mu, GamlrSettings(gamma=gamma))
    together = fit_dmr(design, counts)
    for c in range(len(together)):
        alone = fit_dmr(design, counts[:, [c]])[0]
        for field in ("lambdas", "intercepts", "deviance", "df", "values"):
            assert np.array_equal(getattr(alone, field), getattr(together[c], field)), (c, field)


def test_held_out_deviances_are_those_of_refits():
    x, mu, counts, weights = example()
    settings = GamlrSettings("poisson", nlambda=10, tol=1e-12)
    foldids = np.random.default_rng(0).integers(3, size=counts.shape[::-1])
    paths = fit_paths(
        Job(prepare_dmr(x, mu, settings, weights=weights), None, True, False), counts, foldids
    )
    y, held = counts[:, 1], foldids[1] == 2
    refit = gamlr_path(
        x[~held], y[~held], settings, weights=weights[~held], shift=mu[~held],
        lambdas=paths.lambdas[1],
    )  # fmt: skip
    deviances = 2 * special.kl_div(y[held, None], np.exp(refit.link(x[held]) + mu[held, None]))
    expected = np.average(deviances, axis=0, weights=weights[held])
    assert paths.held_out[1, 2] == pytest.approx(expected, rel=1e-6)
    assert np.isfinite(paths.held_out[5]).all()


@pytest.mark.parametrize("options", [{}, {"gamma": 2}, {"lambda_start": 0}])
def test_the_refinement_minimises_the_multinomial_objective(options):
    x, mu, counts, weights = example()
    counts[:, 5] = counts[::-1, 0]
    design = prepare_dmr(x, mu, replace(GamlrSettings(tol=1e-10), **options), weights=weights)
    paths = fit_dmr(design, counts)
    segments = np.minimum(20 + 5 * np.arange(7), paths.lengths - 1)
    penalties = paths.penalties_at(design, segments)

    def assert_optimal(means, slopes):
        gradient = x.T @ (weights[:, None] * (means - counts))
        bound = np.where(slopes == 0, penalties.T, 0)
        assert np.all(abs(gradient + penalties.T * np.sign(slopes)) <= bound + 1e-3)

    intercepts, slopes = paths.coefficients_at(segments)
    assert_optimal(np.exp(mu[:, None] + intercepts + x @ slopes), slopes.toarray())
    exact = refine_dmr(x, sparse.csc_array(counts), design.settings, penalties, weights=weights)
    shares = special.softmax(exact.link(x, segments=0), axis=1)
    assert_optimal(shares * counts.sum(axis=1, keepdims=True), exact.coefficients(0))
    assert exact.converged.all() and not shares[:, EMPTY].any()


@pytest.mark.parametrize("stored", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("options", [{}, {"gamma": 1}, {"lambda_start": 0}])
@pytest.mark.parametrize("shared", [False, True])
def test_every_fold_of_merged_rows_is_the_refit_on_its_own_rows(stored, options, shared):
    x, mu, counts, weights = example()
    counts = counts[:, [0, EMPTY, 1]]
    foldids = np.random.default_rng(1).integers(3, size=counts.shape[::-1])
    foldids = foldids[[0, 0, 0]] if shared else foldids
    # Without the first class's fold 0, one column is constant and another repeats the first.
    x = np.column_stack([x, (foldids[0] == 0) * x[:, 1], np.where(foldids[0] == 0, 1, x[:, 0])])
    settings = GamlrSettings("poisson", nlambda=8, tol=1e-12, **options)
    design = prepare_dmr(stored(x), mu, settings, weights=weights)
    paths = fit_paths(Job(design, None, True, False), stored(counts), foldids)
    for c in (0, 2):
        for fold in range(3):
            y, held = counts[:, c], foldids[c] == fold
            refit = gamlr_path(
                x[~held], y[~held], settings, weights=weights[~held], shift=mu[~held],
                lambdas=paths.lambdas[c],
            )  # fmt: skip
            means = np.exp(refit.link(x[held]) + mu[held, None])
            expected = np.average(2 * special.kl_div(y[held, None], means), 0, weights[held])
            assert paths.held_out[c, fold] == pytest.approx(expected, rel=1e-6)
