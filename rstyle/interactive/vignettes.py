"""Listing the vignettes, and handing out copies."""

from pathlib import Path

import pandas as pd

from rstyle.base.arguments import checked, choice
from rstyle.io.shipped import shipped


@checked
def vignette(topic: str | None = None, folder: str | Path = ".") -> pd.Series | Path:
    """List the vignettes, or copy one to a folder and return its path.

    A vignette runs as a script, and opens as a notebook with jupytext or in VS Code.

    Args:
        topic: Which to copy.
        folder: Where to put it. A copy that you have changed is never overwritten.

    Example:
        >>> from rstyle import *
        >>> "credit" in vignette()
        True
    """
    # Files are named 1_knn.py and so on, for their order.
    scripts = {
        path.stem.partition("_")[2]: path for path in sorted(shipped("vignettes").glob("*.py"))
    }
    if topic is None:
        return pd.Series({name: _title(path) for name, path in scripts.items()}, name="vignettes")
    name = choice("topic", topic, scripts)
    # The suffix keeps a copy from hiding a module of the same name.
    copy, original = Path(folder, f"{name}_vignette.py").absolute(), scripts[name].read_bytes()
    if copy.exists() and copy.read_bytes() != original:
        raise FileExistsError(f"{copy} already exists and differs. Move it, or pass folder=.")
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(original)
    return copy


def _title(script: Path) -> str:
    lines = script.read_text(encoding="utf-8").splitlines()
    return next(line.removeprefix("# # ") for line in lines if line.startswith("# # "))
