"""What an object's fields in a file must satisfy, beyond their types and shapes.

numpy checks its own indices, but kernels and scipy's sparse matrices trust theirs. So every array
of positions must be in range, and every model as wide as the matrix that its blueprint builds.
"""

import math
from typing import Any

import numpy as np

from rstyle.base.families import Family
from rstyle.base.links import LINKS
from rstyle.design import polynomials, splines
from rstyle.design.columns import MAX_COLUMNS
from rstyle.fits.stand_ins import LeftOut
from rstyle.tools.saving.archive import MAX_LENGTH, require
from rstyle.tools.saving.stored import width

# The ways in which each kind of variable can enter a term.
CODES = {"numeric": ("value",), "matrix": ("value",)} | dict.fromkeys(
    ("factor", "logical"), ("dummy", "treatment", "contrast", "code")
)


def require_within(values: Any, stop: Any, what: str, start: int = 0) -> None:
    """Values that were left out pass."""
    if not isinstance(values, LeftOut):
        require(np.all((values >= start) & (values < stop)), what)


def count_classes(fit: Any) -> int:
    return 0 if fit.record.classes is None else len(fit.record.classes.present)


def left_out(value: Any) -> None:
    require(all(type(n) is int and 0 <= n < MAX_LENGTH for n in value.shape), "shape")


def variable(value: Any) -> None:
    require(value.kind in CODES and (value.levels is None) == (value.kind == "numeric"), "variable")


def blueprint(value: Any) -> None:
    require(value.terms is not None or value.labels is not None, "blueprint")
    require(all(value.terms or ()), "term")
    for part in (part for term in value.terms or () for part in term):
        own = part.variable
        require(value.variables.get(own.label) is own and part.code in CODES[own.kind], "term")
        if part.code == "contrast":
            require(len(part.contrast) == len(own.levels), "contrasts")
        require(part.width >= 0, "term")
    require(value.terms is None or width(value) <= MAX_COLUMNS, "number of columns")


def powers(value: Any) -> None:
    require_within(value.degree, polynomials.MAX_DEGREE + 1, "degree", 1)


def spline(value: Any) -> None:
    require_within(value.degree, splines.MAX_DEGREE + 1, "degree", 1)
    require(len(value.knots) <= splines.MAX_COLUMNS, "knots")


def classes(value: Any) -> None:
    require_within(value.present, len(value.dtype.categories), "classes")
    require(len(value.present), "classes")


def record(value: Any) -> None:
    require(len(value.index) == len(value.rows), "row labels")
    require_within(value.rows, MAX_LENGTH, "rows")


def family(value: Any) -> None:
    require(value.link in LINKS and Family(**vars(value)).law, "family")


def folds(value: Any) -> None:
    require_within(value.codes, value.count, "folds", -1)


def _basis(basis: Any, fit: Any) -> None:
    count = width(fit.record.blueprint)
    require(len(basis.centre) == count, "basis")
    require_within(np.r_[basis.kept, basis.aliased], count + basis.intercept, "columns")


def split_basis(value: Any) -> None:
    require_within(value.places, len(value.probes), "dense columns")


def split_columns(value: Any) -> None:
    require_within(value.places, value.sparse.shape[1], "dense columns")
    require(value.sparse.format == "csr", "sparse columns")


def root(value: Any) -> None:
    require_within(value.absorbed, len(value.general), "absorbed columns")


def regression(fit: Any) -> None:
    solution = fit.solution
    _basis(solution.basis, fit)
    require(len(solution.basis.kept) == len(solution.coefficients), "coefficients")
    require(solution.point.beta.shape == solution.coefficients.shape, "coefficients")
    require(len(solution.root.general) == len(solution.coefficients), "covariance")


def multinom(fit: Any) -> None:
    _basis(fit.basis, fit)
    require(fit.estimate.beta.shape == (count_classes(fit) - 1, len(fit.basis.kept)), "estimates")


def path(value: Any) -> None:
    require_within(value.columns, value.ncol, "columns of a path")
    require(value.values.shape[:2] == (len(value.lambdas), len(value.columns)), "path")
    require(value.intercepts.shape == value.values.shape[:1] + value.values.shape[2:], "path")


def path_fit(fit: Any) -> None:
    require(fit.path.ncol == width(fit.record.blueprint), "width of a path")


def curve(value: Any) -> None:
    require(value.fit.path.ncol == width(value.record.blueprint), "width of a path")


def dmr_paths(paths: Any) -> None:
    require(len(paths.columns) == len(paths.values) == len(paths.lengths), "paths")
    for length, columns, values in zip(paths.lengths, paths.columns, paths.values, strict=True):
        require(columns.dtype.kind == "i" and values.shape == (length, *columns.shape), "paths")
        require_within(columns, paths.ncol, "columns of a path")


def dmr(fit: Any) -> None:
    shape = width(fit.record.blueprint), len(fit.record.classes.levels)
    require(fit.selection.slopes.shape == shape, "coefficients")
    for block in fit.blocks:
        require(block.paths is None or block.paths.ncol == shape[0], "width of a path")


def knn3(fit: Any) -> None:
    x, codes = fit.x, fit.codes
    is_dense = isinstance(x, np.ndarray)
    require(is_dense or (x.format and x.has_canonical_format), "rows")
    require(np.isfinite(x if is_dense else x.data).all() and x.shape[1], "rows")
    require_within(codes, count_classes(fit), "classes")
    require(type(fit.k) is int and 1 <= fit.k <= len(codes), "k")


def directions(fit: Any) -> None:
    require(len(fit.model.centres) == width(fit.record.blueprint), "loadings")


def kmeans(fit: Any) -> None:
    require(fit.means.size, "centres")


def topics(fit: Any) -> None:
    require(fit.theta.size and np.all((fit.theta >= 0) & (fit.theta < 2)), "topics")


def distances(value: Any) -> None:
    require(len(value.values) == math.comb(len(value.labels), 2), "distances")


def hclust(value: Any) -> None:
    merge, count = value.merge, len(value.labels)
    joined = np.r_[-count:0, 1 : count - 1]  # Each row and each earlier cluster is joined once.
    require(len(merge) == count - 1 and np.array_equal(np.sort(merge, None), joined), "merges")
    require(np.all(merge <= np.arange(len(merge))[:, None]), "merges")
