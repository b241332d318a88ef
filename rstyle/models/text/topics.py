"""Topic models, as in maptpx."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from rstyle.base.arguments import choice, flag, number, whole
from rstyle.base.errors import counted, warn
from rstyle.base.magnitudes import require_scale
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.base.memory import require_memory
from rstyle.base.positions import NumberedSeries
from rstyle.base.printing import vector_text
from rstyle.base.results import Result, Section, dropped_note
from rstyle.base.vectors import has_names
from rstyle.design.blueprint import NewData
from rstyle.design.matching import column_order
from rstyle.design.sources import as_table_or_matrix
from rstyle.design.training import Training
from rstyle.fits.decorator import model
from rstyle.fits.fit import Fit
from rstyle.fits.record import Record
from rstyle.models.penalised.arguments import count_matrix
from rstyle.models.unsupervised.inputs import numeric_rows
from rstyle.parallel.bars import progress
from rstyle.plots.parameters import PlotOptions
from rstyle.solvers.topics.curvature import document_weights, log_bayes_factor, log_likelihood
from rstyle.solvers.topics.search import MOST_PASSES, find_mode, memory_needed

# Past these, the prior is lost in the rounding of the counts, or the counts in that of the prior.
COUNT_SIZES = 1e9, 1e-6
SHAPE_SIZES = 1e-30, 1e9
WORDS_IN_A_LABEL = 4


@dataclass(frozen=True, repr=False, eq=False)
class TopicsSummary(Result):
    """`phrases` has a row for each topic and listed word, and `usage` each topic's mean weight."""

    phrases: pd.DataFrame
    usage: pd.Series
    BF: pd.Series | None

    def _sections(self) -> Iterator[Section]:
        words = self.phrases.groupby("topic")["phrase"].agg(list)
        if len(words):
            yield f"Top {len(words.iloc[0])} phrases by topic-over-null term lift (and usage %):"
            yield "\n".join(
                f"[{topic}] {', '.join(map(repr, own))} ({100 * self.usage[topic]:.1f})"
                for topic, own in words.items()
            )
        yield from _evidence(self.BF)


def _evidence(factors: pd.Series | None) -> Iterator[str]:
    if factors is None:
        return
    yield f"Log Bayes factor against a single topic, by K:\n{vector_text(factors.round(1))}"
    if factors.max() < 0:
        yield "A single topic describes these counts better."
    elif len(factors) > 1 and factors.idxmax() == factors.index[-1]:
        yield "The largest K was the best, so more topics may be better still."


