"""Threads and the memory limit follow a container's quotas."""

import os

import psutil
import pytest

from rstyle import detectCores
from rstyle.base import quotas
from rstyle.base.memory import memory_limit
from rstyle.parallel.tasks import thread_count

V1 = "4:memory:/docker/a\n1:cpu,cpuacct:/docker/a\n0::/\n"
CASES = {
    "v2": ("0::/\n", {"cpu.max": "250000 100000", "memory.max": "2000000000"}, 3, 1e9),
    "v2, set above": (
        "0::/pod/a\n",
        {"pod/cpu.max": "50000 100000", "pod/a/cpu.max": "max 100000",
         "pod/memory.max": "1000000000", "pod/a/memory.max": "4000000000"},
        1, 5e8,
    ),
    "v1, seen as the top": (
        V1,
        {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000",
         "memory/memory.limit_in_bytes": "2000000000"},
        4, 1e9,
    ),
    "v1, unlimited": (
        V1,
        {"cpu/docker/a/cpu.cfs_quota_us": "-1", "cpu/docker/a/cpu.cfs_period_us": "100000",
         "memory/docker/a/memory.limit_in_bytes": "9223372036854771712"},
        64, None,
    ),
    "not Linux": (None, {}, 64, None),
}  # fmt: skip


@pytest.fixture(autouse=True)
def a_machine_of_64_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(quotas, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(quotas, "GROUPS", tmp_path)
    monkeypatch.delenv("RSTYLE_NUM_THREADS", raising=False)
    monkeypatch.delenv("RSTYLE_MAX_GB", raising=False)
    forget_quotas()
    yield
    forget_quotas()


def forget_quotas():
    quotas.cpu_quota.cache_clear()
    quotas.memory_quota.cache_clear()


@pytest.mark.parametrize("case", CASES)
def test_quotas_set_the_threads_and_the_memory_limit(case, tmp_path):
    memberships, files, cores, limit = CASES[case]
    if memberships:
        (tmp_path / "cgroup").write_text(memberships)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert thread_count() == detectCores() == cores
    assert memory_limit() == (limit or psutil.virtual_memory().total / 2)
