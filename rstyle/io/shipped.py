"""Where the data sets and vignettes are: inside an installed wheel, or beside a checkout."""

from pathlib import Path

from rstyle.base.errors import PACKAGE_FOLDER


def shipped(folder: str) -> Path:
    installed = PACKAGE_FOLDER / "_shipped" / folder
    return installed if installed.is_dir() else PACKAGE_FOLDER.parent / folder
