"""The result of `gbm`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import softmax

from rstyle.base.arguments import checked, choice, flag, whole
from rstyle.base.links import LINKS
from rstyle.base.memory import require_memory
from rstyle.base.positions import numbered
from rstyle.base.probabilities import CLASS_LEVEL
from rstyle.base.random import stream
from rstyle.base.results import Section, dropped_note
from rstyle.base.text import level_text
from rstyle.design.blueprint import NewData
from rstyle.fits.fit import Fit, labelled
from rstyle.models.trees.inputs import (
    decoded,
    factor_levels,
    variable_positions,
)
from rstyle.plots.canvas import panel_options
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.trees.boosting import (
    Ensemble,
    Problem,
    boost,
    first_iterations,
    joined,
    partial_dependence,
    staged_links,
)

# With more levels than this, a factor is drawn as a row of colours and not as lines.
MAX_LINES = 8
# For each distribution with one link: its name, and the factor from the trees' sum to it.
LINK_OF = {
    "gaussian": ("identity", 1),
    "bernoulli": ("logit", 1),
    "adaboost": ("logit", 2),
    "poisson": ("log", 1),
}


@dataclass(frozen=True, repr=False, eq=False)
class Gbm(Fit):
    """A fit by `gbm`. The error curves are labelled by the number of trees, from 1.

    Attributes:
        initF: The link before any tree.
        fit: The link for the rows of the fit, after all the trees.
        train_error: The mean loss on the training rows.
        valid_error: The mean loss on the rows that `train_fraction` left out.
        cv_error: The cross-validated mean loss.
        cv_fitted: Each training row's held-out link, at the least `cv_error`.
        oobag_improve: How much each tree lowered the loss of the rows that it was not grown on.
    """

    distribution: str
    n_trees: int
    interaction_depth: int
    n_minobsinnode: int
    shrinkage: float
    bag_fraction: float
    train_fraction: float
    nTrain: int
    cv_folds: int
    train_error: pd.Series
    valid_error: pd.Series
    oobag_improve: pd.Series
    cv_error: pd.Series | None
    _ensemble: Ensemble
    _link: np.ndarray
    _cv_link: np.ndarray | None
    # Each predictor's least and greatest value.
    _ranges: tuple[np.ndarray, np.ndarray]
    # For each factor, the codes of the levels that occurred.
    _seen: dict[int, np.ndarray]
    _offset: np.ndarray | None
    _needs_offset: bool

    @property
    def family(self) -> str:
        """The distribution as `glm` names it, by which the tools measure deviance."""
        return "binomial" if self.distribution in ("bernoulli", "adaboost") else self.distribution

    @property
    def var_names(self) -> list[str]:
        return list(self.blueprint.columns)

    @property
    def initF(self) -> Any:
        start = self._ensemble.start
        link = self._on_scale(start[None], "link", None)
        return float(start[0]) if len(start) == 1 else link.iloc[0]

    @property
    def fit(self) -> Any:
        return self._on_scale(self._link, "link", self.record.index)

    @property
    def cv_fitted(self) -> Any:
        if self._cv_link is None:
            return None
        return self._on_scale(self._cv_link, "link", self.record.index[: self.nTrain])

    def fitted(self) -> Any:
        """The rows of the fit after all the trees, on the scale of the response."""
        return self.record.padded(self._on_scale(self._link, "response", self.record.index))

    def predict_coded(self, new: NewData) -> np.ndarray:
        stages = np.array([self._default_iterations()])
        link = staged_links(self._ensemble, self._predictors(new), stages)[:, :, 0]
        shift = new.total_offset("offset", None, self._needs_offset)
        return self._means(link if shift is None else link + shift[:, None])

    def expected(self, newdata: Any = None) -> Any:
        """The mean response or the class probabilities, at `predict`'s default number of trees."""
        return self.predict(newdata, type="prob" if self.classes else "response")

    def best_iterations(self) -> dict[str, int]:
        """The best iteration by each estimate of the error that this fit has, the default first."""
        curves = {"test": self.valid_error, "cv": self.cv_error}
        return {
            method: int(np.nanargmin(curve.to_numpy())) + 1
            for method, curve in curves.items()
            if curve is not None and curve.notna().any()
        }

    def _default_iterations(self) -> int:
        return next(iter(self.best_iterations().values()), self.n_trees)

    def _iterations(self, n_trees: Any) -> int:
        return self.n_trees if n_trees is None else whole("n_trees", n_trees, 0, self.n_trees)

    def _predictors(self, new: NewData) -> np.ndarray:
        """As in R, a level that the fitted rows lacked counts as missing."""
        x, factors = np.asarray(new.x), self.blueprint.factors
        gaps = [j for j in factors if len(self._seen[j]) < len(factor_levels(factors[j]))]
        x = x.copy(order="F") if gaps else x
        for column in gaps:
            x[~np.isin(x[:, column], self._seen[column]), column] = np.nan
        return x

    def _means(self, link: np.ndarray) -> np.ndarray:
        if link.shape[1] > 1:
            return softmax(link, axis=1)
        name, factor = LINK_OF[self.distribution]
        with np.errstate(over="ignore"):  # A probability may round to 0.
            return LINKS[name].inverse(link[:, 0] * factor)

    def _on_scale(self, link: np.ndarray, type: str, index: Any) -> Any:
        """Rows × links as the user asked for them."""
        if type != "link":
            return labelled(self._means(link), self.classes, index, type)
        if self.classes is None:
            return link[:, 0].copy()
        if link.shape[1] > 1:
            return self.classes.table(link.copy(), index, -np.inf)
        return self.classes.scores(link[:, 0].copy())

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        n_trees: Any = None,
        type: str = "link",
        single_tree: bool = False,
        offset: Any = None,
    ) -> Any:
        """Predict new rows, or those of the fit.

        Args:
            newdata: The predictors.
            n_trees: How many trees to use. By default, the best number by the test rows or by
                cross-validation, or else all. Several numbers give a column for each.
            type: "link"; "response" for probabilities or expected counts; "prob" or "class".
            single_tree: Whether to give only the step that tree number `n_trees` adds to the link.
            offset: The new rows' offsets, if the fit was given `offset=`.
        """
        type = choice("type", type, ("link", "response", "prob", "class"))
        asked = self._default_iterations() if n_trees is None else n_trees
        stages = np.array([self._iterations(count) for count in np.ravel(asked).tolist()])
        if not len(stages):
            raise ValueError("n_trees is empty.")
        if newdata is None and offset is not None:
            raise ValueError("offset goes with newdata.")
        new, shift = self._replay(newdata), self._offset
        if newdata is not None:
            shift = new.total_offset("offset", offset, self._needs_offset)
        x, index = self._predictors(new), self.record.index if newdata is None else new.index
        require_memory(
            32 * len(x) * len(stages) * len(self._ensemble.start),
            f"Predictions for {len(x):,} rows at {len(stages):,} numbers of trees",
            "Pass fewer of either.",
        )
        links = staged_links(self._ensemble, x, stages)
        if flag("single_tree", single_tree):
            if type != "link" or stages.min() == 0:
                raise ValueError('single_tree needs type="link", and trees are counted from 1.')
            links -= staged_links(self._ensemble, x, stages - 1)
        elif shift is not None:
            links += shift[:, None, None]
        parts = [self._on_scale(links[:, :, stage], type, index) for stage in range(len(stages))]
        if np.ndim(asked) == 0:
            predicted = parts[0]
        elif isinstance(parts[0], pd.DataFrame):
            predicted = pd.concat(parts, axis=1, keys=stages, names=["trees", CLASS_LEVEL])
        else:
            predicted = pd.DataFrame(dict(enumerate(parts)), index)
            predicted.columns = pd.Index(stages, name="trees")
            if self.classes is not None and type != "class":
                predicted = self.classes.scores(predicted)
        return self.record.padded(predicted) if newdata is None else predicted

    def continued(self, problem: Problem, verbose: bool | None) -> "Gbm":
        """This fit with `problem.n_trees` more iterations; see `gbm_more`."""
        problem = problem if self._offset is None else replace(problem, offset=self._offset)
        training = np.arange(self.nobs) < self.nTrain
        more = boost(problem, training, ~training, stream(), verbose, self._link.T)
        curves: dict[str, Any] = {
            name: numbered(np.append(getattr(self, name), getattr(more, name)), name, "trees")
            for name in ("train_error", "valid_error", "oobag_improve")
        }
        call, n_trees = self.required_call("gbm_more()"), self.n_trees + problem.n_trees
        return replace(
            self,
            **curves,
            n_trees=n_trees,
            call=replace(call, arguments={**call.arguments, "n_trees": n_trees}),
            _ensemble=joined(self._ensemble, more.ensemble),
            _link=more.link.T + problem.offset[:, None],
        )

    def _influence(self, n_iterations: int) -> np.ndarray:
        variables = first_iterations(self._ensemble, n_iterations).steps["variable"]
        return np.bincount(variables, self._ensemble.gain[: len(variables)], len(self.var_names))

    @checked
    def summary(
        self,
        cBars: int | None = None,
        n_trees: int | None = None,
        plotit: bool = True,
        order: bool = True,
        normalize: bool = True,
        **options: Unpack[PlotOptions],
    ) -> pd.DataFrame:
        """Each predictor's relative influence: the squared error that its splits removed.

        Args:
            cBars: How many bars to draw; by default up to 30.
            n_trees: How many trees to count; by default all.
            plotit: Whether to draw the bars.
            order: Whether the most influential come first.
            normalize: Whether the influences add up to 100.
            **options: `main`, `xlab`, `col`, `ax` and the like.
        """
        influence = pd.Series(self._influence(self._iterations(n_trees)), self.blueprint.columns)
        if flag("normalize", normalize) and influence.any():
            influence *= 100 / influence.sum()
        if flag("order", order):
            influence = influence.sort_values(ascending=False, kind="stable")
        if flag("plotit", plotit):
            from rstyle.plots.trees_curves import draw_influence

            draw_influence(
                influence.head(30 if cBars is None else whole("cBars", cBars, 1)), options
            )
        return pd.DataFrame({"var": influence.index, "rel_inf": influence})

    @checked
    def plot(
        self,
        i_var: Any = 0,
        n_trees: int | None = None,
        continuous_resolution: int = 100,
        return_grid: bool = False,
        type: str = "link",
        **options: Unpack[PlotOptions],
    ) -> Any:
        """Draw the partial dependence on one predictor or two, with the others averaged out.

        Args:
            i_var: Their names, or their positions from 0.
            n_trees: How many trees to use; by default all.
            continuous_resolution: The number of values to try for a numeric predictor.
            return_grid: Whether to give the table, for any number of predictors, and draw nothing.
            type: "link" or "response". Offsets are taken as 0.
            **options: `main`, `xlab`, `ylab`, `col`, `ax` and the like.
        """
        from rstyle.plots.trees_curves import draw_dependence, draw_surface

        type = choice("type", type, ("link", "response"))
        columns = variable_positions("i_var", i_var, self.blueprint)
        if not columns or len(set(columns)) < len(columns):
            raise ValueError("i_var must name one or more different predictors.")
        if not flag("return_grid", return_grid) and len(columns) > 2:
            raise ValueError(
                "Only one or two predictors can be drawn. For more, pass return_grid=True."
            )
        resolution = whole("continuous_resolution", continuous_resolution, 2, 10**6)
        grids = [self._grid(column, resolution) for column in columns]
        axes = [decoded(self.blueprint, *pair) for pair in zip(columns, grids, strict=True)]
        size = math.prod(map(len, axes))
        require_memory(
            100 * size * len(axes), f"A grid of {size:,} points", "Lower continuous_resolution."
        )
        # As in R's expand.grid, the first predictor changes fastest.
        points = pd.MultiIndex.from_product(axes[::-1]).to_frame(False, allow_duplicates=True)
        coded = np.column_stack([mesh.ravel("F") for mesh in np.meshgrid(*grids, indexing="ij")])
        link = partial_dependence(self._ensemble, columns, coded, self._iterations(n_trees))
        heights = self._on_scale(link, type, None)
        heights = heights if isinstance(heights, pd.DataFrame) else pd.DataFrame({"y": heights})
        if return_grid:
            return pd.concat([points.iloc[:, ::-1], heights], axis=1)
        label = self._scale_name(type)
        if len(axes) == 1:
            return draw_dependence(heights.set_axis(axes[0]), label, options)
        drawn = []
        for (name, values), own in zip(
            heights.items(), panel_options(heights.shape[1], options), strict=True
        ):
            surface = pd.DataFrame(values.to_numpy().reshape(len(axes[1]), -1).T, *axes)
            if axes[0].dtype == "category" and axes[1].dtype != "category":
                surface = surface.T
            title = label if heights.shape[1] == 1 else f"{label}: {level_text(name)}"
            as_lines = surface.columns.dtype == "category" and surface.shape[1] <= MAX_LINES
            drawn.append((draw_dependence if as_lines else draw_surface)(surface, title, own))
        return drawn[0] if len(drawn) == 1 else np.array(drawn)

    def _scale_name(self, type: str) -> str:
        if self.classes is None:
            is_log = type == "link" and self.distribution == "poisson"
            return f"log({self.record.y_name})" if is_log else self.record.y_name
        if self.distribution == "multinomial":
            return "Link" if type == "link" else "Probability"
        link = "Half the log odds" if self.distribution == "adaboost" else "Log odds"
        return f"{link if type == 'link' else 'Probability'} of {level_text(self.classes.seen[1])}"

    def _grid(self, column: int, resolution: int) -> np.ndarray:
        if column in self._seen:
            return self._seen[column]
        low, high = (ends[column] for ends in self._ranges)
        return np.unique(np.linspace(low, high, resolution))

    def _sections(self) -> Iterator[Section]:
        lines = [
            str(self.call),
            f"A gradient boosted model with {self.distribution} loss function.",
            f"{self.n_trees} iterations were performed.",
        ]
        best = self.best_iterations()
        for method, name in (("cv", "cross-validation"), ("test", "test-set")):
            if method in best:
                lines.append(f"The best {name} iteration was {best[method]}.")
        influential = np.count_nonzero(self._influence(self._default_iterations()))
        lines.append(
            f"There were {len(self.var_names)} predictors "
            f"of which {influential} had non-zero influence."
        )
        if self.classes is not None and self.distribution != "multinomial":
            lines.append(self.classes.success_note())
        yield "\n".join(lines)
        yield dropped_note(self.dropped)
