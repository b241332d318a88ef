"""A real dmr fit gives the same answer on every cluster, even when a worker is killed in it."""

import os
import signal

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rstyle import clusterCall, dmr, set_seed

RNG = np.random.default_rng(1)
COVARS = RNG.normal(size=(150, 3))
COUNTS = RNG.poisson(np.exp(COVARS @ RNG.normal(0, 0.4, (3, 40)) - 1))


def assert_same_fit(fit, expected):
    assert (expected.coef().iloc[1:] != 0).to_numpy().sum() > 10
    pd.testing.assert_frame_equal(fit.coef(), expected.coef(), check_exact=True)


needs_posix = pytest.mark.skipif(os.name != "posix", reason="It uses fork or Unix signals.")


def kill_a_worker_in_the_next_fit(cluster, killed):
    """The first worker to solve its second block gets SIGKILL before it can send the result."""

    def arm():
        from rstyle.models.dmr import blocks

        solve, solved = blocks.fit_dmr, []

        def solve_and_die(*arguments):
            paths = solve(*arguments)
            solved.append(True)
            if len(solved) == 2:
                blocks.fit_dmr = solve
                try:
                    killed.touch(exist_ok=False)
                except FileExistsError:
                    return paths
                os.kill(os.getpid(), signal.SIGKILL)
            return paths

        blocks.fit_dmr = solve_and_die
        return os.getpid()

    return clusterCall(cluster, arm)


@needs_posix
def test_killing_a_worker_changes_nothing(cluster, tmp_path):
    set_seed(1)
    expected = dmr(None, COVARS, COUNTS, cv=True, nlambda=20)
    kill_a_worker_in_the_next_fit(cluster, tmp_path / "killed")
    set_seed(1)
    assert_same_fit(dmr(cluster, COVARS, COUNTS, cv=True, nlambda=20), expected)
    assert (tmp_path / "killed").exists()


@needs_posix
def test_the_lost_blocks_of_a_dask_array_are_made_again(own_dask, tmp_path):
    counts = own_dask.persist(da.from_array(COUNTS, chunks=(-1, 4)).map_blocks(sparse.csc_matrix))
    expected = dmr(None, COVARS, sparse.csc_array(COUNTS), nlambda=20)
    kill_a_worker_in_the_next_fit(own_dask, tmp_path / "killed")
    assert_same_fit(dmr(own_dask, COVARS, counts, nlambda=20), expected)
    assert (tmp_path / "killed").exists()


def test_a_warning_names_its_class(fork):
    counts = pd.DataFrame(COUNTS[:, :3], columns=["apple", "pear", "plum"])
    with pytest.warns(UserWarning, match="'pear'.*did not converge"):
        dmr(fork, COVARS, counts, maxit=1)
