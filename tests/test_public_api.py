"""What `from rstyle import *` gives."""

import builtins
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rstyle
from rstyle.base.errors import closest
from tests.recorded import FOLDER

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("name", rstyle.__all__)
def test_the_docstring_has_every_argument_and_an_example(name):
    function = getattr(rstyle, name)
    text = inspect.getdoc(function)
    described = re.findall(r"^    ([*\w, ]+):", text.partition("Args:")[2], re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(described)))
    # Arguments passed on to another function are described together, as **options.
    assert set(inspect.signature(inspect.unwrap(function)).parameters) - described == set()
    assert ">>> from rstyle import *" in text.partition("Example:")[2]


def test_no_builtin_is_shadowed():
    assert set(rstyle.__all__) & set(dir(builtins)) == set()


def test_only_public_names_are_offered():
    assert dir(rstyle) == sorted(rstyle.__all__)


def test_slow_libraries_wait_until_they_are_used():
    code = "from rstyle import *; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow = {
        "matplotlib",
        "statsmodels",
        "multiprocess",
        "sklearn",
        "scipy.stats",
        "dask",
        "distributed",
    }
    assert slow & set(loaded) == set()


def test_a_misspelt_function_gets_a_suggestion():
    with pytest.raises(AttributeError, match="Did you mean 'randomForest'"):
        _ = rstyle.random_forest


@pytest.mark.parametrize(
    ("name", "advice"),
    [("coxph", "use lifelines"), ("nrow", "write len"), ("cable", "'table'"), ("tabulate", None)],
)
def test_only_near_misses_and_known_names_get_advice(name, advice):
    with pytest.raises(AttributeError) as caught:
        getattr(rstyle, name)
    assert advice in str(caught.value) if advice else str(caught.value).endswith(f"{name!r}.")


@pytest.mark.parametrize(
    ("word", "other"), [("abline", "table"), ("bs", "abs"), ("multinomial", "binomial")]
)
def test_another_word_is_not_a_near_miss(word, other):
    assert closest(word, [other]) is None


def test_the_version_is_the_changelogs_latest():
    changelog = (DOCS.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.search(r"^## (\S+)", changelog, re.MULTILINE)[1] == rstyle.__version__


LECTURE = """
from rstyle import *

credit = data("credit")
set_seed(1)
credscore = cv_gamlr("Default ~ .^2", data=credit, family="binomial")
plot(credscore)
(coef(credscore) != 0).sum()                  # 13, as in R
(coef(credscore.gamlr) != 0).sum()            # 21, by AICc
pred = predict(credscore, credit, type="response")

fgl = data("fgl")
x = scale(fgl.drop(columns="type"))
test = sample_int(214, 10)
nn5 = knn(train=drop_rows(x, test), test=x.iloc[test], cl=drop_rows(fgl.type, test), k=5)

xfgl = sparse_model_matrix("type ~ .*RI", data=fgl)[:, 1:]
cl = makeCluster(2)
glassdmr = dmr(cl, xfgl, fgl.type)
stopCluster(cl)
plot(glassdmr["WinF"])
coef(glassdmr).loc["RI:Mg", "WinNF"]
"""


def test_the_lecture_runs_as_written():
    session = {}
    exec(LECTURE, session)
    assert (rstyle.coef(session["credscore"]) != 0).sum() == 13
    assert (rstyle.coef(session["credscore"].gamlr) != 0).sum() == 21
    assert (session["pred"].shape, len(session["nn5"])) == ((1000,), 10)
    assert rstyle.summary(session["glassdmr"]).seg.tolist() == [70, 60, 93, 98, 100, 58]


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text(encoding="utf-8") for page in (DOCS / "reference").glob("*.md"))
    assert set(rstyle.__all__) - set(re.findall(r"^::: .*\.(\w+)$", pages, re.MULTILINE)) == set()


def porting_code():
    """The guide's set-up, then each piece of code in its tables' Python columns."""
    guide = (DOCS / "porting.md").read_text(encoding="utf-8")
    set_up = re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1]
    rows = [line.split("|") for line in guide.splitlines() if line.count("|") == 3]
    return [set_up, *(code for row in rows for code in re.findall(r"`(.+?)`", row[2]))]


def test_the_porting_guide_has_every_function():
    used = set(re.findall(r"\w+", " ".join(porting_code())))
    assert set(rstyle.__all__) - used == {"NamedMatrix"}


def test_the_porting_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("a\n1\n2\n")
    shutil.copy(FOLDER / "rfiles.rda", "a.rda")
    shutil.copy(FOLDER / "rfiles.rds", "a.rds")
    session = {}
    for code in porting_code():
        exec(code, session)
    assert Path("a.pdf").exists()
