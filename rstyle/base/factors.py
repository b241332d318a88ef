"""Factors, which are pandas Categoricals with R's order of levels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, whole
from rstyle.base.contrasts import own_contrasts, without_contrasts
from rstyle.base.errors import listing, suggestion, warn
from rstyle.base.text import level_text
from rstyle.base.vectors import as_factor, as_numbers, recode

MISSING_LEVEL = "NA"


class UnseenLevelError(ValueError):
    """New data has a level that the model cannot predict. `rows` is a mask of the rows with it.

    Another variable may have such a level too, so catch this again after leaving those rows out.
    """

    def __init__(self, message: str, rows: Any = None) -> None:
        super().__init__(message)
        self.rows = rows


def match_levels(values: Any, levels: Any) -> np.ndarray:
    """The position of each value among `levels`, or −1. As in R, 2 is "2" and True is "TRUE"."""
    positions = {level_text(level): position for position, level in enumerate(levels)}
    return np.array([positions.get(level_text(value), -1) for value in values], dtype=np.intp)


def find_levels(name: str, wanted: Any, levels: pd.Index) -> np.ndarray:
    """The positions of the level, or levels, that the argument `name` gives."""
    wanted = [wanted] if np.ndim(wanted) == 0 else list(wanted)
    positions = match_levels(wanted, levels)
    if np.any(positions < 0):
        absent = wanted[positions.argmin()]
        raise ValueError(
            f"{name}={absent!r} is not one of the levels, {listing(levels)}."
            + suggestion(absent, levels[:10_000])
        )
    return positions


def with_levels_first(x: pd.Categorical, first: pd.Index, ordered: bool) -> pd.Categorical:
    """`x` with these levels, followed by any others that occur in it."""
    x = used_levels(x)
    others = x.categories[match_levels(x.categories, first) < 0]
    joined = first.append(others) if len(others) else first
    return recode(x.codes, match_levels(x.categories, joined), joined, ordered)


def with_known_levels(
    name: str, x: pd.Categorical, known: pd.Index, ordered: bool = False, blank: Any = ()
) -> pd.Categorical:
    """`x` with a fit's levels. Those in `blank` become missing, and any other is refused."""
    x = used_levels(x)
    codes = match_levels(x.categories, known)
    strangers = x.categories[codes < 0]
    if unseen := list(strangers[match_levels(strangers, blank) < 0]):
        raise UnseenLevelError(
            f"{name} has the level {listing(unseen)}, which the fitted data did not have."
            f"{suggestion(unseen[0], known[:10_000])} Its levels are {listing(known)}. "
            "Drop those rows, or give them one of these levels.",
            x.isin(unseen),
        )
    return recode(x.codes, codes, known, ordered)


def used_levels(x: pd.Categorical) -> pd.Categorical:
    """`x` without the levels that never occur."""
    used = np.bincount(x.codes.astype(np.intp) + 1, minlength=len(x.categories) + 1)[1:] > 0
    if used.all():
        return x
    return recode(x.codes, np.cumsum(used) - 1, x.categories[used], bool(x.ordered))


def level_numbers(x: pd.Categorical) -> np.ndarray:
    """R's `as.numeric` of a factor: each value's level, counted from 1, or NaN."""
    return np.where(x.codes < 0, np.nan, x.codes + 1.0)


def combination_codes(factors: list[pd.Categorical]) -> np.ndarray:
    """Each row's combination of levels, with the first factor's changing fastest, or −1."""
    shape = [max(len(each.categories), 1) for each in factors]
    codes = np.ravel_multi_index([each.codes for each in factors], shape, "clip", order="F")
    return np.where(np.any([each.isna() for each in factors], axis=0), -1, codes)


