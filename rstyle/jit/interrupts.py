"""Ctrl-C waits for a point at which compiling can stop.

Anywhere else it may leave numba's tables half filled, so that every later call fails.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

_put_off: ContextVar[list[Callable[[], object]] | None] = ContextVar("put_off", default=None)


@contextmanager
def interrupts_put_off() -> Iterator[None]:
    """Ctrl-C takes effect at the next `heed_interrupt`, or at the end of the block."""
    usual = signal.getsignal(signal.SIGINT)
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not (in_main_thread and callable(usual) and _put_off.get() is None):
        yield
        return
    waiting: list[Callable[[], object]] = []
    signal.signal(signal.SIGINT, lambda *details: waiting.append(partial(usual, *details)))
    token = _put_off.set(waiting)
    try:
        yield
    finally:
        _put_off.reset(token)
        signal.signal(signal.SIGINT, usual)
        if waiting:
            waiting[0]()


def heed_interrupt() -> None:
    if waiting := _put_off.get():
        handle = waiting[0]
        waiting.clear()
        handle()
