"""The progress bar. All that one thread is doing shares a line, as notebooks can redraw no more."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rstyle.parallel.tasks import in_task

Item = TypeVar("Item")
# Gives (done, total).
Count = Callable[[], tuple[int, int | None]]

SECONDS_BEFORE_BAR = 2.0
SECONDS_BETWEEN_POLLS = 0.2


def progress(
    items: Iterable[Item], total: int | None = None, verb: int | None = None, description: str = ""
) -> Generator[Item, None, None]:
    """Yield `items`, and count them on a bar.

    With `verb=None` the bar shows after two seconds, in a terminal or a notebook. A true `verb`
    shows it at once and anywhere, a false one never. Work inside a task shows none.
    """
    total, done = len(items) if total is None and isinstance(items, Sized) else total, 0
    with _shown(description, lambda: (done, total), verb):
        for item in items:
            yield item
            done += 1


def polled_progress(count: Count, description: str | None) -> AbstractContextManager[None]:
    """A bar for work that cannot pause to report. Another thread asks `count` for (done, total).

    It shows when `progress` would by default, and never without a `description`.
    """
    return nullcontext() if description is None else _shown(description, count, None)


def clock(description: str) -> AbstractContextManager[None]:
    """Show the time that has passed, whenever a bar is due and no step inside has one."""
    return _shown(description, None, None)


def is_quiet(verb: int | None) -> bool:
    """Whether the user has asked for no bar."""
    return verb is not None and not verb


def _someone_is_watching() -> bool:
    stream = sys.stderr
    return stream is not None and (
        type(stream).__module__.startswith("ipykernel.") or stream.isatty()
    )


@dataclass(eq=False)
class _Step:
    description: str
    count: Count | None
    asked_for: bool
    began: float = field(default_factory=time.time)


_this_thread = threading.local()


@contextmanager
def _shown(description: str, count: Count | None, verb: int | None) -> Iterator[None]:
    if in_task() or not (_someone_is_watching() if verb is None else verb):
        yield
        return
    line = getattr(_this_thread, "line", None)
    if line is None or line.finished.is_set():
        line = _this_thread.line = _Line()
    step = _Step(description, count, bool(verb))
    try:
        line.begin(step)
        yield
    finally:
        line.end(step)


class _Line:
    """The outermost step that counts is the bar, and the innermost is named after it."""

    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self.drawn: _Step | None = None
        self.bar: Any = None
        self.lock = threading.RLock()
        self.finished = threading.Event()

    def begin(self, step: _Step) -> None:
        with self.lock:
            self.steps.append(step)
            if step.asked_for:
                self._draw()
            if len(self.steps) == 1:
                threading.Thread(target=self._watch, name="rstyle-bar", daemon=True).start()

    def end(self, step: _Step) -> None:
        """Those inside it end too: after an error, a traceback may keep their generators open."""
        with self.lock:
            if step in self.steps:
                del self.steps[self.steps.index(step) :]
            if self.drawn not in self.steps:
                self._close_bar()
            if not self.steps:
                self.finished.set()

    def _watch(self) -> None:
        due = time.monotonic() + SECONDS_BEFORE_BAR
        while not self.finished.wait(SECONDS_BETWEEN_POLLS):
            with self.lock:
                if self.steps and (self.drawn or time.monotonic() >= due):
                    self._draw()

    def _draw(self) -> None:
        from tqdm import tqdm

        counting = [step for step in self.steps if step.count]
        step = max(counting, key=lambda each: each.asked_for, default=self.steps[0])
        if step is not self.drawn:
            self._close_bar()
            # The clock leaves the cursor at the start, so that a warning is written over it.
            layout = None if step.count else "{desc}: {elapsed}\r"
            # With a delay, tqdm does not draw before it is given the count.
            self.bar = tqdm(desc=step.description, leave=step.asked_for, bar_format=layout, delay=1)
            self.bar.start_t, self.bar.delay, self.drawn = step.began, 0, step
        elif step.count and step.count()[0] == self.bar.n and not _someone_is_watching():
            return  # A log file has no use for a ticking clock.
        if step.count:
            self.bar.n, self.bar.total = step.count()
            inner = counting[-1]
            self.bar.postfix = _in_words(inner) if inner is not step else None
        self.bar.refresh()

    def _close_bar(self) -> None:
        if self.drawn:
            if self.drawn.count:
                self.bar.n, self.bar.postfix = self.drawn.count()[0], None
            self.bar.close()
            self.drawn = None


def _in_words(step: _Step) -> str:
    done, total = step.count() if step.count else (0, None)
    return f"{step.description} {done}" + (f"/{total}" if total else "")
