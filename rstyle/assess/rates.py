"""The rates of a two-class rule, from its counts."""

from typing import Any

import numpy as np
from scipy.special import betaincinv


def share(part: Any, whole: Any) -> Any:
    """`part / whole`, missing where `whole` is 0."""
    return part / np.where(whole > 0, whole, np.nan)


def rates(tp: Any, fp: Any, fn: Any, tn: Any) -> dict[str, Any]:
    """Every rate by name, from true and false positives and negatives (numbers or arrays)."""
    sensitivity, specificity = share(tp, tp + fn), share(tn, tn + fp)
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": share(tp, tp + fp),
        "npv": share(tn, tn + fn),
        "fpr": share(fp, fp + tn),
        "fnr": share(fn, fn + tp),
        "false_discovery_rate": share(fp, fp + tp),
        "false_omission_rate": share(fn, fn + tn),
        "f1": share(2 * tp, 2 * tp + fp + fn),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "prevalence": share(tp + fn, tp + fp + fn + tn),
    }


def exact_interval(events: Any, trials: Any, level: float) -> tuple[Any, Any]:
    """Clopper and Pearson's interval for a proportion, as in R's binom.test."""
    tail = (1 - level) / 2
    lower = np.where(events > 0, betaincinv(events, trials - events + 1, tail), 0.0)
    upper = np.where(events < trials, betaincinv(events + 1, trials - events, 1 - tail), 1.0)
    return np.where(trials > 0, lower, np.nan), np.where(trials > 0, upper, np.nan)
