"""Numbers, named vectors and tables of tests, laid out as R prints them."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rstyle.base.holding import holding
from rstyle.base.text import level_text, number_texts

WIDTH = 80
MAX_SHOWN = 500
STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
STARS_LEGEND = "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


class Cells(NamedTuple):
    """A table's formatted cells. `rows` start with their labels, if the table has any."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_labelled: bool = True


_noted: ContextVar[dict[str, Cells] | None] = ContextVar("noted_tables", default=None)


@contextmanager
def noting_tables() -> Iterator[dict[str, Cells]]:
    """The cells of each table that is laid out meanwhile, under its text.

    A printout is thus written once, as text, and its HTML form can still have real tables.
    """
    tables: dict[str, Cells] = {}
    with holding(_noted, tables):
        yield tables


def _note(text: str, cells: Cells) -> str:
    if text.strip() and (tables := _noted.get()) is not None:
        tables[text] = cells
    return text


def aligned_numbers(values: Any, digits: int = 7, missing: str = "NA") -> list[str]:
    """The numbers in one notation, with the decimals that show each to `digits` digits."""
    texts = number_texts(np.asarray(values, dtype=float).ravel().tolist(), digits)
    return [missing if text == "NaN" else text for text in texts]


def brief(value: float, digits: int = 4) -> str:
    return aligned_numbers(value, digits)[0]


def p_value_texts(values: Any, digits: int, floor: str, missing: str = "NA") -> list[str]:
    """Small values share one notation and the rest another. Those lost in rounding are `floor`."""
    p = np.asarray(values, dtype=float)
    texts = np.full(len(p), missing, dtype=object)
    lost = p < sys.float_info.epsilon
    for group in (p >= 1e-4, (p < 1e-4) & ~lost):
        texts[group] = aligned_numbers(p[group], digits)
    is_roomy = digits > 3 or max(map(len, texts), default=0) > len(floor) + 1
    texts[lost] = f"< {floor}" if is_roomy else f"<{floor}"
    return list(texts)


def p_value_column(p: np.ndarray, digits: int, missing: str = "NA") -> list[str]:
    """As in R, the floor is shortened to the width of the other values."""
    texts = p_value_texts(p, digits, "2e-16", missing)
    others = [len(text) for text in texts if text != missing and not text.startswith("<")]
    width = max(others, default=8)
    floor = "< 2.2e-16" if width > 7 else "< 2e-16" if width == 7 else "<2e-16"
    return [floor if digits > 3 and text.startswith("<") else text for text in texts]


def vector_text(vector: pd.Series, digits: int = 7, gap: int = 1) -> str:
    return named_text(vector.index.tolist(), vector.to_numpy(), digits, gap)


def named_text(labels: Sequence[Any], values: np.ndarray, digits: int = 7, gap: int = 1) -> str:
    """Names above values, wrapped to the line."""
    names = list(map(level_text, labels[:MAX_SHOWN]))
    texts = aligned_numbers(values[:MAX_SHOWN], digits)
    width = max(map(len, names + texts), default=0)
    across = max(WIDTH // (width + gap), 1)
    lines = [
        (" " * gap).join(text.rjust(width) for text in row[start : start + across])
        for start in range(0, len(names), across)
        for row in (names, texts)
    ]
    cells = Cells(names, [texts], False)
    if len(names) > across:
        cells = Cells([], list(zip(names, texts, strict=True)))
    return _note("\n".join(lines), cells) + _omitted(len(values))


def padded(texts: Sequence[str], align: Callable[[str, int], str] = str.rjust) -> list[str]:
    """The texts, all as wide as the widest."""
    width = max(map(len, texts), default=0)
    return [align(text, width) for text in texts]


def side_by_side(columns: Iterable[Sequence[str]], gap: str = " ") -> list[str]:
    """The lines of a table whose columns are `padded`."""
    return [gap.join(row) for row in zip(*columns, strict=True)]


def table_text(
    labels: Iterable[Any], columns: Mapping[str, Sequence[str]], p_values: Any = None
) -> str:
    """Right-aligned columns of text, with R's stars and their legend if any p-value earns one."""
    names = ["", *map(level_text, labels)]
    cells = (padded([heading, *texts[:MAX_SHOWN]]) for heading, texts in columns.items())
    lines = side_by_side([padded(names[: MAX_SHOWN + 1], str.ljust), *cells])
    shown = [names[1 : MAX_SHOWN + 1], *(texts[:MAX_SHOWN] for texts in columns.values())]
    headings, legend = ["", *columns], ""
    if p_values is not None and any(marks := [_stars(p) for p in p_values[:MAX_SHOWN]]):
        lines = side_by_side([lines, ["", *marks]])
        headings, shown, legend = [*headings, ""], [*shown, marks], f"\n{STARS_LEGEND}"
    text = "\n".join(map(str.rstrip, lines))
    _note(text, Cells(headings, list(zip(*shown, strict=True))))
    return text + _omitted(len(names) - 1) + legend


def _stars(p: float) -> str:
    return next((mark for limit, mark in STARS if p < limit), "")


def matrix_text(matrix: pd.DataFrame, digits: int = 7) -> str:
    """Each column in its own notation. Columns that pass the line's end continue below."""
    labels = list(map(level_text, matrix.index.tolist()))
    margin = max(map(len, labels))
    shown = matrix.to_numpy()[:MAX_SHOWN, :MAX_SHOWN].T
    pages: list[dict[str, list[str]]] = []
    room = 0
    for name, values in zip(matrix.columns.tolist(), shown, strict=False):
        heading, texts = level_text(name), aligned_numbers(values, digits)
        width = 1 + max(map(len, [heading, *texts]))
        if width > room or heading in pages[-1]:
            pages.append({})
            room = WIDTH - margin
        pages[-1][heading] = texts
        room -= width
    return "\n".join(table_text(labels, page) for page in pages) + _omitted(matrix.shape[1])


def _omitted(count: int) -> str:
    return f"\n... and {count - MAX_SHOWN:,} more" if count > MAX_SHOWN else ""
