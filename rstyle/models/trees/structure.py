"""One tree's nodes, R's order for them, and the words for its splits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rstyle.base.text import level_text
from rstyle.base.times import DATES
from rstyle.design.blueprint import Blueprint
from rstyle.solvers.trees.layout import HIGH, LOW, UNKNOWN, Grown
from rstyle.solvers.trees.pruning import snip
from rstyle.solvers.trees.routing import reach

LEAF = "<leaf>"
# A longer listing, or list of levels, is cut short. `frame` has all of it.
MAX_LISTED_NODES = 1000
MAX_LISTED_LEVELS = 60


class Listing(NamedTuple):
    """The nodes in R's order: each one, then all that is to its left, then to its right."""

    nodes: np.ndarray
    numbers: list[int]
    # For each node, the split above it and the side that it is on; (−1, LOW) for the root.
    origins: list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Structure:
    """Every array, a subclass's too, has an entry for each node, in the grower's order."""

    grown: Grown
    risk: np.ndarray
    # The mean, or the code of the predicted class.
    value: np.ndarray
    shares: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return self.grown.nodes["size"]

    @property
    def is_split(self) -> np.ndarray:
        return self.grown.nodes["jump"] > 0

    def reach(self, x: Any) -> np.ndarray:
        """The node in which each row of `x` ends."""
        return reach(self.grown.trees, x.T)[0].astype(np.intp)

    def left_side(self, node: int) -> int:
        return HIGH if self.grown.splits["flipped"][node, 0] else LOW

    @cached_property
    def listing(self) -> Listing:
        jumps = self.grown.nodes["jump"].tolist()
        entries, waiting = [], [(0, 1, (-1, LOW))]
        while waiting:
            entries.append(waiting.pop())
            node, number, _ = entries[-1]
            if jumps[node]:
                left = self.left_side(node)
                waiting.append((node + jumps[node] + 1 - left, 2 * number + 1, (node, 1 - left)))
                waiting.append((node + jumps[node] + left, 2 * number, (node, left)))
        nodes, numbers, origins = zip(*entries, strict=True)
        return Listing(np.array(nodes), list(numbers), list(origins))

    def frame_positions(self, nodes: np.ndarray) -> np.ndarray:
        return np.argsort(self.listing.nodes)[nodes]

    def snipped(self, splitting: np.ndarray, ends: np.ndarray) -> tuple[Self, np.ndarray]:
        """The tree with only the marked splits, and where rows that reached `ends` now end."""
        grown, kept = snip(self.grown, splitting)
        while (is_lost := ~np.isin(ends, kept)).any():
            ends = np.where(is_lost, self.grown.nodes["parent"][ends], ends)
        arrays = {name: v[kept] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, grown=grown, **arrays), np.searchsorted(kept, ends)


@dataclass(frozen=True, eq=False)
class Wording:
    """How a tree's splits are written."""

    blueprint: Blueprint
    # What follows a variable's name: before a cut on the LOW and the HIGH side, and before levels.
    signs: tuple[str, str, str]
    # For each variable, the leading digits that all its values share, as serial numbers do.
    shared_digits: np.ndarray

    @classmethod
    def of(cls, blueprint: Blueprint, signs: tuple[str, str, str], x: Any) -> Self:
        lowest, highest = np.fmin.reduce(x), np.fmax.reduce(x)
        with np.errstate(all="ignore"):
            ratio = np.maximum(-lowest, highest) / (highest - lowest)
            shared = np.nan_to_num(np.log10(ratio), posinf=0).clip(0, 11).astype(int)
        return cls(blueprint, signs, shared)

    @cached_property
    def factors(self) -> dict[int, np.ndarray]:
        return {
            column: np.array([level_text(level) for level in variable.levels], object)  # type: ignore[union-attr]
            for column, variable in self.blueprint.factors.items()
        }

    def variables(self, tree: Structure) -> list[str]:
        """Each listed node's variable."""
        steps = tree.grown.trees.steps[tree.listing.nodes]
        return np.where(steps["jump"] > 0, self.blueprint.columns[steps["variable"]], LEAF).tolist()

    def used_variables(self, tree: Structure) -> list[str]:
        return [name for name in dict.fromkeys(self.variables(tree)) if name != LEAF]

    def level_sides(self, tree: Structure, split: np.void) -> np.ndarray:
        """For a split on a factor, ordered or not, the side of each level."""
        codes = np.arange(len(self.factors[split["variable"]]))
        if split["first"] == split["last"]:
            return np.where(codes < split["cut"], LOW, HIGH)
        entries = tree.grown.trees.levels[split["first"] : split["last"]]
        sides = np.full(len(codes), UNKNOWN)
        sides[entries >> 2] = entries & 3
        return sides

    def cut_text(self, split: np.void, digits: int, sign: str = "<") -> str:
        if (clock := self.blueprint.clocks.get(split["variable"])) is not None:
            cut = split["cut"]
            if clock == DATES:  # A cut at noon becomes the day that sends the same dates each way.
                cut = np.floor(cut) if sign.strip() == ">" else np.ceil(cut)
            return str(clock.read([cut])[0]).removesuffix(" 00:00:00")
        shared = self.shared_digits[split["variable"]]
        return f"{split['cut']:.{digits + (shared if shared > 1 else 0)}g}"

    def condition(
        self, tree: Structure, node: int, side: int, digits: int, most_levels: int | None
    ) -> str:
        """What holds of the rows that `node` sends to `side`."""
        split = tree.grown.splits[node, 0]
        name = self.blueprint.columns[split["variable"]]
        if split["variable"] not in self.factors:
            return f"{name}{self.signs[side]}{self.cut_text(split, digits, self.signs[side])}"
        levels = self.factors[split["variable"]][self.level_sides(tree, split) == side]
        hidden = len(levels) - len(shown := levels[:most_levels])
        return f"{name}{self.signs[2]}{','.join(shown)}" + f" and {hidden:,} more" * (hidden > 0)

    def conditions(self, tree: Structure, digits: int, in_brief: bool = False) -> list[str]:
        """The condition that leads to each listed node."""
        count, most_levels = (MAX_LISTED_NODES, MAX_LISTED_LEVELS) if in_brief else (None, None)
        return [
            self.condition(tree, parent, side, digits, most_levels) if parent >= 0 else "root"
            for parent, side in tree.listing.origins[:count]
        ]

    def node_lines(self, tree: Structure, heading: str, digits: int, *columns: list[str]) -> str:
        """R's node listing: `columns` follow each node's number and condition."""
        numbers = tree.listing.numbers[:MAX_LISTED_NODES]
        conditions, width = self.conditions(tree, digits, True), len(str(max(numbers)))
        lines = [
            "  " * (number.bit_length() - 1)
            + " ".join([f"{number:{width}})", *cells, "*" if name == LEAF else " "])
            for number, name, *cells in zip(
                numbers, self.variables(tree), conditions, *columns, strict=False
            )
        ]
        if hidden := len(tree.value) - len(lines):
            lines.append(f"... and {hidden:,} more nodes, which are in the field `frame`.")
        return f"node), split, {heading}\n      * denotes terminal node\n\n" + "\n".join(lines)
