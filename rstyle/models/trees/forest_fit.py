"""The result of `randomForest`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag
from rstyle.base.memory import require_memory
from rstyle.base.positions import NumberedFrame, numbered
from rstyle.base.results import Result, Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes
from rstyle.fits.copies import CopiesFields
from rstyle.fits.fit import Fit
from rstyle.models.trees.forest_measures import ForestMeasures
from rstyle.models.trees.inputs import factor_levels, positive_per_class, refuse_for_regression
from rstyle.models.trees.levels import LevelScores, scored
from rstyle.models.trees.printing import short
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.trees.forest import Forest, Tally, proximities, totals
from rstyle.solvers.trees.routing import reach


def require_proximity_memory(n: int, ntree: int) -> None:
    require_memory(
        8 * n * n + 24 * n * ntree,
        f"A proximity matrix of {n:,} × {n:,}",
        "Leave out proximity=True, or ask predict for the proximities of a sample of the rows.",
    )


def class_cutoff(given: Any, classes: Classes) -> np.ndarray:
    return (
        np.ones(len(classes.present))
        if given is None
        else positive_per_class("cutoff", given, classes)
    )


@dataclass(frozen=True, repr=False, eq=False)
class ForestScores(CopiesFields, Result):
    """A forest's predictions for some rows, and their errors. Fields that don't apply are None.

    Attributes:
        predicted: The class or the mean.
        votes: Each class's share, or number, of the votes.
        err_rate: The error rate, overall and by class, after each number of trees (from 1).
        confusion: True classes by predicted classes, and each true class's error rate.
        mse: The mean squared error after each number of trees.
        rsq: 1 − mse / the variance of y.
    """

    predicted: Any
    votes: pd.DataFrame | None = None
    err_rate: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    mse: pd.Series | None = None
    rsq: pd.Series | None = None

    def error_sections(self, rate_label: str, mse_label: str) -> Iterator[Section]:
        if self.mse is not None and self.rsq is not None:
            yield (
                f"{mse_label:>35}: {short(self.mse.iloc[-1], 7)}\n"
                f"{'% Var explained':>35}: {round(100 * self.rsq.iloc[-1], 2):g}"
            )
        if self.err_rate is not None and self.confusion is not None:
            percent = round(100 * self.err_rate.iloc[-1, 0], 2)
            yield f"{rate_label:>35}: {percent:g}%\nConfusion matrix:"
            yield self.confusion

    def _sections(self) -> Iterator[Section]:
        yield f"A forest's predictions for {len(self.predicted):,} rows"
        yield from self.error_sections("Test set error rate", "Test set MSE")


def scores_of(
    tally: Tally,
    classes: Classes | None,
    index: pd.Index,
    norm_votes: bool,
    has_y: bool,
    label: str,
) -> ForestScores:
    errors = tally.errors()
    if classes is None:
        if not has_y:
            return ForestScores(tally.predicted)
        mse = numbered(errors[:, 0], "mse", "trees")
        return ForestScores(
            tally.predicted,
            mse=mse,
            rsq=numbered(1 - errors[:, 0] / (tally.y.var() or np.nan), "rsq", "trees"),
        )
    codes = np.nan_to_num(tally.predicted, nan=-1).astype(np.intp)
    predicted = classes.label(codes)
    votes = classes.table(per_tree(tally.sums, tally.times) if norm_votes else tally.sums, index)
    if not has_y:
        return ForestScores(predicted, votes)
    rates = np.full((len(errors), len(classes.levels)), np.nan)
    rates[:, classes.present] = errors[:, 1:]
    err_rate = pd.DataFrame(rates, pd.RangeIndex(1, len(errors) + 1, name="trees"), classes.levels)
    err_rate.insert(0, label, errors[:, 0], allow_duplicates=True)
    confusion = confusion_counts(classes, tally.y, tally.predicted)
    confusion["class.error"] = err_rate.to_numpy()[-1, 1:]
    return ForestScores(predicted, votes, NumberedFrame(err_rate), confusion)


def confusion_counts(classes: Classes, y: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """True classes by predicted classes, from their codes as floats. NaN is no prediction."""
    size, known = len(classes.levels), ~np.isnan(predicted)
    truth, guess = (classes.present[codes[known].astype(np.intp)] for codes in (y, predicted))
    counts = np.bincount(truth * size + guess, minlength=size * size).reshape(size, size)
    return pd.DataFrame(counts, classes.levels, classes.levels)


def leaves_of(forest: Forest, x: np.ndarray, width: int = 1) -> np.ndarray:
    """Trees × rows: the leaves reached, if there is room for `width` numbers about each."""
    ntree = len(forest.trees.roots)
    require_memory(
        24 * len(x) * ntree * width,
        f"A table of {len(x):,} rows × {ntree:,} trees",
        "Pass fewer rows at a time.",
    )
    return reach(forest.trees, x.T)


def each_tree(
    forest: Forest, leaves: np.ndarray, new: NewData, classes: Classes | None
) -> np.ndarray:
    """Rows × trees: each tree's mean or class."""
    each = forest.value[leaves.T]
    return new.blank(classes.seen.to_numpy(object)[each.astype(np.intp)] if classes else each)


