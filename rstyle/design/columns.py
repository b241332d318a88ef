"""From terms and encoded variables to R's columns, dense or sparse."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rstyle.base.errors import listing
from rstyle.base.matrices.storage import Matrix, as_dense
from rstyle.base.memory import TooLargeError, require_memory
from rstyle.base.text import level_text
from rstyle.design.contrasts import contrast_matrix
from rstyle.design.polynomials import MAX_DEGREE
from rstyle.design.variables import Variable
from rstyle.parallel.mapping import parallel_map

MAX_COLUMNS = 10_000_000
THREADS_FROM_ROWS = 50_000

# One entry per row: which column it is in (the same for all rows, if an int), and its value.
Slot = tuple[Any, np.ndarray]


class Part:
    """A variable within a term. `code` is "value", "dummy", "treatment", "contrast" or "code"."""

    def __init__(self, variable: Variable, code: str) -> None:
        self.variable, self.code, self.width = variable, code, 1
        if code == "contrast":
            matrix = contrast_matrix(variable.levels, variable.contrasts, variable.ordered)
            self.contrast, self.contrast_suffixes = matrix.to_numpy(), list(map(str, matrix))
            self.width = self.contrast.shape[1]
        elif variable.levels is not None and code != "code":
            self.width = len(variable.levels) - (code == "treatment")

    @property
    def entries_per_row(self) -> int:
        return self.width if self.code in ("value", "contrast") else 1

    @cached_property
    def names(self) -> list[str]:
        variable = self.variable
        if variable.levels is None or self.code == "code":
            return [variable.label]
        if self.code == "value":
            suffixes = variable.matrix_suffixes()
        elif self.code == "contrast":
            suffixes = self.contrast_suffixes
        else:
            levels = np.asarray(variable.levels.array, dtype=object)  # Index.tolist is slower.
            suffixes = list(map(level_text, levels[int(self.code == "treatment") :]))
        return [variable.label + suffix for suffix in suffixes]

    def slots(self, encoded: Any) -> list[Slot]:
        if self.variable.kind == "numeric":
            return [(0, encoded)]
        if self.code == "code":
            return [(0, np.where(encoded < 0, np.nan, encoded))]
        if self.code in ("dummy", "treatment"):
            # Codes may be 8 bits wide. 32 hold any position up to MAX_COLUMNS.
            column = np.subtract(encoded, self.code == "treatment", dtype=np.int32)
            is_one = column >= 0
            return [(np.maximum(column, 0, out=column), is_one)]
        if self.code == "contrast":
            encoded = self.contrast[encoded]
        return list(enumerate(as_dense(encoded).T))


Term = tuple[Part, ...]


def code_terms(
    terms: Sequence[tuple[str, ...]],
    variables: Mapping[str, Variable],
    coding: str,
    intercept: bool,
) -> list[Term]:
    """R's rule: a factor gets contrasts where the rest of its term is in an earlier term."""
    containing: defaultdict[str, set[int]] = defaultdict(set)
    has_interactions, lacks_baseline = max(map(len, terms), default=0) > 1, not intercept
    coded = []
    # Terms share their parts, and so the names and the slots that a part works out.
    shared: dict[tuple[str, str], Part] = {}
    for position, term in enumerate(terms):
        if coding == "variables" and len(term) > 1:
            raise ValueError(
                f"The formula has the interaction {':'.join(term)}. Trees find interactions "
                "themselves: join the variables with +."
            )
        parts = []
        for label in term:
            variable = variables[label]
            if variable.kind in ("numeric", "matrix"):
                code = "value"
            elif coding == "variables":
                code = "code"
            elif coding == "naref" and variable.kind == "factor":
                code, lacks_baseline = "dummy", False
            else:
                rest = [containing[other] for other in term if other != label]
                has_margin = not rest or bool(set.intersection(*rest))
                code = _contrast(variable) if has_margin and not lacks_baseline else "dummy"
                lacks_baseline = False
            if (label, code) not in shared:
                shared[label, code] = Part(variable, code)
            parts.append(shared[label, code])
        coded.append(tuple(parts))
        for label in term if has_interactions else ():
            containing[label].add(position)
    return coded


def _contrast(variable: Variable) -> str:
    assert variable.levels is not None
    if len(variable.levels) < 2:
        raise ValueError(
            f"{variable.label!r} has only the level {listing(variable.levels)} in the rows used, "
            "so it has no effect to estimate. Leave it out of the model."
        )
    if variable.ordered and not variable.contrasts and len(variable.levels) > MAX_DEGREE + 1:
        raise ValueError(
            f"The ordered factor {variable.label!r} has over {MAX_DEGREE + 1} levels, too many for "
            f"polynomial contrasts. Use factor({variable.label}, ordered=FALSE)."
        )
    return "contrast" if variable.ordered or variable.contrasts else "treatment"


def term_width(term: Term) -> int:
    return term[0].width if len(term) == 1 else math.prod(part.width for part in term)


def term_label(term: Term) -> str:
    return ":".join(part.variable.label for part in term)


def column_names(terms: Sequence[Term]) -> list[str]:
    """Within a term, the first variable's levels change fastest."""
    names = []
    for term in terms:
        own = term[0].names if term else ["(Intercept)"]
        for part in term[1:]:
            own = [f"{earlier}:{name}" for name in part.names for earlier in own]
        names += own
    return names


def count_entries(terms: Sequence[Term], encoded: Mapping[str, Matrix], rows: int) -> int:
    """At most this many entries are not zero."""
    return sum(
        own.nnz
        if (own := _sparse_main_effect(term, encoded)) is not None
        else rows * math.prod(part.entries_per_row for part in term)
        for term in terms
    )


