"""drop1, add1 and extractAIC."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rstyle.base.arguments import checked, choice, number
from rstyle.base.errors import warn
from rstyle.base.printing import brief
from rstyle.fits.fit import Fit
from rstyle.models.glm.anova import AnovaTable
from rstyle.models.glm.results import GlmFit, LmFit
from rstyle.tools.selection.formulas import (
    NOTHING_TO_ADD,
    Change,
    Formula,
    addable,
    droppable,
    labels_of,
    outside,
    require_within,
    term_labels,
)
from rstyle.tools.selection.refitting import Refitting
from rstyle.tools.selection.regressions import GlmNeighbours, LmNeighbours
from rstyle.tools.selection.term_columns import training_for


class Criterion(NamedTuple):
    """A model's equivalent degrees of freedom, and its AIC."""

    edf: float
    AIC: float


@checked
def extractAIC(fit: Any, scale: float = 0, k: float = 2) -> Criterion:
    """The pair `(edf, AIC)` that `step` goes by. For lm, it differs from `AIC` by a constant.

    Args:
        fit: A fitted model that has an AIC.
        scale: For lm, a known error variance, which makes the criterion Mallows' Cp.
        k: The penalty for each degree of freedom. `log(n)` gives BIC.

    Example:
        >>> from rstyle import *
        >>> edf, aic = extractAIC(lm("Sales ~ Price + US", data=data("Carseats")))
        >>> edf, round(aic, 2)
        (3, 726.17)
    """
    kind = _kind("extractAIC", fit)
    edf, aic, _ = kind.standing_of(fit, number("scale", scale, 0), number("k", k, 0))
    return Criterion(edf, aic)


@checked
def drop1(
    fit: Any, scope: Any = None, *, scale: float = 0, test: str = "none", k: float = 2
) -> AnovaTable:
    """A table of what each term's removal would cost.

    Args:
        fit: A model with an AIC, fitted with a formula.
        scope: The terms to try, as a formula or a list of labels. By default, all that are not
            part of an interaction in the model; "~ ." tries those too.
        scale: For lm and glm, a known dispersion. For lm, it makes the criterion Mallows' Cp.
        test: "none", "Chisq" (or "LRT"), "F" for lm and glm, or "Rao" for glm.
        k: The penalty for each degree of freedom.

    Example:
        >>> from rstyle import *
        >>> fit = lm("Sales ~ Price + Urban + US", data=data("Carseats"))
        >>> round(float(drop1(fit, test="F").loc["Urban", "Pr(>F)"]), 4)
        0.9357
    """
    formula = formula_of("drop1", fit)
    changes = droppable(formula.terms)
    if scope is not None:
        wanted, own = formula.terms_of("scope", scope), {frozenset(t): t for t in formula.terms}
        if absent := outside(wanted, formula.terms):
            raise ValueError(f"The scope has {labels_of(absent)}, which the model does not.")
        changes = [Change("-", own[frozenset(term)]) for term in wanted]
    return _table("deletions", neighbours_of(fit, scale, k), changes, test)


@checked
def add1(fit: Any, scope: Any, *, scale: float = 0, test: str = "none", k: float = 2) -> AnovaTable:
    """A table of what each new term would gain.

    Args:
        fit: A model with an AIC, fitted with a formula.
        scope: A formula for the largest model, such as "~ . + x" or "~ .^2"; an interaction is
            tried once the model has its parts. Or a list of the labels of the terms to try.
        scale: As for `drop1`.
        test: As for `drop1`.
        k: The penalty for each degree of freedom.

    Example:
        >>> from rstyle import *
        >>> fit = lm("Sales ~ Price", data=data("Carseats"))
        >>> which_min(add1(fit, "~ . + Age + ShelveLoc + Urban")["AIC"])
        'ShelveLoc'
    """
    formula = formula_of("add1", fit)
    if (labels := term_labels(scope)) is None:
        upper = formula.terms_of("scope", scope)
        require_within(formula.terms, upper)
        changes = addable(formula.terms, upper)
    else:
        # One by one, so that each keeps its place and its variables' order.
        named = [term for label in labels for term in Formula(f"~ {label}").terms]
        changes = [Change("+", term) for term in outside(named, formula.terms)]
    if not changes:
        raise ValueError(NOTHING_TO_ADD)
    if isinstance(fit, LmFit | GlmFit):
        fit = _on_complete_rows(fit, formula.changed(*changes))
    return _table("additions", neighbours_of(fit, scale, k), changes, test)


def _on_complete_rows(fit: Fit, largest: Formula) -> Fit:
    rows = fit.record.rows
    complete = rows[np.isin(rows, training_for(fit, largest).rows)]
    if len(complete) == len(rows):
        return fit
    warn(
        f"The new terms have missing values, so every model in the table uses only "
        f"{len(complete):,} of the fit's {len(rows):,} rows."
    )
    return fit.update(subset=complete)


def _kind(owner: str, fit: Any) -> type[Refitting]:
    if not isinstance(fit, Fit):
        raise TypeError(f"{owner}() takes a fitted model, not a {type(fit).__name__}.")
    if isinstance(fit, LmFit):
        return LmNeighbours
    return GlmNeighbours if isinstance(fit, GlmFit) else Refitting


def formula_of(owner: str, fit: Any) -> Formula:
    _kind(owner, fit)
    fit.required_call(f"{owner}()")
    if fit.blueprint.formula is None:
        raise TypeError(f'{owner}() needs a model that was fitted with a formula, such as "y ~ .".')
    return Formula(fit.blueprint.full_formula)


def neighbours_of(fit: Fit, scale: Any, k: Any) -> Refitting:
    return _kind("step", fit)(fit, number("scale", scale, 0), number("k", k, 0))


def _table(title: str, model: Refitting, changes: Sequence[Change], test: Any) -> AnovaTable:
    test = choice("test", test, model.tests)
    model.expect([change for change in changes if change.sign == "+"])
    table = AnovaTable(model.compare(changes, test), ["<none>", *(c.label for c in changes)])
    known = f"\n\nscale:  {brief(model.scale, 7)}\n" if model.scale else ""
    table.heading = f"Single term {title}\n\nModel:\n{model.formula}{known}"
    return table
