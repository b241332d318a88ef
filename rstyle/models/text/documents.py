"""Counting the terms of texts, as tm does."""

import inspect
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from rstyle.base.arguments import checked, flag, number, refuse_unknown, whole
from rstyle.base.errors import listing, warn
from rstyle.base.matrices.named import NamedMatrix
from rstyle.base.text import collation_key
from rstyle.base.vectors import to_pandas
from rstyle.models.text.columns import complete_matrix
from rstyle.models.text.tokens import Tokenizer, canonical, english_stopwords
from rstyle.parallel.bars import progress

# Longer than a word: Thai, Lao, Burmese or Khmer; Chinese or Japanese.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20}|[\u3040-\u309f\u3400-\u9fff]{8}"
)


@checked
def DocumentTermMatrix(
    x: Any,
    control: Mapping[str, Any] | None = None,
    *,
    tolower: bool = True,
    removePunctuation: bool = False,
    removeNumbers: bool = False,
    stopwords: Any = False,
    wordLengths: Any = None,
    ngrams: Any = 1,
    dictionary: Any = None,
    tokenize: Callable[[str], Iterable[str]] | None = None,
    stemming: Any = False,
) -> NamedMatrix:
    """Sparse counts, with a row for each text and a column for each term. The defaults are tm's.

    Args:
        x: The texts: a list, or a Series or dict, whose labels name the rows.
        control: Any of the arguments below in a dict, as R writes them.
        tolower: Count words in lower case.
        removePunctuation: Delete punctuation, so that "well-known" is "wellknown". Marks beyond
            ASCII, other than apostrophes and hyphens, count as spaces.
        removeNumbers: Delete digits.
        stopwords: Words to leave out, or True for Snowball's English ones and their contractions.
        wordLengths: The least and the most characters in a word. By default 3 or more, but
            Chinese, Japanese and Korean words of any length.
        ngrams: How many consecutive words make a term, among those that are left. (1, 2) counts
            both words and pairs. It lists the sizes, so (1, 3) has no pairs.
        dictionary: The terms to count, in this order, such as the `columns` of an earlier matrix.
            Pass the other arguments as they were for that one.
        tokenize: A function from a text to its words. By default, they are parted by spaces.
        stemming: A function from a word to its stem.

    Example:
        >>> from rstyle import *
        >>> texts = ["The food was good, very good!", "Slow service."]
        >>> x = DocumentTermMatrix(texts, removePunctuation=True, stopwords=True)
        >>> list(x.columns), x.toarray()[0].tolist()
        (['food', 'good', 'service', 'slow'], [1.0, 2.0, 0.0, 0.0])
    """
    if control is not None:
        return DocumentTermMatrix(x, **_with_control(control, locals()))
    texts = _texts(x)
    tokenizer = Tokenizer(
        _function("tokenize", tokenize, "a text to its words"),
        flag("tolower", tolower),
        flag("removePunctuation", removePunctuation),
        flag("removeNumbers", removeNumbers),
        _stopwords(stopwords),
        _function("stemming", stemming, "a word to its stem, such as snowballstemmer's stemWord"),
        _lengths(wordLengths),
        sorted({whole("ngrams", size, 1) for size in np.ravel(ngrams).tolist() or [0]}),
    )
    terms = None if dictionary is None else _dictionary(dictionary, tokenizer)
    counts, found = _count(texts, tokenizer)
    if tokenize is None and any(map(UNSPACED.search, tokenizer.words)):
        warn(
            "Some text has no spaces between its words, so whole phrases were counted. Pass a "
            "word segmenter as tokenize=, or count characters with tokenize=list."
        )
    if terms is None:
        keys = list(map(collation_key, found))
        places = sorted(range(len(found)), key=keys.__getitem__)
        terms = [found[place] for place in places]
    else:  # A term that was not found gets the last column, which is empty.
        places = pd.Index(found, dtype=object).get_indexer(list(map(canonical, terms))).tolist()
    return NamedMatrix(counts[:, places], terms, texts.index)


