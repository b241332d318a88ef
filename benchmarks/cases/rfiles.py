"""Loading R's files, beside R and pyreadr."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, data_file, measure, run_r
from rstyle import load

TIME_LOAD = "seconds <- best_time(function() load(file, globalenv()))"
FRAME = f"""
set.seed(1)
n <- 1600000
word <- function(i) paste(sample(letters, sample(3:12, 1), TRUE), collapse = "")
rows <- data.frame(
  id = sort(sample(10000, n, TRUE)), visits = rpois(n, 2), share = round(runif(n), 2),
  site = sample(sapply(1:1000, word), n, TRUE), other = {{other}}
)
save(rows, file = file)
{TIME_LOAD}
result <- list(seconds = seconds, visits = sum(rows$visits), letters = sum(nchar(rows$other)))
"""
SECOND_COLUMNS = {
    "two text columns": "sample(state.name, n, TRUE)",
    "text that differs in every row": r'paste0("caf\u00e9 ", sample(n))',
}
HOCKEY = f"""
{TIME_LOAD}
result <- list(seconds = seconds, nonzero = length(player@x), last = tail(goal$team.home, 1))
"""


def pyreadr_time(file: Path) -> dict[str, float]:
    """Nothing without --pyreadr."""
    if not (python := os.environ.get("RSTYLE_BENCH_PYREADR")):
        return {}
    script = Path(__file__).parents[1] / "pyreadr_peer.py"
    return {"pyreadr": float(subprocess.check_output([python, script, file]))}


def frames() -> Iterator[Row]:
    for name, other in SECOND_COLUMNS.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "rows.rda")
            r = run_r(FRAME.format(other=other), file=str(file))
            ours = measure(lambda file=file: load(file)["rows"])
            peers = pyreadr_time(file)
        rows = ours.value
        same = (rows.visits.sum(), rows.other.str.len().sum()) == (r["visits"], r["letters"])
        case, target = f"load, 1.6 million rows, {name}", 2 if peers else None
        yield Row(case, ours, peers, target, same, "R's totals", beside={"R": r["seconds"]})


def hockey() -> Iterator[Row]:
    if not (file := data_file("hockey.rda")):
        return
    r = run_r(HOCKEY, file=str(file))
    ours = measure(lambda: load(file))
    found = ours.value["player"].nnz, ours.value["goal"]["team.home"].iloc[-1]
    note = "pyreadr reads no sparse matrices"
    same = found == (r["nonzero"], r["last"])
    yield Row("load, hockey.rda", ours, {"R": r["seconds"]}, 0.5, same, note)


CASES = {"frames": frames, "hockey": hockey}
