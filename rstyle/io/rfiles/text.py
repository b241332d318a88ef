"""R's strings: their encodings, and reading many at once.

In the binary format a string is four bytes of flags, four of length (−1 for NA), and its text.
"""

import codecs
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

STRING_TYPE = 9
BYTES, LATIN1, UTF8 = 1 << 13, 1 << 14, 1 << 15
MARKS = BYTES | LATIN1 | UTF8
ASCII = 1 << 18
HEADER = 8
# Repeats are looked for if the first SAMPLE strings have one, and none is longer than this.
SAMPLE, LONGEST_SHARED = 200, 64
MIXER = np.uint64(0x9E3779B97F4A7C15)


class Decoder:
    """Decodes each string by its mark. One without a mark is in the `native` encoding."""

    def __init__(self, native: str) -> None:
        # R reads Latin-1 as its superset from Windows, and shows "bytes" as escapes.
        self._codecs = {0: native, UTF8: "utf-8", LATIN1: "cp1252"}

    def decode(self, content: bytes, flags: int, strict: bool) -> str:
        mark = flags & MARKS
        codec = self._codecs.get(mark, "ascii")
        try:
            return content.decode(codec, "strict" if strict and not mark else "backslashreplace")
        except UnicodeError:
            raise UnicodeError(
                f"The text {content[:40]!r} is not {codec}. Pass the encoding of the R session "
                'that saved it, such as encoding="latin1".'
            ) from None

    def leading_strings(self, window: bytes, most: int, strict: bool) -> tuple[np.ndarray, int]:
        """Up to `most` strings from the start of `window`, and how many bytes they take.

        It may stop at any string that is unusual, even the first.
        """
        starts, flags, lengths = (part[:most] for part in _find_strings(window))
        if not len(starts):
            return np.empty(0, dtype=object), 0
        sizes = HEADER + np.maximum(lengths, 0)
        codes, chosen = _distinct(window, starts, sizes)
        strings = np.empty(len(chosen), dtype=object)
        strings[:] = self._texts(window, starts[chosen], sizes[chosen], flags[chosen], strict)
        strings[lengths[chosen] < 0] = None
        return strings[codes], int(starts[-1] + sizes[-1])

    def _texts(
        self, window: bytes, starts: np.ndarray, sizes: np.ndarray, flags: np.ndarray, strict: bool
    ) -> list[str]:
        """In one call if they share an encoding, and otherwise one by one."""
        marks = np.unique(flags[(flags & ASCII == 0) & (sizes > HEADER)] & MARKS).tolist() or [UTF8]
        if len(marks) == 1 and marks[0] in self._codecs:
            with suppress(UnicodeError):
                joined = _joined(window, starts, sizes).decode(self._codecs[marks[0]])
                if len(texts := joined.split("\0")[1:]) == len(starts):
                    return texts
        spans = zip(starts.tolist(), sizes.tolist(), flags.tolist(), strict=True)
        return [
            self.decode(window[at + HEADER : at + size], own, strict) for at, size, own in spans
        ]


def python_codec(name: str) -> str:
    """The codec for the encoding that a file names. UTF-8 stands in for ASCII and the unknown."""
    try:
        is_usable = b"a\0\\u".decode(name) == "a\0\\u" and codecs.lookup(name).name != "ascii"
    except (LookupError, ValueError):
        is_usable = False
    return name if is_usable else "utf-8"


def _find_strings(window: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, flags and lengths of the strings that follow one another from byte 0.

    Text holds no zero byte, so little but a header looks like one. Every look-alike is found at
    once, and they are believed for as long as each begins where the one before it ends.
    """
    count = max(len(window) - HEADER + 1, 0)
    octets = np.frombuffer(window, np.uint8)
    starts = np.flatnonzero((octets[:count] == 0) & (octets[3 : count + 3] == STRING_TYPE))
    headers = np.ndarray(count, ">i8", window, strides=1)[starts].astype(np.int64)
    flags, lengths = headers >> 32, headers.astype(np.int32)
    fits = (flags & 0xF00 == 0) & (lengths >= -1) & (lengths <= len(window) - HEADER - starts)
    starts, flags, lengths = starts[fits], flags[fits], lengths[fits]
    expected = np.append(0, starts + HEADER + np.maximum(lengths, 0))
    believed = np.argmax(np.append(starts, -1) != expected)
    return starts[:believed], flags[:believed], lengths[:believed]


def _distinct(window: bytes, starts: np.ndarray, sizes: np.ndarray) -> tuple[Any, np.ndarray]:
    """Which strings to decode, and an index that spreads them over all.

    A column of text mostly repeats a few short values, which then share their memory.
    """
    everything = slice(None), np.arange(len(starts))
    spans = zip(starts[:SAMPLE].tolist(), sizes[:SAMPLE].tolist(), strict=True)
    sample = {window[at : at + size] for at, size in spans}
    if len(sample) == SAMPLE or sizes.max() > LONGEST_SHARED:
        return everything
    # Each string with its header, as a row of words that is zero past its end.
    width = -(-int(sizes.max()) // 8) * 8
    rows = np.ndarray(len(window), f"V{width}", window + bytes(width), strides=1)[starts]
    masks = (np.tri(width + 1, width, -1, np.uint8) * 255).view(np.uint64)
    words = rows.view(np.uint64).reshape(len(starts), -1) & masks.take(sizes, axis=0)
    hashes = words[:, 0].copy()
    for word in words.T[1:]:
        hashes = (hashes ^ hashes >> 29) * MIXER + word
    codes, distinct = pd.factorize(hashes)
    chosen = np.empty(len(distinct), dtype=np.intp)
    chosen[codes] = everything[1]
    is_exact = np.array_equal(words.take(chosen[codes], axis=0), words)
    return (codes, chosen) if is_exact else everything


def _joined(window: bytes, starts: np.ndarray, sizes: np.ndarray) -> bytes:
    """The texts, each after one zero byte."""
    kept = sizes - HEADER + 1
    places = np.cumsum(kept) - kept
    sources = np.repeat(starts + HEADER - 1 - places, kept) + np.arange(kept.sum())
    joined = np.frombuffer(window, np.uint8).take(sources)
    joined[places] = 0
    return joined.tobytes()
