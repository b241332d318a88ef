"""R's readers of text tables, on pandas' parser."""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from rstyle.base.arguments import choice, flag, refuse_unknown, whole
from rstyle.base.errors import listing, warn
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import column_values
from rstyle.io.text_columns import COLUMN_CLASSES, MOST_LEVELS, Conversion, make_names
from rstyle.io.text_layout import (
    NUMBER,
    SAMPLED_RECORDS,
    Layout,
    Record,
    quote_in_use,
    require_header_first,
    require_right_separator,
    uneven,
)

TOO_MANY = (
    "Check sep= and dec=. A field that holds the separator must be in quotes (after a space, "
    "those need strip_white=True), and lines above the table need skip=."
)
TOTAL = re.compile(r"\s*((grand )?totals?|sum)\W*", re.IGNORECASE)
TOO_FEW = "To fill short lines with missing values, pass fill=True."


@dataclass(frozen=True)
class _Options:
    """The arguments that the three readers share; see `read_table`."""

    fill: bool
    comment_char: str
    text: str | None = None
    row_names: Any = None
    col_names: Any = None
    na_strings: Any = "NA"
    colClasses: Any = None
    nrows: int = -1
    skip: int = 0
    check_names: bool = True
    strip_white: bool = False
    stringsAsFactors: bool = False
    fileEncoding: str = "utf-8"
    thousands: str = ""


def read_table(
    file: Any = None,
    header: bool | None = None,
    sep: str = "",
    quote: str = "\"'",
    dec: str = ".",
    **options: Any,
) -> pd.DataFrame:
    """Read a text table by R's rules. Rows without names are numbered from 0.

    Only `NA`, and a blank among numbers, is missing. TRUE and FALSE are logical. Empty rows, and
    empty columns without a name, are left out.

    Args:
        file: A path (which may be compressed), a URL or an open file.
        header: Whether the first line has the names. By default, only if it is one field short,
            which also makes the first column the row names.
        sep: The character between fields; "" is any white space.
        quote: The quoting characters, of which a file may use one; "" for none.
        dec: The decimal mark.
        **options: `text` (the content, instead of a file); `row_names` (a column's name or position
            from 0, or a name per row); `col_names`; `na_strings`; `colClasses` ("character",
            "factor", "numeric", "integer", "logical", "Date" or "NULL": one, a list, or a dict by
            name); `nrows`; `skip`; `check_names`; `fill`; `strip_white`; `comment_char`;
            `stringsAsFactors`; `fileEncoding`; and, beyond R, `thousands`.

    Example:
        >>> from rstyle import *
        >>> read_table(text="1 a\\n2 b").columns.tolist()
        ['V1', 'V2']
    """
    settings = _options("read_table", {"fill": False, "comment_char": "#", **options})
    return _read(file, header, sep, quote, dec, settings)


def read_csv(
    file: Any = None,
    header: bool = True,
    sep: str = ",",
    quote: str = '"',
    dec: str = ".",
    **options: Any,
) -> pd.DataFrame:
    """Read comma-separated values by R's rules, which `read_table` lists.

    Args:
        file: A path (which may be compressed), a URL or an open file.
        header: Whether the first line has the names.
        sep: The character between fields.
        quote: The quoting character; "" for none.
        dec: The decimal mark.
        **options: As for `read_table`, such as `stringsAsFactors`, `row_names` and `na_strings`.

    Example:
        >>> from rstyle import *
        >>> read_csv(text="loan size,cover\\n10,None\\n,NA").to_dict("list")
        {'loan.size': [10.0, nan], 'cover': ['None', nan]}
    """
    settings = _options("read_csv", {"fill": True, "comment_char": "", **options})
    return _read(file, header, sep, quote, dec, settings)


def read_csv2(
    file: Any = None,
    header: bool = True,
    sep: str = ";",
    quote: str = '"',
    dec: str = ",",
    **options: Any,
) -> pd.DataFrame:
    """Read a table with semicolons and decimal commas, as European spreadsheets save it.

    Args:
        file: A path (which may be compressed), a URL or an open file.
        header: Whether the first line has the names.
        sep: The character between fields.
        quote: The quoting character; "" for none.
        dec: The decimal mark.
        **options: As for `read_table`, such as `stringsAsFactors`, `row_names` and `na_strings`.

    Example:
        >>> from rstyle import *
        >>> read_csv2(text="a;b\\n1,5;x").a.tolist()
        [1.5]
    """
    settings = _options("read_csv2", {"fill": True, "comment_char": "", **options})
    return _read(file, header, sep, quote, dec, settings)


def _options(owner: str, given: dict[str, Any]) -> _Options:
    known = ["file", "header", "sep", "quote", "dec", *(field.name for field in fields(_Options))]
    refuse_unknown(owner, given, known)
    for name in ("fill", "check_names", "strip_white", "stringsAsFactors"):
        flag(name, given.get(name, False))
    return _Options(**given)


