"""One worker's side of a fit on a cluster. The client calls the functions here with `Client.run`.

They run outside the scheduler's queue: the members wait for each other, so a fit whose tasks got
threads on only some workers would never end. Only `attend` is a task, and nothing waits for it.
"""

import asyncio
import copy
import functools
import queue
import threading
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from distributed import get_worker, secede
from distributed.utils_comm import gather_from_workers

from fenchel._arrays import Floats, are_exact_floats, as_block, as_floats
from fenchel._backends.communicator import Communicator, Disconnected
from fenchel._backends.placement import require_room_to_fit
from fenchel._native import blas_libraries, core, serial_blas, without_duplicates

# A client that has not answered a callback by then is taken to be gone.
_PATIENCE_S = 3600
_WATCH_EVERY_S = 1.0


class Stored(NamedTuple):
    """An array whose chunks are on the cluster, each with the workers that have it."""

    chunks: dict[Any, list[str]]


class Piece(NamedTuple):
    """A block of X."""

    key: Any
    first: int  # its first row or column
    shape: tuple[int, int]  # as the array's chunks declare it


@dataclass
class Share:
    """What one member works on."""

    split: str
    blocks: list[Piece]
    per_sample: dict[str, Any]  # y, sample_weight and offset: arrays, or Stored
    has_labels: bool
    has_duplicates: bool


@dataclass
class Relay:
    """Stands for one of the client's callbacks."""

    index: int


class Event(NamedTuple):
    kind: str  # "call", "done" or "failed"
    content: Any
    fingerprint: int = 0
    rounds: int = 0
    bytes_sent: int = 0


class _Member:
    def __init__(self, comm: Communicator) -> None:
        self.comm = comm
        self.X: Any = None
        self.per_sample: dict[str, Floats] = {}
        self.checkpoint: tuple[Floats, Floats, float] | None = None
        self.events: asyncio.Queue[Event] = asyncio.Queue()
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.is_dismissed = threading.Event()
        self._loop = asyncio.get_running_loop()

    def load(self, share: Share, blocks: list[Any], chunks: dict[str, list[Any]]) -> None:
        blocks = [as_block(block) for block in blocks]
        if share.has_duplicates:
            blocks = [without_duplicates(b) if sp.issparse(b) else b for b in blocks]
        placed = []
        for piece, block in zip(share.blocks, blocks, strict=True):
            if block.shape != piece.shape:
                raise ValueError(
                    f"a block of X has shape {block.shape}, but X.chunks declares {piece.shape}: "
                    "does a call of map_blocks lack its argument chunks?"
                )
            placed.append((piece.first, block))
        self.X = SimpleNamespace(backend=share.split, comm=self.comm, blocks=placed)
        for name, parts in chunks.items():
            if name == "y" and share.has_labels and not all(map(are_exact_floats, parts)):
                raise ValueError("y has labels beyond 2**53: pass y.compute() instead")
            self.per_sample[name] = np.concatenate([as_floats(name, part, 2) for part in parts])

    def fit(self, function: str, keywords: dict[str, Any], arguments: tuple[Any, ...]) -> None:
        keywords = {name: self._local(value) for name, value in keywords.items()} | self.per_sample
        keywords["checkpoint"] = lambda *model: setattr(self, "checkpoint", model)
        y, comm = keywords.pop("y"), self.comm
        try:
            with serial_blas:
                result = getattr(core, function)(self.X, y, keywords, *map(self._local, arguments))
        except Exception as error:
            self._tell(Event("failed", error))
        else:
            content = result if comm.rank == 0 else None
            self._tell(Event("done", content, _fingerprint(result), comm.rounds, comm.bytes_sent))
        finally:
            self.X, self.per_sample = None, {}  # even if the client has gone, and never dismisses

    def _tell(self, event: Event) -> None:
        self._loop.call_soon_threadsafe(self.events.put_nowait, event)

    def _local(self, value: Any) -> Any:
        return self._relay(value.index) if isinstance(value, Relay) else value

    def _relay(self, index: int) -> Callable[..., Any]:
        def ask(*arguments: Any) -> Any:
            self._tell(Event("call", (index, arguments)))
            try:
                answer = self.answers.get(timeout=_PATIENCE_S)
            except queue.Empty:
                raise TimeoutError(f"the callback gave no answer in {_PATIENCE_S} s") from None
            if self.comm.is_closed:
                raise Disconnected
            return answer

        return ask


