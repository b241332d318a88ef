"""R's own data files.

`stream` expands the bytes, `formats` reads values from them, `parser` builds a tree of R's objects,
and `conversion` gives those our types.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rstyle.base.arguments import checked
from rstyle.base.errors import warn
from rstyle.base.memory import TooLargeError, require_memory
from rstyle.io.rfiles.conversion import Converter
from rstyle.io.rfiles.formats import read_header
from rstyle.io.rfiles.parser import Parser
from rstyle.io.rfiles.stream import DamagedError, Stream

# What numpy, scipy and pandas raise for parts that do not fit together.
MISFITS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@checked
def load(file: Any, encoding: str | None = None) -> dict[str, Any]:
    """The objects in a file from R's `save` (.rda, .RData), by name. No variable is created.

    Args:
        file: A path, or a file open for reading bytes.
        encoding: For text that the file does not mark, if that is not UTF-8: such as "latin1".

    Example:
        >>> from rstyle import *
        >>> saved = load("tests/reference/rfiles.rda")
        >>> levels(saved["frame"].grade)
        ['small', 'large', 'unused']
    """
    return _read(file, encoding, wants_workspace=True)


@checked
def readRDS(file: Any, encoding: str | None = None) -> Any:
    """The object in a file from R's `saveRDS`.

    Args:
        file: A path, or a file open for reading bytes.
        encoding: For text that the file does not mark, if that is not UTF-8: such as "latin1".

    Example:
        >>> from rstyle import *
        >>> readRDS("tests/reference/rfiles.rds").is_sparse
        True
    """
    return _read(file, encoding, wants_workspace=False)[""]


def _read(file: Any, encoding: str | None, wants_workspace: bool) -> dict[str, Any]:
    if encoding is not None:
        "".encode(encoding)  # An unknown name is the caller's fault, not the file's.
    stream = Stream(_content(file))
    label = getattr(file, "name", "The file") if hasattr(file, "read") else file
    with _explained(label):
        values, is_workspace = read_header(stream, encoding)
    if is_workspace and not wants_workspace:
        raise ValueError(f"{label} holds named objects, from R's save. Read it with load().")
    if wants_workspace and not is_workspace:
        raise ValueError(f"{label} holds one object, from R's saveRDS. Read it with readRDS().")
    with _explained(label):
        objects = Parser(values).read_file(is_workspace)
        stream.finish()
    converter, converted = Converter(stream), {}
    for name, stored in objects.items():
        with _explained(f"{name!r} in {label}" if name else label):
            converted[name] = converter.convert(stored, name)
    for loss in converter.losses:
        warn(loss)
    return converted


def _content(file: Any) -> bytes:
    if isinstance(file, str | os.PathLike):
        path = Path(file).expanduser()
        require_memory(path.stat().st_size, str(file), "Save it in parts in R.")
        return path.read_bytes()
    if not hasattr(file, "read") or not isinstance(file.read(0), bytes):
        raise TypeError('file must be a path, or a file open for reading bytes (mode "rb").')
    return file.read()


@contextmanager
def _explained(label: object) -> Iterator[None]:
    try:
        yield
    except (TooLargeError, UnicodeError):
        raise
    except MISFITS as error:
        cause = error if isinstance(error, DamagedError) else f"it is damaged ({error!r:.200})"
        raise ValueError(
            f"{label} cannot be read: {cause}. Fetch or save it again, or, if it is a text file, "
            "use read_csv() or read_table()."
        ) from error