def _read(
    file: Any, header: bool | None, sep: str, quote: str, dec: str, options: _Options
) -> pd.DataFrame:
    marks = {
        "sep": sep,
        "dec": dec,
        "comment_char": options.comment_char,
        "thousands": options.thousands,
    }
    for name, mark in marks.items():
        if not isinstance(mark, str) or len(mark) > 1 or (name == "dec" and not mark):
            raise ValueError(f"{name} must be one character, not {mark!r}.")
    if options.thousands == dec:
        raise ValueError("thousands and dec must differ.")
    skip, text = whole("skip", options.skip), _content(file, options)
    quote = quote_in_use(text, sep, quote)
    layout = Layout(text, sep, quote, options.comment_char, skip, options.strip_white)
    if not (sample := layout.sample()):
        raise ValueError("There are no lines to read: the file is empty, or skip is too large.")
    if options.colClasses is None:
        require_right_separator(layout, sample)
    if header is None:
        header = len(sample) > 1 and len(sample[0].fields) == len(sample[1].fields) - 1
        if not header and options.col_names is None:
            _question_first_line(sample)
    header = flag("header", header)
    if header and options.col_names is None:
        require_header_first(sample)
    nrows = whole("nrows", options.nrows, -1)
    rows = sample[header:][: None if nrows < 0 else nrows]
    names, has_row_names = _names(sample[0] if header else None, rows, options)
    labels = make_names(names) if options.check_names else names
    classes = _classes(options.colClasses, labels, names)
    table = _parse(layout, classes, rows, nrows, dec, options)
    na_strings = _na_strings(options)
    conversion = Conversion(
        dec, options.thousands, na_strings, options.strip_white, options.stringsAsFactors
    )
    kept = [
        j
        for j, wanted in enumerate(classes)
        if wanted != "NULL" and (names[j] or not _is_blank(table[j]).all())
    ]
    columns = {j: conversion.convert(labels[j], table[j], classes[j]) for j in kept}
    frame = pd.DataFrame(columns)
    frame.columns = pd.Index([labels[j] for j in kept])
    return _with_row_names(frame, 0 if has_row_names else None, options.row_names)


def _content(file: Any, options: _Options) -> str:
    if (file is None) == (options.text is None):
        raise TypeError("Pass either a file or text=.")
    text = options.text
    if text is None:
        encoding = options.fileEncoding.lower().removesuffix("-bom")
        try:
            with get_handle(file, "r", encoding=encoding, compression="infer") as opened:
                text = opened.handle.read()
        except UnicodeError as error:
            raise ValueError(
                f'The file is not {encoding} text ({error}). Pass fileEncoding=: "cp1252" for '
                'Excel on Windows, or "utf-16" for its Unicode text. Save a workbook as CSV first, '
                "and read R's own files with load() or readRDS()."
            ) from None
    if "\0" in text:
        raise ValueError(
            'The file has NUL characters. If it is UTF-16, pass fileEncoding="utf-16"; otherwise '
            "remove them."
        )
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    return newlines.decode(text.lstrip("\ufeff").rstrip("\x1a"), final=True)


def _question_first_line(sample: list[Record]) -> None:
    if len(sample) > 1 and not sample[0].has_number and all(r.has_number for r in sample[1:]):
        raise ValueError(
            f"{sample[0]} looks like the names. Pass header=True, or header=False if it is data."
        )


def _names(header: Record | None, rows: list[Record], options: _Options) -> tuple[list[str], bool]:
    """A name for each field, and whether the first field holds row names that the header omits."""
    width = max((len(record.fields) for record in rows), default=0)
    if options.col_names is not None:
        names = list(map(str, options.col_names))
        if rows and (len(names) > width or any(any(r.fields[len(names) :]) for r in rows)):
            raise ValueError(
                f"col_names has {len(names)} names, but the lines have {width} fields."
            )
    elif header is not None:
        names = [field.strip() for field in header.fields]
    else:
        names = [f"V{j}" for j in range(1, width + 1)]
    overlong = [record for record in rows if any(map(str.strip, record.fields[len(names) :]))]
    if not overlong:  # Any further fields come from separators at the ends of lines.
        return names + [""] * (width - len(names)), False
    if all(len(record.fields) == len(names) + 1 for record in rows):
        return ["row.names", *names], True
    raise uneven(overlong[0], len(names), TOO_MANY)


def _classes(given: Any, labels: list[str], names: list[str]) -> list[str | None]:
    if given is None or isinstance(given, str):
        given = [given] * len(labels)
    elif isinstance(given, Mapping):
        if unknown := [name for name in given if name not in labels + names]:
            raise ValueError(
                f"colClasses has {listing(unknown)}; the columns are {listing(labels)}."
            )
        given = [given.get(a, given.get(b)) for a, b in zip(labels, names, strict=True)]
    elif len(given) != len(labels):
        raise ValueError(f"colClasses has {len(given)} classes, for {len(labels)} columns.")
    return [each and choice("colClasses", each, COLUMN_CLASSES) for each in given]


def _na_strings(options: _Options) -> list[str]:
    given = options.na_strings
    return [str(each) for each in ([given] if np.isscalar(given) else given)]


