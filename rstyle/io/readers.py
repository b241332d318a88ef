"""R's readers of text tables, on pandas' parser."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, forwards, whole
from rstyle.base.errors import listing, warn
from rstyle.base.positions import resolve_positions
from rstyle.io.text_columns import OTHER_MARK, Notation, column_classes, convert, make_names
from rstyle.io.text_layout import NUMBER, Layout, Record, quote_in_use

TOO_MANY = "Check sep=, dec= and skip=. A field that holds the separator must be in quotes."
YEAR = re.compile(r"(19|20)\d\d")


@dataclass
class _Options:
    """The arguments that the three readers share. None leaves the choice to the file."""

    file: Any
    header: bool | None
    sep: str | None
    quote: str = '"'
    dec: str | None = None
    fill: bool = True
    comment_char: str = ""
    text: str | None = None
    row_names: Any = None
    col_names: Any = None
    na_strings: Any = "NA"
    colClasses: Any = None
    as_is: Any = None
    nrows: int = -1
    skip: int | None = None
    check_names: bool = True
    strip_white: bool | None = None
    stringsAsFactors: bool = False
    fileEncoding: str = "utf-8"
    thousands: str | None = None

    def __post_init__(self) -> None:
        for name in ("header", "fill", "check_names", "strip_white", "stringsAsFactors"):
            flag(name, getattr(self, name) or False)
        for name in ("sep", "dec", "comment_char", "thousands"):
            if not isinstance(mark := getattr(self, name) or "", str) or len(mark) > 1:
                raise ValueError(f"{name} must be one character, not {mark!r}.")
        if self.dec and self.thousands == self.dec:
            raise ValueError("thousands and dec must differ.")
        if (self.file is None) == (self.text is None):
            raise TypeError("Pass either a file or text=.")
        self.dec = self.dec or OTHER_MARK.get(self.thousands or "")
        self.nrows = whole("nrows", self.nrows, -1)


@forwards(_Options)
def read_table(
    file: Any = None,
    header: bool | None = None,
    sep: str | None = None,
    quote: str = "\"'",
    dec: str | None = None,
    fill: bool = False,
    comment_char: str = "#",
    **options: Any,
) -> pd.DataFrame:
    """`read_csv`, but expecting white space between fields, which is `sep=""`.

    Args:
        header: By default, whether the first line is one field short.
        file, sep, quote, dec, fill, comment_char, **options: As for `read_csv`.

    Example:
        >>> from rstyle import *
        >>> read_table(text="1 a\\n2 b").columns.tolist()
        ['V1', 'V2']
    """
    return _read("", _Options(file, header, sep, quote, dec, fill, comment_char, **options))


@forwards(_Options)
def read_csv(
    file: Any = None,
    header: bool = True,
    sep: str | None = None,
    quote: str = '"',
    dec: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a text table, with R's names and types. Rows without names are numbered from 0.

    Args:
        file: A path (which may be compressed), a URL or an open file.
        header: Whether there is a line of names. Titles above it are left out, unless `skip` is
            passed. If it is one field short, the first column has the row names.
        sep: The character between fields. By default a comma, or what the file shows.
        quote: The quoting characters, of which a file may use one; "" for none.
        dec: The decimal mark. By default a point, or what the file shows.
        **options: `text` (the content, instead of a file); `row_names` (a column's name or position
            from 0, or a name per row); `col_names`; `na_strings`; `colClasses` ("character",
            "factor", "numeric", "integer", "logical", "Date" or "NULL": one, a list, or a dict by
            name); `stringsAsFactors`; `as_is` (the columns that do not become factors); `nrows`;
            `skip`; `check_names`; `fill`; `strip_white`; `comment_char`; `fileEncoding`; and,
            beyond R, `thousands`.

    Example:
        >>> from rstyle import *
        >>> read_csv(text="loan size,cover\\n10,None\\n,NA").to_dict("list")
        {'loan.size': [10.0, nan], 'cover': ['None', nan]}
    """
    return _read(",", _Options(file, header, sep, quote, dec, **options))


