"""The searches' inner loops. They share one file because numba's cache misses edits elsewhere.

Every search keeps, for a query, a shortlist of `(squared distance, voter)` that is sure to hold
all who may vote. It grows by appending what is within a bound, and `_tighten` lowers the bound.
`_tally` then counts the votes from float64 distances. They are summed directly, or for sparse rows
come from dot products where no digits cancelled.

`ranks` says which counts are wanted, in order of size. A rank k counts every row as near as the
k-th, ties included. A rank -k counts only the rows that are nearer than those ties.
"""

from typing import Any

import numpy as np

from rstyle.jit.kernels import REORDER_SUMS, kernel
from rstyle.jit.lanes import LANES, mask_at_most, trailing_zeros
from rstyle.solvers.neighbors.kdtree import END, LEFT, START

# R's rule: squared distances within this factor of the k-th are tied with it.
TIE_FACTOR = 1 + 1e-4
LARGEST_K_TO_INSERT = 8
# Past so many, few distances are among the k least, and a test for that is seldom mispredicted.
LONG_SHORTLIST = 64
# A squared distance above this share of the query's squared norm loses no digits to cancellation.
TRUSTED_SHARE = 0.25
POINTS_LIKE_A_NODE = 8
OVERFLOWED = -1
# Without NaN to consider, min and max are one instruction each.
NO_NANS = {*REORDER_SUMS, "nnan", "nsz"}


@kernel(fastmath=NO_NANS, allocates=False)
def _kth_least(values: np.ndarray, count: int, k: int) -> float:
    """Quickselect on `values[:count]`, which it reorders. Its partitions do not branch on data."""
    low, high = 0, count
    while high - low > 1:
        a, b, c = values[low], values[(low + high) >> 1], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below = low
        for at in range(low, high):
            value = values[np.uint64(at)]
            values[np.uint64(at)] = values[np.uint64(below)]
            values[np.uint64(below)] = value
            below += value < pivot
        if k <= below:
            high = below
        elif below > low:
            low = below
        else:  # The pivot is the least: step over all its copies.
            for at in range(low, high):
                value = values[at]
                values[at] = values[below]
                values[below] = value
                below += value == pivot
            if k <= below:
                return pivot
            low = below
    return values[low]


@kernel(fastmath=NO_NANS, allocates=False)
def _tighten(
    distances: np.ndarray,
    voters: np.ndarray,
    count: int,
    k: int,
    factor: float,
    slack: float,
    scratch: np.ndarray,
) -> tuple[int, float]:
    """Keep what is within `factor` × the k-th distance + `slack`. Gives the count and the bound."""
    if count < k:
        return count, np.inf
    if k <= LARGEST_K_TO_INSERT:  # Pass each distance along the sorted k least.
        for place in range(k):
            scratch[place] = np.inf
        for at in range(count):
            distance = distances[at]
            if at >= LONG_SHORTLIST and distance >= scratch[k - 1]:
                continue
            for place in range(k):
                held = scratch[place]
                scratch[place], distance = min(held, distance), max(held, distance)
        bound = scratch[k - 1] * factor + slack
    else:
        for at in range(count):
            scratch[at] = distances[at]
        bound = _kth_least(scratch, count, k) * factor + slack
    kept = 0
    for at in range(count):
        distance = distances[at]
        distances[np.uint64(kept)], voters[np.uint64(kept)] = distance, voters[at]
        kept += distance <= bound
    return kept, bound


