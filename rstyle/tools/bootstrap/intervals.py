"""boot_ci: the five intervals of Davison and Hinkley's chapter 5."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, number
from rstyle.base.errors import warn
from rstyle.base.printing import padded, side_by_side
from rstyle.base.results import Result, Section
from rstyle.base.vectors import as_numbers
from rstyle.fits.copies import CopiesFields
from rstyle.tools.bootstrap.estimates import Estimate, NoInterval, Transform, applied
from rstyle.tools.bootstrap.influence import influences
from rstyle.tools.bootstrap.replicates import Boot

# For each type: its field, its heading, and what notes call it.
TYPES = {
    "norm": ("normal", "Normal", "normal"),
    "basic": ("basic", "Basic", "basic"),
    "stud": ("student", "Studentized", "studentized"),
    "perc": ("percent", "Percentile", "percentile"),
    "bca": ("bca", "BCa", "BCa"),
}
# An end that rests on this few replicates is called unstable.
FEW_IN_A_TAIL = 10
# type="all" runs a jackknife on no more rows than this, or than there were replicates.
MOST_ROWS_UNASKED = 1000


@dataclass(frozen=True, repr=False, eq=False)
class BootCi(CopiesFields, Result):
    """Intervals from `R` finite replicates, around `t0`. A type that was not computed is None.

    Each type is a frame with a row per level, and R's columns: `conf`, then (but for `normal`)
    the ranks of the replicates used, then `lower` and `upper`.
    """

    R: int
    t0: float
    _notes: list[str]
    normal: pd.DataFrame | None = None
    basic: pd.DataFrame | None = None
    student: pd.DataFrame | None = None
    percent: pd.DataFrame | None = None
    bca: pd.DataFrame | None = None

    def _sections(self) -> Iterator[Section]:
        yield f"BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS\nBased on {self.R} bootstrap replicates"
        found = [(head, getattr(self, field)) for field, head, _ in TYPES.values()]
        found = [(head, table) for head, table in found if table is not None]
        decimals = _decimals(self.t0, min((t.upper - t.lower).min() for _, t in found))
        across = 2 if len(found) == 4 else 3
        blocks = [_block(found[at : at + across], decimals) for at in range(0, len(found), across)]
        yield "\n".join(["Intervals :", "\n\n".join(blocks), *self._notes])


def _decimals(centre: float, width: float) -> int:
    """R's four digits of the centre, or more if the narrowest interval would have under two."""
    usual = 4 - math.ceil(math.log10(max(abs(centre), 1)))
    return max(0, usual, 1 - math.floor(math.log10(width)) if 0 < width < math.inf else 0)


def _block(tables: list[tuple[str, pd.DataFrame]], decimals: int) -> str:
    columns = [["Level", *(f"{100 * level:g}%" for level in tables[0][1].conf)]]
    for heading, table in tables:
        ends = zip(table.lower, table.upper, strict=True)
        cells = [f"({low:7.{decimals}f}, {high:7.{decimals}f} )" for low, high in ends]
        columns.append([heading.center(len(cells[0])), *cells])
    lines = side_by_side((padded(column, str.ljust) for column in columns), "   ")
    return "\n".join(map(str.rstrip, lines))


@checked
def boot_ci(
    boot_out: Boot,
    conf: Any = 0.95,
    type: Any = "all",
    index: Any = None,
    *,
    var_t0: float | None = None,
    var_t: Any = None,
    t0: float | None = None,
    t: Any = None,
    L: Any = None,
    h: Transform | None = None,
    hdot: Transform | None = None,
    hinv: Transform | None = None,
) -> BootCi:
    """Confidence intervals from a bootstrap.

    Args:
        boot_out: What `boot` returned.
        conf: One or more levels.
        type: One or more of "norm", "basic", "stud", "perc" and "bca". "all" gives those that can
            be computed: "stud" needs variances, and "bca" resampled rows or `L`.
        index: The value's position, from 0, or its name. A second entry gives the value that is
            its variance, for "stud". By default the first value alone: R's default is
            `index=[0, 1]`, even if the second value is no variance.
        var_t0: The variance of the original value, for "stud". If it is given, "norm" uses it too.
        var_t: The variance of each replicate.
        t0: Another original value, such as the ratio of two of the statistic's.
        t: Its replicates.
        L: Each row's influence, for "bca". By default it comes from regressing the replicates on
            the rows' frequencies, as in R, or from the jackknife if there are fewer replicates
            than rows.
        h: A transformation, on whose scale the intervals are computed.
        hdot: Its derivative, which variances need.
        hinv: Its inverse, to give the intervals on the original scale.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> b = boot(data("Auto").mpg, lambda mpg, i: mpg.iloc[i].mean(), R=999)
        >>> boot_ci(b, type="perc").percent[["lower", "upper"]].round().to_numpy()
        array([[23., 24.]])
    """
    if not isinstance(boot_out, Boot):
        raise TypeError("boot_out must be what boot() returned.")
    levels = np.array([number("conf", each, 0, 1, strict=True) for each in np.ravel(conf).tolist()])
    asked = {choice("type", each, ["all", *TYPES]) for each in np.ravel(type).tolist()}
    if not asked or not len(levels) or levels.max() == 1:
        raise ValueError("Pass at least one type, and at least one conf below 1.")
    if (t0 is None) != (t is None):
        raise TypeError("Pass both t0 and t, or neither.")
    if h is None and (hdot is not None or hinv is not None):
        raise TypeError("hdot and hinv go with h.")
    columns, notes = boot_out.columns(0 if index is None else index), []
    if len(columns) not in (1, 2):
        raise ValueError("index must give one value, or a value and its variance.")
    if index is None and t is None and len(boot_out.t0) > 1:
        notes.append("These are for the statistic's first value (see index=)")
    column = int(columns[0]) if t is None else None
    estimate = _read_estimate(boot_out, columns, t0, t, var_t0, var_t)
    wanted = _possible_types(asked, estimate, boot_out.resampling is not None or L is not None)
    scaled = (estimate if h is None else estimate.transformed(h, hdot, "stud" in wanted)).finite()

    tails, tables = (1 + np.outer(levels, [-1, 1])) / 2, {}
    ranks: np.ndarray | None
    for kind in wanted:
        try:
            if kind == "bca":  # It is the same on any scale, so R finds it on the original one.
                if L is None and kind not in asked:
                    _refuse_long_jackknife(boot_out)
                skew = _acceleration(boot_out, estimate.t, column, L)
                ranks, ends = estimate.finite().bca(tails, skew)
                ends = ends if h is None else applied(h, ends)
            else:
                ranks, ends = scaled.interval(kind, tails)
        except NoInterval as problem:
            if kind in asked:
                raise ValueError(str(problem)) from None
            warn(str(problem))
            continue
        ends = np.sort(ends if hinv is None else applied(hinv, ends))
        table = {"conf": levels}
        if ranks is not None:
            table |= {"rank_lower": ranks[:, 0].round(2), "rank_upper": ranks[:, 1].round(2)}
            notes += _tail_notes(TYPES[kind][2], ranks.round(2), len(scaled.t))
        tables[TYPES[kind][0]] = pd.DataFrame(table | {"lower": ends[:, 0], "upper": ends[:, 1]})
    centre = scaled.t0 if hinv is None else estimate.t0
    return BootCi(len(scaled.t), centre, [_scale_note(h, hinv), *notes], **tables)


