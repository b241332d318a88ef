"""Kernels that call each other across the files of this folder."""

import zlib
from pathlib import Path
from typing import cast

import numba

from rstyle.base.kernels import REORDER_SUMS, Function, kernel

# Without reference counts, calls are cheaper and compiling takes half as long.
OPTIONS = {"_nrt": False, "fastmath": REORDER_SUMS}
INNER_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def inner(function: Function) -> Function:
    """A kernel that only other kernels call. It is cached as a part of them."""
    return cast(Function, numba.njit(**OPTIONS, **INNER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """An inner kernel that becomes part of its caller's loop, which can then vectorise."""
    return cast(Function, numba.njit(forceinline=True, **OPTIONS, **INNER_OPTIONS)(function))


def entry(function: Function) -> Function:
    """A kernel that Python calls. numba watches one file, so the cache is named after them all."""
    function.__qualname__ += f"_{SOURCES:08x}"
    return kernel(**OPTIONS)(function)
