"""Comparing an lm or a glm with its neighbours, on columns that are built once."""

from collections.abc import Callable, Sequence
from itertools import compress, islice
from typing import Any, ClassVar

import numpy as np
from scipy import special

from rstyle.base.errors import warn
from rstyle.fits.fit import Fit
from rstyle.models.glm.fitting import GLM_TOL, LM_TOL, glm, lm
from rstyle.models.glm.regression import Regression
from rstyle.solvers.glm.split import dense_width
from rstyle.solvers.subsets.sparse_submodels import submodels_of
from rstyle.solvers.subsets.submodels import EXACT, FOR_RANKING, Submodel, Submodels
from rstyle.solvers.triangular import suited_blas
from rstyle.tools.selection.formulas import Change, Formula
from rstyle.tools.selection.refitting import (
    Columns,
    Refitting,
    Standing,
    chi_squared,
    gains,
    rows_error,
)
from rstyle.tools.selection.term_columns import TermColumns, training_for


class GlmNeighbours(Refitting):
    """As in R, neighbours are compared at the model's own dispersion or negative binomial θ."""

    tests: ClassVar[tuple[str, ...]] = ("none", "Chisq", "LRT", "Rao", "F")
    default_tol: ClassVar[float] = GLM_TOL

    def __init__(self, fit: Regression, scale: float, k: float) -> None:
        super().__init__(fit, scale, k)
        call = fit.required_call("Refitting")
        self._tol = call.argument("tol") or self.default_tol
        # Rows can come back only if some were dropped, and other models estimate more than glm.
        self._must_refit = fit.dropped > 0 or call.function not in (lm, glm)
        self._is_fitted, self._nobs, self._solution = True, fit.nobs, fit.solution
        self._columns = TermColumns(fit)
        self._submodels: Submodels
        self._current: Submodel
        # What each change did to the coefficients when it was last tried: a good start next time.
        self._shifts: dict[Change, np.ndarray] = {}

    @staticmethod
    def standing_of(fit: Any, scale: float, k: float) -> Standing:
        # R counts an estimated dispersion at k = 2, whatever k is.
        aic = -2 * fit.logLik() + 2 * fit.family.law.has_dispersion + k * fit.rank
        return Standing(fit.rank, aic, fit.deviance)

    def fit(self) -> Fit:
        if not self._is_fitted:
            self._fit, self._is_fitted = self._refit(self.formula, []), True
        return self._fit

    def expect(self, additions: Sequence[Change]) -> None:
        rows = self._original.record.rows
        training = training_for(self._original, self.formula.changed(*additions))
        if not (is_kept := np.isin(rows, training.rows)).all():
            each = (training_for(self._original, self.formula.changed(c)) for c in additions)
            losing = compress(additions, (len(own.rows) < len(rows) for own in each))
            raise rows_error(islice(losing, 3), len(rows), is_kept.sum())
        self._columns.include(training)
        self._build([])

    def _build(self, formulas: Sequence[Formula]) -> None:
        """Add the columns of these models, and fit the current one among all the columns."""
        for formula in [self.formula, *formulas]:
            if self._columns.of(formula.terms) is None:
                self._columns.include(training_for(self._original, formula))
        with suited_blas(dense_width(self._columns.x)):
            self._submodels = submodels_of(self._solution, self._columns.x, self._tol)
            self._current = self._submodels.fit(_joined(self._columns.of(self.formula.terms)))
        self._shifts.clear()

    def move(self, change: Change) -> None:
        if self._must_refit:
            super().move(change)
            assert isinstance(self._fit, Regression)
            if self._fit.family != self._submodels.family:
                self._solution = self._fit.solution
                self._build([])
                return
        else:
            self.formula, self._is_fitted = self.formula.changed(change), False
        before, columns = self._current, _joined(self._columns.of(self.formula.terms))
        self._current = self._tried(self._submodels.fit, change, columns, EXACT)
        if not self._must_refit:
            rise = self._misfit(self._current) - self._misfit(before)
            aic = self.standing.aic + rise + self.k * (self._current.rank - before.rank)
            self.standing = Standing(self._current.rank, aic, self._current.deviance)

    def _misfit(self, model: Submodel) -> float:
        """The criterion without its penalty, up to a constant."""
        return -2 * self._submodels.log_likelihood(model)

    def _tried(
        self, fit: Callable[..., Submodel], change: Change, columns: np.ndarray, accuracy: float
    ) -> Submodel:
        beta = self._current.beta
        model = fit(columns, beta + self._shifts.get(change, 0.0), accuracy)
        self._shifts[change] = model.beta - beta
        return model

    def _columns_after(self, change: Change, in_step: bool) -> list[np.ndarray] | None:
        # drop1 tests a term's own columns. In the model that step would move to, other terms may
        # get more columns, and so take its place.
        if in_step or change.sign == "+":
            return self._columns.of(self.formula.terms_after(change))
        pairs = zip(self.formula.terms, self._columns.of(self.formula.terms) or [], strict=True)
        return [own for term, own in pairs if term != change.term]

    def compare(self, changes: Sequence[Change], test: str, in_step: bool = False) -> Columns:
        chosen = [self._columns_after(change, in_step) for change in changes]
        if unbuilt := [c for c, own in zip(changes, chosen, strict=True) if own is None]:
            self._build([self.formula.changed(change) for change in unbuilt])
            chosen = [self._columns_after(change, in_step) for change in changes]
        accuracy = FOR_RANKING if in_step and test == "none" else EXACT
        with suited_blas(min(self._current.rank, dense_width(self._columns.x))):
            pairs = zip(changes, map(_joined, chosen), strict=True)
            fit = self._submodels.neighbours(self._current)
            models = [self._current, *(self._tried(fit, *pair, accuracy) for pair in pairs)]
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._table(changes, models, test)

    def _table(self, changes: Sequence[Change], models: list[Submodel], test: str) -> Columns:
        family, ranks = self._submodels.family, np.array([model.rank for model in models])
        df = gains(changes, -ranks)
        # A change of no columns changes nothing, whatever the rounding.
        deviances = np.where(df == 0, models[0].deviance, [model.deviance for model in models])
        dispersion = self.scale or self._submodels.dispersion(self._current)
        misfits = deviances / dispersion
        if family.distribution == "gaussian" and not self.scale:
            misfits = self._nobs * np.log(deviances)
        aic = self.standing.aic + (misfits - misfits[0]) + self.k * (ranks - ranks[0])
        columns = {"Df": df, "Deviance": deviances} | ({} if family.is_quasi else {"AIC": aic})
        if test == "F":
            if not family.has_dispersion:
                warn(f'An F test does not suit the {family.family} family. Use test="Chisq".')
            left = self._nobs - np.maximum(ranks, ranks[0])
            variances = np.where(ranks > ranks[0], deviances, deviances[0]) / left
            f = np.maximum(gains(changes, deviances), 0) / np.where(df, df, np.nan) / variances
            return columns | {"F value": f, "Pr(>F)": special.fdtrc(df, left, f)}
        if test == "Rao":
            pairs = (sorted([models[0], other], key=lambda m: m.rank) for other in models[1:])
            scores = np.array([np.nan, *(self._submodels.score_statistic(*p) for p in pairs)])
            name = "Rao score" if dispersion == 1 else "scaled Rao sc."
            return columns | chi_squared(name, scores / dispersion, df)
        name = "LRT" if dispersion == 1 else "scaled dev."
        return columns | ({} if test == "none" else chi_squared(name, gains(changes, misfits), df))


