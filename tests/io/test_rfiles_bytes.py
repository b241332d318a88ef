"""Files that are put together here, byte by byte: large, damaged or past a limit."""

import bz2
import gzip
import io
import json
import lzma
import struct
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rstyle import load, readRDS
from rstyle.base.memory import TooLargeError
from rstyle.io.rfiles import stream
from tests.recorded import FOLDER

INTEGERS, DOUBLES, TEXT, LIST, NULL = 13, 14, 16, 19, 254
UNMARKED, UTF8 = 9, 0x8009
SPARSE = gzip.decompress((FOLDER / "rfiles.rds").read_bytes())


def words(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


HEADER = b"X\n" + words(2, 0, 0)


def read(content, **options):
    return readRDS(io.BytesIO(content), **options)


def string(text, flags=UTF8, codec="utf-8"):
    if text is None:
        return words(UNMARKED, -1)
    return words(flags, len(text.encode(codec))) + text.encode(codec)


def text_vector(texts, *how):
    return words(TEXT, len(texts)) + b"".join(string(text, *how) for text in texts)


@given(st.lists(st.none() | st.text("\t\x04\x01aé中", max_size=11), min_size=1), st.integers(1, 99))
def test_any_text_is_read_back(texts, repeats):
    # The second vector looks like more of the first.
    content = HEADER + words(LIST, 2) + text_vector(texts * repeats) + text_vector(["z"] * 99)
    assert [part.tolist() for part in read(content)] == [texts * repeats, ["z"] * 99]


def test_text_that_spans_many_buffers():
    texts = [f"é{i}" * (i % 7) for i in range(60_000)]
    texts[500:503] = "x" * 0x90000, "y" * 2**21, "\t" * 9
    assert read(gzip.compress(HEADER + text_vector(texts), 1)).tolist() == texts


def test_unmarked_text_is_in_the_encoding_that_the_file_names():
    texts = ["a", "café"] * 99
    vector = text_vector(texts, UNMARKED, "cp1252")
    assert read(b"X\n" + words(3, 0, 0, 6) + b"CP1252" + vector).tolist() == texts
    assert read(HEADER + vector, encoding="cp1252").tolist() == texts
    with pytest.raises(ValueError, match=r"b'caf\\xe9' is not utf-8"):
        read(HEADER + vector)
    with pytest.raises(LookupError, match="klingon"):
        read(HEADER + vector, encoding="klingon")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_file_cut_anywhere_is_refused(compress):
    content = compress(SPARSE)
    assert read(content).shape == (2, 3)
    for size in range(len(content)):
        with pytest.raises(ValueError, match="cannot be read"):
            read(content[:size])


def test_a_wrong_checksum_is_noticed():
    content = bytearray(gzip.compress(HEADER + words(INTEGERS, 1, 7), 0))
    content[-9] = 8
    with pytest.raises(ValueError, match="compressed data is damaged"):
        read(bytes(content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((words(kind, 2**31 - 1), "length beyond") for kind in (DOUBLES, TEXT, LIST)),
        (words(DOUBLES, -1, 2**20, 0), "length beyond"),
        (words(TEXT, 1, UTF8, 2**31 - 1), "length beyond"),
        (words(DOUBLES, -2), "negative length"),
        (words(0x5FF), "refers to an object"),
        (words(99), "unknown type 99"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_damage(content, cause):
    with pytest.raises(ValueError, match=cause):
        read(HEADER + content)


@pytest.mark.parametrize("depth", [201, 10**5])
def test_only_the_object_that_nests_too_deeply_is_a_placeholder(depth):
    def entry(name, content):
        return words(0x402, 1) + string(name) + content

    deep = entry("deep", words(LIST, 1) * depth + words(NULL))
    saved = load(
        io.BytesIO(b"RDX2\n" + HEADER + deep + entry("n", words(INTEGERS, 1, 7) + words(NULL)))
    )
    assert "nested more than 200 deep" in repr(saved["deep"]) and saved["n"].tolist() == [7]


def test_nesting_up_to_the_limit():
    found = read(HEADER + words(LIST, 1) * 200 + words(NULL))
    assert str(found) == "[" * 200 + "None" + "]" * 200


def test_a_position_outside_a_sparse_matrix_is_refused():
    rows = words(INTEGERS, 3, 0, 0, 1)
    assert rows in SPARSE
    with pytest.raises(ValueError, match="damaged"):
        read(SPARSE.replace(rows, words(INTEGERS, 3, 0, 0, 10**9)))


def sequence(count):
    names = b"".join(words(2, 1) + string(name) for name in ("compact_realseq", "base"))
    state = words(DOUBLES, 3) + struct.pack(">3d", count, 1, 1)
    return HEADER + words(238) + names + words(NULL) + state + words(NULL)


def test_a_file_that_expands_past_the_limit_is_refused_before_it_does(monkeypatch):
    monkeypatch.setenv("RSTYLE_MAX_GB", "0.5")
    assert read(sequence(3)).tolist() == [1, 2, 3]
    zeros = gzip.compress(bytes(10**6)) * 1000
    bombs = [gzip.compress(HEADER + words(kind, 10**8)) + zeros for kind in (DOUBLES, TEXT, LIST)]
    tracemalloc.start()
    try:
        for content in (*bombs, sequence(1e15)):
            with pytest.raises(TooLargeError, match="RSTYLE_MAX_GB"):
                read(content)
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()


def test_zstd_without_its_library_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, stream.ZSTD_MODULE, None)
    with pytest.raises(ImportError, match=r"backports\.zstd"):
        read(b"\x28\xb5\x2f\xfd" + bytes(20))


def test_a_file_open_for_text_is_refused():
    with pytest.raises(TypeError, match='"rb"'):
        readRDS(io.StringIO("X\n"))


def test_damaged_copies_give_objects_or_a_clear_error():
    command = [sys.executable, "-m", "tests.io.fuzz_rfiles", "200", "0"]
    run = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    tally = json.loads(run.stdout)
    assert "failed" not in tally, run.stderr
    assert min(tally["read"], tally["refused"]) > 20
