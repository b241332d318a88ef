"""Listing the vignettes, and handing out copies that show their story."""

import re
from pathlib import Path

import pandas as pd

from rstyle.base.arguments import checked, choice
from rstyle.io.shipped import shipped

# It keeps a copy from hiding a module of the same name.
SUFFIX = "_vignette.py"


class Vignette(type(Path())):  # type: ignore[misc]  # Python 3.11 cannot subclass Path itself.
    """The path of a vignette's copy. At a prompt or in a notebook, it shows the story."""

    def _repr_markdown_(self) -> str | None:
        if not (self.name.endswith(SUFFIX) and self.is_file()):  # Such as its `.parent`.
            return None
        ways = (
            f"This vignette is now the file `{self}`.\n\n"
            f"- To run it: `%run {self.name}` here, or `python {self.name}` in a terminal.\n"
            f"- To open it as a notebook: `jupytext --to notebook {self.name}`."
        )
        return f"{as_markdown(self.read_text(encoding='utf-8'))}\n\n---\n\n{ways}"

    def __repr__(self) -> str:
        return self._repr_markdown_() or repr(Path(self))


def cells(script: str) -> list[tuple[bool, str]]:
    """For each `# %%` cell of a script: whether it is prose, and its text."""
    _, *parts = re.split(r"^# %%(.*)\n", script, flags=re.MULTILINE)
    return [
        (True, re.sub(r"(?m)^# ?", "", text).strip()) if kind else (False, text.strip())
        for kind, text in zip(parts[::2], parts[1::2], strict=True)
    ]


def as_markdown(script: str) -> str:
    return "\n\n".join(
        text if is_prose else f"```python\n{text}\n```" for is_prose, text in cells(script)
    )


def scripts() -> dict[str, Path]:
    """By topic. Files are named 1_knn.py and so on, for their order."""
    paths = sorted(shipped("vignettes").glob("*.py"), key=lambda path: int(path.stem.split("_")[0]))
    return {path.stem.partition("_")[2]: path for path in paths}


@checked
def vignette(topic: str | None = None, folder: str | Path = ".") -> pd.Series | Path:
    """List the vignettes, or show one's story and copy it to a folder.

    The result is the copy's path. It runs as a script, and opens as a notebook with jupytext.

    Args:
        topic: Which to show.
        folder: Where to put the copy. One that you have changed is never overwritten.

    Example:
        >>> from rstyle import *
        >>> "credit" in vignette()
        True
    """
    known = scripts()
    if topic is None:
        return pd.Series({name: _title(path) for name, path in known.items()}, name="vignettes")
    name = choice("topic", topic, known)
    copy, original = Path(folder, name + SUFFIX).absolute(), known[name].read_bytes()
    if copy.exists() and copy.read_bytes() != original:
        raise FileExistsError(f"{copy} already exists and differs. Move it, or pass folder=.")
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(original)
    return Vignette(copy)


def _title(script: Path) -> str:
    _, opening = cells(script.read_text(encoding="utf-8"))[0]
    return opening.splitlines()[0].removeprefix("# ")
