"""R's `tree`: a classification or regression tree grown on deviance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from rstyle.base.arguments import checked, choice, number
from rstyle.base.printing import aligned_numbers, named_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.design.responses import is_categorical
from rstyle.design.training import prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.trees.inputs import (
    coded,
    refuse_for_regression,
    tree_classes,
    tree_numbers,
    tree_weights,
)
from rstyle.models.trees.printing import name_list, rounded_column, short, signif
from rstyle.models.trees.single import Cases, SingleTree
from rstyle.models.trees.structure import Structure, Wording
from rstyle.parallel.mapping import parallel_map
from rstyle.solvers.trees.growth import Grower
from rstyle.solvers.trees.layout import (
    ENTROPY,
    GINI,
    HIGH,
    LOW,
    SQUARES,
    UNKNOWN,
    Columns,
    Grown,
    Rules,
    Target,
)
from rstyle.solvers.trees.pruning import snip

CUT_DIGITS = 6


@dataclass(frozen=True)
class TreeControl:
    mincut: float
    minsize: float
    mindev: float


@checked
def tree_control(
    nobs: int | None = None,
    mincut: float | None = None,
    minsize: float | None = None,
    mindev: float = 0.01,
) -> TreeControl:
    """The limits on a `tree`'s growth, for its `control`. `tree` also takes them directly.

    Args:
        nobs: The number of rows. R needs it to reserve memory; here it has no effect.
        mincut: The least weight of a child node: 5, or half of a smaller `minsize`.
        minsize: The least weight of a node that is split: 10, or twice a larger `mincut`.
        mindev: A split must remove more than this share of the root's deviance.

    Example:
        >>> from rstyle import *
        >>> tree_control(mincut=10)
        TreeControl(mincut=10.0, minsize=20.0, mindev=0.01)
    """
    size = None if minsize is None else number("minsize", minsize, 0)
    cut = min(5.0, (size or 10) // 2) if mincut is None else number("mincut", mincut, 0)
    size = max(10.0, 2 * cut) if size is None else size
    if mincut is not None and cut > size / 2:
        raise ValueError(f"mincut ({cut:g}) must be at most half of minsize ({size:g}).")
    return TreeControl(max(cut, 1.0), max(size, 2.0), number("mindev", mindev, 0))


def grow_tree(
    columns: Columns, target: Target, control: TreeControl, split: str, included: np.ndarray
) -> Structure:
    """A tree on the rows that `included` marks."""
    y, weights = target.y[included], target.weights[included]
    if target.n_classes:
        totals = np.bincount(y.astype(np.intp), weights)
        shares = totals / totals.sum()
        criterion = GINI if split == "gini" else ENTROPY
        impurity = totals @ (1 - shares) if split == "gini" else -xlogy(totals, shares).sum()
    else:
        criterion, impurity = SQUARES, weights @ (y - np.average(y, weights=weights)) ** 2
    slack = 1 - 1e-12  # Sums of fractional weights are inexact.
    rules = Rules(
        criterion, control.minsize * slack, control.mincut * slack, control.mindev * impurity,
        size_is_weight=True,
    )  # fmt: skip
    grower = Grower(columns, target, rules)
    grown = grower.grow(included[None])
    grown = snip(grown, grown.nodes["jump"] > 0)[0]
    _round_cuts(grown, columns, grower.scratch.rows)
    _order_pairs_of_levels(grown)
    nodes, totals = grown.nodes, grown.class_weights
    shares = totals / nodes["weight"][:, None]
    if not target.n_classes:
        return Structure(grown, nodes["squares"], nodes["mean"], shares)
    deviance = -2 * xlogy(totals, shares).sum(axis=1) + 0.0
    commonest = np.argmax(shares >= shares.max(axis=1, keepdims=True) - 1e-12, axis=1)
    return Structure(grown, deviance, commonest, shares)


def _round_cuts(grown: Grown, columns: Columns, rows: np.ndarray) -> None:
    """Make the cut between 1.1 and 1.3 exactly 1.2, so that a new 1.2 goes right, as in R."""
    steps, nodes = grown.trees.steps, grown.nodes
    for node in np.flatnonzero(np.isfinite(steps["cut"])):
        cut, variable, _ = steps[node].item()
        printed = float(f"{cut:.{CUT_DIGITS}g}")
        if 0 < abs(printed - cut) <= 1e-14 * abs(cut):
            values = columns.values[variable, rows[nodes["start"][node] : nodes["stop"][node]]]
            if np.array_equal(values < printed, values < cut):
                steps["cut"][node] = grown.splits["cut"][node, 0] = printed


def _order_pairs_of_levels(grown: Grown) -> None:
    """Where a split parts just two levels, R puts the first on the left whatever their means."""
    splits = grown.splits[:, 0]
    for node in np.flatnonzero(np.isnan(grown.trees.steps["cut"])):
        sides = grown.trees.levels[splits["first"][node] : splits["last"][node]] & 3
        splits["flipped"][node] = sides[sides != UNKNOWN].tolist() == [HIGH, LOW]


@dataclass(frozen=True, repr=False, eq=False)
class Tree(SingleTree):
    """A fit by `tree`.

    Attributes:
        frame: A row for each node, labelled by R's node number.
        where: For each row of the fit, the position in `frame` of its leaf.
        deviance: The sum of the leaves' deviances.
        control: The limits on growth.
        split: The splitting criterion.
    """

    control: TreeControl
    split: str

    @property
    def weights(self) -> np.ndarray:
        return self.cases.weights.copy()

    @property
    def deviance(self) -> float:
        return float(self.structure.risk[~self.structure.is_split].sum())

    @cached_property
    def frame(self) -> pd.DataFrame:
        tree, nodes = self.structure, self.structure.listing.nodes
        cuts = np.where(tree.is_split, tree.grown.splits["cut"][:, 0], np.nan)[nodes]
        n, dev = tree.sizes[nodes], tree.risk[nodes]
        return self._frame(CUT_DIGITS, n=n, dev=dev, yval=self._listed_values(), cut=cuts)

    def predict(self, newdata: Any = None, type: str | None = "vector") -> Any:
        """Predict new rows, or those of the fit.

        A row stops at the first split that cannot place it, because its value is missing or its
        level did not reach that node in the fit.

        Args:
            newdata: The predictors.
            type: "vector" gives means or class probabilities, "prob" the latter, "class" the
                commonest class, and "where" the positions in `frame`.
        """
        return self._predict_as(newdata, choice("type", type, ("vector", "prob", "class", "where")))

    def residuals(self, type: str = "usual") -> np.ndarray:
        """y less its prediction; for classes, 1 where it is wrong.

        Args:
            type: For classes, "pearson" is (1 − p) / p and "deviance" is −2 log p, as in R, where
                p is the true class's probability.
        """
        return self.record.padded(self._residuals(type))

    def summary(self) -> "TreeSummary":
        """The tree's size, its variables and its fit."""
        size, n = int(np.sum(~self.structure.is_split)), float(self.structure.sizes[0])
        residuals = self._residuals("usual")
        is_numeric = self.classes is None
        return TreeSummary(
            str(self.call),
            "Regression tree" if is_numeric else "Classification tree",
            self.wording.used_variables(self.structure),
            size,
            n - size,
            self.deviance,
            residuals if is_numeric else None,
            None if is_numeric else (float(residuals @ self.cases.weights), n),
            len(self.blueprint.columns),
            self.dropped,
        )

    def _at_nodes(self, nodes: np.ndarray, index: Any, kind: str) -> Any:
        if kind == "where":
            return self.structure.frame_positions(nodes)
        return super()._at_nodes(nodes, index, kind)

    def _sections(self) -> Iterator[Section]:
        tree, nodes, heading = self.structure, self.structure.listing.nodes, "n, deviance, yval"
        if self.classes is None:
            values = rounded_column(tree.value[nodes], 4)
        else:
            heading += ", (yprob)"
            shares = self.classes.table(tree.shares[nodes])
            texts = np.reshape(aligned_numbers(shares, 4), shares.shape)
            rows = zip(self._listed_values(), texts, strict=True)
            values = [f"{level_text(label)} ( {' '.join(row)} )" for label, row in rows]
        sizes = [f"{round(size, 2):.12g}" for size in tree.sizes[nodes]]
        deviances = rounded_column(tree.risk[nodes], 4)
        yield self.wording.node_lines(tree, heading, CUT_DIGITS, sizes, deviances, values)
        yield dropped_note(self.dropped)


