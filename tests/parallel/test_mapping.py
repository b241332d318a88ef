"""The map gives the same results, warnings and errors wherever it runs."""

import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from rstyle.parallel import bars
from rstyle.parallel.bars import progress
from rstyle.parallel.cluster import check_cluster
from rstyle.parallel.mapping import parallel_imap, parallel_map, worker_count
from rstyle.parallel.tasks import labelled, stop_flag, thread_count


def test_results_come_in_order_though_tasks_finish_out_of_it(cl):
    def slow_first(factor, task):
        time.sleep(0.1 * (task == 0))
        return factor * task

    assert parallel_map(slow_first, range(9), shared=3, cl=cl) == list(range(0, 27, 3))
    assert parallel_map(slow_first, [], cl=cl) == []
    assert worker_count(cl) == 2


def test_tasks_are_read_only_a_little_ahead_of_the_results(cl):
    read = []

    def tasks():
        for task in range(1000):
            read.append(task)
            yield task

    results = parallel_imap(lambda _, task: task, tasks(), cl=cl, ahead=3)
    assert [next(results), next(results)] == [0, 1]
    results.close()
    assert read == [0, 1, 2, 3]


def test_the_first_error_keeps_its_type_and_gains_its_label(cl):
    def fail(_, task):
        if task:
            with labelled("class Veh"):
                raise ValueError(f"bad {task}")

    with pytest.raises(ValueError) as caught:
        parallel_map(fail, range(4), cl=cl, labels=["fold 1", "fold 2", "fold 3", "fold 4"])
    assert str(caught.value) == "fold 2: class Veh: bad 1"
    assert parallel_map(lambda _, task: task, [1, 2], cl=cl) == [1, 2]


def test_equal_warnings_arrive_as_one_with_all_their_labels(cl):
    def warn(_, task):
        if task % 2:
            warnings.warn("odd", FutureWarning, stacklevel=1)
        return np.float64(1) / task

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        parallel_map(warn, range(4), cl=cl, labels="abcd")
    assert [(w.category, str(w.message), w.filename) for w in caught] == [
        (RuntimeWarning, "a: divide by zero encountered in scalar divide", __file__),
        (FutureWarning, "b, d: odd", __file__),
    ]


def test_a_task_has_one_thread_and_so_has_its_blas(cl):
    def threads(_, task):
        blas = {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}
        nested = parallel_map(lambda *_: threading.get_ident(), range(3))
        return thread_count(), blas, set(nested) == {threading.get_ident()}

    assert parallel_map(threads, range(2), cl=cl) == [(1, {1}, True)] * 2


def test_a_map_leaves_blas_and_the_warning_filters_as_they_were():
    parallel_map(lambda _, task: task, range(2))
    before = threadpool_info(), list(warnings.filters), warnings.showwarning
    with ThreadPoolExecutor(4) as callers:
        list(callers.map(lambda _: parallel_map(lambda *_: time.sleep(0.01), range(3)), range(8)))
    assert (threadpool_info(), warnings.filters, warnings.showwarning) == before


def test_several_threads_map_at_once(cl):
    def multiples(factor):
        return parallel_map(lambda factor, task: factor * task, range(10), shared=factor, cl=cl)

    with ThreadPoolExecutor(4) as callers:
        results = list(callers.map(multiples, range(6)))
    assert results == [[factor * task for task in range(10)] for factor in range(6)]


def test_running_tasks_are_told_when_their_map_fails(cl, tmp_path):
    def fail_or_wait(folder, task):
        stop = stop_flag()
        if task == 0:
            while not (folder / "started").exists():
                time.sleep(0.01)
            raise ValueError("no")
        try:
            (folder / "started").touch()
            while not stop[0]:
                time.sleep(0.01)
        finally:
            (folder / "stopped").touch()

    with pytest.raises(ValueError, match="no"):
        parallel_map(fail_or_wait, range(2), shared=tmp_path, cl=cl)
    for _ in range(1000):
        if (tmp_path / "stopped").exists():
            break
        time.sleep(0.01)
    assert (tmp_path / "stopped").exists()


