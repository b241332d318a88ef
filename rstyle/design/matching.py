"""Lining up the columns of new data with those of a fit."""

from collections import Counter
from itertools import count

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, suggestion
from rstyle.base.vectors import has_names


def text_labels(labels: pd.Index) -> pd.Index:
    return labels if labels.inferred_type == "string" else pd.Index([str(x) for x in labels])


def by_number(name: str, frame: pd.DataFrame, fitted: pd.Index | None) -> pd.DataFrame:
    """Whole numbers are labels too, where the fitted frame and the new one both have them.

    Labels 0, 1, 2, … that do not cover the fitted ones were made up by pandas, and say nothing.
    """
    given = frame.columns
    if fitted is None or given.dtype.kind not in "iu" or given.equals(fitted):
        return frame
    if not has_names(given) and not (has_names(fitted) and fitted.isin(given).all()):
        return frame
    return frame.iloc[:, column_order(name, text_labels(given), fitted, named=True)]


def column_order(name: str, given: pd.Index, fitted: pd.Index, named: bool) -> np.ndarray | None:
    """Where each `fitted` column is among `given`, or None if they line up as they are.

    Columns are matched by name when both sides have names, and otherwise by position.
    """
    if not (named and has_names(given)):
        if len(given) != len(fitted):
            raise ValueError(f"{name} has {len(given)} columns, but the fit had {len(fitted)}.")
        return None
    given, fitted = text_labels(given), text_labels(fitted)
    if given.equals(fitted):
        return None
    offered, wanted = given.tolist(), fitted.tolist()
    positions, needed = dict(zip(offered, count())), dict.fromkeys(wanted)
    if absent := [label for label in needed if label not in positions]:
        raise ValueError(
            f"{name} has no column {listing(absent)}, which the model needs."
            + suggestion(absent[0], [label for label in positions if label not in needed][:10_000])
        )
    if len(positions) < len(offered) or len(needed) < len(wanted):
        copies = Counter(offered) | Counter(wanted)
        if repeated := [label for label in needed if copies[label] > 1]:
            raise ValueError(
                f"More than one column is named {listing(repeated)}, so {name} cannot be matched "
                "by name. Rename them, or keep the columns in their fitted order."
            )
    return np.array([positions[label] for label in wanted], dtype=np.intp)
