"""topics beside maptpx and scikit-learn's LDA, and DocumentTermMatrix."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import optimize, sparse

import rstyle
from benchmarks.harness import Row, best_time, data_file, measure, run_r
from rstyle import DocumentTermMatrix, topics

MAPTPX = """
suppressMessages(library(maptpx))
x <- slam::as.simple_triplet_matrix(counts)
seconds <- best_time(function() topics(x, K = K, verb = 0), repeats = 1)
fit <- last_value
objective <- sum(x$v * log(rowSums(fit$omega[x$i, ] * fit$theta[x$j, ]))) +
  (sum(log(fit$theta)) / ncol(x) + sum(log(fit$omega))) / fit$K
result <- list(seconds = seconds, K = fit$K, objective = objective)
"""


def lda_seconds(counts: sparse.sparray, size: int) -> float:
    """At its default of 10 passes, which is far from converged."""
    from sklearn.decomposition import LatentDirichletAllocation

    lda = LatentDirichletAllocation(size, n_jobs=os.cpu_count(), random_state=0)
    return best_time(lambda: lda.fit(counts), repeats=1)


def real(name: str, sizes: list[int], target: float | None) -> Iterator[Row]:
    if not (file := data_file(f"{name}.rda")):
        return
    counts = rstyle.load(file)[f"{name}Counts"].tocsc()
    ours = measure(lambda: topics(counts, sizes), repeats=2)
    peer = run_r(MAPTPX, counts=counts, K=sizes)
    same_size = ours.value if peer["K"] == ours.value.K else topics(counts, peer["K"])
    gain = same_size.objective - peer["objective"]
    note = f"log posterior {gain:+,.0f} on maptpx's at K = {peer['K']}"
    if len(sizes) > 1:
        note += f", its choice; ours is {ours.value.K}"
    tried = sizes if ours.value.BF is None else ours.value.BF.index
    beside = {"scikit-learn's LDA": sum(lda_seconds(counts, size) for size in tried)}
    case = f"`topics`, {name}, K = {', '.join(map(str, sizes))}"
    yield Row(case, ours, {"maptpx": peer["seconds"]}, target, gain >= 0, note, beside)


def simulated() -> Iterator[Row]:
    rng, documents, words, size, length = np.random.default_rng(0), 8_000, 2_000, 20, 80
    theta = rng.dirichlet(np.full(words, 0.05), size)
    by_topic = rng.multinomial(length, rng.dirichlet(np.full(size, 1 / size), documents)).T
    rows = np.concatenate([np.repeat(np.arange(documents), own) for own in by_topic])
    pairs = zip(by_topic, theta, strict=True)
    columns = np.concatenate([rng.choice(words, own.sum(), p=chances) for own, chances in pairs])
    counts = sparse.csc_array((np.ones(len(rows)), (rows, columns)), (documents, words))
    ours = measure(lambda: topics(counts, size), repeats=1)
    distances = np.abs(theta[:, None] - ours.value.theta.to_numpy().T).sum(axis=2) / 2
    worst = distances[optimize.linear_sum_assignment(distances)].max()
    note = f"every true topic is found, within {worst:.2f} in total variation"
    peers = {"scikit-learn's LDA": lda_seconds(counts, size)}
    yield Row("`topics`, simulated 8,000 × 2,000, K = 20", ours, peers, None, worst < 0.1, note)


def counting() -> Iterator[Row]:
    from sklearn.feature_extraction.text import CountVectorizer

    rng = np.random.default_rng(0)
    words = np.array(list(map("".join, rng.choice(list("abcdefghij"), (30_000, 6)))))
    texts = [". ".join(words[rng.zipf(1.2, 100) % len(words)]) for _ in range(20_000)]
    ours = measure(lambda: DocumentTermMatrix(texts, removePunctuation=True), repeats=2)
    theirs = measure(lambda: CountVectorizer().fit_transform(texts), repeats=2)
    same = np.array_equal(ours.value.values.sum(axis=0), theirs.value.sum(axis=0).A1)
    name = "`DocumentTermMatrix`, 20,000 texts of 100 words"
    yield Row(name, ours, {"scikit-learn": theirs.seconds}, None, same, "the same totals by word")


CASES = {
    "we8there": partial(real, "we8there", [10], 20),
    "we8there, several K": partial(real, "we8there", [5, 10, 15, 20, 25], 20),
    "congress109": partial(real, "congress109", [10], None),
    "simulated": simulated,
    "counting": counting,
}
