"""A container's share of the machine, from Linux's control groups (versions 1 and 2)."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


@cache
def cpu_quota() -> float:
    """In cores, or infinity."""
    limits = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((time / period for time, period in limits), default=math.inf)


@cache
def memory_quota() -> float:
    """In bytes, or infinity."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min((size for (size,) in limits), default=math.inf)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for each group that has a limit. Version 2's controller is ""."""
    for group in _groups(controller):
        with suppress(OSError):
            words = [word for file in files for word in (group / file).read_text().split()]
            if words and all(map(str.isdecimal, words)):  # No limit is "max" or -1.
                yield list(map(int, words))


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those above it. A container may see only its own, as the top."""
    with suppress(OSError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (GROUPS / controller / group for group in (own, *own.parents))
