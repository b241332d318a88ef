"""Scoring a path on held-out rows, a block of them at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from rstyle.base.matrices.storage import Matrix
from rstyle.models.penalised.output import add_offset, inverse_link
from rstyle.resample.measures import MEASURES, Truth
from rstyle.solvers.path import Path, mean_deviance

# So many links stay in the cache.
LINKS_AT_A_TIME = 100_000
SEGMENTS_AT_A_TIME = 16


@dataclass(frozen=True, eq=False)
class Scorer:
    """For a classifier, `y` holds shares, and the deviance takes `least_probability` as a floor."""

    family: str
    x: Matrix
    y: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    measure: str = "deviance"
    least_probability: float = 0.0

    def score(self, path: Path, rows: np.ndarray) -> np.ndarray:
        """The measure at each segment. It is NaN for an AUC of one class."""
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        rows, weights = rows[weights > 0], weights[weights > 0]
        if not len(rows):
            return np.zeros(len(path.lambdas))
        if self.measure == "auc":
            return self._aucs(path, rows, weights)
        total = np.zeros(len(path.lambdas))
        for part, link in self._links(path, rows):
            truth = Truth(self.family, self.y[rows[part]], weights[part])
            total += self._mean_loss(truth, link) * weights[part].sum()
        return total / weights.sum()

    def _links(self, path: Path, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        width, x = len(path.columns), self.x
        if not isinstance(x, np.ndarray):
            x = sparse.csr_array(x[rows][:, path.columns])
            path = replace(path, columns=np.arange(width), ncol=width)
        # With fewer rows than columns, reading the coefficients would be most of a block's work.
        step = max(1, LINKS_AT_A_TIME // path.intercepts.size, 2 * width)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            link = path.link(x, rows[part]) if x is self.x else path.link(x[part])
            add_offset(link, None if self.offset is None else self.offset[rows[part]])
            yield part, link

    def _mean_loss(self, truth: Truth, link: np.ndarray) -> np.ndarray:
        family, least = self.family, self.least_probability
        if self.measure == "deviance" and family != "multinomial":
            if family == "binomial" and least:
                link.clip(special.logit(least), -special.logit(least), out=link)
            # The solver's own loss, which stays exact where a probability rounds to 1.
            return mean_deviance(family, truth.y, link, truth.weights)
        if self.measure == "class":  # The greatest link has the greatest probability.
            ranked = link if family == "multinomial" else inverse_link(family, link)
            return MEASURES["misclassification"].scores(truth, ranked)
        means = link if family == "gaussian" else inverse_link(family, link)
        if self.measure == "deviance":
            means.clip(least, 1 - least, out=means)
        losses = MEASURES[self.measure].scores(truth, means)
        return 2 * losses if family == "binomial" else losses  # R counts both classes' errors.

    def _aucs(self, path: Path, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Ranking needs every row at once, so this takes a few segments at a time."""
        truth, x, aucs = Truth(self.family, self.y[rows], weights), self.x[rows], []
        for start in range(0, len(path.lambdas), SEGMENTS_AT_A_TIME):
            link = path.link(x, segments=slice(start, start + SEGMENTS_AT_A_TIME))
            add_offset(link, None if self.offset is None else self.offset[rows])
            aucs.append(MEASURES["auc"].scores(truth, link))
        return np.concatenate(aucs)