@forwards(_Options)
def read_csv2(
    file: Any = None,
    header: bool = True,
    sep: str | None = None,
    quote: str = '"',
    dec: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`read_csv`, but expecting semicolons and decimal commas.

    Args:
        dec: By default a comma, so that 1,200 is 1.2, or what the file shows.
        file, header, sep, quote, **options: As for `read_csv`.

    Example:
        >>> from rstyle import *
        >>> read_csv2(text="a;b\\n1,5;x").a.tolist()
        [1.5]
    """
    return _read(";", _Options(file, header, sep, quote, dec, **options))


def _read(own_sep: str, options: _Options) -> pd.DataFrame:
    layout = _layout(own_sep, options)
    header, rows = _header_and_rows(layout, options)
    layout = layout._replace(skip=header.line if header else layout.skip)
    names, has_row_names = _names(header, rows, options)
    labels = make_names(names) if options.check_names else names
    classes = column_classes(options.colClasses, labels, names)
    as_is = not options.stringsAsFactors if options.as_is is None else options.as_is
    as_is = [as_is] * len(labels) if isinstance(as_is, bool | np.bool_) else as_is
    as_is = set(resolve_positions("as_is", as_is, len(labels), labels, unit="column"))
    usual_dec = "," if own_sep == ";" and layout.sep != "," else "."
    if options.sep is None and layout.sep == ";" != own_sep:
        usual_dec = ""  # Semicolons that nobody expected leave the decimal mark open.
    frame, notation = _split(layout, rows, classes, usual_dec, options)
    frame = frame.drop(index=blank) if len(blank := _blank_rows(frame)) else frame
    unwanted = []
    for j, (wanted, dtype) in enumerate(zip(classes, frame.dtypes, strict=True)):
        if wanted == "NULL" or (not names[j] and len(_blank_rows(frame[[j]])) == len(frame)):
            unwanted.append(j)
        elif dtype.kind == "O":
            frame.isetitem(j, convert(labels[j], frame[j], wanted, j in as_is, notation, layout))
    frame = frame.drop(columns=unwanted) if unwanted else frame
    if options.skip is None and len(rows) > 1:
        _question_first_row(names, *rows[:2])
    if options.nrows < 0 and len(frame) > 2:
        _question_last_row(frame)
    frame.index, frame.columns = pd.RangeIndex(len(frame)), [labels[j] for j in frame.columns]
    return _with_row_names(frame, has_row_names, options.row_names)


def _content(options: _Options) -> str:
    text, encoding = options.text, options.fileEncoding.lower().removesuffix("-bom")
    # pandas opens archives, URLs and buffers. With these marks, all the text is one field.
    how = {"sep": "\0", "lineterminator": "\x1a", "quoting": csv.QUOTE_NONE, "na_filter": False}
    try:
        if text is None:
            cells = pd.read_csv(options.file, header=None, dtype=object, encoding=encoding, **how)
            text = "\n".join(map("\0".join, cells.to_numpy()))
        if "\0" in text:
            raise UnicodeError("it has NUL characters")
    except pd.errors.EmptyDataError:
        return ""
    except (UnicodeError, pd.errors.ParserError) as error:
        raise ValueError(
            f'The file is not {encoding} text ({error}). Pass fileEncoding=: "cp1252" for Excel on '
            'Windows, or "utf-16" for its Unicode text. Save a workbook as CSV first, and read '
            "R's own files with load() or readRDS()."
        ) from None
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.lstrip("\ufeff"), True)


def _layout(own_sep: str, options: _Options) -> Layout:
    text = _content(options)
    announced = re.match(r'"?sep=(.)"?[;,\t]*\n', text)  # A first line that is meant for Excel.
    skip = int(bool(announced)) if options.skip is None else whole("skip", options.skip)
    sep = announced[1] if announced and options.sep is None else options.sep
    quote = quote_in_use(text, own_sep if sep is None else sep, options.quote)
    missing = frozenset(map(str, np.ravel(np.array(options.na_strings, object))))
    strip_white = bool(options.strip_white)
    layout = Layout(text, own_sep, quote, options.comment_char, skip, strip_white, missing)
    layout = layout._replace(sep=layout.find_separator(options.dec) if sep is None else sep)
    spaced = [field[:1] == " " for r in islice(layout.records(), 3) for field in r.fields[1:]]
    is_spaced = len(spaced) > 1 and sum(spaced) > len(spaced) / 2
    return layout._replace(strip_white=is_spaced) if options.strip_white is None else layout


def _header_and_rows(layout: Layout, options: _Options) -> tuple[Record | None, list[Record]]:
    """The line of names, if there is one, and the first lines of data."""
    if not (sample := layout.sample()):
        raise ValueError("There are no lines to read: the file is empty, or skip is too large.")
    header = options.header
    first, *rows = layout.from_header() if options.skip is None and header else sample
    if header is None:
        header = bool(rows) and len(first.fields) == len(rows[0].fields) - 1
    last = None if options.nrows < 0 else options.nrows
    return (first, rows[:last]) if header else (None, sample[:last])


def _names(header: Record | None, rows: list[Record], options: _Options) -> tuple[list[str], bool]:
    """A name for each field, and whether the first field holds row names that the header omits."""
    width = max((len(record.fields) for record in rows), default=0)
    names = list(map(str.strip, header.fields)) if header else [f"V{j + 1}" for j in range(width)]
    names = names if options.col_names is None else list(map(str, options.col_names))
    overlong = [record for record in rows if any(map(str.strip, record.fields[len(names) :]))]
    if options.col_names is not None and (overlong or len(names) > width > 0):
        raise ValueError(f"col_names has {len(names)} names, but the lines have {width} fields.")
    if not overlong:  # Any further fields come from separators at the ends of lines.
        return names + [""] * (width - len(names)), False
    if options.sep is None and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(r.fields)) for r in rows):
        raise ValueError(f'{overlong[0]} may be one number, or two. Pass sep=";" or sep=",".')
    if any(len(record.fields) != len(names) + 1 for record in rows):
        raise overlong[0].uneven(len(names), TOO_MANY)
    return ["row.names", *names], True


def _split(
    layout: Layout, rows: list[Record], classes: list[Any], usual_dec: str, options: _Options
) -> tuple[pd.DataFrame, Notation]:
    """The columns, as numbers where pandas can read them, and how the rest write numbers."""
    width, given = len(classes), (options.dec, usual_dec, options.thousands)
    found = layout.number_columns(rows)
    numbers = [j for j in range(width) if j in found and classes[j] in (None, "numeric")]
    notation = Notation.shown_by(map(found.get, numbers), *given)
    plain = [j for j in numbers if not classes[j] and notation.dec not in notation.doubtful]
    as_text = {j: object for j in range(width) if classes[j]} if plain else object
    try:
        table = layout.split(width, plain, as_text, notation.dec, options.nrows)
    except pd.errors.ParserError as error:
        for record in (r for r in layout.records() if len(r.fields) > width):
            raise record.uneven(width, TOO_MANY) from None
        raise ValueError(f'{error}. For a stray quote, pass quote="".') from None
    # Only the text can tell an empty row from a row of NA, or settle how all numbers are written.
    is_typed = plain and all(dtype.kind in "fiu" for dtype in table.dtypes[plain])
    if not is_typed or len(_blank_rows(table)):
        table = layout.split(width, [], object, notation.dec, options.nrows) if plain else table
        texts = [set(map(str.strip, table[j].to_numpy())) - layout.missing - {""} for j in numbers]
        notation = Notation.shown_by(texts, *given)
    if not options.fill and len(_blank_rows(table[[width - 1]])):
        for record in (r for r in islice(layout.records(), len(table)) if len(r.fields) < width):
            raise record.uneven(width, "To fill short lines with missing values, pass fill=True.")
    return table, notation


def _blank_rows(table: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(table))
    for j in table.columns[np.argsort([dtype.kind == "O" for dtype in table.dtypes])]:
        cells = table[j].to_numpy()[rows]
        rows = rows[[not s.strip() for s in cells] if cells.dtype == object else pd.isna(cells)]
        if not len(rows):
            break
    return rows


def _question_first_row(names: list[str], first: Record, second: Record) -> None:
    """Years under a merged or repeated name would pass for data."""
    spans = [j for j in range(1, len(names)) if names[j] in ("", names[j - 1])]
    padded = (record.fields + [""] * len(names) for record in (first, second))
    years = [sum(bool(YEAR.fullmatch(fields[j])) for j in spans) for fields in padded]
    if years[0] and not years[1]:
        warn(f"{first} seems to be part of the header. skip={first.line - 1} makes it the names.")


def _question_last_row(frame: pd.DataFrame) -> None:
    before, last = ([t for c in frame.iloc[i].dropna() if (t := str(c).strip())] for i in (-2, -1))
    is_odd = len(last) == 1 and len(before) > 2 and not NUMBER.fullmatch(last[0])
    if last and re.fullmatch(r"(?i)((grand )?totals?|sum)\W*", last[0]):
        numbers = frame.select_dtypes("number")
        is_odd = np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], rtol=0.005).any()
    if is_odd:
        warn(f"The last row, {last[0][:50]!r}, seems not to be data. Pass nrows={frame.index[-1]}.")


def _with_row_names(frame: pd.DataFrame, is_implied: bool, given: Any) -> pd.DataFrame:
    if given is False or (given is None and not is_implied):
        return frame
    if np.ndim(given) == 1:
        index = pd.Index(list(given))
    elif given == 1:
        raise ValueError("Columns count from 0, so R's row.names=1 is row_names=0. Or give a name.")
    else:
        width = frame.shape[1]
        (j,) = resolve_positions("row_names", given or 0, width, frame.columns, unit="column")
        index, frame = pd.Index(np.asarray(frame.iloc[:, j])), frame.iloc[:, np.arange(width) != j]
    if len(index) != len(frame):
        raise ValueError(f"row_names has {len(index)} names, for {len(frame)} rows.")
    if len(faulty := index[index.duplicated() | index.isna()]):
        raise ValueError(
            f"Row names must be distinct and not missing, unlike {listing(faulty, 3)}. (Under a "
            "header that is one field short, row_names=False keeps the first column as data.)"
        )
    # R writes its automatic row names as 1 … n.
    is_automatic = is_implied and np.array_equal(index, np.arange(len(index)) + 1)
    return frame if is_automatic else frame.set_axis(index)
