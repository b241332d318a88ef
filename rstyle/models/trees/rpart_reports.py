"""`summary`, `printcp`, `plotcp` and `prune` for a fit by `rpart`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, whole
from rstyle.base.results import Result, Section
from rstyle.base.text import collation_key, level_text
from rstyle.models.trees.inputs import call_text, require_fit
from rstyle.models.trees.printing import (
    common_format,
    name_list,
    named_values,
    padded,
    short,
    text_table,
)
from rstyle.models.trees.rpart_fit import Rpart
from rstyle.models.trees.single import MAX_LISTED_LEVELS, MAX_LISTED_NODES
from rstyle.plots.canvas import PlotOptions

SOURCE = "rpart(). For a fit by tree(), use prune_tree and cv_tree"


def _table_text(fit: Rpart, digits: int) -> str:
    columns = {name: common_format(values, digits) for name, values in fit.cptable.items()}
    return text_table(fit.cptable.index, columns)


@checked
def printcp(x: Rpart, digits: int = 5) -> None:
    """Print the table of subtrees of an `rpart` fit. The table itself is `x.cptable`.

    Args:
        x: A fit by `rpart`.
        digits: Significant digits.

    Example:
        >>> from rstyle import *
        >>> printcp(rpart("type ~ .", data=data("fgl"), cp=0.1, xval=0))
        Classification tree:
        rpart(formula = type ~ .)
        <BLANKLINE>
        Variables actually used in tree construction:
        Al, Ba
        <BLANKLINE>
        Root node error: 138/214 = 0.64486
        <BLANKLINE>
        n= 214
        <BLANKLINE>
               CP nsplit rel error
        1 0.20652      0   1.00000
        2 0.10000      2   0.58696
    """
    require_fit("x", x, Rpart, SOURCE)
    digits, risk, n = whole("digits", digits, 1, 17), x._risk[0], len(x._y)
    kind, used = "Classification" if x.classes else "Regression", x._used_variables()
    paragraphs = (
        f"{kind} tree:\n{call_text('rpart', x.blueprint)}",
        "Variables actually used in tree construction:\n"
        + name_list(sorted(used, key=collation_key)),
        f"Root node error: {common_format(risk, digits)[0]}/{n} = {short(risk / n, digits)}",
        x._size_line(),
        _table_text(x, digits),
    )
    print("\n\n".join(paragraphs))


def plotcp(
    x: Rpart, minline: bool = True, upper: str = "size", **options: Unpack[PlotOptions]
) -> Any:
    """Draw the cross-validated error of an `rpart` fit's subtrees.

    A good choice of cp is often the leftmost one whose error is under the dotted line.

    Args:
        x: A fit by `rpart`.
        minline: Whether to draw a line one standard error above the least error.
        upper: What the top axis shows: "size", "splits" or "none".
        **options: `main`, `xlab`, `ylab`, `ylim`, `col`, `ax` and the like.

    Example:
        >>> from rstyle import *
        >>> plotcp(rpart("type ~ .", data=data("fgl"))).get_xlabel()
        'cp'
    """
    from rstyle.plots.trees_curves import draw_cp

    require_fit("x", x, Rpart, SOURCE)
    if "xerror" not in x.cptable:
        raise ValueError("This fit has no cross-validation to draw. Fit it again without xval=0.")
    upper = choice("upper", upper, ("size", "splits", "none"))
    return draw_cp(pd.DataFrame(x.cptable), flag("minline", minline), upper, options)


@checked
def prune(tree: Rpart, cp: float) -> Rpart:
    """The subtree of an `rpart` fit that is best when a split costs `cp`.

    Args:
        tree: A fit by `rpart`.
        cp: The price of a split, as a share of the root's error: see `printcp`.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = rpart("type ~ .", data=data("fgl"))
        >>> best = which_min(fit.cptable["xerror"])
        >>> smaller = prune(fit, cp=fit.cptable.loc[best, "CP"])
        >>> len(smaller.cptable) == best
        True
    """
    require_fit("tree", tree, Rpart, SOURCE)
    return tree.prune(cp)


@dataclass(frozen=True, repr=False, eq=False)
class RpartSummary(Result):
    _fit: Rpart
    _cp: float
    _digits: int

    @property
    def cptable(self) -> pd.DataFrame:
        return self._fit.cptable

    @property
    def variable_importance(self) -> pd.Series:
        return self._fit.variable_importance

    def _sections(self) -> Iterator[Section]:
        fit = self._fit
        yield f"Call:\n{call_text('rpart', fit.blueprint)}\n  {fit._size_line()}"
        yield _table_text(fit, self._digits)
        if len(importance := fit.variable_importance):
            percent = (100 * importance / importance.sum()).round().astype(int)
            percent = percent[percent > 0]
            yield "Variable importance\n" + named_values(percent.index, list(map(str, percent)))
        is_shown = (fit._cps > self._cp) & (fit._grown.nodes["jump"] > 0)
        listed = [
            (node, number)
            for node, number, (parent, _) in zip(*fit._listing, strict=True)
            if parent < 0 or is_shown[parent]
        ]
        for node, number in sorted(listed, key=lambda entry: entry[1])[:MAX_LISTED_NODES]:
            lines = [
                f"Node number {number}: {fit._sizes[node]:.0f} observations",
                *self._fit_lines(node),
            ]
            if is_shown[node]:
                lines[0] += f",    complexity param={short(fit._cps[node], self._digits)}"
                lines += self._split_lines(node, number)
            yield "\n".join(lines)
        if len(listed) > MAX_LISTED_NODES:
            yield f"... and {len(listed) - MAX_LISTED_NODES:,} more nodes. A larger cp shows fewer."

    def _fit_lines(self, node: int) -> list[str]:
        fit, digits, classes = self._fit, self._digits, self._fit.classes
        if classes is None:
            error = fit._risk[node] / fit._node_weights[node]
            return [f"  mean={fit._value[node]:.{digits}g}, MSE={error:.{digits}g}"]
        chance = fit._node_chances[node]
        loss = fit._risk[node] / (fit._node_weights[0] * chance)
        label = padded(map(level_text, classes.seen), left=True)[fit._value[node]]
        counts, shares = classes.table(
            np.array([fit._class_counts[node], fit._shares[node]])
        ).to_numpy()
        return [
            f"  predicted class={label}  expected loss={loss:.{digits}g}"
            f"  P(node) ={chance:.{digits}g}",
            "    class counts: " + " ".join(f"{count:5g}" for count in counts),
            "   probabilities: " + " ".join(f"{share:5.3f}" for share in shares),
        ]

    def _split_lines(self, node: int, number: int) -> list[str]:
        fit, size = self._fit, self._fit._sizes[node]
        child, left = node + fit._grown.nodes["jump"][node], fit._left_side(node)
        sizes = fit._sizes[child + left], fit._sizes[child + 1 - left]
        sons = f"  left son={2 * number} ({sizes[0]:.0f} obs)"
        sons += f" right son={2 * number + 1} ({sizes[1]:.0f} obs)"
        if stuck := int(size - sum(sizes)):
            sons += f", {stuck} {'observation remains' if stuck == 1 else 'observations remain'}"
        splits = list(fit._node_splits(node))
        primary = [entry for entry in splits if entry[0] != "surrogate"]
        surrogates = splits[len(primary) :]
        improvements = common_format([entry[3] for entry in primary], self._digits, rounded=True)
        lines = [sons, "  Primary splits:"]
        for rule, improve, entry in zip(self._rules(primary), improvements, primary, strict=True):
            lines.append(f"      {rule} improve={improve}, ({size - entry[1]['size']:.0f} missing)")
        if surrogates:
            lines.append("  Surrogate splits:")
        for rule, (_, split, _, agree, adj) in zip(
            self._rules(surrogates), surrogates, strict=True
        ):
            lines.append(
                f"      {rule} agree={agree:.3f}, adj={adj:.3f}, ({split['size']:.0f} split)"
            )
        return lines

    def _rules(self, splits: list[tuple[str, np.void, bool, float, float]]) -> list[str]:
        fit, rules = self._fit, []
        cuts = padded(
            (
                "" if split["variable"] in fit._factors else fit._cut_text(split, self._digits)
                for _, split, *_ in splits
            ),
            left=True,
        )
        for cut, (_, split, low_is_left, *_) in zip(cuts, splits, strict=True):
            if split["variable"] in fit._factors:
                letters = fit._directions(split, low_is_left)
                more = "..." if len(letters) > MAX_LISTED_LEVELS else ""
                rules.append(f"splits as  {letters[:MAX_LISTED_LEVELS]}{more},")
            else:
                rules.append(f"< {cut} to the {'left' if low_is_left else 'right'},")
        names = padded(
            (fit.blueprint.columns[split["variable"]] for _, split, *_ in splits), left=True
        )
        return [
            f"{name} {rule}" for name, rule in zip(names, padded(rules, left=True), strict=True)
        ]
