"""Hierarchical clustering by a list of nearest neighbours and Lance and Williams's updates.

scipy's `linkage` follows chains of neighbours, so where distances tie it builds another tree than
R's, with other heights. Here, as in R, the first of the closest pairs is always joined.
"""

import numpy as np

from rstyle.parallel.tasks import check_interrupt, stop_flag
from rstyle.solvers.clusters.geometry import entry, inlined

METHODS = ("ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid")
WARD, WARD_SQUARED, SINGLE, COMPLETE, AVERAGE, MCQUITTY, MEDIAN, CENTROID = range(len(METHODS))


def agglomerate(
    distances: np.ndarray, members: np.ndarray, method: str
) -> tuple[np.ndarray, np.ndarray]:
    """R's `merge` and `height`. `distances` is the upper triangle, by rows."""
    count, code = len(members), METHODS.index(method)
    work = np.square(distances) if code == WARD_SQUARED else distances.copy()
    rows = np.arange(count)
    starts = rows * count - (rows + 1) * (rows + 2) // 2
    pairs, heights = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    lists = rows.copy(), np.empty(count, np.int64), np.empty(count)
    _join_all(work, starts, members.astype(float), code, *lists, pairs, heights, stop_flag())
    check_interrupt()
    return _numbered(pairs), np.sqrt(heights) if code == WARD_SQUARED else heights


def _numbered(pairs: np.ndarray) -> np.ndarray:
    """−j is row j and j is step j, from 1. Rows come first, and then the earlier of two."""
    names = list(range(-1, -len(pairs) - 2, -1))
    merge = []
    for step, (kept, joined) in enumerate(pairs.tolist(), start=1):
        merge.append(sorted((names[kept], names[joined]), key=lambda name: (name > 0, abs(name))))
        names[kept] = step
    return np.array(merge)


@entry
def _join_all(
    work: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    method: int,
    active: np.ndarray,
    neighbours: np.ndarray,
    gaps: np.ndarray,
    pairs: np.ndarray,
    heights: np.ndarray,
    stop: np.ndarray,
) -> None:
    """A cluster goes by its first row. The distance from i to a later j is `work[starts[i] + j]`.

    `active` lists the clusters in order. Each has its nearest among the later ones in `neighbours`.
    """
    for place in range(len(active)):
        _find_neighbour(work, starts, active[place:], neighbours, gaps)
    for step in range(len(heights)):
        if stop[0]:
            return
        kept = active[0]
        for cluster in active:
            if gaps[cluster] < gaps[kept]:
                kept = cluster
        joined, height = neighbours[kept], gaps[kept]
        pairs[step, 0], pairs[step, 1], heights[step] = kept, joined, height
        remaining = 0
        for cluster in active:
            active[remaining] = cluster
            remaining += cluster != joined
        active = active[:remaining]
        for cluster in active:
            if cluster != kept:
                at = starts[min(cluster, kept)] + max(cluster, kept)
                other = work[starts[min(cluster, joined)] + max(cluster, joined)]
                sizes = members[kept], members[joined], members[cluster]
                work[at] = _updated(method, work[at], other, height, sizes)
                if cluster < kept and work[at] < gaps[cluster]:
                    neighbours[cluster], gaps[cluster] = kept, work[at]
        members[kept] += members[joined]
        for place in range(remaining):
            if neighbours[active[place]] == kept or neighbours[active[place]] == joined:
                _find_neighbour(work, starts, active[place:], neighbours, gaps)


@inlined
def _find_neighbour(
    work: np.ndarray,
    starts: np.ndarray,
    clusters: np.ndarray,
    neighbours: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """For the first of `clusters`, among the rest."""
    start, nearest, least = starts[clusters[0]], -1, np.inf
    for cluster in clusters[1:]:
        if work[start + cluster] < least:
            nearest, least = cluster, work[start + cluster]
    neighbours[clusters[0]], gaps[clusters[0]] = nearest, least


@inlined
def _updated(
    method: int, first: float, second: float, between: float, sizes: tuple[float, float, float]
) -> float:
    """A third cluster's distance to the union of two, from its distances to each."""
    one, two, third = sizes
    if method == SINGLE:
        return min(first, second)
    if method == COMPLETE:
        return max(first, second)
    if method == AVERAGE:
        return (one * first + two * second) / (one + two)
    if method == MCQUITTY:
        return (first + second) / 2
    if method == MEDIAN:
        return (first + second - between / 2) / 2
    if method == CENTROID:
        return (one * first + two * second - one * two * between / (one + two)) / (one + two)
    return ((one + third) * first + (two + third) * second - third * between) / (one + two + third)
