"""A dmr fit: a mapping from each class to its gamlr fit."""

import bisect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.errors import listing, suggestion, warn
from rstyle.base.positions import LabelError, NumberedFrame
from rstyle.base.results import Section
from rstyle.design.blueprint import NewData
from rstyle.models.classifier import Classifier
from rstyle.models.cv_gamlr import CvGamlrFit
from rstyle.models.dmr.blocks import (
    BlockFit,
    Job,
    Selection,
    choose_segments,
    class_information,
    fit_paths,
)
from rstyle.models.dmr.coefficients import Multinomial
from rstyle.models.gamlr import GamlrFit
from rstyle.models.penalised import output
from rstyle.models.penalised.criteria import log_likelihood, one_of, segment_labels
from rstyle.parallel.blocks import is_dask_array
from rstyle.parallel.mapping import parallel_imap
from rstyle.plots.canvas import panel_options
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.curves import gamlr_mean_and_error
from rstyle.resample.folds import Folds
from rstyle.solvers.path import DmrPaths, GamlrSettings

MAX_PANELS = 12


@dataclass(frozen=True, repr=False, eq=False)
class DmrFit(Classifier, Mapping[Any, GamlrFit | CvGamlrFit]):
    """`fit["WinF"]` is that class's Poisson gamlr, or cv_gamlr, fit."""

    # The shift of each row that had counts, or with `bins`, of each cell.
    mu: np.ndarray
    exact: bool
    _settings: GamlrSettings
    _selection: Selection
    _blocks: list[BlockFit]
    # The job and the counts, if the paths were too large to keep.
    _source: tuple[Job, Any] | None

    @property
    def nobs(self) -> int:
        """How many rows had counts, or with `bins`, how many cells."""
        return len(self.mu)

    def __len__(self) -> int:
        return len(self.classes.levels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.classes.levels)

    def __contains__(self, name: object) -> bool:
        return name in self.classes.levels

    def __getitem__(self, name: Any) -> GamlrFit | CvGamlrFit:
        levels = self.classes.levels
        if name not in levels:
            advice = suggestion(name, levels[:10_000]) or f" The classes are {listing(levels)}."
            raise LabelError(f"There is no class {name!r}.{advice}")
        column = levels.get_loc(name)
        block = self._blocks[bisect.bisect(self._blocks, column, key=lambda b: b.columns.start) - 1]
        paths, own = block.paths, column - block.columns.start
        if paths is None:
            paths, own = _refit(self._source, range(column, column + 1)), 0
        shift = mu if np.ptp(mu := self.mu) else float(mu[0])
        record = replace(self.record, classes=None)
        fit = GamlrFit(record, "poisson", paths[own], paths.sample, shift, self._settings)
        if paths.held_out is None or block.fold_codes is None:
            return fit
        scores = paths.held_out[own, :, : paths.lengths[own]]
        folds = Folds(block.fold_codes[own].astype(np.intp), len(scores))
        return CvGamlrFit(record, fit, folds, *gamlr_mean_and_error(scores))

    def _paths(self) -> Iterator[DmrPaths]:
        if self._source is None:
            return (block.paths for block in self._blocks if block.paths is not None)
        return parallel_imap(_refit, [block.columns for block in self._blocks], shared=self._source)

    def with_paths(self) -> "DmrFit":
        """The same fit, holding its paths in place of the data to refit them from."""
        if not isinstance(self._source, tuple):
            return self
        pairs = zip(self._blocks, self._paths(), strict=True)
        return replace(self, _source=None, _blocks=[replace(b, paths=paths) for b, paths in pairs])

    def _model(self, select: Any, k: float, corrected: bool) -> Multinomial:
        selection = self._selection
        if select is not None or (k, corrected) != (2, True):
            if self.exact:
                raise ValueError("An exact fit has one model, at the default selection.")
            parts = [
                Selection.of(p, choose_segments(p, select, k, corrected)) for p in self._paths()
            ]
            selection = Selection.joined(parts)
        return Multinomial(self.blueprint, self.classes, selection)

    def coef(
        self,
        select: Any = None,
        k: float = 2,
        corrected: bool = True,
        *,
        s: Any = None,
        sparse: bool = False,
    ) -> Any:
        """A table with a column per class. `predict` takes it in place of the fit, as in R.

        Args:
            select: One segment label for all classes, "aicc", "aic" or "bic", or with `cv=True`
                "min" or "1se". The default is "1se" if cross-validated, else "aicc".
            k: The criterion's charge for each degree of freedom.
            corrected: False selects by AIC instead of AICc.
            s: Short for `select`.
            sparse: Return a sparse NamedMatrix, as more than 50 million numbers must be.
        """
        return self._model(one_of(select, s), k, corrected).table(sparse)

    def predict(  # type: ignore[override]  # The arguments are R's.
        self,
        newdata: Any = None,
        type: str = "link",
        select: Any = None,
        k: float = 2,
        corrected: bool = True,
        *,
        s: Any = None,
    ) -> Any:
        """A column per class, or the most probable class. New rows need no `mu`.

        Args:
            newdata: The rows to predict; by default, the fitted rows.
            type: "link", "response" or "prob" for probabilities, or "class".
            select: As in `coef`.
            k: As in `coef`.
            corrected: As in `coef`.
            s: Short for `select`.
        """
        predicted = self._model(one_of(select, s), k, corrected).predict(
            self._replay(newdata), type
        )
        return self.record.padded(predicted) if newdata is None else predicted

    def predict_coded(self, new: NewData) -> np.ndarray:
        output.require_prediction_room(len(new.index), len(self))
        return output.inverse_link("multinomial", self._model(None, 2, True).link(new.x))

    def _by_segment(self, values: Callable[[DmrPaths], np.ndarray]) -> NumberedFrame:
        table = np.concatenate([values(paths) for paths in self._paths()]).T
        return NumberedFrame(table, segment_labels(np.arange(len(table))), self.classes.levels)

    @property
    def deviance(self) -> NumberedFrame:
        """Each class's Poisson deviance: segments × classes."""
        return self._by_segment(lambda paths: paths.deviance)

    def logLik(self) -> NumberedFrame:
        """Each class's Poisson log likelihood: segments × classes."""
        return self._by_segment(
            lambda paths: log_likelihood("poisson", paths.deviance, paths.sample)
        )

    def AIC(self, k: float = 2) -> NumberedFrame:
        """Segments × classes."""
        return self._by_segment(lambda paths: class_information(paths, k, False))

    def AICc(self, k: float = 2) -> NumberedFrame:
        """Segments × classes."""
        return self._by_segment(lambda paths: class_information(paths, k, True))

    def BIC(self) -> NumberedFrame:
        """Segments × classes."""
        return self._by_segment(
            lambda paths: class_information(paths, math.log(paths.sample.rows), False)
        )

    def summary(self) -> pd.DataFrame:
        """A row per class: its selected segment, lambda, and par (nonzero coefficients)."""
        chosen = self._selection
        columns = {"seg": chosen.segments + 1, "lambda": chosen.lambdas}
        return pd.DataFrame(
            {**columns, "par": 1 + np.diff(chosen.slopes.indptr)}, self.classes.levels
        )

    def plot(self, classes: Any = None, **options: Unpack[PlotOptions]) -> np.ndarray:
        """A panel per class: its path, or its error curve if cross-validated.

        Args:
            classes: Which to draw; by default, up to the first 12 that have a path.
            **options: `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, and `ax` with one per class.
        """
        if classes is None:
            classes = self.classes.levels[self._selection.lambdas > 0]
            if not len(classes):
                raise ValueError("This fit has no penalty, so there is no path to plot.")
            if len(classes) > MAX_PANELS:
                warn(f"Showing {MAX_PANELS} of {len(classes):,} classes. Choose with classes=.")
                classes = classes[:MAX_PANELS]
        names: list[Any] = [classes] if np.isscalar(classes) else list(classes)
        fits = [self[name] for name in names]
        panels = zip(names, fits, panel_options(len(names), options), strict=True)
        return np.array([fit.plot(**(PlotOptions(main=name) | each)) for name, fit, each in panels])

    def _sections(self) -> Iterator[Section]:
        rule = "AICc" if self._blocks[0].fold_codes is None else "The 1se rule"
        yield (
            f"{'Exact dmr' if self.exact else 'dmr'} with {len(self):,} classes and "
            f"{len(self.blueprint.columns):,} inputs, on {self.nobs:,} rows. {rule} selects:"
        )
        yield self.summary()
        yield from output.fit_notes(self.record, "poisson")


def _refit(source: Any, columns: range) -> DmrPaths:
    job, counts = source
    block = counts[:, columns.start : columns.stop]
    return fit_paths(job, block.compute() if is_dask_array(block) else block)
