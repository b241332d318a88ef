"""Climbing to a mode of the posterior, by EM with Nesterov's momentum."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from rstyle.jit.kernels import read_only
from rstyle.parallel.mapping import parallel_imap
from rstyle.parallel.tasks import check_interrupt
from rstyle.solvers.topics.kernels import add_gradients, push_on

# A block has enough products to pay for a thread, and enough counts to pay for its own gradient.
PRODUCTS_PER_BLOCK, COUNTS_PER_WORD, MOST_BLOCKS = 1_500_000, 4, 64
# The gain of one pass is erratic under momentum, so this many in a row must be small.
QUIET_PASSES = 5
# Changes below this share of the objective are rounding.
ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Block:
    """Some consecutive rows of a CSR matrix, as the kernels take them."""

    rows: slice
    starts: np.ndarray
    places: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, x: sparse.csr_array, first: int, last: int) -> Self:
        starts = x.indptr[first : last + 1].astype(np.int64)
        own = slice(starts[0], starts[-1])
        arrays = starts - starts[0], x.indices[own].astype(np.int32, copy=False), x.data[own]
        return cls(slice(first, last), *map(read_only, arrays))


def block_count(x: sparse.csr_array, topics: int) -> int:
    """A power of 2. It does not depend on the number of threads, so neither does any sum."""
    count = min(
        x.nnz * topics // PRODUCTS_PER_BLOCK, x.nnz // (COUNTS_PER_WORD * x.shape[1]), MOST_BLOCKS
    )
    return 1 << max(count.bit_length() - 1, 0)


def document_blocks(x: sparse.csr_array, topics: int) -> list[Block]:
    """Equal shares of the work."""
    count = block_count(x, topics)
    cuts = np.searchsorted(x.indptr, np.arange(1, count) * x.nnz // count)
    return [Block.of(x, *ends) for ends in pairwise(np.unique([0, *cuts, x.shape[0]]))]


def normalise(values: np.ndarray, axis: int) -> np.ndarray:
    """Make the sums along `axis` 1, in place. On so few columns, einsum is quicker than sum."""
    values *= np.expand_dims(1 / np.einsum("ik->i" if axis else "ik->k", values), axis)
    return values


class Ascent:
    """The estimates `theta` and `omega`, which `passes` improves in place."""

    def __init__(self, blocks: list[Block], theta: np.ndarray, omega: np.ndarray) -> None:
        self.blocks = blocks
        self.theta, self.omega = np.array(theta, order="C"), np.array(omega, order="C")
        # At the start of the latest pass.
        self.objective = -np.inf
        self.converged = False

    def passes(self, shape: float, most: int, tol: float) -> Iterator[None]:
        """Yield after each pass over the counts, until the objective gains less than `tol`."""
        theta, omega = self.theta.copy(), self.omega.copy()
        self.objective, self.converged, run, quiet = -np.inf, False, 0, 0
        for _ in range(most):
            check_interrupt()
            objective = self._pass(theta, omega, shape, run / (run + 3))
            gain, self.objective, run = objective - self.objective, objective, run + 1
            quiet = quiet + 1 if abs(gain) < max(tol, ROUNDING * abs(objective)) else 0
            if quiet == QUIET_PASSES:
                self.converged = True
                return
            if gain < 0:  # The momentum overshot.
                theta[:], omega[:], run = self.theta, self.omega, 0
            yield

    def _pass(self, theta: np.ndarray, omega: np.ndarray, shape: float, momentum: float) -> float:
        """One EM step from `theta` and `omega`, which then move ahead of the new estimates."""

        def over_documents(_: None, block: Block) -> tuple[float, np.ndarray]:
            own, prior = omega[block.rows], 1 / omega.shape[1]
            of_theta, of_omega = np.zeros_like(theta), np.zeros_like(own)
            chances = np.empty(len(block.counts))
            add_gradients(
                block.starts, block.places, block.counts, theta, own, of_theta, of_omega, chances
            )
            value = np.einsum("e,e->", block.counts, np.log(chances, out=chances))
            value += _step(own, of_omega, prior, self.omega[block.rows], momentum, axis=1)
            return value, of_theta

        if len(self.blocks) == 1:
            objective, gradient = over_documents(None, self.blocks[0])
        else:
            objective, gradient = 0.0, np.zeros_like(theta)
            for value, part in parallel_imap(over_documents, self.blocks, verb=0):
                objective += value
                gradient += part
        return objective + _step(theta, gradient, shape, self.theta, momentum, axis=0)


def _step(
    ahead: np.ndarray,
    gradient: np.ndarray,
    prior: float,
    current: np.ndarray,
    momentum: float,
    axis: int,
) -> float:
    """Update `current` and `ahead`, using up `gradient`. It gives the log prior before the step."""
    gradient *= ahead
    gradient += prior
    log_prior = prior * float(np.log(ahead, out=ahead).sum())
    push_on(normalise(gradient, axis).ravel(), current.ravel(), momentum, ahead.ravel())
    normalise(ahead, axis)
    return log_prior
