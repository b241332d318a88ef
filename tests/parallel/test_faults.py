"""Dead workers, Ctrl-C, killed parents, and scripts with no `__main__` guard."""

import asyncio
import gc
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import dask.array as da
import psutil
import pytest

from rstyle import clusterCall, clusterExport, detectCores, makeCluster, parLapply, stopCluster
from rstyle.parallel import dask_cluster
from rstyle.parallel.backend import WorkerDied
from rstyle.parallel.blocks import row_totals
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import check_interrupt

ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
FOR_EVER = 3600
needs_posix = pytest.mark.skipif(os.name != "posix", reason="It uses fork or Unix signals.")


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@needs_posix
@pytest.mark.parametrize("cluster", ["fork", "dask"], indirect=True)
def test_a_dead_workers_task_is_redone_with_the_same_set_up(cluster, tmp_path):
    def set_up():
        global doubled
        doubled = 2 * base  # noqa: F821

    def die_once(x):
        if x == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x + doubled + base  # noqa: F821

    clusterExport(cluster, "base", envir={"base": 50})
    clusterCall(cluster, set_up)
    clusterExport(cluster, "base", envir={"base": 10})
    assert parLapply(cluster, range(6), die_once) == list(range(110, 116))
    assert (tmp_path / "died").exists()
    wait_until(lambda: clusterCall(cluster, lambda: doubled) == [100, 100])


def test_a_dask_worker_that_closes_hands_its_task_on(own_dask, tmp_path):
    def close_once(closed, task):
        from distributed import get_worker

        if not closed.exists():
            closed.touch()
            get_worker().loop.add_callback(get_worker().close, nanny=False)
            while True:
                check_interrupt()
                time.sleep(0.001)
        return task

    assert parallel_map(close_once, [7], shared=tmp_path / "closed", cl=own_dask) == [7]