@checked
def factor(
    x: Any,
    levels: Any = None,
    labels: Any = None,
    ordered: bool | None = None,
    *,
    exclude: Any = np.nan,
) -> pd.Categorical:
    """A factor. Text is sorted as R sorts it in an English locale.

    Args:
        x: A vector.
        levels: The values to keep, in order; others become missing. By default, those that occur.
        labels: A new name for each level, as a list or a dict. Levels with one name are merged.
        ordered: Whether the order has meaning. Models code an ordered factor with polynomials.
        exclude: Values that become missing. Unless one of them is NaN, as with None, missing
            values get a last level, "NA".

    Example:
        >>> from rstyle import *
        >>> levels(factor(["A32", "A30", "A31"], labels=["good", "good", "poor"]))
        ['good', 'poor']
    """
    found = used_levels(as_factor("x", x))
    excluded = pd.Series([] if exclude is None else exclude, dtype=object)
    if not excluded.isna().any():
        if found.isna().any():
            if MISSING_LEVEL in found.categories:
                raise ValueError('x has both missing values and the value "NA". Rename that one.')
            found = (
                found.rename_categories(level_text)
                .add_categories(MISSING_LEVEL)
                .fillna(MISSING_LEVEL)
            )
        if levels is not None:
            levels = [MISSING_LEVEL if pd.isna(level) else level for level in levels]
    if len(excluded := excluded.dropna()):
        found = found.set_categories(found.categories[match_levels(found.categories, excluded) < 0])
    if levels is None and isinstance(labels, Mapping):
        levels = list(labels)
        if absent := list(found.categories[match_levels(found.categories, levels) < 0]):
            raise ValueError(f"labels has no entry for {listing(absent)}.")
    chosen = pd.Index(found.categories if levels is None else list(levels)).dropna()
    chosen = without_contrasts(
        chosen[match_levels(chosen, excluded) < 0] if len(excluded) else chosen
    )
    if chosen.has_duplicates:
        raise ValueError(f"levels repeats {listing(chosen[chosen.duplicated()])}.")
    codes = match_levels(found.categories, chosen)
    if len(codes) and codes.max() < 0:
        raise ValueError(
            f"None of x's values ({listing(found.categories)}) is among levels "
            f"({listing(chosen)}). To rename levels, pass labels=."
        )
    if labels is not None:
        if own_contrasts(found):
            warn("factor() drops contrasts, as in R. To keep them, use rename_categories().")
        if isinstance(labels, Mapping):
            labels = [labels.get(level, level) for level in chosen]
        elif isinstance(labels, str):
            suffixes = range(1, len(chosen) + 1) if len(chosen) > 1 else [""]
            labels = [f"{labels}{suffix}" for suffix in suffixes]
        if len(labels) != len(chosen):
            raise ValueError(f"labels has {len(labels)} names, for the levels {listing(chosen)}.")
        merged, chosen = pd.factorize(pd.Index(list(labels)))
        codes = np.append(merged, -1)[codes]
    return recode(found.codes, codes, chosen, bool(found.ordered if ordered is None else ordered))


@checked
def levels(x: Any) -> list[Any]:
    """The levels of a factor, in order. For text, the levels that a model would give it.

    Args:
        x: A factor, or a vector.

    Example:
        >>> from rstyle import *
        >>> levels(["cherry", "Banana", "apple"])
        ['apple', 'Banana', 'cherry']
    """
    return as_factor("x", x).categories.tolist()


@checked
def relevel(x: Any, ref: Any) -> pd.Categorical:
    """The same factor with `ref` as its first level, the baseline of a model.

    Args:
        x: A factor that is not ordered, or text.
        ref: The level itself, never its number.

    Example:
        >>> from rstyle import *
        >>> levels(relevel(data("credit").history, ref="poor"))
        ['poor', 'good', 'terrible']
    """
    found = as_factor("x", x)
    if found.ordered:
        raise ValueError("x is an ordered factor, so its levels cannot be reordered.")
    (first,) = find_levels("ref", ref, found.categories)
    order = np.append(first, np.delete(np.arange(len(found.categories)), first))
    return recode(found.codes, np.argsort(order), without_contrasts(found.categories[order]))


def cut_points(x: np.ndarray, breaks: Any) -> np.ndarray:
    """The edges that `cut` uses. A count spans x's range, widened by 0.1% at each end."""
    if np.size(breaks) != 1:
        edges = np.sort(as_numbers("breaks", breaks))
        if len(edges) < 2 or not np.all(np.diff(edges) > 0):
            raise ValueError("breaks must be distinct numbers.")
        return edges
    count = whole("breaks", np.ravel(breaks)[0], 2, 1e6)
    finite = x[np.isfinite(x)]
    if finite.size == 0:
        raise ValueError("x has no finite values to cut.")
    low, high = finite.min(), finite.max()
    margin = (high - low or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, count + 1)
    return np.concatenate(
        [[low - margin], np.linspace(low, high, count + 1)[1:-1], [high + margin]]
    )


@checked
def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    ordered_result: bool = False,
) -> Any:
    """A factor of intervals. Values outside them are missing.

    Args:
        x: Numbers.
        breaks: The edges, or how many equal intervals.
        labels: A name for each interval. False gives the intervals' numbers, from 1 as in R.
        include_lowest: Close the one open end too.
        right: Intervals are (a, b]; otherwise [a, b).
        ordered_result: Make an ordered factor.

    Example:
        >>> from rstyle import *
        >>> list(cut([0, 0.3, 1], [0, 0.5, 1], include_lowest=True))
        ['[0,0.5]', '[0,0.5]', '(0.5,1]']
    """
    values = as_numbers("x", x)
    edges = cut_points(values, breaks)
    count = len(edges) - 1
    codes = np.searchsorted(edges, values, side="left" if right else "right") - 1
    codes[codes >= count] = -1
    for digits in range(3, 18):
        texts = [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [("({},{}]" if right else "[{},{})").format(*texts[i : i + 2]) for i in range(count)]
    if include_lowest:
        end = 0 if right else count - 1
        codes[values == edges[0 if right else -1]] = end
        names[end] = f"[{names[end][1:-1]}]"
    if isinstance(labels, bool | np.bool_):
        if labels:
            raise ValueError("labels must be a name for each interval, or False for numbers.")
        return np.where(codes < 0, np.nan, codes + 1) if np.any(codes < 0) else codes + 1
    intervals = pd.Categorical.from_codes(codes, names)
    return factor(intervals, levels=names, labels=labels, ordered=ordered_result)
