"""A small fit of every model, and what it predicts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd

import rstyle
from rstyle.solvers.glm import split
from tests.contract import test_unsupervised as unsupervised
from tests.contract.models import MODELS, example

WORDS = ["w1", "w2", "w3", "w4", "w5"]


def table(rows=80, seed=0):
    """Its row labels are easy to search a file for."""
    frame = example(rows, seed)
    frame[WORDS] = unsupervised.counts(rows, seed).to_numpy()
    frame["day"] = pd.date_range("2020-03-01", periods=rows, tz="Europe/Paris").as_unit("us")
    frame["grade"] = pd.Categorical.from_codes(np.arange(rows) % 3, ["c", "b", "a"], ordered=True)
    frame["shop"] = [f"s{row % 20}" for row in range(rows)]
    return frame.set_axis([f"secret{row}" for row in range(rows)])


@dataclass(frozen=True)
class Case:
    fit: Callable
    predict: Callable = rstyle.predict

    def fitted(self, rows):
        rstyle.set_seed(1)
        return self.fit(rows)

    def numbers(self, fit, new):
        return np.asarray(self.predict(fit, new), dtype=float)


def _on(function, formula, **options):
    return lambda rows: getattr(rstyle, function)(formula, data=rows, **options)


def _without_response(model, rows):
    return model("~ " + " + ".join(WORDS), data=rows)


def _split(rows):
    """lm keeps the columns of a factor with many levels sparse, if there are very many rows."""
    with mock.patch.multiple(split, FROM_WIDTH=0, FROM_WORK=0, BELOW_SHARE=1):
        fit = rstyle.lm("y ~ a + shop", rows)
    assert isinstance(fit.solution.whole.z, split.SplitColumns)
    return fit


CASES = {str(m): Case(m.formula, m.table) for m in MODELS if m.function != "knn"}
CASES |= {
    name: Case(partial(_without_response, model))
    for name, model in unsupervised.MODELS.items()
    if model.is_fit
}
CASES |= {
    "terms": Case(
        _on(
            "lm",
            "log(y + 20) ~ poly(a, 2) + ns(b, 3) + C(f, contr.sum) * I(a > 0) + grade + scale(day)"
            " + cut(w1, c(-1, 2, 99))",
            offset="w2 / 10",
            subset="w3 < 9",
        )
    ),
    "doubleML": Case(
        _on("doubleML", "y ~ b + f", d="a"), lambda fit, new: rstyle.predict(fit, new[["a"]])
    ),
    "split": Case(_split),
    "pls": Case(_on("pls", "y ~ a + b + f", K=2)),
    "pcr": Case(_on("pcr", "y ~ a + b + f", K=3, cv=True)),
    "gbm_more": Case(
        lambda rows: rstyle.gbm_more(
            rstyle.gbm("y ~ a + f", data=rows, distribution="gaussian", n_trees=4), 3
        )
    ),
    "ranger-classes": Case(
        _on("ranger", "three ~ a + f", num_trees=9),
        lambda fit, new: fit.expected(new),
    ),
    "step": Case(lambda rows: rstyle.step(rstyle.lm("y ~ a + b + w1 + w2", rows), trace=0)),
    "pruned-rpart": Case(lambda rows: rstyle.prune(rstyle.rpart("y ~ a + b + f", rows), cp=0.05)),
    "pruned-tree": Case(lambda rows: rstyle.prune_tree(rstyle.tree("two ~ a + f", rows), best=3)),
}
# These have no `predict`.
ABOUT_ROWS = {
    "dist": Case(lambda rows: rstyle.dist(rows[["a", "b"]][:9]), lambda d, new: d.values),
    "hclust": Case(
        lambda rows: rstyle.hclust(rstyle.dist(rows[["a", "b"]][:9])),
        lambda tree, new: rstyle.cutree(tree, k=3),
    ),
}
