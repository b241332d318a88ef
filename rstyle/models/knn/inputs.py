"""The checks that the knn functions add to the shared input path."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import whole
from rstyle.base.errors import listing
from rstyle.base.magnitudes import largest_magnitude
from rstyle.base.memory import require_memory
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes, class_response
from rstyle.design.sources import columns_where
from rstyle.design.training import Training, prepare

# Beyond this, a sum of squared differences could overflow.
LARGEST_VALUE = 1e150


def labelled_rows(
    train: Any, cl: Any, data: Any, subset: Any, names: tuple[str, str] = ("train", "cl")
) -> tuple[Training, np.ndarray, Classes]:
    """The training rows, and their codes among the declared levels, which R's tie rule scans."""
    is_column = isinstance(train, pd.DataFrame) and isinstance(cl, pd.Series) and cl.name in train
    if is_column and train[cl.name].equals(cl):
        raise ValueError(
            f"{names[0]} includes the classes themselves, in column {cl.name!r}. "
            f"Leave them out: {names[0]}.drop(columns={cl.name!r})."
        )
    training = prepare(train, cl, data=data, subset=subset, sparse=None, names=names)
    _require_measurable(names[0], training.x, training.columns)
    codes, classes = class_response(training)
    return training, classes.present.astype(np.int32)[codes], classes


def queries_of(name: str, new: NewData, columns: pd.Index) -> Any:
    """The complete rows of `new`."""
    _require_measurable(name, new.x, columns)
    return new.x[np.flatnonzero(~new.missing)] if new.missing.any() else new.x


def require_ballots(rows: int, nclass: int, y_name: str) -> None:
    require_memory(
        12 * rows * nclass,
        f"The votes of {rows:,} rows for {nclass:,} classes",
        f"Check that {y_name} holds classes, or classify fewer rows at a time.",
    )


def _require_measurable(name: str, x: Any, columns: pd.Index) -> None:
    if largest_magnitude(x) > LARGEST_VALUE:
        huge = columns_where(lambda values: abs(values) > LARGEST_VALUE, x, columns)
        raise ValueError(
            f"{name} has values beyond ±{LARGEST_VALUE:g}, in {listing(huge)}, and distances "
            "between them would overflow. Rescale them."
        )


def neighbor_count(k: Any, training: Training, leave_one_out: bool) -> int:
    k, rows = whole("k", k, 1), len(training.rows)
    if k > rows - leave_one_out:
        others = f", so each has {rows - 1:,} others" if leave_one_out else ""
        raise ValueError(f"k={k} is too large: there are only {rows:,} training rows{others}.")
    return k
