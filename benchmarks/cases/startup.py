"""The time from starting Python to the first fit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Measured, Row, in_turns

FIT = """
from rstyle import *
cv_gamlr("Default ~ .^2", data=data("credit"), family="binomial")
"""
LIST_MODULES = """
import sys
print(" ".join(name for name, module in list(sys.modules.items()) if module is not None))
"""
LIBRARIES = (
    "numpy",
    "pandas",
    "scipy",
    "numba",
    "formulaic",
    "narwhals",
    "psutil",
    "threadpoolctl",
)
FIRST_CALLS = {
    "cv_gamlr": FIT,
    "multinomial glmnet": 'glmnet("type ~ .", data=fgl, family="multinomial")',
    "knn": 'knn("type ~ .", data=fgl, test=fgl)',
    "rpart": 'rpart("type ~ .", data=fgl)',
    "randomForest": 'randomForest("type ~ .", data=fgl)',
    "gbm": 'gbm("RI ~ .", data=fgl, distribution="gaussian")',
}
MOST_COMPILE_SECONDS = 15


def python(code: str, **environment: str) -> str:
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return done.stdout.decode()


def warm() -> Iterator[Row]:
    loaded = python(FIT + LIST_MODULES).split()
    public = [
        name
        for name in loaded
        if name.startswith(LIBRARIES) and name.count(".") <= 1 and "._" not in name
    ]
    importing = "import " + ", ".join(public)
    programs = (FIT, importing, f"import gc; gc.disable(); {importing}; gc.freeze(); gc.unfreeze()")
    ours, imports, uncollected = in_turns([partial(python, code) for code in programs], 7)
    note = f"{ours / imports:.2f} times the imports (limit 1.5)"
    beside = {"the same with the garbage collector paused, as we pause it": uncollected}
    case = "A new process that fits credit, warm cache"
    peers = {"importing its libraries": imports}
    yield Row(case, Measured(ours, 0, None), peers, 0.667, note=note, beside=beside)


def cold() -> Iterator[Row]:
    for name, call in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as empty_cache:
            start = time.perf_counter()
            python(f'from rstyle import *\nfgl = data("fgl")\n{call}', NUMBA_CACHE_DIR=empty_cache)
            seconds = time.perf_counter() - start
        note = f"limit about {MOST_COMPILE_SECONDS} s"
        yield Row(f"First {name} after installing", Measured(seconds, 0, None), {}, None, note=note)


CASES = {"warm": warm, "cold": cold}