@dataclass(frozen=True, repr=False, eq=False)
class TreeSummary(Result):
    """`misclass` is the weight of the wrong rows and of all rows."""

    call: str
    type: str
    used: list[str]
    size: int
    df: float
    dev: float
    residuals: np.ndarray | None
    misclass: tuple[float, float] | None
    _n_variables: int
    _dropped: int

    def _sections(self) -> Iterator[Section]:
        lines = [f"{self.type}:", self.call]
        if len(self.used) < self._n_variables:
            lines += ["Variables actually used in tree construction:", name_list(self.used)]
        mean = self.dev / self.df if self.df > 0 else np.nan
        lines += [
            f"Number of terminal nodes:  {self.size}",
            f"Residual mean deviance:  {short(mean, 4)} = {short(self.dev, 4)} / {self.df:.12g}",
        ]
        if self.misclass is not None:
            wrong, n = self.misclass
            lines.append(
                f"Misclassification error rate: {short(wrong / n, 4)} = {wrong:g} / {n:.12g}"
            )
        if self.residuals is not None:
            values = np.insert(
                np.quantile(self.residuals, np.arange(5) / 4), 3, self.residuals.mean()
            )
            values[np.abs(values) < 1e-7 * np.abs(values).max()] = 0
            names = "Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."
            lines += ["Distribution of residuals:", named_text(names, signif(values, 4), 4)]
        yield "\n".join(lines)
        yield dropped_note(self._dropped)