def test_shared_goes_to_each_worker_once(cluster):
    def count_uses(shared, task):
        shared["uses"] += 1
        return os.getpid(), shared["uses"]

    pool = check_cluster(cluster)
    before = pool.bytes_shared, pool.bytes_in_tasks
    shared = {"uses": 0, "data": np.zeros(100_000)}
    uses = parallel_map(count_uses, range(20), shared=shared, cl=cluster)
    assert len(set(uses)) == 20
    assert 800_000 < pool.bytes_shared - before[0] < 810_000
    assert pool.bytes_in_tasks - before[1] < 1000


def test_what_cannot_be_pickled_is_explained(cluster):
    def raise_odd_error(*_):
        class NeedsTwo(Exception):
            def __init__(self, first, second):
                super().__init__(f"{first} {second}")

        raise NeedsTwo("very", "odd")

    with pytest.raises(TypeError, match="cannot be sent to the workers"):
        parallel_map(lambda *_: 1, [1], shared=threading.Lock(), cl=cluster)
    with pytest.raises(TypeError, match="a: The result cannot be sent back"):
        parallel_map(lambda *_: threading.Lock(), [1], cl=cluster, labels="a")
    with pytest.raises(RuntimeError, match="NeedsTwo: very odd") as caught:
        parallel_map(raise_odd_error, [1], cl=cluster)
    assert "in raise_odd_error" in str(caught.value.__cause__)


@pytest.mark.parametrize(("wrong", "advice"), [(2, r"makeCluster\(2\)"), ("y ~ x", "not a str")])
def test_anything_else_as_cl_is_refused(wrong, advice):
    with pytest.raises(TypeError, match=advice):
        parallel_map(lambda *_: 1, [1], cl=wrong)


@pytest.mark.parametrize(
    ("watched", "verb", "delay", "shown"),
    [
        (True, None, 0, True),
        (True, None, 60, False),
        (True, False, 0, False),
        (False, None, 0, False),
        (False, True, 60, True),
    ],
)
def test_when_the_bar_shows(capsys, monkeypatch, watched, verb, delay, shown):
    import tqdm  # noqa: F401  (so that the bar need not wait for it)

    monkeypatch.setattr(bars.sys.stderr, "isatty", lambda: watched)
    monkeypatch.setattr(bars, "SECONDS_BEFORE_BAR", delay)
    output = ""
    for _ in progress(range(1000 if shown else 5), verb=verb, description="classes"):
        time.sleep(0.01)
        if output := output or capsys.readouterr().err:
            break
    assert ("classes" in output) == shown


@pytest.fixture
def drawn(capsys, monkeypatch):
    """Waits until a terminal shows the text, and gives all that it was sent."""
    monkeypatch.setattr(bars, "_someone_is_watching", lambda: True)
    monkeypatch.setattr(bars, "SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(bars, "SECONDS_BETWEEN_POLLS", 0.01)

    def until(text):
        output = ""
        while text not in output:
            time.sleep(0.01)
            output += capsys.readouterr().err
        return output

    return until


def test_nested_steps_share_one_line(drawn):
    with bars.clock("fit"):
        output = drawn("fit: 00:0")
        for _ in progress("a", description="outer"):
            for done, _ in enumerate(progress("ab", description="inner")):
                output += drawn(f"inner {done}/2]")
        output += drawn("fit: 00:0")
    assert "outer:   0%" in output
    assert "\n" not in output
    assert "\x1b" not in output


def test_a_step_that_was_left_open_ends_with_its_fit(drawn, capsys):
    with bars.clock("fit"):
        abandoned = progress("ab", description="left")
        next(abandoned)
        drawn("left:")
    capsys.readouterr()
    time.sleep(0.05)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("task_bytes", "expected"), [(1e8, 4), (4e8, 2), (5e9, 1)])
def test_threads_run_only_as_many_tasks_as_fit_in_memory(task_bytes, expected, monkeypatch):
    monkeypatch.setenv("RSTYLE_NUM_THREADS", "4")
    monkeypatch.setenv("RSTYLE_MAX_GB", "1")
    running, together = set(), threading.Barrier(expected, timeout=30)

    def company(_, task):
        running.add(task)
        together.wait()
        time.sleep(0.01)
        seen = len(running)
        running.remove(task)
        return seen

    assert max(parallel_map(company, range(8), task_bytes=task_bytes)) == expected
