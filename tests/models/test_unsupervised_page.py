"""The code in docs/unsupervised.md runs."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "unsupervised.md"


def test_the_page_runs():
    session = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(code, session)
    assert sorted(session["km"].size) == [8, 13, 13, 16]
