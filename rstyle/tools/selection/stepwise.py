"""step: add and drop terms, one at a time, while the AIC falls."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, number, refuse_unknown, whole
from rstyle.base.errors import warn
from rstyle.base.printing import brief
from rstyle.fits.fit import Fit
from rstyle.models.glm.anova import AnovaTable
from rstyle.models.glm.regression import Regression
from rstyle.solvers.glm.fitting import PERFECT_FIT
from rstyle.tools.selection.formulas import (
    NOTHING_TO_ADD,
    Change,
    Formula,
    Term,
    addable,
    droppable,
    labels_of,
    outside,
    require_within,
)
from rstyle.tools.selection.refitting import Refitting, Standing
from rstyle.tools.selection.single_terms import formula_of, neighbours_of

# AICs that agree to this many decimals are tied, and the earlier row wins.
TIE_DECIMALS = 8


class StepPath(pd.DataFrame):
    """The steps taken. It stands where the fit's `anova` method was, and calling it calls that."""

    _metadata: ClassVar[list[str]] = ["fit"]
    fit: Any = None

    def __call__(self, *others: Any, **options: Any) -> Any:
        return type(self.fit).anova(self.fit, *others, **options)

    def copy(self, deep: bool = True) -> "StepPath":
        """A fit hands out copies of its fields. Other operations give plain frames."""
        return StepPath(super().copy(deep)).__finalize__(self)


@checked
def step(
    fit: Any,
    scope: Any = None,
    *,
    scale: float = 0,
    direction: str | None = None,
    trace: int = 1,
    keep: Callable[[Any, float], Any] | None = None,
    steps: int = 1000,
    k: float = 2,
    test: str = "none",
) -> Any:
    """Choose terms by AIC, one at a time. It also stands for MASS's `stepAIC`.

    The result is the chosen fit. Its field `anova` is a table of the steps.

    Args:
        fit: The model to start from: any with an AIC that was fitted with a formula.
        scope: The largest model, or `{"lower": ..., "upper": ...}`. Each is a formula, in which a
            dot stands for the terms of `fit`, or a fit. By default, the largest is `fit`.
        scale: For lm and glm, a known dispersion. For lm, it makes the criterion Mallows' Cp.
        direction: "both" (the default with a scope), "backward" (without one) or "forward".
        trace: Whether to print each step's table.
        keep: A function of each step's fit and AIC. The result's field `keep` lists its values.
        steps: The most steps.
        k: The penalty for each degree of freedom. `log(n)` gives BIC.
        test: A test to show in the printed tables, as for `drop1`.

    Example:
        >>> from rstyle import *
        >>> Carseats = data("Carseats")
        >>> null, full = lm("Sales ~ 1", data=Carseats), lm("Sales ~ .", data=Carseats)
        >>> formula(step(null, scope=formula(full), direction="forward", steps=3, trace=0))
        'Sales ~ ShelveLoc + Price + CompPrice'
    """
    lower, upper = _bounds(formula_of("step", fit), scope)
    if direction is None:
        direction = "backward" if scope is None else "both"
    direction = choice("direction", direction, ("both", "backward", "forward"))
    shows = bool(trace) if isinstance(trace, bool | np.bool_) else number("trace", trace) > 0
    steps = whole("steps", steps)
    if keep is not None and not callable(keep):
        raise TypeError("keep must be a function of a fit and its AIC.")
    model = neighbours_of(fit, scale, k)
    test = choice("test", test, model.tests)
    _require_aic(fit, model)
    upper = () if direction == "backward" else upper
    additions = [Change("+", term) for term in outside(upper, model.formula.terms)]
    if direction == "forward" and not additions:
        warn(NOTHING_TO_ADD)
    model.expect(additions)
    path, kept = [("", model.standing)], []
    while True:
        if shows:
            title = "Start" if len(path) == 1 else "\nStep"
            print(f"{title}:  AIC={brief(round(model.standing.aic, 2), 7)}\n{model.formula}\n")
        if keep is not None:
            kept.append(keep(model.fit(), model.standing.aic))
        terms = model.formula.terms
        changes = [] if direction == "forward" else droppable(terms, lower)
        changes += addable(terms, upper)
        is_over = len(path) > steps or _is_unbounded(fit, model)
        if is_over or (best := _best(model, changes, test, shows)) is None:
            break
        before = copy.copy(model)
        model.move(best)
        # A table made at the last model's dispersion can promise a gain that is not there.
        if model.standing.aic >= before.standing.aic + 1e-7:
            model = before
            break
        path.append((str(best), model.standing))
    if _is_unbounded(fit, model):
        warn("The search stopped at a model that fits perfectly, for which AIC means nothing.")
    return _with_path(model, path, None if keep is None else kept)


