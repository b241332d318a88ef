"""Rewrites two habits of the docstrings into the forms that griffe reads, for the reference."""

import re
from typing import Any

import griffe

# An entry such as "x, y: The places.", with any further lines of its description.
SHARED_ENTRY = re.compile(r"^    (\w+(?:, \*{0,2}\w+)+): (.*(?:\n {8}.*)*)", re.MULTILINE)


class GoogleStyle(griffe.Extension):
    """griffe shows only `Examples:` as code, and wants an entry for each argument."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            text = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
            obj.docstring.value = SHARED_ENTRY.sub(_one_entry_each, text)


def _one_entry_each(entry: re.Match[str]) -> str:
    return "\n".join(f"    {name}: {entry[2]}" for name in entry[1].split(", "))
