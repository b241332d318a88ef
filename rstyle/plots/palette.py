"""R's colours: by name, by number, and one for each class."""

import functools
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import suggestion
from rstyle.base.vectors import as_factor, to_pandas

R_PALETTE = ("black", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
# R's palette starts again after eight, which would give two classes one colour.
CLASS_PALETTE = (
    *R_PALETTE, "#FF7F0E", "#8C564B", "#1B6B2F", "#1F2F8F", "#F7A8D8", "#808000",
    "#9467BD", "#008080", "#8B0000", "#AEC7E8", "#D2B48C", "#C4F0A0",
)  # fmt: skip
# With one fill, unlike with "none", matplotlib draws a marker once and stamps it at each point.
CLEAR = (1.0, 1.0, 1.0, 0.0)


@functools.cache
def _r_names() -> dict[str, Any]:
    """What `colors()` and `col2rgb` give in R."""
    recorded = pd.read_csv(Path(__file__).with_name("colors.csv"))
    return {**dict(zip(recorded.name, recorded.hex, strict=True)), "transparent": CLEAR}


def r_color(text: str) -> Any:
    """The colour that R reads `text` as, or None. Case and spaces do not count."""
    if re.fullmatch(r"#([0-9a-fA-F]{2}){3,4}", text):
        return text
    return _r_names().get(text.replace(" ", "").lower())


def color(given: Any) -> Any:
    """One colour, for matplotlib. R's meaning comes first: its "green" is matplotlib's "lime"."""
    from matplotlib.colors import is_color_like

    if np.ndim(given) == 0 and pd.isna(given):
        return CLEAR
    if isinstance(given, str) and given.isdigit():
        given = int(given)
    if isinstance(given, int | float | np.number | np.bool_) and 0 <= given < np.inf:
        return R_PALETTE[(int(given) - 1) % len(R_PALETTE)] if int(given) else CLEAR
    if isinstance(given, str) and (known := r_color(given)):
        return known
    if not is_color_like(given):
        raise ValueError(f"{given!r} is not a colour.{suggestion(given, _r_names())}")
    return given if isinstance(given, str) else tuple(given)


def color_classes(given: Any) -> pd.Categorical | None:
    """`given` as a factor, if it holds classes and not colours."""
    from matplotlib.colors import is_color_like

    given = to_pandas(given)
    if isinstance(getattr(given, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(given)
    if not pd.api.types.is_list_like(given) or getattr(given, "ndim", 1) != 1:
        return None
    kind = pd.api.types.infer_dtype(given)
    if kind not in ("string", "boolean"):
        return None
    classes = as_factor("col", given)
    if kind == "boolean":
        return classes
    is_named = [r_color(level) is not None for level in classes.categories]
    if isinstance(given, pd.Series):  # In a column, "y", "C1" and "0" are classes.
        return None if all(is_named) else classes
    # A list with a real colour in it is a list of colours, perhaps with a misspelt one.
    return None if any(is_named) or all(map(is_color_like, classes.categories)) else classes


def class_color(code: int) -> Any:
    """The colour of the class with this position among the levels. A missing class has none."""
    return CLEAR if code < 0 else CLASS_PALETTE[code % len(CLASS_PALETTE)]


def colors(options: Mapping[str, Any], count: int, default: Any = None) -> list[Any]:
    """`count` colours, recycled from `col=`, else from `default`, else those of `count` classes.

    As in R, numbers and factors pick from the palette. So does text that names no colours.
    """
    chosen = options.get("col")
    chosen = to_pandas(default if chosen is None else chosen)
    if chosen is None:
        return ["C0"] if count == 1 else list(map(class_color, range(count)))
    if _is_rgb(chosen) or not pd.api.types.is_list_like(chosen):
        return [color(chosen)] * count
    if (classes := color_classes(chosen)) is not None:
        given = list(map(class_color, classes.codes.tolist()))
    else:
        read = functools.cache(color)
        given = [read(tuple(each) if pd.api.types.is_list_like(each) else each) for each in chosen]
    if count and not given:
        raise ValueError("col is empty. Give at least one colour.")
    return [given[number % len(given)] for number in range(count)]


def _is_rgb(given: Any) -> bool:
    """Whether this is one colour, as (1, 0, 0, 0.5) is. (1, 1, 1) is the palette's black thrice."""
    if not isinstance(given, tuple) or len(given) not in (3, 4):
        return False
    are_shares = all(isinstance(part, Real) and 0 <= float(part) <= 1 for part in given)
    return are_shares and any(isinstance(part, float) or part != 1 for part in given)


def paints(given: Any, count: int, default: Any = None) -> list[Any]:
    """`colors`, for an argument other than `col`."""
    return colors({"col": given}, count, default)


def greys(count: int) -> list[str]:
    """R's `gray.colors`: from dark to light, evenly to the eye."""
    return [f"{level:.3f}" for level in np.linspace(0.3**2.2, 0.9**2.2, count) ** (1 / 2.2)]
