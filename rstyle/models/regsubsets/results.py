"""What regsubsets returns, and its summary."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, whole
from rstyle.base.positions import NumberedSeries
from rstyle.base.printing import MAX_SHOWN, WIDTH, padded, side_by_side, table_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.fits.fit import Fit
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.subsets.triangle import Triangle
from rstyle.solvers.triangular import inverse

# The plot's scales, and the summary's fields for them.
SCALES = {"bic": "bic", "Cp": "cp", "adjr2": "adjr2", "r2": "rsq"}


@dataclass(frozen=True, repr=False, eq=False)
class RegsubsetsSummary(Result):
    """Each model's columns and statistics. The statistics are labelled by `id`, from 1."""

    # A row for each model, labelled by its size.
    which: pd.DataFrame
    rsq: NumberedSeries
    rss: NumberedSeries
    adjr2: NumberedSeries
    cp: NumberedSeries
    bic: NumberedSeries
    obj: "RegsubsetsFit"

    @property
    def outmat(self) -> pd.DataFrame:
        """`which` as it is printed."""
        members = self.which.iloc[:, int(self.obj.intercept) :]
        sizes = members.index.to_numpy()
        labels = [f"{size}  ( {rank} )" for size, rank in zip(sizes, _ranks(sizes), strict=True)]
        return pd.DataFrame(np.where(members, "*", " "), labels, members.columns)

    def _sections(self) -> Iterator[Section]:
        shown = self.outmat.iloc[:MAX_SHOWN]
        labels = padded(["", *shown.index], str.ljust)
        pages: list[list[str]] = []
        for name, marks in shown.items():
            cells = [text.ljust(max(len(name), 3)) for text in [name, *(f'"{m}"' for m in marks)]]
            if not pages or len(pages[-1][0]) + len(cells[0]) >= WIDTH:
                pages.append(labels)
            pages[-1] = side_by_side([pages[-1], cells])
        lines = [line.rstrip() for page in pages for line in page]
        more = [f"... and {len(self.which) - MAX_SHOWN:,} more"] * (len(self.which) > MAX_SHOWN)
        yield "\n".join([repr(self.obj), *lines, *more])


