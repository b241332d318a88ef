"""Writing a formula out in full, and changing one as R's `update` does."""

from collections.abc import Iterable

from rstyle.design.syntax import Node, deparse, error_at, parse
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
    *response, right = parse(old).operands
    tree = parse(change)
    dots = [(node, outer) for outer in tree.walk() for node in outer.operands if node.kind == "dot"]
    for dot, outer in sorted(dots, key=lambda pair: -pair[0].position):
        if dot.position > tree.position:
            side = f"({deparse(right)})"
        elif response:
            side = deparse(response[0])
            if response[0].kind == outer.kind == "operator" and outer is not tree:
                side = f"({side})"
        elif outer is tree:
            side = ""
        else:
            raise error_at(change, dot.position, "The fit's formula has no response to change.")
        change = change[: dot.position] + side + change[dot.position + 1 :]
    if tree.is_operator("~") and len(tree.operands) == 1 and response:
        change = f"{deparse(response[0])} {change}"
    terms = expand(change, None, 0, is_update=True)
    return formula_text(terms.response, map(":".join, terms.terms), terms.offsets, terms.intercept)
