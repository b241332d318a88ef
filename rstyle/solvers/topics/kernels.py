"""The loops over stored counts. `theta` is words × topics and `omega` documents × topics."""

import math

import numpy as np

from rstyle.jit.kernels import REORDER_SUMS, kernel

# Momentum changes a probability by at most this factor in one pass.
LONGEST_PUSH = 4.0


@kernel(allocates=False, fastmath=REORDER_SUMS)
def add_gradients(
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    theta: np.ndarray,
    omega: np.ndarray,
    of_theta: np.ndarray,
    of_omega: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Add the log likelihood's gradients over CSR rows, and note each count's probability."""
    topics = np.uintp(theta.shape[1])
    for document in range(len(starts) - 1):
        first, last = np.uintp(starts[document]), np.uintp(starts[document + 1])
        # Two loops, so that a count's division need not wait for its sum.
        for entry in range(first, last):
            word, chance = np.uintp(words[entry]), 0.0
            for k in range(topics):
                chance += omega[document, k] * theta[word, k]
            chances[entry] = chance
        for entry in range(first, last):
            word, ratio = np.uintp(words[entry]), counts[entry] / chances[entry]
            for k in range(topics):
                of_omega[document, k] += ratio * theta[word, k]
                of_theta[word, k] += ratio * omega[document, k]


@kernel(allocates=False, fastmath=REORDER_SUMS)
def push_on(new: np.ndarray, current: np.ndarray, momentum: float, ahead: np.ndarray) -> None:
    """Move `current` to `new`, and put `ahead` further on, at about new × (new / old) ** momentum.

    That keeps it positive, and lets a tiny probability grow quickly.
    """
    for at in range(len(new)):
        low, high = min(new[at], current[at]), max(new[at], current[at])
        pushed = min(low + momentum * (high - low), LONGEST_PUSH * low)
        rising = new[at] > current[at]
        ahead[at] = new[at] * ((pushed if rising else low) / (low if rising else pushed))
        current[at] = new[at]


@kernel(allocates=False, fastmath=REORDER_SUMS)
def share_products(
    starts: np.ndarray,
    places: np.ndarray,
    counts: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    shares: np.ndarray,
    products: np.ndarray,
    likelihoods: np.ndarray,
) -> None:
    """For each CSR row, add up its log likelihood, and count × s s', for the topics' shares s.

    The rows are documents if `own` is omega and `other` theta, and words if they are swapped.
    """
    topics = np.uintp(own.shape[1])
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place, chance = np.uintp(places[entry]), 0.0
            for k in range(topics):
                shares[k] = own[row, k] * other[place, k]
                chance += shares[k]
            likelihoods[row] += counts[entry] * math.log(chance)
            for k in range(topics):
                weight = counts[entry] * (shares[k] / chance) / chance
                for h in range(topics):
                    products[row, k, h] += weight * shares[h]
