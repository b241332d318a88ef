"""The names and types that R gives to the columns of a text table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from rstyle.base.errors import listing, warn
from rstyle.base.text import NAME, RESERVED_WORDS
from rstyle.base.vectors import sorted_factor
from rstyle.io.text_layout import NUMBER

COLUMN_CLASSES = ("character", "factor", "numeric", "integer", "logical", "Date", "NULL")
LOGICALS = {"TRUE": True, "True": True, "true": True, "T": True}
LOGICALS |= {"FALSE": False, "False": False, "false": False, "F": False}
# A number in any convention, with a currency, a percent sign or brackets for a minus.
DRESSED_NUMBER = r"[-+−(]?[$€£¥]?\s?[-−]?\d+([.,'’\s]\d{3})*([.,]\d+)?\s?[%$€£]?[-)]?"
GROUPED_NUMBER = r"(?a)[-+]?\d+([.,]\d{3})*([.,]\d+)?([eE][-+]?\d+)?"
# A column with more distinct texts than this, hardly any of them numbers, is names or prose.
MOST_LEVELS = 1000
AS_TEXT = 'If it is text, pass colClasses={{{name!r}: "character"}}.'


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


@dataclass(frozen=True)
class Conversion:
    """How text becomes values. Each distinct text is looked at once."""

    dec: str
    thousands: str
    na_strings: list[str]
    strip_white: bool
    as_factors: bool

    def convert(self, name: str, column: Any, wanted: str | None) -> Any:
        """The array as the class `wanted`, or as whichever fits. pandas has read plain numbers."""
        if column.dtype.kind in "fiub":
            return column
        codes, distinct = pd.factorize(column)
        raw = list(map(str, np.asarray(distinct, object)))
        texts = list(map(str.strip, raw))
        is_missing = np.fromiter(map(set(self.na_strings).__contains__, texts), bool, len(texts))
        is_known = ~is_missing & np.fromiter(map(bool, texts), bool, len(texts))
        known = list(compress(texts, is_known.tolist()))
        if wanted not in ("character", "factor") and not (wanted is None and _is_prose(known)):
            if (values := self._typed(name, known, wanted)) is not None:
                spread = _spread(values, np.where(is_known, np.cumsum(is_known) - 1, -1), codes)
                is_plain = values.dtype == "boolean" and not spread.isna().any()
                return spread.to_numpy(bool) if is_plain else spread
            counts = np.bincount(codes + 1)[1:][is_known]
            self._question_text(name, list(compress(raw, is_known)), counts)
        words = pd.Index(texts if self.strip_white else raw, dtype=str).values
        places = np.where(is_missing, -1, np.arange(len(raw)))
        if wanted == "factor" or (wanted is None and self.as_factors):
            factor = sorted_factor(take(words, places, allow_fill=True))
            return factor.take(codes, allow_fill=True)
        return _spread(words, places, codes)

    @cached_property
    def _number(self) -> re.Pattern[str]:
        dec, whole = re.escape(self.dec), r"\d+"
        if self.thousands:
            whole = rf"(?:\d{{1,3}}(?:{re.escape(self.thousands)}\d{{2,3}})+|\d+)"
        return re.compile(
            rf"(?ai)[-+]?(?:(?:{whole}(?:{dec}\d*)?|{dec}\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)"
        )

    def _numbers(self, texts: list[str]) -> np.ndarray:
        plain = [text.replace(self.thousands, "").replace(self.dec, ".") for text in texts]
        kind = int if _all_match(r"[-+]?\d{1,18}", plain) else float
        return np.fromiter(map(kind, plain), np.int64 if kind is int else float, len(plain))

    def _typed(self, name: str, texts: list[str], wanted: str | None) -> Any:
        """A value for each of `texts`, or None if no class was asked for and none fits."""
        values: Any
        if wanted is None:
            # R would turn a column of sexes that are all F into FALSE.
            if LOGICALS.keys() >= set(texts) and set(texts) not in (set(), {"T"}, {"F"}):
                return self._typed(name, texts, "logical")
            return self._numbers(texts) if _all_match(self._number, texts) else None
        if wanted == "logical":
            values = pd.array(list(map(LOGICALS.get, texts)), "boolean")
            fits = ~values.isna()
        elif wanted == "Date":
            values = pd.to_datetime(texts, format="ISO8601", errors="coerce").array
            fits = ~values.isna()
        else:
            fits = np.array([bool(self._number.fullmatch(text)) for text in texts], bool)
            values = self._numbers(list(compress(texts, fits)))
            if wanted == "integer":
                fits[fits.copy()] = np.isfinite(values) & (values == np.floor(values))
            else:
                values = values.astype(float)
        if not fits.all():
            raise ValueError(
                f"colClasses says that {name!r} is {wanted}, but it has "
                f"{listing(list(compress(texts, ~fits)), 3)}. See na_strings= and dec=."
            )
        return values

    def _question_text(self, name: str, raw: list[str], counts: np.ndarray) -> None:
        """Speak up about a column that stays text but was probably meant otherwise."""
        texts = list(map(str.strip, raw))
        is_odd = [not self._number.fullmatch(text) for text in texts]
        odd, as_text = list(compress(texts, is_odd)), AS_TEXT.format(name=name)
        if _all_match(GROUPED_NUMBER, odd):
            other = "," if self.dec == "." else "."
            groups = rf"[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{self.dec}\d+)?"
            fixes = [f'dec="{other}"'] * (max(text.count(other) for text in odd) == 1)
            fixes += [f'thousands="{other}"'] * _all_match(groups, odd)
            raise ValueError(
                f"The column {name!r} has numbers written like {listing(odd, 2)}. "
                f"Pass {' or '.join(fixes) or 'dec= and thousands='} to say what is meant. "
                + as_text
            )
        if _all_match(DRESSED_NUMBER, odd):
            warn(
                f"The column {name!r} stays text, because its numbers are written like "
                f"{listing(odd, 2)}. Save them as plain numbers, or see thousands=. {as_text}"
            )
        elif 2 * counts[is_odd].sum() <= counts.sum():
            warn(
                f"The column {name!r} is mostly numbers, but stays text because of "
                f"{listing(odd, 3)}. For a missing value pass na_strings=, and for a line that is "
                f"not data pass skip=, nrows= or comment_char=. {as_text}"
            )
        else:
            _question_levels(name, list(dict.fromkeys(texts if self.strip_white else raw)))


def _all_match(pattern: str | re.Pattern[str], texts: list[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, texts))


def _spread(values: Any, places: np.ndarray, codes: np.ndarray) -> Any:
    """`values[places[codes]]`, where −1 in either is missing."""
    return take(values, np.append(places, -1)[codes], allow_fill=True)


def _is_prose(texts: list[str]) -> bool:
    if len(texts) <= MOST_LEVELS:
        return False
    is_number = re.compile(f"{DRESSED_NUMBER}|{NUMBER.pattern}").fullmatch
    return sum(map(bool, map(is_number, texts[:MOST_LEVELS]))) < 100


def _question_levels(name: str, levels: list[str]) -> None:
    """Speak up about spaces and accents that cannot be seen."""
    spellings = Counter(map(str.strip, levels))
    padded = [level for level in levels if spellings[level.strip()] > 1]
    firsts: dict[str, str] = {}
    twins = [t for t in levels if firsts.setdefault(unicodedata.normalize("NFC", t), t) != t]
    if all(level.startswith(" ") for level in levels):
        warn(f"Every value of {name!r} begins with a space. strip_white=True removes it.")
    elif padded:
        warn(
            f"The column {name!r} has values that differ only in spaces, such as "
            f"{listing(sorted(padded, key=str.strip)[:2])}. strip_white=True merges them."
        )
    elif twins:
        warn(
            f"The column {name!r} spells {listing(twins, 2)} in two ways that look alike. "
            'Its .str.normalize("NFC") merges them.'
        )
