"""Held-out scores, taken a block of rows at a time, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from rstyle import glmnet
from rstyle.models.cv_glmnet import MEASURES
from rstyle.models.penalised import scoring

ROWS, LEAST = 150, 0.05


def defined(family, measure, y, link, weights):
    if measure == "auc":
        pairs = np.outer(weights * y, weights * (1 - y))
        wins = (1 + np.sign(link[:, None] - link[None])) / 2
        return np.einsum("ij,ijt", pairs, wins) / pairs.sum()
    if family == "binomial":
        y, link = np.column_stack([1 - y, y]), np.stack([0 * link, link], axis=1)
    elif family != "multinomial":
        y, link = y[:, None], link[:, None]
    y = y[..., None]
    mean = {"gaussian": link, "poisson": np.exp(link)}.get(family, special.softmax(link, axis=1))
    if measure == "class":
        losses = y * (np.arange(y.shape[1])[:, None] != link.argmax(axis=1)[:, None])
    elif measure == "mae":
        losses = np.abs(y - mean)
    elif measure == "mse" or family == "gaussian":
        losses = (y - mean) ** 2
    elif family == "poisson":
        losses = 2 * special.kl_div(y, mean)
    else:
        losses = 2 * special.rel_entr(y, mean.clip(LEAST, 1 - LEAST))
    return np.average(losses.sum(axis=1), axis=0, weights=weights)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    ("family", "measure"), [(family, each) for family in MEASURES for each in MEASURES[family]]
)
def test_each_measure_is_its_definition(family, measure, stored, monkeypatch):
    monkeypatch.setattr(scoring, "LINKS_AT_A_TIME", 200)
    rng = np.random.default_rng(3)
    x, weights = rng.integers(0, 3, (ROWS, 4)) * 1.0, rng.integers(0, 3, ROWS) * 0.7
    counts = rng.poisson(np.exp(1.5 * x[:, :3] - x[:, 3:])) + np.array([0.0, 1e-3, 0.0])
    fitted = {"multinomial": counts, "binomial": counts[:, :2]}.get(family, counts[:, 0])
    y = fitted / fitted.sum(axis=1, keepdims=True) if fitted.ndim == 2 else fitted
    y = y[:, 1] if family == "binomial" else y
    offset = rng.integers(0, 2, y.shape) / 2
    path, rows = glmnet(x, fitted, family, nlambda=20).path, np.arange(ROWS)[::2]
    scorer = scoring.Scorer(family, stored(x), y, weights, offset, measure, LEAST)
    link = path.link(stored(x), rows) + offset[rows][..., None]
    assert_allclose(
        scorer.score(path, rows), defined(family, measure, y[rows], link, weights[rows])
    )