@dataclass(frozen=True, repr=False, eq=False)
class TopicsFit(Fit):
    """A topic model. Topics are numbered from 1, the most used first."""

    _theta: np.ndarray
    # Each word's share of all the counts, and each topic's mean weight.
    _shares: np.ndarray
    _usage: np.ndarray
    # The log Bayes factor of each K that was tried.
    _factors: dict[int, float]
    shape: float
    # The log posterior that the fit maximises.
    objective: float
    _omega: np.ndarray

    @property
    def K(self) -> int:
        """The number of topics."""
        return len(self._usage)

    @property
    def theta(self) -> pd.DataFrame:
        """Words × topics: each topic's word probabilities."""
        return pd.DataFrame(self._theta, self.blueprint.columns, self._topics(), copy=True)

    @property
    def omega(self) -> pd.DataFrame:
        """Documents × topics: each document's weights. An empty document's are equal."""
        weights = pd.DataFrame(self._omega, self.record.index, self._topics(), copy=True)
        return self.record.padded(weights)

    @property
    def BF(self) -> NumberedSeries | None:
        """The log Bayes factor of each K that was tried, against a single topic."""
        if not self._factors:
            return None
        return NumberedSeries(self._factors, name="BF").rename_axis("K")

    def _topics(self) -> pd.Index:
        return pd.Index(np.arange(1, self.K + 1), name="topic")

    def predict(  # type: ignore[override]  # The arguments are R's.
        self, newdata: Any = None, loglhd: bool = False, *, newcounts: Any = None
    ) -> Any:
        """Each document's topic weights, given the topics.

        Args:
            newdata: Counts of the fitted words. By default, the fitted documents.
            loglhd: Give a dict of the weights, "W", and the log likelihood Σ x log q, "L".
            newcounts: R's name for `newdata`.
        """
        if newdata is not None and newcounts is not None:
            raise TypeError("Pass newdata or newcounts, not both.")
        newdata, loglhd = newcounts if newdata is None else newdata, flag("loglhd", loglhd)
        if newdata is None and not loglhd:
            return self.omega
        new = self._replay(newdata)
        values = self.predict_coded(new)
        weights = pd.DataFrame(new.blank(values.copy()), new.index, self._topics(), copy=False)
        weights = self.record.padded(weights) if newdata is None else weights
        if not loglhd:
            return weights
        total = log_likelihood(sparse.csr_array(new.x), self._theta, values)
        return {"W": weights, "L": np.nan if new.missing.any() else total}

    def predict_coded(self, new: NewData) -> np.ndarray:
        x = _counts("newdata", new.x, self.blueprint.columns)
        return document_weights(x, self._theta, verb=None)

    def summary(self, nwrd: int = 5, *, n: int | None = None) -> TopicsSummary:
        """Each topic's words of the greatest lift: their probability over their overall share.

        Args:
            nwrd: How many words to list for each topic.
            n: The same, as R's scripts shorten it.
        """
        used = np.flatnonzero(self._shares)
        lift = self._theta[used] / self._shares[used, None]
        best = np.argsort(-lift, axis=0, kind="stable")[: whole("nwrd", nwrd if n is None else n)].T
        topic, word = np.repeat(np.arange(self.K), best.shape[1]), best.ravel()
        phrases = {
            "topic": topic + 1,
            "phrase": self.blueprint.columns[used[word]],
            "lift": lift[word, topic],
            "theta": self._theta[used[word], topic],
        }
        usage = pd.Series(self._usage, self._topics(), copy=True)
        return TopicsSummary(pd.DataFrame(phrases), usage, self.BF)

    def plot(self, type: str = "weight", **options: Unpack[PlotOptions]) -> Any:
        """Draw the documents' weights, the topics' use and likeliest words, or the choice of K.

        Args:
            type: "weight", "usage" or "BF".
            **options: R's common plotting arguments.
        """
        from rstyle.plots import text

        kind = choice("type", type, ("weight", "usage", "BF"))
        if kind == "BF":
            if self.BF is None:
                raise ValueError("This fit has no Bayes factors. Pass several K to topics().")
            return text.choice_of_k(self.BF, None, [self.K], "log Bayes factor", options)
        if kind == "weight":
            return text.topic_weights(self._omega, options)
        likeliest = np.argsort(-self._theta, axis=0, kind="stable")[:WORDS_IN_A_LABEL].T
        words = [", ".join(self.blueprint.columns[own]) for own in likeliest]
        return text.topic_usage(self._usage, words, options)

    def _sections(self) -> Iterator[Section]:
        yield (
            f"{counted(self.K, 'topic')} for {counted(self.nobs, 'document')} and "
            f"{counted(len(self._theta), 'word')}, with log posterior {self.objective:,.1f}."
        )
        yield from _evidence(self.BF)
        yield dropped_note(self.dropped)


