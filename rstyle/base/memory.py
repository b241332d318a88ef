"""Refusing, before any work is done, what cannot fit in memory."""

import os

import psutil

from rstyle.base.quotas import memory_quota

LIMIT_VARIABLE = "RSTYLE_MAX_GB"


class TooLargeError(MemoryError, ValueError):
    """A request past a stated limit. Nothing has been allocated for it."""


def memory_limit() -> float:
    """Bytes that one result may take: half of what the machine, container or process may use."""
    if gigabytes := os.environ.get(LIMIT_VARIABLE):
        return float(gigabytes) * 1e9
    available = min(psutil.virtual_memory().total, memory_quota())
    if hasattr(psutil, "RLIMIT_AS"):
        cap = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        available = available if cap == psutil.RLIM_INFINITY else min(available, cap)
    return available / 2


def require_memory(nbytes: float, what: str, way_out: str) -> None:
    """Raise TooLargeError if `what` ("A 9 × 9 matrix") is too big. `way_out` is a sentence."""
    if nbytes > 1e7 and nbytes > (limit := memory_limit()):
        raise TooLargeError(
            f"{what} would take {nbytes / 1e9:,.1f} GB, over the limit of {limit / 1e9:,.1f} GB "
            f"(half of the memory; the environment variable {LIMIT_VARIABLE} changes it). {way_out}"
        )
