"""Where the table is in a text: its separator, its header, and the fields of each line."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from statistics import median_high
from typing import Any, NamedTuple

import pandas as pd

from rstyle.base.errors import counted, warn

NUMBER = re.compile(r"\s*([-+−]?[.,]?\d[\d.,’\xa0\u202f]*([eE][-+]?\d+)?|-?Inf|NaN)\s*")
# Before version 3.1, pandas drops the digits of a number after the 17th, counting leading zeros.
EVERY_DIGIT = {"float_precision": "round_trip"} if re.match(r"2\.|3\.0", pd.__version__) else {}


class Record(NamedTuple):
    line: int  # Where it ends, from 1, as an editor counts.
    fields: list[str]
    filled: int

    def __str__(self) -> str:
        return f"Line {self.line} ({', '.join(self.fields)[:50].rstrip(', ')!r})"

    def is_comment(self, width: int) -> bool:
        first = self.fields[0]  # `#id` and a bare `#` are common names.
        return first.startswith("# ") or (first.startswith("#") and self.filled != width)

    def uneven(self, width: int, advice: str) -> ValueError:
        return ValueError(f"{self} has {counted(len(self.fields), 'field')}, not {width}. {advice}")


class Layout(NamedTuple):
    """`sep` is "" for any white space. An empty `quote` or `comment` turns it off."""

    text: str
    sep: str
    quote: str
    comment: str
    skip: int
    strip_white: bool
    missing: frozenset[str]

    def _dialect(self) -> dict[str, Any]:
        quoting = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        spaces = self.strip_white or not self.sep
        return {"delimiter": self.sep or " ", "skipinitialspace": spaces, **quoting}

    def _lines(self) -> Iterator[str]:
        quote, comment = re.escape(self.quote or "\n"), re.escape(self.comment)
        before_comment = re.compile(f"(?:[^{quote}{comment}]|{quote}[^{quote}]*{quote}?)*")
        for raw in islice(re.finditer(r".*\n|.+", self.text), self.skip, None):
            yield ((self.comment and before_comment.match(raw[0])) or raw)[0]

    def records(self) -> Iterator[Record]:
        """The records after the skipped lines that have anything in them."""
        lines = (s if self.sep else s.replace("\t", " ").strip(" \n") + "\n" for s in self._lines())
        reader = csv.reader(lines, **self._dialect())
        with suppress(csv.Error):  # A field too long for the csv module, although not for pandas.
            for fields in reader:
                if filled := sum(map(bool, map(str.strip, fields))):
                    yield Record(self.skip + reader.line_num, fields, filled)

    def sample(self) -> list[Record]:
        """The first hundred records, or as few as six where they are very long."""
        return list(islice(self.records(), min(6 + self.text.count("\n", 0, 30_000), 100)))

    def split(self, width: int, numeric: list[int], dtype: Any, dec: str, nrows: int) -> Any:
        """A frame, as pandas types it. Only in the `numeric` columns is anything missing."""
        file = io.BytesIO(self.text.encode())
        list(islice(file, self.skip))
        how = self._dialect() | {"delimiter": self.sep or r"\s+", "comment": self.comment or None}
        how |= {"decimal": dec, "nrows": None if nrows < 0 else nrows, **EVERY_DIGIT}
        how |= {"na_values": dict.fromkeys(numeric, (*self.missing, "")), "keep_default_na": False}
        return pd.read_csv(file, names=range(width), dtype=dtype or None, low_memory=False, **how)

    def number_columns(self, rows: list[Record]) -> dict[int, set[str]]:
        """The values in each column that has nothing but numbers, in any convention."""
        columns = zip_longest(*(record.fields for record in rows), fillvalue="")
        known = (set(map(str.strip, column)) - self.missing - {""} for column in columns)
        return {j: texts for j, texts in enumerate(known) if all(map(NUMBER.fullmatch, texts))}

    def from_header(self) -> list[Record]:
        """The sample without the titles and comments above its header."""
        sample = self.sample()
        usual = median_high(record.filled for record in sample[len(sample) // 2 :])
        # The first name may be blank, above row names.
        full = [r.filled + (not r.fields[0]) >= usual and not r.is_comment(usual) for r in sample]
        if not (start := full.index(True) if any(full) else 0):
            return sample
        above, (header, *below) = sample[:start], sample[start:]
        own, numbers = self.number_columns([header]), self.number_columns(below)
        if not any(own.values()) and any(numbers[j] for j in numbers.keys() - own.keys()):
            return sample[start:]  # Words above numbers.
        is_apart = header.line > above[-1].line + 1 or all(
            len(r.fields) < len(header.fields) - (not r.is_comment(usual)) for r in above
        )
        if is_apart and (above[0].filled == 1 or above[0].is_comment(usual)):
            return sample[start:]
        if above[0].filled == 1 and len(header.fields) > 2:
            raise ValueError(
                f"{above[0]} may be a title, or a header with one name. Pass the number of lines "
                f"above the header: skip={header.line - 1} or skip={self.skip}."
            )
        return sample

    def find_separator(self, dec: str | None) -> str:
        """The separator that the lines show, if it splits the header too, or else this layout's."""
        own = self.sample()
        is_even = len({len(record.fields) for record in own}) == 1 and len(own[0].fields) > 1
        if not own or (is_even and not self.sep and not own[0].fields[0].endswith((",", ";"))):
            return self.sep
        sep = _sniff("".join(islice(self._lines(), own[-1].line - self.skip)), dec)
        if sep and (sep == self.sep or len(self._replace(sep=sep).from_header()[0].fields) > 1):
            return sep
        # One column may well hold `a|b` or `12 Main`.
        is_spaced = " " in own[0].fields[0] and re.search(r"\S +-?[\d.]+$", own[-1].fields[0])
        if (is_spaced or sep in (";", "\t")) and all(len(record.fields) == 1 for record in own):
            warn(f"The file is read as one column. To split it, pass sep={sep!r}.")
        return self.sep


def _sniff(text: str, dec: str | None) -> str:
    """The separator of the first lines that agree on one; "" if there is none."""
    # The sniffer is misled by quotes and titles, so it sees bare separators, ten lines at a time.
    text = re.sub(r'(?<![^\s;,|])"[^"]*(""[^"]*)*"', "x", text)
    lines = [s for s in text.split("\n") if s.strip() and s[0] != "#"]
    half, sniffer = len(lines) // 2, csv.Sniffer()
    # Where several split every line alike, the first wins: text and numbers often hold commas.
    marks = [m for m in "\t;,|" if m != dec and sum(m in s for s in lines[half:]) > half / 2]
    sniffer.preferred = marks
    windows = [*(lines[start : start + 10] for start in range(half)), lines[:1]]
    for window in windows if len(marks) > 1 else []:
        with suppress(csv.Error):
            bare = re.sub(r"[^\t;,|\n]+", "x", "\n".join(window))
            return sniffer.sniff(bare, "".join(marks)).delimiter
    return "".join(marks[:1])


def quote_in_use(text: str, sep: str, quotes: str) -> str:
    """The one of `quotes` that encloses fields, since pandas takes only one."""
    edge = rf"[^{re.escape(sep)}\n]" if sep else r"\S"
    field = "|".join(f"{mark}[^{mark}]*{mark}" for mark in map(re.escape, quotes))
    found = re.findall(f"(?<!{edge})(?:{field})(?!{edge})", text) if len(quotes) > 1 else []
    if len(used := {each[0] for each in found}) > 1:
        raise ValueError(f"Fields are quoted in more than one way. Pass one of {quotes} as quote=.")
    return used.pop() if used else quotes[:1]
