"""Random fits of rpart, tree or gbm beside R's, with a count of each cause of a difference.

    python -m tests.compare.trees rpart 1000 [--first SEED] [--rscript PATH]

R needs jsonlite and the model's package. The exit status is 1 if a difference is unexplained.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rstyle import cv_tree, gbm, prune_tree, rpart, set_seed, tree, tree_control
from tests.reference.tree_random import awkward

SAME = "the same"
# At cp = 0, rounding decides whether R keeps a split that saves nothing.
UNPRUNED = 1e-9


class Case(NamedTuple):
    seed: int
    train: pd.DataFrame
    new: pd.DataFrame
    settings: dict
    folds: np.ndarray

    def fold_priors(self):
        """Priors under which each fold's rows weigh what they do in the whole fit."""
        if (prior := self.settings.get("parms", {}).get("prior")) is None:
            return []
        weights, y = self.settings.get("weights", np.ones(len(self.train))), self.train.y.cat.codes
        kept = [np.bincount(y, weights * (self.folds != fold)) for fold in (1, 2, 3)]
        priors = prior * np.array(kept) / np.bincount(y, weights)
        priors = np.round(priors / priors.sum(axis=1, keepdims=True) * 2**48) / 2**48
        priors[:, 0] += 1 - priors.sum(axis=1)  # R wants an exact sum.
        return priors

    def without(self, fold, **changes):
        """A fold's own fit. A change to None is R's default."""
        kept = self.folds != fold
        settings = {k: v for k, v in (self.settings | changes).items() if v is not None}
        if "weights" in settings:
            settings["weights"] = settings["weights"][kept]
        if len(priors := self.fold_priors()):
            settings["parms"] = settings["parms"] | {"prior": priors[fold - 1]}
        return self._replace(train=self.train[kept], settings=settings, folds=0)


def draw(model, seed):
    random = np.random.default_rng(seed)

    def one_of(*options):
        return options[random.integers(len(options))]

    n, n_classes = int(random.integers(80, 300)), 0 if model == "gbm" else one_of(0, 0, 2, 3, 6)
    frame = awkward(random, n + 30, n_classes, one_of(0, 0.1), one_of(False, False, True))
    train, new = frame[:n], frame[n:]
    if (unused := train.group.value_counts()).min() == 0:
        new = new.assign(group=new.group.mask(new.index % 3 == 0, unused.idxmin()))
    weights = one_of(None, None, random.uniform(0.3, 3, n), random.integers(1, 12, n) / 4)
    settings = {} if weights is None else {"weights": weights}
    if model == "rpart":
        settings |= {"cp": one_of(0.005, 0.01, 0.03), "minsplit": one_of(20, 30, 45)}
        settings |= {"maxsurrogate": 7, "usesurrogate": one_of(2, 2, 2, 1, 0)}
        if n_classes:
            settings["parms"] = {"split": one_of("gini", "information")}
            if one_of(False, False, True):
                parts = random.multinomial(64 - n_classes, np.ones(n_classes) / n_classes) + 1
                settings["parms"]["prior"] = parts / 64  # R wants an exact sum.
            if one_of(False, False, True):
                loss = random.uniform(1, 3, (n_classes, n_classes)) * (1 - np.eye(n_classes))
                settings["parms"]["loss"] = one_of(loss, loss + loss.T)
    elif model == "tree":
        train = train.dropna()
        n, settings = len(train), one_of({}, {}, {"mindev": 0.03, "mincut": 8, "minsize": 20})
        if weights is not None and one_of(True, False, False, False):
            settings["weights"] = weights[train.index]
        if one_of(True, True, True, False):
            train, new = (rows.drop(columns="grade") for rows in (train, new))
    else:
        distribution = one_of("gaussian", "bernoulli", "adaboost", "poisson")
        if distribution != "gaussian":
            counts = random.poisson(np.exp(train.y))
            train = train.assign(y=counts if distribution == "poisson" else 1 * (train.y > 0))
        settings |= {"distribution": distribution, "n.trees": 15, "shrinkage": one_of(0.05, 0.3)}
        settings |= {"interaction.depth": one_of(1, 2, 4), "n.minobsinnode": one_of(5, 10)}
        settings |= {"bag.fraction": one_of(0.5, 0.8, 1), "train.fraction": one_of(1, 0.8)}
    folds = np.empty(0, int) if model == "gbm" else 1 + random.permutation(n) % 3
    return Case(seed, train, new.drop(columns="y"), settings, folds)


