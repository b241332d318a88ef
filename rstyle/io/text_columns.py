"""The names and types that R gives to the columns of a text table."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from rstyle.base.arguments import choice
from rstyle.base.errors import listing, warn
from rstyle.base.text import NAME, RESERVED_WORDS
from rstyle.base.vectors import sorted_factor
from rstyle.io.text_layout import Layout

COLUMN_CLASSES = ("character", "factor", "numeric", "integer", "logical", "Date", "NULL")
LOGICALS = dict.fromkeys(["TRUE", "True", "true", "T"], True)
LOGICALS |= dict.fromkeys(["FALSE", "False", "false", "F"], False)
OTHER_MARK = {".": ",", ",": "."}
# A number in any convention, with a currency, a percent sign or brackets for a minus.
DRESSED_NUMBER = re.compile(r"[-+(]?[$€£¥]?\s?-?\d+([.,'\s]\d{3})*([.,]\d+)?\s?[%$€£]?[-)]?")


def make_names(names: Iterable[str]) -> list[str]:
    """R's make.names(unique=TRUE). Names that were valid already keep their spelling first."""
    given = list(names)
    valid = [re.sub(r"[^\w.]", ".", n if re.match(NAME, n) else f"X{n}") for n in given]
    valid = [f"{n}." if n != "." and RESERVED_WORDS.fullmatch(n) else n for n in valid]
    taken, seen = set(valid), set()
    for position in sorted(range(len(valid)), key=lambda j: valid[j] != given[j]):
        name, copy = valid[position], 0
        while name in seen and valid[position] in taken:
            copy += 1
            valid[position] = f"{name}.{copy}"
        taken.add(valid[position])
        seen.add(name)
    return valid


def column_classes(given: Any, labels: list[str], names: list[str]) -> list[str | None]:
    """`colClasses` for each column. A dict may use R's `labels`, or the file's `names`."""
    if given is None or isinstance(given, str):
        given = [given] * len(labels)
    elif isinstance(given, Mapping):
        if unknown := given.keys() - {*labels, *names}:
            raise ValueError(f"colClasses has {listing(unknown)}; the file has {listing(labels)}.")
        given = [given.get(a, given.get(b)) for a, b in zip(labels, names, strict=True)]
    elif len(given) != len(labels):
        raise ValueError(f"colClasses has {len(given)} classes, for {len(labels)} columns.")
    return [each and choice("colClasses", each, COLUMN_CLASSES) for each in given]


class Notation(NamedTuple):
    """How a file writes numbers. With `thousands=None`, any usual mark but `dec` groups digits."""

    dec: str
    thousands: str | None = None
    doubtful: str = ""  # The marks with which 1,200 or 1.200 has two readings in this file.

    @classmethod
    def shown_by(cls, columns: Iterable[Any], dec: Any, usual: str, thousands: Any) -> "Notation":
        """With no `dec`: the mark that these columns prove, or else the `usual` one, if any."""
        if dec:
            return cls(dec, thousands)
        fits = {mark: cls(mark).pattern().fullmatch for mark in ".,"}
        proven, denied = set(), set()
        for column in columns:
            if len(marks := [m for m in fits if all(map(fits[m], column))]) == 1:
                proven.add(marks[0])
            elif marks and any(map(str.isdigit, column)):
                # No format writes decimals as both 80 and 1.200.
                denied |= {text[-4] for text in column if re.search(r"[.,]\d\d0$", text)}
        if len(proven) == 1 and not proven & denied:
            return cls(dec := proven.pop(), thousands, usual.replace(dec, ""))
        return cls(usual or ".", thousands, OTHER_MARK.get(usual, ".,"))

    def _grouping(self) -> str:
        usual = OTHER_MARK.get(self.dec, "") + "’\xa0\u202f"
        return usual if self.thousands is None else self.thousands

    def pattern(self) -> re.Pattern[str]:
        dec, mark = re.escape(self.dec), f"[{re.escape(self._grouping())}]"
        # The pairs are India's: 12,34,567.
        groups = rf"|[1-9]\d{{0,2}}(?:{mark}\d\d)*(?:{mark}\d{{3}})+" if self._grouping() else ""
        digits = rf"(?:(?:\d+{groups})(?:{dec}\d*)?|{dec}\d+)(?:e[-+]?\d+)?"
        return re.compile(rf"(?ai)[-+−]?(?:{digits}|inf(?:inity)?|nan)")

    def numbers(self, name: str, texts: Any) -> np.ndarray:
        """The values of texts that match the pattern."""
        for mark in self.doubtful:
            marked = [text for text in texts if mark in text]
            if marked and all(map(Notation(OTHER_MARK[self.dec]).pattern().fullmatch, marked)):
                raise ValueError(
                    f"The column {name!r} has numbers written like {listing(marked, 2)}, which can "
                    f'be read in two ways. Pass dec="{mark}" or thousands="{mark}".'
                )
        marks = {**dict.fromkeys(self._grouping()), self.dec: ".", "−": "-"}
        plain = "\n".join(texts).translate(str.maketrans(marks)).split()
        try:
            return np.array(list(map(int, plain)), np.int64)
        except (ValueError, OverflowError):
            return np.array(list(map(float, plain)))


