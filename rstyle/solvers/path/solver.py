"""The one path solver: it owns the kernel's memory, and turns what it leaves into a Path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import special

from rstyle.parallel.mapping import check_interrupt, parallel_map, stop_flag
from rstyle.solvers.path.compiled import records
from rstyle.solvers.path.compiled.descent import solve_by_descent
from rstyle.solvers.path.compiled.follow import follow_path
from rstyle.solvers.path.compiled.records import (
    Design,
    Gram,
    Output,
    Outside,
    Panel,
    Rows,
    Screen,
    Working,
)
from rstyle.solvers.path.compiled.screening import COARSE_STEPS
from rstyle.solvers.path.result import Path
from rstyle.solvers.path.standardise import Matrix, Standardised, find_twins, weighted_sum

Value = TypeVar("Value")

# A Gram matrix and its factor may take this much, or as much as the design.
GRAM_BYTES = 16e6
FIRST_CAPACITY = 64
PRESSURE_CELLS = 200_000
INSTANT_CELLS = 20_000


@dataclass(frozen=True)
class Penalty:
    """λ Σ (l1_share × factor × ω |β| + l2_share × ridge × β² / 2), with β in x's units.

    Arrays have one entry per column; `factors` may have a row of them per class. An infinite
    factor excludes the variable.
    """

    factors: np.ndarray
    ridge: np.ndarray | float = 0.0
    l1_share: float = 1.0
    l2_share: float = 0.0
    gamma: np.ndarray | float = 0.0
    lower: np.ndarray | float = -np.inf
    upper: np.ndarray | float = np.inf
    grouped: bool = False


@dataclass(frozen=True)
class EarlyStop:
    """End the path when the share of deviance explained has gained little over `lag` segments."""

    lag: int = 0
    least_gain: float = 0.0
    relative: bool = False
    most_explained: float = 1.0


def interruptible(x: Matrix, fit: Callable[[], Value]) -> Value:
    """Run `fit` off the main thread, which can then hear Ctrl-C, unless it takes no time."""
    if x.shape[0] * x.shape[1] <= INSTANT_CELLS:
        return fit()
    return parallel_map(lambda _, __: fit(), [None], verb=False)[0]


def takes_every_column(n: int, p: int, classes: int, family: str, is_sparse: bool) -> bool:
    """Whether screening would cost more than it saves."""
    if family == "gaussian" and not is_sparse:
        return p <= min(n // 4, 300) or p <= 16
    return p * classes <= 16


def largest_gram(design: Design) -> int:
    return int((max(GRAM_BYTES, design.values.nbytes) / 16) ** 0.5)


class Solver:
    """Fits paths on one design and penalty. It can be run again, for another response."""

    def __init__(
        self,
        data: Standardised,
        family: str,
        weights: np.ndarray,
        offset: np.ndarray | None,
        penalty: Penalty,
        *,
        segments: int,
        tolerance: float,
        maxit: int,
        classes: int = 1,
        intercept: bool = True,
        early_stop: EarlyStop | None = None,
        on_pressures: Callable[[slice, np.ndarray], None] | None = None,
    ) -> None:
        """`on_pressures(segments, |gradient| / factor)` hears of each column when it was last 0."""
        self.data, self.family, self.on_pressures = data, family, on_pressures
        design = data.design
        n, count, is_sparse = design.n, len(data.features), len(design.rows) > 0
        self._set_rules(penalty, classes, intercept)
        offset = (
            np.empty((0, n)) if offset is None else np.array(offset.T, float, order="C", ndmin=2)
        )
        response, curvature, residual, frozen = np.zeros((4, classes, n))
        weights = np.array(weights, float)
        self.rows = Rows(response, weights, offset, curvature, residual, frozen, np.zeros((3, n)))
        entries = max(n, len(design.values) // 4) if is_sparse else 0
        self.panel = Panel(
            np.zeros(max(entries, 4 * records.ROW_BLOCK + 16)),
            np.empty(entries, np.uint32),
            np.empty(n + 1 if is_sparse else 0, np.uint32),
        )
        self.screen = Screen(
            np.empty((classes, records.BASIS_SIZE, n)),
            np.empty((classes, records.BASIS_SIZE, count)),
            np.zeros(classes, np.int64),
            np.array([data.features["norm"], data.features["reach"] / COARSE_STEPS]),
            data.coarse,
            np.empty(n if len(data.coarse) else 0, np.float32),
        )
        gradients, gates = np.zeros((2, classes, count))
        self.outside = Outside(
            gradients, gates, np.zeros(gates.size, np.int64), np.zeros(gates.size)
        )
        stop = early_stop or EarlyStop()
        settings = {
            "family": records.FAMILIES[family],
            "grouped": penalty.grouped,
            "intercept": intercept,
            "l1_share": penalty.l1_share,
            "l2_share": penalty.l2_share,
            # The first λ, and so the whole grid, comes from the unpenalised fit's gradient.
            "tolerance": min(tolerance, 1e-14),
            "path_tolerance": tolerance,
            "maxit": maxit,
            "segment": records.NULL_FIT,
            "segments": segments,
            "tracking": on_pressures is not None,
            "take_all": takes_every_column(n, count - 1, classes, family, is_sparse),
            "gram_limit": largest_gram(design),
            "sweeps_per_segment": 4.0 if is_sparse else 30.0,
            "outside": self._watched,
            "gain_lag": stop.lag,
            "least_gain": stop.least_gain,
            "gain_is_relative": stop.relative,
            "most_explained": stop.most_explained,
        }
        self._first_state = np.zeros(1, records.STATE)
        for name, value in settings.items():
            self._first_state[name] = value
        self.state = self._first_state.copy()
        self.variables = self._first_variables.copy()
        capacity = min(FIRST_CAPACITY, self.variables.size)
        self.working = _working_set(capacity, np.zeros(classes + 1, np.int64))
        self.gram = _gram(capacity)
        rows_of_pressures = min(segments, max(1, PRESSURE_CELLS // count)) if on_pressures else 0
        self.output = Output(
            np.zeros(segments, records.SEGMENT),
            np.zeros((segments, classes)),
            np.zeros((segments, capacity)),
            np.zeros(capacity, np.int64),
            np.zeros((rows_of_pressures, count - 1)),
        )

    def _set_rules(self, penalty: Penalty, classes: int, intercept: bool) -> None:
        """Put the penalty in the units of the stored columns."""
        scale = self.data.features["scale"][:-1]
        self.rules = np.zeros(len(scale) + 1, records.RULE)
        self.rules[-1] = (0.0, -np.inf, np.inf, 0.0)
        rules = self.rules[:-1]
        rules["ridge"], rules["gamma"] = penalty.ridge / scale / scale, penalty.gamma
        rules["lower"], rules["upper"] = penalty.lower * scale, penalty.upper * scale
        factors = penalty.factors / scale
        excluded = self.data.constant | np.isinf(factors)
        twins = np.zeros(len(scale), bool)
        if factors.ndim == 1:
            unlimited = np.isinf(rules["lower"]) & np.isinf(rules["upper"])
            lasso = (factors == 0) | (penalty.l2_share == 0)
            twins = find_twins(self.data, factors, ~excluded & unlimited & lasso)
        variables = np.zeros((classes, len(self.rules)), records.VARIABLE)
        variables["factor"][:, :-1] = np.where(excluded, 0.0, factors)
        self._first_gates = np.full(variables.shape, 0.0 if intercept else np.inf)
        self._first_gates[:, :-1] = np.where(excluded | twins, np.inf, factors)
        # A twin stays 0, but its gradient counts toward the gamma lasso's df.
        self._watched = np.isfinite(self._first_gates).sum() + twins.sum() * bool(self.on_pressures)
        variables["omega"], variables["stored"] = 1.0, -1
        self._first_variables = variables

    def run(
        self,
        response: np.ndarray,
        lambdas: np.ndarray,
        *,
        relative: bool,
        start: np.ndarray | float,
        saturated: float,
    ) -> int:
        """Fit from the intercepts `start`, and return the number of segments.

        `relative` lambdas are multiples of the least λ at which all that is penalised is 0.
        """
        # Copying records as bytes is many times quicker than field by field.
        self.state.view(np.uint8)[:] = self._first_state.view(np.uint8)
        self.variables.view(np.uint8)[:] = self._first_variables.view(np.uint8)
        state, n = self.state[0], self.data.design.n
        self.rows.response[:] = response.T
        state["relative_grid"], state["saturated"] = relative, saturated
        state["noise"] = 1e-15 * np.abs(self.rows.response * self.rows.weights).sum() / n**0.5
        self.output.segments["lam"], self.output.intercepts[0] = lambdas, start
        self.output.values[:], self.screen.sizes[:] = 0.0, 0
        self.outside.gates[:], self.outside.gradients[:] = self._first_gates, 0.0
        self.working.class_starts[:] = 0
        reported, stop = 0, stop_flag()
        while True:
            status = follow_path(
                self.data.design, self.rows, self.working, self.gram, self.panel, self.screen,
                self.outside, self.output, self.data.features, self.rules, self.variables,
                self.state, stop,
            )  # fmt: skip
            check_interrupt()
            if status == records.NEEDS_ROOM:
                self._make_room()
            elif status == records.NEEDS_DESCENT:
                grouped = bool(state["grouped"]) or None
                solve_by_descent(
                    self.data.design, self.rows, self.working, self.state, grouped, stop
                )
            else:
                done = int(state["segment"])
                if self.on_pressures and done > reported:
                    pressures = self.output.pressures[: done - reported]
                    self.on_pressures(slice(reported, done), pressures)
                    reported = done
                if done == state["segments"]:
                    return done

    def _make_room(self) -> None:
        state, most = self.state[0], self.variables.size
        if state["wanted"] > len(self.working.members):
            old = self.working
            self.working = _working_set(min(2 * state["wanted"], most), old.class_starts)
            for target, source in zip(self.working[:3], old, strict=False):
                target[: len(source)] = source
        if state["gram_wanted"] > len(self.gram.free):
            old_gram, size = self.gram, len(self.gram.free)
            self.gram = _gram(min(state["gram_wanted"] * 3 // 2, most, state["gram_limit"]))
            self.gram.hessian[:size, :size] = old_gram.hessian[:, :size]
            self.gram.factor[:size, :size] = old_gram.factor[:, :size]
            self.gram.free[:size] = old_gram.free
        needed, held = min(state["stored"] + state["wanted"], most), len(self.output.variables)
        if needed > held:
            capacity = min(needed * 3 // 2, most)
            values = np.zeros((len(self.output.values), capacity))
            values[:, :held] = self.output.values
            variables = np.resize(self.output.variables, capacity)
            self.output = self.output._replace(values=values, variables=variables)

    def path(self, nobs: int, **replaced: Any) -> Path:
        """The latest run. Its df counts the columns that are nonzero in any class."""
        state, classes = self.state[0], len(self.variables)
        count, stored = state["segments"], state["stored"]
        segments = self.output.segments[:count]
        column_of_each, class_of_each = np.divmod(self.output.variables[:stored], classes)
        columns, places = np.unique(column_of_each, return_inverse=True)
        values = np.zeros((count, len(columns), classes))
        values[:, places, class_of_each] = self.output.values[:count, :stored]
        intercepts = self.output.intercepts[:count].copy()
        several = self.family == "multinomial"
        df = values.any(axis=2).sum(axis=1) if several else segments["nonzero"].copy()
        fields: dict[str, Any] = {
            "lambdas": segments["lam"].copy(),
            "intercepts": intercepts if several else intercepts[:, 0],
            "columns": columns,
            "values": values if several else values[:, :, 0],
            "ncol": len(self.rules) - 1,
            "deviance": segments["deviance"].copy(),
            "null_deviance": float(state["null_deviance"]),
            "df": df,
            "nobs": nobs,
            "converged": segments["converged"] != 0,
            "separated": bool(state["diverging"]) or self._classes_are_separated(),
            "passes": int(state["passes"]),
        }
        return Path(**fields | replaced)

    def _classes_are_separated(self) -> bool:
        """Whether the last fit, or its strongest column, ranks every success above every failure.

        With fewer than two rows for each column that happens by chance, and means nothing.
        """
        design, size = self.data.design, self.state[0]["size"]
        if self.family != "binomial" or design.n <= 2 * len(self.rules) or size == 0:
            return False
        y, weights = self.rows.response[0], self.rows.weights
        successes, failures = (y > 0) & (weights > 0), (y < 1) & (weights > 0)
        if not (successes.any() and failures.any()):
            return False
        members = self.working.members[:size]
        sizes = np.abs(members["target"]) * (members["column"] < len(self.rules) - 1)
        strongest = members[np.argmax(sizes)]
        entries = slice(*design.starts[strongest["column"] : strongest["column"] + 2])
        column = np.zeros(design.n)
        column[design.rows[entries] if len(design.rows) else slice(None)] = design.values[entries]
        fitted = y + self.rows.residual[0] / np.where(weights > 0, weights, 1.0)
        scores = (fitted, column * np.sign(strongest["target"]))
        return any(score[successes].min() > score[failures].max() + 1e-9 for score in scores)


def _working_set(capacity: int, class_starts: np.ndarray) -> Working:
    order, columns = np.zeros((2, capacity), np.int64)
    numbers, sums = np.zeros((2, capacity))
    members = np.zeros(capacity, records.MEMBER)
    return Working(members, order, columns, class_starts, numbers, sums)


def _gram(capacity: int) -> Gram:
    # Rows a power of two apart would compete for the same cache lines.
    hessian, factor = np.zeros((2, capacity, (capacity + 7) // 8 * 8 | 8))
    return Gram(hessian, factor, np.zeros(capacity, np.int64), np.zeros((3, capacity)))


def starting_intercept(
    family: str, y: np.ndarray, weights: np.ndarray, offset: np.ndarray | None
) -> np.ndarray | float:
    """The null model's intercept; only near it for a binomial or multinomial with an offset."""
    if family == "gaussian":
        return 0.0
    total = weighted_sum(weights, y)
    if family == "poisson":
        if offset is None:
            return np.log(total / weights.sum())
        top = offset.max()
        return np.log(total / weighted_sum(weights, np.exp(offset - top))) - top
    share = np.clip(total / weights.sum(), 1e-12, 1 - 1e-12)
    link = special.logit(share) if family == "binomial" else np.log(share)
    return link if offset is None else link - weighted_sum(weights, offset) / weights.sum()