def test_dask_with_no_worker_able_to_work_is_an_error_and_not_a_wait(own_dask, monkeypatch):
    def run_short_of_memory(dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = 1e-6

    monkeypatch.setattr(dask_cluster, "SECONDS_TO_FIND_A_WORKER", 0.3)
    monkeypatch.setattr(dask_cluster, "POLL_SECONDS", 0.1)
    own_dask.run(run_short_of_memory)
    wait_until(lambda: not own_dask.cluster.scheduler.running)
    with pytest.raises(RuntimeError, match="paused workers that are short of memory"):
        parLapply(own_dask, [1], abs)
    own_dask.cluster.scale(0)
    wait_until(lambda: not own_dask.nthreads())
    with pytest.raises(RuntimeError, match="has had no workers"):
        parLapply(own_dask, [1], abs)


def test_a_result_that_is_slow_to_arrive_is_waited_for(dask, monkeypatch):
    handlers = dask.cluster.scheduler.handlers
    gather = handlers["gather"]

    async def over_a_slow_link(keys, serializers=None):
        await asyncio.sleep(0.3)
        return await gather(keys=keys, serializers=serializers)

    monkeypatch.setattr(dask_cluster, "POLL_SECONDS", 0.05)
    monkeypatch.setitem(handlers, "gather", over_a_slow_link)
    assert parLapply(dask, [-1], abs) == [1]


def test_a_block_that_no_worker_may_make_is_an_error(dask, monkeypatch):
    monkeypatch.setattr(dask_cluster, "SECONDS_TO_FIND_A_WORKER", 0.3)
    monkeypatch.setattr(dask_cluster, "POLL_SECONDS", 0.1)
    counts = dask.persist(da.ones((3, 4), chunks=2), workers=["one that has gone"])
    with pytest.raises(RuntimeError, match="tied to workers"):
        row_totals(counts + 1, dask)


def test_a_worker_cannot_start_a_pool(fork):
    with pytest.raises(RuntimeError, match="cannot start a cluster"):
        parallel_map(lambda *_: makeCluster(1), [1], cl=fork)


def test_a_task_that_kills_every_worker_is_an_error_and_the_pool_lives_on(fork):
    with pytest.raises(WorkerDied, match=r"^class b: A worker died on each of 3 .*exit code 9"):
        parallel_map(lambda _, x: x and os._exit(9), [0, 1], cl=fork, labels=["a", "class b"])
    assert parallel_map(lambda _, x: -x, range(3), cl=fork) == [0, -1, -2]


def test_workers_that_die_while_idle_are_replaced(fork):
    old = fork.pids
    for pid in old:
        os.kill(pid, signal.SIGKILL)
    assert not {*parallel_map(lambda *_: os.getpid(), range(4), cl=fork)} & {*old}


@pytest.fixture
def ctrl_c_restarts_waits():
    """Python's own handler, even in a background job, with the flag that polars gives it."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)
    # Python drops a KeyboardInterrupt that lands in a finalizer, as of other tests' garbage.
    gc.disable()
    yield
    gc.enable()
    signal.signal(signal.SIGINT, earlier)


@needs_posix
def test_ctrl_c_ends_the_map_and_leaves_the_cluster_usable(cl, tmp_path, ctrl_c_restarts_waits):
    def work_for_ever(folder, task):
        (folder / "started").touch()
        for _ in range(3000):
            check_interrupt()
            time.sleep(0.01)
        (folder / "never interrupted").touch()

    def press_ctrl_c():
        wait_until((tmp_path / "started").exists)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        parallel_map(work_for_ever, range(50), shared=tmp_path, cl=cl)
    assert not (tmp_path / "never interrupted").exists()
    assert parallel_map(lambda _, x: -x, range(3), cl=cl) == [0, -1, -2]


def test_a_worker_that_ignores_a_recall_is_replaced(fork, tmp_path):
    def fail_or_hang(started, task):
        if task:
            started.touch()
            sum(range(10**15))
        while not started.exists():
            time.sleep(0.01)
        raise ValueError("no")

    with pytest.raises(ValueError, match="no"):
        parallel_map(fail_or_hang, range(2), shared=tmp_path / "started", cl=fork)
    assert [outcome.value for outcome in fork.run_on_each_worker(lambda _, i: i, None)] == [0, 1]


def test_a_terminals_ctrl_c_does_not_end_idle_workers(fork):
    pids = clusterCall(fork, os.getpid)
    for pid in pids:
        os.kill(pid, signal.SIGINT)
    assert clusterCall(fork, os.getpid) == pids


def test_stopping_ends_a_map_in_another_thread_and_all_later_ones(fork):
    threading.Timer(0.2, stopCluster, [fork]).start()
    with pytest.raises(RuntimeError, match="has been stopped"):
        parLapply(fork, [FOR_EVER] * 5, time.sleep)
    stopCluster(fork)
    assert all(map(ended, fork.pids))
    assert repr(fork) == "FORK cluster with 2 nodes on host 'localhost' (stopped)"
    with pytest.raises(RuntimeError, match="has been stopped"):
        parLapply(fork, [1], abs)


@needs_posix
def test_a_forgotten_pool_ends_its_workers():
    cl = makeCluster(2, type="FORK")
    parLapply(cl, [1], abs)
    pids = cl.pids
    del cl
    gc.collect()
    wait_until(lambda: all(map(ended, pids)))


@needs_posix
def test_a_pool_has_no_address_to_connect_to(psock):
    for pid in clusterCall(psock, os.getpid):
        for connection in psutil.Process(pid).net_connections("all"):
            if connection.fd > 2:  # The standard streams are whatever we were started with.
                assert (connection.family, connection.laddr) == (socket.AF_UNIX, "")


SCRIPT = """
    from rstyle import makeCluster
    from rstyle.parallel.mapping import parallel_map
    print("started")
    rate = 3
    def scaled(x):
        return rate * x
    cl = makeCluster(1)
    print(parallel_map(lambda _, x: scaled(x) + 1, [1, 2], cl=cl))
"""


@pytest.mark.parametrize("how", ["file", "module", "command"])
def test_a_script_needs_no_main_guard_and_no_stop(how, tmp_path):
    script = textwrap.dedent(SCRIPT)
    (tmp_path / "script.py").write_text(script)
    arguments = {"file": ["script.py"], "module": ["-m", "script"], "command": ["-c", script]}[how]
    run = subprocess.run(
        [sys.executable, *arguments],
        cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, timeout=120,
    )  # fmt: skip
    assert (run.returncode, run.stdout, run.stderr) == (0, "started\n[4, 7]\n", "")


@pytest.mark.parametrize("type", ["PSOCK", pytest.param("FORK", marks=needs_posix)])
def test_nothing_outlives_a_killed_parent(type):
    script = f"""
        from rstyle.parallel.cluster import makeCluster
        from rstyle.parallel.mapping import parallel_map
        def hold_the_interpreter(*_):
            print("busy", flush=True)
            sum(range(10**15))
        parallel_map(hold_the_interpreter, [1], cl=makeCluster(2, "{type}"))
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"busy\n"
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(children) >= 2
    try:
        wait_until(lambda: all(ended(child.pid) for child in children))
    finally:
        for child in children:
            if not ended(child.pid):
                child.kill()


def test_an_address_connects_to_dask_and_stopping_leaves_nothing_there(dask):
    def plugins():
        return [name for name in dask.cluster.scheduler.worker_plugins if cl.client.id in name]

    cl = makeCluster(dask.scheduler.address)
    assert repr(cl) == f"Dask cluster with 2 workers (2 threads in all) at {dask.scheduler.address}"
    clusterExport(cl, "FOR_EVER")
    assert parLapply(cl, [1], lambda x: FOR_EVER + x) == [3601]
    assert plugins()
    stopCluster(cl)
    wait_until(lambda: not plugins())
    for stopped in (cl, cl.client):
        with pytest.raises(RuntimeError, match="has been stopped"):
            parLapply(stopped, [1], abs)


def test_without_dask_the_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r'checkout, run: pip install "\.\[dask\]"'):
        makeCluster("tcp://127.0.0.1:8786")


def test_advice_on_starting_a_scheduler_keeps_it_private(monkeypatch):
    def refuse(address):
        raise OSError

    monkeypatch.setattr("distributed.Client", refuse)
    with pytest.raises(ConnectionError, match=r"--host IP --dashboard-address 127\.0\.0\.1"):
        makeCluster("tcp://127.0.0.1:8786")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "at least 1"),
        ((1.5,), "whole number"),
        ((10**6,), "at most"),
        ((["a", "b"],), "start Dask"),
        ((2, "MPI"), "'PSOCK', 'FORK'"),
    ],
)
def test_bad_specs_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        makeCluster(*arguments)


def test_detect_cores():
    assert 1 <= detectCores(logical=False) <= detectCores() <= os.cpu_count()
