"""The class that a fit chooses for each row, which need not be the likeliest."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.fits.fit import Fit


def has_own_rule(fit: Fit) -> bool:
    """A fit that may choose another class than the likeliest says so, as `has_own_rule`."""
    return getattr(fit, "has_own_rule", False)


def chosen_codes(fit: Fit, newdata: Any, shares: np.ndarray, **options: Any) -> np.ndarray:
    """The chosen column of `shares`, the fit's probabilities for `newdata`; or -1 for none.

    Unlike in some models' `predict`, nothing is random: a tie goes to the first class.
    """
    if has_own_rule(fit):
        return pd.Categorical(fit.predict(newdata, **options | {"type": "class"})).codes
    return np.where(np.isnan(shares).any(axis=1), -1, shares.argmax(axis=1))


def decisions(fit: Fit, newdata: Any) -> pd.DataFrame:
    """A table like that of the probabilities, with 1 for the chosen class and 0 for the others."""
    table = fit.expected(newdata)
    shares = table.to_numpy()
    is_chosen = chosen_codes(fit, newdata, shares)[:, None] == np.arange(shares.shape[1])
    return pd.DataFrame(np.where(np.isnan(shares), np.nan, is_chosen), table.index, table.columns)
