"""Factors that a forest splits like numbers, by a score for each level."""

import numpy as np

from rstyle.solvers.trees.layout import Target

# For some columns of x, a number for each level.
LevelScores = dict[int, np.ndarray]


def scored(x: np.ndarray, scores: LevelScores) -> np.ndarray:
    """`x`, with the levels' codes replaced by their scores."""
    x = np.array(x, order="F") if scores else np.asarray(x)
    for column, score in scores.items():
        known = ~np.isnan(x[:, column])
        x[known, column] = score[x[known, column].astype(np.intp)]
    return x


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
    counts = np.bincount(codes * width + labels, minlength=n_levels * width).reshape(-1, width)
    sizes = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    excess = counts - counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / len(codes)
    axis = np.linalg.eigh(excess.T @ (excess / sizes))[1][:, -1]
    return (axis * np.sign(axis[np.argmax(np.abs(axis))]))[labels]
