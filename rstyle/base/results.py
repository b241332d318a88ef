"""What every result object shares: its printout, its HTML form and help with field names."""

import html
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from rstyle.base.arguments import checked
from rstyle.base.errors import counted, name_advice
from rstyle.base.field_methods import R_FIELDS, FieldMethod
from rstyle.base.plumbing import is_plumbing
from rstyle.base.printing import Cells, noting_tables

Section: TypeAlias = str | pd.DataFrame | pd.Series

MAX_ROWS = 60
MAX_COLUMNS = 20
LINE_WIDTH = 100
# These HTML classes stop notebooks from reading "$5 to $10" as mathematics.
NOT_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


class Result:
    """A subclass gives `_sections`. As a dataclass, it needs `repr=False, eq=False`.

    Its public methods are `checked`, unless they take `**options`.
    """

    def __init_subclass__(cls) -> None:
        for name, method in vars(cls).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                spec = inspect.getfullargspec(method)
                if spec.varkw is None and len(spec.args + spec.kwonlyargs) > 1:
                    method = checked(method)
                setattr(cls, name, FieldMethod(method) if name in R_FIELDS else method)

    def _sections(self) -> Iterable[Section]:
        """The printout: paragraphs and tables, in order. Long tables are shortened when shown."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(_as_text(section) for section in self._sections() if len(section))

    def _repr_html_(self) -> str:
        return _printout_html(self._sections)

    def __dir__(self) -> list[str]:
        """What Tab offers: the fields and methods that are meant for users."""
        public = (name for name in super().__dir__() if not name.startswith("_"))
        return [name for name in public if not is_plumbing(name, vars(self).get(name))]

    if not TYPE_CHECKING:  # Type checkers should still catch a misspelt field.

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            if hasattr(type(self), name):  # A property raised AttributeError: show its own.
                return object.__getattribute__(self, name)
            advice = name_advice(name, dir(self))
            message = f"{type(self).__name__} has no field {name!r}.{advice}"
            raise AttributeError(message, name=name)  # With a name, Python adds no second guess.


class PrintedFrame(pd.DataFrame):
    """A data frame whose own `__repr__` is R's printout, which a notebook shows too."""

    def _repr_html_(self) -> str:
        return _printout_html(lambda: [repr(self)])


def _as_text(section: Section) -> str:
    if isinstance(section, str):
        return section
    if isinstance(section, pd.Series):
        return section.to_string(max_rows=MAX_ROWS, min_rows=MAX_ROWS // 3)
    return section.to_string(
        max_rows=MAX_ROWS, min_rows=MAX_ROWS // 3, max_cols=MAX_COLUMNS, line_width=LINE_WIDTH
    )


def _printout_html(sections: Callable[[], Iterable[Section]]) -> str:
    with noting_tables() as tables:
        return as_html(list(sections()), tables)


def as_html(sections: Iterable[Section], tables: Mapping[str, Cells] | None = None) -> str:
    """Lines of a paragraph that are the text of one of `tables` become a real table."""
    body = "".join(_as_html(section, tables or {}) for section in sections if len(section))
    return f'<div class="{NOT_MATHEMATICS}">{body}</div>'


def _paragraph_html(text: str, tables: Mapping[str, Cells]) -> Iterator[str]:
    lines = f"\n{text}\n"
    while found := [table for table in tables if f"\n{table}\n" in lines]:
        first = min(found, key=lambda table: (lines.index(f"\n{table}\n"), -len(table)))
        before, _, after = lines.partition(f"\n{first}\n")
        yield _preformatted(before) + _table_html(tables[first])
        lines = "\n" + after.removeprefix("---\n")  # R's rule above the stars' legend.
    yield _preformatted(lines)


def _preformatted(text: str) -> str:
    text = text.strip("\n")
    return f"<pre>{html.escape(text)}</pre>" if text else ""


def _table_html(cells: Cells) -> str:
    def row(texts: Iterable[str], headers: int) -> str:
        tagged = (("th" if at < headers else "td", text) for at, text in enumerate(texts))
        return "".join(
            ["<tr>", *(f"<{t}>{html.escape(text)}</{t}>" for t, text in tagged), "</tr>"]
        )

    head = f"<thead>{row(cells.headings, len(cells.headings))}</thead>" if cells.headings else ""
    body = "".join(row(texts, int(cells.is_labelled)) for texts in cells.rows)
    return f'<table class="dataframe" style="text-align:right">{head}<tbody>{body}</tbody></table>'


def _as_html(section: Section, tables: Mapping[str, Cells]) -> str:
    if isinstance(section, str):
        return "".join(_paragraph_html(section, tables))
    table = section.to_frame(section.name or "") if isinstance(section, pd.Series) else section
    shown = MAX_ROWS if len(table) <= MAX_ROWS else MAX_ROWS // 3
    return table.to_html(max_rows=shown, max_cols=MAX_COLUMNS, border=0)


def dropped_note(dropped: int) -> str:
    """R's line about rows that a fit left out, or nothing."""
    return f"({counted(dropped, 'observation')} deleted due to missingness)" if dropped else ""