@kernel(fastmath=NO_NANS, allocates=False)
def _sort_by_distance(distances: np.ndarray, voters: np.ndarray, count: int) -> None:
    """Shell sort."""
    gap = count
    while gap > 1:
        gap = 1 if gap < 12 else (gap // 3) | 1
        for at in range(gap, count):
            distance, voter = distances[at], voters[at]
            while at >= gap and distances[at - gap] > distance:
                distances[at], voters[at] = distances[at - gap], voters[at - gap]
                at -= gap
            distances[at], voters[at] = distance, voter


@kernel(fastmath=NO_NANS, allocates=False)
def _tally(
    distances: np.ndarray,
    voters: np.ndarray,
    count: int,
    ballots: np.ndarray,
    ranks: np.ndarray,
    votes: np.ndarray,
    query: int,
) -> None:
    """Fill `votes[query, rank, class]`, which starts at 0, from a shortlist just tightened."""
    if len(ranks) == 1:
        farthest, nearer = 0.0, 0
        for at in range(count):
            farthest = max(farthest, distances[at])
        for at in range(count):
            if distances[at] * TIE_FACTOR < farthest:
                nearer += ballots[voters[at], 1]
        if nearer < ranks[0]:  # The farthest ties with the k-th, so the shortlist is the vote.
            for at in range(count):
                voter = np.uint32(voters[at])
                votes[query, 0, np.uint32(ballots[voter, 0])] += ballots[voter, 1]
            return
    _sort_by_distance(distances, voters, count)
    kth, rows, counted = -1, 0, 0
    for slot in range(len(ranks)):
        while rows < abs(ranks[slot]):
            kth += 1
            rows += ballots[voters[kth], 1]
        for class_ in range(votes.shape[2] if slot else 0):
            votes[query, slot, class_] = votes[query, slot - 1, class_]
        while counted < count and (
            distances[counted] <= distances[kth] * TIE_FACTOR
            if ranks[slot] > 0
            else distances[counted] * TIE_FACTOR < distances[kth]
        ):
            votes[query, slot, ballots[voters[counted], 0]] += ballots[voters[counted], 1]
            counted += 1


@kernel(fastmath=NO_NANS)
def search_tree(
    columns: np.ndarray,
    ballots: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    depth: int,
    queries: np.ndarray,
    ranks: np.ndarray,
    votes: np.ndarray,
    room: int,
    stop: np.ndarray,
) -> int:
    """Count each query's votes in a k-d tree.

    Gives the work done, in points measured, or OVERFLOWED if a shortlist outgrew `room`.
    """
    k, width, work = ranks[-1], len(columns), 0
    distances, scratch = np.empty(room + LANES), np.empty(room + LANES)
    voters = np.empty(room + LANES, np.int32)
    lanes = np.empty((1, LANES))
    later_nodes, later_gaps = np.empty(depth + 2, np.int64), np.empty(depth + 2)
    for query in range(len(queries)):
        if stop[0]:
            break
        count: Any = np.int64(0)  # A plain 0 would compile `_tighten` again, for that value.
        due, bound = k, np.inf
        later_nodes[0], later_gaps[0], waiting = 0, 0.0, 1
        while waiting:
            waiting -= 1
            node, gap = np.uint64(later_nodes[waiting]), later_gaps[waiting]
            while gap <= bound and nodes[node, LEFT]:
                left = np.uint64(nodes[node, LEFT])
                right = left + np.uint64(1)
                to_left = to_right = 0.0
                for column in range(width):
                    value = queries[query, column]
                    outside = max(boxes[left, column, 0] - value, value - boxes[left, column, 1])
                    to_left += max(outside, 0.0) ** 2
                    outside = max(boxes[right, column, 0] - value, value - boxes[right, column, 1])
                    to_right += max(outside, 0.0) ** 2
                swap = np.uint64(to_right < to_left)
                node, gap = left + swap, min(to_left, to_right)
                later_nodes[waiting], later_gaps[waiting] = right - swap, max(to_left, to_right)
                waiting, work = waiting + 1, work + POINTS_LIKE_A_NODE
            if gap > bound:
                continue
            end = nodes[node, END]
            for first in range(nodes[node, START], end, LANES):
                work += LANES
                for lane in range(LANES):
                    lanes[0, lane] = 0.0
                for column in range(width):
                    value = queries[query, column]
                    for lane in range(LANES):
                        lanes[0, lane] += (columns[column, np.uint64(first + lane)] - value) ** 2
                near = mask_at_most(lanes, 0, 0, bound)
                near &= np.uint64((1 << min(LANES, end - first)) - 1)
                while near:
                    bit = np.int64(trailing_zeros(near))
                    near &= near - np.uint64(1)
                    distances[count], voters[count] = lanes[0, bit], first + bit
                    count += 1
                if count > room:
                    return OVERFLOWED
            if count >= due:
                count, bound = _tighten(distances, voters, count, k, TIE_FACTOR, 0.0, scratch)
                due = count + 1 + count // 2
        count, bound = _tighten(distances, voters, count, k, TIE_FACTOR, 0.0, scratch)
        _tally(distances, voters, count, ballots, ranks, votes, query)
    return work


@kernel()
def shortlist_by_products(
    tiles: np.ndarray,
    queries: np.ndarray,
    norms: np.ndarray,
    k: int,
    factor: float,
    slack: np.ndarray,
    shortlists: np.ndarray,
    counts: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Fill each query's row of `shortlists`, or mark its count OVERFLOWED.

    `queries @ tiles[t].T` is the squared distance to a tile of points, less the query's `norms`.
    """
    searching, tile_size, room = len(norms), tiles.shape[1], shortlists.shape[1] - LANES
    products = np.empty((searching, tile_size), tiles.dtype)
    distances, scratch = np.empty(shortlists.shape), np.empty(shortlists.shape[1])
    bounds, due = np.empty(searching, tiles.dtype), np.empty(searching, np.int64)
    for query in range(len(norms)):
        # Padding is infinitely far, and so beyond even this first bound.
        bounds[query], due[query], counts[query] = np.finfo(tiles.dtype).max, min(2 * k, room), 0
    for tile in range(len(tiles)):
        if stop[0] or not searching:
            return
        np.dot(queries, tiles[tile].T, products)
        for query in range(len(norms)):
            for first in range(0, tile_size, LANES):
                near = mask_at_most(products, query, first, bounds[query])
                if not near:
                    continue
                count = counts[query]
                while near:
                    point = first + np.int64(trailing_zeros(near))
                    near &= near - np.uint64(1)
                    distances[query, count] = products[query, point] + norms[query]
                    shortlists[query, count] = tile * tile_size + point
                    count += 1
                if count >= due[query]:
                    count, bound = _tighten(
                        distances[query], shortlists[query], count, k, factor, slack[query], scratch
                    )
                    bounds[query], due[query] = bound - norms[query], 2 * count
                    if 2 * count > room:
                        count, bounds[query], searching = OVERFLOWED, -np.inf, searching - 1
                counts[query] = count
    for query in range(len(norms)):
        counts[query], _ = _tighten(
            distances[query], shortlists[query], counts[query], k, factor, slack[query], scratch
        )


@kernel(fastmath=NO_NANS)
def settle(
    x: np.ndarray,
    ballots: np.ndarray,
    test: np.ndarray,
    rows: np.ndarray,
    shortlists: np.ndarray,
    counts: np.ndarray,
    ranks: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Count the votes of `test[rows]`, each among its shortlist. One shortlist may serve all."""
    room = shortlists.shape[1]
    distances, scratch, voters = np.empty(room), np.empty(room), np.empty(room, np.int32)
    for query in range(len(rows)):
        count: Any = np.int64(0)
        row, due, bound = np.uint64(rows[query]), 2 * ranks[-1], np.inf
        for at in range(counts[query]):
            voter = np.uint32(shortlists[min(query, len(shortlists) - 1), at])
            distance = 0.0
            for column in range(x.shape[1]):
                distance += (x[voter, column] - test[row, column]) ** 2
            distances[count], voters[count] = distance, voter
            count += distance <= bound
            if count >= due or at == counts[query] - 1:
                count, bound = _tighten(
                    distances, voters, count, ranks[-1], TIE_FACTOR, 0.0, scratch
                )
                due = 2 * count
        if count:
            _tally(distances, voters, count, ballots, ranks, votes, query)


@kernel(fastmath=NO_NANS)
def search_sparse(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: tuple[np.ndarray, np.ndarray, np.ndarray],
    norms: np.ndarray,
    ballots: np.ndarray,
    queries: tuple[np.ndarray, np.ndarray, np.ndarray],
    factor: float,
    slack: float,
    ranks: np.ndarray,
    votes: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Count votes for sparse queries. Each matrix is `(data, indices, indptr)`, indices sorted.

    The shortlist comes from dot products, with `slack` for each unit of a query's squared norm.
    """
    (row_values, row_columns, row_starts), (values, indices, starts) = rows, queries
    column_values, column_rows, column_starts = columns
    k, size = ranks[-1], len(ballots)
    distances, scratch, voters = np.empty(size), np.empty(size), np.empty(size, np.int32)
    partial = np.zeros((1, size + LANES))
    for query in range(len(votes)):
        if stop[0]:
            return
        for at in range(size):
            partial[0, at] = norms[at]
        norm = 0.0
        for at in range(starts[query], starts[query + 1]):
            norm += values[at] ** 2
            twice = 2 * values[at]
            for entry in range(column_starts[indices[at]], column_starts[indices[at] + 1]):
                stored = np.uint64(entry)
                partial[0, np.uint64(column_rows[stored])] -= twice * column_values[stored]
        count: Any = np.int64(0)
        due, bound = 2 * k, np.inf
        for first in range(0, size, LANES):
            near = mask_at_most(partial, 0, first, bound - norm)
            near &= np.uint64((1 << min(LANES, size - first)) - 1)
            while near:
                voter = first + np.int64(trailing_zeros(near))
                near &= near - np.uint64(1)
                distances[count], voters[count] = partial[0, voter] + norm, voter
                count += 1
            if count >= due:
                count, bound = _tighten(distances, voters, count, k, factor, slack * norm, scratch)
                due = 2 * count if count < LONG_SHORTLIST else 8 * count
        for listed in range(count):
            if distances[listed] > TRUSTED_SHARE * norm:
                continue
            at, end = starts[query], starts[query + 1]
            distance = 0.0
            for entry in range(row_starts[voters[listed]], row_starts[voters[listed] + 1]):
                while at < end and indices[at] < row_columns[entry]:
                    distance += values[at] ** 2
                    at += 1
                difference = row_values[entry]
                if at < end and indices[at] == row_columns[entry]:
                    difference -= values[at]
                    at += 1
                distance += difference**2
            for entry in range(at, end):
                distance += values[entry] ** 2
            distances[listed] = distance
        count, bound = _tighten(distances, voters, count, k, TIE_FACTOR, 0.0, scratch)
        _tally(distances, voters, count, ballots, ranks, votes, query)
