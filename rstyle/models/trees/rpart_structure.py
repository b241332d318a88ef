"""What rpart knows of each node beyond its prediction: complexity, competitors and surrogates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rstyle.models.trees.structure import Structure, Wording


class Split(NamedTuple):
    """A "primary", "competitor" or "surrogate" split. A surrogate's `improve` is its agreement."""

    role: str
    record: np.void
    low_is_left: bool
    improve: float
    adjusted: float = 0.0


@dataclass(frozen=True, eq=False)
class RpartStructure(Structure):
    # In the units of `risk`. It is read only where there is a split.
    complexity: np.ndarray
    class_counts: np.ndarray
    # Each node's probability under the prior.
    chances: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return self.class_counts.sum(axis=1) if self.shares.size else self.grown.nodes["weight"]

    def cps(self, least: float) -> np.ndarray:
        """Each node's complexity as a share of the root's risk."""
        return np.where(self.is_split, self.complexity / (self.risk[0] or 1), least).clip(least)

    def splits_at(self, node: int) -> Iterator[Split]:
        record = self.grown.nodes[node]
        for place, split in enumerate(self.grown.splits[node, : record["n_splits"]]):
            improve = split["gain"] / (1 if self.shares.size else record["squares"])
            yield Split("competitor" if place else "primary", split, not split["flipped"], improve)
        sides = record["low_weight"], record["high_weight"]
        for split in self.grown.trees.surrogates[node, : record["n_surrogates"]]:
            low_is_left = split["flipped"] == self.grown.splits["flipped"][node, 0]
            adjusted = (split["gain"] - max(sides)) / min(sides)
            yield Split("surrogate", split, low_is_left, split["gain"] / sum(sides), adjusted)

    def directions(self, split: Split, wording: Wording) -> str:
        """A letter for each level: L, R, or - for one that did not reach the node."""
        letters = np.array(list("LR-" if split.low_is_left else "RL-"))
        return "".join(letters[wording.level_sides(self, split.record)])
