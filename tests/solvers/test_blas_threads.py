"""BLAS's threads stall on a busy machine, and know nothing of a container's quota."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rstyle.solvers.triangular import WIDE, suited_blas


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.mark.parametrize(("width", "quota", "expected"), [(300, 2, 1), (WIDE, 2, 2), (WIDE, 1, 1)])
def test_blas_follows_the_width_and_the_quota_for_one_block(monkeypatch, width, quota, expected):
    monkeypatch.delenv("RSTYLE_NUM_THREADS", raising=False)
    monkeypatch.setattr("rstyle.parallel.tasks.core_count", lambda: quota)
    with threadpool_limits(2):
        if blas_threads() != {2}:
            pytest.skip("This BLAS's threads cannot be set.")
        with suited_blas(width):
            assert blas_threads() == {expected}
        assert blas_threads() == {2}
