"""Mapping over a Dask array's blocks of columns, so that no machine has to hold them all."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.parallel.backend import Awaiting
from rstyle.parallel.mapping import parallel_imap


@dataclass(frozen=True)
class ColumnBlock:
    """All rows of the whole array's `columns`, as a numpy array or a scipy CSC array."""

    columns: range
    values: Any
    extra: Any = None


def is_dask_array(value: Any) -> bool:
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(value, dask_array.Array)


def map_column_blocks(
    function: Callable[[Any, ColumnBlock], Any],
    array: Any,
    *,
    shared: Any = None,
    cl: Any = None,
    extra: Callable[[range], Any] | None = None,
    verb: int | None = None,
    description: str = "",
) -> Generator[Any, None, None]:
    """Lazily give `function(shared, block)` for each block of `array`'s columns, in order.

    On Dask, each call runs where its block is. Otherwise the blocks are computed here, a few at
    a time. `extra(columns)` is called here, in order, and its value travels as `block.extra`.
    """
    if array.ndim != 2 or 0 in array.shape:
        raise ValueError(f"The Dask array must have rows and columns, not shape {array.shape}.")
    if np.isnan(array.shape).any():
        raise ValueError("The Dask array's size is unknown. Call its compute_chunk_sizes() first.")
    pieces_of = _lazy_pieces(array)
    edges = np.cumsum([0, *array.chunks[1]]).tolist()
    filled = np.flatnonzero(array.chunks[1]).tolist()

    def tasks() -> Iterator[Awaiting]:
        for block in filled:
            columns = range(edges[block], edges[block + 1])
            yield Awaiting((columns, extra(columns) if extra else None), pieces_of(block))

    return parallel_imap(
        _on_block, tasks(), shared=(function, shared), cl=cl, verb=verb,
        description=description, total=len(filled),
    )  # fmt: skip


def _lazy_pieces(array: Any) -> Callable[[int], list[Any]]:
    """For a block, its chunks from top to bottom, each with only its own part of the graph.

    `array.to_delayed()` gives each the whole graph, and time would grow as the blocks squared.
    """
    from dask.delayed import Delayed
    from dask.optimization import cull

    chunks = array.to_delayed(optimize_graph=False)  # Optimising would drop persisted chunks.
    graph = dict(chunks[0, 0].__dask_graph__())
    return lambda block: [Delayed(one.key, cull(graph, [one.key])[0]) for one in chunks[:, block]]


def _on_block(job: tuple[Any, Any], task: tuple[tuple[range, Any], Sequence[Any]]) -> Any:
    (function, shared), ((columns, extra), pieces) = job, task
    if any(map(sparse.issparse, pieces)):
        values = sparse.vstack([sparse.csc_array(piece) for piece in pieces], format="csc")
    else:
        values = np.asarray(pieces[0]) if len(pieces) == 1 else np.concatenate(pieces)
    if values.shape[1] != len(columns):
        raise ValueError(
            f"A block of the Dask array has {values.shape[1]:,} columns, but its chunks "
            f"promise {len(columns):,}."
        )
    return function(shared, ColumnBlock(columns, values, extra))


def row_totals(counts: Any, cl: Any = None, verb: int | None = None) -> np.ndarray:
    """The sum of each row of a Dask array of counts. Refuses what is not a count."""
    totals = map_column_blocks(_block_totals, counts, cl=cl, verb=verb, description="totals")
    return reduce(np.add, totals)


def _block_totals(_: None, block: ColumnBlock) -> np.ndarray:
    values = block.values
    stored = values.data if sparse.issparse(values) else values
    if stored.size and not 0 <= stored.min() <= stored.max() < np.inf:
        entries = sparse.coo_array(values)
        column = entries.col[~((entries.data >= 0) & np.isfinite(entries.data))].min()
        raise ValueError(
            f"counts must be finite and not negative, but column {block.columns[column]} is not."
        )
    return np.asarray(values.sum(axis=1, dtype=np.float64)).ravel()
