"""Building model matrices, beside R and formulaic."""

from collections.abc import Iterator

import formulaic
import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_time, measure, run_r
from rstyle import data, model_matrix, sparse_model_matrix

IN_R = """
seconds <- best_time(function() {function}(as.formula(formula), rows))
result <- list(seconds = seconds, columns = ncol(last_value), total = sum(last_value))
"""


def mixed_frame(rows: int, numbers: int, levels: list[int]) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    columns = {f"x{j}": rng.normal(size=rows).round(6) for j in range(numbers)}
    for j, count in enumerate(levels):
        names = [f"l{level:04}" for level in range(count)]
        columns[f"f{j}"] = pd.Categorical.from_codes(rng.integers(count, size=rows), names)
    return pd.DataFrame(columns)


def compare(case: str, formula: str, rows: pd.DataFrame, sparse: bool, r_target: float = 2) -> Row:
    build = sparse_model_matrix if sparse else model_matrix
    ours = measure(lambda: build(formula, rows), inputs=[rows] if rows.size > 1e5 else ())
    code = IN_R.format(function="sparse.model.matrix" if sparse else "model.matrix")
    r = run_r(code, formula=formula, rows=rows)
    output = "sparse" if sparse else "numpy"
    python = best_time(lambda: formulaic.model_matrix(formula, rows, output=output))
    same = ours.value.shape[1] == r["columns"] and np.isclose(ours.value.sum(), r["total"])
    note = f"{r['columns']:,} columns, as in R"
    if r_target != 2:
        note += f"; {r['seconds'] / ours.seconds:.0f}× R (target {r_target:g}×)"
    return Row(case, ours, {"R": r["seconds"], "formulaic": python}, 2, bool(same), note)


def interactions() -> Iterator[Row]:
    rows = mixed_frame(200_000, 4, [5, 8, 10, 12, 20, 33])
    yield compare("sparse_model_matrix, `~ .^2`, 200,000 rows", "~ .^2", rows, True, 10)


def other_shapes() -> Iterator[Row]:
    many_levels = mixed_frame(200_000, 2, [3000, 50])
    yield compare("sparse_model_matrix, a factor of 3,000 levels", "~ .", many_levels, True)
    yield compare(
        "model_matrix, `~ .`, 200,000 rows", "~ .", mixed_frame(200_000, 30, [5, 9]), False
    )
    yield compare("model_matrix, `~ .`, 300 × 2,000", "~ .", mixed_frame(300, 2000, []), False)
    credit = data("credit").drop(columns="rent")  # R would read it back as logical.
    credit = credit.apply(lambda c: c.astype(str) if c.dtype == "category" else c)
    yield compare("sparse_model_matrix, `~ .^2`, credit", "~ .^2", credit, True)


CASES = {"interactions": interactions, "shapes": other_shapes}
