"""A local port that leads to one in the guest. Each TCP connection gets a WebSocket."""

import asyncio
import contextlib
import socket
import struct
import time
from collections.abc import Awaitable, Callable

from ._error import HotdeskError
from ._http import PIECE_BYTES
from ._websocket import BINARY, Closed, WebSocket

# Half of the lifetime of the URLs that it is given.
REUSE_URL_S = 30
NORMAL_CLOSURE = 1000


class AsyncForward:
    """Listens on 127.0.0.1 at `port`, until it or its desktop's handle is closed. A connection that
    fails is reset, and `error` says why the last one did."""

    def __init__(self, sign: Callable[[], Awaitable[str]], forwards: set["AsyncForward"]) -> None:
        self.port = 0
        self.error: Exception | None = None
        self._sign, self._forwards = sign, forwards
        self._url, self._stale_at = "", 0.0
        self._relays: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        self._forwards.discard(self)
        self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    async def __aenter__(self) -> "AsyncForward":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _listen(self, port: int) -> "AsyncForward":
        await self._fresh_url()
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", port)
        self.port = self._server.sockets[0].getsockname()[1]
        self._forwards.add(self)
        return self

    async def _fresh_url(self) -> str:
        if (now := time.time()) > self._stale_at:
            self._url, self._stale_at = await self._sign(), now + REUSE_URL_S
        return self._url

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with contextlib.closing(await WebSocket.open(await self._fresh_url())) as guest:
                sending = asyncio.create_task(_send(reader, guest))
                try:
                    await _receive(guest, writer)
                finally:
                    sending.cancel()
            writer.close()
        except (OSError, HotdeskError) as failure:
            self.error, self._stale_at = failure, 0
        finally:
            if not writer.is_closing():
                _reset(writer)


async def _send(reader: asyncio.StreamReader, guest: WebSocket) -> None:
    try:
        while piece := await reader.read(PIECE_BYTES):
            guest.send(piece, BINARY)
            await guest.drain()
        guest.send(b"")  # an empty text half-closes
    except OSError:
        guest.close()


async def _receive(guest: WebSocket, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            writer.write(await guest.receive())
            await writer.drain()
    except Closed as closed:
        if closed.code != NORMAL_CLOSURE:
            raise


def _reset(writer: asyncio.StreamWriter) -> None:
    """So that a reply that was cut short cannot pass for a whole one."""
    linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()
