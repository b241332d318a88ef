"""Threads for a loop whose every turn has short steps that can be shared out.

`parallel_map` starts threads for each call, which takes longer than such a step.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

Item = TypeVar("Item")


class Crew:
    """The caller's thread and `threads` − 1 others. Steps must neither warn nor take long."""

    def __init__(self, threads: int) -> None:
        self.n_others = threads - 1
        self.others = ThreadPoolExecutor(max(self.n_others, 1), "rstyle")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.others.shutdown(cancel_futures=True)

    def run(self, step: Callable[[Item], Any], parts: Sequence[Item]) -> None:
        """Call `step` on each part. On a busy machine, the caller may well take them all."""
        waiting = iter(parts)

        def work() -> None:
            for part in waiting:
                step(part)

        helping = [self.others.submit(work) for _ in range(min(self.n_others, len(parts) - 1))]
        work()
        for future in helping:
            if not future.cancel():
                future.result()

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """`items`, none of them None, each made while the caller works on the one before."""
        if not self.n_others:
            yield from items
            return
        item = next(items, None)
        while item is not None:
            coming = self.others.submit(lambda: next(items, None))
            yield item
            item = coming.result()
