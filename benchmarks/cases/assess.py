"""ROC, confusion and calibration beside scikit-learn, and DeLong's test beside R's pROC."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_time, measure, run_r
from rstyle import calibration, confusionMatrix, precision_recall, roc, roc_test

AGREES = "agrees to 1e-10"
PROC = """
curve <- function(p) pROC::roc(y, p, levels = c(0, 1), direction = "<")
invisible(loadNamespace("pROC"))
seconds <- best_time(function() pROC::roc.test(curve(p), curve(q)), 2)
result <- list(seconds = seconds, statistic = unname(last_value$statistic))
"""


def simulate(rows: int, shift: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    p = 1 / (1 + np.exp(-rng.normal(shift, 1.5, rows)))
    return p, (rng.random(rows) < p).astype(int)


def beside_sklearn(
    case: str, ours: Any, theirs: Any, target: float | None = None, inputs: Any = ()
) -> Row:
    """Both calls give the same numbers. A slow peer runs only once."""
    answers = []
    seconds = best_time(lambda: answers.append(theirs()), budget=1.0)
    measured = measure(ours, 3, inputs)
    agrees = np.allclose(measured.value, answers[0], rtol=1e-10, atol=0)
    return Row(case, measured, {"scikit-learn": seconds}, target, agrees, AGREES)


def roc_row(case: str, p: Any, y: Any, target: float | None = 2) -> Row:
    from sklearn.metrics import roc_auc_score

    theirs = partial(roc_auc_score, y, p)
    name, inputs = f"roc with its AUC, {case}", (p, y) if len(p) > 100_000 else ()
    return beside_sklearn(name, lambda: roc(p, y).auc, theirs, target, inputs)


def large_roc() -> Iterator[Row]:
    yield roc_row("10,000,000 scores", *simulate(10_000_000))


def other_roc() -> Iterator[Row]:
    p, y = simulate(2_000_000)
    yield roc_row("2,000,000 scores with 101 values", p.round(2), y)
    yield roc_row("2,000,000 scores, 1% positive", *simulate(2_000_000, -5.7))
    labels = pd.Series(np.array(["no", "yes"])[y[:500_000]])
    yield roc_row("500,000 scores, text labels", pd.Series(p[:500_000]), labels)
    yield roc_row("1,000 scores", *simulate(1000))


def delong() -> Iterator[Row]:
    p, y = simulate(500_000)
    q = p + np.random.default_rng(2).normal(0, 0.1, len(p))
    peer = run_r(PROC, p=p, q=q, y=y)
    ours = measure(lambda: (curves := (roc(p, y), roc(q, y)), roc_test(*curves)), 3, (p, q, y))
    agrees = bool(np.isclose(ours.value[1].statistic, peer["statistic"], rtol=1e-10))
    case = "Two curves and DeLong's paired test, 500,000 rows"
    yield Row(case, ours, {"pROC": peer["seconds"]}, 2, agrees, AGREES)


def tables() -> Iterator[Row]:
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import average_precision_score, confusion_matrix

    p, y = simulate(2_000_000)
    yield beside_sklearn(
        "Average precision, 2,000,000 scores",
        lambda: precision_recall(p, y).average_precision,
        lambda: average_precision_score(y, p),
        2,
        (p, y),
    )
    yield beside_sklearn(
        "confusionMatrix at a cutoff, 2,000,000 rows",
        lambda: confusionMatrix(p, y, cutoff=0.2).table.T,
        lambda: confusion_matrix(y, p > 0.2),
        2,
        (p, y),
    )
    yield beside_sklearn(
        "calibration, 2,000,000 rows",
        lambda: calibration(p, y).table.observed,
        lambda: calibration_curve(y, p, n_bins=10)[0],
        2,
        (p, y),
    )


CASES = {"roc-large": large_roc, "roc-other": other_roc, "delong": delong, "tables": tables}
