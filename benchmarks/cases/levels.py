"""lm and glm on factors with many levels, beside glum and pyfixest."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, measure
from rstyle import anova, coef, drop1, glm, hatvalues, lm, predict, summary, vcovCL, vcovHC

FORMULA = "y ~ a + b + f + g"
MOST_BYTES = 300e6


def simulate(rows: int, levels: int, family: str) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, rows))
    f, g = rng.integers(levels, size=rows), rng.integers(50, size=rows)
    link = a / 2 - b / 3 + rng.normal(0, 0.4, levels)[f] + rng.normal(0, 0.3, 50)[g]
    is_linear = family == "gaussian"
    y = link + rng.normal(size=rows) if is_linear else 1.0 * (link + rng.logistic(size=rows) > 0)
    return {"y": y, "a": a, "b": b, "f": f, "g": g}


def as_frame(columns: dict[str, np.ndarray]) -> pd.DataFrame:
    return pd.DataFrame(columns).astype({"f": "category", "g": "category"})


def peers_answer(columns: dict[str, np.ndarray], family: str) -> Any:
    """None without --glum."""
    if not (python := os.environ.get("RSTYLE_BENCH_GLUM")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        file, script = Path(folder, "input.npz"), Path(__file__).parents[1] / "levels_peer.py"
        np.savez(file, **columns)
        return json.loads(subprocess.check_output([python, script, file, family]).splitlines()[-1])


def fit_row(rows: int, levels: int, family: str, target: float | None) -> Row:
    columns, is_linear = simulate(rows, levels, family), family == "gaussian"
    model = lm if is_linear else partial(glm, family=family)
    ours = measure(partial(model, FORMULA, data=as_frame(columns)))
    name = (
        f"{'lm' if is_linear else 'glm, logit'}, {rows:,} rows, factors of {levels:,} and 50 levels"
    )
    if (answer := peers_answer(columns, family)) is None:
        return Row(name, ours, {}, None, note="pass --glum for the peers")
    same = np.allclose(coef(ours.value)[["a", "b"]], answer["slopes"], rtol=1e-6)
    note = "slopes are pyfixest's, to 1e-6; under 300 MB"
    return Row(name, ours, answer["seconds"], target, same and ours.peak_bytes < MOST_BYTES, note)


def fits() -> Iterator[Row]:
    for family in ("gaussian", "binomial"):
        yield fit_row(200_000, 1000, family, 2)


def million() -> Iterator[Row]:
    for family in ("gaussian", "binomial"):
        yield fit_row(1_000_000, 10_000, family, None)


def afterwards() -> Iterator[Row]:
    frame = as_frame(simulate(200_000, 1000, "gaussian"))
    fit = lm(FORMULA, frame)
    calls = {
        "summary": summary,
        "predict with se_fit": partial(predict, newdata=frame, se_fit=True),
        "anova": anova,
        "hatvalues": hatvalues,
        "vcovHC": vcovHC,
        "vcovCL": partial(vcovCL, cluster="f"),
        "drop1": drop1,
    }
    for name, call in calls.items():
        yield Row(f"{name}, of that lm with 1,000 levels", measure(partial(call, fit), 2), {}, None)


CASES = {"fits": fits, "million": million, "afterwards": afterwards}
