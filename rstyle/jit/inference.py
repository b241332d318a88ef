"""numba's type inference, without the work that it repeats."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import registry, typing
from numba.core.typing.templates import AbstractTemplate
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin, models, register_model


class RememberingContext(typing.Context):
    """numba's own context, with all that it knows, in which `+` or `[]` is typed once."""

    def __init__(self) -> None:
        self.__dict__ = registry.cpu_target.typing_context.__dict__

    def resolve_value_type(self, value: Any) -> Any:
        kind = super().resolve_value_type(value)
        return _remembering(kind) if type(kind) is types.Function else kind

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        function = self.resolve_value_type(function) if function is operator.getitem else function
        return super().resolve_function_type(function, arguments, keywords)

    def refresh(self) -> None:
        registry.cpu_target.typing_context.refresh()


class _Remembering(types.Function):
    """numba tries dozens of templates for each operation, at every turn of its inference."""

    def __init__(self, templates: list[Any]) -> None:
        super().__init__(templates)
        self.signatures: dict[tuple[Any, ...], Any] = {}

    def get_call_type(self, _: Any, arguments: Any, keywords: Any) -> Any:
        if not keywords and tuple(arguments) in self.signatures:
            return self.signatures[tuple(arguments)]
        signature = super().get_call_type(registry.cpu_target.typing_context, arguments, keywords)
        # Any other key is a function that numba has compiled, with this kernel's options.
        if not keywords and self.get_impl_key(signature) is self.typing_key:
            self.signatures[tuple(arguments)] = signature
        return signature


register_model(_Remembering)(models.OpaqueModel)


@cache
def _remembering(function: Any) -> Any:
    # The overloads, for strings, lists and the like, are slow to say no.
    templates = sorted(function.templates, key=lambda each: hasattr(each, "_overload_func"))
    return _Remembering(_SHORT_CUTS.get(function.typing_key, []) + templates)


def _extreme(builtin: Any, beats: Callable[[Any, Any], Any]) -> Any:
    """`min` or `max` of numbers, in place. numba compiles a function for each mixture of types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return do_minmax(context, builder, signature.args, values, beats)

    class OfNumbers(AbstractTemplate):
        key = builtin

        def generic(self, kinds: Any, keywords: Any) -> Any:
            if len(kinds) > 1 and all(
                kind in types.real_domain | types.integer_domain for kind in kinds
            ):
                return self.context.unify_types(*kinds)(*kinds)
            return None

        def get_impl_key(self, signature: Any) -> Any:
            return generate

    lower_builtin(generate, types.VarArg(types.Any))(generate)
    return OfNumbers


_SHORT_CUTS = {min: [_extreme(min, operator.lt)], max: [_extreme(max, operator.gt)]}
