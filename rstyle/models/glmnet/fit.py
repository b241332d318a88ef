"""glmnet's arguments."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.base.arguments import choice, flag, number, whole
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.memory import require_memory
from rstyle.base.positions import resolve_positions
from rstyle.base.vectors import as_numbers
from rstyle.design.responses import Classes, class_response
from rstyle.design.training import Training, prepare
from rstyle.fits.decorator import model
from rstyle.fits.record import Record
from rstyle.models.collapse import column_classes
from rstyle.models.gamlr import MAX_SEGMENTS
from rstyle.models.glmnet.result import GlmnetFit, class_offsets
from rstyle.models.glmnet.size_limits import SizeLimits
from rstyle.models.penalised.arguments import (
    count_matrix,
    path_family,
    per_column,
    row_weights,
    vector_response,
    warn_of_trouble,
)
from rstyle.models.penalised.path_fit import kept_offset
from rstyle.solvers.path import GlmnetSettings, Path, glmnet_path
from rstyle.solvers.path.result import Sample


@model()
def glmnet(
    x: Any,
    y: Any = None,
    family: Any = "gaussian",
    weights: Any = None,
    offset: Any = None,
    alpha: float = 1,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    lambda_: Any = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: float = 1e-7,
    *,
    dfmax: int | None = None,
    pmax: int | None = None,
    exclude: Any = None,
    penalty_factor: Any = None,
    lower_limits: Any = -math.inf,
    upper_limits: Any = math.inf,
    maxit: float = 1e5,
    type_multinomial: str = "ungrouped",
    data: Any = None,
    subset: Any = None,
) -> GlmnetFit:
    """An elastic-net path. A λ means what it means in R.

    Args:
        x: A formula, or predictors: a data frame, an array, a sparse matrix or a NamedMatrix.
            Each level of a factor gets a column, as after `naref`.
        y: The response. A classifier takes a factor, or a matrix with a column of counts per
            class; with two classes, the second is the success.
        family: "gaussian", "binomial", "poisson" or "multinomial"; or a function, as in glm.
        weights: A weight per row.
        offset: A value per row that is added to the link; for multinomial, a column per class.
        alpha: 1 is the lasso and 0 is ridge.
        nlambda: The most segments. As in R, the path stops when the deviance stops falling.
        lambda_min_ratio: The last λ over the first: 0.01 with fewer rows than columns, else 1e-4.
        lambda_: Your own λ values.
        standardize: Penalise the coefficients of standardised columns.
        intercept: Fit an intercept. `- 1` in a formula also turns it off.
        thresh: The convergence tolerance.
        dfmax: As in R, end the path at the first segment, from the fifth on, that has more nonzero
            columns than this. It does not cut your own `lambda_` short.
        pmax: End the path, with a warning, before more columns than this have ever been nonzero.
            By default it is 2 `dfmax` + 20.
        exclude: Columns to leave out: names, positions from 0, or a mask.
        penalty_factor: A multiplier of the penalty, per column.
        lower_limits: A bound of at most 0 on each coefficient.
        upper_limits: A bound of at least 0 on each coefficient.
        maxit: The most passes over the data.
        type_multinomial: "grouped" makes a column enter for all classes at once.
        data: The formula's data.
        subset: The rows to fit: positions from 0, names, a mask, or a condition as text.

    Example:
        >>> from rstyle import *
        >>> fit = glmnet("type ~ .*RI", data=data("fgl"), family="multinomial")
        >>> coef(fit, s=0.05).shape
        (18, 6)
    """
    problem = GlmnetProblem.pose(x, y, locals())
    return problem.result(problem.solve())


@dataclass(frozen=True, eq=False)
class GlmnetProblem:
    """Checked input, ready for the solver."""

    training: Training
    y: np.ndarray
    classes: Classes | None
    weights: np.ndarray | None
    sample: Sample
    offset: np.ndarray | None
    kept_offset: float | np.ndarray
    lambdas: np.ndarray | None
    settings: GlmnetSettings
    size_limits: SizeLimits

    @classmethod
    def pose(cls, x: Any, y: Any, options: Mapping[str, Any], **per_row: Any) -> "GlmnetProblem":
        """`options` holds every other argument of `glmnet`."""
        family = path_family(options["family"], multinomial=True)
        training = prepare(
            x,
            y,
            data=options["data"],
            subset=options["subset"],
            coding="naref",
            sparse=None,
            per_row={"weights": options["weights"], "offset": options["offset"], **per_row},
            takes_offset=family != "multinomial",
        )
        settings, lambdas = _settings(family, training, options), _lambdas(options["lambda_"])
        weights = row_weights(training, "weights")
        offset = training.total_offset("offset")
        limits = SizeLimits.of(options["dfmax"], options["pmax"])
        classes: Classes | None
        trials = None
        if family == "multinomial" or (family == "binomial" and _is_count_matrix(training)):
            y, classes, weights, trials = _class_shares(training, family, weights)
        else:
            y, classes = vector_response(training, family, weights)
        if family == "multinomial" and classes is not None:
            offset = class_offsets("offset", offset, training.per_row["offset"], classes)
        elif offset is not None and offset.ndim != 1:
            raise ValueError("offset must be a vector, with one value per row.")
        kept = kept_offset(options["offset"], offset)
        return cls(
            training,
            y,
            classes,
            weights,
            Sample.of(len(y), weights, trials),
            offset,
            kept,
            lambdas,
            settings,
            limits,
        )

    def solve(self, rows: np.ndarray | None = None) -> Path:
        path = glmnet_path(
            self.training.x,
            self.y,
            self.settings,
            weights=self.weights,
            offset=self.offset,
            rows=rows,
            lambdas=self.lambdas,
        )
        return self.size_limits.cut(path, own_grid=self.lambdas is None, is_fold=rows is not None)

    def result(self, path: Path) -> GlmnetFit:
        warn_of_trouble(path)
        record, settings = Record.of(self.training, self.classes), self.settings
        starts_empty = self.lambdas is None or not path.values[0].any()
        weights = None if self.weights is None else self.weights.copy()
        return GlmnetFit(
            record,
            settings.family,
            path,
            self.sample,
            self.kept_offset,
            settings,
            starts_empty,
            weights,
        )


def _lambdas(given: Any) -> np.ndarray | None:
    if given is None:
        return None
    lambdas = as_numbers("lambda_", np.atleast_1d(given))
    if not len(lambdas) or not np.all(np.isfinite(lambdas) & (lambdas >= 0)):
        raise ValueError("lambda_ must be finite numbers that are not negative.")
    return np.sort(lambdas)[::-1].copy()


def _settings(family: str, training: Training, options: Mapping[str, Any]) -> GlmnetSettings:
    columns, ratio = training.columns, options["lambda_min_ratio"]
    factors = per_column("penalty_factor", options["penalty_factor"], columns, 1)
    if options["exclude"] is not None:
        left_out = resolve_positions(
            "exclude", options["exclude"], len(columns), columns, unit="column"
        )
        factors[left_out] = np.inf
    kind = choice("type_multinomial", options["type_multinomial"], ("ungrouped", "grouped"))
    if kind == "grouped" and family != "multinomial":
        raise ValueError('type_multinomial="grouped" needs family="multinomial".')
    return GlmnetSettings(
        family=family,
        alpha=number("alpha", options["alpha"], 0, 1),
        nlambda=whole("nlambda", options["nlambda"], 1, MAX_SEGMENTS),
        lambda_min_ratio=ratio
        if ratio is None
        else number("lambda_min_ratio", ratio, 0, 1, strict=True),
        penalty_factor=factors,
        lower_limits=per_column(
            "lower_limits", options["lower_limits"], columns, -np.inf, -np.inf, 0
        ),
        upper_limits=per_column("upper_limits", options["upper_limits"], columns, np.inf),
        standardize=flag("standardize", options["standardize"]),
        intercept=flag("intercept", options["intercept"]) and training.blueprint.intercept,
        grouped=kind == "grouped",
        thresh=number("thresh", options["thresh"], 0, strict=True),
        maxit=whole("maxit", options["maxit"], 1, 2**62),
    )


def _is_count_matrix(training: Training) -> bool:
    return isinstance(training.y, NamedMatrix) and training.y.shape[1] > 1


def _class_shares(
    training: Training, family: str, weights: np.ndarray | None
) -> tuple[np.ndarray, Classes, np.ndarray | None, np.ndarray | None]:
    """Each row's share in each class that occurs, weights that include its total, and that."""
    y, totals = training.y, None
    if not (isinstance(y, NamedMatrix) and _is_count_matrix(training)):
        codes, classes = class_response(training, weights)
        _require_room(len(codes), len(classes.present))
        counts = np.zeros((len(codes), len(classes.present)), order="F")  # as the solver reads it
        counts[np.arange(len(codes)), codes] = 1
    else:
        _require_room(*y.shape)
        classes = column_classes(y.columns)
        counts = count_matrix(training.y_name, y.toarray().astype(float), classes.levels)
        totals = counts.sum(axis=1)
        counts /= np.where(totals > 0, totals, 1)[:, None]
        weights = totals if weights is None else weights * totals
    if family == "binomial" and counts.shape[1] != 2:
        raise ValueError(f"A binomial response has two columns, not {counts.shape[1]}.")
    occurs = (counts.sum(axis=0) if weights is None else weights @ counts) > 0
    if occurs.sum() < 2:
        raise ValueError(f"The response {training.y_name} has counts in only one class, or none.")
    classes = Classes(classes.dtype, classes.present[occurs])
    counts = counts if occurs.all() else counts[:, occurs]
    return (counts[:, 1].copy() if family == "binomial" else counts), classes, weights, totals


def _require_room(rows: int, classes: int) -> None:
    what = f"A multinomial fit with {rows:,} rows and {classes:,} classes"
    require_memory(64 * rows * classes, what, "Use dmr, which takes one class at a time.")
