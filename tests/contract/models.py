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
            "spread": rng.negative_binomial(1, 1 / (1 + 4 * np.exp(a / 2))),
        }
    )


def unwrapped(predicted):
    """As in R, ranger puts its predictions in a field."""
    return getattr(predicted, "predictions", predicted)


@dataclass(frozen=True)
class Model:
    function: str
    response: str
    options: dict = field(default_factory=dict)
    # What else predict needs: R's name for a regression's mean, and a place on a path.
    predicting: dict = field(default_factory=dict)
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
        """A regression's means, or a classifier's frame of probabilities."""
        kind = {"type": "prob"} if self.is_classifier else {}
        return unwrapped(rstyle.predict(fit, newdata=new, **self.predicting | kind | arguments))

    def predict(self, fit, new, **arguments):
        """The same as rows × columns. Two classes have one column, for the second."""
        values = np.asarray(self.table(fit, new, **arguments), dtype=float)
        values = values[:, None] if values.ndim == 1 else values
        return values[:, -1:] if self.response == "two" else values

    def predict_classes(self, fit, new):
        return rstyle.predict(fit, newdata=new, **self.predicting, type="class")


class Neighbours:
    """knn has no fit, so this keeps its arguments, and checks them on the training rows."""

    def __init__(self, x, y=None, **arguments):
        self.call = partial(rstyle.knn, x, **({} if y is None else {"cl": y}), **arguments)
        rows = arguments.get("data", x)
        self.result = self.predict(rows[:100] if isinstance(rows, pd.DataFrame) else rows)

    def predict(self, newdata, type="class", **arguments):
        classes = self.call(test=newdata, **arguments)
        return classes.probs if type == "prob" else classes

    def __repr__(self):
        return repr(self.result)


MEAN = {"type": "response"}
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

POISSON = {"family": "poisson"}
cv_gamlr = partial(penalised, "cv_gamlr", **GAMLR, folds="nfold", random=True)
glmnet = partial(penalised, "glmnet", weights_are_repeats=True)
cv_glmnet = partial(penalised, "cv_glmnet", folds="nfolds", random=True)
gbm = partial(grown, "gbm", fits_missing=True)

MODELS = [
    penalised("gamlr", "y", {}, MEAN, **GAMLR),
    penalised("gamlr", "two", BINOMIAL, **GAMLR),
    penalised("gamlr", "count", POISSON, MEAN, **GAMLR),
    cv_gamlr("y", {}, MEAN),
    cv_gamlr("two", BINOMIAL),
    glmnet("y", SHORT, MEAN | AT, **GLMNET),
    glmnet("two", BINOMIAL | SHORT, AT, **GLMNET),
    glmnet("three", MULTINOMIAL | SHORT, AT, "weights"),
    cv_glmnet("count", POISSON, MEAN, **GLMNET),
    cv_glmnet("three", MULTINOMIAL | SHORT, weights="weights"),
    penalised("dmr", "three", weights="obsweight", call=partial(rstyle.dmr, None)),
    Model("lm", "y", **GLM),
    Model("glm", "two", BINOMIAL, **GLM),
    Model("glm", "count", POISSON, MEAN, **GLM),
    Model("ivreg", "y", **GLM),
    Model("glm_nb", "spread", {}, MEAN, **GLM),
    Model("multinom", "three", weights="weights", weights_are_repeats=True),
    Model("naiveBayes", "three", fits_missing=True, predicts_missing=True),
    Model("regsubsets", "y", weights="weights"),
    Model("pls", "y", {"cv": True}, folds="nfold", random=True),
    Model("pcr", "y", {"cv": True, "scale": True}, folds="nfold", random=True),
    Model("lda", "three"),
    Model("qda", "three"),
    Model("knn", "three", {"k": 5}, call=Neighbours),
    Model("knn3", "three", {"k": 5}),
    grown("tree", "y"),
    grown("tree", "three"),
    grown("rpart", "y", fits_missing=True),
    grown("rpart", "three", fits_missing=True),
    Model("randomForest", "y", {"ntree": 20}, random=True),
    Model("randomForest", "three", {"ntree": 20}, random=True),
    Model("ranger", "y", {"num_trees": 20}, random=True),
    Model("ranger", "three", {"num_trees": 20, "probability": True}, random=True),
    gbm("y", BOOSTING | {"distribution": "gaussian"}, MEAN),
    gbm("two", BOOSTING | {"distribution": "bernoulli"}),
    gbm("three", BOOSTING | {"distribution": "multinomial"}),
]
