"""The classification lecture's two analyses: German credit and forensic glass."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import pyplot

from rstyle import (
    coef,
    confusionMatrix,
    cv_gamlr,
    cv_glmnet,
    data,
    decision_regions,
    dmr,
    drop_rows,
    fit_plot,
    implied_cutoff,
    knn,
    makeCluster,
    odds_ratio,
    par,
    plot,
    predict,
    roc,
    sample_int,
    scale,
    set_seed,
    summary,
)

LOANS = {"lend": {0: 0.25, 1: -1}, "refuse": {0: 0, 1: 0}}


def run(folder: Path) -> None:
    """Print the tables, and save the figures in `folder`."""
    for analysis in (credit_lasso, glass_neighbours, glass_multinomial, glass_dmr):
        analysis(folder)
    print(f"\nThe figures are in {folder}")


def credit_lasso(folder: Path) -> None:
    _heading("German credit", 'cv_gamlr("Default ~ .^2", data=credit, family="binomial")')
    credit = data("credit")
    set_seed(1)
    cv = cv_gamlr("Default ~ .^2", data=credit, family="binomial")
    rules = {"CV 1se": "1se", "CV min": "min", "AICc": "aicc", "AIC": "aic", "BIC": "bic"}
    kept = {rule: [(coef(cv, select=select) != 0).sum()] for rule, select in rules.items()}
    _show(
        f"Nonzero coefficients, of {len(coef(cv))} with the intercept",
        pd.DataFrame(kept, index=["kept"]),
    )
    chosen = coef(cv)
    _show("The CV 1se model", chosen[chosen != 0].map("{:.3g}".format))

    p = predict(cv.gamlr, credit, type="response")
    cutoffs = [implied_cutoff(profit=LOANS), 0.5]
    rates = {f"cutoff {cutoff:g}": _rates(p, credit.Default, cutoff) for cutoff in cutoffs}
    _show(
        "The AICc model, in sample. If a loan earns 0.25 or loses 1, refuse above "
        f"p = {cutoffs[0]:g}",
        pd.DataFrame(rates).round(3),
    )

    par(mfrow=(1, 3))
    plot(cv.gamlr, main="Lasso path")
    plot(cv, main="Cross-validation")
    plot(roc(p, credit.Default), cutoffs=cutoffs, main="ROC, in sample")
    _save(folder / "credit.png")


def glass_neighbours(folder: Path) -> None:
    _heading("Glass: nearest neighbours", "knn(train, test, cl, k)")
    fgl = data("fgl")
    x = scale(fgl.drop(columns="type"))
    set_seed(1)
    test = sample_int(len(fgl), 10)
    train, classes = drop_rows(x, test), drop_rows(fgl.type, test)
    guesses = {f"k = {k}": knn(train, x.iloc[test], classes, k=k) for k in (1, 5)}
    _show("Ten shards that were held out", pd.DataFrame({"truth": fgl.type.iloc[test], **guesses}))

    plane = x[["Mg", "Al"]]
    par(mfrow=(1, 2))
    for k in (1, 5):
        decision_regions(
            lambda new, k=k: knn(plane, new, fgl.type, k=k), plane, fgl.type, main=f"k = {k}"
        )
    _save(folder / "glass_knn.png")


def glass_multinomial(folder: Path) -> None:
    _heading("Glass: multinomial logit", 'cv_glmnet("type ~ .*RI", data=fgl, family="multinomial")')
    fgl = data("fgl")
    set_seed(1)
    cv = cv_glmnet("type ~ .*RI", data=fgl, family="multinomial")
    _show("Coefficients at the CV 1se penalty", _nonzero_rows(coef(cv)))
    ratio = odds_ratio(cv, "WinNF", "WinF")["Mg"]
    print(f"\nOne more unit of Mg multiplies the odds of WinNF against WinF by {ratio:.3f}.")

    par(mfrow=(1, 2))
    plot(cv, main="Cross-validation")
    fit_plot(predict(cv, fgl, type="response"), fgl.type, main="Fit, in sample")
    _save(folder / "glass_multinomial.png")


def glass_dmr(folder: Path) -> None:
    _heading("Glass: a Poisson lasso per class", 'dmr(makeCluster(2), "type ~ .*RI", data=fgl)')
    with makeCluster(2) as cl:
        fit = dmr(cl, "type ~ .*RI", data=data("fgl"))
    _show("Each class's segment, by AICc", summary(fit))
    _show("Coefficients", _nonzero_rows(coef(fit)))
    plot(fit)
    _save(folder / "glass_dmr.png")


def _rates(p: Any, truth: pd.Series, cutoff: float) -> dict[str, float]:
    confusion = confusionMatrix(p, truth, cutoff=cutoff)
    return {
        "refused loans that were good": confusion.false_discovery_rate,
        "granted loans that defaulted": confusion.false_omission_rate,
        "sensitivity": confusion.sensitivity,
        "specificity": confusion.specificity,
    }


def _nonzero_rows(coefficients: pd.DataFrame) -> pd.DataFrame:
    kept = coefficients[(coefficients != 0).any(axis=1)]
    return kept.map(lambda value: f"{value:.3f}" if value else ".")


def _heading(title: str, call: str) -> None:
    print(f"\n{title}\n{'=' * len(title)}\n{call}", flush=True)


def _show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n{title}:\n{table.to_string()}", flush=True)


def _save(path: Path) -> None:
    pyplot.savefig(path, dpi=110)
    pyplot.close()
    par(mfrow=(1, 1))
    print(f"\nSaved {path.name}", flush=True)
