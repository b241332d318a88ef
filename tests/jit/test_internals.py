"""numba's and llvmlite's internals change between versions, so one folder holds all their uses."""

import re
from pathlib import Path

import rstyle

PACKAGE = Path(rstyle.__file__).parent


def test_only_the_jit_folder_imports_numba_or_llvmlite():
    importing = re.compile(r"^\s*(from|import) (numba|llvmlite)\b", re.MULTILINE)
    files = [file for file in PACKAGE.rglob("*.py") if importing.search(file.read_text("utf-8"))]
    assert {file.parent for file in files} == {PACKAGE / "jit"}
