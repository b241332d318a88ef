"""Shows the docstrings' examples as code on the reference pages."""

from typing import Any

import griffe


class ExamplesAsCode(griffe.Extension):
    """griffe reads a section headed `Example:` as prose, and only `Examples:` as a session."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
