"""The greatest eigenvalues of a semidefinite matrix that is known only by its products.

scipy's `eigsh` finds them, but can miss the repeats of an eigenvalue, so those are looked for.
"""

import inspect
import math
from collections.abc import Callable

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]

# The residual that is accepted, as a share of its eigenvalue.
TOLERANCE = 1e-10
# Below this share of the greatest eigenvalue, anything is rounding.
NOISE = 1e-14
# Eigenvalues that differ by less than this share are repeats.
SAME_VALUE = 1e-8
# The chance that a look for a missed repeat fails to see one.
MISSED = 1e-4
MOST_STEPS = 5000


def greatest_eigen(product: Product, size: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` eigenvalues, decreasing, and their vectors as rows."""
    starts = np.random.default_rng(0)
    values, vectors = _lanczos(product, starts.normal(size=size), count)

    def of_the_rest(vector: np.ndarray) -> np.ndarray:
        return _without(vectors, product(vector))

    # One start sees each eigenvalue once. Repeats of the last would change nothing.
    while len(repeatable := values[values > values[-1] * (1 + SAME_VALUE) + NOISE * values[0]]):
        start = _without(vectors, starts.normal(size=size))
        if not _has_value_above(of_the_rest, start, repeatable[-1] * (1 - SAME_VALUE / 2)):
            break
        value, vector = _lanczos(of_the_rest, start, 1)
        if value[0] <= values[-1]:
            break
        order = np.argsort(-np.append(values, value), kind="stable")[:count]
        values, vectors = np.append(values, value)[order], np.vstack([vectors, vector])[order]
    return values, vectors


def _without(basis: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return vector - (basis @ vector) @ basis


def _lanczos(product: Product, start: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    size = len(start)
    if not product(start).any():  # ARPACK refuses a matrix of zeros.
        return np.zeros(count), np.eye(count, size)
    operator, room = LinearOperator((size, size), product, dtype=float), min(2 * count + 8, size)
    # From scipy 1.17 on, it would otherwise draw any further starts from the system's entropy.
    seed = {"rng": 0} if "rng" in inspect.signature(eigsh).parameters else {}
    values, vectors = eigsh(operator, count, which="LA", v0=start, ncv=room, tol=TOLERANCE, **seed)
    return np.maximum(values[::-1], 0), vectors.T[::-1].copy()


def _has_value_above(product: Product, start: np.ndarray, bar: float) -> bool:
    """Each Lanczos vector is a polynomial in the matrix, times the random `start`.

    If that polynomial changes sign at `bar`, an eigenvalue is above. If it grows huge there, then
    `start` has less of any such eigenvector than chance allows, since the vector's length is 1.
    """
    vector, previous = start / math.sqrt(start @ start), np.zeros(len(start))
    at_bar, earlier, length = 1.0, 0.0, 0.0
    for _ in range(MOST_STEPS):
        following = product(vector) - length * previous
        diagonal = following @ vector
        following -= diagonal * vector
        growth = (bar - diagonal) * at_bar - length * earlier
        length = math.sqrt(following @ following)
        if growth <= 0 or growth >= length * math.sqrt(len(start)) / MISSED:
            return bool(growth <= 0)
        vector, previous, at_bar, earlier = following / length, vector, growth / length, at_bar
    return True
