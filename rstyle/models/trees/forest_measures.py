"""What a random forest offers to `importance` and `partialPlot`, so that they give R's answers."""

import numpy as np
import pandas as pd

from rstyle.base.arguments import flag, whole


class ForestMeasures:
    importance: pd.DataFrame
    importanceSD: pd.DataFrame | None

    def own_importance(self, type: int | None, column: int | None, scale: bool) -> pd.DataFrame:
        """The measures made while fitting. `column` is a class's place among the levels."""
        type = None if type is None else whole("type", type, 1, 2)
        if column is not None and type == 2:
            raise ValueError("class_ is for a classification forest's measure of type 1.")
        if self.importanceSD is None and (type == 1 or column is not None):
            raise ValueError("This measure needs a fit with importance=True.")
        table = self.importance
        if flag("scale", scale) and self.importanceSD is not None:
            errors = self.importanceSD.to_numpy()
            table.iloc[:, :-1] = table.to_numpy()[:, :-1] / np.where(errors > 0, errors, 1)
        if column is not None:
            return table.iloc[:, [column]]
        return table if type is None else table.iloc[:, [-2 if type == 1 else -1]]

    def own_class_scale(self, shares: np.ndarray) -> tuple[np.ndarray, str]:
        """Rows × classes on the scale that a partial plot averages, and that scale's name."""
        logs = np.log(np.maximum(shares, np.finfo(float).eps))
        return logs - logs.mean(axis=1, keepdims=True), "Centred log share of votes for"
