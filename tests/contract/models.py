"""Every model, behind one interface. A model listed here inherits the whole contract."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

import rstyle
from rstyle import set_seed


def example(rows=100, seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    f = rng.choice(["apple", "Banana", "cherry"], rows)
    y = 2 * a - b + (f == "cherry") + 1.5 * noise
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "f": f,
            "y": y,
            "count": rng.poisson(np.exp(a / 2)),
            "two": np.where(y > 0, "yes", "no"),
            "three": pd.cut(y, [-99, -1, 1.5, 99], labels=["low", "mid", "high"], ordered=False),
        }
    )


@dataclass(frozen=True)
class Model:
    function: str
    response: str
    options: dict = field(default_factory=dict)
    # Arguments of predict for numbers, and for classes.
    numbers: dict = field(default_factory=dict)
    classes: dict | None = None
    # The names of its arguments, where it has them.
    weights: str | None = None
    offset: str | None = None
    new_offset: str | None = None
    folds: str | None = None
    # Its exceptions to the general rules, as in R.
    fits_missing: bool = False
    predicts_missing: bool = False
    codes_missing_levels: bool = False
    random: bool = False
    weights_are_repeats: bool = False
    call: Callable | None = None

    def __str__(self):
        return f"{self.function}-{self.response}"

    @property
    def is_classifier(self):
        return self.response in ("two", "three")

    def fit(self, x, y=None, **arguments):
        set_seed(1)
        call = self.call or getattr(rstyle, self.function)
        return call(x, *([] if y is None else [y]), **self.options | arguments)

    def formula(self, data, right="a + b + f", **arguments):
        return self.fit(f"{self.response} ~ {right}", data=data, **arguments)

    def matrix(self, data, columns=("a", "b"), **arguments):
        return self.fit(data[list(columns)], data[self.response], **arguments)

    def table(self, fit, new, **arguments):
        predicted = fit.predict(new, **self.numbers | arguments)
        return getattr(predicted, "posterior", getattr(predicted, "probs", predicted))

    def predict(self, fit, new, **arguments):
        """Means or probabilities, as rows × columns."""
        values = np.asarray(self.table(fit, new, **arguments), dtype=float)
        return values[:, None] if values.ndim == 1 else values

    def predict_classes(self, fit, new):
        predicted = fit.predict(new, **self.classes)
        return getattr(predicted, "class_", predicted)


class Neighbours:
    """knn has no fit, so this keeps its arguments, and checks them on the training rows."""

    def __init__(self, x, y=None, **arguments):
        self.call = partial(rstyle.knn, x, **({} if y is None else {"cl": y}), **arguments)
        self.result = self.predict(arguments.get("data", x))

    def predict(self, new, **arguments):
        return self.call(test=new, **arguments)

    def __repr__(self):
        return repr(self.result)


MEAN, CLASS, PROB = {"type": "response"}, {"type": "class"}, {"type": "prob"}
GAMLR = {"weights": "obsweight", "offset": "shift", "new_offset": "shift"}
GLMNET = {"weights": "weights", "offset": "offset", "new_offset": "newoffset"}
GLM = {
    "weights": "weights",
    "offset": "offset",
    "new_offset": "offset",
    "weights_are_repeats": True,
}
BINOMIAL, MULTINOMIAL = {"family": "binomial"}, {"family": "multinomial"}
AT, SHORT = {"s": 0.03}, {"lambda_": [0.3, 0.1, 0.03], "thresh": 1e-12}
penalised = partial(Model, codes_missing_levels=True)
grown = partial(Model, predicts_missing=True, weights="weights")
BOOSTING = {"n_trees": 20, "n_minobsinnode": 3, "bag_fraction": 1}

MODELS = [
    penalised("gamlr", "y", {}, MEAN, **GAMLR),
    penalised("gamlr", "two", BINOMIAL, MEAN, CLASS, **GAMLR),
    penalised("gamlr", "count", {"family": "poisson"}, MEAN, **GAMLR),
    penalised("cv_gamlr", "y", {}, MEAN, **GAMLR, folds="nfold", random=True),
    penalised("cv_gamlr", "two", BINOMIAL, MEAN, CLASS, **GAMLR, folds="nfold", random=True),
    penalised("glmnet", "y", SHORT, MEAN | AT, **GLMNET, weights_are_repeats=True),
    penalised(
        "glmnet", "two", BINOMIAL | SHORT, MEAN | AT, CLASS | AT, **GLMNET, weights_are_repeats=True
    ),
    penalised(
        "glmnet",
        "three",
        MULTINOMIAL | SHORT,
        MEAN | AT,
        CLASS | AT,
        "weights",
        weights_are_repeats=True,
    ),
    penalised(
        "cv_glmnet", "count", {"family": "poisson"}, MEAN, **GLMNET, folds="nfolds", random=True
    ),
    penalised(
        "cv_glmnet",
        "three",
        MULTINOMIAL | SHORT,
        MEAN,
        CLASS,
        "weights",
        folds="nfolds",
        random=True,
    ),
    penalised("dmr", "three", {}, MEAN, CLASS, "obsweight", call=partial(rstyle.dmr, None)),
    Model("lm", "y", **GLM),
    Model("glm", "two", BINOMIAL, MEAN, **GLM),
    Model("glm", "count", {"family": "poisson"}, MEAN, **GLM),
    Model("lda", "three", classes={}),
    Model("qda", "three", classes={}),
    Model("knn", "three", {"k": 5}, classes={}, call=Neighbours),
    grown("tree", "y"),
    grown("tree", "three", classes=CLASS),
    grown("rpart", "y", fits_missing=True),
    grown("rpart", "three", {}, PROB, CLASS, fits_missing=True),
    Model("randomForest", "y", {"ntree": 20}, random=True),
    Model("randomForest", "three", {"ntree": 20}, PROB, MEAN, random=True),
    grown("gbm", "y", BOOSTING | {"distribution": "gaussian"}, MEAN, fits_missing=True),
    grown("gbm", "two", BOOSTING | {"distribution": "bernoulli"}, MEAN, CLASS, fits_missing=True),
    grown(
        "gbm", "three", BOOSTING | {"distribution": "multinomial"}, MEAN, CLASS, fits_missing=True
    ),
]
