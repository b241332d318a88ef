"""Runs each vignette when the site is built, and shows it with its output and figures."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from typing import Any

import matplotlib
from mkdocs.structure.files import File

from rstyle.interactive.vignettes import cells, scripts


def on_config(config: Any) -> None:
    config.nav.insert(2, {"Vignettes": [f"vignettes/{topic}.md" for topic in scripts()]})


def on_files(files: Any, config: Any) -> None:
    matplotlib.use("Agg")
    for topic, script in scripts().items():
        figures: dict[str, bytes] = {}
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page = "\n\n".join(_sections(topic, script.read_text(encoding="utf-8"), figures))
        for name, content in {f"{topic}.md": page.encode(), **figures}.items():
            files.append(File.generated(config, f"vignettes/{name}", content=content))


def _sections(topic: str, script: str, figures: dict[str, bytes]) -> Iterator[str]:
    from matplotlib import pyplot

    session = {"__name__": "__main__"}
    # The last two cells explain and do the saving of figures, which only a script needs.
    for is_prose, text in cells(script)[:-2]:
        if is_prose:
            yield text
            continue
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(text, session)
        yield f"```python\n{text}\n```"
        if printed.getvalue():
            yield f"```text\n{printed.getvalue()}```"
        for number in pyplot.get_fignums():
            name = f"{topic}_{len(figures) + 1}.png"
            pyplot.figure(number).savefig(image := io.BytesIO(), dpi=80)
            figures[name] = image.getvalue()
            yield f"![Figure {len(figures)}]({name})"
        pyplot.close("all")
