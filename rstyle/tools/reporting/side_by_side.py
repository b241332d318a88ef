"""stargazer: several regressions in one table."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.errors import listing
from rstyle.base.printing import brief, p_value_texts
from rstyle.base.text import level_text
from rstyle.fits.fit import Fit
from rstyle.models.glm.coeftest import CoefficientTests
from rstyle.tools.reporting.coefficients import ENDS, coefficient_table, tested_table
from rstyle.tools.reporting.frames import can
from rstyle.tools.reporting.glancing import glance
from rstyle.tools.reporting.typesetting import Block, Cell, RegressionTable

SUFFIXES = {".txt": "text", ".html": "html", ".htm": "html", ".tex": "latex"}
# stargazer's code for each statistic, its label, and glance's column.
STATISTICS = {
    "n": ("Observations", "nobs"),
    "rsq": ("R2", "r.squared"),
    "adj.rsq": ("Adjusted R2", "adj.r.squared"),
    "ll": ("Log Likelihood", "logLik"),
    "aic": ("Akaike Inf. Crit.", "AIC"),
    "bic": ("Bayesian Inf. Crit.", "BIC"),
    "ser": ("Residual Std. Error", "sigma"),
    "f": ("F Statistic", "statistic"),
}


@dataclass(frozen=True)
class Column:
    """One model, or one class of it: `tidy`'s table by term, and `glance`'s row."""

    response: str
    terms: pd.DataFrame
    statistics: dict[str, float]
    has_other_errors: bool


@dataclass(frozen=True)
class Style:
    digits: int
    cutoffs: list[float]
    report: str
    has_intervals: bool

    def number(self, value: float) -> str:
        """With `digits` decimals, or more if that would leave under two figures."""
        if not math.isfinite(value):
            return brief(value)
        size = math.floor(math.log10(abs(value))) if value else 0
        if not -6 < size < 12:
            return f"{value:.{max(self.digits - 1, 1)}e}"
        return f"{value:,.{max(self.digits, 1 - size if size < 0 else 0)}f}"

    def stars(self, p: float) -> str:
        return "*" * sum(p < cutoff for cutoff in self.cutoffs)

    def cells(self, term: pd.Series | None) -> Iterator[Cell]:
        """What `report` lists, for one coefficient of one model."""
        for letter, star in re.findall(r"([cstp])(\*?)", self.report):
            if term is None or (letter != "c" and pd.isna(term.get("std.error"))):
                yield Cell()
            else:
                stars = self.stars(term.get("p.value", np.nan)) if star else ""
                yield Cell(self._text(letter, term), stars, True)

    def _text(self, letter: str, term: pd.Series) -> str:
        if letter == "c":
            return self.number(term["estimate"])
        if letter == "t":
            return f"t = {self.number(term['statistic'])}"
        if letter == "s":
            shown = ENDS if self.has_intervals else ["std.error"]
            return f"({', '.join(self.number(term[name]) for name in shown)})"
        if term["p.value"] >= 1e-4:
            return f"p = {self.number(term['p.value'])}"
        text = p_value_texts([term["p.value"]], 2, "2e-16")[0]
        return f"p < {text.lstrip('< ')}" if text.startswith("<") else f"p = {text}"


@checked
def stargazer(
    *fits: Any,
    type: str = "text",
    title: str = "",
    out: Any = None,
    vcov: Any = None,
    column_labels: Any = None,
    dep_var_labels: Any = None,
    covariate_labels: Any = None,
    keep: Any = None,
    omit: Any = None,
    keep_stat: Any = None,
    omit_stat: Any = None,
    add_lines: Any = (),
    report: str = "vc*s",
    ci: bool = False,
    ci_level: float = 0.95,
    digits: int = 3,
    star_cutoffs: Any = (0.1, 0.05, 0.01),
    notes: Any = None,
) -> RegressionTable:
    """Regressions side by side, with a column for each. All labels are plain text.

    Args:
        *fits: Fits with coefficients, or results of `coeftest`; or one list of them.
        type: How the table prints: "text", "html" or "latex".
        title: The caption.
        out: A file to write. Its suffix (.txt, .html or .tex) gives its format, or else `type`.
        vcov: A function such as `vcovHC`, for every fit; or a list with a function, a matrix or
            None for each. Those fits get no F statistic, which would assume their own errors.
        column_labels: A name for each column.
        dep_var_labels: A name for each column's response, or one for all.
        covariate_labels: Names for the coefficients shown, from the top; or a dict from terms.
        keep: Regular expressions. Only the terms that match one are shown.
        omit: Likewise, for terms to leave out. The intercept is "Constant".
        keep_stat: The statistics to show, of "n", "rsq", "adj.rsq", "ll", "aic", "bic", "ser"
            and "f".
        omit_stat: Those to leave out, or "all".
        add_lines: More rows, each a list of a label and an entry for each column.
        report: What to show of each term: v its name, c the coefficient, s the standard error,
            t the statistic and p the p-value. The stars go after the letter before `*`.
        ci: Show `tidy`'s intervals in place of the standard errors.
        ci_level: Their coverage.
        digits: The decimals. A small number gets more, so that it never reads as 0.
        star_cutoffs: The p-values below which a term gets one star, two, and so on.
        notes: More lines under the table.

    Example:
        >>> from rstyle import *
        >>> seats = data("Carseats")
        >>> fits = lm("Sales ~ Price", data=seats), lm("Sales ~ Price + US", data=seats)
        >>> print(stargazer(*fits, vcov=vcovHC).to_text().splitlines()[4])
        Price                 -0.053***   -0.054***
    """
    models = list(fits[0]) if len(fits) == 1 and isinstance(fits[0], list | tuple) else list(fits)
    if not models:
        raise TypeError("stargazer() needs at least one fit.")
    kind = choice("type", type, ("text", "html", "latex"))
    if not (isinstance(report, str) and re.fullmatch(r"v?([cstp]\*?)+", report)):
        raise ValueError(f'report must be like "vc*s" or "vc*tp", not {report!r}.')
    cutoffs = sorted((number("star_cutoffs", p, 0, 1) for p in _listed(star_cutoffs)), reverse=True)
    style = Style(whole("digits", digits, 0, 15), cutoffs, report, flag("ci", ci))
    level = number("ci_level", ci_level, 0, 1, strict=True)
    covariances = vcov if isinstance(vcov, list | tuple) else [vcov]
    if vcov is None or callable(vcov):
        covariances = [vcov] * len(models)
    if len(covariances) != len(models):
        raise ValueError(f"vcov must be a function, or a list of {len(models)}: one for each fit.")
    columns = [
        column
        for fit, covariance in zip(models, covariances, strict=True)
        for column in _columns(fit, covariance, style.has_intervals, level)
    ]
    terms = _terms(columns, keep, omit)
    extra = [
        _row("Each of add_lines", line[0], line[1:], len(columns)) for line in _lines(add_lines)
    ]
    blocks = [
        _headings(columns, column_labels, dep_var_labels),
        _coefficients(columns, _labels(terms, covariate_labels), style),
        extra + _statistics(columns, keep_stat, omit_stat, style),
    ]
    footer = [*_notes(columns, style, level), *map(str, _listed(notes))]
    table = RegressionTable(kind, str(title), list(filter(None, blocks)), footer)
    if out is not None:
        written = getattr(table, f"to_{SUFFIXES.get(Path(out).suffix.lower(), kind)}")()
        Path(out).write_text(written + "\n", encoding="utf-8")
    return table


def _listed(values: Any) -> list[Any]:
    return [] if values is None else [values] if np.isscalar(values) else list(values)


def _lines(add_lines: Any) -> list[list[Any]]:
    if any(np.isscalar(line) or not len(line) for line in _listed(add_lines)):
        raise TypeError('add_lines must be a list of rows, such as [["Controls", "No", "Yes"]].')
    return [list(line) for line in _listed(add_lines)]


def _columns(model: Any, vcov: Any, ci: bool, level: float) -> Iterator[Column]:
    is_tested = isinstance(model, CoefficientTests)
    fit = model.fit if is_tested else model
    if not (isinstance(fit, Fit) and can(fit, "coef")):
        raise TypeError(f"stargazer() takes fits with coefficients, not a {type(model).__name__}.")
    if is_tested and vcov is not None:
        raise TypeError("A result of coeftest has its standard errors already. Pass it no vcov.")
    if is_tested:
        table = tested_table(model, ci, level)
    else:
        table = coefficient_table(fit, ci and can(fit, "vcov"), level, vcov)
    if table.columns[0] not in ("term", "y.level") or "term" not in table.columns[:2]:
        raise ValueError(
            f"This {type(fit).__name__} has several sets of coefficients. Fit a path with one "
            "lambda_, or cross-validate it."
        )
    has_other_errors = is_tested or vcov is not None
    # A path's likelihood leaves out constants, and would mislead beside a regression's.
    statistics = glance(fit).iloc[0].to_dict() if can(fit, "vcov") else {"nobs": fit.nobs}
    if has_other_errors:
        statistics.pop("statistic", None)
    parts = (
        table.groupby("y.level", sort=False, observed=True) if "y.level" in table else [("", table)]
    )
    for label, part in parts:
        response = fit.record.y_name + f": {level_text(label)}" * ("y.level" in table)
        if not part["term"].is_unique:
            raise ValueError("Two of a fit's coefficients have the same name. Rename a column.")
        yield Column(response, part.set_index("term"), statistics, has_other_errors)


def _name(term: Any) -> str:
    return "Constant" if term in ("(Intercept)", "intercept") else level_text(term)


def _terms(columns: list[Column], keep: Any, omit: Any) -> list[list[Any]]:
    """For each row, the names that the models have for it. The intercept comes last."""
    names = dict.fromkeys(term for column in columns for term in column.terms.index)
    # gamlr has its own name for the intercept, and always puts it first.
    constants = {column.terms.index[0] for column in columns if len(column.terms)}
    constants = {term for term in constants if _name(term) != level_text(term)}
    rows = [[name] for name in names if name not in constants] + [sorted(constants)] * bool(
        constants
    )

    def matches(row: list[Any], patterns: Any) -> bool:
        texts = _name(row[0]), level_text(row[0])
        return any(re.search(pattern, text) for pattern in _listed(patterns) for text in texts)

    return [row for row in rows if (keep is None or matches(row, keep)) and not matches(row, omit)]


def _labels(terms: list[list[Any]], given: Any) -> list[tuple[str, list[Any]]]:
    names: list[Any] = [_name(row[0]) for row in terms]
    if isinstance(given, dict):
        if unknown := given.keys() - {*names, *(row[0] for row in terms)}:
            raise ValueError(f"covariate_labels names {listing(unknown)}, which the table lacks.")
        names = [
            given.get(row[0], given.get(name, name)) for name, row in zip(names, terms, strict=True)
        ]
    elif len(labels := _listed(given)) > len(names):
        raise ValueError(f"There are {len(labels)} covariate_labels for {len(names)} terms.")
    else:
        names[: len(labels)] = labels
    return list(zip(map(level_text, names), terms, strict=True))


def _row(argument: str, label: Any, entries: Sequence[Any], count: int) -> list[Cell]:
    if len(entries) != count:
        raise ValueError(f"{argument} needs an entry for each of the {count} columns.")
    return [Cell(level_text(text)) for text in (label, *entries)]


def _headings(columns: list[Column], column_labels: Any, dep_var_labels: Any) -> Block:
    count = len(columns)
    responses = _listed(dep_var_labels) or [column.response for column in columns]
    rows = [_row("dep_var_labels", "", responses * (count if len(responses) == 1 else 1), count)]
    if column_labels is not None:
        rows.append(_row("column_labels", "", _listed(column_labels), count))
    return [*rows, [Cell(), *(Cell(f"({place + 1})") for place in range(count))]]


def _coefficients(columns: list[Column], terms: list[tuple[str, list[Any]]], style: Style) -> Block:
    rows = []
    for label, names in terms:
        found = (
            next((column.terms.loc[name] for name in names if name in column.terms.index), None)
            for column in columns
        )
        for place, cells in enumerate(zip(*map(style.cells, found), strict=True)):
            if place == 0 or any(cell.text for cell in cells):
                rows.append([Cell("" if place else label), *cells])
    return rows


def _statistics(columns: list[Column], keep: Any, omit: Any, style: Style) -> Block:
    def codes(name: str, given: Any) -> set[str]:
        texts = (str(code).lower().replace("_", ".") for code in _listed(given))
        chosen = {choice(name, code, (*STATISTICS, "all")) for code in texts}
        return set(STATISTICS) if "all" in chosen else chosen

    def cell(statistics: dict[str, float], name: str) -> Cell:
        # As in stargazer, a linear model's likelihood is shown only if it is asked for.
        is_spare = keep is None and name in ("logLik", "AIC") and "r.squared" in statistics
        if is_spare or np.isnan(value := statistics.get(name, np.nan)):
            return Cell()
        text = f"{value:,.0f}" if name == "nobs" else style.number(value)
        return Cell(text, style.stars(statistics["p.value"]) if name == "statistic" else "", True)

    shown = set(STATISTICS) - {"bic"} if keep is None else codes("keep_stat", keep)
    shown -= codes("omit_stat", omit)
    rows = (
        [Cell(label), *(cell(column.statistics, name) for column in columns)]
        for code, (label, name) in STATISTICS.items()
        if code in shown
    )
    return [row for row in rows if any(each.text for each in row[1:])]


def _notes(columns: list[Column], style: Style, level: float) -> Iterator[str]:
    if style.cutoffs:
        yield "; ".join(f"{'*' * count}p<{p:g}" for count, p in enumerate(style.cutoffs, start=1))
    if style.has_intervals:
        yield f"{100 * level:g}% intervals in parentheses"
    if given := [f"({at + 1})" for at, column in enumerate(columns) if column.has_other_errors]:
        yield f"Standard errors from vcov in {', '.join(given)}"
