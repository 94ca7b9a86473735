"""Where the chunks of a Dask array are, and whether the workers have room for a fit on them."""

import asyncio
import time
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
import scipy.sparse as sp
from dask.core import flatten
from dask.utils import format_bytes
from distributed import wait

from fenchel._arrays import copied_itemsize

# Shares of a worker's memory limit. Dask kills it at the first, and a fit adds a quarter of X.
_FATAL_SHARE = 0.95
_SHARE_FOR_X = 0.75
_LEAST_SHARE_FOR_X = 0.25  # workers whose limit is that small are threads, which nothing kills
_PROCESS_BYTES = 200e6  # of a worker that has imported this package and holds no data
_INDEX_BYTES = 4  # the least that a sparse block stores beside each value
# How long a cluster may compute nothing while chunks are missing: time for workers to start.
_PATIENCE_S = 300.0
_WATCH_EVERY_S = 1.0


def keys_of(array: Any) -> list[Any]:
    return list(flatten(array.__dask_keys__()))


def _is_persisted(client: Any, array: Any) -> bool:
    graph = array.__dask_graph__()
    return all(getattr(graph[key], "key", None) == key for key in keys_of(array)) and all(
        getattr(value, "client", None) is client for value in graph.values()
    )


def persisted(client: Any, array: Any) -> Any:
    return array if _is_persisted(client, array) else client.persist(array)


def _workers(client: Any) -> dict[str, dict[str, Any]]:
    workers: dict[str, dict[str, Any]] = client.sync(client.scheduler.identity)["workers"]
    return workers


def _copies(X: Any) -> float:
    """What a fit holds of X over what is stored, which is more where it has to convert it."""
    dtype = np.dtype(getattr(X, "dtype", float))
    return 1 + copied_itemsize(dtype) / dtype.itemsize


def _room(limit: float) -> float:
    share = max(_FATAL_SHARE - _PROCESS_BYTES / limit, _LEAST_SHARE_FOR_X)
    return min(share, _SHARE_FOR_X) * limit


def _require_room(needed: float, limits: list[float], holder: str, remedy: str) -> None:
    if needed > (room := sum(map(_room, limits))):
        raise ValueError(
            f"X needs {format_bytes(int(needed))} on {holder}, where the memory limit is "
            f"{format_bytes(int(sum(limits)))}. A fit keeps X in memory, and has "
            f"{format_bytes(int(room))} of that for it: {remedy}"
        )


def require_room_to_compute(client: Any, X: Any) -> None:
    """Of a dense X that is still to be computed, only the shape is needed to tell."""
    futures = X.__dask_graph__().values()
    is_there = _is_persisted(client, X) and all(f.status == "finished" for f in futures)
    if is_there or not isinstance(X._meta, np.ndarray):
        return
    limits = [worker["memory_limit"] or np.inf for worker in _workers(client).values()]
    if not limits:
        return
    if_sparse = "If its blocks are sparse, say so in the array's meta"
    _require_room(
        X.nbytes * _copies(X), limits, "the workers", f"add workers or memory. {if_sparse}"
    )
    largest = _copies(X) * X.itemsize * float(np.prod(X.chunksize, dtype=float))
    _require_room(largest, [max(limits)], "one worker", f"use smaller chunks. {if_sparse}")


def _bytes_in_a_fit(block: Any) -> float:
    """Not Dask's own measure, which in many versions misses SciPy's sparse arrays."""
    if not sp.issparse(block):
        return float(getattr(block, "nbytes", 0)) * _copies(block)
    return float(block.nnz * (block.dtype.itemsize + _INDEX_BYTES)) * _copies(block)


async def require_room_to_fit(worker: Any, keys: list[Any]) -> None:
    """On a worker, before it takes hold of its blocks and so keeps Dask from spilling them."""
    needed = 0.0
    for key in keys:
        needed += _bytes_in_a_fit(worker.data[key])
        await asyncio.sleep(0)  # it may have come from disk, and the worker has other duties
    limit = worker.memory_manager.memory_limit or np.inf
    remedy = "add workers or memory, or spread X with client.rebalance()"
    _require_room(needed, [limit], f"the worker {worker.address}", remedy)


def _is_computing(client: Any) -> bool:
    tasks = client.processing()
    return any(tasks.get(at) and w["status"] == "running" for at, w in _workers(client).items())


def _wait_a_while(future: Any) -> None:
    try:
        wait(future, timeout=_WATCH_EVERY_S)
    except TimeoutError:
        pass
    except CancelledError as error:
        raise ConnectionError(
            f"the chunk {future.key} is gone, and Dask cannot compute it again: has the scheduler "
            "gone? Scattered data survive the loss of a worker only if they are replicated"
        ) from error


def locate(client: Any, arrays: list[Any]) -> dict[Any, Any]:
    """The workers that have each chunk, once any that were lost have been computed again."""
    futures = [future for array in arrays for future in array.__dask_graph__().values()]
    last_busy = time.monotonic()
    while True:
        for future in futures:
            if future.status != "finished":
                _wait_a_while(future)
            if future.status == "error":
                future.result()
            if future.status != "finished":
                break
        else:
            holders: dict[Any, Any] = client.who_has(futures)
            if all(holders.values()):
                return holders
            time.sleep(0.05)  # for the client to hear of the loss
        if _is_computing(client):
            last_busy = time.monotonic()
        elif time.monotonic() - last_busy > _PATIENCE_S:
            raise TimeoutError(
                f"chunks of the data are missing, and the cluster has computed nothing for "
                f"{_PATIENCE_S:g} s: has it no workers, or have they paused for want of memory?"
            )
