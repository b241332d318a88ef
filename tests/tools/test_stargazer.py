"""The side-by-side table, and printouts as HTML."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import rstyle as r
from rstyle import coeftest, glm, lm, stargazer, tidy, vcovHC
from tests.contract.models import example

LEVELS = {"apple": "!", "Banana": "$5 to $10 <b>&", "cherry": r"50%_#{\x}~^"}
rows = example().replace({"f": LEVELS})
small, large = lm("y ~ a", rows), lm("y ~ a + b + f", rows)
logit = glm("two ~ a + f", data=rows, family="binomial")


def cells(markup):
    tree = ElementTree.fromstring(markup.replace("<br>", " "))
    return [["".join(cell.itertext()) for cell in row] for row in tree.iter("tr")]


def test_each_number_is_under_its_model_and_beside_its_term():
    table = cells(stargazer(small, large, logit, vcov=[None, vcovHC, None]).to_html())
    labels = [row[0] for row in table]
    for column, tests in enumerate([coeftest(small), coeftest(large, vcovHC), coeftest(logit)], 1):
        for term, (estimate, error, _, p) in tests.iterrows():
            at = labels.index(term.replace("(Intercept)", "Constant"))
            shown = table[at][column]
            assert float(shown.rstrip("*")) == pytest.approx(estimate, abs=5e-4)
            assert shown.count("*") == sum(p < cutoff for cutoff in (0.1, 0.05, 0.01))
            assert table[at + 1][column] == f"({error:.3f})"
    assert table[labels.index("b")][1::2] == ["", ""]
    assert table[labels.index("Observations")][1:] == ["100"] * 3
    assert table[labels.index("F Statistic")][2:] == ["", ""]


def test_a_coeftest_stands_for_its_fit():
    assert repr(stargazer(coeftest(large, vcovHC))) == repr(stargazer([large], vcov=vcovHC))


def test_small_numbers_never_read_as_zero():
    fit = lm("y ~ I(a * 1e4) + I(b * 1e9)", rows)
    table = stargazer(fit, report="vc*p")
    shown = [row[1] for row in cells(table.to_html())[2:6]]
    assert [float(text.rstrip("*")) for text in shown[::2]] == pytest.approx(
        list(fit.coef()[1:]), rel=0.05, abs=0
    )
    assert shown[1] == "p < 2e-16" and shown[3] == f"p = {tidy(fit)['p.value'][2]:.1e}"
    assert r"$p < 2\times 10^{-16}$" in table.to_latex()


def test_latex_gets_text(tmp_path):
    stargazer(large, title="R&D", column_labels="[1]", out=tmp_path / "table.tex")
    text = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert r"f\$5 to \$10 \textless{}b\textgreater{}\&" in text and r"\caption{R\&D}" in text
    assert r"f50\%\_\#\{\textbackslash{}x\}\textasciitilde{}\textasciicircum{}" in text


def test_rows_can_be_chosen_and_named():
    table = stargazer(
        small,
        large,
        omit=["^f", "Constant"],
        covariate_labels={"b": "Bee"},
        keep_stat="n",
        add_lines=[["Fruit", "No", "Yes"]],
        report="vc",
    )
    assert [row[0] for row in cells(table.to_html())[2:-1]] == ["a", "Bee", "Fruit", "Observations"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vcov": np.eye(2)}, "one for each fit"),
        ({"vcov": [large.vcov(), small.vcov()]}, "another fit"),
        ({"column_labels": ["one"]}, "each of the 2 columns"),
        ({"covariate_labels": {"z": "Z"}}, "the table lacks"),
        ({"report": "vx"}, "report must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        stargazer(small, large, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: r.summary(large),
        lambda: r.summary(logit),
        lambda: coeftest(large),
        lambda: r.summary(r.ivreg("y ~ a + f | b + f", data=rows), diagnostics=True),
        lambda: r.lda("f ~ a + b", data=rows),
        lambda: r.multinom("f ~ a", data=rows),
        lambda: r.anova(large),
    ],
)
def test_html_has_the_printouts_words_in_real_tables(make):
    result = make()
    tree = ElementTree.fromstring(result._repr_html_())
    assert " ".join(tree.itertext()).split() == re.sub("(?m)^---$", "", repr(result)).split()
    assert "mathjax_ignore" in tree.get("class")
    labels = [row[0] for row in cells(result._repr_html_())]
    assert any(label == "f" or label.endswith(LEVELS["Banana"]) for label in labels)


def test_a_notebook_reads_no_mathematics_in_a_tidy_table():
    markup = tidy(large).round(2)._repr_html_()
    assert "mathjax_ignore" in markup and "f$5 to $10 &lt;b&gt;" in markup


def test_the_manuals_code_runs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "reporting.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "Sales of car seats" in capsys.readouterr().out
