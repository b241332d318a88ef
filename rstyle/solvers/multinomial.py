"""The unpenalised multinomial logit, by Newton's method. The first class is the baseline."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import lapack

from rstyle.solvers.triangular import WIDE, for_blocks, inverse, over_parts, row_blocks, solve

# Sizes of a step: its largest change to a log odds.
CONVERGED = 1e-9
NEAR_ROUNDING = 1e-6
SURELY_DOWNHILL = 1e-4
# Steps that stay long while the deviance gains a smaller share than this are running away.
FLAT = 1e-10
MAX_HALVINGS = 60
# From this many coefficients, and multiplications for their information, rough steps are quicker.
ROUGH_FROM_SIZE, ROUGH_FROM_WORK = 100, 2**26
# The share of the gradient that a rough step may leave, and the most products that it may take.
ROUGH_SHARE, MOST_PRODUCTS = 0.01, 30


@dataclass(frozen=True, eq=False)
class Estimate:
    # A row for each class but the first.
    beta: np.ndarray
    # root @ root.T is the covariance of beta.ravel().
    root: np.ndarray
    deviance: float
    iterations: int
    converged: bool
    separated: bool


def class_links(z: np.ndarray, beta: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    """Classes × rows. `offset` is rows × classes."""
    links = np.zeros((len(beta) + 1, len(z)))
    links[1:] = beta @ z.T
    return links if offset is None else links + offset.T


def fit_multinomial(
    z: np.ndarray, factor: np.ndarray, counts: np.ndarray, offset: np.ndarray | None, maxit: int
) -> Estimate:
    """`counts` is rows × classes, and `factor` the triangle of the weighted, independent `z`."""
    # In orthonormal columns the information is as well conditioned as the probabilities allow.
    whitening = inverse(factor)
    columns, counts = whitening.T @ z.T, np.ascontiguousarray(counts.T)
    totals, beta = counts.sum(axis=0), np.zeros((len(counts) - 1, len(columns)))
    links = class_links(z, beta, offset)
    shares, deviance = _evaluated(links, counts)
    gain = last_size = np.inf
    is_rough = beta.size >= ROUGH_FROM_SIZE and len(z) * beta.size**2 >= ROUGH_FROM_WORK
    steps = 0
    while True:
        gradient = (counts - totals * shares)[1:] @ columns.T
        if is_rough:
            step, is_rough = _rough_step(columns, shares, totals, gradient)
        if not is_rough:
            triangle = _information_factor(columns, shares, totals)
            whitened = solve(triangle, gradient.ravel(), transposed=True)
            step = solve(triangle, whitened).reshape(beta.shape)
        change = class_links(columns.T, step, None)
        size = np.abs(change).max()
        converged = bool(size <= CONVERGED or last_size <= size <= NEAR_ROUNDING)
        is_running_away = not converged and gain < FLAT and size > max(last_size / 2, 1e-3)
        separated = bool(is_running_away) and _separates(counts, shares, change)
        if is_rough and (converged or is_running_away or steps == maxit):
            is_rough = False  # Only an exact step may end the fit.
            continue
        if converged or separated or steps == maxit:
            break
        steps += 1
        for _ in range(MAX_HALVINGS):
            shares, lower = _evaluated(links + change, counts)
            if size < SURELY_DOWNHILL or lower <= deviance * (1 + 1e-12):
                break
            step, change, size = step / 2, change / 2, size / 2
        gain = (deviance - lower) / (lower + totals.mean())
        beta, links, deviance, last_size = beta + step, links + change, lower, size
    root = (whitening @ inverse(triangle).reshape(*beta.shape, -1)).reshape(beta.size, -1)
    return Estimate(beta @ whitening.T, root, deviance, steps, converged, separated)


def _evaluated(links: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, float]:
    """The probabilities and the deviance."""
    logs = special.log_softmax(links, axis=0)
    return np.exp(logs), -2 * float(np.vdot(counts, logs))


def _rough_step(
    columns: np.ndarray, shares: np.ndarray, totals: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Newton's step by conjugate gradients, without the information itself; and if it was found."""
    from scipy.sparse.linalg import LinearOperator, cg

    shape, shares = gradient.shape, shares[1:]
    expected = shares * totals

    def information_times(direction: np.ndarray) -> np.ndarray:
        def of_block(rows: slice) -> np.ndarray:
            change = direction.reshape(shape) @ columns[:, rows]
            change -= np.einsum("ki,ki->i", change, shares[:, rows])
            change *= expected[:, rows]
            return change @ columns[:, rows].T

        return np.sum(for_blocks(of_block, len(totals), max(shape)), axis=0).ravel()

    # Were the probabilities the same in every row, this would solve it at once.
    average = (np.diag(expected.sum(axis=1)) - expected @ shares.T) / totals.sum()
    guide = np.linalg.pinv(average, hermitian=True)
    information, guess = (
        LinearOperator((gradient.size,) * 2, product, dtype=float)
        for product in (information_times, lambda left: (guide @ left.reshape(shape)).ravel())
    )
    with np.errstate(all="ignore"):
        step, failed = cg(
            information, gradient.ravel(), rtol=ROUGH_SHARE, maxiter=MOST_PRODUCTS, M=guess
        )
    return step.reshape(shape), not failed


def _information_factor(columns: np.ndarray, shares: np.ndarray, totals: np.ndarray) -> np.ndarray:
    width, others = len(columns), len(shares) - 1
    size = others * width

    def products(part: slice) -> np.ndarray:
        """Of the spread columns with each other, and then with the plain ones."""
        sums = np.zeros((size, size + width))
        for rows in row_blocks(part, size):
            scaled = columns[:, rows] * np.sqrt(totals[rows])
            spread = (shares[1:, None, rows] * scaled).reshape(size, -1)
            sums[:, :size] -= spread @ spread.T
            sums[:, size:] += spread @ scaled.T
        return sums

    # A wide problem gets BLAS's threads, and has no room for a copy on each of ours.
    rows = len(totals)
    sums = products(slice(0, rows)) if size >= WIDE else sum(over_parts(products, rows, size))
    information, own = np.hsplit(sums, [size])
    for start in range(0, size, width):
        information[start : start + width, start : start + width] += own[start : start + width]
    # Under separation the information vanishes in some directions, and rounding takes it below 0.
    for ridge in (0, *np.logspace(-15, 0, 16)):
        triangle, failed = lapack.dpotrf(information + ridge * np.eye(size))
        if not failed:
            break
    return triangle


def _separates(counts: np.ndarray, shares: np.ndarray, change: np.ndarray) -> bool:
    """Whether `change` has no end: only negligible classes gain on a row's own."""
    own = np.where(counts > 0, change, np.inf).min(axis=0)
    against = np.where((counts == 0) & (shares < 1e-9), 0, change - own)
    return bool(against.max() <= 1e-5 * np.abs(change).max())