def answers_of_r(model, cases, rscript):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "cases.jsonl").open("w") as lines:
            for each in cases:
                seed, train, new, settings, folds = each
                train.to_csv(folder / f"{seed}train.csv", index=False, na_rep="NA")
                new.to_csv(folder / f"{seed}new.csv", index=False, na_rep="NA")
                factors = train.select_dtypes("category").items()
                levels = {name: list(values.cat.categories) for name, values in factors}
                case = {"seed": seed, "levels": levels, "settings": settings, "folds": folds}
                print(
                    json.dumps(case | {"priors": each.fold_priors()}, default=np.ndarray.tolist),
                    file=lines,
                )
        command = [rscript, Path(__file__).with_suffix(".R"), model, folder]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return list(map(json.loads, output.splitlines()))


def close(ours, theirs, tolerance=1e-7):
    ours, theirs = np.array(ours, float), np.array(theirs, float)
    return ours.size == theirs.size and np.allclose(
        ours.ravel(), theirs.ravel(), tolerance, 1e-9, equal_nan=True
    )


def rows_by_node(numbers, where):
    """For each node's number, the rows that pass through it."""
    rows = defaultdict(set)
    for row, number in enumerate(np.array(numbers, int)[where].tolist()):
        for shift in range(number.bit_length()):
            rows[number >> shift].add(row)
    return rows


def first_parting(fit, r):
    """The highest node whose children hold other rows than R's, and both trees' rows."""
    ours = rows_by_node(fit.frame.index, fit.where)
    theirs = rows_by_node(np.ravel(r["node"]), np.array(r["where"]) - 1)
    variables = dict(zip(np.ravel(r["node"]), np.ravel(r["var"]), strict=True))
    for node, variable in fit.frame["var"].sort_index().items():
        children = (2 * node, 2 * node + 1)
        if variable != variables[node] or any(ours[c] != theirs[c] for c in children):
            return node, ours, theirs
    return None, ours, theirs


def levels_tie(case, rows):
    """Whether two levels have one mean, so that their order, and the subsets tried, is a toss."""
    part = case.train.iloc[sorted(rows)]
    y = part.y.cat.codes if part.y.dtype == "category" else part.y
    return y.groupby(part.group, observed=True).mean().duplicated().any()


def has_rounded_entropy(case):
    parms = case.settings.get("parms", {})
    is_inexact = len(parms) > 1 or np.any(case.settings.get("weights", 1) % 0.25)
    return parms.get("split") == "information" and is_inexact


def rpart_growth(case, r):
    fit = rpart("y ~ .", case.train, xval=case.folds, **case.settings)
    node, ours, theirs = first_parting(fit, r)
    splits = fit.splits.reset_index()
    expected = pd.DataFrame(r["splits"] or [], columns=splits.columns)
    for number in sorted(set(splits.node) & set(expected.node)):
        if node is not None and number > node:
            break
        own, other = (table[table.node == number] for table in (splits, expected))
        for role in ("primary", "surrogate"):
            a, b = (table[table.role == role] for table in (own, other))
            if role == "surrogate":
                if number == node and ours[2 * node] != theirs[2 * node]:
                    return fit, "two primary splits, or the means of the two sides, tie"
                a, b = (table[table.improve > 0] for table in (a, b))
            if not close(a.improve, b.improve):
                if (
                    role == "primary"
                    and has_rounded_entropy(case)
                    and a.improve.max() > b.improve.max()
                ):
                    return fit, "R misses a split that empties a class (entropy, inexact weights)"
                if "group" in [*a["var"], *b["var"]] and levels_tie(case, ours[number]):
                    return fit, "two levels tie"
                return fit, f"UNEXPLAINED: a {role}'s improvement"
            cuts = a["index"].notna().to_numpy()
            if list(a["var"]) != list(b["var"]) or not close(a["index"][cuts], b["index"][cuts]):
                return fit, f"two {role} splits tie"
    if node is None:
        return fit, SAME
    if "unpruned" not in r:
        return fit, "UNEXPLAINED: pruning"
    # R may have found a worse split here and pruned it, or not have looked.
    unpruned = case._replace(settings=case.settings | {"cp": UNPRUNED}, folds=0)
    cause = rpart_growth(unpruned, r["unpruned"])[1]
    return fit, cause.replace(SAME, "R stops short of splits that are worth cp")