class LmNeighbours(GlmNeighbours):
    """The criterion is n log(RSS / n) + k edf or, with a known `scale`, Mallows' Cp."""

    tests = ("none", "Chisq", "F")
    default_tol = LM_TOL

    def __init__(self, fit: Regression, scale: float, k: float) -> None:
        super().__init__(fit, scale, k)
        self.criterion = "Cp" if scale else "AIC"

    @staticmethod
    def standing_of(fit: Any, scale: float, k: float) -> Standing:
        rss, n = fit.deviance, fit.nobs
        misfit = rss / scale - n if scale else n * np.log(rss / n) if rss else -np.inf
        return Standing(fit.rank, float(misfit + k * fit.rank), rss)

    def _misfit(self, model: Submodel) -> float:
        return model.deviance / self.scale if self.scale else super()._misfit(model)

    def _table(self, changes: Sequence[Change], models: list[Submodel], test: str) -> Columns:
        general = super()._table(changes, models, test)
        rss = general["Deviance"]
        own = {"Sum of Sq": gains(changes, rss), "RSS": rss, self.criterion: general["AIC"]}
        tests = {
            name: general[name] for name in ("F value", "Pr(>F)", "Pr(>Chi)") if name in general
        }
        return {"Df": general["Df"]} | own | tests


def _joined(columns: list[np.ndarray] | None) -> np.ndarray:
    assert columns is not None
    return np.concatenate([np.empty(0, dtype=np.intp), *columns])
