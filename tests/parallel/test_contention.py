"""Tasks of like cost run on one thread only where a trial shows that to be quicker."""

import itertools
import threading
import warnings

import pytest

from rstyle.parallel import contention
from rstyle.parallel.mapping import parallel_map


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "2")


@pytest.fixture
def spend(monkeypatch):
    """Moves a made-up clock on by one time on the caller's thread, or by another elsewhere."""
    spent, caller = [], threading.current_thread()
    monkeypatch.setattr(contention, "perf_counter", lambda: sum(spent))

    def task(seconds, _):
        is_here = threading.current_thread() is caller
        spent.append(seconds[not is_here])
        return is_here

    return task


@pytest.mark.parametrize(
    ("seconds", "tried_here", "rest_here"),
    [((0.01, 0.006), True, False), ((0.01, 0.015), True, True), ((1, 2), False, False)],
)
def test_the_trial_decides(spend, seconds, tried_here, rest_here):
    here = parallel_map(spend, range(64), shared=seconds, alike=True)
    assert here == [False] * 6 + [tried_here] * 2 + [rest_here] * 56


def test_warnings_and_errors_on_the_callers_thread_are_as_for_any_map(spend):
    def task(problem, number):
        assert spend((0.01, 0.02), number) == (number > 5)
        if number == 30:
            problem()

    labels = (f"task {k}" for k in itertools.count())
    with pytest.raises(ZeroDivisionError, match="task 30"):
        parallel_map(task, range(64), shared=lambda: 1 / 0, labels=labels, alike=True)
    labels = (f"task {k}" for k in itertools.count())
    with pytest.warns(UserWarning, match="^task 30: odd$"):
        warn = lambda: warnings.warn("odd", stacklevel=1)  # noqa: E731
        parallel_map(task, range(64), shared=warn, labels=labels, alike=True)
