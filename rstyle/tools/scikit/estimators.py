"""scikit-learn's methods, on the fit protocol."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_non_negative,
    column_or_1d,
    validate_data,
)

from rstyle.base.errors import counted
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.random import private_stream
from rstyle.base.vectors import require_same_order, to_pandas
from rstyle.design.syntax import parse
from rstyle.fits.decisions import chosen_codes
from rstyle.fits.fit import Fit
from rstyle.tools.scikit.abilities import Abilities, input_names

MISSING = "Impute them first, as with SimpleImputer in a Pipeline."
UNNAMED_RESPONSE = ".response"


class Estimator(BaseEstimator):
    """`estimator_class` fills in these, and gives each parameter an attribute."""

    _model: Callable[..., Any]
    _abilities: Abilities
    _defaults: dict[str, Any]
    _weights: str | None
    formula: str | None
    random_state: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model, and keep its result as `fit_`."""
        return self._fit(X, y, {})

    def _fit(self, X: Any, y: Any, per_row: dict[str, Any]) -> Self:
        self.__dict__.pop("fit_", None)
        require_same_order({"X": X, "y": y})
        x = self._read(X, reset=True)
        # Only what was changed, since a model may tell its default from the same value given.
        arguments = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in ("formula", "random_state") and not _is_same(value, self._defaults[name])
        }
        rows = self._rows(x, self._response(x, y))
        if not self._abilities.allow_nan:  # Counted below, with advice that applies here.
            arguments["na_action"] = "omit"
        with self._seeded():
            fit = self._model(**rows, **arguments, **per_row)
        if not isinstance(fit, Fit):
            raise TypeError("With these parameters the model gives no fit that predicts new rows.")
        if fit.dropped:
            raise ValueError(
                f"X has missing values (NaN) in {counted(fit.dropped, 'row')}. {MISSING}"
            )
        self._accept(fit)
        self.fit_ = fit
        return self

    def _response(self, x: Any, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(x, y)
        return y

    def _accept(self, fit: Fit) -> None:
        kind = self._abilities.kind
        if (fit.classes is not None) != (kind == "classifier"):
            raise ValueError(
                f"With these parameters the model is not a {kind}. Call as_sklearn with them."
            )

    def _read(self, X: Any, reset: bool = False) -> Any:
        """A frame stays one, for its factors and dates. A formula calls other columns x0, x1, …"""
        if not reset:
            check_is_fitted(self)
        if isinstance(x := to_pandas(X), pd.DataFrame | NamedMatrix):
            validate_data(self, x, reset=reset, skip_check_array=True)
        else:
            rules = {"accept_sparse": ["csc", "csr"], "ensure_all_finite": "allow-nan"}
            x = validate_data(self, X, reset=reset, ensure_min_samples=1 + reset, **rules)
        if self.formula is None:
            return x
        if sparse.issparse(x):
            raise TypeError("A formula needs a data frame or a dense array, not sparse data.")
        x = x.to_frame() if isinstance(x, NamedMatrix) else pd.DataFrame(x)
        if all(isinstance(label, str) for label in x.columns):
            return x
        unnamed = [f"x{at}" for at in range(x.shape[1])]
        return x.set_axis(getattr(self, "feature_names_in_", unnamed), axis=1)

    def _rows(self, x: Any, y: Any) -> dict[str, Any]:
        """The model's arguments for its data."""
        if self.formula is None:
            return dict(zip(input_names(self._model), (x, y), strict=False))
        if y is None:
            return {"formula": self.formula, "data": x}
        *left, _ = parse(self.formula).operands
        if not left:
            formula = f"{UNNAMED_RESPONSE} {self.formula}"
            return {"formula": formula, "data": x.assign(**{UNNAMED_RESPONSE: y})}
        if left[0].kind != "name":
            raise ValueError(
                "The formula's left side must be a plain name or empty, since scikit-learn scores "
                "predictions against y itself. Transform y, or use TransformedTargetRegressor."
            )
        return {"formula": self.formula, "data": x.assign(**{left[0].text: y})}

    def _seeded(self) -> AbstractContextManager[object]:
        if (seed := self.random_state) is None:
            return nullcontext()
        drawn = check_random_state(seed).randint(2**31 - 1)
        return private_stream(int(seed) if isinstance(seed, Integral) else drawn)

    def __sklearn_is_fitted__(self) -> bool:
        # By default a parameter such as `lambda_` would pass for something fitted.
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._abilities.allow_nan
        tags.input_tags.sparse = self.formula is None
        limited = tags.input_tags if self._abilities.kind == "transformer" else tags.target_tags
        limited.positive_only = self._abilities.positive_only
        return tags


class Weighted(Estimator):
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the model, with `sample_weight` as its weights, and keep its result as `fit_`."""
        if sample_weight is None:
            return self._fit(X, y, {})
        require_same_order({"X": X, "sample_weight": sample_weight})
        if not (weights := np.asarray(sample_weight)).any():
            raise ValueError("sample_weight is zero in every row.")
        return self._fit(X, y, {str(self._weights): weights})


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any) -> np.ndarray:
        """The mean response of each row."""
        x = self._read(X)
        return _complete(self.fit_.expected(x))

    def _response(self, x: Any, y: Any) -> Any:
        return super()._response(x, y).astype(float)


class Classifier(ClassifierMixin, Estimator):
    def predict_proba(self, X: Any) -> np.ndarray:
        """A column of probabilities for each of `classes_`."""
        x = self._read(X)
        return _complete(self.fit_.expected(x))

    def predict(self, X: Any) -> np.ndarray:
        """The class that the model chooses, by its own cutoffs or losses if it was given any."""
        x = self._read(X)
        shares = _complete(self.fit_.expected(x))
        return self.classes_[chosen_codes(self.fit_, x, shares)]

    def _fit(self, X: Any, y: Any, per_row: dict[str, Any]) -> Self:
        self.__dict__.pop("classes_", None)
        try:
            return super()._fit(X, y, per_row)
        except ValueError as error:
            if self._abilities.multi_class or len(getattr(self, "classes_", ())) <= 2:
                raise
            raise ValueError(f"Only binary classification is supported. {error}") from error

    def _response(self, x: Any, y: Any) -> Any:
        check_classification_targets(y := super()._response(x, y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        return pd.Categorical.from_codes(codes, self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._abilities.multi_class
        return tags


class Transformer(TransformerMixin, Estimator):
    def transform(self, X: Any) -> np.ndarray:
        """The model's scores for each row. Labels, such as clusters, get a 0/1 column each."""
        x = self._read(X)
        values = _complete(self.fit_.predict(x))
        return values if values.ndim == 2 else (values[:, None] == self._labels).astype(float)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns."""
        check_is_fitted(self)
        return np.array(self._names, dtype=object)

    def _response(self, x: Any, y: Any) -> None:
        if self._abilities.positive_only and not hasattr(x, "columns"):
            check_non_negative(x, type(self).__name__)

    def _accept(self, fit: Fit) -> None:
        if isinstance(fitted := fit.predict(), pd.DataFrame):
            self._names = list(map(str, fitted.columns))
        else:
            self._labels = np.unique(fitted.to_numpy())
            self._names = [f"{fitted.name}{label}" for label in self._labels]


def _is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default


def _complete(predictions: Any) -> np.ndarray:
    if np.isnan(values := np.array(predictions, dtype=float)).any():
        raise ValueError(f"X has missing values (NaN), so some rows have no prediction. {MISSING}")
    return values
