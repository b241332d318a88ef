"""R's parallel functions: parLapply, parSapply, clusterExport, clusterCall and their seeds."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from rstyle.base.arguments import checked, flag, whole
from rstyle.base.errors import suggestion, user_frame
from rstyle.base.random import Stream, private_stream, stream
from rstyle.parallel.backend import Cluster
from rstyle.parallel.cluster import check_cluster
from rstyle.parallel.mapping import parallel_map, worker_count
from rstyle.parallel.tasks import check_interrupt, labelled

if TYPE_CHECKING:
    from rstyle.parallel.session import Session

CHUNKS_PER_WORKER = 32
# So that a chunk of small fits is short enough to be tried on the caller's thread.
LARGEST_TIMED_CHUNK = 100

# What clusterSetRNGStream has seeded.
_streams: WeakKeyDictionary[Cluster, Stream] = WeakKeyDictionary()


def parLapply(
    cl: Any,
    X: Any,
    fun: Callable[..., Any],
    *args: Any,
    chunk_size: int | None = None,
    verb: int | None = None,
    **kwargs: Any,
) -> list[Any] | dict[Any, Any]:
    """Call `fun` on each element of `X`, in parallel.

    Lambdas and a notebook's functions work, and take the variables that they use with them. Each
    element has its own random stream, so results do not depend on the number of workers.

    Args:
        cl: A cluster, a Dask client, or None for this machine's threads.
        X: Anything that can be looped over. A dict gives a dict of results, and so does a data
            frame, whose elements are its columns.
        fun: The function.
        *args: More arguments for `fun`.
        chunk_size: How many elements go to a worker at a time.
        verb: Whether to show a progress bar. By default it shows after two seconds.
        **kwargs: More arguments for `fun`.

    Example:
        >>> from rstyle import *
        >>> with makeCluster(2) as cl:
        ...     parLapply(cl, [1, 2, 3], lambda x, power: x**power, power=2)
        [1, 4, 9]
    """
    return apply_each(cl, X, fun, args, kwargs, chunk_size, verb)


def apply_each(
    cl: Any,
    X: Any,
    fun: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    chunk_size: int | None = None,
    verb: int | None = None,
    alike: bool = False,
) -> Any:
    """`parLapply`. `alike` is as for `parallel_map`."""
    cluster = check_cluster(cl)
    function: Any = _WithArguments(_callable("fun", fun), args, kwargs)
    names, items = _elements(X)
    if chunk_size is None:
        chunk_size = max(1, len(items) // (CHUNKS_PER_WORKER * worker_count(cluster)))
        if alike and cluster is None:
            chunk_size = min(chunk_size, LARGEST_TIMED_CHUNK)
    size = whole("chunk_size", chunk_size, 1)
    labels = range(len(items)) if names is None else names
    elements = list(zip(labels, items, _seeds(cluster, len(items)), strict=True))
    chunks = [elements[start : start + size] for start in range(0, len(elements), size)]
    function = portable(cluster, function, items, args, kwargs)
    parts = parallel_map(
        _apply_to_chunk, chunks, shared=function, cl=cluster, verb=verb, alike=alike,
        description="batches",
    )  # fmt: skip
    results = [result for part in parts for result in part]
    return results if names is None else dict(zip(names, results, strict=True))


def parSapply(
    cl: Any,
    X: Any,
    FUN: Callable[..., Any],
    *args: Any,
    simplify: bool = True,
    USE_NAMES: bool = True,
    **kwargs: Any,
) -> Any:
    """`parLapply`, with the results simplified as R's `sapply` does.

    Single values give a vector. Vectors of one length give a matrix with a column per element.
    Either is a pandas object if there are names for it. Anything else stays a list or dict.

    Args:
        cl: A cluster, a Dask client, or None for this machine's threads.
        X: Anything that can be looped over.
        FUN: The function.
        *args: More arguments for `FUN`.
        simplify: If False, give a list or dict.
        USE_NAMES: Whether text elements name their own results.
        **kwargs: `parLapply`'s `chunk_size` and `verb`, and more arguments for `FUN`.

    Example:
        >>> from rstyle import *
        >>> parSapply(None, range(4), lambda x: x**2)
        array([0, 1, 4, 9])
    """
    simplify, use_names = flag("simplify", simplify), flag("USE_NAMES", USE_NAMES)
    check_cluster(cl)
    names, items = _elements(X)
    applied = parLapply(cl, items if names is None else X, _callable("FUN", FUN), *args, **kwargs)
    results = list(applied.values()) if isinstance(applied, dict) else applied
    if isinstance(X, pd.Series) and not X.index.equals(pd.RangeIndex(len(X))):
        names = list(X.index)
    elif names is None and use_names and items and all(isinstance(item, str) for item in items):
        names = items
    simplified = _simplified(results, names) if simplify else None
    if simplified is not None:
        return simplified
    if names is None or len(set(names)) < len(names):
        return results
    return dict(zip(names, results, strict=True))


@checked
def clusterExport(cl: Any, varlist: str | Sequence[str], envir: Any = None) -> None:
    """Copy variables to the workers, where functions then find them as global variables.

    This is optional: it saves sending a large variable with every call. As in R, the workers keep
    the exported value until you export it again.

    Args:
        cl: A cluster or a Dask client. With None, threads already see your variables.
        varlist: The variables' names.
        envir: A dict to take them from; by default the caller's variables.

    Example:
        >>> from rstyle import *
        >>> with makeCluster(1) as cl:
        ...     clusterExport(cl, "rate", envir={"rate": 10})
        ...     parLapply(cl, [1, 2], lambda x: rate * x)
        [10, 20]
    """
    cluster, frame = check_cluster(cl), user_frame()[0]
    names = [varlist] if isinstance(varlist, str) else varlist
    if isinstance(names, Mapping) or not (
        isinstance(names, Iterable) and all(isinstance(name, str) for name in names)
    ):
        raise TypeError(
            'varlist takes the names of variables, as in clusterExport(cl, ["x", "y"]).'
        )
    if envir is not None and not isinstance(envir, Mapping):
        raise TypeError(f"envir must be a dict, not a {type(envir).__name__}.")
    visible = ChainMap(frame.f_locals, frame.f_globals)
    source = visible if envir is None else envir
    for name in names:
        if name not in source:
            raise NameError(f"There is no variable {name!r} to export.{suggestion(name, source)}")
        if cluster is None and (name not in visible or visible[name] is not source[name]):
            raise ValueError(f"With cl=None, functions see your own variables: assign {name!r}.")
    for name in names:
        if cluster:
            _session(cluster).export(cluster, frame.f_globals, name, source[name])


def clusterCall(cl: Any, fun: Callable[..., Any], *args: Any, **kwargs: Any) -> list[Any]:
    """Call `fun` once in each worker, and give the results.

    Global variables that it assigns stay on the worker. A call that assigns one, or that returns
    None, counts as set-up: a worker that replaces a dead one repeats it.

    Args:
        cl: A cluster or a Dask client. With None, `fun` is called once, here.
        fun: The function.
        *args: Its arguments.
        **kwargs: Its named arguments.

    Example:
        >>> from rstyle import *
        >>> with makeCluster(2) as cl:
        ...     clusterCall(cl, lambda x, y: x + y, 1, y=2)
        [3, 3]
    """
    cluster = check_cluster(cl)
    function = _WithArguments(_callable("fun", fun), args, kwargs)
    if cluster is None:
        with private_stream(_seeds(None, 1)[0]):
            return [function()]
    home = user_frame()[0].f_globals
    return _session(cluster).call(cluster, home, function, (args, kwargs), _seeds(cluster, 1)[0])


@checked
def clusterSetRNGStream(cl: Any, iseed: int | None = None) -> None:
    """Seed the random streams of this cluster's later `parLapply`, `parSapply` and `clusterCall`.

    Without this they follow `set_seed`, and `clusterSetRNGStream(cl, n)` gives the numbers that
    `set_seed(n)` would. Models always follow `set_seed`.

    Args:
        cl: A cluster or a Dask client.
        iseed: A whole number, or None to follow `set_seed` again.

    Example:
        >>> from rstyle import *
        >>> with makeCluster(2) as cl:
        ...     clusterSetRNGStream(cl, 1)
        ...     first = parLapply(cl, range(3), lambda i: runif(1)[0])
        ...     clusterSetRNGStream(cl, 1)
        ...     first == parLapply(cl, range(3), lambda i: runif(1)[0])
        True
    """
    cluster = check_cluster(cl)
    if cluster is None:
        raise ValueError("With cl=None, the tasks' streams follow set_seed(). Call that instead.")
    if iseed is None:
        _streams.pop(cluster, None)
    else:
        _streams[cluster] = Stream(whole("iseed", iseed, -(2**31) + 1, 2**31 - 1))


def portable(cl: Any, function: Callable[..., Any], *inputs: Any) -> Callable[..., Any]:
    """A user's function for `cl`'s tasks, with the variables that its formulas name.

    `inputs` are any of its arguments that may hold formulas.
    """
    if (cluster := check_cluster(cl)) is None:
        return function
    return _session(cluster).function(function, user_frame()[0].f_globals, inputs)


def _seeds(cluster: Cluster | None, count: int) -> list[int]:
    """Fresh seeds that follow from the stream's state. As in R, the stream does not advance."""
    source = (_streams.get(cluster) if cluster else None) or stream()
    with source.lock:
        state = source.bits.state["state"]
        source.branches += 1
        entropy = np.append(state["key"], [state["pos"], source.branches]).astype(np.uint32)
    return np.random.SeedSequence(entropy).generate_state(count).tolist()


