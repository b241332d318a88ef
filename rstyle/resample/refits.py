"""A fit's call, made again on some of the rows that it used."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.vectors import rows_of
from rstyle.design.reuse import SharedData
from rstyle.fits.fit import Fit
from rstyle.fits.fitted_data import refuse_vector_offset
from rstyle.fits.per_row import PER_ROW


@dataclass(frozen=True, eq=False)
class Refits:
    """`inputs` and `y` cover the rows that `fit` used, and positions here count those rows."""

    fit: Fit
    inputs: Any
    y: Any
    # The rows that were last fitted with changes, and their inputs. A search goes fold by fold.
    _last: list[Any] = field(default_factory=lambda: [(None, None)], init=False)

    @classmethod
    def of(cls, fit: Fit) -> Self:
        refuse_vector_offset(fit.required_call("Cross-validation"), "Held-out rows")
        inputs = fit.fitted_inputs()
        # A copy stores like columns together, which makes taking rows and columns much quicker.
        inputs = inputs.copy() if isinstance(inputs, pd.DataFrame) else inputs
        return cls(fit, inputs, fit.observed())

    def __len__(self) -> int:
        return len(self.fit.record.rows)

    @property
    def stored(self) -> Any:
        """What has the `size` that the fold runner asks for."""
        if isinstance(self.inputs, dict):
            return np.broadcast_to(0, sum(map(np.size, self.inputs.values())))
        return self.inputs.values if isinstance(self.inputs, NamedMatrix) else self.inputs

    def on(self, rows: np.ndarray, changes: Mapping[str, Any]) -> Fit:
        """The fit to these rows alone, so that splines' knots and the like see no others."""
        call, blueprint = self.fit.required_call("Cross-validation"), self.fit.blueprint
        per_row = {name: call.argument(name) for name in PER_ROW if name in call.arguments}
        arguments = self.in_rows({**per_row, **changes}, rows) | {"subset": None}
        if blueprint.formula is None:
            given = rows_of(self.inputs, rows), self.y[rows]
            return call.again(**arguments, **dict(zip(call.inputs, given, strict=True)))
        # Outside variables have become columns, which a dot must not take in. A blueprint may
        # cover only a part of the formula, as it does without ivreg's instruments.
        if call.outside and call.argument("formula") == blueprint.formula:
            arguments["formula"] = blueprint.full_formula
        last_rows, shared = self._last[0]
        if last_rows is None or not np.array_equal(last_rows, rows):
            shared = SharedData(rows_of(self.inputs, rows))
            if changes:
                self._last[0] = rows, shared
        with shared.offered():
            return call.again(**arguments, data=shared.data)

    def in_rows(self, arguments: Mapping[str, Any], rows: np.ndarray) -> dict[str, Any]:
        """`arguments`, where those with a value per row have only these rows' values."""
        used = self.fit.record.rows[rows]
        return {
            name: rows_of(value, used) if name in PER_ROW and np.ndim(value) else value
            for name, value in arguments.items()
        }


def as_amounts(y: Any) -> np.ndarray:
    """A regression's response as numbers. Successes and failures give the share of successes."""
    if not isinstance(y, NamedMatrix):
        return np.asarray(y, dtype=float)
    counts = y.toarray().astype(float)
    if counts.shape[1] == 1:
        return counts[:, 0]
    trials = counts.sum(axis=1)
    return counts[:, 0] / np.where(trials > 0, trials, 1)
