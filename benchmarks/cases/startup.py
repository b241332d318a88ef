"""The time from starting Python to the first fit."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.harness import Measured, Row, best_time

CREDIT = """
from rstyle import *
from matplotlib import pyplot
plot(cv_gamlr("Default ~ .^2", data=data("credit"), family="binomial"))
pyplot.gcf().canvas.draw()
"""
MOST_SECONDS_FOR_CREDIT = 8
FIRST_CALLS = {
    "multinomial glmnet": 'glmnet("type ~ .", data=fgl, family="multinomial")',
    "knn": 'knn("type ~ .", data=fgl, test=fgl)',
    "rpart": 'rpart("type ~ .", data=fgl)',
    "randomForest": 'randomForest("type ~ .", data=fgl)',
    "gbm": 'gbm("RI ~ .", data=fgl, distribution="gaussian")',
}


def python(cache: str, *arguments: str) -> Measured:
    """One run of a new process, with its compiled code in the folder `cache`."""
    command = [sys.executable, *arguments]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "MPLBACKEND": "Agg"}
    seconds = best_time(
        lambda: subprocess.run(command, env=environment, capture_output=True, check=True), 1
    )
    return Measured(seconds, 0, None)


def credit() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        first, second = (python(cache, "-c", CREDIT) for _ in range(2))
    case = "A script that fits and plots credit, the first time after installing"
    note = f"{second.seconds:.1f} s afterwards"
    yield Row(case, first, {"the limit": MOST_SECONDS_FOR_CREDIT}, 1, note=note)


def cold() -> Iterator[Row]:
    for name, call in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            first = python(cache, "-c", f'from rstyle import *\nfgl = data("fgl")\n{call}')
        yield Row(f"First {name} after installing", first, {}, None)


def compile_all() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        compiling = python(cache, "-m", "rstyle", "--compile")
        note = f"the credit script then takes {python(cache, '-c', CREDIT).seconds:.1f} s"
    yield Row("`python -m rstyle --compile`", compiling, {}, None, note=note)


CASES = {"credit": credit, "cold": cold, "compile": compile_all}
