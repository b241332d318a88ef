"""What a user sees in Jupyter, checked in a real kernel."""

import re

import pytest
from jupyter_client.manager import start_new_kernel

SET_UP = """
import numpy as np, scipy.sparse
import rstyle
from rstyle import *
credit, fgl = data("credit"), data("fgl")
set_seed(1)
cv = cv_gamlr("Default ~ .", data=credit, family="binomial")
p, y = predict(cv, credit, type="response"), credit.Default
wide = scipy.sparse.random_array((60, 100_000), density=0.005, rng=np.random.default_rng(0))
"""


class Notebook:
    def __init__(self, client):
        self.client = client

    def run(self, code):
        """The cell's outputs. Its reply, which holds the answer to `?`, is kept in `reply`."""
        messages = []
        reply = self.client.execute_interactive(code, output_hook=messages.append, timeout=600)
        self.reply = reply["content"]
        shown = ("stream", "display_data", "execute_result", "error")
        return [message["content"] for message in messages if message["msg_type"] in shown]

    def succeed(self, code):
        outputs = self.run(code)
        assert self.reply["status"] == "ok", self.reply["evalue"]
        return outputs

    def figures(self, code):
        return sum("image/png" in output.get("data", {}) for output in self.succeed(code))

    def completions(self, code):
        matches = self.client.complete(code, reply=True, timeout=120)["content"]["matches"]
        return {match.rpartition(".")[2] for match in matches}


@pytest.fixture(scope="module")
def notebook():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND")
        manager, client = start_new_kernel(startup_timeout=120)
    try:
        session = Notebook(client)
        session.succeed(SET_UP)
        yield session
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    "code",
    [
        "plot(cv)",
        "ax = plot(cv.gamlr)",
        "plot(dmr(None, 'type ~ .', data=fgl))",
        "plot(lm('RI ~ Ca', data=fgl))",
        "plot(roc(p, y)); plot(roc(credit.duration, y), add=True)",
        "par(mfrow=(1, 2)); plot(cv); plot(cv.gamlr); par()",
        "hist(fgl.RI)",
        "plot(fgl.Ca, fgl.RI); abline(lm('RI ~ Ca', fgl)); legend('top', ['a'], lty=1)",
        "pairs(fgl.iloc[:, :2])",
        "pdf(None); plot(cv); dev_off(); boxplot(fgl.RI)",
    ],
)
def test_a_plot_appears_once(notebook, code):
    assert notebook.figures(code) == 1
    assert notebook.figures("1 + 1") == 0


def test_a_grid_starts_again_in_each_cell(notebook):
    assert notebook.figures("par(mfrow=(1, 2))") == 0
    assert notebook.figures("first = plot(cv)") == 1
    assert notebook.figures("assert plot(cv).figure is not first.figure") == 1
    assert notebook.figures("plot(cv); plot(cv); plot(cv); par()") == 2


@pytest.mark.parametrize(
    "code",
    [
        "cv",
        "gamlr(wide, rnorm(60), nlambda=5)",
        "glmnet(wide, rnorm(60), nlambda=5)",
        "dmr(None, fgl[['Mg']], np.random.default_rng(0).poisson(2, (214, 500)), nlambda=3)",
        "NamedMatrix(wide)",
        "summary(glm('Default ~ .^2', data=credit))",
        "predict(lda('type ~ .', data=fgl), fgl)",
        "knn_curve('type ~ .', data=fgl)",
        "rpart('type ~ .', data=fgl)",
        "confusionMatrix(p, y, cutoff=0.2)",
        "roc(p, y)",
        "decide(p, positive=1)",
    ],
)
def test_a_result_is_short_as_text_and_as_html(notebook, code):
    shown = notebook.succeed(code)[-1]["data"]
    assert 0 < len(shown["text/plain"]) < 8_000
    assert " at 0x" not in shown["text/plain"]
    assert 0 < len(shown["text/html"]) < 30_000


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rstyle.cv_g", {"cv_gamlr", "cv_glmnet"}),
        ("cv.lambda_", {"lambda_min", "lambda_1se"}),
        ("cv.gamlr.be", {"beta"}),
        ("cv_gamlr(nf", {"nfold="}),
        ("cv_gamlr(lambda_m", {"lambda_min_ratio="}),
    ],
)
def test_tab_completes(notebook, typed, offered):
    assert offered <= notebook.completions(typed)


def test_tab_offers_no_internals(notebook):
    notebook.succeed("line, path = lm('RI ~ Ca', fgl), cv.gamlr")
    internals = {"record", "predict_coded", "required_call", "of", "solution", "path", "_replay"}
    for typed, fields in (("line.", {"coefficients", "predict"}), ("path.", {"beta", "lambda_"})):
        offered = notebook.completions(typed)
        assert fields <= offered and not internals & offered


@pytest.mark.parametrize("code", ["summary({})", "coeftest({})", "anova({})", "stargazer({})"])
def test_a_summary_is_a_real_table(notebook, code):
    shown = notebook.succeed(code.format("lm('RI ~ Ca', fgl)"))[-1]["data"]
    assert re.search("<t[hd][^>]*>Ca</t[hd]>", shown["text/html"])
    assert "<t" not in shown["text/plain"]


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("rstyle.cv_gamlr?", "lambda_min_ratio"),
        ("randomForest?", "mtry"),
        ("cv.predict?", "select"),
    ],
)
def test_a_question_mark_shows_the_real_signature(notebook, asked, shown):
    notebook.succeed(asked)
    page = re.sub(r"\x1b\[[\d;]*m", "", notebook.reply["payload"][0]["data"]["text/plain"])
    assert shown in page.partition("Docstring:")[0]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("cv.lambda_1SE", "'lambda_1se'"),
        ("cv.cvm[0]", "labelled as in R"),
        ("cv.seg.min", "'seg_min'"),
        ("cv.lambda.min", "lambda_min"),
        ("rstyle.cv_gamlR", "'cv_gamlr'"),
        ("rstyle.cv.gamlr", "'cv_gamlr'"),
        ("set.seed(1)", "write set_seed"),
        ("read.csv('loans.csv')", "write read_csv"),
        ("sample.int(10, 2)", "write sample_int"),
        ("cv.glmnet('RI ~ .', data=fgl)", "write cv_glmnet"),
        ("scale(fgl.RI, center=FALSE)", "write False"),
        ("lm(RI ~ Ca, data=fgl)", "in quotes"),
        ("table(fgl$type)", "x.name"),
        ("gbm('RI ~ .', data=fgl, n.trees=5)", "underscores"),
        ("data(spam)", 'data("spam")'),
        ("fit <- 1", "write ="),
    ],
)
def test_r_spelling_gets_advice(notebook, code, advice):
    outputs = notebook.run(code)
    assert notebook.reply["status"] == "error"
    assert advice in "".join(output.get("text", output.get("evalue", "")) for output in outputs)


@pytest.mark.parametrize("code", ["unknown.name", "fgl.nothing", "1 / 0", "print('y ~ x' 1)"])
def test_other_errors_get_no_advice(notebook, code):
    assert [output for output in notebook.run(code) if "text" in output] == []


def test_slow_work_shows_a_bar_and_wipes_it(notebook):
    outputs = notebook.succeed("import time; _ = parLapply(None, [3], time.sleep)")
    shown = "".join(output["text"] for output in outputs)
    assert "0/1 [00:02" in shown
    assert re.search(r"\r +\r$", shown)
