"""Coefficients and predictions, labelled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from rstyle.base.arguments import flag
from rstyle.base.links import LINKS
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import as_dense
from rstyle.base.memory import TooLargeError, require_memory
from rstyle.base.positions import NumberedFrame
from rstyle.base.probabilities import CLASS_LEVEL, ProbabilityTable
from rstyle.base.results import Section, dropped_note
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes
from rstyle.fits.fit import labelled
from rstyle.fits.record import Record
from rstyle.solvers.path import Path
from rstyle.stats.families import as_family

MAX_DENSE_COEFFICIENTS = 50_000_000
TYPES = ("link", "response", "class", "prob")


@dataclass(frozen=True, eq=False)
class Chosen:
    """Some models of a path. `segments` is an int if the user asked for just one."""

    path: Path
    segments: int | np.ndarray
    labels: pd.Index

    def by_class(self, classes: pd.Index) -> pd.Index:
        """Labels for a table with a column for each class of each model."""
        if isinstance(self.segments, int):
            return classes
        return pd.MultiIndex.from_product([classes.rename(CLASS_LEVEL), self.labels])


def coefficient_table(
    intercepts: np.ndarray,
    slopes: np.ndarray | sparse.csc_array,
    used: np.ndarray,
    rows: pd.Index,
    columns: pd.Index,
    as_sparse: bool,
) -> pd.DataFrame | NamedMatrix:
    """A column per model: its intercept, above its `slopes` for the `used` columns of x."""
    shape = len(rows), len(columns)
    if flag("sparse", as_sparse):
        parts = [sparse.csc_array(intercepts[None, :]), sparse.csc_array(slopes)]
        stacked = sparse.vstack(parts, format="csc")
        entries = stacked.data, np.append(0, used + 1)[stacked.indices], stacked.indptr
        return NamedMatrix(sparse.csc_array(entries, shape), columns, rows)
    if shape[0] * shape[1] > MAX_DENSE_COEFFICIENTS:
        raise TooLargeError(
            f"{len(rows):,} × {len(columns):,} coefficients are more than the "
            f"{MAX_DENSE_COEFFICIENTS:,} of a dense table. Call coef() with sparse=True."
        )
    table = np.zeros(shape)
    table[0], table[used + 1] = intercepts, as_dense(slopes)
    kind = NumberedFrame if "seg" in columns.names else pd.DataFrame
    return kind(table, rows, columns, copy=False)


def path_coefficients(
    models: Chosen, rows: pd.Index, labels: pd.Index, as_sparse: bool
) -> pd.Series | pd.DataFrame | NamedMatrix:
    """`labels` names each chosen segment, or for a multinomial path each class's segments."""
    path, segments = models.path, models.segments
    if isinstance(segments, int) and path.values.ndim == 2 and not flag("sparse", as_sparse):
        values = np.append(path.intercepts[segments], path.coefficients(segments))
        return pd.Series(values, rows, name=labels[0], copy=False)
    chosen = np.atleast_1d(segments)
    slopes = np.moveaxis(path.values[chosen], 0, -1).reshape(len(path.columns), len(labels))
    intercepts = path.intercepts[chosen].T.ravel()
    return coefficient_table(intercepts, slopes, path.columns, rows, labels, as_sparse)


def require_prediction_room(rows: int, columns: int) -> None:
    what = f"{rows:,} × {columns:,} predictions"
    require_memory(8 * rows * columns, what, "Predict fewer rows at a time.")


def add_offset(link: np.ndarray, offset: np.ndarray | None) -> None:
    """In place. `link` may have a last axis for segments, which `offset` lacks."""
    if offset is not None and offset.any():
        np.add(link.T, offset.T, out=link.T)


def inverse_link(family: str, link: np.ndarray) -> np.ndarray:
    """A multinomial link has its classes on axis 1. Unlike a glm's, a mean may be exactly 0."""
    if family == "multinomial":
        return special.softmax(link, axis=1)
    with np.errstate(over="ignore"):
        return LINKS[as_family(family).link].inverse(link)


def one_prediction(
    family: str, link: np.ndarray, kind: str, classes: Classes | None, new: NewData
) -> Any:
    """One model's prediction of this `kind`, from its link."""
    if kind != "link":
        return labelled(new.blank(inverse_link(family, link)), classes, new.index, kind)
    if classes is None:
        return new.blank(link)
    if link.ndim == 1:
        return classes.scores(new.blank(link))
    return classes.table(new.blank(link), new.index, -np.inf)


def several_predictions(
    family: str, link: np.ndarray, kind: str, classes: Classes | None, new: NewData, chosen: Chosen
) -> pd.DataFrame:
    """A column for each model, which is the last axis of `link`, or for each class of each."""
    if link.ndim == 2 and kind in ("link", "response"):
        values = link if kind == "link" else inverse_link(family, link)
        frame = NumberedFrame(new.blank(values), new.index, chosen.labels, copy=False)
        return frame if classes is None else classes.scores(frame)
    each = [one_prediction(family, own, kind, classes, new) for own in np.moveaxis(link, -1, 0)]
    if kind == "class":
        return pd.DataFrame(dict(enumerate(each)), new.index).set_axis(chosen.labels, axis=1)
    columns = chosen.by_class(each[0].columns)
    table = np.stack(each, axis=-1).reshape(len(link), len(columns))
    return ProbabilityTable(table, new.index, columns, copy=False)


def fit_notes(record: Record, family: str) -> Iterator[Section]:
    blueprint, classes = record.blueprint, record.classes
    formula = blueprint.formula and " ".join(blueprint.formula.split())
    lines = [
        f"Formula: {formula if len(formula) < 200 else formula[:200] + ' ...'}" if formula else "",
        classes.success_note() if classes is not None and family == "binomial" else "",
        dropped_note(record.dropped),
    ]
    yield "\n".join(filter(None, lines))
