"""Keeping a call's arguments as they were, whatever the caller does to them later."""

import copy
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.matrices.named import NamedMatrix

# Copying more would take a noticeable share of a quick fit's time and memory.
MAX_COPIED_BYTES = 16_000_000
VALUES_CHECKED = 2003
COPIES_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


@dataclass(frozen=True, eq=False)
class Borrowed:
    """A large matrix that is still the caller's, and a checksum of values from all over it."""

    matrix: Any
    checksum: int


def snapshot(value: Any) -> Any:
    """What to keep of an argument. `restored` gives the argument back."""
    if type(value) is dict:
        return {key: snapshot(each) for key, each in value.items()}
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.copy(deep=not COPIES_ON_WRITE)
    if isinstance(value, np.ndarray | NamedMatrix) or sparse.issparse(value):
        is_large = _stored(value).nbytes > MAX_COPIED_BYTES
        return Borrowed(value, _checksum(value)) if is_large else copy.deepcopy(value)
    if isinstance(value, list | set | pd.api.extensions.ExtensionArray):
        return value.copy()
    return value


def own_copy(data: Any) -> Any:
    """As in R, a function may assign to its argument, and the caller's data stay as they were."""
    return snapshot(data) if isinstance(data, pd.DataFrame | pd.Series) else copy.deepcopy(data)


def restored(name: str, kept: Any) -> Any:
    if type(kept) is dict:
        return {key: restored(name, each) for key, each in kept.items()}
    if not isinstance(kept, Borrowed):
        return kept
    if _checksum(kept.matrix) != kept.checksum:
        raise ValueError(
            f"{name} has been changed in place since the fit, which did not copy it because it is "
            f"large. Fit the model again, or pass {name}= to update()."
        )
    return kept.matrix


def _stored(matrix: Any) -> np.ndarray:
    values = matrix.values if isinstance(matrix, NamedMatrix) else matrix
    if sparse.issparse(values):
        return values.data if values.format in ("csc", "csr", "coo") else np.empty(0)
    return np.asarray(values)


def _checksum(matrix: Any) -> int:
    values = _stored(matrix)
    places = np.linspace(0, values.size - 1, VALUES_CHECKED).astype(np.intp)
    return zlib.crc32(repr(values.flat[places].tolist()).encode())
