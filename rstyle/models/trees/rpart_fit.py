"""The result of `rpart`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, number, whole
from rstyle.base.positions import NumberedFrame
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.models.trees.printing import common_format
from rstyle.models.trees.single import SingleTree
from rstyle.solvers.trees.cart import SAME_PRICE, Cart, CartProblem, FoldTrees, held_out_losses
from rstyle.solvers.trees.layout import LOW, UNKNOWN
from rstyle.solvers.trees.pruning import snip, sum_above

DIGITS = 7


@dataclass(frozen=True, eq=False)
class RpartControl:
    minsplit: int
    minbucket: int
    cp: float
    maxcompete: int
    maxsurrogate: int
    usesurrogate: int
    xval: Any
    surrogatestyle: int
    maxdepth: int


def cp_table(problem: CartProblem, cart: Cart, folds: list[FoldTrees]) -> pd.DataFrame:
    """A row for each subtree, from the root alone to the whole tree."""
    prices, risk = np.unique(cart.complexity)[::-1], cart.risk
    nodes, root_risk = np.arange(len(risk)), risk[0] or 1.0
    low = nodes + cart.grown.nodes["jump"]
    saved = np.where(low > nodes, risk - risk[low] - risk[np.minimum(low + 1, nodes[-1])], 0)
    table = {
        "CP": np.maximum(prices / root_risk, problem.cp),
        "nsplit": sum_above(cart.complexity, np.ones(len(risk), int), prices),
        "rel error": np.maximum(1 - sum_above(cart.complexity, saved, prices) / root_risk, 0),
    }
    if folds:
        table["xerror"], table["xstd"] = held_out_losses(problem, risk[0], folds, table["CP"])
    return NumberedFrame(table, pd.RangeIndex(1, len(prices) + 1))


@dataclass(frozen=True, repr=False, eq=False)
class Rpart(SingleTree):
    """A fit by `rpart`.

    Attributes:
        frame: A row for each node, labelled by R's node number.
        where: For each row of the fit, the position in `frame` of the node that it ends in.
        cptable: The subtrees, labelled from 1: CP, nsplit, rel error, xerror and xstd.
        splits: Each node's split, its competitors and its surrogates.
        variable_importance: Each variable's improvement as a split and as a surrogate.
        method: "anova" or "class".
        control: The settings.
        parms: For classes, the prior, the loss and the splitting index.
    """

    probability_type: ClassVar[str] = "prob"

    method: str
    control: RpartControl
    parms: dict[str, Any] | None
    cptable: pd.DataFrame
    _complexity: np.ndarray
    _class_counts: np.ndarray

    @property
    def _node_weights(self) -> np.ndarray:
        return self._class_counts.sum(axis=1) if self.classes else self._grown.nodes["weight"]

    @property
    def _node_chances(self) -> np.ndarray:
        """Each node's probability under the prior."""
        assert self.parms is not None
        totals = self._class_counts[0]
        return self._class_counts @ (self.parms["prior"] / np.where(totals > 0, totals, 1))

    @property
    def _cps(self) -> np.ndarray:
        return np.maximum(self._complexity / (self._risk[0] or 1), self.control.cp)

    @cached_property
    def frame(self) -> pd.DataFrame:
        order = self._listing.nodes
        nodes = self._grown.nodes[order]
        frame = pd.DataFrame(
            {
                "var": self._split_variables(),
                "split": self._conditions(DIGITS, len(self._y)),
                "n": nodes["size"].astype(int),
                "wt": self._node_weights[order],
                "dev": self._risk[order],
                "yval": self._fitted_values(),
                "complexity": self._cps[order],
                "ncompete": np.maximum(nodes["n_splits"] - 1, 0),
                "nsurrogate": nodes["n_surrogates"],
            },
            pd.Index(self._listing.numbers, name="node"),
        )
        if self.classes is None:
            return frame
        return frame.join(self.classes.table(self._shares[order], frame.index).add_prefix("yprob_"))

    def _node_splits(self, node: int) -> Iterator[tuple[str, np.void, bool, float, float]]:
        """Each split's role, its record, whether LOW is left, its improvement, and its adj."""
        record = self._grown.nodes[node]
        for place, split in enumerate(self._grown.splits[node, : record["n_splits"]]):
            improve = split["gain"] / (1 if self.classes else record["squares"])
            yield "competitor" if place else "primary", split, not split["flipped"], improve, 0.0
        sides = record["low_weight"], record["high_weight"]
        for split in self._grown.trees.surrogates[node, : record["n_surrogates"]]:
            low_is_left = split["flipped"] == self._grown.splits["flipped"][node, 0]
            adjusted = (split["gain"] - max(sides)) / min(sides)
            yield "surrogate", split, low_is_left, split["gain"] / sum(sides), adjusted

    def _directions(self, split: np.void, low_is_left: bool) -> str:
        """A letter for each level: L, R, or - for one that did not reach the node."""
        letters = np.array(list("LR-" if low_is_left else "RL-"))
        return "".join(letters[np.minimum(self._level_sides(split), UNKNOWN)])

    @cached_property
    def splits(self) -> pd.DataFrame:
        rows = []
        for node, node_number in zip(self._listing.nodes, self._listing.numbers, strict=True):
            for role, split, low_is_left, improve, adjusted in self._node_splits(node):
                levels = self._factors.get(split["variable"])
                rows.append((
                    self.blueprint.columns[split["variable"]],
                    node_number,
                    role,
                    int(split["size"]),
                    (-1 if low_is_left else 1) if levels is None else len(levels),
                    improve,
                    split["cut"] if levels is None else np.nan,
                    adjusted,
                    "" if levels is None else self._directions(split, low_is_left),
                ))  # fmt: skip
        names = ["var", "node", "role", "count", "ncat", "improve", "index", "adj", "csplit"]
        return pd.DataFrame(rows, columns=names).set_index("var")

    @cached_property
    def variable_importance(self) -> pd.Series:
        totals = np.zeros(len(self.blueprint.columns))
        for node in np.flatnonzero(self._grown.nodes["jump"]).tolist():
            for role, split, _, _, adjusted in self._node_splits(node):
                share = 1 if role == "primary" else adjusted
                totals[split["variable"]] += share * self._grown.splits["gain"][node, 0]
        importance = pd.Series(totals, self.blueprint.columns)[totals > 0]
        return importance.sort_values(ascending=False, kind="stable")

    @checked
    def predict(self, newdata: Any = None, type: str | None = None) -> Any:
        """Predict new rows, or those of the fit. Missing values follow the surrogates.

        Args:
            newdata: The predictors.
            type: "prob" (the default for classes), "class", or "vector": the mean, or the class's
                number counted from 1. "matrix" gives, for classes, the class's number, the
                counts, the probabilities and the node's probability.
        """
        default = "vector" if self.classes is None else "prob"
        type = choice(
            "type", default if type is None else type, ("vector", "prob", "class", "matrix")
        )
        nodes, index = self._nodes_of(newdata)
        if self.classes is None and type in ("vector", "matrix"):
            return self._value[nodes]
        classes = self._require_classes(type)
        if type == "class":
            return classes.label(self._value[nodes])
        if type == "vector":
            return classes.present[self._value[nodes]] + 1
        shares = classes.table(self._shares.take(nodes, axis=0), index)
        if type == "prob":
            return shares
        matrix = classes.table(self._class_counts[nodes], index).add_prefix("n_")
        matrix.insert(0, "yval", classes.present[self._value[nodes]] + 1)
        matrix[list(shares.add_prefix("yprob_"))] = shares.to_numpy()
        return matrix.assign(nodeprob=self._node_chances[nodes])

    @checked
    def residuals(self, type: str = "usual") -> np.ndarray:
        """y less its prediction; for classes, the loss of the prediction.

        Args:
            type: For classes, "pearson" or "deviance" use the true class's probability.
        """
        return self._residuals(type, self.parms["loss"] if self.parms else None)

    @checked
    def summary(self, cp: float = 0, digits: int = DIGITS) -> Any:
        """The table of subtrees, the variables' importance, and each node's splits and surrogates.

        Args:
            cp: Nodes are left out if the split above them has no more than this complexity.
            digits: Significant digits.
        """
        from rstyle.models.trees.rpart_reports import RpartSummary

        return RpartSummary(self, number("cp", cp), whole("digits", digits, 1, 17))

    @checked
    def prune(self, cp: float) -> "Rpart":
        """The subtree whose splits all have a complexity above `cp`."""
        cp = number("cp", cp)
        splitting = self._complexity > (cp + SAME_PRICE) * self._risk[0]
        if splitting.sum() == np.count_nonzero(self._grown.nodes["jump"]):
            return self
        table = self.cptable[self.cptable["nsplit"] <= splitting.sum()].copy()
        table["CP"] = np.maximum(table["CP"], cp)
        grown, kept = snip(self._grown, splitting)
        return replace(
            self, _grown=grown, _risk=self._risk[kept], _value=self._value[kept],
            _shares=self._shares[kept], _class_counts=self._class_counts[kept], cptable=table,
            _complexity=np.where(splitting, self._complexity, -np.inf)[kept],
            control=replace(self.control, cp=cp),
        )  # fmt: skip

    def _number_condition(self, name: str, side: int, cut: str) -> str:
        return f"{name}{'< ' if side == LOW else '>='}{cut}"

    def _factor_condition(self, name: str, levels: str) -> str:
        return f"{name}={levels}"

    def _size_line(self) -> str:
        note = dropped_note(self._training.dropped)
        return f"n={len(self._y)} {note}" if note else f"n= {len(self._y)}"

    def _sections(self) -> Iterator[Section]:
        nodes = self._listing.nodes
        if self.classes is None:
            heading, values = "n, deviance, yval", common_format(self._value[nodes], DIGITS, True)
        else:
            heading, shares = "n, loss, yval, (yprob)", self.classes.table(self._shares[nodes])
            texts = [f"{share:.2g}" for share in np.ravel(shares)]
            texts = common_format(shares, DIGITS) if shares.shape[1] < 5 else texts
            values = [
                f"{level_text(label)} ({' '.join(row)})"
                for label, row in zip(
                    self._fitted_values(), np.reshape(texts, shares.shape), strict=True
                )
            ]
        sizes = [f"{size:.0f}" for size in self._sizes[nodes]]
        yield self._size_line()
        yield self._node_lines(
            heading, DIGITS, sizes, common_format(self._risk[nodes], DIGITS, True), values
        )