def compare_rpart(case, r):
    fit, cause = rpart_growth(case, r)
    if cause != SAME:
        return cause
    table = np.array(r["cptable"], float)
    for name, ours, theirs in [
        ("dev", fit.frame.dev, r["dev"]),
        ("cptable", fit.cptable.iloc[:, :3], table[:, :3]),
        ("predictions", fit.predict(case.new), r["predicted"]),
        ("residuals", fit.residuals("deviance"), r["residuals"]),
    ]:
        if not close(ours, theirs):
            return f"UNEXPLAINED: {name}"
    if close(fit.cptable, table):
        return SAME
    loss = case.settings.get("parms", {}).get("loss", np.eye(1))
    is_known = case.settings["usesurrogate"] < 2 or not close(loss, loss.T)
    if is_known and close(fit.cptable.xerror, r["xpred"]):
        return "xerror is that of xpred.rpart, not R's table (asymmetric loss, usesurrogate < 2)"
    for fold, answer in enumerate(r["folds"], 1):
        if (cause := rpart_growth(case.without(fold, cp=UNPRUNED), answer)[1]) != SAME:
            return f"xerror, in a fold: {cause}"
    return "UNEXPLAINED: xerror"


def deviance(y, weights, rows):
    y, weights = y.iloc[sorted(rows)], weights[sorted(rows)]
    if y.dtype != "category":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    totals = np.bincount(y.cat.codes, weights)
    return -2 * weights @ np.log(totals[y.cat.codes] / totals.sum())


def tree_growth(case, r):
    fit = tree("y ~ .", case.train, **case.settings)
    node, *both = first_parting(fit, r)
    if node is None:
        return fit, SAME
    ours, theirs = (
        sum(
            deviance(case.train.y, fit.weights, part)
            for part in ([rows[2 * node], rows[2 * node + 1]] if rows[2 * node] else [rows[node]])
        )
        for rows in both
    )
    if close(ours, theirs):
        return fit, "two splits tie"
    if "weights" in case.settings:
        whole = deviance(case.train.y, fit.weights, both[0][node])
        if ours < theirs or whole - theirs < fit.control.mindev * fit.frame.dev[1]:
            return fit, "R misjudges the splits' deviance under weights"
    variables = fit.frame["var"][node], np.ravel(r["var"])[np.ravel(r["node"]) == node][0]
    if ours > theirs and variables[1] == "grade":
        return fit, "R ignores the order of an ordered factor"
    if "group" in variables and levels_tie(case, both[0][node]):
        return fit, "two levels tie"
    return fit, "UNEXPLAINED: a split"


