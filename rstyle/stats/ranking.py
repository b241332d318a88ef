"""The scores of two classes, sorted once. Every count at a cutoff is then a binary search."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.parallel.mapping import parallel_map

# A drawn curve is exact up to this many rows of a class, and beyond that within 1 / this.
DRAWN_STEPS = 2000
THREADED_ROWS = 200_000
SCORES_AT_A_TIME = 50_000


@dataclass(frozen=True, eq=False)
class Ranking:
    """`cases` are the positive rows' scores and `controls` the others', each in rising order."""

    cases: np.ndarray
    controls: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, outcome: np.ndarray) -> "Ranking":
        masks = [outcome, ~outcome]
        if len(scores) < THREADED_ROWS:
            return cls(*(_sorted_part(scores, mask) for mask in masks))
        return cls(*parallel_map(_sorted_part, masks, shared=scores, verb=False))

    def counts(self, cutoffs: Any) -> tuple[Any, Any, Any, Any]:
        """TP, FP, FN and TN of the rule "positive where the score is above the cutoff"."""
        fn = np.searchsorted(self.cases, cutoffs, "right")
        tn = np.searchsorted(self.controls, cutoffs, "right")
        return len(self.cases) - fn, len(self.controls) - tn, fn, tn

    @property
    def auc(self) -> float:
        return area_under_curve(self.cases, self.controls)

    def placements(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of controls below each case, and of cases above each control."""
        return (
            _doubled_wins(self.cases, self.controls) / (2 * len(self.controls)),
            1 - _doubled_wins(self.controls, self.cases) / (2 * len(self.cases)),
        )

    def distinct_scores(self) -> np.ndarray:
        return np.unique(np.concatenate([self.cases, self.controls]))

    def drawn_cutoffs(self) -> np.ndarray:
        """Enough cutoffs to draw a curve, in rising order: each side of evenly spaced ranks."""
        chosen = []
        for scores in (self.cases, self.controls):
            step = max(1, -(-len(scores) // DRAWN_STEPS))
            # Precision moves fastest among the very highest scores, so those are all kept.
            chosen += [scores[::step], scores[-DRAWN_STEPS:]]
        scores = np.concatenate(chosen)
        return np.unique(np.concatenate([scores, np.nextafter(scores, -np.inf)]))


def in_parts(scores: np.ndarray) -> list[np.ndarray]:
    """Runs short enough that what is worked out for each stays in the cache."""
    return [scores[at : at + SCORES_AT_A_TIME] for at in range(0, len(scores), SCORES_AT_A_TIME)]


def _sorted_part(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    part = np.compress(mask, scores)
    part.sort()
    return part


def area_under_curve(
    cases: np.ndarray, controls: np.ndarray, weights: tuple[np.ndarray, np.ndarray] | None = None
) -> float:
    """The chance that a case outscores a control, with half for a tie. NaN if a side is empty.

    Both sides are in rising order. `weights` are the cases' and the controls'.
    """
    if not (pairs := 2 * len(cases) * len(controls)):
        return np.nan
    if weights is not None:
        running = np.append(0, np.cumsum(weights[1]))
        shares = _doubled_wins(cases, controls, running) / (2 * running[-1])
        return float(np.average(shares, weights=weights[0]))
    fewer, more = sorted((cases, controls), key=len)
    wins = sum(int(_doubled_wins(part, more).sum()) for part in in_parts(fewer))
    return (wins if fewer is cases else pairs - wins) / pairs


def _doubled_wins(
    own: np.ndarray, others: np.ndarray, running: np.ndarray | None = None
) -> np.ndarray:
    """Twice the number of `others` below each of `own`, plus the number equal to it.

    `running[i]`, the weight of the first i others, counts them by weight instead.
    """
    below = np.searchsorted(others, own, "left")
    tied = np.flatnonzero(others.take(below, mode="clip") == own)
    through = np.searchsorted(others, own[tied], "right")
    if running is not None:
        below, through = running[below], running[through]
    wins = 2 * below
    wins[tied] += through - below[tied]
    return wins


def delong_variance(of_cases: np.ndarray, of_controls: np.ndarray) -> float:
    """The variance of an AUC from its placements, or of a difference from their differences."""
    if min(len(of_cases), len(of_controls)) < 2:
        return np.nan
    return float(sum(np.var(part, ddof=1) / len(part) for part in (of_cases, of_controls)))
