"""The result of `rpart`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, number, whole
from rstyle.base.positions import NumberedFrame
from rstyle.base.printing import aligned_numbers
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.models.trees.printing import rounded_column
from rstyle.models.trees.rpart_structure import RpartStructure
from rstyle.models.trees.rpart_summary import RpartSummary
from rstyle.models.trees.single import SingleTree
from rstyle.solvers.trees.cart import SAME_PRICE, Cart, CartProblem, FoldTree, held_out_losses
from rstyle.solvers.trees.pruning import sum_above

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


def cp_table(problem: CartProblem, cart: Cart, folds: list[FoldTree]) -> pd.DataFrame:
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


def size_line(fit: SingleTree) -> str:
    return f"n={fit.nobs} {dropped_note(fit.dropped)}" if fit.dropped else f"n= {fit.nobs}"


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

    structure: RpartStructure
    method: str
    control: RpartControl
    parms: dict[str, Any] | None
    cptable: pd.DataFrame

    @property
    def has_own_rule(self) -> bool:
        """Whether some mistakes cost more than others."""
        loss = None if self.parms is None else self.parms["loss"]
        return loss is not None and not np.array_equal(loss, 1 - np.eye(len(loss)))

    @cached_property
    def frame(self) -> pd.DataFrame:
        tree, order = self.structure, self.structure.listing.nodes
        nodes = tree.grown.nodes[order]
        return self._frame(
            DIGITS,
            n=nodes["size"].astype(int),
            wt=tree.weights[order],
            dev=tree.risk[order],
            yval=self._listed_values(),
            complexity=tree.cps(self.control.cp)[order],
            ncompete=np.maximum(nodes["n_splits"] - 1, 0),
            nsurrogate=nodes["n_surrogates"],
        )

    @cached_property
    def splits(self) -> pd.DataFrame:
        tree, rows = self.structure, []
        for node, node_number in zip(tree.listing.nodes, tree.listing.numbers, strict=True):
            for split in tree.splits_at(node):
                levels = self.wording.factors.get(split.record["variable"])
                rows.append((
                    self.blueprint.columns[split.record["variable"]],
                    node_number,
                    split.role,
                    int(split.record["size"]),
                    (-1 if split.low_is_left else 1) if levels is None else len(levels),
                    split.improve,
                    split.record["cut"] if levels is None else np.nan,
                    split.adjusted,
                    "" if levels is None else tree.directions(split, self.wording),
                ))  # fmt: skip
        names = ["var", "node", "role", "count", "ncat", "improve", "index", "adj", "csplit"]
        return pd.DataFrame(rows, columns=names).set_index("var")

    @cached_property
    def variable_importance(self) -> pd.Series:
        tree, totals = self.structure, np.zeros(len(self.blueprint.columns))
        for node in np.flatnonzero(tree.is_split).tolist():
            for split in tree.splits_at(node):
                share = 1 if split.role == "primary" else split.adjusted
                totals[split.record["variable"]] += share * tree.grown.splits["gain"][node, 0]
        importance = pd.Series(totals, self.blueprint.columns)[totals > 0]
        return importance.sort_values(ascending=False, kind="stable")

    def predict(self, newdata: Any = None, type: str | None = None) -> Any:
        """Predict new rows, or those of the fit. Missing values follow the surrogates.

        Args:
            newdata: The predictors.
            type: "prob" (the default for classes), "class", or "vector": the mean, or the class's
                number counted from 1. "matrix" gives, for classes, the class's number, the
                counts, the probabilities and the node's probability.
        """
        default = "vector" if self.classes is None else "prob"
        kinds = ("vector", "prob", "class", "matrix")
        return self._predict_as(newdata, choice("type", default if type is None else type, kinds))

    def residuals(self, type: str = "usual") -> np.ndarray:
        """y less its prediction; for classes, the loss of the prediction.

        Args:
            type: For classes, "pearson" is (1 − p) / p and "deviance" is −2 log p, as in R, where
                p is the true class's probability.
        """
        return self.record.padded(self._residuals(type, self.parms and self.parms["loss"]))

    def summary(self, cp: float = 0, digits: int = DIGITS) -> RpartSummary:
        """The table of subtrees, the variables' importance, and each node's splits and surrogates.

        Args:
            cp: Nodes are left out if the split above them has no more than this complexity.
            digits: Significant digits.
        """
        return RpartSummary(
            self.cptable, self.variable_importance, f"Call:\n{self.call}\n  {size_line(self)}",
            self.structure, self.wording, self.classes, number("cp", cp),
            whole("digits", digits, 1, 17),
        )  # fmt: skip

    def prune(self, cp: float) -> "Rpart":
        """The subtree whose splits all have a complexity above `cp`."""
        cp, tree = number("cp", cp), self.structure
        splitting = tree.is_split & (tree.complexity > (cp + SAME_PRICE) * tree.risk[0])
        pruned = self.subtree(splitting, Rpart.prune, cp=cp)
        if splitting.sum() == tree.is_split.sum():
            return pruned
        table = self.cptable.loc[lambda rows: rows["nsplit"] <= splitting.sum()]
        table = table.assign(CP=np.maximum(table["CP"], cp))
        return replace(pruned, cptable=table, control=replace(self.control, cp=cp))

    def _at_nodes(self, nodes: np.ndarray, index: Any, kind: str) -> Any:
        tree, classes = self.structure, self.classes
        if classes is None or kind not in ("vector", "matrix"):
            return super()._at_nodes(nodes, index, kind)
        numbers = classes.present[tree.value[nodes]] + 1
        if kind == "vector":
            return numbers
        counts = classes.table(tree.class_counts[nodes], index).add_prefix("n_")
        shares = classes.table(tree.shares[nodes], index).add_prefix("yprob_")
        matrix = pd.concat([counts, shares], axis=1).assign(nodeprob=tree.chances[nodes])
        matrix.insert(0, "yval", numbers)
        return matrix

    def _sections(self) -> Iterator[Section]:
        tree, nodes = self.structure, self.structure.listing.nodes
        if self.classes is None:
            heading, values = "n, deviance, yval", rounded_column(tree.value[nodes], DIGITS)
        else:
            heading, shares = "n, loss, yval, (yprob)", self.classes.table(tree.shares[nodes])
            texts = [f"{share:.2g}" for share in np.ravel(shares)]
            texts = aligned_numbers(shares, DIGITS) if shares.shape[1] < 5 else texts
            rows = zip(self._listed_values(), np.reshape(texts, shares.shape), strict=True)
            values = [f"{level_text(label)} ({' '.join(row)})" for label, row in rows]
        sizes = [f"{size:.0f}" for size in tree.sizes[nodes]]
        risks = rounded_column(tree.risk[nodes], DIGITS)
        yield size_line(self)
        yield self.wording.node_lines(tree, heading, DIGITS, sizes, risks, values)
