"""Kernels that call each other across the files of one folder.

numba optimises a function, and emits its machine code, again for every caller above it. For a
solver six calls deep that doubles the wait at first use, so inner kernels are left as LLVM code
until an entry takes them in.
"""

from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import types
from numba.core import compiler, registry, typing
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from rstyle.jit.kernels import Function, kernel
from rstyle.jit.libraries import AssistedEntry, Entry, Part, PrivateEntry
from rstyle.jit.pipeline import KernelCompiler


class LinkedKernels:
    """Decorators for the kernels under `folder`, which allocate nothing. `options` go to numba.

    With `private`, LLVM may drop an inner kernel's unused arguments, of which a tuple of arrays has
    hundreds. That takes longer to compile, and pays where the calls are many and short. Otherwise,
    with `assisted`, a second process compiles the large ones.
    """

    def __init__(
        self, folder: Path, private: bool = False, assisted: bool = False, **options: Any
    ) -> None:
        library_class = PrivateEntry if private else AssistedEntry if assisted else Entry
        self.compiler = partial(KernelCompiler, library_class=library_class)
        # Reference counts would cost time to compile and to run.
        self.options = {"_nrt": False, **options}
        self.folder = folder

    def entry(self, function: Function) -> Function:
        """A kernel that Python calls."""
        return kernel(watched=self.folder, pipeline_class=self.compiler, **self.options)(function)

    def inlined(self, function: Function) -> Function:
        """An inner kernel that becomes part of its caller's loop, which can then vectorise."""
        return self.inner(function, forceinline=True)

    def inner(self, function: Function, forceinline: bool = False) -> Function:
        """A kernel that only other kernels call. It is compiled and cached as a part of them."""
        options = {"nopython": True, "error_model": "numpy", "forceinline": forceinline}

        @cache
        def lowered(arguments: tuple[Any, ...]) -> Any:
            return _lower(function, arguments, options | self.options)

        class Call(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, keywords: Any) -> Any:
                plain = tuple(map(types.unliteral, arguments))
                return typing.signature(lowered(plain).signature.return_type, *plain)

        infer_global(function, types.Function(Call))

        @lower_builtin(function, types.VarArg(types.Any))
        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            callee = lowered(signature.args)
            context.add_linking_libs([callee.library])
            return context.call_internal(builder, callee.fndesc, signature, values)

        return function


def _lower(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    target, flags = registry.cpu_target, compiler.Flags()
    target.options.parse_as_flags(flags, options)
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_rewrites = types.none not in arguments  # They drop the branches that None rules out.
    contexts = target.typing_context, target.target_context
    pipeline = KernelCompiler(*contexts, None, arguments, None, flags, {}, library_class=Part)
    result = pipeline.compile_extra(function)
    if not flags.forceinline:
        result.library.offer_to_assistant(result.fndesc.mangled_name)
    # The garbage collector would go on reading numba's own form of the code.
    result.fndesc.typemap = result.fndesc.calltypes = None
    return result._replace(type_annotation=None, call_helper=None, metadata=None)
