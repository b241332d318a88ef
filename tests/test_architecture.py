"""The new model in docs/architecture.md works as the page says."""

import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from rstyle import formula

PAGE = Path(__file__).parent.parent / "docs" / "architecture.md"


def test_the_example_model_runs_through_update_and_cv_compare(fgl):
    definition, use = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(definition.splitlines()) <= 40
    session = {"__name__": "__main__"}
    exec(definition + use, session)
    assert formula(session["wider"]) == "type ~ Mg + Al + Na"

    comparison, x = session["comparison"], fgl[["Mg", "Al", "Na"]]
    held_out = comparison.foldid == 1
    centres = x[~held_out].groupby(fgl.type, observed=True).mean().to_numpy()
    densities = np.exp(-2 * np.square(x[held_out].to_numpy()[:, None] - centres).sum(axis=2))
    expected = densities / densities.sum(axis=1, keepdims=True)
    assert_allclose(comparison.probabilities["centroid"][held_out], expected)
