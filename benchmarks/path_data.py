"""Simulated designs and responses for the path and dmr benchmarks."""

import numpy as np
from scipy import sparse, special

Matrix = np.ndarray | sparse.csc_array
SIGNALS = 30


def correlated(n: int, p: int, correlation: float = 0.3, order: str = "F") -> np.ndarray:
    """Standard normal columns, each pair with the same correlation."""
    rng = np.random.default_rng(n + p)
    x = rng.standard_normal((p, n))
    x *= np.sqrt(1 - correlation)
    x += np.sqrt(correlation) * rng.standard_normal(n)
    return x.T if order == "F" else np.ascontiguousarray(x.T)


def _from_entries(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csc_array:
    """With 32-bit indices, as R has: wider ones would swell the input and the memory it allows."""
    return sparse.csc_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape)


def word_counts(n: int, p: int, filled: float = 0.004) -> sparse.csc_array:
    """Counts whose columns' frequencies follow a power law."""
    rng = np.random.default_rng(n + p)
    frequencies = 1 / (np.arange(p) + 10.0)
    entries = int(n * p * filled)
    columns = rng.choice(p, entries, p=frequencies / frequencies.sum())
    counts = 1.0 + rng.poisson(0.5, entries)
    return _from_entries(counts, rng.integers(n, size=entries), columns, (n, p))


def factor_levels(n: int, levels: tuple[int, ...]) -> sparse.csc_array:
    """A column for every level of several factors, some levels far commoner than others."""
    rng = np.random.default_rng(n)
    blocks = []
    for count in levels:
        codes = (count * rng.random(n) ** 2).astype(int)
        blocks.append(_from_entries(np.ones(n), np.arange(n), codes, (n, count)))
    return sparse.hstack(blocks, format="csc")


def interactions(n: int, variables: int) -> np.ndarray:
    """Uncentred measurements and indicators, with all their products in pairs."""
    x = correlated(n, variables) + 2
    x[:, ::2] = x[:, ::2] > 2.5
    left, right = np.triu_indices(variables, 1)
    return np.asfortranarray(np.column_stack([x, x[:, left] * x[:, right]]))


def signal(x: Matrix, spread: float, rng: np.random.Generator) -> np.ndarray:
    """A centred linear predictor on the first columns, with standard deviation `spread`."""
    count = min(SIGNALS, x.shape[1])
    link = x[:, :count] @ rng.standard_normal(count)
    return (link - link.mean()) * (spread / link.std())


def response(x: Matrix, family: str, classes: int = 8, level: float = 0.0) -> np.ndarray:
    """A draw from the family. A multinomial one is a class number; `level` is the intercept."""
    rng, n = np.random.default_rng(1), x.shape[0]
    if family == "gaussian":
        return signal(x, 2.0, rng) + rng.standard_normal(n)
    if family == "binomial":
        return 1.0 * (rng.random(n) < special.expit(level + signal(x, 2.0, rng)))
    if family == "poisson":
        return 1.0 * rng.poisson(np.exp(level + signal(x, 0.8, rng)))
    links = np.column_stack([signal(x, 1.2, rng) for _ in range(classes)])
    return np.argmax(links + rng.gumbel(size=links.shape), axis=1)
