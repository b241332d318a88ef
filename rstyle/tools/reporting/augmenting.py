"""broom's augment."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import flag
from rstyle.base.matrices.named import NamedMatrix, as_pandas
from rstyle.base.text import level_text
from rstyle.fits.decisions import chosen_codes
from rstyle.fits.fit import Fit
from rstyle.models.glmnet.result import GlmnetFit
from rstyle.models.trees.ranger_fit import RangerPrediction
from rstyle.tools.reporting.frames import ReportFrame, can

Columns = dict[str, Any]
INTERVAL_COLUMNS = {"fit": ".fitted", "lwr": ".lower", "upr": ".upper"}
BESIDE_FITTED = (".se.fit", ".lower", ".upper", ".resid", ".hat", ".sigma", ".cooksd", ".std.resid")
OTHER_DATA = "Pass the data that the model was fitted to, in their order, or use newdata=."


def augment(
    x: Any,
    data: Any = None,
    newdata: Any = None,
    type_predict: str | None = None,
    *,
    type_residuals: str | None = None,
    se_fit: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """The data, with columns for what the fit says of each row. Their names begin with a dot.

    A regression adds `.fitted` and `.resid`, and for the fitted rows of lm and glm `.hat`,
    `.sigma`, `.cooksd` and `.std.resid`. Other classifiers than glm add the class as `.fitted`, and
    `.prob.<class>` for each class. kmeans adds `.cluster`, and prcomp `.fittedPC1` and so on.

    Args:
        x: Any fit.
        data: The data that were fitted, to keep all their columns. By default, the model frame.
            Rows that the fit left out are dropped, but for those that na_action="exclude" pads.
        newdata: Other rows to predict.
        type_predict: The `type` for `predict`. As in broom, a glm's default is "link".
        type_residuals: For a glm's `.resid`, "deviance" (the default) or "pearson".
        se_fit: Add `.se.fit`, for lm and glm.
        **options: More arguments for `predict`, such as `interval=`, `s=` or `n_trees=`.

    Example:
        >>> from rstyle import *
        >>> list(augment(lm("Sales ~ Price", data=data("Carseats"))).columns)
        ['Sales', 'Price', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    if not isinstance(x, Fit):
        raise TypeError(f"augment() needs a fitted model, not a {type(x).__name__}.")
    if data is not None and newdata is not None:
        raise TypeError("Pass data= for the fitted rows or newdata= for others, not both.")
    if flag("se_fit", se_fit):
        if not can(x, "rstandard"):
            raise TypeError(f"A {type(x).__name__} has no standard errors for its predictions.")
        options["se_fit"] = True
    if type_predict is not None:
        options["type"] = type_predict
    if type_residuals is not None and not (newdata is None and can(x, "rstandard")):
        raise TypeError("type_residuals is for the fitted rows of a glm.")
    added = added_columns(x, newdata, type_residuals, **options)
    if newdata is not None:
        rows = _as_frame(newdata)
    elif data is None:
        rows = x.model_frame()
    else:
        whole, padding = _as_frame(data), x.record.padding
        rows = _fitted_rows(x, whole)
        if padding is not None and len(whole) == len(padding[0]):
            rows, added = whole, x.record.padded(added)
    kept = rows.drop(columns=[*added, *_earlier_columns(rows)], errors="ignore")
    joined = pd.concat([kept.reset_index(drop=True), added.reset_index(drop=True)], axis=1)
    return ReportFrame(joined.set_axis(rows.index))


def _earlier_columns(rows: pd.DataFrame) -> list[str]:
    """Those that came with an earlier `.fitted`, and would be read as belonging to the new one."""
    if ".fitted" not in rows:
        return []
    return [name for name in rows if name in BESIDE_FITTED or str(name).startswith(".prob.")]


def has_response(fit: Fit) -> bool:
    return fit.blueprint.empty_response is not None


def added_columns(
    fit: Fit, newdata: Any = None, type_residuals: str | None = None, **options: Any
) -> pd.DataFrame:
    """A row for each of `newdata`, or for each that the fit used. `options` go to `predict`."""
    columns = _predictions(fit, newdata, options)
    if newdata is None and can(fit, "rstandard"):
        columns |= _influence(fit, type_residuals)
    added = pd.DataFrame({name: _unlabelled(values) for name, values in columns.items()})
    if newdata is None and fit.record.padding is not None:
        added = added.iloc[fit.record.padding[1]]
    is_glm = getattr(fit, "default_residuals", None) == "deviance"
    is_mean = options.get("type", "response") == "response" and not is_glm
    if is_mean and fit.classes is None and ".fitted" in added and ".resid" not in added:
        truth = _truth(fit, newdata)
        if np.ndim(truth) == 1:
            added[".resid"] = np.asarray(truth, float) - added[".fitted"].to_numpy()
    return added


def _unlabelled(values: Any) -> Any:
    return values.array if isinstance(values, pd.Series) else values


def _predictions(fit: Any, newdata: Any, options: dict[str, Any]) -> Columns:
    is_chosen = any(options.get(name) is not None for name in ("s", "select"))
    if isinstance(fit, GlmnetFit) and len(fit.lambda_) > 1 and not is_chosen:
        raise ValueError("A glmnet path has a model for every λ. Choose one with s=.")
    if can(fit, "rstandard") or "type" in options or not has_response(fit):
        values = fit.predict(newdata, **options)
    elif options:
        kind = "response" if fit.classes is None else "prob"
        values = fit.predict(newdata, type=kind, **options)
    else:
        values = fit.expected(newdata)
    values = values.predictions if isinstance(values, RangerPrediction) else values
    if options.get("se_fit"):
        errors = {".se.fit": np.asarray(values.se_fit)}
        return _named(fit, newdata, values.fit, options) | errors
    return _named(fit, newdata, values, options)


def _named(fit: Fit, newdata: Any, values: Any, options: dict[str, Any]) -> Columns:
    if not isinstance(values, pd.DataFrame):
        if np.ndim(values) != 1:
            raise ValueError("augment() needs one prediction for each row. Choose one model.")
        if getattr(values, "name", None) == "cluster":
            return {".cluster": pd.Categorical(values.astype("Int64"))}
        return {".fitted": np.asarray(values) if isinstance(values, np.ndarray) else values}
    if "interval" in options:
        return {to: values[name] for name, to in INTERVAL_COLUMNS.items()}
    columns = {level_text(name): column.to_numpy() for name, column in values.items()}
    are_shares = options.get("type") in (None, "prob", "probs", "response", "raw")
    if fit.classes is None or not are_shares or not values.columns.equals(fit.classes.levels):
        return {f".fitted{name}": column for name, column in columns.items()}
    codes = chosen_codes(fit, newdata, values.to_numpy(), **options)
    chosen = pd.Categorical.from_codes(codes, dtype=fit.classes.dtype)
    return {".fitted": chosen} | {f".prob.{name}": column for name, column in columns.items()}


def _truth(fit: Fit, newdata: Any) -> Any:
    """The response, or None if there is none, or the new rows lack it."""
    if not has_response(fit):
        return None
    if newdata is None:
        return fit.observed()
    try:
        return fit.observed(newdata)
    except (ValueError, TypeError):  # The latter is from a fit to x and y.
        return None


def _influence(fit: Any, type_residuals: str | None) -> Columns:
    hat, squares = fit.hatvalues(), fit.residuals("deviance") ** 2
    left = fit.deviance - squares / np.where(hat < 1, 1 - hat, np.inf)
    spare = fit.df_residual - 1 if fit.df_residual > 1 else np.nan
    return {
        ".resid": fit.residuals(type_residuals),
        ".hat": hat,
        ".sigma": np.sqrt(np.maximum(left, 0) / spare),
        ".cooksd": fit.cooks_distance(),
        ".std.resid": fit.rstandard(),
    }


def _as_frame(data: Any) -> pd.DataFrame:
    return pd.DataFrame(as_pandas(NamedMatrix(data) if sparse.issparse(data) else data))


def _fitted_rows(fit: Fit, data: pd.DataFrame) -> pd.DataFrame:
    """The rows of `data` that the fit used, once it is sure that they hold the fitted values."""
    used = fit.record.rows
    if len(data) != len(used):
        if len(data) <= used.max():
            raise ValueError(f"data has too few rows ({len(data):,}). {OTHER_DATA}")
        data = data.iloc[used]
    elif np.array_equal(np.sort(used), np.arange(len(used))):
        data = data if data.index.equals(fit.record.index) else data.iloc[used]
    fitted = fit.model_frame()
    for name in fitted.columns.intersection(data.columns):
        if not _are_same(data[name], fitted[name]):
            raise ValueError(f"In data, {name!r} differs from what was fitted. {OTHER_DATA}")
    return data


def _are_same(given: pd.Series, fitted: pd.Series) -> bool:
    known = given.notna().to_numpy() & fitted.notna().to_numpy()
    return np.array_equal(given.to_numpy(object)[known], fitted.to_numpy(object)[known])
