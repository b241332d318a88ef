"""What lm, glm and ivreg share: coefficients, their covariance, and values for each row."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import choice, flag
from rstyle.base.errors import listing, warn
from rstyle.base.families import Family
from rstyle.base.frames import name_index
from rstyle.base.memory import require_memory
from rstyle.base.printing import vector_text
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes
from rstyle.design.training import Training
from rstyle.fits.fit import Fit, labelled
from rstyle.fits.record import Record
from rstyle.solvers.glm.fitting import Solution
from rstyle.solvers.glm.scoring import working
from rstyle.solvers.glm.split import Columns, SplitColumns, as_array
from rstyle.solvers.triangular import suited_blas

RESIDUAL_TYPES = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, repr=False, eq=False)
class Estimated(Fit):
    """A linear predictor with standard errors. Values per row cover the rows of `index`."""

    default_residuals: ClassVar[str]

    solution: Solution
    is_weighted: bool
    # Whether offset= was given, and its text if it was an expression, which new data can supply.
    has_offset_argument: bool
    offset_text: str | None
    # The row totals of a two-column response, in the rows with positive weights.
    _trials: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        solution: Solution,
        training: Training,
        offset: Any,
        classes: Classes | None = None,
        trials: np.ndarray | None = None,
        **more: Any,
    ) -> Self:
        is_expression = isinstance(offset, str) and training.blueprint.formula is not None
        return cls(
            Record.of(training, classes),
            solution,
            training.per_row["weights"] is not None,
            offset is not None,
            offset if is_expression else None,
            _trials=None if trials is None else trials[solution.used],
            **more,
        )

    @property
    def names(self) -> pd.Index:
        """Of the coefficients."""
        return name_index(["(Intercept)"] * self.blueprint.intercept + self.blueprint.column_names)

    @property
    def term_positions(self) -> np.ndarray:
        """For each coefficient that is not aliased, its term's position. The intercept's is -1."""
        blueprint = self.blueprint
        return np.insert(blueprint.assign, [0] * blueprint.intercept, -1)[self.solution.basis.kept]

    @property
    def index(self) -> pd.Index:
        return self.record.index.copy()

    @property
    def call_text(self) -> str:
        """The call, as printouts show it."""
        raise NotImplementedError

    @property
    def family(self) -> Family:
        return self.solution.problem.family

    @property
    def coefficients(self) -> pd.Series:
        return self.coef()

    @property
    def deviance(self) -> float:
        return self.solution.point.deviance

    @property
    def nobs(self) -> int:
        """How many rows have a positive weight."""
        return len(self.solution.problem.y)

    @property
    def rank(self) -> int:
        return len(self.solution.basis.kept)

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def df_null(self) -> int:
        return self.nobs - self.blueprint.intercept

    @property
    def y(self) -> np.ndarray:
        return self.solution.whole.y.copy()

    @property
    def prior_weights(self) -> np.ndarray:
        return self.solution.whole.weights.copy()

    @property
    def weights(self) -> np.ndarray:
        """The working weights, which for lm are the prior ones."""
        return self._working()[1]

    @property
    def linear_predictors(self) -> np.ndarray:
        return self._scores(self.row_links())

    @property
    def fitted_values(self) -> np.ndarray:
        return self._scores(self._row_means())

    def _scores(self, values: np.ndarray) -> np.ndarray:
        """With two classes, they remember which one they favour."""
        return values if self.classes is None else self.classes.scores(values)

    def row_links(self) -> np.ndarray:
        """`linear_predictors`, as a plain array."""
        whole, point = self.solution.whole, self.solution.point
        if self.nobs == len(whole.y):
            return point.eta.copy()
        return whole.times(point.beta) + whole.offset

    def _row_means(self) -> np.ndarray:
        return self.family.linkinv(self.row_links())

    @cached_property
    def dispersion(self) -> float:
        """1 for binomial and poisson; otherwise Pearson's statistic over `df_residual`."""
        if not self.family.has_dispersion:
            return 1.0
        if self.df_residual == 0:
            return np.nan
        pearson = (
            self.deviance if self.family.is_linear else np.sum(self.row_residuals("pearson") ** 2)
        )
        return float(pearson / self.df_residual)

    def _working(self) -> tuple[np.ndarray, np.ndarray]:
        whole, eta = self.solution.whole, self.row_links()
        return working(self.family, whole.y, whole.weights, eta, self.family.linkinv(eta))

    def coef(self, complete: bool = True) -> pd.Series:
        """The coefficients. An aliased one is missing, or left out if not `complete`."""
        basis, names = self.solution.basis, self.names
        values = np.full(len(names), np.nan)
        values[basis.kept] = self.solution.coefficients
        estimates = pd.Series(values, names, copy=False)
        return estimates if flag("complete", complete) else estimates.iloc[basis.kept]

    def vcov(self, complete: bool = True) -> pd.DataFrame:
        """The covariance of the coefficients, with aliased ones as in `coef`."""
        kept = self.solution.basis.kept
        covariance = self.solution.unit_covariance()
        covariance *= self.dispersion
        if not flag("complete", complete) or len(kept) == len(self.names):
            return pd.DataFrame(covariance, self.names[kept], self.names[kept], copy=False)
        count = len(self.names)
        require_memory(8 * count**2, f"A {count:,} × {count:,} covariance", "Pass complete=False.")
        padded = np.full((count, count), np.nan)
        padded[np.ix_(kept, kept)] = covariance
        return pd.DataFrame(padded, self.names, self.names)

    def unit_errors(self) -> np.ndarray:
        """The standard errors of the estimated coefficients, for a dispersion of 1."""
        return self.solution.own_root.errors()

    def hatvalues(self) -> np.ndarray:
        """Each row's leverage. As in R, it is 0 in a row that na_action="exclude" pads."""
        return np.nan_to_num(self.record.padded(self.leverages()))

    def leverages(self) -> np.ndarray:
        """`hatvalues`, without the padding that na_action="exclude" adds."""
        with suited_blas(self.solution.width):
            return self.solution.leverages(self.weights)

    def score_sums(self, scores: np.ndarray, groups: np.ndarray | None = None) -> Columns:
        """Each group's sum of scores × centred columns, or each row's product.

        `scores` and `groups` (codes from 0) cover the rows with positive weights.
        """
        z, rows = self.solution.problem.z, np.arange(len(scores) + 1)
        members = sparse.csc_array((scores, rows[:-1] if groups is None else groups, rows))
        dense = z if isinstance(z, np.ndarray) else z.dense
        sums = np.empty((members.shape[0], dense.shape[1]), order="F")
        for place, column in enumerate(dense.T):  # A product with all of them would copy them.
            sums[:, place] = members @ column
        if isinstance(z, np.ndarray):
            return sums
        return SplitColumns(sums, z.places, members.tocsr() @ z.sparse)

    def model_columns(self) -> np.ndarray:
        """A copy of the model matrix, with the intercept and without the aliased columns."""
        basis = self.solution.basis
        centre = np.concatenate([[0.0] * basis.intercept, basis.centre])
        return as_array(self.solution.whole.z) + centre[basis.kept]

    def link_at(
        self, new: NewData, offset: Any = None, with_errors: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The linear predictor of new rows, and its standard errors (0 unless asked for)."""
        is_own = offset is None and self.offset_text is not None
        # The fit's own expression sees the variables of the fit's call, not of predict's caller.
        with self.required_call("An offset").context().active() if is_own else nullcontext():
            given = self.offset_text if is_own else offset
            shift = new.total_offset("offset", given, self.has_offset_argument)
        values, variances, doubtful = self.solution.links(new.x, with_errors)
        errors = np.sqrt(self.dispersion * variances) if with_errors else variances
        self.warn_of_undetermined(doubtful & ~new.missing)
        return new.blank(values if shift is None else values + shift), new.blank(errors)

    def warn_of_undetermined(self, doubtful: np.ndarray) -> None:
        if count := np.count_nonzero(doubtful):
            warn(
                f"The fit is rank-deficient, and its data do not determine {count:,} of these "
                f"{len(doubtful):,} predictions. They take the effect of "
                f"{listing(self.names[self.solution.basis.aliased])} to be 0."
            )

    def predict_coded(self, new: NewData) -> np.ndarray:
        return self.family.linkinv(self.link_at(new)[0])

    def _predict_as(self, newdata: Any, kind: str) -> Any:
        if newdata is not None:
            return super()._predict_as(newdata, kind)
        # Replaying the fitted rows would lose an offset that was given as a vector.
        return self.record.padded(labelled(self._row_means(), self.classes, self.index, kind))

    def fitted(self) -> np.ndarray:
        """The fitted means."""
        return self._predict_as(None, "response")

    def residuals(self, type: str | None = None) -> np.ndarray:
        """The residuals.

        Args:
            type: "deviance" (glm's default), "pearson", "working" or "response" (lm's default).
        """
        kind = choice("type", self.default_residuals if type is None else type, RESIDUAL_TYPES)
        return self.record.padded(self.row_residuals(kind))

    def row_residuals(self, kind: str) -> np.ndarray:
        """`residuals`, without the padding that na_action="exclude" adds."""
        if kind == "working":
            return self._working()[0]
        if kind == "response":
            return self.solution.whole.y - self._row_means()
        problem, mu = self.solution.problem, self.solution.point.mu
        values = np.zeros(len(self.index))
        if kind == "deviance":
            squares = problem.weights * np.maximum(self.family.unit_deviances(problem.y, mu), 0)
            values[self.solution.used] = np.sign(problem.y - mu) * np.sqrt(squares)
        else:
            scales = np.sqrt(problem.weights / self.family.variance(mu))
            values[self.solution.used] = (problem.y - mu) * scales
        return values

    def _coefficient_lines(self) -> str:
        if not len(self.names):
            return "No coefficients"
        return "Coefficients:\n" + vector_text(self.coef(), digits=4, gap=2)

    def _sections(self) -> Iterator[Section]:
        yield f"Call:\n{self.call_text}"
        yield self._coefficient_lines()
        yield dropped_note(self.dropped)