@model("counts")
def topics(
    counts: Any = None,
    K: Any = None,
    shape: float | None = None,
    initopics: Any = None,
    tol: float = 0.1,
    bf: bool = False,
    kill: int = 2,
    ord: bool = True,
    verb: int | None = None,
    *,
    nstart: int | None = None,
    data: Any = None,
    subset: Any = None,
) -> TopicsFit:
    """A topic model at a mode of its posterior, with the fields `K`, `theta`, `omega` and `BF`.

    The same counts always give the same fit, whatever the seed and the number of threads.

    Args:
        counts: A dense or sparse matrix of documents × words, or a formula such as "~ .".
        K: The number of topics, or several numbers, of which the best by Bayes factor is kept.
        shape: The concentration of the topics' Dirichlet prior. By default, 1 / (K × words).
        initopics: Word probabilities to start from, words × topics, for the least K.
        tol: Stop when a pass over the counts gains less than this in the log posterior.
        bf: Find the Bayes factor for a single K too.
        kill: Try no larger K after the Bayes factor falls this many times in a row. 0 tries all.
        ord: Order the topics by use.
        verb: 1 always shows a progress bar and 0 never does.
        nstart: How many starts to search from. By default 4, or 1 for large counts.
        data: The formula's data.
        subset: The rows to use: positions, names, a mask, or an R expression as text.

    Example:
        >>> from rstyle import *
        >>> texts = ["goal match goal team goal", "vote party vote law vote"] * 10
        >>> fit = topics(DocumentTermMatrix(texts), K=[2, 3, 4])
        >>> fit.K, sorted(fit.theta.idxmax())
        (2, ['goal', 'vote'])
    """
    training = numeric_rows("topics", counts, data, subset)
    x = _counts("counts", training.x, training.columns)
    sizes, kill, ord = _sizes(K, x), whole("kill", kill), flag("ord", ord)
    shape = None if shape is None else number("shape", shape, *SHAPE_SIZES)
    tol, starts = number("tol", tol, 0), None if nstart is None else whole("nstart", nstart, 1)
    start = None if initopics is None else _start(initopics, training, sizes[0])
    several = len(sizes) > 1
    compares = flag("bf", bf) or several
    what = f"{sizes[-1]:,} topics for {x.shape[0]:,} documents and {x.shape[1]:,} words"
    advice = "Ask for fewer, or leave out rare words with removeSparseTerms."
    require_memory(memory_needed(x, sizes[-1], starts), what, advice)

    factors: dict[int, float] = {}
    # With several K, their own bar is the one that `verb` asks for.
    inner_verb = None if several and verb else verb
    with closing(progress(sizes, None, verb if several else 0, "values of K")) as each_size:
        for size in each_size:
            prior = shape or 1 / (size * x.shape[1])
            mode = find_mode(x, size, prior, tol, starts, start, inner_verb)
            if not mode.converged:
                warn(f"The fit of {size} topics was still rising after {MOST_PASSES:,} passes.")
            weights, start = document_weights(x, mode.theta, mode.omega), None
            if compares:
                factors[size] = log_bayes_factor(x, mode.theta, weights) if size > 1 else 0.0
            if not compares or size == max(factors, key=factors.__getitem__):
                best = mode.theta, weights, prior
            falls = np.diff(list(factors.values()))[-kill:] < 0
            if kill and falls.sum() == kill:
                break
    return _result(training, x, *best, factors, ord)


def _result(
    training: Training,
    x: sparse.csr_array,
    theta: np.ndarray,
    omega: np.ndarray,
    shape: float,
    factors: dict[int, float],
    by_use: bool,
) -> TopicsFit:
    objective = log_likelihood(x, theta, omega)
    objective += float(shape * np.log(theta).sum() + np.log(omega).mean(axis=1).sum())
    usage, shares = omega.mean(axis=0), x.sum(axis=0) / x.sum()
    order = np.argsort(-usage, kind="stable") if by_use else np.arange(len(usage))
    theta, omega = theta.take(order, axis=1), omega.take(order, axis=1)
    record = Record.of(training)
    return TopicsFit(record, theta, shares, usage[order], factors, shape, objective, omega)


def _counts(name: str, values: Matrix, columns: pd.Index) -> sparse.csr_array:
    x = sparse.csr_array(count_matrix(name, values, columns))
    x.eliminate_zeros()
    require_scale("The largest count", x.data.max(initial=0), *COUNT_SIZES)
    return x


def _sizes(given: Any, x: sparse.csr_array) -> list[int]:
    if given is None or not np.size(given):
        raise TypeError("K is missing. Pass the number of topics, or several to choose from.")
    sizes = sorted({whole("K", size, 1) for size in np.ravel(given).tolist()})
    if not x.nnz:
        raise ValueError("counts has no words: every count is 0.")
    for axis, unit in enumerate(("word", "document")):
        if sizes[-1] > (used := int(np.count_nonzero(x.sum(axis=axis)))):
            raise ValueError(f"K={sizes[-1]} is more than the {counted(used, unit)} with counts.")
    return sizes


def _start(given: Any, training: Training, size: int) -> np.ndarray:
    table, words = as_table_or_matrix("initopics", given), training.columns
    if not isinstance(table, NamedMatrix) or table.shape != (len(words), size):
        raise ValueError(f"initopics must be numbers, for {len(words):,} words × {size} topics.")
    named = training.blueprint.named and has_names(table.index)
    order = column_order("initopics", table.index, words, named)
    theta = as_dense(table.values)[slice(None) if order is None else order]
    if not (np.isfinite(theta).all() and theta.min() >= 0 and theta.any(axis=0).all()):
        raise ValueError("Each column of initopics must be probabilities: not negative, nor all 0.")
    # A word with no chance in any topic would have no likelihood.
    return theta / theta.sum(axis=0) + 1e-6 / len(words)