@model()
def tree(
    x: Any,
    y: Any = None,
    *,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    control: TreeControl | None = None,
    split: str = "deviance",
    mincut: float | None = None,
    minsize: float | None = None,
    mindev: float | None = None,
) -> Tree:
    """Grow a classification or regression tree, as R's `tree` does.

    The response decides: numbers give a regression tree; a factor, text or True/False gives a
    classification tree. A formula leaves out incomplete rows; `rpart` can use them.

    Args:
        x: A formula, or the predictors.
        y: The response. After a formula, the data.
        data: The formula's data.
        weights: A weight for each row. `mincut` and `minsize` count weight.
        subset: The rows to use.
        control: `tree_control(...)`, in place of the last three arguments.
        split: "deviance", or "gini" for classes.
        mincut: The least weight of a child node: 5, or half of a smaller `minsize`.
        minsize: The least weight of a node that is split: 10, or twice a larger `mincut`.
        mindev: A split must remove more than this share of the root's deviance (or Gini index).
            The default is 0.01.

    Example:
        >>> from rstyle import *
        >>> tree("log(Salary) ~ Years + Hits", data=data("Hitters"), mindev=0.1)
        node), split, n, deviance, yval
              * denotes terminal node
        <BLANKLINE>
        1) root 263 207.20 5.927
          2) Years < 4.5 90  42.35 5.107 *
          3) Years > 4.5 173  72.71 6.354
            6) Hits < 117.5 90  28.09 5.998 *
            7) Hits > 117.5 83  20.88 6.740 *
        <BLANKLINE>
        (59 observations deleted due to missingness)
    """
    if control is None:
        control = tree_control(None, mincut, minsize, 0.01 if mindev is None else mindev)
    elif not isinstance(control, TreeControl) or (mincut, minsize, mindev) != (None, None, None):
        raise TypeError("Pass either control=tree_control(...), or mincut, minsize and mindev.")
    split = choice("split", split, ("deviance", "gini"))
    training = prepare(
        x, y, data=data, subset=subset, coding="variables", per_row={"weights": weights}
    )
    row_weights = tree_weights(training)
    if is_categorical(training):
        response, classes = tree_classes(training, row_weights)
    else:
        refuse_for_regression(**{"split='gini'": split if split == "gini" else None})
        response, classes = tree_numbers(training), None
    target = Target(np.array(response, float), row_weights, len(classes.present) if classes else 0)
    # On a thread of its own, the grower can be stopped with Ctrl-C.
    grow = partial(grow_tree, coded(training.x, training.blueprint), target, control)
    everything = [np.ones(len(response), bool)]
    (structure,) = parallel_map(grow, everything, shared=split, description="tree")
    # Incomplete rows are left out of the fit, but can be predicted.
    training = replace(training, blueprint=replace(training.blueprint, keeps_missing=True))
    wording = Wording.of(training.blueprint, (" < ", " > ", ": "), training.x)
    cases = Cases(target.y, row_weights, structure.reach(training.x))
    return Tree(Record.of(training, classes), structure, wording, cases, control, split)
