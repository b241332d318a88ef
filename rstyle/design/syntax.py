"""R's expression syntax: text to a tree, and a tree back to R's spelling of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rstyle.base.errors import FormulaError
from rstyle.base.text import backticked, number_text

TOKEN = re.compile(
    r"""(?P<space>\s+|(?:base|stats|splines)::)  # splines::ns is ns.
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<name>(?:[^\W\d]|\.)[\w.]*)
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%in%|%%|%/%|\*\*|[<>=!]=|&&|\|\||[-+*/^:~()<>=!&|,$])""",
    re.VERBOSE | re.DOTALL,
)
BINDING = {
    "~": 1,
    **dict.fromkeys(["|", "||"], 2),
    **dict.fromkeys(["&", "&&"], 3),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 5),
    **dict.fromkeys(["+", "-"], 6),
    **dict.fromkeys(["*", "/"], 7),
    **dict.fromkeys(["%in%", "%%", "%/%"], 8),
    ":": 9,
    "^": 11,
    "$": 12,
}
PREFIX_BINDING = {"~": 1, "!": 4, "+": 10, "-": 10}
WRITTEN_WITHOUT_SPACES = ("/", "^", ":", "$", "%%", "%/%")
MAX_NESTING = 100
HINTS = {
    "[": "Indexing is not part of a formula: name the column, or index beforehand.",
    "`": "This backtick is never closed.",
    '"': "This quote is never closed.",
    "'": "This quote is never closed.",
}


@dataclass(slots=True, eq=False)
class Node:
    """`kind` is number, string, name, dot, group, call or operator; `text` says which one."""

    kind: str
    text: str
    position: int
    operands: tuple["Node", ...] = ()
    keywords: tuple[str | None, ...] = ()

    def is_operator(self, *symbols: str) -> bool:
        return self.kind == "operator" and self.text in symbols

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.operands)

    def left_spine(self) -> tuple["Node", list["Node"]]:
        """For `a + b - c`: a, then the two operators. Long sums are walked without recursion."""
        node, operators = self, []
        while node.is_operator("+", "-") and len(node.operands) == 2:
            operators.append(node)
            node = node.operands[0]
        return node, operators[::-1]


def error_at(source: str, position: int, message: str) -> FormulaError:
    """An error that shows the text around `position`, with a caret under it."""
    start = max(0, position - 50)
    excerpt = re.sub(r"\s", " ", source[start : position + 40])
    return FormulaError(f"{message}\n  {excerpt}\n  {' ' * (position - start)}^")


@lru_cache(32)  # Resampling reads one formula thousands of times.
def parse(source: str) -> Node:
    """The tree, which others share: never change it."""
    parser = _Parser(source)
    tree = parser.expression(0)
    if parser.token.kind != "end":
        raise parser.unexpected("an operator")
    return tree


def _tokens(source: str) -> Iterator[Node]:
    position = 0
    while position < len(source):
        match = TOKEN.match(source, position)
        if match is None:
            character = source[position]
            raise error_at(source, position, HINTS.get(character, f"Unexpected {character!r}."))
        kind, text = str(match.lastgroup), match.group()
        if kind in ("quoted", "string"):
            unescaped = re.sub(r"\\(.)", r"\1", text[1:-1], flags=re.DOTALL)
            yield Node("name" if kind == "quoted" else kind, unescaped, position)
        elif kind != "space":
            yield Node("dot" if text == "." else kind, "^" if text == "**" else text, position)
        position = match.end()
    yield Node("end", "", position)


class _Parser:
    """Precedence climbing."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.pending = list(_tokens(source))[::-1]
        self.depth = 0

    @property
    def token(self) -> Node:
        return self.pending[-1]

    def at(self, symbol: str, ahead: int = 0) -> bool:
        token = self.pending[-1 - ahead]
        return token.kind == "symbol" and token.text == symbol

    def unexpected(self, wanted: str) -> FormulaError:
        token = self.token
        found = "the formula ends" if token.kind == "end" else f"found {token.text!r}"
        is_word = token.kind in ("name", "number")
        hint = " Write a name that has spaces or symbols in `backticks`." if is_word else ""
        return error_at(self.source, token.position, f"Expected {wanted}, but {found}.{hint}")

    def expression(self, floor: int) -> Node:
        outer_depth = self.depth
        self.descend()
        left = self.operand()
        while self.token.kind == "symbol" and BINDING.get(self.token.text, 0) > floor:
            symbol = self.pending.pop()
            # Sums may be of any length. Other chains are as deep as they are long.
            if symbol.text not in "+-":
                self.descend()
            right = self.expression(BINDING[symbol.text] - (symbol.text == "^"))
            left = Node("operator", symbol.text, symbol.position, (left, right))
        self.depth = outer_depth
        return left

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            message = f"The formula is nested more than {MAX_NESTING} deep."
            raise error_at(self.source, self.token.position, message)

    def operand(self) -> Node:
        token = self.token
        if token.kind == "symbol" and token.text in PREFIX_BINDING:
            self.pending.pop()
            operand = self.expression(PREFIX_BINDING[token.text])
            return Node("operator", token.text, token.position, (operand,))
        if self.at("("):
            self.pending.pop()
            inner = self.expression(0)
            self.close()
            return Node("group", "(", token.position, (inner,))
        if token.kind in ("symbol", "end"):
            raise self.unexpected("a name or a number")
        self.pending.pop()
        return self.call(token) if token.kind == "name" and self.at("(") else token

    def call(self, function: Node) -> Node:
        self.pending.pop()
        operands: list[Node] = []
        keywords: list[str | None] = []
        while not self.at(")") and (not operands or self.at(",")):
            if operands:
                self.pending.pop()
            keyword = None
            if self.token.kind == "name" and self.at("=", ahead=1):
                keyword = self.pending.pop().text
                self.pending.pop()
            keywords.append(keyword)
            operands.append(self.expression(0))
        self.close()
        return Node("call", function.text, function.position, tuple(operands), tuple(keywords))

    def close(self) -> None:
        if not self.at(")"):
            raise self.unexpected("')'")
        self.pending.pop()


def deparse(node: Node) -> str:
    """The expression as R prints it, which is what R names its columns after."""
    if node.kind == "name":
        return (
            node.text
            if node.text in ("TRUE", "FALSE", "NA", "NULL", "Inf")
            else backticked(node.text)
        )
    if node.kind == "number":
        return number_text(float(node.text.removesuffix("L")))
    if node.kind == "string":
        return '"' + node.text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if node.kind == "dot":
        return "."
    first, sums = node.left_spine()
    if sums:
        return deparse(first) + "".join(f" {op.text} {deparse(op.operands[1])}" for op in sums)
    parts = [deparse(operand) for operand in node.operands]
    if node.kind == "group":
        return f"({parts[0]})"
    if node.kind == "call":
        named = zip(node.keywords, parts, strict=True)
        return f"{node.text}({', '.join(f'{k} = {part}' if k else part for k, part in named)})"
    if len(parts) == 1:
        return node.text + parts[0]
    return (node.text if node.text in WRITTEN_WITHOUT_SPACES else f" {node.text} ").join(parts)
