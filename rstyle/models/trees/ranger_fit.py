"""The result of `ranger`, and of its `predict`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, whole
from rstyle.base.results import Result, Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.fits.fit import Fit, labelled
from rstyle.models.trees.forest_fit import each_tree, leaf_positions, leaves_of
from rstyle.models.trees.levels import LevelScores, scored
from rstyle.models.trees.printing import short
from rstyle.solvers.trees.forest import Forest, totals
from rstyle.solvers.trees.layout import first_trees

REGRESSION, CLASSIFICATION, PROBABILITY = "Regression", "Classification", "Probability estimation"


def _listed(values: dict[str, Any]) -> str:
    return "\n".join(f"{label + ':':<34}{value}" for label, value in values.items())


@dataclass(frozen=True, repr=False, eq=False)
class RangerPrediction(Result):
    """What `predict` gives for a `ranger` fit.

    Attributes:
        predictions: The means, the classes, or a frame of probabilities.
    """

    predictions: Any
    treetype: str
    num_trees: int
    num_independent_variables: int

    @property
    def num_samples(self) -> int:
        return len(self.predictions)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.predictions, dtype)

    def _sections(self) -> Iterator[Section]:
        yield "Ranger prediction"
        yield _listed({
            "Type": self.treetype,
            "Sample size": self.num_samples,
            "Number of independent variables": self.num_independent_variables,
        })  # fmt: skip


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Ranger(Fit):
    """A fit by `ranger`. Its predictions and errors are out-of-bag. Unused fields are None.

    Attributes:
        predictions: The means, the classes, or a frame of probabilities.
        prediction_error: The mean squared error, the error rate, or the Brier score.
        r_squared: 1 − `prediction_error` / the variance of y.
        confusion_matrix: True classes by predicted classes.
        variable_importance: A tree's mean fall in impurity, or rise in error on shuffling.
        variable_importance_local: Rows × predictors.
        inbag_counts: Trees × rows: how often each row was drawn.
    """

    treetype: str
    num_trees: int
    mtry: int
    min_node_size: int
    splitrule: str
    replace: bool
    importance_mode: str
    prediction_error: float
    r_squared: float | None
    confusion_matrix: pd.DataFrame | None
    variable_importance: pd.Series | None
    variable_importance_local: pd.DataFrame | None
    inbag_counts: np.ndarray | None
    _forest: Forest | None
    _level_scores: LevelScores
    # Rows × classes, or one column. NaN in a row that every tree drew.
    _oob_means: np.ndarray

    @property
    def num_samples(self) -> int:
        return self.nobs

    @property
    def num_independent_variables(self) -> int:
        return len(self.blueprint.columns)

    @property
    def predictions(self) -> Any:
        return self._out_of_bag(self._own_kind)

    @property
    def _own_kind(self) -> str:
        return {REGRESSION: "response", CLASSIFICATION: "class", PROBABILITY: "prob"}[self.treetype]

    def _out_of_bag(self, kind: str) -> Any:
        means = self._oob_means if self.classes else self._oob_means[:, 0]
        return labelled(means.copy(), self.classes, self.record.index, kind)

    def _first(self, count: int) -> Forest:
        if self._forest is None:
            raise ValueError("The trees were not kept. Fit again without write_forest=False.")
        return self._forest._replace(trees=first_trees(self._forest.trees, count))

    def _means(self, new: NewData, count: int) -> np.ndarray:
        x = scored(new.x, self._level_scores)
        means = totals(self._first(count), x, self.treetype == PROBABILITY) / count
        return means if self.classes else means[:, 0]

    def predict_coded(self, new: NewData) -> np.ndarray:
        return self._means(new, self.num_trees)

    def _predict_as(self, newdata: Any, kind: str) -> Any:
        if newdata is None:
            return self.record.padded(self._out_of_bag(kind))
        return super()._predict_as(newdata, kind)

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        data: Any = None,
        predict_all: bool = False,
        num_trees: int | None = None,
        type: str = "response",
        *,
        newdata: Any = None,
    ) -> Any:
        """Predict new rows. Without them, predict each row from the trees that did not draw it.

        Args:
            data: The predictors. A row with a missing value gets a missing prediction.
            predict_all: Whether to give rows × trees, or for probabilities rows × classes × trees.
            num_trees: How many trees to use; by default all.
            type: As in R, "response" and "terminalNodes" give an object with the field
                `predictions`. "prob" gives a frame of probabilities (or shares of the votes), and
                "class" the classes, as for every classifier. A tie goes to the first class.
            newdata: Another name for `data`.
        """
        if data is not None and newdata is not None:
            raise TypeError("Pass data or newdata, not both.")
        data = newdata if data is None else data
        type = choice("type", type, ("response", "terminalNodes", "prob", "class"))
        kind = type if type in ("prob", "class") else self._own_kind
        count = self.num_trees if num_trees is None else num_trees
        count = whole("num_trees", count, 1, self.num_trees)
        by_tree = flag("predict_all", predict_all) or type == "terminalNodes"
        if by_tree and type in ("prob", "class"):
            raise ValueError('predict_all goes with type="response".')
        if data is None:
            if by_tree or count < self.num_trees:
                raise ValueError("predict_all, num_trees and terminalNodes need data.")
            predicted = self._predict_as(None, kind)
        elif by_tree:
            predicted = self._by_tree(self.blueprint.replay(data), count, type)
        else:
            new = self.blueprint.replay(data)
            predicted = self._label(self._means(new, count), new, kind)
        if type in ("prob", "class"):
            return predicted
        return RangerPrediction(predicted, self.treetype, count, self.num_independent_variables)

    def _by_tree(self, new: NewData, count: int, type: str) -> np.ndarray:
        forest = self._first(count)
        has_shares = type == "response" and self.treetype == PROBABILITY
        width = len(self.classes.levels) if self.classes and has_shares else 1
        leaves = leaves_of(forest, scored(new.x, self._level_scores), width)
        if type == "terminalNodes":
            return leaf_positions(forest, leaves, new)
        if self.classes is None or not has_shares:
            return each_tree(forest, leaves, new, self.classes)
        mixture = forest.mixture[leaves.T]
        table = np.vstack([forest.shares, np.eye(len(self.classes.present))])
        rows = np.where(mixture < 0, len(forest.shares) + forest.value[leaves.T], mixture)
        shares = self.classes.table(table).to_numpy()[rows.astype(np.intp)]
        return new.blank(shares.transpose(0, 2, 1))

    def fitted(self) -> Any:
        """The out-of-bag predictions."""
        return self._predict_as(None, self._own_kind)

    def own_importance(self, type: int | None, column: int | None, scale: bool) -> pd.Series:
        """What `importance` gives without new rows."""
        if type is not None or column is not None or not flag("scale", scale):
            raise ValueError("type, class_ and scale are for randomForest. ranger has one measure.")
        if self.variable_importance is None:
            raise ValueError(
                'This fit measured no importance. Fit it with importance="impurity" or '
                '"permutation", or pass rows to shuffle as data=.'
            )
        return self.variable_importance

    def summary(self) -> "Ranger":
        """The fit itself, whose printout is its summary."""
        return self

    def _sections(self) -> Iterator[Section]:
        error = self.prediction_error
        if self.r_squared is not None:
            errors = {
                "OOB prediction error (MSE)": short(error, 7),
                "R squared (OOB)": short(self.r_squared, 7),
            }
        elif self.treetype == PROBABILITY:
            errors = {"OOB prediction error (Brier s.)": short(error, 7)}
        else:
            errors = {"OOB prediction error": f"{100 * error:.2f} %"}
        yield "Ranger result"
        yield f"Call:\n {self.call}"
        yield _listed({
            "Type": self.treetype,
            "Number of trees": self.num_trees,
            "Sample size": self.num_samples,
            "Number of independent variables": self.num_independent_variables,
            "Mtry": self.mtry,
            "Target node size": self.min_node_size,
            "Variable importance mode": self.importance_mode,
            "Splitrule": self.splitrule,
            **errors,
        })  # fmt: skip
        yield dropped_note(self.dropped)
