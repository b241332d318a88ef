"""Random glmnet and cv_glmnet fits beside R's, with the cause of each difference.

    python tests/compare/glmnet_beside_r.py [COUNT] [FIRST_SEED]

It needs Rscript with glmnet and jsonlite, and fails if a difference has no known cause.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import sparse, special

from rstyle import coef, cv_glmnet, glmnet, set_seed

MEASURES = {
    "gaussian": ["mse", "mae"],
    "binomial": ["deviance", "class", "auc", "mse", "mae"],
    "poisson": ["deviance", "mse", "mae"],
    "multinomial": ["deviance", "class", "mse", "mae"],
}
STALLED = "R ends a path that is stalled against a limit of 0"


def draw(seed):
    """A case in R's spelling. Every third is cross-validated."""
    rng = np.random.default_rng(seed)
    family = list(MEASURES)[seed % 4]
    n, p = int(rng.choice([60, 100, 150])), int(rng.choice([2, 5, 12, 70], p=[0.2, 0.4, 0.3, 0.1]))
    x = rng.normal(size=(n, p)) + rng.choice([0, 1]) * rng.normal(size=(n, 1))
    x = np.where(rng.random(p) < 0.3, x.round(), x) * (rng.random((n, p)) < rng.choice([0.2, 1], p))
    links = x[:, :4] @ rng.normal(size=(min(p, 4), rng.integers(3, 6))) / 2
    y = {
        "gaussian": 3 + links[:, 0] + rng.normal(size=n),
        "binomial": 1 * (links[:, 0] > rng.logistic(size=n)),
        "poisson": rng.poisson(np.exp(links[:, 0].clip(max=3))),
        "multinomial": (links + rng.gumbel(size=links.shape)).argmax(axis=1),
    }[family]
    x = x * np.exp(rng.normal(size=p)) + rng.choice([0, 0, 0, 2], p)
    if p > 2 and rng.random() < 0.1:
        x[:, -1] = 0
    classes = len(set(y)) if family == "multinomial" else None
    options = {
        "alpha": rng.choice([0, 0.2, 0.7]),
        "weights": rng.uniform(0.2, 3, n) * (rng.random(n) > rng.choice([0, 0.1])),
        "offset": rng.normal(size=(n, classes) if classes else n) / 5,
        "penalty.factor": rng.uniform(0.5, 2, p) * (np.arange(p) != rng.choice([0, -1])),
        "exclude": [2],
        "standardize": False,
        "intercept": False,
        "lower.limits": rng.choice([-0.2, 0]),
        "upper.limits": 0.3,
        "lambda": np.geomspace(0.3, 0.02, 6),
        "dfmax": rng.integers(2, 8),
    }
    if classes:
        options["type.multinomial"] = "grouped"
    often = ("alpha", "weights", "type.multinomial")
    arguments = {k: v for k, v in options.items() if rng.random() < (0.4 if k in often else 0.12)}
    arguments |= {"family": family, "nlambda": rng.choice([10, 30])}
    if p > 12 or rng.random() < 0.6:
        arguments["lambda.min.ratio"] = 0.05
    if seed % 3 == 0:
        arguments |= {"nfolds": rng.integers(3, 6), "type.measure": rng.choice(MEASURES[family])}
    case = {"seed": seed, "x": x, "y": y, "sparse": rng.random() < 0.3, "arguments": arguments}
    return json.loads(json.dumps(case, default=lambda value: value.tolist()))


def answers_of_r(cases):
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "cases"), Path(folder, "answers")
        asked.write_text("".join(json.dumps(case) + "\n" for case in cases))
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), asked, answered], check=True)
        return json.loads(answered.read_text())


def our_fit(case):
    arguments = {name.replace(".", "_"): value for name, value in case["arguments"].items()}
    arguments["lambda_"] = arguments.pop("lambda", None)
    if "exclude" in arguments:
        arguments["exclude"] = [column - 1 for column in arguments["exclude"]]
    if "offset" in arguments:
        arguments["offset"] = np.array(arguments["offset"])
    x = (sparse.csc_array if case["sparse"] else np.asarray)(np.array(case["x"], float))
    if "nfolds" in arguments:
        arguments["keep"] = True
    set_seed(case["seed"])
    return (cv_glmnet if "nfolds" in arguments else glmnet)(x, case["y"], thresh=1e-15, **arguments)


def links_and_objectives(case, lambdas, beta):
    """From the data alone. `beta` is classes × (1 + columns) × segments."""
    given, x, y = case["arguments"], np.array(case["x"]), np.array(case["y"], float)
    (n, p), family, alpha = x.shape, given["family"], given.get("alpha", 1)
    w = np.array(given.get("weights", np.ones(n)))
    w, offset = w / w.sum(), np.reshape(given.get("offset", np.zeros(n)), (n, -1))
    link = np.einsum("ij,kjt->ikt", np.column_stack([np.ones(n), x]), beta) + offset[..., None]
    unit, eta = 1, link[:, 0]
    if family == "multinomial":
        link = special.log_softmax(link, axis=1)
        loss = -link[np.arange(n), np.unique(y, return_inverse=True)[1]]
    elif family == "gaussian":
        loss, rest = (y[:, None] - eta) ** 2 / 2, y - offset[:, 0]
        unit = np.sqrt(w @ (rest - (w @ rest) * given.get("intercept", True)) ** 2)
    else:
        loss = (np.exp(eta) if family == "poisson" else np.logaddexp(0, eta)) - y[:, None] * eta
    factors = np.array(given.get("penalty.factor", np.ones(p)))
    factors[np.array(given.get("exclude", []), int) - 1] = 1
    spread = np.sqrt(w @ (x - w @ x) ** 2) if given.get("standardize", True) else np.ones(p)
    slopes = beta[:, 1:] * spread[:, None]
    sizes = np.linalg.norm(slopes, 2 if "type.multinomial" in given else 1, axis=0)
    penalty = alpha * sizes + (1 - alpha) * (slopes**2).sum(axis=0) / (2 * unit)
    return link[w > 0], w @ loss + lambdas * (factors / factors.mean() @ penalty)


