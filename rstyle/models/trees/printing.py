"""Numbers and tables laid out as R prints them."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

WIDTH = 80


def common_format(values: Any, digits: int, rounded: bool = False) -> list[str]:
    """R's `format`: one width, and the decimals that give every value `digits` digits.

    With `rounded`, a value's further digits show as zeros, as after R's `signif`.
    """
    numbers = np.ravel(values).astype(float).tolist()
    parts = [f"{abs(value):.{digits - 1}e}".split("e") for value in numbers if np.isfinite(value)]
    places = [(len(mantissa.rstrip("0")) - 2, int(power)) for mantissa, power in parts]
    decimals = max((max(after - power, 0) for after, power in places), default=0)
    if rounded:
        numbers = [float(f"{value:.{digits}g}") for value in numbers]
    fixed = [f"{value + 0.0:.{decimals}f}" for value in numbers]
    after_point = max((after for after, _ in places), default=0)
    scientific = [f"{value + 0.0:.{after_point}e}" for value in numbers]
    return padded(min(fixed, scientific, key=lambda texts: max(map(len, texts), default=0)))


def short(value: float, digits: int) -> str:
    return common_format(value, digits, rounded=True)[0]


def padded(texts: Iterable[str], left: bool = False) -> list[str]:
    items = list(texts)
    width = max(map(len, items), default=0)
    return [text.ljust(width) if left else text.rjust(width) for text in items]


def text_table(row_names: Iterable[object], columns: dict[str, list[str]]) -> str:
    cells = [padded(["", *map(str, row_names)], left=True)]
    cells += [padded([name, *texts]) for name, texts in columns.items()]
    return "\n".join(" ".join(row) for row in zip(*cells, strict=True))


def named_values(names: Iterable[object], texts: Sequence[str]) -> str:
    """A named vector: names over values, wrapped."""
    cells = padded([*map(str, names), *texts])
    step = max(1, WIDTH // (len(cells[0]) + 1))
    rows = cells[: len(texts)], cells[len(texts) :]
    return "\n".join(
        " ".join(row[first : first + step]) for first in range(0, len(texts), step) for row in rows
    )


def name_list(names: Iterable[object]) -> str:
    return textwrap.fill(", ".join(map(str, names)), WIDTH) or "(none)"
