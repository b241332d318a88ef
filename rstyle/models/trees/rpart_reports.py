"""`printcp`, `plotcp` and `prune` for a fit by `rpart`."""

from typing import Any, Unpack

import pandas as pd

from rstyle.base.arguments import checked, choice, flag, whole
from rstyle.base.printing import brief, matrix_text
from rstyle.base.text import collation_key
from rstyle.models.trees.inputs import require_fit
from rstyle.models.trees.printing import name_list, short
from rstyle.models.trees.rpart_fit import Rpart, size_line
from rstyle.plots.parameters import PlotOptions

SOURCE = "rpart(). For a fit by tree(), use prune_tree and cv_tree"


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
        rpart(formula = type ~ ., ...)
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
    digits, risk, n = whole("digits", digits, 1, 17), x.structure.risk[0], x.nobs
    kind, used = (
        "Classification" if x.classes else "Regression",
        x.wording.used_variables(x.structure),
    )
    paragraphs = (
        f"{kind} tree:\n{x.call}",
        "Variables actually used in tree construction:\n"
        + name_list(sorted(used, key=collation_key)),
        f"Root node error: {brief(risk, digits)}/{n} = {short(risk / n, digits)}",
        size_line(x),
        matrix_text(x.cptable, digits),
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
