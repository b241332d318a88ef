"""The elastic net, cross-validated."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rstyle.base.arguments import choice, flag, forwards
from rstyle.base.errors import warn
from rstyle.base.memory import require_memory
from rstyle.base.positions import NumberedFrame, NumberedSeries, numbered
from rstyle.base.probabilities import ProbabilityTable
from rstyle.base.results import Section
from rstyle.fits.decorator import model
from rstyle.models.glmnet.fit import GlmnetProblem, glmnet
from rstyle.models.glmnet.interpolation import interpolated
from rstyle.models.glmnet.result import GlmnetFit
from rstyle.models.penalised import output
from rstyle.models.penalised.arguments import (
    classes_for_folds,
    require_fold_weights,
    warn_of_trouble,
)
from rstyle.models.penalised.criteria import one_of, segment_labels
from rstyle.models.penalised.curve import CrossValidatedPath
from rstyle.models.penalised.scoring import Scorer
from rstyle.parallel.cluster import check_cluster
from rstyle.parallel.mapping import parallel_map
from rstyle.plots import paths
from rstyle.plots.parameters import PlotOptions
from rstyle.resample.curves import mean_and_error
from rstyle.resample.folds import Folds, make_folds
from rstyle.resample.runner import cross_validate
from rstyle.solvers.path import Path

MEASURES = {
    "gaussian": ("mse", "deviance", "mae"),
    "binomial": ("deviance", "class", "auc", "mse", "mae"),
    "poisson": ("deviance", "mse", "mae"),
    "multinomial": ("deviance", "class", "mse", "mae"),
}
MEASURE_NAMES = {
    "mse": "Mean-Squared Error",
    "mae": "Mean Absolute Error",
    "class": "Misclassification Error",
    "auc": "AUC",
}
# R keeps held-out probabilities this far from 0 and 1 when it scores their deviance.
LEAST_PROBABILITY = 1e-5
# With fewer rows per fold, R takes the standard error over rows instead of over folds.
ROWS_FOR_A_FOLD_MEAN = 3
ROWS_FOR_AN_AUC = 10


@model()
@forwards(glmnet)
def cv_glmnet(
    x: Any,
    y: Any = None,
    *,
    type_measure: str = "default",
    nfolds: int = 10,
    foldid: Any = None,
    keep: bool = False,
    cl: Any = None,
    verb: bool | None = None,
    **options: Any,
) -> "CvGlmnetFit":
    """A glmnet path with its cross-validated error. `coef` and `predict` use `lambda_1se`.

    Args:
        x: A formula, or the predictors.
        y: The response.
        type_measure: "deviance" (the default), "mse" or "mae"; for classifiers "class"; for
            two classes "auc".
        nfolds: How many folds. After `set_seed` they are R's folds.
        foldid: A fold label per row, instead of random folds.
        keep: Keep each row's held-out link at each λ, as `fit_preval`.
        cl: A cluster for the folds. None uses this machine's cores.
        verb: True always shows a progress bar and False never does.
        **options: Any argument of `glmnet`, such as `family`, `alpha` and `data`.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> fit = cv_glmnet("Default ~ .", data=data("credit"), family="binomial")
        >>> fit.lambda_min < fit.lambda_1se
        True
    """
    check_cluster(cl)
    keep = flag("keep", keep)
    problem = GlmnetProblem.pose(x, y, options, foldid=foldid)
    family, rows = problem.settings.family, len(problem.y)
    measure = choice("type_measure", type_measure, ("default", *MEASURES[family]))
    if measure == "default" or (family, measure) == ("gaussian", "deviance"):
        measure = MEASURES[family][0]
    classes = classes_for_folds(family, problem.y, problem.classes, problem.weights)
    folds = make_folds(
        rows, nfolds, problem.training.per_row["foldid"], classes=classes, name="nfolds"
    )
    if measure == "auc" and rows < ROWS_FOR_AN_AUC * folds.count:
        raise ValueError(
            f'type_measure="auc" needs {ROWS_FOR_AN_AUC} rows per fold. Use fewer folds.'
        )
    by_fold = rows >= ROWS_FOR_A_FOLD_MEAN * folds.count
    require_fold_weights(folds.codes, problem.weights if by_fold else None)
    path, *fold_paths = cross_validate(
        _fit, problem, folds, problem.training.x, with_full_fit=True, cl=cl, verb=verb
    )
    scorer = Scorer(
        family, problem.training.x, problem.y, problem.weights, problem.offset, measure,
        LEAST_PROBABILITY,
    )  # fmt: skip
    job = (scorer, folds, path.lambdas, by_fold)
    scored = parallel_map(_score_fold, list(enumerate(fold_paths)), shared=job, verb=False)
    scores, weights = (np.concatenate(parts) for parts in zip(*scored, strict=True))
    if (unscored := np.isnan(scores).all(axis=1)).any():
        warn(f"{unscored.sum()} folds hold only one class, so they have no AUC and are left out.")
        if np.sum(~unscored) < 2:
            raise ValueError("Too few folds have both classes for an AUC. Use fewer folds.")
    curve = mean_and_error(scores[~unscored], weights[~unscored])
    fit = problem.result(path)
    links = _held_out_links(problem, folds, fold_paths, path.lambdas) if keep else None
    return CvGlmnetFit(fit.record, fit, folds, *curve, measure, links)


def _held_out_links(
    problem: GlmnetProblem, folds: Folds, fold_paths: list[Path], lambdas: np.ndarray
) -> np.ndarray:
    what = f"keep=True on {len(problem.y):,} rows"
    require_memory(8 * problem.y.size * len(lambdas), what, "Leave it out, or lower nlambda.")
    links = np.empty((*problem.y.shape, len(lambdas)))
    for fold, path in enumerate(fold_paths):
        _, test = folds.split(fold)
        links[test] = interpolated(path, lambdas).link(problem.training.x, test)
    output.add_offset(links, problem.offset)
    return links


def _fit(problem: GlmnetProblem, train: np.ndarray | None, _: np.ndarray | None) -> Path:
    path = problem.solve(train)
    if train is not None:
        warn_of_trouble(path, is_fold=True)
    return path


def _score_fold(
    job: tuple[Scorer, Folds, np.ndarray, bool], task: tuple[int, Path]
) -> tuple[np.ndarray, np.ndarray]:
    """Scores (one row, or one per held-out row) × λ, and their weights."""
    (scorer, folds, lambdas, by_fold), (fold, path) = job, task
    test = np.flatnonzero(folds.codes == fold)
    groups = test[None] if by_fold else test[:, None]
    weights = np.ones(groups.shape) if scorer.weights is None else scorer.weights[groups]
    # As in R, a fold has its own λ sequence, and is read off at the λ values of the full fit.
    path = interpolated(path, lambdas)
    return np.array([scorer.score(path, rows) for rows in groups]), weights.sum(axis=1)


@dataclass(frozen=True, repr=False, eq=False)
class CvGlmnetFit(CrossValidatedPath[GlmnetFit]):
    """`glmnet_fit` is the path on all rows. `cvm` and `cvsd` are labelled by segment, from 1."""

    type_measure: str
    _held_out_links: np.ndarray | None

    @property
    def glmnet_fit(self) -> GlmnetFit:
        return self._whole_path(glmnet)

    @property
    def fit_preval(self) -> pd.DataFrame | None:
        """With `keep`: the held-out links, with a column per segment, or per (class, segment)."""
        if (links := self._held_out_links) is None:
            return None
        segments = np.arange(links.shape[-1])
        chosen = output.Chosen(self._fit.path, segments, segment_labels(segments))
        flat, index = links.reshape(len(links), -1), self.record.index
        if links.ndim == 3:
            return ProbabilityTable(flat, index, chosen.by_class(self._fit.classnames), copy=True)
        frame = NumberedFrame(flat, index, chosen.labels, copy=True)
        return frame if self.classes is None else self.classes.scores(frame)

    @property
    def name(self) -> str:
        """The measure, in words."""
        return MEASURE_NAMES.get(self.type_measure, f"{self.family.title()} Deviance")

    @property
    def cvsd(self) -> NumberedSeries:
        """The standard error of `cvm`."""
        return numbered(self._error.copy(), "cvsd")

    @property
    def cvup(self) -> NumberedSeries:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> NumberedSeries:
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> NumberedSeries:
        """Nonzero coefficients; for multinomial, the median over classes, rounded up, as in R."""
        path = self._fit.path
        counts = path.nonzero
        if path.df[0] > np.atleast_3d(path.values)[0].any(axis=1).sum():
            counts[0] = counts[1]  # As in `df`, a ridge's first fit has the columns of its second.
        counts = np.ceil(np.median(counts, axis=1)) if counts.ndim == 2 else counts
        return numbered(counts.astype(int), "nzero")

    def _loss(self) -> np.ndarray:
        return -self._mean if self.type_measure == "auc" else self._mean

    def _choice(self, s: Any, select: Any) -> dict[str, Any]:
        one_of(select, s)
        if isinstance(s, str):
            rules = ("lambda_1se", "lambda_min", "1se", "min")
            s, select = None, choice("s", s.replace(".", "_"), rules).removeprefix("lambda_")
        return {"select": self._select(select)} if s is None else {"s": s}

    def coef(self, s: Any = None, *, select: Any = None, **options: Any) -> Any:
        """The coefficients.

        Args:
            s: "lambda_1se" (the default), "lambda_min", or λ values. R's dots work too.
            select: Instead of `s`: "1se", "min", or anything that a glmnet fit takes.
            **options: As for a glmnet fit: `sparse`, and `exact`.
        """
        return self.glmnet_fit.coef(**self._choice(s, select), **options)

    def predict(  # type: ignore[override]  # The arguments are R's.
        self, newdata: Any = None, s: Any = None, *, select: Any = None, **options: Any
    ) -> Any:
        """Predictions.

        Args:
            newdata: The rows to predict; by default, the fitted rows. R's `newx` works too.
            s: As in `coef`.
            select: As in `coef`.
            **options: As for a glmnet fit: `type`, `newoffset`, and `exact`.
        """
        return self.glmnet_fit.predict(newdata, **self._choice(s, select), **options)

    def _summary_columns(self) -> dict[str, np.ndarray]:
        columns = {"Lambda": self._fit.path.lambdas, "Measure": self._mean, "SE": self._error}
        return columns | {"Nonzero": self.nzero.to_numpy()}

    def summary(self) -> NumberedFrame:
        """A row per segment: Lambda, Measure, SE and Nonzero."""
        return NumberedFrame(self._summary_columns(), self.lambda_.index)

    def plot(self, **options: Unpack[PlotOptions]) -> Any:
        """The error curve, with bars of one standard error and lines at the min and 1se λ.

        Args:
            **options: `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `add`, `ax`.
        """
        return paths.error_curve(
            self._fit.path.lambdas,
            self._mean,
            self._error,
            options,
            ylab=self.name,
            top=self.nzero.to_numpy(),
            marks=[self.seg_min - 1, self.seg_1se - 1],
            color="red",
        )

    def _sections(self) -> Iterator[Section]:
        fit = self._fit
        yield f"{self._folds.count}-fold {self.family} cv_glmnet with {fit.size_in_words()}."
        yield f"Measure: {self.name}"
        yield from self._closing_sections("Index", self._summary_columns())
