"""Requests that cannot fit are refused before memory is taken."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rstyle import model_matrix

UNDER_A_CAP = """
import sys
import numpy as np, pandas as pd
from scipy import sparse
from rstyle import *

if sys.platform == "linux":  # Other systems do not enforce the cap.
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9))
rng = np.random.default_rng(0)
wide = pd.DataFrame(rng.normal(size=(50, 200))).add_prefix("x")
ids = pd.DataFrame({"y": rng.normal(size=200_000), "id": pd.Categorical(np.arange(200_000))})
million = rng.normal(size=10**6)
requests = [
    lambda: sparse_model_matrix("~ .^5", wide),
    lambda: gamlr("x0 ~ .*.*.*.", data=wide),
    lambda: model_matrix("y ~ id", ids),
    lambda: lm("y ~ id + pair", data=ids.assign(pair=pd.Categorical(ids.index // 2))),
    lambda: lda(sparse.eye_array(200_000), ids.y > 0),
    lambda: glmnet("id ~ y", data=ids, family="multinomial"),
    lambda: table(ids.id, ids.id),
    lambda: sparse_model_matrix("~ id", ids).toarray(),
    lambda: randomForest(million, million > 0, proximity=True),
]
for request in requests:
    try:
        request()
    except MemoryError as refusal:
        print(type(refusal).__name__, refusal)
assert sparse_model_matrix("y ~ id", ids).shape == (200_000, 200_000)
assert np.allclose(lm("y ~ id", data=ids).fitted(), ids.y)
"""


def test_each_refusal_gives_the_size_and_the_way_out():
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    refusals = done.stdout.splitlines()
    ways_out = ["Lower the power"] * 2 + ["if it is an ID"] * 2 + ["sparse data", "dmr", "cut()"]
    for refusal, way_out in zip(refusals, [*ways_out, "sparse", "proximity"], strict=True):
        assert refusal.startswith("TooLargeError") and "over the limit" in refusal
        assert way_out in refusal


def test_the_limit_can_be_set(monkeypatch):
    rows = pd.DataFrame({"id": np.arange(2000).astype(str)})
    assert model_matrix("~ id", rows).shape == (2000, 2000)
    monkeypatch.setenv("RSTYLE_MAX_GB", "0.02")
    with pytest.raises(MemoryError, match="2,000 × 2,000"):
        model_matrix("~ id", rows)
