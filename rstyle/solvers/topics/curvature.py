"""What the Hessian's blocks give: each document's weights, and the evidence for a number of topics.

There is a block per document and one per word, both in the logs of the probabilities.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse, special

from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import check_interrupt
from rstyle.parallel.threads import one_blas_thread
from rstyle.solvers.topics.ascent import Block, normalise
from rstyle.solvers.topics.kernels import share_products

CELLS_AT_A_TIME = 250_000
NEWTON_STEPS = 500
# A document is done when no weight would change by more than this share.
SETTLED = 1e-8
# No step takes a weight below this share of itself.
DEEPEST_CUT = 0.05
# The prior variance of a word's log probability in a topic, for the evidence.
WORD_VARIANCE = 10.0


def document_weights(
    x: sparse.csr_array, theta: np.ndarray, start: np.ndarray | None = None, verb: Any = 0
) -> np.ndarray:
    """Each document's `omega` given `theta`. The maximum is unique: `start` only saves time."""
    topics, theta = theta.shape[1], np.array(theta, order="C")
    omega = (
        np.full((x.shape[0], topics), 1 / topics) if start is None else np.array(start, order="C")
    )
    _by_parts(lambda rows: _maximise(x[rows], theta, omega[rows]), len(omega), topics, verb)
    return omega


def log_likelihood(x: sparse.csr_array, theta: np.ndarray, omega: np.ndarray) -> float:
    """Σ x log(omega theta')."""

    def of_part(rows: slice) -> float:
        return _products(x[rows], omega[rows], theta)[1].sum()

    return float(sum(_by_parts(of_part, *omega.shape)))


def log_bayes_factor(x: sparse.csr_array, theta: np.ndarray, omega: np.ndarray) -> float:
    """Laplace's approximation to the log marginal likelihood, less that of a single topic.

    The words get a wide normal prior here. The fit's own prior charges so much for each word that
    a topic uses that it would find too few topics wherever they share a vocabulary.
    """
    topics, by_word, totals = theta.shape[1], x.T.tocsr(), x.sum(axis=0)

    def of_documents(rows: slice) -> float:
        return document_evidence(x[rows], theta, omega[rows]).sum()

    def of_words(rows: slice) -> float:
        products, _ = _products(by_word[rows], theta[rows], omega)
        return -np.linalg.slogdet(WORD_VARIANCE * products + np.eye(topics))[1].sum() / 2

    evidence = sum(_by_parts(of_documents, *omega.shape)) + sum(_by_parts(of_words, *theta.shape))
    single = special.xlogy(totals, totals / totals.sum()) - np.log1p(WORD_VARIANCE * totals) / 2
    # The topics can be numbered in K! ways.
    return float(evidence + special.gammaln(topics + 1) - single.sum())


def document_evidence(x: sparse.csr_array, theta: np.ndarray, omega: np.ndarray) -> np.ndarray:
    """Each document's log likelihood, with its weights integrated out about their mode `omega`.

    A normal curve is a poor fit to the weight of a topic with hardly any words. Putting back
    Stirling's error mends that: it is then exact for topics that share no words.
    """
    topics = theta.shape[1]
    products, likelihoods = _products(x, omega, theta)
    products += np.eye(topics) / topics
    counts = products.sum(axis=2)
    totals = counts.sum(axis=1)
    log_prior = np.log(omega).mean(axis=1) - topics * special.gammaln(1 / topics)
    volume = (topics - 1) * np.log(2 * np.pi) + np.log(totals) - np.linalg.slogdet(products)[1]
    mending = _stirling_error(counts).sum(axis=1) - _stirling_error(totals)
    return likelihoods + log_prior + volume / 2 + mending


def _stirling_error(a: np.ndarray) -> np.ndarray:
    return special.gammaln(a) - (a * np.log(a) - a + np.log(2 * np.pi / a) / 2)


def _by_parts(function: Callable[[slice], Any], rows: int, topics: int, verb: Any = 0) -> list[Any]:
    step = max(CELLS_AT_A_TIME // topics**2, 1)
    parts = [slice(first, first + step) for first in range(0, rows, step)]
    with one_blas_thread:
        return parallel_map(lambda _, part: function(part), parts, verb=verb, description="weights")


def _products(
    x: sparse.csr_array, own: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's block of minus the log likelihood's Hessian, and its log likelihood."""
    (rows, topics), block = own.shape, Block.of(x, 0, len(own))
    products, likelihoods = np.zeros((rows, topics, topics)), np.zeros(rows)
    share_products(
        block.starts, block.places, block.counts, own, other, np.empty(topics), products,
        likelihoods,
    )  # fmt: skip
    return products, likelihoods


def _maximise(x: sparse.csr_array, theta: np.ndarray, omega: np.ndarray) -> None:
    """Newton's method on all the rows at once, in place. A step that loses is halved."""
    prior, diagonal = 1 / theta.shape[1], np.arange(theta.shape[1])
    totals = x.sum(axis=1)[:, None] + 1
    best, steps = np.full(len(omega), -np.inf), np.zeros_like(omega)
    active = np.arange(len(omega))
    for _ in range(NEWTON_STEPS):
        check_interrupt()
        trial = normalise(omega[active] * (1 + steps[active]), 1)
        products, values = _products(x[active], trial, theta)
        values += prior * np.log(trial).sum(axis=1)
        gained = values >= best[active] - 1e-13 * np.abs(values)
        steps[active[~gained]] /= 2
        moved, products = active[gained], products[gained]
        omega[moved], best[moved] = trial[gained], values[gained]
        excess = totals[moved] * omega[moved] - products.sum(axis=2)
        # At the maximum, the excess is the prior. Using it lets a weight near 0 get there at once.
        products[:, diagonal, diagonal] += np.maximum(excess, prior)
        step = np.linalg.solve(products, (prior - excess)[..., None])[..., 0]
        steps[moved] = step / np.maximum(-step.min(axis=1, keepdims=True) / (1 - DEEPEST_CUT), 1)
        active = active[np.abs(steps[active]).max(axis=1) > SETTLED]
        if not len(active):
            return
    raise ArithmeticError("The weights of some documents did not converge.")
