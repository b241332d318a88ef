"""Dense fits beside four busy processes, against the same fits held to one BLAS thread."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cases.regression import simulate
from benchmarks.harness import Measured, Row
from rstyle import glm, glmnet, ivreg, lda, multinom, prcomp, qda, regsubsets

PROCESSES, TURNS = 4, 5
# It ends by itself, should the benchmark be killed.
BUSY_LOOP = """
import time
print(flush=True)
end = time.monotonic() + 60
while time.monotonic() < end:
    pass
"""


@contextmanager
def busy_machine() -> Iterator[None]:
    command = [sys.executable, "-c", BUSY_LOOP]
    loops = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(PROCESSES)]
    try:
        for loop in loops:
            loop.stdout.readline()
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.communicate()


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def busy_row(name: str, call: Callable[[], Any]) -> Row:
    """Medians, since the best run is the one that the busy processes happened to spare."""
    value, ours, held = call(), [], []
    with busy_machine():
        for _ in range(TURNS):
            ours.append(seconds_of(call))
            with threadpool_limits(1):
                held.append(seconds_of(call))
    measured = Measured(float(np.median(ours)), 0, value)
    peers = {"with one BLAS thread": float(np.median(held))}
    return Row(f"{name}, beside four busy processes", measured, peers, 0.5)


def course() -> Iterator[Row]:
    x, y = simulate(3000, 300, "binomial")
    yield busy_row("glm, 3,000 × 300", partial(glm, x, y, family="binomial"))
    yield busy_row("lda, 3,000 × 300", partial(lda, x, y))


def others() -> Iterator[Row]:
    x, y = simulate(3000, 300, "gaussian")
    classes = np.digitize(y, [-0.5, 0.5])
    calls = {
        "qda": partial(qda, x, classes),
        "multinom": partial(multinom, x, classes, trace=False),
        "ivreg": partial(ivreg, x[:, :-5], y, instruments=x[:, 2:]),
        "prcomp": partial(prcomp, x),
        "regsubsets, forward": partial(regsubsets, x, y, method="forward"),
        "Ridge path": partial(glmnet, x, y, alpha=0),
    }
    for name, call in calls.items():
        yield busy_row(f"{name}, 3,000 × 300", call)


CASES = {"glm and lda": course, "others": others}
