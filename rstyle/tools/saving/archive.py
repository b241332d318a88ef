"""The file: a zip of one JSON document and the arrays that it refers to by number."""

import io
import json
import math
import os
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from rstyle.base.memory import require_memory

DOCUMENT = "fit.json"
# Booleans, integers, floats, durations and times. Text and objects go in the document.
ARRAY_KINDS = "biufmM"
MAX_LENGTH = 2**40
# A byte of JSON can become this many bytes of Python's objects.
JSON_GROWTH = 40


def require(condition: Any, what: str) -> None:
    """`what` is the part of the file that is wrong, unless `condition` holds."""
    if not condition:
        raise ValueError(f"Invalid {what}")


def write(path: Path, document: dict[str, Any], arrays: list[np.ndarray]) -> None:
    """`path` is replaced only by a whole file."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} exists, and is not a file.")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                text = json.dumps(document, allow_nan=False, separators=(",", ":"))
                archive.writestr(DOCUMENT, text)
                for number, array in enumerate(arrays):
                    is_large = array.nbytes > 2**30
                    with archive.open(f"{number}.npy", "w", force_zip64=is_large) as member:
                        npy.write_array(member, array, (1, 0), allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Archive:
    """Nothing is inflated until the stated sizes are known to fit, nor past its stated size."""

    def __init__(self, file: Any) -> None:
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        methods = {member.compress_type for member in members}
        require(methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "compression")
        require(DOCUMENT in self._zip.namelist(), f"zip: it has no {DOCUMENT}")
        size = 2 * sum(member.file_size for member in members)
        size += JSON_GROWTH * self._zip.getinfo(DOCUMENT).file_size
        require_memory(size, "Loading this fit", "Load it on a larger machine.")

    def document(self) -> Any:
        return json.loads(self._bytes(DOCUMENT))

    def array(self, number: int) -> np.ndarray:
        name = f"{number}.npy"
        stream = io.BytesIO(content := self._bytes(name))
        require(npy.read_magic(stream) == (1, 0), name)
        shape, by_columns, dtype = npy.read_array_header_1_0(stream)
        size = math.prod(shape) * dtype.itemsize
        require(dtype.kind in ARRAY_KINDS and size == len(content) - stream.tell(), name)
        require(all(0 <= length < 2**31 or size for length in shape), name)
        # A kernel takes a boolean's byte as a number, so it must become 0 or 1.
        stored = np.frombuffer(content, "u1" if dtype.kind == "b" else dtype, offset=stream.tell())
        native = stored.astype(dtype.newbyteorder("="))
        return native.reshape(shape, order="F" if by_columns else "C")

    def _bytes(self, name: str) -> bytes:
        with self._zip.open(name) as member:
            return member.read(self._zip.getinfo(name).file_size)
