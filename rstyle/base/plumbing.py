"""The names on a result that are for rstyle's own code. They work, but Tab does not offer them."""

from typing import Any

# A field that holds an object from one of these packages needs no entry below.
INNER_PACKAGES = ("rstyle.solvers.", "rstyle.design.")
PLUMBING = frozenset(
    [
        # The fit protocol.
        *("record", "blueprint", "of", "predict_coded", "required_call", "fitted_inputs"),
        "has_own_rule",
        # Parts of printouts.
        *("call_text", "printout", "size_in_words", "error_sections", "headline", "OFFSET_NAME"),
        # What the regressions share with their intervals, errors and diagnostics.
        *("default_residuals", "has_offset_argument", "offset_text", "is_weighted", "rows"),
        *("leverages", "link_at", "model_columns", "row_residuals", "score_sums", "unit_errors"),
        *("term_positions", "row_links", "warn_of_undetermined", "diagnostic_tests"),
        # What the single trees share with their pruning.
        *("cases", "structure", "wording", "subtree"),
        # What a dmr offers to save_fit.
        "with_paths",
    ]
)


def is_plumbing(name: str, value: Any) -> bool:
    """`value` is what the result holds under `name`, if anything."""
    is_inner = type(value).__module__.startswith(INNER_PACKAGES)
    return name in PLUMBING or is_inner
