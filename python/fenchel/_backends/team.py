"""Sums over the workers of one fit, along a tree of Dask's own connections."""

import asyncio
import queue
from collections.abc import Callable
from typing import Any

import numpy as np
from distributed.comm.core import connect

from fenchel._arrays import Floats


class TeamBroken(ConnectionError):
    """Another member has gone, or the fit has been called off."""


class Team:
    """One worker's place in a binomial tree.

    Values go up to the root, which sends one total back down, so that all get the same bits. The
    fit's thread calls `add_up` and `join`; the rest runs on the worker's event loop.
    """

    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self.rank, self.size = addresses.index(worker.address), len(addresses)
        self.rounds = self.bytes_sent = 0
        self._worker, self._name, self._addresses = worker, name, addresses
        self._loop = asyncio.get_running_loop()
        self._parent = self.rank & (self.rank - 1) if self.rank else None
        self._children = [r for r in range(1, self.size) if r & (r - 1) == self.rank]
        self._comms: dict[int, Any] = {}
        self._inboxes: dict[int | None, queue.SimpleQueue[bytes | None]] = {
            rank: queue.SimpleQueue() for rank in (self._parent, *self._children)
        }
        self._tasks: set[asyncio.Task[None]] = set()
        self.is_closed = False
        worker.handlers[name] = self._listen

    async def connect(self) -> None:
        """Once every member exists."""
        if self._parent is None:
            return
        comm = await connect(self._addresses[self._parent], **self._worker.connection_args)
        await comm.write({"op": self._name, "rank": self.rank, "reply": False})
        self._start(self._listen(comm, self._parent))

    def close(self) -> None:
        self.is_closed = True
        self._worker.handlers.pop(self._name, None)
        for comm in self._comms.values():
            comm.abort()
        for inbox in self._inboxes.values():
            inbox.put(None)

    def add_up(self, values: Floats) -> Floats:
        return self._combine(values, _add)

    def join(self, values: Floats) -> Floats:
        return self._combine(values, lambda first, second: np.concatenate([first, second]))

    def _combine(self, values: Floats, merge: Callable[[Floats, Floats], Floats]) -> Floats:
        if self.is_closed:
            raise TeamBroken
        self.rounds += 1
        for child in self._children:
            values = merge(values, self._receive(child))
        if self._parent is not None:
            self._send(self._parent, values)
            values = self._receive(self._parent)
        for child in reversed(self._children):
            self._send(child, values)
        return values

    def _send(self, rank: int, values: Floats) -> None:
        self.bytes_sent += values.nbytes
        self._loop.call_soon_threadsafe(self._start, self._write(rank, values.tobytes()))

    def _receive(self, rank: int) -> Floats:
        message = self._inboxes[rank].get()
        if message is None:
            raise TeamBroken
        return np.require(np.frombuffer(message), requirements="A")

    def _start(self, job: Any) -> None:
        task = self._loop.create_task(job)
        self._tasks.add(task)  # the loop holds it only weakly
        task.add_done_callback(self._tasks.discard)

    async def _write(self, rank: int, message: bytes) -> None:
        try:
            await self._comms[rank].write(message)
        except (OSError, KeyError):
            self.close()

    async def _listen(self, comm: Any, rank: int) -> None:
        self._comms[rank] = comm
        try:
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