def leaf_positions(forest: Forest, leaves: np.ndarray, new: NewData) -> np.ndarray:
    """Rows × trees: each leaf's position within its tree; −1 for a row with a missing value."""
    return np.where(new.missing, -1, leaves - forest.trees.roots[:, None]).T


def per_tree(sums: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each row's mean over the trees that predicted it; NaN if none did."""
    return sums / np.where(times > 0, times, np.nan)[:, None]


@dataclass(frozen=True, repr=False, eq=False)
class ForestDetails(Result):
    """What `predict` gives when it is asked for more than the forest's prediction.

    Attributes:
        aggregate: The forest's prediction, also called `predicted`.
        individual: Rows × trees: each tree's prediction.
        proximity: The share of trees in which two rows share a leaf.
        nodes: Rows × trees: the position, within the tree, of each row's leaf.
    """

    aggregate: Any
    individual: np.ndarray | None
    proximity: pd.DataFrame | None
    nodes: np.ndarray | None

    @property
    def predicted(self) -> Any:
        return self.aggregate

    def _sections(self) -> Iterator[Section]:
        given = [name for name, value in vars(self).items() if value is not None]
        yield f"A forest's predictions for {len(self.aggregate):,} rows: {', '.join(given)}"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RandomForest(ForestMeasures, ForestScores, Fit):
    """A fit by `randomForest`. Its predictions and errors are out-of-bag.

    Attributes:
        oob_times: For each row, the number of trees that did not draw it.
        importance: The unscaled importances; the function `importance` scales them.
        importanceSD: The standard errors of the importances that come from shuffling.
        localImportance: Predictors × rows.
        proximity: The share of trees in which two rows share a leaf.
        inbag: Rows × trees: how often each row was drawn.
        test: The same scores for `xtest`.
    """

    type: str
    ntree: int
    mtry: int
    y: Any
    oob_times: np.ndarray
    importance: pd.DataFrame
    importanceSD: pd.DataFrame | None
    localImportance: pd.DataFrame | None
    proximity: pd.DataFrame | None
    inbag: np.ndarray | None
    test: ForestScores | None
    _forest: Forest | None
    _level_scores: LevelScores
    _cutoff: np.ndarray
    # The out-of-bag votes (or sums), and the sums of the leaves' class shares.
    _oob_sums: tuple[np.ndarray, np.ndarray]

    @property
    def level_scores(self) -> dict[str, pd.Series]:
        """For each factor with many small levels, the numbers that the trees cut in their place."""
        columns, factors = self.blueprint.columns, self.blueprint.factors
        return {
            columns[column]: pd.Series(scores, factor_levels(factors[column]), copy=True)
            for column, scores in self._level_scores.items()
        }

    @property
    def has_own_rule(self) -> bool:
        """Whether its cutoffs favour a class."""
        return len(set(self._cutoff)) > 1

    def kept_forest(self) -> Forest:
        if self._forest is None:
            raise ValueError("The trees were not kept. Fit again without keep_forest=False.")
        return self._forest

    def predict_coded(self, new: NewData) -> np.ndarray:
        means = totals(self.kept_forest(), scored(new.x, self._level_scores)) / self.ntree
        return means if self.classes else means[:, 0]

    def expected(self, newdata: Any = None) -> Any:
        """The mean, or each class's share of the votes. Without `newdata`, they are out-of-bag."""
        return self.predict(newdata, "prob" if self.classes else "response")

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        type: str = "response",
        norm_votes: bool = True,
        predict_all: bool = False,
        proximity: bool = False,
        nodes: bool = False,
        cutoff: Any = None,
        aggregate: str = "vote",
    ) -> Any:
        """Predict new rows. Without them, predict each row from the trees that did not draw it.

        Args:
            newdata: The predictors. A row with a missing value gets a missing prediction.
            type: "response" gives the mean or the class, and "prob" or "vote" each class's share.
                A tie goes to the first class.
            norm_votes: With type="vote", False gives counts.
            predict_all: Whether to give each tree's prediction too, as the field `individual`.
            proximity: Whether to give the new rows' proximities too.
            nodes: Whether to give each row's leaves too.
            cutoff: A number for each class. The class with the most votes per cutoff wins.
            aggregate: "vote" gives each tree one vote, for its leaf's commonest class. "mean"
                averages the leaves' class shares. They differ where leaves are impure.
        """
        type = choice("type", type, ("response", "class", "prob", "votes"))
        by_shares = choice("aggregate", aggregate, ("vote", "mean")) == "mean" and bool(
            self.classes
        )
        wanted = (
            flag("predict_all", predict_all),
            flag("proximity", proximity),
            flag("nodes", nodes),
        )
        if self.classes is None:
            refuse_for_regression(
                cutoff=cutoff, **{f"type={type!r}": None if type == "response" else type}
            )
        if newdata is None:
            if any(wanted):
                raise ValueError("predict_all, proximity and nodes need newdata.")
            sums, times, index = self._oob_sums[by_shares].copy(), self.oob_times, self.record.index
        else:
            new = self.blueprint.replay(newdata)
            if proximity:
                require_proximity_memory(len(new.index), self.ntree)
            sums = new.blank(
                totals(self.kept_forest(), scored(new.x, self._level_scores), by_shares)
            )
            times, index = np.where(new.missing, 0, self.ntree), new.index
        if self.classes is None:
            predicted = per_tree(sums, times)[:, 0]
        elif type in ("response", "class"):
            cutoffs = self._cutoff if cutoff is None else class_cutoff(cutoff, self.classes)
            predicted = self.classes.label(np.argmax(sums / cutoffs, axis=1), times == 0)
        else:
            as_shares = flag("norm_votes", norm_votes) or type == "prob"
            predicted = self.classes.table(per_tree(sums, times) if as_shares else sums, index)
        if newdata is None:
            return self.record.padded(predicted)
        return self._details(predicted, new, *wanted) if any(wanted) else predicted

    def _details(
        self, predicted: Any, new: NewData, individual: bool, proximity: bool, nodes: bool
    ) -> ForestDetails:
        forest = self.kept_forest()
        leaves, nearness = leaves_of(forest, scored(new.x, self._level_scores)), None
        each = each_tree(forest, leaves, new, self.classes) if individual else None
        if proximity:
            nearness = pd.DataFrame(
                new.blank(new.blank(proximities(leaves)).T), new.index, new.index, copy=False
            )
        positions = leaf_positions(forest, leaves, new) if nodes else None
        return ForestDetails(predicted, each, nearness, positions)

    def fitted(self) -> Any:
        """The out-of-bag predictions."""
        return self.predict()

    def summary(self) -> "RandomForest":
        """The fit itself, whose printout is its summary."""
        return self

    def plot(self, **options: Unpack[PlotOptions]) -> Any:
        """Draw the error against the number of trees. It takes the usual plot options."""
        from rstyle.plots.trees_curves import draw_errors

        curves = self.err_rate if self.mse is None else self.mse.to_frame("OOB")
        if self.test is not None and (self.test.mse is not None or self.test.err_rate is not None):
            test = self.test.mse if self.test.err_rate is None else self.test.err_rate.iloc[:, 0]
            curves = pd.concat([curves, pd.Series(test, name="Test")], axis=1)
        return draw_errors(curves, "trees", "Error", None, options)

    def _sections(self) -> Iterator[Section]:
        yield f"Call:\n {self.call}\n" + "\n".join(
            f"{label:>36}: {value}"
            for label, value in (
                ("Type of random forest", self.type),
                ("Number of trees", self.ntree),
                ("No. of variables tried at each split", self.mtry),
            )
        )
        yield from self.error_sections("OOB estimate of  error rate", "Mean of squared residuals")
        if self.test is not None:
            yield from self.test.error_sections("Test set error rate", "Test set MSE")
        yield dropped_note(self.dropped)