def _session(cluster: Cluster) -> "Session":
    from rstyle.parallel.session import Session

    return Session.of(cluster)


@dataclass(frozen=True)
class _WithArguments:
    """A function whose extra arguments come after the element, as R's `...` do."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __call__(self, *element: Any) -> Any:
        try:
            return self.function(*element, *self.args, **self.kwargs)
        except SystemExit as exit:  # Passed on, it would end the caller's script in silence.
            code = "" if exit.code is None else repr(exit.code)
            raise RuntimeError(f"The function called sys.exit({code}).") from exit

    def seeded(self, seed: int) -> Callable[..., Any]:
        """Threads leave the caller's numpy and `random` alone, unlike a WorkerFunction."""
        return self


def _apply_to_chunk(function: Any, chunk: list[tuple[Any, Any, int]]) -> list[Any]:
    results = []
    for label, item, seed in chunk:
        check_interrupt()
        with labelled(f"element {label!r}"), private_stream(seed):
            results.append(function.seeded(seed)(item))
    return results


def _callable(name: str, function: Any) -> Callable[..., Any]:
    if not callable(function):
        raise TypeError(f"{name} must be a function, not a {type(function).__name__}.")
    return function


def _elements(X: Any) -> tuple[list[Any] | None, list[Any]]:
    """The names, if it has any, and the elements of what R would call a list."""
    if isinstance(X, pd.DataFrame) and X.columns.has_duplicates:
        raise ValueError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}.")
    if isinstance(X, Mapping | pd.DataFrame):
        return list(X), [X[name] for name in X]
    if isinstance(X, str):
        return None, [X]
    if not isinstance(X, Iterable):
        advice = f" For 0 to {X - 1}, write range({X})." if isinstance(X, int) else ""
        raise TypeError(f"X must be something to loop over, not a {type(X).__name__}.{advice}")
    return None, list(X)