def _scale_note(h: Any, hinv: Any) -> str:
    if hinv is not None:
        return "Calculations on Transformed Scale;  Intervals on Original Scale"
    return f"Calculations and Intervals on {'Original' if h is None else 'Transformed'} Scale"


def _tail_notes(name: str, ranks: np.ndarray, count: int) -> list[str]:
    in_tail, notes = min(ranks.min(), count + 1 - ranks.max()), []
    if in_tail <= 1:
        warn(f"The {name} interval ends at the most extreme replicate. Raise R.")
        notes.append(f"Warning : {name[0].upper()}{name[1:]} Intervals used Extreme Quantiles")
    return notes + [f"Some {name} intervals may be unstable"] * bool(in_tail <= FEW_IN_A_TAIL)


def _read_estimate(
    result: Boot, columns: np.ndarray, t0: Any, t: Any, var_t0: Any, var_t: Any
) -> Estimate:
    originals, replicates = np.asarray(result.t0)[columns], result.t[:, columns].T
    is_variance_given = var_t0 is not None
    if t is None:
        t0, t = originals[0], replicates[0]
    if len(columns) == 2:
        var_t0 = originals[1] if var_t0 is None else var_t0
        var_t = replicates[1] if var_t is None else var_t

    def per_replicate(name: str, given: Any) -> np.ndarray:
        if len(values := as_numbers(name, given)) != result.R:
            raise ValueError(f"{name} has {len(values):,} values, for {result.R:,} replicates.")
        return values

    variances = None if var_t is None else per_replicate("var_t", var_t)
    if variances is not None and np.any(variances < 0):
        raise ValueError("Some of the variances are negative. index's second entry is a variance.")
    variance = None if var_t0 is None else number("var_t0", var_t0, 0)
    return Estimate(number("t0", t0), per_replicate("t", t), variance, variances, is_variance_given)


def _possible_types(asked: set[str], estimate: Estimate, has_influence: bool) -> list[str]:
    obstacles = {}
    if estimate.var_t0 is None or estimate.var_t is None:
        obstacles["stud"] = "variances: pass index=[value, variance], or var_t0 and var_t"
    if not has_influence:
        obstacles["bca"] = "L=, after a parametric bootstrap"
    for kind in sorted(asked & obstacles.keys()):
        raise ValueError(f'type="{kind}" needs {obstacles[kind]}.')
    return [kind for kind in TYPES if asked & {kind, "all"} and kind not in obstacles]


def _refuse_long_jackknife(result: Boot) -> None:
    rows = 0 if result.resampling is None else result.resampling.positions.shape[1]
    if rows > max(result.R, MOST_ROWS_UNASKED):
        raise NoInterval(
            f"The BCa interval is left out, because it would call the statistic once for each of "
            f'the {rows:,} rows. To wait for that, pass type="bca".'
        )


def _acceleration(result: Boot, t: np.ndarray, column: int | None, given: Any) -> float:
    """How fast the standard error changes with the value. `column` is None for the user's `t`."""
    resampling, values = result.resampling, None if given is None else as_numbers("L", given)
    if values is None and resampling is not None:
        values = influences(resampling, t, column)
    if values is None:
        raise NoInterval("A BCa interval for t= needs L=, or more replicates than rows.")
    if not np.isfinite(values).all() or not values.any():
        raise NoInterval("There is no BCa interval: the rows' influences are missing, or all 0.")
    values = values / np.abs(values).max()
    return float(np.sum(values**3) / (6 * np.sum(values**2) ** 1.5))
