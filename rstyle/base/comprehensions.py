"""The loop variables of the comprehensions around a lambda, which are read from its source.

Code objects do not tell: a notebook drops each statement's code once it has run, and from Python
3.12 a comprehension has no code of its own.
"""

import ast
import inspect
import linecache
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Span(NamedTuple):
    """A stretch of source, from one (line, column) to another."""

    start: tuple[int, int]
    end: tuple[int, int]

    def holds(self, other: "Span | None") -> bool:
        return other is not None and self.start <= other.start and other.end <= self.end


def loop_variables(code: CodeType, namespace: dict[str, Any]) -> dict[str, Span]:
    """Each variable, with the comprehension that sets it. Without the source, there are none."""
    if code.co_name != "<lambda>":
        return {}
    body = next(filter(None, (_span(*each) for each in code.co_positions())), None)
    found: dict[str, Span] = {}
    for span, node in _scopes("".join(linecache.getlines(code.co_filename, namespace))):
        if not span.holds(body):
            continue
        if isinstance(node, ast.Lambda):
            for argument in ast.walk(node.args):
                found.pop(getattr(argument, "arg", ""), None)
        else:
            parts = (part for loop in node.generators for part in ast.walk(loop.target))
            found |= {part.id: span for part in parts if isinstance(part, ast.Name)}
    return found


def is_inside(frame: FrameType, span: Span) -> bool:
    """Whether the frame is now running a part of `span`."""
    positions = inspect.getframeinfo(frame, context=0).positions
    return positions is not None and span.holds(_span(*positions))


def _span(line: Any, end_line: Any, column: Any, end_column: Any) -> Span | None:
    """None for an instruction that stands for no source."""
    return Span((line, column), (end_line, end_column)) if end_column else None


@lru_cache(maxsize=16)
def _scopes(source: str) -> list[tuple[Span, Comprehension | ast.Lambda]]:
    """Outer ones come first."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # The file has been edited since it ran.
        return []
    return [
        (span, node)
        for node in nodes
        if isinstance(node, Comprehension | ast.Lambda)
        and (span := _span(node.lineno, node.end_lineno, node.col_offset, node.end_col_offset))
    ]
