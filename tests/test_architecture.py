"""The new model in docs/architecture.md works, and classes import on every Python."""

import ast
import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import rstyle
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


def test_no_annotation_uses_a_name_that_a_method_hides():
    """From Python 3.14 annotations are evaluated late, when the class has all its methods."""
    hidden = []
    for file in Path(rstyle.__file__).parent.rglob("*.py"):
        classes = (n for n in ast.parse(file.read_bytes()).body if isinstance(n, ast.ClassDef))
        for owner in classes:
            methods = [node for node in owner.body if isinstance(node, ast.FunctionDef)]
            written = [method.returns for method in methods]
            written += [getattr(n, "annotation", None) for m in methods for n in ast.walk(m.args)]
            written += [getattr(node, "annotation", None) for node in owner.body]
            used = {getattr(n, "id", "") for each in filter(None, written) for n in ast.walk(each)}
            hidden += [f"{owner.name}.{m.name}" for m in methods if m.name in used]
    assert not hidden
