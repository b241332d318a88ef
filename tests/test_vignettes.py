"""The vignettes run, and print the numbers that their stories quote."""

import re
import runpy
from pathlib import Path

import jupytext
import pytest

from rstyle import vignette

QUOTED = {
    "knn": ["Least error: 0.280, at k = 3", "Without scaling: 0.210"],
    "credit": [
        "good 0.60",
        "terrible 0.17",
        "1se: 13 nonzero",
        "min: 19 nonzero",
        "aicc: 21 nonzero",
        "sensitivity 0.92",
        "specificity 0.39",
        "Segment 22 false_discovery_rate: 0.6704289 false_omission_rate: 0.0701754",
        "sensitivity: 0.9733333 specificity: 0.1514286",
        "in sample: 0.81",
        "out of sample: 0.67",
    ],
    "multinomial": ["WinF by 0.20", "22nd lambda: 0.662 1.678", "say Head 0 0 0 0 0 21"],
    "dmr": ["Same on threads: True", "in size: 0.19", "exact=True: slope 2.00", "glm: slope 2.00"],
    "discriminants": ["LD1 0.815 0.815"],
    "trees": ["terminal nodes: 9", "full tree 0.225", "pruned tree 0.225"],
    "calibration": ["accuracy 0.919", "no_information_rate 0.605", "AUC 0.968 0.968 0.968"],
    "uncertainty": [
        "horsepower 0.0064 0.0067 0.0078 0.0075",
        "Discoveries: weight, year, origin, coin39",
    ],
    "treatment": [
        "usual 0.042",
        "vcovCL 0.108",
        "controls 0.05 0.03 doubleML 0.14 0.03",
        "doubleML, lassos -1.70 -1.91 -1.49",
    ],
    "factors": [
        "Cumulative Proportion 0.6201 0.8675",
        "Unscaled loading of Assault: 0.995",
        "with 2 of them: 0.88",
        "BIC chooses K = 8",
    ],
    "text": ["Documents and words: (600, 50)", "Directions: 2", "[4] 'seaweed', 'sushi'"],
    "workflow": [
        "'legacy': 10",
        "n_trees interaction_depth 30 1",
        "Cutoff: 0.30",
        "above 0.5 22.6 0.5 0.2 above the cutoff 21.7 1.5 0.4",
        "Held-out AUC: 0.71",
        "planlegacy 2.95 0.68 12.01",
        "calls 1.58",
        "Same as here: True",
    ],
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)


def test_they_are_listed_in_order():
    assert list(vignette().index) == list(QUOTED)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("topic", QUOTED)
def test_a_copy_runs_as_a_script(topic, capsys):
    runpy.run_path(str(vignette(topic)))
    printed = re.sub(r"\s+", " ", capsys.readouterr().out)
    assert [text for text in QUOTED[topic] if text not in printed] == []
    assert Path(f"{topic}_1.png").stat().st_size > 5_000


@pytest.mark.parametrize("topic", QUOTED)
def test_a_copy_opens_as_a_notebook(topic):
    cells = jupytext.read(vignette(topic)).cells
    assert cells[0].source.startswith(f"# {vignette()[topic]}\n")
    assert {cell.cell_type for cell in cells} == {"markdown", "code"}


def test_a_vignette_shows_its_story_and_how_to_run_it():
    shown = vignette("credit")
    for text in (repr(shown), shown._repr_markdown_()):
        assert text.startswith("# Credit scoring")
        assert "```python\n" in text and "# %%" not in text
        assert "python credit_vignette.py" in text and "--to notebook" in text
    assert shown == Path("credit_vignette.py").absolute()
    assert repr(shown.parent) == repr(Path.cwd())


def test_a_changed_copy_is_kept():
    copy = vignette("credit")
    assert vignette("credit") == copy
    copy.write_text("my notes")
    with pytest.raises(FileExistsError, match="differs"):
        vignette("credit")
    assert copy.read_text() == "my notes"


def test_a_misspelt_topic_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'credit'"):
        vignette("credti")
