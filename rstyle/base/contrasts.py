"""The contrasts that a factor carries, as after R's `contrasts(f) <- ...`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing
from rstyle.base.text import level_text

SCHEMES = ("contr.treatment", "contr.SAS", "contr.sum", "contr.helmert", "contr.poly")


@dataclass(frozen=True, repr=False)
class Contrasts:
    """Kept as the name of a factor's levels, which follows it through pandas."""

    levels: tuple[str, ...]
    # A row for each level, or one of SCHEMES.
    coding: tuple[tuple[float, ...], ...] | str
    # What each column adds to the variable's name.
    suffixes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "contrasts"


class ContrastedFactor(pd.Categorical):
    """pandas forgets the name of the levels when they are replaced. This factor hands it on."""

    def rename_categories(self, new_categories: Any) -> pd.Categorical:
        renamed, own = super().rename_categories(new_categories), own_contrasts(self)
        if own is None:
            return renamed
        old, new = (map(level_text, each.categories) for each in (self, renamed))
        names = dict(zip(old, new, strict=True))
        levels = tuple(names.get(level, level) for level in own.levels)
        return _carrying(renamed, replace(own, levels=levels))

    def set_categories(
        self, new_categories: Any, ordered: Any = None, rename: bool = False
    ) -> pd.Categorical:
        is_renaming = rename and len(new_categories) == len(self.categories)
        source = self.rename_categories(new_categories) if is_renaming else self
        changed = super().set_categories(new_categories, ordered, rename)
        return _carrying(changed, own_contrasts(source))

    def add_categories(self, new_categories: Any) -> pd.Categorical:
        return _carrying(super().add_categories(new_categories), own_contrasts(self))


def _carrying(x: pd.Categorical, own: Contrasts | None) -> pd.Categorical:
    if own is None:
        return x
    return ContrastedFactor.from_codes(x.codes, x.categories.rename(own), bool(x.ordered))


def with_contrasts(x: pd.Categorical, coding: Any, columns: Any = None) -> pd.Categorical:
    """`x`, coded in formulas by a matrix with a row per level, or by one of SCHEMES.

    As in R, a matrix without names in `columns` has them numbered from 1.
    """
    levels = tuple(map(level_text, x.categories))
    if isinstance(coding, str):
        if coding not in SCHEMES:
            raise ValueError(f"The contrasts {coding!r} are not among {listing(SCHEMES)}.")
        own = Contrasts(levels, coding)
    else:
        matrix = np.asarray(coding, dtype=float)
        if matrix.ndim != 2 or len(matrix) != len(levels) or not np.isfinite(matrix).all():
            raise ValueError(f"Contrasts need a row of numbers for each of {listing(levels)}.")
        names = range(1, matrix.shape[1] + 1) if columns is None else columns
        own = Contrasts(levels, tuple(map(tuple, matrix.tolist())), tuple(map(str, names)))
    return _carrying(x, own)


def without_contrasts(levels: pd.Index) -> pd.Index:
    return levels.rename(None) if isinstance(levels.name, Contrasts) else levels


def own_contrasts(x: pd.Categorical) -> Contrasts | None:
    """What `with_contrasts` gave `x`, whose levels may have changed since."""
    name = x.categories.name
    return name if isinstance(name, Contrasts) else None
