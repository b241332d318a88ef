"""glmnet's `dfmax` and `pmax`, which end a path when its models grow too large."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rstyle.base.arguments import whole
from rstyle.base.errors import warn
from rstyle.solvers.path import Path

# R's paths never stop by choice before they have this many segments.
LEAST_SEGMENTS = 5


@dataclass(frozen=True)
class SizeLimits:
    dfmax: float
    pmax: float

    @classmethod
    def of(cls, dfmax: Any, pmax: Any) -> Self:
        most = math.inf if dfmax is None else whole("dfmax", dfmax)
        return cls(most, 2 * most + 20 if pmax is None else whole("pmax", pmax, 1))

    def cut(self, path: Path, own_grid: bool, is_fold: bool) -> Path:
        (large,) = np.nonzero(path.df[LEAST_SEGMENTS - 1 :] > self.dfmax)
        if own_grid and len(large):
            path = path.first(LEAST_SEGMENTS + large[0])
        if len(path.columns) <= self.pmax:
            return path
        ever = np.logical_or.accumulate(np.atleast_3d(path.values).any(axis=2)).sum(axis=1)
        count = int(np.sum(np.maximum(ever, path.df) <= self.pmax))
        problem = f"More than pmax={self.pmax} columns have been nonzero by segment {count + 1}"
        if not count:
            raise ValueError(f"{problem}, so there is no model. Raise pmax or dfmax, or λ.")
        if count < len(ever) and not is_fold:
            warn(f"{problem}, so the path ends before it.")
        return path.first(count)
