"""R's random stream: Mersenne Twister, inversion for normals, rejection for indices."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, choice, flag, number, whole
from rstyle.base.holding import holding
from rstyle.base.memory import require_memory
from rstyle.base.positions import Positions
from rstyle.jit.kernels import kernel

# Beyond this R stops listing the population, and we stop following it draw for draw.
LARGEST_LISTED_POPULATION = 10**7


class Stream:
    """One sequence of R's random numbers. Without a seed it starts from the system's entropy."""

    def __init__(self, seed: int | None = None) -> None:
        self.lock = threading.RLock()
        self.rounding = False
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        with self.lock:
            self._seed = seed
            self._bits: np.random.MT19937 | None = None
            # How many sets of task streams have been derived since seeding.
            self.branches = 0

    @property
    def bits(self) -> np.random.MT19937:
        """Built on first use, because most tasks that get a stream never draw from it."""
        with self.lock:
            if self._bits is None:
                self._bits = np.random.MT19937()
                if self._seed is not None:
                    scrambled = [self._seed]
                    for _ in range(51 + 624):
                        scrambled.append((69069 * scrambled[-1] + 1) % 2**32)
                    state: Any = {"key": np.array(scrambled[-624:], dtype=np.uint32), "pos": 624}
                    self._bits.state = {"bit_generator": "MT19937", "state": state}
            return self._bits

    def uniforms(self, count: int) -> np.ndarray:
        require_memory(16 * count, f"{count:,} random numbers", "Draw fewer at a time.")
        with self.lock:
            return np.maximum(self.bits.random_raw(count), 0.5) / 2**32

    def indices(self, population: int, size: int, replace: bool = False) -> np.ndarray:
        """What R's `sample.int(population, size, replace)` gives, less one."""
        if population > LARGEST_LISTED_POPULATION:
            return self.generator().choice(population, size, replace)
        remaining = np.arange(0 if replace else population, dtype=np.int64)
        fill = partial(_draw, population=population, remaining=remaining, rounding=self.rounding)
        return self.by_rejection(size, fill)

    def by_rejection(self, size: int, fill: Callable[..., tuple[int, int]]) -> np.ndarray:
        """Whole numbers that each take one or more uniforms.

        `fill(uniforms, drawn, filled)` goes as far as it can, and says how many it has filled in
        all, and how many uniforms it used.
        """
        drawn = np.empty(size, dtype=np.int64)
        filled, spare = 0, np.empty(0)
        with self.lock:
            # Each number needs at least one uniform, so this never draws more than R would.
            while filled < size:
                uniforms = np.concatenate([spare, self.uniforms(size - filled)])
                filled, used = fill(uniforms, drawn, filled)
                spare = uniforms[used:]
        return drawn

    def generator(self) -> np.random.Generator:
        """For draws that follow the seed without being R's."""
        return np.random.default_rng(self.seeds(4))

    def seeds(self, count: int) -> np.ndarray:
        """32-bit seeds (as int64) for work that has generators of its own, such as trees."""
        return (self.uniforms(count) * 2**32).astype(np.int64)


@kernel()
def _draw(
    uniforms: np.ndarray,
    drawn: np.ndarray,
    filled: int,
    population: int,
    remaining: np.ndarray,
    rounding: bool,
) -> tuple[int, int]:
    """Fill `drawn` until the uniforms run out. An empty `remaining` means with replacement."""
    used = 0
    bits = 62
    while filled < len(drawn):
        bound = population - filled if len(remaining) else population
        while bits > 0 and (1 << (bits - 1)) >= bound:
            bits -= 1
        chunks = 1 if rounding else bits // 16 + 1
        if used + chunks > len(uniforms):
            break
        index = 0
        for chunk in range(chunks):
            index = 65536 * index + int(65536 * uniforms[used + chunk])
        index = int(bound * uniforms[used]) if rounding else index & ((1 << bits) - 1)
        used += chunks
        if index < bound:
            drawn[filled] = index
            if len(remaining):
                drawn[filled] = remaining[index]
                remaining[index] = remaining[bound - 1]
            filled += 1
    return filled, used


_shared_stream = Stream()
_task_stream: ContextVar[Stream | None] = ContextVar("task_stream", default=None)


def stream() -> Stream:
    """The stream that `set_seed` seeds and that every random choice must come from."""
    return _task_stream.get() or _shared_stream


def private_stream(seed: int) -> AbstractContextManager[object]:
    """Give this thread a stream of its own for a while, and leave the shared one untouched."""
    return holding(_task_stream, Stream(seed))


@checked
def set_seed(seed: int, sample_kind: str = "Rejection") -> None:
    """Seed the random stream, as R's `set.seed`. numpy's own stream is not affected.

    Args:
        seed: A whole number.
        sample_kind: "Rounding" samples as R did before 3.6, until the next `set_seed`.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> runif(2)
        array([0.26550866, 0.3721239 ])
    """
    rounding = choice("sample_kind", sample_kind, ("Rejection", "Rounding")) == "Rounding"
    stream().seed(whole("seed", seed, -(2**31) + 1, 2**31 - 1))
    stream().rounding = rounding


