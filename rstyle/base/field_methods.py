"""Methods that have the name of a field in R: `fit$residuals` is `fit.residuals()` here."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from rstyle.base.refusing import Refusing

R_FIELDS = ("coef", "fitted", "residuals", "vcov")


class FieldMethod(Refusing):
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

    def refuse(self) -> NoReturn:
        raise TypeError(repr(self))
