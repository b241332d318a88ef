"""Columns of text, as the trees' printouts line them up."""

import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from rstyle.base.printing import WIDTH, aligned_numbers, padded


def signif(values: Any, digits: int) -> np.ndarray:
    """R's `signif`, which makes 12345 print as 12340."""
    return np.array([float(f"{value:.{digits}g}") for value in np.ravel(values).tolist()])


def rounded_column(values: Any, digits: int) -> list[str]:
    return padded(aligned_numbers(signif(values, digits), digits))


def short(value: float, digits: int) -> str:
    return rounded_column(value, digits)[0]


def name_list(names: Iterable[object]) -> str:
    return textwrap.fill(", ".join(map(str, names)), WIDTH) or "(none)"