def compare_tree(case, r):
    fit, cause = tree_growth(case, r)
    if cause != SAME or len(fit.frame) == 1:
        return cause
    for name, ours, theirs in [
        ("dev", fit.frame.dev, r["dev"]),
        ("predictions", fit.predict(case.new), r["predicted"]),
        ("pruning", prune_tree(fit).dev, r["sequence"]),
    ]:
        if not close(ours, theirs):
            if name == "predictions" and "grade" in set(fit.frame["var"]):
                return "R ignores the order of an ordered factor"
            return f"UNEXPLAINED: {name}"
    if r["cv"] is None:
        return "cv: R fails"
    cv, prices = cv_tree(fit, case.folds, control=tree_control()), []
    if close(cv.dev, r["cv"]):
        return SAME
    for fold, answer in enumerate(r["folds"], 1):
        own = case.without(fold, mindev=None, mincut=None, minsize=None)
        part, cause = tree_growth(own, answer)
        if cause != SAME:
            return f"cv, in a fold: {cause}"
        if "grade" in set(part.frame["var"]) and not close(
            part.predict(case.new), answer["predicted"]
        ):
            return "cv, in a fold: R ignores the order of an ordered factor"
        prices += list(prune_tree(part).k[1:])
    is_tied = np.isclose(cv.k[:, None], prices, 1e-12, 0).any(axis=1)
    if close(cv.dev[~is_tied], np.array(r["cv"])[~is_tied]):
        return "cv: a price ties with a fold's"
    return "UNEXPLAINED: cv"


def boosted(case, offset=None):
    set_seed(case.seed)
    settings = {name.replace(".", "_"): value for name, value in case.settings.items()}
    return gbm("y ~ .", case.train, offset=offset, **settings)


def influence(fit, count):
    return fit.summary(n_trees=count, plotit=False, order=False, normalize=False).rel_inf


def compare_gbm(case, r):
    fit = boosted(case)
    if not close(fit.initF, r["start"]):
        return "UNEXPLAINED: start"
    before = 0
    for count, (variables, gains) in enumerate(zip(r["variables"], r["gains"], strict=True), 1):
        total = influence(fit, count)
        ours, before = total - before, total
        theirs = np.bincount(np.array(variables, int), gains, len(ours))
        if not close(ours.sum(), theirs.sum()):
            # A tiny offset breaks ties in other ways, of which one should be R's.
            for nudge in np.random.default_rng(0).normal(0, 1e-7, (20, len(case.train))):
                other = boosted(case, nudge)
                if close(influence(other, count) - influence(other, count - 1), theirs, 1e-5):
                    return "two splits or levels tie"
            return "UNEXPLAINED: a tree's gain"
        if not close(ours, theirs) or not close(
            fit.train_error[count], r["train_error"][count - 1]
        ):
            return "two splits or levels tie"
    for name, ours, theirs in [
        ("fit", fit.fit, r["fit"]),
        ("predictions", fit.predict(case.new, fit.n_trees), r["predicted"]),
    ]:
        if not close(ours, theirs):
            return f"UNEXPLAINED: {name}"
    return SAME


COMPARISONS = {"rpart": compare_rpart, "tree": compare_tree, "gbm": compare_gbm}


def xerror_agrees_when_nudged(case, rscript):
    """Inside R's own folds, rounding can part from R's fit to the same rows. A nudge changes it."""
    nudges = np.random.default_rng(0).normal(1, 1e-8, (12, len(case.train)))
    weights = case.settings.get("weights", 1) * nudges
    cases = [case._replace(settings=case.settings | {"weights": each}) for each in weights]
    fit = rpart("y ~ .", case.train, xval=case.folds, **case.settings)
    return any(
        close(fit.cptable.xerror, r["xpred"], 1e-6) for r in answers_of_r("rpart", cases, rscript)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=COMPARISONS)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=1, help="the first case's seed")
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    cases = [draw(options.model, options.first + step) for step in range(options.count)]
    seeds = defaultdict(list)
    for case, r in zip(cases, answers_of_r(options.model, cases, options.rscript), strict=True):
        cause = f"R fails: {r['error'][0]}" if "error" in r else COMPARISONS[options.model](case, r)
        is_open = "UNEXPLAINED" in cause and "xerror" in cause
        if is_open and xerror_agrees_when_nudged(case, options.rscript):
            cause = "xerror: R's becomes ours when the weights change by 1e-8"
        seeds[cause].append(case.seed)
    for cause, found in sorted(seeds.items(), key=lambda entry: -len(entry[1])):
        print(f"{len(found):6} {cause}; seeds {found[:8]}")
    return any("UNEXPLAINED" in cause for cause in seeds)


if __name__ == "__main__":
    sys.exit(main())
