"""A model's terms, and which of them may come and go."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rstyle.base.errors import listing
from rstyle.design.terms import expand
from rstyle.design.updating import updated

# The labels of a term's variables.
Term = tuple[str, ...]

# R starts a new line at the first operator past this many characters.
LINE_CUTOFF = 60
NOTHING_TO_ADD = (
    "The scope has no terms to add. In it, a dot stands for the model's terms. For all the data's "
    "columns, pass scope=formula(full), where full is a fit to them."
)


class Change(NamedTuple):
    # "+" or "-".
    sign: str
    term: Term

    @property
    def label(self) -> str:
        return ":".join(self.term)

    def __str__(self) -> str:
        return f"{self.sign} {self.label}"


@dataclass(frozen=True)
class Formula:
    """A formula with no dot."""

    text: str

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return expand(self.text, None, 0).terms

    def changed(self, *changes: Change) -> "Formula":
        return Formula(updated(self.text, " ".join(["~ .", *map(str, changes)])))

    def terms_after(self, change: Change) -> list[Term]:
        """The terms of `changed`, without the cost of parsing."""
        if change.sign == "+":
            return sorted([*self.terms, change.term], key=len)
        return [term for term in self.terms if term != change.term]

    def terms_of(self, name: str, scope: Any) -> tuple[Term, ...]:
        """The terms of a formula in which a dot stands for this one, of a fit, or of labels."""
        if hasattr(scope, "blueprint"):
            scope = scope.blueprint.full_formula
        elif (labels := term_labels(scope)) is not None:
            scope = "~ " + (" + ".join(labels) or "1")
        if not isinstance(scope, str):
            raise TypeError(f'{name} must be a formula, such as "~ . + x".')
        return Formula(updated(self.text, scope)).terms

    def __str__(self) -> str:
        """Wrapped as in R's printouts."""
        lines = [""]
        for word in self.text.split(" "):
            lines[-1] += word + " "
            if word in ("+", "-", "*") and len(lines[-1].encode()) > LINE_CUTOFF:
                lines.append("    ")
        return "\n".join(map(str.rstrip, lines))


def term_labels(scope: Any) -> list[str] | None:
    """The labels, if `scope` is one or more of them and no formula."""
    if isinstance(scope, str):
        return None if "~" in scope else [scope]
    if isinstance(scope, Iterable) and not isinstance(scope, Mapping):
        labels = list(scope)
        if all(isinstance(label, str) and "~" not in label for label in labels):
            return labels
    return None


def outside(terms: Iterable[Term], others: Iterable[Term]) -> list[Term]:
    """The terms that are not among `others`. a:b is b:a."""
    known = set(map(frozenset, others))
    return [term for term in terms if frozenset(term) not in known]


def labels_of(terms: Iterable[Term]) -> str:
    return listing(map(":".join, terms))


def droppable(terms: Iterable[Term], lower: Iterable[Term] = ()) -> list[Change]:
    """A term stays while an interaction that could go first contains it."""
    free = outside(terms, lower)
    interactions = [set(term) for term in free if len(term) > 1]
    return [Change("-", t) for t in free if not any(set(t) < other for other in interactions)]


def addable(terms: Iterable[Term], upper: Iterable[Term]) -> list[Change]:
    """An interaction waits for those of its parts that are in the scope."""
    absent = outside(upper, terms)
    highest = max(map(len, absent), default=0)
    parts = [set(term) for term in absent if len(term) < highest]
    return [Change("+", t) for t in absent if not any(map(set(t).__gt__, parts))]


def require_within(terms: Iterable[Term], upper: Iterable[Term]) -> None:
    if left_out := outside(terms, upper):
        raise ValueError(
            f"The scope leaves out {labels_of(left_out)}, which the model has. A dot stands for "
            'the model\'s terms: write the scope as "~ . + more".'
        )
