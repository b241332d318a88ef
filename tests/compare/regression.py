"""Random lm, glm, lda and qda fits beside R's, with a count of each cause of difference.

    python tests/compare/regression.py [fits] [first seed]

It needs R with MASS and jsonlite, and fails if any difference is unexplained.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import rstyle

TOLERANCE = 1e-6
FAMILIES = [
    *[("binomial", link) for link in ("logit", "logit", "probit", "cloglog", "log")],
    *[("poisson", link) for link in ("log", "log", "sqrt", "identity")],
    ("quasibinomial", "logit"),
    ("quasipoisson", "log"),
    ("gaussian", "log"),
    *[("Gamma", link) for link in ("inverse", "identity", "log")],
    *[("inverse_gaussian", link) for link in ("1/mu^2", "inverse", "identity", "log")],
]
TERMS = ["a", "tied", "rare", "gappy", "f", "a:f", "f:g", "g", "I(a^2)", "I(2 * a)", "a:tied"]


def draw(seed):
    rng = np.random.default_rng(seed)
    model = ("lm", "glm", "glm", "lda", "qda")[seed % 5]
    rows = rng.choice([15, 40, 100, 250] if model != "qda" else [60, 150, 300])
    data = {
        "a": rng.normal(size=rows).round(4),
        "tied": rng.integers(3, size=rows),
        "rare": (rng.exponential(size=rows) * (rng.random(rows) < 0.25)).round(4),
        "gappy": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(4)),
        "f": rng.choice(list("pqrs")[: rng.integers(2, 5)], rows),
        "g": rng.choice(list("uv"), rows),
    }
    signal = data["a"] * rng.normal() / 2 + (data["f"] == "q") / 2
    terms = list(rng.choice(TERMS, rng.integers(1, 5), replace=False))
    case = {"seed": seed, "model": model, "data": data}
    if model in ("lda", "qda"):
        count = rng.integers(2, 3 + rows // 30)
        ranks = np.argsort(np.argsort(signal + rng.normal(size=rows)))
        data["y"] = np.array(list("ABCDEFGHIJKL"))[ranks * count // rows]
        prior = rng.dirichlet(np.full(count, 5)).tolist() if rng.random() < 0.5 else None
        case |= {"prior": prior, "method": str(rng.choice(["moment", "mle"]))}
        return case | {"formula": f"y ~ {' + '.join(terms)}"}
    family, link = FAMILIES[rng.integers(len(FAMILIES))] if model == "glm" else ("gaussian", "")
    data["w"] = [np.ones(rows), rng.integers(1, 5, rows), rng.integers(4, size=rows)][seed % 3]
    response = "y"
    if "binomial" in family:
        trials = rng.integers(1, 9, rows) if rng.random() < 0.4 else 1
        data["y"] = rng.binomial(trials, special.expit(signal - (link == "log")))
        data["n"], response = trials - data["y"], "cbind(y, n)" if np.ndim(trials) else "y"
    elif "poisson" in family:
        data["y"] = rng.poisson(np.exp(signal + rng.choice([0, 2])))
    else:
        data["y"] = np.exp(signal + rng.normal(size=rows) / 3).round(4)
    terms += ["offset(tied / 10)"] * (rng.random() < 0.2) + ["0"] * (rng.random() < 0.1)
    return case | {"formula": f"{response} ~ {' + '.join(terms)}", "family": family, "link": link}


def in_r(cases):
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "cases.json"), Path(folder, "results.json")
        given.write_text(json.dumps(cases, default=np.ndarray.tolist).replace("NaN", "null"))
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), given, found], check=True)
        return json.loads(found.read_text().replace('"NA"', "null"))


def regression(case, frame):
    options = {}
    if case["model"] == "glm":
        options["family"] = getattr(rstyle, case["family"])(case["link"])
    fit = getattr(rstyle, case["model"])(case["formula"], data=frame, weights="w", **options)
    table, counted = fit.summary().coefficients, fit.prior_weights > 0
    try:
        sequential = fit.anova().iloc[:, 1]
    except ValueError:  # A leading part of the model has no possible means.
        sequential = np.nan
    return {
        "coef": fit.coef(),
        "errors": table.iloc[:, 1],
        "p": table.iloc[:, 3],
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "df": fit.df_residual,
        "aic": fit.AIC(),
        "fitted": fit.fitted()[counted],
        "hat": fit.hatvalues()[counted],
        "rstandard": fit.rstandard()[counted],
        "cook": fit.cooks_distance()[counted],
        "sequential": sequential,
        "lowest_link": fit.linear_predictors.min(),
    }


def discriminant(case, frame):
    model = getattr(rstyle, case["model"])
    fit = model(case["formula"], frame, prior=case["prior"], method=case["method"])
    own = "svd" if case["model"] == "lda" else "ldet"
    return {
        "posterior": fit.predict().posterior,
        "means": fit.means,
        own: getattr(fit, own),
        "left_out": fit.update(CV=True).posterior,
    }


def in_python(case):
    run = regression if case["model"] in ("lm", "glm") else discriminant
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = run(case, pd.DataFrame(case["data"]))
        except ValueError as problem:
            found = {"error": str(problem)}
    return found, " ".join(str(each.message) for each in caught)


def differs(ours, theirs):
    ours, theirs = (np.asarray(each, dtype=float).ravel() for each in (ours, theirs))
    return ours.shape != theirs.shape or not np.allclose(
        ours, theirs, TOLERANCE, TOLERANCE, equal_nan=True
    )


def cause(case, ours, warned, theirs):
    if "error" in ours:
        if "error" in theirs:
            return "agree: both refuse"
        return f"UNEXPLAINED: we refuse: {ours['error'][:60]}"
    is_at_edge = "the edge" in warned or "did not converge" in warned
    if "error" in theirs:
        if is_at_edge or "separation" in warned:
            return "R stops at the edge of the family; we fit, and warn"
        if case["link"] in ("identity", "sqrt") and ours["lowest_link"] < 0:
            return "R refuses an impossible mean in a row of weight 0; we do not count the row"
        if "offset" in case["formula"] and "no valid set" in theirs["error"]:
            return "R finds no start for its null model with an offset; we fit"
        return f"UNEXPLAINED: R refuses: {theirs['error'][:60]}"
    fields = {name for name in ours.keys() & theirs if differs(ours[name], theirs[name])}
    if not fields:
        return "agree"
    if fields == {"left_out"}:
        mine, its = (np.asarray(each["left_out"], float).ravel() for each in (ours, theirs))
        if not differs(*(each[np.isfinite(mine + its)] for each in (mine, its))):
            if np.isnan(its[np.isfinite(mine)]).any():
                return "R's CV=TRUE gives NaN (collinear columns, or underflow); we do not"
            if "Without row" in warned:
                return "singular without some row: we warn and give NaN, R gives a number"
    if fields == {"aic"} and theirs["aic"] == ["Inf"] and not case["data"]["w"].all():
        return "R's gaussian AIC is infinite with a weight of 0"
    if fields <= {"null_deviance", "sequential"} and ours["null_deviance"] == np.inf:
        return "the null model is impossible: its deviance is infinite here, and NaN in R"
    if case["model"] == "glm" and ours["deviance"] < float(theirs["deviance"][0]) + 1e-5:
        if "separation" in warned:
            return "separation: we warn, and our deviance is no higher"
        if is_at_edge:
            return "at the edge of the family: we warn, and our deviance is no higher"
        if theirs["unsettled"] == [True]:
            return "R's iterations do not settle; our deviance is no higher"
    if (
        "did not converge" in warned
        and not getattr(rstyle, case["family"])(case["link"]).is_canonical
    ):
        return "we stall at the edge of the family, and warn; R's deviance is lower"
    return f"UNEXPLAINED: {sorted(fields)} {warned[:50]}"


def main(count=3000, first=0):
    cases, seeds = [draw(seed) for seed in range(first, first + count)], defaultdict(list)
    answers = list(map(in_python, cases))
    for case, (ours, _) in zip(cases, answers, strict=True):
        case["start"] = np.nan_to_num(ours.get("coef", []))
    for case, answer, theirs in zip(cases, answers, in_r(cases), strict=True):
        seeds[case["model"], cause(case, *answer, theirs)].append(case["seed"])
    for (model, reason), found in sorted(seeds.items()):
        print(f"{model:4}{len(found):6}  {reason} (seeds {found[:3]})")
    return any("UNEXPLAINED" in reason for _, reason in seeds)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
