"""The compile cache."""

import errno
import importlib
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from numba.core import caching, registry
from numba.core.errors import TypingError

from rstyle.jit import kernels

SOURCE = """
from rstyle.jit.kernels import kernel

@kernel()
def doubled(x):
    return 2 * x
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it, with only the disk's cache behind it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "one_kernel.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("one_kernel")
    yield lambda: importlib.reload(module).doubled
    del sys.modules["one_kernel"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cache_that_was_cut_short_is_compiled_again(fresh_kernel, tmp_path, suffix, share):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert fresh_kernel()(2) == 4
    mended = fresh_kernel()
    assert mended(3) == 6
    assert sum(mended.stats.cache_hits.values()) == 1


def test_a_full_disk_leaves_a_kernel_uncached(fresh_kernel, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", refuse)
    assert fresh_kernel()(2) == 4


RACER = """
import pathlib, sys, time
from numba.core import event
from one_kernel import doubled

class Slow(event.Listener):
    def on_start(self, _):
        print("compiled")
        time.sleep(0.5)
    def on_end(self, _):
        pass

event.register("numba:compile", Slow())
pathlib.Path(sys.argv[1] + ".ready").touch()
while len(list(pathlib.Path().glob("*.ready"))) < 2:
    time.sleep(0.01)
print(doubled(2))
"""


def test_of_processes_that_start_together_only_one_compiles(fresh_kernel, tmp_path):
    racers = [
        subprocess.Popen([sys.executable, "-c", RACER, name], cwd=tmp_path, stdout=subprocess.PIPE)
        for name in "ab"
    ]
    assert sorted(racer.communicate()[0].split() for racer in racers) == [
        [b"4"],
        [b"compiled", b"4"],
    ]


def test_a_failure_to_compile_gives_up_the_turn(fresh_kernel, tmp_path):
    with pytest.raises(TypingError):
        fresh_kernel()(None)
    (file,) = tmp_path.rglob("*.lock")
    with closing(sqlite3.connect(file, timeout=0)) as lock:
        assert lock.execute("BEGIN EXCLUSIVE").connection.in_transaction


def test_a_lock_that_cannot_be_taken_stops_nothing(fresh_kernel, tmp_path):
    doubled = fresh_kernel()
    (tmp_path / "__pycache__" / "one_kernel.doubled.lock").mkdir()
    assert doubled(2) == 4


def test_ctrl_c_waits_for_a_point_at_which_compiling_can_stop(fresh_kernel, monkeypatch):
    context, finished = registry.cpu_target.typing_context, []

    def refresh(usual=context.refresh):
        signal.raise_signal(signal.SIGINT)
        finished.append(usual())

    doubled, before = fresh_kernel(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(context, "refresh", refresh)
            doubled(2)
    finally:
        assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert finished
    assert doubled(2) == 4


def test_with_numba_switched_off_only_a_kernels_call_fails(fresh_kernel, monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    doubled = fresh_kernel()
    with pytest.raises(RuntimeError, match="NUMBA_DISABLE_JIT"):
        doubled(2)


def notices(*modules):
    notice = kernels.CompileNotice()
    for module in modules:
        dispatcher = SimpleNamespace(py_func=SimpleNamespace(__module__=module))
        notice.on_start(SimpleNamespace(data={"dispatcher": dispatcher}))


def test_the_notice_is_in_a_users_words(capsys):
    notices("rstyle.solvers.equal_rows", "rstyle.solvers.path.a", "rstyle.solvers.path.b", "mine")
    assert capsys.readouterr().err.splitlines() == [
        "rstyle: compiling the search for repeated rows (first use only)...",
        "rstyle: compiling the lasso solver (first use only)...",
    ]


def test_the_notice_needs_no_console(monkeypatch, capsys):
    """As under pythonw.exe."""
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        patch.setattr(sys, "stdout", None)
        notices("rstyle.solvers.path.a")
    assert capsys.readouterr() == ("", "")
