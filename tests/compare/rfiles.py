"""Compare `load` and `readRDS` with R, on its packages' data sets and on random objects.

Usage: python -m tests.compare.rfiles [RSCRIPT ...]

It needs R with jsonlite, and takes a few minutes. Set WITH_ZSTD=1 to add that compression.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from rstyle import NamedMatrix, load, readRDS
from rstyle.base.contrasts import own_contrasts
from rstyle.base.times import DATES, clock_of
from rstyle.io.rfiles.objects import Unconverted

HERE = Path(__file__).parent
KINDS = {"logical": "b", "integer": "i", "double": "f", "raw": "u"}


def numbers(texts):
    return np.array(texts, dtype=float)


def same_texts(ours, theirs):
    assert [None if pd.isna(text) else str(text) for text in ours] == theirs


def same_labels(ours, r):
    for axis, labels in zip((ours.index, ours.columns), r["labels"] or [[], []], strict=True):
        same_texts(axis, labels or list(map(str, range(len(axis)))))


def same_factor(ours, r):
    stand_in = "<missing>" if "missing" in r["levels"] else "missing"
    levels = [stand_in if level is None else level for level in r["levels"]]
    same_texts(ours.categories, list(dict.fromkeys(levels)))
    same_texts(ours, [None if code == "NaN" else levels[int(code) - 1] for code in r["codes"]])
    assert ours.ordered == r["ordered"]
    if r["contrasts"]:
        assert_array_equal(np.ravel(own_contrasts(ours).coding), numbers(r["contrasts"]))


def same_times(ours, r):
    clock = clock_of(ours)
    assert clock.is_duration == (r["type"] == "duration")
    assert (clock == DATES) == (r["type"] == "date")
    counts = clock.count(ours) * (clock.unit if clock.is_duration else 1)
    assert_allclose(counts, numbers(r["values"]), rtol=1e-15, atol=1e-6)
    if r["type"] == "time":
        same_texts(ours.strftime("%d %H:%M"), r["clock"])


def same_cells(ours, r):
    if r["type"] == "factor":
        same_factor(ours, r)
    elif r["type"] in ("date", "time", "duration"):
        same_times(ours, r)
    elif r["type"] in ("text", "integer64"):
        same_texts(ours, r["values"])
    elif r["type"] == "complex":
        assert_array_equal(ours, numbers(r["values"]) + 1j * numbers(r["im"]))
    else:
        assert ours.dtype.kind == KINDS[r["type"]] or "NaN" in r["values"] or r["dim"]
        found = pd.Series(ours).to_numpy(dtype=float, na_value=np.nan)
        assert_array_equal(found, numbers(r["values"]))


def same_vector(ours, r):
    if len(r["dim"] or ()) > 1:
        assert list(ours.shape) == r["dim"]
        if ours.ndim == 2:
            same_labels(ours, r)
        ours = np.asarray(ours).ravel(order="F")
    elif r["names"]:
        same_texts(ours.index, r["names"])
    same_cells(ours.array if isinstance(ours, pd.Series) else ours, r)


def same_matrix(ours, r):
    assert isinstance(ours, NamedMatrix)
    assert list(ours.shape) == r["dim"]
    same_labels(ours, r)
    entries = ours.tocsc()
    entries.eliminate_zeros()
    entries = entries.sorted_indices().tocoo()
    assert (entries.row.tolist(), entries.col.tolist()) == (r["i"], r["j"])
    assert_array_equal(entries.data, numbers(r["values"]))


def spread(name, r):
    """The labels and accounts of the columns that one of R's columns becomes."""
    if r["form"] == "frame":
        inner = [
            part for pair in zip(r["names"], r["items"], strict=True) for part in spread(*pair)
        ]
    elif r["form"] == "vector" and len(r["dim"] or ()) > 1:
        rows, width = r["dim"][0], int(np.prod(r["dim"][1:]))
        own = (r["labels"] and len(r["dim"]) == 2 and r["labels"][1]) or range(1, width + 1)
        own = [label or f"V{number}" for number, label in enumerate(own, 1)]
        blocks = (r | {"values": r["values"][j * rows : (j + 1) * rows]} for j in range(width))
        inner = list(zip(own, blocks, strict=True))
    else:
        return [(name, r)]
    return [(name if len(inner) == 1 else f"{name}.{own}", part) for own, part in inner]


def same_frame(ours, r):
    same_texts(ours.index, r["rows"] or list(map(str, range(r["count"]))))
    columns = [part for pair in zip(r["names"], r["items"], strict=True) for part in spread(*pair)]
    same_texts(ours.columns, [name for name, _ in columns])
    for (_, column), (_, theirs) in zip(ours.items(), columns, strict=True):
        if theirs["form"] == "list":
            same_list(list(column), theirs | {"names": []})
        else:
            same_cells(column.array, theirs)


def same_list(ours, r):
    if r["names"]:
        same_texts(ours.keys(), r["names"])
        ours = [item for _, item in ours.items()]
    for item, theirs in zip(ours, r["items"], strict=True):
        same(item, theirs)


def same(ours, r):
    if r["form"] in ("null", "placeholder"):
        assert ours is None if r["form"] == "null" else isinstance(ours, Unconverted)
    else:
        checks = {"vector": same_vector, "Matrix": same_matrix, "frame": same_frame}
        checks.get(r["form"], same_list)(ours, r)


@lru_cache(maxsize=1)
def read(file):
    return {"x": readRDS(file)} if file.lower().endswith(".rds") else load(file)


def differences(folder):
    """Print the objects in `folder` that differ from R's account, and count them."""
    tally = Counter()
    for path in sorted(folder.glob("*.json"), key=lambda path: int(path.stem)):
        about = json.loads(path.read_text("utf-8"))
        tally[about["name"].split()[0]] += 1
        try:
            for file in about["files"]:
                tally["readings"] += 1
                with warnings.catch_warnings(action="error"):
                    same(read(file)[about["key"]], about["account"])
        except Exception as error:
            tally["differ"] += 1
            print(f"{about['name']} ({Path(file).name}): {error!r:.300}")
    print(dict(tally, differ=tally["differ"]))
    return tally["differ"]


def main(rscripts):
    differing = 0
    for rscript in rscripts:
        with tempfile.TemporaryDirectory() as folder:
            command = [rscript, HERE / "rfiles.R", folder, HERE.parent / "reference"]
            subprocess.run(command, check=True)
            differing += differences(Path(folder))
    return differing > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["Rscript"]))
