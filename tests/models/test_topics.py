"""topics, against the mathematics and against counts whose topics are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special

from rstyle import plot, predict, runif, set_seed, summary, topics, which_max
from rstyle.solvers.topics import ascent, curvature, search


def simulated(documents=200, words=120, count=4, length=60, spread=0.1, seed=0):
    rng = np.random.default_rng(seed)
    theta = rng.dirichlet(np.full(words, spread), count).T
    omega = rng.dirichlet(np.full(count, 1 / count), documents)
    return rng.multinomial(rng.poisson(length, documents), omega @ theta.T), theta, omega


def log_posterior(x, theta, omega, shape):
    prior = shape * np.log(theta).sum() + np.log(omega).sum() / omega.shape[1]
    return special.xlogy(x, omega @ theta.T).sum() + prior


@pytest.fixture(scope="module")
def known():
    x = simulated()[0]
    x[7], x[:, 5] = 0, 0
    return x, topics(sparse.csr_array(x), 4, tol=1e-8)


def test_simulated_topics_are_recovered():
    x, theta, omega = simulated()
    fit = topics(x, 4)
    distances = np.abs(theta[:, :, None] - fit.theta.to_numpy()[:, None]).sum(axis=0) / 2
    pairs = optimize.linear_sum_assignment(distances)
    assert distances[pairs].max() < 0.08
    assert np.abs(fit.omega.to_numpy()[:, pairs[1]] - omega).mean() < 0.05


@pytest.mark.parametrize("shape", [None, 0.5])
def test_the_fit_is_a_stationary_point_of_the_stated_objective(known, shape):
    x = known[0]
    fit = topics(x, 4, shape, tol=1e-9, nstart=1)
    theta, omega, shape = fit.theta.to_numpy(), fit.omega.to_numpy(), shape or 1 / (4 * 120)
    assert fit.objective == pytest.approx(log_posterior(x, theta, omega, shape), rel=1e-12)
    ratios = x / (omega @ theta.T)
    by_word, by_document = theta * (ratios.T @ omega) + shape, omega * (ratios @ theta) + 1 / 4
    assert_allclose(theta, by_word / by_word.sum(axis=0), rtol=1e-3)
    assert_allclose(omega, by_document / by_document.sum(axis=1, keepdims=True), rtol=1e-7)
    assert fit.omega.sum().is_monotonic_decreasing


def test_the_search_does_as_well_as_a_start_at_the_truth():
    x, theta, _ = simulated(300, 200, 12, 40, seed=1)
    assert topics(x, 12, nstart=1).objective > topics(x, 12, initopics=theta).objective - 5


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"documents": 600, "length": 10},
        {"documents": 60, "words": 40, "length": 2000, "spread": 1},
        {"words": 300, "length": 200, "spread": 0.5},
    ],
)
def test_the_true_number_of_topics_is_chosen(design):
    fit = topics(simulated(**design)[0], [8, 2, 3, 4, 5, 6], nstart=1)
    assert fit.K == which_max(fit.BF) == 4
    assert list(fit.BF.index) == [2, 3, 4, 5, 6]


def test_counts_without_topics_say_so_and_kill_0_tries_every_k():
    x = simulated(count=1)[0]
    fit = topics(x, range(2, 6), kill=0, nstart=1)
    assert len(fit.BF) == 4
    assert "A single topic" in repr(fit)
    assert topics(x, [1, 2], nstart=1).K == 1


def test_a_documents_evidence_is_its_integral():
    x = sparse.csr_array([[3.0, 0, 1], [0, 0, 0], [40, 2, 0]])
    counts = x.toarray() + 1 / 3
    exact = special.gammaln(counts).sum(axis=1) - special.gammaln(counts.sum(axis=1))
    found = curvature.document_evidence(x, np.eye(3), curvature.document_weights(x, np.eye(3)))
    assert_allclose(found, exact - 3 * special.gammaln(1 / 3), atol=1e-8)


def test_an_empty_document_and_an_unused_word_keep_their_places(known):
    fit = known[-1]
    assert_allclose(fit.omega.loc[7], 0.25)
    assert 0 < fit.theta.loc["V6"].max() < 1e-5
    assert "V6" not in set(summary(fit, nwrd=500).phrases.phrase)


@pytest.mark.parametrize("size", [1e-3, 1, 1e6])
def test_new_documents_get_their_best_weights(known, size):
    fit, new = known[-1], size * simulated(30, length=8, spread=2, seed=5)[0]
    predicted, theta = predict(fit, newcounts=new, loglhd=True), fit.theta.to_numpy()
    omega = predicted["W"].to_numpy()
    shares = omega * (new / (omega @ theta.T) @ theta) + 1 / 4
    assert_allclose(omega, shares / shares.sum(axis=1, keepdims=True), rtol=1e-7)
    assert predicted["L"] == pytest.approx(special.xlogy(new, omega @ theta.T).sum())


def test_summary_lists_words_by_lift(known):
    x, fit = known[0], known[-1]
    lift = (fit.theta[2] / (x.sum(axis=0) / x.sum()))[x.any(axis=0)].nlargest(3)
    listed = summary(fit, nwrd=3)
    assert_allclose(listed.phrases.query("topic == 2").lift, lift)
    assert f"[2] {str(list(lift.index))[1:-1]} ({100 * fit.omega[2].mean():.1f})" in repr(listed)


def test_blocks_of_documents_give_the_same_on_any_threads(known, monkeypatch):
    x = known[0]
    whole = topics(x, 4, nstart=1, bf=True)
    monkeypatch.setattr(ascent, "PRODUCTS_PER_BLOCK", 4000)
    monkeypatch.setattr(curvature, "CELLS_AT_A_TIME", 1000)
    assert ascent.block_count(sparse.csr_array(x), 4) == 4
    fits = []
    for threads in "13":
        monkeypatch.setenv("RSTYLE_NUM_THREADS", threads)
        fits.append(topics(x, 4, bf=True))
    assert_array_equal(fits[0].theta, fits[1].theta)
    assert_array_equal(fits[0].omega, fits[1].omega)
    assert fits[0].BF[4] == fits[1].BF[4] == pytest.approx(whole.BF[4], abs=1)


def test_it_leaves_the_random_stream_alone_and_shows_progress(known, capsys):
    set_seed(1)
    expected = runif(1)
    set_seed(1)
    topics(known[0], 2, verb=1)
    assert runif(1) == expected
    assert "2 topics" in capsys.readouterr().err


def test_an_unfinished_climb_warns(known, monkeypatch):
    monkeypatch.setattr(search, "MOST_PASSES", 3)
    with pytest.warns(UserWarning, match="still rising"):
        topics(known[0], 4, nstart=1)


def test_the_plots(known):
    fit = topics(known[0], [3, 4], nstart=1)
    assert plot(fit).images[0].get_array().shape == (200, 4)
    assert_allclose([bar.get_width() for bar in plot(fit, "usage").patches], 100 * fit.omega.mean())
    assert_array_equal(plot(fit, "BF").lines[0].get_ydata(), fit.BF)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"counts": pd.DataFrame({"a": [1, 2], "b": [1, -1]})}, "'b' has a negative"),
        ({"counts": np.zeros((3, 3))}, "every count is 0"),
        ({"K": None}, "K is missing"),
        ({"K": 2.5}, "whole number"),
        ({"K": [2, 5]}, "more than the 4 words"),
        ({"shape": 0}, "shape must be at least"),
        ({"initopics": np.ones((4, 3))}, "4 words × 2 topics"),
        ({"initopics": -np.ones((4, 2))}, "probabilities"),
        ({"counts": sparse.eye_array(200_000), "K": 100_000}, "over the limit"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        topics(**{"counts": np.eye(4), "K": 2} | changes)


def test_the_summary_takes_n_for_nwrd():
    fit = topics(np.random.default_rng(1).poisson(2, (20, 8)), K=2)
    assert repr(summary(fit, n=2)) == repr(summary(fit, nwrd=2)) != repr(summary(fit))
