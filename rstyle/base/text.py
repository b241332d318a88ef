"""How R writes values as text, and how it sorts text."""

import math
import re
import unicodedata
from typing import Any

import numpy as np

# An English locale puts these before digits and letters, in this order.
PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
# Unicode does not take these apart, but an English locale sorts them as letters with an accent.
STROKED_AND_JOINED = {
    ord(case(letter)): case(plain) + "\N{COMBINING LONG SOLIDUS OVERLAY}"
    for letter, plain in {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "æ": "ae", "œ": "oe"}.items()
    for case in (str.lower, str.upper)
}
RESERVED_WORDS = re.compile(
    r"if|else|repeat|while|function|for|next|break|in|TRUE|FALSE|NULL|Inf|NaN|NA|\."
)
NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
PLAIN_NAME = re.compile(rf"(?!(?:{RESERVED_WORDS.pattern})\Z){NAME}")
NOT_FINITE = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}


def collation_key(text: str) -> tuple[Any, ...]:
    """Sorts as R does in an English locale: by letters, then accents, then lower case first."""
    if text.isascii() and text.islower():  # Of those with the same letters, this one comes first.
        return (text.translate(_ranks),)
    decomposed = unicodedata.normalize("NFKD", text).translate(STROKED_AND_JOINED)
    folded = decomposed.casefold()
    accents = "\0" * len(text) if text.isascii() else "".join(map(_accent, folded))
    return folded.translate(_ranks), accents, bytes(map(str.isupper, decomposed)), text


def _accent(letter: str) -> str:
    return letter if unicodedata.combining(letter) else "\0"


class _Ranks(dict[int, str]):
    """For each character, text that sorts as it does. "/" is past PUNCTUATION, and before "0"."""

    def __missing__(self, code: int) -> str:
        if (letter := chr(code)) in PUNCTUATION:
            rank = chr(PUNCTUATION.index(letter))
        else:
            rank = letter if letter.isalnum() else "/" + letter
        return self.setdefault(code, "" if unicodedata.combining(letter) else rank)


_ranks = _Ranks()


def number_texts(numbers: list[float], digits: int, scipen: int = 0) -> list[str]:
    """Doubles as R writes them together, with the decimals that show each to `digits` digits.

    They are in fixed notation, unless scientific is over `scipen` characters shorter.
    """
    finite = [number + 0.0 for number in numbers if math.isfinite(number)]
    decimals = figures = 0
    for number in finite:
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
        needed = len(mantissa.rstrip("0")[2:])
        figures, decimals = max(figures, needed), max(decimals, needed - int(exponent))
    fixed = [f"{number:.{decimals}f}" for number in finite]
    scientific = [f"{number:.{figures}e}" for number in finite]
    is_fixed = not finite or max(map(len, fixed)) <= max(map(len, scientific)) + scipen
    texts = iter(fixed if is_fixed else scientific)
    return [next(texts) if math.isfinite(each) else NOT_FINITE[str(each)] for each in numbers]


def number_text(value: float, digits: int = 15, scipen: int = 0) -> str:
    return number_texts([value], digits, scipen)[0]


def level_text(level: Any) -> str:
    """A level as it appears in a column's name: True is TRUE, and 2.0 is 2."""
    if type(level) is str:
        return level
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, float | np.floating):
        return str(int(level)) if float(level).is_integer() else number_text(float(level))
    return str(level)


def backticked(name: str) -> str:
    """`name` as a formula must spell it."""
    if PLAIN_NAME.fullmatch(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
