"""Coding one table once for several fits, as when a search tries many settings on a fold."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, TypeVar

from rstyle.base.holding import holding
from rstyle.design import context

Coded = TypeVar("Coded")


class SharedData:
    """`data` must be its maker's own, so that nothing changes it between the fits."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.last: tuple[Any, Any] = None, None

    def offered(self) -> AbstractContextManager[Any]:
        return holding(_offered, self)


_offered: ContextVar[SharedData | None] = ContextVar("offered", default=None)


def coded_once(data: Any, request: Any, code: Callable[[], Coded]) -> Coded:
    """`code()`, or what it last gave for this `request`, if `data` is on offer."""
    shared, call = _offered.get(), context.current()
    if shared is None or shared.data is not data or call.env or call.contrasts:
        return code()
    last_request, coded = shared.last
    if last_request != request:
        coded = code()
        # The caller's variables and functions may give something else next time.
        if not call.found:
            shared.last = request, coded
    return coded
