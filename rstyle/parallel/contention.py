"""Threads that make many short numpy calls spend longer handing over the GIL than they save."""

import threading
from statistics import median
from time import perf_counter
from typing import Any

from rstyle.parallel.tasks import TaskFunction

# About this share of the tasks is timed alone, and as many for each thread are timed together.
TRIAL_SHARE = 1 / 32
# With fewer tasks, the trial would be much of the work.
FROM_TASKS = 24


class TakingTurns:
    """Runs tasks of like cost side by side or one at a time, whichever a trial shows is quicker."""

    def __init__(self, function: TaskFunction, tasks: int, threads: int) -> None:
        self._function, self._threads = function, threads
        self._trials = max(2, int(tasks * TRIAL_SHARE))
        self._turn = threading.Lock()
        self._alone: list[float] = []
        self._together: list[float] = []
        self._takes_turns: bool | None = None

    def __call__(self, shared: Any, task: Any) -> Any:
        with self._turn:
            if self._takes_turns:
                return self._function(shared, task)
            if len(self._alone) < self._trials:
                return self._timed(self._alone, shared, task)
        value = self._timed(self._together, shared, task)
        if self._takes_turns is None and len(self._together) >= self._trials * self._threads:
            self._takes_turns = median(self._together) > self._threads * median(self._alone)
        return value

    def _timed(self, seconds: list[float], shared: Any, task: Any) -> Any:
        start = perf_counter()
        value = self._function(shared, task)
        seconds.append(perf_counter() - start)
        return value
