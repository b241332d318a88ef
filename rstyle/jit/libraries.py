"""The LLVM code of kernels, and how that of inner ones comes together in an entry."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from numba.core import codegen

from rstyle.jit.assistant import Assistant, load

# LLVM would not inline a kernel that has this many instructions, with those that it calls.
LARGE = 2000

_assisted: ContextVar["AssistedEntry | None"] = ContextVar("assisted", default=None)


class Part(codegen.JITCodeLibrary):
    """An inner kernel's code. That of the kernels that it calls joins it only in an entry."""

    instructions = 0
    building = nullcontext

    def add_ir_module(self, module: Any) -> None:
        blocks = (block for function in module.functions for block in function.blocks)
        self.instructions += sum(len(block.instructions) for block in blocks)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def finalize(self) -> None:
        self._finalized = True

    def offer_to_assistant(self, function_name: str) -> None:
        entry = _assisted.get()
        if not entry or sum(getattr(each, "instructions", 0) for each in self._joined()) < LARGE:
            return
        module = self._get_module_for_linking()
        # numba must see an address that is written into the code, and so refuse to cache it.
        if not any(each.name.startswith("numba.dynamic") for each in module.global_variables):
            module.get_function(function_name).linkage = "external"
            entry.assistant.begin(module.as_bitcode())
            entry.apart.add(self)

    def _get_module_for_linking(self) -> Any:
        modules = map(codegen.JITCodeLibrary._get_module_for_linking, self._joined())
        whole = next(modules).clone()
        for callee in modules:
            whole.link_in(callee, preserve=True)
        return whole

    def _joined(self) -> dict[Any, None]:
        """This and its callees, each after its first caller: LLVM links only what is wanted."""
        found, entry = {self: None}, _assisted.get()
        for callee in dict.fromkeys(self._linking_libraries):
            if not (entry and callee in entry.apart):
                found |= callee._joined() if isinstance(callee, Part) else {callee: None}
        return found


class Entry(codegen.JITCodeLibrary):
    """The code of a kernel that Python may call. It is whole even if an assisted one calls it."""

    @contextmanager
    def building(self) -> Iterator[None]:
        self.enable_object_caching()
        token = _assisted.set(self if isinstance(self, AssistedEntry) else None)
        try:
            yield
        finally:
            _assisted.reset(token)


class PrivateEntry(Entry):
    """Its inner kernels have no other callers, so LLVM may change their arguments."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class AssistedEntry(Entry):
    """Its large inner kernels become object files of their own, made on another core."""

    @contextmanager
    def building(self) -> Iterator[None]:
        self.assistant, self.apart = Assistant(), set[Part]()
        with super().building(), closing(self.assistant):
            yield

    def add_linking_library(self, library: Any) -> None:
        if library not in self.apart:
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _finalize_final_module(self) -> None:
        self.objects_apart = self.assistant.finish()
        for object_code in self.objects_apart:
            load(object_code)
        super()._finalize_final_module()