def _simplified(results: list[Any], names: list[Any] | None) -> Any:
    """A vector or a matrix of the results, or None if they do not make one."""
    vectors = [_as_vector(result) for result in results]
    if any(vector is None for vector in vectors) or len({len(v) for v in vectors}) != 1:
        return None
    if not len(vectors[0]):
        return None
    # numpy would turn numbers into text to make them one type with other text.
    mixed = len({vector.dtype.kind in "US" for vector in vectors}) > 1
    matrix = np.stack([v.astype(object) for v in vectors] if mixed else vectors, axis=1)
    if len(matrix) == 1:
        return matrix[0] if names is None else pd.Series(matrix[0], index=names)
    rows = [result.index for result in results if isinstance(result, pd.Series)]
    if any(not index.equals(rows[0]) for index in rows):
        return None
    if names is None and not rows:
        return matrix
    return pd.DataFrame(matrix, index=rows[0] if rows else None, columns=names)


def _as_vector(result: Any) -> Any:
    single = (Number, str, np.generic)
    if isinstance(result, list | tuple) and all(isinstance(value, single) for value in result):
        mixed = len({isinstance(value, str) for value in result}) > 1
        return np.array(result, dtype=object if mixed else None)
    if isinstance(result, (*single, np.ndarray, pd.Series)):
        return np.asarray(result).ravel(order="F")
    return None
