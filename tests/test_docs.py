"""The code in the docs runs, each page from top to bottom."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# A block under this comment needs what a test does not have, such as other machines.
NOT_RUN = "<!-- not run -->\n"
BLOCK = re.compile(rf"(?<!{NOT_RUN})^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_the_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = {"__name__": "__main__"}
    for number, block in enumerate(PAGES[page], start=1):
        exec(compile(block, f"{page}, block {number}", "exec"), session)
    assert len(session) > 2
