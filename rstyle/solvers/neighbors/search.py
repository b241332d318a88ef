"""Choosing the quickest exact search for the data at hand, and running it on threads."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.jit.kernels import kernel, read_only
from rstyle.parallel.mapping import check_interrupt, parallel_map, stop_flag, thread_count
from rstyle.solvers.neighbors import kernels
from rstyle.solvers.neighbors.kdtree import Tree, build_tree, nearby_order
from rstyle.solvers.neighbors.products import NOTHING_KNOWN, Tiles, rounding_allowance, tile_shape
from rstyle.solvers.neighbors.voters import Voters, as_voters

# Is given some test rows' positions and their votes[row, rank, class], on any thread.
Receiver = Callable[[np.ndarray, np.ndarray], None]

NANOSECONDS_WORTH_THREADS = 1e6
NANOSECONDS_PER_BLOCK = 5e7
BYTES_IN_CACHE = 500_000
CELLS_PER_BLOCK = 2**20
QUERIES_TO_TRY_TREE = 12
ROWS_TO_TRY_TREE = 2000
ROOM_FOR_TIES = 512
WIDEST_FOR_TREE = 100
ROWS_TO_COUNT_ZEROS = 100
LEAST_DENSITY_FOR_DENSE = 0.1
SMALLEST_SAFE_EXTENT = 1e-50


def count_votes(
    train: Any,
    classes: np.ndarray,
    nclass: int,
    test: Any,
    ranks: np.ndarray,
    receive: Receiver,
    verb: int | None = None,
) -> None:
    """Hand `receive` the votes of every row of `test`, a block at a time, in no fixed order.

    `train` and `test` are finite float64 matrices, dense or sparse. `kernels` explains `ranks`.
    """
    if not test.shape[0]:
        return
    given, (train, test) = train, _same_storage(train, test)
    extent = max(largest_magnitude(train), largest_magnitude(test))
    if 0 < extent < SMALLEST_SAFE_EXTENT:  # Squares would underflow. A power of two is exact.
        scale = 2.0 ** min(1000, -math.frexp(extent)[1])
        given, train, test, extent = None, train * scale, test * scale, extent * scale
    test = test if sparse.issparse(test) else read_only(test)
    search = _Search(test, np.asarray(ranks, np.int64), nclass, receive, verb)
    if sparse.issparse(train):
        voters = as_voters(train, classes, merge=True)
        by_column = given if sparse.issparse(given) and voters.x is train else voters.x
        return search.sparse(voters, by_column)
    costs = _Costs.of(train, len(test))
    scan = costs.scan < min(costs.products, costs.tree_building)
    voters = as_voters(train, classes, merge=not scan)
    if scan:
        return search.scan(voters)
    if search.tree_if_quicker(voters):
        return None
    return search.products(voters, extent)


def largest_magnitude(matrix: Any) -> float:
    values = matrix.data if sparse.issparse(matrix) else matrix
    return _largest_magnitude(read_only(values.ravel("K")))


@kernel(_nrt=False)
def _largest_magnitude(values: np.ndarray) -> float:
    top = np.int64(0)
    for at in range(len(values)):
        top = max(top, np.float64(abs(values[at])).view(np.int64))  # Integer maxima vectorise.
    return np.int64(top).view(np.float64)


def _same_storage(train: Any, test: Any) -> list[Any]:
    """Both as CSR, if they are mostly zeros; otherwise both dense, in C order."""
    pair = [train] if test is train else [train, test]
    stored = sum(m.nnz if sparse.issparse(m) else 0 for m in pair)
    cells = sum(math.prod(m.shape) for m in pair if sparse.issparse(m))
    if stored < LEAST_DENSITY_FOR_DENSE * cells if cells else _repays_sparsity(train, test):
        pair = list(map(_as_csr, pair))
    else:
        pair = [m.toarray(order="C") if sparse.issparse(m) else m for m in pair]
        pair = [np.require(matrix, np.float64, ["C", "A"]) for matrix in pair]
    return [pair[0], pair[-1]]


def _repays_sparsity(train: np.ndarray, test: np.ndarray) -> bool:
    """Indicator columns often come dense. Their many ties are also what products do worst."""
    if train.shape[1] <= WIDEST_FOR_TREE:
        return False
    left, right = ((m[:: 1 + len(m) // ROWS_TO_COUNT_ZEROS] != 0).mean(0) for m in (train, test))
    costs, density = _Costs.of(train, len(test)), max(left.mean(), right.mean())
    quicker = costs.sparse(float((left * right).sum())) < min(costs.products, costs.scan)
    return bool(quicker and density < LEAST_DENSITY_FOR_DENSE)


def _as_csr(matrix: Any) -> sparse.csr_array:
    if not sparse.issparse(matrix):  # Five times as quick as scipy's own conversion.
        nonzero = matrix != 0
        order: Any = "F" if nonzero.flags.f_contiguous else "C"
        places = np.unravel_index(np.flatnonzero(nonzero.ravel(order)), matrix.shape, order)
        matrix = sparse.coo_array((matrix[places], places), matrix.shape)
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    return matrix


@dataclass(frozen=True)
class _Costs:
    """Rough nanoseconds on one core. They choose the search, and never change its answer."""

    rows: int
    width: int
    queries: int

    @classmethod
    def of(cls, x: np.ndarray, queries: int) -> "_Costs":
        return cls(x.shape[0], x.shape[1], queries)

    @property
    def scan(self) -> float:
        return self.queries * self.rows * (3 + 0.15 * self.width)

    @property
    def products(self) -> float:
        preparing = 1e5 + self.rows * (20 + 2 * self.width)
        return preparing + self.queries * (2000 + self.rows * (0.1 + 0.025 * self.width))

    @property
    def tree_building(self) -> float:
        splitting = math.log2(2 + self.rows / 32) * (1.5 + 0.6 * self.width)
        return 3e4 + self.rows * (splitting + 10 * self.width)

    def sparse(self, shared_columns: float) -> float:
        """`shared_columns` are nonzero in both a query and a row, on average."""
        preparing = 1e6 + self.rows * (100 + self.width)
        return preparing + self.queries * (2000 + self.rows * (0.7 + shared_columns))

    def tree_search(self, work_per_query: float) -> float:
        return self.queries * work_per_query * (2.5 + 0.4 * self.width)


@dataclass(frozen=True)
class _Search:
    test: Any
    ranks: np.ndarray
    nclass: int
    receive: Receiver
    verb: int | None

    def scan(self, voters: Voters) -> None:
        everyone = np.arange(len(voters.x), dtype=np.int32)[None]

        def block(rows: np.ndarray) -> None:
            counts, votes = np.full(len(rows), len(voters.x)), self._no_votes(rows)
            listed = everyone, counts, NOTHING_KNOWN
            kernels.settle(*voters, self.test, rows, *listed, self.ranks, votes)
            self.receive(rows, votes)

        self._in_blocks(block, _Costs.of(voters.x, len(self.test)).scan)

    def tree_if_quicker(self, voters: Voters) -> bool:
        """A tree wins where the data fill few dimensions, which only trying it can show."""
        costs = _Costs.of(voters.x, len(self.test))
        few_columns = costs.width <= max(4, math.log2(costs.rows / 200))
        if costs.tree_building * thread_count() > costs.products * (1 if few_columns else 0.25):
            return False
        if costs.width > WIDEST_FOR_TREE or not (few_columns or self._small_tree_prunes(voters)):
            return False
        tree = build_tree(voters)
        cost = costs.tree_search(self._work_per_query(tree))
        if cost > costs.products:
            return False
        order = nearby_order(self.test) if tree.columns.nbytes > BYTES_IN_CACHE else None
        self._in_blocks(lambda rows: self.receive(rows, self._in_tree(tree, rows)[0]), cost, order)
        return True

    def _small_tree_prunes(self, voters: Voters) -> bool:
        """A cheap look first, for data so wide that a tree would usually be useless."""
        step = 1 + len(voters.x) // ROWS_TO_TRY_TREE
        tree = build_tree(Voters(voters.x[::step], voters.ballots[::step]))
        size = len(tree.ballots)
        # The second nearest, since a query may itself be in the tree.
        return replace(self, ranks=np.array([min(2, size)]))._work_per_query(tree) < size / 2

    def _work_per_query(self, tree: Tree) -> float:
        sample = np.arange(0, len(self.test), 1 + len(self.test) // QUERIES_TO_TRY_TREE)
        return self._in_tree(tree, sample)[1] / len(sample)

    def _in_tree(self, tree: Tree, rows: np.ndarray) -> tuple[np.ndarray, int]:
        queries = self.test.take(rows, axis=0)
        for room in (self._usual_room(), len(tree.ballots)):
            votes = self._no_votes(rows)
            work = kernels.search_tree(*tree, queries, self.ranks, votes, room, stop_flag())
            if work != kernels.OVERFLOWED:
                break
        check_interrupt()
        return votes, work

    def products(self, voters: Voters, extent: float) -> None:
        """float32 first. A query whose shortlist grows too long is redone in float64."""
        size, rows = len(voters.x), np.arange(len(self.test))
        room = min(2 * size, self._usual_room())
        rows = self._with_tiles(voters, Tiles.of(voters.x, extent, np.float32), rows, room)
        if len(rows):
            self._with_tiles(voters, Tiles.of(voters.x, extent, np.float64), rows, 2 * size)

    def _with_tiles(self, voters: Voters, tiles: Tiles, rows: np.ndarray, room: int) -> np.ndarray:
        """Search for `rows`, and give those for which `room` was not enough."""

        def block(rows: np.ndarray) -> np.ndarray:
            votes = self._no_votes(rows)
            shortlists, counts, known = tiles.shortlists(self.test, rows, int(self.ranks[-1]), room)
            check_interrupt()
            kernels.settle(*voters, self.test, rows, shortlists, counts, known, self.ranks, votes)
            settled = counts != kernels.OVERFLOWED
            self.receive(rows[settled], votes[settled])
            return rows[~settled]

        cells = max(CELLS_PER_BLOCK, voters.x.size) // 4
        most = min(tile_shape(voters.x.shape[1])[0], max(16, cells // room))
        cost = _Costs.of(voters.x, len(rows)).products
        return np.concatenate(self._in_blocks(block, cost, rows, most))

    def sparse(self, voters: Voters, same: Any) -> None:
        """`same` equals the voters' x. If it is stored by column, that saves a copy."""
        x = voters.x
        norms = sparse.csr_array((x.data**2, x.indices, x.indptr), x.shape) @ np.ones(x.shape[1])
        by_row, by_column = _parts(x), _parts(same.tocsc())
        longest = max(np.diff(x.indptr).max(), np.diff(self.test.indptr).max())
        allowance = rounding_allowance(2 * int(longest), np.float64)

        def block(rows: np.ndarray) -> None:
            queries, votes = _parts(self.test[rows[0] : rows[-1] + 1]), self._no_votes(rows)
            kernels.search_sparse(
                by_row, by_column, norms, voters.ballots, queries, *allowance, self.ranks, votes,
                stop_flag(),
            )  # fmt: skip
            check_interrupt()
            self.receive(rows, votes)

        self._in_blocks(block, 3.0 * x.shape[0] * self.test.shape[0])

    def _usual_room(self) -> int:
        """A length that a shortlist seldom reaches."""
        return 4 * int(self.ranks[-1]) + ROOM_FOR_TIES

    def _no_votes(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros((len(rows), len(self.ranks), self.nclass), np.int32)

    def _in_blocks(
        self,
        block: Callable[[np.ndarray], Any],
        cost: float,
        rows: np.ndarray | None = None,
        most: int | None = None,
    ) -> list[Any]:
        """`block`'s results for runs of `rows`, which in all take `cost` nanoseconds."""
        rows = np.arange(self.test.shape[0]) if rows is None else rows
        threads = thread_count() if cost > NANOSECONDS_WORTH_THREADS else 1
        if most is None:
            blocks = max(cost / NANOSECONDS_PER_BLOCK, 4 * threads if threads > 1 else 1)
            most = math.ceil(len(rows) / blocks)
        most = max(1, min(most, CELLS_PER_BLOCK // (len(self.ranks) * self.nclass)))
        size = math.ceil(len(rows) / (math.ceil(len(rows) / most / threads) * threads))
        runs = [rows[start : start + size] for start in range(0, len(rows), size)]
        if cost <= NANOSECONDS_WORTH_THREADS:
            return [block(run) for run in runs]
        return parallel_map(lambda _, run: block(run), runs, verb=self.verb, description="knn")


def _parts(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, indices = np.asarray(matrix.data, np.float64), np.asarray(matrix.indices, np.int32)
    return read_only(values), read_only(indices), matrix.indptr.astype(np.int64)
