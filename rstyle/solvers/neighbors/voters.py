"""The training rows, with equal rows of one class merged into one weighted voter."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rstyle.jit.kernels import read_only
from rstyle.solvers.equal_rows import equal_rows

# Merging copies x, which a few repeats do not repay.
SHARE_WORTH_MERGING = 0.9
COPIES_WORTH_MERGING = 64


class Voters(NamedTuple):
    x: Any  # (n, p): a C-ordered float64 array, or a CSR array with sorted indices.
    ballots: np.ndarray  # (n, 2) int32: each voter's class, and the rows that it stands for.


def as_voters(x: Any, classes: np.ndarray, merge: bool) -> Voters:
    """Merging keeps a search quick however often a row repeats."""
    ballots = np.ones((x.shape[0], 2), np.int32)
    ballots[:, 0] = classes
    if merge:
        firsts, sets = equal_rows(x, classes)
        copies = np.bincount(sets)
        if len(firsts) < SHARE_WORTH_MERGING * len(sets) or copies.max() > COPIES_WORTH_MERGING:
            x, ballots = x[firsts], ballots[firsts]
            ballots[:, 1] = copies
    return Voters(x if sparse.issparse(x) else read_only(x), ballots)
