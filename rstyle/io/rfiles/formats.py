"""A file's header, and the values in each of R's three formats: XDR, native binary and ASCII."""

import re
import struct
from abc import ABC, abstractmethod

import numpy as np

from rstyle.io.rfiles.objects import NA_DOUBLE, NA_INTEGER
from rstyle.io.rfiles.stream import DamagedError, Stream
from rstyle.io.rfiles.text import STRING_TYPE, Decoder, python_codec

HEADER = re.compile(rb"(?P<workspace>RD[XAB][23]\r?\n)?(?P<format>[XB]\n|A\r?\n)")
FIRST_VERSION = re.compile(rb"RD[XAB]1\r?\n")
ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
CONTROLS = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))
LONGEST_NUMBER = 64
# The memory of a string in an array, beyond its text.
STRING_BYTES = 64
# Reading strings in bulk pays only for more than this many.
FEW_STRINGS = 64
WINDOW = 1 << 18


class Format(ABC):
    """Reads the values that objects are made of."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.decoder = Decoder("utf-8")

    @abstractmethod
    def integer(self) -> int: ...

    @abstractmethod
    def _numbers(self, dtype: np.dtype, count: int) -> np.ndarray: ...

    @abstractmethod
    def _characters(self, size: int) -> bytes: ...

    def count(self) -> int:
        """The length of a vector."""
        count = self.integer()
        if count == -1:
            count = self.integer() << 32 | self.integer() & 0xFFFFFFFF
        if count < 0:
            raise DamagedError("it gives a negative length")
        return count

    def numbers(self, dtype: np.dtype, count: int) -> np.ndarray:
        # They are held as stored, as parsed, and as converted.
        self.stream.reserve(count * (2 * dtype.itemsize + 8), count)
        return self._numbers(dtype, count)

    def counted_bytes(self) -> bytes | None:
        size = self.integer()
        if size < -1:
            raise DamagedError("it gives a negative length")
        self.stream.reserve(3 * size, size)
        return None if size == -1 else self._characters(size)

    def string(self, strict: bool) -> str | None:
        """None for NA. Unless `strict`, text that will not decode is escaped."""
        flags = self.integer()
        if flags & 0xFF != STRING_TYPE:
            raise DamagedError("something else stands where text should be")
        content = self.counted_bytes()
        return None if content is None else self.decoder.decode(content, flags, strict)

    def strings(self, count: int, strict: bool) -> np.ndarray:
        self.stream.reserve(count * STRING_BYTES, count)
        strings, done = np.empty(count, dtype=object), 0
        while done < count:
            # A few are read singly between runs, which gets past whatever ended the run.
            run = self._run_of_strings(count - done, strict) if count - done > FEW_STRINGS else ()
            strings[done : done + len(run)] = run
            start, done = done + len(run), min(done + len(run) + FEW_STRINGS, count)
            strings[start:done] = [self.string(strict) for _ in range(start, done)]
        return strings

    def _run_of_strings(self, most: int, strict: bool) -> np.ndarray:
        """As many of the next strings as the format can read in bulk."""
        return np.empty(0, dtype=object)


class Binary(Format):
    """From `serialize(xdr=FALSE)`, on a little-endian machine."""

    order = "<"

    def integer(self) -> int:
        return struct.unpack(self.order + "i", self.stream.take(4))[0]

    def _numbers(self, dtype: np.dtype, count: int) -> np.ndarray:
        content = self.stream.take(count * dtype.itemsize)
        return np.frombuffer(content, dtype.newbyteorder(self.order)).astype(dtype)  # type: ignore[arg-type]

    def _characters(self, size: int) -> bytes:
        return self.stream.take(size)


class Xdr(Binary):
    """R's default."""

    order = ">"

    def _run_of_strings(self, most: int, strict: bool) -> np.ndarray:
        window = self.stream.peek(min(WINDOW, most * STRING_BYTES))
        strings, size = self.decoder.leading_strings(window, most, strict)
        self.stream.reserve(size)
        self.stream.take(size)
        return strings


class Ascii(Format):
    """From `ascii=TRUE`: one value on each line."""

    def integer(self) -> int:
        word = self.stream.line(LONGEST_NUMBER)
        return NA_INTEGER if word == b"NA" else int(word)

    def _double(self) -> float:
        word = self.stream.line(LONGEST_NUMBER).decode("latin1")
        return NA_DOUBLE if word == "NA" else float.fromhex(word) if "x" in word else float(word)

    def _byte(self) -> int:
        return int(self.stream.line(LONGEST_NUMBER), 16)

    def _numbers(self, dtype: np.dtype, count: int) -> np.ndarray:
        if dtype.kind == "c":
            return self._numbers(np.dtype(float), 2 * count).view(dtype)
        read = {"i": self.integer, "f": self._double, "u": self._byte}[dtype.kind]
        return np.fromiter((read() for _ in range(count)), dtype, count)

    def _characters(self, size: int) -> bytes:
        content = ESCAPE.sub(_unescaped, self.stream.line(4 * size))
        if len(content) != size:
            raise DamagedError("some text does not have its stated length")
        return content


def _unescaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else CONTROLS.get(code[0], code[0])])


def read_header(stream: Stream, encoding: str | None) -> tuple[Format, bool]:
    """The file's format, and whether it is a workspace from `save`."""
    start = stream.peek(16)
    if FIRST_VERSION.match(start):
        raise DamagedError("it has the format of R before 1.4")
    if not (header := HEADER.match(start)):
        raise DamagedError("it does not begin as a file from R's save or saveRDS does")
    stream.take(header.end())
    formats: dict[bytes, type[Format]] = {b"X": Xdr, b"B": Binary, b"A": Ascii}
    values = formats[header["format"][:1]](stream)
    version, _written_by, _readable_by = values.integer(), values.integer(), values.integer()
    if version not in (2, 3):
        raise DamagedError(f"it has format version {version}, and only 2 and 3 are known")
    native = (values.counted_bytes() if version == 3 else None) or b"utf-8"
    values.decoder = Decoder(encoding or python_codec(native.decode("latin1")))
    return values, bool(header["workspace"])
