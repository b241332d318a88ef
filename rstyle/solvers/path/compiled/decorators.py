"""Kernels that call each other across the files of this folder.

numba optimises a function, and emits its machine code, again for every caller above it. For a
solver six calls deep that doubles the wait at first use, so inner kernels are left as LLVM code
until an entry takes them in. This is the only file that touches numba's compiler.
"""

import zlib
from functools import cache
from pathlib import Path
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry, typing
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rstyle.base.kernels import REORDER_SUMS, Function, kernel

# Kernels that allocate nothing need no reference counts, which cost time to compile and to run.
OPTIONS = {"_nrt": False, "fastmath": REORDER_SUMS}
SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


class _Unfinished(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _lower(function: Any, arguments: tuple[Any, ...], forceinline: bool) -> Any:
    target, flags = registry.cpu_target, compiler.Flags()
    options = {"nopython": True, "error_model": "numpy", "forceinline": forceinline, **OPTIONS}
    target.options.parse_as_flags(flags, options)
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    library = _Unfinished(target.target_context.codegen(), function.__qualname__)
    return compiler.compile_extra(
        target.typing_context, target.target_context, function, arguments, None, flags, {}, library
    )


def inner(function: Function, forceinline: bool = False) -> Function:
    """A kernel that only other kernels call. It is compiled and cached as a part of them."""

    class Call(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            plain = tuple(map(types.unliteral, arguments))
            lowered = _lower(function, plain, forceinline)
            return typing.signature(lowered.signature.return_type, *plain)

    infer_global(function, types.Function(Call))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lowered = _lower(function, signature.args, forceinline)
        context.add_linking_libs([lowered.library])
        return context.call_internal(builder, lowered.fndesc, signature, values)

    return function


def inlined(function: Function) -> Function:
    """An inner kernel that becomes part of its caller's loop, which can then vectorise."""
    return inner(function, forceinline=True)


def entry(function: Function) -> Function:
    """A kernel that Python calls. numba watches one file, so the cache is named after them all."""
    function.__qualname__ += f"_{SOURCES:08x}"
    return kernel(**OPTIONS)(function)