def _sparse_main_effect(term: Term, encoded: Mapping[str, Matrix]) -> Any:
    own = encoded[term[0].variable.label] if len(term) == 1 else None
    return own if isinstance(own, sparse.csc_array) else None


def build(
    terms: Sequence[Term], encoded: Mapping[str, Matrix], rows: int, is_sparse: bool
) -> Matrix:
    widths = list(map(term_width, terms))
    width = sum(widths)
    nbytes = 24 * count_entries(terms, encoded, rows) if is_sparse else 8 * rows * width
    if width > MAX_COLUMNS or nbytes > 1e7:
        widest = f"The widest term is {term_label(terms[widths.index(max(widths))])!r}"
        way_out = f"{widest}, with {max(widths):,} columns. Leave it out if it is an ID"
        if width > MAX_COLUMNS:
            raise TooLargeError(
                f"{width:,} columns is over the limit of {MAX_COLUMNS:,}. {way_out}."
            )
        way_out += "." if is_sparse else ", or use sparse_model_matrix with gamlr or glmnet."
        require_memory(nbytes, f"A model matrix of {rows:,} × {width:,}", way_out)
    slots = _SlotMaker(encoded, rows)
    if is_sparse:
        return _build_sparse(terms, widths, slots)
    matrix = np.zeros((rows, width), order="F")
    placed = list(zip(terms, itertools.accumulate(widths, initial=0), strict=False))
    if rows < THREADS_FROM_ROWS:
        for task in placed:
            _fill((matrix, slots), task)
    else:
        parallel_map(_fill, placed, shared=(matrix, slots), verb=False)
    return matrix


def _fill(job: tuple[np.ndarray, "_SlotMaker"], task: tuple[Term, int]) -> None:
    (matrix, slots), (term, start) = job, task
    if len(term) == 1 and term[0].variable.kind == "numeric":  # Most terms of a wide frame.
        matrix[:, start] = slots.encoded[term[0].variable.label]
        return
    for column, values in slots.of(term):
        if isinstance(column, int):
            matrix[:, start + column] = values
        else:
            tops = np.multiply(start + column, len(matrix), dtype=np.intp)
            matrix.ravel("F")[tops + np.arange(len(matrix))] = values


class _SlotMaker:
    def __init__(self, encoded: Mapping[str, Matrix], rows: int) -> None:
        self.encoded, self.rows = encoded, rows
        self.made: dict[Part, Iterable[Slot]] = {}

    def of(self, term: Term) -> Iterable[Slot]:
        if len(term) == 1:
            return term[0].slots(self.encoded[term[0].variable.label]) if term[0].width else []
        return self.products(term) if term else [(0, np.ones(self.rows))]

    def products(self, term: Term) -> Iterator[Slot]:
        for (column, values), *others in itertools.product(*map(self.shared, term)):
            stride = term[0].width
            for part, (other_column, other_values) in zip(term[1:], others, strict=True):
                column, values = column + stride * other_column, values * other_values
                stride *= part.width
            yield column, values

    def shared(self, part: Part) -> Iterable[Slot]:
        if part not in self.made:
            self.made[part] = self.of((part,))
        return self.made[part]


def _build_sparse(terms: Sequence[Term], widths: list[int], slots: _SlotMaker) -> sparse.csc_array:
    capacity = count_entries(terms, slots.encoded, slots.rows)
    index_type = np.int32 if max(capacity, slots.rows) < 2**31 else np.int64
    data, indices = np.empty(capacity), np.empty(capacity, dtype=index_type)
    starts = np.zeros(sum(widths) + 1, dtype=index_type)
    filled = done = 0
    for term, width in zip(terms, widths, strict=True):
        if not width:
            continue
        if (own := _sparse_main_effect(term, slots.encoded)) is not None:
            counts, end = np.diff(own.indptr), filled + own.nnz
            data[filled:end], indices[filled:end] = own.data, own.indices
        else:
            counts = _column_major(slots.of(term), width, data[filled:], indices[filled:])
        starts[done + 1 : done + width + 1] = filled + np.cumsum(counts)
        filled, done = int(starts[done + width]), done + width
    return sparse.csc_array((data[:filled], indices[:filled], starts), shape=(slots.rows, done))


def _column_major(
    slots: Iterable[Slot], width: int, data: np.ndarray, indices: np.ndarray
) -> np.ndarray:
    """Write a term's nonzero values and their rows, column by column. Gives each column's count."""
    pieces = []
    for column, values in slots:
        if width == 1 and values.all():  # As most numeric variables are.
            data[: len(values)], indices[: len(values)] = values, np.arange(len(values))
            return np.array([len(values)])
        if width == 1:
            (rows,) = (values != 0).nonzero()
            data[: len(rows)], indices[: len(rows)] = values[rows], rows
            return np.array([len(rows)])
        # Zeros go in one more column, which is left behind.
        places = np.multiply(np.logical_not(values), width, dtype=indices.dtype)
        pieces.append((np.maximum(places, column, out=places, casting="unsafe"), values))
    rows, each = len(pieces[0][0]), len(pieces)
    places, values = pieces[0] if each == 1 else map(np.column_stack, zip(*pieces, strict=True))
    starts = np.arange(0, rows * each + 1, each, dtype=indices.dtype)
    block = sparse.csr_array((values.ravel(), places.ravel(), starts), (rows, width + 1)).tocsc()
    count = block.indptr[width]
    data[:count], indices[:count] = block.data[:count], block.indices[:count]
    return np.diff(block.indptr[:-1])
