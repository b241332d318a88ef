"""The bytes of a file, expanded only as they are needed and within the memory limit."""

import bz2
import gzip
import importlib
import io
import lzma
import sys
from typing import Any

from rstyle.base.memory import require_memory

CHUNK = 1 << 20
# Asking for the limit is slow, so it is asked again only after this many more bytes.
CHECK_EVERY = 10_000_000
ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"


class DamagedError(ValueError):
    """The content breaks the format. The message completes "The file cannot be read: "."""


def _open_zstd(file: Any) -> Any:
    try:
        return importlib.import_module(ZSTD_MODULE).open(file)
    except ImportError:
        raise ImportError(
            "The file is compressed with zstd, which needs Python 3.14 or the package "
            'backports.zstd. Install that, or save the file in R with compress="xz".'
        ) from None


OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
}


class Stream:
    def __init__(self, content: bytes) -> None:
        self._file: Any = io.BytesIO(content)
        for signature, opener in OPENERS.items():
            if content.startswith(signature):
                self._file = opener(self._file)
        self._buffer = b""
        self._position = 0
        self._reserved = 0
        self._allowed = CHECK_EVERY

    def reserve(self, memory: int, stored: int = 0) -> None:
        """Count `memory` against the limit, for values that fill at least `stored` bytes."""
        self._reserved += memory
        if self._reserved <= self._allowed:
            return
        ahead = min(stored, 16 * CHUNK)
        if self._fill(ahead) < ahead:
            raise DamagedError("it gives a length beyond its own size")
        require_memory(
            self._reserved, "The file's content", "If it is not damaged, save it in parts in R."
        )
        self._allowed = self._reserved + CHECK_EVERY

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or as many as remain, without moving on."""
        self._fill(size)
        return self._buffer[self._position : self._position + size]

    def take(self, size: int) -> bytes:
        if self._position + size > len(self._buffer) and self._fill(size) < size:
            raise DamagedError("it is cut short")
        self._position += size
        return self._buffer[self._position - size : self._position]

    def line(self, longest: int) -> bytes:
        """The next line, of at most `longest` bytes, without its ending."""
        end = self._buffer.find(b"\n", self._position)
        if end < 0:
            self._fill(longest + 2)
            end = self._buffer.find(b"\n", self._position)
        if not 0 <= end <= self._position + longest + 1:
            raise DamagedError("it is cut short, or a line is too long")
        return self.take(end + 1 - self._position).rstrip(b"\r\n")

    def finish(self) -> None:
        """Read past the end of the content, which is where checksums are compared."""
        self._fill(CHUNK)

    def _fill(self, size: int) -> int:
        """Try to have `size` bytes ready, and tell how many are."""
        ready = len(self._buffer) - self._position
        if ready < size:
            parts = [self._buffer[self._position :]]
            while ready < size and (part := self._expand()):
                parts.append(part)
                ready += len(part)
            self._buffer, self._position = b"".join(parts), 0
        return ready

    def _expand(self) -> bytes:
        try:
            return self._file.read(CHUNK)
        except EOFError:
            raise DamagedError("it is cut short") from None
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise DamagedError(f"its compressed data is damaged ({error})") from None
