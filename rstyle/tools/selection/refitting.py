"""Comparing a model with its neighbours by fitting each again. It works for any fit with an AIC."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import special

from rstyle.design.terms import expand
from rstyle.fits.fit import Fit
from rstyle.tools.selection.formulas import Change, Formula

# A table's columns, with a row for the model itself and then one for each change.
Columns = dict[str, np.ndarray]


class Standing(NamedTuple):
    edf: float
    aic: float
    deviance: float


class Refitting:
    """A model that can be compared with its neighbours, and moved to one of them."""

    tests: ClassVar[tuple[str, ...]] = ("none", "Chisq", "LRT")
    # What the tables call the criterion.
    criterion = "AIC"

    def __init__(self, fit: Fit, scale: float, k: float) -> None:
        self._original, self._fit, self.scale, self.k = fit, fit, scale, k
        self.formula = Formula(fit.blueprint.full_formula)
        self.standing = self.standing_of(fit, scale, k)

    @staticmethod
    def standing_of(fit: Any, scale: float, k: float) -> Standing:
        if scale:
            raise ValueError("scale is for lm and glm fits.")
        misfit: Any = fit.AIC(k=0) if hasattr(type(fit), "AIC") else None
        if not isinstance(misfit, Real):
            raise TypeError(
                f"A {type(fit).__name__} has no single AIC, so its terms cannot be compared by one."
            )
        edf = round(float(fit.AIC(k=1) - misfit), 6)
        return Standing(edf, float(misfit) + k * edf, getattr(fit, "deviance", float(misfit)))

    def fit(self) -> Fit:
        """The model that it has moved to."""
        return self._fit

    def expect(self, additions: Sequence[Change]) -> None:
        """Notice of all the terms that may be added."""

    def move(self, change: Change) -> None:
        self.formula = self.formula.changed(change)
        self._fit = self._refit(self.formula, [change])
        self.standing = self.standing_of(self._fit, self.scale, self.k)

    def compare(self, changes: Sequence[Change], test: str, in_step: bool = False) -> Columns:
        others = [self._refit(self.formula.changed(change), [change]) for change in changes]
        standings = [self.standing, *(self.standing_of(fit, self.scale, self.k) for fit in others)]
        edf, aic, _ = np.array(standings, dtype=float).T
        df = gains(changes, -edf)
        columns = {"Df": df, "AIC": aic}
        if test == "none":
            return columns
        return columns | chi_squared("LRT", gains(changes, aic - self.k * edf), df)

    def _refit(self, formula: Formula, changes: Sequence[Change]) -> Fit:
        fit = self._original.update(formula.text, **fitting_changes(self._original, formula))
        if not np.array_equal(fit.record.rows, self._original.record.rows):
            raise rows_error(changes, len(self._original.record.rows), len(fit.record.rows))
        return fit


def fitting_changes(fit: Fit, formula: Formula) -> dict[str, Any]:
    """The arguments that were for the fit's own terms, made to suit those of `formula`."""
    call, changes = fit.required_call("Refitting"), dict[str, Any]()
    if "start" in call.arguments:
        changes["start"] = None
    if contrasts := call.argument("contrasts"):
        variables = expand(formula.text, None, 0).variables
        names = {*variables, *(node.text for node in variables.values() if node.kind == "name")}
        return changes | {"contrasts": {n: c for n, c in contrasts.items() if n in names}}
    return changes


def rows_error(changes: Iterable[Change], before: int, after: int) -> ValueError:
    cause = ", ".join(f"'{change}'" for change in changes)
    return ValueError(
        f"The rows in use change from {before:,} to {after:,} with {cause}, because of missing "
        "values, and AICs from different rows cannot be compared. Fit the model to the complete "
        "rows first: data=frame.dropna()."
    )


def gains(changes: Sequence[Change], misfits: np.ndarray) -> np.ndarray:
    """For each change, how much less of a misfit the larger of the two models has."""
    signs = np.array([np.nan, *(1 if change.sign == "-" else -1 for change in changes)])
    with np.errstate(invalid="ignore"):
        return signs * (misfits - misfits[0]) + 0.0


def chi_squared(name: str, statistics: np.ndarray, df: np.ndarray) -> Columns:
    statistics = np.maximum(statistics, 0)
    return {name: statistics, "Pr(>Chi)": np.where(df > 0, special.chdtrc(df, statistics), np.nan)}
