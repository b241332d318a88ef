"""From a text to its terms."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

from rstyle.io.shipped import shipped

# Unicode's categories. With these symbols, the ASCII characters are those of R's [[:punct:]].
PUNCTUATION = ("P", "Sc", "Sk", "Sm")
# Punctuation that stands inside words: apostrophes, hyphens, and Catalan's and Hebrew's marks.
JOINERS = "\u2019\u2010\u2011\u00b7\u05be\u05f3\u05f4"
# Soft hyphens, word joiners, byte-order marks and marks of direction.
INVISIBLE = re.compile("[\u00ad\u2060\ufeff\u200e\u200f]")
ZERO_WIDTH_SPACE = "\u200b"
CONTRACTED = ("'s", "'m", "'re", "'ve", "'d", "'ll", "n't")
LEAST_LENGTH = 3


def canonical(text: str) -> str:
    """One spelling for what looks the same, such as é and e with an accent after it."""
    return text if text.isascii() else unicodedata.normalize("NFC", INVISIBLE.sub("", text))


@cache
def english_stopwords() -> frozenset[str]:
    words = (shipped("data") / "english.stop").read_text(encoding="utf-8").split()
    contractions = {word + ending for word in words for ending in CONTRACTED}
    return frozenset({*words, *contractions, "can't", "cannot", "won't", "shan't"})


@cache
def _characters(categories: tuple[str, ...]) -> str:
    # No punctuation or digit lies beyond Unicode's first two planes.
    every = map(chr, range(0x20000))
    return "".join(each for each in every if unicodedata.category(each).startswith(categories))


class Tokenizer:
    """DocumentTermMatrix's options, already checked."""

    def __init__(
        self,
        split: Callable[[str], Iterable[str]] | None,
        lower: bool,
        removes_punctuation: bool,
        removes_numbers: bool,
        stopwords: Iterable[str],
        stem: Callable[[str], str] | None,
        lengths: tuple[float, ...] | None,
        ngrams: list[int],
    ) -> None:
        self.split, self.lower, self.stem = split, lower, stem
        self.lengths, self.ngrams = lengths, ngrams
        self.stopwords = {_plain_apostrophes(self._cased(canonical(word))) for word in stopwords}
        marks = _characters(PUNCTUATION) if removes_punctuation else ""
        digits = _characters(("Nd",)) if removes_numbers else ""
        # As in tm, ASCII punctuation just goes. Other marks, such as a dash or a Chinese comma,
        # have no spaces around them, and so they part words.
        parting = {mark for mark in marks if not mark.isascii() and mark not in JOINERS}
        self.edges = "".join(set(marks) - parting)
        self.spaces = dict.fromkeys(map(ord, {*parting, ZERO_WIDTH_SPACE}), " ")
        self.removed = dict.fromkeys(map(ord, marks + digits))
        # The words found, each with its number. Most tokens are repeats, so theirs are kept too.
        self.words: dict[str, int] = {"": 0}
        self._number = cache(
            lambda token: self.words.setdefault(self._word(token), len(self.words))
        )

    def numbers(self, text: str) -> Iterable[int]:
        """The numbers of the words that are kept, from 1."""
        return filter(None, map(self._number, self._tokens(canonical(text))))

    def can_give(self, term: str) -> bool:
        """False only if no text could have this term."""
        if self.split is not None or self.stem is not None:
            return True
        words = term.split(" ")
        return len(words) in self.ngrams and all(self._word(word) == word for word in words)

    def _tokens(self, text: str) -> Iterable[str]:
        if self.split is None:
            return (text if text.isascii() else text.translate(self.spaces)).split()
        tokens = self.split(text)
        if isinstance(tokens, str):
            raise TypeError("tokenize must give a list of words, not one string.")
        return tokens

    def _cased(self, text: str) -> str:
        return text.lower() if self.lower else text

    def _word(self, token: str) -> str:
        """The token as it is counted, or nothing."""
        token = self._cased(token.strip())
        word = canonical(token.translate(self.removed))
        # Before its apostrophe goes, "we'll" is not yet "well".
        spellings = (token.strip(self.edges), word)
        if not word or not self.stopwords.isdisjoint(map(_plain_apostrophes, spellings)):
            return ""
        word = word if self.stem is None else self.stem(word)
        if self.lengths is not None:
            return word if self.lengths[0] <= len(word) <= self.lengths[1] else ""
        return word if len(word) >= LEAST_LENGTH or any(map(_is_wide_letter, word)) else ""


def _is_wide_letter(character: str) -> bool:
    """As in Chinese, Japanese or Korean, where it is a syllable or a word in itself."""
    return character.isalpha() and unicodedata.east_asian_width(character) == "W"


def _plain_apostrophes(word: str) -> str:
    return word.replace("\u2019", "'")
