"""As much of HTTP/1.1 as the service and a proxy before it need. A connection serves one request,
so a failure is never that of a stale one. Whatever goes wrong on the wire is an OSError."""

import asyncio
import contextlib
import functools
import json
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable
from typing import IO, TypeVar
from urllib.parse import urlsplit

from ._error import HotdeskError, from_json
from ._proxy import Proxy, proxy_for

T = TypeVar("T")

CONNECT_TIMEOUT_S = 10
PIECE_BYTES = 256 * 1024


@functools.cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()


async def within(seconds: float | None, work: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(work, seconds)
    except asyncio.TimeoutError:
        raise ConnectionError(f"no answer for {seconds} s") from None


def is_url(url: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in schemes and is_graphic(url)


def is_graphic(text: str) -> bool:
    return all("!" <= letter <= "~" for letter in text)


def _head(method: str, target: str, headers: dict[str, str]) -> bytes:
    lines = [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([f"{method} {target} HTTP/1.1", *lines, "", ""]).encode()


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self.writer = reader, writer
        self.status = 0
        self.headers: dict[str, str] = {}
        self.silence_s: float | None = None

    @staticmethod
    async def open(method: str, url: str, headers: dict[str, str]) -> "Connection":
        """Sends the request's head. If this fails, nothing was sent."""
        parts = urlsplit(url)
        trust = _trust() if parts.scheme in ("https", "wss") else None
        port = parts.port or (443 if trust else 80)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        proxy = proxy_for(parts, trust is not None)
        if not proxy:
            opening = asyncio.open_connection(parts.hostname, port, ssl=trust)
        elif parts.scheme == "http":
            # Many proxies refuse a tunnel to any port but 443, so plain requests are forwarded.
            opening = asyncio.open_connection(proxy.host, proxy.port)
            target, headers = f"http://{parts.netloc}{target}", {**headers, **proxy.headers}
        else:
            opening = _tunnel(proxy, parts.hostname or "", port, trust)
        reader, writer = await within(CONNECT_TIMEOUT_S, opening)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        writer.write(_head(method, target, {"Host": parts.netloc, **headers}))
        return Connection(reader, writer)

    def close(self) -> None:
        self.writer.transport.abort()

    async def send_body(self, source: IO[bytes], size: int) -> None:
        while size > 0:
            piece = source.read(min(size, PIECE_BYTES))
            if not piece:
                raise EOFError("the file shrank while it was sent")
            size -= len(piece)
            self.writer.write(piece)
            await self.writer.drain()

    async def read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = await within(self.silence_s, self._reader.read(size - len(data)))
            if not piece:
                raise ConnectionError("the connection was closed")
            data += piece
        return bytes(data)

    async def _line(self) -> str:
        try:
            line = await within(self.silence_s, self._reader.readuntil(b"\n"))
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            raise ConnectionError("the connection was closed") from None
        return line.decode("latin-1").strip()

    async def read_head(self) -> None:
        version, _, rest = (await self._line()).partition(" ")
        if not version.startswith("HTTP/1.") or not rest[:3].isdecimal():
            raise ConnectionError("the reply is not HTTP")
        self.status = int(rest[:3])
        while line := await self._line():
            name, _, value = line.partition(":")
            self.headers[name.lower()] = value.strip()

    async def pieces(self) -> AsyncIterator[bytes]:
        """The reply's body. One that is cut short fails."""
        if self.headers.get("transfer-encoding", "").lower() == "chunked":
            while size := int((await self._line()).partition(";")[0], 16):
                yield await self.read(size)
                await self._line()
        elif "content-length" in self.headers:
            for left in range(int(self.headers["content-length"]), 0, -PIECE_BYTES):
                yield await self.read(min(left, PIECE_BYTES))
        else:
            while piece := await within(self.silence_s, self._reader.read(PIECE_BYTES)):
                yield piece

    async def body(self) -> bytes:
        return b"".join([piece async for piece in self.pieces()])

    async def refusal(self) -> Exception:
        """A proxy's own 5xx says only that the service is out of reach."""
        try:
            return from_json(json.loads(await self.body())["error"], self.status)
        except (ValueError, KeyError, TypeError):
            text = f"the reply, with status {self.status}, is not Hotdesk's"
        if self.status >= 500:
            return ConnectionError(text)
        doubt = "the proxy's user and password" if self.status == 407 else "the address"
        return HotdeskError("connection_failed", f"{text}: check {doubt}", self.status)


async def _tunnel(
    proxy: Proxy, host: str, port: int, trust: ssl.SSLContext | None
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    connection = Connection(*await asyncio.open_connection(proxy.host, proxy.port))
    with contextlib.closing(connection):
        connection.writer.write(_head("CONNECT", address, {"Host": address, **proxy.headers}))
        await connection.read_head()
        if connection.status >= 300:
            raise ConnectionError(f"the proxy refused a tunnel with status {connection.status}")
        # Before Python 3.11 a stream cannot start TLS, so a new stream takes the socket over.
        tunnel = connection.writer.get_extra_info("socket").dup()
    return await asyncio.open_connection(
        sock=tunnel, ssl=trust, server_hostname=host if trust else None
    )
