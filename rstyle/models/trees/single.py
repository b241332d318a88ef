"""What the results of `tree` and `rpart` share: one tree, its labels and its drawing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, number, refuse_unknown, whole
from rstyle.base.results import Result
from rstyle.base.text import level_text
from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import Classes
from rstyle.design.training import Training
from rstyle.plots.canvas import PlotOptions
from rstyle.solvers.trees.layout import HIGH, LOW, UNKNOWN, Grown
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


@dataclass(frozen=True, repr=False, eq=False)
class SingleTree(Result):
    """Arrays with one entry per node are in the grower's order until `_listing` arranges them."""

    _training: Training
    _grown: Grown
    classes: Classes | None
    _y: np.ndarray
    _weights: np.ndarray
    _risk: np.ndarray
    # The mean, or the code of the predicted class.
    _value: np.ndarray
    _shares: np.ndarray

    @property
    def blueprint(self) -> Blueprint:
        return self._training.blueprint

    @property
    def y(self) -> Any:
        """The response, in the rows that the fit used."""
        return self._y.copy() if self.classes is None else self.classes.label(self._labels)

    @property
    def where(self) -> np.ndarray:
        """For each row of the fit, the position in `frame` of the node that it ends in."""
        return self._frame_positions(self._fitted_nodes)

    def fitted(self) -> Any:
        """`predict` for the rows of the fit."""
        return self.predict()

    def predict(self) -> Any:
        raise NotImplementedError

    def plot(
        self,
        type: str = "uniform",
        uniform: bool | None = None,
        use_n: bool = True,
        digits: int = 4,
        cex: float | None = None,
        **options: Unpack[PlotOptions],
    ) -> Any:
        """Draw the tree with its labels. A row goes left where a split's condition holds.

        Args:
            type: "uniform" gives branches of one length; "proportional" makes them as long as
                the split's improvement, as far as the labels allow.
            uniform: rpart's way of choosing `type`.
            use_n: Whether leaves show their number of rows.
            digits: Significant digits in the leaves' values.
            cex: The size of the text. By default it is as large as fits.
            **options: `main`, `col` (the leaves' colours), `ax` and the like.
        """
        from rstyle.plots.trees import DrawnNode, draw_tree

        refuse_unknown(
            "plot",
            options,
            ["type", "uniform", "use_n", "digits", "cex", *PlotOptions.__annotations__],
        )
        cex = None if cex is None else number("cex", cex, 0, strict=True)
        is_uniform = choice("type", type, ("uniform", "proportional")) == "uniform"
        is_uniform = is_uniform if uniform is None else flag("uniform", uniform)
        digits, use_n = whole("digits", digits, 1, 17), flag("use_n", use_n)
        nodes, listing = self._grown.nodes, self._listing
        places = self._frame_positions(np.arange(len(nodes)))
        low, high = self._value.min(), self._value.max()
        drawn = []
        for node, (parent, _) in zip(listing.nodes, listing.origins, strict=True):
            child, value = node + nodes["jump"][node], self._value[node]
            if child > node:
                lines = [self._condition(node, self._left_side(node), max(digits, 6), 6)]
                saved = self._risk[node] - self._risk[child] - self._risk[child + 1]
            elif self.classes is None:
                lines, saved = [f"{float(f'{value:.{digits}g}'):.12g}"], 0.0
            else:
                share = self._shares[node, int(value)]
                lines, saved = [level_text(self.classes.seen[int(value)]), f"{share:.0%}"], 0.0
            if use_n and child == node:
                lines.append(f"n={self._sizes[node]:.6g}")
            shade = value if self.classes else (value - low) / (high - low or 1)
            drawn.append(DrawnNode(places[parent] if parent >= 0 else -1, lines, saved, shade))
        return draw_tree(drawn, self.classes is not None, is_uniform, cex, options)

    @property
    def _labels(self) -> np.ndarray:
        return self._y.astype(np.intp)

    @property
    def _sizes(self) -> np.ndarray:
        return self._grown.nodes["size"]

    @cached_property
    def _fitted_nodes(self) -> np.ndarray:
        return self._reach(self._training.x)

    def _reach(self, x: Any) -> np.ndarray:
        return reach(self._grown.trees, x.T)[0].astype(np.intp)

    def _nodes_of(self, newdata: Any) -> tuple[np.ndarray, pd.Index]:
        """Where each row of `newdata`, or of the fit, ends; and the rows' labels."""
        if newdata is None:
            return self._fitted_nodes, self._training.index
        new = self.blueprint.replay(newdata)
        return self._reach(new.x), new.index

    def _residuals(self, type: str, loss: Any) -> np.ndarray:
        type = choice("type", type, ("usual", "pearson", "deviance"))
        nodes = self._fitted_nodes
        if self.classes is None:
            return self._y - self._value[nodes]
        if type == "usual":
            return loss[self._labels, self._value[nodes]]
        chance = self._shares[nodes, self._labels]
        with np.errstate(divide="ignore"):  # A row of weight 0 can have no chance at all.
            return np.sqrt((1 - chance) / chance if type == "pearson" else -2 * np.log(chance))

    def _require_classes(self, type: str) -> Classes:
        if self.classes is None:
            raise ValueError(
                f"type={type!r} is for classification, but this tree's response is numeric. "
                "If its values are classes, fit again with factor(...) around it."
            )
        return self.classes

    def _left_side(self, node: int) -> int:
        return HIGH if self._grown.splits["flipped"][node, 0] else LOW

    @cached_property
    def _listing(self) -> Listing:
        jumps = self._grown.nodes["jump"].tolist()
        entries, waiting = [], [(0, 1, (-1, LOW))]
        while waiting:
            entries.append(waiting.pop())
            node, number, _ = entries[-1]
            if jumps[node]:
                left = self._left_side(node)
                waiting.append((node + jumps[node] + 1 - left, 2 * number + 1, (node, 1 - left)))
                waiting.append((node + jumps[node] + left, 2 * number, (node, left)))
        nodes, numbers, origins = zip(*entries, strict=True)
        return Listing(np.array(nodes), list(numbers), list(origins))

    def _frame_positions(self, nodes: np.ndarray) -> np.ndarray:
        return np.argsort(self._listing.nodes)[nodes]

    def _split_variables(self) -> list[str]:
        """Each listed node's variable."""
        steps, names = self._grown.trees.steps[self._listing.nodes], self.blueprint.columns
        return np.where(steps["jump"] > 0, names[steps["variable"]], LEAF).tolist()

    def _used_variables(self) -> list[str]:
        return [name for name in dict.fromkeys(self._split_variables()) if name != LEAF]

    @cached_property
    def _factors(self) -> dict[int, np.ndarray]:
        factors = self.blueprint.factors.items()
        return {
            column: np.array([level_text(level) for level in variable.levels], object)  # type: ignore[union-attr]
            for column, variable in factors
        }

    def _level_sides(self, split: np.void) -> np.ndarray:
        """For a split on a factor, ordered or not, the side of each level."""
        codes = np.arange(len(self._factors[split["variable"]]))
        if split["first"] == split["last"]:
            return np.where(codes < split["cut"], LOW, HIGH)
        entries, sides = (
            self._grown.trees.levels[split["first"] : split["last"]],
            codes * 0 + UNKNOWN,
        )
        sides[entries >> 2] = entries & 3
        return sides

    @cached_property
    def _shared_digits(self) -> np.ndarray:
        """For each variable, the leading digits that all its values share, as timestamps do."""
        x = np.asarray(self._training.x)
        lowest, highest = np.fmin.reduce(x), np.fmax.reduce(x)
        with np.errstate(all="ignore"):
            ratio = np.maximum(-lowest, highest) / (highest - lowest)
            return np.nan_to_num(np.log10(ratio), posinf=0).clip(0, 11).astype(int)

    def _cut_text(self, split: np.void, digits: int) -> str:
        shared = self._shared_digits[split["variable"]]
        return f"{split['cut']:.{digits + (shared if shared > 1 else 0)}g}"

    def _condition(self, node: int, side: int, digits: int, most_levels: int) -> str:
        """What holds of the rows that `node` sends to `side`."""
        split = self._grown.splits[node, 0]
        name = self.blueprint.columns[split["variable"]]
        if split["variable"] not in self._factors:
            return self._number_condition(name, side, self._cut_text(split, digits))
        levels = self._factors[split["variable"]][self._level_sides(split) == side]
        more = f" and {len(levels) - most_levels:,} more" if len(levels) > most_levels else ""
        return self._factor_condition(name, ",".join(levels[:most_levels]) + more)

    def _number_condition(self, name: str, side: int, cut: str) -> str:
        raise NotImplementedError

    def _factor_condition(self, name: str, levels: str) -> str:
        raise NotImplementedError

    def _conditions(self, digits: int, most_levels: int, count: int | None = None) -> list[str]:
        """The condition that leads to each listed node."""
        return [
            self._condition(parent, side, digits, most_levels) if parent >= 0 else "root"
            for parent, side in self._listing.origins[:count]
        ]

    def _fitted_values(self) -> Any:
        """Each listed node's mean or class."""
        values = self._value[self._listing.nodes]
        return values if self.classes is None else self.classes.label(values.astype(np.intp))

    def _node_lines(self, heading: str, digits: int, *columns: list[str]) -> str:
        """R's node listing: `columns` follow each node's number and condition."""
        numbers = self._listing.numbers[:MAX_LISTED_NODES]
        conditions = self._conditions(digits, MAX_LISTED_LEVELS, MAX_LISTED_NODES)
        width = len(str(max(numbers)))
        lines = [
            "  " * (number.bit_length() - 1)
            + " ".join([f"{number:{width}})", *cells, "*" if name == LEAF else " "])
            for number, name, *cells in zip(
                numbers, self._split_variables(), conditions, *columns, strict=False
            )
        ]
        if hidden := len(self._value) - len(lines):
            lines.append(f"... and {hidden:,} more nodes, which are in the field `frame`.")
        return f"node), split, {heading}\n      * denotes terminal node\n\n" + "\n".join(lines)
