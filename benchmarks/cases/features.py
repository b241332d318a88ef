"""A sweep of the features that no other group times, each on few rows and on many.

A line has our call as a user would type it, R's, and perhaps a Python library's.
"""

# ruff: noqa: E501  # A line of the table is a feature.
import io
import re
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import rstyle
from benchmarks.harness import Row, best_time, measure, run_r

FEW_ROWS, TERMS, WORDS_A_ROW = 500, 2000, 30
NO_TARGET_BELOW = 0.02
NUMBERS = " + ".join(f"x{column}" for column in range(12))


TRANSLATED = "ours, in R's spelling"
R_SPELLINGS = {
    r"'([^']*~[^']*)'": r"\1",
    r"\.iloc\[:, 0\]": "[, 1]",
    r"(\bd|\))\.(?=\w)": r"\1$",
    "_": ".",
    "True": "TRUE",
    "False": "FALSE",
}


class Line(NamedTuple):
    """{x} stands for twelve numeric columns, and {all} adds a factor and a text column."""

    ours: str
    r: str | None = TRANSLATED
    python: str | None = None
    # For the sum of the sizes of our numbers and of R's. None if they are not meant to agree.
    tolerance: float | None = 1e-6

    @property
    def in_r(self) -> str:
        call = self.ours if self.r is TRANSLATED else self.r or ""
        for pattern, spelling in R_SPELLINGS.items() if self.r is TRANSLATED else ():
            call = re.sub(pattern, spelling, call)
        return written(call)


def written(call: str) -> str:
    return call.replace("{x}", NUMBERS).replace("{all}", f"{NUMBERS} + g + town")


def drawn(call: str, r: str = TRANSLATED) -> Line:
    return Line(f"png_of(lambda: {call})", f"png_of(\\() {Line(call, r).in_r})", tolerance=None)


