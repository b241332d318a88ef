"""Large inner kernels are compiled by a second process, or here if it fails."""

import importlib
import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import TypingError

from rstyle.jit import assistant, libraries

SOURCE = """
from pathlib import Path
from rstyle.jit.kernels import kernel
from rstyle.jit.linking import LinkedKernels

kernels = LinkedKernels(Path(__file__).parent, assisted=True)

@kernels.inner
def square(x):
    return x * x

@kernels.inner
def sum_of_squares(x):
    total = 0.0
    for i in range(len(x)):
        total += square(x[i])
    return total

@kernels.entry
def length(x):
    return sum_of_squares(x) ** 0.5

@kernels.entry
def mistaken(x):
    return sum_of_squares(x).no_such_field

@kernel()
def through_the_entry(x):
    return length(x)

@kernel()
def past_the_entry(x):
    return sum_of_squares(x) ** 0.5

@kernels.entry
def around_a_kernel(x):
    return past_the_entry(x)
"""
X = np.array([3.0, 4.0])


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(libraries, "LARGE", 1)
    (tmp_path / "assisted_kernels.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("assisted_kernels")
    del sys.modules["assisted_kernels"]


@pytest.fixture
def started(monkeypatch):
    """The processes. The entry waits for each job, and so takes none back."""
    processes, start, finish = [], assistant._start, assistant.Assistant.finish

    def finish_later(self):
        assistant.wait([job for _, job in self.jobs])
        return finish(self)

    monkeypatch.setattr(assistant, "_start", lambda: processes.append(start()) or processes[-1])
    monkeypatch.setattr(assistant.Assistant, "finish", finish_later)
    return processes


def test_the_assistants_code_runs_and_is_cached_with_each_caller(
    module, started, monkeypatch, tmp_path
):
    monkeypatch.setattr(assistant, "_compiled", lambda _: pytest.fail("It was compiled here."))
    assert module.length(X) == module.through_the_entry(X) == module.past_the_entry(X) == 5
    assert [process.poll() is None for process in started] == [False]
    for name in ("length", "through_the_entry", "past_the_entry"):
        script = (
            f"import numpy; from assisted_kernels import {name} as f\n"
            "print(f(numpy.array([3.0, 4.0])), sum(f.stats.cache_hits.values()))"
        )
        output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        assert output.split() == ["5.0", "1"]


def test_a_kernel_compiled_inside_an_entry_is_whole(module):
    assert module.around_a_kernel(X) == module.past_the_entry(X) == 5


@pytest.mark.parametrize(
    "program",
    ["pass", "print('hello')", "import time; time.sleep(600)"],
    ids=["dies", "talks", "hangs"],
)
def test_an_assistant_that_fails_is_done_without(module, monkeypatch, program):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", program], **pipes)
    monkeypatch.setattr(assistant, "_start", lambda: process)
    monkeypatch.setattr(assistant, "SECONDS_TO_WAIT", 0.2)
    assert module.length(X) == 5
    assert process.poll() is not None


@pytest.mark.parametrize("executable", ["/a/program", "/no/python", None])
def test_where_python_cannot_be_started(module, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert module.length(X) == 5


def test_a_failure_to_compile_ends_the_assistant(module, started):
    with pytest.raises(TypingError):
        module.mistaken(X)
    assert started[0].poll() is not None
    assert module.length(X) == 5
