"""Tasks of like cost take turns only where a trial shows that to be quicker."""

import itertools

import pytest

from rstyle.parallel import contention
from rstyle.parallel.contention import TakingTurns
from rstyle.parallel.mapping import parallel_map


@pytest.mark.parametrize(("together", "takes_turns"), [(1.2, False), (3.0, True)])
def test_the_trial_decides(monkeypatch, together, takes_turns):
    """On a made-up clock, a task takes 1 alone and `together` beside another."""
    now = [0.0]
    monkeypatch.setattr(contention, "perf_counter", lambda: now[0])

    def task(_, __):
        is_alone = runner._turn.locked()
        now[0] += 1 if is_alone else together
        return is_alone

    runner = TakingTurns(task, tasks=64, threads=2)
    alone = [runner(None, number) for number in range(64)]
    assert alone == [True] * 2 + [False] * 4 + [takes_turns] * 58


def test_results_and_errors_are_as_for_any_map():
    assert parallel_map(pow, range(50), shared=2, alike=True) == [2**k for k in range(50)]
    labels = (f"task {k}" for k in itertools.count())
    with pytest.raises(ZeroDivisionError, match="task 30"):
        parallel_map(lambda _, k: 1 / (k - 30), range(50), labels=labels, alike=True)
