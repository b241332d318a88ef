"""The compiler of every kernel: numba's, with quicker typing and lowering."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import register_pass

from rstyle.jit.inference import RememberingContext
from rstyle.jit.interrupts import heed_interrupt
from rstyle.jit.libraries import Entry
from rstyle.jit.lowering import BriefLowering


@register_pass(mutates_CFG=True, analysis_only=False)
class _BriefLoweringPass(typed_passes.NativeLowering):
    _name = "rstyle_brief_lowering"
    lowering_class = BriefLowering


# A kernel that allocates nothing has no comprehension, no array expression and nothing to release.
_WITHOUT_ALLOCATION = {
    untyped_passes.IRProcessing: [],
    untyped_passes.InlineClosureLikes: [],
    typed_passes.NopythonRewrites: [],
    typed_passes.IRLegalization: [],
    typed_passes.NativeLowering: [_BriefLoweringPass],
}
# numba would give its helpers, as for `**`, to every later caller with the first one's options.
_helpers: defaultdict[tuple[str, bool], dict[Any, Any]] = defaultdict(dict)


class KernelCompiler(compiler.Compiler):
    def __init__(self, *arguments: Any, library_class: Any = Entry, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.library_class = library_class

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = RememberingContext()
        state.targetctx = state.targetctx.subtarget(
            typing_context=state.typingctx,
            cached_internal_func=_helpers[str(state.flags.fastmath), state.flags.nrt],
        )
        (pipeline,) = super().define_pipelines()
        if not state.flags.nrt:
            pipeline.passes = [
                (step, description)
                for usual, description in pipeline.passes
                for step in _WITHOUT_ALLOCATION.get(usual, [usual])
            ]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        heed_interrupt()
        library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library = library
        with library.building():
            return _with_room(super().compile_extra, function)


def _with_room(work: Callable[[Any], Any], argument: Any) -> Any:
    """Call `work` from a frame so large that Python's next block of stack holds all later frames.

    CPython maps a block of 16 kB for each call that overruns the last, and unmaps it on return. In
    numba's deep loops that happens 100,000 times, and takes a second.
    """
    return work(argument)


_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**16)
