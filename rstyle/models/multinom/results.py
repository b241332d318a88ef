"""What multinom returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rstyle.base.arguments import choice, flag, number
from rstyle.base.errors import listing, warn
from rstyle.base.printing import brief, matrix_text, vector_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.text import level_text, number_text
from rstyle.design.blueprint import NewData
from rstyle.design.responses import Classes
from rstyle.fits.fit import CLASS_TYPES, labelled
from rstyle.models.classifier import Classifier
from rstyle.models.glm.intervals import interval_request
from rstyle.models.glm.regression import criteria_table, require_same_nobs
from rstyle.models.likelihood_ratios import RatioTable, ratio_tests
from rstyle.solvers.glm.basis import Basis
from rstyle.solvers.glm.nesting import is_nested
from rstyle.solvers.multinomial import Estimate, class_links
from rstyle.solvers.triangular import column_norms, suited_blas


@dataclass(frozen=True, eq=False)
class Rows:
    """The fitted rows: their columns in the basis, their classes' shares, and their weights."""

    z: np.ndarray
    shares: np.ndarray
    totals: np.ndarray
    offset: np.ndarray | None


def class_offsets(offset: np.ndarray | None, classes: Classes) -> np.ndarray | None:
    """The offset, with a column for each class that was seen."""
    if offset is None or not offset.any():
        return None
    if offset.ndim == 1 and len(classes.present) == 2:
        return np.column_stack([np.zeros(len(offset)), offset])
    if offset.shape[1:] == (len(classes.levels),):
        return offset[:, classes.present]
    raise ValueError(
        f"The offset needs a column for each of the {len(classes.levels)} classes. Pass a matrix "
        "as offset=."
    )


