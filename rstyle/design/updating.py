"""Writing a formula out in full, and changing one as R's `update` does."""

from collections.abc import Iterable

from rstyle.design.syntax import Node, deparse, parse
from rstyle.design.terms import expand


def formula_text(
    response: Node | None, terms: Iterable[str], offsets: Iterable[Node], intercept: bool
) -> str:
    """The formula with these parts, as R prints it."""
    right = " + ".join([*terms, *map(deparse, offsets)]) or "1"
    left = "" if response is None else f"{deparse(response)} "
    return f"{left}~ {right}{'' if intercept else ' - 1'}"


def updated(old: str, change: str) -> str:
    """`change`, with each dot replaced by that side of `old`, which has no dot of its own."""
    sides, tree = parse(old).operands, parse(change)
    left, right = deparse(sides[0]) if len(sides) == 2 else "", deparse(sides[-1])
    if left and sides[0].kind == "operator" and tree.operands[:1] and tree.operands[0].operands:
        left = f"({left})"
    dots = sorted(node.position for node in tree.walk() if node.kind == "dot")
    for place in reversed(dots):
        side = left if place < tree.position else f"({right})"
        change = change[:place] + side + change[place + 1 :]
    if tree.is_operator("~") and len(tree.operands) == 1 and left:
        change = f"{deparse(sides[0])} {change}"
    terms = expand(change, None, 0)
    return formula_text(terms.response, map(":".join, terms.terms), terms.offsets, terms.intercept)
