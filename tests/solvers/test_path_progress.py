"""The bar that counts a long path's segments."""

import sys
import time

import pytest
import tqdm  # noqa: F401  (so that the bar need not wait for it)

from rstyle import cv_gamlr, data, gamlr, glmnet
from rstyle.parallel import bars
from rstyle.solvers.path.solver import Solver


@pytest.fixture
def shown_by(capsys, monkeypatch):
    """What a call writes to stderr, if each of its paths lingers at the end."""
    finish = Solver.path
    monkeypatch.setattr(Solver, "path", lambda *given: time.sleep(0.4) or finish(*given))
    monkeypatch.setattr(bars, "SECONDS_BETWEEN_POLLS", 0.01)

    def run(call, delay=0, terminal=True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
        monkeypatch.setattr(bars, "SECONDS_BEFORE_BAR", delay)
        call(data("fgl"))
        return capsys.readouterr().err

    return run


def classes(glass):
    glmnet("type ~ .", data=glass, family="multinomial", lambda_=[0.2, 0.1, 0.05])


def test_a_long_path_counts_its_segments(shown_by):
    assert "glmnet: 100%" in shown_by(classes)
    assert "7/7" in shown_by(lambda glass: gamlr("RI ~ .", data=glass, nlambda=7))


def test_no_bar_when_quick_unwatched_or_declined(shown_by):
    assert "glmnet" not in shown_by(classes, delay=600)
    assert "glmnet" not in shown_by(classes, terminal=False)
    assert "gamlr" not in shown_by(lambda glass: gamlr("RI ~ .", data=glass, verb=False))


def test_folds_have_no_bars_of_their_own(shown_by):
    assert "gamlr" not in shown_by(
        lambda glass: cv_gamlr("RI ~ .", data=glass, nfold=2, verb=False)
    )
