"""The data frame that tidy, glance and augment return, and the lookup of a model's own layout."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pandas as pd

from rstyle.base.results import NOT_MATHEMATICS
from rstyle.base.subclasses import KeepsClass

Layout = TypeVar("Layout")


class ReportFrame(KeepsClass, pd.DataFrame):
    """A data frame in which a notebook shows a level such as "$5 to $10" as text."""

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return table and f'<div class="{NOT_MATHEMATICS}">{table}</div>'


def layout_for(x: Any, layouts: Mapping[type, Layout]) -> Layout | None:
    """The entry for the nearest of x's classes."""
    return next((layouts[kind] for kind in type(x).__mro__ if kind in layouts), None)


def can(x: Any, method: str) -> bool:
    return callable(getattr(type(x), method, None))