def _parse(
    layout: Layout,
    classes: list[str | None],
    rows: list[Record],
    nrows: int,
    dec: str,
    options: _Options,
) -> list[Any]:
    """An array for each column of the lines from the first of `rows` on, less empty ones.

    A blank is still text here, except among plain numbers.
    """
    width, start = len(classes), rows[0].line if rows else 1
    missing = [text for text in _na_strings(options) if text]

    def columns(**how: Any) -> list[Any]:
        table = pd.read_csv(
            layout.bytes_from(start) if rows else io.BytesIO(),
            sep=layout.sep or r"\s+",
            header=None,
            names=range(width),
            decimal=dec,
            quotechar=layout.quote or None,
            quoting=csv.QUOTE_MINIMAL if layout.quote else csv.QUOTE_NONE,
            comment=layout.comment or None,
            skipinitialspace=options.strip_white,
            keep_default_na=False,
            nrows=None if nrows < 0 else nrows,
            low_memory=False,
            **how,
        )
        return [column_values(table, j) for j in range(table.shape[1])]

    try:
        as_text = {j: object for j, wanted in enumerate(classes) if wanted}
        table = columns(dtype=as_text or None, na_values=missing)
    except pd.errors.ParserError as error:
        for record in layout.records():
            if len(record.fields) > width:
                raise uneven(record, width, TOO_MANY) from None
        raise ValueError(
            f'The lines cannot be split ({error}). For a stray quote, pass quote="".'
        ) from None
    if not options.fill and _is_blank(table[-1]).any():
        for record in islice((r for r in layout.records() if r.line >= start), len(table[0])):
            if len(record.fields) < width:
                raise uneven(record, width, TOO_FEW)
    filled = _filled_rows(table)
    if len(filled) < len(table[0]):
        table = [column[filled] for column in table]
    if nrows < 0 and len(filled) > 2:
        _question_last_row(table, filled[-1])
    # The usual reason for numbers left as text is a blank, and pandas is far the quickest at them.
    if again := [j for j in range(width) if not classes[j] and _looks_like_numbers(table[j])]:
        reread = columns(usecols=again, na_values=[*missing, ""], dtype_backend="numpy_nullable")
        for j, column in zip(again, reread, strict=True):
            if column.dtype.kind in "fi":
                numbers = column[filled]
                is_whole = numbers.dtype.kind == "i" and not numbers.isna().any()
                table[j] = (
                    numbers.to_numpy(int) if is_whole else numbers.to_numpy(float, na_value=np.nan)
                )
    return table


def _is_blank(column: Any) -> np.ndarray:
    if column.dtype.kind in "fiub":
        return np.zeros(len(column), dtype=bool)
    return (pd.Series(column).astype(str).str.strip() == "").to_numpy(dtype=bool)


def _filled_rows(table: list[Any]) -> np.ndarray:
    rows = np.arange(len(table[0]))
    if any(column.dtype.kind in "fiub" for column in table):
        return rows
    blank = rows
    for column in table:
        blank = blank[_is_blank(column[blank])] if len(blank) else blank
    return np.delete(rows, blank)


def _looks_like_numbers(column: Any) -> bool:
    if column.dtype.kind in "fiub" or len(column) <= MOST_LEVELS:
        return False
    first = (text for text in column[:SAMPLED_RECORDS] if isinstance(text, str) and text)
    return all(map(NUMBER.fullmatch, first))


def _question_last_row(table: list[Any], position: int) -> None:
    before, last = ([text for c in table if (text := str(c[i])).strip()] for i in (-2, -1))
    is_note = len(last) == 1 and len(before) > 2 and not NUMBER.fullmatch(last[0])
    is_total = TOTAL.fullmatch(last[0]) and not pd.Series(table[0][:-1]).eq(last[0]).any()
    if is_note or is_total:
        warn(
            f"The last row, {last[0][:50]!r}, looks like a total or a note rather than data. "
            f"To leave it out, pass nrows={position}."
        )


def _with_row_names(frame: pd.DataFrame, implied: int | None, given: Any) -> pd.DataFrame:
    if given is None or given is False:
        if implied is None or given is False:
            return frame
        given = implied
    if np.ndim(given) == 1:
        if len(given) != len(frame):
            raise ValueError(f"row_names has {len(given)} names, for {len(frame)} rows.")
        index = pd.Index(list(given))
    else:
        if not isinstance(given, str) and given == 1:
            raise ValueError(
                "Columns count from 0, so R's row.names=1 is row_names=0. "
                "For the second column, give its name."
            )
        (j,) = resolve_positions("row_names", given, frame.shape[1], frame.columns, unit="column")
        index = pd.Index(np.asarray(frame.iloc[:, j]))
        frame = frame.iloc[:, np.arange(frame.shape[1]) != j]
    if index.has_duplicates or index.hasnans:
        faulty = index[index.duplicated() | index.isna()]
        raise ValueError(
            f"Row names must be distinct and not missing, unlike {listing(faulty, 3)}. (A header "
            "that is one field short makes the first column the row names; row_names=False keeps "
            "it as a column.)"
        )
    # R writes its automatic row names as 1 … n.
    is_automatic = index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)) + 1)
    return frame if is_automatic and implied is not None else frame.set_axis(index)
