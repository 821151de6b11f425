"""Events, or the live stream, over a socket of their own."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from ._error import HotdeskError, from_json
from ._link import Link
from ._values import Json

T = TypeVar("T")

MAX_UNREAD_EVENTS = 1024
MAX_UNREAD_BYTES = 32 * 1024 * 1024


class Backlog:
    """What has come and not been read. Past its limits it starts afresh with a new socket, which
    begins with a `hello` and a whole picture."""

    def __init__(self, beside: Link) -> None:
        self.link = Link(beside.source, beside.reconnect_timeout, self)
        self._wish: Json | None = None
        self._events: deque[Json] = deque()
        self._bytes = 0
        self._is_overrun = False
        self._failure: Exception | None = None
        self._changed = asyncio.Event()

    async def open(self, wish: Json) -> None:
        """Sends `wish` on this socket, and on each that replaces it."""
        reply = await self.link.request(wish)
        if not reply["ok"]:
            raise from_json(reply["error"])
        self._wish = wish

    def hear(self, event: Json) -> None:
        if event["event"] == "hello":
            self._is_overrun = False
            if self._wish:
                self.link.tell(self._wish)
        elif len(self._events) >= MAX_UNREAD_EVENTS or self._bytes > MAX_UNREAD_BYTES:
            self.clear()
            self._is_overrun = True
            self.link.drop()
        if not self._is_overrun:
            self._events.append(event)
            self._bytes += _weight(event)
            self._changed.set()

    def end(self, failure: Exception) -> None:
        self._failure = self._failure or failure
        self._changed.set()

    def clear(self) -> None:
        self._events.clear()
        self._bytes = 0

    async def take(self) -> Json:
        while not self._events:
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()
        self._bytes -= _weight(self._events[0])
        return self._events.popleft()


def _weight(event: Json) -> int:
    return len(event["frame"]["data"]) if "frame" in event else 0


class AsyncFeed(Generic[T]):
    """Iterate over it. It ends when it, or its desktop's handle, is closed."""

    def __init__(
        self, backlog: Backlog, pick: Callable[[Json], T | None], open_links: set[Link]
    ) -> None:
        self._backlog, self._pick, self._open_links = backlog, pick, open_links
        open_links.add(backlog.link)

    async def close(self) -> None:
        self._open_links.discard(self._backlog.link)
        await self._backlog.link.close()
        self._backlog.clear()

    async def __anext__(self) -> T:
        try:
            while (item := self._pick(await self._backlog.take())) is None:
                pass
        except HotdeskError as failure:
            if failure.code == "closed":
                raise StopAsyncIteration from None
            raise
        return item

    def __aiter__(self) -> "AsyncFeed[T]":
        return self

    async def __aenter__(self) -> "AsyncFeed[T]":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