@dataclass(frozen=True, repr=False, eq=False)
class MultinomFit(Classifier):
    """A multinomial logit. As in R, a factor with two classes gets vectors in place of tables."""

    basis: Basis
    estimate: Estimate
    is_binomial: bool
    has_offset_argument: bool
    rows: Rows

    @property
    def lev(self) -> list[Any]:
        """The classes that occur. The first is the baseline."""
        return list(self.classes.seen)

    @property
    def coefnames(self) -> pd.Index:
        return pd.Index(["(Intercept)"] * self.blueprint.intercept + self.blueprint.column_names)

    @property
    def coefficients(self) -> Any:
        return self.coef()

    @property
    def deviance(self) -> float:
        """−2 logLik."""
        return self.estimate.deviance

    @property
    def edf(self) -> int:
        """How many coefficients were estimated."""
        return self.estimate.beta.size

    @property
    def df(self) -> int:
        """The parameters that AIC counts: `edf`."""
        return self.edf

    @cached_property
    def nobs(self) -> int:
        """How many rows have a positive weight."""
        return int(np.count_nonzero(self.rows.totals))

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def fitted_values(self) -> Any:
        return self.fitted()

    def coef(self) -> Any:
        """A row for each class but the first. An aliased column's coefficients are missing."""
        return self._laid_out(self.basis.uncentre(self.estimate.beta.T).T)

    def standard_errors(self) -> Any:
        """In the layout of `coef`."""
        return self._laid_out(column_norms(self._root().T).reshape(self.estimate.beta.shape))

    def _laid_out(self, values: np.ndarray) -> Any:
        whole = np.full((len(values), len(self.coefnames)), np.nan)
        whole[:, self.basis.kept] = values
        if self.is_binomial:
            return pd.Series(whole[0], self.coefnames)
        return pd.DataFrame(whole, self.classes.seen[1:], self.coefnames)

    def _root(self) -> np.ndarray:
        """root @ root.T is the covariance of the estimated coefficients, class by class."""
        blocks = np.split(self.estimate.root, len(self.estimate.beta))
        return np.vstack([self.basis.uncentre(block) for block in blocks])

    def vcov(self) -> pd.DataFrame:
        """The covariance of the coefficients, named as "class:column"."""
        names = [f"{level_text(k)}:{name}" for k in self.lev[1:] for name in self.coefnames]
        labels = self.coefnames if self.is_binomial else pd.Index(names)
        root = np.full((len(labels), self.edf), np.nan)
        root[~np.isnan(np.ravel(self.coef()))] = self._root()
        with suited_blas(len(root)):
            return pd.DataFrame(root @ root.T, labels, labels)

    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Normal intervals for the columns `parm` (names or positions). `.loc[k]` is class k's."""
        names = self.coefnames
        chosen, tail = interval_request(names, parm, level)
        centres, errors = (
            np.atleast_2d(each)[:, chosen].ravel() for each in (self.coef(), self.standard_errors())
        )
        ends = {
            f"{number_text(100 * share, 6)} %": centres + special.ndtri(share) * errors
            for share in (tail, 1 - tail)
        }
        table = pd.DataFrame(ends, pd.MultiIndex.from_product([self.lev[1:], names[chosen]]))
        return table.droplevel(0) if self.is_binomial else table

    def predict(
        self, newdata: Any = None, type: str | None = "class", *, offset: Any = None
    ) -> Any:
        """The likeliest classes, or their probabilities.

        Args:
            newdata: The rows to predict. By default, the fitted rows.
            type: "class", or "prob" for a frame with a column per class. R's "probs" is that frame
                too, but for a factor with two classes it is the second's probabilities.
            offset: The new rows' offset, if the fit was given `offset=`.
        """
        kind = choice("type", "class" if type is None else type, (*CLASS_TYPES, "probs"))
        if kind == "probs":
            kind = "response" if self.is_binomial else "prob"
        if newdata is None and offset is not None:
            raise TypeError("offset= goes with newdata. The fitted rows have their own.")
        return self._predict_as(newdata, kind, offset)

    def predict_coded(self, new: NewData, offset: Any = None) -> np.ndarray:
        shift = new.total_offset("offset", offset, self.has_offset_argument)
        z, doubtful = self.basis.columns(new.x)
        if count := np.count_nonzero(doubtful & ~new.missing):
            warn(
                f"The fit is rank-deficient, and {count:,} of these predictions rest on taking the "
                f"effect of {listing(self.coefnames[self.basis.aliased])} to be 0."
            )
        return self._shares(z, class_offsets(shift, self.classes))

    def _shares(self, z: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
        with suited_blas(z.shape[1]):
            return special.softmax(class_links(z, self.estimate.beta, offset), axis=0).T

    def _predict_as(self, newdata: Any, kind: str, offset: Any = None) -> Any:
        if newdata is None:
            shares, index = self._shares(self.rows.z, self.rows.offset), self.record.index.copy()
        else:
            new = self._replay(newdata)
            shares, index = new.blank(self.predict_coded(new, offset)), new.index
        values = labelled(shares[:, 1] if kind == "response" else shares, self.classes, index, kind)
        return self.record.padded(values) if newdata is None else values

    def fitted(self) -> Any:
        """The fitted rows' probabilities, as `type="probs"` gives them."""
        return self.predict(type="probs")

    def residuals(self) -> Any:
        """Each row's shares of the classes, less their probabilities."""
        left = self.rows.shares - self._shares(self.rows.z, self.rows.offset)
        if self.is_binomial:
            return self.record.padded(left[:, 1])
        return self.record.padded(pd.DataFrame(self.classes.table(left, self.record.index.copy())))

    def logLik(self) -> float:
        """As in R, it leaves out the multinomial coefficients of a matrix of counts."""
        return -self.deviance / 2

    def AIC(self, *others: "MultinomFit", k: float = 2) -> Any:
        """The deviance + k edf. With more fits to the same rows, a table of df and AIC."""
        if others:
            return criteria_table("AIC", self._comparable("AIC", others), k)
        return self.deviance + number("k", k, 0) * self.edf

    def BIC(self, *others: "MultinomFit") -> Any:
        """AIC with k = log n, where n is the total weight or count."""
        k = np.log(self.rows.totals.sum())
        return (
            criteria_table("BIC", self._comparable("BIC", others), k)
            if others
            else self.deviance + k * self.edf
        )

    def _comparable(self, generic: str, others: Sequence[Any]) -> list["MultinomFit"]:
        for other in others:
            if not isinstance(other, MultinomFit):
                raise TypeError(
                    f"{generic}() compares multinom fits, not a {type(other).__name__}."
                )
            require_same_nobs(self, other)
            if not (
                np.array_equal(other.rows.totals, self.rows.totals)
                and np.array_equal(_by_class(other), _by_class(self))
            ):
                raise ValueError("The models have different responses, rows or weights.")
        return [self, *others]

    def anova(self, *others: "MultinomFit", test: str = "Chisq") -> RatioTable:
        """Likelihood ratio tests between nested fits. `test` is only "Chisq" (or "LRT")."""
        choice("test", test, ("Chisq", "LRT"))
        if not others:
            raise TypeError("anova() needs two or more multinom fits to compare.")
        fits = self._comparable("anova", others)
        return ratio_tests("Multinomial Models", fits, _described, _is_nested, "Df")

    def summary(self, Wald_ratios: bool = False) -> "MultinomSummary":
        """The coefficients and their standard errors; with `Wald_ratios`, their ratios too."""
        estimates, errors = self.coef(), self.standard_errors()
        ratios = estimates / errors if flag("Wald_ratios", Wald_ratios) else None
        return MultinomSummary(self, estimates, errors, ratios, self.deviance, self.AIC())

    def printout(self, tables: dict[str, Any]) -> Iterator[Section]:
        """The call, these tables under their titles, and how well the model fits."""
        yield f"Call:\nmultinom(formula = {self.formula})"
        for title, table in tables.items():
            yield f"{title}:\n{vector_text(table) if table.ndim == 1 else matrix_text(table)}"
        yield f"Residual Deviance: {brief(self.deviance, 7)}\nAIC: {brief(self.AIC(), 7)}"
        yield dropped_note(self.dropped)
        if self.estimate.separated:
            yield "There is perfect separation: some estimates are not finite."
        elif not self.converged:
            yield "The fit did not converge."

    def _sections(self) -> Iterator[Section]:
        return self.printout({"Coefficients": self.coef()})


def _by_class(fit: MultinomFit) -> np.ndarray:
    """The response, in an order that does not depend on the baseline."""
    return fit.rows.shares[:, np.argsort(list(map(level_text, fit.lev)))]


def _described(fit: MultinomFit) -> dict[str, float]:
    return {"Resid. df": fit.nobs * (len(fit.lev) - 1) - fit.edf, "Resid. Dev": fit.deviance}


def _is_nested(small: MultinomFit, large: MultinomFit) -> bool:
    used = small.rows.totals > 0
    inner, outer = (
        np.zeros_like(rows.shares) if rows.offset is None else rows.offset
        for rows in (small.rows, large.rows)
    )
    moves = np.diff(inner - outer)[used].T
    return all(is_nested(small.rows.z[used], large.rows.z[used], moved) for moved in moves)


@dataclass(frozen=True, repr=False, eq=False)
class MultinomSummary(Result):
    """The fields are those of R's summary.multinom."""

    fit: MultinomFit
    coefficients: Any
    standard_errors: Any
    Wald_ratios: Any
    deviance: float
    AIC: float

    def coef(self) -> Any:
        """The field `coefficients`."""
        return self.coefficients.copy()

    def _sections(self) -> Iterator[Section]:
        titles = ["Coefficients", "Std. Errors", "Value/SE (Wald statistics)"]
        parts = [self.coefficients, self.standard_errors]
        parts += [] if self.Wald_ratios is None else [self.Wald_ratios]
        if self.fit.is_binomial:
            parts = [
                pd.concat(parts, axis=1, keys=["Values", "Std. Err.", "Value/SE"][: len(parts)])
            ]
        return self.fit.printout(dict(zip(titles, parts, strict=False)))
