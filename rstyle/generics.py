"""R's generic functions. Each calls the method of the same name: `coef(fit)` is `fit.coef()`."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.results import Result
from rstyle.base.vectors import to_pandas
from rstyle.fits.fit import Fit
from rstyle.plots.data import plot_data
from rstyle.stats.summaries import summarise


def _method(generic: str, fit: Any) -> Any:
    method = getattr(type(fit), generic, None)
    if not callable(method):
        raise TypeError(f"{generic}() is not defined for a {type(fit).__name__}.")
    return getattr(fit, generic)


def coef(fit: Any, *args: Any, **options: Any) -> Any:
    """A model's coefficients: a Series, or a data frame if there are several sets.

    Args:
        fit: A fitted model.
        *args: As for the model's own method; see `fit.coef?`.
        **options: Such as `select=` for gamlr or `s=` for glmnet.

    Example:
        >>> from rstyle import *
        >>> fit = gamlr("Default ~ .^2", data=data("credit"), family="binomial")
        >>> int((coef(fit) != 0).sum())
        21
    """
    return _method("coef", fit)(*args, **options)


def predict(fit: Any, *args: Any, **options: Any) -> Any:
    """Predictions, one for each row of new data.

    Args:
        fit: A fitted model.
        *args: The new data first, or as `newdata=`. Its columns are matched by name.
        **options: Every classifier takes `type="prob"` and `type="class"`. For the model's own
            arguments, such as `type="response"`, `select=`, `s=`, `n_trees=` or `interval=`, ask
            the fit: `fit.predict?` in IPython, or `help(fit.predict)`.

    Example:
        >>> from rstyle import *
        >>> credit = data("credit")
        >>> fit = gamlr("Default ~ .", data=credit, family="binomial")
        >>> predict(fit, credit, type="response").shape
        (1000,)
    """
    if isinstance(fit, pd.DataFrame | pd.Series) and not hasattr(type(fit), "predict"):
        raise TypeError(
            "predict() takes a fitted model, or the table that coef() gave for a dmr fit, "
            "unchanged. This table is neither."
        )
    return _method("predict", fit)(*args, **options)


def summary(x: Any, *args: Any, **options: Any) -> Any:
    """A summary of a model, or of a data frame or vector.

    Args:
        x: A fitted model, or data.
        *args: As for the model's own method.
        **options: Likewise; see `fit.summary?`.

    Example:
        >>> from rstyle import *
        >>> float(summary(data("credit").age)["Median"])
        33.0
    """
    x = to_pandas(x)
    is_data = isinstance(x, pd.DataFrame | pd.Series | pd.Categorical | np.ndarray | list)
    return summarise(x, *args, **options) if is_data else _method("summary", x)(*args, **options)


def plot(x: Any, *args: Any, **options: Any) -> Any:
    """Draw a model, a result, a formula or vectors, and return the matplotlib axes.

    Two numeric or date variables give a scatter plot, numbers by a factor give boxes, and a factor
    by anything gives a mosaic. One vector is drawn against 1, 2, …, a frame of three or more
    columns as `pairs`, and a function as `curve`.

    Args:
        x: What to draw.
        *args: `y` after `x`, the data after a formula, or as for the result's own method.
        **options: R's graphical parameters, such as `main`, `xlab`, `xlim`, `log`, `type`, `col`,
            `pch`, `lty`, `lwd`, `cex`, `bty` and `xaxt`; `add`; and `ax`. Plots of data also take
            `data` and `subset`, and a factor, text or a column's name as `col`.

    Example:
        >>> from rstyle import *
        >>> plot("RI ~ type", data=data("fgl"), main="Refractive index").get_title()
        'Refractive index'
    """
    if callable(getattr(type(x), "plot", None)) and not isinstance(x, pd.DataFrame | pd.Series):
        return x.plot(*args, **options)
    is_points = hasattr(x, "x") and hasattr(x, "y") and not isinstance(x, Fit)
    if isinstance(x, Result) and not isinstance(x, NamedMatrix) and not is_points:
        raise TypeError(f"plot() is not defined for a {type(x).__name__}.")
    return plot_data(x, *args, **options)


def fitted(fit: Any, *args: Any, **options: Any) -> Any:
    """The fitted values, on the scale of the response.

    Args:
        fit: A fitted model.
        *args: As for the model's own method.
        **options: Likewise.

    Example:
        >>> from rstyle import *
        >>> len(fitted(lm("RI ~ Ca", data=data("fgl"))))
        214
    """
    return _method("fitted", fit)(*args, **options)


def residuals(fit: Any, *args: Any, **options: Any) -> Any:
    """The residuals.

    Args:
        fit: A fitted model.
        *args: As for the model's own method.
        **options: Such as `type="pearson"`.

    Example:
        >>> from rstyle import *
        >>> len(residuals(lm("RI ~ Ca", data=data("fgl"))))
        214
    """
    return _method("residuals", fit)(*args, **options)


def deviance(fit: Any) -> Any:
    """The field `fit.deviance`: a number, or one per segment of a path.

    Args:
        fit: A fitted model.

    Example:
        >>> from rstyle import *
        >>> len(deviance(gamlr("RI ~ .", data=data("fgl"))))
        100
    """
    if not hasattr(fit, "deviance"):
        raise TypeError(f"deviance() is not defined for a {type(fit).__name__}.")
    return fit.deviance


def logLik(fit: Any) -> Any:
    """The log likelihood: a number, or one per segment of a path.

    Args:
        fit: A fitted model.

    Example:
        >>> from rstyle import *
        >>> len(logLik(gamlr("RI ~ .", data=data("fgl"))))
        100
    """
    return _method("logLik", fit)()


def AIC(fit: Any, *args: Any, **options: Any) -> Any:
    """Akaike's criterion, −2 logLik + k df.

    Args:
        fit: A fitted model.
        *args: As for the model's own method.
        **options: `k`, which is 2 by default.

    Example:
        >>> from rstyle import *
        >>> fit = gamlr("RI ~ .", data=data("fgl"))
        >>> coef(fit, select=which_min(AIC(fit))).index[0]
        'intercept'
    """
    return _method("AIC", fit)(*args, **options)


def AICc(fit: Any, *args: Any, **options: Any) -> Any:
    """The corrected AIC, −2 logLik + k df n / (n − df − 1).

    Args:
        fit: A fitted model.
        *args: As for the model's own method.
        **options: `k`, which is 2 by default.

    Example:
        >>> from rstyle import *
        >>> which_min(AICc(gamlr("Default ~ .^2", data=data("credit"), family="binomial")))
        51
    """
    return _method("AICc", fit)(*args, **options)


def BIC(fit: Any, *others: Any) -> Any:
    """The Bayesian criterion, −2 logLik + df log n.

    Args:
        fit: A fitted model.
        *others: More regressions on the same rows, for a table.

    Example:
        >>> from rstyle import *
        >>> len(BIC(gamlr("RI ~ .", data=data("fgl"))))
        100
    """
    return _method("BIC", fit)(*others)


def vcov(fit: Any, *args: Any, **options: Any) -> Any:
    """The covariance matrix of the coefficients.

    Args:
        fit: A glm or lm fit.
        *args: As for the model's own method.
        **options: Likewise.

    Example:
        >>> from rstyle import *
        >>> vcov(lm("RI ~ Ca", data=data("fgl"))).shape
        (2, 2)
    """
    return _method("vcov", fit)(*args, **options)


def confint(fit: Any, *args: Any, **options: Any) -> Any:
    """Confidence intervals for the coefficients; for a glm, by profile likelihood.

    Args:
        fit: A glm or lm fit.
        *args: As for the model's own method.
        **options: `parm`, `level`, and `vcov` for robust intervals.

    Example:
        >>> from rstyle import *
        >>> list(confint(lm("RI ~ Ca", data=data("fgl"))).columns)
        ['2.5 %', '97.5 %']
    """
    return _method("confint", fit)(*args, **options)


def anova(fit: Any, *others: Any, **options: Any) -> Any:
    """Compare nested fits, or the terms of one fit in order.

    Args:
        fit: A glm or lm fit.
        *others: More fits to the same rows.
        **options: `test`.

    Example:
        >>> from rstyle import *
        >>> fgl = data("fgl")
        >>> comparison = anova(lm("RI ~ Ca", data=fgl), lm("RI ~ Ca + Al", data=fgl))
    """
    return _method("anova", fit)(*others, **options)


def _as_fit(generic: str, fit: Any) -> Fit:
    if not isinstance(fit, Fit):
        raise TypeError(f"{generic}() takes a fitted model, not a {type(fit).__name__}.")
    return fit


def update(fit: Any, formula: str | None = None, **changes: Any) -> Any:
    """Fit a model again, with a changed formula or arguments.

    The fit remembers its data, and what its formula found among your variables.

    Args:
        fit: A fitted model.
        formula: A dot stands for that side of the old formula, as in ". ~ . - x" or "log(.) ~ .".
        **changes: Arguments of the model, such as `data=`. None restores an argument's default.

    Example:
        >>> from rstyle import *
        >>> fit = lm("Sales ~ Price + Age", data=data("Carseats"))
        >>> formula(update(fit, ". ~ . - Age + Urban"))
        'Sales ~ Price + Urban'
    """
    return _as_fit("update", fit).update(formula, **changes)


def formula(fit: Any) -> str:
    """A model's formula, with every term written out.

    Args:
        fit: A model that was fitted with a formula.

    Example:
        >>> from rstyle import *
        >>> formula(lm("RI ~ .", data=data("fgl")[["RI", "Na", "Mg"]]))
        'RI ~ Na + Mg'
    """
    blueprint = _as_fit("formula", fit).blueprint
    return fit.formula if blueprint.formula is None else blueprint.full_formula


def nobs(fit: Any) -> int:
    """How many rows a model was fitted to.

    Args:
        fit: A fitted model.

    Example:
        >>> from rstyle import *
        >>> nobs(lm("Salary ~ Hits", data=data("Hitters")))
        263
    """
    return _as_fit("nobs", fit).nobs


def model_frame(fit: Any) -> pd.DataFrame:
    """The response and each variable of a model, in the rows that it used.

    Args:
        fit: A fitted model.

    Example:
        >>> from rstyle import *
        >>> list(model_frame(lm("log(Salary) ~ Hits * League", data=data("Hitters"))))
        ['log(Salary)', 'Hits', 'League']
    """
    return _as_fit("model_frame", fit).model_frame()
