"""Sums over the workers of one fit, along a tree of Dask's own connections."""

import asyncio
import contextlib
import queue
from collections.abc import Callable
from typing import Any

import numpy as np
from distributed.comm.core import connect

from fenchel._arrays import Floats


class Disconnected(ConnectionError):
    """Another member has gone, or the fit has been called off."""


class Unreachable(Disconnected):
    """A member could not connect to another, though both had answered the scheduler."""


class Communicator:
    """One worker's place in one of two binomial trees.

    Values go up to the two roots, which swap their totals and send the same bits back down. The
    fit's thread calls `allreduce` and `join`; the rest runs on the worker's event loop.
    """

    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self.rank, self.size = addresses.index(worker.address), len(addresses)
        self.rounds = self.bytes_sent = 0
        self._worker, self._name, self._addresses = worker, name, addresses
        self._loop = asyncio.get_running_loop()
        other_root = 1 << (self.size - 1).bit_length() >> 1
        self._is_root = self.rank in (0, other_root)
        self._above = self.rank & (self.rank - 1) if self.rank else other_root or None
        self._children = [
            rank
            for rank in range(1, self.size)
            if rank & (rank - 1) == self.rank and rank != other_root
        ]
        neighbours = [rank for rank in (self._above, *self._children) if rank is not None]
        self._comms: dict[int, asyncio.Future[Any]] = {
            rank: self._loop.create_future() for rank in neighbours
        }
        self._inboxes: dict[int, queue.SimpleQueue[bytes | None]] = {
            rank: queue.SimpleQueue() for rank in neighbours
        }
        self._outboxes: dict[int, asyncio.Queue[bytes | None]] = {
            rank: asyncio.Queue() for rank in neighbours
        }
        self._tasks: set[asyncio.Task[None]] = set()
        self.is_closed = False
        worker.handlers[name] = self._listen
        for rank in neighbours:
            self._start(self._write(rank))

    async def connect(self) -> None:
        """Once every member exists. The first only listens."""
        if self._above is None or self.rank == 0:
            return
        own, other = self._addresses[self.rank], self._addresses[self._above]
        try:
            comm = await connect(other, **self._worker.connection_args)
        except OSError:
            raise Unreachable(f"the worker {own} cannot reach {other}") from None
        await comm.write({"op": self._name, "rank": self.rank, "reply": False})
        self._start(self._listen(comm, self._above))

    def close(self) -> None:
        self.is_closed = True
        self._worker.handlers.pop(self._name, None)
        for comm in self._comms.values():
            if not comm.cancel() and not comm.cancelled():
                comm.result().abort()
        for inbox in self._inboxes.values():
            inbox.put(None)
        for outbox in self._outboxes.values():
            outbox.put_nowait(None)

    def allreduce(self, values: Floats) -> Floats:
        return self._combine(values, _add)

    def allgather(self, values: Floats) -> Floats:
        return self._combine(values, lambda first, second: np.concatenate([first, second]))

    def _combine(self, values: Floats, merge: Callable[[Floats, Floats], Floats]) -> Floats:
        if self.is_closed:
            raise Disconnected
        self.rounds += 1
        for child in self._children:
            values = merge(values, self._receive(child))
        if self._above is not None:
            self._send(self._above, values)
            heard = self._receive(self._above)
            if not self._is_root:
                values = heard
            else:
                values = merge(values, heard) if self.rank == 0 else merge(heard, values)
        for child in reversed(self._children):
            self._send(child, values)
        return values

    def _send(self, rank: int, values: Floats) -> None:
        self.bytes_sent += values.nbytes
        self._loop.call_soon_threadsafe(self._outboxes[rank].put_nowait, values.tobytes())

    def _receive(self, rank: int) -> Floats:
        message = self._inboxes[rank].get()
        if message is None:
            raise Disconnected
        return np.require(np.frombuffer(message), requirements="A")

    def _start(self, job: Any) -> None:
        task = self._loop.create_task(job)
        self._tasks.add(task)  # the loop holds it only weakly
        task.add_done_callback(self._tasks.discard)

    async def _write(self, rank: int) -> None:
        """One message at a time: Dask packs a large one on a thread, and others would overtake."""
        try:
            with contextlib.suppress(OSError):
                comm = await self._comms[rank]
                while (message := await self._outboxes[rank].get()) is not None:
                    await comm.write(message)
        finally:
            self.close()

    async def _listen(self, comm: Any, rank: int) -> None:
        try:
            if not self.is_closed:
                self._comms[rank].set_result(comm)
            while not self.is_closed:
                self._inboxes[rank].put(await comm.read())
        except OSError:
            pass
        finally:
            comm.abort()
            self._inboxes[rank].put(None)


def _add(first: Floats, second: Floats) -> Floats:
    if len(first) != len(second):
        raise RuntimeError("the workers have fallen out of step: do they all run the same builds?")
    with np.errstate(all="ignore"):  # a trial step may overflow, and the core expects that
        return first + second
