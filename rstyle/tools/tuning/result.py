"""What tune returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.printing import aligned_numbers, brief, table_text
from rstyle.base.results import Result, Section
from rstyle.base.text import level_text
from rstyle.fits.copies import CopiesFields
from rstyle.fits.fit import Fit
from rstyle.plots.parameters import PlotOptions
from rstyle.plots.resampling import plot_tuning


def value_text(value: Any) -> str:
    if np.ndim(value):
        return f"{np.size(value):,} values" if np.size(value) > 4 else str(list(value))
    return brief(value, 7) if isinstance(value, float) else level_text(value)


def setting_text(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value_text(value)}" for name, value in setting.items())


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(CopiesFields, Result):
    """`best_model` is fitted to all the rows with `best_parameters`, a dict.

    `performances` has a row per setting: the parameters, the mean of the `measure` over the folds
    (`error`) and its standard deviation (`dispersion`). `se` is the mean's standard error, and
    `scores` is settings × folds. `foldid` gives the fold of each row used, from 1.
    """

    method: str
    measure: str
    best_model: Fit
    best_performance: float
    performances: pd.DataFrame
    se: pd.Series
    scores: pd.DataFrame
    foldid: np.ndarray
    _settings: list[dict[str, Any]]
    _best: int
    _notes: list[str]

    @property
    def best_parameters(self) -> dict[str, Any]:
        return dict(self._settings[self._best])

    def summary(self) -> "Tuning":
        """The same, since its printout has the table of every setting."""
        return self

    def plot(self, **options: Unpack[PlotOptions]) -> Any:
        """The measure ± one standard error against one parameter, with the chosen setting ringed.

        The parameter is the one with most values. Each setting of the others has its own line.
        """
        texts = pd.DataFrame([{k: value_text(v) for k, v in s.items()} for s in self._settings])
        if texts.columns.empty:
            raise ValueError("There is nothing to plot, because tune() was given no ranges.")
        counts = texts.nunique()
        across = str(counts.idxmax())
        x = [setting[across] for setting in self._settings]
        if not all(isinstance(value, Real) and not isinstance(value, bool) for value in x):
            x = texts[across].tolist()
        points = pd.DataFrame({"x": x, "mean": self._means, "se": self.se.to_numpy()})
        others = [name for name in texts if name != across and counts[name] > 1]
        lines = [setting_text({name: s[name] for name in others}) for s in self._settings]
        curves = {str(name): own for name, own in points.groupby(np.array(lines), sort=False)}
        titles = f"Performance of {self.method}", across, self.measure
        return plot_tuning(curves, (x[self._best], self.best_performance), titles, options)

    @property
    def _means(self) -> np.ndarray:
        return self.performances.iloc[:, -2].to_numpy()

    def _sections(self) -> Iterator[Section]:
        yield f"Parameter tuning of '{self.method}':"
        yield f"- sampling method: {self.scores.shape[1]}-fold cross validation"
        if best := {name: [value_text(value)] for name, value in self.best_parameters.items()}:
            yield "- best parameters:\n" + table_text([""], best)
        yield f"- best performance: {brief(self.best_performance, 7)} ({self.measure})"
        columns = {
            str(name): aligned_numbers(own) if own.dtype == float else list(map(value_text, own))
            for name, own in self.performances.items()
        }
        yield "- Detailed performance results:\n" + table_text(self.performances.index, columns)
        yield "\n".join(self._notes)
