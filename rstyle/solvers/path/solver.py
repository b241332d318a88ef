"""The one path solver: it drives the kernels, and turns what they leave into a Path."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rstyle.jit.losses import FAMILIES
from rstyle.parallel.mapping import parallel_map
from rstyle.parallel.tasks import check_interrupt, stop_flag
from rstyle.solvers.path.compiled import records
from rstyle.solvers.path.compiled.descent import solve_by_descent
from rstyle.solvers.path.compiled.follow import follow_path
from rstyle.solvers.path.result import Path
from rstyle.solvers.path.standardise import Standardised, find_twins
from rstyle.solvers.path.waiting import show_segments_of
from rstyle.solvers.path.workspace import Workspace

# A Gram matrix and its factor may take this much, or as much as x if dense, or half if sparse.
GRAM_BYTES = 16e6
# A path forks once its remaining segments will take this many nanoseconds, roughly.
FORK_COST = 6e6
# Among nearly dependent columns a descent from far away can crawl. The first branch then does all.
LEAP_PASSES = 500
# The first branch's share of the segments: the later ones cost more if the working set can grow.
EARLY_SHARE_GROWING, EARLY_SHARE_FULL = 0.7, 0.52
# A working set has mostly grown by the time that λ has fallen by this factor.
GROWING_RANGE = 100.0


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


def takes_every_column(n: int, p: int, classes: int, family: str, is_sparse: bool) -> bool:
    """Whether screening would cost more than it saves."""
    if family == "gaussian" and not is_sparse:
        return p <= min(n // 4, 300) or p <= 16
    return p * classes <= 16


def bounds_pay(entries_per_row: float, classes: int) -> bool:
    """Whether x is large enough, beside the residuals, to bound gradients rather than read them."""
    return entries_per_row >= 4 * records.BASIS_SIZE * classes


def largest_gram(design: records.Design) -> int:
    share = 0.5 if len(design.rows) else 1.0
    return int((max(GRAM_BYTES, share * design.values.nbytes) / 8) ** 0.5)


def _likely_sweeps(is_sparse: bool, classes: int, l1_share: float) -> float:
    """A first guess at a segment's sweeps, which a descent corrects. A ridge speeds them."""
    if is_sparse:
        return 4.0
    return 10.0 + 20.0 * l1_share if classes <= 12 else 8.0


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
        first_lambda: float = 0.0,
        on_entry_lambdas: Callable[[slice, np.ndarray], None] | None = None,
    ) -> None:
        """`on_entry_lambdas(segments, |gradient| / factor)` hears of each column when last at 0."""
        self.data, self.family, self.on_entry_lambdas = data, family, on_entry_lambdas
        design = data.design
        n, count, is_sparse = design.n, len(data.features), len(design.rows) > 0
        self._set_rules(penalty, classes, intercept)
        take_all = takes_every_column(n, count - 1, classes, family, is_sparse)
        # Groups need their gradients themselves, and so does the df, which a coarse copy can give.
        exact = take_all or penalty.grouped or (on_entry_lambdas and not len(data.coarse))
        bounded = not exact and bounds_pay(len(design.values) / n, classes)
        self.space = Workspace(
            data,
            weights,
            offset,
            classes,
            segments,
            tracking=bool(on_entry_lambdas),
            bounded=bounded,
        )
        # The gamma lasso's penalty comes from the segment before, so it cannot leap ahead.
        self._can_leap = not np.any(penalty.gamma)
        stop = early_stop or EarlyStop()
        settings = {
            "family": FAMILIES[family],
            "grouped": penalty.grouped,
            "intercept": intercept,
            "unit_curvature": family == "gaussian" and np.all(weights == 1),
            "l1_share": penalty.l1_share,
            "l2_share": penalty.l2_share,
            # The first λ, and so the whole grid, comes from the unpenalised fit's gradient.
            "tolerance": min(tolerance, 1e-14),
            "path_tolerance": tolerance,
            "first_lambda": first_lambda,
            "maxit": maxit,
            "leap_passes": min(LEAP_PASSES, maxit),
            "segment": records.NULL_FIT,
            "segments": segments,
            "tracking": on_entry_lambdas is not None,
            "take_all": take_all,
            "gram_limit": largest_gram(design),
            "sweeps_per_segment": _likely_sweeps(is_sparse, classes, penalty.l1_share),
            "outside": self._watched,
            "gain_lag": stop.lag,
            "least_gain": stop.least_gain,
            "gain_is_relative": stop.relative,
            "most_explained": stop.most_explained,
        }
        self._first_state = np.zeros(1, records.STATE)
        for name, value in settings.items():
            self._first_state[name] = value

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
        self._watched = np.isfinite(self._first_gates).sum() + twins.sum() * bool(
            self.on_entry_lambdas
        )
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
        may_fork: bool = False,
    ) -> int:
        """Fit from the intercepts `start`, and return the number of segments.

        `relative` lambdas are multiples of the least λ at which all that is penalised is 0.
        A fork adds work, so only a path that has the cores to itself `may_fork`.
        """
        space = self.space
        # Copying records as bytes is many times quicker than field by field.
        space.state.view(np.uint8)[:] = self._first_state.view(np.uint8)
        space.variables.view(np.uint8)[:] = self._first_variables.view(np.uint8)
        space.set_response(response)
        state, rows = space.state[0], space.rows
        state["relative_grid"], state["saturated"] = relative, saturated
        state["fork_cost"] = FORK_COST if may_fork and self._can_leap else np.inf
        state["noise"] = 1e-15 * np.abs(rows.response * rows.weights).sum() / len(response) ** 0.5
        space.output.segments["lam"], space.output.intercepts[0] = lambdas, start
        space.outside.gates[:], space.outside.gradients[:] = self._first_gates, 0.0
        space.output.values[:], space.screen.sizes[:], space.working.class_starts[:] = 0.0, 0, 0
        show_segments_of(space.state)
        if not self._advance(space):
            self._finish_in_two_branches()
        return int(self.space.state[0]["segments"])

    def _advance(self, space: Workspace) -> bool:
        """Go on to the last segment. False if it has stopped short, for a fork or in one."""
        state, design, reported, stop = space.state[0], self.data.design, 0, stop_flag()
        while True:
            status = follow_path(
                design, space.rows, space.working, space.gram, space.panel, space.screen,
                space.outside, space.output, self.data.features, self.rules, space.variables,
                space.state, stop,
            )  # fmt: skip
            check_interrupt()
            done = int(state["segment"])
            if status == records.NEEDS_ROOM:
                space.make_room()
            elif status == records.NEEDS_DESCENT:
                if not state["gram_wanted"]:
                    space.release_gram()
                    space.sort_members()
                solve_by_descent(
                    design, space.rows, space.working, space.gram, space.panel, space.state,
                    bool(state["grouped"]) or None, stop,
                )  # fmt: skip
            elif status in (records.WORTH_A_FORK, records.LEAP_FAILED):
                return False
            else:
                if self.on_entry_lambdas and done > reported:
                    entry_lambdas = space.output.entry_lambdas[: done - reported]
                    self.on_entry_lambdas(slice(reported, done), entry_lambdas)
                    reported = done
                if done >= state["segments"]:
                    return True

    def _finish_in_two_branches(self) -> None:
        """One branch goes on, and the other leaps ahead. On one thread too, for the same answer."""
        early, state = self.space, self.space.state[0]
        first, last, state["fork_cost"] = int(state["segment"]), int(state["segments"]), np.inf
        high, low = early.output.segments["lam"][[first, -1]]
        growing = 0.0
        if state["outside"] and low > 0:
            growing = np.log(GROWING_RANGE) / np.log(max(high / low, GROWING_RANGE))
        share = EARLY_SHARE_FULL + growing * (EARLY_SHARE_GROWING - EARLY_SHARE_FULL)
        leap = first + round(share * (last - first))
        late = early.fork(leap)
        # They overlap until the late branch has the history that the early stop looks back on.
        state["segments"] = min(leap + state["gain_lag"], last)
        show_segments_of(early.state, late.state)

        def finish(_: None, branch: Workspace) -> bool:
            finished = self._advance(branch)
            if state["stopped_early"]:
                late.state["segments"] = 0
            return finished

        _, landed = parallel_map(finish, [early, late], verb=False)
        if state["stopped_early"]:
            return
        if landed:
            early.take_segments(late)
        else:
            state["segments"] = last
            show_segments_of(early.state)
            self._advance(early)

    def path(self, nobs: int) -> Path:
        """The last run: the workspace is given up. Its df counts columns nonzero in any class."""
        state, output, classes = self.space.state[0], self.space.output, len(self.space.variables)
        self.space.release_gram()
        separated = bool(state["diverging"]) or self._classes_are_separated()
        del self.space
        count, stored = state["segments"], state["stored"]
        segments = output.segments[:count]
        column_of_each, class_of_each = np.divmod(output.variables[:stored], classes)
        columns, places = np.unique(column_of_each, return_inverse=True)
        values = np.zeros((count, len(columns), classes))
        values[:, places, class_of_each] = output.values[:count, :stored]
        intercepts = output.intercepts[:count].copy()
        multinomial = self.family == "multinomial"
        df = values.any(axis=2).sum(axis=1) if multinomial else segments["nonzero"].copy()
        return Path(
            lambdas=segments["lam"].copy(),
            intercepts=intercepts if multinomial else intercepts[:, 0],
            columns=columns,
            values=values if multinomial else values[:, :, 0],
            ncol=len(self.rules) - 1,
            deviance=segments["deviance"].copy(),
            null_deviance=float(state["null_deviance"]),
            df=df,
            nobs=nobs,
            converged=segments["converged"] != 0,
            separated=separated,
            passes=int(state["passes"]),
        )

    def _classes_are_separated(self) -> bool:
        """Whether the last fit, or its strongest column, ranks every success above every failure.

        With fewer than two rows for each column that happens by chance, and means nothing.
        """
        design, size = self.data.design, self.space.state[0]["size"]
        if self.family != "binomial" or design.n <= 2 * len(self.rules) or size == 0:
            return False
        y, weights = self.space.rows.response[0], self.space.rows.weights
        successes, failures = (y > 0) & (weights > 0), (y < 1) & (weights > 0)
        if not (successes.any() and failures.any()):
            return False
        members = self.space.working.members[:size]
        sizes = np.abs(members["target"]) * (members["column"] < len(self.rules) - 1)
        strongest = members[np.argmax(sizes)]
        entries = slice(*design.starts[strongest["column"] : strongest["column"] + 2])
        column = np.zeros(design.n)
        column[design.rows[entries] if len(design.rows) else slice(None)] = design.values[entries]
        fitted = y + self.space.rows.residual[0] / np.where(weights > 0, weights, 1.0)
        scores = (fitted, column * np.sign(strongest["target"]))
        return any(score[successes].min() > score[failures].max() + 1e-9 for score in scores)
