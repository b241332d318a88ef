"""Choosing the quickest exact search for the data at hand, and running it on threads."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.magnitudes import largest_magnitude
from rstyle.jit.kernels import read_only
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import check_interrupt, stop_flag, thread_count
from rstyle.solvers.neighbors import kernels
from rstyle.solvers.neighbors.kdtree import Tree, build_tree, nearby_order
from rstyle.solvers.neighbors.products import QUERIES_PER_PRODUCT, Tiles, rounding_allowance
from rstyle.solvers.neighbors.voters import Voters, as_voters

# Is given some test rows' positions and their votes[row, rank, class], on any thread.
Receiver = Callable[[np.ndarray, np.ndarray], None]

# These choose the search, and never change its answer. A step is one query against one entry of x.
MOST_QUERIES_TO_SCAN = 8
MOST_STEPS_TO_SCAN = 10_000_000
FEWEST_QUERIES_FOR_TREE = 500  # Unless there are few columns.
FEW_COLUMNS = 4
WIDEST_FOR_TREE = 100
# A tree beats products if a query takes at most so many steps, plus this share of a scan's.
STEPS_FOR_TREE, SHARE_FOR_TREE = 1200, 0.05
LEAST_DENSITY_FOR_DENSE = 0.1
MOST_SHARED_FOR_SPARSE = 0.02  # Of the columns, those that are nonzero in both a query and a row.
# The bound on float32's rounding grows with the width, until it rules out nothing.
WIDEST_FOR_FLOAT32 = 100_000

BYTES_IN_CACHE = 500_000
QUERIES_TO_TRY_TREE = 12
ROWS_TO_COUNT_ZEROS = 100
MOST_QUERIES_PER_BLOCK = 4096
CELLS_PER_BLOCK = 2**20
ROOM_FOR_TIES = 512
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
    scan = len(classes) * math.prod(test.shape) <= MOST_STEPS_TO_SCAN
    scan = scan or test.shape[0] <= MOST_QUERIES_TO_SCAN
    train, test = _same_storage(train, test, scan)
    extent = max(largest_magnitude(train), largest_magnitude(test))
    if 0 < extent < SMALLEST_SAFE_EXTENT:  # Squares would underflow. A power of two is exact.
        scale = 2.0 ** min(1000, -math.frexp(extent)[1])
        train, test, extent = train * scale, test * scale, extent * scale
    voters = as_voters(train, classes, merge=not scan)
    search = _Search(voters, test, np.asarray(ranks, np.int64), nclass, receive, verb)
    if sparse.issparse(train):
        search.sparse()
    elif scan:
        search.scan()
    elif tree := search.tree_that_prunes():
        search.tree(tree)
    else:
        search.products(extent)


def _same_storage(train: Any, test: Any, scan: bool) -> tuple[Any, Any]:
    """Both as CSR, if they are mostly zeros; otherwise both dense, in C order."""
    pair = [train] if test is train else [train, test]
    if given := [matrix for matrix in pair if sparse.issparse(matrix)]:
        cells = sum(math.prod(matrix.shape) for matrix in given)
        mostly_zeros = sum(matrix.nnz for matrix in given) < LEAST_DENSITY_FOR_DENSE * cells
    else:
        mostly_zeros = not scan and train.shape[1] > WIDEST_FOR_TREE and _repays_sparsity(pair)
    if mostly_zeros:
        pair = list(map(_as_csr, pair))
    else:
        pair = [m.toarray(order="C") if sparse.issparse(m) else m for m in pair]
        pair = [np.require(matrix, np.float64, ["C", "A"]) for matrix in pair]
    return pair[0], pair[-1]


def _repays_sparsity(pair: list[np.ndarray]) -> bool:
    """Indicator columns often come dense. Their many ties are also what products do worst."""
    filled = np.array([(m[:: 1 + len(m) // ROWS_TO_COUNT_ZEROS] != 0).mean(axis=0) for m in pair])
    shared = np.mean(filled[0] * filled[-1])
    return bool(filled.mean() < LEAST_DENSITY_FOR_DENSE and shared < MOST_SHARED_FOR_SPARSE)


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
class _Search:
    voters: Voters
    test: Any
    ranks: np.ndarray
    nclass: int
    receive: Receiver
    verb: int | None

    def scan(self) -> None:
        size = len(self.voters.x)
        everyone = np.arange(size, dtype=np.int32)[None]
        self._in_blocks(lambda rows: self._settle(rows, everyone, np.full(len(rows), size)))

    def tree_that_prunes(self) -> Tree | None:
        """A tree wins where the data fill few dimensions, which only trying it can show."""
        x, ballots = self.voters
        widest = WIDEST_FOR_TREE if len(self.test) >= FEWEST_QUERIES_FOR_TREE else FEW_COLUMNS
        if x.shape[1] > widest:
            return None
        most = STEPS_FOR_TREE / x.shape[1] + SHARE_FOR_TREE * len(x)
        # A cheap look first, for the second nearest, since a query may itself be in the tree.
        tenth = build_tree(Voters(x[::10], ballots[::10]))
        look = replace(self, ranks=np.array([min(2, len(tenth.ballots))]))
        if look._work_per_query(tenth) > most:
            return None
        tree = build_tree(self.voters)
        return tree if self._work_per_query(tree) <= most + 4 * self.ranks[-1] else None

    def tree(self, tree: Tree) -> None:
        order = nearby_order(self.test) if tree.columns.nbytes > BYTES_IN_CACHE else None
        self._in_blocks(lambda rows: self.receive(rows, self._in_tree(tree, rows)[0]), order)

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

    def products(self, extent: float) -> None:
        """float32 first. A query whose shortlist grows too long is redone in float64."""
        x, rows = self.voters.x, np.arange(len(self.test))
        if x.shape[1] <= WIDEST_FOR_FLOAT32:
            room = min(2 * len(x), self._usual_room())
            rows = self._with_tiles(Tiles.of(x, extent, np.float32), rows, room)
        if len(rows):
            self._with_tiles(Tiles.of(x, extent, np.float64), rows, 2 * len(x))

    def _with_tiles(self, tiles: Tiles, rows: np.ndarray, room: int) -> np.ndarray:
        """Search for `rows`, and give those for which `room` was not enough."""

        def block(rows: np.ndarray) -> np.ndarray:
            shortlists, counts = tiles.shortlists(self.test[rows], int(self.ranks[-1]), room)
            check_interrupt()
            enough = counts != kernels.OVERFLOWED
            self._settle(rows[enough], shortlists[enough], counts[enough])
            return rows[~enough]

        most = min(QUERIES_PER_PRODUCT, max(16, CELLS_PER_BLOCK // room))
        return np.concatenate(self._in_blocks(block, rows, most))

    def _settle(self, rows: np.ndarray, shortlists: np.ndarray, counts: np.ndarray) -> None:
        test, votes = read_only(self.test), self._no_votes(rows)
        kernels.settle(*self.voters, test, rows, shortlists, counts, self.ranks, votes)
        self.receive(rows, votes)

    def sparse(self) -> None:
        x, ballots = self.voters
        norms = sparse.csr_array((x.data**2, x.indices, x.indptr), x.shape) @ np.ones(x.shape[1])
        by_row, by_column = _parts(x), _parts(x.tocsc())
        longest = max(np.diff(x.indptr).max(), np.diff(self.test.indptr).max())
        allowance = rounding_allowance(2 * int(longest), np.float64)

        def block(rows: np.ndarray) -> None:
            queries, votes = _parts(self.test[rows[0] : rows[-1] + 1]), self._no_votes(rows)
            kernels.search_sparse(
                by_row,
                by_column,
                norms,
                ballots,
                queries,
                *allowance,
                self.ranks,
                votes,
                stop_flag(),
            )
            check_interrupt()
            self.receive(rows, votes)

        self._in_blocks(block)

    def _usual_room(self) -> int:
        """A length that a shortlist seldom reaches."""
        return 4 * int(self.ranks[-1]) + ROOM_FOR_TIES

    def _no_votes(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros((len(rows), len(self.ranks), self.nclass), np.int32)

    def _in_blocks(
        self,
        block: Callable[[np.ndarray], Any],
        rows: np.ndarray | None = None,
        most: int = MOST_QUERIES_PER_BLOCK,
    ) -> list[Any]:
        """`block`'s results for runs of at most `most` of the `rows`, shared evenly by threads."""
        rows = np.arange(self.test.shape[0]) if rows is None else rows
        most = max(1, min(most, CELLS_PER_BLOCK // (len(self.ranks) * self.nclass)))
        threads = thread_count()
        runs = np.array_split(rows, min(len(rows), math.ceil(len(rows) / most / threads) * threads))
        return parallel_map(lambda _, run: block(run), runs, verb=self.verb, description="knn")


def _parts(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, indices = np.asarray(matrix.data, np.float64), np.asarray(matrix.indices, np.int32)
    return read_only(values), read_only(indices), matrix.indptr.astype(np.int64)
