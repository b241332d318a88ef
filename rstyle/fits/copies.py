"""Fields that a caller can change without changing the fit."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rstyle.fits.snapshots import MAX_COPIED_BYTES, snapshot

CHANGEABLE = (np.ndarray, pd.Series, pd.DataFrame, pd.Categorical, list)


class CopiesFields:
    """As in R, `errors = fit.cv_error; errors /= 100` leaves the fit as it was."""

    if not TYPE_CHECKING:  # Type checkers should still catch a misspelt field.

        def __getattribute__(self, name: str) -> Any:
            value = object.__getattribute__(self, name)
            # A plain property makes its value anew. Only what the fit holds needs a copy.
            is_held = name in object.__getattribute__(self, "__dict__")
            return _copied(value) if is_held and not name.startswith("_") else value


def _copied(value: Any) -> Any:
    if type(value) is dict:
        return {key: _copied(each) for key, each in value.items()}
    if isinstance(value, np.ndarray) and value.nbytes > MAX_COPIED_BYTES:
        view = value.view()  # Too large to copy each time that it is read.
        view.flags.writeable = False
        return view
    return snapshot(value) if isinstance(value, CHANGEABLE) else value
