"""DocumentTermMatrix, beside tm on English and by its rules in other scripts."""

import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rstyle import DocumentTermMatrix, removeSparseTerms
from tests.recorded import answers

TM = answers("text")
CLEAN = {"removePunctuation": True, "removeNumbers": True}


def by_term(x):
    return dict(zip(x.columns, x.toarray().T.tolist(), strict=True))


def recorded(case):
    return dict(zip(case["terms"], np.transpose(case["counts"]).tolist(), strict=True))


def terms(text, **options):
    return set(DocumentTermMatrix([text], **options).columns)


@pytest.mark.parametrize("case", TM["counts"].values(), ids=TM["counts"])
def test_counts_are_tms(case):
    for x in (
        DocumentTermMatrix(TM["texts"], case["control"]),
        DocumentTermMatrix(pl.Series(TM["texts"]), **case["control"]),
    ):
        assert x.is_sparse
        assert by_term(x) == recorded(case)


def test_ngrams_are_tms_and_stay_within_a_text():
    pairs, words, both = (
        by_term(DocumentTermMatrix(TM["texts"], ngrams=sizes, wordLengths=(1, np.inf)))
        for sizes in (2, 1, (1, 2))
    )
    assert pairs == recorded(TM["bigrams"])
    assert both == pairs | words


def test_sparse_terms_are_tms():
    x = DocumentTermMatrix(TM["texts"], removePunctuation=True)
    for case in TM["sparse"]:
        assert set(removeSparseTerms(x, case["share"]).columns) == set(case["terms"])
        assert set(removeSparseTerms(x.to_frame(), case["share"])) == set(case["terms"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("हिन्दी भाषा, बहुत सुंदर। १२३४", "हिन्दी भाषा बहुत सुंदर"),
        ("น้ำแข็ง\u200bที่นี่ อร่อย!", "น้ำแข็ง ที่นี่ อร่อย"),
        ("كَتَبَ، الدرس؟ ١٢٣ می\u200cخواهم", "كَتَبَ الدرس می\u200cخواهم"),
        ("我 喜欢，北京。 한국 말", "我 喜欢 北京 한국 말"),
        ("«ΟΔΟΣ» ПРИВЕТ—Straße", "οδος привет straße"),
        ("\ufeffCafé cafe\u0301 ca\u00adfé l’été", "café lété"),
        (unicodedata.normalize("NFD", "Tiếng Việt"), "tiếng việt"),
    ],
)
def test_words_stay_whole_in_any_script(text, expected):
    assert terms(text, **CLEAN) == set(expected.split())


def test_unspaced_text_needs_a_tokenizer():
    with pytest.warns(UserWarning, match="tokenize="):
        terms("我们今天去北京吃烤鸭")
    assert terms("北京 好。", tokenize=list, ngrams=2, **CLEAN) == {"北 京", "京 好"}


def test_stop_words_go_with_their_contractions():
    text = "We'll eat well; they don’t. THE shell, she'll say"
    assert terms(text, stopwords=True, **CLEAN) == {"eat", "well", "shell", "say"}
    assert terms("The Soups", stopwords=["THE"], stemming=lambda w: w.rstrip("s")) == {"soup"}


def test_a_dictionary_gives_its_columns_in_order_and_rows_keep_their_labels():
    texts = pd.Series(["red fox red", "", "new words"], list("abc"))
    x = DocumentTermMatrix(texts, dictionary=["red", "owl", "fox"])
    assert list(by_term(x).items()) == [("red", [2, 0, 0]), ("owl", [0] * 3), ("fox", [1, 0, 0])]
    assert list(x.index) == list("abc")
    assert DocumentTermMatrix(["", "a"]).shape == (2, 0)
    assert DocumentTermMatrix([], dictionary=["red"]).shape == (0, 1)
    with pytest.warns(UserWarning, match="'red fox', 'Owl'"):
        DocumentTermMatrix(texts, dictionary=["red", "red fox", "Owl"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": ["a", None]}, "row 1 is missing"),
        ({"x": ["a", b"b"]}, "Row 1 of x must be text"),
        ({"x": pd.DataFrame({"text": ["a"]})}, "one column"),
        ({"stopwords": "english"}, "True for English"),
        ({"stemming": True}, "must be a function"),
        ({"ngrams": 0}, "at least 1"),
        ({"wordLengths": 3}, "the least and the most"),
        ({"control": {"stop_words": True}}, "Did you mean 'stopwords'"),
        ({"control": {"ngrams": 2}, "ngrams": 3}, "both"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DocumentTermMatrix(**{"x": ["some text"]} | arguments)


@pytest.mark.parametrize("sizes", [(1,), (3,), (1, 2, 4), (2, 10**9)])
def test_runs_of_words_are_counted_as_by_hand(sizes):
    """The word "a b" is spelt as the run of "a" and "b" is."""
    rng = np.random.default_rng(1)
    documents = [rng.choice(["a", "b", "a b", "c"], length).tolist() for length in (9, 0, 1, 30, 3)]
    options = {"tokenize": lambda text: text.split(","), "wordLengths": (1, 9), "ngrams": sizes}
    x = DocumentTermMatrix(list(map(",".join, documents)), **options)
    for words, counts in zip(documents, x.toarray(), strict=True):
        runs = (words[at : at + size] for size in sizes for at in range(len(words) - size + 1))
        assert Counter(dict(zip(x.columns, counts, strict=True))) == Counter(map(" ".join, runs))
    assert x.toarray().any(axis=0).all()