# fmt: off
# What lines start from. These are made before the clock starts.
FITS = {
    "ols": Line("lm('y ~ {all}', d)"),
    "logit": Line("glm('b ~ {all}', binomial, d)"),
    "iv": Line("ivreg('y ~ {all} | . - x0 + z1 + z2', data=d)"),
    "classes": Line("multinom('k ~ {all}', d)"),
    "bayes": Line("naiveBayes('k ~ {all}', d)"),
    "gaps": Line("dist(X)"),
    "forest": Line("randomForest('y ~ {x}', d, ntree=20)"),
    "draws": Line("boot(y, lambda v, i: v[i].mean(), 2 * n)", r"boot(y, \(v, i) mean(v[i]), 2 * n)"),
}
# By key: the larger number of rows, R's packages, and the lines.
FEATURES: dict[str, tuple[int, str, list[Line]]] = {
    "robust": (30_000, "AER", [
        Line("vcovHC(ols)"),
        Line("vcovCL(logit, '~ firm + g')"),
        Line("vcovCL(ols, d.firm, 'HC2')"),
        Line("coeftest(logit, vcovHC)", tolerance=1e-4),
        Line("coef(ivreg('y ~ {all} | . - x0 + z1 + z2', data=d))"),
        Line("summary(iv, diagnostics=True).diagnostics"),
        Line("hatvalues(ols) + cooks_distance(ols) + rstudent(ols)"),
        Line("vif(logit)", tolerance=1e-4),
    ]),
    "effects": (10_000, "AER MASS", [
        Line("coef(ivreg('y ~ x0 + factor(firm) | z1 + factor(firm)', data=d))"),
        Line("coef(glm_nb('count ~ x0 + factor(firm)', d))", tolerance=1e-4),
    ]),
    "terms": (10_000, "leaps", [
        Line("drop1(ols)"),
        Line("drop1(logit)"),
        Line("add1(logit, '~ . + z1 + z2 + x0:g')"),
        Line("coef(update(logit, '. ~ . - x1'))"),
        Line("confint(logit, 'x0')", tolerance=1e-4),
        Line("summary(regsubsets('y ~ {all}', d, method='forward')).rss"),
    ]),
    "wide": (2000, "leaps", [
        Line("drop1(lm('y ~ .', W.iloc[:, : n // 15]))", "drop1(lm(y ~ ., W[, 1:(n %/% 15)]))"),
        Line("regsubsets('y ~ .', W[: n // 4], method='forward')", "regsubsets(y ~ ., W[1:(n / 4), ], method='forward')", tolerance=None),
    ]),
    "counts": (10_000, "MASS nnet", [
        Line("coef(glm_nb('count ~ {all}', d))", tolerance=1e-4),
        Line("coef(glm('size ~ {all}', Gamma('log'), d))", tolerance=1e-3),
        Line("deviance(multinom('k ~ {all}', d))", tolerance=1e-4),
        Line("multinom(X, d.town)", None, "LogisticRegression(C=np.inf, tol=1e-8).fit(X, d.town)"),
        Line("predict(classes, d, type='prob').iloc[:, 0]", tolerance=1e-3),
        Line("repr(summary(classes))", None),
    ]),
    "classifiers": (10_000, "e1071 ranger", [
        Line("naiveBayes('k ~ {all}', d)", tolerance=None),
        Line("predict(bayes, d, type='raw').iloc[:, 0]"),
        Line("predict(bayes, polars)", None),
        Line("predict(naiveBayes(S, d.k), S)", None, "GaussianNB().fit(dense := S.toarray(), d.k).predict(dense)"),
        Line("predict(knn3('k ~ {x}', data=d), d)", None, "KNeighborsClassifier().fit(X, d.k).predict_proba(X)"),
        Line("ranger('k ~ {all}', d, num_trees=50)", tolerance=None),
    ]),
    "curves": (200_000, "splines", [
        Line("bs(y, df=8)"),
        Line("ns(y, df=8)"),
        Line("poly(y, 5)"),
        Line("predict(lm('y ~ bs(x0, 6) + ns(x1, 5) + poly(x2, 4)', d), d)"),
        Line("lowess(d.x0, y).y"),
        Line("acf(y, 1000, plot=False).acf", python="acf_by_fft(y, nlags=1000)"),
    ]),
    "distributions": (300_000, "stats", [
        Line("p_adjust(u, 'BH')", python="stats.false_discovery_control(u)"),
        Line("p_adjust(u, 'holm')"),
        Line("qnorm(u) + pnorm(y) + dnorm(y)"),
        Line("pt(y, 5) + qt(u, 5)", python="stats.t.cdf(y, 5) + stats.t.ppf(u, 5)"),
        Line("qchisq(u, 3)", python="stats.chi2.ppf(u, 3)"),
        Line("qbeta(u, 2, 3)", python="stats.beta.ppf(u, 2, 3)"),
        Line("qbinom(u, 20, 0.3)", python="stats.binom.ppf(u, 20, 0.3)"),
        Line("dt(y, 5) + dbeta(u, 2, 3) + dchisq(u, 3)"),
        Line("[pnorm(each) for each in y[: n // 100]]", "sapply(y[1:(n / 100)], pnorm)"),
        Line("rbinom(n, 1, u) + rbinom(n, 200, 0.3)"),
        Line("rpois(n, 40 * u) + rgamma(n, 2)", tolerance=None),
    ]),
    "distances": (4000, "stats", [
        Line("dist(X)", python="pdist(X)"),
        Line("dist(X > 0, 'binary')", python="pdist(X > 0, 'jaccard')"),
        Line("dist(S[: n // 2], 'manhattan')", None, "pairwise_distances(S[: n // 2], metric='manhattan')"),
        Line("hclust(gaps).height", python="linkage(gaps.values, 'complete')"),
        Line("cutree(hclust(gaps, 'ward.D2'), range(2, 20))", "cutree(hclust(gaps, 'ward.D2'), 2:19)"),
        Line("kmeans(S[: n // 2], 5).withinss", "kmeans(S[1:(n / 2), ], 5)$withinss"),
    ]),
    "factors": (50_000, "stats", [
        Line("predict(prcomp('~ {x}', d, scale=True), d)", python="PCA().fit_transform(scaled(d.iloc[:, :12]))"),
        Line("predict(pls('y ~ {all}', d, K=5), d)", "predict(pls::plsr(y ~ {all}, 5, data=d, scale=TRUE), d, 5)", tolerance=None),
        Line("predict(pcr('y ~ {all}', d, K=5), d)", "predict(pls::pcr(y ~ {all}, 5, data=d), d, 5)"),
    ]),
    "text": (20_000, "stats", [
        Line("DocumentTermMatrix(texts)", None, "CountVectorizer().fit_transform(texts)"),
        Line("DocumentTermMatrix(texts, ngrams=(1, 2))", None, "CountVectorizer(ngram_range=(1, 2)).fit_transform(texts)"),
        Line("tfidf(named)", None, "TfidfTransformer().fit_transform(S)"),
        Line("predict(pls(named, y, K=3, scale=False), named)", None),
    ]),
    "explaining": (10_000, "randomForest", [
        Line("importance(lm(X, y))", None, "permutation_importance(LinearRegression().fit(X, y), X, y)"),
        Line("importance(logit, data=d)", None),
        Line("partialPlot(forest, d, 'x0', plot=False)", tolerance=None),
        Line("cv_compare({'lm': lambda rows: lm('y ~ {x}', rows)}, d, 'y')", None, "cross_val_score(LinearRegression(), d.iloc[:, :12], y, cv=10)"),
    ]),
    "intervals": (1000, "boot", [
        Line("boot_ci(draws, type='bca')", tolerance=None),
    ]),
    "reports": (50_000, "broom", [
        Line("list((tidy(ols), glance(ols), augment(ols)))", "list(tidy(ols), glance(ols), augment(ols))", tolerance=None),
        Line("str(stargazer(ols, logit))", None),
        Line("save_fit(logit, file, keep_data=True), load_fit(file)", "list(saveRDS(logit, file), readRDS(file))", tolerance=None),
        Line("as_sklearn(glm, family='binomial').fit(X, d.b).predict_proba(X)", None, "LogisticRegression(C=np.inf, tol=1e-8).fit(X, d.b).predict_proba(X)"),
    ]),
    "plots": (30_000, "stats", [
        drawn("plot(u, y)"),
        drawn("plot(u, y, col=d.g)"),
        drawn("hist(y)"),
        drawn("boxplot('y ~ town', data=d)"),
        drawn("pairs(X[:, :3])", "pairs(X[, 1:3])"),
        drawn("plot(ols, which=1)"),
    ]),
}
# fmt: on

