"""What lda and qda share: their input, their common fields, and their predictions."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.errors import listing, warn
from rstyle.base.memory import require_memory
from rstyle.base.named_matrix import has_names
from rstyle.base.printing import matrix_text, vector_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text
from rstyle.base.vectors import as_numbers
from rstyle.design.blueprint import Blueprint
from rstyle.design.responses import Classes, class_response
from rstyle.design.training import prepare
from rstyle.models.arguments import formula_or_x
from rstyle.solvers.discriminant import Groups, posterior_from
from rstyle.solvers.triangular import for_blocks

# A response with more distinct values than this, and mostly unrepeated, is not classes.
MANY_CLASSES = 20


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Result):
    """The likeliest class and the probability of each, for every row; for lda, also the scores."""

    class_: pd.Categorical
    posterior: pd.DataFrame
    x: pd.DataFrame | None = None

    def _sections(self) -> Iterator[Section]:
        classes = pd.DataFrame({"": self.class_}, self.posterior.index)
        parts = {"class_": classes, "posterior": self.posterior, "x": self.x}
        yield pd.concat({name: part for name, part in parts.items() if part is not None}, axis=1)


@dataclass(frozen=True, eq=False)
class Sample:
    """The checked input of a fit."""

    groups: Groups
    classes: Classes
    prior: np.ndarray
    blueprint: Blueprint
    y_name: str
    index: pd.Index
    dropped: int
    # 1 where each mean costs a degree of freedom, and 0 for maximum likelihood.
    cost: int

    @classmethod
    def of(
        cls, x: Any, grouping: Any, formula: Any, data: Any, subset: Any, prior: Any, method: Any
    ) -> "Sample":
        cost = int(choice("method", method, ("moment", "mle")) == "moment")
        x, grouping = formula_or_x(x, grouping, formula)
        training = prepare(x, grouping, data=data, subset=subset, names=("x", "grouping"))
        codes, classes = class_response(training)
        (rows, width), count = training.x.shape, len(classes.present)
        if count == rows or (count > max(MANY_CLASSES, rows / 2)):
            raise ValueError(
                f"The response {training.y_name} has {count:,} classes in {rows:,} rows. It must "
                "be a grouping, with several rows in a class."
            )
        require_memory(
            8 * width * (rows + 4 * min(rows, width)),
            f"A fit to {rows:,} rows and {width:,} columns",
            "Use fewer columns, or glmnet.",
        )
        groups = Groups.of(training.x, codes)
        shares = groups.counts / rows if prior is None else read_prior(prior, classes)
        described = training.blueprint, training.y_name, training.index, training.dropped
        return cls(groups, classes, shares, *described, cost)

    def sizes(self, code: int | None = None) -> np.ndarray:
        """About the norm of each uncentred column, in one class or in all."""
        if code is None:
            return math.sqrt(len(self.index)) * np.abs(self.groups.firsts).max(axis=0)
        return math.sqrt(self.groups.counts[code]) * np.abs(self.groups.firsts[code])

    def classify(
        self,
        log_densities: Callable[[slice], np.ndarray],
        prior: np.ndarray,
        index: pd.Index,
        missing: np.ndarray | None = None,
        width: int | None = None,
    ) -> tuple[pd.Categorical, pd.DataFrame]:
        """Classes and probabilities, from a function that gives classes × rows for some rows.

        It reads `width` numbers for a row; by default, all the columns.
        """
        rows = len(index)
        require_memory(8 * rows * len(prior), "The probabilities", "Predict fewer rows at a time.")
        shares, codes = np.empty((len(prior), rows)), np.empty(rows, dtype=np.intp)

        def fill(block: slice) -> None:
            shares[:, block] = posterior_from(log_densities(block), prior)
            codes[block] = shares[:, block].argmax(axis=0)

        for_blocks(fill, rows, max(width or self.groups.shape[1], len(prior)))
        unknown = np.isnan(shares[0]) if missing is None else missing | np.isnan(shares[0])
        shares[:, unknown] = np.nan
        return self.classes.label(codes, unknown), self.classes.table(shares.T, index)

    def left_out(self, log_densities: Callable[[slice], np.ndarray]) -> Classification:
        """Leave-one-out predictions."""
        if (single := self.groups.counts == 1).any():
            raise ValueError(
                f"The class {listing(self.classes.seen[single])} has only one case, so CV=True "
                "cannot leave it out. Drop that class, or merge it with another."
            )
        result = Classification(*self.classify(log_densities, self.prior, self.index))
        if len(rows := self.index[result.class_.isna()]):
            warn(
                f"Without row {listing(rows)}, a column would be constant or collinear, so the "
                "leave-one-out prediction there is missing."
            )
        return result

    def rows_of(
        self, newdata: Any
    ) -> tuple[Callable[[slice], np.ndarray], pd.Index, np.ndarray | None]:
        """The rows to predict (less the origin), their labels, and which are incomplete."""
        if newdata is None:
            return self.groups.points, self.index, None
        new = self.blueprint.replay(newdata)
        return lambda rows: new.x[rows] - self.groups.origin, new.index, new.missing


def read_prior(prior: Any, classes: Classes) -> np.ndarray:
    """A probability for each class that occurs. Named ones are matched by name."""
    given = pd.Series(prior) if isinstance(prior, Mapping) else prior
    values = as_numbers("prior", given)
    if len(values) not in (len(classes.levels), len(classes.present)):
        raise ValueError(
            f"prior has {len(values)} values, but the classes are {listing(classes.levels)}."
        )
    if not (values >= 0).all() or abs(values.sum() - 1) > 1e-5:
        raise ValueError(f"prior must be probabilities that sum to 1, not {listing(values)}.")
    if isinstance(prior, Mapping) or (isinstance(given, pd.Series) and has_names(given.index)):
        by_name = dict(zip(map(level_text, given.index), values, strict=True))
        if absent := [level for level in classes.seen if level_text(level) not in by_name]:
            raise ValueError(f"prior has no value for the class {listing(absent)}.")
        values = np.array([by_name[level_text(level)] for level in classes.seen])
    elif len(values) > len(classes.present):
        values = values[classes.present]
    if not values.any():
        raise ValueError("prior must be above 0 for a class that occurs.")
    return values / values.sum()


@dataclass(frozen=True, repr=False, eq=False)
class Discriminant(Result):
    """The fields that lda and qda share. They cover the classes that occur."""

    function: ClassVar[str]

    sample: Sample

    @property
    def blueprint(self) -> Blueprint:
        return self.sample.blueprint

    @property
    def classes(self) -> Classes:
        return self.sample.classes

    @property
    def lev(self) -> list[Any]:
        """Every declared level of the response."""
        return list(self.classes.levels)

    @property
    def N(self) -> int:
        return len(self.sample.index)

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self.sample.prior, self.classes.seen, copy=True)

    @property
    def counts(self) -> pd.Series:
        return pd.Series(self.sample.groups.counts, self.classes.seen, copy=True)

    @property
    def means(self) -> pd.DataFrame:
        groups = self.sample.groups
        means = groups.firsts + groups.relative_means
        return pd.DataFrame(means, self.classes.seen, self.blueprint.columns)

    def fitted(self) -> pd.Categorical:
        """The predicted classes of the fitted rows."""
        return self.predict().class_

    def predict(self) -> Classification:
        raise NotImplementedError

    def summary(self) -> "Discriminant":
        """The fit itself, whose printout is its summary."""
        return self

    def _prior_for(self, prior: Any, method: Any) -> np.ndarray:
        choice("method", method, ("plug-in",))
        return self.sample.prior if prior is None else read_prior(prior, self.classes)

    def _sections(self) -> Iterator[Section]:
        yield f"Call:\n{self.function}({self.blueprint.formula or f'x, {self.sample.y_name}'})"
        yield dropped_note(self.sample.dropped)
        yield f"Prior probabilities of groups:\n{vector_text(self.prior)}"
        yield f"Group means:\n{matrix_text(self.means)}"