def _fingerprint(result: Any) -> int:
    """Of all that the members have to agree on, which is everything but their time and work."""
    if isinstance(result, dict):
        return _fingerprint([v for name, v in result.items() if name not in ("history", "stages")])
    if isinstance(result, list | tuple):
        return zlib.crc32(np.array([_fingerprint(part) for part in result], np.int64).tobytes())
    return zlib.crc32(np.asarray(result).tobytes())


_members: dict[tuple[str, str], _Member] = {}
_dismissed: deque[str] = deque(maxlen=1000)  # a call to end a fit may overtake the one to enlist


async def _block(key: Any, worker: Any) -> Any:
    """A block that came over the network may lie at an odd address, where no number can be read.

    It is moved once and for all, so that no fit has to keep a copy beside it.
    """
    block = worker.data[key]
    parts = [getattr(block, name, None) for name in ("data", "indices", "indptr")]
    if all(part.flags.aligned for part in (block, *parts) if isinstance(part, np.ndarray)):
        return block
    block = await asyncio.to_thread(copy.deepcopy, block)
    if key in worker.data:
        worker.data[key] = block
    return block


async def _chunks(values: Any, worker: Any) -> list[Any]:
    if not isinstance(values, Stored):
        return [values]
    found = {key: worker.data[key] for key in values.chunks if key in worker.data}
    if elsewhere := {key: at for key, at in values.chunks.items() if key not in found}:
        found |= (await gather_from_workers(elsewhere, worker.rpc))[0]
    return [found[key] for key in values.chunks]


@functools.cache
def _build() -> str:
    kernels = {lib.architecture for lib in blas_libraries() if lib.internal_api == "openblas"}
    versions = [f"{package} {version(package)}" for package in ("fenchel", "scipy")]
    return ", ".join([*versions, core.level, *sorted(map(str, kernels))])


async def enlist(name: str, addresses: list[str], share: Share, dask_worker: Any) -> Any:
    """Takes hold of the data. Returns the worker's threads, and what fixes its arithmetic."""
    if name in _dismissed:
        return Event("failed", Disconnected())
    member = _members[name, dask_worker.address] = _Member(
        Communicator(dask_worker, name, addresses)
    )
    try:
        await require_room_to_fit(dask_worker, [piece.key for piece in share.blocks])
        blocks = [await _block(piece.key, dask_worker) for piece in share.blocks]
        chunks = {key: await _chunks(part, dask_worker) for key, part in share.per_sample.items()}
        await asyncio.to_thread(member.load, share, blocks, chunks)
    except KeyError:  # moved or lost since the client asked
        return Event("failed", Disconnected())
    except (TypeError, ValueError) as error:
        return Event("failed", error)
    return Event("done", (dask_worker.state.nthreads, _build()))


def attend(name: str) -> None:
    """A task that lasts as long as the fit and gives its slot back.

    The scheduler sees only tasks: without one it would retire the worker, or close an idle cluster.
    If the client goes away the scheduler cancels the task, and that ends the fit.
    """
    worker = get_worker()
    member = _members.get((name, worker.address))
    if member is None:
        return
    secede()
    task = worker.state.tasks[worker.get_current_task()]
    while not member.is_dismissed.wait(_WATCH_EVERY_S):
        if task.state == "cancelled" or worker.status.name in ("closing", "closed"):
            worker.loop.add_callback(dismiss, name, False, worker)
            return


def _member(name: str, worker: Any) -> _Member:
    if (name, worker.address) not in _members:
        raise Disconnected
    return _members[name, worker.address]


async def start(name: str, job: tuple[Any, ...], dask_worker: Any) -> Event:
    member = _member(name, dask_worker)
    await member.comm.connect()
    threading.Thread(target=member.fit, args=job, name=name, daemon=True).start()
    return await member.events.get()


async def resume(name: str, answer: Any, dask_worker: Any) -> Event:
    member = _member(name, dask_worker)
    member.answers.put(answer)
    return await member.events.get()


def dismiss(name: str, wants_checkpoint: bool, dask_worker: Any) -> Event:
    """Ends the fit wherever it is. Returns the model at the last check, if that is wanted."""
    _dismissed.append(name)
    member = _members.pop((name, dask_worker.address), None)
    if member is None:
        return Event("done", None)
    member.comm.close()
    member.answers.put(None)
    member.is_dismissed.set()
    return Event("done", member.checkpoint if wants_checkpoint else None)
