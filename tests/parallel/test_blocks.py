"""Mapping over the column blocks of a Dask array."""

import os

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from rstyle.parallel.blocks import is_dask_array, map_column_blocks, row_totals
from rstyle.parallel.cluster import check_cluster

COUNTS = np.random.default_rng(0).poisson(1, (12, 7))


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
def test_blocks_arrive_whole_and_in_order(cl, storage):
    counts = da.from_array(COUNTS, chunks=(5, 3)).map_blocks(storage)
    assert is_dask_array(counts)
    np.testing.assert_array_equal(row_totals(counts, cl), COUNTS.sum(axis=1))
    blocks = list(map_column_blocks(lambda _, block: block, counts, cl=cl, extra=len))
    assert [(block.columns, block.extra) for block in blocks] == [
        (range(3), 3),
        (range(3, 6), 3),
        (range(6, 7), 1),
    ]
    joined = sparse.hstack([sparse.csc_array(block.values) for block in blocks])
    np.testing.assert_array_equal(joined.toarray(), COUNTS)


def test_on_dask_the_counts_never_pass_through_the_caller(dask):
    made_by = da.zeros((50_000, 6), chunks=(-1, 1)).map_blocks(lambda zeros: zeros + os.getpid())
    sent = check_cluster(dask).bytes_in_tasks
    for counts in (made_by, dask.persist(made_by)):
        makers = list(map_column_blocks(lambda _, block: block.values[0, 0], counts, cl=dask))
        assert set(makers) <= set(dask.run(os.getpid).values())
    assert check_cluster(dask).bytes_in_tasks - sent < 5000


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_row_totals_name_a_column_that_holds_no_count(bad):
    counts = COUNTS.astype(float)
    counts[2, 4] = bad
    with pytest.raises(ValueError, match="column 4"):
        row_totals(da.from_array(counts, chunks=(-1, 3)))


def test_an_array_derived_from_a_persisted_one(dask):
    persisted = dask.persist(da.from_array(COUNTS, chunks=(5, 4)))
    counts = (2 * persisted).rechunk((-1, 2))
    np.testing.assert_array_equal(row_totals(counts, dask), 2 * COUNTS.sum(axis=1))