def convert(
    name: str, column: Any, wanted: str | None, as_is: bool, notation: Notation, layout: Layout
) -> Any:
    """The column as the class `wanted`, or as whichever fits. Each distinct text is read once."""
    codes, distinct = pd.factorize(column.values)
    raw = np.asarray(distinct, object)
    texts = np.array(list(map(str.strip, raw)), object)
    words = texts if layout.strip_white else raw
    is_missing = np.fromiter(map(layout.missing.__contains__, texts), bool, len(texts))
    is_known = ~is_missing & (texts != "")
    if wanted not in ("character", "factor"):
        if (values := _typed(name, texts[is_known], wanted, notation)) is not None:
            places = np.where(is_known, np.cumsum(is_known) - 1, -1)
            values = take(values, places[codes], allow_fill=True)
            return values.to_numpy(bool) if values.dtype == "boolean" and is_known.all() else values
        _question(name, words[is_known], np.bincount(codes)[is_known], notation)
    places = np.where(is_missing, -1, np.arange(len(words)))
    levels: Any = take(pd.Index(words, dtype=str).values, places, allow_fill=True)
    is_factor = wanted == "factor" or (wanted is None and not as_is)
    return (sorted_factor(levels) if is_factor else levels).take(codes)


def _typed(name: str, texts: np.ndarray, wanted: str | None, notation: Notation) -> Any:
    """A value for each of `texts`, or None if no class was asked for and none fits."""
    is_number = notation.pattern().fullmatch
    # R would turn a column of sexes that are all F into FALSE.
    is_logical = all(map(LOGICALS.__contains__, texts)) and list(texts) not in ([], ["T"], ["F"])
    if wanted == "logical" or (is_logical and not wanted):
        values: Any = pd.array(list(map(LOGICALS.get, texts)), "boolean")
    elif not wanted:
        return notation.numbers(name, texts) if all(map(is_number, texts)) else None
    elif wanted == "Date":
        values = pd.to_datetime(texts, format="ISO8601", errors="coerce").array
    else:
        values = notation.numbers(name, [text if is_number(text) else "nan" for text in texts])
    is_wrong = pd.isna(values) & (texts != "NaN")
    if wanted == "integer":
        is_wrong |= np.isinf(values) | (values != np.floor(values))
    if is_wrong.any():
        raise ValueError(
            f"colClasses says that {name!r} is {wanted}, but it has "
            f"{listing(texts[is_wrong], 3)}. See na_strings= and dec=."
        )
    return values.astype(float) if wanted == "numeric" else values


def _question(name: str, words: np.ndarray, counts: np.ndarray, notation: Notation) -> None:
    """Speak up about a column that stays text but was probably meant otherwise."""
    if not any(DRESSED_NUMBER.fullmatch(word.strip()) for word in words[:1000]):
        words, counts = words[:1000], counts[:1000]  # Names or prose: the first ones will do.
    is_number = notation.pattern().fullmatch
    is_odd = np.array([not is_number(word.strip()) for word in words])
    odd = words[is_odd]
    if 2 * counts[is_odd].sum() <= counts.sum() or all(map(DRESSED_NUMBER.fullmatch, odd)):
        warn(
            f"The column {name!r} is mostly numbers, but stays text because of {listing(odd, 3)}. "
            "Save plain numbers, or see na_strings=, thousands=, header=, skip= and nrows=. "
            f'If it is text, pass colClasses={{{name!r}: "character"}}.'
        )
    elif len({normalize("NFC", word.strip()) for word in words}) < len(words):
        warn(f"{name!r} spells a value in two ways: with spaces (see strip_white=True) or accents.")