@checked
def runif(n: int, min: Any = 0, max: Any = 1) -> np.ndarray:
    """Uniform random numbers, the same as R's after the same seed.

    Args:
        n: How many.
        min: The lower limit: a number, or a vector that is recycled.
        max: The upper limit, likewise.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> runif(2, max=10)
        array([2.65508663, 3.721239  ])
    """
    values = recycled("min", min, n)
    width = recycled("max", max, n) - values
    if np.any(width < 0):
        raise ValueError("max must be at least min.")
    varies = width > 0  # R draws nothing for the others.
    values[varies] += width[varies] * stream().uniforms(int(varies.sum()))
    return values


@checked
def rnorm(n: int, mean: Any = 0, sd: Any = 1) -> np.ndarray:
    """Normal random numbers, the same as R's after the same seed.

    Args:
        n: How many.
        mean: A number, or a vector that is recycled.
        sd: The standard deviation, likewise.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> rnorm(2)
        array([-0.62645381,  0.18364332])
    """
    from scipy.special import ndtri

    values, spread = recycled("mean", mean, n), recycled("sd", sd, n)
    if np.any(spread < 0):
        raise ValueError("sd must not be negative.")
    varies = spread > 0  # R draws nothing for the others.
    coarse, fine = stream().uniforms(2 * int(varies.sum())).reshape(-1, 2).T
    values[varies] += spread[varies] * ndtri((np.floor(2**27 * coarse) + fine) / 2**27)
    return values


def recycled(name: str, values: Any, n: int) -> np.ndarray:
    count = whole("n", n)
    require_memory(48 * count, f"{count:,} random numbers", "Draw fewer at a time.")
    vector = np.asarray(values, dtype=float).ravel()
    if vector.size == 0 or not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite numbers.")
    return np.tile(vector, -(-count // vector.size))[:count]


@checked
def sample_int(
    n: int, size: float | None = None, replace: bool = False, prob: Any = None
) -> Positions:
    """Random positions from 0 to n − 1: what R's `sample(1:n, size)` gives, less one.

    Args:
        n: The size of the population. Draws equal R's up to 10 million, without `prob`.
        size: How many to draw; all by default. A fraction is rounded down, as in R.
        replace: Whether a position can be drawn again.
        prob: Weights, one per position.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> sample_int(214, 5)
        array([ 67, 166, 128, 161,  42])
    """
    population = whole("n", n, 0, 2**62)
    count = population if size is None else int(number("size", size, 0))
    replace = flag("replace", replace)
    if count > population and not (replace and population):
        way_out = " without replace=True" if population else ""
        raise ValueError(f"Cannot draw size={count} from {population} items{way_out}.")
    require_memory(32 * count, f"A sample of {count:,}", "Pass a smaller size.")
    if prob is None:
        return stream().indices(population, count, replace).view(Positions)
    return _weighted_indices(population, count, replace, prob).view(Positions)


def _weighted_indices(population: int, size: int, replace: bool, prob: Any) -> np.ndarray:
    weights = np.asarray(prob, dtype=float)
    if weights.shape != (population,):
        raise ValueError(f"prob has {weights.size} values, for {population} items.")
    if not np.isfinite(weights).all() or np.any(weights < 0):
        raise ValueError("prob must be finite and not negative.")
    possible = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    if len(possible) < (1 if replace else size):
        raise ValueError(f"prob has too few positive values to draw size={size}.")
    if replace:
        cumulative = np.cumsum(weights[possible])
        return possible[np.searchsorted(cumulative, cumulative[-1] * stream().uniforms(size))]
    # Items arrive after exponential waits, in the order of successive weighted draws.
    waits = -np.log(stream().uniforms(len(possible))) / weights[possible]
    return possible[np.argsort(waits)[:size]]


@checked
def sample(x: Any, size: float | None = None, replace: bool = False, prob: Any = None) -> Any:
    """A random sample of the items of `x`, the same as R's after the same seed.

    Args:
        x: A vector, list, range, Series or factor. For positions, use `sample_int`.
        size: How many to draw; all by default, which shuffles.
        replace: Whether an item can be drawn again.
        prob: Weights, one per item. The distribution is R's; the draws may not be.

    Example:
        >>> from rstyle import *
        >>> set_seed(1)
        >>> sample(range(1, 215), 5)
        array([ 68, 167, 129, 162,  43])
    """
    if isinstance(x, Real):
        arguments = f"{x}" if size is None else f"{x}, {size}"
        raise TypeError(
            f"sample() takes the items to draw from. For positions, which count from 0, "
            f"write sample_int({arguments})."
        )
    if isinstance(x, range):
        drawn = sample_int(len(x), size, replace, prob)
        return drawn if (x.start, x.step) == (0, 1) else x.start + x.step * np.asarray(drawn)
    items = x if isinstance(x, pd.Series | pd.Categorical | pd.Index) else np.asarray(x)
    if items.ndim != 1:
        raise TypeError(
            "sample() takes a vector. For rows, write x.iloc[sample_int(len(x), size)]."
        )
    return items.take(np.asarray(sample_int(len(items), size, replace, prob)))
