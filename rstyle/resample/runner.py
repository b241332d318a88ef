"""The one fold runner: in parallel, within the memory limit, with progress and labelled errors."""

import copy
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from rstyle.base.random import private_stream, stream
from rstyle.parallel.mapping import parallel_map
from rstyle.resample.folds import Folds

# What a running fold holds for each number that x stores: its copy, and the solver's memory.
FOLD_BYTES_PER_NUMBER = 16


def cross_validate(
    function: Callable[[Any, Any, Any], Any],
    shared: Any,
    folds: Folds,
    x: Any,
    *,
    with_full_fit: bool = False,
    draws: bool = False,
    cl: Any = None,
    verb: Any = None,
) -> list[Any]:
    """`function(shared, train, test)` for each of `folds.used`, given the rows' positions.

    With `with_full_fit`, `function(shared, None, None)` runs beside them, and its result is first.
    With `draws` it may draw random numbers, from a stream per fold. The caller's is untouched.
    `x.size` tells how much memory a fold takes. Inside another task, the folds run in turn.
    """
    tasks = [None] * with_full_fit + folds.used
    labels = ["all rows" if fold is None else f"fold {fold + 1}" for fold in tasks]
    job = function, shared, folds, _peek_seeds(folds.count + 1) if draws else None
    return _run(_run_fold, tasks, x, shared=job, labels=labels, cl=cl, verb=verb, alike=True)


def cross_validate_each(
    function: Callable[[Any, Any, np.ndarray, np.ndarray], Any],
    settings: Mapping[Any, Any],
    shared: Any,
    folds: Folds,
    x: Any,
    *,
    cl: Any = None,
    verb: Any = None,
) -> dict[Any, list[Any]]:
    """For each named setting, `function(setting, shared, train, test)` in each of `folds.used`.

    The function may draw random numbers. There is a seed per fold, not per fit, so a setting's
    results depend neither on the other settings nor on the number of workers.
    """
    names = list(settings)
    tasks = [(which, fold) for fold in folds.used for which in range(len(names))]
    labels = [f"{names[which]}, fold {fold + 1}" for which, fold in tasks]
    functions = [partial(function, setting) for setting in settings.values()]
    job = functions, shared, folds, stream().seeds(folds.count)
    results = _run(_run_setting, tasks, x, shared=job, labels=labels, cl=cl, verb=verb)
    return {name: results[which :: len(names)] for which, name in enumerate(names)}


def _run(function: Any, tasks: list[Any], x: Any, **how: Any) -> list[Any]:
    task_bytes = FOLD_BYTES_PER_NUMBER * x.size
    return parallel_map(function, tasks, description="folds", task_bytes=task_bytes, **how)


def _peek_seeds(count: int) -> np.ndarray:
    """Seeds from a copy of the stream, so that the next draws are still R's."""
    with stream().lock:
        return copy.deepcopy(stream().bits).random_raw(count)


def _run_fold(job: tuple[Callable[..., Any], Any, Folds, Any], fold: int | None) -> Any:
    function, shared, folds, seeds = job
    seed = None if seeds is None else int(seeds[-1 if fold is None else fold])
    with nullcontext() if seed is None else private_stream(seed):
        return function(shared, *((None, None) if fold is None else folds.split(fold)))


def _run_setting(job: tuple[list[Any], Any, Folds, np.ndarray], task: tuple[int, int]) -> Any:
    (functions, shared, folds, seeds), (which, fold) = job, task
    return _run_fold((functions[which], shared, folds, seeds), fold)
