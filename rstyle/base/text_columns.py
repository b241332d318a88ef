"""The names and types that R gives to the columns of a text table."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, warn
from rstyle.base.text import NAME, RESERVED_WORDS
from rstyle.base.text_layout import NUMBER
from rstyle.base.vectors import sorted_factor

COLUMN_CLASSES = ("character", "factor", "numeric", "integer", "logical", "Date", "NULL")
LOGICALS = {"TRUE": True, "True": True, "true": True, "T": True}
LOGICALS |= {"FALSE": False, "False": False, "false": False, "F": False}
# A number in any convention, with a currency, a percent sign or brackets for a minus.
DRESSED_NUMBER = r"[-+−(]?[$€£¥]?\s?[-−]?\d+([.,'’\s]\d{3})*([.,]\d+)?\s?[%$€£]?[-)]?"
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

    def convert(self, name: str, column: pd.Series, wanted: str | None) -> Any:
        """The column as the class `wanted`, or as whichever fits. pandas has read plain numbers."""
        if column.dtype.kind in "fiub":
            return column.to_numpy()
        if wanted is None and self.dec == "." and column.dtype != object:
            with suppress(ValueError):  # The usual reason for numbers left as text is a blank.
                numbers = pd.to_numeric(column.mask(column == ""))
                return numbers.to_numpy(dtype=None if numbers.dtype.kind == "i" else float)
        codes, distinct = pd.factorize(column)
        raw = pd.Series(distinct).astype(str)
        texts = raw.str.strip()
        is_missing = texts.isin(self.na_strings).to_numpy()
        known = texts[~is_missing & (texts != "")]
        is_prose = wanted is None and _is_prose(known)
        if wanted not in ("character", "factor") and not is_prose:
            known = known.astype(object)  # Python's regular expressions, whatever pandas stores.
            values = self._typed(name, known, wanted)
            if values is not None:
                spread = values.reindex(codes)
                if pd.api.types.infer_dtype(values) == "boolean":
                    return spread.astype("boolean" if spread.isna().any() else bool).array
                return spread.to_numpy()
            counts = np.bincount(codes[codes >= 0], minlength=len(raw))
            self._question_text(name, raw[known.index].astype(object), counts[known.index])
        kept = (texts if self.strip_white else raw).mask(is_missing)
        words = kept.infer_objects().reindex(codes).array
        is_factor = wanted == "factor" or (wanted is None and self.as_factors)
        return sorted_factor(pd.Series(words)) if is_factor else words

    def _numbers(self, texts: pd.Series) -> pd.Series:
        """Those of `texts` that are numbers, as numbers."""
        dec, whole = re.escape(self.dec), r"\d+"
        if self.thousands:
            whole = rf"(?:\d{{1,3}}(?:{re.escape(self.thousands)}\d{{2,3}})+|\d+)"
        pattern = (
            rf"(?ai)[-+]?(?:(?:{whole}(?:{dec}\d*)?|{dec}\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)"
        )
        plain = texts[texts.str.fullmatch(pattern).astype(bool)]
        plain = plain.str.replace(self.thousands, "").str.replace(self.dec, ".")
        return plain.astype(np.int64 if plain.str.fullmatch(r"[-+]?\d{1,18}").all() else float)

    def _typed(self, name: str, texts: pd.Series, wanted: str | None) -> pd.Series | None:
        if wanted is None:
            # R would turn a column of sexes that are all F into FALSE.
            if texts.isin(LOGICALS).all() and set(texts) not in (set(), {"T"}, {"F"}):
                return texts.map(LOGICALS)
            numbers = self._numbers(texts)
            return numbers if len(numbers) == len(texts) else None
        if wanted == "logical":
            values = texts.map(LOGICALS).dropna()
        elif wanted == "Date":
            values = pd.to_datetime(texts, format="ISO8601", errors="coerce").dropna()
        else:
            values = self._numbers(texts)
            values = values[values % 1 == 0] if wanted == "integer" else values.astype(float)
        if len(values) < len(texts):
            raise ValueError(
                f"colClasses says that {name!r} is {wanted}, but it has "
                f"{listing(texts.drop(values.index), 3)}. See na_strings= and dec=."
            )
        return values

    def _question_text(self, name: str, raw: pd.Series, counts: np.ndarray) -> None:
        """Speak up about a column that stays text but was probably meant otherwise."""
        texts = raw.str.strip()
        odd = texts.drop(self._numbers(texts).index)
        as_text = AS_TEXT.format(name=name)
        if odd.str.fullmatch(r"(?a)[-+]?\d+([.,]\d{3})*([.,]\d+)?([eE][-+]?\d+)?").all():
            other = "," if self.dec == "." else "."
            groups = rf"[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{self.dec}\d+)?"
            fixes = [f'dec="{other}"'] * bool(odd.str.count(rf"\{other}").max() == 1)
            fixes += [f'thousands="{other}"'] * bool(odd.str.fullmatch(groups).all())
            raise ValueError(
                f"The column {name!r} has numbers written like {listing(odd, 2)}. "
                f"Pass {' or '.join(fixes) or 'dec= and thousands='} to say what is meant. "
                + as_text
            )
        is_odd = texts.index.isin(odd.index)
        if odd.str.fullmatch(DRESSED_NUMBER).all():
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
            _question_levels(name, texts if self.strip_white else raw)


def _is_prose(texts: pd.Series) -> bool:
    if len(texts) <= MOST_LEVELS:
        return False
    first = texts.iloc[:MOST_LEVELS]
    return sum(bool(re.fullmatch(f"{DRESSED_NUMBER}|{NUMBER.pattern}", t)) for t in first) < 100


def _question_levels(name: str, levels: pd.Series) -> None:
    """Speak up about spaces and accents that cannot be seen."""
    levels = levels.drop_duplicates()
    padded = levels[levels.str.strip().duplicated(keep=False)]
    twins = levels[levels.str.normalize("NFC").duplicated()]
    if levels.str.startswith(" ").all():
        warn(f"Every value of {name!r} begins with a space. strip_white=True removes it.")
    elif len(padded):
        warn(
            f"The column {name!r} has values that differ only in spaces, such as "
            f"{listing(sorted(padded, key=str.strip)[:2])}. strip_white=True merges them."
        )
    elif len(twins):
        warn(
            f"The column {name!r} spells {listing(twins, 2)} in two ways that look alike. "
            'Its .str.normalize("NFC") merges them.'
        )
