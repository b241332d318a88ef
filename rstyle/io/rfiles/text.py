"""R's strings: their encodings, and reading many at once.

In the binary format a string is four bytes of flags, four of length (−1 for NA), and its text.
"""

import codecs

import numpy as np

STRING_TYPE = 9
BYTES, LATIN1, UTF8 = 1 << 13, 1 << 14, 1 << 15
MARKS = BYTES | LATIN1 | UTF8
ASCII = 1 << 18
HEADER = 8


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
        strings = np.empty(len(starts), dtype=object)
        if not len(starts):
            return strings, 0
        ends = starts + HEADER + np.maximum(lengths, 0)
        joined = _joined(window, starts, ends[-1])
        marks = set((flags[(flags & ASCII == 0) & (lengths > 0)] & MARKS).tolist())
        texts = []
        if len(marks) <= 1:
            texts = self.decode(joined, max(marks, default=0), strict=False).split("\0")[1:]
        # Escapes may stand for bytes that would not decode, which only a second look can tell.
        if len(texts) != len(starts) or (strict and marks == {0} and not self._is_native(joined)):
            spans = zip((starts + HEADER).tolist(), ends.tolist(), flags.tolist(), strict=True)
            texts = [self.decode(window[start:end], mark, strict) for start, end, mark in spans]
        strings[:] = texts
        strings[lengths < 0] = None
        return strings, int(ends[-1])

    def _is_native(self, content: bytes) -> bool:
        try:
            content.decode(self._codecs[0])
        except UnicodeError:
            return False
        return True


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


def _joined(window: bytes, starts: np.ndarray, size: int) -> bytes:
    """The texts, each after one zero byte: the first of its header."""
    kept = np.ones(size, dtype=bool)
    np.ndarray(size - HEADER + 1, np.int64, kept, strides=1)[starts] = 0
    kept[starts] = True
    return np.frombuffer(window, np.uint8, size)[kept].tobytes()