@dataclass(frozen=True, repr=False, eq=False)
class RegsubsetsFit(Fit):
    """The best models of each size. An `id` counts them from 1, in the order of the summary."""

    _triangle: Triangle
    # Models × columns, and each model's residual sum of squares.
    _which: np.ndarray
    _rss: np.ndarray
    intercept: bool
    _forced: np.ndarray
    _barred: np.ndarray
    nbest: int
    method: str
    _weighted_rows: int

    @property
    def nobs(self) -> int:
        """How many rows have a positive weight."""
        return self._weighted_rows

    @property
    def nvmax(self) -> int:
        """The size of the largest model."""
        return int(self._which[-1].sum())

    @property
    def xnames(self) -> pd.Index:
        return self._names(self._order)

    @property
    def _order(self) -> np.ndarray:
        """As in R, the columns that are forced in come first, and those forced out last."""
        groups = np.zeros(self._triangle.width)
        groups[self._forced], groups[self._barred] = -1, 1
        return np.argsort(groups, kind="stable")

    def _names(self, columns: np.ndarray) -> pd.Index:
        names = self.blueprint.column_names
        return pd.Index(["(Intercept)"] * self.intercept + [names[at] for at in columns])

    def _place(self, id: Any) -> int:
        if id is None:  # A constant response has no BICs, and gets the first model.
            return int(np.argmin(self._statistics()["bic"]))
        return whole("id", id, 1, len(self._rss)) - 1

    def _columns(self, place: int) -> np.ndarray:
        return self._order[self._which[place, self._order]]

    def _estimates(self, columns: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, centre = self._triangle.slopes(columns), self._triangle.centre
        return centre[-1] - centre[columns] @ slopes, slopes

    def coef(self, id: Any = None) -> Any:
        """The coefficients of the model `id`, by default the one with the least BIC.

        Several ids give a list.
        """
        if np.ndim(id):
            return [self.coef(each) for each in id]
        columns = self._columns(self._place(id))
        level, slopes = self._estimates(columns)
        return pd.Series([*[level] * self.intercept, *slopes], self._names(columns))

    def vcov(self, id: Any = None) -> Any:
        """The covariance of `coef(id)`. It makes no allowance for the search."""
        if np.ndim(id):
            return [self.vcov(each) for each in id]
        place, triangle = self._place(id), self._triangle
        columns = self._columns(place)
        root = inverse(triangle.reduced(columns)[:-1, :-1])
        if self.intercept:
            root = np.vstack([-triangle.centre[columns] @ root, root])
        unscaled, left = root @ root.T, self.nobs - len(root)
        unscaled[0, 0] += self.intercept / triangle.total_weight
        names = self._names(columns)
        return pd.DataFrame(unscaled * (self._rss[place] / left if left else np.nan), names, names)

    def predict_coded(self, new: NewData, id: Any = None) -> np.ndarray:
        columns = self._columns(self._place(id))
        level, slopes = self._estimates(columns)
        return level + new.x[:, columns] @ slopes

    def predict(  # type: ignore[override]  # As in ISLR, id comes second.
        self, newdata: Any = None, id: int | None = None, *, type: str = "response"
    ) -> Any:
        """Predicted means, as an array.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            id: Which model. By default, the one with the least BIC.
            type: "response".
        """
        kind, new = choice("type", type, ("response",)), self._replay(newdata)
        predicted = self._label(self.predict_coded(new, id), new, kind)
        return self.record.padded(predicted) if newdata is None else predicted

    def _statistics(self) -> dict[str, np.ndarray]:
        triangle, n, rss = self._triangle, self.nobs, self._rss.copy()
        everything = triangle.independent(np.arange(triangle.width))
        left = n - self.intercept - len(everything)
        variance = triangle.rss(everything) / left if left > 0 else np.nan
        ranks = self._which.sum(axis=1) + self.intercept
        with np.errstate(divide="ignore", invalid="ignore"):
            unexplained = rss / triangle.rss(everything[:0])
            return {
                "rsq": 1 - unexplained,
                "rss": rss,
                "adjr2": 1
                - unexplained * (n - self.intercept) / np.where(n > ranks, n - ranks, np.nan),
                "cp": rss / variance + 2 * ranks - n,
                "bic": n * np.log(unexplained) + ranks * np.log(n),
            }

    def summary(self, all_best: bool = True) -> RegsubsetsSummary:
        """Each model's columns, R², RSS, adjusted R², Cp and BIC.

        Args:
            all_best: Whether to show all `nbest` models of each size, or only the best.
        """
        sizes = self._which.sum(axis=1)
        shown = (_ranks(sizes) == 1) | flag("all_best", all_best)
        ids = pd.Index(np.flatnonzero(shown) + 1, name="id")
        statistics = {
            n: NumberedSeries(v[shown], ids, name=n) for n, v in self._statistics().items()
        }
        members = np.ones((len(ids), self.intercept + self._triangle.width), dtype=bool)
        members[:, self.intercept :] = self._which[shown][:, self._order]
        which = pd.DataFrame(members, sizes[shown], self.xnames)
        return RegsubsetsSummary(which=which, obj=self, **statistics)

    def plot(self, scale: str = "bic", labels: Any = None, **options: Unpack[PlotOptions]) -> Any:
        """A row for each model, with the best on top, in which its columns are shaded.

        Args:
            scale: What ranks the models: "bic", "Cp", "adjr2" or "r2".
            labels: Other names for the columns.
            **options: R's common plotting arguments. `col` has the shades, from the best down.
        """
        from rstyle.plots.subsets import ranked_models

        scale, summary = choice("scale", scale, SCALES), self.summary()
        values, which = getattr(summary, SCALES[scale]).to_numpy(), summary.which
        if labels is not None:
            if np.shape(labels) != (which.shape[1],):
                raise ValueError(f"labels must be {which.shape[1]:,} names, as in xnames.")
            which = which.set_axis(list(labels), axis=1)
        if not (is_known := np.isfinite(values)).any():
            raise ValueError(f'{scale} is not defined with so few rows. Use scale="r2".')
        is_loss = scale in ("bic", "Cp")
        return ranked_models(which[is_known], values[is_known], is_loss, scale, options)

    def _sections(self) -> Iterator[Section]:
        order = self._order
        flags = {
            heading: np.where(np.isin(order, columns), "TRUE", "FALSE").tolist()
            for heading, columns in (("Forced in", self._forced), ("Forced out", self._barred))
        }
        lines = [
            "Subset selection object",
            f"Call: {self.call}",
            f"{len(order)} Variables" + "  (and intercept)" * self.intercept,
            table_text(self.blueprint.columns[order], flags),
            dropped_note(self.dropped),
            f"{self.nbest} subsets of each size up to {self.nvmax}",
            f"Selection Algorithm: {self.method}",
        ]
        yield "\n".join(filter(None, lines))


def _ranks(sizes: np.ndarray) -> np.ndarray:
    """Each model's place among those of its size, from 1."""
    return np.arange(len(sizes)) - np.searchsorted(sizes, sizes) + 1
