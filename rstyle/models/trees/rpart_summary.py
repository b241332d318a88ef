"""The summary of a fit by `rpart`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rstyle.base.printing import matrix_text, padded, side_by_side, vector_text
from rstyle.base.results import Result, Section
from rstyle.base.text import level_text
from rstyle.design.responses import Classes
from rstyle.models.trees.printing import rounded_column, short
from rstyle.models.trees.rpart_structure import RpartStructure, Split
from rstyle.models.trees.structure import MAX_LISTED_LEVELS, MAX_LISTED_NODES, Wording


@dataclass(frozen=True, repr=False, eq=False)
class RpartSummary(Result):
    cptable: pd.DataFrame
    variable_importance: pd.Series
    _heading: str
    _tree: RpartStructure
    _wording: Wording
    _classes: Classes | None
    _cp: float
    _digits: int

    def _sections(self) -> Iterator[Section]:
        tree = self._tree
        yield self._heading
        yield matrix_text(self.cptable, self._digits)
        if len(importance := self.variable_importance):
            percent = (100 * importance / importance.sum()).round()
            yield "Variable importance\n" + vector_text(percent[percent > 0])
        cps = tree.cps(-np.inf)
        is_shown = cps > self._cp
        listed = [
            (node, number)
            for node, number, (parent, _) in zip(*tree.listing, strict=True)
            if parent < 0 or is_shown[parent]
        ]
        for node, number in sorted(listed, key=lambda entry: entry[1])[:MAX_LISTED_NODES]:
            lines = [f"Node number {number}: {tree.sizes[node]:.0f} observations"]
            lines += self._fit_lines(node)
            if is_shown[node]:
                lines[0] += f",    complexity param={short(cps[node], self._digits)}"
                lines += self._split_lines(node, number)
            yield "\n".join(lines)
        if len(listed) > MAX_LISTED_NODES:
            yield f"... and {len(listed) - MAX_LISTED_NODES:,} more nodes. A larger cp shows fewer."

    def _fit_lines(self, node: int) -> list[str]:
        tree, digits, classes = self._tree, self._digits, self._classes
        if classes is None:
            error = tree.risk[node] / tree.weights[node]
            return [f"  mean={tree.value[node]:.{digits}g}, MSE={error:.{digits}g}"]
        chance = tree.chances[node]
        loss = tree.risk[node] / (tree.class_counts[0].sum() * chance)
        label = padded(list(map(level_text, classes.seen)), str.ljust)[tree.value[node]]
        rows = np.array([tree.class_counts[node], tree.shares[node]])
        counts, shares = classes.table(rows).to_numpy()
        return [
            f"  predicted class={label}  expected loss={loss:.{digits}g}"
            f"  P(node) ={chance:.{digits}g}",
            "    class counts: " + " ".join(f"{count:5g}" for count in counts),
            "   probabilities: " + " ".join(f"{share:5.3f}" for share in shares),
        ]

    def _split_lines(self, node: int, number: int) -> list[str]:
        tree, size = self._tree, self._tree.sizes[node]
        child, left = node + tree.grown.nodes["jump"][node], tree.left_side(node)
        sizes = tree.sizes[child + left], tree.sizes[child + 1 - left]
        sons = f"  left son={2 * number} ({sizes[0]:.0f} obs)"
        sons += f" right son={2 * number + 1} ({sizes[1]:.0f} obs)"
        if stuck := int(size - sum(sizes)):
            sons += f", {stuck} {'observation remains' if stuck == 1 else 'observations remain'}"
        splits = list(tree.splits_at(node))
        primary = [split for split in splits if split.role != "surrogate"]
        surrogates = splits[len(primary) :]
        improvements = rounded_column([split.improve for split in primary], self._digits)
        lines = [sons, "  Primary splits:"]
        for rule, improve, split in zip(self._rules(primary), improvements, primary, strict=True):
            missing = size - split.record["size"]
            lines.append(f"      {rule} improve={improve}, ({missing:.0f} missing)")
        if surrogates:
            lines.append("  Surrogate splits:")
        for rule, split in zip(self._rules(surrogates), surrogates, strict=True):
            agreement = f"agree={split.improve:.3f}, adj={split.adjusted:.3f}"
            lines.append(f"      {rule} {agreement}, ({split.record['size']:.0f} split)")
        return lines

    def _rules(self, splits: list[Split]) -> list[str]:
        wording, rules = self._wording, []
        variables = [split.record["variable"] for split in splits]
        cuts = [
            "" if variable in wording.factors else wording.cut_text(split.record, self._digits)
            for variable, split in zip(variables, splits, strict=True)
        ]
        for cut, variable, split in zip(padded(cuts, str.ljust), variables, splits, strict=True):
            if variable in wording.factors:
                letters = self._tree.directions(split, wording)
                more = "..." if len(letters) > MAX_LISTED_LEVELS else ""
                rules.append(f"splits as  {letters[:MAX_LISTED_LEVELS]}{more},")
            else:
                rules.append(f"< {cut} to the {'left' if split.low_is_left else 'right'},")
        names = padded(list(wording.blueprint.columns[variables]), str.ljust)
        return side_by_side([names, padded(rules, str.ljust)])
