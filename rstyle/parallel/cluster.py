"""Starting, stopping and recognising clusters."""

import os
import sys
from typing import Any

from rstyle.base.arguments import checked, choice, flag, whole
from rstyle.parallel.backend import Cluster
from rstyle.parallel.tasks import core_count

MOST_WORKERS_PER_CORE = 4
MOST_WORKERS_ANYWHERE = 64
LOCAL_HOSTS = ("localhost", "127.0.0.1")


@checked
def detectCores(logical: bool = True) -> int:
    """The number of cores that this process may use.

    Args:
        logical: If False, count a core with several hardware threads once.

    Example:
        >>> from rstyle import *
        >>> detectCores() >= 1
        True
    """
    if flag("logical", logical):
        return core_count()
    import psutil

    return min(core_count(), psutil.cpu_count(logical=False) or core_count())


@checked
def makeCluster(spec: Any, type: str = "PSOCK") -> Cluster:
    """Start workers on this machine, or connect to a Dask scheduler, for use as `cl`.

    A script needs no `__main__` guard. The cluster is also a context manager.

    Args:
        spec: The number of workers, or a scheduler's address such as "tcp://host:8786".
        type: "PSOCK" starts new Python processes. "FORK" copies this one, which is quicker, but
            not possible on Windows.

    Example:
        >>> from rstyle import *
        >>> with makeCluster(2) as cl:
        ...     print(cl)
        PSOCK cluster with 2 nodes on host 'localhost'
    """
    type = choice("type", type.upper() if isinstance(type, str) else type, ("PSOCK", "FORK"))
    if isinstance(spec, str) and "://" in spec:
        if type == "FORK":
            raise ValueError("type='FORK' is for workers on this machine, not for an address.")
        return _connect_to_dask(spec)
    if type == "FORK" and not hasattr(os, "fork"):
        raise ValueError("This system cannot fork. Use type='PSOCK'.")
    from rstyle.parallel.pool import Pool

    return Pool(_pool_size(spec), type)


def _pool_size(spec: Any) -> int:
    if isinstance(spec, str | list | tuple):
        hosts = [spec] if isinstance(spec, str) else spec
        if not all(host in LOCAL_HOSTS for host in hosts):
            raise ValueError(
                f"spec must be a number of workers, not {spec!r}. For other machines, start Dask "
                "there and pass its scheduler's address, as in makeCluster('tcp://host:8786')."
            )
        spec = len(hosts)
    most = max(MOST_WORKERS_ANYWHERE, MOST_WORKERS_PER_CORE * core_count())
    return whole("spec (the number of workers)", spec, 1, most)


def _connect_to_dask(address: str) -> Cluster:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError(
            'A cluster at an address needs Dask. In rstyle\'s checkout, run: pip install ".[dask]"'
        ) from error
    from rstyle.parallel.dask_cluster import DaskCluster

    try:
        client = Client(address)
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address}. Start one there with `dask scheduler --host "
            "IP --dashboard-address 127.0.0.1:8787`, where IP is its address on a private network: "
            "anyone who can reach it can run code on its workers."
        ) from error
    return DaskCluster.of(client)


@checked
def stopCluster(cl: Any) -> None:
    """End a pool's workers, or close a Dask client. Stopping twice is harmless.

    Args:
        cl: What `makeCluster` gave, or a Dask client. None does nothing.

    Example:
        >>> from rstyle import *
        >>> cl = makeCluster(1)
        >>> stopCluster(cl)
        >>> cl
        PSOCK cluster with 1 node on host 'localhost' (stopped)
    """
    if _is_dask_client(cl):
        cl.close()
    elif isinstance(cl, Cluster):
        cl.stop()
    else:
        check_cluster(cl)


def check_cluster(cl: Any) -> Cluster | None:
    """`cl` as a running Cluster, or None for this machine's threads. Anything else is refused."""
    if cl is None:
        return None
    if _is_dask_client(cl):
        from rstyle.parallel.dask_cluster import DaskCluster

        cl = DaskCluster.of(cl)
    if not isinstance(cl, Cluster):
        advice = f" For {cl} workers, write makeCluster({cl})." if isinstance(cl, int) else ""
        raise TypeError(
            "cl must be a cluster from makeCluster(), a Dask client, or None for this machine's "
            f"threads, not a {type(cl).__name__}.{advice}"
        )
    cl.require_running()
    return cl


def _is_dask_client(cl: Any) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(cl, distributed.Client)
