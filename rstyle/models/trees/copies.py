"""Fields that a caller can change without changing the fit."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rstyle.fits.snapshots import MAX_COPIED_BYTES, snapshot

CHANGEABLE = (np.ndarray, pd.Series, pd.DataFrame, pd.Categorical, dict)


class CopiesFields:
    """As in R, `errors = fit.cv_error; errors /= 100` leaves the fit as it was."""

    if not TYPE_CHECKING:  # Type checkers should still catch a misspelt field.

        def __getattribute__(self, name: str) -> Any:
            value = object.__getattribute__(self, name)
            if name.startswith("_"):
                return value
            if isinstance(value, np.ndarray) and value.nbytes > MAX_COPIED_BYTES:
                value = value.view()  # Too large to copy each time that it is read.
                value.flags.writeable = name not in vars(self)
                return value
            return snapshot(value) if isinstance(value, CHANGEABLE) else value
