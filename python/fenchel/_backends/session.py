"""The client's side of one attempt at a fit: it starts the members, and hears from them."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable
from typing import Any

from fenchel._backends import member
from fenchel._backends.communicator import Disconnected
from fenchel._backends.member import Event, Relay, Share

_WATCH_EVERY_S = 0.5
_FIRST = 10**9  # a priority: the task gives its slot back at once, so it holds nobody up


class Session:
    def __init__(self, client: Any, shares: dict[str, Share]) -> None:
        self._client, self._shares = client, shares
        self._name = f"fenchel-{uuid.uuid4().hex}"
        self.rounds = self.bytes_sent = 0
        self.checkpoint: Any = None

    def run(self, function: str, keywords: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
        """Raises Disconnected if a worker is lost, and leaves the last model in `checkpoint`."""
        tasks = []
        try:
            keywords = keywords | self._enlist(keywords)
            tasks = self._show_as_work()
            result = self._fit(function, keywords, arguments)
        except BaseException as error:
            with contextlib.suppress(OSError):
                self._client.sync(self._dismiss_survivors, isinstance(error, Disconnected))
            raise
        else:
            with contextlib.suppress(Disconnected):
                self._ask_all(member.dismiss, False)
            return result
        finally:
            # A traceback would keep the tasks, and the scheduler would wait for their workers.
            for task in tasks:
                task.release()

    def _show_as_work(self) -> list[Any]:
        keys = {address: f"{self._name}-{rank}" for rank, address in enumerate(self._shares)}
        return [
            self._client.submit(member.attend, self._name, key=key, workers=[at], priority=_FIRST)
            for at, key in keys.items()
        ]

    def _enlist(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """The members stay in step only if they do the same arithmetic on as many threads."""
        addresses = list(self._shares)
        calls = {address: (addresses, share) for address, share in self._shares.items()}
        events = self._client.sync(self._ask, member.enlist, calls)
        threads, builds = zip(*(event.content for event in events), strict=True)
        if len(set(builds)) > 1:
            raise ValueError(
                f"the workers that hold X differ in their processors or their builds "
                f"({'; '.join(sorted(set(builds)))}): persist X on workers of one kind"
            )
        return {"n_threads": keywords.get("n_threads") or min(threads)}

    def _fit(self, function: str, keywords: dict[str, Any], arguments: tuple[Any, ...]) -> Any:
        callbacks: list[Callable[..., Any]] = []

        def sendable(value: Any) -> Any:
            if not callable(value):
                return value
            callbacks.append(value)
            return Relay(len(callbacks) - 1)

        keywords = {name: sendable(value) for name, value in keywords.items()}
        events = self._ask_all(member.start, (function, keywords, tuple(map(sendable, arguments))))
        while all(event.kind == "call" for event in events):
            index, values = events[0].content
            events = self._ask_all(member.resume, bool(callbacks[index](*values)))
        if len({(event.kind, event.fingerprint) for event in events}) > 1:
            raise RuntimeError("the workers ended with different results: are their builds alike?")
        self.rounds, self.bytes_sent = events[0].rounds, sum(event.bytes_sent for event in events)
        return events[0].content

    def _ask_all(self, function: Any, argument: Any) -> Any:
        return self._client.sync(self._ask, function, dict.fromkeys(self._shares, (argument,)))

    async def _ask(self, function: Any, calls: dict[str, tuple[Any, ...]]) -> list[Event]:
        """The first failure ends the wait, since the other members may be waiting for that one."""
        tasks = [asyncio.ensure_future(self._ask_one(function, *call)) for call in calls.items()]
        try:
            while True:
                done, waiting = await asyncio.wait(
                    tasks, timeout=_WATCH_EVERY_S, return_when=asyncio.FIRST_EXCEPTION
                )
                errors = [error for task in done if (error := task.exception())]
                if errors:
                    raise min(errors, key=lambda error: isinstance(error, Disconnected))
                if not waiting:
                    return [task.result() for task in tasks]
                if not calls.keys() <= await self._alive():
                    raise Disconnected
        finally:
            for task in tasks:
                task.add_done_callback(lambda task: task.cancelled() or task.exception())

    async def _ask_one(self, function: Any, address: str, arguments: tuple[Any, ...]) -> Event:
        try:
            replies = await self._client.run(function, self._name, *arguments, workers=[address])
        except Disconnected:
            raise
        except OSError as error:
            raise Disconnected from error
        event: Event = Event(*replies[address])
        if event.kind == "failed":
            raise event.content
        return event

    async def _alive(self) -> set[str]:
        return set(await self._client.nthreads())

    async def _dismiss_survivors(self, wants_checkpoint: bool) -> None:
        """Each on its own, so that one who has just died does not hold up the rest."""

        async def dismiss(address: str) -> None:
            with contextlib.suppress(Disconnected):
                [event] = await self._ask(member.dismiss, {address: (wants_checkpoint,)})
                self.checkpoint = self.checkpoint or event.content

        await asyncio.gather(*map(dismiss, self._shares.keys() & await self._alive()))
