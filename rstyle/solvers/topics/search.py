"""Finding a high mode among the posterior's many.

A start goes wrong when one topic covers two themes while two share another. So the search fits
twice too many topics, merges the most alike, and does both again. It works under a strong prior,
which lets words move between topics, and weakens that only at the end.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.parallel.bars import progress
from rstyle.parallel.mapping import parallel_imap
from rstyle.parallel.tasks import thread_count
from rstyle.solvers.topics.ascent import Ascent, Block, block_count, document_blocks, normalise

# Each stage's topics as a multiple of K, its prior as a share of the mean count, and its passes.
STAGES = (
    (2.0, 0.15, 25),
    (1.4, 0.15, 10),
    (1.0, 0.2, 15),
    (2.0, 0.15, 20),
    (1.4, 0.15, 10),
    (1.0, 0.2, 15),
    (1.0, 0.1, 15),
    (1.0, 0.03, 15),
    (1.0, 0.003, 15),
)
GREATEST_MEAN_COUNT = 3.0
STAGE_TOL = 0.1
MOST_PASSES = 10_000
# For counts that are too few to be shared among threads. Larger ones get one start.
STARTS = 4
# The gamma shape of the noise that tells new topics apart.
EVENNESS = 5.0
# The copies of `theta` and `omega`, at 2 K topics, that a running start holds.
COPIES = 5


def memory_needed(x: sparse.csr_array, topics: int, starts: int | None) -> int:
    """In bytes, for the starts that run at once."""
    at_once = min(starts or STARTS, thread_count()) if block_count(x, topics) == 1 else 1
    return 8 * at_once * (COPIES * 2 * topics * sum(x.shape) + x.nnz)


def find_mode(
    x: sparse.csr_array,
    topics: int,
    shape: float,
    tol: float,
    starts: int | None,
    theta: np.ndarray | None,
    verb: Any,
) -> Ascent:
    """The mode above `theta`, or above the best of some starts, which are always the same."""
    blocks, title = document_blocks(x, topics), f"{topics} topics"
    if theta is not None:
        best = Ascent(blocks, theta, np.full((x.shape[0], topics), 1 / topics))
    else:
        seeds = range(starts or (STARTS if len(blocks) == 1 else 1))

        def explore(_: None, seed: int) -> Ascent:
            start, total = _Start(x, blocks, topics, seed), sum(stage[2] for stage in STAGES)
            for _ in progress(start.passes(), total, verb, f"{title}, start {seed + 1}"):
                pass
            return start.ascent

        if len(blocks) == 1 and len(seeds) > 1:
            ends = parallel_imap(explore, seeds, verb=verb, description=f"{title}, starts")
            best = max(ends, key=lambda end: end.objective)
        else:
            best = max((explore(None, seed) for seed in seeds), key=lambda end: end.objective)
    for _ in progress(best.passes(shape, MOST_PASSES, tol), None, verb, f"{title}, last climb"):
        pass
    return best


class _Start:
    """One run through the stages. Its random numbers are its own, not those of R's stream."""

    def __init__(self, x: sparse.csr_array, blocks: list[Block], topics: int, seed: int) -> None:
        self.topics, self.random = topics, np.random.default_rng(seed)
        # With the prior's one word, so that an empty document has weights too.
        self.lengths, totals = x.sum(axis=1) + 1, x.sum(axis=0)
        self.mean_count = min(totals.mean() / topics, GREATEST_MEAN_COUNT)
        theta = np.tile(totals[:, None] + 1e-3 * self.mean_count, topics)
        self.ascent = Ascent(blocks, theta, np.full((x.shape[0], topics), 1 / topics))

    def passes(self) -> Iterator[None]:
        for multiple, prior, most in STAGES:
            theta, omega, count = (
                self.ascent.theta,
                self.ascent.omega,
                round(multiple * self.topics),
            )
            if count > theta.shape[1]:
                theta = np.tile(theta, 2) * self.random.gamma(EVENNESS, size=(len(theta), count))
                omega = np.tile(omega, 2)
            elif count < theta.shape[1]:
                omega = omega * self.lengths[:, None]
                theta, omega = _merged(theta * omega.sum(axis=0), omega, count)
            self.ascent = Ascent(self.ascent.blocks, normalise(theta, 0), normalise(omega, 1))
            yield from self.ascent.passes(prior * self.mean_count, most, STAGE_TOL)


def _merged(
    by_word: np.ndarray, by_document: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Join columns of expected counts until `count` are left.

    As in Ward's clustering, the pair to join is small and close: here by Hellinger's distance, in
    both its words and its documents.
    """
    sizes = by_word.sum(axis=0)
    roots = [np.sqrt(table.T, order="C") for table in (by_word, by_document)]

    def costs_with(k: int) -> np.ndarray:
        scale = np.sqrt(sizes * sizes[k])
        words, documents = (1 - np.einsum("hi,i->h", root, root[k]) / scale for root in roots)
        costs = words * documents * sizes * sizes[k] / (sizes + sizes[k])
        return np.where(left & (np.arange(len(left)) != k), costs, np.inf)

    left = np.ones(len(sizes), dtype=bool)
    costs = np.array([costs_with(k) for k in range(len(sizes))])
    while left.sum() > count:
        kept, gone = sorted(divmod(int(costs.argmin()), len(sizes)))
        for root in roots:
            root[kept] = np.hypot(root[kept], root[gone])
        sizes[kept] += sizes[gone]
        left[gone] = False
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_with(kept)
    return roots[0][left].T ** 2, roots[1][left].T ** 2