def _with_control(control: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments in `given`, with those of `control` in place of the defaults."""
    if not isinstance(control, Mapping):
        raise TypeError('control must be a dict, such as {"stopwords": True}.')
    defaults = inspect.unwrap(DocumentTermMatrix).__kwdefaults__
    refuse_unknown("DocumentTermMatrix", control, defaults)
    if twice := [name for name in control if given[name] is not defaults[name]]:
        raise TypeError(f"{listing(twice)} is given both in control and by name.")
    return {name: given[name] for name in defaults} | dict(control)


def _count(texts: pd.Series, tokenizer: Tokenizer) -> tuple[csc_array, list[str]]:
    """A column for each term, and then an empty one."""
    numbers, starts = array("i"), [0]
    for text in progress(texts.tolist(), description="texts"):
        numbers.fromlist(list(tokenizer.numbers(text)))
        starts.append(len(numbers))
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(starts))
    words = np.array(list(tokenizer.words), dtype=object)
    rows, codes, terms = zip(
        *_runs(np.asarray(numbers), owners, words, tokenizer.ngrams), strict=True
    )
    # A user's tokenizer may give a word that is spelt as a run of others is.
    places, found = pd.factorize(np.concatenate(terms))
    own_places = np.split(places.astype(np.int32), np.cumsum(list(map(len, terms)))[:-1])
    columns = np.concatenate([own[each] for own, each in zip(own_places, codes, strict=True)])
    entries = np.ones(len(columns)), (np.concatenate(rows), columns)
    return csc_array(entries, shape=(len(texts), len(found) + 1)), found.tolist()


def _runs(
    numbers: np.ndarray, owners: np.ndarray, words: np.ndarray, sizes: list[int]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each size of run: the text that each run is in, its code, and each code's term.

    `numbers` are all the texts' words, from 1. Each distinct run is spelt only once.
    """
    codes, terms, firsts = numbers - 1, words[1:], np.arange(len(numbers))
    size = 1
    for wanted in sizes:
        while size < wanted and len(firsts):
            lasts = firsts + size
            goes_on = np.append(owners, -1)[lasts] == owners[firsts]
            pairs = codes[goes_on].astype(np.int64) * len(words) + numbers[lasts[goes_on]]
            codes, distinct = pd.factorize(pairs)
            terms = terms[distinct // len(words)] + (" " + words)[distinct % len(words)]
            firsts, size = firsts[goes_on], size + 1
        yield owners[firsts], codes, terms


def _texts(x: Any) -> pd.Series:
    x = to_pandas(x)
    if getattr(x, "ndim", 1) != 1 or isinstance(x, bytes | set) or not isinstance(x, Iterable):
        raise TypeError(
            "x must be a list or a Series of texts. From a data frame, pass one column."
        )
    texts = pd.Series(x if isinstance(x, str | Mapping | pd.Series) else list(x), dtype=object)
    if texts.isna().any():
        raise ValueError(
            f"The text in row {listing(texts.index[texts.isna()])} is missing. Leave it out, or "
            'count it as empty with fillna("").'
        )
    for label, text in texts.items():
        if not isinstance(text, str):
            raise TypeError(f"Row {label!r} of x must be text, not {type(text).__name__}.")
    return texts


def _words(name: str, given: Any) -> list[str]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    if not (is_list and getattr(given, "ndim", 1) == 1):
        advice = "True for English, or " if name == "stopwords" else ""
        raise TypeError(f"{name} must be {advice}a list of words, such as a matrix's columns.")
    words = list(given)
    if strays := [word for word in words if not isinstance(word, str)]:
        raise TypeError(f"{name} must be words, but it has {listing(strays)}.")
    return sorted(words) if isinstance(given, set | frozenset) else list(map(str, words))


def _stopwords(given: Any) -> Iterable[str]:
    if given is None or isinstance(given, bool | np.bool_):
        return english_stopwords() if given else ()
    return _words("stopwords", given)


def _dictionary(given: Any, tokenizer: Tokenizer) -> list[str]:
    terms = list(dict.fromkeys(_words("dictionary", given)))
    if never := [term for term in terms if not tokenizer.can_give(canonical(term))]:
        warn(
            f"With these arguments no text can have the term {listing(never)}, so its counts are "
            "0. Pass ngrams, wordLengths and the rest as they were when the dictionary was made."
        )
    return terms


def _function(name: str, given: Any, job: str) -> Any:
    if given is None or given is False:
        return None
    if not callable(given):
        raise TypeError(f"{name} must be a function from {job}.")
    return given


def _lengths(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    if np.shape(given) != (2,):
        raise ValueError("wordLengths must be the least and the most, such as (1, np.inf).")
    least, most = given
    least = number("The least of wordLengths", least, 0)
    return least, number("The most of wordLengths", most, least, infinite=True)


@checked
def removeSparseTerms(x: Any, sparse: float) -> Any:
    """Keep only the terms that are in more than the share 1 − `sparse` of the documents.

    Args:
        x: Counts, documents × terms: a data frame, or a dense or sparse matrix.
        sparse: Between 0 and 1. With 0.99, a term must be in more than 1% of the documents.

    Example:
        >>> from rstyle import *
        >>> x = DocumentTermMatrix(["red fox", "grey fox", "old fox", "grey owl"])
        >>> list(removeSparseTerms(x, 0.6).columns)
        ['fox', 'grey']
    """
    share, x = number("sparse", sparse, 0, 1, strict=True), to_pandas(x)
    counts = complete_matrix("x", x)
    kept = np.flatnonzero((counts.values != 0).sum(axis=0) > counts.shape[0] * (1 - share))
    if isinstance(x, pd.DataFrame):
        return x.iloc[:, kept]
    return counts[:, kept] if isinstance(x, NamedMatrix) else counts.values[:, kept]
