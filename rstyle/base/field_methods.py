"""Methods that have the name of a field in R: `fit$residuals` is `fit.residuals()` here."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

R_FIELDS = ("coef", "fitted", "residuals", "vcov")
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "pow", "matmul", "mod")
USES_OF_A_VALUE = (
    *ARITHMETIC,
    *(f"r{name}" for name in ARITHMETIC),
    *("neg", "abs", "round", "float", "lt", "le", "gt", "ge", "getitem", "iter", "len", "array"),
)


class FieldMethod:
    """Wraps such a method, so that using it as a value says what to write."""

    def __init__(self, method: Callable[..., Any]) -> None:
        functools.update_wrapper(self, method)
        self._method = method

    def __get__(self, result: Any, owner: Any = None) -> Any:
        return self._method if result is None else FieldMethod(self._method.__get__(result))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method(*args, **kwargs)

    def __bool__(self) -> bool:
        return True  # Otherwise Python would ask for its length.

    def __repr__(self) -> str:
        name = self._method.__name__
        return f"{name} is a method here, not a field. Write .{name}() or {name}(fit)."

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name if name.startswith("_") else repr(self))


def _refuse(method: FieldMethod, *args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError(repr(method))


for _use in USES_OF_A_VALUE:
    setattr(FieldMethod, f"__{_use}__", _refuse)
