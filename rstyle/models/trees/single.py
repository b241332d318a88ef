"""What the results of `tree` and `rpart` share: one tree, its rows and its drawing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.text import level_text
from rstyle.design.blueprint import NewData
from rstyle.fits.call import Call
from rstyle.fits.fit import Fit, labelled
from rstyle.fits.snapshots import snapshot
from rstyle.models.trees.inputs import loss_matrix
from rstyle.models.trees.printing import signif
from rstyle.models.trees.structure import Structure, Wording
from rstyle.plots.trees import DrawnNode, TreeOptions, draw_tree, restyle_labels


class Cases(NamedTuple):
    """The rows of a fit: the response (classes as codes), the weight, and the node reached."""

    y: np.ndarray
    weights: np.ndarray
    nodes: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class PrunedCall(Call):
    """A call whose tree was then pruned. A refit is pruned in the same way."""

    prunings: tuple[tuple[Callable[..., Any], dict[str, Any]], ...] = ()

    def again(self, **changes: Any) -> Any:
        fit = super().again(**changes)
        for prune, settings in self.prunings:
            if not ("cp" in settings and {"cp", "control"} & set(changes)):  # A new cp replaces it.
                fit = prune(fit, **settings)
        return fit

    def __repr__(self) -> str:
        text = super().__repr__()
        for prune, settings in self.prunings:
            text = repr(Call(prune, settings)).replace("(", f"({text}, ", 1)
        return text


@dataclass(frozen=True, repr=False, eq=False)
class SingleTree(Fit):
    structure: Structure
    wording: Wording
    cases: Cases

    @property
    def y(self) -> Any:
        """The response, in the rows that the fit used."""
        y = self.cases.y
        return y.copy() if self.classes is None else self.classes.label(y.astype(np.intp))

    @property
    def where(self) -> np.ndarray:
        """For each row of the fit, the position in `frame` of the node that it ends in."""
        return self.structure.frame_positions(self.cases.nodes)

    def fitted(self) -> Any:
        """`predict` for the rows of the fit."""
        return self.predict()

    def predict_coded(self, new: NewData) -> np.ndarray:
        tree = self.structure
        return (tree.value if self.classes is None else tree.shares)[tree.reach(new.x)]

    def subtree(self, splitting: np.ndarray, prune: Callable[..., Any], **settings: Any) -> Self:
        """The fit with only the marked splits, which is what `prune(fit, **settings)` gives."""
        structure, ends = self.structure.snipped(splitting, self.cases.nodes)
        call = self.required_call("Pruning")
        call = call if isinstance(call, PrunedCall) else PrunedCall(**vars(call))
        given = snapshot({name: value for name, value in settings.items() if value is not None})
        call = replace(call, prunings=(*call.prunings, (prune, given)))
        return replace(self, structure=structure, cases=self.cases._replace(nodes=ends), call=call)

    @checked
    def plot(
        self,
        type: str = "uniform",
        uniform: bool | None = None,
        use_n: bool = True,
        digits: int = 4,
        **options: Unpack[TreeOptions],
    ) -> Any:
        """Draw the tree with its labels. A row goes left where a split's condition holds.

        Args:
            type: "uniform" gives branches of one length; "proportional" makes them as long as
                the split's improvement, as far as the labels allow.
            uniform: rpart's way of choosing `type`.
            use_n: Whether leaves show their number of rows.
            digits: Significant digits in the leaves' values.
            **options: `main`, `col` (the leaves' colours), `cex` (the size of the text, by default
                as large as fits), `ax` and the like.
        """
        given = options.pop("cex", None)
        cex = None if given is None else number("cex", given, 0, strict=True)
        is_uniform = choice("type", type, ("uniform", "proportional")) == "uniform"
        is_uniform = is_uniform if uniform is None else flag("uniform", uniform)
        digits, use_n = whole("digits", digits, 1, 17), flag("use_n", use_n)
        tree, listing = self.structure, self.structure.listing
        places = tree.frame_positions(np.arange(len(tree.value)))
        low, high = tree.value.min(), tree.value.max()
        drawn = []
        for node, (parent, _) in zip(listing.nodes, listing.origins, strict=True):
            child, value = node + tree.grown.nodes["jump"][node], tree.value[node]
            if child > node:
                side = tree.left_side(node)
                lines = [self.wording.condition(tree, node, side, max(digits, 6), 6)]
                saved = tree.risk[node] - tree.risk[child] - tree.risk[child + 1]
            elif self.classes is None:
                lines, saved = [f"{signif(value, digits)[0]:.12g}"], 0.0
            else:
                share = tree.shares[node, int(value)]
                lines, saved = [level_text(self.classes.seen[int(value)]), f"{share:.0%}"], 0.0
            if use_n and child == node:
                lines.append(f"n={tree.sizes[node]:.6g}")
            shade = (value - low) / (high - low or 1)
            if self.classes is not None:
                shade = self.classes.present[int(value)]
            drawn.append(DrawnNode(places[parent] if parent >= 0 else -1, lines, saved, shade))
        return draw_tree(drawn, self.classes is not None, is_uniform, cex, options)

    def text(self, **options: Any) -> None:
        """R's second step in drawing a tree. `plot` has written the labels already.

        Args:
            **options: `cex` and `col` for the labels. `pretty`, `use_n`, `digits` and R's others
                have no effect here: give `use_n` and `digits` to `plot`.
        """
        restyle_labels(options)

    def _predict_as(self, newdata: Any, kind: str) -> Any:
        if newdata is None:
            return self.record.padded(self._at_nodes(self.cases.nodes, self.record.index, kind))
        new = self._replay(newdata)
        return self._at_nodes(self.structure.reach(new.x), new.index, kind)

    def _at_nodes(self, nodes: np.ndarray, index: Any, kind: str) -> Any:
        """The predictions of `nodes`. Under a loss, a node's class need not be its likeliest."""
        tree = self.structure
        if self.classes is None:
            return labelled(tree.value[nodes], None, index, kind)
        if kind == "class":
            return self.classes.label(tree.value[nodes])
        return labelled(tree.shares.take(nodes, axis=0), self.classes, index, "prob")

    def _residuals(self, type: str, loss: Any = None) -> np.ndarray:
        type = choice("type", type, ("usual", "pearson", "deviance"))
        (y, _, nodes), tree = self.cases, self.structure
        if self.classes is None:
            return y - tree.value[nodes]
        if type == "usual":
            loss = loss_matrix(None, self.classes) if loss is None else loss
            return loss[y.astype(np.intp), tree.value[nodes]]
        chance = tree.shares[nodes, y.astype(np.intp)]
        with np.errstate(divide="ignore"):  # A row of weight 0 can have no chance at all.
            return (1 - chance) / chance if type == "pearson" else -2 * np.log(chance) + 0.0

    def _listed_values(self) -> Any:
        """Each listed node's mean or class."""
        kind = "response" if self.classes is None else "class"
        return self._at_nodes(self.structure.listing.nodes, None, kind)

    def _frame(self, digits: int, **columns: Any) -> pd.DataFrame:
        """`columns` have a value for each listed node."""
        tree, index = self.structure, pd.Index(self.structure.listing.numbers, name="node")
        splits = {
            "var": self.wording.variables(tree),
            "split": self.wording.conditions(tree, digits),
        }
        frame = pd.DataFrame(splits | columns, index)
        if self.classes is None:
            return frame
        return frame.join(self._at_nodes(tree.listing.nodes, index, "prob").add_prefix("yprob_"))