def close(ours, theirs, rtol, atol=0):
    theirs = np.array(theirs, float)
    return np.shape(ours) == theirs.shape and np.allclose(ours, theirs, rtol, atol)


def verdict(case, r):
    """ "agree", a known cause, or something that begins with "UNEXPLAINED"."""
    try:
        fit = our_fit(case)
    except ValueError as error:
        return "both refuse" if "error" in r else f"UNEXPLAINED: we refuse: {error}"[:90]
    if "error" in r:
        return f"R fails: {r['error']}"[:90]
    if any("Convergence" in each for each in r["warnings"]):
        return "R does not converge, and cuts its path short"
    path = getattr(fit, "glmnet_fit", fit)
    return path_verdict(case, path, r) or (r["cv"] and cv_verdict(case, fit, r["cv"])) or "agree"


def path_verdict(case, fit, r):
    count = min(len(fit.lambda_), len(r["lambda"]))
    lambdas = fit.lambda_.to_numpy()[:count]
    if not close(lambdas, r["lambda"][:count], 1e-4):
        return "UNEXPLAINED: λ"
    theirs = np.array(r["coef"], float)[..., :count]
    ours = coef(fit, select=0).to_numpy().reshape(theirs.shape[1], len(theirs), -1)
    ours = ours.swapaxes(0, 1)[..., :count]
    (link, objective), (r_link, r_objective) = (
        links_and_objectives(case, lambdas, b) for b in (ours, theirs)
    )
    if np.any(objective > r_objective + 1e-8):
        return "UNEXPLAINED: R's objective is lower"
    if not close(link, r_link, 1e-4, 1e-4):
        is_lower = np.any(objective < r_objective)
        return "R stops short: our objective is lower" if is_lower else "UNEXPLAINED: links"
    if len(fit.lambda_) != len(r["lambda"]):
        if case["arguments"].get("lower.limits") == 0 and abs(r["dev_ratio"][-1]) < 1e-12:
            return STALLED
        return "UNEXPLAINED: length"
    if not close(fit.nulldev, r["nulldev"], 1e-5) or not close(
        fit.dev_ratio, r["dev_ratio"], 0, 1e-5
    ):
        return "UNEXPLAINED: deviance"
    if list(fit.df)[1:] != r["df"][1:]:
        return "UNEXPLAINED: df"
    if fit.df[1] != r["df"][0]:
        return "UNEXPLAINED: first df"
    return None


def cv_verdict(case, fit, r):
    if not (close(fit.cvm, r["cvm"], 1e-4) and close(fit.cvsd, r["cvsd"], 1e-3, 1e-6)):
        theirs = np.reshape(r["fit.preval"], fit.fit_preval.shape)
        gap = abs(fit.fit_preval.to_numpy() - theirs).max()
        if fit.type_measure in ("class", "auc") and gap < 1e-4:
            return "the held-out links agree, and rounding breaks their ties"
        if abs(theirs).max() > 10 and gap < 1e-3 * abs(theirs).max():
            return "a fold extrapolates to links above 10, which magnifies the last digits"
        # Past the end of a fold's path, its links stay as they were.
        has_stalled = (np.diff(theirs[:, -len(fit.cvm) // 2 :]) == 0).all(axis=1)
        is_apart = (abs(fit.fit_preval.to_numpy() - theirs) > 1e-4).any(axis=1)
        if case["arguments"].get("lower.limits") == 0 and has_stalled[is_apart].all():
            return STALLED
        return f"UNEXPLAINED: cvm, with held-out links {gap:.0e} apart"
    if not close([fit.lambda_min, fit.lambda_1se], r["lambda.min"] + r["lambda.1se"], 1e-4):
        at_rs_least = fit.cvm.iloc[abs(fit.lambda_ - r["lambda.min"][0]).to_numpy().argmin()]
        is_tie = close(at_rs_least, fit.cvm[fit.seg_min], 1e-12)
        return "rounding chooses among equal scores" if is_tie else "UNEXPLAINED: choice"
    if set(fit.nzero) == {1} and r["nzero"] == [len(fit.nzero)]:
        return "agree, but R adds up an nzero that is 1 all along"
    if "type.multinomial" in case["arguments"] and list(fit.nzero + 1)[1:] == r["nzero"][1:]:
        return "agree, but R's nzero counts a grouped fit's intercept"
    return None if list(fit.nzero)[1:] == r["nzero"][1:] else "UNEXPLAINED: nzero"


def main(count=1200, first=0):
    warnings.simplefilter("ignore")
    cases, seeds = [draw(seed) for seed in range(first, first + count)], defaultdict(list)
    for case, r in zip(cases, answers_of_r(cases), strict=True):
        seeds[verdict(case, r)].append(case["seed"])
    for cause, own in sorted(seeds.items(), key=lambda item: -len(item[1])):
        print(f"{len(own):5} {cause} (seeds {', '.join(map(str, own[:8]))})")
    return any(cause.startswith("UNEXPLAINED") for cause in seeds)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
