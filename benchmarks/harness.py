"""Timing, memory, and peers that run in another process."""

import gc
import json
import os
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

SPARE_BYTES = 64_000_000


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int
    value: Any
    # Twice the input, the output and SPARE_BYTES. It is 0 for a call with no target for memory.
    allowed_bytes: int = 0


@dataclass(frozen=True)
class Row:
    """One line of the report. The ratio is the fastest of `peers` over our time."""

    case: str
    ours: Measured
    peers: dict[str, float]
    target: float | None
    accurate: bool = True
    note: str = ""
    # Shown for scale, outside the ratio: they solve another problem or have a target of their own.
    beside: dict[str, float] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.ours.seconds


def best_time(call: Callable[[], Any], repeats: int = 5, budget: float = 3.0) -> float:
    """The least of `repeats` runs, or of as many as start within `budget` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(calls: Sequence[Callable[[], Any]], turns: int, repeats: int = 1) -> list[float]:
    """Each call's least time. They take turns, so that a slow spell of the machine falls on all."""
    times = [[best_time(call, repeats) for call in calls] for _ in range(turns)]
    return list(map(min, zip(*times, strict=True)))


def measure(call: Callable[[], Any], repeats: int = 5, inputs: Sequence[Any] = ()) -> Measured:
    """Warm time, and the peak of what Python, numpy and numba allocate beyond the input.

    A fit's `inputs` set the memory that it is allowed.
    """
    call()
    seconds = best_time(call, repeats)
    tracemalloc.start()
    value = call()
    gc.collect()
    output, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    allowed = 2 * sum(map(_bytes_of, inputs)) + output + SPARE_BYTES if inputs else 0
    return Measured(seconds, peak, value, allowed)


def _bytes_of(data: Any) -> int:
    if isinstance(data, pd.DataFrame):
        return int(data.memory_usage(index=False).sum())
    if sparse.issparse(data):
        return int(data.data.nbytes + data.indices.nbytes + data.indptr.nbytes)
    return int(data.nbytes)


def data_file(name: str) -> Path | None:
    """One of R's own data files (hockey.rda, ...), from the folder that --data names."""
    folder = os.environ.get("RSTYLE_BENCH_DATA")
    return Path(folder, name) if folder else None


R_PRELUDE = """
suppressMessages(library(Matrix))
doubles <- function(path) readBin(path, "double", file.size(path) / 8)
best_time <- function(call, repeats = 5, budget = 3) {
  times <- c()
  while (length(times) < repeats && sum(times) < budget) {
    gc(); start <- Sys.time(); last_value <<- call()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  min(times)
}
"""


def run_r(code: str, **inputs: Any) -> Any:
    """Run `code` in R with `inputs` as variables, and return the list that it calls `result`.

    In R, `best_time(function() ...)` gives seconds and leaves the call's value in `last_value`.
    """
    with tempfile.TemporaryDirectory() as folder:
        loads = [f"{name} <- {_r_loader(Path(folder, name), v)}" for name, v in inputs.items()]
        save = 'jsonlite::write_json(result, "result.json", auto_unbox = TRUE, digits = NA)'
        Path(folder, "peer.R").write_text("\n".join([R_PRELUDE, *loads, code, save]))
        rscript = os.environ.get("RSTYLE_BENCH_RSCRIPT", "Rscript")
        subprocess.run([rscript, "peer.R"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(folder, "result.json").read_text())


def _r_loader(path: Path, value: Any) -> str:
    """Write `value` at `path`, and give the R expression that reads it back."""
    if isinstance(value, str | int | float):
        return json.dumps(value).replace("true", "TRUE").replace("false", "FALSE")
    if isinstance(value, pd.DataFrame):
        value.to_csv(path, index=False, na_rep="NA")
        return f'read.csv("{path.name}", stringsAsFactors = TRUE)'
    if sparse.issparse(value):
        entries = value.tocoo()
        i, j, x = (
            _r_loader(path.with_suffix(f".{part}"), getattr(entries, part))
            for part in ("row", "col", "data")
        )
        return f"sparseMatrix(i = {i}, j = {j}, x = {x}, dims = c{entries.shape}, index1 = FALSE)"
    array = np.asarray(value, dtype=float)
    array.T.tofile(path)
    read = f'doubles("{path.name}")'
    return f"matrix({read}, {len(array)})" if array.ndim == 2 else read
