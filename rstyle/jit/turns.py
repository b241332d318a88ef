"""Processes take turns to compile a kernel, so that the first does the work for all."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from rstyle.jit.interrupts import heed_interrupt

SECONDS_PER_TRY = 0.2
# Two minutes in all: the process whose turn it is may have been suspended.
MOST_TRIES = 600


@contextmanager
def turn(lock_file: Path) -> Iterator[None]:
    """Wait for other processes to leave the block. Where nothing can be locked, go straight in.

    SQLite has the standard library's only file lock that works everywhere and ends with its holder.
    """
    import sqlite3

    with ExitStack() as held:
        with suppress(sqlite3.Error):
            lock = held.enter_context(closing(sqlite3.connect(lock_file, timeout=SECONDS_PER_TRY)))
            for _ in range(MOST_TRIES):
                heed_interrupt()
                try:
                    lock.execute("BEGIN EXCLUSIVE")
                    break
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise
        yield
