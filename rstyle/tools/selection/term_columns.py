"""The columns of every term that a search may try, built once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.matrices.storage import Matrix
from rstyle.base.memory import require_memory
from rstyle.design import columns
from rstyle.design.training import Training
from rstyle.design.variables import Variable
from rstyle.fits.decorator import COMMON, model
from rstyle.fits.fit import Fit
from rstyle.models.glm.fitting import checked_columns, regression_training
from rstyle.tools.selection.formulas import Formula, Term
from rstyle.tools.selection.refitting import fitting_changes

ROW_ARGUMENTS = ("data", "subset", "weights", "offset")


@model()
def _prepared(
    x: str, *, data: Any = None, subset: Any = None, weights: Any = None, offset: Any = None
) -> Training:
    return regression_training(x, None, data, subset, weights, offset)


def training_for(fit: Fit, formula: Formula) -> Training:
    """The input that the fit's call would have had with `formula`."""
    call, wanted = fit.required_call("Refitting"), (*ROW_ARGUMENTS, *COMMON)
    arguments = {name: value for name, value in call.arguments.items() if name in wanted}
    changes = {n: value for n, value in fitting_changes(fit, formula).items() if n in wanted}
    preparing = replace(call, function=_prepared, arguments=arguments)
    return preparing.again(formula=formula.text, **changes)


class TermColumns:
    """A factor's columns depend on the model's other terms, so a term may have several codings."""

    def __init__(self, fit: Fit) -> None:
        self._rows, self._intercept = fit.record.rows, fit.blueprint.intercept
        self._variables: dict[str, Variable] = {}
        self._places: dict[frozenset[tuple[str, str]], np.ndarray] = {}
        self._main_effects: dict[Term, np.ndarray] = {}
        self.x: Matrix = np.empty((len(self._rows), 0))

    def include(self, training: Training) -> None:
        """Add the terms that are new. `training` has the fit's rows, and perhaps more."""
        blueprint, width = training.blueprint, self.x.shape[1]
        assign, new = blueprint.assign, list[int]()
        for position, term in enumerate(blueprint.terms or []):
            if _coding(term) not in self._places:
                own = np.flatnonzero(assign == position)
                self._places[_coding(term)] = width + len(new) + np.arange(len(own))
                new.extend(own)
        self._variables = blueprint.variables | self._variables
        x = checked_columns(training)[:, new]
        x = x if x.shape[0] == len(self._rows) else x[np.isin(training.rows, self._rows)]
        if sparse.issparse(x) or sparse.issparse(self.x):
            self.x = sparse.hstack([sparse.csc_array(self.x), sparse.csc_array(x)], format="csc")
            return
        width += len(new)
        require_memory(
            8 * width * (3 * len(self._rows) + 4 * width),
            f"A search among {width:,} columns",
            "Narrow the scope, or use gamlr or glmnet.",
        )
        self.x = np.hstack([self.x, x])

    def of(self, terms: Sequence[Term]) -> list[np.ndarray] | None:
        """Each term's columns in the model with these terms, or None if some are not built."""
        if all(map(self._main_effects.__contains__, terms)):
            return [self._main_effects[term] for term in terms]
        if any(label not in self._variables for term in terms for label in term):
            return None
        coded = columns.code_terms(terms, self._variables, "contrasts", self._intercept)
        try:
            places = [self._places[_coding(term)] for term in coded]
        except KeyError:
            return None
        if self._intercept:  # Then a main effect has one coding, whatever the other terms are.
            self._main_effects |= {
                t: own for t, own in zip(terms, places, strict=True) if len(t) == 1
            }
        return places


def _coding(term: columns.Term) -> frozenset[tuple[str, str]]:
    return frozenset((part.variable.label, part.code) for part in term)
