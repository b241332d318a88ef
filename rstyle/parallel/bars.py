"""The progress bar."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

from rstyle.parallel.tasks import in_task

Item = TypeVar("Item")

SECONDS_BEFORE_BAR = 2.0
SECONDS_BETWEEN_POLLS = 0.2


def progress(
    items: Iterable[Item], total: int | None = None, verb: int | None = None, description: str = ""
) -> Generator[Item, None, None]:
    """Yield `items`, and count them on a bar.

    With `verb=None` the bar shows after two seconds, in a terminal or a notebook. A true `verb`
    shows it at once and anywhere, a false one never. Work inside a task shows none.
    """
    if in_task() or not (_someone_is_watching() if verb is None else verb):
        yield from items
        return
    bar = _Bar(len(items) if total is None and isinstance(items, Sized) else total, description)
    timer = threading.Timer(SECONDS_BEFORE_BAR, bar.show)
    timer.daemon = True
    try:
        if verb:
            bar.show(leave=True)
        else:
            timer.start()
        for item in items:
            yield item
            bar.advance()
    finally:
        timer.cancel()
        bar.close()


@contextmanager
def polled_progress(
    count: Callable[[], tuple[int, int | None]], description: str | None
) -> Iterator[None]:
    """A bar for work that cannot pause to report. Another thread asks `count` for (done, total).

    It shows when `progress` would by default, and never without a `description`.
    """
    if description is None or in_task() or not _someone_is_watching():
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        if finished.wait(SECONDS_BEFORE_BAR):
            return
        from tqdm import tqdm

        done, total = count()
        with tqdm(desc=description, total=total, initial=done, leave=False, miniters=0) as bar:
            while not finished.wait(SECONDS_BETWEEN_POLLS):
                done, bar.total = count()
                bar.update(done - bar.n)

    watcher = threading.Thread(target=watch, name="rstyle-bar", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def is_quiet(verb: int | None) -> bool:
    """Whether the user has asked for no bar."""
    return verb is not None and not verb


def _someone_is_watching() -> bool:
    stream = sys.stderr
    return stream is not None and (
        type(stream).__module__.startswith("ipykernel.") or stream.isatty()
    )


class _Bar:
    """Counts from the start, but loads tqdm only when it is shown."""

    def __init__(self, total: int | None, description: str) -> None:
        self.total, self.description = total, description
        self.done = 0
        self.closed = False
        self.shown: Any = None
        self.lock = threading.Lock()

    def show(self, leave: bool = False) -> None:
        from tqdm import tqdm

        with self.lock:
            if not self.closed:
                self.shown = tqdm(
                    desc=self.description, total=self.total, initial=self.done, leave=leave
                )

    def advance(self) -> None:
        with self.lock:
            self.done += 1
            if self.shown is not None:
                self.shown.update()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            if self.shown is not None:
                self.shown.close()
