"""R's contrast matrices, and setting and showing those of a factor."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import BooleanArray

from rstyle.base.arguments import checked, flag, whole
from rstyle.base.contrasts import SCHEMES, Contrasts, own_contrasts, with_contrasts
from rstyle.base.errors import listing, suggestion, warn
from rstyle.base.factors import find_levels
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.text import level_text
from rstyle.base.vectors import as_numbers, as_vector
from rstyle.design.polynomials import MAX_DEGREE, Polynomials

LOGICAL_LEVELS = pd.Index([False, True])


def _identity(n: Any) -> pd.DataFrame:
    """A column for each level, named in text. `n` is the levels, or how many there are."""
    if np.size(n) == 1:
        levels = pd.RangeIndex(1, whole("n", np.ravel(n).tolist()[0], 2) + 1)
    else:
        levels = pd.Index(list(map(level_text, n)))
    if len(levels) < 2 or levels.has_duplicates:
        raise ValueError("n must be the number of levels, or two or more distinct levels.")
    require_memory(24 * len(levels) ** 2, f"Contrasts of {len(levels):,} levels", "Merge some.")
    return pd.DataFrame(np.eye(len(levels)), levels, levels.map(str))


def _numbered(matrix: np.ndarray, levels: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(matrix, levels, range(1, matrix.shape[1] + 1))


@checked
def contr_treatment(n: Any, base: int | str = 1) -> pd.DataFrame:
    """Contrasts of each level with a baseline: the default for a factor.

    Args:
        n: The levels, or how many there are.
        base: The baseline's number, from 1 as in R, or its name as text.

    Example:
        >>> from rstyle import *
        >>> list(contr_treatment(["a", "b", "c"], base=2).columns)
        ['a', 'c']
    """
    every = _identity(n)
    if isinstance(base, str):
        base = int(find_levels("base", base, every.columns)[0]) + 1
    return every.drop(columns=every.columns[whole("base", base, 1, len(every)) - 1])


@checked
def contr_sum(n: Any) -> pd.DataFrame:
    """Contrasts of each level but the last with the mean of the levels.

    Args:
        n: The levels, or how many there are.

    Example:
        >>> from rstyle import *
        >>> contr_sum(3).to_numpy().tolist()
        [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """
    every = _identity(n)
    return _numbered(every.to_numpy()[:, :-1] - every.to_numpy()[:, -1:], every.index)


@checked
def contr_helmert(n: Any) -> pd.DataFrame:
    """Contrasts of each level with the mean of those before it.

    Args:
        n: The levels, or how many there are.

    Example:
        >>> from rstyle import *
        >>> contr_helmert(3).to_numpy().tolist()
        [[-1.0, -1.0], [1.0, -1.0], [0.0, 2.0]]
    """
    every = _identity(n)
    matrix = np.diag(np.arange(len(every))) - np.triu(1 - every.to_numpy())
    return _numbered(matrix[:, 1:], every.index)


@checked
def contr_poly(n: Any, scores: Any = None) -> pd.DataFrame:
    """Orthonormal polynomials in the levels' scores: the default for an ordered factor.

    Args:
        n: The levels, or how many there are.
        scores: A number for each level. By default they are equally spaced.

    Example:
        >>> from rstyle import *
        >>> list(contr_poly(5).columns)
        ['.L', '.Q', '.C', '^4']
    """
    levels = _identity(n).index
    count = len(levels)
    if count > MAX_DEGREE + 1:
        raise ValueError(f"Polynomial contrasts take at most {MAX_DEGREE + 1} levels, not {count}.")
    at = np.arange(count, dtype=float) if scores is None else as_numbers("scores", scores)
    if len(at) != count or len(np.unique(at[np.isfinite(at)])) != count:
        raise ValueError(f"scores must be {count} distinct numbers, one for each level.")
    names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count))]
    return pd.DataFrame(Polynomials.orthonormal_on(at, count - 1)(at), levels, names[: count - 1])


MAKERS: dict[str, Callable[..., pd.DataFrame]] = {
    "contr.treatment": contr_treatment,
    "contr.SAS": lambda n: contr_treatment(n, len(_identity(n))),
    "contr.sum": contr_sum,
    "contr.helmert": contr_helmert,
    "contr.poly": contr_poly,
}


def scheme_named(name: str) -> str | None:
    """Which of SCHEMES is meant by "contr.sum", "contr_sum" or "sum"."""
    scheme = "contr." + name.removeprefix("contr.").removeprefix("contr_")
    return scheme if scheme in SCHEMES else None


def contrast_matrix(levels: pd.Index, own: Contrasts | None, ordered: bool) -> pd.DataFrame:
    """A row for each level. Each column is labelled with what it adds to the variable's name."""
    names = list(map(level_text, levels))
    if own is None:
        return (contr_poly if ordered else contr_treatment)(names).set_axis(names)
    if isinstance(own.coding, str):
        return MAKERS[own.coding](names).set_axis(names)
    return pd.DataFrame(own.coding, own.levels, own.suffixes).loc[names]


def usable_contrasts(x: pd.Categorical, label: str, levels: pd.Index) -> Contrasts | None:
    """A factor's own contrasts, if they were set for these levels."""
    own = own_contrasts(x)
    if own is None or set(own.levels) == set(map(level_text, levels)):
        return own
    warn(
        f"The contrasts of {label!r} are dropped: they were set for the levels "
        f"{listing(own.levels)}, and these rows have {listing(levels)}. Set them again with C()."
    )
    return None


def _factor(name: str, x: Any) -> pd.Categorical:
    vector = as_vector(name, x)
    if isinstance(vector, np.ndarray):
        raise TypeError(f"{name} holds numbers, and contrasts are for factors. Use factor().")
    if isinstance(vector, BooleanArray):
        return pd.Categorical.from_codes(vector.to_numpy(int, na_value=-1), LOGICAL_LEVELS)
    if len(vector.categories) < 2:
        raise ValueError(f"Contrasts need two or more levels, and {name} has fewer.")
    return vector


@checked
def contrasts(x: Any, contrasts: bool = True) -> pd.DataFrame:
    """How models code a factor: a row for each level, and a column for each coefficient.

    Args:
        x: A factor, text or True/False values.
        contrasts: False gives a column per level instead, unless `x` has a matrix of its own.

    Example:
        >>> from rstyle import *
        >>> contrasts(["No", "Yes", "No"])
             Yes
        No   0.0
        Yes  1.0
    """
    found = _factor("x", x)
    own = usable_contrasts(found, "x", found.categories)
    if not flag("contrasts", contrasts) and (own is None or isinstance(own.coding, str)):
        return _identity(found.categories)
    return contrast_matrix(found.categories, own, bool(found.ordered))


def C(
    object: Any, contr: Any = None, how_many: int | None = None, **options: Any
) -> pd.Categorical:
    """The factor with contrasts of its own. R's `contrasts(f) <- value` is `f = C(f, value)`.

    Args:
        object: A factor, text or True/False values.
        contr: A matrix with a row per level, a function such as `contr_sum`, or its name.
        how_many: The number of columns. By default there is one fewer than there are levels, and
            a narrower matrix is filled up with orthogonal contrasts.
        **options: For the function, such as `base=2`.

    Example:
        >>> from rstyle import *
        >>> credit = data("credit")
        >>> credit["history"] = C(credit.history, contr_sum(3))
        >>> list(coef(lm("amount ~ history", credit)).index)
        ['(Intercept)', 'history1', 'history2']
    """
    found = _factor("The variable", object)
    if contr is None:
        contr = "contr.poly" if found.ordered else "contr.treatment"
    if isinstance(contr, str):
        if (scheme := scheme_named(contr)) is None:
            raise ValueError(
                f"The contrasts {contr!r} are not among {listing(SCHEMES)}."
                + suggestion(contr, SCHEMES)
            )
        if how_many is None and not options:
            return with_contrasts(found, scheme)
        contr = MAKERS[scheme]
    if callable(contr):
        contr = contr(len(found.categories), **options)
    elif options:
        raise TypeError(f"C() has no use for {listing(options)} when contr is a matrix.")
    matrix, names = _given_matrix(contr, list(map(level_text, found.categories)))
    width = len(matrix) - 1 if how_many is None else whole("how_many", how_many, 1, len(matrix))
    if matrix.shape[1] < width:
        matrix = _filled_up(matrix)
    names = names and (names + [""] * width)[: min(width, matrix.shape[1])]
    return with_contrasts(found, matrix[:, :width], names)


def _given_matrix(given: Any, levels: list[str]) -> tuple[np.ndarray, list[str] | None]:
    """Its numbers, and its columns' names unless they are only numbered."""
    frame = given.to_frame() if isinstance(given, NamedMatrix) else given
    frame = pd.DataFrame(frame if np.ndim(frame) or isinstance(frame, dict) else [frame])
    matrix = frame.to_numpy(dtype=float)
    if len(matrix) != len(levels) or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError(f"Contrasts need a row of numbers for each of {listing(levels)}.")
    if (rows := frame.index.tolist()) != levels and set(rows) == set(levels):
        raise ValueError(f"The contrasts' rows must be in the levels' order: {listing(levels)}.")
    return matrix, None if frame.columns.dtype.kind == "i" else list(map(str, frame.columns))


def _filled_up(matrix: np.ndarray) -> np.ndarray:
    spanned = np.column_stack([np.ones(len(matrix)), matrix])
    if np.linalg.matrix_rank(spanned) < spanned.shape[1]:
        raise ValueError("The contrasts are singular: one is constant, or made of the others.")
    return np.hstack([matrix, np.linalg.qr(spanned, mode="complete").Q[:, spanned.shape[1] :]])
