"""The results that broom's tidy lays out in a way of their own."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rstyle.assess.autocorrelation import Acf
from rstyle.assess.confusion import ConfusionMatrix
from rstyle.assess.roc import Roc
from rstyle.base.arguments import choice, flag
from rstyle.base.memory import require_memory
from rstyle.models.cv_glmnet import CvGlmnetFit
from rstyle.models.glm.anova import AnovaTable
from rstyle.models.glm.coeftest import CoefficientTests
from rstyle.models.glm.iv_summary import IvSummary
from rstyle.models.glm.summaries import GlmSummary, LmSummary
from rstyle.models.glmnet.result import GlmnetFit
from rstyle.models.likelihood_ratios import RatioTable
from rstyle.models.multinom.results import MultinomFit, MultinomSummary
from rstyle.models.regsubsets.results import RegsubsetsFit
from rstyle.models.unsupervised.distances import Dist
from rstyle.models.unsupervised.kmeans import KmeansFit
from rstyle.models.unsupervised.prcomp import PrcompFit
from rstyle.tools.bootstrap.intervals import boot_ci
from rstyle.tools.bootstrap.replicates import Boot
from rstyle.tools.reporting.coefficients import ENDS, coefficient_table, tested_table

ANOVA_COLUMNS = {
    "Model": "term",
    "Df": "df",
    "Mean Sq": "meansq",
    "RSS": "rss",
    "Deviance": "deviance",
    "Resid. Dev": "residual.deviance",
    **dict.fromkeys(["Sum Sq", "Sum of Sq"], "sumsq"),
    **dict.fromkeys(["Res.Df", "Resid. Df", "Resid. df"], "df.residual"),
    **dict.fromkeys(["F", "F value", "LR stat."], "statistic"),
    **dict.fromkeys(["Pr(>F)", "Pr(>Chi)", "Pr(Chi)"], "p.value"),
}
PRCOMP_MATRICES = {
    **dict.fromkeys(["u", "samples", "scores", "x"], "row"),
    **dict.fromkeys(["v", "rotation", "loadings", "variables"], "column"),
    **dict.fromkeys(["d", "eigenvalues", "pcs"], "PC"),
}
BOOT_INTERVALS = {"perc": "percent", "bca": "bca", "basic": "basic", "norm": "normal"}


def _multinom(
    fit: MultinomFit, conf_int: bool = False, conf_level: float = 0.95, vcov: Any = None
) -> pd.DataFrame:
    table = coefficient_table(fit, conf_int, conf_level, vcov)
    if fit.is_binomial:
        table.insert(0, "y.level", fit.lev[1])
    return table


def _summary(summary: Any, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    tests = CoefficientTests(summary.coefficients)
    tests.df = summary.fit.df_residual if "t value" in tests else np.inf
    if isinstance(summary, IvSummary):
        tests.df = summary.waldtest["df2"]
    return tested_table(tests, conf_int, conf_level)


def _path(fit: GlmnetFit, return_zeros: bool = False) -> pd.DataFrame:
    table, steps = fit.coef(select="all"), len(fit.lambda_)
    values = table.to_numpy().reshape(len(table), -1, steps).transpose(1, 0, 2)
    group, term, step = np.nonzero((values != 0) | flag("return_zeros", return_zeros))
    is_grouped = fit.family == "multinomial"
    return pd.DataFrame(
        {
            **({"class": table.columns.get_level_values(0)[group * steps]} if is_grouped else {}),
            "term": table.index[term],
            "step": step + 1,
            "estimate": values[group, term, step],
            "lambda": fit.lambda_.to_numpy()[step],
            "dev.ratio": fit.dev_ratio.to_numpy()[step],
        }
    )


def _fields(**names: str) -> Callable[[Any], pd.DataFrame]:
    """A layout whose columns are fields of the result. It takes field=column."""
    return lambda x: pd.DataFrame({to: np.array(getattr(x, name)) for name, to in names.items()})


def _subsets(fit: RegsubsetsFit) -> pd.DataFrame:
    summary = fit.summary()
    measures = _fields(rsq="r.squared", adjr2="adj.r.squared", bic="BIC", cp="mallows_cp")
    return pd.concat([summary.which.reset_index(drop=True), measures(summary)], axis=1)


def _clusters(fit: KmeansFit) -> pd.DataFrame:
    sizes = _fields(size="size", withinss="withinss")(fit)
    sizes["cluster"] = pd.Categorical(fit.size.index)
    return pd.concat([fit.centers.reset_index(drop=True), sizes], axis=1)


def _components(fit: PrcompFit, matrix: str = "u") -> pd.DataFrame:
    label = PRCOMP_MATRICES[choice("matrix", matrix, PRCOMP_MATRICES)]
    if label == "PC":
        shares = fit.summary().importance.to_numpy().T
        table = pd.DataFrame(shares, columns=["std.dev", "percent", "cumulative"])
        table.insert(0, "PC", table.index + 1)
        return table
    wide = fit.predict() if label == "row" else fit.rotation
    rows, count = wide.shape
    return pd.DataFrame(
        {
            label: wide.index.to_flat_index().repeat(count),
            "PC": np.tile(np.arange(1, count + 1), rows),
            "value": wide.to_numpy().ravel(),
        }
    )


def _bootstrap(
    result: Boot, conf_int: bool = False, conf_level: float = 0.95, conf_method: str = "perc"
) -> pd.DataFrame:
    method = choice("conf_method", conf_method, BOOT_INTERVALS)
    table = result.summary().set_axis(["statistic", "bias", "std.error"], axis=1)
    if conf_int:
        found = (boot_ci(result, conf_level, method, at) for at in range(len(table)))
        ends = [getattr(each, BOOT_INTERVALS[method])[["lower", "upper"]] for each in found]
        table[ENDS] = np.vstack(ends)
    return table.rename_axis("term").reset_index(drop=not isinstance(result.t0, pd.Series))


def _anova(tests: Any) -> pd.DataFrame:
    table = pd.DataFrame(tests).rename(columns=ANOVA_COLUMNS)
    if "term" not in table:
        formulas = re.split(r"\nModel \d+: ", tests.heading)[1:]
        table.insert(0, "term", formulas or table.index)
    return table.reset_index(drop=True)


def _roc(curve: Roc) -> pd.DataFrame:
    rates = {"fpr": 1 - curve.specificities, "tpr": curve.sensitivities}
    return pd.DataFrame({"cutoff": curve.thresholds, **rates}).iloc[::-1].reset_index(drop=True)


def _confusion(matrix: ConfusionMatrix, by_class: bool = True) -> pd.DataFrame:
    overall, rates = matrix.overall, matrix.byClass
    rows = [
        ("accuracy", None, matrix.accuracy, *matrix.accuracy_ci, overall["AccuracyPValue"]),
        ("kappa", None, matrix.kappa, np.nan, np.nan, np.nan),
        ("mcnemar", None, np.nan, np.nan, np.nan, overall["McnemarPValue"]),
    ]
    columns = ["term", "class", "estimate", *ENDS, "p.value"]
    if not flag("by_class", by_class):
        return pd.DataFrame(rows, columns=columns).drop(columns="class")
    levels = matrix.table.columns
    for level, rate in rates.iterrows() if rates.ndim == 2 else [(matrix.positive, rates)]:
        predicted = matrix.table.to_numpy()[at := levels.get_loc(level)] / matrix.n
        measures = {
            "sensitivity": rate["sensitivity"],
            "specificity": rate["specificity"],
            "pos_pred_value": rate["ppv"],
            "neg_pred_value": rate["npv"],
            "precision": rate["ppv"],
            "recall": rate["sensitivity"],
            "f1": rate["f1"],
            "prevalence": rate["prevalence"],
            "detection_rate": predicted[at],
            "detection_prevalence": predicted.sum(),
            "balanced_accuracy": rate["balanced_accuracy"],
        }
        rows += [(name, level, value, np.nan, np.nan, np.nan) for name, value in measures.items()]
    # As objects, whole-number classes do not turn into floats beside the missing ones.
    classes = pd.Series([row[1] for row in rows], dtype=object)
    return pd.DataFrame(rows, columns=columns).assign(**{"class": classes})


def _pairs(distances: Dist) -> pd.DataFrame:
    require_memory(40 * len(distances), "A row for each pair", "Use `values`.")
    first, second = (distances.labels[at] for at in np.triu_indices(distances.size, 1))
    return pd.DataFrame({"item1": first, "item2": second, "distance": distances.values})


LAYOUTS: dict[type, Callable[..., pd.DataFrame]] = {
    MultinomFit: _multinom,
    MultinomSummary: lambda summary: _multinom(summary.fit),
    CoefficientTests: tested_table,
    **dict.fromkeys([LmSummary, GlmSummary, IvSummary], _summary),
    **dict.fromkeys([AnovaTable, RatioTable], _anova),
    GlmnetFit: _path,
    CvGlmnetFit: _fields(
        lambda_="lambda",
        cvm="estimate",
        cvsd="std.error",
        cvlo="conf.low",
        cvup="conf.high",
        nzero="nzero",
    ),
    RegsubsetsFit: _subsets,
    KmeansFit: _clusters,
    PrcompFit: _components,
    Boot: _bootstrap,
    Roc: _roc,
    ConfusionMatrix: _confusion,
    Acf: _fields(lag="lag", acf="acf"),
    Dist: _pairs,
}
