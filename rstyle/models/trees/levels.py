"""Factors that a forest splits like numbers, by a score for each level."""

from typing import Any

import numpy as np

from rstyle.base.memory import require_memory
from rstyle.base.random import stream
from rstyle.solvers.trees.layout import Target

# For some columns of x, a number for each level.
LevelScores = dict[int, np.ndarray]

# R's randomForest refuses a factor with more levels than this, so there is no answer to match.
MANY_LEVELS = 53
# With fewer rows than this to a level, the best subset at a node mostly fits noise.
FEW_ROWS = 50
# A level's score is its mean, shrunk as if it had this many more rows at the overall mean.
PRIOR_ROWS = 2
N_FOLDS = 10


def scored(x: Any, scores: LevelScores) -> np.ndarray:
    """`x`, with the levels' codes replaced by their scores."""
    x = np.array(x, order="F") if scores else np.asarray(x)
    for column, score in scores.items():
        known = ~np.isnan(x[:, column])
        x[known, column] = score[x[known, column].astype(np.intp)]
    return x


def score_thin_factors(
    x: np.ndarray, n_levels: np.ndarray, target: Target, weights: np.ndarray | None
) -> tuple[np.ndarray, LevelScores]:
    """`x` as a forest should fit it, and the scores of the factors that have many small levels.

    Each row is scored from other folds' rows. Its own response would make the factor look
    better than it is, both to the trees and in the out-of-bag error.
    """
    n = len(x)
    scores: LevelScores = {}
    weights = np.ones(n) if weights is None else weights / weights.max()
    weights = weights / weights[weights > 0].mean()
    for column in np.flatnonzero(n_levels > MANY_LEVELS).tolist():
        codes, count = x[:, column].astype(np.intp), int(n_levels[column])
        if np.count_nonzero(np.bincount(codes)) <= max(MANY_LEVELS, n / FEW_ROWS):
            continue
        y = _response_along(codes, count, target)
        cells = codes * N_FOLDS + stream().generator().permutation(n) % N_FOLDS
        amounts = weights * (y - np.average(y, weights=weights))
        sums, sizes = (np.bincount(cells, each, count * N_FOLDS) for each in (amounts, weights))
        level_sums, level_sizes = (each.reshape(count, -1).sum(axis=1) for each in (sums, sizes))
        x = x if scores else np.array(x, order="F")
        scores[column] = level_sums / (level_sizes + PRIOR_ROWS)
        x[:, column] = level_sums[codes] - sums[cells]
        x[:, column] /= level_sizes[codes] - sizes[cells] + PRIOR_ROWS
    return x, scores


def level_ranks(codes: np.ndarray, n_levels: int, target: Target) -> np.ndarray:
    """Each level's place in the order of their mean `_response_along`. Absent ones come last."""
    sizes = np.bincount(codes, minlength=n_levels)
    sums = np.bincount(codes, _response_along(codes, n_levels, target), n_levels)
    means = np.divide(sums, sizes, out=np.full(n_levels, np.inf), where=sizes > 0)
    return np.argsort(np.argsort(means, kind="stable")).astype(float)


def _response_along(codes: np.ndarray, n_levels: int, target: Target) -> np.ndarray:
    """y, or its class's loading on the first principal component of the levels' class shares.

    The component is that of Coppersmith, Hong and Hosking (1999).
    """
    if target.n_classes <= 2:
        return target.y
    labels, width = target.y.astype(np.intp), target.n_classes
    require_memory(
        32 * n_levels * width,
        f"A table of {n_levels:,} levels × {width:,} classes",
        "Check that neither the factor nor the response is an identifier.",
    )
    counts = np.bincount(codes * width + labels, minlength=n_levels * width).reshape(-1, width)
    sizes = counts.sum(axis=1, keepdims=True)
    excess = counts - sizes * counts.sum(axis=0) / len(codes)
    axis = np.linalg.eigh(excess.T @ (excess / np.maximum(sizes, 1)))[1][:, -1]
    return (axis * np.sign(axis[np.argmax(np.abs(axis))]))[labels]