PYTHON_PEERS = """
from scipy import stats
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale as scaled
from statsmodels.tsa.stattools import acf as acf_by_fft
"""
R_SETUP = """
for (package in strsplit(packages, " ")[[1]]) suppressMessages(library(package, character.only = TRUE))
options(warn = -1)
file <- tempfile()
png_of <- function(draw) { png(file, 640, 480); draw(); dev.off() }
timed <- function(call, is_compared) {
  # best_time collects garbage before each call, which takes longer than most of these do.
  times <- c()
  while (length(times) < 3 && sum(times) < 0.5) {
    set.seed(1); start <- Sys.time(); value <- suppressMessages(call())
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  size <- if (is_compared) sum(abs(unlist(value, use.names = FALSE)), na.rm = TRUE) else 0
  list(seconds = min(times), size = size)
}
"""


def simulate(n: int, wanted: set[str]) -> dict[str, Any]:
    """Correlated numbers, a factor, text, a response of each kind, and word counts."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, 12)) + 0.4 * rng.normal(size=(n, 1))
    signal = x[:, :5] @ [0.5, -0.4, 0.3, 0.2, 0.1]
    y, u = signal + rng.normal(size=n), rng.random(n)
    made: dict[str, Any] = {"n": n, "X": x, "y": y, "u": u}
    made["d"] = d = pd.DataFrame(x).add_prefix("x").assign(
        y=y,
        g=pd.Categorical(rng.choice(list("abcdefgh"), n)),
        town=rng.choice([f"town{number:02}" for number in range(25)], n),
        firm=rng.integers(n // 50, size=n),
        z1=x[:, 0] + rng.normal(size=n),
        z2=x[:, 0] + rng.normal(size=n),
        b=1 * (signal > rng.logistic(size=n)),
        count=rng.poisson(np.exp(signal / 2) * rng.gamma(2, size=n)),
        size=np.exp(signal / 3) * rng.gamma(3, size=n),
        k=pd.Categorical.from_codes((x[:, :5] + rng.gumbel(size=(n, 5))).argmax(1), list("ABCDE")),
    )  # fmt: skip
    if wanted & {"S", "named", "texts"}:
        rates = 1 / np.arange(10, TERMS + 10)
        used = rng.choice(TERMS, (n, WORDS_A_ROW), p=rates / rates.sum())
        terms = np.array(["".join(rng.choice(list("abcdefghij"), 8)) for _ in range(TERMS)])
        made["texts"] = list(map(" ".join, terms[used]))
        entries = np.ones(used.size), (np.arange(used.size) // WORDS_A_ROW, used.ravel())
        made["S"] = sparse.csr_matrix(entries, (n, TERMS))
        made["named"] = rstyle.NamedMatrix(made["S"], terms)
    if "W" in wanted:
        made["W"] = pd.DataFrame(rng.normal(size=(n, n // 2))).add_prefix("v")
        made["W"].insert(0, "y", y)
    if "polars" in wanted:
        import polars

        made["polars"] = polars.DataFrame({name: d[name].tolist() for name in d})
    return made


def names_in(calls: list[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(calls)))


def png_of(draw: Any) -> None:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    draw()
    pyplot.gcf().savefig(io.BytesIO(), format="png")
    pyplot.close("all")


def timed_in_r(lines: list[Line], packages: str, data: dict[str, Any]) -> Iterator[Any]:
    """The seconds and the size of the result, for each line. It starts on first use."""
    wanted = names_in([line.in_r for line in lines])
    fits = {name: fit.in_r for name, fit in FITS.items() if name in wanted}
    timings = [f"timed(function() {line.in_r}, {int(bool(line.tolerance))})" for line in lines]
    code = [R_SETUP, *map(" <- ".join, fits.items()), f"result <- list({', '.join(timings)})"]
    wanted |= names_in(list(fits.values()))
    data = data | {"d": data["d"].filter(sorted(wanted))}
    given = {name: data[name] for name in wanted & data.keys()}
    yield from run_r("\n".join(code), packages=packages, **given)


def timed_rows(lines: list[Line], packages: str, rows: int, folder: str) -> Iterator[Row]:
    wanted = names_in([line.ours for line in lines])
    data = simulate(rows, wanted)
    scope = {name: getattr(rstyle, name) for name in rstyle.__all__} | data
    scope |= {"np": np, "png_of": png_of, "file": Path(folder, "fit")}
    exec(PYTHON_PEERS, scope)

    def run(call: str) -> Any:
        rstyle.set_seed(1)
        with warnings.catch_warnings(action="ignore"):
            return eval(written(call), scope)

    scope |= {name: run(fit.ours) for name, fit in FITS.items() if name in wanted}
    from_r = timed_in_r([line for line in lines if line.r], packages, data)
    for line in lines:
        r = next(from_r) if line.r else None
        ours, peers = measure(partial(run, line.ours), 3), {"R": r["seconds"]} if r else {}
        if line.python:
            peers["Python"] = best_time(partial(run, line.python), 3, 1)
        accurate, note = True, ""
        if r and line.tolerance:
            size = np.nansum(np.abs(np.asarray(ours.value, dtype=float)))
            accurate = bool(np.isclose(size, r["size"], line.tolerance, 0))
            note = f"R's sum of sizes, to {line.tolerance:g}"
        target = 2 if peers and ours.seconds >= NO_TARGET_BELOW else None
        call = line.ours.replace("|", "\\|")
        yield Row(f"`{call}`, n = {rows:,}", ours, peers, target, accurate, note)


def both_sizes(many_rows: int, packages: str, lines: list[Line]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for rows in (FEW_ROWS, many_rows):
            yield from timed_rows(lines, packages, rows, folder)


CASES = {key: partial(both_sizes, *feature) for key, feature in FEATURES.items()}