def _bounds(formula: Formula, scope: Any) -> tuple[Sequence[Term], Sequence[Term]]:
    """The terms of the smallest model and of the largest."""
    if not isinstance(scope, Mapping):
        scope = {"upper": formula.text if scope is None else scope}
    refuse_unknown("scope", scope, ("lower", "upper"))
    lower, upper = (
        () if scope.get(side) is None else formula.terms_of("scope", scope[side])
        for side in ("lower", "upper")
    )
    if absent := outside(lower, formula.terms):
        raise ValueError(
            f"The lower scope has {labels_of(absent)}, which the model does not. Start from a "
            "model that has all of its terms."
        )
    if scope.get("upper") is not None:
        require_within(formula.terms, upper)
    return lower, upper


def _require_aic(fit: Fit, model: Refitting) -> None:
    if math.isnan(model.standing.aic):
        raise ValueError(
            "This model has no AIC, so step() cannot go on. For a quasi family, compare terms with "
            'drop1(fit, test="F").'
        )
    if _is_unbounded(fit, model):
        raise ValueError(
            "The model fits perfectly, so its AIC is -infinity and step() cannot go on. Start from "
            'a smaller model, with direction="forward".'
        )


def _is_unbounded(fit: Fit, model: Refitting) -> bool:
    """Whether the model's AIC is −∞, or would be but for rounding. `fit` is where it started."""
    if isinstance(fit, Regression) and fit.family.is_linear and not model.scale:
        rounding = PERFECT_FIT**2 * (fit.prior_weights @ fit.y**2)
        return model.standing.edf >= fit.nobs or model.standing.deviance <= rounding
    return math.isinf(model.standing.aic)


def _best(model: Refitting, changes: list[Change], test: str, shows: bool) -> Change | None:
    """The change to make, if any is better than none."""
    if not changes:
        return None
    columns = model.compare(changes, test, in_step=True)
    is_idle = columns["Df"] == 0
    if aliased := [
        c for c, idle in zip(changes, is_idle[1:], strict=True) if idle and c.sign == "-"
    ]:
        return aliased[-1]
    order = np.argsort(columns[model.criterion].round(TIE_DECIMALS), kind="stable")
    order = order[~is_idle[order]]
    if shows:
        labels = np.array(["<none>", *map(str, changes)])
        table = AnovaTable({name: values[order] for name, values in columns.items()}, labels[order])
        print(repr(table).removeprefix("\n"))
    return changes[order[0] - 1] if order[0] else None


def _with_path(model: Refitting, path: list[tuple[str, Standing]], kept: list[Any] | None) -> Fit:
    fit = model.fit()
    edf, aic, deviance = np.array([standing for _, standing in path], dtype=float).T
    columns = {
        "Step": [label for label, _ in path],
        "Df": np.diff(-edf, prepend=np.nan),
        "Deviance": np.abs(np.diff(deviance, prepend=np.nan)),
        "Resid. Df": [fit.nobs - standing.edf for _, standing in path],
        "Resid. Dev": deviance,
        model.criterion: aic,
    }
    table = StepPath(columns, pd.RangeIndex(1, len(path) + 1))
    table.fit, chosen = fit, copy.copy(fit)
    vars(chosen).update({"anova": table} | ({} if kept is None else {"keep": kept}))
    return chosen
