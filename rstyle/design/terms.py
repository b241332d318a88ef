"""A formula's terms, in R's order. This is the only module that touches formulaic."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rstyle.base.memory import TooLargeError, require_memory
from rstyle.design.syntax import Node, deparse, error_at, parse

MAX_TERMS = 1_000_000

# Distinct terms in order, each as the labels of its variables.
TermList = list[frozenset[str]]


@dataclass(frozen=True)
class Terms:
    """`variables` maps R's label for each expression to its tree; a term is a tuple of labels."""

    response: Node | None
    variables: dict[str, Node]
    terms: tuple[tuple[str, ...], ...]
    offsets: tuple[Node, ...]
    intercept: bool
    # Powers of a lone variable, such as x^2, which is just x.
    idle_powers: tuple[Node, ...] = ()
    # The names that the formula writes out, and does not leave to its dot.
    written: frozenset[str] = frozenset()


@functools.lru_cache(2)  # Resampling expands one formula thousands of times.
def expand(
    formula: str, columns: tuple[str, ...] | None, rows: int, is_update: bool = False
) -> Terms:
    """The terms of `formula`, where `.` stands for `columns`. `rows` is for the memory limit.

    Others share the result: never change it. An update can remove an offset, and multiply a whole
    right side, whatever that holds.
    """
    tree = parse(formula)
    if not tree.is_operator("~"):
        raise error_at(formula, 0, 'A formula needs a ~, as in "y ~ x" or "~ x".')
    for node in tree.walk():
        if node.is_operator("~") and node is not tree:
            raise error_at(formula, node.position, "A formula has only one ~.")
    response = tree.operands[0] if len(tree.operands) == 2 else None
    if columns is not None and response is not None:
        in_response = {node.text for node in response.walk() if node.kind == "name"}
        columns = tuple(column for column in columns if column not in in_response)
    expansion = _Expansion(formula, columns, rows, is_update)
    found = expansion.terms_of(tree.operands[-1])
    order = {label: position for position, label in enumerate(expansion.variables)}
    itself = None if response is None else {deparse(response)}
    terms = [tuple(sorted(term, key=order.__getitem__)) for term in found if term != itself]
    return Terms(
        response,
        expansion.variables,
        tuple(sorted(terms, key=len)),
        tuple(expansion.offsets.values()),
        expansion.intercept,
        tuple(expansion.idle_powers),
        frozenset(node.text for node in tree.walk() if node.kind == "name"),
    )


@functools.cache
def _operators() -> dict[str, Callable[..., Any]]:
    from formulaic.parser import DefaultOperatorResolver

    operators = DefaultOperatorResolver().operators
    return {operator.symbol: operator.to_terms for operator in operators if operator.arity == 2}


def _combine(symbol: str, *sides: TermList) -> TermList:
    """formulaic's algebra. Its objects are slow to make, so mere sums do without them."""
    from formulaic.parser.types import Factor, OrderedSet, Term

    operands = (OrderedSet(Term(map(Factor, term)) for term in side) for side in sides)
    combined = _operators()[symbol](*operands)
    return [frozenset(factor.expr for factor in term.factors) for term in combined]


class _Expansion:
    def __init__(
        self, formula: str, columns: tuple[str, ...] | None, rows: int, is_update: bool
    ) -> None:
        self.formula, self.columns, self.rows, self.is_update = formula, columns, rows, is_update
        self.variables: dict[str, Node] = {}
        self.offsets: dict[str, Node] = {}
        self.intercept = True
        self.idle_powers: list[Node] = []

    def refuse(self, node: Node, message: str) -> Exception:
        return error_at(self.formula, node.position, message)

    def terms_of(self, node: Node, adding: bool = True) -> TermList:
        """`adding` is false under a minus sign, where 1 and 0 swap their meanings."""
        if node.kind == "group":
            return self.terms_of(node.operands[0], adding)
        if node.kind == "dot":
            if self.columns is None:
                raise self.refuse(node, "'.' stands for the columns of data=, which is not given.")
            return [self.term(Node("name", name, node.position)) for name in self.columns]
        if node.kind == "number" and deparse(node) in ("0", "1"):
            self.intercept = (deparse(node) == "1") == adding
            return []
        if node.kind in ("number", "string"):
            raise self.refuse(
                node, "This is not a term. Put arithmetic in I(), names in `backticks`."
            )
        if node.kind == "call" and node.text == "offset":
            if adding:
                self.offsets[deparse(node)] = node
            elif self.is_update:
                self.offsets.pop(deparse(node), None)
            else:
                raise self.refuse(node, "An offset cannot be removed. To subtract, use offset(-z).")
            return []
        if node.is_operator("+", "-"):
            return self.sum_of(node, adding)
        if node.is_operator("^"):
            return self.power_of(node, adding)
        if node.is_operator(":", "*", "/", "%in%"):
            return self.product_of(node, adding)
        return [self.term(node)]

    def term(self, node: Node) -> frozenset[str]:
        label = deparse(node)
        self.variables.setdefault(label, node)
        return frozenset([label])

    def sum_of(self, node: Node, adding: bool) -> TermList:
        if len(node.operands) == 1:
            terms = self.terms_of(node.operands[0], adding == (node.text == "+"))
            return terms if node.text == "+" else []
        first, operators = node.left_spine()
        total = dict.fromkeys(self.terms_of(first, adding))
        for operator in operators:
            for term in self.terms_of(operator.operands[1], adding == (operator.text == "+")):
                if operator.text == "+":
                    total[term] = None
                else:
                    total.pop(term, None)
        return list(total)

    def factors_of(self, node: Node, adding: bool) -> TermList:
        """The terms of one side of an interaction. R would drop what this refuses, in silence."""
        offsets = len(self.offsets)
        terms = self.terms_of(node, adding)
        if not self.is_update and (not terms or len(self.offsets) > offsets):
            raise self.refuse(node, "Only variables can interact: not a number, nor an offset.")
        return terms

    def product_of(self, node: Node, adding: bool) -> TermList:
        left, right = (self.factors_of(operand, adding) for operand in node.operands)
        if node.text == "%in%":
            return _combine(":", left, [frozenset().union(*right)])
        if node.text != "/":
            self.require_room(len(left) * len(right))
        return _combine(node.text, left, right)

    def power_of(self, node: Node, adding: bool) -> TermList:
        base, exponent = self.factors_of(node.operands[0], adding), node.operands[1]
        while exponent.kind == "group":
            exponent = exponent.operands[0]
        power = float(deparse(exponent)) if exponent.kind == "number" else 0.0
        if power < 1 or not power.is_integer():
            raise self.refuse(exponent, "A power of terms must be 1, 2, … For arithmetic, use I().")
        if power > 1 and node.operands[0].kind in ("name", "call"):
            self.idle_powers.append(node)
        degree = int(min(power, len(base)))
        distinct = len(frozenset().union(*base))
        bound = sum(math.comb(len(base), k) for k in range(1, min(degree, 64) + 1))
        self.require_room(min(bound, 2**distinct))
        # formulaic's own power enumerates len(base) ** power products.
        terms = base
        for _ in range(degree - 1):
            terms = _combine(":", base, terms)
        return terms

    def require_room(self, count: int) -> None:
        way_out = "Lower the power, or name the interactions that you need."
        if count > MAX_TERMS:
            raise TooLargeError(
                f"The formula has {count:,} terms, over the limit of {MAX_TERMS:,}. {way_out}"
            )
        require_memory(8 * count * self.rows, f"{count:,} terms on {self.rows:,} rows", way_out)
