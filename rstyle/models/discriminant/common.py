"""What lda and qda share: their input, their common fields, and their predictions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice
from rstyle.base.errors import listing, warn
from rstyle.base.magnitudes import require_column_scales
from rstyle.base.memory import require_memory
from rstyle.base.per_class import per_class
from rstyle.base.printing import matrix_text, vector_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes, class_response
from rstyle.design.training import prepare
from rstyle.fits.fit import CLASS_TYPES, labelled
from rstyle.fits.record import Record
from rstyle.models.classifier import Classifier
from rstyle.solvers.discriminant import Groups, posteriors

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

    record: Record
    groups: Groups
    classes: Classes
    prior: np.ndarray
    # 1 where each mean costs a degree of freedom, and 0 for maximum likelihood.
    cost: int

    @classmethod
    def of(cls, x: Any, grouping: Any, data: Any, subset: Any, prior: Any, method: Any) -> "Sample":
        cost = int(choice("method", method, ("moment", "mle")) == "moment")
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
        require_column_scales(training.x, training.columns)
        groups = Groups.of(training.x, codes)
        shares = groups.counts / rows if prior is None else read_prior(prior, classes)
        return cls(Record.of(training, classes), groups, classes, shares, cost)

    def left_out(self, log_densities: Callable[[slice], np.ndarray]) -> Classification:
        """Leave-one-out predictions."""
        if (single := self.groups.counts == 1).any():
            raise ValueError(
                f"The class {listing(self.classes.seen[single])} has only one case, so CV=True "
                "cannot leave it out. Drop that class, or merge it with another."
            )
        index = self.record.index.copy()
        shares = posteriors(log_densities, self.prior, *self.groups.shape)
        result = Classification(*(labelled(shares, self.classes, index, k) for k in CLASS_TYPES))
        if len(rows := index[result.class_.isna()]):
            warn(
                f"Without row {listing(rows)}, a column would be constant or collinear, so the "
                "leave-one-out prediction there is missing."
            )
        return result


def read_prior(prior: Any, classes: Classes) -> np.ndarray:
    """A probability for each class that occurs. Named ones are matched by name."""
    values = per_class("prior", prior, classes.levels, classes.present)
    # A level that never occurs may have been given a share too.
    listed = np.array(list(prior.values() if isinstance(prior, Mapping) else prior), dtype=float)
    if listed.min() < 0 or abs(listed.sum() - 1) > 1e-5:
        raise ValueError(f"prior must be probabilities that sum to 1, not {listing(listed)}.")
    if not values.any():
        raise ValueError("prior must be above 0 for a class that occurs.")
    return values / values.sum()


@dataclass(frozen=True, repr=False, eq=False)
class Discriminant(Classifier):
    """The fields that lda and qda share. They cover the classes that occur."""

    function: ClassVar[str]

    groups: Groups
    _prior: np.ndarray

    @property
    def lev(self) -> list[Any]:
        """Every declared level of the response."""
        return list(self.classes.levels)

    @property
    def N(self) -> int:
        return self.nobs

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self._prior, self.classes.seen, copy=True)

    @property
    def counts(self) -> pd.Series:
        return pd.Series(self.groups.counts, self.classes.seen, copy=True)

    @property
    def means(self) -> pd.DataFrame:
        means = self.groups.means.copy()
        return pd.DataFrame(means, self.classes.seen, self.blueprint.column_names)

    def fitted(self) -> pd.Categorical:
        """The predicted classes of the fitted rows."""
        return self.predict(type="class")

    def summary(self) -> "Discriminant":
        """The fit itself, whose printout is its summary."""
        return self

    def _prior_for(self, prior: Any, method: Any) -> np.ndarray:
        choice("method", method, ("plug-in",))
        return self._prior if prior is None else read_prior(prior, self.classes)

    def _replay(self, newdata: Any) -> NewData:
        if newdata is not None:
            return super()._replay(newdata)
        x = self.groups.points(slice(None)) + self.groups.origin
        return NewData(x, self.record.index.copy(), np.zeros(len(x), dtype=bool))

    def _report(
        self, newdata: Any, new: NewData, shares: np.ndarray, type: Any, scores: Any = None
    ) -> Any:
        """What `predict` gives: R's list, or the part of it that `type` names."""
        kinds = CLASS_TYPES if type is None else [choice("type", type, CLASS_TYPES)]
        parts = [self._label(shares, new, kind) for kind in kinds]
        parts += [] if scores is None else [scores]
        parts = list(map(self.record.padded, parts)) if newdata is None else parts
        return Classification(*parts) if type is None else parts[0]

    def _sections(self) -> Iterator[Section]:
        yield f"Call:\n{self.function}({self.blueprint.formula or f'x, {self.record.y_name}'})"
        yield dropped_note(self.dropped)
        yield f"Prior probabilities of groups:\n{vector_text(self.prior)}"
        yield f"Group means:\n{matrix_text(self.means)}"
