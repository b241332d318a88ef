"""What every result object shares: its printout, its HTML form and help with field names."""

import html
import inspect
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from rstyle.base.errors import counted, name_advice
from rstyle.base.field_methods import R_FIELDS, FieldMethod

Section: TypeAlias = str | pd.DataFrame | pd.Series

MAX_ROWS = 60
MAX_COLUMNS = 20
LINE_WIDTH = 100
# These HTML classes stop notebooks from reading "$5 to $10" as mathematics.
NOT_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


class Result:
    """A subclass gives `_sections`. As a dataclass, it needs `repr=False, eq=False`."""

    def __init_subclass__(cls) -> None:
        for name in R_FIELDS:
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, FieldMethod(method))

    def _sections(self) -> Iterable[Section]:
        """The printout: paragraphs and tables, in order. Long tables are shortened when shown."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(_as_text(section) for section in self._sections() if len(section))

    def _repr_html_(self) -> str:
        return as_html(self._sections())

    if not TYPE_CHECKING:  # Type checkers should still catch a misspelt field.

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            if hasattr(type(self), name):  # A property raised AttributeError: show its own.
                return object.__getattribute__(self, name)
            fields = [field for field in dir(self) if not field.startswith("_")]
            advice = name_advice(name, fields)
            message = f"{type(self).__name__} has no field {name!r}.{advice}"
            raise AttributeError(message, name=name)  # With a name, Python adds no second guess.


def _as_text(section: Section) -> str:
    if isinstance(section, str):
        return section
    if isinstance(section, pd.Series):
        return section.to_string(max_rows=MAX_ROWS, min_rows=MAX_ROWS // 3)
    return section.to_string(
        max_rows=MAX_ROWS, min_rows=MAX_ROWS // 3, max_cols=MAX_COLUMNS, line_width=LINE_WIDTH
    )


def as_html(sections: Iterable[Section]) -> str:
    body = "".join(_as_html(section) for section in sections if len(section))
    return f'<div class="{NOT_MATHEMATICS}">{body}</div>'


def _as_html(section: Section) -> str:
    if isinstance(section, str):
        return f"<pre>{html.escape(section)}</pre>"
    table = section.to_frame(section.name or "") if isinstance(section, pd.Series) else section
    shown = MAX_ROWS if len(table) <= MAX_ROWS else MAX_ROWS // 3
    return table.to_html(max_rows=shown, max_cols=MAX_COLUMNS, border=0)


def dropped_note(dropped: int) -> str:
    """R's line about rows that a fit left out, or nothing."""
    return f"({counted(dropped, 'observation')} deleted due to missingness)" if dropped else ""
