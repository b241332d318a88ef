"""From neighbours' votes to decisions, with R's rules and R's random draws."""

import threading
from typing import Any

import numpy as np

from rstyle.base.random import stream
from rstyle.jit.kernels import kernel
from rstyle.solvers.neighbors.search import count_votes

DOUBT = -1


def neighbor_votes(
    train: Any,
    classes: np.ndarray,
    nclass: int,
    test: Any,
    k: int,
    use_all: bool = True,
    verb: int | None = None,
) -> np.ndarray:
    """`votes[row, class]` of each row's k nearest. With `test=None`, leave one out."""
    # A row is at distance 0 from itself, so its k nearest others are its k + 1 nearest, less it.
    rank = k + (test is None)
    queries = train if test is None else test
    ranks = np.array([rank] if use_all else [-rank, rank])
    votes = np.empty((queries.shape[0], len(ranks), nclass), np.int32)
    count_votes(train, classes, nclass, queries, ranks, votes.__setitem__, verb)
    if test is None:
        votes[np.arange(len(votes)), :, classes] -= votes.any(axis=2)
    return votes[:, 0] if use_all else _exactly_k(votes[:, 0], votes[:, 1], k)


def _exactly_k(nearer: np.ndarray, with_ties: np.ndarray, k: int) -> np.ndarray:
    """Fill the places left by the `nearer` rows with a random choice of the tied rows."""
    votes = with_ties.copy()
    crowded = np.flatnonzero(with_ties.sum(axis=1) > k)
    if len(crowded):
        generator = np.random.default_rng(stream().seeds(4))
        nearer, tied = nearer[crowded], (with_ties - nearer)[crowded]
        places, others = k - nearer.sum(axis=1), tied.sum(axis=1)
        for class_ in range(votes.shape[1]):
            others -= tied[:, class_]
            chosen = generator.hypergeometric(tied[:, class_], others, places)
            votes[crowded, class_] = nearer[:, class_] + chosen
            places -= chosen
    return votes


def winners(votes: np.ndarray, k: int, least: int) -> np.ndarray:
    """Each row's class, or DOUBT. `least` is R's `l`. Ties draw from R's stream as R does."""
    votes, classes = np.ascontiguousarray(votes), np.empty(len(votes), np.int32)
    # How many draws a row needs does not depend on their values, so a dry run counts them.
    if draws := _scan_classes(votes, k, least, np.empty(0), classes):
        _scan_classes(votes, k, least, stream().uniforms(draws), classes)
    return classes


@kernel()
def _scan_classes(
    votes: np.ndarray, k: int, least: int, uniforms: np.ndarray, classes: np.ndarray
) -> int:
    draws = 0
    for row in range(len(votes)):
        best, leader, tied = 0, DOUBT, 1
        if least > 0:
            best = least - 1 - k
            for class_ in range(votes.shape[1]):
                best += votes[row, class_]
        for class_ in range(votes.shape[1]):
            count = votes[row, class_]
            if count > best:
                best, leader, tied = count, class_, 1
            elif count == best and count >= least:
                tied += 1
                if len(uniforms) and tied * uniforms[draws] < 1:
                    leader = class_
                draws += 1
        classes[row] = leader
    return draws


def leave_one_out_errors(
    train: Any, classes: np.ndarray, nclass: int, ks: np.ndarray, verb: int | None = None
) -> np.ndarray:
    """The error rate at each of the increasing `ks`, averaged over the ways to break tied votes."""
    # Whole counts add up the same in any order: right[k, t] rows' own class is one of t leaders.
    right, lock = np.zeros((len(ks), nclass + 1), np.int64), threading.Lock()

    def receive(rows: np.ndarray, votes: np.ndarray) -> None:
        with lock:
            _count_leads(votes, classes[rows].astype(np.int64), right)

    count_votes(train, classes, nclass, train, ks + 1, receive, verb)
    return 1 - (right[:, 1:] / np.arange(1, right.shape[1])).sum(axis=1) / len(classes)


@kernel()
def _count_leads(votes: np.ndarray, own: np.ndarray, right: np.ndarray) -> None:
    for row in range(len(votes)):
        for slot in range(votes.shape[1]):
            votes[row, slot, own[row]] -= 1
            own_votes, beaten, leaders = votes[row, slot, own[row]], False, 0
            for class_ in range(votes.shape[2]):
                beaten |= votes[row, slot, class_] > own_votes
                leaders += votes[row, slot, class_] == own_votes
            if not beaten:
                right[slot, leaders] += 1
