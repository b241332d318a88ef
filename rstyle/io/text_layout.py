"""The lines and fields of a text table, and the signs that it is being read the wrong way."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

SAMPLED_RECORDS = 50
SEPARATORS = {
    ";": 'sep=";" (and dec="," for decimal commas, or use read_csv2)',
    "\t": r'sep="\t"',
    ",": 'sep="," (or use read_csv)',
    "|": 'sep="|"',
    "": 'sep="" (or use read_table)',
}
NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?\s*")


class Record(NamedTuple):
    # Lines count from 1, as an editor shows them. A quoted field may span several.
    line: int
    last_line: int
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.fields)))

    @property
    def has_number(self) -> bool:
        return any(map(NUMBER.fullmatch, self.fields))

    def __str__(self) -> str:
        return f"Line {self.line} ({', '.join(self.fields)[:50].rstrip(', ')!r})"


@dataclass(frozen=True)
class Layout:
    """`sep` is "" for any white space. An empty `quote` or `comment` turns it off."""

    text: str
    sep: str
    quote: str
    comment: str
    skip: int
    strip_white: bool

    def records(self) -> Iterator[Record]:
        """The records after the skipped lines that have anything in them."""
        reader = csv.reader(
            self._lines(),
            delimiter=self.sep or " ",
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.strip_white or not self.sep,
        )
        line = self.skip + 1
        try:
            for fields in reader:
                record = Record(line, self.skip + reader.line_num, fields)
                if any(map(str.strip, fields)):
                    yield record
                line = record.last_line + 1
        except csv.Error:  # A field too long for the csv module, although not for pandas.
            return

    def _lines(self) -> Iterator[str]:
        quote, comment = re.escape(self.quote or "\n"), re.escape(self.comment)
        before_comment = re.compile(f"(?:[^{quote}{comment}]|{quote}[^{quote}]*{quote}?)*")
        for raw in islice(re.finditer(r".*\n|.+", self.text), self.skip, None):
            found = before_comment.match(raw[0]) if self.comment else None
            line = (found or raw)[0]
            yield line if self.sep else line.replace("\t", " ").strip(" \n") + "\n"

    def bytes_from(self, line: int) -> io.BytesIO:
        """The text as a UTF-8 file, opened at this line."""
        file = io.BytesIO(self.text.encode())
        for _ in range(line - 1):
            file.readline()
        return file

    def sample(self) -> list[Record]:
        return list(islice(self.records(), SAMPLED_RECORDS))


def quote_in_use(text: str, sep: str, quotes: str) -> str:
    """The one of `quotes` that encloses fields, since pandas takes only one."""
    if len(quotes) < 2:
        return quotes
    edge = rf"[^{re.escape(sep)}\n]" if sep else r"\S"
    fields = "|".join(f"{mark}[^{mark}]*{mark}" for mark in map(re.escape, quotes))
    used = {field[0] for field in re.findall(f"(?<!{edge})(?:{fields})(?!{edge})", text)}
    if len(used) > 1:
        raise ValueError(f"Fields are quoted in more than one way. Pass one of {quotes} as quote=.")
    return used.pop() if used else quotes[0]


def _usual_width(records: list[Record]) -> int:
    return Counter(len(record.fields) for record in records).most_common(1)[0][0]


def require_right_separator(layout: Layout, sample: list[Record]) -> None:
    """Refuse a file whose lines, the header included, split evenly on another separator."""
    width = _usual_width(sample)
    for sep, advice in SEPARATORS.items():
        is_possible = sep != layout.sep and (sep in layout.text if sep else width == 1)
        others = replace(layout, sep=sep).sample() if is_possible else []
        if not others or (other_width := _usual_width(others)) < 2:
            continue
        even = [record for record in others if len(record.fields) == other_width]
        if len(even) < 0.7 * len(others):
            continue
        splits_header = len(others[0].fields) >= other_width - (width == 1)
        if sep == "":  # Any sentence splits on spaces, so ask for more evidence.
            is_better = splits_header and all(r.has_number for r in even[1:])
            is_better &= len(others[0].fields) > 1 and not others[0].has_number
        else:
            is_unsplit = width == 1 or len(sample[0].fields) == 1
            is_better = is_unsplit or (splits_header and other_width > width)
        if is_better:
            raise ValueError(
                f"The fields seem to be separated by {repr(sep) if sep else 'spaces'}: "
                f"pass {advice}. "
                'If it is all text as it stands, pass colClasses="character".'
            )


def require_header_first(sample: list[Record]) -> None:
    """Refuse a title or notes above the header, which would otherwise become the names."""
    first, widest = sample[0], max(record.filled for record in sample)
    # R's write.csv and write.table leave out the name of the row names.
    lacks_one = first.filled == widest - 1 and not (first.fields[0] and first.fields[-1] == "")
    if first.filled == widest:
        return
    for record, below in zip(sample[1:], [*sample[2:], None], strict=False):
        if record.filled <= max(first.filled, widest - 2):
            continue
        names_numbers = not record.has_number and below is not None and below.has_number
        if names_numbers or (
            2 * first.filled <= widest and not lacks_one and not record.has_number
        ):
            raise ValueError(
                f"{first} looks like a title, and line {record.line} like the header. "
                f"Pass skip={record.line - 1}. If it is the header, pass col_names=."
            )
        return


def uneven(record: Record, width: int, advice: str) -> ValueError:
    count = len(record.fields)
    return ValueError(
        f"{record} has {count} {'field' if count == 1 else 'fields'}, not {width}. {advice}"
    )
